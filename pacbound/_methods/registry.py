"""The methods by name."""

from importlib import import_module

from pydantic import field_validator

from .._base.errors import shown
from .._settings.options import CandidateOptions
from .method import Method

# Each method's file and class. They load on first use, since most need torch.
METHODS = {
    "holdout": (".holdout", "Holdout"),
    "pac-bayes": (".pac_bayes", "PacBayes"),
    "carry-over": (".carry_over", "CarryOver"),
}


def method_named(name: str) -> Method:
    module, kind = METHODS[name]
    method: Method = getattr(import_module(module, __package__), kind)()
    return method


def check_method(name: str) -> str:
    if name not in METHODS:
        raise ValueError(f"must be one of {', '.join(METHODS)}, got {shown(name)}")
    return name


class CertifyOptions(CandidateOptions):
    """How to certify. It has every field of `TrainOptions` too.

    Attributes:
        method: "holdout" for any model; "pac-bayes" or "carry-over" for a predictor that also
            learns from the checked labels.
        objective: "logistic" learns from labels, "ranking" from facts alone, and "pool" from the
            pool's triples alone. "auto" lets the support's labels choose among those that may suit.
        threshold_share: The share of a draw that is set aside to place the boundary between true
            and false. The certificate leaves it out.
        draw: The record that `sample` wrote for the unlabelled triples.
        sheets: Filled sheets, in place of those that the record names.
        tries: How many models, seeds or draws you try before keeping one. They share delta.
        assume_frozen: Your word that nothing was chosen from the drawn labels, where the draw
            repeats a labelled one.

    Examples:
        >>> options = pacbound.CertifyOptions(method="carry-over", epochs=1)
        >>> pacbound.certify("generated", {"width": 4}, options).certificate.method
        'carry-over'
    """

    method: str = "holdout"

    _known_method = field_validator("method")(check_method)
