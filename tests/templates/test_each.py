"""`crossframe render --each`."""

import json
import os

import numpy as np
import pytest
from PIL import Image

from crossframe.gl import Program
from support import cli, write

CARD = """
    vars: {first_name: Ann, level: 0.0}
    size: 2x2
    nodes:
      card: {type: solid, color: "${level}"}
      out: {type: write, input: card, path: "out/${first_name}.png"}
"""
LOOK = """
    vars: {file: a.jpg, lift: 0.2}
    nodes:
      photo: {type: read, path: "${file}"}
      look: {type: shader, input: photo, file: look.glsl, params: {lift: "${lift}"}}
      out: {type: write, input: look, path: "out/${file.name}", quality: 95}
"""
SHADER = """
    uniform float lift;
    void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0) + lift; }
"""
PEOPLE = "first_name,level\nBob,0.2\nZoë,1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "card.yaml", CARD)
    return tmp_path


def cards(folder, table, *flags, name="people.csv"):
    (folder / name).write_bytes(table.encode() if isinstance(table, str) else table)
    result = cli("render", "card.yaml", "--each", name, *flags)
    return result, {path.stem: Image.open(path).convert("L").getpixel((0, 0)) for path in folder.glob("out/*.png")}


@pytest.mark.parametrize(
    "table",
    [
        PEOPLE,
        "\ufeffFirst Name;LEVEL\r\n\r\nBob;0,2\r\n;\r\nZoë;1\r\n;",
        'sep=;\n"first_name";"level";\n"Bob";"0.2";\n Zoë ;1;',
        "Guests, December\n\nlevel\tfirst-name\temail\n0.2\tBob\tb\n1\tZoë\n",
        "first_name, level\rBob, 0.2\rZoë, 1\r",
    ],
)
def test_a_csv_as_a_spreadsheet_saves_it(folder, table):
    result, made = cards(folder, table)
    assert (result.exit_code, made) == (0, {"Bob": 51, "Zoë": 255}), result.stderr
    assert "2/2 rows" in result.stderr and ("email" in table) == ("no variable takes 'email'" in result.stderr)


def test_one_column_keeps_its_commas_and_an_empty_number_is_the_default(folder):
    assert cards(folder, 'first_name\nLee, Bob\n"A;""B"""\n')[1] == {"Lee, Bob": 0, 'A;"B"': 0}
    result, made = cards(folder, "first_name,level\nCy,\nDi,1", "--var", "level=0.4")
    assert made["Cy"] == 102 and "people.csv:2: there is no value for 'level'" in result.stderr


def test_it_goes_on_past_bad_rows_and_lists_them(folder):
    result, made = cards(folder, "first_name,level\nA,much\nB,1\n../C,1\nLee, Bob,1\n${level},0.2\n", "--json")
    assert (result.exit_code, made) == (1, {"B": 255, "${level}": 51}) and not (folder / "C.png").exists()
    failures = json.loads(result.stdout)["failures"]
    assert [failure["row"] for failure in failures] == ["people.csv:2", "people.csv:4", "people.csv:5"]
    for failure, words in zip(failures, ["must be a number", "out of its folder", "more values"], strict=True):
        assert words in failure["error"] and f"error: {failure['row']}: " in result.stderr


def test_json_lines(folder):
    lines = ['{"first_name": 7, "level": 1}', "", '{"level": {"expr": "1"}}', "[1]", '{"level"', '{"level": 0.2}']
    result, made = cards(folder, "\n".join(lines), name="people.jsonl")
    assert (result.exit_code, made) == (1, {"7": 255, "Ann": 51})
    assert all(f"people.jsonl:{line}: " in result.stderr for line in (3, 4, 5))


