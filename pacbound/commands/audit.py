"""The `audit` command: certify any model from its scores and a labelled sample.

The model is taken as given. At most its threshold is fitted here.
"""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from ..auditing.auditing import audited
from ..auditing.evidence import scored_table
from ..auditing.options import AuditOptions
from ..claims.learnt import learnt_by
from ..cli.delivery import CLASSIFIER_OUTPUTS, Delivery
from ..cli.flags import Given, command_line
from ..cli.inputs import TrainingFile, second_graph
from ..core.graph import Column, Data, Graph, Scorer, with_source
from ..files.draw_files import pool_from
from ..learn.asking import ScoreFunction
from ..readers.objects import class_names
from ..readers.read_options import ReadOptions
from ..readers.reading import as_pool
from ..results.classifier import classifier_claim_names
from ..results.result import Result


def audit(
    table: Data,
    options: AuditOptions | Mapping[str, Any] | None = None,
    *,
    scores: Column | ScoreFunction | Scorer | None = None,
    labels: Column | None = None,
    training: Data | None = None,
    **changes: Any,
) -> Result:
    """Certify any model, from its scores and a labelled sample.

    Args:
        table: The pool, as anything that `read_graph` takes: head, relation and tail, with
            columns for score and label unless those come from elsewhere.
        options: An `AuditOptions`, or a dict of its fields.
        scores: One per triple. Or the model that gives them: one of pacbound's, or a function
            from a list of (head, relation, tail) to as many numbers.
        labels: One per triple, where None or NaN means unseen.
        training: The triples that the model learnt from. A pool that holds any is refused,
            and the limit is not proven if they seem to hold the checked labels in another form.
        **changes: Fields of `AuditOptions`. One that would have no effect is refused.

    Returns:
        The certificate.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> result = pacbound.audit(
        ...     pool, scores=lambda triples: [0.9] * len(triples),
        ...     labels=[True] * 200 + [None] * 800, threshold=0.5, assume_uniform=True,
        ... )
        >>> result.certificate.unseen_errors
        13
    """
    chosen = AuditOptions.of(options, **changes)
    if isinstance(table, str | os.PathLike) or (chosen.draw and class_names(table, "rdflib")):
        table = pool_from(table, chosen.draw)
    known = None if training is None else as_pool(training, literals=True)
    graph = scored_table(table, scores, labels)
    if chosen.draw and not graph.source.origin:  # a draw by groups rereads the group column
        graph = with_source(graph, table=table.source.origin if isinstance(table, Graph) else table)
    return audited(graph, chosen, known, learnt_by(scores))


@command_line(
    "audit candidates.csv --draw sample.draw.json --accepted add.csv",
    "draw threshold all_accepted max_error accepted require out as_json",
    options=AuditOptions,
    other_files=TrainingFile,
    outputs=CLASSIFIER_OUTPUTS,
    reading=ReadOptions,
)
def audit_command(
    options: Given,
    other_files: Given,
    outputs: Given,
    reading: Given,
    file: Annotated[str, typer.Argument(help="A table of head, relation, tail, score and label.")],
) -> None:
    """Certify any model from its scores and a labelled sample. An empty label means unseen."""
    chosen, delivery = AuditOptions.of(options), Delivery.checked(outputs, classifier_claim_names())
    training, pool = (
        second_graph("training", other_files, reading, literals=True),
        pool_from(file, chosen.draw, **reading),
    )
    delivery.spare(pool, training)
    delivery.deliver(audited(pool, chosen, training))
