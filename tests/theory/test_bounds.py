import math
import subprocess
import sys

import pytest

import pacbound
from pacbound import InputError, Stats, margin_bound, sm_bound, td_bound
from pacbound.claims.log import Assumption
from pacbound.claims.reasons import Code
from pacbound.theory import bounds
from pacbound.theory.bounds import make_bound
from pacbound.theory.theorems import epsilon, weights_squared
from tests.wording import naming

# Computed apart from this code, from the formulas of docs/theory.md in mpmath at 60 digits:
# κ, τ, η, ζ and θ in each form; then log10 of the TD and SM gaps, paper form and explicit form.
REFERENCE = [
    (
        {
            "layers": 2,
            "max_dimension": 133,
            "matrix_count": 610,
            "max_norm": 12.5,
            "diffusion_norms": [20.3],
            "margin": 0.75,
            "train_size": 10174,
            "total_size": 12732,
        },
        [20.3, 21.3, 906.38, 1813.76, 1813.76, 412.0152001337, 1251.576500645],
        [6.507327792375, 11.35718862631, 8.109668902748, 13.18137847863],
    ),
    (
        {
            "layers": 0,
            "max_dimension": 16,
            "matrix_count": 6,
            "max_norm": 1.5,
            "diffusion_norms": [],
            "margin": 0.5,
            "train_size": 5000,
            "total_size": 10000,
        },
        [0.0, 1.0, 1.0, 3.0, 3.0, 437.7634598809, 1277.578978712],
        [-1.521019000418, -1.521019000418, 0.842342593655, 0.3652562264378],
    ),
    (
        {
            "layers": 1,
            "max_dimension": 8,
            "matrix_count": 14,
            "max_norm": 1.0,
            "diffusion_norms": [0.5, 0.25],
            "margin": 2.0,
            "train_size": 1000000000,
            "total_size": 2000000000,
        },
        [0.75, 1.75, 2.5, 6.0, 6.0, 305376.3190987, 1390158.933816],
        [-2.811170609774, -2.793497594535, -1.885496729128, -1.689222753389],
    ),
    (
        {
            "layers": 3,
            "max_dimension": 96,
            "matrix_count": 3234,
            "max_norm": 20.0,
            "diffusion_norms": [484.0, 12.0, 1.0],
            "margin": 0.5,
            "train_size": 41873,
            "total_size": 52318,
            "entity_norm": 3.0,
            "relation_norm": 40.0,
            "lipschitz_phi": 1.1,
            "lipschitz_rho": 0.5,
            "lipschitz_psi": 2.0,
            "delta": 0.01,
        },
        [
            546.7,
            547.8,
            7067415865.576,
            1972457358.04,
            14134831771.15,
            894.8220275357,
            2919.149815121,
        ],
        [14.612389655, 28.91899331311, 17.21701095881, 30.91136964471],
    ),
    (
        {
            "layers": 40,
            "max_dimension": 512,
            "matrix_count": 30000,
            "max_norm": 50.0,
            "diffusion_norms": [3000.0],
            "margin": 0.5,
            "train_size": 20,
            "total_size": 40,
        },
        [
            3000.0,
            3001.0,
            2.464165158415e139,
            4.928330316829e139,
            4.928330316829e139,
            16.41998491534,
            28.42001173352,
        ],
        [212.9561188532, 420.0055588436, 214.889486295, 422.2346274476],
    ),
]
CENTRE, SMALL = REFERENCE[0][0], REFERENCE[2][0]
MEASURED = {epsilon: 0.5, weights_squared: 3}


@pytest.mark.parametrize(("stats", "terms", "gaps"), REFERENCE)
def test_reference_values(stats, terms, gaps):
    bounds = [
        bound(stats, form) for form in ("paper", "explicit") for bound in (td_bound, sm_bound)
    ]
    assert [x.log10_gap for x in bounds] == pytest.approx(gaps, abs=1e-9, rel=0)
    found = [bounds[0].terms[name] for name in ("kappa", "tau", "eta")]
    found += [x.terms[name] for name in ("zeta", "theta") for x in bounds[::2]]
    assert found == pytest.approx(terms, rel=1e-9)


