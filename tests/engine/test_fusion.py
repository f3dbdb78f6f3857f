"""Chains of per-pixel nodes as one pass: what is fused, and that no byte changes."""

import random

import numpy as np
import pytest

import crossframe
from crossframe.gl import fusion
from crossframe.gl.source import global_names, rename, without_comments
from support import ROUTES, cli, python, render, shader, write

SIZE, FRAMES = (37, 23), 16
MOVING = shader("o = fract(vec4(p.xyx * vec3(0.037, 0.053, 0.011) + float(iFrame) * 0.13, p.y * 0.029));")


def line(*chain, **others):
    """`n0` is a moving picture, and each node reads the one before it unless it names its inputs."""
    nodes = {"n0": MOVING, **others}
    for at, node in enumerate(chain):
        nodes[f"n{at + 1}"] = node if "inputs" in node else {"input": f"n{at}", **node}
    return nodes


def adjust(**params):
    return {"type": "adjust", **params}


def chains(nodes, *names, **settings):
    """What is fused. A chain that was found and refused fails the test."""
    file = {"size": SIZE, "frames": FRAMES, "fuse": True, **settings, "nodes": nodes}
    with crossframe.open_pipeline(file) as pipeline, pipeline.start(pipeline.plan(*names)) as run:
        assert list(filter(None, run.fusion.refusals.values())) == []
        return [" ".join(sorted(chain.names)) for chain in run.fusion.refusals]


def assert_same_bytes(nodes, name, frames=FRAMES, **keys):
    fused, apart = (render(nodes, name, frames=frames, size=SIZE, fuse=fuse, **keys) for fuse in (True, False))
    assert [frame.tobytes() for frame in fused] == [frame.tobytes() for frame in apart]
    assert fused[0].tobytes() != fused[-1].tobytes()


def pack(folder, glsl, name="Own", body=""):
    """A node of the user's own with this code, and a parameter `amount`."""
    write(folder / f"{name.lower()}.glsl", glsl)
    head = "import crossframe\nclass Keys(crossframe.Params):\n    amount: float = 0.5\n"
    module = write(folder / f"{name.lower()}.py", f"{head}class {name}(crossframe.PixelEffect[Keys]):\n    ...\n{body}")
    return {"type": f"{module}:{name}"}


@pytest.fixture
def cube(tmp_path):
    rows = (" ".join(map(str, row)) for row in np.random.default_rng(0).random((125, 3)).round(4))
    return str(write(tmp_path / "look.cube", "LUT_3D_SIZE 5\n" + "\n".join(rows)))


def test_a_chain_rounds_and_clips_between_its_nodes():
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    nodes = {"n0": python(lambda frame: levels, size=(16, 16), format="r8"), "n1": adjust(input="n0", gain=0.3001)}
    nodes |= {"n2": adjust(input="n1", gain=5), "n3": adjust(input="n2", gain=0.4)}
    assert chains(nodes, "n3") == ["n1 n2 n3"]
    expected = np.rint(np.minimum(np.rint(levels * 0.3001) * 5, 255) * 0.4)
    assert (render(nodes, "n3", fuse=True)[0] == expected).all()


@pytest.mark.parametrize("format", ["rgba8", "rgba16", "rgba16f", "rgba32f"])
def test_a_key_over_a_plate_and_a_grade_are_one_pass(format, cube):
    nodes = line(
        {"type": "chroma_key"},
        {"type": "composite", "inputs": ["plate", "n1"], "position": [{"expr": "frame - 5"}, 3]},
        adjust(exposure={"expr": "time"}, saturation=1.2),
        {"type": "lut", "file": cube},
        adjust(contrast=1.1),
        adjust(gamma=0.9),
        plate={"type": "noise"},
    )
    assert chains(nodes, "n6", format=format) == ["n1 n2 n3 n4 n5 n6"]
    assert_same_bytes(nodes, "n6", format=format)


