"""Nodes that draw text."""
