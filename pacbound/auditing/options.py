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
    """For a draw that was made with --precision: certify its list at this precision instead. The
    confidence stays the same."""
    max_error: OpenShare | None = None
    """Also find the largest set of the model's most confident answers whose error is certified to
    be at most this, such as 5%."""
    threshold_share: OpenShare = THRESHOLD_SHARE
    """If no threshold is given, the share of the labelled rows on which one is fitted. The limit is
    computed from the other rows."""
    seed: Seed = 0
    """The seed that chooses the rows on which a threshold is fitted. A recorded draw uses its own
    seed."""
