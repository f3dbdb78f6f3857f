"""Saving, undoing, and changes from outside."""

import asyncio
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossframe.limits import MAX_FILE_BYTES
from crossframe_studio.editing.files import Change, Files
from crossframe_studio.editing.graph_edits import GraphText
from crossframe_studio.editing.lines import as_text
from crossframe_studio.messages import Refusal
from crossframe_studio.server.editor import Editor

PIPELINE = """\
# Café
x-soft: &soft {type: blur, sigma: 0.50}
nodes:
  sky:  {type: gradient, colors: ['#000', "#fff"]}   # two colours
  title:
    type: text
    text: Hi   # words
  hazy: {<<: *soft, input: sky}
  both: {type: composite, inputs: [hazy, title]}
"""
SAVED_AS = [
    PIPELINE.encode(),
    PIPELINE.rstrip().encode("utf-8-sig"),
    PIPELINE.replace("\n", "\r\n").encode(),
    PIPELINE.replace("\n", "\r\n", 3).encode(),
]


def open_editor(folder, content=SAVED_AS[0]):
    async def accept(*wire):
        return None

    (folder / "p.yaml").write_bytes(content)
    files = Files(folder / "p.yaml")
    files.text(files.pipeline)
    return Editor(files, lambda graph: files.pipeline, accept), files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def random_edit(editor, files, draw):
    text = as_text(files.pipeline.read_bytes())
    node = st.sampled_from(list(GraphText(text).nodes) or ["gone"])
    edits = [
        lambda: editor.do_set("", ["nodes", draw(node), "sigma"], draw(st.integers(0, 3) | st.none())),
        lambda: editor.do_set(
            "", ["nodes", draw(node), "params", "a"], typed=draw(st.sampled_from(["[1, 2]", "#f00"]))
        ),
        lambda: asyncio.run(editor.do_add("", draw(st.sampled_from(["blur", "shader", "kernel"])), draw(node))),
        lambda: asyncio.run(editor.do_wire("", draw(node), draw(node))),
        lambda: editor.do_label("", draw(node), 0, "named"),
        lambda: editor.do_rename("", draw(node), draw(st.sampled_from(["one", "two words", "3"]))),
        lambda: editor.do_duplicate("", [draw(node)]),
        lambda: editor.do_delete("", [draw(node)], []),
        lambda: editor.do_delete("", [], [{"node": draw(node), "key": ["input"]}]),
        lambda: editor.do_save("p.yaml", text, f"# more\n{text}"),
        lambda: (files.pipeline.write_bytes(files.pipeline.read_bytes() + b"\n# outside\n"), files.look()),
        editor.do_undo,
        editor.do_redo,
    ]
    draw(st.sampled_from(edits))()


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.sampled_from(SAVED_AS), st.data())
def test_random_edits_undone_give_back_the_same_bytes(content, data):
    with tempfile.TemporaryDirectory() as name:
        editor, files = open_editor(folder := Path(name), content)
        for _ in range(8):
            before = contents(folder)
            try:
                random_edit(editor, files, data.draw)
            except Refusal:
                assert contents(folder) == before
        edited, count = contents(folder), len(files.done)
        for _ in range(count):
            editor.do_undo()
        assert contents(folder) == {"p.yaml": content}
        for _ in range(count):
            editor.do_redo()
        assert contents(folder) == edited


@pytest.mark.parametrize("content", SAVED_AS)
def test_one_value_changes_only_its_own_bytes(tmp_path, content):
    editor, files = open_editor(tmp_path, content)
    editor.do_save("p.yaml", as_text(content), as_text(content))
    assert not files.done
    editor.do_set("", ["nodes", "title", "text"], "Ho")
    assert contents(tmp_path) == {"p.yaml": content.replace(b"Hi", b"Ho")}


def test_a_save_keeps_a_symlink_and_the_mode(tmp_path):
    (tmp_path / "real.yaml").touch(0o640)
    (tmp_path / "p.yaml").symlink_to("real.yaml")
    editor, _ = open_editor(tmp_path)
    editor.do_set("", ["fps"], 24)
    assert (tmp_path / "p.yaml").is_symlink()
    assert (tmp_path / "real.yaml").read_text("utf-8") == PIPELINE + "fps: 24\n"
    assert (tmp_path / "real.yaml").stat().st_mode & 0o777 == 0o640


def test_a_full_disk_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    editor, files = open_editor(tmp_path)
    calls = iter([False, True])

    def fsync(file):
        if next(calls):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(Refusal, match=r"Cannot save p\.yaml: No space left"):
        asyncio.run(editor.do_add("", "shader"))
    assert contents(tmp_path) == {"p.yaml": SAVED_AS[0]}
    assert not files.done


