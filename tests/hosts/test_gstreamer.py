"""The element, under gst-launch-1.0 and in programs."""

import json
import re
import site
import textwrap
from pathlib import Path

import numpy as np
import pytest

import crossframe
from support import ROOT, python, random_frame, shader, write

PIXEL = "texelFetch(iChannel0, ivec2(p), 0)"
LOOK = ["crossframe", "pipeline=look.yaml"]


def look(folder, nodes, **settings):
    text = json.dumps({**settings, "nodes": {"video": {"type": "input"}, **nodes}})
    (folder / "look.yaml").write_text(text, encoding="utf-8")


@pytest.fixture
def launch(gstreamer, tmp_path):
    """Takes frames through some elements. The result's `data` is the bytes that came out."""

    def run(frames, *elements, rate="30/1", **env):
        frames.tofile(tmp_path / "in.raw")
        _, height, width, _ = frames.shape
        source = f"filesrc location=in.raw ! rawvideoparse format=rgba width={width} height={height} framerate={rate}"
        sink = "! gldownload ! video/x-raw,format=RGBA ! filesink location=out.raw"
        words = [*source.split(), "!", "glupload", "!", *(elements or LOOK), *sink.split()]
        result = gstreamer.run("gst-launch-1.0", *words, cwd=tmp_path, **env)
        result.data = np.fromfile(tmp_path / "out.raw", np.uint8) if not result.returncode else None
        return result

    return run


@pytest.fixture
def program(gstreamer, tmp_path):
    """Runs code that has `Player`, and gives the values that it passed to `say`."""

    def run(code):
        head = "import json\nfrom player import Player\ndef say(value): print(json.dumps(value))\n"
        result = gstreamer.run(
            "python3", "-c", head + textwrap.dedent(code), cwd=tmp_path, PYTHONPATH=str(Path(__file__).parent)
        )
        assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run


def frames_of(result, width, height):
    assert result.returncode == 0, result.stderr
    return result.data.reshape(-1, height, width, 4)


def noise(count=2, width=13, height=7):
    return np.stack([random_frame("rgba8", width, height, seed) for seed in range(count)])


@pytest.mark.parametrize("format", ["rgba8", "rgba32f"])
def test_pixels_keep_their_places_and_a_shader_counts_from_the_bottom_left(launch, tmp_path, format):
    marks = shader(f"o = vec4({PIXEL}.r, floor(p) / 255.0, {PIXEL}.a);", "video")
    look(tmp_path, {"video": {"type": "input", "format": format}, "marks": marks})
    frames = noise()
    expected = frames.copy()
    expected[..., 1], expected[..., 2] = np.arange(13), np.arange(7)[::-1, None]
    assert np.array_equal(frames_of(launch(frames), 13, 7), expected)


def test_a_python_node_has_the_top_row_first_and_the_result_may_have_another_size(launch, tmp_path):
    write(tmp_path / "top.py", "def top(image): return image[:3, :5]")
    look(tmp_path, {"top": python("top.py:top", "video", size="5x3", input_format="rgba8")})
    frames = noise()
    assert np.array_equal(frames_of(launch(frames), 5, 3), frames[:, :3, :5])


def test_frames_have_their_buffers_exact_times_and_the_stream_decides_the_length(launch, tmp_path):
    write(
        tmp_path / "clock.py",
        """
        def clock(image, frame):
            image[..., 0] = frame.time * 30000 == frame.index * 1001
            image[..., 1] = frame.index / 255
        """,
    )
    look(tmp_path, {"clock": python("clock.py:clock", "video")}, fps=5, frames=2)
    result = frames_of(launch(noise(5), rate="30000/1001"), 13, 7)
    assert result[:, 0, 0, :2].tolist() == [[255, index] for index in range(5)]


def test_two_elements_work_among_gstreamers_own(launch, tmp_path):
    """The mixer blends, and the scaler samples between pixels: neither may leave a mark on the other elements."""
    nearest = {"iChannel0": {"filter": "nearest"}}
    body = "o = vec4(texture(iChannel0, p / iResolution.xy).rgb + more / 255.0, 1.0);"
    add = shader(body, "video", params={"more": "${more}"}, channels=nearest)
    look(tmp_path, {"add": add | {"code": f"uniform float more; {add['code']}"}}, vars={"more": 10})
    frames = np.full((3, 2, 8, 4), 255, np.uint8)
    frames[..., :3] = np.tile([0, 100], 4)[:, None]
    halve = ["!", "glcolorscale", "!", "video/x-raw(memory:GLMemory),width=4,height=2"]
    mix = ["!", "glvideomixer", "!", "video/x-raw(memory:GLMemory),width=8", "!"]
    result = launch(frames, *LOOK, *mix, *LOOK, "vars={more: 20}", *halve)
    assert np.abs(frames_of(result, 4, 2).astype(int) - [80, 80, 80, 255]).max() <= 1


def test_the_example_gives_what_the_library_does(launch):
    file, frames = ROOT / "examples/gstreamer/tape.yaml", noise(3, 160, 90)
    with crossframe.open_pipeline(file, vars={"label": "007", "wear": 0.25}) as pipeline:
        expected = np.stack([crossframe.to_numpy(pipeline.process(video=frame)) for frame in frames])
    result = launch(frames, "crossframe", f"pipeline={file}", "vars={label: 007, wear: 0.25}")
    assert np.abs(frames_of(result, 160, 90).astype(int) - expected).max() <= 1


