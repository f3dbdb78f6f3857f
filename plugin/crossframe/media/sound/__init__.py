"""Sounds and their edits: lazy descriptions, and the streams that give their samples."""
