"""A command loads only what its pipeline needs, and nothing that an earlier run has cached is ever out of date."""

import json

import pytest
from pydantic import Field

from crossframe import Params
from crossframe.media import read_image
from crossframe.node.registry import Registry
from crossframe.spec.reference import parameters
from crossframe_nodes.code._headers import fingerprint
from support import render, run_python, write


def command(folder, nodes, *options, then="", env=None):
    """Render as the installed command does, in a process of its own. `then` runs at its exit."""
    write(folder / "one.yaml", json.dumps({"size": "8x6", "frames": 1, "nodes": nodes}))
    script = f"""
        import atexit, sys
        from crossframe.cli import main
        atexit.register(lambda: {then or None})
        sys.argv = ["crossframe", "render", "one.yaml", *{options}]
        main()
    """
    return run_python(script, cwd=folder, env=env)


def test_a_render_imports_only_what_it_uses(tmp_path):
    nodes = {
        "picture": {"type": "test_pattern"},
        "graded": {"type": "adjust", "input": "picture", "exposure": 1},
        "out": {"type": "write", "input": "graded", "path": "out.png"},
    }
    result = command(tmp_path, nodes, then="print(*sys.modules)")
    assert result.returncode == 0, result.stderr
    loaded = set(result.stdout.split())
    assert "crossframe_nodes.colour.adjust" in loaded
    ours = {f"crossframe_nodes.{name}" for name in ("colour.lut", "scene.mesh", "shaders.shader", "models.model")}
    assert not loaded & {*ours, "av", "scipy", "PyOpenColorIO", "torch", "dask", "pytest"}
    assert len(result.stderr.splitlines()) == 1


def test_each_built_in_is_found_without_importing_the_others():
    for name, kind in Registry("crossframe_nodes").types.items():
        assert Registry("crossframe_nodes").get(name) is kind


def test_the_garbage_of_a_user_s_code_is_still_collected(tmp_path):
    code = """
        import gc, weakref, numpy

        class Circle: ...

        def make():
            circle = Circle()
            circle.itself, alive = circle, weakref.ref(circle)
            del circle
            gc.collect()
            print("collected:", gc.isenabled() and alive() is None)
            return numpy.zeros((6, 8))
    """
    write(tmp_path / "mine.py", code)
    nodes = {"a": {"type": "python", "function": "mine.py:make"}, "out": {"type": "discard", "input": "a"}}
    assert "collected: True" in command(tmp_path, nodes).stderr


@pytest.mark.parametrize("device", ["99", "9" * 30, "fastest"])
def test_a_wrong_device_is_one_plain_error(tmp_path, device):
    result = command(tmp_path, {"a": {"type": "solid"}, "out": {"type": "discard", "input": "a"}}, "--device", device)
    assert result.returncode
    assert result.stderr.startswith("error: ")
    assert "Traceback" not in result.stderr


def test_descriptions_come_from_the_docstrings_under_the_fields():
    class First(Params):
        kept: int = 0
        """From the base,
        in two lines."""
        replaced: int = 0
        """The old one."""

    class Second(First):
        replaced: int = 1
        """The new one."""
        bare: int = 0
        from_: int = Field(0, alias="from")
        """Under its alias."""
        given: int = Field(0, description="Given outright.")
        """Not this."""

    assert Second.model_fields["kept"].description == "From the base,\nin two lines."
    assert [kind.model_fields["replaced"].description for kind in (First, Second)] == ["The old one.", "The new one."]
    assert {each.name: each.description for each in parameters(Second)} == {
        "kept": "From the base, in two lines.",
        "replaced": "The new one.",
        "bare": "",
        "from": "Under its alias.",
        "given": "Given outright.",
    }


def test_damaged_caches_give_the_same_pixels(tmp_path):
    folders = ("MESA_SHADER_CACHE_DIR", "CUPY_CACHE_DIR")
    (cache := tmp_path / "cache").mkdir()
    nodes = {
        "a": {"type": "solid", "color": 0.2},
        "b": {"type": "median", "input": "a"},
        "out": {"type": "write", "input": "b", "path": "out.png"},
    }
    for _ in range(2):
        result = command(tmp_path, nodes, env=dict.fromkeys(folders, str(cache)))
        assert result.returncode == 0, result.stderr
        assert (read_image(tmp_path / "out.png")[0][..., :3] == 51).all()
        (tmp_path / "out.png").unlink()
        files = [path for path in cache.rglob("*") if path.is_file()]
        assert files
        for path in files:
            content = bytearray(path.read_bytes())
            content[200::97] = bytes(byte ^ 1 for byte in content[200::97])
            path.write_bytes(content)


def test_a_kernel_s_fingerprint_follows_its_headers(tmp_path):
    (tmp_path / "lib").mkdir()
    write(tmp_path / "lib/outer.h", '#include "inner.h"\n #  include <top.h>\n#include "../lib/outer.h"')
    source, seen = '#include <cuda_fp16.h>\n#include "lib/outer.h"', set()
    for name, text in [("lib/inner.h", "1"), ("top.h", "1"), ("lib/inner.h", "2"), ("top.h", "2"), ("other.h", "")]:
        write(tmp_path / name, text)
        seen.add(fingerprint(source, tmp_path))
    assert len(seen) == 4
    assert fingerprint("#include NAME", tmp_path) != fingerprint("#include NAME", tmp_path)


@pytest.mark.gpu
def test_a_kernel_is_compiled_again_when_its_header_changes(tmp_path):
    code = """
        #include "level.h"
        __global__ void fill(unsigned char* target, int width, int height) {
            int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
            if (x < width && y < height) target[y * width + x] = LEVEL;
        }
    """
    node = {"type": "kernel", "file": str(write(tmp_path / "fill.cu", code)), "function": "fill", "format": "r8"}
    for level in (7, 9):
        write(tmp_path / "level.h", f"#define LEVEL {level}")
        assert (render({"a": node}, "a")[0] == level).all()
