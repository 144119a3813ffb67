"""The log: which triples there are, which were checked and how, and what has been asked of them."""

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

UNIFORM_DRAW = "The checked triples are a uniform draw, without replacement, from the pool."
INDEPENDENT_DRAW = "The checked triples were drawn independently from one distribution."
_NO_EVIDENCE = (
    "nothing shows that the checked triples are a uniform draw from the pool. Draw them with "
    "`pacbound sample`, or give your word with --assume-uniform"
)


@dataclass(frozen=True)
class Assumption:
    """`failure` says why it does not hold, where pacbound knows that or must suppose it.

    `word` is set where only the user can vouch for it, and says it in a few words.
    """

    text: str
    failure: str | None = None
    word: str | None = None


RIGHT_LABELS = Assumption(
    "The labels of the checked triples are right.", word="the labels are right"
)


def on_word(what: str, before: str = "", after: str = "") -> Assumption:
    """The other two are sentences to go around it."""
    return Assumption(f"{before} That {what} rests on your word. {after}".strip(), word=what)


FIXED_FEATURES = on_word(
    "the features owe nothing to the training or checked labels",
    after="Embeddings that were trained on this graph do not qualify.",
)


def unmet(failure: str) -> Assumption:
    return Assumption(f"NOT MET: {failure}.", failure)


@dataclass(frozen=True)
class Design:
    """How the checked triples were chosen: what that does to δ, and why they are a uniform draw.

    Small groups are merged as suits `merges_for` labels: by default the checked ones. 0 is off.
    """

    price: Price
    evidence: Assumption
    merges_for: int | None = None

    @property
    def is_on_word(self) -> bool:
        return self.evidence.word is not None


def own_draw(delta: float) -> Design:
    evidence = "That is so: pacbound drew the split itself, without looking at any label."
    return Design(single_look(delta), Assumption(evidence))


def on_trust(has_users_word: bool, delta: float, failure: str = _NO_EVIDENCE) -> Design:
    """For a split that pacbound did not draw."""
    trusted = Assumption("That rests on your word alone.", word="the sample is a uniform draw")
    return Design(single_look(delta), trusted if has_users_word else unmet(failure))


