"""Each recipe is run from the page's own text, on small files whose frames show their numbers."""

import ast
import json
import re
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

import crossframe
from live.pauses import MachinePaused, blaming_pauses
from live.peers import RATE, Played, Server, UdpSource, barcode, make_clip, number_in, publishing
from manual import DOCS
from manual.reader import Reader, blocks_in, sections
from media.clips import decode, make, yuv
from sound.sounds import sine

PAGE = (DOCS / "recipes.md").read_text("utf-8")
RECIPES = {heading: text for heading, text in sections("recipes.md").items() if blocks_in(text)}
TESTED = set()

FPS = 4
RED, BLUE, GREEN = (200, 30, 30), (30, 30, 200), (0x20, 0xB0, 0x40)

again_after_a_pause = pytest.mark.flaky(reruns=2, only_rerun=[MachinePaused.__name__])


def recipe(heading):
    """Says which recipe the test's `follow` runs."""
    TESTED.add(heading)
    return pytest.mark.parametrize("follow", [heading], indirect=True, ids=[""])


@pytest.fixture
def follow(request, tmp_path, monkeypatch):
    """Runs the recipe in the working directory, and gives what it prints.

    Only addresses may be replaced. The pipeline must cause no warning, unless it is live and may meet a busy machine.
    """
    monkeypatch.chdir(tmp_path)

    def follow(addresses=None):
        text = RECIPES[request.param]
        for address, stand_in in (addresses or {}).items():
            assert address in text
            text = text.replace(address, stand_in)
        printed = Reader(tmp_path).follow(text)
        assert addresses or not re.search(r"warning: \w+\.yaml", printed)
        return printed

    return follow


def clip(name="clip.mp4", seconds=1, fps=FPS, **keys):
    """By default 192x108, with a number above and `RED` below, and 1 kHz in the first fifth of each second."""
    make_clip(name, seconds, fps=fps, options={"qp": "4"}, **keys)


def flat(colour):
    return lambda number, width, height: np.full((height, width, 3), colour, np.uint8)


def pictures(path):
    return np.array([frame.to_ndarray(format="rgb24") for frame in decode(path)])


def numbers(frames):
    return [number_in(frame) for frame in frames]


def tones(path):
    """When each starts and ends. Slowed sound has a faint, short echo of each edge, which is left out."""
    return [(start, end) for start, end in Played(path).tones if end - start > 0.1]


def tone_starts(path):
    return [start for start, _ in tones(path)]


def assert_near(values, wanted, within=6):
    assert np.abs(np.asarray(values, float) - wanted).max() <= within


def bounds(mask):
    """Left, top, right and bottom."""
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def is_blue(picture):
    return picture[..., 2] > picture[..., 0].astype(int) + 85


def photo(path, colour, size, **options):
    Image.new("RGB", size, colour).save(path, quality=100, **options)


def test_every_recipe_has_a_test_and_is_in_the_index():
    assert set(RECIPES) == TESTED
    anchors = [heading.lower().replace(" ", "-") for heading in RECIPES]
    assert re.findall(r"\]\(#(.*?)\)", PAGE) == anchors


def test_every_block_is_a_command_or_a_file_that_its_recipe_uses():
    assert [block for text in RECIPES.values() for block in blocks_in(text)] == blocks_in(PAGE)
    for text in RECIPES.values():
        *files, command = blocks = blocks_in(text)
        assert command.language == "sh"
        for file in files:
            assert any(file.file_name in other.text for other in blocks if other is not file)


@recipe("Trim a video")
def test_trim(follow):
    clip(seconds=6)
    follow()
    assert numbers(pictures("out/trimmed.mp4")) == list(range(2 * FPS, 5 * FPS))
    assert tone_starts("out/trimmed.mp4") == pytest.approx([0, 1, 2], abs=0.03)