def test_a_change_from_outside_that_has_not_been_seen_is_not_overwritten(tmp_path):
    editor, _ = open_editor(tmp_path)
    (tmp_path / "p.yaml").write_text("nodes: {mine: {type: solid}}")
    with pytest.raises(Refusal, match="changed meanwhile"):
        editor.do_set("", ["fps"], 24)
    assert contents(tmp_path) == {"p.yaml": b"nodes: {mine: {type: solid}}"}


def test_a_file_that_an_editor_empties_while_it_saves_is_not_taken_for_empty(tmp_path):
    _, files = open_editor(tmp_path)
    files.pipeline.write_text("")
    assert not files.look()
    files.pipeline.write_text("nodes:")
    assert files.look()
    assert [change.before for change in files.done] == [{files.pipeline: SAVED_AS[0]}]
    files.pipeline.unlink()
    assert any(files.look() for _ in range(20))
    assert files.text(files.pipeline) is None


def test_a_save_merges_with_a_later_change_or_else_writes_nothing(tmp_path):
    editor, _ = open_editor(tmp_path)
    editor.do_set("", ["nodes", "title", "text"], "Ho")
    editor.do_save("p.yaml", PIPELINE, PIPELINE.replace("Café", "Bar"))
    both = PIPELINE.replace("Café", "Bar").replace("Hi", "Ho")
    assert (tmp_path / "p.yaml").read_text("utf-8") == both
    reply = editor.do_save("p.yaml", PIPELINE, PIPELINE.replace("Hi", "Hey"))
    assert (reply["clashes"], reply["base"], (tmp_path / "p.yaml").read_text("utf-8")) == (True, both, both)
    assert "text: Hey" in reply["text"] and "text: Ho" in reply["text"]
    with pytest.raises(Refusal, match="marks of a clash"):
        editor.do_save("p.yaml", both, reply["text"])


def test_a_baseline_that_has_gone_does_not_block_undo(tmp_path):
    editor, files = open_editor(tmp_path)
    editor.do_set("", ["fps"], 24)
    files.note(Change("accepting 'a'", {tmp_path / "0000.png": None}, {tmp_path / "0000.png": b"new"}))
    with pytest.raises(Refusal, match="Skipped accepting 'a'"):
        editor.do_undo()
    editor.do_undo()
    assert contents(tmp_path) == {"p.yaml": SAVED_AS[0]}


def test_nodes_that_are_no_mapping_are_not_overwritten(tmp_path):
    editor, _ = open_editor(tmp_path, b"nodes:\n  - type: solid\n")
    with pytest.raises(Refusal, match="Mend it"):
        asyncio.run(editor.do_add("", "solid"))


def test_a_variable_keeps_its_type_and_a_starting_point_keeps_comments(tmp_path):
    editor, files = open_editor(tmp_path, b"# Mine")
    editor.do_start("empty")
    editor.do_set("", ["vars", "amount"], 0.5)
    editor.do_set("", ["vars", "amount"], 2)
    lines = files.pipeline.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("# Mine", "vars: {amount: 2.0}")


def test_deleting_mends_a_sound_s_link_and_tells_of_a_test(tmp_path):
    nodes = b"nodes:\n  bed: {type: sound, input: song}\n  out: {type: write, audio_from: bed}\ntests: {bed: 3}\n"
    editor, files = open_editor(tmp_path, nodes)
    editor.do_rename("", "bed", "music")
    assert "The test 'bed'" in editor.do_delete("", ["music"], [])["remark"]
    assert "audio_from: song" in files.pipeline.read_text()


def test_a_new_node_s_file_replaces_none(tmp_path):
    editor, files = open_editor(tmp_path)
    (tmp_path / "shader.glsl").write_text("mine")
    asyncio.run(editor.do_add("", "shader", "sky"))
    assert GraphText(files.text(files.pipeline)).node("shader")["file"] == "shader_2.glsl"
    assert (tmp_path / "shader.glsl").read_text() == "mine"


def test_only_the_folder_and_named_files_can_be_reached(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (secret := tmp_path / "secret.py").write_text("mine")
    (folder / "link.py").symlink_to(secret)
    editor, files = open_editor(folder)
    for name in ("../secret.py", str(secret), "link.py", "sub/../../secret.py", "../project2/a", "a\0"):
        for command in (files.find, lambda file: editor.do_save(file, "mine", "yours")):
            with pytest.raises(Refusal, match="outside the pipeline's folder"):
                command(name)
    assert secret.read_text() == "mine"
    files.named = {secret}
    assert files.find("link.py") == secret


@pytest.mark.parametrize(
    ("content", "why"),
    [("a".encode("utf-16"), "UTF-16"), (b"a" * (MAX_FILE_BYTES + 1), "limit")],
    ids=["utf-16", "long"],
)
def test_what_is_no_text_is_not_opened(tmp_path, content, why):
    _, files = open_editor(tmp_path)
    (tmp_path / "a.glsl").write_bytes(content)
    with pytest.raises(Refusal, match=why):
        files.text(files.find("a.glsl"))
