"""What is shown: settings, trials, geometry and pixel masks. Nothing here opens a window."""

import lazy_loader

# The exports are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
