"""The one loader of users' Python: it keeps each folder's modules apart, and knows which files it has run.

Modules keep their plain names, so that `importlib`, pickles and spawned processes find them. Python has one table of
those names, so only one scope's modules are in it at a time, and they change places when another's code runs.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from .modules import (
    Home,
    Sources,
    changed,
    code_digest,
    comes_first,
    file_digest,
    is_installed,
    is_library,
    places,
    top_name,
)

SHARED_FILES: ContextVar[dict[Any, Any]] = ContextVar("shared_files")
"""While it is set, a node gets the module that the last node of its name had, with any model that it has loaded."""


class Scope:
    """Where one folder's code imports from: that folder, the pipeline's, and any that the code adds to `sys.path`.

    Run the code inside `with scope:`. The scopes of one pipeline folder share the modules of a folder that both have.
    """

    def __init__(self, folder: str, pipeline_folder: str) -> None:
        self.folder = folder
        self.generation = 0
        """Goes up each time that the modules are forgotten, because one was edited."""
        self.imported: set[str] = set()
        """The top-level names in the code's own `import` statements that have run."""
        self._pipeline_folder = pipeline_folder
        self._homes = [_IMPORTS.home(each, pipeline_folder) for each in dict.fromkeys([folder, pipeline_folder])]
        self._files: dict[Path, tuple[str, ModuleType]] = {}
        self._in_front: set[str] = set()
        """The folders that the code put at the front of `sys.path`."""
        self._shadows = False
        """True if a name here also names one of the program's own modules. The scope then leaves after each call."""
        # What the scope has changed in `sys.path` and `sys.modules` while it is active:
        self._added: list[str] = []
        self._placed: dict[str, Home] = {}
        self._hidden: dict[str, ModuleType] = {}

    @property
    def folders(self) -> list[str]:
        return [home.folder for home in self._homes]

    @property
    def sources(self) -> Sources:
        """Every module that the code may have run or looked for so far, other than libraries."""
        return dict(collections.ChainMap(_IMPORTS.elsewhere, *(home.sources for home in self._homes)))

    def import_module(self, name: str) -> ModuleType:
        self.refresh()
        with self, _IMPORTS.importing(self):
            module = importlib.import_module(name)
        if file := getattr(module, "__file__", None):  # even a library's
            self._homes[-1].sources.setdefault(Path(file), file_digest(Path(file)))
        return module

    def run_file(self, path: Path, node: str | None) -> ModuleType:
        """Run a file as a new module for this node. With no node, the module is used again until its code changes."""
        self.refresh()
        source = path.read_bytes()
        known = self._files if node is None else SHARED_FILES.get({}).setdefault((self, self.generation, node), {})
        if path in known and known[path][0] == code_digest(source):
            return known[path][1]
        module = ModuleType(f"{path.stem}_{hashlib.blake2s(ascii((path, node)).encode(), digest_size=4).hexdigest()}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        with self:
            self._run(module, source, None)
        known[path] = code_digest(source), module
        return module

    def _run(self, module: ModuleType, source: bytes, home: Home | None) -> None:
        """Always compiles: Python takes cached code for current if its file has the same size and second."""
        hook = {"__import__": functools.partial(self._import, home)}
        own = vars(module)["__builtins__"] = vars(builtins) | hook  # a subclass of dict would slow every built-in name
        exec(compile(source, str(module.__file__), "exec", dont_inherit=True), vars(module))
        own |= vars(builtins) | hook  # the module may have added some, as `gettext.install` does

    def refresh(self) -> None:
        """If a module has been edited, forget all of this pipeline folder's, since each may hold names from another."""
        _IMPORTS.refresh()
        if any(changed(dict(home.sources)) for home in self._homes):
            _IMPORTS.forget(self._pipeline_folder)
        with _IMPORTS.lock:
            if [home for home in self._homes if home.list_names()]:
                importlib.invalidate_caches()
                if _IMPORTS.active is self:
                    self._place_modules()

    def __enter__(self) -> None:
        outer = _IMPORTS.running.scopes
        if sys.path != _IMPORTS.path:
            _IMPORTS.note_path(outer[-1] if outer else None)
        outer.append(self)
        if _IMPORTS.active is not self:
            _IMPORTS.activate(self)

    def __exit__(self, *exception: object) -> None:
        outer = _IMPORTS.running.scopes
        outer.pop()
        if sys.path != _IMPORTS.path:
            _IMPORTS.note_path(self)
        if _IMPORTS.heard:
            _IMPORTS.note_heard()
        if outer or (self._shadows and not _IMPORTS.importers):
            _IMPORTS.activate(outer[-1] if outer else None)

    def _import(self, home: Home | None, name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        """An `import` statement in a module of `home`, which may run in any thread and at any time."""
        self.imported.add(top := top_name(name))
        if home and home.folder == self._pipeline_folder != self.folder and (not top or top in home.names):
            scope = _IMPORTS.scope(home.folder, home.folder)  # other scopes share the module, so its own folder wins
            if not top or self._locate(top)[0] is not home:
                scope.refresh()
                return scope._import(home, name, *arguments, **keywords)
        with self:
            if top and not any(top in each.names for each in self._homes):
                return builtins.__import__(name, *arguments, **keywords)
            with _IMPORTS.importing(self):
                self._hide([top])
                return builtins.__import__(name, *arguments, **keywords)

    def _locate(self, top: str) -> tuple[Home | None, ModuleSpec | None]:
        """Find a top-level module in the folders, with the home that it belongs to."""
        spec = PathFinder.find_spec(top, self.folders)
        if spec is None:
            return None, None
        place = [*(spec.submodule_search_locations or ()), str(spec.origin)][0]
        return next(home for home in self._homes if home.folder == os.path.dirname(place)), spec

    def _move_in(self) -> None:
        self._added = [folder for folder in self.folders if folder not in sys.path]
        sys.path[:0] = [folder for folder in self._added if folder in self._in_front]
        sys.path += [folder for folder in self._added if folder not in self._in_front]
        self._place_modules()

    def _place_modules(self) -> None:
        self._hide({name for home in self._homes for name in home.names})
        for home in self._homes:
            rivals = {name for other in self._homes if other is not home for name in other.names}
            for name, module in home.modules.items():
                top = top_name(name)
                if name not in sys.modules and (top not in rivals or self._locate(top)[0] is home):
                    sys.modules[name], self._placed[name] = module, home

    def _hide(self, tops: Iterable[str]) -> None:
        """Put aside the program's modules that have these names, if the modules here come first."""
        for top in [name for name in tops if name in sys.modules and name not in self._placed]:
            home, own = self._locate(top)
            if home and own and (top in home.modules or comes_first(own, getattr(sys.modules[top], "__spec__", None))):
                names = [name for name in list(sys.modules) if top_name(name) == top]
                self._hidden |= {name: sys.modules.pop(name) for name in names}
                self._shadows = True

    def _move_out(self) -> None:
        for name, home in self._placed.items():
            home.modules.pop(name, None)
            if name in sys.modules:
                home.modules[name] = sys.modules.pop(name)
        sys.modules.update(self._hidden)
        sys.path[:] = [entry for entry in sys.path if entry not in self._added]
        self._added, self._placed, self._hidden = [], {}, {}

    def _adopt(self, entry: str, *, in_front: bool) -> None:
        """Take a folder that the code has put on `sys.path` as one of this scope's, so that it leaves with it."""
        self._added.append(entry)
        folder = os.path.realpath(entry)
        if folder not in self.folders:
            home = _IMPORTS.home(folder, self._pipeline_folder)
            home.list_names()
            self._homes.insert(0 if in_front else len(self._homes), home)
            self._in_front |= {folder} if in_front else set()
            self._place_modules()

    def _find(self, name: str, path: Sequence[str] | None, *, running: bool) -> ModuleSpec | None:
        """The spec of a module that belongs to this scope, or None."""
        if path is not None:
            home = self._placed.get(top_name(name))
            spec = PathFinder.find_spec(name, path) if home else None
            if home:
                home.note_absent(name, path)
        elif name in sys.builtin_module_names:
            return None
        else:
            home, spec = self._locate(name)
            usual = PathFinder.find_spec(name, usual_path())
            for each in self._homes if running and not (usual and is_library(usual)) else ():
                each.note_absent(name, [each.folder])
            if spec and usual and not (running and comes_first(spec, usual)):
                return None
            self._shadows |= bool(spec and usual)
        if home is None or spec is None:
            return None
        self._placed[name] = home
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path, home, self._run)
        elif spec.submodule_search_locations is not None:  # or a namespace package would follow `sys.path`
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec


class _SourceLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, home: Home, run: Callable[[ModuleType, bytes, Home], None]) -> None:
        super().__init__(name, path)
        self._home, self._run = home, run

    def exec_module(self, module: ModuleType) -> None:
        source = self.get_data(self.path)
        self._home.sources[Path(self.path)] = code_digest(source)
        self._run(module, source, self._home)


