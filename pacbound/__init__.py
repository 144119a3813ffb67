"""How wrong can a knowledge-graph model be? PAC-Bayesian bounds and error certificates.

The names in `__all__` are the whole public interface. Each loads on first use, so the calculator
never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._base.version import VERSION as __version__

if TYPE_CHECKING:
    from models import ReED

    from . import symbolic
    from ._base.errors import InputError
    from ._certificates.gibbs import gibbs_bound
    from ._certificates.holdout import holdout_bound
    from ._certificates.planning import plan
    from ._formulas.bounds import margin_bound, sm_bound, td_bound
    from ._formulas.stats import Stats
    from ._graphs.features import with_features
    from ._graphs.options import ReadOptions
    from ._graphs.reading import read_graph
    from ._workflows.auditing import AuditOptions, audit
    from ._workflows.certifying import certify
    from ._workflows.graph_bounds import graph_stats
    from ._workflows.network_bounds import layerwise_bound, run_stats
    from ._workflows.pykeen_adapter import pykeen_scores
    from ._workflows.sampling import sample
    from ._workflows.saving import load
    from ._workflows.settings import CertifyOptions, TrainOptions
    from ._workflows.spec import ModelSpec
    from ._workflows.sweeping import sweep
    from ._workflows.training import train

__all__ = [
    "AuditOptions",
    "CertifyOptions",
    "InputError",
    "ModelSpec",
    "ReED",
    "ReadOptions",
    "Stats",
    "TrainOptions",
    "__version__",
    "audit",
    "certify",
    "gibbs_bound",
    "graph_stats",
    "holdout_bound",
    "layerwise_bound",
    "load",
    "margin_bound",
    "plan",
    "pykeen_scores",
    "read_graph",
    "run_stats",
    "sample",
    "sm_bound",
    "sweep",
    "symbolic",
    "td_bound",
    "train",
    "with_features",
]

_MODULES = {
    "_base.errors": ["InputError"],
    "_certificates.gibbs": ["gibbs_bound"],
    "_certificates.holdout": ["holdout_bound"],
    "_certificates.planning": ["plan"],
    "_formulas.bounds": ["margin_bound", "sm_bound", "td_bound"],
    "_formulas.stats": ["Stats"],
    "_graphs.features": ["with_features"],
    "_graphs.reading": ["read_graph"],
    "_graphs.options": ["ReadOptions"],
    "_workflows.auditing": ["AuditOptions", "audit"],
    "_workflows.certifying": ["certify"],
    "_workflows.graph_bounds": ["graph_stats"],
    "_workflows.network_bounds": ["layerwise_bound", "run_stats"],
    "_workflows.pykeen_adapter": ["pykeen_scores"],
    "_workflows.sampling": ["sample"],
    "_workflows.saving": ["load"],
    "_workflows.settings": ["CertifyOptions", "TrainOptions"],
    "_workflows.spec": ["ModelSpec"],
    "_workflows.sweeping": ["sweep"],
    "_workflows.training": ["train"],
}


def __getattr__(name: str) -> object:
    if name == "symbolic":
        return import_module(".symbolic", __name__)
    if name == "ReED":
        return import_module("._base.network", __name__).models.ReED
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f".{module}", __name__), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
