"""The page, in Chromium, used as a person would."""

import signal

import av
import numpy as np
import pytest

from live.peers import make_clip
from support import write

expect = pytest.importorskip("playwright.sync_api").expect

GREY = """
    size: 64x36
    frames: 60
    nodes:
      a: {type: solid, color: "#404040"}  # the ground
      lit: {type: shader, file: gain.glsl, input: a}
      out: {type: write, input: lit, path: out.png}
"""
GAIN = """
    uniform float gain = 1.0;  // [0, 4] How <b>bright</b>.
    void mainImage(out vec4 o, vec2 p) {
        o = vec4(texelFetch(iChannel0, ivec2(p), 0).rgb * gain + iMouse.xyy / 255.0, 1.0);
    }
"""
COLOUR_AT = """([across, colour]) => {
    const canvas = document.querySelector(".stage canvas");
    const pixel = canvas?.getContext("2d").getImageData(canvas.width * across, canvas.height / 2, 1, 1).data;
    return pixel && colour.every((value, at) => Math.abs(value - pixel[at]) <= 1);
}"""


def sees(page, *colour, across=0.5):
    page.wait_for_function(COLOUR_AT, arg=[across, list(colour)])


def card(page, name):
    return page.locator(f'.react-flow__node[data-id="{name}"]')


def labelled(page, label):
    return page.get_by_label(label, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def enter(page, label, text):
    labelled(page, label).fill(text)
    page.keyboard.press("Enter")


def holds(page, path, text):
    for _ in range(1200):
        if path.exists() and text in path.read_text("utf-8"):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"{text!r} is not in {path.read_text('utf-8')}")


def add(page, kind):
    button(page, "Add node").click()
    labelled(page, "Search node types").fill(kind)
    page.keyboard.press("Enter")
    expect(labelled(page, "Name")).to_have_value(kind)


def pull_wire(page, source, target):
    card(page, source).locator(".react-flow__handle.source").last.drag_to(card(page, target), steps=5)


def type_at_end(page, text):
    page.locator(".cm-content").click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(text)


def test_from_no_file_to_a_rendered_video(serve, visit):
    served = serve()
    page = visit(served)
    page.get_by_role("button", name="Nothing yet").click()
    enter(page, "size", "64x36")
    holds(page, served.file, "64x36")
    enter(page, "frames", "11")
    add(page, "solid")
    enter(page, "color", "#ff0000")
    sees(page, 255, 0, 0)
    add(page, "adjust")
    button(page, "What drives gain").click()
    button(page, "Keyframes").click()
    expect(button(page, "Remove the keyframe at 0 s")).to_be_visible()
    enter(page, "Frame", "10")
    expect(button(page, "Add a keyframe here")).to_be_visible()
    enter(page, "gain, typed", "0")
    sees(page, 0, 0, 0)
    expect(page.locator(".tracks .keyframe.icon")).to_have_count(2)
    page.locator(".react-flow__pane").click(position={"x": 5, "y": 5})
    add(page, "write")
    expect(card(page, "write")).to_contain_text("it has 0 inputs")
    pull_wire(page, "adjust", "write")
    expect(card(page, "write")).to_contain_text("out/write.mp4")
    button(page, "Render").click()
    expect(page.get_by_role("dialog")).to_contain_text("Rendered 11 frames")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with av.open(str(download.value.path())) as video:
        reds = [frame.to_ndarray(format="rgb24")[18, 32, 0] for frame in video.decode()]
    assert np.abs(reds - np.linspace(255, 0, 11)).max() <= 5
    assert served.file.read_text().partition("\n")[2] == (
        "nodes:\n"
        '  solid: {type: solid, color: "#ff0000"}\n'
        "  adjust: {type: adjust, input: solid, gain: {keyframes: {0: 1, 0.3333: 0}}}\n"
        "  write: {type: write, path: out/write.mp4, input: adjust}\n"
        "size: 64x36\nframes: 11\n"
    )


