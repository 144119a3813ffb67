"""Saving and loading predictors and answer sets as safetensors files, which hold no code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch

from ..claims.learnt import Learnt
from ..claims.ranks import SIDES
from ..core.devices import weight_count
from ..core.errors import InputError
from ..core.migrate import NEWEST, check_version
from ..core.model_spec import ModelSpec, architecture_of
from ..core.network import models
from ..learn.answer_sets import AnswerSets
from ..learn.asking import NetworkRanker
from ..learn.predictor import ExactNetwork, Lineage, Predictor, flat_weights
from ..theory.gaussians import Gaussian

_INPUTS = ("edges", "entity_features", "relation_features", "messages", "divisors")
_PROBES_PER_RELATION = 8


def _probe(model: "models.ReED") -> dict[str, Any]:
    """Return some random triples and their margins, if the encoder or decoder is a user's own.

    A user's class is not saved with the model. These margins are, so that loading can tell if a
    different class has been registered under the same name.
    """
    layout, inputs = model.layout, model.layout.inputs
    if not (layout.encoder.is_custom or layout.decoder.is_custom):
        return {}
    relations = np.arange(inputs.relations).repeat(_PROBES_PER_RELATION)
    heads, tails = np.random.default_rng(0).integers(inputs.entities, size=(2, len(relations)))
    triples = np.stack([heads, relations, tails], axis=1)
    return {"probe.triples": triples, "probe.margins": ExactNetwork(model).margins(triples)}


def _check_probe(arrays: dict[str, Any], model: "models.ReED") -> None:
    """Raise an error if the loaded model does not reproduce the margins that `_probe` saved."""
    if "probe.triples" not in arrays:
        return
    saved, now = arrays["probe.margins"], ExactNetwork(model).margins(arrays["probe.triples"])
    if not np.allclose(now, saved, rtol=0, atol=1e-6 * np.abs(saved).max(), equal_nan=True):
        layout = model.layout
        kind = "decoder" if layout.decoder.is_custom else "encoder"
        raise InputError(
            f"the saved model gives other scores with the {kind} that is now registered as "
            f"{getattr(layout.architecture, kind)!r}; register the classes that it was trained with"
        )


def model_bytes(predictor: Predictor) -> bytes:
    """Return a predictor as the content of a safetensors file."""
    description = {
        "spec": predictor.spec.model_dump(),
        "entities": list(predictor.entities),
        "relations": list(predictor.relations),
        "noise": predictor.noise,
    }
    arrays: dict[str, Any] = {
        "description": np.frombuffer(json.dumps(description).encode(), np.uint8)
    }
    for name in _INPUTS:
        if (array := getattr(predictor.model.layout.inputs, name)) is not None:
            arrays[name] = array
    for prefix, model in (("weights", predictor.model), ("reference", predictor.reference)):
        state = model.state_dict() if model else {}
        arrays |= {f"{prefix}.{name}": x.cpu().numpy() for name, x in state.items()}
    if lineage := predictor.lineage:
        arrays["lineage.means"] = lineage.posterior.means
        arrays["lineage.deviations"] = lineage.posterior.deviations
        arrays["lineage.prior_deviations"] = lineage.prior_deviations
        arrays["lineage.priors"] = np.array([lineage.priors])
    arrays |= {f"learnt.{name}": x for name, x in vars(predictor.learnt).items()}
    arrays |= _probe(predictor.model)
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(arrays, {"format_version": str(NEWEST["model"])})


def _under(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
    """Return the entries whose names start with `prefix`, with that prefix removed."""
    return {name.removeprefix(prefix): x for name, x in named.items() if name.startswith(prefix)}


def _network(layout: "models.Layout", arrays: dict[str, Any], prefix: str) -> "models.ReED":
    """Return a network of this layout, with the saved weights whose names start with `prefix`."""
    state = {name: torch.from_numpy(array) for name, array in _under(prefix, arrays).items()}
    if weight_count(layout) > sum(weights.numel() for weights in state.values()):
        raise ValueError("it has fewer weights than its model needs")
    model = models.ReED(layout.architecture, layout.inputs)
    boundary = _under("boundary.", state)
    if boundary:
        model.boundary = models.Boundary(**boundary)
        if model.boundary.gains.shape != (layout.inputs.relations,):
            raise ValueError("its boundary is for other relations")
    model.load_state_dict(state)
    return model


def _lineage(arrays: dict[str, Any], model: "models.ReED") -> Lineage | None:
    """Return the saved posterior and prior that the network was drawn with, or None."""
    stored = _under("lineage.", arrays)
    if not stored:
        return None
    rows, priors = (
        [stored[x] for x in ("means", "deviations", "prior_deviations")],
        stored["priors"],
    )
    if {row.shape for row in rows} != {flat_weights(model).shape} or priors.item() < 1:
        raise ValueError("its prior and posterior are not those of its weights")
    return Lineage(Gaussian(*rows[:2]), rows[2], int(priors.item()))


def _predictor(arrays: dict[str, Any]) -> Predictor:
    """Rebuild a predictor from the arrays of a model file."""
    description = json.loads(arrays["description"].tobytes())
    spec = ModelSpec.of(description["spec"])
    entities, relations = description["entities"], description["relations"]
    given = {name: arrays[name] for name in _INPUTS if name in arrays}
    inputs = models.GraphInputs(len(entities), len(relations), **given)
    layout = models.Layout(architecture_of(spec), inputs)
    has_reference = any(name.startswith("reference.") for name in arrays)
    reference = _network(layout, arrays, "reference.") if has_reference else None
    model = _network(layout, arrays, "weights.")
    _check_probe(arrays, model)
    noise, lineage = float(description["noise"]), _lineage(arrays, model)
    learnt = Learnt(**_under("learnt.", arrays))
    return Predictor(model, spec, entities, relations, noise, reference, lineage, learnt)


def read_model(path: Path) -> Predictor:
    """Load a predictor from a safetensors file; raise an error if it is damaged or unsupported."""
    try:
        with safetensors.safe_open(path, "np") as file:
            version = (file.metadata() or {}).get("format_version", "")
            check_version(version, "model", path)
            return _predictor({name: file.get_tensor(name) for name in list(file.keys())})
    except InputError:
        raise
    except (
        OSError,
        safetensors.SafetensorError,
        ValueError,
        KeyError,
        TypeError,
        RuntimeError,
    ) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a whole pacbound model file: {reason}") from None


def answer_sets_bytes(sets: AnswerSets) -> bytes:
    """Return a ranking's answer sets as the content of a safetensors file.

    The names of entities and relations are left out, since the model's file has them.
    """
    arrays = {"training": sets.training, "sample": sets.sample, "level": np.array([sets.level])}
    arrays |= {**sets.log_shares, **{f"ranks.{side}": x for side, x in sets.ranks.items()}}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(arrays, {"format_version": str(NEWEST["answer sets"])})


def read_answer_sets(path: Path, predictor: Predictor, withheld: str | None) -> AnswerSets:
    """Read a ranking's answer sets. The caller must have checked the file's checksum."""
    with safetensors.safe_open(path, "np") as file:
        check_version(file.metadata().get("format_version"), "answer sets", path)
        arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    shares, level = {side: arrays[side] for side in SIDES}, float(arrays["level"][0])
    training, ranks = arrays["training"], _under("ranks.", arrays)
    sample = arrays.get("sample", training[:0])
    return AnswerSets(NetworkRanker(predictor), training, shares, ranks, sample, 0, level, withheld)