@recipe("Make slow motion")
def test_slow_motion(follow):
    clip(seconds=2)
    follow()
    played = Played("out/slow.mp4")
    assert played.numbers == [index // 2 for index in range(4 * FPS)]
    assert played.times == pytest.approx(np.arange(4 * FPS) / FPS)
    assert_near(tones("out/slow.mp4"), [(0, 0.4), (2, 2.4)], 0.06)


@recipe("Reverse a video")
def test_reverse(follow):
    clip(seconds=3)
    follow()
    assert numbers(pictures("out/reversed.mp4")) == list(range(3 * FPS))[::-1]
    assert tone_starts("out/reversed.mp4") == pytest.approx([0.8, 1.8, 2.8], abs=0.03)


@recipe("Join videos with a crossfade")
def test_join(follow):
    clip("first.mp4", 2, draw=flat(RED))
    clip("second.mp4", 2, fps=2 * FPS, size=(96, 54), draw=flat(BLUE))
    follow()
    frames = pictures("out/joined.mp4")
    assert frames.shape == (3 * FPS, 108, 192, 3)
    shares = (frames[:, 54, 96, 2] - 30.0) / 170
    assert_near(frames[:FPS], RED)
    assert_near(frames[2 * FPS :], BLUE)
    assert_near(np.diff(shares[FPS : 2 * FPS]), 1 / FPS, 0.07)


@recipe("Resize a video")
def test_resize(follow):
    clip()
    follow()
    frames = pictures("out/resized.mp4")
    assert frames.shape == (FPS, 640 * 108 // 192, 640, 3)
    assert numbers(frames) == list(range(FPS))


@recipe("Make a vertical video with blurred bars")
def test_vertical(follow):
    clip(fps=1, first=0b1111_1100_0000)  # the upper half is black on the left, and white on the right
    follow()
    (frame,) = pictures("out/vertical.mp4")
    assert frame.shape == (1920, 1080, 3)
    top = (1920 - 1080 * 108 // 192) // 2
    assert number_in(frame[top:-top]) == 0b1111_1100_0000
    assert_near(frame[-top + 100 :], RED)
    inside, bar = (np.count_nonzero(np.abs(frame[row, :, 1] - 127.5) < 87) for row in (top + 20, top - 20))
    assert inside < 8
    assert bar == pytest.approx(2 * 0.023 * 1920, rel=0.3)  # the middle 68% of an edge is two sigmas wide


@recipe("Put two videos side by side")
def test_side_by_side(follow):
    clip("first.mp4", fps=5)
    clip("second.mp4", fps=10, size=(96, 96), first=100, sound=False)
    follow()
    frames = pictures("out/pair.mp4")
    assert frames.shape == (30, 360, 640 + 360, 3)
    assert numbers(frames[:, :, :640]) == [index // 6 for index in range(30)]
    assert numbers(frames[:, :, 640:]) == [100 + index // 3 for index in range(30)]
    assert tone_starts("out/pair.mp4") == pytest.approx([0], abs=0.03)


@recipe("Make a picture in picture")
def test_picture_in_picture(follow):
    clip("first.mp4", 3, size=(320, 160))
    clip("second.mp4", size=(160, 80), sound=False, draw=flat(BLUE))
    follow()
    frames = pictures("out/inset.mp4")
    assert numbers(frames) == list(range(3 * FPS))
    assert [is_blue(frame).any() for frame in frames] == [False] * FPS + [True] * FPS + [False] * FPS
    assert_near(bounds(is_blue(frames[FPS])), (320 - 16 - 80, 160 - 8 - 40, 320 - 16, 160 - 8), 1)
    assert tone_starts("out/inset.mp4") == pytest.approx([0, 1, 2], abs=0.03)


@recipe("Add a logo or watermark")
def test_logo(follow):
    clip(size=(320, 160), draw=flat(RED))
    logo = Image.new("RGBA", (100, 100), BLUE)
    logo.paste((0, 255, 0, 0), (0, 50, 100, 100))
    logo.save("logo.png")
    follow()
    frames = pictures("out/branded.mp4")
    assert_near([bounds(is_blue(frame)) for frame in frames], [(320 - 16 - 48, 8, 320 - 16, 8 + 24)] * FPS, 1)
    assert_near(frames[:, 40:], RED)


@recipe("Burn in subtitles")
def test_subtitles(follow, tmp_path):
    clip(seconds=3, size=(320, 180), draw=flat(BLUE))
    (tmp_path / "clip.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHELLO THERE\n", encoding="utf-8")
    follow()
    letters = pictures("out/subtitled.mp4")[..., 0] > 128
    assert [frame.any() for frame in letters] == [False] * FPS + [True] * FPS + [False] * FPS
    left, top, right, bottom = bounds(letters[FPS])
    assert (left + right) / 2 == pytest.approx(160, abs=2)
    assert 0.8 * 180 < top < bottom <= 0.95 * 180 + 1


@recipe("Replace a green screen")
def test_green_screen(follow):
    def subject(number, width, height):
        picture = flat(GREEN)(number, width, height)
        picture[32:80, 64:128] = RED
        return picture

    clip("green_screen.mp4", draw=subject)
    photo("background.jpg", BLUE, (50, 50))
    follow()
    frames = pictures("out/keyed.mp4")
    assert frames.shape == (FPS, 108, 192, 3)
    assert_near(bounds(~is_blue(frames[0])), (64, 32, 128, 80), 1)
    assert_near(frames[:, 40:72, 72:120], RED)
    assert_near(frames[:, :24], BLUE)
    assert tone_starts("out/keyed.mp4") == pytest.approx([0], abs=0.03)


@recipe("Add background music")
def test_music(follow):
    clip(seconds=4)
    with av.open("song.mp3", "w") as song:
        stream = song.add_stream("mp3", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(sine(300, 1, rate=RATE)[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        song.mux(stream.encode(frame) + stream.encode())
    follow()
    with av.open("out/music.mp4") as video:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in video.decode(audio=0)])

    def amplitude(hertz, time):
        """Over the tenth of a second round `time`."""
        stretch = samples[round((time - 0.05) * RATE) :][: RATE // 10]
        return 2 * np.abs(np.fft.rfft(stretch)[hertz // 10]) / len(stretch)

    assert amplitude(1000, 1.1) == pytest.approx(0.5, rel=0.1)
    music = [amplitude(300, time) / (0.5 * 10 ** (-12 / 20)) for time in (0.5, 1.5, 2.5, 3.5)]
    assert music == pytest.approx([1, 1, 0.75, 0.25], rel=0.1)


@recipe("Convert HDR to SDR")
def test_hdr_to_sdr(follow):
    codes = np.array([200, 500, 721, 900])
    greys = [yuv((code, 512, 512), (64, 64), "yuv420p10le") for code in codes]
    make("hdr.mov", greys, color_trc=18, color_primaries=9, colorspace=9)
    follow()
    signal = (codes - 64) / 876  # HLG as ITU-R BT.2100 has it, on a display of 1,000 nits
    scene = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    light = 10 * scene**1.2
    mapped = light * (1 + light / 11.2**2) / (1 + light)
    assert_near(pictures("out/sdr.mp4")[:, 32, 32, 1], 255 * (1.055 * mapped ** (1 / 2.4) - 0.055), 3)
    with av.open("out/sdr.mp4") as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.color_trc, codec.color_primaries) == ("h264", "yuv420p", 1, 1)


@recipe("Apply a LUT")
def test_lut(follow, tmp_path):
    clip(draw=flat(RED))
    swapped = [f"{blue} {green} {red}" for blue, green, red in np.ndindex(2, 2, 2)]
    (tmp_path / "look.cube").write_text("\n".join(["LUT_3D_SIZE 2", *swapped]), encoding="utf-8")
    follow()
    assert_near(pictures("out/graded.mp4"), RED[::-1])


@recipe("Render a Shadertoy shader to video")
def test_shadertoy(follow):
    follow()
    frames = pictures("out/rings.mp4")
    assert frames.shape == (60, 360, 640, 3)
    radius = np.hypot(np.arange(640) + 0.5 - 320, 0.5) / 360
    wave = 0.5 + 0.5 * np.sin(20 * radius - 4 * np.arange(60)[:, None] / 30)
    assert np.abs(frames[:, 180] - 255 * wave[..., None] * (1, 0.6, 0.2)).mean() < 3


@recipe("Make a GIF")
def test_gif(follow):
    clip(seconds=4, fps=20)
    follow()
    with Image.open("out/clip.gif") as gif:
        assert (gif.size, gif.n_frames, gif.info["duration"], gif.info["loop"]) == ((480, 270), 20, 100, 0)
    assert numbers(pictures("out/clip.gif")) == list(range(20, 60, 2))


@recipe("Save a thumbnail")
def test_thumbnail(follow):
    clip(seconds=3)
    follow()
    with Image.open("out/thumbnail.jpg") as image:
        assert (image.size, number_in(np.array(image))) == ((320, 180), 2 * FPS)


@recipe("Extract frames as images")
def test_video_to_images(follow, tmp_path):
    clip()
    follow()
    paths = sorted(tmp_path.glob("out/frames/*"))
    assert [path.name for path in paths] == [f"{index:04}.png" for index in range(FPS)]
    assert numbers(np.array(Image.open(path)) for path in paths) == list(range(FPS))


@recipe("Make a video from images")
def test_images_to_video(follow, tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(8, 12):
        Image.fromarray(barcode(number, 192, 108)).save(f"frames/{number}.png")
    follow()
    played = Played("out/assembled.mp4")
    assert played.numbers == [8, 9, 10, 11]
    assert played.times == pytest.approx(np.arange(4) / 24)


@recipe("Resize a folder of photos")
def test_photos(follow, tmp_path):
    (tmp_path / "photos").mkdir()
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Ann"})
    photo("photos/wide.jpg", RED, (100, 50))
    photo("photos/turned.JPG", BLUE, (100, 80), exif=exif)
    follow()
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["turned.jpg", "wide.jpg"]
    with Image.open("out/wide.jpg") as wide, Image.open("out/turned.jpg") as turned:
        assert (wide.size, turned.size) == ((800, 400), (800, 1000))
        assert_near(wide, RED)
        assert_near(turned, BLUE)
        assert turned.getexif()[ExifTags.Base.Artist] == "Ann"


@recipe("Read frames as arrays in Python")
def test_frames_as_arrays(follow):
    clip(draw=lambda number, *size: flat(60 * number)(number, *size))
    printed = np.array(re.findall(r"^(\S+) s: (\d+)$", follow(), re.MULTILINE), float)
    assert printed[:, 0] == pytest.approx(np.arange(FPS) / FPS)
    assert printed[:, 1] == pytest.approx(60 * np.arange(FPS), abs=2)


@recipe("Run a Python function on every frame")
def test_a_function(follow):
    clip(draw=flat((230, 110, 20)))
    follow()
    assert_near(pictures("out/poster.mp4"), (255, 85, 0))


@pytest.mark.hub("facebook/detr-resnet-50")
@recipe("Detect objects in a video")
def test_detector(follow, tmp_path):
    street = Image.new("RGB", (320, 320), "skyblue")
    pen = ImageDraw.Draw(street)
    pen.rectangle((155, 140, 165, 320), "grey")
    pen.regular_polygon((160, 130, 87), 8, fill=RED, outline="white", width=4)  # 160 across its sides
    pen.text((160, 130), "STOP", "white", ImageFont.load_default(52), anchor="mm", stroke_width=1)
    clip(fps=1, size=street.size, draw=lambda *_: np.array(street))
    follow()
    ((*corners, score, kind),) = json.loads((tmp_path / "out/detected.jsonl").read_text("utf-8"))["boxes"]
    assert (kind, score > 0.9) == (13, True)  # COCO's stop sign
    assert_near(corners, (80, 50, 240, 210))
    drawn = np.abs(pictures("out/detected.mp4")[0] - np.array(street, int)).max(-1) > 50
    left, top, right, bottom = bounds(drawn)
    assert_near((left, right, bottom), (80, 240, 210))
    assert top < 45  # the tag


@recipe("Make a training set for PyTorch")
def test_training_set(follow, tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "photos").mkdir()
    for number in range(34):
        photo(f"photos/{'cat' if number % 2 else 'dog'}_{number:03}.jpg", RED, (40 + number, 50))
    batches = re.findall(r"^(\(.*\)) (\[.*\])$", follow(), re.MULTILINE)
    shapes, labels = zip(*(map(ast.literal_eval, batch) for batch in batches), strict=True)
    assert shapes == ((32, 3, 224, 224), (2, 3, 224, 224))
    assert sorted(labels[0] + labels[1]) == ["cat"] * 17 + ["dog"] * 17
    assert labels[0] != sorted(labels[0])
    with crossframe.open_pipeline("training.yaml") as pipeline:
        image = crossframe.to_numpy(pipeline.dataset("x")[0])
    assert_near(image.T, (np.divide(RED, 255) - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225), 0.05)


@again_after_a_pause
@recipe("Record a camera")
def test_camera(follow):
    """A busy machine drops frames, so this counts on none of them in particular."""
    clip(seconds=120, fps=5, gop=1, sound=False, size=(96, 64))
    with blaming_pauses(), UdpSource("clip.mp4") as camera:
        follow({"/dev/video0": camera.address})
        unmirrored = numbers(pictures("out/camera.mp4")[:, :, ::-1])
        assert unmirrored == sorted(unmirrored)
        assert unmirrored[0] < unmirrored[-1] < 120 * 5
        assert 3 < decode("out/camera.mp4")[-1].time < 5


@again_after_a_pause
@recipe("Restream RTSP to RTMP")
def test_restream(follow, tmp_path):
    clip(seconds=60, fps=10, gop=5, draw=flat(BLUE))
    with blaming_pauses(), ThreadPoolExecutor() as pool, Server(tmp_path) as server:
        source, target = server.address("rtsp", "stream"), server.address("rtmp", "live/show")
        with publishing("clip.mp4", source):
            server.wait_for("stream")
            run = pool.submit(
                follow, {"rtsp://camera.example/stream": source, "rtmp://server.example/live/show": target}
            )
            server.wait_for("live/show")
            sent = Played(target, 0.2, analyzeduration="100000")
        run.result()
        assert sorted(sent.codecs) == ["aac", "h264"]
        for picture in (sent.picture, pictures("out/show.mp4")[-1]):
            _, top, right, bottom = bounds(~is_blue(picture))
            assert_near((top, right), (0.05 * 108, 0.95 * 192), 2)
            assert_near(picture[bottom + 8 :], BLUE)
