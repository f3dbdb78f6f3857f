class Track:
    """Follows the middle of whatever has this colour, however dark it is, and stays put while nothing has."""

    def __init__(self):
        self.point = None

    def __call__(self, image, frame, color: tuple[float, float, float], smoothing: float = 0.5):
        xp, (height, width) = frame.xp, image.shape[:2]
        rgb, wanted = image[..., :3], xp.asarray(color, "float32") / sum(color)
        distance = abs(rgb / (rgb.sum(axis=2, keepdims=True) + 1e-6) - wanted).sum(axis=2)
        weight = xp.maximum(0.4 - distance, 0)
        total = weight.sum()
        x = (weight.sum(axis=0) * (xp.arange(width) + 0.5)).sum()
        y = (weight.sum(axis=1) * (xp.arange(height) + 0.5)).sum()
        found = xp.stack([x, y]) / xp.maximum(total, 1e-6)
        last = found if self.point is None else self.point
        self.point = xp.where(total > 1, smoothing * last + (1 - smoothing) * found, last)
        return self.point
