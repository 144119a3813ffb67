"""A trained model is not checked on a folder's validation part unless its user asks for that."""

import pytest

import pacbound


def test_a_validation_file_does_not_stand_in_for_a_missing_test_file(write):
    training = write("".join(f"a{i}\tr\ta{i + 1}\n" for i in range(30)), "data/train.txt")
    held_back = write("".join(f"a{i}\tr\ta{i + 2}\n" for i in range(20)), "data/valid.txt")

    def model(head, relation, tails):
        return [len(tail) for tail in tails]

    with pytest.raises(pacbound.InputError, match=r"has none; give facts .* with `training`"):
        pacbound.rank("data", model)
    assert "20 checked facts" in pacbound.rank(held_back, model, training=training).statement
