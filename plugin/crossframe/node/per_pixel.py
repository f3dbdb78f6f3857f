"""Which effects are no more than one function of a pixel, and which inputs they read at only one place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..gl.fusion import needs_own_pass
from ..gl.source import enclosed, text_of
from .effect import PixelEffect

_EFFECT = re.compile(r"\bvec4\s+effect\s*\([^()]*\)\s*(?=\{)")
_LOOP = re.compile(r"\b(?:for|while|do)\b")


def is_one_function(node: object) -> bool:
    """Whether all that it does for a frame is to run one pass, which could as well be part of another."""
    methods = ("build", "process", "run")
    return (
        isinstance(node, PixelEffect)
        and all(getattr(getattr(node, name), "__func__", None) is getattr(PixelEffect, name) for name in methods)
        and len(node.passes) == 1
        and not needs_own_pass(node.passes[0])
    )


def has_loop(effect: PixelEffect[Any]) -> bool:
    return bool(_LOOP.search(text_of(effect._own_code)))


def reads(effect: PixelEffect[Any]) -> Sequence[int | None]:
    """For each input, how many calls in the code read it. None unless they all are in `effect` and read one pixel."""
    code = text_of(effect._own_code)
    head = _EFFECT.search(code)
    straight = _LOOP.split(enclosed(code, head.end()))[0] if head else ""

    def count(name: str) -> int | None:
        calls = re.finditer(rf"\b{name}_(?:stored|straight|premultiplied)\s*(?=\()", straight)
        places = ["".join(enclosed(straight, call.end()).split()) for call in calls]
        mentions = re.findall(rf"\b{name}_(?:stored|straight|premultiplied|sampler)\b", code)
        return len(places) if len(places) == len(mentions) and len(set(places)) == 1 else None

    return [count(name) for name in effect.names(effect.ctx)]
