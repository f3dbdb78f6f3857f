"""A glfw program uses a pipeline as its post-effect: an array node makes a glow, and a shader leaves trails."""

from host import HERE, Scene, window

import crossframe


def glow(image, sigma: float):
    return image + crossframe.namespace(image, "ndimage").gaussian_filter(image, (sigma, sigma, 0)) / 2


EFFECT = {
    "nodes": {
        "scene": {"type": "input"},
        "glow": {"type": "python", "function": glow, "input": "scene", "params": {"sigma": 6}},
        "before": {"type": "feedback", "input": "trails"},
        "trails": {"type": "shader", "file": str(HERE / "trails.glsl"), "inputs": ["glow", "before"]},
    }
}

with window("A pipeline as a post-effect") as times, crossframe.open_pipeline(EFFECT, context="current") as effect:
    scene = Scene()
    for seconds in times:
        scene.draw(seconds)
        effect.process("trails", scene=scene.texture, into=scene.texture)
        scene.show()
