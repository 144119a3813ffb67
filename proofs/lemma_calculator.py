"""The calculator's numbers are the proven expressions' values, rounded toward safety.

Every input has a value of its own, so that none can be taken for another.
"""

import re

import pytest
import sympy
from sympy import Rational

import pacbound
from pacbound.theory import layerwise, theorems
from pacbound.theory.bounds import make_bound
from pacbound.theory.layerwise import MOVEMENT, NetworkNorms, Stage
from pacbound.theory.statistics import MarginStats
from pacbound.theory.symbols import symbols
from proofs.coq_build import STATEMENT_FILES
from proofs.formulas import PRINTED
from proofs.steps import all_chains

SAMPLE = {"train_size": 811, "total_size": 1_009, "delta": 0.031}
STATS = pacbound.Stats(
    **SAMPLE,
    layers=2,
    max_dimension=13,
    matrix_count=17,
    parameter_count=1_901,
    max_norm=1.9,
    diffusion_norms=[0.1, 0.7, 0.6],  # their sum is rounded down in floats
    margin=0.29,
    entity_norm=3.1,
    relation_norm=0.37,
    lipschitz_phi=1.13,
    lipschitz_rho=0.83,
    lipschitz_psi=1.27,
    lipschitz_distance=2.45,
)
# A slot that is left out is fixed at 0. The first stage is an embedding.
LAYERS = [
    Stage({"own": 0.6}, 1.1, 0.9, 1.0),
    Stage({"own": 1.3, "entity": 0.7, "relation": 2.3, "update": 1.7}, 0.8, 1.4, 1.19),
    Stage({"entity": 1.2}, 0.75, 0.35),
    Stage({"own": 0.9, "update": 1.1}, 1.25, 0.55, 1.02),
    Stage({"own": 0.4, "entity": 2.9, "relation": 0.3, "update": 0.2}, 2.1, 0.5, 1.07),
]
SCORES = {
    "td": Stage({"head": 1.6, "translation": 0.45, "tail": 2.6}, 1.8, 0.65),
    "sm": Stage({"bilinear": 1.45}, 1.8, 0.65),
}


def network_of(decoder, layers=LAYERS):
    return NetworkNorms(
        decoder, layers, SCORES[decoder], joint_diffusion=1.55, weights_squared=43.0
    )


def exact_inputs(stats):
    numbers = stats.model_dump(include={*vars(symbols)}, exclude_none=True)
    values = {}
    for name, value in numbers.items():
        if not isinstance(value, bool):
            parts = value if isinstance(value, tuple) else [value]
            values[getattr(symbols, name)] = sum(map(Rational, parts))
    return values


def exact_movement(network, size):
    """The layerwise rules, applied stage by stage in exact fractions."""
    moved_h = moved_rho = 0
    for stage in [*network.layers, network.scores]:
        values = {
            **exact_inputs(STATS),
            symbols.lipschitz_phi: Rational(stage.lipschitz_phi),
            layerwise.K: Rational(network.joint_diffusion),
            layerwise.h: Rational(stage.entity_row),
            layerwise.rho: Rational(stage.relation_row),
            layerwise.moved_h: moved_h,
            layerwise.moved_rho: moved_rho,
        }
        for slot in layerwise.SLOTS:
            values[layerwise.norm[slot]] = Rational(stage.norms.get(slot, 0))
            values[layerwise.shift[slot]] = size if slot in stage.norms else 0
        moved_h, moved_rho = (MOVEMENT[x].xreplace(values) for x in ("entities", "relations"))
    return MOVEMENT[network.decoder].xreplace(values)


def as_fraction(number):
    return Rational(number.man) * Rational(2) ** number.exp


@pytest.mark.parametrize("decoder", SCORES)
@pytest.mark.parametrize("layers", [[], LAYERS], ids=["alone", "layers"])
@pytest.mark.parametrize("margin", [1e-40, 0.29, 5e4])
def test_the_layerwise_epsilon_is_just_tolerated(decoder, layers, margin):
    network, stats = network_of(decoder, layers), pacbound.Stats.of(STATS, margin=margin)
    size = as_fraction(layerwise.tolerated_perturbation(network, stats))
    tolerance = theorems.TOLERANCE.subs(theorems.gamma, Rational(margin))
    assert 1 - 1e-8 < exact_movement(network, size) / tolerance < 1


