"""Rebuilding the pool and the split on which a saved network was trained."""

from dataclasses import replace

import numpy as np

from ..claims.candidates import given_pool, with_background
from ..claims.drawn import pool_at_stage
from ..claims.guards import pair_leak
from ..claims.held_back import keeps_split, kept_design
from ..claims.log import Log, on_trust, own_draw
from ..core.graph import UNLABELLED, Graph
from ..core.splits import labelled_pool
from .stored import StoredResult


def held_back_log(stored: StoredResult, graph: Graph) -> Log:
    """Return the log of a graph whose unseen triples have labels, which were held back."""
    options = stored.options
    pool, _ = labelled_pool(graph, options.negatives, options.seed)
    if pool.source.in_train is None or not keeps_split(options):
        return Log(pool, "", stored.split(len(pool)), own_draw(options.delta), ())
    split = stored.split(len(pool), np.flatnonzero(pool.source.in_train))
    return Log(pool, "", split, kept_design(graph, options), ())


def _drawn_log(stored: StoredResult, graph: Graph, candidates: Graph) -> Log:
    """Return the log of a certificate whose labels came from a recorded draw of `candidates`."""
    options = stored.options
    drawn = pool_at_stage(candidates, options, graph, stored.basis)
    (pool, background), size = with_background(graph, drawn.pool, options), len(drawn.pool)
    split = stored.split(size, np.flatnonzero(drawn.pool.labels != UNLABELLED))
    outside = np.arange(size, len(pool))
    log = Log(
        pool,
        "",
        replace(split, support=np.append(split.support, outside)),
        drawn.draw.design(),
        (),
        is_refitted=len(split.support) > 0,
        breach=drawn.breach(options),
        background=outside,
    )
    return log.breached_by(pair_leak(log, background)) if len(background) else log


def certified_log(stored: StoredResult) -> Log:
    """Return the log of a result of `certify`, from whichever inputs it had."""
    graph, options = stored.graph("data"), stored.options
    has_candidates = bool(stored.saved.provenance.inputs.get("unlabelled"))
    if options.draw:
        return _drawn_log(stored, graph, stored.graph("unlabelled"))
    if not (has_candidates or (graph.labels == UNLABELLED).any()):
        return held_back_log(stored, graph)
    pool = given_pool(graph, stored.graph("unlabelled") if has_candidates else None)
    split = stored.split(len(pool), np.flatnonzero(pool.labels != UNLABELLED))
    return Log(pool, "", split, on_trust(options.assume_uniform, options.delta), ())
