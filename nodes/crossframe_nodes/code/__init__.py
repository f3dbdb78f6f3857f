"""Nodes that run the user's own array code."""
