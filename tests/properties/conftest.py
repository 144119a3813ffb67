import pytest


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """Skip fsync, since a simulation writes thousands of files that need not outlast a crash."""
    monkeypatch.setattr("os.fsync", lambda _: None)
