"""How wrong can a knowledge-graph model be? PAC-Bayesian bounds and error certificates.

The names in `__init__.pyi` are the whole public interface. Each loads on first use, so the
calculator never imports torch.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
