"""The studio: a pipeline in the browser. It has no public names; `crossframe studio` starts it."""
