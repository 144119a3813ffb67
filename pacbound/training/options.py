"""The options of `certify`."""

from typing import Self

from pydantic import model_validator

from ..core.errors import option, option_name, shown
from ..core.options import CandidateOptions
from ..learn.methods import METHODS


class CertifyOptions(CandidateOptions):
    """The options of `certify`.

    Examples:
        >>> options = pacbound.CertifyOptions(method="carry-over", epochs=1)
        >>> pacbound.certify("generated", {"width": 4}, options).certificate.method
        'carry-over'
    """

    method: str = "holdout"
    """How the error is certified. holdout checks any model on labels that it did not learn from.
    With pac-bayes or carry-over the model also learns from the checked labels, and self-certified
    holds no label back."""

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        """Raise an error for an unknown method, or for self-certified with the paper's protocol."""
        if self.method not in METHODS:
            known = ", ".join(METHODS)
            raise ValueError(
                f"{option_name('method')} must be one of {known}, got {shown(self.method)}"
            )
        if self.protocol == "paper" and self.method == "self-certified":
            raise ValueError(
                f"{option('method', self.method)} trains in its own way; omit {option('protocol')}"
            )
        return self
