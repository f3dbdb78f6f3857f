"""An edit changes only its own text."""

import copy
import difflib
import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from crossframe.spec.yaml import parse
from crossframe_studio.editing.graph_edits import GraphText
from crossframe_studio.editing.lines import as_bytes, as_text, merge
from crossframe_studio.messages import Refusal
from support import ROOT

HAND_WRITTEN = """\
%YAML 1.2
---
# A comment at the top.
size: 64x36   # small
x-soft: &soft {type: blur, sigma: 0.50}

nodes:
  # The sources.
  sky:   {type: gradient, colors: ['#000', "#fff"]}   # two colours
  title:
    type: text  # words
    text: 'It''s'
    position:
    - 10   # across
    - 20
    opacity: {expr: stats.mean * 2}

  stats: {type: statistics, input: sky}
  hazy: {<<: *soft, input: sky}
  code:
      type: shader
      code: |  # inline
          void mainImage(out vec4 o, vec2 p) {
              o = vec4(1);
          }
      params:
  both: {
    type: composite,  # over
    inputs: [hazy, title]
  }
tests:
  both: {frames: [0]}
# The end.
"""


def changes(edit, before=HAND_WRITTEN):
    text = GraphText(before)
    edit(text)
    lines = difflib.unified_diff(before.splitlines(), text.text.splitlines(), n=0, lineterm="")
    return [line for line in list(lines)[2:] if not line.startswith("@@")]


def added(edit, before=HAND_WRITTEN):
    return [line[1:] for line in changes(edit, before) if line[0] == "+"]


@pytest.mark.parametrize(
    ("key", "value", "lines"),
    [
        ("size", "32x18", ["size: 32x18   # small"]),
        ("fps", 24, ["fps: 24"]),
        ("nodes.title.text", "Hi: there", ["    text: 'Hi: there'"]),
        ("nodes.title.position", [15, 20], ["    - 15   # across"]),
        ("nodes.title.position", 3, ["    position: 3"]),
        ("nodes.title.color", "#ff0000", ['    color: "#ff0000"']),
        ("nodes.title.font", "0010", ['    font: "0010"']),
        ("nodes.title.text", "a\nb", ['    text: "a\\nb"']),
        ("nodes.title.font", "a\nb", ["    font: |-", "      a", "      b"]),
        ("nodes.hazy.sigma", 3, ["  hazy: {<<: *soft, input: sky, sigma: 3}"]),
        ("nodes.code.params.gain", 0.5, ["      params: {gain: 0.5}"]),
        ("nodes.both.mode", "add", ["    inputs: [hazy, title],", "    mode: add"]),
        ("nodes.new", {"type": "solid"}, ["  new: {type: solid}"]),
        ("nodes.code.code", "void main() {\n    o = vec4(1);\n}\n", ["          void main() {"]),
        ("nodes.hazy.sigma", 0.5, []),
    ],
)
def test_a_value_is_written_as_its_neighbours_are(key, value, lines):
    assert added(lambda text: text.set(key.split("."), value)) == lines


def test_a_node_that_is_an_alias_gets_a_key_of_its_own():
    before = "nodes:\n  a: &a {type: solid, color: red}\n  b: *a  # same\n"
    assert added(lambda text: text.set(("nodes", "b", "color"), "blue"), before) == [
        "  b: {<<: *a, color: blue}  # same"
    ]
    with pytest.raises(Refusal, match="anchor that other keys use"):
        GraphText(before).delete(["a"])
    assert added(lambda text: text.delete(["a", "b"]), before) == ["nodes: {}"]


def test_a_key_from_an_anchor_is_reset_without_touching_the_anchor():
    assert added(lambda text: text.unset(("nodes", "hazy", "sigma"))) == [
        "  hazy: {<<: *soft, input: sky, sigma: null}"
    ]


def test_a_new_name_reaches_links_expressions_and_tests():
    def rename(text):
        for old, new in (("sky", "back"), ("stats", "meter"), ("both", "final")):
            text.rename_node(old, new)

    assert added(rename) == [
        """  back:   {type: gradient, colors: ['#000', "#fff"]}   # two colours""",
        "    opacity: {expr: meter.mean * 2}",
        "  meter: {type: statistics, input: back}",
        "  hazy: {<<: *soft, input: back}",
        "  final: {",
        "  both: {frames: [0], node: final}",
    ]


def test_a_new_name_leaves_what_only_looks_like_a_link():
    before = """
        output: {main: max}
        nodes:
          max: {type: statistics}
          b: {type: text, text: {template: "max {{max}} {max.max:.2f}"}, opacity: {expr: "max(max.mean, 'max')"}}
          c: {type: write, input: max/inner.depth, audio_from: [b, max], path: max}
        tests: {b: {set: {max.path: x}}}
    """
    text = GraphText(textwrap.dedent(before))
    text.rename_node("max", "m")
    assert text.get("nodes", "b", "text", "template") == "max {{max}} {m.max:.2f}"
    assert text.get("nodes", "b", "opacity", "expr") == "max(m.mean, 'max')"
    assert text.node("c") == {"type": "write", "input": "m/inner.depth", "audio_from": ["b", "m"], "path": "max"}
    assert (text.get("output"), text.get("tests", "b", "set")) == ({"main": "m"}, {"m.path": "x"})


