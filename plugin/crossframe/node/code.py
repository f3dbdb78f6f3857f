"""The user's own Python: naming it in a file, and reporting what it raises."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo
from pydantic_core import core_schema

from ..errors import CrossframeError, PipelineError, suggest
from .loader import Scope, scope_for
from .modules import file_digest
from .params import folder_of, require_file

_FIXES = {
    "Fraction": "`frame.time` is an exact Fraction. For arithmetic with arrays use `frame.seconds`.",
    "No module named 'cupy'": "To run with or without a GPU, use `xp = crossframe.namespace(image)`.",
    "'Frame' object has no attribute": "A frame has index, time, seconds, seed and meta. Its size is an input's shape.",
    "'float' object cannot be interp": "If that is a parameter, annotate it as `int`, and its animation is rounded.",
    "no known parent package": "Import a file beside this one by its plain name, as a script would.",
    "No module named": "Install it, or put it beside the importing file or the pipeline. Other nodes' folders are not "
    "searched.",
}


@contextlib.contextmanager
def users_code(kind: type[CrossframeError], doing: str) -> Iterator[None]:
    """A context manager for calling the user's code. It turns any exception in the block into an error of type `kind`.

    `doing` begins the message, as in "loading effects.py". The original exception becomes the cause, and the command
    shows its traceback.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        fix = next((fix for sign, fix in _FIXES.items() if sign in str(error)), None)
        wrapped = kind(f"{doing} raised {type(error).__name__}: {error}", fix=fix)
        wrapped.show_cause = True
        raise wrapped from error


@dataclass(frozen=True)
class UserCode:
    """A parameter type that names a user's function or class, as `effects.py:edges` or `package.module:edges`.

    A pipeline that is given as a dict may hold the object itself.
    """

    name: str
    """The name of the function or class."""
    home: Path | str | Callable[..., Any]
    """The file or the name of the module that defines it, or else the object itself."""
    folder: Path | None = None
    """The folder in which the code's imports look first."""
    pipeline_folder: Path | None = None
    """The folder in which the code's imports look next."""

    @property
    def _scope(self) -> Scope:
        return scope_for(self.folder, self.pipeline_folder)

    def _version(self) -> Any:
        """What differs once its file, or a module that it may import, has been edited."""
        if callable(self.home):
            return self.home
        self._scope.refresh()
        return self.name, self.home, isinstance(self.home, Path) and file_digest(self.home), self._scope.generation

    def load(self, node: str) -> Any:
        """Load the function or class for the node of this name.

        A file is run anew for each node, so that nodes share no globals. A module is imported once.
        """
        return self._find(node)

    def _find(self, node: str | None) -> Any:
        """Load the function or class. With no node, its file is run once, and again only when it has changed."""
        if callable(self.home):
            return self.home
        scope = self._scope
        with users_code(PipelineError, f"loading {self.home}"):
            module = scope.import_module(self.home) if isinstance(self.home, str) else scope.run_file(self.home, node)
        found = getattr(module, self.name, None)
        if not callable(found):
            known = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
            raise PipelineError(f"{self.home} has no function or class '{self.name}'", fix=suggest(self.name, known))
        return found

    @classmethod
    def _validate(cls, value: Any, info: ValidationInfo) -> UserCode:
        if isinstance(value, UserCode):
            return value
        if callable(value):
            return cls(getattr(value, "__name__", type(value).__name__), value)
        home, _, name = str(value).rpartition(":")
        if not home or not name.strip().isidentifier():
            raise ValueError("expected a file and a name, as in effects.py:edges")
        folder = folder_of(info)
        if home.lower().endswith(".py") or not all(part.isidentifier() for part in home.split(".")):
            file = require_file(folder.resolve(home, like=value), info)
            code = cls(name.strip(), file, file.parent, folder.path)
        else:
            code = cls(name.strip(), home, folder.resolve("", like=value), folder.path)
        folder.scopes.add(code._scope)
        return code

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate, json_schema_input_schema=core_schema.str_schema()
        )
