"""One run of a sweep, on one thread, so that its result is the same wherever it runs."""

import torch

from .._base.allocator import keep_freed_memory
from .._base.errors import InputError
from .._graphs.graph import Graph
from .._ladder.measured import ladder_of
from .._settings.spec import ModelSpec
from .._workflows.train import train
from .table import RunResult, RunSettings

LESS_MEMORY = "lower its width or layers in the grid, or sweep on a larger machine"


def spec_of(settings: RunSettings) -> ModelSpec:
    return ModelSpec(
        **settings.model_dump(
            include={"encoder", "decoder", "layers", "width", "aggregator", "norm"}
        )
    )


def measure(settings: RunSettings, graph: Graph, device: str, in_worker: bool) -> RunResult | str:
    """The result, or why there is none."""
    if in_worker:
        keep_freed_memory()
    options = settings.model_dump(include={"margin", "learning_rate", "epochs", "seed"})
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        run = train(graph, spec_of(settings), options, protocol="paper", device=device)
        bounds, notes = ladder_of(run.model, run.evidence)
        if not bounds:
            raise InputError(notes[0])
    except InputError as error:
        return f"{settings}: {error}"
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and "memory" not in str(error):
            raise
        return f"{settings}: it ran out of memory; {LESS_MEMORY}"
    finally:
        torch.set_num_threads(threads)
    return RunResult.of(
        settings.model_dump(),
        **{
            name: round(getattr(run, name), 8)
            for name in ("margin_loss", "train_error", "full_loss", "gap")
        },
        **{f"{form}_log10_gap": round(bound.log10_gap, 4) for form, bound in bounds.items()},
    )
