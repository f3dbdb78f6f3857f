"""Hands the Vulkan renderer's attachments to an `external` node."""

import contextlib
import math
import os

import numpy as np
from renderer import Renderer
from sharing import Device

import crossframe


class Producer:
    def __init__(self, request, blades: int = 9):
        self._request, self._blades = request, blades
        self._count = 0
        with contextlib.ExitStack() as self._undo:
            self._device = device = Device(request.device)
            self._undo.callback(device.close)
            formats = request.formats
            self._renderer = Renderer(device, request.width, request.height, formats["colour"], formats["depth"])
            self._images = {name: self._import(getattr(self._renderer, name), formats[name]) for name in formats}
            self._timeline = None
            if request.device:
                self._vulkan_timeline = device.semaphore(timeline=True)
                with closing_fd(device.semaphore_fd(self._vulkan_timeline)) as fd:
                    timeline = crossframe.ExternalSemaphore(fd, timeline=True, device=device.uuid)
                self._timeline = self._undo.enter_context(timeline)
            self._undo = self._undo.pop_all()

    def _import(self, image, format):
        with closing_fd(self._device.memory_fd(image.memory)) as fd:
            memory = crossframe.ExternalMemory(fd, image.size, dedicated=True, device=self._device.uuid)
        self._undo.enter_context(memory)
        return memory.image(self._request.width, self._request.height, format, render_target=True)

    def acquire(self, frame):
        """One timeline serves both ways: it is odd once a frame is drawn, and even once it has been read."""
        triangles = fan(self._blades, frame.seconds, self._request.width, self._request.height)
        background = (0.08, 0.1, 0.16, 1)
        if self._timeline:
            read, drawn = ((self._vulkan_timeline, 2 * self._count + step) for step in (0, 1))
            self._renderer.draw(triangles, background, wait=[read], signal=[drawn])
            self._timeline.wait(2 * self._count + 1)
        else:  # lavapipe shares no semaphores
            self._renderer.draw(triangles, background)
            self._device.wait()
        return self._images

    def release(self, frame):
        self._count += 1
        if self._timeline:
            self._timeline.signal(2 * self._count)

    def close(self):
        self._undo.close()


@contextlib.contextmanager
def closing_fd(fd):
    try:
        yield fd
    finally:
        os.close(fd)


def fan(count, seconds, width, height):
    """A spiral of triangles, nearest first, so that only the depth test keeps the far ones behind."""
    turn = np.arange(count)[:, None] / count
    angle = 2 * math.pi * (turn + seconds / 6) + np.array([math.pi, -0.42, 0.42])
    radius = np.array([0.25, 0.95, 0.95])
    triangles = np.ones((count, 3, 8))
    # Corners lie on quarter pixels, so that every driver covers the same pixels.
    triangles[..., 0] = np.rint(radius * np.cos(angle) * height * 2) / (width * 2)
    triangles[..., 1] = np.rint(radius * np.sin(angle) * height * 2) / (height * 2)
    triangles[..., 2] = 0.1 + 0.8 * turn
    hue = 0.6 + 0.4 * np.cos(2 * math.pi * (turn + np.arange(3) / 3))
    triangles[..., 4:7] = hue[:, None] * np.array([1, 0.7, 1])[:, None]
    return triangles
