import pytest

from pacbound.cli.console import progress_bar


@pytest.fixture
def play(monkeypatch, capsys):
    """Reports each (seconds, stage, done, total) on a clock of its own, and gives what is shown."""

    def play(steps, terminal=False):
        now = 0
        monkeypatch.setattr("rich.console.monotonic", lambda: now)
        monkeypatch.setattr("rich.console.Console.is_terminal", terminal)
        monkeypatch.setenv("TERM", "xterm")
        with progress_bar() as report:
            for step in steps:
                now = step[0]
                report(*step[1:])
        shown = capsys.readouterr()
        assert not shown.out
        return shown.err

    return play


# Two workers, an hour a run, after ten minutes of reading.
IN_PAIRS = [(600 + time, "Runs", done, 4) for done, time in enumerate((0, 3600, 3601, 7200, 7201))]


def test_a_log_has_every_run_and_a_burst_does_not_cut_the_time_left(play):
    assert play(IN_PAIRS).splitlines() == [
        "Runs: 0/4",
        "Runs: 1/4, about 3:00:00 left",
        "Runs: 2/4, about 1:00:01 left",
        "Runs: 3/4, about 0:40:00 left",
        "Runs: 4/4",
    ]


def test_a_terminal_shows_the_time_left(play):
    assert "about 1:00:01 left" in play(IN_PAIRS[:3], terminal=True)


def test_a_second_sweep_starts_its_own_clock(play):
    second = [(9000, "Runs", 0, 2), (9060, "Runs", 1, 2)]
    assert play(IN_PAIRS + second).endswith("Runs: 1/2, about 0:01:00 left\n")


def test_a_log_stays_short(play):
    assert len(play((i, "Runs", i, 10_000) for i in range(10_001)).splitlines()) == 101
    assert len(play((i, "Training", i, 2000) for i in range(1, 2001)).splitlines()) == 2
