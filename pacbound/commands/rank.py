"""The `rank` command: certify lower limits on a link predictor's MRR and Hits@k.

Certifying a table of ranks does not need torch.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from ..claims.claim import Claim, Guarantee, standing_of
from ..claims.draw import packed
from ..claims.guards import after_learnt_test, is_linked
from ..claims.held_facts import HeldFacts, checked_facts_log, facts_of, for_given_model, own_split
from ..claims.learnt import Learnt, learnt_by
from ..claims.log import Log, on_word
from ..claims.ranks import (
    METRICS,
    REPORTED_COVERAGE,
    SAME_SOURCE,
    Metrics,
    Ranks,
    Shares,
    coverage_claim,
    metric_claims,
    metrics_of,
    ranks_in,
    unlinked_claim,
)
from ..core.errors import InputError, option, shown
from ..core.graph import Data, Graph, subset, translate
from ..core.model_spec import ModelSpec
from ..core.numbers import share_text
from ..core.options import LearningOptions, PaceOptions, RankingPace, TriedOptions
from ..core.progress import Progress, silent
from ..core.records import refuse_unused
from ..files.folder import ANSWER_SETS, PREDICTIONS, provenance_of
from ..files.sheets import rank_sheet
from ..interop.pykeen_scores import PykeenRanker, is_pykeen_model
from ..learn.answer_sets import AnswerSets
from ..learn.asking import Asker, FunctionRanker, NetworkRanker, Ranker, SetRule
from ..readers.rank_tables import read_ranks
from ..readers.read_options import ReadOptions
from ..report.text import Report, limits_text, sentence_of
from ..stats.shift import clearly_lower
from .console import progress_bar
from .delivery import OUTPUTS, Delivery
from .flags import Given, command_line
from .inputs import MODEL_FLAGS, FeatureFlags, TrainingFile, graph_from, second_graph, spec_from
from .reported import Reported, log_of

if TYPE_CHECKING:
    from ..learn.predictor import Predictor

# The most queries on which to measure the answer sets' mean size. It is only an estimate.
_SIZED_SETS = 2_000
_COMPARED_FACTS = 1_000  # the most from each of the test and validation parts, to compare them
_GIVEN_RANKS = on_word(
    "the ranks are among all entities (only true answers filtered, no tie in the model's favour)"
)


class RankOptions(RankingPace, TriedOptions):
    """How to certify a ranking. Without `assume_uniform` nothing is proven.

    Examples:
        >>> options = pacbound.RankOptions(epochs=1, assume_uniform=True)
        >>> pacbound.rank("generated", options=options).certificate.proven
        True
    """


@dataclass(frozen=True, kw_only=True)
class RankCertificate(Guarantee):
    """The status of a ranking's limits. If `proven`, all hold together with chance 1 − delta.

    Attributes:
        predictor: A description of the model.
        facts: A description of the facts that the limits apply to.
        delta: The chance that any limit fails.
        vacuous: Whether the lower limit on the MRR is 0.
        proof: How far its theorem has been checked, as for a `Claim`.
        pool: A description of the checked and the training facts.

    Examples:
        >>> pacbound.rank("generated", epochs=1).certificate.delta
        0.05
    """

    predictor: str
    facts: str
    pool: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Reported):
    """Lower limits on a link predictor's metrics, with their measurements and assumptions.

    Attributes:
        limits: The lower limits, over heads and tails if the model ranks both. They hold together
            with all the other limits of this ranking.
        observed: The same metrics as measured on the checked facts. They are not guarantees.
        limits_by_side: The lower limits for "head" and for "tail" separately.
        certificate: Whether the limits are proven, for which facts and on what assumptions.

    Examples:
        >>> ranking = pacbound.rank("generated", epochs=2, assume_uniform=True)
        >>> len(ranking.answers("kind0-0", "rule1", coverage=0.9)) > 0
        True
        >>> ranking.save("ranked")
    """

    limits: Metrics
    observed: Metrics
    limits_by_side: Mapping[str, Metrics] = field(repr=False)
    certificate: RankCertificate
    _ranks: Mapping[str, Ranks] = field(repr=False)
    _claims: tuple[Claim, ...] = field(repr=False)
    _sets: AnswerSets | None = field(default=None, repr=False)
    _set_sizes: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _training: Mapping[str, Any] | None = field(default=None, repr=False)

    @property
    def predictor(self) -> "Predictor":
        """The model that pacbound trained. Only the order of its scores matters, not their sign."""
        if self._predictor is None:
            raise InputError("pacbound did not train this model, and holds no copy of it")
        return self._predictor

    def answers(
        self, head: str | None, relation: str, tail: str | None = None, *, coverage: float = 0.9
    ) -> list[str]:
        """Return a certified set of tails, or of heads if `head` is None, with the best first.

        Answers that are training facts are left out. With the certificate's confidence, such sets
        hold the true answer for at least `coverage` of the facts that its limits apply to. That is
        no promise for this one query.

        A coverage is refused if too many checked facts have names that the model does not know. The
        first call for a side and a coverage may put up to 2,000 queries to the model, to find the
        smaller kind of set.
        """
        if self._sets is None:
            raise InputError("answer sets need a model that scores every answer")
        return self._sets.answers(head, relation, tail, coverage)

    def _files(self) -> dict[str, str | bytes]:
        files: dict[str, str | bytes] = {PREDICTIONS: rank_sheet(*checked_ranks(self))}
        if self._predictor and self._sets:
            from ..files.model_file import answer_sets_bytes

            files[ANSWER_SETS] = answer_sets_bytes(self._sets)
        return files

    def _make_report(self) -> Report:
        claims, checked = {x.name: x for x in self._claims}, len(self._log.split.checked)
        sides = {
            side: {
                "limits": limits,
                "observed": metrics_of(claims, "measured", side),
                "answer_sets": self._set_sizes.get(side),
            }
            for side, limits in self.limits_by_side.items()
        }
        sentences = (
            sentence_of(claims["mrr"]),
            *_linked_fact_sentences(claims.get("unlinked"), checked),
        )
        return Report(
            question="How well does this model rank?",
            subject=self.certificate.predictor,
            statement=f"{' '.join(sentences)} Data: {self.certificate.pool}.",
            headline=claims["mrr"],
            claims=self._claims,
            notes=self.notes,
            fields={
                "sizes": {"training": len(self._log.split.support), "checked": checked},
                **{name: getattr(self, name) for name in ("certificate", "limits", "observed")},
                "sides": sides,
                "seed": self._provenance.options["seed"],
                "model": self._predictor and self._predictor.spec,
                "training": self._training,
            },
        )


def checked_ranks(ranking: Ranking) -> tuple[Graph, Mapping[str, Ranks]]:
    """Return a ranking's checked facts, and their ranks for each side."""
    log = log_of(ranking)
    return subset(log.pool, log.split.checked), ranking._ranks  # noqa: SLF001


