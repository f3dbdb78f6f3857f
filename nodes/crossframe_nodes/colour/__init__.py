"""Nodes that change each pixel's colour."""
