"""The studio, with its browser here: from a slider and from a save to the picture, dragging 200 nodes, a slow link."""

from __future__ import annotations

import contextlib
import importlib.util
import itertools
import math
import shutil
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import crossframe
from harness import Row, Unavailable, seconds

ROOT, ROUNDS = Path(__file__).parents[1], 15
sys.path.append(str(ROOT / "tests" / "studio"))
PIPELINE = """
size: 640x360
frames: 48
nodes:
  scene: {type: shader, file: scene.glsl, format: rgba16f, colorspace: linear}
  soft:  {type: blur, input: scene}
  mark:  {type: shader, file: mark.glsl, input: soft, format: rgba8, colorspace: srgb, params: {level: 0}}
  out:   {type: write, input: mark, path: out.mp4}
"""
MARK = """// The middle of the picture says which value it was made with.
uniform float level;  // [0, 255]
void mainImage(out vec4 o, vec2 p) {
    o = vec4(sqrt(texelFetch(iChannel0, ivec2(p), 0).rgb) + SALT, 1.0);
    if (distance(p, iResolution.xy / 2.0) < 40.0) o.rgb = vec3(level + OFFSET) / 255.0;
}
"""
# It does something, and gives the milliseconds until the canvas has this grey in its middle, at a frame of the page.
TIMED = """([grey, action]) => new Promise((done) => {
    const canvas = document.querySelector(".stage canvas"), started = performance.now();
    if (action === "slide") {
        const slider = document.querySelector('input[aria-label="level"]');
        Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(slider, grey);
        slider.dispatchEvent(new Event("input", {bubbles: true}));
    } else document.querySelector(".code .primary").click();
    const look = () => {
        const [red] = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data;
        Math.abs(red - grey) <= 3 ? done(performance.now() - started) : requestAnimationFrame(look);
    };
    look();
})"""
# It drags from a point, a step in each of the page's frames, and gives the milliseconds between those.
DRAGGED = """([x, y]) => new Promise((done) => {
    const send = (target, kind, far) => target.dispatchEvent(
        new MouseEvent(kind, {bubbles: true, view: window, buttons: 1, clientX: x + far, clientY: y + far / 4}));
    const times = [];
    send(document.elementFromPoint(x, y), "mousedown", 0);
    const step = () => {
        times.push(performance.now());
        send(window, times.length < 180 ? "mousemove" : "mouseup", times.length);
        times.length < 180 ? requestAnimationFrame(step) : done(times.slice(1).map((time, at) => time - times[at]));
    };
    requestAnimationFrame(step);
})"""


def mark(offset: int) -> str:
    """No two are alike, so that no cache of the driver's has one."""
    return MARK.replace("OFFSET", f"{offset}.0").replace("SALT", f"{time.time_ns() % 10**6}e-12")


@contextlib.contextmanager
def opened(file: Path) -> Iterator[Any]:
    from playwright.sync_api import sync_playwright
    from served import Served

    with Served(file, "--device", "cpu") as server, sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(server.address)
        page.wait_for_selector(".stage canvas", timeout=300_000)
        yield page
        browser.close()


def by_the_library(file: Path) -> tuple[float, float]:
    """Milliseconds for the same frame with a new value, and with a new shader."""
    with crossframe.open_pipeline(file, device="cpu", window=1) as pipeline, pipeline.processor("mark") as processor:

        def render(grey: int) -> None:
            processor.seek(0)
            processor.submit()
            processor.flush()
            assert processor.receive()[0].array[180, 320, 0] == grey

        def slide(grey: int) -> None:
            processor.set({"mark.params.level": grey})
            render(grey)

        def save(grey: int) -> float:
            file.with_name("mark.glsl").write_text(mark(grey))
            return seconds(lambda: (processor.edit(file), render(grey)))

        render(0)
        slid = statistics.median(seconds(lambda grey=grey: slide(grey)) for grey in greys())
        return 1000 * slid, 1000 * statistics.median(map(save, greys()))


def greys() -> range:
    return range(10, 10 + 15 * ROUNDS, 15)


