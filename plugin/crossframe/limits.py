"""Limits on input. Each is well above real use, and is checked before the work that it bounds."""

MAX_FRAME_SIDE = 16_384
"""The greatest width or height of a picture, in pixels."""
MAX_NODES = 2_500
MAX_FILE_BYTES = 1 << 20
MAX_NESTING = 32
MAX_SUBGRAPH_DEPTH = 16
MAX_VALUES = 40_000
"""Values in a pipeline file once its aliases are expanded."""
MAX_CHARACTERS = 1 << 24
"""Characters in those values."""
MAX_EXPRESSION = 10_000
"""Characters in an expression, and the digits, characters or items of any value that it makes."""
MAX_CURVE_STEPS = 1000
"""Animations that one value depends on, through the variables of sub-graphs."""
MAX_ROWS = 100_000
MAX_TABLE_BYTES = 1 << 26
MAX_WINDOW = 1024
MAX_RUNNING_NODES = 10_000
"""Nodes once each has been copied for every clock that it runs on."""
MAX_OFFSET = 256
"""How many frames away a node's neighbouring frames may be."""
MAX_ARRAY_AXES = 16
MAX_ARRAY_BYTES = 1 << 30
MAX_TEXT = 1024
"""Characters in one piece of text on a link."""
MAX_DRIVING_VALUES = 4096
"""Numbers in an output that drives a parameter."""