def test_a_drag_shows_at_once_and_is_one_step_to_undo(serve, visit):
    served = serve(GREY, {"gain.glsl": GAIN})
    before, page = served.file.read_bytes(), visit(served)
    card(page, "lit").click()
    expect(page.locator('[data-key="params.gain"] .help')).to_have_text("How <b>bright</b>.")
    slider = labelled(page, "gain")
    slider.hover()
    page.mouse.down()
    page.mouse.move(1279, slider.bounding_box()["y"], steps=5)
    sees(page, 255, 255, 255)
    assert served.file.read_bytes() == before
    page.mouse.up()
    holds(page, served.file, "params: {gain: 4}}")
    button(page, "What drives gain").click()
    button(page, "Expression").click()
    enter(page, "gain, expression", "frame + 2")
    sees(page, 128, 128, 128)
    expect(page.locator(".driven output")).to_have_text("= 2")
    for _ in range(3):
        page.get_by_role("button", name="Undo").click()
    sees(page, 64, 64, 64)
    assert served.file.read_bytes() == before


def test_the_viewer(serve, visit):
    nodes = "      half: {type: solid, color: [4, 0.5, 0, 1], format: rgba32f, colorspace: data}\n"
    nodes += "      n: {type: statistics, input: half}\n"
    page = visit(serve(GREY + nodes, {"gain.glsl": GAIN}))
    sees(page, 64, 64, 64)
    canvas = page.locator(".stage canvas")
    box = canvas.bounding_box()
    canvas.click(position={"x": box["width"] / 2 + 1, "y": box["height"] / 2 - 1})
    sees(page, 64 + 32, 64 + 18, 64 + 18, across=0.3)
    expect(labelled(page, "Pixel")).to_have_text("32, 17" + "96" + "82" + "82" + "255")
    labelled(page, "Wipe against").select_option("a")
    sees(page, 64, 64, 64, across=0.7)
    sees(page, 96, 82, 82, across=0.3)
    labelled(page, "Wipe against").select_option("No wipe")
    labelled(page, "Output").select_option("half")
    labelled(page, "Channels").select_option("Red")
    button(page, "Range").click()
    enter(page, "White", "16")
    sees(page, 64, 64, 64)
    card(page, "n").click()
    labelled(page, "Output").select_option("n.max")
    expect(page.locator(".table tbody td").first).to_have_text("4.0")
    pull_wire(page, "n", "lit")
    expect(page.get_by_role("alert")).to_contain_text("'n.std'")


def test_a_broken_shader_is_marked_and_the_last_picture_stays(serve, visit):
    page = visit(serve(GREY, {"gain.glsl": GAIN}))
    card(page, "lit").click()
    sees(page, 64, 64, 64)
    expect(page.locator(".cm-content")).to_contain_text("mainImage")
    type_at_end(page, "float wrong = nothing;")
    page.keyboard.press("Control+s")
    expect(page.locator(".cm-lintRange-error")).to_have_text("float wrong = nothing;")
    expect(card(page, "lit")).to_contain_text("nothing")
    expect(labelled(page, "Problems")).to_contain_text("gain.glsl:5")
    expect(page.locator(".overlay")).to_contain_text("The last good picture")
    sees(page, 64, 64, 64)
    page.keyboard.press("Control+z")
    page.keyboard.press("Control+s")
    expect(page.locator(".problem")).to_have_count(0)


def test_two_tabs_and_another_editor_lose_nothing(serve, visit):
    served = serve(GREY, {"gain.glsl": GAIN})
    one, two = visit(served), visit(served)
    expect(one.locator(".cm-content")).to_contain_text("the ground")
    type_at_end(one, "# mine")
    card(two, "a").click()
    enter(two, "color", "blue")
    sees(one, 0, 0, 255)
    expect(one.locator(".code .banner")).to_be_visible()
    button(one, "Save").click()
    holds(one, served.file, "# mine")
    expect(two.locator(".cm-content")).to_contain_text("# mine")
    assert '"blue"' in served.file.read_text()

    type_at_end(one, ", and more")
    write(served.file, served.file.read_text().replace("# mine", "# theirs"))
    expect(two.locator(".cm-content")).to_contain_text("# theirs")
    button(one, "Save").click()
    expect(one.locator(".cm-content")).to_contain_text("# mine, and more=======# theirs")
    assert served.file.read_text().endswith("# theirs")

    type_at_end(two, " again")
    button(two, "Save").click()
    holds(two, served.file, "again")
    one.on("dialog", lambda dialog: dialog.accept())
    one.reload()
    expect(one.locator(".cm-content")).to_contain_text("# mine, and more")
    served.stop()
    expect(one.locator(".top .banner")).to_contain_text("Disconnected")
    button(one, "Save").click()
    expect(one.locator(".notice")).to_contain_text("not connected")
    expect(one.locator(".cm-content")).to_contain_text("# mine, and more")


