"""Settings for tests and proofs alike."""

import os
from typing import Any

# Before NumPy and torch load: tiny products run fastest on one thread, in subprocesses too.
os.environ.setdefault("OMP_NUM_THREADS", "1")

from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("unshrunk", settings.get_profile("seeded"), phases=[Phase.generate])
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """What the experiments found of the paper's claims, and whether Coq was missing."""
    skipped = [x for x in terminalreporter.stats.get("skipped", []) if "Coq" in x.longreprtext]
    if skipped:
        terminalreporter.line(
            f"Coq is not installed, so {len(skipped)} tests of proofs were skipped."
        )
    reports = terminalreporter.stats.get("passed", [])
    found = [text for x in reports for name, text in x.user_properties if name == "claim"]
    if found:
        terminalreporter.section("the paper's claims, on the worst-case gap of small networks")
        terminalreporter.line("\n".join(found))