@pytest.mark.parametrize("value", ["../x.png", "{}/x.png", "~/x.png"])
def test_a_table_cannot_choose_the_folder_even_where_it_gives_the_whole_path(folder, value):
    write(folder / "card.yaml", CARD.replace("out/${first_name}.png", "${first_name}"))
    result, _ = cards(folder, f"first_name\n{value.format(folder)}\nout/fine.png")
    assert result.exit_code == 1 and "people.csv:2: " in result.stderr
    assert [*folder.glob("**/*.png")] == [folder / "out" / "fine.png"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (PEOPLE + "Cy,0\nBob,1", ["people.csv:5", "people.csv:2", "both write"]),
        (PEOPLE + "./Bob,1", ["both write"]),
        (PEOPLE.replace("level", "levle"), ["people.csv:1", "Did you mean 'level'?"]),
        ("Bob,0.2\nZoë,1", ["people.csv:1", "no variable 'Bob'"]),
        ("level,Level\n1,1", ["people.csv:1", "given twice"]),
        (PEOPLE + '"Cy,1\nDi,1', ["people.csv:4", "Close every quote"]),
        (PEOPLE.encode("cp1252"), ["not UTF-8"]),
        ("first_name,level\n", ["no rows"]),
        ("", ["no rows"]),
    ],
)
def test_what_is_refused_before_any_row_is_rendered(folder, table, words):
    result, made = cards(folder, table)
    assert (result.exit_code, made) == (2, {}) and all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize(("path", "frames", "code"), [("%d", 12, 2), ("%d", 10, 0), ("%04d", 12, 0)])
def test_sequences_clash_only_if_their_files_do(folder, path, frames, code):
    write(folder / "card.yaml", CARD.replace("}.png", f"}}{path}.png"))
    result, made = cards(folder, "first_name\nclip\nclip1", "--set", f"frames={frames}")
    assert (result.exit_code, len(made)) == (code, 0 if code else 2 * frames)


def test_no_row_may_replace_the_table_or_a_file_of_another_rows_sequence(folder):
    (folder / "out").mkdir()
    for name in ("a0", "a1", "b0", "b1"):
        Image.new("L", (2, 2), 7).save(folder / "out" / f"{name}.png")
    nodes = {
        "clip": {"type": "read", "path": "out/${old}%d.png"},
        "stats": {"type": "statistics", "input": "clip"},
        "out": {"type": "write", "input": "clip", "path": "out/${new}%d.png"},
        "log": {"type": "write", "input": "stats.mean", "path": "${new}.jsonl"},
    }
    write(folder / "card.yaml", json.dumps({"vars": {"old": "a", "new": "c"}, "nodes": nodes}))
    assert "b0.png, which people.csv:3 reads" in cards(folder, "old,new\na,b\nb,c")[0].stderr
    assert "which --each reads" in cards(folder, '{"new": "rows"}', name="rows.jsonl")[0].stderr
    assert cards(folder, "new\nc")[0].exit_code == 0
    for name in ("a2", "a1"):  # a new last frame, and then another in the middle
        Image.new("L", (2, 2), 99).save(folder / "out" / f"{name}.png")
        assert cards(folder, "new\nc", "--resume")[1][name.replace("a", "c")] == 99


def test_a_number_that_may_have_a_thousands_separator_is_refused(folder):
    result, made = cards(folder, "first_name;level\nA;1.000\nB;0.200\nC;1,000")
    assert made == {"B": 51, "C": 255} and "people.csv:2: '1.000' may have" in result.stderr


def test_a_fault_of_the_pipeline_is_told_once(folder):
    result, _ = cards(folder, PEOPLE, "--set", "card.colr=1")
    assert result.exit_code == 2 and result.stderr.count("unknown key") == 1


@pytest.fixture
def photos(folder):
    (folder / "photos").mkdir()
    write(folder / "look.yaml", LOOK)
    write(folder / "look.glsl", SHADER)
    for name, size, turn in [("a.jpg", (32, 16), 1), ("b [1] #.JPG", (32, 16), 6), ("c%d.jpg", (32, 16), 1)]:
        exif = Image.Exif()
        exif.update({0x010F: f"maker of {name}", 0x0112: turn})
        Image.new("RGB", size, (100, 100, 100)).save(folder / "photos" / name, exif=exif)
    return folder


def look(*flags):
    result = cli("render", "look.yaml", "--each", "file=photos/*.jpg", "--json", *flags)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def check_photos(folder):
    assert sorted(os.listdir(folder / "out")) == sorted(os.listdir(folder / "photos"))
    for path in (folder / "out").iterdir():
        with Image.open(path) as photo:
            assert photo.size == ((16, 32) if path.name[0] == "b" else (32, 16))
            assert photo.getexif()[0x010F] == f"maker of {path.name}" and photo.getexif().get(0x0112, 1) == 1
            assert abs(np.asarray(photo).astype(int) - 151).max() <= 1


def test_photos_keep_their_size_name_and_exif(photos):
    assert look()["rendered"] == 3
    check_photos(photos)


