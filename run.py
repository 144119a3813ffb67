"""Runs a command in the project's own environment, .venv, which it creates on first use.

An old Python must get as far as the message that it is too old, so this needs no more than 3.7.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)
TORCH, CPU_BUILDS = "torch==2.13.0", "https://download.pytorch.org/whl/cpu"
_OWN_SOURCES = re.compile(r"\.((extra-)?index-url|find-links|no-index)=")


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def stop(message: str) -> NoReturn:
    tell(message)
    sys.exit(2)


def has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidia0").exists()


def torch_index(pip_settings: str) -> str | None:
    """None leaves the choice to pip. Only on Linux is its usual build the one for CUDA."""
    if _OWN_SOURCES.search(pip_settings) or sys.platform != "linux" or has_gpu():
        return None
    return CPU_BUILDS


class Environment:
    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / ".venv"
        self.programs = self.folder / ("Scripts" if os.name == "nt" else "bin")
        self.stamp = self.folder / "installed.txt"
        self.pip_output = ""

    def ask(self, *arguments: str) -> str | None:
        """What its Python prints, or None if that fails."""
        try:
            command = [str(self.programs / "python"), *arguments]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return None

    def installs(self, *arguments: str) -> bool:
        """Run pip, and return whether it succeeded. What it printed is kept in `pip_output`."""
        command = [str(self.programs / "python"), "-m", "pip", "install", *arguments]
        ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.pip_output = ended.stdout.decode(errors="replace")
        return ended.returncode == 0

    def description(self) -> str:
        """It changes when the clone moves, or when the dependencies do."""
        return f"{self.root}\n{(self.root / 'pyproject.toml').read_text('utf-8')}"

    def recorded(self) -> str:
        return self.stamp.read_text("utf-8") if self.stamp.is_file() else ""

    def is_usable(self) -> bool:
        printed = self.ask("-c", "import sys, pip; print(*sys.version_info[:2])")
        version = tuple(map(int, (printed or "0 0").split()))
        is_unwanted = "PYTHON" in os.environ and version != sys.version_info[:2]
        has_moved = self.recorded().partition("\n")[0] not in ("", str(self.root))
        return version >= OLDEST_PYTHON and not is_unwanted and not has_moved

    def create(self) -> None:
        if sys.version_info[:2] < OLDEST_PYTHON:
            stop(
                f"pacbound needs Python 3.11 or later, and {sys.executable} is "
                f"{sys.version.split()[0]}. Name a newer one, as in: PYTHON=python3.12 ./run"
            )
        if self.folder.is_dir() and any(self.folder.iterdir()):
            if not (self.folder / "pyvenv.cfg").exists():
                stop(f"{self.folder} is not a Python environment; move it away.")
            tell(f"{self.folder} is from another Python or another place, and is made anew.")
        if subprocess.run([sys.executable, "-m", "venv", "--clear", self.folder]).returncode:
            stop("Python could not create an environment; on Debian, install python3-venv.")

    def install_torch(self) -> None:
        """Before the rest, since pip would otherwise choose its build."""
        if self.ask("-m", "pip", "show", "torch"):
            return
        index = torch_index(self.ask("-m", "pip", "config", "list") or "")
        # pip before 23.3 refuses that index's copies of what torch needs, over the spelling of
        # their names. They come from the usual index, with the rest.
        if index and self.installs(TORCH, "--no-deps", "--index-url", index):
            return
        self.installs(TORCH)  # if this fails, pip chooses another version with the rest

    def prepare(self) -> None:
        if not self.is_usable():
            self.create()
        if self.recorded() == self.description():
            return
        tell(f"Installing pacbound and PyTorch into {self.folder}, which takes a few minutes ...")
        self.install_torch()
        if not self.installs("--editable", f"{self.root}[pykeen,test]"):
            tell(self.pip_output)
            stop("The installation failed; pip says why above. The same command tries again.")
        self.stamp.write_text(self.description(), "utf-8")


def main() -> None:
    environment = Environment(ROOT)
    environment.prepare()
    os.environ["PATH"] = f"{environment.programs}{os.pathsep}{os.environ.get('PATH', '')}"
    name, *arguments = sys.argv[1:] or ["pacbound"]
    program = shutil.which(name) or stop(f"{name} is no command; try pacbound or pytest.")
    if os.name == "nt":  # it cannot replace a process
        sys.exit(subprocess.run([program, *arguments]).returncode)
    os.execv(program, [program, *arguments])


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
