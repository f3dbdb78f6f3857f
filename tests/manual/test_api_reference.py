"""The API reference has every exported name, with a description and its true arguments."""

import importlib
import inspect
import re

import pytest

from manual import api_pages
from manual.api_contents import PAGES, PLUMBING, UNEXPORTED
from release.surface import PACKAGES, exports

PATHS = [path for page in PAGES for path in page.names.split()]
EXPORTED = [path for path in PATHS if not path.startswith(UNEXPORTED)]


def imported(path):
    package, _, name = f"crossframe.{path}".rpartition(".")
    return getattr(importlib.import_module(package), name)


@pytest.fixture(scope="module")
def entries():
    """The text of each entry by its path."""
    pages, found = api_pages.pages(), {}
    for page in PAGES:
        parts = re.split(r"^## .*\n", pages[f"reference/api/{page.file}"], flags=re.MULTILINE)
        found |= dict(zip(page.names.split(), parts[1:], strict=True))
    return found


@pytest.mark.parametrize("package", PACKAGES)
def test_every_exported_name_stands_once(package):
    """A name that two packages export stands under one of them."""
    module = importlib.import_module(f"crossframe{package}")
    for name in module.__all__:
        same = [path for path in EXPORTED if path.split(".")[-1] == name and imported(path) is getattr(module, name)]
        assert len(same) == 1, f"{name} stands as {same} in scripts/manual/api_contents.py"


def test_nothing_else_is_offered_for_import():
    assert {f"crossframe.{path}" for path in EXPORTED} <= exports().keys()


def test_every_entry_has_a_description():
    assert [path for path in PATHS if len(api_pages.lookup(path).doc.split()) < 3] == []


def test_every_ability_has_its_contract():
    module = importlib.import_module("crossframe.node.abilities")
    protocols = {name for name, kind in vars(module).items() if getattr(kind, "__module__", "") == module.__name__}
    assert protocols <= {path.split(".")[-1] for path in PATHS}


def test_functions_and_methods_show_the_arguments_that_python_sees(entries):
    checked = 0
    for path, text in entries.items():
        thing = imported(path)
        shown = re.findall(r"^### `\w+\.(\w+)`\n\n```python\n(.*?)```", text, re.DOTALL | re.MULTILINE)
        pairs = [(getattr(thing, name), signature) for name, signature in shown]
        for function, signature in [(thing, text.split("```")[1])] if inspect.isfunction(thing) else pairs:
            names = [name for name in inspect.signature(function).parameters if name != "self"]
            assert re.findall(r"[( *](\w+): ", signature) == names, signature
            checked += 1
    assert checked > 200


def test_the_plumbing_names_real_members():
    kinds = {path.split(".")[-1]: path for path in PATHS}
    for name, hidden in PLUMBING.items():
        assert set(hidden.split()) - {"__init__"} <= api_pages.lookup(kinds[name]).members().keys(), name


def test_an_entry_shows_members_and_hides_plumbing(entries):
    assert "- `name`: The integer that GL's functions take." in entries["gl.GLObject"]
    assert "### `ExternalImage.map`" in entries["external.ExternalImage"]  # from a base that is not exported
    assert "- `timeline: Timeline`" in entries["NodeContext"]
    assert "files_written" not in entries["NodeContext"]
    assert "token" not in entries["Machine"]
