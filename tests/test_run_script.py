"""How ./run installs. pip is a stand-in here, or reads indexes on disk, so nothing is fetched."""

import contextlib
import os
import subprocess
import sys
import zipfile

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


@pytest.mark.parametrize("status", [0, 1])
def test_pips_output_is_shown_only_if_it_fails(status, here, write, monkeypatch, capfd):
    write("", "pyproject.toml")
    write(f"#!/bin/sh\necho chatter; echo cause >&2; exit {status}\n", ".venv/bin/python").chmod(
        0o755
    )
    environment = run.Environment(here)
    monkeypatch.setattr(environment, "is_usable", lambda: True)
    with pytest.raises(SystemExit) if status else contextlib.nullcontext():
        environment.prepare()
    shown = "".join(capfd.readouterr())
    assert "cause" in shown if status else len(shown.splitlines()) == 1


def publish(index, name, version, needs=""):
    """An empty wheel, with its metadata beside it as on pytorch.org."""
    folder = index / name.replace("_", "-")
    folder.mkdir(parents=True)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += f"Requires-Dist: {needs}\n" if needs else ""
    wheel = f"{name}-{version}-py3-none-any.whl"
    files = {"METADATA": metadata, "WHEEL": "Wheel-Version: 1.0\n", "RECORD": ""}
    with zipfile.ZipFile(folder / wheel, "w") as archive:
        for file, text in files.items():
            archive.writestr(f"{name}-{version}.dist-info/{file}", text)
    (folder / f"{wheel}.metadata").write_text(metadata)
    marked = 'data-dist-info-metadata="true"' if index.name == "cpu" else ""
    (folder / "index.html").write_text(f'<!DOCTYPE html><a href="{wheel}" {marked}>{wheel}</a>')


@pytest.mark.slow
@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/python3"], ids=["ours", "system"])
def test_the_pip_that_comes_with_python_takes_the_cpu_build(python, here, monkeypatch):
    """Debian 12 has pip 23.0.1."""
    if not os.path.exists(python) or subprocess.run([python, "-m", "venv", ".venv"]).returncode:
        pytest.skip(f"{python} makes no environments")
    for index, version in ((here / "cpu", "2.13.0+cpu"), (here / "usual", "2.13.0")):
        publish(index, "torch", version, needs="typing-extensions")
        publish(index, "typing_extensions", "4.15.0")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_INDEX_URL", (here / "usual").as_uri())
    monkeypatch.setattr(run, "torch_index", lambda _: (here / "cpu").as_uri())

    environment = run.Environment(here)
    environment.install_torch()
    assert environment.installs("torch>=2.8")  # as pacbound asks for it
    installed = environment.ask("-m", "pip", "freeze").split()
    assert installed == ["torch==2.13.0+cpu", "typing_extensions==4.15.0"]