def _linked_fact_sentences(unlinked: Claim | None, checked: int) -> Iterator[str]:
    """Yield sentences on the checked facts whose two entities a training fact also links.

    They say how common such facts are, and give the limit on the MRR of the other facts.
    """
    if unlinked is None:
        return
    yield (
        f"For {share_text(1 - unlinked.checked / checked)} of the checked facts, a training fact "
        "links the same two entities, as a mirror or reverse does."
    )
    if unlinked.checked:
        yield f"Without such a link, the MRR is {limits_text(unlinked)}."
    else:
        yield "Nothing is shown of facts without such a link."


def _ranking(
    log: Log,
    ranks: Mapping[str, Ranks],
    options: RankOptions,
    model: str,
    /,
    **inputs: Graph | None,
) -> Ranking:
    """Return a `Ranking` with the limits that follow from the ranks alone, and no answer sets."""
    filtered = {side: own.filtered for side, own in ranks.items()}
    shares, linked = Shares.of_ranking(len(ranks)), is_linked(log)
    claims = metric_claims(log, filtered, shares)
    if linked.any():
        claims.append(unlinked_claim(log, filtered.values(), linked, shares.other))
    if unranked := int(np.isinf(list(filtered.values())).any(axis=0).sum()):
        log = log.noting(f"{unranked:,} facts lack a rank, or have an unknown name: misses all.")
    by_name = {claim.name: claim for claim in claims}
    return Ranking(
        limits=metrics_of(by_name, "low"),
        observed=metrics_of(by_name, "measured"),
        limits_by_side={side: metrics_of(by_name, "low", side) for side in ranks},
        certificate=RankCertificate(
            predictor=options.name or model,
            facts=SAME_SOURCE,
            pool=log.description,
            **standing_of(by_name["mrr"]),
        ),
        notes=log.notes,
        _ranks=ranks,
        _claims=tuple(claims),
        _log=log,
        _provenance=provenance_of("rank", options, log.basis(linked=packed(linked)), **inputs),
    )