@pytest.mark.parametrize("seed", range(8))
def test_random_trees_of_any_formats_keep_their_bytes(seed, cube):
    rng, nodes = random.Random(seed), {"n0": MOVING}

    def grow(depth):
        if not depth:
            return "n0"
        depth_name = rng.choice(["8", "8", "16", "16f", "32f"])
        node = rng.choice(
            [
                adjust(gain=rng.uniform(0.5, 2), brightness={"expr": "0.01 * frame"}, hue=rng.uniform(0, 90)),
                adjust(exposure=rng.uniform(-1, 1), gamma=rng.uniform(0.5, 2), format=f"rgba{depth_name}"),
                {"type": "convert", "premultiplied": rng.random() < 0.5, "format": f"rgba{depth_name}"},
                {"type": "shuffle", "channels": rng.choice(["bgra", "luma", "gab"])},
                {"type": "lut", "file": cube, "strength": 0.7},
                {"type": "chroma_key"},
                {"type": "composite", "mode": rng.choice(["normal", "overlay"]), "opacity": 0.6, "position": [2, -1]},
            ]
        )
        node["inputs"] = [grow(depth - 1), *([grow(depth // 2)] if node["type"] == "composite" else [])]
        nodes[f"n{len(nodes)}"] = node
        return list(nodes)[-1]

    last = grow(4)
    assert chains(nodes, last)
    assert_same_bytes(nodes, last)


@pytest.mark.parametrize("route", ROUTES)
def test_a_chain_reads_and_writes_what_arrays_share(route):
    def flip(image):
        return image[::-1]

    nodes = line(python(flip, "n0"), adjust(gain=0.7), adjust(gamma=2), python(flip, "n3"))
    assert chains(nodes, "n4") == ["n2 n3"]
    assert_same_bytes(nodes, "n4", frames=40, options={"route": route, "window": 4})


def test_an_input_is_kept_until_the_chain_reads_it():
    """The blurs run between the chain's first node and its last, and would borrow the texture of `n0`."""
    others = {"a": {"type": "blur", "input": "n0"}, "b": {"type": "blur", "input": "a"}}
    nodes = line(adjust(gain=0.5), {"type": "composite", "inputs": ["b", "n1"], "opacity": 0.5}, **others)
    assert chains(nodes, "n2") == ["n1 n2"]
    assert_same_bytes(nodes, "n2")


def test_a_loop_warms_up_through_a_chain():
    over = {"type": "composite", "inputs": ["n0", "n2"], "opacity": 0.8}
    nodes = line({"type": "feedback", "inputs": ["n3"]}, adjust(gain={"expr": "1 - 0.01 * frame"}), over)
    assert chains(nodes, "n3") == ["n2 n3"]
    assert_same_bytes(nodes, "n3", frames=range(14, 20))


def test_parameters_that_are_set_or_driven_reach_a_chain():
    nodes = {"n0": {"type": "input"}, "level": python(lambda frame: frame.index / 255, shape=[])}
    nodes |= {"n1": adjust(input="n0", gain=2, brightness={"link": "level"}), "n2": adjust(input="n1")}
    grey = np.full((4, 4), 20, np.uint8)
    with crossframe.open_pipeline({"fuse": True, "nodes": nodes}) as pipeline, pipeline.processor("n2") as processor:
        for change in ({}, {"n1.gain": 3}, {"n2.gain": 2}):
            processor.set(change)
            processor.submit({"n0": grey})
        assert list(processor._editable.run.fusion.of) == ["n1", "n2"]
        processor.flush()
        assert [int(frame.array[0, 0]) for frame in processor.receive()] == [40, 61, 124]


def test_what_is_left_alone():
    grade = line(adjust(gain=2), adjust(gain=0.5), adjust(gamma=2))
    assert chains(grade, "n3") == ["n1 n2 n3"]
    assert chains(grade, "n3", fuse=False) == []
    assert chains(grade, "n3", "n1") == ["n2 n3"]
    assert chains({**grade, "n0": {"type": "solid"}}, "n3") == []
    assert chains({**grade, "n2": {"type": "transform", "input": "n1", "rotate": 10}}, "n3") == ["n2 n3"]
    turned = line({"type": "transform", "rotate": 10}, {"type": "shuffle", "channels": "bgra"}, adjust(gain=2))
    assert chains(turned, "n3") == ["n2 n3"]
    assert chains({**grade, "n2": {"type": "crop", "input": "n1", "size": "8x8"}}, "n3") == ["n2 n3"]
    assert chains({**grade, "n2": {"type": "blur", "input": "n1"}}, "n3") == []


def test_a_long_chain_is_cut_into_several():
    nodes = line(*[adjust(brightness=1 / 255)] * 10)
    assert [len(chain.split()) for chain in chains(nodes, "n10")] == [2, 8]
    first, last = (render(nodes, name, fuse=True)[0][..., :3].astype(int) for name in ("n0", "n10"))
    assert (last == np.minimum(first + 10, 255)).all()


OWN = """
    #define TWICE(x) (2.0 * (x))  // from_straight( is no call here
    struct Tint { vec3 colour; };
    uniform float amount, unused = 0.25;
    const float[2] weights = float[2](0.25, 0.75), more = float[2](1.0, 0.5);
    float recolour(float c) { return TWICE(c) * weights[0] * more[0]; }
    vec4 effect(ivec2 at) {
        vec4 c = source_straight(at);
        for (int i = 0; i < 2; i++) c.r = recolour(c.r) + unused;
        return from_straight(vec4(Tint(c.rgb).colour * amount, c.a));
    }
"""


def test_a_pack_s_node_is_fused_though_its_names_clash(tmp_path):
    own = pack(tmp_path, OWN)
    nodes = line({**own, "amount": 1.5}, adjust(hue=30), {**own, "amount": {"expr": "0.5 + time"}})
    assert chains(nodes, "n3") == ["n1 n2 n3"]
    assert_same_bytes(nodes, "n3")


@pytest.mark.parametrize("format", ["rgba8", "r16"])
def test_nan_and_infinity_are_clipped_between_nodes(tmp_path, format):
    odd = pack(tmp_path, "uniform float amount; vec4 effect(ivec2 p) { return vec4(float(p.x - 1) / amount); }")
    nodes = line({**odd, "amount": 0, "format": format}, adjust(gain=0.5, brightness=0.2))
    assert chains(nodes, "n2") == ["n1 n2"]
    row = crossframe.to_float(render(nodes, "n2", fuse=True)[0])[0, :3].reshape(3, -1)[:, 0]
    np.testing.assert_allclose(row, [0.2, 0.2, 0.7], atol=0.003)


@pytest.mark.parametrize(
    ("body", "fused"),
    [
        ("return source_stored(p) - source_stored(p + 1);", ["n2 n3"]),
        ("vec4 c = vec4(0); for (int i = 0; i < 3; i++) c += source_stored(p + i) / 3.0; return c;", ["n2 n3"]),
        ("return texture(source_sampler, vec2(p) / 50.0);", ["n2 n3"]),
        ("if (p.x > 9) discard; return source_stored(p);", []),
        ("return abs(dFdx(source_stored(p)));", []),
    ],
)
def test_code_that_needs_its_neighbours_keeps_its_input_in_a_texture(tmp_path, body, fused):
    nodes = line(adjust(gain=0.8), pack(tmp_path, f"vec4 effect(ivec2 p) {{ {body} }}"), adjust(gain=1.2))
    assert chains(nodes, "n3") == fused
    assert_same_bytes(nodes, "n3")


def test_a_node_s_error_keeps_its_name_and_frame(tmp_path):
    body = "    def uniforms(self):\n        return {'unused': 1 / (self.params.amount - 3)}\n"
    for amount, index in ((3, 0), ({"expr": "frame"}, 3)):
        nodes = line({**pack(tmp_path, OWN, body=body), "amount": amount}, adjust())
        with pytest.raises(crossframe.NodeError, match=f"(?s)n1.*frame {index}.*ZeroDivisionError"):
            render(nodes, "n2", frames=FRAMES, fuse=True)


FILE = """
    size: 16x16
    frames: 16
    fuse: true
    nodes:
      draw: {type: solid, color: [{expr: time}, 0.5, 0]}
      dim: {type: adjust, input: draw, gain: 0.1}
      lift: {type: adjust, input: dim, gain: 10}
      out: {type: discard, input: lift}
"""


def test_plan_and_the_profile_show_a_chain(tmp_path):
    file = write(tmp_path / "p.yaml", FILE)
    assert "  draw + dim + lift: fused into one pass" in cli("plan", file).stdout
    assert "draw + dim + lift" in cli("render", file, "--profile").stderr


def test_by_default_only_long_runs_on_a_gpu_are_fused(tmp_path, machine):
    def verdict(frames):
        return cli("plan", write(tmp_path / "p.yaml", FILE), "--set", "fuse=auto", "--set", f"frames={frames}").stdout

    assert "lift: not fused" in verdict(99)
    assert ("lift: fused" in verdict(100)) == ("llvmpipe" not in machine.renderer)


def test_where_a_byte_differs_the_nodes_run_apart(tmp_path, monkeypatch):
    nodes = line(adjust(gain=0.1), adjust(gain=10))
    link = fusion._link
    monkeypatch.setattr(fusion, "_link", lambda *keys: link(*keys[:-1], crossframe.FORMATS["rgba32f"]))
    assert "lift: not fused, since one pass gives other bytes" in cli("plan", write(tmp_path / "p.yaml", FILE)).stdout
    assert_same_bytes(nodes, "n2")


def test_global_names_are_found_and_renamed_but_not_fields():
    text = without_comments(OWN)
    names = set(global_names(text))
    assert names == {"TWICE", "Tint", "amount", "unused", "weights", "more", "recolour", "effect"}
    assert rename("r = c.r * 1e3 + e3;", {"r", "e3"}, "my_") == "my_r = c.r * 1e3 + my_e3;"
