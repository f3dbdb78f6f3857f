"""The server and its engine, driven by a script."""

import itertools
import wave

import av
import numpy as np
import pytest

from crossframe.gl import list_devices
from live.peers import UdpSource, make_clip
from studio.served import Client
from support import write

GAIN = """
    uniform float gain = 1.0;  // [0, 4] How bright.
    uniform vec3 tint = vec3(1.0);
    uniform float u_time;
    void mainImage(out vec4 o, vec2 p) {
        o = vec4(texelFetch(iChannel0, ivec2(p), 0).rgb * gain * tint + 1e-9 * u_time, 1.0);
    }
"""
CODE = """
    import pathlib

    def invert(image, share: float = 1.0):
        image[..., :3] = share - image[..., :3]

    def count(frame):
        return frame.xp.arange(600, dtype="int32").reshape(200, 3) + frame.index

    class Model:
        def __init__(self, device):
            with pathlib.Path(__file__).with_name(".loads").open("a") as file:
                file.write("x")

        def __call__(self, image):
            return image
"""
CHAIN = """
    size: 64x36
    frames: 10
    nodes:
      a: {type: solid, color: "#204060"}
      lit: {type: shader, file: gain.glsl, input: a}
      neg: {type: python, function: code.py:invert, input: lit}
      rows: {type: python, function: code.py:count, shape: [200, 3], dtype: int32}
      out: {type: write, input: neg, path: out/a.mp4}
"""
FILES = {"gain.glsl": GAIN, "code.py": CODE}
NEEDS_MESA = pytest.mark.skipif(not any(it.software for it in list_devices()), reason="there is no software GL")
ANYWHERE = [pytest.param("cpu", marks=NEEDS_MESA), pytest.param("0", marks=pytest.mark.gpu)]


def near(picture, colour):
    return np.abs(picture.astype(int) - colour).max() <= 3


@pytest.mark.parametrize("device", ANYWHERE)
def test_the_picture_its_thumbnails_and_its_values(client, device):
    page = client(CHAIN, FILES, ["--device", device])
    page.until_colour(223, 191, 159)
    for name, colour in {"a": (32, 64, 96), "lit": (32, 64, 96), "neg": (223, 191, 159)}.items():
        page.until(lambda name=name, colour=colour: near(page.picture(f"thumbnail:{name}"), colour))
    page.until(lambda: page["thumbnail:rows"]["values"][:3] == ["0", "1", "2"])
    assert page["machine"]["arrays"].startswith("NumPy" if device == "cpu" else "CuPy")
    nodes = page["facts"]["nodes"]
    assert [nodes[name]["side"] for name in ("lit", "neg", "out")] == ["gl", "device", "host"]
    (crossing,) = page["facts"]["crossings"]
    assert crossing == {
        "from": "lit",
        "to": "neg",
        "route": "bounce" if device == "cpu" else "alias",
        "bytes": 64 * 36 * 4,
    }
    assert nodes["neg"]["params"] == {"share": {"type": "number", "default": 1.0}}
    assert nodes["lit"]["params"].keys() == {"gain", "tint"}

    page.tell("drag", key="lit.params.gain", value=2)
    page.until_colour(191, 127, 63)
    assert "gain:" not in page.served.file.read_text()
    page.edit("set", key=["nodes", "lit", "params", "gain"], value=0.5)
    page.until_colour(239, 223, 207)
    page.do("undo")
    page.until_colour(223, 191, 159)

    page.tell("view", links=["a", "neg"])
    page.tell("pixels", area=[63, 35, 5, 5])
    page.until(lambda: page["pixels"]["views"] == [[[["32", "64", "96", "255"]]], [[["223", "191", "159", "255"]]]])
    page.tell("look", channel="green", range=[0, 128 / 255], room=[640, 360])
    page.until(lambda: page["view:0"]["lossless"] and abs(page.picture()[0, 0] - 127.5).max() == 0.5)

    page.tell("view", links=["rows"])
    page.tell("seek", index=7)
    page.tell("table", row=150, column=0)
    page.until(lambda: page["view:0"]["table"]["cells"][0] == ["457", "458", "459"])
    assert (len(page["view:0"]["table"]["cells"]), page["view:1"]) == (50, None)

    page.tell("options", times=True, thumbnails=True)
    page.until(lambda: page["times"]["neg"]["cpu"] > 0)
    assert (page["times"]["neg"]["gpu"] > 0) == (device != "cpu")
    assert page["problems"] == []


