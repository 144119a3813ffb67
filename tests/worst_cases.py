"""The criterion for the paper's four claims, on the largest gap that a search finds.

The theorems speak of all the networks with given statistics, so the claims are about the worst of
them. Hypothesis draws 12 graphs and pairs of classes for each claim. The claim holds if the
worst-case gap rises in at least 11 pairs, which fair coins would do with probability 0.003. Each
search starts from weights of its own, and a tie is no rise.
"""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import pacbound
from pacbound.core.graph import with_source
from pacbound.core.splits import labelled_pool
from pacbound.readers.generated import generated_graph

PAIRS, EXCEPTIONS_ALLOWED = 12, 1
SEARCH = {"epochs": 60, "learning_rate": 0.03}
# The norms are small enough that neither network of a pair reaches the trivial bound.
SMALL_NORMS = st.floats(1.4, 1.7)


def rising(name, lows, steps, norms=SMALL_NORMS):
    def pair(low, step, norm):
        return [{"norm": norm, name: level} for level in (low, low + step)]

    return st.builds(pair, lows, steps, norms)


# For each claim, two classes between which the paper expects the gap to rise.
CLAIMS = {
    "layers": rising("layers", st.just(1), st.just(2)),
    "the norm": rising("norm", SMALL_NORMS, st.floats(0.6, 1.2)),
    "k_r": SMALL_NORMS.map(lambda s: [{"norm": s, "aggregator": x} for x in ("mean", "sum")]),
    "the dimension": rising("width", st.integers(2, 3), st.integers(6, 16), st.floats(2.5, 3.5)),
}
SIZES = st.tuples(st.integers(20, 30), st.integers(2, 3), st.integers(120, 200))
ARCHITECTURES = st.fixed_dictionaries(
    {
        "decoder": st.sampled_from(["td", "sm"]),
        "phi": st.sampled_from(["leaky-relu", "tanh"]),
        "layers": st.just(1),
        "width": st.integers(10, 16),
    }
)
SEEDS = st.integers(0, 2**31)


def split_graph(sizes, seed):
    """Return a graph with half of its triples for training, and features of four dimensions.

    One-hot inputs would make the theorems' d the number of entities, whatever the width.
    """
    pool, _ = labelled_pool(generated_graph(*sizes, kinds=4), "uniform", seed)
    rng = np.random.default_rng(seed)
    rows = len(pool.entities), 2 * len(pool.relations) + 1
    pool = pacbound.with_features(pool, *(rng.normal(size=(count, 4)) / 2 for count in rows))
    return with_source(pool, in_train=rng.permutation(len(pool)) < len(pool) // 2)


def worst_gap(graph, spec, seed):
    run = pacbound.train(graph, spec, protocol="paper", margin=0.5, epochs=1, seed=seed)
    return pacbound.worst_case(run, **SEARCH).gap


def rises_of(factor):
    """Return whether the worst-case gap rose in each pair, until the claim is settled."""
    rises = []

    @settings(max_examples=PAIRS)
    @given(SIZES, ARCHITECTURES, CLAIMS[factor], SEEDS)
    def compare(sizes, architecture, pair, seed):
        if rises.count(False) <= EXCEPTIONS_ALLOWED:
            graph = split_graph(sizes, seed)
            low, high = (worst_gap(graph, architecture | x, seed + i) for i, x in enumerate(pair))
            rises.append(high > low)

    compare()
    return rises
