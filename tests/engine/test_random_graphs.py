"""Random graphs of pictures, arrays, values, batches, constants, loops and time nodes, beside plain arithmetic.

Every link stands for one number from 0 to 250: each node gives the sum of what it reads, plus its own number, mod 251.
A picture holds it in each pixel, and an array in each element. A ragged array has `number % 4 + 1` rows.
"""

import functools
import itertools
import math
import random
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from crossframe import PipelineError, open_pipeline, to_numpy
from crossframe.interop.routes.bounce import BounceChannel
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


FPS = 10
SUM = "vec4 transition(vec2 uv) { return vec4((int(getFromColor(uv).r) + int(getToColor(uv).r)) % 251); }"


class Link(NamedTuple):
    """The oracle's view of a node. `at(index, rate, count)` is its number on a clock with that rate and length."""

    kind: str
    at: Callable
    rates: frozenset = frozenset()
    lengths: tuple = ()
    """For each source above it on its own clock, its seconds."""

    @property
    def rate(self):
        return next(iter(self.rates)) if len(self.rates) == 1 else FPS

    @property
    def count(self):
        return math.ceil(min(self.lengths) * self.rate) if self.lengths else math.inf

    def frame(self, index):
        """On a clock of its own."""
        return self.at(max(min(index, self.count - 1), 0), self.rate, self.count)

    def showing(self, time):
        return self.frame(math.floor(time * self.rate))

    @property
    def length(self):
        return min(self.count / Fraction(self.rate), *self.own_ends) if self.lengths else None

    @property
    def own_ends(self):
        return [length for length in self.lengths if isinstance(length, Exact)] or [math.inf]


class Exact(Fraction):
    """The length of a time node, which may end inside a frame."""


