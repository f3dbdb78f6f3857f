"""`render --profile` and `--trace`."""

import json
import re

from crossframe.run.profile import Cost, Profile
from support import cli, write

PIPELINE = """
    size: 16x16
    frames: 3
    nodes:
      draw: {type: solid}
      slow: {type: python, function: fx.py:slow, input: draw}
      soft: {type: blur, input: slow}
      out: {type: write, input: soft, path: f_%d.png}
"""


def test_the_profile_lists_every_node_and_the_trace_every_call(tmp_path):
    write(tmp_path / "fx.py", "import time\ndef slow(image): time.sleep(0.02)")
    result = cli("render", write(tmp_path / "p.yaml", PIPELINE), "--trace", tmp_path / "trace.json")
    assert result.exit_code == 0
    rows = {line.split("  ")[0] for line in result.stderr.splitlines()}
    assert {"draw", "slow", "soft", "out", "out (thread)", "hand-over"} <= rows
    verdict = re.search(r"The bottleneck is .* busy for (\S+) µs .* takes (\S+): it runs at (\d+)%", result.stderr)
    piece, job, share = (float(number.replace(",", "")) for number in verdict.groups())
    assert 20_000 <= piece <= job
    assert abs(100 * piece / job - share) < 0.6
    events = json.loads((tmp_path / "trace.json").read_text("utf-8"))["traceEvents"]
    (main,) = (event["tid"] for event in events if event["ph"] == "M" and event["args"]["name"] == "MainThread")
    calls = [event["dur"] for event in events if (event["name"], event["tid"]) == ("slow", main)]
    assert len(calls) == 3
    assert min(calls) >= 20_000  # a sleep is never short


def test_the_bottleneck_is_the_largest_cost_on_the_busiest_lane():
    def bottleneck(*costs):
        profile = Profile.__new__(Profile)
        profile.costs = {(cost.name, cost.lane): cost for cost in costs}
        return profile.bottleneck()

    small, large = Cost("a", cpu=2, gpu=4), Cost("b", cpu=3, gpu=0.5)
    assert bottleneck(small, large) == ("'b', on the main thread", 5)
    assert bottleneck(small, large, Cost("c", gpu=1)) == ("'a', on the GPU", 5.5)
    assert bottleneck(small, large, Cost("out", "its own thread", cpu=6)) == ("'out', on its own thread", 6)
    assert bottleneck(small, large, Cost("out", "its own thread", cpu=6, threads=2)) == ("'b', on the main thread", 5)
