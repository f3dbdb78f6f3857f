"""Image, video and sound files, with no pipeline: upright frames at full depth, in host memory.

The public names are listed in `__init__.pyi` and imported when first used, so that images need no FFmpeg.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
