"""The one loader of users' Python: it keeps each folder's modules apart, and knows which files it has run.

Modules keep their plain names, so that `importlib`, pickles and spawned processes find them. Python has one table of
those names, so only one scope's modules are in it at a time, and they change places when another's code runs.
"""

from __future__ import annotations

import builtins
import contextlib
import hashlib
import importlib
import importlib.util
import os
import sys
import sysconfig
import threading
from collections.abc import Iterable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ..errors import OUR_PACKAGES

Sources = Mapping[Path, str]
"""Files that were run, each with the digest of what it then held."""
_PACKAGES = {"site-packages", "dist-packages"}
_STANDARD = os.path.realpath(sysconfig.get_path("stdlib"))


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, or "" if it cannot be read."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return ""


def changed(sources: Sources) -> list[Path]:
    return [path for path, digest in sources.items() if file_digest(path) != digest]


def _places(spec: ModuleSpec | None) -> list[str]:
    """A module's file, or the folders of a namespace package."""
    if spec is None:
        return []
    found = [spec.origin] if spec.has_location and spec.origin else spec.submodule_search_locations or ()
    return [os.path.realpath(place) for place in found]


def _is_library(spec: ModuleSpec | None) -> bool:
    """Whether a module is Python's, an installed package's or ours, and not one that a user edits."""
    places = [Path(place) for place in _places(spec)]
    if spec is None or not places or spec.name.partition(".")[0] in OUR_PACKAGES:
        return True
    return any(not _PACKAGES.isdisjoint(place.parts) or place.is_relative_to(_STANDARD) for place in places)


class Scope:
    """The modules that code in some folders imports from them. Run such code inside `with scope:`."""

    def __init__(self, folders: Sequence[str]) -> None:
        self.folders = list(folders)
        self.generation = 0
        """Goes up each time that the modules are forgotten, because one was edited."""
        self._sources: dict[Path, str] = {}
        self._modules: dict[str, ModuleType | None] = {}
        """Those that were found in the folders. They are kept here while they are not in `sys.modules`."""
        self._names_here: set[str] = set()
        self._files: dict[Path, tuple[str, ModuleType]] = {}
        self._added: list[str] = []
        self._hidden: dict[str, ModuleType] = {}
        self._shadows = False
        """A name here also names one of the program's own modules, so the scope must give way after each call."""

    @property
    def sources(self) -> Sources:
        """Every module that the code may have run so far, other than libraries."""
        return {**self._sources, **_IMPORTS.elsewhere}

    def import_module(self, name: str) -> ModuleType:
        self.refresh()
        with self:
            module = importlib.import_module(name)
        if file := getattr(module, "__file__", None):  # even a library's
            self._sources.setdefault(Path(file), file_digest(Path(file)))
        return module

    def run_file(self, path: Path, node: str | None) -> ModuleType:
        """A new module for this node. With no node, the last one serves until its code changes."""
        self.refresh()
        source = path.read_bytes()
        digest = hashlib.sha256(source).hexdigest()
        if node is None and path in self._files and self._files[path][0] == digest:
            return self._files[path][1]
        module = ModuleType(f"{path.stem}_{hashlib.blake2s(ascii((path, node)).encode(), digest_size=4).hexdigest()}")
        vars(module).update(__file__=str(path), __builtins__=_Builtins(self))
        sys.modules[module.__name__] = module
        with self:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        if node is None:
            self._files[path] = digest, module
        return module

    def refresh(self) -> None:
        """Forget the modules if one has been edited. All go together, since each may hold names from another."""
        with _IMPORTS.lock:
            _IMPORTS.refresh()
            if changed(self._sources):
                self.forget()
            names = {name.partition(".")[0] for folder in self.folders for name in _listing(folder)}
            if (names := set(filter(str.isidentifier, names))) != self._names_here:
                self._names_here = names
                importlib.invalidate_caches()
                if _IMPORTS.active is self:
                    self._hide(names - self._modules.keys())

    def forget(self) -> None:
        with _IMPORTS.lock:
            if _IMPORTS.active is self:
                _IMPORTS.activate(None)
            self._sources, self._modules, self._files = {}, {}, {}
            self.generation += 1

    def __enter__(self) -> None:
        _IMPORTS.running.scopes.append(self)
        if _IMPORTS.active is not self:
            _IMPORTS.activate(self)

    def __exit__(self, *exception: object) -> None:
        outer = _IMPORTS.running.scopes
        outer.pop()
        if _IMPORTS.heard:
            _IMPORTS.note_heard()
        if outer or self._shadows:
            _IMPORTS.activate(outer[-1] if outer else None)

    def _import(self, name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        """An `import` statement of the user's, which may run in any thread and at any time."""
        is_here = (top := name.partition(".")[0]) in self._names_here
        with _IMPORTS.lock if is_here else contextlib.nullcontext(), self:
            if is_here and top not in self._modules and top in sys.modules:
                self._hide([top])
            return builtins.__import__(name, *arguments, **keywords)

    def _move_in(self) -> None:
        self._added = [folder for folder in self.folders if folder not in sys.path]
        sys.path.extend(self._added)
        self._hide(self._names_here)
        sys.modules.update({name: module for name, module in self._modules.items() if module})

    def _hide(self, tops: Iterable[str]) -> None:
        """Put aside the program's modules that have these names, if the modules here come first."""
        for top in [name for name in tops if name in sys.modules]:
            if top in self._modules or self._beats(top, getattr(sys.modules[top], "__spec__", None)):
                names = [name for name in list(sys.modules) if name.partition(".")[0] == top]
                self._hidden |= {name: sys.modules.pop(name) for name in names}
                self._shadows = True

    def _move_out(self) -> None:
        self._modules = {name: sys.modules.pop(name, None) for name in self._modules}
        sys.modules.update(self._hidden)
        sys.path[:] = [entry for entry in sys.path if entry not in self._added]
        self._hidden = {}

    def _beats(self, name: str, other: ModuleSpec | None) -> bool:
        """Whether the module here comes before another of its name: a library wins, and a mere folder loses to code."""
        if other is None or (other.has_location and _is_library(other)):
            return False
        own = PathFinder.find_spec(name, self.folders)
        if own is None or {*_places(own)} <= {*_places(other)}:
            return False
        return own.has_location or not (other.has_location or _is_library(other))

    def _find(self, name: str, path: Sequence[str] | None, *, running: bool) -> ModuleSpec | None:
        spec = None
        if path is not None:
            spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in self._modules else None
        elif name not in sys.builtin_module_names and (spec := PathFinder.find_spec(name, self.folders)):
            usual = PathFinder.find_spec(name, [entry for entry in sys.path if entry not in self._added])
            if usual and not (running and self._beats(name, usual)):
                return None
            self._shadows |= usual is not None
        if spec is None:
            return None
        self._modules.setdefault(name, None)
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path, self)
        elif spec.submodule_search_locations is not None:  # or a namespace package would follow `sys.path`
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec


