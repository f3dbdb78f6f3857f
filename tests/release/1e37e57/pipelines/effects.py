import corners


def mark(image, frame, side: int):
    x, y = corners.pick(frame.seed, image.shape, side)
    image[y : y + side, x : x + side] = 255


class Count:
    """Shows how many frames it has seen, so the baseline holds how far `history:` replays."""

    seen = 0

    def __call__(self, image):
        self.seen += 1
        image[: self.seen, :, 1] = 255