@pytest.mark.parametrize(
    ("name", "why"),
    [("sky", "already"), ("a.b", "dot"), ("", "empty"), ("my meter", "expression"), ("time", "expression")],
)
def test_a_name_that_would_break_the_file_is_refused(name, why):
    with pytest.raises(Refusal, match=why):
        GraphText(HAND_WRITTEN).rename_node("stats", name)


def test_deleting_a_node_joins_its_neighbours():
    assert changes(lambda text: text.delete(["hazy"])) == [
        "-  hazy: {<<: *soft, input: sky}",
        "-    inputs: [hazy, title]",
        "+    inputs: [sky, title]",
    ]
    assert added(lambda text: text.delete(["title"])) == ["    inputs: [hazy]"]


def test_a_copy_has_its_original_s_comments_and_no_anchor():
    before = "nodes:\n  a: &a\n    type: solid  # plain\n    color: &red red\n  b: {type: blur, input: a}\n"
    assert added(lambda text: text.duplicate(["a", "b"]), before) == [
        "  a2:",
        "    type: solid  # plain",
        "    color: red",
        "  b2: {type: blur, input: a2}",
    ]


def test_wires_fill_a_node_s_inputs():
    text = GraphText("nodes:\n  a: {type: solid}\n  c: {type: composite, mode: add}\n  d: {type: blur, input: a}\n")
    text.wire("a", "c", None)
    assert "c: {type: composite, mode: add, input: a}" in text.text
    text.wire("d", "c", None)
    text.wire("d", "c", 0)
    assert "c: {type: composite, mode: add, inputs: [d, d]}" in text.text
    text.label("c", 1, "top")
    text.wire("a", "c", None)
    assert text.node("c")["inputs"] == {"0": "d", "top": "d", "a": "a"}
    with pytest.raises(Refusal, match="takes 2 to 3 inputs"):
        text.wire("a", "c", None)
    with pytest.raises(Refusal, match="takes no inputs"):
        text.wire("d", "a", None)
    text.wire("c", "d", None)
    assert text.node("d")["input"] == "c"


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_file_stays_json(indent):
    data = {"nodes": {"a": {"type": "solid", "color": "red"}, "b": {"type": "blur", "input": "a"}}}
    text = GraphText(json.dumps(data, indent=indent))
    text.set(("nodes", "c"), {"type": "blur", "input": "b"})
    text.unset(("nodes", "a", "color"))
    text.rename_node("b", "soft")
    text.wire("a", "c", None)
    text.set(("nodes", "c", "sigma"), {"expr": "time"})
    nodes = {"soft": data["nodes"]["b"], "c": {"type": "blur", "input": "a", "sigma": {"expr": "time"}}}
    assert json.loads(text.text) == {"nodes": {"a": {"type": "solid"}, **nodes}}


FILES = [HAND_WRITTEN, HAND_WRITTEN.rstrip(), "nodes:\n  a:\n    code: |\n      x\n      y\n"]
FILES += [(ROOT / "examples" / name).read_text("utf-8") for name in ("effects/title.yaml", "templates/reel.yaml")]
TEXTS = (
    st.text()
    | st.text("ab #:-'\"\n\t{}[],&*!|>%@`?1.e~\\", max_size=6)
    | st.sampled_from(["true", "1e3", "<<", "null"])
)
SCALARS = (
    TEXTS.filter(lambda text: "\xa0" not in text) | st.booleans() | st.integers(-999, 999) | st.floats(allow_nan=False)
)
KEYS = st.sampled_from(["a", "b c", "0.5", "x: y"])
VALUES = st.recursive(
    SCALARS, lambda it: st.lists(it, max_size=3) | st.dictionaries(KEYS, it, max_size=3), max_leaves=5
)


def places(value, key=()):
    for part, inner in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield (*key, part), value
        yield from places(inner, (*key, part))


def without_nulls(data):
    """A key that came through an anchor is taken out by setting it to null."""
    return {key: without_nulls(it) for key, it in data.items() if it is not None} if isinstance(data, dict) else data


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(FILES), st.data())
def test_random_edits_give_the_values_that_they_ask_for_and_change_no_other(before, data):
    text, wanted = GraphText(before), json.loads(json.dumps(parse(before, "")[0]))
    for _ in range(4):
        inside = [(key, holder) for key, holder in places(wanted) if key[0] == "nodes" and len(key) > 2]
        if not inside:
            break
        key, holder = data.draw(st.sampled_from(inside))
        action = data.draw(st.sampled_from(["set", "add", "remove"]))
        if action == "remove":
            text.remove(key)
            del holder[key[-1]]
        else:
            last = key[-1] if action == "set" else data.draw(KEYS) if isinstance(holder, dict) else len(holder)
            text.set((*key[:-1], last), value := data.draw(VALUES))
            holder.append(None) if last == len(holder) and isinstance(holder, list) else None
            holder[last] = copy.deepcopy(value)
        assert without_nulls(parse(text.text, "")[0]) == without_nulls(wanted)
        YAML(typ="safe").compose(text.text)
    assert [line for line in before.splitlines() if line.startswith("#")] == [
        line for line in text.text.splitlines() if line.startswith("#")
    ]


