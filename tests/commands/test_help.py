"""Each command's help starts with an example that it accepts, and shows few flags."""

import re

import pytest

from pacbound.commands.app import COMMANDS


def flags_in(text):
    return set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_is_short_and_its_example_uses_real_flags(name, cli):
    short = cli(f"{name} --help").stdout
    whole = cli(f"{name} --help-all").stdout if "--help-all" in short else short
    assert not re.search(r"<\w+>|TEXT|BOOL", whole + cli("--help").stdout)
    example = short[
        short.index(f"Example: pacbound {name}") : re.search(
            "^(Arguments|Options):", short, re.MULTILINE
        ).start()
    ]
    assert len(flags_in(short)) <= 14
    assert (
        set(re.findall(r"--[a-z-]+", re.sub(r"-\n *", "-", example)))
        <= flags_in(whole)
        >= flags_in(short)
    )
