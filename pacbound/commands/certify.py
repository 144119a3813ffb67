"""The `certify` command: train a model, then certify its error on the unseen triples.

Importing this module does not import torch.
"""

from collections.abc import Mapping
from typing import Any

from ..auditing.auditing import audited
from ..auditing.options import AuditOptions
from ..claims.draw_records import read_record, record_path
from ..cli.console import progress_bar
from ..cli.delivery import CLASSIFIER_OUTPUTS, Delivery
from ..cli.flags import DataArgument, Given, command_line
from ..cli.inputs import MODEL_FLAGS, FeatureFlags, graph_from, second_graph, spec_from
from ..core.graph import Data, Graph, noted
from ..core.model_spec import ModelSpec
from ..core.options import DrawOptions
from ..core.progress import Progress, silent
from ..core.records import Options, refuse_unused
from ..files.draw_files import pool_from
from ..readers.read_options import ReadOptions
from ..readers.reading import as_pool
from ..results.classifier import classifier_claim_names
from ..results.result import Result
from ..theory.bounds import FORM_TITLES
from ..training.certifying import trained_and_certified
from ..training.options import CertifyOptions


def _audit_precision_draw(candidates: Graph, spec: ModelSpec, options: CertifyOptions) -> Result:
    """Audit a draw that was made for a precision, without training a model.

    Such a draw already has its scores, because it used them to choose the triples to label.
    """
    reason, of_draw = "a draw for a precision has its model already", set(DrawOptions.model_fields)
    refuse_unused(spec, dict.fromkeys(ModelSpec.model_fields, reason))
    refuse_unused(options, dict.fromkeys(CertifyOptions.model_fields.keys() - of_draw, reason))
    given = AuditOptions.of(options.model_dump(include=of_draw, exclude_unset=True))
    return audited(noted(candidates, f"Nothing was trained: {reason}."), given, None)


def certify(
    graph: Data = "generated",
    spec: ModelSpec | Mapping[str, Any] | None = None,
    options: CertifyOptions | Mapping[str, Any] | None = None,
    *,
    unlabelled: Data | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Result:
    """Train a model, and certify its error on the unseen triples.

    Args:
        graph: The labelled triples, as anything that `read_graph` takes.
        spec: The model. By default one RAMP layer with the SM decoder, or ComplEx for ranking.
        options: A `CertifyOptions`, or a dict of its fields.
        unlabelled: The triples to certify. By default a part of `graph` is held back.
        progress: Called with a stage's name, the steps done and the steps in all.
        **changes: Fields of `CertifyOptions`. One that would have no effect is refused.

    Returns:
        The certificate, with the model and the theorems' bounds.

    Examples:
        >>> result = pacbound.certify("generated", {"width": 8}, epochs=5, delta=0.1)
        >>> result.certificate.proven, result.certificate.delta
        (True, 0.1)
    """
    chosen = CertifyOptions.of(options, **changes)
    candidates = None
    if unlabelled is not None:
        candidates = pool_from(unlabelled, chosen.draw) if chosen.draw else as_pool(unlabelled)
    if candidates is not None and chosen.draw and read_record(record_path(chosen.draw)).precision:
        return _audit_precision_draw(candidates, ModelSpec.of(spec), chosen)
    return trained_and_certified(graph, candidates, spec, chosen, progress)


class _CandidatesFile(Options):
    heading = "Other files"

    unlabelled: str | None = None
    """The file of triples to certify. By default a part of DATA is held back."""
    unlabelled_columns: str | None = None
    """The role of each column of the --unlabelled file, as in head,tail,relation."""
    unlabelled_reading: tuple[str, ...] = ()
    """How to read the --unlabelled file: a reading flag and its value, as in delimiter=comma;
    repeatable."""


@command_line(
    "certify graph.tsv --unlabelled candidates.tsv --draw sample.draw.json --out result",
    "unlabelled draw model method accepted require out as_json",
    other_files=_CandidatesFile,
    options=CertifyOptions,
    outputs=CLASSIFIER_OUTPUTS,
    model=MODEL_FLAGS,
    reading=ReadOptions,
    features=FeatureFlags,
)
def certify_command(
    other_files: Given,
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: DataArgument = "generated",
) -> None:
    """Train a model, and certify how many unseen triples it can get wrong."""
    chosen, spec = CertifyOptions.of(options), spec_from(model)
    delivery = Delivery.checked(outputs, [*classifier_claim_names(), *FORM_TITLES])
    graph = graph_from(data, reading, features)
    candidates = second_graph("unlabelled", other_files, reading, chosen.draw)
    delivery.spare(graph, candidates)
    with progress_bar() as progress:
        result = certify(graph, spec, chosen, unlabelled=candidates, progress=progress)
    delivery.deliver(result)
