"""The ReED network in PyTorch.

The names in `__init__.pyi` load on first use, so the catalogue needs no torch. Those outside
`__all__` are for pacbound alone.
"""

from pkgutil import extend_path

import lazy_loader

# Users have folders called `models` too: this keeps their modules importable.
__path__ = extend_path(__path__, __name__)
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Architecture", "GraphInputs", "ReED"]
