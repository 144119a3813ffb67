"""Joining a Ray cluster, or starting one that talks to this machine alone."""

import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from .._base.errors import InputError, import_extra, shown

LOCAL = "local"
_QUIET = {"logging_level": "error", "log_to_driver": False, "include_dashboard": False}


@contextmanager
def _kept_to_loopback() -> Iterator[None]:
    """Left alone, a new Ray looks for its public address and asks cloud metadata services."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks which cloud it is in, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        environment = {
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),  # packages installed under the real home
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use the loopback address
        }
        with (
            mock.patch.dict(os.environ, environment),
            # This process may have imported Ray, and so read that variable, already.
            mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        ):
            yield


@contextmanager
def ray_cluster(address: str) -> Iterator[Any]:
    """The `ray` module, connected. A connection that the caller had made is used and left open."""
    ray = import_extra("ray", "ray", "a sweep on Ray")
    if ray.is_initialized():
        yield ray
        return
    with ExitStack() as stack:
        resources = None
        if address == LOCAL:
            stack.enter_context(_kept_to_loopback())
            resources = {"TPU": 0}  # a TPU that Ray finds is looked up in cloud metadata too
        try:
            ray.init(address, resources=resources, **_QUIET)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot reach a Ray cluster at {shown(address)}: {error}") from None
        stack.callback(ray.shutdown)
        yield ray
