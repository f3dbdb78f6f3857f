"""Random graphs of pictures, arrays, values, batches, constants and loops, beside plain arithmetic.

Every link stands for one number from 0 to 250: each node gives the sum of what it reads, plus its own number, mod 251.
A picture holds it in each pixel, and an array in each element. A ragged array has `number % 4 + 1` rows.
"""

import random

import numpy as np
import pytest

from crossframe import open_pipeline, to_numpy
from support import ROUTES, python, shader

FRAMES = 9
ARRAYS = {
    "value": {"shape": []},
    "table": {"shape": [3, 5], "dtype": "int32"},
    "ragged": {"shape": [4, 2], "ragged": True},
}


def number_in(array):
    """A ragged array starts a loop with no rows, which stands for 0, as zeros do."""
    return int(array.ravel()[0]) if array.size else 0


def as_kind(kind, number):
    shape = (number % 4 + 1, 2) if kind == "ragged" else (2, 3) if kind == "picture" else ARRAYS[kind]["shape"]
    return number if kind == "value" else np.full(shape, number, "int32" if kind == "table" else "float32")


def in_python(kind, links, add, rng):
    keys = {**ARRAYS.get(kind, {"format": "r32f"}), "params": {"add": add}}

    def total(arrays, add):
        return (sum(map(number_in, arrays)) + int(add)) % 251

    def one(*arrays, add):
        if kind == "picture" and arrays and arrays[0].shape == (2, 3):
            arrays[0][...] = total(arrays, add)
            return None
        return as_kind(kind, total(arrays, add))

    def several(*stacks, add, frames):
        assert len(frames) == keys["batch"]
        return [as_kind(kind, total([stack[at] for stack in stacks], add)) for at in range(len(frames))]

    if isinstance(add, int) and rng.random() < 0.4:
        keys["batch"] = rng.choice([1, 2, 3, 4])
    return python(several if "batch" in keys else one, *links, pure=rng.random() < 0.7, **keys)


def in_glsl(kind, links, kinds, add):
    inputs = {f"in{at}": link for at, link in enumerate(links)}
    declared, terms = ["uniform float add;"], ["int(add)"]
    for name, link in inputs.items():
        if kinds[link] == "picture":
            declared.append(f"uniform sampler2D {name};")
            terms.append(f"int(texelFetch({name}, ivec2(0), 0).r)")
        else:
            declared.append(f"buffer {name} {{ {'int' if kinds[link] == 'table' else 'float'} {name}_at[]; }};")
            terms.append(f"int({name}_at[0])")
    total, keys = f"({' + '.join(terms)}) % 251", {"type": "shader", "inputs": inputs, "params": {"add": add}}
    if kind == "picture":
        main = f"void mainImage(out vec4 o, vec2 p) {{ o = vec4({total}); }}"
        return {**keys, "code": "\n".join([*declared, main]), "format": "r32f"}
    scalar, count = {"value": ("float", "1"), "table": ("int", "15"), "ragged": ("float", "2 * (n % 4 + 1)")}[kind]
    declared += ["layout(local_size_x = 1) in;", f"buffer made {{ {scalar} result[]; }};"]
    body = f"int n = {total}; for (int i = 0; i < {count}; i++) result[i] = {scalar}(n);"
    if kind == "ragged":
        declared.append("buffer made_rows { uint count; };")
        body += "count = uint(n % 4 + 1);"
    code = "\n".join([*declared, f"void main() {{ {body} }}"])
    return {**keys, "code": code, "outputs": {"made": ARRAYS[kind]}, "threads": 1}


def random_graph(seed):
    """The nodes, the kind of each link, and for each frame the number on each."""
    rng = random.Random(seed)
    names = [f"n{number}" for number in range(rng.randint(4, 10))]
    kinds = {name: rng.choice(["picture", "picture", *ARRAYS]) for name in names} | {"n0": "picture"}
    nodes, reads = {"n0": shader("o = vec4(iFrame);", format="r32f", colorspace="data")}, {}
    for number, name in enumerate(names[1:], 1):
        links = [rng.choice(names[:number]) for _ in range(rng.choice([0, 1, 1, 1, 2, 2]))]
        if rng.random() < 0.2:
            nodes[f"before_{name}"] = {"type": "feedback", "input": (earlier := rng.choice(names))}
            kinds[f"before_{name}"] = kinds[earlier]
            links.append(f"before_{name}")
        add, reads[name] = number, list(links)
        if (values := [link for link in [*names[:number], *links] if kinds[link] == "value"]) and rng.random() < 0.6:
            reads[name].append(driver := rng.choice(values))
            add = {"expr": f"{driver} + {number}"}
        on_gl = rng.random() < 0.45
        nodes[name] = in_glsl(kinds[name], links, kinds, add) if on_gl else in_python(kinds[name], links, add, rng)
    rows = [dict.fromkeys(names, 0)]
    for index in range(FRAMES):
        row = {name: rows[-1][node["input"]] for name, node in nodes.items() if name not in names} | {"n0": index}
        for number, name in enumerate(names[1:], 1):
            row[name] = (sum(row[link] for link in reads[name]) + number) % 251
        rows.append(row)
    return nodes, {name: kinds[name] for name in names}, rows[1:]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(30))
def test_every_route_window_and_range_gives_the_same_bytes(route, seed):
    nodes, kinds, expected = random_graph(seed)
    names = list(kinds)
    for window, start, taken in ((1, 0, names), (4, 0, names[-2:]), (3, 5, names[-3:]), (None, 2, names[1::2])):
        file = {"size": "3x2", "format": "r32f", "frames": FRAMES, "nodes": nodes}
        with open_pipeline(file, window=window, route=route) as pipeline:
            steps = list(pipeline.frames(*taken, frames=range(start, 99)))
        got = [[to_numpy(frame.array).tolist() for frame in step] for step in steps]
        assert got == [[np.asarray(as_kind(kinds[it], row[it])).tolist() for it in taken] for row in expected[start:]]
