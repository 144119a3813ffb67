"""Many proven limits at once, to tell whether a surviving mutant makes any of them smaller."""

import itertools


def _theorems():
    import pacbound
    from pacbound.theory import layerwise
    from pacbound.theory.bounds import make_bound

    sizes = {"train_size": 700, "total_size": 1_000, "delta": 0.03, "margin_loss": 0.2}
    yield pacbound.margin_bound(3.3, **sizes, form="explicit")
    for decoder, layers, margin in itertools.product(("td", "sm"), (0, 3), (0.4, 900)):
        stats = pacbound.Stats(
            **sizes,
            layers=layers,
            max_dimension=11,
            matrix_count=23,
            max_norm=1.4,
            diffusion_norms=[0.1, 0.7, 0.6],
            margin=margin,
            independent_graph=True,
        )
        slots = {slot: 0.3 + place / 5 for place, slot in enumerate(layerwise.SLOTS[1:])}
        stage = layerwise.Stage(slots, 1.3, 0.6)
        network = layerwise.NetworkNorms(decoder, [stage] * layers, stage, 1.2, 31.0)
        yield make_bound(decoder, "explicit", stats)
        yield make_bound(decoder, "layerwise", stats, layerwise.layerwise_inputs(network, stats))
        yield make_bound(decoder, "counting", stats)


def _estimators():
    import numpy as np

    import pacbound
    from pacbound.stats import rounds

    for errors, checked, delta in itertools.product((0, 1, 17), (17, 400, 9_000), (0.5, 1e-4)):
        for unseen in (None, 1, 333, 10**7):
            yield pacbound.holdout_bound(errors, checked, unseen, delta).unseen_limit
        for divergence, unseen in itertools.product((0, 7.5), (1, 333)):
            bound = pacbound.gibbs_bound(
                errors / checked, divergence, checked, checked + unseen, delta
            )
            yield from (bound.unseen_limit, bound.full_limit, bound.normaliser)
    for planned, sizes in itertools.product((1, 3), ([9], [9, 9], [9, 4], [9, 4, 5], [9] * 5)):
        price = rounds.price_of(0.05, planned, sizes)
        yield from (price.delta, -price.fixed_model, -price.any_model)  # a higher level is bolder
    rng = np.random.default_rng(7)
    scores, is_checked = rng.normal(size=900), rng.random(900) < 0.4
    truth = (scores > 0) ^ (rng.random(900) < 0.3 - abs(scores) / 4)
    pool = [(f"e{i}", "abc"[i % 3], "t") for i in range(900)]
    labels = [bool(x) if checked else None for x, checked in zip(truth, is_checked, strict=True)]
    result = pacbound.audit(pool, scores=scores, labels=labels, threshold=0, max_error=0.15)
    claims = [claim for _, claim in sorted(result.claims.items())]
    yield from (claim.high for claim in claims if claim.high is not None)
    yield from (-claim.low for claim in claims if claim.low is not None)


def proven_limits(kind):
    if kind == "formulas":
        return [bound.gap if bound.proven else float("inf") for bound in _theorems()]
    return list(_estimators())
