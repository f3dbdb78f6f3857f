"""A render in parts: for many GPUs and machines, and so that one that was killed can go on. See docs/cluster.md."""
