import pytest

from pacbound._certificates.rounds import level_and_delta


# Worked by hand, at δ = 0.06: the planned rounds, the batches, the level and the δ spent.
@pytest.mark.parametrize(
    ("rounds", "sizes", "level", "delta"),
    [
        (1, [100], 0.06, 0.06),
        (3, [100], 0.02, 0.06),
        (3, [100, 200], 0.02, 0.06),
        (3, [100, 100, 200], 0.02, 0.08),
        (1, [100, 100, 100], 0.06, 0.18),
        (3, [100, 30], 0.02 / 131, 0.08),
        (3, [100, 30, 70], 0.02, 0.08),
        (1, [100, 130], 0.06 / 231, 0.18),
        (1, [10] * 17, 0.06, 1),
    ],
)
def test_what_each_look_costs(rounds, sizes, level, delta):
    found_level, found_delta = level_and_delta(0.06, rounds, sizes)
    assert found_level == pytest.approx(level, rel=1e-15) and found_delta == delta


def test_a_draw_within_its_plan_keeps_delta_to_the_last_digit():
    assert level_and_delta(1 / 3, 7, [5, 5])[1] == 1 / 3
