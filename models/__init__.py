"""The ReED network in PyTorch. Names load on first use, so the catalogue needs no torch."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

# Users have folders called `models` too: this keeps their modules importable.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from ._reed_activations import activation as activation
    from ._reed_architecture import Architecture as Architecture
    from ._reed_architecture import GraphInputs as GraphInputs
    from ._reed_architecture import Layout as Layout
    from ._reed_catalogue import DECODERS as DECODERS
    from ._reed_catalogue import ENCODERS as ENCODERS
    from ._reed_catalogue import LIPSCHITZ as LIPSCHITZ
    from ._reed_diffusion import Diffusion as Diffusion
    from ._reed_expansion import Expansion as Expansion
    from ._reed_expansion import Slot as Slot
    from ._reed_general import general_layout as general_layout
    from ._reed_general import to_general as to_general
    from ._reed_network import ReED as ReED
    from ._reed_pairs import Batch as Batch
    from ._reed_semantic import GeneralSM as GeneralSM

_HOMES = {
    "Architecture": "architecture",
    "Batch": "pairs",
    "DECODERS": "catalogue",
    "Diffusion": "diffusion",
    "ENCODERS": "catalogue",
    "Expansion": "expansion",
    "GeneralSM": "semantic",
    "GraphInputs": "architecture",
    "LIPSCHITZ": "catalogue",
    "Layout": "architecture",
    "ReED": "network",
    "Slot": "expansion",
    "activation": "activations",
    "general_layout": "general",
    "to_general": "general",
}
__all__ = ["Architecture", "GraphInputs", "ReED"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"._reed_{_HOMES[name]}", __name__), name)
