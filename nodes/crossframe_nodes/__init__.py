"""The built-in nodes, by family. Every `Node` subclass with a type in this package is found by itself."""