class Edits:
    """Adds random nodes to a file, and their plain recursive evaluation to `links`."""

    def __init__(self, seed, transition):
        self.rng, self.nodes, self.links, self.transition = random.Random(seed), {}, {}, transition
        self.add(shader("o = vec4(iFrame % 251);"), "picture", lambda index, rate, count: index % 251)
        fps = self.rng.choice([5, 10, 20])
        counter = {"type": f"{Path(__file__).with_name('counter.py')}:Counter", "fps": fps, "frames": 6 * fps}
        self.add(counter, "picture", lambda index, rate, count: index * fps // rate, rates={fps}, lengths=(6,))
        makers = [self.plain] * 4 + [self.retime] * 3 + [self.sequence, self.neighbours, self.state] * 2 + [self.insert]
        for _ in range(self.rng.randint(4, 9)):
            self.rng.choice(makers)()

    def add(self, node, kind, at, *reads, rates=(), lengths=()):
        name = f"n{len(self.nodes)}"
        rates = frozenset(rates).union(*(self.links[each].rates for each in reads))
        lengths = sum((self.links[each].lengths for each in reads), lengths)
        self.nodes[name], self.links[name] = node, Link(kind, functools.cache(at), rates, lengths)
        return name

    def pick(self, *kinds):
        names = [name for name, link in self.links.items() if not kinds or link.kind in kinds]
        return self.rng.choice(names + names[-2:] * 2)

    def plain(self):
        rng, kind, add = self.rng, self.rng.choice(["picture", "picture", *ARRAYS]), len(self.nodes)
        links = [self.pick() for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        reads, given = list(links), add
        if (values := [name for name, link in self.links.items() if link.kind == "value"]) and rng.random() < 0.6:
            reads.append(driver := rng.choice(values))
            given = {"expr": f"{driver} + {add}"}
        kinds = {name: link.kind for name, link in self.links.items()}
        node = in_glsl(kind, links, kinds, given) if rng.random() < 0.45 else in_python(kind, links, given, rng)
        self.add(node, kind, lambda *now: (sum(int(self.links[it].at(*now)) for it in reads) + add) % 251, *reads)

    def retime(self, name=None, frames=None):
        rng, name = self.rng, name or self.pick()
        link, duration = self.links[name], Fraction(frames or rng.randint(8, 30), FPS)
        room = math.floor((link.length or 4) * FPS) / Fraction(FPS)
        speed = Fraction(rng.choice([1, 1, 2, 8, 1 / 2, 1 / 4, 0, -1, -1, -2, -1 / 2]))
        speed = speed if abs(speed) * duration <= room - Fraction(1, FPS) else Fraction(0)
        start = Fraction(rng.randint(0, max(int((room - abs(speed) * duration) * FPS) - 1, 0)), FPS)
        start, blend = room - start if speed < 0 else start, link.kind == "picture" and rng.random() < 0.3
        node = {"type": "retime", "input": name, "duration": float(duration), "blend": blend}
        loops = room >= 1 and rng.random() < 0.15
        node |= (
            {"time": {"expr": "round(time * 20) % 16 / 20"}} if loops else {"start": float(start), "speed": str(speed)}
        )

        def at(index, rate, count):
            time = Fraction(index, rate)
            place = (time % Fraction(4, 5) if loops else start + speed * time) * link.rate
            way = -1 if speed < 0 and not loops else 1
            first, share = (math.ceil(place) - 1, -place % 1) if way < 0 else (math.floor(place), place % 1)
            return link.frame(first) + (blend and share * (link.frame(first + way) - link.frame(first)))

        rates = {link.rate} if link.rates else ()
        return self.add(node, link.kind, at, rates=rates, lengths=(Exact(duration),))

    def sequence(self):
        names = [self.retime(self.pick("picture"), self.rng.randint(2, 6)) for _ in range(self.rng.randint(2, 4))]
        parts, overlap = [self.links[name] for name in names], Fraction(self.rng.choice([0, 0, 1]), FPS)
        overlap *= self.rng.choice([1, 2]) if min(part.length for part in parts) >= Fraction(4, FPS) else 1
        starts = [0, *itertools.accumulate(part.length - overlap for part in parts)]

        def at(index, rate, count):
            time = Fraction(index, rate)
            up = [(part, time - start) for part, start in zip(parts, starts, strict=False) if start <= time]
            shown = [part.showing(since) for part, since in up if since < part.length] or [parts[-1].frame(10**6)]
            return shown[0] if len(shown) == 1 or up[-1][1] == 0 else sum(map(int, shown)) % 251

        join = {"file": self.transition, "duration": float(overlap)} if overlap else "cut"
        rates = [part.rate for part in parts if part.rates][:1]
        node = {"type": "sequence", "inputs": names, "transition": join}
        self.add(node, "picture", at, rates=rates, lengths=(Exact(starts[-1] + overlap),))

    def insert(self):
        back, front = self.pick("picture"), self.retime(self.pick("picture"), 4)
        start = Fraction(self.rng.randint(0, 1), FPS)

        def at(index, rate, count):
            since, link = Fraction(index, rate) - start, self.links[front]
            return link.showing(since) if 0 <= since < link.length else self.links[back].at(index, rate, count)

        self.add({"type": "composite", "inputs": [back, front], "at": float(start)}, "picture", at, back)

    def neighbours(self):
        name, kind = self.pick(), self.rng.choice(["picture", *ARRAYS])
        offsets = self.rng.choice([[-1, 0, 1], [-2, 0], [1], [2, -3]])

        def weighed(numbers):
            return sum(int(number) * weight for weight, number in enumerate(numbers, 1)) % 251

        def one(stack):
            return as_kind(kind, weighed(map(number_in, stack)))

        def at(index, rate, count):
            return weighed(self.links[name].at(max(min(index + it, count - 1), 0), rate, count) for it in offsets)

        batch = self.rng.choice([None, None, 3])
        function = (lambda stacks: list(map(one, stacks))) if batch else one
        self.add(
            python(function, name, offsets=offsets, batch=batch, **ARRAYS.get(kind, {"format": "r32f"})), kind, at, name
        )

    def state(self):
        """The previous frame; or the sum of all so far, by a loop or by a class that insists on consecutive frames."""
        name, how = self.pick(), self.rng.choice(["previous", "previous", "loop", "class"])
        link = self.links[name]

        def total(index, *clock):
            return sum(int(link.at(earlier, *clock)) for earlier in range(index + 1)) % 251

        class Total:
            def __init__(self):
                self.total = self.index = 0

            def __call__(self, array, frame):
                assert frame.index == self.index
                self.total, self.index = (self.total + number_in(array)) % 251, self.index + 1
                return as_kind("picture", self.total)

        if how == "previous":
            node = {"type": "feedback", "input": name}
            self.add(node, link.kind, lambda index, *clock: link.at(index - 1, *clock) if index else 0, name)
        elif how == "class":
            self.add(python(Total, name, format="r32f"), "picture", total, name)
        else:
            own, kinds = f"n{len(self.nodes)}", {name: link.kind, f"loop{len(self.nodes)}": "picture"}
            node = in_glsl("picture", [*kinds], kinds, 0) if self.rng.random() < 0.5 else None
            self.add(node or in_python("picture", [*kinds], 0, self.rng), "picture", total, name)
            self.nodes[[*kinds][1]] = {"type": "feedback", "input": own}


def check_edit(seed, route, folder):
    """False if the graph reverses something that depends on all its earlier frames."""
    (folder / "sum.glsl").write_text(SUM)
    edits = Edits(seed, str(folder / "sum.glsl"))
    taken = list(edits.links)[-2:]
    count = min([14, *(math.ceil(length * FPS) for name in taken for length in edits.links[name].lengths)])
    file = {"size": "3x2", "format": "r32f", "colorspace": "data", "fps": FPS, "frames": count, "nodes": edits.nodes}

    def check(steps, indices):
        got = [[float(to_numpy(frame.array).ravel()[0]) if frame.array.size else 0 for frame in step] for step in steps]
        assert got == [[edits.links[name].at(index, FPS, count) for name in taken] for index in indices]

    for window, start in ((None, 0), (edits.rng.choice([1, 3, 5]), count // 2)):
        with open_pipeline(file, window=window, route=route) as pipeline:
            try:
                steps = pipeline.frames(*taken, frames=range(start, count))
            except PipelineError as error:
                assert "cannot reverse it" in error.cause, str(error)
                return False
            check(steps, range(start, count))
            indices = edits.rng.choices(range(count), k=4) if start else []
            data = indices and pipeline.dataset(*taken)
            check([data[index] for index in indices], indices)
    return True


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seeds", range(0, 40, 10))
def test_time_nodes_give_what_a_recursive_evaluation_does(route, seeds, tmp_path):
    assert sum(check_edit(seed, route, tmp_path) for seed in range(seeds, seeds + 10)) >= 7


def test_time_nodes_where_shaders_cannot_reach_the_shared_memory(tmp_path, monkeypatch):
    """As on `register-image`, or on `bounce` with a GPU: each frame that crosses is loaded into a texture."""
    open_channel = BounceChannel._open
    monkeypatch.setattr(BounceChannel, "_open", lambda channel: (open_channel(channel), channel.slots.clear()))
    assert sum(check_edit(seed, "bounce", tmp_path) for seed in range(40, 50)) >= 7