def _listing(folder: str) -> Iterable[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return ()


class _Builtins(dict[str, Any]):
    """Python's own, but with an `import` that goes through the scope."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(vars(builtins), __import__=scope._import)

    def __missing__(self, name: str) -> Any:
        return vars(builtins)[name]


class _SourceLoader(SourceFileLoader):
    """Always compiles: Python takes cached code for current if its file has the same size and second."""

    def __init__(self, name: str, path: str, scope: Scope) -> None:
        super().__init__(name, path)
        self._scope = scope

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        self._scope._sources[Path(self.path)] = hashlib.sha256(source).hexdigest()
        return compile(source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _Builtins(self._scope)
        super().exec_module(module)


class _Running(threading.local):
    def __init__(self) -> None:
        self.scopes: list[Scope] = []


class _Imports:
    """The finder on `sys.meta_path`, and what the scopes share."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.scopes: dict[tuple[str, ...], Scope] = {}
        self.active: Scope | None = None
        """The scope whose modules are in `sys.modules`."""
        self.running = _Running()
        self.heard: list[str] = []
        self.elsewhere: dict[Path, str] = {}
        """Users' modules that their code imported from the usual path, such as PYTHONPATH. Scopes share these."""
        self._elsewhere_names: set[str] = set()

    def activate(self, scope: Scope | None) -> None:
        with self.lock:
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)  # before hooks such as pytest's, which would take some modules unseen
            if self.active is not scope:
                if self.active:
                    self.active._move_out()
                self.active = scope
                if scope:
                    scope._move_in()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        scope, running = self.active, bool(self.running.scopes)
        spec = scope._find(name, path, running=running) if scope else None
        if running and spec is None:
            self.heard.append(name)
        return spec

    def note_heard(self) -> None:
        """ContextRecord the users' modules among those that their code has just imported."""
        heard, self.heard = self.heard, []
        for name in heard:
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if spec and not _is_library(spec):
                self._elsewhere_names.add(name)
                if spec.has_location:
                    self.elsewhere.setdefault(Path(spec.origin), file_digest(Path(spec.origin)))

    def refresh(self) -> None:
        if edited := changed(self.elsewhere):
            for path in edited:
                with contextlib.suppress(OSError):
                    os.remove(importlib.util.cache_from_source(str(path)))
            self.forget()

    def forget(self) -> None:
        with self.lock:
            for scope in self.scopes.values():
                scope.forget()
            while self._elsewhere_names:
                sys.modules.pop(self._elsewhere_names.pop(), None)
            self.elsewhere = {}


_IMPORTS = _Imports()


def scope_for(*folders: Path | None) -> Scope:
    """The scope of code whose imports look in these folders, in this order."""
    key = tuple(dict.fromkeys(os.path.abspath(folder) for folder in folders if folder))
    return _IMPORTS.scopes.get(key) or _IMPORTS.scopes.setdefault(key, Scope(key))


def forget_modules() -> None:
    """Have all users' modules run anew at their next import."""
    _IMPORTS.forget()
