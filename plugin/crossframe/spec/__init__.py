"""The pipeline file: its YAML, its keys and their animation, checked before any node has seen another."""
