"""A small job takes one thread, and its witness a second process. Neither changes a result."""

import multiprocessing
import sys

import numpy as np
import pytest
import torch

import pacbound
from pacbound.core.devices import fast_arithmetic
from pacbound.core.progress import silent
from pacbound.learn import committee
from pacbound.learn.meanwhile import witness_meanwhile
from pacbound.learn.one_run import train_log
from pacbound.theory.witness import witness_log


def test_threads_follow_the_size_of_the_job_and_are_given_back():
    before, used = torch.get_num_threads(), []
    torch.set_num_threads(4)
    try:
        for numbers in (1_000, 1_200_000, 10**9, None):
            with fast_arithmetic(numbers):
                used.append(torch.get_num_threads())
        assert used == [1, 2, 4, 4] and torch.get_num_threads() == 4
    finally:
        torch.set_num_threads(before)


@pytest.fixture
def log(here, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setenv("XDG_CACHE_HOME", str(here))
    monkeypatch.setattr("pacbound.learn.meanwhile._MOST_TRIPLES", 50_000)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield witness_log(train_log(pacbound.read_graph("generated"), pacbound.TrainOptions()))
    torch.set_num_threads(threads)


@pytest.mark.skipif(torch.cuda.is_available(), reason="with a GPU, autograd cannot follow a fork")
def test_the_second_process_trains_the_same_witness(log):
    with witness_meanwhile(log, "cpu", silent):
        pass
    kept = committee.read_witness(committee.cache_path(log))
    assert np.array_equal(kept, committee._vote(log, "cpu", silent))


def test_a_failure_ends_the_second_process(log):
    with pytest.raises(KeyboardInterrupt), witness_meanwhile(log, "cpu", silent):
        (child,) = (x for x in multiprocessing.active_children() if "Fork" in x.name)
        raise KeyboardInterrupt
    assert not child.is_alive()
