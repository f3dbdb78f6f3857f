"""All that a release promises by name: exports with their members and arguments, flags, and keys.

`python tests/release/surface.py > tests/release/COMMIT/surface.json` records it for the code that Python imports.
"""

import ast
import dataclasses
import importlib
import inspect
import json
import subprocess
import sys
import textwrap

import click
import pydantic

PACKAGES = ("", ".gl", ".cuda", ".cuda.staging", ".media", ".stream", ".testing", ".external", ".rays")
DUNDERS = ("__init__", "__call__", "__enter__", "__exit__", "__iter__", "__len__", "__getitem__", "__dlpack__")


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("crossframe")


def arguments(function):
    """Each as `name`, `name=default`, `*` before those that need their name, and `/` after those that have none."""
    signature = inspect.signature(function)
    plain = [
        parameter.replace(
            annotation=parameter.empty,
            default=parameter.default
            if parameter.default is parameter.empty or isinstance(parameter.default, str | int | float | None)
            else ...,
        )
        for parameter in signature.parameters.values()
    ]
    text = str(signature.replace(parameters=plain, return_annotation=signature.empty))
    return text[1:-1].split(", ") if plain else []


def attributes(kind):
    """Those that the class declares, or that its methods set on `self`."""
    names = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    names |= set(vars(kind).get("__annotations__", ()))
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind)))):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            names.add(node.attr)
    return names


def members(kind):
    found = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        found |= dict.fromkeys(attributes(base))
        for name, member in vars(base).items():
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            found[name] = arguments(getattr(kind, name)) if is_method else None
    if issubclass(kind, pydantic.BaseModel) or getattr(kind, "_is_protocol", False):
        found = {name: value for name, value in found.items() if name != "__init__" and not name.startswith("model_")}
    return {name: value for name, value in found.items() if not name.startswith("_") or name in DUNDERS}


def exports():
    found = {}
    for package in (f"crossframe{suffix}" for suffix in PACKAGES):
        module = importlib.import_module(package)
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{package}.{name}"] = arguments(thing) if is_ours(thing) and inspect.isfunction(thing) else None
            if inspect.isclass(thing) and is_ours(thing):
                found |= {f"{package}.{name}.{member}": value for member, value in members(thing).items()}
    return found


def flags():
    from crossframe.cli import cli

    context = click.Context(cli)
    return {
        f"crossframe {name} {flag}": None
        for name in cli.list_commands(context)
        for parameter in cli.get_command(context, name).params
        for flag in parameter.opts
    }


def keys():
    """Every key of the pipeline file's schema by its path, with its default and each of its choices."""
    command = [sys.executable, "-m", "crossframe", "nodes", "--schema"]
    schema = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    found = set()

    def walk(entry, path):
        if not isinstance(entry, dict):
            return
        if "$ref" in entry and (name := entry["$ref"].rpartition("/")[2]) != "Animation":
            walk(schema["$defs"][name], path)
        found.update(f"{path} may be {choice}" for choice in entry.get("enum", ()))
        if entry.get("default") is not None:
            found.add(f"{path} defaults to {json.dumps(entry['default'])}")
        for name, inner in entry.get("properties", {}).items():
            found.add(f"{path}.{name}")
            walk(inner, f"{path}.{name}")
        for inner in (*entry.get("anyOf", ()), entry.get("items"), entry.get("additionalProperties")):
            walk(inner, path)
        for branch in entry.get("allOf", ()):
            walk(branch["then"], f"{path}.{branch['then']['title']}")

    walk(schema, "key")
    walk(schema["$defs"]["Animation"], "key of an animation")
    return dict.fromkeys(found)


def surface():
    return dict(sorted({**exports(), **flags(), **keys()}.items()))


if __name__ == "__main__":
    print("{", ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in surface().items()), "}", sep="\n")
