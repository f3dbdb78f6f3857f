"""`Mouse`: presses and drags as Shadertoy's `iMouse`, in fractions of the frame from the bottom left."""

from __future__ import annotations

Reading = tuple[float, float, float, float]
_LEAST = 1e-6
"""A click at the very edge still needs a sign."""


class Mouse:
    """x and y follow a drag. z and w are where it began: z is negative once it is over, w after its first frame."""

    def __init__(self) -> None:
        self.held = False
        self.changed = False
        """There is something that no frame has seen yet."""
        self._at = (0.0, 0.0)
        self._click: tuple[float, float] | None = None
        self._fresh = False

    def press(self, x: float, y: float) -> None:
        self.held = self._fresh = True
        self.move(x, y)
        self._click = max(self._at[0], _LEAST), max(self._at[1], _LEAST)

    def move(self, x: float, y: float) -> None:
        if self.held:
            self._at, self.changed = (min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)), True

    def release(self) -> None:
        self.changed |= self.held
        self.held = False

    @property
    def resting(self) -> Reading | None:
        """The reading with the button up, or None before the first click."""
        return self._click and (*self._at, -self._click[0], -self._click[1])

    def read(self) -> Reading | None:
        """Take the reading for one frame. Even a click that fell between two frames is seen by one."""
        fresh, self._fresh = self._fresh, False
        self.changed = fresh and not self.held
        if self._click is None or not (self.held or fresh):
            return self.resting
        x, y = self._click
        return *self._at, x, y if fresh else -y
