import base64
import gzip
import io
import socket

import numpy as np
import PIL.Image
import pytest

from crossframe import CrossframeWarning, PipelineError, media
from support import render

RED, BLUE, NOTHING = (255, 0, 0, 255), (0, 0, 255, 255), (0, 0, 0, 0)
HALVES = '<rect width="50%" height="100%" fill="red"/><rect x="50%" width="50%" height="100%" fill="blue"/>'


def svg(body=HALVES, attributes='viewBox="0 0 4 2"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink" {attributes}>{body}</svg>'


@pytest.fixture
def read(tmp_path):
    def read(text, **keys):
        (path := tmp_path / "logo.svg").write_text(text, encoding="utf-8")
        return render({"logo": {"type": "read", "path": path, **keys}}, "logo")[0]

    return read


def filled(width, height, *boxes):
    frame = np.zeros((height, width, 4), np.uint8)
    for left, top, right, bottom, colour in boxes:
        frame[top:bottom, left:right] = colour
    return frame


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, filled(4, 2, (0, 0, 2, 2, RED), (2, 0, 4, 2, BLUE), (0, 0, 1, 1, BLUE))),
        ({"size": "400x"}, filled(400, 200, (0, 0, 200, 200, RED), (200, 0, 400, 200, BLUE), (0, 0, 100, 100, BLUE))),
        ({"size": "40x60"}, filled(40, 60, (0, 0, 20, 60, RED), (20, 0, 40, 60, BLUE), (0, 0, 10, 30, BLUE))),
        (
            {"size": "40x60", "fit": "contain"},
            filled(40, 60, (0, 20, 20, 40, RED), (20, 20, 40, 40, BLUE), (0, 20, 10, 30, BLUE)),
        ),
        (
            {"size": "50x40", "fit": "cover"},
            filled(50, 40, (0, 0, 25, 40, RED), (25, 0, 50, 40, BLUE), (0, 0, 5, 20, BLUE)),
        ),
    ],
)
def test_it_is_drawn_sharp_at_any_size(read, keys, expected):
    np.testing.assert_array_equal(read(svg(HALVES + '<rect width="1" height="1" fill="blue"/>'), **keys), expected)


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ('width="210mm" height="297mm"', (794, 1123)),
        ('width="1in" height="36pt" viewBox="0 0 1 1"', (96, 48)),
        ('width="2.54cm" viewBox="5,5,30,10"', (96, 32)),
        ('width="100%" height="100%" viewBox="0 0 3e1 20"', (30, 20)),
        ('height="2em" viewBox="0 0 2 1"', (64, 32)),
    ],
)
def test_its_own_size(tmp_path, attributes, size):
    (path := tmp_path / "a.svg").write_text(svg(attributes=attributes))
    image = media.probe_image(path)
    assert (image.size, image.colorspace, image.premultiplied) == (size, "srgb", False)
    assert "pixel_aspect" not in image.tags


@pytest.mark.parametrize("box", ["0 0 1.5 0.6", "0 0 50000 20000"])
def test_the_other_side_follows_its_exact_shape(read, box):
    expected = filled(100, 40, (0, 0, 50, 40, RED), (50, 0, 100, 40, BLUE))
    np.testing.assert_array_equal(read(svg(attributes=f'viewBox="{box}"'), size="100x"), expected)


def test_a_view_box_of_another_shape_keeps_its_place_on_the_background(read):
    text = svg(attributes='width="4" height="4" viewBox="0 0 4 2" style="background-color: #0f0"')
    expected = filled(8, 16, (0, 0, 8, 16, (0, 255, 0, 255)), (0, 4, 4, 12, RED), (4, 4, 8, 12, BLUE))
    np.testing.assert_array_equal(read(text, size="8x16"), expected)


def test_alpha_is_straight_in_a_compressed_file_too(tmp_path):
    text = svg('<rect width="2" height="2" fill="#ff8000" opacity="0.5"/>')
    (path := tmp_path / "a.svgz").write_bytes(gzip.compress(text.encode()))
    np.testing.assert_allclose(media.read_image(path)[0][0, 1:3], [(255, 128, 0, 128), NOTHING], atol=1)


def test_text_shows_whatever_font_it_names(read):
    frame = read(svg('<text x="4" y="28" font-size="30" font-family="No Such Font">H</text>', 'viewBox="0 0 32 32"'))
    rows = np.flatnonzero(frame[..., 3].max(axis=1) > 128)
    assert rows[-1] == 27
    assert 19 <= len(rows) <= 23  # capitals are about 0.7 of the font's size


def test_embedded_pictures_are_drawn_and_linked_ones_are_never_fetched(read, tmp_path):
    PIL.Image.new("RGBA", (1, 1), RED).save(embedded := io.BytesIO(), "png")
    PIL.Image.new("RGBA", (1, 1), BLUE).save(tmp_path / "beside.png")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        links = [
            f"data:image/png;base64,{base64.b64encode(embedded.getvalue()).decode()}",
            url,
            tmp_path / "beside.png",
        ]
        images = "".join(f'<image x="{x}" width="1" height="1" l:href="{link}"/>' for x, link in enumerate(links))
        text = f'<!DOCTYPE svg SYSTEM "{url}">' + svg(f"<style>@import url({url});</style>{images}")
        with pytest.warns(CrossframeWarning, match=f"links to '{url}', which is left out"):
            np.testing.assert_array_equal(read(text), filled(4, 2, (0, 0, 1, 1, RED)))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_pattern_takes_drawings_only_if_it_names_them(tmp_path):
    PIL.Image.new("RGB", (4, 2)).save(tmp_path / "photo.png")
    for number, colour in enumerate(("red", "blue")):
        (tmp_path / f"{number}.svg").write_text(svg(f'<rect width="4" height="2" fill="{colour}"/>'))
    assert [tuple(frame[0, 0]) for frame, _ in media.iter_frames(tmp_path / "*.svg")] == [RED, BLUE]
    assert len(list(media.iter_frames(tmp_path))) == 1


RING = "".join(f'<mask id="m{n}"><rect width="4" height="2" mask="url(#m{(n + 1) % 3})"/></mask>' for n in range(3))
BAD = {
    "mismatched tag: line 2": svg("\n<g>"),
    "outermost element is <html>": "<html/>",
    "unknown encoding": '<?xml version="1.0" encoding="none"?>' + svg(),
    "undefined entity": '<!DOCTYPE svg [<!ENTITY e SYSTEM "other.xml">]>' + svg("&e;"),
    "neither a viewBox nor a width": svg(attributes='width="10"'),
    "its size is 0 by 5": svg(attributes='width="0" height="5"'),
    "(?s)50000x20000.*smaller `size`": svg(attributes='viewBox="0 0 50000 20000"'),
    "nested at most 100 deep": svg("<g>" * 100 + "</g>" * 100),
    "at most 32 MiB": svg(" " * (32 << 20)),
    "resvg cannot draw it": svg(RING + '<rect width="4" height="2" mask="url(#m0)"/>'),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(read, message):
    with pytest.raises(PipelineError, match=message) as caught:
        read(BAD[message])
    assert "logo.svg" in str(caught.value)