@pytest.mark.parametrize("device", ANYWHERE)
def test_rows_run_from_the_top_and_floats_are_exact(client, device):
    nodes = """
        size: 400x200
        format: rgba32f
        nodes:
          a: {type: shader, colorspace: data, code: "void mainImage(out vec4 o, vec2 p) { o = vec4(p.yyy, 1); }"}
          b: {type: python, function: code.py:invert, input: a}
          c: {type: shader, shape: [3], input: a, code: "layout(local_size_x = 1) in;
              buffer c { float v[]; }; void main() { v[gl_GlobalInvocationID.x] = 0.25; }"}
    """
    page = client(nodes, FILES, ["--device", device])
    page.tell("view", links=["a"])
    page.tell("pixels", area=[0, 0, 1, 2])
    page.until(lambda: page["pixels"]["views"] == [[[["199.5"] * 3 + ["1.0"]], [["198.5"] * 3 + ["1.0"]]]])
    page.until_colour(255, 255, 255)
    assert (page["view:0"]["range"], page.picture()[-1, 0].tolist()) == ([0.5, 199.5], [0, 0, 0])
    assert page.do("extremes")["range"] == [0.5, 199.5]
    page.until(lambda: near(page.picture("thumbnail:a")[0], 255) and near(page.picture("thumbnail:b")[0], 0))
    page.until(lambda: page["thumbnail:c"]["values"] == ["0.25"] * 3)


@pytest.mark.parametrize("device", ANYWHERE)
def test_errors_have_their_line_and_node_and_the_rest_goes_on(client, device):
    nodes = CHAIN + "      net: {type: python, function: code.py:Model, input: lit, history: 0}\n"
    page = client(nodes, FILES, ["--device", device])
    folder = page.served.folder
    page.until_colour(223, 191, 159)
    page.until(lambda: page["thumbnail:net"])
    good = (folder / "gain.glsl").read_text()
    page.do("open", file="gain.glsl")
    page.do("save", file="gain.glsl", base=good, text=good.replace("* tint", "* tnt"))
    (error,) = page.until(page.errors)
    assert (error["node"], error["places"]) == ("lit", [{"file": "gain.glsl", "line": 5}])
    page.until(lambda: page["player"]["stopped"])
    page.until_colour(223, 191, 159)

    write(folder / "gain.glsl", good.replace("1.0;", "2.0;"))  # as another editor would
    page.until_colour(191, 127, 63)
    page.until(lambda: "2.0;" in page["file:gain.glsl"]["text"])

    page.edit("add", type="blur")
    page.edit("set", key=["nodes", "rows", "shape"], value=[5])
    page.edit("set", key=["nodes", "a", "color"], value="black")
    page.until_colour(255, 255, 255)
    page.until(lambda: {(it["node"], it["places"][0]["line"]) for it in page.errors()} == {("blur", 10), ("rows", 7)})
    assert (folder / ".loads").read_text() == "x"

    write(folder / "code.py", CODE.replace("share - image", "1 / 0 - image"))
    error = page.until(lambda: next((it for it in page.errors() if it["node"] == "neg"), None))
    assert error["places"] == [{"file": "code.py", "line": 4}, {"file": "p.yaml", "line": 6}]

    graphs = page["graphs"]
    write(page.served.file, "nodes:\n  a: [\n")
    page.until(lambda: page["pipeline"]["unreadable"] and "not valid YAML" in page.errors()[0]["cause"])
    assert page["graphs"] == graphs
    assert "Mend it" in page.ask("add", graph="", type="blur")["refusal"]
    for text, cause in {"node: {}\n": "unknown key 'node'", "nodes: [a]\n": "a mapping"}.items():
        write(page.served.file, text)
        page.until(lambda cause=cause: cause in page.errors()[0]["cause"])


def test_a_wire_of_the_wrong_type_is_refused_with_the_reason(client):
    page = client(CHAIN + "      mix: {type: composite}\n", FILES)
    before = page.served.file.read_bytes()
    assert (
        "'rows' is an array, int32 [200, 3], but a picture"
        in page.ask("wire", graph="", link="rows", node="mix")["refusal"]
    )
    assert "form a cycle" in page.ask("wire", graph="", link="neg", node="lit", slot=0)["refusal"]
    assert "gives no frames" in page.ask("wire", graph="", link="out", node="mix")["refusal"]
    assert page.served.file.read_bytes() == before
    page.edit("wire", link="a", node="mix")
    page.edit("add", type="blur", after="rows")
    assert page.served.file.read_text().endswith("  mix: {type: composite, input: a}\n  blur: {type: blur}\n")
    page.edit("add", type="sharpen", after="neg", between=True)
    page.edit("add", type="discard", after="sharpen", between=True)
    assert "out: {type: write, input: sharpen," in page.served.file.read_text()


