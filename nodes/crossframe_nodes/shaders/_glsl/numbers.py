"""Arithmetic that desktop drivers do differently from each other, and from the hosts that shaders are written in."""

from __future__ import annotations

from .module import Module

_LARGEST_FLOAT = 3.4028234e38


def define_powers(module: Module) -> None:
    """Call `cf_pow` for `pow`, except where the call may have to be a constant."""
    for function in module.functions if "pow" in module.names and not module.defines("pow") else ():
        constants = [range(v.start, v.end if "const" in v.qualifiers else v.last) for v in function.locals]
        for at in function.body:
            if module.words[at] == "pow" and module.word(at + 1) == "(" and not any(at in span for span in constants):
                module.output[at] = "cf_pow"


def bound_literals(module: Module) -> None:
    """Replace literals such as `1e39`, which WebGL takes as infinity and NVIDIA's compiler refuses."""
    for word in module.names:
        if word[0] in "0123456789." and "e" in word.lower() and "x" not in word.lower() and "l" not in word.lower():
            value = float(word.rstrip("fFuU"))
            if value > _LARGEST_FLOAT:
                module.rename(word, f"uintBitsToFloat({0x7F800000 - (value < 3.40282356e38)}u)")


def order_clamps(module: Module) -> None:
    """`clamp(0.0, 1.0, x)` is a common slip. It works as `min(max(0.0, 1.0), x)`, which is not how NVIDIA takes it."""
    if "clamp" not in module.names or not module.own_names().isdisjoint(("clamp", "min", "max")):
        return
    for at, word in enumerate(module.words):
        if word == "clamp" and module.word(at + 1) == "(":
            first = module.skip_to(at + 2, ",")
            second = module.skip_to(first + 1, ",")
            plain = all(part.startswith("vec") or not part.isidentifier() for part in module.words[at + 2 : second])
            if plain and module.word(first) == module.word(second) == ",":
                module.output[at], module.output[second] = "min(max", "),"
