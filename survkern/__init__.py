"""Exact, fast and readable kernel survival SVMs for clinical data."""

import lazy_loader

__version__ = "0.1.0"

# The public names are in __init__.pyi. Each is imported at first use, so --help starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