def test_a_sub_graph_is_seen_and_edited_in_its_own_file(client):
    look = "output: lit\nnodes:\n  pic: {type: input}\n  lit: {type: shader, file: gain.glsl, input: pic}\n"
    top = 'size: 8x6\nnodes:\n  a: {type: solid, color: "#204060"}\n  look: {type: graph, file: look.yaml, input: a}\n'
    page = client(top, {**FILES, "look.yaml": look})
    page.until(lambda: page["facts"]["standsFor"] == {"look": "look/lit", "look/pic": "a"})
    page.tell("drag", key="look/lit.params.gain", value=2)
    page.until_colour(64, 128, 192)
    page.edit("set", graph="look/", key=["nodes", "lit", "params", "gain"], value=0.5)
    page.edit("add", graph="look/", type="blur")
    page.until(lambda: [it["node"] for it in page.errors()] == ["look/blur"])
    page.until_colour(16, 32, 48)
    page.edit("set", graph="look/", key=["nodes", "n"], value={"type": "statistics", "input": "pic"})
    assert "is an array" in page.ask("wire", graph="look/", link="n.mean", node="blur")["refusal"]
    assert page.served.file.read_text() == top
    page.edit("rename", graph="look/", node="lit", name="bright")
    page.until(lambda: page["facts"]["standsFor"]["look"] == "look/bright")


@pytest.mark.parametrize("device", ANYWHERE)
def test_fusion_is_that_of_a_render(client, device):
    nodes = """
        size: 8x6
        fuse: true
        nodes:
          a: {type: test_pattern, offset: [{expr: time}, 0]}
          b: {type: adjust, input: a, gain: 0}
          c: {type: adjust, input: b, brightness: 1}
          out: {type: discard, input: c}
    """
    page = client(nodes, flags=["--device", device])
    page.until(lambda: page["chains"] == [{"nodes": ["b", "c"], "refusal": None}])
    page.until(lambda: near(page.picture("thumbnail:b"), 0))
    page.tell("drag", key="c.brightness", value=0.2)
    page.until_colour(51, 51, 51)


def test_the_mouse_and_state_follow_the_preview_s_rules(client):
    nodes = """
        size: 100x100
        frames: 20
        nodes:
          last: {type: feedback, input: sum}
          sum: {type: shader, input: last, code: "void mainImage(out vec4 o, vec2 p) {
                o = vec4(texelFetch(iChannel0, ivec2(p), 0).r + 2. / 255., iMouse.xy / 255., 1); }"}
          out: {type: discard, input: sum}
    """
    page = client(nodes)
    page.tell("seek", index=9)
    page.until_colour(20, 0, 0)
    page.tell("mouse", action="down", x=0.25, y=0.75)
    page.until_colour(20, 25, 75)


@pytest.mark.parametrize("device", ANYWHERE)
def test_an_edit_shows_its_clips_keeps_its_length_and_is_heard(client, tmp_path, device):
    for name in "ab":
        make_clip(tmp_path / f"{name}.mp4", 2, sound=False)
    with wave.open(str(tmp_path / "tone.wav"), "wb") as file:
        file.setparams((2, 2, 32000, 0, "NONE", ""))
        file.writeframes((tone := np.repeat(np.arange(32000, dtype="<i2") - 16000, 2)).tobytes())
    nodes = """
        nodes:
          a: {type: read, path: a.mp4}
          b: {type: read, path: b.mp4}
          cut: {type: sequence, inputs: [a, b], transition: {name: fade, duration: 0.4}}
          stray: {type: retime, input: a, duration: 0.4}
          tone: {type: read, path: tone.wav}
          out: {type: write, input: cut, audio_from: tone, path: out.mp4}
    """
    page = client(nodes, flags=["--device", device])
    page.until(lambda: page["thumbnail:a"] and page["thumbnail:b"] and page["thumbnail:stray"])
    clips = [{"node": "a", "start": 0, "end": 2}, {"node": "b", "start": 1.6, "end": 3.6}]
    assert page["facts"]["tracks"] == [{"node": "cut", "clips": clips}]
    assert (page["player"]["duration"], page["player"]["hasSound"], page.errors()) == (3.6, True, [])
    page.do("listen", first=1000, count=500)
    assert np.abs(np.frombuffer(page.data["reply"], "<i2") - tone[2000:3000]).max() <= 1
    page.tell("play", playing=True)
    page.until(lambda: page["thumbnail:b"]["index"] > 0)
    page.tell("view", links=["a"])
    page.until(lambda: page["facts"]["tracks"] == [{"node": "a", "clips": [{"node": "a", "start": 0, "end": None}]}])
    page.tell("view", links=["tone"])
    page.until(lambda: page["view:0"]["table"]["shape"] == [3])


