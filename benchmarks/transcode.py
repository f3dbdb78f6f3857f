"""With no GPU: a plain transcode beside ffmpeg's, and peak memory for a long render beside a short one."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import crossframe
from crossframe.media import iter_frames
from harness import Row, Unavailable, medians

FRAMES = 149


def ffmpeg(*arguments: object) -> str:
    command = ["ffmpeg", "-y", "-nostdin", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def make_clip(path: Path, size: str) -> Path:
    sources = "-f", "lavfi", "-i", f"testsrc2={size}:30000/1001,noise=alls=6", "-f", "lavfi", "-i", "sine"
    ffmpeg(*sources, "-frames:v", FRAMES, "-shortest", "-preset", "veryfast", "-colorspace", "bt709", path)
    return path


def spec(clip: Path, out: Path, preset: str, **settings: object) -> dict[str, object]:
    nodes = {
        "clip": {"type": "read", "path": str(clip), "loop": bool(settings)},
        "out": {"type": "write", "input": "clip", "path": str(out), "options": {"preset": preset, "crf": 18}},
    }
    return {**settings, "nodes": nodes}


def transcode(clip: Path, folder: Path, preset: str, at_least: float | None) -> Row:
    ours, theirs = folder / "ours.mp4", folder / "theirs.mp4"

    def with_ffmpeg() -> float:
        """`-benchmark` reports the time from when the files are open."""
        through_rgba = "format=rgba,scale=out_color_matrix=bt709:out_range=tv,format=yuv420p"
        settings = "-c:v", "libx264", "-preset", preset, "-crf", 18, "-colorspace", "bt709", "-c:a", "copy"
        log = ffmpeg("-benchmark", "-i", clip, "-vf", through_rgba, *settings, "-movflags", "+faststart", theirs)
        return float(re.findall(r"rtime=([\d.]+)s", log)[-1])

    with crossframe.open_pipeline(spec(clip, ours, preset), device="cpu") as pipeline:
        taken = medians({"ours": lambda: pipeline.render().seconds, "ffmpeg": with_ffmpeg}, rounds=2)
    errors = [
        np.abs(a.astype(np.int16) - b).mean() for (a, _), (b, _) in zip(*map(iter_frames, (ours, theirs)), strict=True)
    ]
    assert max(errors) < 4, f"the two files differ by {max(errors):.1f}"
    each = [taken[name] / len(errors) * 1e6 for name in ("ours", "ffmpeg")]
    return Row(f"Transcode, x264 `{preset}`, no GPU", "ffmpeg through RGBA", *each, at_least=at_least)


def peak_megabytes(clip: Path, folder: Path, frames: int) -> float:
    """The child reports its own peak: the one that `wait4` gives would start from this process's."""
    script = (
        "import crossframe, json, sys\n"
        "with crossframe.open_pipeline(json.loads(sys.argv[1]), device='cpu') as pipeline:\n"
        "    print(pipeline.render().frames, open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    settings = json.dumps(spec(clip, folder / "long.mp4", "ultrafast", frames=frames))
    done, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script, settings]).split())
    assert done == frames
    return kilobytes / 1024


def run() -> list[Row]:
    """The variable CLIP names a clip to use in place of the generated 720p one."""
    if not shutil.which("ffmpeg"):
        raise Unavailable("the ffmpeg program is not installed")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = Path(os.environ.get("CLIP") or make_clip(folder / "clip.mp4", "1280x720")).absolute()
        small = make_clip(folder / "small.mp4", "640x360")
        long, short = (peak_megabytes(small, folder, frames) for frames in (3000, 300))
        return [
            transcode(clip, folder, "medium", 1 / 1.25),
            transcode(clip, folder, "ultrafast", None),
            Row("Peak memory, 3,000 frames", "300 frames", long, short, "MiB", at_least=1 / 1.1),
        ]
