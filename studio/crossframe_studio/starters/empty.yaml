# Nothing yet: An empty graph, to add nodes to.
# A clip sets the size and the length. Without one, write them here, as in `size: 640x360` and `frames: 4s`.
nodes:
