"""Scores from a trained PyKEEN model object. No file is ever unpickled."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from .._base.errors import InputError, shown
from .._graphs.graph import Graph, noted, where
from .._graphs.reading import read_graph

_BATCH_ROWS = 4_096


def _ids(graph: Graph, factory: Any) -> "np.ndarray[Any, Any]":
    try:
        entities = np.array([factory.entity_to_id.get(name, -1) for name in graph.entities])
        relations = np.array([factory.relation_to_id.get(name, -1) for name in graph.relations])
    except AttributeError:
        raise InputError(
            f"expected the TriplesFactory that the model was trained with, got {shown(factory)}"
        ) from None
    heads, middles, tails = graph.triples.T
    return np.stack([entities[heads], relations[middles], entities[tails]], axis=1)


def pykeen_scores(model: Any, factory: Any, triples: Any, unknown: str = "refuse") -> Graph:
    """The triples with the model's scores, ready for `audit`.

    `factory` is the model's training TriplesFactory. A triple with a name that it lacks is
    refused, or with unknown="error" kept without a score, so that it counts as an error.
    """
    if not hasattr(model, "predict_hrt"):
        raise InputError(
            f"expected a trained PyKEEN model object, got {shown(model)}; pacbound does not open "
            "pickles, so load your own model and pass it"
        )
    if unknown not in ("refuse", "error"):
        raise InputError(f"unknown must be 'refuse' or 'error', got {shown(unknown)}")
    graph = read_graph(triples)
    ids = _ids(graph, factory)
    strangers = np.flatnonzero((ids < 0).any(axis=1))
    if len(strangers) and unknown == "refuse":
        raise InputError(
            f"{len(strangers):,} triples have names that the model does not know, first "
            f"{shown(graph.names(strangers[:1])[0])} on {where(graph, int(strangers[0]))}; remove "
            "them before sampling, or pass unknown='error' to count them as errors"
        )
    scores, known = np.full(len(graph), np.nan), np.flatnonzero((ids >= 0).all(axis=1))
    was_training = model.training
    try:
        with torch.no_grad():
            for start in range(0, len(known), _BATCH_ROWS):
                rows = known[start : start + _BATCH_ROWS]
                batch = torch.as_tensor(ids[rows], device=model.device)
                scores[rows] = model.predict_hrt(batch).cpu().numpy().ravel()
    finally:
        model.train(was_training)
    note = f"{len(strangers):,} triples have names that the model does not know, and no score."
    return noted(replace(graph, scores=scores, _origin=""), *[note] * bool(len(strangers)))