def test_the_keyboard_alone_and_names_that_look_like_markup(serve, visit):
    look = "output: b\nnodes:\n  in: {type: input}\n  b: {type: adjust, input: in, gain: 2}\n"
    nodes = 'size: 8x6\nnodes:\n  constructor: {type: solid, color: "#404040"}\n'
    served = serve(nodes + "  look: {type: graph, file: look.yaml, input: constructor}\n", {"look.yaml": look})
    page, name = visit(served), '<img src=x onerror="alert(1)">'
    sees(page, 128, 128, 128)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press(*["F6"] * 4, "ArrowRight")
    sees(page, 64, 64, 64)
    press("F2")
    page.keyboard.type(name + "\n")
    expect(page.locator(".card .title strong").first).to_have_text(name)
    assert page.locator("img").count() == 0
    expect(page.locator(".flow")).to_be_focused()
    press("ArrowRight", "Enter")
    expect(card(page, "b")).to_be_visible()
    press("ArrowRight", "ArrowRight", "a")
    page.keyboard.type("adjust\n")
    expect(labelled(page, "Name")).to_have_value("adjust")
    expect(page.locator(".flow")).to_be_focused()
    press("Control+d")
    expect(labelled(page, "Name")).to_have_value("adjust2")
    press("Delete")
    expect(card(page, "adjust2")).to_have_count(0)
    assert (served.folder / "look.yaml").read_text() == look.replace(
        "output: b", "output: adjust"
    ) + "  adjust: {type: adjust, input: b}\n"
    press("Control+z")
    expect(card(page, "adjust2")).to_have_count(1)
    press("Escape", "Escape")
    expect(card(page, "look")).to_be_visible()


def test_a_clip_plays_with_its_sound(serve, visit, tmp_path):
    make_clip(tmp_path / "clip.mp4", 20)
    page = visit(serve("nodes:\n  clip: {type: read, path: clip.mp4}\n"))
    page.evaluate("""() => {
        const start = AudioBufferSourceNode.prototype.start;
        AudioBufferSourceNode.prototype.start = function (...times) {
            window.isHeard ||= this.buffer.getChannelData(0).some((sample) => Math.abs(sample) > 0.1);
            start.apply(this, times);
        };
    }""")
    expect(page.locator(".tracks .clip")).to_have_text("clip")
    labelled(page, "Playhead").fill("100")
    button(page, "A frame on").click()
    expect(page.locator(".stage canvas")).to_have_attribute("aria-label", "clip, frame 101")
    button(page, "Play").click()
    page.wait_for_function("() => window.isHeard")
    button(page, "Pause").click()
    expect(labelled(page, "Frame")).not_to_have_value("101")


def test_a_failed_comparison_is_seen_and_accepted(serve, visit):
    served = serve(GREY, {"gain.glsl": GAIN})
    page = visit(served)
    card(page, "lit").click()
    button(page, "Test this frame").click()
    holds(page, served.file, "tests:\n  lit: {frames: [0]}\n")
    button(page, "Test").click()
    button(page, "Accept lit").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 passed")
    page.keyboard.press("Escape")
    enter(page, "gain, typed", "2")
    sees(page, 128, 128, 128)
    button(page, "Test").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 failed")
    expect(page.frame_locator("iframe").locator("canvas")).to_be_visible()


def test_edits_that_follow_each_other_before_a_reply_all_count(serve, visit):
    served = serve("size: 8x6\nnodes:\n  a: {type: solid}\n  b: {type: transform, input: a}\n")
    page = visit(served)
    card(page, "b").click()
    expect(page.locator(".cm-content")).to_contain_text("transform")
    served.process.send_signal(signal.SIGSTOP)
    try:
        enter(page, "translate 1, typed", "11")
        enter(page, "translate 2, typed", "22")
        for line in ("# one\n", "# two\n"):
            page.locator(".cm-content").press("Control+Home")
            page.keyboard.insert_text(line)
            page.keyboard.press("Control+s")
    finally:
        served.process.send_signal(signal.SIGCONT)
    holds(page, served.file, "# two\n# one\nsize")
    assert "translate: [11, 22]" in served.file.read_text()