def test_a_gap_beyond_floats_is_inf_with_a_finite_logarithm():
    bound = sm_bound(REFERENCE[4][0])
    assert bound.gap == math.inf and bound.vacuous
    assert bound.to_dict()["gap"] is None


@pytest.mark.parametrize("form", ["paper", "explicit"])
def test_the_public_expressions_give_the_calculators_numbers(form):
    stats = Stats(**REFERENCE[3][0])
    values = stats.substitutions()
    expressions = getattr(pacbound.symbolic, form)
    for name, bound in (("td_gap", td_bound), ("sm_gap", sm_bound)):
        exact = getattr(expressions, name).xreplace(values).doit().evalf(60)
        assert 1 <= bound(stats, form).gap / exact < 1 + 1e-14  # rounded up


def test_theorem_4_3_by_hand():
    theta = 3 * math.log(250) * math.sqrt(125)
    expected = math.sqrt(0.5 / 500 * (10 + math.log(4 * theta / 0.05)))
    assert margin_bound(kl=5, train_size=250, total_size=500, form="explicit").gap == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("form", "changes", "proven"),
    [
        ("paper", {"independent_graph": True}, False),
        ("explicit", {}, False),
        ("explicit", {"independent_graph": True}, True),
        ("explicit", {"layers": 0}, True),
        ("explicit", {"layers": 0, "uniform": False}, False),
        ("explicit", {"layers": 0, "own_matrices": True}, False),
    ],
)
def test_what_is_proven(form, changes, proven):
    assert td_bound({**CENTRE, **changes}, form).proven is proven


def test_vacuous_compares_with_the_bound_that_is_free():
    # With half of the pool in training, L_γ / 2 + ½ holds for free, and this gap is 0.013.
    assert not td_bound({**SMALL, "margin_loss": 0.97}, "explicit").vacuous
    assert td_bound({**SMALL, "margin_loss": 0.98}, "explicit").vacuous
    assert not td_bound(SMALL, "explicit").vacuous  # without a margin loss, the best case
    bound = margin_bound(60, 80, 100)
    assert 0.2 < bound.gap < 1 and bound.vacuous


def test_without_a_layer_the_printed_form_is_small_and_vacuous():
    bound = td_bound(REFERENCE[1][0])
    assert bound.gap < 0.04 and bound.vacuous
    assert not td_bound(SMALL).vacuous and not td_bound({**SMALL, "layers": 0}, "explicit").vacuous


def test_drivers_are_the_growth_under_doubling():
    assert 10 ** td_bound(CENTRE).drivers["max_norm"] == pytest.approx(2**2)
    assert 10 ** sm_bound(CENTRE).drivers["max_norm"] == pytest.approx(2**4)
    bound = td_bound(SMALL, "explicit")
    for name, value in (("layers", 2), ("delta", 0.025), ("margin", 4)):
        changed = td_bound({**SMALL, name: value}, "explicit")
        assert bound.drivers[name] == pytest.approx(changed.log10_gap - bound.log10_gap)
    assert set(margin_bound(5, 250, 500).drivers) == {"kl", "delta"}


