"""Expressions and YAML are read whole, and input that would take hours or all the memory is answered or refused."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossframe import PipelineError
from crossframe.spec import yaml
from crossframe.spec.expression import Expression, Template
from crossframe.spec.names import Names
from support import cli, write

LINKS = {"word": "%9999999999d", "words": np.array(["ab", "cd"]), "row": np.ones(4096), "ids": np.array([9, 10**15])}
LINKS["sound"] = np.full(48_000, 0.5)
NODES = "nodes:\n  n: {type: solid}\n  out: {type: discard, input: n}\n"
LONG = 300_000


def value(text, frame=3):
    return Expression(text, Names(LINKS))(0.5, frame, LINKS)


def short(text):
    return str(text)[:20]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame = 30", "is an assignment"),
        ("frame += 1", "is an assignment"),
        ("a = 2; a * frame", "is an assignment"),
        ("frame; 2", "several statements"),
        ("frame\n+ 2", "several statements"),
        ("if frame: 2", "gives no value"),
        ("# frame", "gives no value"),
        ("0,5 * frame", "Decimals take a point"),
        ("math.sin(time)", "functions stand alone"),
        ("row[0].repeat(9999)", "functions stand alone"),
    ],
)
def test_text_that_is_not_one_expression_is_refused(text, cause):
    with pytest.raises(PipelineError, match=cause):
        value(text)


@pytest.mark.parametrize(
    "text",
    [
        "3999999^3999999",
        "9^9^9",
        "(9^9999)^9999",
        "9.5^9999",
        "9^9999 * 9^9999",
        "mix(0, 9^9999, 9^9999)",
        "word * 1000000000000",
        "1000000000000 * words[0]",
        "word * ids[1]",
        "word % 1",
        "fract(word)",
        "'%.9999999999f' % 1",
        "f'{1:9999999999}'",
        "f'{1:{9^11}}'",
        "'x'.center(9^11)",
        "word.zfill(ids[1])",
        "frame.to_bytes(length=9^11)",
        "row[None].T ^ row[:99]",
        "max(0, 9^11, key='x'.center)",
        "-" * 9000 + "1",
        "1+" * 4000 + "1",
        "1+" * LONG + "1",
    ],
    ids=short,
)
def test_an_expression_past_the_limits_is_refused(text):
    with pytest.raises(PipelineError, match=r"the limit|too large|format is wrong|be called|too deeply|at most"):
        value(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("round(frame, -999999999999)", 0),
        ("round(1250.0 + frame, -2)", 1300),
        ("1^(9^999) + 0^(9^999) + (-1)^(9^999)", 0),
        ("25000000^0.5", 5000),
        ("ids[0]^20 / 9^19", 9),
        ("(frame\n + 2)  # a note", 5),
        ("len('a^b') + 2^3", 11),
        ("len(row) + len(word * 2)", 4120),
        ("sum(sound^2)", 12_000),
        ("min((row[0] - 1)^-1, 7)", 7),
    ],
)
def test_an_expression_within_them_is_right(text, expected):
    assert value(text) == expected


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.integers(-999, 999), st.integers(0, 3000))
def test_whole_powers_are_exact(base, frame):
    assert value(f"({base})^frame % 1009", frame) == pow(base, frame, 1009)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{9^9^9}", "the limit"),
        ("{row:999}" * 3000, "the limit"),
        ("{1}" * LONG, "at most"),
        ("{frame = 3}", "is an assignment"),
        ("{sin}", "needs brackets"),
    ],
    ids=short,
)
def test_a_template_is_held_to_the_same(text, cause):
    with pytest.raises(PipelineError, match=cause):
        Template(text, Names(LINKS))(0.0, 0, LINKS)


def test_a_template_may_call_the_methods_of_text():
    assert Template("{' / '.join(words)} {('%d' % frame).zfill(3)}", Names(LINKS))(0.0, 7, LINKS) == "ab / cd 007"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NODES + "x-a: " + "#" * LONG, None),
        (NODES + "x-a: " + "1" * LONG + "x", None),
        (NODES.replace("solid", f"read, path: '{'[' * LONG}'"), "longer than 4095 bytes"),
        (NODES.replace("solid", f"read, path: '{'#' * LONG}'"), "longer than 4095 bytes"),
        (f"x-a: &a {'a' * 9999}\nx-b: &b [{'*a,' * 99}]\nx-c: [{'*b,' * 99}]\n{NODES}", "16777216 characters"),
        (NODES + 'x-a: "\\UFFFFFFFF"', "not valid YAML"),
    ],
    ids=range(6),
)
def test_long_yaml_is_read_or_refused(tmp_path, text, cause):
    result = cli("plan", write(tmp_path / "p.yaml", text))
    assert result.exit_code == (2 if cause else 0)
    assert (cause or "") in result.stderr


def test_an_emoji_as_json_spells_it_is_one_character():
    assert yaml.parse(json.dumps({"text": "\N{GRINNING FACE}"}), "p.yaml")[0] == {"text": "\N{GRINNING FACE}"}


def test_a_space_before_the_first_key_is_named_as_the_cause():
    with pytest.raises(PipelineError, match="first key must line up"):
        yaml.parse(" size: 4x4\n" + NODES, "p.yaml")
