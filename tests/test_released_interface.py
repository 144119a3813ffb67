"""A program written against a release keeps working. Never rewrite a fixture: add one."""

from pathlib import Path

import pytest

from tests.interface import facts

RELEASES = sorted((Path(__file__).parent / "fixtures" / "interface").glob("*.txt"))


@pytest.fixture(scope="module")
def today():
    return set(facts())


def broken(released, today):
    """What has gone, and what an old caller would now have to give."""
    gone = {fact for fact in released - today if not fact.startswith("required ")}
    names = [fact.split()[1] for fact in released]
    old_calls = {*names, *(name.rpartition("(")[0] for name in names)}

    def is_demanded(call, argument):
        """A new function may have the name of an old command."""
        is_new_function = f"name pacbound.{call}" in today - released
        is_flag = {f"flag {call} {argument}", f"flag {call} --{argument.replace('_', '-')}"} & today
        return call in old_calls and (is_flag or not is_new_function)

    demanded = {
        fact
        for fact in today - released
        if fact.startswith("required ") and is_demanded(*fact.split()[1][:-1].rsplit("(", 1))
    }
    return sorted(gone | demanded)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_was_released_is_gone(release, today):
    assert broken(set(release.read_text("utf-8").splitlines()), today) == []


@pytest.mark.parametrize(
    "fact",
    [
        "name pacbound.td_bound",
        "position plan(pool_size) 2",
        "default AuditOptions(delta) 0.05",
        "attribute certify().certificate.proven",
        "flag audit --sheet",
        "key [sample.draw.json] .batches[].sheet",
    ],
)
def test_each_kind_of_loss_is_noticed(fact, today):
    assert broken(today, today - {fact}) == [fact]


def test_a_new_required_argument_is_noticed(today):
    assert broken(today, today | {"required plan(budget)"}) == ["required plan(budget)"]
