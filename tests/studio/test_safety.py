"""Who may reach the studio, and what happens when the link or the engine fails."""

import heapq
import json
import socket
import sys

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from crossframe_studio.server.board import Outbox
from crossframe_studio.server.guard import Guard
from studio.served import Client, Served
from support import cli, write

SOLID = "size: 8x6\nnodes:\n  a: {type: solid, color: [1, 0, 0]}\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    top = tmp_path_factory.mktemp("top")
    (top / "project").mkdir()
    write(top / "secret.txt", "secret")
    write(top / "project" / "page.html", "<script></script>")
    with Served(write(top / "project" / "p.yaml", SOLID)) as served:
        yield served


def test_it_listens_on_loopback_with_a_long_token(served):
    listening = [it.laddr for it in psutil.Process(served.process.pid).net_connections() if it.status == "LISTEN"]
    assert listening == [("127.0.0.1", served.port)]
    assert len(served.token) >= 32


@pytest.mark.parametrize("path", ["/", "/studio.js", "/studio.css", "/file", "/report", "/nothing"])
def test_every_request_needs_the_token_and_our_own_host_and_origin(served, path):
    for query in ("", "token=", "token=%C3%A9", f"token={served.token[:-1]}"):
        assert served.get(f"{path}?{query}")[0] == 401
    target = f"{path}?token={served.token}&path=p.yaml"
    assert served.get(target)[0] == (404 if path in ("/report", "/nothing") else 200)
    for header in ({"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "http://127.0.0.1:1"}):
        assert served.get(target, **header)[0] == 403
    assert served.get(target, Origin="null")[0] == 403


@pytest.mark.parametrize("wrong", ["token", "origin", "host"])
def test_so_does_the_socket(served, wrong):
    host = f"other.invalid:{served.port}" if wrong == "host" else served.host
    address = f"ws://{host}/socket?token={served.token * (wrong != 'token')}"
    origin = "http://other.invalid" if wrong == "origin" else f"http://{host}"
    with socket.create_connection(("127.0.0.1", served.port)) as own, pytest.raises(InvalidStatus, match="403"):
        connect(address, sock=own, origin=origin, proxy=None).__enter__()


def test_a_tunnel_may_have_another_port(served):
    assert served.get(f"/?token={served.token}", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200


@pytest.mark.parametrize(
    ("listening", "host", "is_ours"),
    [
        ("127.0.0.1", "[::1]:80", True),
        ("127.0.0.1", "192.0.2.1:80", False),
        ("127.0.0.1", "localhost.other.invalid", False),
        ("127.0.0.1", "other.invalid@localhost", False),
        ("0.0.0.0", "192.0.2.1:80", True),
        ("0.0.0.0", "other.invalid", False),
        ("gpu.invalid", "GPU.invalid:80", True),
    ],
)
def test_the_host_names_that_it_answers_to(listening, host, is_ours):
    assert Guard(None, "token", listening)._is_ours(host) == is_ours


def test_files_are_served_from_the_folder_alone_and_run_no_script(served):
    assert served.get(f"/file?token={served.token}&path=../secret.txt")[0] == 403
    status, _, headers = served.get(f"/file?token={served.token}&path=page.html")
    assert (status, headers["Content-Security-Policy"]) == (200, "sandbox; default-src 'none'")


def test_without_the_studio_the_command_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "crossframe_studio", None)
    result = cli("studio", "p.yaml")
    assert (result.exit_code, "pip install ./studio" in result.stderr) == (3, True)


def test_a_wrong_start_gets_a_clear_error(served, tmp_path):
    assert "there is no folder" in cli("studio", tmp_path / "none" / "p.yaml").stderr
    assert "is a folder" in cli("studio", tmp_path).stderr
    assert "there is no route" in cli("studio", tmp_path / "p.yaml", "--route", "fast").stderr
    assert "--port 0" in cli("studio", tmp_path / "p.yaml", "--port", served.port).stderr


@pytest.mark.parametrize(("rate", "round_trip"), [(50_000, 0.02), (200_000, 0.3), (20_000_000, 0.15)])
def test_a_slow_link_gets_smaller_pictures_and_builds_no_queue(rate, round_trip):
    """A link of so many bytes a second, on a clock of the test's own. Thirty pictures a second would need 2.4 MB."""
    now, free, confirmations, ages, sizes = 0.0, 0.0, [], [], []
    outbox = Outbox(lambda: now)
    for tick in range(20_000):
        now = tick / 1000
        if tick % 33 == 0 and tick > 1000:
            outbox.put("view:0", json.dumps(now).encode().ljust(min(outbox.budget, 80_000)))
        while confirmations and confirmations[0] <= now:
            heapq.heappop(confirmations)
            outbox.confirm()
        if batch := outbox.take():
            free = max(free, now) + len(batch) / rate
            heapq.heappush(confirmations, free + round_trip)
            if now > 10:
                ages.append(free - json.loads(batch))
                sizes.append(len(batch))
    assert max(ages) < 0.4
    assert min(sizes) >= min(rate / 25, 80_000)
    assert len(sizes) >= 10 * 2.5


FAULTY = """
    import os, signal, time

    def fault(image, how: str = ""):
        while how == "hang":
            time.sleep(1)
        if how == "crash":
            if not os.fork():  # as a data loader would
                time.sleep(1000)
            os.kill(os.getpid(), signal.SIGKILL)
        print("this must not reach the server")
"""


def test_a_node_that_hangs_or_crashes_takes_only_the_engine(client):
    page = client(SOLID + "  b: {type: python, function: f.py:fault, input: a}\n", {"f.py": FAULTY})
    page.edit("set", key=["nodes", "b", "params", "how"], value="hang")
    page.until(lambda: (page["engine"]["state"], page["engine"]["node"]) == ("busy", "b"))
    page.edit("set", key=["nodes", "b", "params", "how"], value="crash")
    page.do("restart")
    page.until(lambda: page["engine"]["state"] == "crashed")
    assert page["engine"] == {"state": "crashed", "why": "it was ended by a signal: Killed", "node": "b"}
    page.do("restart", without="b")
    page.until(lambda: "left out" in page.errors()[0]["cause"])
    page.until_colour(255, 0, 0)
    page.edit("set", key=["nodes", "a", "color"], value="blue")
    page.edit("set", key=["nodes", "b", "params", "how"], value=None)
    page.until_colour(0, 0, 255)
    assert not page.ask("nonsense")["refusal"].startswith("The studio failed")
    children = psutil.Process(page.served.process.pid).children()
    assert page.served.stop() == 130
    assert children and not psutil.wait_procs(children, 30)[1]


def test_mending_a_module_that_hangs_as_it_loads_restarts_the_engine(serve, tmp_path):
    files = {"f.py": "import helper\n\ndef keep(image): pass\n", "helper.py": "import time; time.sleep(1000)"}
    with Client(serve(SOLID + "  b: {type: python, function: f.py:keep, input: a}\n", files)) as page:
        page.until(lambda: page["engine"]["seconds"] >= 3)
        write(tmp_path / "helper.py", "")
        page.until_colour(255, 0, 0)
        assert page["history"]["undo"] is None