def _with_sets(ranking: Ranking, sets: AnswerSets, askers: Mapping[str, Asker]) -> Ranking:
    """Return the ranking with its answer sets, and claims on how often they hold the true answer.

    Each side has one claim on its answer sets and one on a top-k list. The claims hold together, so
    the top-k list may serve as the answer set wherever it is smaller on average.
    """
    log, share, sample = log_of(ranking), ranking.claims["hits@1"].share, sets.sample
    claims, chosen = list(ranking.claims.values()), {}
    sizes: dict[str, dict[str, float | None]] = {}
    for side, asker in askers.items():
        if not sets.can_cover(side, REPORTED_COVERAGE):
            continue
        fixed, log_shares = sets.ranks[side], sets.log_shares[side]
        rule = sets.by_share(side, REPORTED_COVERAGE)
        length = sets.list_length(side, REPORTED_COVERAGE)
        whole, filtered = asker.mean_set_sizes(sets.ranker, sample, rule)
        is_inside = (log_shares >= rule.lowest) & np.isfinite(fixed)
        if length and whole > length:
            rule, is_inside = SetRule(length=length), fixed <= length
            whole, filtered = asker.mean_set_sizes(sets.ranker, sample, rule)
        chosen[side, REPORTED_COVERAGE] = rule
        title = f"Sets of {whole:,.1f} {side}s on average, or {filtered:,.1f} less other known ones"
        claims.append(coverage_claim(log, f"sets:{side}", title, is_inside, share))
        if length:
            title = f"The best {length:,} {side}s"
            claims.append(coverage_claim(log, f"top:{side}", title, fixed <= length, share))
        sizes[side] = {"coverage": REPORTED_COVERAGE, "mean_size": whole}
        sizes[side] |= {"mean_filtered_size": filtered, "top_k": length}
    notes = ranking.notes
    if len(sizes) < len(askers):
        notes += (f"With those, no answer set can cover {REPORTED_COVERAGE:.0%} of facts.",)
    return replace(
        ranking,
        notes=notes,
        _claims=tuple(claims),
        _sets=replace(sets, chosen=chosen),
        _set_sizes=sizes,
    )


