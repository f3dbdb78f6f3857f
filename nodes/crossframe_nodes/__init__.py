"""The built-in nodes, by family. Every `Node` subclass with a type in this package is found by itself."""

RESERVED_TYPES = frozenset(
    """
    adjust alias auto_levels bloom blur chroma_key composite convert convolve crop discard distance equalize
    external feedback gradient input isf kernel lut median mesh morphology noise pad python read receive resize
    shader shadow sharpen shuffle side_by_side solid statistics temporal_average test_pattern text tonemap
    transform transition write
    """.split()  # noqa: SIM905
)
"""The types of release 1e37e57, which no pack can take. Add none: a later built-in must give way to a pack's type."""
