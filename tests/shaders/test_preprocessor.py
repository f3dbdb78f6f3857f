"""Our preprocessor: against hand-worked cases, against Python's arithmetic, and on broken text."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe import Location, ShaderError
from crossframe.gl import Code
from crossframe_nodes.shaders._glsl.conditions import evaluate
from crossframe_nodes.shaders._glsl.module import Module
from crossframe_nodes.shaders._glsl.preprocessor import Preprocessor
from crossframe_nodes.shaders._glsl.webgl import adapt
from support import render

quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def preprocess(text):
    source = Preprocessor(None, {})
    source.add(Code(text, Location("a.glsl", 1)), None)
    return source


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#define A B + A\n#define B A\nA", "A + A"),
        ("#define F(x) (x * x)\nF(F(a)) F", "( ( a * a ) * ( a * a ) ) F"),
        ("#define F (x) x\nF(1)", "( x ) x ( 1 )"),
        ("#define F(a, b) b a\nF((1, 2),\n3) F(,)", "3 ( 1 , 2 )"),
        ("#define F() 1\n#define G F\nG()", "1"),
        ("#define N 3\n#define J(a, b) a##b\n#define V(n) J(vec, n)\nV(N) J(x, N) J(, y)", "vec3 xN y"),
        ("#define M -\n-M 1", "- - 1"),
        ("#define A 1\nA\n#undef A\nA\n#define A 2\nA", "1 A 2"),
        ("#define A 1 /* one\ntwo */ + \\\n2 // three\nA __LINE__", "1 + 2 4"),
        ("#if 0\n#if ???\n#else\nit's\n#endif\n#elif defined A || !defined(B)\nyes\n#else\nno\n#endif", "yes"),
        ("#define F(x) x\nF(\n#if 010 == 8 && 0x1e+1 == 31\na\n#else\nb\n#endif\n)", "a"),
        ("#version 330\n#if __VERSION__ > 300 && -7 / 2 == -3\n1.e-3f.x\n#endif", "1.e-3f . x"),
        ("/*/ a /*/ b //* c\n/**/ d", "b d"),
    ],
)
def test_expansion(text, expected):
    assert " ".join(token.text for token in preprocess(text).tokens) == expected


@quick
@given(
    st.recursive(
        st.integers(0, 9).map(str),
        lambda inner: (
            st.tuples(inner, st.sampled_from("+-*&|^"), inner).map(" ".join)
            | inner.map("( {} )".format)
            | inner.map("- {}".format)
        ),
        max_leaves=12,
    )
)
def test_arithmetic_agrees_with_pythons(text):
    assert evaluate(text.split(), int) == eval(text)


BOMB = "#define A0 x x\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40)) + "A40"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("\n#ifdef A\n", 2, "no #endif"),
        ("\n\n#else", 3, "no #if"),
        ("\n#if 1.5\n#endif", 2, "whole numbers"),
        ("\n#error too old", 2, "too old"),
        ("\n#defin A", 2, "no directive"),
        ("#define F(a) a\nF(1, 2)", 2, "takes 1 argument"),
        ("\n/* open", 2, "never closed"),
        ("\nfloat a = \u22121.;", 2, "'\u2212' is not GLSL"),
        ("void main() {\n  f(1;\n}", 2, r"'\(' is never closed"),
        ("void main() {\n}\n}", 3, "closes nothing"),
        ("#define BAD(x) \\\n  oops(x)\nvoid main() {\n\n  BAD(1);\n}", 5, "oops"),
        ("#line 100\nvoid main() {" + "\n" * 300 + "oops(); }", 302, "oops"),
        (BOMB, 42, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_have_their_line(text, line, message):
    with pytest.raises(ShaderError, match=message) as caught:
        render({"s": {"type": "shader", "code": text}}, "s")
    assert caught.value.where.line == line


def test_code_inside_a_pipeline_file_counts_that_files_lines(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_text("nodes:\n  s:\n    type: shader\n    code: |\n      void main() {\n        oops();\n      }\n")
    with crossframe.open_pipeline(path) as pipeline, pytest.raises(ShaderError, match=r"p\.yaml:6: "):
        list(pipeline.frames("s"))


PARTS = [*"(){}[],;=aS2\n", "()", "{}", "[2]", "float", "struct", "out", "const int", "void main()", "\n#define", "##"]


@settings(quick, max_examples=500)
@given(st.lists(st.sampled_from(PARTS), max_size=14).map(" ".join))
def test_broken_code_gives_only_shader_errors_and_keeps_its_lines(text):
    with contextlib.suppress(ShaderError):
        module = Module(preprocess(text))
        adapt(module, "main")
        lines = {piece.origin.line + n for piece in module.code() for n in range(piece.text.count("\n") + 1)}
        assert {token.line for token in module.tokens} <= lines
