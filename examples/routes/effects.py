import crossframe


def mosaic(image, cell: int):
    """What mosaic.cu does, for machines with no GPU."""
    height, width = image.shape[:2]
    return image[::cell, ::cell].repeat(cell, 0).repeat(cell, 1)[:height, :width]


def sort_columns(image):
    """Sorting needs the whole column at once, which a shader cannot have."""
    return crossframe.namespace(image).sort(image, axis=0)
