"""A torch model as a node between two shaders. On a GPU its tensors are the pipeline's own memory. Needs torch."""

import sys
from pathlib import Path

import torch

import crossframe

HERE = Path(__file__).parent


class Edges:
    """Made once, so the model is built once. Load trained weights here; these are Sobel's."""

    def __init__(self):
        sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 4
        self.model = torch.nn.Conv2d(3, 6, 3, padding=1, padding_mode="replicate", groups=3, bias=False)
        self.model.load_state_dict({"weight": torch.stack([sobel, sobel.T] * 3)[:, None]})

    def __call__(self, image):
        tensor = torch.from_dlpack(image)  # (height, width, 4), float32, no copy
        with torch.no_grad():
            features = self.model.to(tensor.device)(tensor[..., :3].permute(2, 0, 1)[None])
        return features[0].norm(dim=0)  # any DLPack object will do


OUTLINE = """
void mainImage(out vec4 colour, vec2 position) {
    vec2 uv = position / iResolution.xy;
    colour = mix(texture(iChannel0, uv), vec4(1), texture(iChannel1, uv).r);
}
"""
target = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else HERE / "out" / "outlined.png"
nodes = {
    "ball": {"type": "shader", "file": HERE / "ball.glsl"},
    "edges": {"type": "python", "function": Edges, "input": "ball", "format": "r8"},
    "outlined": {"type": "shader", "code": OUTLINE, "inputs": ["ball", "edges"]},
    "out": {"type": "write", "input": "outlined", "path": target},
}
with crossframe.open_pipeline({"size": "320x180", "nodes": nodes}) as pipeline:
    print(f"wrote {target} on {pipeline.render().device}")
