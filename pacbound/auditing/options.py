"""The options of an audit."""

from ..claims.question import THRESHOLD_SHARE
from ..core.options import DrawOptions, RuleOptions
from ..core.records import OpenShare, Seed


class AuditOptions(RuleOptions, DrawOptions):
    """How to turn a model's scores into answers, and where the labels come from.

    A guarantee needs a `draw`, or `assume_uniform`. If neither `threshold` nor `all_accepted` is
    given, the rule that the draw recorded is used. If there is none, a threshold is fitted.

    Examples:
        >>> options = pacbound.AuditOptions(all_accepted=True, assume_uniform=True)
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> pacbound.audit(pool, options, labels=[True] * 200 + [None] * 800).certificate.proven
        True
    """

    precision: OpenShare | None = None
    """For a draw for a precision: certify its list at this one instead, at no cost."""
    max_error: OpenShare | None = None
    """Also find the largest confident subset that is certified at this error."""
    threshold_share: OpenShare = THRESHOLD_SHARE
    """The share of the labelled rows on which a threshold is fitted. They are not checked."""
    seed: Seed = 0
    """Chooses those rows. With a draw, its own seed does."""
