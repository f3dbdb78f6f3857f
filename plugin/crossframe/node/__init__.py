"""What the author of a node uses: `Node`, its context and parameters, `PixelEffect`, and the loader of users' code."""
