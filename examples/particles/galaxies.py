"""Two galaxies that pass each other. The stars weigh nothing, and fall towards the two cores."""

import numpy as np

STARS = 100_000
SOFTENING = 0.12


def disc(rng, count, tilt):
    """Positions and velocities of stars on circles round a core at rest, and their distances from it."""
    radius = rng.gamma(1.6, 0.22, count).clip(max=1.6)
    angle = rng.uniform(0, 2 * np.pi, count)
    speed = radius / (radius**2 + SOFTENING) ** 0.75
    across, along = np.array([1, 0, 0]), np.array([0, np.sin(tilt), np.cos(tilt)])
    outwards = np.outer(np.cos(angle), across) + np.outer(np.sin(angle), along)
    forwards = np.outer(-np.sin(angle), across) + np.outer(np.cos(angle), along)
    return radius[:, None] * outwards + rng.normal(0, 0.015, (count, 3)), speed[:, None] * forwards, radius


def discs():
    rng = np.random.default_rng(1)
    return [disc(rng, STARS // 2, tilt) for tilt in (0.15, -0.5)]


def colours():
    """Warm in the middle; blue at the rim of one galaxy, and pink at the other's. A few stars are far brighter."""
    rims = ([0.2, 0.45, 1], [1, 0.25, 0.5])
    shares = [np.exp(-2.5 * radius)[:, None] for _, _, radius in discs()]
    tints = np.concatenate(
        [share * [1, 0.6, 0.25] + (1 - share) * rim for share, rim in zip(shares, rims, strict=True)]
    )
    return tints * np.random.default_rng(2).lognormal(0, 0.7, (STARS, 1))


class Galaxies:
    def __init__(self):
        self.core, self.core_velocity = np.array([2.2, 0, 0]), np.array([-0.36, 0, 0.29])  # the other mirrors it
        (first, first_velocity, _), (second, second_velocity, _) = discs()
        self.position = np.concatenate([first + self.core, second - self.core], dtype="float32")
        self.velocity = np.concatenate(
            [first_velocity + self.core_velocity, second_velocity - self.core_velocity], dtype="float32"
        )

    def __call__(self, frame, step: float = 0.08):
        xp = frame.xp  # CuPy on a GPU, where the stars then stay
        self.position, self.velocity = xp.asarray(self.position), xp.asarray(self.velocity)
        for core in (self.core, -self.core):
            self.velocity += step * pull(xp.asarray(core, "float32") - self.position)
        self.core_velocity += step * pull(-2 * self.core)
        self.position += step * self.velocity
        self.core += step * self.core_velocity
        return self.position


def pull(towards):
    squared = (towards * towards).sum(-1, keepdims=True) + SOFTENING
    return towards / (squared * squared**0.5)
