"""`TextureFilter`: a pipeline file between an input and an output texture, in the GL context that is current."""

from __future__ import annotations

import dataclasses
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

from ...errors import PipelineError
from ...formats import Image
from ...interop.gl_device import is_software
from ...interop.machine import Machine
from ...pipeline.editable import EditableRun
from ...plan.request import Given, Request, Wanted
from ...spec.document import Document
from ...spec.nodes import input_nodes
from ...spec.settings import read_settings
from ..ends import final_picture
from ..variables import read_variables
from .context import StreamContext
from .textures import BufferTextures


class TextureFilter:
    """Make, use and close it in the context's thread. `negotiate` comes before the first frame."""

    def __init__(self, file: str, variables: str) -> None:
        document = Document.load(file).with_variables(read_variables(variables, Path.cwd()))
        self._input = _only_input(document)
        self._has_rate = document.data.get("fps") is not None
        self._stream: tuple[tuple[int, int], Fraction | None] | None = None
        with ExitStack() as undo:
            context = undo.enter_context(StreamContext())
            self._machine = Machine("auto", read_settings(document).route, context=context)
            undo.pop_all()
        self._textures = BufferTextures(by_rows=is_software(context))
        request = Request((Wanted(None, "gl"),), endless=True, lockstep=True)
        document = document.override({"frames": None})  # the stream decides the length
        self._editable = EditableRun(document, request, self._machine, caller=self._textures)

    @property
    def size(self) -> tuple[int, int]:
        """That of the frames that come out."""
        return final_picture(self._editable.start().plan).size

    def negotiate(self, size: tuple[int, int], fps: Fraction | None) -> None:
        """Plan for frames of this size and rate. A change starts afresh."""
        if (size, fps) != self._stream:
            editable = self._editable
            document = editable.document.override({} if self._has_rate else {"fps": fps})
            given = {self._input: Given(Image(*size), "gl")}
            editable.update(document, dataclasses.replace(editable.request, given=given))
            self._stream = size, fps
            self.restart()

    def set_variables(self, text: str) -> None:
        """Those that it does not name go back to their defaults. If it raises, the earlier values still hold."""
        editable = self._editable
        given = read_variables(text, Path.cwd())
        values = dict.fromkeys(editable.document.given) | {name: it.spelling or it.value for name, it in given.items()}
        editable.set({f"vars.{name}": value for name, value in values.items()})

    def restart(self) -> None:
        """Forget all state, and count from frame 0 again, which is when a shader's buffers set themselves up."""
        self._editable.seek(0)

    def process(self, source: int, target: int, time: Fraction | None) -> None:
        """Fill the texture `target`, of `size`, from the texture `source`."""
        self._textures.source, self._textures.target = source, target
        if not self._editable.enter(time, None):
            raise PipelineError(
                "a source in the pipeline has ended before the stream",
                fix="Give it `loop: true`, or end the stream sooner.",
                where=self._editable.document.locate(),
            )

    def close(self) -> None:
        with self._machine:
            self._editable.run.close()


def _only_input(document: Document) -> str:
    inputs = input_nodes(document)
    if len(inputs) != 1 or any(inputs.values()):
        found = ", ".join(f"'{name}'" + " (an array)" * bool(kind) for name, kind in inputs.items()) or "none"
        raise PipelineError(
            f"the element needs one `input` node, for pictures, and the file has {found}",
            fix="Write `video: {type: input}` under `nodes:`, and let the other nodes read it.",
            where=document.locate("nodes"),
        )
    return next(iter(inputs))
