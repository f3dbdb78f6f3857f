"""`type: graph`."""

import json
import random

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

import crossframe
from support import cli, write

GAIN = """
    vars: {by: 0.5}
    nodes:
      image: {type: input}
      scale:
        type: shader
        input: image
        file: scale.glsl
        params: {by: "${by}"}
      stats: {type: statistics, input: scale}
    output: {picture: scale, mean: stats.mean}
"""
TWICE = """
    vars: {by: 0.5}
    nodes:
      image: {type: input}
      one: {type: graph, file: gain.yaml, input: image, vars: {by: "${by}"}}
      two: {type: graph, file: gain.yaml, input: one, vars: {by: {expr: by / 2}}}
    output: two
"""
MAIN = """
    size: 4x2
    format: rgba32f
    fps: 10
    nodes:
      white: {type: solid, color: white}
      look: {type: graph, file: looks/twice.yaml, input: white}
      out: {type: discard, input: look}
"""


@pytest.fixture
def main(tmp_path, monkeypatch):
    (tmp_path / "looks").mkdir()
    code = "uniform float by; void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0) * by; }"
    write(tmp_path / "looks" / "scale.glsl", code)
    write(tmp_path / "looks" / "gain.yaml", GAIN)
    write(tmp_path / "looks" / "twice.yaml", TWICE)
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "main.yaml", MAIN)


def reds(file, name, frames=(0,), **options):
    with crossframe.open_pipeline(file, **options) as pipeline:
        return [round(float(frame.array.ravel()[0]), 5) for frame in pipeline.frames(name, frames=frames)]


@pytest.mark.parametrize(
    ("name", "set", "expected"),
    [
        ("look", {}, 0.125),
        ("look.one", {}, 0.5),
        ("look/one/scale", {}, 0.5),
        ("look.two.mean", {}, 0.125),
        ("look.one.stats.max", {}, 0.5),
        ("look.image", {}, 1),
        ("look", {"look.vars.by": 0.2}, 0.02),
        ("look", {"look.one.vars.by": 1}, 0.25),
        ("look", {"look.two.scale.params.by": 3}, 1.5),
        ("look", {"look/two/scale.params.by": 3}, 1.5),
        ("look", {"look.file": "looks/gain.yaml"}, 0.5),
    ],
)
def test_names_and_set_reach_inside(main, name, set, expected):
    assert reds(main, name, set=set) == [expected]


def test_a_variable_may_be_animated_or_follow_a_link_of_the_file_that_gives_it(main):
    assert reds(main, "look", [0, 5], set={"look.vars.by": {"keyframes": {0: 1, 1: 0}}}) == [0.5, 0.125]
    stats = {"type": "statistics", "input": "white"}
    assert reds(main, "look", set={"nodes.stats": stats, "look.vars.by": {"expr": "stats.mean[0] * 2"}}) == [2]


def test_a_steady_expression_arrives_in_the_variables_type(tmp_path):
    nodes = {"i": {"type": "input", "size": "4x"}, "a": {"type": "solid", "size": "${n}x1", "color": "${c}"}}
    inner = write(tmp_path / "g.yaml", json.dumps({"vars": {"n": 1, "c": [0, 0, 0]}, "nodes": nodes, "output": "a"}))
    use = {
        "type": "graph",
        "file": str(inner),
        "input": "a",
        "vars": {"n": {"expr": "x * 2"}, "c": [{"expr": "time"}, 0, 0]},
    }
    file = {"vars": {"x": 1.5}, "size": "4x2", "fps": 5, "nodes": {"a": {"type": "solid"}, "g": use}}
    with crossframe.open_pipeline(file) as pipeline:
        assert next(pipeline.frames("g", frames=[1])).array.tolist() == [[[51, 0, 0, 255]] * 3]
    with pytest.raises(crossframe.PipelineError, match="whole number"):
        reds(file, "g", vars={"x": 1.3})


def test_a_processor_sets_a_number_inside_with_no_new_plan_and_an_edit_reads_the_files_again(main):
    with crossframe.open_pipeline(main) as pipeline, pipeline.processor() as run:
        run.submit(set={"look.vars.by": 1.0})
        plan = run._editable.run.plan
        run.submit(set={"look.two.scale.params.by": 4.0})
        assert run._editable.run.plan is plan
        write(main.parent / "looks" / "twice.yaml", TWICE.replace("output: two", "output: one"))
        run.edit(main)
        run.submit()
        run.flush()
        assert [float(frame.array[0, 0, 0]) for frame in run.receive()] == [0.5, 4, 0.5]


