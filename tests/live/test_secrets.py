"""Passwords and keys stay out of all that is shown or stored, and a server must prove who it is."""

import http.server
import ssl
import subprocess
import threading

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe.addresses import without_secrets
from crossframe.media import Address
from live.peers import Render, Server, free_port, make_clip, program, publishing
from support import cli, write

SECRET = "hunter2"
SOLID = {"type": "solid", "size": "64x64"}


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("rtsp://ann:hunter2@cam.invalid:554/a?b=c", "rtsp://cam.invalid:554/..."),
        ("rtsp://ann:12#hun/ter@2@[::1]/", "rtsp://[::1]/"),
        ("rtmps://a.invalid/app/hunter2", "rtmps://a.invalid/..."),
        ("https://hunter2@a.invalid/hunter2/whip", "https://a.invalid/..."),
        ("http://ann:hun/ter2@a.invalid/hunter2/a.m3u8?token=hunter2", "http://a.invalid/.../a.m3u8"),
        ("http://a.invalid:80/logo@2x.png", "http://a.invalid:80/logo@2x.png"),
        ("udp://@239.0.0.1:5000", "udp://239.0.0.1:5000"),
    ],
)
def test_the_name_of_an_address(typed, name):
    assert str(Address.parse(typed)) == repr(Address.parse(typed)) == name == without_secrets(name)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["rtsp", "rtmp", "https", "srt"]), st.text("az@/?#:!$'\",.)", max_size=6), st.integers(20, 80))
def test_no_password_is_shown_however_it_is_typed_or_cut_off(scheme, odd, cut):
    text = f"{scheme}://ann:x{odd}{SECRET}{odd}@a.invalid:1/path"
    assert "hunt" not in without_secrets(f"not '{text}'.")
    assert "hunt" not in without_secrets(text[:cut]) or "@" in odd


@pytest.mark.parametrize(
    "node",
    [
        "{type: read, path: 'rtsp://ann:hunter2@127.0.0.1:PORT/hunter2'}",
        "{type: read, path: 'http://ann:hunter2@127.0.0.1:PORT/a.mp4?hunter2'}",
        "{type: read, path: 'rtsp://ann:hunter2@127.0.0.1:port/a'}",
        "{type: read, path: 'srt://127.0.0.1:PORT?passphrase=hunter2'}",
        "{type: read, path: 'rtps://ann:hunter2@127.0.0.1/a'}",
        "{type: read, path: 'rtsp:/ann:hunter2@127.0.0.1/a'}",
        "{type: read, path: ['rtsp://ann:hunter2@127.0.0.1/a']}",
        "{type: read, path: a.mp4, fit: 'rtsp://ann:hunter2@127.0.0.1/a'}",
        "{type: read, 'rtsp://ann:hunter2@127.0.0.1/a'}",
        "{type: read, path: 'rtsp://ann:hunter2@127.0.0.1/a}",
        "{type: read, path: rtsp://ann:hunter2@127.0.0.1/a path: b}",
        "{type: blur, input: 'rtmp://127.0.0.1/live/hunter2'}",
        "{type: lut, input: b, file: 'https://ann:hunter2@127.0.0.1/a.cube'}",
        "rtsp://ann:hunter2@127.0.0.1/a",
    ],
)
def test_no_error_or_report_holds_a_secret(tmp_path, node):
    text = f"nodes:\n  b: {{type: solid}}\n  a: {node}\n  c: {{type: discard, input: a}}\ntests: {{a: {{}}}}"
    file = write(tmp_path / "p.yaml", text.replace("PORT", str(free_port())))
    for command in (["plan"], ["test", "--junit", tmp_path / "r.xml", "--report", tmp_path / "r.html"]):
        result = cli(*command, file)
        assert result.exit_code
        assert "Usage" not in result.output
        assert SECRET not in result.output
    assert not [path for path in tmp_path.rglob("*.*ml") if path != file and SECRET in path.read_text("utf-8")]


def test_nor_does_a_flag_s_error(tmp_path):
    for flag in ("--set", "--var"):
        assert SECRET not in cli("plan", "p.yaml", flag, f"rtsp://ann:{SECRET}@127.0.0.1/a").output


def logins(password):
    rights = [{"action": action} for action in ("publish", "read")]
    users = [
        {"user": "ann", "pass": password, "permissions": rights},
        {"user": "any", "permissions": [{"action": "api"}]},
    ]
    return {"authInternalUsers": users}


