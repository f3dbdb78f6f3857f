"""The `tests:` section of a pipeline file."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from ..errors import PipelineError
from ..spec.document import Document
from ..spec.settings import read_settings
from .baselines import folder_for, own_folder
from .discovery import misplaced_tests
from .limits import PICTURES_ONLY, ArrayLimits, Limits, is_for_arrays_only, only_for_pictures

MAX_FRAMES = 10_000
"""In one test. Each is a file."""
_SECONDS = r"(?<![\d.])(\d{0,9}\.?\d{1,9})s"


def _frames(value: Any, fps: Fraction | None = None) -> tuple[int, ...]:
    """Without a rate, no frames if any is given in seconds."""
    indices: set[int] = set()
    for part in value if isinstance(value, list | tuple) else [value]:
        text = str(part).replace(" ", "")
        if fps:
            text = re.sub(_SECONDS, lambda time: str(math.ceil(Fraction(time[1]) * fps)), text)
        elif re.search(_SECONDS, text):
            return ()
        match = re.fullmatch(r"(\d{1,9})(?::(\d{1,9})(?::(0*[1-9]\d{0,8}))?)?", text)
        if not match:
            raise ValueError("expected frame numbers from 0, such as [0, 30], or a range such as 0:60 or 0:60:10")
        span = range(int(match[1]), int(match[2] or int(match[1]) + 1), int(match[3] or 1))
        if not span:
            raise ValueError(f"the range {part} names no frame: its end is excluded")
        indices.update(span[: MAX_FRAMES + 1])
        if len(indices) > MAX_FRAMES:
            raise ValueError(f"a test may name at most {MAX_FRAMES} frames")
    if not indices:
        raise ValueError("the test names no frame")
    return tuple(sorted(indices))


class TestSpec(Limits):
    """One entry of `tests:`."""

    node: str | None = None
    """The output to compare. Without it, the node that has the test's name."""
    frames: Annotated[
        tuple[int, ...],
        PlainValidator(lambda value: _frames(value)),
        WithJsonSchema({"type": ["array", "integer", "string"]}),
    ] = (0,)
    """Frame numbers, times such as 2s, or ranges such as 0:60:10."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Keys of the file to override for this test, as with --set."""
    vars: dict[str, Any] = Field(default_factory=dict)
    """Values for the file's variables in this test."""
    reason: str | None = None
    """Why this test has limits or baselines of its own."""
    renderers: Annotated[
        tuple[Annotated[str, Field(min_length=1)], ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = ()
    """Parts of renderers' names, such as nvidia, that have baselines of their own."""
    requires: Literal["cuda"] | None = None
    """Skip the test on a machine without this."""


@dataclass(frozen=True)
class PipelineTest:
    file: Path
    name: str
    spec: TestSpec
    document: Document
    values: dict[str, Any]
    """Its entry in the file."""

    @property
    def node(self) -> str:
        return self.spec.node or self.name

    def pipeline(self) -> Document:
        """The file with this test's `vars` and `set`."""
        document = self.document
        given = {name: document.given_at(it, "tests", self.name, "vars", name) for name, it in self.spec.vars.items()}
        return document.with_variables(given).override(self.spec.set, from_file=True)

    def at_rate(self, fps: Fraction) -> PipelineTest:
        """With its frames worked out, if they are given in seconds."""
        try:
            frames = self.spec.frames or _frames(self.values["frames"], fps)
        except ValueError as error:
            raise PipelineError(str(error), where=self.document.locate("tests", self.name, "frames")) from None
        return replace(self, spec=self.spec.model_copy(update={"frames": frames}))

    def limits(self, for_array: bool) -> Limits | ArrayLimits:
        """The test's limits, checked for the kind of output that its node gives."""
        place = ("tests", self.name)
        if not for_array:
            waited = is_for_arrays_only(self.values.get("tolerance"))
            return self.document.check(TestSpec, self.values, *place) if waited else self.spec
        for key in sorted(PICTURES_ONLY & self.values.keys()):
            cause, fix = only_for_pictures(key)
            raise PipelineError(f"{cause} such as '{self.node}'", fix=fix, where=self.document.locate(*place, key))
        own = {key: value for key, value in self.values.items() if key in ArrayLimits.model_fields}
        return self.document.check(ArrayLimits, own, *place)

    def folder(self, renderer: str = "") -> Path:
        return own_folder(folder_for(self.file, self.name), renderer, self.spec.renderers)

    def baselines(self) -> set[Path]:
        """Every baseline that this test uses on any renderer, without its suffix."""
        folders = {self.folder(renderer) for renderer in ("", *self.spec.renderers)}
        if not self.spec.frames:  # only a plan tells which frames its seconds are
            return {path.with_suffix("") for folder in folders for path in folder.glob("[0-9]*")}
        return {folder / frame_name(index) for folder in folders for index in self.spec.frames}


def frame_name(index: int) -> str:
    return f"{index:04d}"


def load_tests(file: Path) -> list[PipelineTest]:
    document = Document.load(file)
    tests = document.data.get("tests")
    if tests is None and (key := misplaced_tests(document.data)):
        fault = f"has '{key[0]}'" if len(key) == 1 else f"has '{key[1]}' under `nodes:`"
        fix = "Write `tests:` at the start of the line."
        raise PipelineError(f"the file {fault}, but no `tests:`", fix=fix, where=document.locate(*key))
    if tests is None:
        read_settings(document)  # a key that is unknown may be the one that was meant
    if not isinstance(tests, dict) or not tests:
        raise PipelineError(
            "`tests:` must map names to tests" if tests else "the file has no tests",
            fix="`tests:` starts its line. For example: tests: {edges: {node: edges, frames: [0, 30]}}",
            where=document.locate("tests"),
        )
    return [_load_test(file, document, name, {} if values is None else values) for name, values in tests.items()]


def _load_test(file: Path, document: Document, name: Any, values: Any) -> PipelineTest:
    """Only a plan tells an array from a picture, so a tolerance that suits only arrays waits for `limits`."""
    known = values
    if isinstance(values, dict) and is_for_arrays_only(values.get("tolerance")):
        known = {key: value for key, value in values.items() if key != "tolerance"}
    return PipelineTest(file, str(name), document.check(TestSpec, known, "tests", name), document, values)