def test_plan_and_tests_reach_inside(main):
    shown = cli("plan", main).stdout
    assert "look/two/scale" in shown and "<- look/one/scale" in shown
    tests = {"inner": {"node": "look.one.mean", "set": {"look.one.scale.params.by": 0.75}}}
    main.write_text(f"{main.read_text()}tests: {json.dumps(tests)}")
    assert cli("test", main, "--update", "missing").exit_code == 0
    assert np.load(main.parent / "baselines/main/inner/0000.npy")[0] == 0.75


def test_a_sub_graph_runs_on_its_own_and_ends_in_its_output(main):
    with crossframe.open_pipeline("looks/twice.yaml", vars={"by": 2}) as pipeline:
        assert float(pipeline.process(image=np.ones((2, 2, 4), "f4"))[0, 0, 0]) == 2


def test_sounds_and_arrays_pass_and_a_given_path_starts_in_the_file_that_gives_it(main):
    wavfile.write("tone.wav", 8000, np.full(800, 0.5, "f4"))
    Image.new("RGB", (3, 3), "lime").save("logo.png")
    inner = """
        vars: {logo: none.png}
        nodes:
          song: {type: input}
          level: {type: input, shape: [4]}
          quiet: {type: sound, input: song, volume: 0.5}
          logo: {type: read, path: "${logo}"}
          dim: {type: adjust, input: logo, saturation: {expr: "level[0] - 1"}}
        output: [quiet, dim]
    """
    write(main.parent / "looks" / "mixed.yaml", inner)
    outer = """
        nodes:
          song: {type: read, path: tone.wav}
          white: {type: solid, color: white}
          stats: {type: statistics, input: white}
          g: {type: graph, file: looks/mixed.yaml, inputs: {level: stats.max, song: song}, vars: {logo: logo.png}}
          out: {type: write, input: g.quiet, path: out.wav}
    """
    assert cli("render", write(main, outer)).exit_code == 0
    samples = wavfile.read("out.wav")[1]
    assert samples[400] / (1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max) == pytest.approx(0.25, 1e-3)
    with crossframe.open_pipeline(main) as pipeline:
        red, green, blue, _ = next(pipeline.frames("g.dim")).array[0, 0].tolist()
    assert red == green == blue > 100


def test_top_level_nodes_keep_their_seeds_and_each_use_has_its_own(tmp_path):
    write(tmp_path / "s.py", "def seed(frame): return [frame.seed]")
    node = {"type": "python", "function": "s.py:seed", "shape": [1], "dtype": "int64"}
    use = {"type": "graph", "file": str(write(tmp_path / "g.yaml", json.dumps({"nodes": {"n": node}, "output": "n"})))}
    alone = write(tmp_path / "a.yaml", json.dumps({"nodes": {"n": node}}))
    among = write(tmp_path / "b.yaml", json.dumps({"nodes": {"a": use, "n": node, "b": use}}))
    assert reds(alone, "n") == reds(among, "n") and len({*reds(among, "n"), *reds(among, "a"), *reds(among, "b")}) == 3


@pytest.mark.parametrize("seed", range(12))
def test_random_nested_graphs_equal_a_recursive_evaluation(tmp_path, seed):
    rng = random.Random(seed)
    write(tmp_path / "f.py", "def mix(a, b, k): return (a * 3 + b + k) % 1009")
    files = []
    for level in range(4):
        links, nodes = ["x", "y"], {"x": {"type": "input", "shape": []}, "y": {"type": "input", "shape": []}}
        for name in "abc":
            pair, k = rng.choices(links, k=2), rng.choice(["${k}", rng.randrange(9)])
            if files and rng.random() < 0.6:
                nodes[name] = {
                    "type": "graph",
                    "file": f"{rng.randrange(level)}.yaml",
                    "inputs": pair,
                    "vars": {"k": k},
                }
                links += [name, f"{name}.q"]
            else:
                nodes[name] = {
                    "type": "python",
                    "function": "f.py:mix",
                    "inputs": pair,
                    "params": {"k": k},
                    "shape": [],
                }
                links.append(name)
        files.append({"vars": {"k": level}, "nodes": nodes, "output": {"p": links[-1], "q": rng.choice(links)}})
        write(tmp_path / f"{level}.yaml", json.dumps(files[-1]))

    def evaluate(file, x, y, k):
        values = {"x": x, "y": y}
        for name, node in list(file["nodes"].items())[2:]:
            a, b = (values[link] for link in node["inputs"])
            own = k if (given := node.get("vars", node.get("params"))["k"]) == "${k}" else given
            if node["type"] == "graph":
                values[name], values[f"{name}.q"] = evaluate(files[int(node["file"][0])], a, b, own)
            else:
                values[name] = (a * 3 + b + own) % 1009
        return [values[link] for link in file["output"].values()]

    with crossframe.open_pipeline(tmp_path / "3.yaml") as pipeline:
        assert float(pipeline.process(x=5, y=7)) == evaluate(files[3], 5, 7, 3)[0]


