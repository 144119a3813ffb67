"""Make the main claim that suits a draw's goal: a list at a precision, or the unseen error."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError, command, option
from ..core.graph import FALSE, TRUE
from ..stats.holdout import share_above
from ..stats.nested_tops import Tops, longest_list
from ..stats.walk import CertifiedList, Walk
from .claim import TESTED, Estimator, Limits, Quantity, Wording, claim_of
from .classifier import Finding, Predictions, errors_of, observe, unseen_error
from .derivation import Derivation, PassedOver, Subset, Triples, Union, Unknown, Unmarked, at_most
from .drawn import Drawn
from .estimators import HOLDOUT
from .log import Log
from .strata import Strata, estimator_of
from .subsets import accepted_clause, with_known_false

_RANKING = "No triple's place in the list depended on whether it would be labelled."


def _derivation(walk: Walk, found: CertifiedList, level: float) -> Derivation:
    """Return the steps from the limit on the walk's missed errors to the limit on its list."""
    top = found.top
    rows, rates, is_chosen = walk.rows[:top], walk.rates[:top], walk.is_chosen[:top]
    passed, true = rows[~is_chosen], len(walk.true_rows)
    listed, known = int(walk.is_open[passed].sum()), int((walk.labels[passed] == FALSE).sum())
    room = len(found.rows) - true - listed
    start: Triples = Unknown(listed)
    if found.most - room < listed:  # otherwise the list does not rely on the walk's limit
        errors = tuple(rates[is_chosen & (walk.labels[rows] != TRUE)].tolist())
        most = found.most - room + known
        source = PassedOver(walk.bet, level, float(rates.min()), errors, len(passed), most)
        start = Subset(listed, known, source)
    return at_most("accepted", Union((Unmarked(true), start, Unknown(room))), found.most)


def _certified_list(
    log: Log, drawn: Drawn, precision: float
) -> tuple[CertifiedList, str, tuple[Derivation, ...]]:
    """Return the longest certified list, its estimator's name, and any derivation for Coq.

    The list uses the draw's row numbers. Triples that another draw has labelled false are left out
    of it, but the limit does not rely on those labels.
    """
    draw, walk, level = drawn.draw, drawn.walk(), log.level_for_all_sizes
    is_denied = drawn.spread(with_known_false(log) != log.pool.labels, False)
    if draw.changes or any(batch.walked is not None for batch in draw.batches):
        walk = replace(walk, is_present=walk.is_present & ~is_denied)
        found = walk.longest_list(precision, level)
        return found, "walk", (_derivation(walk, found, level),)
    if precision != draw.precision:
        raise InputError(
            "this draw is from an earlier release and has no walk down the list, so its precision "
            f"is fixed; omit {option('precision')}, or first add a batch with "
            f"{command('sample')}, {option('extend')} and a new {option('out')}"
        )
    rows, ranks = draw.by_score(np.sort(draw.order())), np.empty(draw.pool_size, np.int64)
    ranks[rows] = np.arange(len(rows))
    found = longest_list(Tops(ranks[draw.order()], precision), walk.labels[rows], level)
    listed = np.sort(rows[found.rows])
    return replace(found, rows=listed[~is_denied[listed]]), "sequential", ()


def precision_finding(log: Log, drawn: Drawn, precision: float) -> Finding:
    """Return the finding for a draw with a precision, whose claim is on the facts to add alone."""
    (found, name, derivations), labels = _certified_list(log, drawn, precision), log.pool.labels
    accepted, count, most = drawn.places_of(found.rows), len(found.rows), found.most
    labelled = int((labels[accepted] == TRUE).sum())
    quantity = Quantity(
        "accepted",
        "Error among the facts to add",
        "the facts to add",
        np.zeros(labelled),
        count - labelled,
        wording=Wording(clause=accepted_clause),
    )
    details = {"count": count, "top": found.top}
    limits = Limits(None, share_above(most, count), most, details, derivations)
    estimator = Estimator(name, lambda *_: limits, TESTED, _RANKING, spans_batches=True)
    margins = np.full(len(labels), -1.0)
    margins[accepted] = 1
    is_wrong = labels != TRUE
    return Finding(
        f"the longest list that is certified at {100 * precision:g}% precision",
        replace(claim_of(log, quantity, estimator), measured=None),
        replace(
            observe(log, is_wrong[log.split.checked], is_wrong[log.split.unseen]),
            settled_limit=None,
        ),
        Predictions(margins, drawn.kept_scores(), True, drawn.draw.lower_is_better),
        rows=(("Facts to add", f"{count:,}, of which {labelled:,} were labelled true"),),
        is_uniform=False,
        accepted=accepted,
    )


def finding_for_draw(
    log: Log, drawn: Drawn, plain: Finding, threshold: float | None, precision: float | None
) -> tuple[Finding, Strata | None]:
    """Return the finding that is valid for this draw, and its strata if the limit uses any.

    `plain` is the finding that would hold if the labels were a single uniform batch.
    """
    draw, predictions = drawn.draw, plain.predictions
    if draw.precision:
        return precision_finding(log, drawn, precision or draw.precision), None
    found = replace(plain, observed=replace(plain.observed, settled_limit=None))
    if not draw.is_uniform:
        strata = Strata.of_draw(log, drawn, predictions, threshold)
        return replace(found, error=strata.error(), is_frozen=False, is_uniform=False), strata
    if (estimator := estimator_of(draw, draw.intakes[0])) is HOLDOUT or log.is_refitted:
        return plain, None
    places = drawn.places_of(draw.rows())  # a sequential limit needs the order of the draw
    quantity = unseen_error(
        log, errors_of(log, predictions.margins)[places], predictions.accepts_all
    )
    quantity = replace(quantity, is_unsure=log.signs[places] == 0)
    return replace(found, error=claim_of(log, quantity, estimator)), None
