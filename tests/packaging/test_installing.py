"""What users install works outside the checkout, and the layers import one way."""

import ast
import graphlib
import importlib
import importlib.metadata
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest
from packaging.requirements import Requirement

from support import ROOT, write
from tutorial import follow_tutorial

PIPELINE = """
    size: 8x6
    nodes:
      a: {type: solid, color: "#336699"}
      b: {type: blur, input: a}
      c: {type: write, input: b, path: out.npy}
"""
PACKAGES = {"crossframe": ROOT / "plugin/crossframe", "crossframe_nodes": ROOT / "nodes/crossframe_nodes"}
MAY_IMPORT = {
    "gl": set(),
    "cuda": set(),
    "media": {"cuda"},
    "interop": {"gl", "cuda"},
    "rays": {"gl", "cuda", "interop"},
    "stream": {"gl", "cuda", "interop"},
    "external": {"gl", "cuda", "interop"},
    "node": {"gl", "interop"},
    "spec": {"interop", "node"},
    "plan": {"interop", "node", "spec"},
    "run": {"gl", "cuda", "interop", "node", "spec", "plan"},
    "pipeline": {"gl", "interop", "node", "spec", "plan", "run"},
}


def run(*command, cwd):
    result = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("repository")
    for name in ("plugin", "nodes"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for command in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Test")):
        run("git", *command, cwd=folder)
    return folder


def required_by(name, extras=()):
    """The installed distributions that this one needs, however indirectly."""
    for needed in map(Requirement, importlib.metadata.requires(name) or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield importlib.metadata.distribution(needed.name)
            yield from required_by(needed.name, needed.extras)


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_an_installed_copy_with_no_extra_runs_the_tutorial(repository, tmp_path, how):
    pip = (sys.executable, "-m", "pip")
    run(
        *pip,
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        repository if how == "wheel" else f"git+{repository.as_uri()}",
        cwd=tmp_path,
    )
    (wheel,) = tmp_path.glob("*.whl")
    shipped = set(zipfile.ZipFile(wheel).namelist())
    for name, folder in PACKAGES.items():
        files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
        assert {f"{name}/{path.relative_to(folder).as_posix()}" for path in files} <= shipped
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(*pip, "--python", python, "install", "--no-deps", "--no-index", "--no-compile", wheel, cwd=tmp_path)
    (own,) = (tmp_path / "env").glob("lib/*/site-packages")
    borrowed = {each.locate_file(file.parts[0]) for each in required_by("crossframe") for file in each.files}
    for path in borrowed:
        if path.name not in ("..", "__pycache__"):
            (own / path.name).symlink_to(path)
    assert run(python, "-c", "import crossframe; print(crossframe.__file__)", cwd=tmp_path).startswith(str(own))
    assert run(python, "-c", "import importlib.util as u; print(u.find_spec('torch'))", cwd=tmp_path) == "None\n"
    follow_tutorial(tmp_path, python.parent)


def test_the_libraries_of_the_extra_models_are_not_imported_until_a_model_is_used(tmp_path):
    code = "import sys, crossframe, crossframe_nodes.models.model\n"
    code += "crossframe.open_pipeline(sys.argv[1]).render(); print(*sys.modules)"
    loaded = run(sys.executable, "-c", code, write(tmp_path / "p.yaml", PIPELINE), cwd=tmp_path).split()
    assert "crossframe_nodes.io.write" in loaded
    assert not {"torch", "transformers", "timm", "onnx", "onnxruntime", "huggingface_hub"}.intersection(loaded)


def imports(path, package):
    parts = (package, *path.relative_to(PACKAGES[package]).parent.parts)
    for statement in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(statement, ast.ImportFrom):
            start = parts[: len(parts) - statement.level + 1] if statement.level else ()
            module = (*start, *filter(None, (statement.module or "").split(".")))
            yield from ((*module, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in statement.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_go_one_way(layer):
    layers = {path.name for path in PACKAGES["crossframe"].iterdir() if path.is_dir()}
    paths = (PACKAGES["crossframe"] / layer).rglob("*.py")
    used = {name[1] for path in paths for name in imports(path, "crossframe") if name[0] == "crossframe"}
    assert (used & layers) - {layer} <= MAY_IMPORT[layer]


def test_no_imports_form_a_circle():
    """Not even those inside functions, or for the type checker."""
    modules = {
        (package, *path.relative_to(folder).with_suffix("").parts): (path, package)
        for package, folder in PACKAGES.items()
        for path in folder.rglob("*.py")
    }

    def home(name):
        return next(
            (each for each in (name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__")) if each in modules), None
        )

    graph = {name: set(map(home, imports(*module))) - {None, name} for name, module in modules.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)


def built_ins():
    return PACKAGES["crossframe_nodes"].rglob("*.py")


def test_built_in_nodes_import_only_what_is_exported():
    ours = {name for path in built_ins() for name in imports(path, "crossframe_nodes") if name[0] == "crossframe"}
    assert ours
    exported = {name: importlib.import_module(".".join(name[:-1])).__dict__.get("__all__", ()) for name in ours}
    assert [name for name in ours if name[-1] not in exported[name]] == []


def test_built_in_nodes_reach_into_nothing_private_of_the_engine_s():
    for path in built_ins():
        for each in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(each, ast.Attribute) and each.attr.startswith("_"):
                owner = ast.unparse(each.value)
                assert not {"ctx", "_ctx", "frame", "machine"} & {*owner.split(".")}, f"{path}:{each.lineno}"
