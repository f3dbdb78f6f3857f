"""A render in parts, for many GPUs and machines and for resuming. See docs/guides/cluster.md."""
