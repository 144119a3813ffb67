"""A trained model is not checked on a folder's validation part unless its user asks for that."""

import numpy as np
import pytest

import pacbound
from pacbound.claims.reasons import Code
from tests.wording import code_of, naming


def test_a_validation_file_does_not_stand_in_for_a_missing_test_file(write):
    training = write("".join(f"a{i}\tr\ta{i + 1}\n" for i in range(30)), "data/train.txt")
    held_back = write("".join(f"a{i}\tr\ta{i + 2}\n" for i in range(20)), "data/valid.txt")

    def model(head, relation, tails):
        return [len(tail) for tail in tails]

    with pytest.raises(pacbound.InputError, match=naming("test", "`training`")):
        pacbound.rank("data", model)
    assert pacbound.rank(held_back, model, training=training).certificate.checked == 20


@pytest.mark.extra
def test_a_split_whose_training_part_comes_second_is_not_proven():
    triples = pytest.importorskip("pykeen.triples")
    names = np.array([(f"a{i % 31}", f"r{i % 2}", f"a{i % 29}") for i in range(600)])
    training, testing = triples.TriplesFactory.from_labeled_triples(names).split(
        0.8, random_state=0
    )

    def model(head, relation, tails):
        return [len(tail) for tail in tails]

    assert pacbound.rank((training, testing), model, assume_uniform=True).certificate.proven
    swapped = pacbound.rank((testing, training), model, assume_uniform=True)
    assert code_of(swapped.certificate) is Code.PARTS_SWAPPED
