"""`LivePlayer`: a `Player` that lets a live pipeline keep its own time, and may write its outputs meanwhile."""

from __future__ import annotations

from collections.abc import Callable

from ..errors import CrossframeError, PipelineError, UsageError
from ..interop.machine import Machine
from ..node.loader import forget_modules
from ..node.node import EndOfStream
from ..plan.plan import Plan
from ..spec.document import Document
from .player import Player


class LivePlayer(Player):
    """A pipeline that is not live plays as in any `Player`. A live one goes on as it was if an edit is refused."""

    def __init__(
        self, load: Callable[[], Document], machine: Machine, node: str | None = None, *, outputs: bool = False
    ) -> None:
        self.has_ended = self._is_halted = False
        super().__init__(load, machine, node, outputs=outputs)

    @property
    def is_live(self) -> bool:
        return self._editable.run.pacer is not None

    @property
    def status(self) -> str:
        run = self._editable.run
        return str(run.status) if self.is_live and run.loaded else ""

    def _check(self, plan: Plan) -> None:
        if self._outputs and not plan.live:
            fix = "Set `live: true` at the top of the file, or use `crossframe render`."
            raise PipelineError("only a live pipeline's outputs can be written from a preview", fix=fix)

    @property
    def behind(self) -> bool:
        return self.wait(0) if self.is_live else super().behind

    @property
    def is_settled(self) -> bool:
        """Whether `error` is that of the files as they are now."""
        return bool(self.error) or not self._stale if self.is_live else not self.behind

    def wait(self, seconds: float) -> bool:
        """For a live pipeline: whether `work` has something to do, after waiting at most so long for a frame."""
        if self._edited and not self.error:
            return True
        return self.is_running and self._editable.run.is_due(seconds)

    @property
    def is_running(self) -> bool:
        return self.is_live and self.playhead.playing and not (self._is_halted or self.has_ended)

    def play(self, playing: bool) -> None:
        super().play(playing or self._outputs)

    def seek(self, index: int) -> None:
        if not self.is_live:
            super().seek(index)

    def advance(self, now: float) -> None:
        if not self.is_live:
            super().advance(now)

    def reload(self) -> None:
        """Outputs stay as they are, and so do the sources that they hear."""
        if not self._outputs:
            self.has_ended = False
            return super().reload()
        forget_modules()
        self._editable.renew(lambda node: not (node.writes or node.traits.source))
        self._begin_anew()

    def work(self) -> None:
        if not self.is_live:
            return super().work()
        try:
            if self._edited and not self.error:
                self._take_up_edit()
            else:
                self._render_next()
        except EndOfStream:
            self.has_ended, self.playhead.playing = True, False
        except CrossframeError as error:
            if self._editable.run.closed:
                raise
            if isinstance(error, UsageError) and error.node:
                error.fix = "Undo it, or quit and start again."
            self._is_halted = not self._editable.run.loaded
            self._fail(error)

    def _take_up_edit(self) -> None:
        self._reread()
        self._is_halted = False

    def _render_next(self) -> None:
        reading = self.mouse.read()
        self.playhead.index = index = self._processor.submit(meta={"mouse": reading} if reading else None)
        self._processor.receive()
        if not self.error:
            self._note_first_frame()
        self.shown, self._stale = (self.view, index), False

    def finish(self) -> None:
        """Close the outputs properly."""
        if self._outputs:
            self._processor.finish()
