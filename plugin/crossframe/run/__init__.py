"""Carrying a plan out: node instances, storage, worker threads, output files and the loop."""
