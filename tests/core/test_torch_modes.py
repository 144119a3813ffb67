"""A public call gives the same result whatever mode of torch its caller is in."""

import contextlib
import pickle
from pathlib import Path

import pytest
import torch

import pacbound
from pacbound.readers.generated import generated_graph

GRAPH, SMALL = generated_graph(40, 3, 350, kinds=4), {"width": 4}
MODES = {
    "inference_mode": torch.inference_mode,
    "no_grad": torch.no_grad,
    "autocast": lambda: torch.autocast("cpu"),
}


def results(mode, name, monkeypatch):
    """Return a number or a statement from each kind of work that torch does."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(name).resolve()))  # no witness is kept there
    rescal, grid = pacbound.ModelSpec.preset("rescal", width=4), {"data": "generated", **SMALL}
    with mode():
        run = pacbound.train(GRAPH, SMALL, epochs=1)
        run.save(f"{name}/run")  # a method, which trains the witness
        found = [
            run.statement,
            pacbound.load(f"{name}/run").score(GRAPH).tolist(),
            pacbound.certify(GRAPH, SMALL, epochs=1, method="pac-bayes").statement,
            pacbound.rank(GRAPH, rescal, epochs=1).observed,
            pacbound.import_model(run.model, GRAPH, training=GRAPH.names(slice(200))).gap,
            pacbound.sweep({**grid, "epochs": 1}, f"{name}.csv", jobs=1).results,
        ]
    return [*found, pacbound.stress(run).checks]  # nothing that it keeps is unfit for gradients


def test_no_mode_changes_a_result(here, monkeypatch):
    found = {name: results(mode, name, monkeypatch) for name, mode in MODES.items()}
    assert found == dict.fromkeys(MODES, results(contextlib.nullcontext, "plain", monkeypatch))


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_the_callers_function_gets_no_gradients_and_its_mode_comes_back(mode):
    weight = torch.ones(1, requires_grad=True)
    with mode():
        pacbound.rank(
            GRAPH.names(slice(20)),
            lambda head, relation, tails: (weight * torch.arange(len(tails))).numpy(),
            training=GRAPH.names(slice(20, None)),
        )
        assert not torch.is_grad_enabled()
        assert torch.is_inference_mode_enabled() == (mode is torch.inference_mode)


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(pacbound.train)) is pacbound.train
