"""Previews of live pipelines, with and without their outputs."""

import time

import pytest

import crossframe
from live.peers import Played, Server, UdpSource, make_clip, number_in, sleep_awake

SHADER = "void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0); if (p.y < 50.) o.rgb = COLOUR; }"
PIPELINE = """
    nodes:
      cam: {type: read, path: "SOURCE"}
      fx: {type: shader, file: fx.glsl, input: cam}
      py: {type: python, function: "fx.py:fx", input: fx}
      keep: {type: write, input: py, path: keep.mkv}
    """


@pytest.fixture
def camera(tmp_path, studio):
    studio.save("fx.glsl", SHADER.replace("COLOUR", "vec3(1, 0, 0)"))
    studio.save("fx.py", "def fx(image): return image")
    with UdpSource(make_clip(tmp_path / "a.mp4", 60)) as source:
        yield PIPELINE.replace("SOURCE", source.address)


def play(player, until, frames=0):
    """As the window's loop does."""
    deadline = time.monotonic() + 40
    while not until():
        assert time.monotonic() < deadline
        player.poll()
        if player.wait(0.05):
            player.work()
    if frames:
        last = player.playhead.index + frames
        play(player, lambda: player.playhead.index >= last)


def colour(player):
    return player.picture and player.picture.read()[100, 5, :3].tolist()


def test_without_outputs_it_shows_the_present_and_writes_nothing(studio, camera):
    player = studio.open(camera)
    play(player, lambda: player.picture, 2)
    before = number_in(player.picture.read())
    player.play(False)
    sleep_awake(1)
    assert not player.behind
    player.play(True)
    player.work()
    assert number_in(player.picture.read()) - before >= 12
    player.finish()
    assert not list(studio.folder.glob("**/keep.mkv"))


def test_no_edit_drops_a_connection_or_a_recording(studio, camera):
    with Server(studio.folder) as server:
        text = camera + f"  send: {{type: write, input: py, path: '{server.address('rtsp', 'show')}'}}"
        player = studio.open(text, outputs=True)
        play(player, lambda: colour(player) == [255, 0, 0], 20)
        session = server.wait_for("show")["source"]["id"]

        studio.save("fx.glsl", "nonsense")
        play(player, lambda: player.error, 5)
        assert colour(player) == [255, 0, 0]
        studio.save("fx.glsl", SHADER.replace("COLOUR", "vec3(0, 0, 1)"))
        play(player, lambda: colour(player) == [0, 0, 255], 5)

        studio.save("fx.py", "def fx(image): return 1 / 0")
        play(player, lambda: player.error)
        assert not player.is_running
        studio.save("fx.py", "def fx(image): return image")
        play(player, lambda: player.is_running, 5)

        studio.save("p.yaml", text.replace("keep.mkv", "other.mkv"))
        play(player, lambda: player.error, 5)
        assert "Undo it, or quit and start again" in str(player.error)
        studio.save("p.yaml", text)
        play(player, lambda: not player.error, 2)
        player.reload()
        player.show("cam")
        play(player, lambda: player.shown[0] == "cam", 5)

        assert not player.error
        assert server.wait_for("show")["source"]["id"] == session
        assert player._editable.run.status.sources["cam"]["connections"] == 1
        player.finish()
    played = Played(studio.folder / "keep.mkv")
    assert played.numbers == sorted(set(played.numbers))
    assert played.times[0] < 0.1
    assert len(played.numbers) >= 40
    assert played.picture[100, 5].tolist() == [0, 0, 255]


def test_only_a_live_pipeline_has_its_outputs_written(studio):
    with pytest.raises(crossframe.PipelineError, match="Set `live: true`"):
        studio.open("nodes: {a: {type: solid}, b: {type: write, input: a, path: a.png}}", outputs=True)
