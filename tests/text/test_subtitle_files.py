"""Reading SRT, WebVTT and ASS."""

import numpy as np
import pytest

from crossframe import CrossframeWarning, PipelineError
from crossframe_nodes.text._track import Track
from support import cli, render, write

SRT = "1\n00:00:01,000 --> 00:00:02,500\nOne\ntwo\n\n2\n00:00:03,000 --> 01:02:03,004\n42\n"
SAID = [(1000, 2500, "One\ntwo"), (3000, 3723004, "42")]
ASS = "[Script Info]\n[V4+ Styles]\nFormat: Name, Fontsize\nStyle: Default,20\n[Events]\nFormat: Start, End, Text\n"
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

NOTE from 00:01.000
to the end

first cue
00:01.000 --> 00:02.500 align:start position:0%
\x20
<v Ann>One<00:00:01.500><c> </c>
two</v>

NOTE 2

00:03.000 --> 01:02:03.004
42
"""


def said(tmp_path, content, name="a.srt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    cues = Track(tmp_path / name, (384, 288)).cues
    return [(cue.start, cue.end, "".join(text for text, _ in cue.spans).replace(" \n", "\n")) for cue in cues]


@pytest.mark.parametrize(
    "content",
    [
        SRT,
        "\ufeff" + SRT.replace("\n", "\r\n"),
        SRT.replace("\n", "\r"),
        SRT.replace("\n", "\r\r\n").replace("42", "<i>42</i>"),
        SRT.rstrip(),
        "\n\n" + SRT.replace("\n", " \t\n") + "\n\n",
        SRT.replace("\n\n", "\n"),
        SRT.replace(",", ".").replace(" --> ", "-->"),
        SRT.replace("1\n00", "00").replace("\n2\n", "\n"),
        SRT.replace("02,500", "02,5  X1:10 X2:20").replace("00:00:01,000", "0:00:01"),
        SRT[SRT.index("2\n00") :] + "\n\ufeff" + SRT[: SRT.index("2\n00")],
        VTT,
        ASS + "Dialogue: 0:00:01.00,0:00:02.50,One\\Ntwo{note}\nComment: x\nDialogue: 0:00:03.00,1:02:03.004,42",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert said(tmp_path, content) == SAID


@pytest.mark.parametrize("suffix", ["srt", "vtt", "ass", "ssa"])
def test_what_pysubs2_writes(tmp_path, suffix):
    pysubs2, rng = pytest.importorskip("pysubs2"), np.random.default_rng(0)
    words = ["Łukasz,", "שלום", "12", "10:30 - 11:30", "a --> b", "NOTE", "[Events]", "- Hi:"]
    starts = np.sort(rng.choice(3_000_000, 60, replace=False)).tolist()
    cues = [(10 * at, 10 * at + 1230, "\n".join(rng.choice(words, rng.integers(1, 4)))) for at in starts]
    file = pysubs2.SSAFile()
    file.extend(pysubs2.SSAEvent(start, end, text.replace("\n", "\\N")) for start, end, text in cues)
    assert said(tmp_path, file.to_string(suffix), f"a.{suffix}") == cues


def test_brackets_that_are_no_tags_are_text(tmp_path):
    text = "a < b, <John> {x} R&D &copy 100% ${y}"
    assert said(tmp_path, SRT.replace("42", f"{text} &lt;i&gt;"))[1][2] == f"{text} <i>"


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (SRT.replace("00:00:03,000", "00:00:63,000"), 7, "'00:00:63,000' is no time"),
        (SRT.replace("00:00:03,000", "00:00:O3,000"), 7, "is no time"),
        (SRT.replace("00:00:03,000", "-00:00:03,000"), 7, "is no time"),
        (SRT.replace("03,004", "03,0045"), 7, "is no time"),
        (SRT.replace(" 01:02:03,004", ""), 7, "'' is no time"),
        (SRT.replace("02,500", "00,500"), 2, "ends at 00:00:00,500, before it starts"),
        (SRT.replace("--> 01", "-> 01"), 7, "expected a cue's times"),
        (SRT.replace("--> 01", "01"), 7, "expected a cue's times"),
        (SRT.replace("00:00:03,000 --> 01:02:03,004", "soon"), 7, "expected a cue's times, but found 'soon'"),
        (SRT.replace("00:00:01,000 --> 00:00:02,500", "1 --> 2"), 2, "expected a cue's times"),
        (SRT + "\n3", 10, "expected a cue's times"),
        ("{0}{25}Another format\n", 1, "must be SRT, WebVTT or ASS"),
        (VTT.replace("00:03.000 -->", "00:03.000"), 18, "expected a cue's times"),
        (VTT.replace("00:03.000", "3.000"), 18, "'3.000' is no time"),
        (ASS + "Dialogue: 0:00:01.00,0:61:00.00,a", 7, "'0:61:00.00' is no time"),
        (ASS + "Dialogue: 0:00:02.00,0:00:01.00,a", 7, "before it starts"),
        (ASS + "Dialogue: 0:00:01.00", 7, "has 1 values, but its `Format:` has 3"),
        (ASS + "Dialogue 0:00:01.00,0:00:02.00,a", 7, "no colon"),
        (ASS + "Dialogue: 0:00:01.00,0:00:02.00,{\\pos(1)}a", 7, r"\\pos cannot take '\(1\)'"),
        (ASS.replace("20", "nan"), 4, "'nan' is no valid fontsize"),
        (SRT.replace("two", "thé").encode("cp1252"), 4, "not UTF-8.*\n.*Save it again"),
        (SRT.encode("utf-16"), 1, "not UTF-8"),
        (SRT + "a" * 20_000, 7, "the limit is 20,000"),
        ("00:00:01,000 --> 00:00:02,000\na\n\n" * 101, 301, "more than 100 cues are up at once"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_fault_is_named_with_its_line(tmp_path, content, line, cause):
    with pytest.raises(PipelineError, match=rf"(?s)a\.srt:{line}: .*{cause}"):
        said(tmp_path, content)


def test_a_huge_file_is_refused(tmp_path):
    with pytest.raises(PipelineError, match="the limit for subtitles is 8 MiB"):
        said(tmp_path, bytes((8 << 20) + 1))


def test_the_command_names_the_subtitle_file_and_the_node(tmp_path):
    write(tmp_path / "a.srt", SRT.replace("02,500", "02;500"))
    pipeline = "nodes:\n  cues: {type: subtitles, file: a.srt}\n  out: {type: write, input: cues, path: out.png}"
    result = cli("render", write(tmp_path / "p.yaml", pipeline))
    assert result.exit_code == 2
    assert "a.srt:2: node 'cues': '00:00:02;500' is no time" in result.stderr


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("", "the file has no cue"),
        (ASS + "Dialogue: 0:00:00.00,0:00:02.00,{\\fad(1,2)\\p1}m 0 0 l 9 9{\\p0}a", r":7: .*not applied: \\fad, \\p"),
        (ASS + "Dialogue: 0:00:00.00,0:00:02.00,{\\fnNo Such}a", ":7: .*the font 'No Such' is not installed"),
        ("WEBVTT\n\n00:00.000 --> 00:02.000 line:0\na", ":3: .*not applied: the cue setting `line`"),
    ],
    ids=["empty", "tags", "font", "settings"],
)
def test_what_is_not_shown_as_written_gets_a_warning(tmp_path, content, warning):
    file = write(tmp_path / ("a.vtt" if content.startswith("WEBVTT") else "a.ass"), content)
    with pytest.warns(CrossframeWarning, match=warning):
        render({"out": {"type": "subtitles", "file": str(file)}}, "out")
