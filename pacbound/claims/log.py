"""The log behind a claim: the pool, which triples were checked and how, and the assumptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.graph import FALSE, TRUE, UNLABELLED, Graph, Ids, Mask, fingerprint, translate
from ..core.records import Count, Record, Share, Size
from ..core.splits import Split
from ..stats.rounds import Price, single_look
from .reasons import Code, Reason

UNIFORM_DRAW = "The checked triples are a uniform draw, without replacement, from the pool."
INDEPENDENT_DRAW = "The checked triples were drawn independently from one distribution."
_NO_DRAW = Reason(Code.NO_DRAW)


@dataclass(frozen=True)
class Assumption:
    """One assumption of a guarantee, stated in `text`.

    `failure` says why it does not hold, if pacbound knows that or has to suppose it. `word` is set
    if only the user can vouch for the assumption, and restates it in a few words.
    """

    text: str
    failure: Reason | None = None
    word: str | None = None


RIGHT_LABELS = Assumption(
    "The labels of the checked triples are right.", word="the labels are right"
)


def on_word(what: str, before: str = "", after: str = "") -> Assumption:
    """Return an assumption that pacbound cannot check, and that the user must vouch for.

    `before` and `after` are sentences to put around its text.
    """
    return Assumption(f"{before} Assumed, not checked: {what}. {after}".strip(), word=what)


FIXED_FEATURES = on_word(
    "the features were computed without the training or checked labels",
    after="Embeddings that were trained on this graph do not qualify.",
)


def unmet(failure: Reason) -> Assumption:
    """Return an assumption that is not met, for this reason. A claim that has it is not proven."""
    return Assumption(f"Not met: {failure}.", failure)


@dataclass(frozen=True)
class Design:
    """How the checked triples were chosen.

    `price` gives δ and the levels at which limits are computed. `evidence` says why the checked
    triples can be taken as a uniform draw.

    `merges_for` is the number of labels to assume when small groups are merged. None means the
    number of checked triples, and 0 turns merging off.
    """

    price: Price
    evidence: Assumption
    merges_for: int | None = None

    @property
    def is_on_word(self) -> bool:
        """Whether the draw is only assumed to be uniform, because the user says so."""
        return self.evidence.word is not None


def own_draw(delta: float) -> Design:
    """Return the design for a split that pacbound drew uniformly itself."""
    evidence = "Checked: pacbound drew the split itself, without looking at any label."
    return Design(single_look(delta), Assumption(evidence))


def on_trust(has_users_word: bool, delta: float, failure: Reason = _NO_DRAW) -> Design:
    """Return the design for a split that pacbound did not draw.

    Unless the user vouches that it is uniform, its claims are not proven, because of `failure`.
    """
    trusted = on_word("the sample is a uniform draw")
    return Design(single_look(delta), trusted if has_users_word else unmet(failure))


class Basis(Record):
    """What is needed to recompute a saved result, beyond its data, options and model.

    Attributes:
        checked: How many triples were checked.
        unseen: How many were left unseen. This shows how many of a draw's batches existed then.
        batches: How many batches the draw had. An audit saves it because it may have counted only
            the planned triples, and then `unseen` does not show it.
        changes: How many times the draw's pool had changed. An audit saves this too.
        salt: The number that, with the seed, determined the choice of the support.
        delta: The chance that the result fails.
        parts: The δ that was asked for was divided into this many equal parts, and the result used
            one of them.
        carried_parts: The same for a limit that is carried over from the draw's own model.
        reads_other_sheets: Whether sheets that the user named replaced only their own batches, so
            that the record's other sheets were read too.
        known_false: The rows that other draws had labelled false.
        linked: A packed mask of the checked facts whose two entities a training fact links.
    """

    checked: Count
    unseen: Count
    batches: Count = 0
    changes: Count = 0
    salt: Count = 0
    delta: Share
    parts: Size = 1
    carried_parts: Size = 1
    reads_other_sheets: bool = True
    known_false: tuple[Count, ...] = ()
    linked: str = ""


@dataclass(frozen=True, eq=False)
class Log:
    """A pool, its split and its design, with the assumptions that all claims on them share.

    Attributes:
        description: The pool in words.
        unused: The options that have no effect here, each with the reason.
        tries: How many attempts share δ.
        is_refitted: Whether the model learns from part of the draw, and so changes as the draw
            grows.
        sampling: A sentence on what the checked triples are a draw from, if that is not simply the
            pool.
        premises: The reasons for taking the model to be fixed without the checked labels.
        breach: The reason why the model cannot be taken as fixed, if any. No claim is then proven.
        files: The input files, which no output may overwrite.
        background: The rows from outside the sampled pool. If there is a support, they belong to
            it.
        support_share: The share of the labels that went to the support, where pacbound may choose
            it.
        caveats: Sentences that end the result's statement.
        known_false: The rows that other draws have labelled false, and that are therefore left out
            of the facts to add.
        trusts_scores: Whether the premises cover the pool's scores, so that those may define
            subsets.
    """

    pool: Graph
    description: str
    split: Split
    design: Design
    notes: tuple[str, ...]
    unused: Mapping[str, str] = field(default_factory=dict)
    tries: int = 1
    is_refitted: bool = False
    sampling: str | None = None
    premises: tuple[Assumption, ...] = ()
    breach: Reason | None = None
    files: tuple[Path, ...] = ()
    background: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    support_share: float | None = None
    caveats: tuple[str, ...] = ()
    known_false: tuple[int, ...] = ()
    trusts_scores: bool = True

    @property
    def delta(self) -> float:
        """The probability that a limit fails, if it is computed at its proper level below."""
        return self.design.price.delta

    @property
    def level_for_any_model(self) -> float:
        """The level for a limit of any kind, even on a model that changes as the draw grows."""
        return self.design.price.any_model / self.tries

    @property
    def level_for_all_sizes(self) -> float:
        """The level for a limit that already holds after all of a draw's batches at once."""
        return self.design.price.asked / self.tries

    @property
    def holdout_level(self) -> float:
        """The level for a holdout limit, which may be higher if the model is not refitted."""
        if self.is_refitted:
            return self.level_for_any_model
        return self.design.price.fixed_model / self.tries

    @property
    def doubt(self) -> Reason | None:
        """The reason why no claim on this log can be proven, or None if there is no such reason."""
        return self.design.evidence.failure or self.breach

    def grounds(self, fixed: str) -> tuple[Assumption, ...]:
        """Return the assumptions of every claim on this log.

        `fixed` is the sentence that says what must have been fixed without the checked labels.
        """
        sampling = self.sampling or (UNIFORM_DRAW if len(self.split.unseen) else INDEPENDENT_DRAW)
        on_model = [unmet(self.breach)] if self.breach else self.premises
        has_features = not (self.pool.entity_features is self.pool.relation_features is None)
        return (
            Assumption(sampling),
            self.design.evidence,
            Assumption(fixed),
            *on_model,
            *[FIXED_FEATURES] * has_features,
            RIGHT_LABELS,
        )

    def noting(self, *notes: str) -> "Log":
        """Return a copy of the log with these notes appended."""
        return replace(self, notes=(*self.notes, *notes))

    def resting_on(self, *premises: Assumption) -> "Log":
        """Return the log with these further premises."""
        return replace(self, premises=(*self.premises, *premises))

    def breached_by(self, failure: Reason | None) -> "Log":
        """Return the log with `failure` as the reason why no claim is proven, unless it has one.

        A `failure` of None changes nothing.
        """
        return replace(self, breach=self.breach or failure)

    def not_uniform(self, failure: Reason) -> "Log":
        """Return the log with its checked triples marked as not a uniform draw, for this reason."""
        return replace(self, design=replace(self.design, evidence=unmet(failure)))

    def saying(self, *caveats: str) -> "Log":
        """Return the log with these sentences added to the end of the result's statement."""
        return replace(self, caveats=(*self.caveats, *caveats))

    def assuming(self, what: str) -> "Log":
        """Return the log with an assumption that the user chose, and a caveat that names it."""
        return self.resting_on(on_word(what)).saying(f"Assumed, not checked: {what}.")

    def with_share(self, share: float) -> "Log":
        """Return the same log with only this share of its δ to spend."""
        price = self.design.price
        names = "planned", "fixed_model", "any_model", "asked"
        price = replace(price, **{name: share * getattr(price, name) for name in names})
        return replace(self, design=replace(self.design, price=price))

    def basis(self, **more: Any) -> Basis:
        """Return what a saved result must keep of this log."""
        return Basis(
            checked=len(self.split.checked),
            unseen=len(self.split.unseen),
            salt=self.split.salt,
            delta=self.delta,
            parts=self.tries,
            known_false=self.known_false,
            **more,
        )

    @cached_property
    def signs(self) -> Ids:
        """Each row's label y: 1 for true, −1 for false, and 0 if it is unsure or unlabelled.

        Where y is 0, no answer counts as right.
        """
        labels = self.pool.labels
        return np.select([labels == TRUE, labels == FALSE], [1, -1], 0)

    @cached_property
    def covered(self) -> Ids:
        """The rows that a certificate speaks of: the checked and the unseen ones."""
        return np.sort(np.concatenate([self.split.checked, self.split.unseen]))

    @cached_property
    def is_checked(self) -> Mask:
        """Whether each of the `covered` rows is checked."""
        return np.isin(self.covered, self.split.checked)

    @cached_property
    def knows_unseen(self) -> bool:
        """Whether there are unseen triples and all have labels, which were only held back."""
        labels = self.pool.labels[self.split.unseen]
        return len(labels) > 0 and bool((labels > UNLABELLED).all())

    def true_mean(self, values: NDArray[Any]) -> float | None:
        """Return the mean of values that need the unseen labels, or None if those are unknown."""
        return float(values.mean()) if self.knows_unseen and len(values) else None

    def without_support(self) -> "Log":
        """Return the log with its support moved to the checked triples.

        Any background rows are left out of the split instead.
        """
        split = self.split
        checked = np.union1d(split.checked, np.setdiff1d(split.support, self.background))
        return replace(self, split=Split(checked[:0], checked, split.unseen), support_share=None)

    def over(self, entities: Sequence[str], relations: Sequence[str]) -> "Log":
        """Return the same log, with ids that are positions in a model's lists of names."""
        triples = translate(self.pool, entities, relations)
        if (triples < 0).any():
            raise InputError(f"{self.pool.name} has names that the model does not know")
        pool = replace(self.pool, entities=entities, relations=relations, triples=triples)
        return replace(self, pool=pool)


def data_fingerprint(log: Log) -> str:
    """Return a checksum of the triples, their labels, any scores, and their parts of the split."""
    pool, parts = log.pool, np.zeros(len(log.pool))
    parts[log.split.checked], parts[log.split.unseen] = 1, 2
    scores = [] if pool.scores is None else [np.nan_to_num(pool.scores), np.isnan(pool.scores)]
    return fingerprint(pool, pool.labels, parts, *scores)


def tries_premise(tries: int, what: str) -> Assumption:
    """Return the unchecked assumption that the user made at most this many tries."""
    if tries == 1:
        remedy = "If you keep the best of K, pass --tries K."
        return on_word(f"this is the only {what} that you tried", after=remedy)
    return on_word(
        f"there were at most {tries:,} tries and none was made to suit the checked labels",
        before=f"{tries:,} tries share delta.",
    )
