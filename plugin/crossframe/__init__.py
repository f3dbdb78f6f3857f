"""Crossframe: OpenGL/CUDA interop, and a node pipeline that mixes GLSL with CuPy.

The public names are listed in `__init__.pyi` and imported when first used, so importing this package does no GL or
CUDA work.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
