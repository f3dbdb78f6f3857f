"""The process that serves the page and owns the files. It runs no node."""