def latencies(folder: Path) -> list[Row]:
    shutil.copy(ROOT / "examples/demo/scene.glsl", folder)
    (file := folder / "p.yaml").write_text(PIPELINE)
    (folder / "mark.glsl").write_text(mark(0))
    rendering, compiling = by_the_library(file)
    (folder / "mark.glsl").write_text(mark(0))
    slid, saved = [], []
    with opened(file) as page:
        page.locator('[data-id="mark"]').click()
        for grey in greys():
            page.locator(".cm-content").fill(mark(grey))
            page.wait_for_timeout(700)
            saved.append(page.evaluate(TIMED, [grey, "save"]))
        page.locator(".cm-content").fill(mark(0))
        page.evaluate(TIMED, [0, "save"])
        for grey in greys():
            page.wait_for_timeout(100 + 3 * grey)
            slid.append(page.evaluate(TIMED, [grey, "slide"]))
    return [
        Row(
            "A moved slider to its picture",
            "rendering it",
            statistics.median(slid),
            rendering,
            "ms",
            rendering / (rendering + 100),
        ),
        Row(
            "A saved shader to its picture",
            "compiling and rendering",
            statistics.median(saved),
            compiling,
            "ms",
            compiling / (compiling + 300),
        ),
    ]


def dragging(folder: Path, count: int) -> tuple[float, float]:
    """The mean milliseconds between the page's frames while one card is dragged, and while all of them are."""
    lines = [f"  n{at}: {{type: test_pattern}}" for at in range(count // 20 + 1)]
    lines += [f"  n{at}: {{type: adjust, input: n{at - len(lines)}, hue: 9}}" for at in range(len(lines), count)]
    (file := folder / "many.yaml").write_text("size: 640x360\nnodes:\n" + "\n".join(lines))
    with opened(file) as page:
        page.wait_for_function("() => [...document.querySelectorAll('.thumbnail canvas')].every((it) => it.width)")
        page.wait_for_timeout(2000)
        card, pane = (page.locator(it).bounding_box() for it in ('[data-id="n1"]', ".react-flow__pane"))
        one = page.evaluate(DRAGGED, [card["x"] + card["width"] / 2, card["y"] + card["height"] / 2])
        assert page.locator('[data-id="n1"]').bounding_box()["x"] > card["x"] + 150
        whole = page.evaluate(DRAGGED, [pane["x"] + 5, pane["y"] + 5])
        assert page.locator('[data-id="n1"]').bounding_box()["x"] > card["x"] + 300
    return statistics.mean(one), statistics.mean(whole)


@contextlib.contextmanager
def narrowed(port: int, rate: float) -> Iterator[int]:
    """A port for one connection, which passes the server's bytes on at this rate. Its buffer has no limit."""

    def carry(source: socket.socket, target: socket.socket, rate: float) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1400):
                time.sleep(len(data) / rate)
                target.sendall(data)

    def join() -> None:
        with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=carry, args=(near, far, math.inf), daemon=True).start()
            carry(far, near, rate)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=join, daemon=True).start()
        yield listener.getsockname()[1]


def slow_link(folder: Path) -> Row:
    """While it plays over a link of 1 Mbit/s, which is too slow for its pictures and thumbnails."""
    from served import Client, Served

    (folder / "mark.glsl").write_text(mark(0))
    with Served(folder / "p.yaml", "--device", "cpu") as server, narrowed(server.port, 125_000) as port:
        server.host, delays = f"127.0.0.1:{port}", []
        with Client(server) as page:
            page.until(lambda: page["view:0"])
            page.tell("play", playing=True)
            end, levels = time.monotonic() + 30, itertools.cycle(greys())

            def slide(grey: int) -> None:
                page.tell("drag", key="mark.params.level", value=grey)
                page.until(lambda: abs(int((it := page.picture())[len(it) // 2, it.shape[1] // 2, 0]) - grey) <= 6)

            while time.monotonic() < end:
                delays.append(1000 * seconds(lambda: slide(next(levels))))
    first, last = statistics.median(delays[: len(delays) // 6]), statistics.median(delays[-len(delays) // 6 :])
    return Row("A slider at 1 Mbit/s, after 30 s of playing", "at the start", last, first, "ms", 0.8)


def run() -> list[Row]:
    if not (shutil.which("chromium") and all(map(importlib.util.find_spec, ("playwright", "crossframe_studio")))):
        raise Unavailable("it needs the studio, playwright and Chromium")
    with tempfile.TemporaryDirectory() as name:
        rows, many, few = latencies(Path(name)), dragging(Path(name), 200), dragging(Path(name), 4)
        rows.append(slow_link(Path(name)))
    works = "Dragging one of 200 nodes", "Dragging the whole graph of 200"
    return rows + [
        Row(work, "with 4 nodes", *pair, "ms a frame", 0.5) for work, *pair in zip(works, many, few, strict=True)
    ]
