"""Pipelines inside other programs. `crossframe install` gives each a stub that imports its part of this package."""
