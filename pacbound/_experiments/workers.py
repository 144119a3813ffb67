"""Spreading a sweep's runs over processes. One that dies costs no other run."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool

import joblib
from joblib.externals import loky

from .._base.errors import InputError
from .._graphs.graph import Graph
from .one_run import LESS_MEMORY, measure
from .ray_cluster import ray_cluster
from .table import RunResult, RunSettings

Job = tuple[RunSettings, Graph]
Outcomes = Iterator[RunResult | str]
_DIED = (
    f"its process died each time that it was tried, most likely for lack of memory; {LESS_MEMORY}"
)
_RETRIES_ON_RAY = 2


def _numbered(number: int, job: Job, device: str, in_worker: bool) -> tuple[int, RunResult | str]:
    return number, measure(*job, device, in_worker)


def _alone(job: Job, device: str) -> RunResult | str:
    """In a process of its own, with all the memory."""
    try:
        with loky.ProcessPoolExecutor(1) as process:
            return process.submit(_numbered, 0, job, device, True).result()[1]
    except BrokenProcessPool:
        return f"{job[0]}: {_DIED}"


def on_cores(
    jobs: Sequence[Job], workers: int | None, device: str, tell: Callable[[str], None]
) -> Outcomes:
    count = min(len(jobs), workers or (joblib.cpu_count() if device == "cpu" else 1))
    parallel = joblib.Parallel(
        count, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )
    waiting = dict(enumerate(jobs))
    calls = [joblib.delayed(_numbered)(*x, device, count > 1) for x in waiting.items()]
    try:
        with warnings.catch_warnings():
            # joblib takes the memory that a worker keeps for a leak, and replaces it between runs.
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
    with ray_cluster(address) as ray:
        gpus = int(device != "cpu")
        if gpus and not ray.cluster_resources().get("GPU"):
            raise InputError(f"the Ray cluster has no GPU for the device {device}; omit it")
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
