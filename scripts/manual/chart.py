"""The chart of the round trip."""

from . import DOCS


def pages() -> dict[str, str]:
    return {"images/round_trip.svg": chart()}


def chart() -> str:
    """Bars for the 1080p round trip, from the figures in docs/performance.md."""
    rows = [line.split(" | ") for line in (DOCS / "performance.md").read_text("utf-8").split("\n")]
    ours = [row for row in rows if row[0] == "| Round trip, 1080p"]
    times = {"Crossframe, from YAML": ours[0][1], **{row[2].replace("`", ""): row[3] for row in ours}}
    bars = sorted((float(time), name) for name, time in times.items())
    title = "Shader, kernel, shader at 1080p on an H100: microseconds a frame"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{56 + 34 * len(bars)}"',
        ' font-family="sans-serif" font-size="14"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="26" font-weight="bold">{title}</text>',
    ]
    for row, (time, name) in enumerate(bars):
        top, width = 44 + 34 * row, round(420 * time / bars[-1][0])
        colour = "#1f6feb" if name.startswith("Crossframe") else "#a8b1bb"
        lines += [
            f'<text x="220" y="{top + 17}" text-anchor="end">{name}</text>',
            f'<rect x="230" y="{top}" width="{width}" height="24" fill="{colour}"/>',
            f'<text x="{236 + width}" y="{top + 17}">{time:.0f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
