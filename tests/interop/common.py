"""What holds of every imported model."""

import numpy as np

import pacbound
from models import to_general
from pacbound.claims.reasons import Code
from pacbound.theory.checks import explicit_movement
from pacbound.theory.ladder import Measured
from pacbound.theory.layerwise import score_movement
from pacbound.theory.perturbing import Probe
from tests.wording import code_of


def assert_equal_scores(ours, own):
    own = np.asarray(own, float).ravel()
    assert own.std() > 0
    np.testing.assert_allclose(ours, own, rtol=0, atol=2e-5 * np.abs(own).max())


def assert_perturbation_property(run, ids):
    """With the norms of the imported model itself, on which its bounds rest."""
    found, general = Measured(run.model, run.evidence), to_general(run.model)
    probe, parts = Probe(general, ids), found.expansion
    slots = {f"layers.{depth}": own for depth, own in enumerate(parts.layers)}
    slots |= dict(zip(("false_score", "true_score"), parts.scores, strict=True))
    places = [name.rsplit(".", 2) for name in probe.names]
    limit = float(score_movement(found.norms, found.stats("explicit"), 0.01))
    for shifts in (probe.random(0.01), probe.ascended(0.01, steps=2)):
        own = [x * (slot in slots[part]) for x, (part, slot, _) in zip(shifts, places, strict=True)]
        assert 0 < probe.movement(own) <= limit <= explicit_movement(found, 0.01) * (1 + 1e-8)


def assert_saves(run, triples):
    run.save("imported")
    saved = pacbound.load("imported")
    assert saved.result["bounds"].keys() == {
        "paper",
        "explicit",
        "counting",
        "layerwise",
        "witness",
    }
    assert (saved.score(triples) == run.predictor.score(triples)).all()


def assert_only_the_witness(run, part):
    *others, witness = pacbound.bounds(run).values()
    assert all(code_of(rung) is Code.NO_REED and part in rung.withheld for rung in others)
    assert witness.low <= run.gap <= witness.gap < 1