CHAIN = "main.yaml:6 > looks/twice.yaml:4 > looks/gain.yaml"


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("looks/gain.yaml", "input: image", "input: imgae", [f"{CHAIN}:6: node 'look/one/scale'", "mean 'image'"]),
        ("looks/gain.yaml", "input: image", "input: white", ["there is no node 'white'"]),
        ("looks/gain.yaml", '"${by}"', '"${bye}"', [f"{CHAIN}:8", "no variable 'bye'"]),
        ("looks/gain.yaml", "params: {by", "params: [by", [f"{CHAIN}:8", "not valid YAML"]),
        ("looks/gain.yaml", "stats.mean}", "stats.maen}", [f"{CHAIN}:10", "mean 'look/one/stats.mean'"]),
        ("looks/gain.yaml", "{type: input}", "{type: input, size: 9x9}", ["twice.yaml:4", "4x2", "`size: 9x9`"]),
        ("looks/gain.yaml", "{type: statistics", "{type: graph, file: twice.yaml", [f"{CHAIN}:9", "includes itself"]),
        ("looks/scale.glsl", "* by", "* buy", [f"{CHAIN}:4 > ", "scale.glsl:1", "node 'look/one/scale'"]),
        ("looks/twice.yaml", '{by: "${by}"}', "{by: much}", ["main.yaml:6 > looks/twice.yaml:4: ", "must be a number"]),
        ("looks/twice.yaml", "output: two", "", ["main.yaml:7", "'look' has no output", "output: two"]),
        ("looks/twice.yaml", "output: two", "output: tow", ["twice.yaml:6", "there is no node"]),
        ("main.yaml", "looks/twice", "main", ["main.yaml:6", "includes itself"]),
        ("main.yaml", "twice.yaml", "twise.yaml", ["main.yaml:6", "Did you mean 'twice.yaml'?"]),
        ("main.yaml", "input: white", "inputs: {imag: white}", ["main.yaml:6", "Did you mean 'image'?"]),
        ("main.yaml", "input: white", "inputs: [white, white]", ["main.yaml:6", "takes 1"]),
        ("main.yaml", ", input: white", "", ["main.yaml:6", "nothing is linked to the input 'image'"]),
        ("main.yaml", "input: white", "input: white, vars: {bi: 1}", ["main.yaml:6", "Did you mean 'by'?"]),
        ("main.yaml", "input: white", "input: white, set: {one.scale.parms: 1}", ["main.yaml:6", "mean 'params'"]),
        ("main.yaml", "input: white", "input: look.image", ["main.yaml:6", "linked to itself"]),
        ("main.yaml", "input: white", "input: look", ["cycle"]),
        ("main.yaml", "input: look}", "input: look.three}", ["main.yaml:7", "three"]),
    ],
)
def test_an_error_gives_the_chain_of_files_and_lines(main, file, old, new, words):
    (main.parent / file).write_text((main.parent / file).read_text().replace(old, new))
    result = cli("plan", "main.yaml")
    assert result.exit_code == 2 and all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize(("uses", "words"), [(1, "more than 16 deep"), (9, "which is the limit")])
def test_nesting_and_growth_past_the_limits_are_refused(tmp_path, uses, words):
    last = 20 if uses == 1 else 12
    for level in range(last):
        nodes = {f"n{at}": {"type": "graph", "file": f"{level + 1}.yaml"} for at in range(uses)}
        write(tmp_path / f"{level}.yaml", json.dumps({"nodes": nodes}))
    write(tmp_path / f"{last}.yaml", "nodes: {a: {type: solid}}")
    result = cli("plan", tmp_path / "0.yaml")
    assert result.exit_code == 2 and words in result.stderr and "0.yaml:1 > " in result.stderr


def test_no_output_may_replace_a_sub_graphs_file(main):
    (main.parent / "x.png").symlink_to("looks/gain.yaml")
    result = cli("render", main, "--set", "out.type=write", "--set", "out.path=x.png")
    assert result.exit_code == 2 and "also an input" in result.stderr
