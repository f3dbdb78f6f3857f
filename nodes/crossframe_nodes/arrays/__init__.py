"""Nodes that run on arrays: by CUDA kernels on a GPU, and by NumPy and SciPy without one."""
