"""The ReED network in PyTorch.

The names in `__init__.pyi` are imported on first use, so that the catalogue of encoders and
decoders can be read without importing torch. Names outside `__all__` are internal to pacbound.
"""

from pkgutil import extend_path

import lazy_loader

# A user may have a folder called `models` too. Extending the path keeps its modules importable.
__path__ = extend_path(__path__, __name__)
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Architecture", "GraphInputs", "ReED"]
