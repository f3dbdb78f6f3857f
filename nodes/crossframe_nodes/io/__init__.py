"""The two ends of a pipeline: `read` and `write`."""
