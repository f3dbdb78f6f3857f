"""Nodes that make a picture."""
