"""The reference of the Python API: an index, and pages by purpose, made from the docstrings."""

import ast
import re
import textwrap

from . import MADE
from .api_contents import ADAPTERS, INTRODUCTION, PAGES, PLUMBING, UNEXPORTED
from .api_source import PACKAGE, Definition, find, module_file

WIDTH = 120
_SPECIAL = {"__len__", "__getitem__", "__iter__", "__dlpack__"}


def lookup(path: str) -> Definition:
    """`path` is what follows `crossframe.`, as in `gl.Texture`."""
    *modules, name = path.split(".")
    found = find(module_file(PACKAGE.joinpath(*modules)), name)
    assert found, f"crossframe.{path} does not exist"
    return found


def _members(kind: Definition, listed: set[str]) -> dict[str, Definition]:
    """A class's members, with those of any bases that have no entry of their own, and without the plumbing."""
    found: dict[str, Definition] = {}
    for base in kind.bases():
        if base.name not in listed and base.name not in ADAPTERS:
            found |= _members(base, listed)
    hidden = PLUMBING.get(kind.name, "").split()
    return {name: member for name, member in (found | kind.members()).items() if name not in hidden}


def _short(value: ast.expr) -> str:
    """A default as it is written, or `...` if it takes a call to make."""
    return (
        "..."
        if isinstance(value, ast.Lambda) or re.match(r"(dataclasses\.)?[fF]ield\(", text := ast.unparse(value))
        else text
    )


def _type(annotation: ast.expr) -> str:
    """A type without the wrappers that mean nothing to a caller."""
    match annotation:
        case ast.Subscript(ast.Name("Annotated"), ast.Tuple([inner, *_])) | ast.Subscript(ast.Name("ClassVar"), inner):
            return _type(inner)
        case ast.BinOp(left, ast.BitOr(), right):
            return f"{_type(left)} | {_type(right)}"
    return ast.unparse(annotation)


def _variable(name: str, annotation: ast.expr | None, value: ast.expr | None) -> str:
    return name + (f": {_type(annotation)}" if annotation else "") + (f" = {_short(value)}" if value else "")


def _parameters(function: ast.FunctionDef) -> list[str]:
    given = function.args
    in_order = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(in_order) - len(given.defaults)), *given.defaults]
    found = [_variable(each.arg, each.annotation, value) for each, value in zip(in_order, defaults, strict=True)]
    if given.posonlyargs:
        found.insert(len(given.posonlyargs), "/")
    if given.vararg or given.kwonlyargs:
        found.append("*" + (ast.unparse(given.vararg) if given.vararg else ""))
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    found += [_variable(each.arg, each.annotation, value) for each, value in named]
    found += [f"**{ast.unparse(given.kwarg)}"] if given.kwarg else []
    return [each for each in found if each not in ("self", "cls")]


def _call(head: str, parameters: list[str], returns: ast.expr | None = None) -> str:
    tail = f" -> {_type(returns)}" if returns else ""
    line = f"{head}({', '.join(parameters)}){tail}"
    return line if len(line) <= WIDTH else "\n".join([f"{head}(", *(f"    {each}," for each in parameters), f"){tail}"])


def _decorators(node: ast.stmt) -> str:
    return " ".join(map(ast.unparse, getattr(node, "decorator_list", ())))


def _signature(head: str, function: ast.FunctionDef) -> str:
    if "contextmanager" in _decorators(function):
        return _call(f"with {head}", _parameters(function))
    return _call(head, _parameters(function), function.returns)


def _attribute(member: Definition) -> str:
    match member.node:
        case ast.FunctionDef(returns=kind) | ast.Assign(value=ast.Call(ast.Subscript(ast.Name("_Fact"), kind))):
            label = _variable(member.name, kind, None)
        case ast.AnnAssign(ast.Name(), kind, value):
            label = _variable(member.name, kind, value)
        case ast.Assign([ast.Name()], ast.Constant() as value):
            label = _variable(member.name, None, value)
        case node:
            label = _variable(member.name, getattr(node, "annotation", None), None)
    text = f"- `{label.removesuffix(' = ...')}`" + (f": {' '.join(member.doc.split())}" if member.doc else "")
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _method(owner: str, member: Definition) -> list[str]:
    node = member.node
    assert isinstance(node, ast.FunctionDef)
    head = f"{owner}.{member.name}" if re.search("classmethod|staticmethod", _decorators(node)) else member.name
    return [f"### `{owner}.{member.name}`", f"```python\n{_signature(head, node)}\n```", member.doc]


