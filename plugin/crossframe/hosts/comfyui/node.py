"""The node as ComfyUI sees it. The names in capitals are ComfyUI's."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, ClassVar

from .batch import run_batch
from .library import Library


class Crossframe:
    DESCRIPTION = "Runs a Crossframe pipeline over a batch of images or masks."
    CATEGORY = "image/postprocessing"
    FUNCTION = "run"
    RETURN_TYPES = ("IMAGE", "MASK")
    library: ClassVar[Library]

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        variables = {"multiline": True, "default": "", "tooltip": "Values for the file's variables: `amount: 0.5`"}
        return {
            "required": {"pipeline": (cls.library.names(), {"tooltip": "A file in this node's folder `pipelines`"})},
            "optional": {"image": ("IMAGE",), "mask": ("MASK",), "vars": ("STRING", variables)},
        }

    @classmethod
    def IS_CHANGED(cls, pipeline: str | None = None, **_: Any) -> str | float:
        """ComfyUI leaves out what other nodes give. NaN, which equals nothing, then has it run every time."""
        return float("nan") if pipeline is None else cls.library.fingerprint(pipeline)

    def run(self, pipeline: str, image: Any = None, mask: Any = None, vars: str = "") -> tuple[Any, Any]:
        started = time.time_ns()
        result = run_batch(self.library.load(pipeline, vars), image, mask)
        self.library.note(pipeline, result.files, started)
        return result.image, result.mask


def node_for(folder: Path) -> type[Crossframe]:
    """The node's class, for the pipelines in this folder."""
    return type("Crossframe", (Crossframe,), {"library": Library(folder)})