class Basis(Record):
    """The evidence behind a saved result that its data, options and model do not hold.

    Attributes:
        checked: How many triples were checked.
        unseen: How many were left unseen. It tells which of a draw's batches there were by then.
        batches: That number of batches itself, for an audit that counted only the planned triples.
        changes: How many changes of its pool there had been, likewise.
        salt: It went into the choice of the support, beside the seed.
        delta: The chance that the result fails.
        parts: The result has one of so many equal parts of the δ that was asked for.
        carried_parts: The same for a limit that is carried over from the draw's own model.
        reads_other_sheets: Sheets that were named replaced only their own batches.
        known_false: The rows that other draws had labelled false.
        linked: Packed marks: the checked facts whose entities a training fact links.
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
    """Beside the pool, its split and its design:

    Attributes:
        description: The pool in words.
        unused: The options that have no effect here, each with the reason.
        tries: How many attempts share δ.
        is_refitted: The model learns from part of the draw, and so changes as the draw grows.
        sampling: What the checked triples are a draw from, where that is not simply the pool.
        premises: Why the model is taken to be fixed without the checked labels.
        breach: Why it is not, which withholds every guarantee.
        files: The inputs, which no output may replace.
        background: The rows from outside the sampled pool. Where there is a support, it has them.
        support_share: The share of the labels that went to the support, where it was left open.
        caveats: Sentences that end the result's statement.
        known_false: The rows that other draws have labelled false, which are no facts to add.
        trusts_scores: The pool's scores are covered by the premises, and may define subsets.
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
    breach: str | None = None
    files: tuple[Path, ...] = ()
    background: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    support_share: float | None = None
    caveats: tuple[str, ...] = ()
    known_false: tuple[int, ...] = ()
    trusts_scores: bool = True

    @property
    def delta(self) -> float:
        """A limit that is computed at one of the two levels below fails with this chance."""
        return self.design.price.delta

    @property
    def level_for_any_model(self) -> float:
        return self.design.price.any_model / self.tries

    @property
    def level_for_all_sizes(self) -> float:
        """For a limit that covers all of a draw's batches by itself."""
        return self.design.price.asked / self.tries

    @property
    def holdout_level(self) -> float:
        if self.is_refitted:
            return self.level_for_any_model
        return self.design.price.fixed_model / self.tries

    @property
    def doubt(self) -> str | None:
        """Why no claim on this log can be proven, if none can."""
        return self.design.evidence.failure or self.breach

    def grounds(self, fixed: str) -> tuple[Assumption, ...]:
        """What every claim on it rests on. `fixed` says what must owe nothing to its labels."""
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
        return replace(self, notes=(*self.notes, *notes))

    def resting_on(self, *premises: Assumption) -> "Log":
        return replace(self, premises=(*self.premises, *premises))

    def breached_by(self, failure: str | None) -> "Log":
        return replace(self, breach=self.breach or failure)

    def not_uniform(self, failure: str) -> "Log":
        return replace(self, design=replace(self.design, evidence=unmet(failure)))

    def saying(self, *caveats: str) -> "Log":
        return replace(self, caveats=(*self.caveats, *caveats))

    def assuming(self, what: str) -> "Log":
        """Return the log under an assumption that the user has chosen, and the statement names."""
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
        """y: 1 for true, −1 for false, and 0 where no answer can count as right."""
        labels = self.pool.labels
        return np.select([labels == TRUE, labels == FALSE], [1, -1], 0)

    @cached_property
    def covered(self) -> Ids:
        """The rows that a certificate speaks of: the checked and the unseen ones."""
        return np.sort(np.concatenate([self.split.checked, self.split.unseen]))

    @cached_property
    def is_checked(self) -> Mask:
        """For each of the covered rows."""
        return np.isin(self.covered, self.split.checked)

    @cached_property
    def knows_unseen(self) -> bool:
        """The unseen triples have labels, which were only held back."""
        labels = self.pool.labels[self.split.unseen]
        return len(labels) > 0 and bool((labels > UNLABELLED).all())

    def true_mean(self, values: NDArray[Any]) -> float | None:
        """Return the mean of values that need the unseen triples' labels, if those are known."""
        return float(values.mean()) if self.knows_unseen and len(values) else None

    def without_support(self) -> "Log":
        """Every labelled triple of the pool is checked. Any background stays outside the split."""
        split = self.split
        checked = np.union1d(split.checked, np.setdiff1d(split.support, self.background))
        return replace(self, split=Split(checked[:0], checked, split.unseen), support_share=None)

    def over(self, entities: Sequence[str], relations: Sequence[str]) -> "Log":
        """The same log, with ids that are positions in a model's lists of names."""
        triples = translate(self.pool, entities, relations)
        if (triples < 0).any():
            raise InputError(f"{self.pool.name} has names that the model does not know")
        pool = replace(self.pool, entities=entities, relations=relations, triples=triples)
        return replace(self, pool=pool)


def data_fingerprint(log: Log) -> str:
    """Of the triples, their labels and any scores, and of which part each is in."""
    pool, parts = log.pool, np.zeros(len(log.pool))
    parts[log.split.checked], parts[log.split.unseen] = 1, 2
    scores = [] if pool.scores is None else [np.nan_to_num(pool.scores), np.isnan(pool.scores)]
    return fingerprint(pool, pool.labels, parts, *scores)


def tries_premise(tries: int, what: str) -> Assumption:
    if tries == 1:
        remedy = "--tries K pays for keeping the best of K."
        return on_word(f"this is the only {what} that you tried", after=remedy)
    return on_word(
        f"there were at most {tries:,} tries and none was made to suit the checked labels",
        before=f"{tries:,} tries share delta.",
    )
