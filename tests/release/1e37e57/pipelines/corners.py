def pick(seed, shape, side):
    return seed % (shape[1] - side), seed // 1000 % (shape[0] - side)