def test_each_assumption_is_listed_where_it_applies():
    def listed(bound):
        """Return each assumption that is met, and the code of each one that is not."""
        return [x.failure.code if x.failure else x for x in bound._grounds]

    always, printed = [bounds._UNIFORM, Assumption(bounds._FIXED)], Code.UNSTATED_CONSTANT
    of_posterior = [bounds._PRIOR, bounds._PERTURBATION]
    assert listed(margin_bound(5, 250, 500)) == [printed, *always, *of_posterior]
    own = {**CENTRE, "layers": 0, "own_matrices": True}
    assert listed(td_bound(own)) == [printed, *always, Code.NO_MAIN_TERM]
    assert listed(td_bound(own, "explicit")) == [*always, Code.OWN_MATRICES]
    layerwise = make_bound("td", "layerwise", Stats(**own), MEASURED)
    assert listed(layerwise) == [*always, Code.OWN_MATRICES]
    of_layers = [bounds._ACTIVATIONS, Code.TRAINING_GRAPH]
    assert listed(td_bound(CENTRE, "explicit")) == [*always, *of_layers]
    with pytest.raises(InputError, match=naming("form", "'layerwise'")):
        td_bound(CENTRE, "layerwise")


def test_latex_shows_each_step_with_its_value():
    lines = td_bound(CENTRE, "explicit").latex.splitlines()
    assert lines[2] == r"\tau &= C_{\phi} + \kappa &&\approx 21.3 \\"
    assert lines[-2].endswith(r"\approx 1.287 \cdot 10^{8}")
    (epsilon,) = (line for line in lines if line.startswith(r"\epsilon"))
    assert r"\left(1 + \frac{\gamma s^{- p}}{4 A}\right)^{\frac{1}{p}} - 1" in epsilon
    assert r"}} - 1\right) &&" in epsilon


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_size": 19}, "20 <= train_size"),
        ({"train_size": 12_713}, "total_size - 20"),
        ({"train_size": 20, "total_size": 39}, "total_size >= 40"),
        ({"delta": 95}, "95%.* 0.05"),
        ({"margin": 0}, "margin.* 0"),
        ({"max_norm": math.nan}, "max_norm.*nan"),
        ({"layers": 10**6}, "layers.*1000000"),
        ({"layers": True}, "layers.*True"),
        ({"diffusion_norms": []}, "need k_r"),
        ({"max_nrom": 1}, "max_nrom.*max_norm"),
    ],
)
def test_statistics_outside_the_conditions_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        td_bound({**CENTRE, **changes})


def test_the_calculator_never_imports_torch():
    code = f"""
import sys, pacbound
pacbound.td_bound({CENTRE})
from pacbound.commands.app import app_of
app_of()("bound --data generated --model rgcn --layers 1,2".split(), standalone_mode=False)
assert "torch" not in sys.modules
"""
    assert (
        b"Explicit gap"
        in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    )


def test_only_the_theorem_of_the_models_own_decoder_is_proven(cli, write):
    stats = pacbound.graph_stats("generated", {"encoder": "none", "norm": 4}, form="explicit")
    assert sm_bound(stats, "explicit").proven and not td_bound(stats, "explicit").proven
    write(stats.model_dump_json(), "stats.json")
    assert cli.json("bound stats.json")["bounds"]["explicit"]["theorem"] == "4.5"


@pytest.mark.parametrize("form", ["paper", "explicit"])
@pytest.mark.parametrize(("bound", "norm"), [(td_bound, 0.25), (sm_bound, 0.375)])
def test_a_bound_is_vacuous_where_no_network_reaches_the_margin(bound, norm, form):
    """Without a layer the two scores differ by at most 3 s for TD, and by 2 s for SM."""
    sizes = {"train_size": 10**9, "total_size": 2 * 10**9, "max_dimension": 2, "matrix_count": 2}
    stats = Stats(layers=0, diffusion_norms=[], margin=0.75, max_norm=0.99 * norm, **sizes)
    assert bound(stats, form).gap < 0.01 and bound(stats, form).vacuous
    assert not bound(Stats.of(stats, max_norm=1.01 * norm), "explicit").vacuous
    assert bound(Stats.of(stats, layers=1, diffusion_norms=[1], max_norm=0.001), form).vacuous


def test_the_printed_form_takes_the_distances_constant_beside_zeta():
    plain, scaled = (td_bound({**CENTRE, "lipschitz_distance": x}) for x in (1, 3))
    assert scaled.terms["complexity"] == pytest.approx(9 * plain.terms["complexity"])
