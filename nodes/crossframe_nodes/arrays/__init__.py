"""Nodes that run on arrays, through what CuPy shares with NumPy and SciPy."""