def test_a_node_behind_an_edit_has_its_own_time_with_or_without_thumbnails(client):
    nodes = """
        size: 8x6
        fps: 10
        nodes:
          a: {type: solid}
          one: {type: retime, input: a, duration: 1}
          long: {type: retime, input: a, duration: 2}
          two: {type: transform, input: long, translate: {keyframes: {0: [0%, 0], 2: [40%, 8]}}}
          cut: {type: sequence, inputs: [one, two]}
    """
    page = client(nodes)
    page.tell("options", times=False, thumbnails=False)
    page.until(lambda: page["moment:two"]["time"] is None)
    page.tell("seek", index=15)
    page.until(
        lambda: page["moment:two"] == {"time": 0.5, "fps": 10, "isOwn": True, "driven": {"translate": ["10%", 2]}}
    )
    for link, index in (("one", 9), ("cut", 15)):
        page.tell("view", links=[link])
        page.until(lambda link=link, index=index: (page["view:0"]["link"], page["view:0"]["index"]) == (link, index))


def test_a_live_pipeline_plays_and_takes_a_drag(client, tmp_path):
    with UdpSource(make_clip(tmp_path / "clip.mp4", 90, sound=False)) as source:
        page = client(f'nodes:\n  cam: {{type: read, path: "{source.address}"}}\n  fx: {{type: adjust, input: cam}}\n')
        page.tell("play", playing=True)
        page.until(lambda: page["player"]["live"] and page["view:0"]["index"] > 5)
        page.tell("drag", key="fx.brightness", value=1)
        page.until(lambda: near(page.picture(), 255))


def test_a_page_that_stops_confirming_is_sent_nothing_more_and_then_the_latest(client):
    page = client("size: 320x180\nframes: 2000\nnodes:\n  a: {type: noise, per_frame: true}\n")
    page.until(lambda: page["view:0"]["lossless"])
    other = page.enter_context(Client(page.served))
    for index in range(1, 21):
        other.tell("seek", index=index)
        other.until(lambda index=index: other["view:0"]["index"] == index)
    held = [page.receive(30, confirm=False)]
    with pytest.raises(TimeoutError):
        held += (page.receive(0.3, confirm=False) for _ in itertools.count())
    assert len(held) <= 4
    for _ in held:
        page.tell("confirm")
    before = page["view:0"]["index"]
    page.until(lambda: page["view:0"]["index"] != before)
    assert page["view:0"]["index"] == 20


def finished(page, command, **keys):
    number = page.topics.get("job", {}).get("number", 0) + 1
    page.do(command, **keys)
    page.until(lambda: page["job"]["number"] == number and page["job"]["state"] != "running")
    return page["job"]


@pytest.mark.parametrize("device", ANYWHERE)
def test_rendering_testing_and_accepting(client, device):
    page = client(CHAIN + "    tests: {neg: {}}\n", FILES, ["--device", device])
    folder = page.served.folder
    job = finished(page, "render")
    assert (job["state"], job["frames"], job["outputs"]) == ("done", 10, [{"file": "out/a.mp4", "isThere": True}])
    with av.open(folder / "out/a.mp4") as video:
        assert [near(frame.to_ndarray(format="rgb24"), (223, 191, 159)) for frame in video.decode()] == [True] * 10

    assert finished(page, "test", accept="neg")["summary"] == "1 passed"
    first = (baseline := folder / "baselines/p/neg/0000.png").read_bytes()
    page.edit("set", key=["nodes", "a", "color"], value="white")
    (test,) = finished(page, "test")["tests"]
    assert (test["status"], test["canAccept"], baseline.read_bytes()) == ("failed", True, first)
    assert b"1 failed" in page.served.get(f"/report?token={page.served.token}")[1]
    assert finished(page, "test", accept="neg")["summary"] == "1 passed"
    assert baseline.read_bytes() != first
    page.do("undo")
    assert baseline.read_bytes() == first


