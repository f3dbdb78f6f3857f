"""The tutorial, and the project that `crossframe new` starts."""

import json
import re

import pytest

from crossframe.spec.yaml import parse
from manual import DOCS
from manual.reader import blocks_in
from support import cli, write
from tutorial import follow_tutorial


def test_the_tutorial(tmp_path):
    follow_tutorial(tmp_path)


def test_the_tutorial_shows_the_files_of_a_new_project(tmp_path):
    assert cli("new", tmp_path).exit_code == 0
    shown = {}
    for block in blocks_in((DOCS / "tutorial.md").read_text("utf-8")):
        if block.file_name:
            shown[block.file_name] = (shown[block.file_name] if block.is_continued else "") + block.text.split("\n", 1)[
                1
            ]
    shown["pipeline.yaml"] = shown.pop("mine.yaml").replace("out/mine", "out/lake")
    assert shown == {name: (tmp_path / name).read_text("utf-8") for name in shown}


def test_a_new_project_gives_editors_the_schema(tmp_path):
    result = cli("new", project := tmp_path / "deep" / "my project é")
    assert f"cd '{project}'" in result.stdout
    text = (project / "pipeline.yaml").read_text("utf-8")
    schema = (project / re.match(r"# yaml-language-server: \$schema=(\S+)\n", text)[1]).read_text("utf-8")
    assert schema == cli("nodes", "--schema").stdout
    assert set(parse(text, "pipeline.yaml")[0]) <= set(json.loads(schema)["properties"])
    assert "out/" in (project / ".gitignore").read_text("utf-8").split()


def test_a_folder_s_own_files_stay(tmp_path):
    own = [write(tmp_path / name, "mine") for name in (".gitignore", "notes.txt")]
    assert cli("new", tmp_path).exit_code == 0
    assert [path.read_text("utf-8") for path in own] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["pipeline.yaml", "clip.mp4", "crossframe.schema.json"])
def test_nothing_is_written_where_a_file_would_be_replaced(tmp_path, name):
    write(tmp_path / name, "mine")
    result = cli("new", tmp_path)
    assert result.exit_code == 2 and f"already has {name}" in result.stderr
    assert {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()} == {name: "mine"}


@pytest.mark.parametrize(
    ("folder", "cause"), [("file", "is a file"), ("file/below", "cannot write"), ("x" * 300, "long")]
)
def test_a_folder_that_cannot_be_made(tmp_path, folder, cause):
    write(tmp_path / "file", "mine")
    result = cli("new", tmp_path / folder)
    assert result.exit_code == 2 and cause in result.stderr