def test_a_mistake_is_an_error_with_its_line_and_fix(launch, tmp_path):
    write(tmp_path / "look.yaml", "nodes:\n  video: {type: input}\n  soft: {type: blur, input: video, sigm: 2}")
    result = launch(noise())
    assert result.returncode == 1
    assert "look.yaml:3: node 'soft'" in result.stderr
    assert "Did you mean 'sigma'?" in result.stderr


def test_a_size_that_the_next_element_refuses_is_named(launch, tmp_path):
    look(tmp_path, {"small": {"type": "resize", "input": "video", "size": "6x4"}})
    result = launch(noise(), *LOOK, "!", "video/x-raw(memory:GLMemory),width=13")
    assert result.returncode == 1
    assert "gives 6x4, which the next element does not take" in result.stderr


def test_opengl_es_is_refused_with_the_way_out(launch, tmp_path):
    look(tmp_path, {})
    said = launch(noise(), GST_GL_API="gles2").stderr
    if "Cannot create context" in said:
        pytest.skip("this GStreamer has no OpenGL ES")
    assert "Set GST_GL_API=opengl3" in said


def test_a_warning_and_a_failure_while_playing_reach_the_bus(launch, tmp_path):
    write(tmp_path / "late.py", "def late(image, frame): return image / (1 // (2 - frame.index) + 1)")
    unset = {
        "type": "shader",
        "input": "video",
        "code": "uniform float k; void mainImage(out vec4 o, vec2 p) {o = vec4(k);}",
    }
    look(tmp_path, {"unset": unset, "late": python("late.py:late", "unset")})
    result = launch(noise(4))
    assert result.returncode == 1
    assert "node 'unset'" in (result.stdout + result.stderr).partition("WARNING: from element")[2]
    assert re.search("node 'late'.* frame 2.*ZeroDivisionError", result.stderr), result.stderr
    assert 'late.py", line 1' in result.stderr


COUNTER = """
    import threading

    class Counter:
        def __init__(self):
            self.local = threading.local()
            self.local.count = 0

        def __call__(self, image, frame, level=0.0):
            self.local.count += 1
            image[..., 0], image[..., 1], image[..., 2] = self.local.count / 255, frame.seconds * 10 / 255, level / 255
"""
"""Red counts the frames since it began, in a way that lasts only if the thread does. Green is tenths of a second."""


def test_variables_and_sizes_change_while_playing(program, tmp_path):
    write(tmp_path / "count.py", COUNTER)
    count = python("count.py:Counter", "video", params={"level": "${level}"})
    cut = {"type": "crop", "input": "count", "size": "${wide}x2"}
    look(tmp_path, {"count": count, "cut": cut}, vars={"level": 1.0, "wide": 6})
    said = program("""
        player = Player()
        say(player.push())
        for text in ("level: 7", "{level: 7, wide: 4}", "levle: 9", "level: 7", ""):
            player.element.set_property("vars", text)
            say(player.push(milliseconds=500))
        say(player.push(16, 8, milliseconds=1200))
        say(player.messages())
        player.stop()
    """)
    steps = [[6, 2, 1, 0, 1], [6, 2, 2, 5, 7], [4, 2, 3, 5, 7], [4, 2, 4, 5, 7], [6, 2, 5, 5, 7], [6, 2, 6, 5, 1]]
    assert said[:7] == [*steps, [6, 2, 1, 12, 1]]
    (message,) = said[7]
    assert message.startswith("warning: ") and "Did you mean 'level'?" in message


def test_a_seek_and_a_restart_forget_all_state_and_nodes_are_closed_in_their_thread(program, tmp_path):
    closing = """
        def close(self):
            open("closed", "a").write(f"{self.local.count > 0} ")
    """
    write(tmp_path / "count.py", COUNTER.replace("(self):", "(self, device):") + closing)
    look(tmp_path, {"count": python("count.py:Counter", "video")})
    said = program("""
        player = Player("videotestsrc ! video/x-raw,format=RGBA,width=8,height=4,framerate=10/1")
        say([player.pull()[2:4] for _ in range(3)])
        player.seek(2)
        say([player.pull()[2:4] for _ in range(2)])
        player.stop()
        player.start()
        say([player.pull()[2:4] for _ in range(2)])
        say(player.messages())
        player.stop()
    """)
    assert said == [[[1, 0], [2, 1], [3, 2]], [[1, 20], [2, 21]], [[1, 0], [2, 1]], []]
    assert (tmp_path / "closed").read_text("utf-8").split() == ["True"] * 3


def test_cuda_libraries_are_sought_in_the_environment_that_installed_it(launch, tmp_path):
    code = "import site\ndef note(image): open('site.txt', 'w').write(site.getsitepackages()[0])"
    write(tmp_path / "note.py", code)
    look(tmp_path, {"note": python("note.py:note", "video")})
    assert launch(noise()).returncode == 0
    assert (tmp_path / "site.txt").read_text("utf-8") == site.getsitepackages()[0]


@pytest.mark.gpu
def test_a_python_node_gets_cupy_with_no_copy_through_the_host(launch, tmp_path):
    code = """
        import cupy

        def negative(image):
            assert isinstance(image, cupy.ndarray), type(image)
            image[:3] = 255 - image[:3]
    """
    write(tmp_path / "negative.py", code)
    look(tmp_path, {"negative": python("negative.py:negative", "video", input_format="rgba8")}, route="alias")
    frames = noise(4)
    expected = frames.copy()
    expected[:, :3] = 255 - frames[:, :3]
    assert np.array_equal(frames_of(launch(frames), 13, 7), expected)
