"""Training and caching the witness, which is the majority vote of three different networks."""

import contextlib
import hashlib
from pathlib import Path

import numpy as np
import pooch
import safetensors
import safetensors.numpy

from ..claims.log import Log, data_fingerprint
from ..core.errors import InputError
from ..core.graph import Scores
from ..core.migrate import NEWEST, check_version
from ..core.model_spec import ModelSpec
from ..core.options import LearningOptions
from ..core.progress import Progress
from ..core.torch_modes import default_torch_modes
from ..core.version import VERSION
from ..core.writing import write_file

# Different networks err in different places, so their vote errs less than any one of them.
MEMBERS = ModelSpec(), ModelSpec(decoder="td"), ModelSpec(decoder="complex", width=64)
OPTIONS = LearningOptions()
STAGE = "Training a witness"


@default_torch_modes()  # a run may ask for its witness long after its own call has returned
def _vote(log: Log, device: str, progress: Progress) -> Scores:
    """Train the three networks, and return their median margin on each triple of the pool.

    Only the support's labels are read.
    """
    from .learner import Learner
    from .losses import examples_of

    support, stages = examples_of(log.pool, log.split.support), len(MEMBERS) + 1
    options = LearningOptions.of(OPTIONS, device=device)
    progress(STAGE, 0, stages)
    choice, margins = Learner(log.pool, MEMBERS[0], options).choose(support), []
    for done, spec in enumerate(MEMBERS, 1):
        progress(STAGE, done, stages)
        trained = Learner(log.pool, spec, options).learn(support, choice=choice)
        margins.append(trained.predictor.score(log.pool))
    progress(STAGE, stages, stages)
    return np.median(margins, axis=0).astype(np.float32).astype(float)  # as they are stored


def witness_bytes(margins: Scores) -> bytes:
    """Return the contents of a witness file: the margins as float32, in safetensors format."""
    version = {"format_version": str(NEWEST["witness"])}
    return safetensors.numpy.save({"margins": margins.astype(np.float32)}, version)


def read_witness(path: Path) -> Scores:
    """Return the margins in a witness file. Raise an error if it is unreadable or too new."""
    try:
        with safetensors.safe_open(path, "np") as file:
            check_version((file.metadata() or {}).get("format_version"), "witness", path)
            margins: Scores = file.get_tensor("margins").astype(float)
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is not a whole pacbound witness: {error}") from None
    return margins


def cache_path(log: Log) -> Path:
    """Return the path of the cache file for this log's witness.

    The file holds a number per triple and no names. Its own name is a checksum of the data, the
    split, pacbound's version and the training settings.
    """
    made_from = f"{data_fingerprint(log)} {VERSION} {MEMBERS!r} {OPTIONS!r}"
    name = hashlib.sha256(made_from.encode()).hexdigest()
    return Path(pooch.os_cache("pacbound")) / "witnesses" / f"{name}.safetensors"


def kept_witness(log: Log, device: str, progress: Progress) -> Scores:
    """Return the witness's margins from the cache, or train the witness and cache them.

    `log` must come from `witness_log`. If the cache cannot be read or written, the witness is
    trained again on each call.
    """
    place = cache_path(log)
    with contextlib.suppress(InputError):
        return read_witness(place)
    margins = _vote(log, device, progress)
    with contextlib.suppress(InputError, OSError):
        write_file(place, witness_bytes(margins), overwrite=True)
    return margins
