"""The README's Python, in a program's own context."""

import numpy as np

from bridge.glhost import texels, texture
from manual.reader import blocks
from support import random_frame


def test_the_readme_s_interop(host):
    (code,) = blocks("../README.md", "python")
    rows = random_frame("rgba8", 13, 7)
    name = texture(rows)
    exec(code, {"texture_id": name})
    assert np.array_equal(texels(name, rows), rows // np.array([2, 2, 2, 1], "uint8"))
