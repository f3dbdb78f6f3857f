"""`Player`: keeps one texture showing the wanted frame of the wanted node, whatever happens to the files."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from pathlib import Path

from ..errors import CrossframeError, Location
from ..formats import Image
from ..gl import Context, Texture
from ..interop.machine import Machine
from ..node.loader import forget_modules
from ..node.node import EndOfStream
from ..pipeline.caller import CallersFrames
from ..pipeline.editable import EditableRun
from ..pipeline.processor import Processor
from ..plan.check import check_graph
from ..plan.plan import Plan
from ..plan.request import Request, Wanted
from ..spec.document import Document
from ..spec.subgraphs import flatten
from .mouse import Mouse, Reading
from .playhead import Playhead
from .views import CONVERT, Views
from .watch import Watch, saved_since


def fitted(texture: Texture | None, context: Context, image: Image) -> Texture:
    """This texture if it can hold the image, or else a new one in its place."""
    if texture is None or texture.image != image:
        earlier, texture = texture, Texture(context, image)
        if earlier:
            earlier.close()
    texture.image = image
    return texture


class _Picture(CallersFrames):
    """Keeps the latest result in one texture."""

    side = "gl"
    texture: Texture | None = None

    def take(self, position: int, frame: Texture) -> None:
        self.texture = fitted(self.texture, frame.context, frame.image)
        self.texture.copy_from(frame)


def places(error: CrossframeError) -> list[Location]:
    """Where an error is said to be, and then each line of Python that led to it, the innermost last."""
    found = [error.where] if error.where else []
    if cause := error.show_cause and error.__cause__:
        found += [Location(frame.filename, frame.lineno) for frame in traceback.extract_tb(cause.__traceback__)]
        found += [Location(cause.filename, cause.lineno)] if isinstance(cause, SyntaxError) and cause.filename else []
    return found


class Player:
    """Use it inside `machine.current()`. `load` reads the pipeline anew. A fault at the start is raised; any later
    one becomes `error`, and stops the picture until a file is saved or another frame or node is asked for.
    """

    def __init__(
        self, load: Callable[[], Document], machine: Machine, node: str | None = None, *, outputs: bool = False
    ) -> None:
        self._outputs = outputs
        self.playhead, self.mouse = Playhead(), Mouse()
        self.shown: tuple[str, int] | None = None
        """The node and the index of `picture`."""
        self.error: CrossframeError | None = None
        self.is_stream = False
        """Frames come once, in order."""
        self.may_skip = True
        """True if no frame depends on an earlier one, so that playing may drop frames."""
        self._load, self._machine = load, machine
        self._picture, self._watch = _Picture(machine), Watch()
        self._following = 0
        """The index after the last one that was rendered."""
        self._stale = self._edited = self._is_first_frame = True
        self._track: dict[int, Reading | None] = {}
        """The mouse in each frame of a stateful graph, so that a replay paints what was painted."""
        self._files: set[Path] = set()
        self._touched: set[Path] = set()
        """The paths in parameters that changed between the start of the last load and the end of its first frame."""
        self._written: set[Path] = set()
        """Those that did so twice in a row. A node writes them itself, so they are not watched."""
        self._read_since = time.time_ns()
        self._begin(node)

    def _begin(self, node: str | None) -> None:
        self._document = document = self._load()
        self._new_processor()
        try:
            self.views = self._views(document)
            self.view = self.views.default if node is None else self.views.find(node)
            self._edit(document)
        except BaseException:
            self.stop()
            raise

    def _new_processor(self) -> None:
        self._editable = EditableRun(self._document, Request(), self._machine, caller=self._picture)
        self._processor = Processor(self._editable, self._picture)

    @property
    def picture(self) -> Texture | None:
        """The last frame that rendered."""
        return self._picture.texture

    @property
    def behind(self) -> bool:
        """Whether `work` has something to do."""
        wanted = (self.view, self.playhead.index)
        return not self.error and (self._stale or self.shown != wanted or self._mouse_wants_redraw)

    @property
    def _mouse_wants_redraw(self) -> bool:
        """Whether the mouse has changed, and no next frame is coming that would show it."""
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
        """Make every node anew, whether a change of its files can be seen or not."""
        self._processor.close()
        forget_modules()
        self._new_processor()
        self._begin_anew()

    def poll(self) -> bool:
        """Take up the changes if a file has been saved, and say so. A save is seen at the second call after it."""
        if saved := self._watch.saved():
            self._begin_anew()
        return saved

    def _begin_anew(self) -> None:
        self.error, self._stale, self._edited = None, True, True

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
        if self._edited:
            self._reread()
        processor, wanted = self._processor, self.playhead.index
        self._go_to(wanted)
        index = (processor.replay or [wanted])[0]
        reading = self._mouse_at(index, is_wanted=index == wanted)
        meta = {"mouse": reading} if reading else None
        self._following = index
        if index == wanted:
            processor.submit(meta=meta)
            processor.receive()
        else:
            processor.warm_up(meta)
        self._editable.run.wait()
        self._following = index + 1
        self._note_first_frame()
        if index == wanted:
            self.shown, self._stale = (self.view, index), False

    def _go_to(self, index: int) -> None:
        self._processor.seek(index)

    def _reread(self) -> None:
        self._read_since = time.time_ns()
        self._document = self._load()
        self._edit(self._document)

    def _note_first_frame(self) -> None:
        """The user's functions may import when they are first called."""
        if self._is_first_frame:
            self._is_first_frame = False
            named = [path for each in self._editable.run.instances.everyone() for path in each.paths_named()]
            touched = {path for path in named if saved_since(path, self._read_since)}
            self._touched, self._written = touched, touched & self._touched
            self._follow()

    def _mouse_at(self, index: int, *, is_wanted: bool) -> Reading | None:
        if self.may_skip or self.is_stream:
            return self.mouse.read()
        if is_wanted and (index not in self._track or self.mouse.held or self.mouse.changed):
            self._track[index] = self.mouse.read()
        return self._track.setdefault(index, self.mouse.resting)

    def _views(self, document: Document) -> Views:
        flat = flatten(document)
        return Views(check_graph(flat, Request(), self._editable.run.instances), flat)

    def _edit(self, document: Document) -> None:
        self.views = self._views(document)
        if self.view not in self.views.links:
            self.view = self.views.default  # the node that was shown has gone
        document, link = self.views.showing(document, self.view)
        request = Request((Wanted(link, "gl"),), self._outputs, endless=True, lockstep=True)
        self._editable.update(document, request, self._check)
        self._take_up_plan()

    def _take_up_plan(self) -> None:
        plan = self._editable.run.plan
        self.is_stream = any(node.traits.stream for node in plan.graph) or bool(plan.live)
        self.may_skip = all(clock.history == 0 for clock in plan.clocks) and not self.is_stream
        self.playhead.timeline = plan.timeline
        self.playhead.seek(self._processor.index if self.is_stream else self.playhead.index)
        self._following, self._edited, self._is_first_frame = 0, False, True
        self._files = set()
        self._follow()

    def _check(self, plan: Plan) -> None:
        """Refuse a plan by raising."""

    def _fail(self, error: CrossframeError) -> None:
        """Keep the error, and watch the whole folder: a graph that did not load cannot say which files it reads."""
        error.node = None if (error.node or "").startswith(CONVERT) else error.node
        self.error, self._edited, self._stale = error, True, True
        self._files |= {Path(place.file) for place in places(error)}
        self._follow(self._document.folder)

    def _follow(self, below: Path | None = None) -> None:
        self._files |= set(filter(None, [self._document.path, *self._document.included]))
        for instance in self._editable.run.instances.everyone():
            self._files.update(instance.files_to_watch(), *(scope.sources for scope in instance.scopes))
        self._watch.follow(self._files - self._written, self._read_since, below)

    def stop(self) -> None:
        self._watch.close()
        self._processor.close()
