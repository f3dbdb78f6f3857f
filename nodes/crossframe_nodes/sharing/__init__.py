"""Nodes that share frames with other processes."""
