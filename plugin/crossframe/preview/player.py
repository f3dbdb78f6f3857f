"""`Player`: keeps one texture showing the wanted frame of the wanted node, whatever happens to the files."""

from __future__ import annotations

import importlib
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import CrossframeError
from ..gl import Texture
from ..graph.document import Document
from ..graph.node import EndOfStream
from ..graph.plan import Plan
from ..graph.registry import registry
from ..graph.spec import read_settings
from ..graph.steered import SteeredRun
from ..interop.machine import Machine
from .mouse import Mouse, Reading
from .playhead import Playhead
from .views import Views, plan_view
from .watch import UsersModules, Watch, nearby


class Player:
    """Use it inside `machine.current()`. `load` reads the pipeline anew. A fault at the start is raised; any later
    one becomes `error`, and stops the picture until a file is saved or another frame or node is asked for.
    """

    def __init__(self, load: Callable[[], Document], machine: Machine, node: str | None = None) -> None:
        self.playhead, self.mouse = Playhead(), Mouse()
        self.picture: Texture | None = None
        """The last frame that rendered."""
        self.shown: tuple[str, int] | None = None
        """Its node and its index."""
        self.error: CrossframeError | None = None
        self.is_stream = False
        """Frames come once, in order."""
        self._load, self._machine = load, machine
        self._run: SteeredRun | None = None
        self._following = 0
        """The index after the last one that this run has rendered."""
        self._history: int | None = 0
        self._stale = True
        self._track: dict[int, Reading | None] = {}
        """The mouse in each frame of a stateful graph, so that a replay paints what was painted."""
        registry()  # node packs are imported once, so they must not count as the user's modules
        self._modules, self._watch = UsersModules(), Watch()
        self._files: set[Path] = set()
        self._read_since = time.time_ns()
        document = load()
        self._folder, self._path = document.folder, document.path
        self.views = Views.of(document, machine)
        self.view = self.views.default if node is None else self.views.find(node)
        self._start(document)

    @property
    def may_skip(self) -> bool:
        """No frame depends on an earlier one."""
        return self._history == 0

    @property
    def behind(self) -> bool:
        """Whether `work` has something to do."""
        wanted = (self.view, self.playhead.index)
        return not self.error and (self._stale or self.shown != wanted or self._mouse_wants_redraw)

    @property
    def _mouse_wants_redraw(self) -> bool:
        """No next frame is coming that would see it."""
        return self.mouse.changed and not self.is_stream and (not self.playhead.playing or self.playhead.length == 1)

    @property
    def replayed(self) -> int | None:
        """How far a stateful graph has got on its way to the wanted frame, if it is on its way."""
        on_its_way = self.behind and not self.may_skip and self._following < self.playhead.index
        return self._following if on_its_way else None

    def play(self, playing: bool) -> None:
        self.playhead.playing = playing
        self.playhead.hold()

    def seek(self, index: int) -> None:
        """A stream cannot go back."""
        if not (self.is_stream and index < self.playhead.index):
            self.playhead.seek(index)
            self.error = None

    def rewind(self) -> None:
        """Go to the first frame, and forget what the mouse has done."""
        self._track.clear()
        self.seek(0)
        self._stale |= not self.is_stream

    def show(self, link: str) -> None:
        if link != self.view:
            self.view = link
            self._begin_anew()

    def reload(self) -> None:
        self._modules.forget()
        self._begin_anew()

    def poll(self) -> bool:
        """Reload if a file has been saved, and say so. A save is seen at the second call after it."""
        if saved := self._watch.saved():
            self._modules.notice(saved)
            self._begin_anew()
        return bool(saved)

    def _begin_anew(self) -> None:
        self.stop()
        importlib.invalidate_caches()
        self.error, self._stale = None, True

    def advance(self, now: float) -> None:
        """Let the clock say which frame is wanted. A frame that is on its way is not given up."""
        playhead = self.playhead
        if self.error or self.behind:
            playhead.hold()
            return
        before = playhead.index
        playhead.advance(now, may_skip=self.may_skip)
        if playhead.index < before and self.is_stream:
            playhead.seek(before)
            playhead.playing = False
        elif playhead.index < before:
            self._track.clear()

    def work(self) -> None:
        """Render one frame: the wanted one, or an earlier one that stateful nodes need on the way."""
        try:
            self._work()
        except EndOfStream:
            self.playhead.seek(self._following - 1)
            self.playhead.playing = self._stale = False
            self.shown = self.view, self.playhead.index
        except CrossframeError as error:
            self._fail(error)

    def _work(self) -> None:
        if self._run is None or (not self.may_skip and self.playhead.index < self._following):
            self._start(self._load())
        assert self._run
        wanted, is_first = self.playhead.index, self._following == 0
        index = max(self._following, 0 if self._history is None else wanted - self._history)
        index = min(index, wanted)
        reading = self._mouse_at(index, is_wanted=index == wanted)
        self._run.render(index, {"mouse": reading} if reading else {}, warmup=index < wanted)
        self._run.wait()
        self._following = index + 1
        if is_first:  # the user's functions may import when they are first called
            self._follow(self._files)
        if index == wanted:
            self.shown, self._stale = (self.view, index), False

    def _mouse_at(self, index: int, *, is_wanted: bool) -> Reading | None:
        if self.may_skip or self.is_stream:
            return self.mouse.read()
        if is_wanted and (index not in self._track or self.mouse.held or self.mouse.changed):
            self._track[index] = self.mouse.read()
        return self._track.setdefault(index, self.mouse.resting)

    def _start(self, document: Document) -> None:
        self.stop()
        self._stale, self._read_since = True, time.time_ns()
        plan = self._plan(document)
        vertices = [*plan.vertices, *plan.dropped]
        self.views = Views(vertices, read_settings(document).nodes)
        self.is_stream = any(vertex.node.source and vertex.node.source.stream for vertex in plan.vertices)
        self._history = None if self.is_stream else plan.history
        self.playhead.timeline = plan.timeline
        self.playhead.seek(0 if self.is_stream else self.playhead.index)
        # Of a sequence, which may have many thousands of files, the first stands for all.
        self._files = {
            path for vertex in vertices for path in vertex.ctx.files_read[: 1 if vertex.node.source else None]
        }
        self._run = SteeredRun(plan)
        self._files |= {path for vertex in vertices if not vertex.node.source for path in vertex.ctx.files_read}
        self._follow(self._files)

    def _plan(self, document: Document) -> Plan:
        try:
            return plan_view(document, self._machine, self.view, self._take)
        except CrossframeError:
            self.views = Views.of(document, self._machine)
            if self.view in self.views.links:
                raise
        self.view = self.views.default  # the node that was shown has gone
        return plan_view(document, self._machine, self.view, self._take)

    def _take(self, frame: Texture) -> None:
        if self.picture is None or self.picture.image != frame.image:
            earlier, self.picture = self.picture, Texture(frame.context, frame.image)
            if earlier:
                earlier.close()
        self.picture.image = frame.image
        self.picture.copy_from(frame)

    def _fail(self, error: CrossframeError) -> None:
        """A graph that did not load cannot say which files it reads, so the mend is looked for more widely."""
        self.stop()
        self.error = error
        named = [error.where.file] if error.where else []
        if cause := error.show_cause and error.__cause__:
            named += [frame.filename for frame in traceback.extract_tb(cause.__traceback__)]
            named += [cause.filename] if isinstance(cause, SyntaxError) and cause.filename else []
        self._follow({*self._files, *map(Path, named)}, nearby(self._folder))

    def _follow(self, files: set[Path], also: Sequence[Path] = ()) -> None:
        pipeline = [self._path] if self._path else []
        self._watch.follow([*pipeline, *files, *self._modules.files().values()], self._read_since, also)

    def stop(self) -> None:
        """Close the nodes. `work` starts them again."""
        run, self._run, self._following = self._run, None, 0
        if run:
            run.close()
