"""Changing the user's files: each edit touches only its own text, and can be undone."""