@pytest.mark.parametrize("margin", [1e-9, 1e-4, 0.29])
def test_the_layerwise_epsilon_is_the_last_tolerated_point_of_one_grid(margin):
    """So the way in which the search brackets it cannot move the bound."""
    size = layerwise.tolerated_perturbation(
        network_of("td"), pacbound.Stats.of(STATS, margin=margin)
    )
    steps = (sympy.log(as_fraction(size), 2) * 2**30).evalf(40)
    assert abs(steps - round(steps)) < 1e-9


def test_what_is_left_out_is_taken_as_one_hot_inputs_and_the_identity():
    """Any smaller default would claim something of a network that nobody has measured."""
    for name in ("entity_norm", "relation_norm", "lipschitz_phi", "lipschitz_rho", "lipschitz_psi"):
        assert pacbound.Stats.model_fields[name].default == 1
    assert pacbound.Stats.model_fields["lipschitz_distance"].default == 1
    assert Stage({}, 1, 1).lipschitz_phi == 1


def test_a_movement_of_exactly_the_tolerance_is_too_much():
    """This score moves by ε itself, and the tolerance of ⅛ lies on the search's grid."""
    network = NetworkNorms("sm", [], Stage({"bilinear": 1}, 1, 1), 0, 1)
    assert layerwise.tolerated_perturbation(network, pacbound.Stats.of(STATS, margin=0.5)) < 1 / 8


def test_a_network_that_tolerates_nothing_has_no_bound():
    endless = NetworkNorms("sm", [], Stage({"bilinear": 1}, float("inf"), 1), 0, 1)
    with pytest.raises(ArithmeticError):
        layerwise.tolerated_perturbation(endless, STATS)


def bound_and_inputs(formula):
    """The bound as the product computes it, and its inputs as exact fractions."""
    if formula.theorem == "margin":
        bound = pacbound.margin_bound(kl=4.7, **SAMPLE, form=formula.form)
        return bound, exact_inputs(MarginStats(kl=4.7, **SAMPLE))
    if formula.form in theorems.STATS_FORMS:
        calculate = {"td": pacbound.td_bound, "sm": pacbound.sm_bound}[formula.theorem]
        return calculate(STATS, formula.form), exact_inputs(STATS)
    network = network_of(formula.theorem)
    measured = layerwise.layerwise_inputs(network, STATS)
    exact = {
        theorems.weights_squared: Rational(network.weights_squared),
        theorems.epsilon: as_fraction(layerwise.tolerated_perturbation(network, STATS)),
    }
    return make_bound(formula.theorem, formula.form, STATS, measured), exact_inputs(STATS) | exact


@pytest.mark.parametrize("formula", all_chains(), ids=str)
def test_the_gap_is_just_above_the_chains_value(formula):
    bound, values = bound_and_inputs(formula)
    for step in formula.chain:
        assert step.symbol not in values, f"{step.name} is defined twice"
        values[step.symbol] = formula(step.name).xreplace(values).doit().evalf(60)
    exact = values[theorems.gap]
    assert 1 <= Rational(bound.gap) / exact < 1 + 1e-14
    assert 0 <= Rational(bound.log10_gap) - sympy.log(exact, 10).evalf(60) < 1e-13
    assert bound.delta == SAMPLE["delta"]


def test_the_k_r_are_summed_upward():
    for norms in ([0.1, 0.7, 0.6], [0.1, 0.2], [1.0, 1e-30], [1.7e308, 1.7e308]):
        bound = pacbound.td_bound(pacbound.Stats.of(STATS, diffusion_norms=norms), "explicit")
        used = as_fraction(bound._inputs[symbols.diffusion_norms])
        assert 1 <= used / sum(map(Rational, norms)) < 1 + 1e-15


@pytest.mark.parametrize("formula", all_chains(), ids=str)
def test_a_bound_names_a_theorem_that_is_stated_on_its_own_chain(formula):
    bound, _ = bound_and_inputs(formula)
    if formula.theorem == "margin":
        assert (bound.proof, bound.coq_theorem) == ("algebra checked", None)
        return
    text = STATEMENT_FILES[1].read_text("utf-8")
    statement = text.split(f"Theorem {bound.coq_theorem} :")[1].split("Proof.")[0]
    (module,) = re.findall(r"(\w+)\.gap x", statement)
    assert PRINTED[module] == formula.chain and f"({formula.theorem.upper()} x net" in statement
    assert bound.proof == "proved in Coq"