def ranked_by(
    held: HeldFacts,
    ranker: Ranker,
    options: RankOptions,
    progress: Progress,
    data: Graph | None = None,
) -> Ranking:
    """Rank the checked facts with a model, and return the limits with its answer sets."""
    log, (training, checked, known) = held.log, held.ids(ranker.entities, ranker.relations)
    if (unknown := int((checked < 0).any(axis=1).sum())) == len(checked):
        raise InputError(
            f"the model knows none of the checked facts' names, such as "
            f"{shown(log.pool.names(log.split.checked[:1])[0])}; give them as it learnt them"
        )
    askers = {side: Asker.of(side, len(ranker.entities), training, known) for side in ranker.sides}
    checksum = held.training_checksum()
    ranks = {
        side: replace(asker.ranks(ranker, checked, progress), training_checksum=checksum)
        for side, asker in askers.items()
    }
    ranking = _ranking(log, ranks, options, ranker.description, data=data, ranks=None)
    share = ranking.claims["hits@1"].share
    log_shares = {side: x.log_shares for side, x in ranks.items() if x.log_shares is not None}
    level, withheld = log.level_for_any_model * share, ranking.certificate.withheld
    fixed = {side: x.fixed for side, x in ranks.items() if x.fixed is not None}
    sample = checked[:: len(checked) // _SIZED_SETS + 1]
    sets = AnswerSets(ranker, training, log_shares, fixed, sample, unknown, level, withheld)
    return _with_sets(ranking, sets, askers)


def _train_and_rank(
    graph: Graph, spec: ModelSpec, options: RankOptions, progress: Progress
) -> Ranking:
    """Split the graph, train a link predictor, and certify it on the checked facts."""
    from ..learn.learner import Learner
    from ..learn.link_predictor import link_predictor

    held = own_split(graph, options, options)
    settings = LearningOptions.of(options.model_dump(include=set(PaceOptions.model_fields)))
    # The learner is given the entities, and of the facts only those that it may learn from.
    pool, split = held.log.pool, held.log.split
    training = subset(pool, split.support)
    validation = pool.triples[split.unseen] if len(split.unseen) else None
    learner = Learner(training, spec, settings, progress)
    trained = link_predictor(learner, training.triples, validation, options.effort)
    ranking = ranked_by(held, NetworkRanker(trained.predictor), options, progress, graph)
    choice = {"penalty": trained.choice.strength, "epochs": trained.choice.epochs}
    learnt = Learnt.of(pool, np.concatenate([split.support, split.unseen]))
    return replace(ranking, _predictor=replace(trained.predictor, learnt=learnt), _training=choice)


def ranked_in_table(
    source: Data,
    reading: ReadOptions,
    training: Graph | None,
    options: RankOptions,
) -> Ranking:
    """Read a table of ranks, and return the limits that follow from it."""
    facts, columns = read_ranks(source, reading)
    log = checked_facts_log(facts, training, None, options).resting_on(_GIVEN_RANKS)
    refuse_unused(options, log.unused)
    refuse_unused(reading, facts.source.unused)
    model = f"the ranks in {facts.name}"
    return _ranking(log, ranks_in(columns), options, model, data=None, ranks=facts)


def _ranker_of(
    model: Any, factory: Any, entities: Sequence[str], relations: Sequence[str]
) -> Ranker:
    """Wrap a PyKEEN model, a pacbound predictor or a scoring function as a `Ranker`.

    A PyKEEN model needs its `factory`. A function is asked about these entities and relations.
    """
    if is_pykeen_model(model):
        if factory is None:
            raise InputError(
                "a PyKEEN model needs the TriplesFactory that it was trained with; pass a Dataset "
                f"as the data, or else the test facts, with that factory as {option('training')}"
            )
        return PykeenRanker(model, factory)
    predictor = getattr(model, "predictor", model)
    if hasattr(predictor, "spec"):
        return NetworkRanker(predictor)
    if callable(model) and not hasattr(model, "state_dict"):
        return FunctionRanker(model, entities, relations)
    raise InputError(
        "a model to rank with is a PyKEEN model, a result or predictor of pacbound's, or a "
        f"function of (head, relation, tails), got {shown(model)}"
    )


def _after_tuning_test(held: HeldFacts, ranker: Ranker) -> HeldFacts:
    """Mark the limits as not proven if the test part ranks clearly better than the validation.

    A model is tuned on the validation part, so a better test part suggests that the two parts were
    swapped.
    """
    split = held.log.split
    if held.log.doubt or not len(split.unseen):
        return held
    training, _, known = held.ids(ranker.entities, ranker.relations)
    facts = translate(held.log.pool, ranker.entities, ranker.relations)
    asker = Asker.of(ranker.sides[-1], len(ranker.entities), training, known)
    test, validation = (
        asker.filtered_ranks(ranker, facts[rows[:: len(rows) // _COMPARED_FACTS + 1]])
        for rows in (split.checked, split.unseen)
    )
    if not (p_value := clearly_lower(test, validation)):
        return held
    reason = (
        f"the test part ranks clearly better than the validation part ({p_value}), so the model "
        "seems to have been tuned on it. If the two are the other way round, swap them"
    )
    return replace(held, log=held.log.breached_by(reason))


def rank(
    data: Data | object | None = None,
    model: object | None = None,
    options: RankOptions | Mapping[str, Any] | None = None,
    *,
    ranks: Data | None = None,
    training: Data | object | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Ranking:
    """Certify lower limits on a link predictor's filtered MRR and Hits@k.

    Args:
        data: The facts, as anything that `read_graph` takes, or a PyKEEN `Dataset`. A trained
            model is checked on the test part of a dataset, a folder or a split, or with `training`
            on all of these facts.
        model: None or a `ModelSpec`, to train one on all facts but a uniform fifth, or 20,000. Or a
            trained one: PyKEEN's, a result or predictor of pacbound's, or a function of
            (head, relation, tails) that returns a score for each of those tails.
        options: A `RankOptions`, or a dict of its fields.
        ranks: In place of data and model, a table of head, relation, tail, head_rank and tail_rank.
        training: The facts that a trained model learnt from; for PyKEEN's, its `TriplesFactory`.
            Checked facts that are among them are refused.
        progress: Called with a stage's name, the steps done and the steps in all.
        **changes: Fields of `RankOptions`. One that would have no effect is refused.

    Returns:
        The limits, with the model's answer sets.

    Examples:
        >>> model = pacbound.ModelSpec.preset("rescal")
        >>> ranking = pacbound.rank("generated", model, epochs=2, assume_uniform=True)
        >>> ranking.limits.mrr < ranking.observed.mrr, ranking.certificate.proven
        (True, True)
    """
    chosen = RankOptions.of(options, **changes)
    if (ranks is None) == (data is None) or (ranks is not None and model is not None):
        raise InputError(f"give the data and any model, or else {option('ranks')} alone")
    if ranks is not None:
        learnt = None if training is None else facts_of(training)
        return ranked_in_table(ranks, ReadOptions(), learnt, chosen)
    if model is None or isinstance(model, ModelSpec | Mapping):
        if training is not None:
            raise InputError(
                f"{option('training')} is for a model that is trained already; omit it"
            )
        return _train_and_rank(facts_of(data), ModelSpec.of(model), chosen, progress)
    held = for_given_model(data, training, chosen)
    refuse_unused(chosen, held.log.unused)
    ranker = _ranker_of(model, held.factory, held.log.pool.entities, held.log.pool.relations)
    held = replace(held, log=after_learnt_test(held.log, learnt_by(model)))
    return ranked_by(_after_tuning_test(held, ranker), ranker, chosen, progress)


class _RankFiles(TrainingFile):
    ranks: str | None = None
    """In place of DATA, a table of head, relation, tail, head_rank and tail_rank."""


@command_line(
    "rank graph.tsv --assume-uniform --out ranked",
    "split effort ranks training assume_uniform model require out as_json",
    other_files=_RankFiles,
    options=RankOptions,
    outputs=OUTPUTS,
    model=MODEL_FLAGS,
    reading=ReadOptions,
    features=FeatureFlags,
)
def rank_command(
    other_files: Given,
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: Annotated[
        str | None, typer.Argument(help="The facts to train on: a file, a folder or a known graph.")
    ] = None,
) -> None:
    """Train a link predictor, or read your model's ranks, and certify its MRR and Hits@k."""
    chosen, delivery = RankOptions.of(options), Delivery.checked(outputs, METRICS)
    if data is not None and not other_files:
        spec, graph = spec_from(model), graph_from(data, reading, features)
        delivery.spare(graph)
        with progress_bar() as progress:
            ranking = rank(graph, spec, chosen, progress=progress)
    elif data is None and "ranks" in other_files and not model and not features:
        learnt = second_graph("training", other_files, reading)
        training = learnt and facts_of(learnt)
        ranking = ranked_in_table(other_files["ranks"], ReadOptions.of(reading), training, chosen)
    else:
        raise InputError(
            "give DATA and any model flags to train a model, or --ranks FILE and any --training "
            "for one of your own"
        )
    delivery.deliver(ranking)
