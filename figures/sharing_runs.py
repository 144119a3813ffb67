"""Compare shared and unshared weights on UMLS-43, into sharing.csv. Run it again to resume.

The two models of a pair have the same activation and aggregator, and no matrix of either's general
form may exceed the same norm. So the shared model is a special case of its partner.
"""

# ruff: noqa: E402
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))  # so that a clone measures its own code

import pacbound
from figures.run_tables import RunTable, Seeded
from pacbound.claims.classifier import errors_of
from pacbound.core.devices import fast_arithmetic
from pacbound.core.model_spec import PAPER_CENTRE, PAPER_MARGIN
from pacbound.core.records import Record
from pacbound.learn.adam import Adam
from pacbound.learn.loop import Recipe
from pacbound.learn.losses import HingeLoss, examples_of
from pacbound.learn.norm_limit import NormLimit
from pacbound.learn.one_run import margins_under
from pacbound.learn.worst_case import worst_network
from pacbound.results.result import log_of
from pacbound.theory.ladder import evidence_of

DECODERS, SEEDS = ("td", "sm"), range(3)
MODELS: dict[str, dict[str, Any]] = {
    "R-GCN": {"encoder": "rgcn"},
    "R-GCN with 8 bases": {"encoder": "rgcn", "bases": 8},
    "R-GCN with 4 blocks": {"encoder": "rgcn", "blocks": 4},
    "WGCN": {"encoder": "wgcn"},
    "RAMP": {"encoder": "ramp"},
    "CompGCN (subtraction)": {"encoder": "compgcn-sub"},
    "CompGCN (product)": {"encoder": "compgcn-mult"},
}
PARTNERS = {
    name: "RAMP" if name.startswith("CompGCN") else "R-GCN"
    for name in MODELS
    if name not in ("RAMP", "R-GCN")
}
# At the paper's norm the worst case has no room to differ, so it is measured at a smaller one.
NORMS = {"ordinary": PAPER_CENTRE.norm or 0, "worst case": 5}
RECIPE = Recipe(epochs=400, learning_rate=0.01)


class Setting(Record):
    training: str
    decoder: str
    model: str


class Measured(Seeded):
    margin_loss: float
    train_error: float
    pool_error: float
    general_norm: float


RUNS = RunTable(HERE / "sharing.csv", Setting, Measured)


def _train_ordinarily(run: pacbound.Run, limit: NormLimit) -> None:
    """Minimise the paper's hinge loss within the limit, with the steps of the worst-case search."""
    log, loss = log_of(run), HingeLoss(run.model, PAPER_MARGIN)
    examples, adam = examples_of(log.pool, log.split.checked), Adam(run.model.parameters(), 0, 0)
    for epoch in range(RECIPE.epochs):
        adam.forget_gradients()
        loss(examples).backward()
        adam.rate = RECIPE.learning_rate * (1 + math.cos(math.pi * epoch / RECIPE.epochs)) / 2
        adam.step()
        limit.enforce(run.model)


def measure(setting: Setting, seed: int) -> Measured:
    spec = {**MODELS[setting.model], "phi": "leaky-relu", "aggregator": "joint-mean"}
    spec |= {"decoder": setting.decoder, "normalise": "clip"}
    run = pacbound.train("UMLS-43", spec, protocol="paper", keep_split=False, epochs=1, seed=seed)
    log, model = log_of(run), run.model.requires_grad_(True)
    limit = NormLimit(own=math.inf, general=NORMS[setting.training])
    model.zero_unread_rows_()
    with fast_arithmetic():
        limit.enforce(model)
        if setting.training == "ordinary":
            _train_ordinarily(run, limit)
        else:
            model = worst_network(model, log, PAPER_MARGIN, limit, RECIPE)
    margins = margins_under("paper", replace(run.predictor, model=model), log.pool)
    evidence = evidence_of(log, margins, PAPER_MARGIN, independent_graph=False)
    return Measured(
        seed=seed,
        margin_loss=round(evidence.margin_loss, 8),
        train_error=round(evidence.train_error, 8),
        pool_error=round(float(errors_of(log, margins).mean()), 8),
        general_norm=round(float(model.exact_copy().largest_norm(general=True)), 4),
    )


def settings() -> list[Setting]:
    return [
        Setting(training=t, decoder=d, model=m) for t in NORMS for d in DECODERS for m in MODELS
    ]


if __name__ == "__main__":
    RUNS.complete(((x, seed) for seed in SEEDS for x in settings()), measure, __doc__)
