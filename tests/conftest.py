import json
import os
import random
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from models import DECODERS, ENCODERS
from pacbound.commands.app import app_of
from pacbound.core.model_spec import PRESETS, ModelSpec
from pacbound.core.options import LearningOptions
from pacbound.learn import committee


class Command:
    """Runs pacbound in this process. Any traceback fails the test."""

    def __call__(self, line, status=0):
        words = shlex.split(line)
        result = CliRunner().invoke(app_of(words), words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, line, status=0):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        return json.loads(self(f"{line} --json", status).stdout, parse_constant=refuse)

    def error(self, line):
        result = self(line, status=2)
        assert not result.stdout
        return result.stderr


@pytest.fixture(autouse=True)
def seeded_fresh_seeds(monkeypatch):
    """Each draw without a seed still gets a new one, but the same in every run of the tests."""
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def quick_witnesses(request, monkeypatch, shared_cache):
    """A witness is valid however little it has learnt, and none goes into the user's cache."""
    monkeypatch.setattr("pacbound.learn.meanwhile._MOST_TRIPLES", 0)  # tests count in this process
    if not request.node.get_closest_marker("extra"):  # those need the downloads in that cache
        monkeypatch.setenv("XDG_CACHE_HOME", str(shared_cache))
    if not request.node.get_closest_marker("full_witness"):
        monkeypatch.setattr(committee, "MEMBERS", (ModelSpec(width=4),))
        monkeypatch.setattr(committee, "OPTIONS", LearningOptions(epochs=1))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here):
    return Command()


@pytest.fixture
def write(here):
    def write(content, name="facts.tsv"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


DATA = Path(os.environ.get("PACBOUND_DATA", "absent")).resolve()


@pytest.fixture(scope="session")
def paper_data():
    if not (DATA / "UMLS-43").is_dir():
        pytest.skip("the paper's data is not here; set PACBOUND_DATA to a folder that holds it")
    return DATA


@pytest.fixture(scope="session")
def codex():
    if not (DATA / "codex-s").is_dir():
        pytest.skip("CoDEx-S is not here; set PACBOUND_DATA to a folder that holds codex-s")
    return DATA / "codex-s"


@pytest.fixture(autouse=True)
def built_in_models_only():
    """What a test registers must not reach the tests that go through the whole catalogue."""
    catalogues = [(x, dict(x)) for x in (DECODERS, ENCODERS, PRESETS)]
    yield
    for catalogue, before in catalogues:
        catalogue.clear()
        catalogue.update(before)
