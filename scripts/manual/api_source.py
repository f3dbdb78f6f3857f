"""Signatures and docstrings, read from the package's source so that no installed library has a say in them."""

import ast
import functools
import inspect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import ROOT

PACKAGE = ROOT / "plugin" / "crossframe"


@dataclass
class Definition:
    """A class, a function, or an assignment, with its docstring and the file that it stands in."""

    name: str
    node: ast.stmt
    doc: str
    file: Path = field(repr=False)

    def bases(self) -> list["Definition"]:
        """Those of a class's bases that the package defines."""
        names = (ast.unparse(base).partition("[")[0] for base in getattr(self.node, "bases", ()))
        return [found for name in names if (found := find(self.file, name))]

    def members(self) -> dict[str, "Definition"]:
        """What a class itself declares, and what its methods set on `self`. The first docstring of each counts."""
        found: dict[str, Definition] = {}
        body = getattr(self.node, "body", []) if isinstance(self.node, ast.ClassDef) else []
        inner = (
            each
            for statement in body
            for node in ast.walk(statement)
            if isinstance(getattr(node, "body", None), list)
            for each in _definitions(node.body, self.file, "self.")
        )
        for each in itertools.chain(_definitions(body, self.file), inner):
            first = found.setdefault(each.name, each)
            first.doc = first.doc or each.doc
        return found


def _definitions(body: list[ast.stmt], file: Path, owner: str = "") -> Iterator[Definition]:
    for node, after in itertools.zip_longest(body, body[1:]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            if not owner and "overload" not in map(ast.unparse, node.decorator_list):
                yield Definition(node.name, node, ast.get_docstring(node) or "", file)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            text = after.value.value if isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant) else ""
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            for name in map(ast.unparse, target.elts if isinstance(target, ast.Tuple) else [target]):
                if name.startswith(owner) and name.removeprefix(owner).isidentifier():
                    yield Definition(name.removeprefix(owner), node, inspect.cleandoc(text), file)


@functools.cache
def _parse(file: Path) -> list[ast.stmt]:
    return ast.parse(file.read_text("utf-8")).body


def module_file(path: Path) -> Path:
    """The file that holds the names of a module or a package. A package that imports lazily has them in a stub."""
    return next(filter(Path.exists, (path / "__init__.pyi", path / "__init__.py", path.with_suffix(".py"))))


def find(file: Path, name: str) -> Definition | None:
    """What a name means in a file, through any relative imports. None if it comes from outside the package."""
    for node in _parse(file):
        if isinstance(node, ast.ImportFrom) and node.level and name in (each.name for each in node.names):
            return find(module_file(file.parents[node.level - 1].joinpath(*(node.module or "").split("."))), name)
    return next((each for each in _definitions(_parse(file), file) if each.name == name), None)
