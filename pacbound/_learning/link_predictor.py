"""A link predictor from facts alone, with its penalty chosen on a tenth of them."""

from dataclasses import replace

import numpy as np

from .._base.network import models
from .._graphs.graph import Ids
from .._graphs.randomness import Stream
from .._graphs.splits import cut
from .._scorers.rankers import SIDES, NetworkRanker
from .._scorers.ranks import Asker
from .._settings.options import TrainOptions
from .._settings.spec import ModelSpec
from .label_free import trained_to_rank
from .learner import Learner, Trained

_DEFAULT_MODEL = ModelSpec(encoder="none", decoder="complex", width=128)
_DEFAULT_RATE = 0.2
_PENALTIES = {"sm": (0.055, 0.035, 0.02), "td": (0.01, 0.003, 0.001)}
_VALIDATION_SHARE, _MOST_VALIDATED = 0.1, 5_000
# With fewer facts a choice would be luck, and with more it takes too long. The middle one serves.
_SEARCHED_SIZES = range(200, 100_001)
_PACE = {"most_epochs": 30, "steps_per_epoch": 6}


def link_predictor(learner: Learner, facts: Ids) -> Trained:
    if not learner.spec.model_fields_set:
        rate = learner.options.learning_rate or _DEFAULT_RATE
        options = TrainOptions.of(learner.options, learning_rate=rate)
        learner = replace(learner, spec=_DEFAULT_MODEL, options=options)
    penalties = _PENALTIES[models.DECODERS[learner.spec.decoder].family]
    order = Stream(learner.options.seed, "learning").shuffled(np.arange(len(facts)))
    held, used = (
        facts[x] for x in cut(order, min(_VALIDATION_SHARE, _MOST_VALIDATED / len(facts)))
    )

    def validation_mrr(penalty: float) -> float:
        ranker = NetworkRanker(trained_to_rank(learner, used, penalty, **_PACE).predictor)
        ranks = [Asker.of(ranker, side, used, facts).ranks(held).filtered for side in SIDES]
        return float(np.mean(1 / np.array(ranks)))

    best = max(penalties, key=validation_mrr) if len(facts) in _SEARCHED_SIZES else penalties[1]
    return trained_to_rank(learner, facts, best, **_PACE)
