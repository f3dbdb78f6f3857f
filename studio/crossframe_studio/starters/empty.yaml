# Nothing yet: An empty graph, to add nodes to.
size: 640x360
frames: 4s
nodes:
