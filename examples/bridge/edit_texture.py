"""A glfw program edits its own texture with CuPy, or with NumPy where there is no GPU."""

from host import Scene, window

import crossframe

with window("The top half is inverted as an array") as times, crossframe.Bridge() as bridge:
    scene = Scene()
    shared = bridge.texture(scene.texture)
    for seconds in times:
        scene.draw(seconds)
        with shared.map() as pixels:  # uint8, (height, width, 4), top row first
            top = pixels[: len(pixels) // 2, :, :3]
            top[...] = 255 - top
        scene.show()
