"""Coq's definition of the network gives PyTorch's scores, for every encoder and every decoder.

Coq gets a model's general form, with the L, d and N_w that the calculator is given. So a statistic
that is too small loses a layer, a row or a matrix, and changes the scores.
"""

import shutil
import subprocess

import numpy as np
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from models import Diffusion
from pacbound.theory.layerwise import SLOTS
from proofs import coq_build
from tests.networks import PAIRS, all_triples, measured, networks
from tests.plain import dense_diffusion, input_rows

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(
        not (coq_build.can_build() and shutil.which("ocamlopt")), reason=coq_build.NOT_INSTALLED
    ),
]
DEFINITIONS = "Pacbound/Sampling", *(f"Paper/definitions/{x}" for x in ("Inputs", "Losses"))
NETWORK = "Paper/definitions/Network.v"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for name, source in coq_build.FOLDERS.items():
        shutil.copytree(source, folder / name)
    shutil.copytree(coq_build.ROOT / "proofs" / "extraction", folder, dirs_exist_ok=True)
    for name in DEFINITIONS:
        coq_build.run_coq(folder, "coqc", f"{name}.v")
    return folder


def extracted(sources, folder, change=lambda text: text):
    """Return the program that scores by Coq's definition, after a change to that definition."""
    shutil.copytree(sources, folder, dirs_exist_ok=True)
    (folder / NETWORK).write_text(change((folder / NETWORK).read_text("utf-8")), "utf-8")
    for name in (NETWORK, "Extract.v"):
        coq_build.run_coq(folder, "coqc", name)
    (folder / "network.mli").unlink()  # it still describes the real numbers
    coq_build.run(folder, "ocamlopt", "network.ml", "scores.ml", "-o", "scores")
    return folder / "scores"


@pytest.fixture(scope="module")
def program(sources, tmp_path_factory):
    return extracted(sources, tmp_path_factory.mktemp("program"))


def padded(matrix, rows, columns):
    matrix, whole = np.asarray(matrix)[:rows, :columns], np.zeros((rows, columns))
    whole[: len(matrix), : matrix.shape[1]] = matrix
    return whole.ravel().tolist()


def description(model, triples):
    """Yield the words that scores.ml reads."""
    found, layout = measured(model), model.layout
    stats, expansion = found.stats("explicit"), found.expansion
    inputs, architecture, d = layout.inputs, layout.architecture, stats.max_dimension
    kinds, decoded = 2 * inputs.relations + 1, inputs.relations
    yield from (stats.decoder, d, stats.layers, stats.matrix_count, inputs.entities, kinds)
    yield from (*layout.activations, architecture.rho, architecture.psi)
    yield architecture.entity_radius or 0
    yield from (architecture.distance[1], architecture.projection_radius or 0)
    yield from padded(input_rows(inputs.entity_features, inputs.entities), inputs.entities, d)
    yield from padded(input_rows(inputs.relation_features, layout.relation_rows), kinds, d)
    yield from dense_diffusion(inputs, architecture.aggregator).ravel().tolist()

    members = [(family, i) for family in expansion.families() for i in range(family.count)]
    yield len(members)
    for family, i in members:
        yield from padded(family.matrix(i), d, d)
    for name in SLOTS:
        is_in_layer = name in SLOTS[:4]
        parts = expansion.layers if is_in_layer else expansion.scores
        for slots in [*parts, *[{}] * (max(stats.layers, 2) - len(parts))]:
            for relation in range(kinds):
                if (slot := slots.get(name)) and (is_in_layer or relation < decoded):
                    yield "+" if slot.sign > 0 else "-"
                    yield members.index((slot.family, slot.member(relation)))
                else:
                    yield 0
    yield from (len(triples), *triples.ravel().tolist())


def is_quick(model):
    """Coq's definition computes each row anew wherever it is used, which is slow in deep ones."""
    layout, d = model.layout, model.layout.max_dimension(general=True)
    uses = d * layout.inputs.entities * (2 * layout.inputs.relations + 1)
    return uses**layout.depth * d**2 <= 10**7


def compare(program, encoder, decoder, examples=10):
    """Assert that both give the same scores on networks that Hypothesis draws."""

    @settings(max_examples=examples, phases=[Phase.generate])
    @given(networks(encoder, decoder).filter(is_quick), st.integers(0, 99))
    def check(model, seed):
        triples = np.random.default_rng(seed).permutation(all_triples(model.layout.inputs))[:3]
        words = " ".join(map(str, description(model, triples)))
        ended = subprocess.run([program], input=words, capture_output=True, text=True, check=True)
        by_coq, by_torch = np.loadtxt(ended.stdout.splitlines()), model(triples).numpy()
        assert np.abs(by_coq - by_torch).max() <= 1e-12 * max(1, np.abs(by_torch).max())

    check()


@pytest.mark.parametrize(("encoder", "decoder"), PAIRS)
def test_coq_and_pytorch_give_the_same_scores(program, encoder, decoder):
    compare(program, encoder, decoder)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("diffusion net below r v y", "diffusion net below r y v"),
        ("psi net below (relation_row below r)", "relation_row below r"),
        ("(matrix_of Tail)", "(matrix_of Head)"),
        ("W Bilinear (Nat.b2n j)", "W Bilinear (Nat.b2n (negb j))"),
    ],
)
def test_a_difference_in_coq_is_caught(sources, tmp_path, right, wrong):
    changed = extracted(sources, tmp_path, lambda text: text.replace(right, wrong))
    with pytest.raises(AssertionError):
        compare(changed, "ramp", None, examples=100)


def test_a_difference_in_pytorch_is_caught(program, monkeypatch):
    """The messages run against the edges."""
    usual = Diffusion.__init__

    def transposed(self, sources, relations, targets, *more):
        usual(self, targets, relations, sources, *more)

    monkeypatch.setattr(Diffusion, "__init__", transposed)
    with pytest.raises(AssertionError):
        compare(program, "ramp", None, examples=100)


def test_a_score_that_is_off_by_a_billionth_is_caught(program, monkeypatch):
    usual = torch.nn.Module.__call__
    monkeypatch.setattr("models.ReED.__call__", lambda *given: usual(*given) * (1 + 1e-9))
    with pytest.raises(AssertionError):
        compare(program, "ramp", None)


def test_too_small_a_count_of_matrices_is_caught(program, monkeypatch):
    monkeypatch.setattr("models.Layout.matrix_count", lambda *_: 2)
    with pytest.raises(AssertionError):
        compare(program, "ramp", None)
