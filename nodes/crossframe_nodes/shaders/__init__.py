"""Nodes that run the user's own GLSL."""
