"""The `rank` command: certify lower limits on a link predictor's MRR and Hits@k.

Certifying a table of ranks does not need torch.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from ..claims.held_facts import facts_of
from ..claims.ranks import (
    METRICS,
)
from ..cli.console import progress_bar
from ..cli.delivery import OUTPUTS, Delivery
from ..cli.flags import Given, command_line
from ..cli.inputs import (
    MODEL_FLAGS,
    FeatureFlags,
    TrainingFile,
    graph_from,
    second_graph,
    spec_from,
)
from ..core.errors import InputError, option
from ..core.graph import Data
from ..core.model_spec import ModelSpec
from ..core.options import RankOptions
from ..core.progress import Progress, silent
from ..ranking.given_model import ranked_by_given
from ..ranking.ranking import ranked_in_table, train_and_rank
from ..readers.read_options import ReadOptions
from ..results.result import Result


def rank(
    data: Data | object | None = None,
    model: object | None = None,
    options: RankOptions | Mapping[str, Any] | None = None,
    *,
    ranks: Data | None = None,
    training: Data | object | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Result:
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
        return train_and_rank(facts_of(data), ModelSpec.of(model), chosen, progress)
    return ranked_by_given(model, data, training, chosen, progress)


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