def test_a_login_works_and_is_in_no_plan_status_trace_or_command_line(tmp_path, clip):
    with Server(tmp_path, **logins(f"{SECRET}@#")) as server:
        source, target = (server.address("rtsp", path, f"ann:{SECRET}@#@") for path in ("cam", SECRET))
        nodes = {"cam": {"type": "read", "path": source}, "send": {"type": "write", "input": "cam", "path": target}}
        with publishing(clip, server.address("rtsp", "cam", f"ann:{SECRET}%40%23@")):
            server.wait_for("cam")
            with Render(tmp_path, nodes, "--trace", "trace.json", watch="cam") as render:
                server.wait_for(SECRET)
                children = [child.cmdline() for child in psutil.Process(render.process.pid).children()]
                result = render.stop()
            plan = cli("plan", tmp_path / "live.yaml").output
            with crossframe.open_pipeline(tmp_path / "live.yaml") as pipeline:
                plan += repr(pipeline.plan())
    assert "led by 'cam'" in plan
    assert children
    assert SECRET not in f"{plan}{result}{render.said}{children}{(tmp_path / 'trace.json').read_text('utf-8')}"


@pytest.mark.parametrize(("side", "kind"), [("read", "rtsp"), ("read", "hls"), ("write", "rtsp"), ("write", "webrtc")])
def test_a_wrong_password_fails_at_once(tmp_path, side, kind):
    with Server(tmp_path, **logins("right")) as server:
        path = server.address(kind, "a", f"ann:{SECRET}@")
        nodes = {"a": SOLID, "b": {"type": "write", "input": "a", "path": path}}
        if side == "read":
            nodes = {"a": {"type": "read", "path": path, "reconnect": True}, "b": {"type": "discard", "input": "a"}}
        with Render(tmp_path, nodes, live=True) as render:
            render.end(2 if side == "read" else 1)
    assert "the server refused the login" in render.said
    assert SECRET not in render.said


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Each signed by itself: one for this machine's loopback address, and one for another name."""
    folder = tmp_path_factory.mktemp("tls")
    for name, subject in {"own": "IP:127.0.0.1", "other": "DNS:other.invalid"}.items():
        flags = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName={subject}".split()
        command = [program("openssl"), *flags, "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


def encrypted(folder, name):
    keys = {"rtspEncryption": "optional", "rtmpEncryption": "optional", "hlsEncryption": True, "webrtcEncryption": True}
    for kind in ("rtsp", "rtmp", "hls", "webrtc"):
        keys |= {f"{kind}ServerKey": str(folder / f"{name}.key"), f"{kind}ServerCert": str(folder / f"{name}.crt")}
    return keys


@pytest.mark.parametrize(("served", "trusted"), [("own", "own"), ("own", "other"), ("other", "other")])
def test_certificates_are_checked(tmp_path, clip, certificates, monkeypatch, served, trusted):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / f"{trusted}.crt"))
    with Server(tmp_path, **encrypted(certificates, served)) as server, publishing(clip, server.address("rtsp", "cam")):
        server.wait_for("cam")
        for side, kind in [("read", "hls"), ("read", "rtsps"), ("read", "rtmps")] + [
            ("write", kind) for kind in ("rtsps", "rtmps", "webrtc")
        ]:
            path = server.address(kind, "cam" if side == "read" else kind).replace("http:", "https:")
            nodes = {"a": SOLID, "b": {"type": "write", "input": "a", "path": path}}
            if side == "read":
                nodes = {"a": {"type": "read", "path": path, "timeout": 20}, "b": {"type": "discard", "input": "a"}}
            with crossframe.open_pipeline({"live": True, "frames": 3, "nodes": nodes}) as pipeline:
                if trusted == "own":
                    assert pipeline.render().frames == 3
                else:
                    with pytest.raises(crossframe.CrossframeError, match="its TLS certificate is not trusted"):
                        pipeline.render()


def test_a_playlist_s_segments_are_checked_too(tmp_path, certificates, monkeypatch):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    monkeypatch.chdir(tmp_path)
    make_clip(tmp_path / "a.ts", 1)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates / "own.crt", certificates / "own.key")
    with (
        http.server.HTTPServer(("127.0.0.1", 0), Handler) as plain,
        http.server.HTTPServer(("127.0.0.1", 0), Handler) as secure,
    ):
        secure.socket = tls.wrap_socket(secure.socket, server_side=True)
        for each in (plain, secure):
            threading.Thread(target=each.serve_forever, args=(0.05,), daemon=True).start()
        segment = f"#EXTINF:1,\nhttps://127.0.0.1:{secure.server_port}/a.ts"
        write(tmp_path / "a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{segment}\n#EXT-X-ENDLIST\n")
        nodes = {"a": {"type": "read", "path": f"http://127.0.0.1:{plain.server_port}/a.m3u8"}}
        try:
            with (
                crossframe.open_pipeline({"nodes": nodes}) as pipeline,
                pytest.raises(crossframe.PipelineError, match="its TLS certificate is not trusted"),
            ):
                pipeline.plan("a")
        finally:
            plain.shutdown()
            secure.shutdown()
