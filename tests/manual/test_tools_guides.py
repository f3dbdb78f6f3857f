"""The examples in the pages on pipeline files and on the tools work, and the command's page is complete."""

import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import click
import numpy as np
import pytest

import crossframe
from crossframe import gl, open_pipeline, to_numpy
from crossframe.cli import cli as commands
from crossframe.spec.yaml import parse
from manual import DOCS
from manual.reader import blocks, sections
from support import cli, write

COMMAND_PAGE = DOCS / "reference/command.md"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commands_in(group, *path):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_in(command, *path, name)
        else:
            yield " ".join([*path, name]), command


def unnamed_flags(command, text):
    flags = {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}
    return flags - set(re.findall(r"--[\w-]+", text))


def linked_text(link):
    """The page that a link on the command's page leads to, or the section if the link names one."""
    file, _, anchor = link.partition("#")
    page = COMMAND_PAGE.parent / file if file else COMMAND_PAGE
    if not anchor:
        return page.read_text("utf-8")
    return {title.strip("`").lower().replace(" ", "-"): text for title, text in sections(page).items()}[anchor]


def test_the_commands_page_leads_to_every_command_and_flag():
    page = COMMAND_PAGE.read_text("utf-8")
    links = dict(re.findall(r"^\| \[`crossframe ([a-z ]+?)(?: [A-Z[][^`]*)?`\]\((.*?)\)", page, re.MULTILINE))
    known = dict(commands_in(commands))
    assert links.keys() == known.keys()
    assert not unnamed_flags(commands, page)
    assert {name: unnamed_flags(known[name], linked_text(link)) for name, link in links.items()} == {
        name: set() for name in known
    }


def test_the_first_pipeline_file(tmp_path):
    with open_pipeline(write(tmp_path / "pipeline.yaml", blocks("reference/pipeline-files.md", "yaml")[0])) as pipeline:
        assert len(pipeline.plan().frames) == 2 * 30
        assert [frame.array.shape for frame in pipeline.frames("mix", frames=[0])] == [(360, 640, 4)]


def test_the_feedback_example():
    with open_pipeline(
        {"size": "160x90", **parse(blocks("reference/pipeline-files.md", "yaml")[1], "docs")[0]}
    ) as pipeline:
        covered = [int((frame.array[..., 3] > 0).sum()) for frame in pipeline.frames("trail", frames=[0, 20])]
    assert 0 < covered[0] < covered[1]


def test_a_pipelines_tests_pass_until_its_picture_changes(tmp_path):
    text = blocks("guides/testing.md", "yaml")[0]
    write(tmp_path / "pipeline.yaml", text)
    update, check = (shlex.split(line, comments=True)[1:] for line in blocks("guides/testing.md", "sh")[0].splitlines())
    assert [cli(*update).exit_code, cli(*check).exit_code] == [0, 0]
    assert {path.stem for path in tmp_path.glob("baselines/pipeline/softer/*.png")} == {"0000", "0020", "0040"}
    write(tmp_path / "pipeline.yaml", text.replace("sigma: 2", "sigma: 3"))
    assert cli("test").exit_code == 1


def test_a_node_that_writes_joins_its_parts(tmp_path):
    """The average makes each part replay frames, which must not be written twice."""
    write(tmp_path / "peaks.py", blocks("guides/cluster.md", "python")[0])
    pipeline = """
        size: 8x6
        frames: 6
        nodes:
          white: {type: solid, color: "#ffffff"}
          mean: {type: temporal_average, input: white}
          peaks: {type: "peaks.py:Peaks", input: mean, path: peaks.csv}
    """
    result = cli("render", write(tmp_path / "p.yaml", pipeline), "--resume", "--part-frames", 2, "--json")
    assert '"parts": 3' in result.stdout, result.output
    assert (tmp_path / "peaks.csv").read_text("utf-8").split() == ["frame,peak", *(f"{n},255" for n in range(6))]


def one_frame(**names):
    """The names that the bridge's examples take from the program round them."""
    return {"crossframe": crossframe, "running": iter([True, False]).__next__, "draw": list, "show": list, **names}


@pytest.fixture
def texture(machine):
    return gl.Texture(machine.gl, crossframe.Image(32, 32, crossframe.FORMATS["rgba8"]))


def test_the_bridge_example(machine, texture):
    texture.write(np.full((32, 32, 4), 200, np.uint8))
    points = gl.Buffer(machine.gl, 16, data=np.float32([1, 2, 100, 300]).tobytes())
    exec(blocks("guides/bridge.md", "python")[0], one_frame(texture_id=texture.name, vbo=points.name))
    assert (texture.read() == (100, 100, 100, 200)).all()
    with crossframe.Bridge() as bridge, bridge.buffer(points.name, "float32").map("read") as moved:
        np.testing.assert_allclose(to_numpy(moved), [2, 5, 100, 300], rtol=1e-6)


def test_a_pipeline_as_an_effect(tmp_path, texture):
    """A blur turns stripes of 0 and 200 into their mean."""
    write(tmp_path / "effect.yaml", blocks("guides/bridge.md", "yaml")[0])
    stripes = np.full((32, 32, 4), 255, np.uint8)
    stripes[:, ::2, :3], stripes[:, 1::2, :3] = 0, 200
    texture.write(stripes)
    exec(blocks("guides/bridge.md", "python")[-1], one_frame(scene_texture=texture.name))
    np.testing.assert_allclose(texture.read()[16, 16], (100, 100, 100, 255), atol=1)


def test_the_staging_example():
    """It ends by asserting its own result."""
    code = blocks("guides/staging.md", "python")[0]
    assert "assert host.array" in code
    exec(code, {})


@pytest.mark.skipif(sys.platform != "linux", reason="sharing frames needs Linux")
@pytest.mark.filterwarnings("ignore::crossframe.FallbackWarning")
def test_the_receiver_gets_the_producers_frames(tmp_path, capsys):
    producer = write(tmp_path / "producer.yaml", blocks("guides/sharing-frames.md", "yaml")[0])
    with ThreadPoolExecutor() as pool, open_pipeline(producer, set={"shared.timeout": 60}) as pipeline:
        code = blocks("guides/sharing-frames.md", "python")[0].replace('.sock"', '.sock", connect_timeout=60')
        received = pool.submit(exec, code, {})
        pipeline.render()
        received.result()
    assert [int(line.split()[0]) for line in capsys.readouterr().out.splitlines()] == list(range(30))
