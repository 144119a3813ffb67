"""How wrong can a knowledge-graph model be? PAC-Bayesian bounds and error certificates.

The names in `__init__.pyi` are the whole public interface. Each loads on first use, so the
calculator never imports torch.
"""

import inspect as _inspect

import lazy_loader as _lazy_loader

from .core.torch_modes import default_torch_modes as _default_torch_modes

_load, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """Load a public name. A function is made to work the same in any mode of torch."""
    found = _load(name)
    if _inspect.isfunction(found):
        found = globals()[name] = _default_torch_modes()(found)
        found.__module__ = __name__  # where pickle is to look for it
    return found
