"""Drawing from arrays."""
