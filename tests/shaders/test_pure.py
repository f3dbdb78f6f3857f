"""A shader runs once only where nothing that it reads can change."""

import pytest

from crossframe_nodes.shaders.shader import Shader
from support import python, render, shader

BUFFER = {"code": "void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p) + .1; }"}
TIMED = {"code": "void mainImage(out vec4 o, vec2 p) { o += iTime; }"}
READ = "o = texture(iChannel0, p);"
STEADY = {
    "sizes": shader("o.xy = p / iResolution.xy * iFrameRate;"),
    "a local called time": shader("float time = .5; o += time;"),
    "a steady input": shader(READ, "still"),
    "a buffer": shader(READ, "still", buffers={"A": BUFFER}, channels=["A"]),
}
CHANGING = {
    **{name: shader(f"o.x = vec4({name}).x;") for name in ("iTime", "iTimeDelta", "iFrame", "iDate", "iMouse")},
    **{
        name: {"type": "shader", "code": f"uniform float {name}; void main() {{ gl_FragColor += {name}; }}"}
        for name in ("time", "u_time", "u_delta", "u_frame", "u_date", "mouse", "u_mouse", "iGlobalTime")
    },
    "iChannelTime": shader("o += iChannelTime[0];"),
    "a macro": shader("o += T;", common={"code": "#define T iTime"}),
    "time in a buffer": shader(READ, buffers={"A": TIMED}, channels=["A"]),
    "feedback": shader(READ, buffers={"A": {**BUFFER, "channels": ["A"]}}, channels=["A"]),
    "feedback with no replay": shader(READ, buffers={"A": {**BUFFER, "channels": ["A"]}}, channels=["A"], history=0),
    "sound": shader(READ, "still", channels=[{"sound": True}]),
    "an animation": shader("o += a;", common={"code": "uniform float a;"}, params={"a": {"expr": "time"}}),
    "a changing input": shader(READ, "moving"),
}


@pytest.mark.filterwarnings("ignore:.*hears silence")
@pytest.mark.parametrize("case", [*STEADY, *CHANGING])
def test_how_often_it_runs(case, monkeypatch):
    ran, run = [], Shader.run_passes
    monkeypatch.setattr(
        Shader, "run_passes", lambda node, frame, *rest: (ran.append(frame.index), run(node, frame, *rest))
    )
    nodes = {"still": python(lambda frame: frame.xp.ones((6, 8)), pure=True)}
    nodes |= {"moving": python(lambda frame: frame.xp.ones((6, 8))), "s": {**STEADY, **CHANGING}[case]}
    assert len(render(nodes, "s", frames=3)) == 3
    assert ran == ([0] if case in STEADY else [0, 1, 2])
