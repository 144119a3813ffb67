"""How ./run installs. pip is a stand-in here, so nothing is fetched."""

import sys

import pytest

import run


@pytest.fixture
def environment(here, monkeypatch):
    (here / "pyproject.toml").write_text("first")
    made = run.Environment(here)
    made.asked = []
    monkeypatch.delenv("PYTHON", raising=False)
    monkeypatch.setattr(made, "installs", lambda *words: not made.asked.append(words))
    return made


@pytest.mark.parametrize(
    ("settings", "platform", "has_gpu", "index"),
    [
        ("global.timeout='60'", "linux", False, run.CPU_BUILDS),
        ("", "linux", True, None),
        ("", "darwin", False, None),
        ("global.index-url='https://mirror.example'", "linux", False, None),
        (":env:.find-links='wheels'", "linux", False, None),
        ("install.extra-index-url='file:///wheels'", "linux", False, None),
        (":env:.no-index='1'", "linux", False, None),
    ],
)
def test_where_torch_comes_from(monkeypatch, settings, platform, has_gpu, index):
    monkeypatch.setattr(run, "has_gpu", lambda: has_gpu)
    monkeypatch.setattr(sys, "platform", platform)
    assert run.torch_index(settings) == index


def test_an_old_python_is_refused_before_anything_is_made(environment, monkeypatch, capsys):
    monkeypatch.setattr(run, "OLDEST_PYTHON", (99, 0))
    with pytest.raises(SystemExit):
        environment.prepare()
    assert "PYTHON=" in capsys.readouterr().err and not environment.folder.exists()


def test_a_folder_that_is_no_environment_is_left_alone(environment, write):
    mine = write("mine", ".venv/notes.txt")
    with pytest.raises(SystemExit):
        environment.prepare()
    assert mine.read_text() == "mine"


@pytest.mark.slow
def test_it_replaces_a_broken_environment_and_installs_only_after_a_change(environment, write):
    write("home = /gone\n", ".venv/pyvenv.cfg")
    environment.prepare()
    assert [words[0] for words in environment.asked] == [run.TORCH, "--editable"]
    environment.prepare()
    assert len(environment.asked) == 2
    write("second", "pyproject.toml")
    environment.prepare()
    assert len(environment.asked) == 4