LINES = st.lists(
    st.sampled_from([b"a", b"b", b"caf\xe9", b"\xc3\xa9", b"\n", b"\r\n", b"\r", b"\x0c", b"\xef\xbb\xbf"])
)


@settings(derandomize=True)
@given(LINES.map(b"".join))
def test_opening_and_saving_changes_no_byte(content):
    assert as_bytes(as_text(content), content) == content


def test_lines_that_are_not_edited_keep_their_bytes():
    before = b"\xef\xbb\xbfone\r\n// caf\xe9\nthree\r\nend"
    assert as_bytes(as_text(before).replace("three", "3\nfour"), before) == before.replace(b"three", b"3\r\nfour")


@pytest.mark.parametrize(
    ("mine", "theirs", "merged"),
    [
        ("A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"),
        ("a\nb\nc\nd\n", "b\nc\n", "b\nc\nd\n"),
        ("a\nX\nc\n", "a\nX\nc\n", "a\nX\nc\n"),
        ("a\nb\nc", "A\nb\nc\n", "A\nb\nc"),
    ],
)
def test_edits_of_different_lines_merge(mine, theirs, merged):
    assert merge("a\nb\nc\n", mine, theirs) == (merged, False)


def test_a_clash_shows_both_sides():
    marked = "a\n<<<<<<< in this editor\nmine\n=======\ntheirs\n>>>>>>> in the file\nc\n"
    assert merge("a\nb\nc\n", "a\nmine\nc\n", "a\ntheirs\nc\n") == (marked, True)


@settings(derandomize=True, max_examples=300)
@given(
    *[
        st.lists(st.sampled_from(["a", "b", "c", "d", own, f"{own}2"]), max_size=6)
        for own in ("base", "mine", "theirs")
    ],
    st.booleans(),
)
def test_a_merge_loses_no_line_that_either_side_has_written(base, mine, theirs, ends):
    merged, _ = merge(*("\n".join(lines) + "\n" * ends for lines in (base, mine, theirs)))
    assert {*mine, *theirs} - {*base} <= set(merged.split("\n"))


CODE_THEN_COMMENTS = """\
nodes:
  a: &bg {type: solid}  # keep dark
  s:
    type: shader
    code: |
      void main() {}
    params:
      gain: 0.5
      # gain: 0.8
  fx:
    type: adjust
    gain:
      expr: time

      # expr: sin(time)
  # The last.
  z: {<<: *bg, color: 'red'}
"""


def test_comments_inside_what_is_removed_go_with_it_and_never_into_code():
    def edit(text):
        text.unset(("nodes", "s", "params", "gain"))
        text.delete(["fx"])

    lines = CODE_THEN_COMMENTS.splitlines()
    assert changes(edit, CODE_THEN_COMMENTS) == [f"-{line}" for line in lines[6:15]]
    (text := GraphText(CODE_THEN_COMMENTS)).set(("nodes", "s", "opaque"), True)
    assert "      # gain: 0.8\n    opaque: true\n" in text.text


def test_a_change_that_would_reach_another_value_is_refused():
    text = GraphText("nodes:\n  a:\n    text: x\n    size: 4x4\n        # deep\n")
    with pytest.raises(Refusal, match="cannot be kept"):
        text.set(("nodes", "a", "size"), "two\nlines\n")


def test_names_that_look_like_numbers_keep_their_spelling():
    text = GraphText(
        "nodes:\n  01: {type: solid}\n  1.10: {type: solid}\n  cut: {type: sequence, inputs: [01, 1.10]}\n"
    )
    text.wire("01", "cut", None)
    assert 'inputs: [01, 1.10, "01"]' in text.text
    text.rename_node("01", "first")
    assert 'inputs: [first, 1.10, "first"]' in text.text


@pytest.mark.parametrize(
    ("before", "named", "shorter"),
    [
        ("\n    - a  # one\n    - b  # two", "\n      0: a  # one\n      top: b  # two", "\n    - a  # one"),
        (" [a,  # one\n      b]  # two", " {0: a,  # one\n      top: b}  # two", " [a,  # one\n      ]  # two"),
    ],
)
def test_a_list_s_comments_outlive_a_name_and_a_removal(before, named, shorter):
    head = "nodes:\n  c:\n    type: composite\n    inputs:"
    (text := GraphText(f"{head}{before}\n")).label("c", 1, "top")
    assert text.text == f"{head}{named}\n"
    (text := GraphText(f"{head}{before}\n")).set(("nodes", "c", "inputs"), ["a"])
    assert text.text == f"{head}{shorter}\n"


def test_a_letter_that_is_not_utf_8_is_not_lost_by_an_edit_of_its_line():
    with pytest.raises(Refusal, match="Line 2 has a letter"):
        as_bytes(as_text(before := b"a\nx = 1 // caf\xe9\n").replace("1", "2"), before)
