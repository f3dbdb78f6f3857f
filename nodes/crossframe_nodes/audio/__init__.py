"""Nodes that change sound, and that measure it."""
