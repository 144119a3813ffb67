"""The only import of the `models` package, which works even if a user's module has that name."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

_OURS = Path(__file__).resolve().parents[2] / "models" / "__init__.py"
_SPARE_NAME = "_pacbound_models"


def _name_is_ours() -> bool:
    """Return whether `import models` would find pacbound's own package."""
    try:
        found = importlib.util.find_spec("models")
    except ValueError:  # a stand-in without a spec sits in sys.modules
        return False
    return bool(found and found.origin and Path(found.origin).resolve() == _OURS)


def _load() -> ModuleType:
    """Import pacbound's `models` package, under a spare name if its own is taken."""
    if _name_is_ours():
        return importlib.import_module("models")
    spec = importlib.util.spec_from_file_location(_SPARE_NAME, _OURS)
    assert spec and spec.loader
    module = sys.modules[_SPARE_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import models as models
else:
    models = _load()
