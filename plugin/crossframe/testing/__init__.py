"""Visual regression tests: one comparison, baselines, reports and a pytest plugin.

pytest imports this package in every project, so the names in `__init__.pyi` are imported when first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
