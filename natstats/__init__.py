"""Natural image statistics: two papers, implemented and checked.

The public names are those in `__all__`, and in `natstats.models.__all__`. All else is private.
"""

import lazy_loader

# Names load on first use, so that `natstats --help` is instant. They are listed in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
