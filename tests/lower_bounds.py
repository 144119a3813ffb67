"""Prints the oldest versions that pyproject.toml allows, as requirements to test with."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for requirement in project["dependencies"] + extras["pykeen"] + extras["test"]:
        print(requirement.replace(">=", "=="))
