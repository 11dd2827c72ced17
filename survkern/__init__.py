"""Exact, fast and readable kernel survival models for clinical prediction studies."""

import lazy_loader

__version__ = "0.2.0"

# The public names are in __init__.pyi. Each is imported at first use, so --help starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