def test_more_rows_compile_no_more_shaders(folder, monkeypatch):
    linked, link = [], Program._link

    def note(self, stages):
        link(self, stages)
        linked.append(str(stages))

    monkeypatch.setattr(Program, "_link", note)
    counts = []
    for count in (6, 20):
        linked.clear()
        made = cards(folder, "first_name,level\n" + "".join(f"{at},{at / 255}\n" for at in range(count)))[1]
        assert made == {str(at): at for at in range(count)}
        counts.append(len(linked))
    assert counts[0] == counts[1] > 0


def test_a_reused_shader_forgets_the_last_rows_uniforms(folder):
    code = "uniform vec2 v[2] = vec2[](vec2(0), vec2(.2));"
    code += "void mainImage(out vec4 o, vec2 p) { o = vec4(v[1].y + v[0].x); }"
    for name, params in (("set", {"v": [0, 0, 1, 1]}), ("unset", {})):
        write(
            folder / f"{name}.yaml",
            json.dumps({"nodes": {"a": {"type": "shader", "code": code, "params": params}}, "output": "a"}),
        )
    write(folder / "card.yaml", CARD.replace('solid, color: "${level}"', 'graph, file: "${first_name}.yaml"'))
    assert cards(folder, "first_name\nset\nunset")[1] == {"set": 255, "unset": 51}


def test_a_model_is_made_once_and_state_starts_afresh(folder):
    code = """
        print("loaded")
        class Net:
            def __init__(self, device): print("made")
            def __call__(self, image): return image
        class Count:
            seen = 0
            def __call__(self, image):
                self.seen += 1
                return image * 0.0 + self.seen / 5
    """
    write(folder / "net.py", code)
    nodes = """
      net: {type: python, function: net.py:Net, input: card, history: 0}
      count: {type: python, function: net.py:Count, input: net}
      out: {type: write, input: count"""
    write(folder / "card.yaml", CARD.replace("\n      out: {type: write, input: card", nodes))
    result, made = cards(folder, PEOPLE)
    assert made == {"Bob": 51, "Zoë": 51} and (result.stderr.count("loaded"), result.stderr.count("made")) == (
        2,
        1,
    )  # once for each node


def test_resume_skips_what_is_finished_and_unchanged(photos):
    look()
    assert look("--resume")["skipped"] == 3
    (photos / "out" / "a.jpg").unlink()
    Image.new("RGB", (4, 4)).save(photos / "photos" / "c%d.jpg")
    Image.new("RGB", (4, 4)).save(photos / "photos" / "d.jpg")
    with (photos / ".crossframe-rows-look.yaml.jsonl").open("a") as journal:
        journal.write('\n{"key": "cut sh')
    assert look("--resume")["rendered"] == 3
    write(photos / "look.yaml", LOOK + "    # a comment")
    assert look("--resume")["rendered"] == 0
    assert look("--resume", "--var", "lift=0.3")["rendered"] == look("--resume")["rendered"] == 4
    write(photos / "look.glsl", SHADER.replace("+", "-"))
    assert look("--resume")["rendered"] == look()["rendered"] == 4


def test_a_glob_into_folders_takes_only_files(photos):
    assert "3/3 rows" in cli("render", "look.yaml", "--each", "file=photos/**").stderr


def test_no_row_may_replace_another_rows_input(photos):
    Image.new("RGB", (4, 4)).save(photos / "photos" / "a-2.jpg")
    result = cli("render", "look.yaml", "--each", "file=photos", "--set", "out.path=${file.parent}/${file.stem}-2.jpg")
    assert result.exit_code == 2 and "which photos/a-2.jpg reads" in result.stderr.replace(os.sep, "/")


@pytest.mark.parametrize(
    ("each", "words"),
    [("file=none/*.jpg", "no file matches"), ("fiel=photos/*", "mean 'file'"), ("photos/a.jpg", "'file=photos/*.jpg'")],
)
def test_a_wrong_each_is_refused(photos, each, words):
    result = cli("render", "look.yaml", "--each", each)
    assert result.exit_code == 2 and words in result.stderr


def test_workers_give_the_same_photos_and_failures(photos):
    pytest.importorskip("distributed")
    (photos / "photos" / "broken.jpg").write_text("no picture")
    result = cli("render", "look.yaml", "--each", "file=photos/*.jpg", "--workers", 2)
    assert result.exit_code == 1 and "broken.jpg: look.yaml:3: node 'photo'" in result.stderr
    (photos / "photos" / "broken.jpg").unlink()
    check_photos(photos)
    assert look("--resume")["skipped"] == 3
