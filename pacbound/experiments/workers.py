"""Running a sweep's runs in parallel, on local cores or on a Ray cluster.

Each run uses one thread, so its result is the same wherever it runs.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

import joblib
import torch
from joblib.externals import loky

from ..claims.classifier import errors_of
from ..claims.log import Log
from ..core.allocator import keep_freed_memory
from ..core.devices import weight_count
from ..core.errors import InputError, import_extra, shown
from ..core.graph import Graph
from ..core.model_spec import ModelSpec, completed_spec, margin_of
from ..core.options import TrainOptions
from ..core.progress import silent
from ..learn.committee import kept_witness
from ..learn.one_run import margins_under, train_log, trained_once
from ..learn.predictor import Predictor
from ..theory.ladder import BY_WEIGHTS, TOO_SMALL, Measured, evidence_of
from ..theory.statistics import sizes_suffice
from ..theory.witness import witness_bound, witness_log, witnessed_error
from .sweep_table import RunResult, RunSettings

LESS_MEMORY = "lower its width or layers in the grid, or sweep on a larger machine"


def settings_spec(settings: RunSettings) -> ModelSpec:
    """Return the `ModelSpec` that a run's settings describe."""
    fields = settings.model_dump(include=set(ModelSpec.model_fields))
    if settings.normalise == "none":
        fields |= {"norm": None, "normalise": "exact"}
    return ModelSpec(**fields)


def _findings(log: Log, predictor: Predictor, options: TrainOptions) -> dict[str, float]:
    """Return a trained network's losses, gap, bounds and sizes, rounded for the sweep's table."""
    margins = margins_under("paper", predictor, log.pool)
    evidence = evidence_of(log, margins, margin_of(options), independent_graph=False)
    if not sizes_suffice(evidence.train_size, evidence.total_size):
        raise InputError(str(TOO_SMALL))
    measured = Measured(predictor.model, evidence)
    of_witness = kept_witness(witness_log(log), options.device, silent)
    full_loss = float(errors_of(log, margins)[log.covered].mean())
    shares = {
        "margin_loss": evidence.margin_loss,
        "train_error": evidence.train_error,
        "full_loss": full_loss,
        "gap": full_loss - evidence.margin_loss,
        "witness_gap": witness_bound(evidence, witnessed_error(log, margins, of_witness)).gap,
    }
    stages = [*measured.norms.layers, measured.norms.scores]
    sizes = {
        **{f"{form}_log10_gap": measured.bound(form).log10_gap for form in BY_WEIGHTS},
        "largest_norm": measured.stats("paper").max_norm,
        "parameter_count": weight_count(predictor.model.layout),
        "log10_spectral_product": sum(math.log10(max(x.norms.values())) for x in stages),
    }
    return {
        **{name: round(value, 8) for name, value in shares.items()},
        **{name: round(value, 4) for name, value in sizes.items()},
    }


def measure(settings: RunSettings, graph: Graph, device: str, in_worker: bool) -> RunResult | str:
    """Train and measure one run, and return its result or a message that says why it failed.

    Bad input and a lack of memory give a message. Other errors are raised.
    """
    if in_worker:
        keep_freed_memory()
    chosen = settings.model_dump(include={"margin", "learning_rate", "epochs", "seed"})
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        options = TrainOptions.of(chosen, protocol="paper", device=device)
        log, spec = train_log(graph, options), completed_spec(settings_spec(settings), "paper")
        predictor = trained_once(log, spec, options, silent).predictor
        return RunResult.of(settings.model_dump(), **_findings(log, predictor, options))
    except InputError as error:
        return f"{settings}: {error}"
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and "memory" not in str(error):
            raise
        return f"{settings}: it ran out of memory; {LESS_MEMORY}"
    finally:
        torch.set_num_threads(threads)


_QUIET = {"logging_level": "error", "log_to_driver": False, "include_dashboard": False}


@contextmanager
def ray_cluster(address: str) -> Iterator[Any]:
    """Yield the `ray` module, connected to the cluster, and disconnect afterwards.

    If the caller had already made a connection, that one is used and left open.
    """
    ray = import_extra("ray", "ray", "a sweep on Ray")
    if ray.is_initialized():
        yield ray
        return
    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Ray cluster at {shown(address)}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


Job = tuple[RunSettings, Graph]
Outcomes = Iterator[RunResult | str]
_DIED = f"its process died, most likely for lack of memory; {LESS_MEMORY}"
_RETRIES_ON_RAY = 2


def _numbered(number: int, job: Job, device: str, in_worker: bool) -> tuple[int, RunResult | str]:
    """Measure a job, and return its number with the outcome, since jobs finish in any order."""
    return number, measure(*job, device, in_worker)


def _alone(job: Job, device: str) -> RunResult | str:
    """Measure one job in a process of its own, so that no other job competes for memory."""
    try:
        with loky.ProcessPoolExecutor(1) as process:
            return process.submit(_numbered, 0, job, device, True).result()[1]
    except BrokenProcessPool:
        return f"{job[0]}: {_DIED}"


def on_cores(
    jobs: Sequence[Job], workers: int | None, device: str, tell: Callable[[str], None]
) -> Outcomes:
    """Run the jobs in parallel on this machine, and yield each outcome as it finishes.

    If a worker dies, the remaining jobs are run one at a time.
    """
    count = min(len(jobs), workers or (joblib.cpu_count() if device == "cpu" else 1))
    parallel = joblib.Parallel(
        count, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )
    waiting = dict(enumerate(jobs))
    calls = [joblib.delayed(_numbered)(*x, device, count > 1) for x in waiting.items()]
    try:
        with warnings.catch_warnings():
            # joblib mistakes the memory that a worker keeps for a leak, and replaces the worker
            # between runs.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
            for number, outcome in parallel(calls):
                del waiting[number]
                yield outcome
    except BrokenProcessPool:
        tell(
            f"A worker died, perhaps for lack of memory. The finished runs are kept, and the other "
            f"{len(waiting):,} now go one at a time. To resume with fewer workers, give --jobs."
        )
        yield from (_alone(job, device) for job in waiting.values())


def on_ray(jobs: Sequence[Job], address: str, device: str) -> Outcomes:
    """Run the jobs on a Ray cluster, and yield each outcome as it finishes."""
    with ray_cluster(address) as ray:
        gpus = int(device != "cpu")
        if gpus and not ray.cluster_resources().get("GPU"):
            raise InputError(
                f"the Ray cluster has no GPU for the device {device}; train on its cores with the "
                "device cpu"
            )
        stored = {graph: ray.put(graph) for graph in {graph for _, graph in jobs}}
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RETRIES_ON_RAY)(measure)
        waiting = {remote.remote(run, stored[graph], device, True): run for run, graph in jobs}
        while waiting:
            (finished,), _ = ray.wait(list(waiting))
            run = waiting.pop(finished)
            try:
                yield ray.get(finished)
            except ray.exceptions.RayTaskError as error:
                yield f"{run}: {type(error.cause).__name__} on its worker: {error.cause}"
            except ray.exceptions.RayError:
                yield f"{run}: {_DIED}"
