"""Nodes that move pixels."""