def test_a_cancelled_render_leaves_the_old_file(client, tmp_path):
    (tmp_path / "out.mp4").write_text("old")
    nodes = "size: 64x36\nframes: 10000000\nnodes:\n  a: {type: solid}\n  out: {type: write, input: a, path: out.mp4}\n"
    page = client(nodes)
    page.do("render")
    page.until(lambda: page["job"]["done"] > 0)
    assert page["job"]["total"] == 10_000_000
    assert "is running" in page.ask("test")["refusal"]
    page.do("cancel")
    page.until(lambda: page["job"]["state"] == "cancelled")
    assert {path.name for path in tmp_path.iterdir()} == {"p.yaml", "out.mp4"}
    assert (tmp_path / "out.mp4").read_text() == "old"


@pytest.mark.parametrize("device", ANYWHERE)
def test_every_starting_point_and_new_node_runs(client, device):
    page = client(flags=["--device", device])
    assert page["pipeline"]["isNew"] and not page.served.file.exists()
    for starter, last in {"shader": "plasma", "footage": "ripple", "python": "poster"}.items():
        page.do("start", starter=starter)
        page.until(lambda last=last: page["view:0"]["link"] == last and page["problems"] == [])
        page.do("undo")
        assert page["pipeline"]["isNew"] and not list(page.served.folder.glob("[!_]*"))
    page.do("start", starter="empty")
    page.edit("set", key=["nodes", "a"], value={"type": "solid", "color": "#404040"})
    names = ["a", "shader", "kernel", "python", "graph", "text", "write"]
    for before, type in itertools.pairwise(names):
        page.edit("add", type=type, after=before)
    page.until(lambda: "write" in page["facts"]["nodes"] and page["view:0"]["link"] == "text")
    page.until(lambda: page["problems"] == [])
    page.tell("view", links=["kernel"])
    page.until_colour(96, 96, 96)


@pytest.mark.gpu
def test_cuda_errors_have_their_line_and_a_faulting_kernel_ends_only_the_engine(client):
    page = client('size: 64x36\nnodes:\n  a: {type: solid, color: "#404040"}\n')
    page.edit("add", type="kernel", after="a")
    page.until_colour(96, 96, 96)
    page.do("open", file="kernel.cu")
    good = page["file:kernel.cu"]["text"]
    page.do("save", file="kernel.cu", base=good, text=(wrong := good.replace("c = source", "c = sorce")))
    (error,) = page.until(page.errors)
    assert (error["node"], error["places"]) == ("kernel", [{"file": "kernel.cu", "line": 5}])
    page.do("save", file="kernel.cu", base=wrong, text=good.replace("if (x >=", "__trap(); if (x >="))
    page.until(lambda: page["engine"]["state"] == "crashed")
    page.do("save", file="kernel.cu", base=page["file:kernel.cu"]["text"], text=good.replace("* gain", "* 2"))
    page.until_colour(128, 128, 128)


def test_a_class_that_needs_no_history_is_made_once(client):
    code = CODE.replace("(self, device)", "(self)")
    nodes = CHAIN + "      net: {type: python, function: code.py:Model, input: lit, history: 0}\n"
    page = client(nodes, {**FILES, "code.py": code})
    page.tell("drag", key="lit.params.gain", value=2)
    page.until_colour(191, 127, 63)
    page.edit("set", key=["nodes", "a", "color"], value="black")
    page.tell("view", links=["net"])
    page.until_colour(0, 0, 0)
    assert (page.served.folder / ".loads").read_text() == "x"


def test_files_that_come_or_are_mended_later_are_noticed(serve, tmp_path):
    nodes = "size: 8x6\nnodes:\n  look: {type: graph, file: look.yaml}\n"
    (tmp_path / "p.yaml").write_text(nodes, encoding="utf-16")
    with Client(serve()) as page:
        page.until(lambda: "UTF-16" in page["pipeline"]["unreadable"])
        write(tmp_path / "p.yaml", nodes)
        page.until(lambda: page["graphs"][""]["nodes"])
        write(tmp_path / "look.yaml", "output: a\nnodes: {a: {type: solid, color: blue}}")
        page.until(lambda: page["graphs"]["look/"])
        page.until_colour(0, 0, 255)
        page.tell("drag", key="look/a.color", value="red")
        page.until_colour(255, 0, 0)
        page.edit("rename", graph="look/", node="a", name="b")
        page.until_colour(0, 0, 255)
