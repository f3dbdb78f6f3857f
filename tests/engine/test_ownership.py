"""Contexts, threads, processes and lifetimes."""

import contextlib
import ctypes.util
import gc
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import crossframe
from crossframe import CrossframeError, DriverError, UsageError, open_pipeline
from crossframe.gl import EGL, GL, HeadlessContext, list_devices
from crossframe.gl.context import GLObject
from support import ROUTES, open_fds, python, run_python, shader


def graph(function=lambda image: None, size="4x4", step=1):
    nodes = {
        "a": shader(f"o = vec4(iFrame * {step}) / 255.0;"),
        "b": python(function, "a"),
        "c": shader("o = texture(iChannel0, p);", "b"),
        "out": {"type": "discard", "input": "c"},
    }
    return {"size": size, "frames": 5, "window": 2, "nodes": nodes}


def values(frames):
    return [int(frame.array[0, 0, 0]) for frame in frames]


SCRIPT = """
import crossframe
code = "void mainImage(out vec4 o, vec2 p) { o = vec4(0.2); }"
spec = {"size": "4x4", "frames": 99, "nodes": {"a": {"type": "shader", "code": code}}}
def first():
    with crossframe.open_pipeline(spec) as pipeline:
        return int(next(pipeline.frames("a")).array[0, 0, 0])
"""


def test_importing_and_help_load_nothing_heavy():
    result = run_python("""
        import sys, crossframe.cli
        crossframe.cli.cli(["--help"], standalone_mode=False)
        print([name for name in ("numpy", "OpenGL", "cupy", "av", "pydantic", "cuda.bindings") if name in sys.modules])
    """)
    assert result.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("platform", ["glx", "osmesa"])
def test_pyopengl_was_imported_first_for_another_platform(platform):
    if platform == "osmesa" and not ctypes.util.find_library("OSMesa"):
        pytest.skip("libOSMesa is not installed")
    result = run_python("import OpenGL.platform" + SCRIPT + "print(first())", env={"PYOPENGL_PLATFORM": platform})
    assert (result.stdout, result.stderr) == ("51\n", "")


def test_leaving_without_close_is_silent():
    result = run_python(SCRIPT + "frames = crossframe.open_pipeline(spec).frames('a'); next(frames)")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_forked_child_gets_an_error_instead_of_hanging():
    child = """
import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
frames = crossframe.open_pipeline(spec, window=1).frames("a")
next(frames)
if os.fork() == 0:
    for attempt in (lambda: next(frames), first):
        try:
            attempt()
        except crossframe.UsageError as error:
            print("spawn" in str(error), flush=True)
    os._exit(0)
os.wait()
"""
    assert run_python(SCRIPT + child).stdout == "True\nTrue\n"


def test_another_thread_gets_an_error_but_may_open_its_own():
    def own():
        with open_pipeline(graph()) as pipeline:
            return values(pipeline.frames("c"))

    with open_pipeline(graph()) as pipeline, ThreadPoolExecutor(1) as pool:
        with pytest.raises(UsageError, match="another thread"):
            pool.submit(pipeline.render).result()
        assert pool.submit(own).result() == values(pipeline.frames("c")) == [0, 1, 2, 3, 4]


def test_use_after_close():
    with open_pipeline(graph()) as pipeline:
        frames = pipeline.frames("c")
        next(frames)
    pipeline.close()
    for attempt in (pipeline.render, lambda: next(frames)):
        with pytest.raises(UsageError, match="closed"):
            attempt()


@pytest.mark.parametrize("route", ROUTES)
def test_two_pipelines_interleave_inside_a_foreign_context(route):
    with (
        HeadlessContext(list_devices()[0]) as foreign,
        foreign.current(),
        open_pipeline(graph(), route=route) as one,
        open_pipeline(graph(step=3), route=route) as other,
    ):
        mine = EGL.eglGetCurrentContext()
        for index, pair in enumerate(zip(one.frames("c"), other.frames("c"), strict=True)):
            assert values(pair) == [index, index * 3]
            assert EGL.eglGetCurrentContext() == mine
    assert EGL.eglGetCurrentContext() is None


@pytest.mark.parametrize("route", ROUTES)
def test_a_node_may_make_another_context_current(route):
    with (
        HeadlessContext(list_devices()[0]) as foreign,
        open_pipeline(graph(lambda image: foreign.reclaim()), route=route) as pipeline,
    ):
        assert values(pipeline.frames("c")) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("route", ROUTES)
def test_200_cycles_with_a_failure_at_each_step_leak_nothing(route, monkeypatch):
    """Set-up fails as it makes its first GL object, then its second, and so on, at a new size each time."""
    real, failures = GLObject.__init__, 0

    def cycle(machine, size, fail_at):
        made = itertools.count()

        def make(self, context, name, release):
            if next(made) == fail_at:
                release(name)
                raise DriverError("injected")
            real(self, context, name, release)

        machine.refusals[route] = None
        with monkeypatch.context() as patch:
            patch.setattr(GLObject, "__init__", make)
            pipeline = crossframe.Pipeline(
                crossframe.spec.document.Document.load(graph(size=size)), lambda _: machine, None
            )
            pipeline.render()

    with crossframe.Machine(route=route) as machine:
        machine.choose_route()
        for size in range(1, 5):  # the copy passes are kept for the context's life
            cycle(machine, f"{size}x4", None)
        before = len(machine.gl.objects), open_fds()
        for number in range(200):
            with contextlib.suppress(CrossframeError):
                cycle(machine, f"{1 + number % 4}x4", number % 25)
                failures -= 1
            failures += 1
        assert (len(machine.gl.objects), open_fds()) == before
        with machine.current():
            assert GL.glGetError() == 0
    assert 50 < failures < 200


def test_opening_and_closing_leaks_no_fd():
    def cycle():
        with open_pipeline(graph()) as pipeline:
            pipeline.render()
        assert not pipeline.machine.gl.objects

    cycle()
    gc.collect()
    before = open_fds()
    for _ in range(10):
        cycle()
    assert open_fds() == before
