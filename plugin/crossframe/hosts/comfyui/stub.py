"""Gives ComfyUI the node `Crossframe`, which runs the files in the folder `pipelines` beside this one."""

import sys
from pathlib import Path

try:
    from crossframe.hosts.comfyui.node import node_for
except ImportError as error:
    fix = f"In Crossframe's folder, run: {sys.executable} -m pip install ."
    raise ImportError(f"ComfyUI's Python cannot import Crossframe: {error}. {fix}") from None

NODE_CLASS_MAPPINGS = {"Crossframe": node_for(Path(__file__).with_name("pipelines"))}