class _Running(threading.local):
    def __init__(self) -> None:
        self.scopes: list[Scope] = []


class _Imports:
    """The finder on `sys.meta_path`, and what the scopes share."""

    def __init__(self) -> None:
        self.lock = threading.Condition()
        self.active: Scope | None = None
        """The scope whose modules are in `sys.modules`."""
        self.running = _Running()
        self.importers: collections.Counter[int] = collections.Counter()
        """The threads that are importing one of the active scope's modules. No other may replace that scope."""
        self.path: list[str] = []
        """`sys.path` as it was last seen."""
        self.heard: list[str] = []
        """The names that users' code has asked for, and that its scope did not have."""
        self.elsewhere: dict[Path, str] = {}
        """Users' modules that their code imported from the usual path, such as PYTHONPATH. Scopes share these."""
        self.origins: dict[str, list[str]] = {}
        """Where each of those modules was found."""
        self._scopes: dict[tuple[str, str], Scope] = {}
        self._homes: dict[tuple[str, str], Home] = {}

    def scope(self, folder: str, pipeline_folder: str) -> Scope:
        key = folder, pipeline_folder
        return self._scopes.get(key) or self._scopes.setdefault(key, Scope(*key))

    def home(self, folder: str, pipeline_folder: str) -> Home:
        return self._homes.setdefault((folder, pipeline_folder), Home(folder))

    def activate(self, scope: Scope | None) -> None:
        if self.active is scope:
            return
        with self.lock:
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)  # before hooks such as pytest's, which would take some modules unseen
            depth = self.importers.pop(thread := threading.get_ident(), 0)
            self.lock.notify_all()
            self.lock.wait_for(lambda: not self.importers or self.active is scope)
            self.importers += collections.Counter({thread: depth})
            if self.active is not scope:
                if self.active:
                    self.active._move_out()
                self.active = scope
                if scope:
                    scope._move_in()
                self.path = list(sys.path)

    @contextlib.contextmanager
    def importing(self, scope: Scope) -> Iterator[None]:
        """Keep a scope active against other threads. They may still import from it: a module may wait for them."""
        with self.lock:
            self.activate(scope)
            self.importers[threading.get_ident()] += 1
        try:
            yield
        finally:
            with self.lock:
                self.importers -= collections.Counter([threading.get_ident()])
                self.lock.notify_all()

    def note_path(self, author: Scope | None) -> None:
        """`sys.path` has changed. The new folders are the scope's if its code added them, or else the program's."""
        with self.lock:
            before, self.path = self.path, list(sys.path)
            first_old = next((at for at, entry in enumerate(self.path) if entry in before), 0)
            order = [*reversed(range(first_old)), *range(first_old, len(self.path))]
            for at, entry in ((at, self.path[at]) for at in order if self.path[at] not in before):
                if author and author is self.active and not is_installed(os.path.realpath(entry)):
                    author._adopt(entry, in_front=at < first_old)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        scope, running = self.active, self.running.scopes
        if running and sys.path != self.path:
            self.note_path(running[-1])
        spec = scope._find(name, path, running=bool(running)) if scope else None
        if running and spec is None:
            self.heard.append(name)
        return spec

    def note_heard(self) -> None:
        """Record which of the modules that users' code has just imported are their own, from the usual path."""
        heard, self.heard = self.heard, []
        for name in heard:
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if spec and not is_library(spec):
                self.origins[name] = places(spec)
                if spec.has_location:
                    self.elsewhere.setdefault(Path(spec.origin), file_digest(Path(spec.origin)))

    def refresh(self) -> None:
        if edited := changed(dict(self.elsewhere)):
            for path in edited:
                with contextlib.suppress(OSError):
                    os.remove(importlib.util.cache_from_source(str(path)))
            self.forget()

    def forget(self, pipeline_folder: str | None = None) -> None:
        """Forget the modules of one pipeline folder, or all users' modules."""
        with self.lock:
            self.activate(None)
            for (_, owner), home in self._homes.items():
                if pipeline_folder in (owner, None):
                    home.modules, home.sources = {}, {}
            for (_, owner), scope in self._scopes.items():
                if pipeline_folder in (owner, None):
                    scope._files, scope.generation = {}, scope.generation + 1
            if pipeline_folder is None:
                for name in self.origins:
                    sys.modules.pop(name, None)
                self.elsewhere, self.origins = {}, {}


_IMPORTS = _Imports()


def scope_for(folder: Path | None, pipeline_folder: Path | None) -> Scope:
    """The scope of code whose imports look in its own folder, and then in the pipeline's."""
    own = os.path.realpath(folder or pipeline_folder or ".")
    return _IMPORTS.scope(own, os.path.realpath(pipeline_folder or own))


def usual_path() -> list[str]:
    """`sys.path` without the active scope's folders."""
    added = _IMPORTS.active._added if _IMPORTS.active else ()
    return [entry for entry in sys.path if entry not in added]


def found_elsewhere() -> Mapping[str, list[str]]:
    """The users' own top-level modules that their code has imported from the usual path, and where each was found."""
    return {name: found for name, found in _IMPORTS.origins.items() if "." not in name}


def forget_modules() -> None:
    """Have all users' modules run anew at their next import."""
    _IMPORTS.forget()
