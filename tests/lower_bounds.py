"""Runs the tests in a new environment with the oldest versions that pyproject.toml allows.

Its arguments go to pytest. PyTorch is the exception: it is the version that ./run installs, since
pip may have the oldest one only as a build for CUDA, of several GB.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from run import ROOT, Environment


def oldest_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    allowed = project["dependencies"] + extras["pykeen"] + extras["test"]
    return [x.replace(">=", "==") for x in allowed if not x.startswith("torch>=")]


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment = Environment(Path(folder))
        environment.create()
        environment.install_torch()
        if not environment.installs("--quiet", "--editable", str(ROOT), *oldest_versions()):
            print(environment.pip_output)
            return 2
        path = f"{environment.programs}{os.pathsep}{os.environ['PATH']}"
        command = [environment.programs / "python", "-m", "pytest", *sys.argv[1:]]
        return subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": path}).returncode


if __name__ == "__main__":
    sys.exit(main())
