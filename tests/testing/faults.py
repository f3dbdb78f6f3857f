"""Small deliberate faults, and the scenes that they are put into.

    python tests/testing/faults.py [PHOTO...]

prints the table in docs/reference/test-limits.md. Without arguments it uses the public-domain portrait
that comes with Matplotlib.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib import cbook
from matplotlib.testing.compare import compare_images
from matplotlib.testing.exceptions import ImageComparisonFailure
from PIL import Image, ImageDraw

from crossframe.testing import compare

PORTRAIT = Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
PYTEST_MPL_TOLERANCE = 2


def photograph(path, size, index=0):
    """A photograph with a see-through corner, across which a small patch travels."""
    picture = Image.open(path).convert("RGBA").resize(size, Image.Resampling.LANCZOS)
    picture.paste(picture.crop((0, 0, 16, 16)), (size[0] // 2 + 2 * index, size[1] // 2))
    return _see_through_corner(np.array(picture))


def graphics(size, index=0):
    """Flat shapes in middle tones, of which a small one travels."""
    width, height = size
    picture = Image.new("RGBA", size, (100, 105, 115, 255))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((width // 10, height // 8, width // 4, height // 3), (120, 60, 40))
    pen.ellipse((width // 2, height // 2, width // 2 + height // 6, height // 2 + height // 6), (70, 120, 90))
    pen.rectangle((width // 3 + 2 * index, height // 2, width // 3 + 2 * index + 16, height // 2 + 16), (60, 70, 124))
    return _see_through_corner(np.array(picture))


def _see_through_corner(frame):
    frame[-16:, -16:, 3] = 128
    return frame


def _colour(frame, change):
    result = frame.copy()
    result[..., :3] = np.rint(np.clip(change(frame[..., :3].astype(np.float32)), 0, 255))
    return result


def _block(frame, rng, side, change):
    y, x = (rng.integers(length - side) for length in frame.shape[:2])
    frame = frame.copy()
    frame[y : y + side, x : x + side, :3] = change(frame[y : y + side, x : x + side, :3].astype(int))
    return frame


def _nan(frame, rng):
    frame = frame / np.float32(255)
    frame[rng.integers(frame.shape[0]), rng.integers(frame.shape[1]), rng.integers(3)] = np.nan
    return frame


# Each takes the right frame, the one before it, and a random generator.
FAULTS = {
    "Shift of one pixel": lambda frame, _, rng: np.concatenate([frame[:, :1], frame[:, :-1]], axis=1),
    "Upside down": lambda frame, _, rng: frame[::-1],
    "Red and blue swapped": lambda frame, _, rng: frame[..., [2, 1, 0, 3]],
    "Gain of 2%": lambda frame, _, rng: _colour(frame, lambda v: v * 1.02),
    "Gamma of 1.05": lambda frame, _, rng: _colour(frame, lambda v: 255 * (v / 255) ** 1.05),
    "Alpha lost": lambda frame, _, rng: np.maximum(frame, np.array([0, 0, 0, 255], np.uint8)),
    "One frame late": lambda frame, before, rng: before,
    "16x16 magenta block": lambda frame, _, rng: _block(frame, rng, 16, lambda v: (255, 0, 255)),
    "3x3 block, wrong by 4/255": lambda frame, _, rng: _block(frame, rng, 3, lambda v: np.where(v > 9, v - 4, v + 4)),
    "One NaN": lambda frame, _, rng: _nan(frame, rng),
}
HARMLESS = {
    "Noise of 1/255": lambda frame, _, rng: _colour(frame, lambda v: v + rng.integers(-1, 2, v.shape)),
    "Every value 1/255 lower": lambda frame, _, rng: _colour(frame, lambda v: v - 1),
}


def matplotlib_passes(actual, expected):
    """pytest-mpl's default rule: Matplotlib's own comparison of two PNG files. A PNG holds NaN as 0."""
    if actual.dtype != np.uint8:
        actual = np.rint(np.nan_to_num(actual) * 255).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.png" for name in ("expected", "actual")]
        for path, frame in zip(paths, (expected, actual), strict=True):
            Image.fromarray(frame).save(path, compress_level=0)
        try:
            return compare_images(*paths, tol=PYTEST_MPL_TOLERANCE) is None
        except ImageComparisonFailure:
            return False


def main(photos, size=(1920, 1080)):
    scenes = [[photograph(path, size, index) for index in (1, 0)] for path in photos]
    scenes.append([graphics(size, index) for index in (1, 0)])

    def verdicts(passed):
        on_photos = {True: "passes", False: "fails"}[passed[0]] if len(set(passed[:-1])) == 1 else "mixed"
        return [on_photos, "passes" if passed[-1] else "fails"]

    print("| Change | Crossframe: photograph | flat graphics | pytest-mpl: photograph | flat graphics |")
    print("|---|---|---|---|---|")
    for name, fault in (FAULTS | HARMLESS).items():
        pairs = [(fault(frame, before, np.random.default_rng(4)), frame) for frame, before in scenes]
        ours, theirs = ([bool(judge(*pair)) for pair in pairs] for judge in (compare, matplotlib_passes))
        wrong = "passes" if name in FAULTS else "fails"
        cells = [f"**{cell}**" if cell in (wrong, "mixed") else cell for cell in verdicts(ours) + verdicts(theirs)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [PORTRAIT])