def _is_worth_listing(member: Definition, kind: Definition) -> bool:
    """A public member is, unless it would only repeat a bare name that the class's docstring explains."""
    is_explained = isinstance(member.node, ast.Assign) and not member.doc and f"`{member.name}`" in kind.doc
    return (not member.name.startswith("_") or member.name in _SPECIAL) and not is_explained


def _class(path: str, kind: Definition, links: dict[str, str]) -> list[str]:
    members = _members(kind, set(links))
    head = f"class crossframe.{path}"
    if isinstance(make := getattr(members.get("__init__"), "node", None), ast.FunctionDef):
        head = _call(head, _parameters(make))
    elif "dataclass" in _decorators(kind.node) and "__init__" not in PLUMBING.get(kind.name, ""):
        fields = [each for each in getattr(kind.node, "body", ()) if isinstance(each, ast.AnnAssign)]
        given = [(ast.unparse(each.target), each.value) for each in fields if "ClassVar" not in ast.unparse(each)]
        head = _call(head, [f"{name}={_short(value)}" if value else name for name, value in given if name[0] != "_"])
    parts = [] if path.startswith(UNEXPORTED) else [f"```python\n{head}\n```"]
    parts += [kind.doc, members["__init__"].doc if "__init__" in members else ""]
    notes = [f"It has all the members of {links[base.name]}." for base in kind.bases() if base.name in links]
    parts.append(" ".join(notes + ["It is a context manager."] * ("__enter__" in members)))
    public = [member for member in members.values() if _is_worth_listing(member, kind)]
    methods = [
        each for each in public if isinstance(each.node, ast.FunctionDef) and "property" not in _decorators(each.node)
    ]
    parts.append("\n".join(_attribute(member) for member in public if member not in methods))
    return parts + [part for method in methods for part in _method(kind.name, method)]


def _entry(path: str, links: dict[str, str]) -> list[str]:
    found, head = lookup(path), f"crossframe.{path}"
    match found.node:
        case ast.ClassDef():
            return [f"## {found.name}", *_class(path, found, links)]
        case ast.FunctionDef() as function:
            head = _signature(head, function)
        case ast.Assign(value=ast.Subscript(ast.Name("Annotated")) as value):
            head = f"{head} = Annotated[{_type(value)}, ...]"
        case ast.Assign(value=ast.Subscript() | ast.Name() | ast.Constant() as value):
            head = f"{head} = " + ast.unparse(value).replace("'", '"')  # as ruff formats it
    return [f"## {found.name}", f"```python\n{head}\n```", found.doc]


def _page(*parts: str) -> str:
    return "\n\n".join(filter(None, [MADE, *parts])) + "\n"


def pages() -> dict[str, str]:
    places = {path: f"{page.file}#{lookup(path).name.lower()}" for page in PAGES for path in page.names.split()}
    links = {lookup(path).name: f"[`{lookup(path).name}`]({place})" for path, place in places.items()}
    made, index = {}, ["# The Python API", INTRODUCTION]
    for page in PAGES:
        paths = page.names.split()
        entries = (part for path in paths for part in _entry(path, links))
        made[f"reference/api/{page.file}"] = _page(f"# {page.title}", page.introduction, *entries)
        rows = ["| Name | Summary |", "|---|---|"]
        for path in paths:
            name = f"*{lookup(path).name}*" if path.startswith(UNEXPORTED) else f"`{path}`"
            summary = re.split(r"(?<=\.)\s+(?=[A-Z`])", " ".join(lookup(path).doc.split()))[0].replace("|", r"\|")
            rows.append(f"| [{name}](api/{places[path]}) | {summary} |")
        index += [f"## [{page.title}](api/{page.file})", "\n".join(rows)]
    return {"reference/api.md": _page(*index), **made}
