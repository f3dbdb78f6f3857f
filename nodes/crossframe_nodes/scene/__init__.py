"""Triangle meshes, and the shadows that they cast."""
