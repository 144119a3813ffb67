"""The task of an audit, in which the model is given and only a threshold may be learnt."""

import numpy as np

from .._base.errors import InputError
from .._base.spelling import command, option
from .._graphs.graph import UNLABELLED, Graph
from .._graphs.randomness import Stream
from .._graphs.splits import Split, cut, in_order
from .._settings.options import AuditOptions
from .answers import read_sheets, with_answers
from .design import Design, on_trust
from .draw import draw_of
from .task import Task


def _labelled(graph: Graph, options: AuditOptions) -> tuple[Graph, Design]:
    if options.draw:
        draw = draw_of(options, graph)
        sheets = read_sheets(draw, options, graph)
        if not sheets and not graph.source.has_labels:
            raise InputError(
                f"the sheet that {options.draw} names is not beside it; pass it with "
                f"{option('sheets')}"
            )
        return with_answers(graph, draw, sheets), draw.design()
    if not graph.source.has_labels or (graph.labels == UNLABELLED).all():
        raise InputError(
            f"no row of {graph.name} has a label; draw some with {command('sample')}, label "
            f"them, and pass the record with {option('draw')}"
        )
    return graph, on_trust(options.assume_uniform, options.delta)


def audit_task(graph: Graph, options: AuditOptions) -> Task:
    """The support is the labelled rows on which a threshold is to be fitted, if one is."""
    if graph.scores is None and not options.all_accepted:
        raise InputError(
            f"{graph.name} has no score column; call it score in the header, or pass "
            f"{option('all_accepted', True)} if the model accepts every triple in it"
        )
    pool, design = _labelled(in_order(graph), options)
    labelled = np.flatnonzero(pool.labels != UNLABELLED)
    unseen, unused = np.flatnonzero(pool.labels == UNLABELLED), {}
    if options.threshold is None and not options.all_accepted:
        shuffled = Stream(options.seed, "threshold").shuffled(labelled)
        support, checked = cut(shuffled, options.threshold_share)
        if not len(support) or not len(checked):
            raise InputError(
                f"{len(labelled)} labelled rows are too few to fit a threshold; pass "
                f"{option('threshold')}"
            )
    else:
        support, checked = labelled[:0], labelled
        unused["threshold_share"] = "no threshold is fitted"
    description = f"{graph.name}, {len(pool):,} triples as given"
    return Task(pool, description, Split(support, checked, unseen), design, pool.notes, unused)
