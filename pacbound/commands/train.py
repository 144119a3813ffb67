"""The `train` command: train a network once on all the training labels, and measure its gap.

Importing this module does not import torch.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from ..cli.console import progress_bar
from ..cli.delivery import OUTPUTS, Delivery
from ..cli.flags import DataArgument, Given, command_line
from ..cli.inputs import MODEL_FLAGS, FeatureFlags, graph_from, spec_from
from ..core.graph import Data, Graph
from ..core.model_spec import ModelSpec, completed_spec
from ..core.options import TrainOptions
from ..core.progress import Progress, silent
from ..core.records import refuse_unused
from ..readers.read_options import ReadOptions
from ..readers.reading import as_graph
from ..results.run import Run, ladder_of_run, run_of
from ..theory.ladder import BY_WEIGHTS
from ..theory.witness import can_have_witness, witness_log
from ..training.worst_case import worst_case


def train(
    graph: Data,
    spec: ModelSpec | Mapping[str, Any] | None = None,
    options: TrainOptions | Mapping[str, Any] | None = None,
    *,
    progress: Progress = silent,
    **changes: Any,
) -> Run:
    """Train once on all the training labels, and measure the gap.

    Args:
        graph: The labelled triples, as anything that `read_graph` takes.
        spec: The model. What it leaves unset follows the protocol.
        options: A `TrainOptions`, or a dict of its fields.
        progress: Called with a stage's name, the steps done and the steps in all.
        **changes: Fields of `TrainOptions`. One that would have no effect is refused.

    Returns:
        The network with its losses.

    Examples:
        >>> run = pacbound.train("generated", pacbound.ModelSpec.preset("transe"), epochs=2)
        >>> run.epochs, run.predictor.spec.decoder
        (2, 'transe')
    """
    from ..learn.one_run import train_log, trained_once

    chosen = TrainOptions.of(options, **changes)
    model_spec, data = completed_spec(spec, chosen.protocol), as_graph(graph)
    log = train_log(data, chosen)
    refuse_unused(chosen, log.unused)
    if log.doubt and chosen.assume_uniform:  # the user expects a proof, and should hear why not
        log = log.noting(f"The theorems are not proven: {log.doubt}.")
    trained = trained_once(log, model_spec, chosen, progress)
    run = run_of(log, trained.predictor, chosen, data)
    return replace(
        run,
        seconds_per_epoch=trained.seconds_per_epoch,
        epochs=trained.choice.epochs or 0,
        worst_case_gap=worst_case(run, progress=progress).gap if chosen.worst_case else None,
    )


def _with_witness(
    graph: Graph, options: TrainOptions, progress: Progress
) -> AbstractContextManager[None]:
    """Return a context in which the run's witness is trained on a second core, if it has one."""
    from ..learn.meanwhile import witness_meanwhile
    from ..learn.one_run import train_log

    log = train_log(graph, options)
    if not can_have_witness(log):
        return nullcontext()
    return witness_meanwhile(witness_log(log), options.device, progress)


@command_line(
    "train umls --model rgcn --epochs 50 --out run",
    "model layers width norm protocol epochs worst_case out as_json",
    options=TrainOptions,
    outputs=OUTPUTS,
    model=MODEL_FLAGS,
    reading=ReadOptions,
    features=FeatureFlags,
)
def train_command(
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: DataArgument = "generated",
) -> None:
    """Train once on all the training labels, and show the measured gap beside its bounds."""
    chosen, spec = TrainOptions.of(options), spec_from(model)
    delivery = Delivery.checked(outputs, (*BY_WEIGHTS, "witness", "error", "error_gap"))
    graph = graph_from(data, reading, features)
    delivery.spare(graph)
    with progress_bar() as progress:
        with _with_witness(graph, chosen, progress):
            run = train(graph, spec, chosen, progress=progress)
        ladder_of_run(run, progress)
    delivery.deliver(run)
