"""PAC-Bayesian bounds and error certificates for knowledge-graph models.

The names in `__init__.pyi` are the whole public interface. Each is imported on first use, so
computing a bound from statistics never imports torch.
"""

import inspect as _inspect

import lazy_loader as _lazy_loader

from .core.torch_modes import default_torch_modes as _default_torch_modes

_load, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """Import a public name on first use.

    A function is wrapped so that it runs outside any inference mode or autocast that its caller has
    turned on in torch.
    """
    found = _load(name)
    if _inspect.isfunction(found):
        found = globals()[name] = _default_torch_modes()(found)
        found.__module__ = __name__  # so that pickle finds the wrapper under this name
    return found
