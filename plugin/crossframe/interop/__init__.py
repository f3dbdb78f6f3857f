"""Passing memory between GL and arrays: the routes, their trial, and the machine that chooses among them."""
