"""`ModelSpec`, which describes a model, with its presets and each protocol's defaults.

It also exports the classes from which users build their own encoders and decoders.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from . import limits
from .errors import InputError, option_name, shown
from .graph import Graph, Ids
from .network import models
from .options import LearningOptions
from .records import Count, Options, Positive, Size

_LARGEST_FLOAT32 = 3.4e38  # the network trains in single precision


class ModelSpec(Options):
    """An encoder and a decoder.

    Examples:
        >>> spec = pacbound.ModelSpec.preset("rgcn", bases=4)
        >>> spec.encoder, spec.decoder
        ('rgcn', 'distmult')
    """

    heading = "Model"

    encoder: str = "ramp"
    """The encoder: ramp (the paper's general one), rgcn, wgcn, compgcn-sub, compgcn-mult,
    compgcn-corr or none."""
    decoder: str = "sm"
    """The decoder: td (translational distance) or sm (semantic matching), which are the paper's
    general ones, or a named one such as transe or complex."""
    layers: Annotated[Count, Field(le=limits.NETWORK_LAYERS)] = 1
    """L, the number of message-passing layers."""
    width: Annotated[Size, Field(le=limits.WIDTH)] = 32
    """The dimension of the hidden representations."""
    aggregator: Literal["mean", "sum", "relation-mean", "joint-mean"] | None = None
    """How a layer combines its messages: mean or sum. By default the encoder's own. R-GCN's mean is
    over each relation's neighbours. For any encoder, relation-mean is that mean, and joint-mean is
    the mean over all neighbours."""
    norm: Annotated[Positive, Field(le=1e18)] | None = None
    """s, the limit on the weights. After every step each learnable matrix is rescaled to this
    Frobenius norm."""
    normalise: Literal["exact", "clip"] = "exact"
    """How --norm is applied: exact rescales every matrix to that norm, and clip shrinks only the
    matrices that exceed it."""
    entity_radius: Annotated[Positive, Field(le=_LARGEST_FLOAT32)] | None = None
    """Clip entity representations to a ball of this radius."""
    phi: str | None = None
    """φ, the outer activation of each layer. By default the encoder's own."""
    rho: str = "identity"
    """ρ, the activation that each layer applies after aggregation."""
    psi: str = "identity"
    """ψ, the activation that each layer applies before projection."""
    bases: Annotated[Size, Field(le=limits.WIDTH)] | None = None
    """The number of bases in R-GCN's basis decomposition."""
    blocks: Size | None = None
    """The number of blocks in R-GCN's block-diagonal decomposition."""
    embed: bool = False
    """Pass the inputs through an embedding first, which the bounds count as a layer."""
    last_phi: str | None = None
    """The last layer's outer activation, if it has its own."""
    distance: Literal["l2", "l1"] = "l2"
    """The norm in which a translational decoder measures distance: l2 or l1."""
    projection_radius: Annotated[Positive, Field(le=_LARGEST_FLOAT32)] | None = None
    """Shrink a translational decoder's projected heads and tails to at most this length, in the
    norm of its distance."""

    @model_validator(mode="before")
    @classmethod
    def _no_encoder_has_no_layers(cls, fields: Any) -> Any:
        """Return the fields with `layers` defaulting to 0 if the encoder is "none"."""
        return {"layers": 0, **fields} if fields.get("encoder") == "none" else fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise an error if the encoder or decoder is unknown, or the architecture is invalid."""
        choices = {"encoder": [*models.ENCODERS, "none"], "decoder": [*models.DECODERS]}
        for part, known in choices.items():
            if getattr(self, part) not in known:
                raise ValueError(
                    f"{part} must be one of {', '.join(known)}, got {shown(getattr(self, part))}; "
                    f"one of your own needs register_{part} first"
                )
        if self.encoder == "none" and self.layers:
            raise ValueError(f"encoder none has no layers, got {self.layers}; choose an encoder")
        architecture_of(self)
        return self

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "ModelSpec":
        """Return the model that `--model NAME` gives, with any `changes` to its fields."""
        if name not in PRESETS:
            known = ", ".join(PRESETS)
            raise InputError(f"{option_name('model')} must be one of {known}, got {shown(name)}")
        return changed_spec(PRESETS[name], changes)


def model_name(spec: ModelSpec) -> str:
    """Return a description of the model in words, for a report."""
    decoder = f"{spec.decoder} decoder of width {spec.width}"
    if not spec.layers:
        return f"ReED with the {decoder}"
    return (
        f"ReED with {spec.layers} {spec.encoder} layer{'s' * (spec.layers > 1)} and the {decoder}"
    )


def changed_spec(spec: ModelSpec, changes: dict[str, Any]) -> ModelSpec:
    """Return the spec with these fields changed.

    If the encoder changes, the settings that belonged to the old one are dropped, since the new one
    may not accept them.
    """
    fields = spec.model_dump(exclude_unset=True)
    if changes.get("encoder", spec.encoder) != spec.encoder:
        for name in ("aggregator", "phi", "bases", "blocks"):
            fields.pop(name, None)
        if "none" in (spec.encoder, changes["encoder"]):
            fields.pop("layers", None)
    return ModelSpec(**{**fields, **changes})


def architecture_of(spec: ModelSpec) -> "models.Architecture":
    """Return the `models.Architecture` for a spec, with the encoder's defaults filled in."""
    encoder = "ramp" if spec.encoder == "none" else spec.encoder
    entry = models.ENCODERS[encoder]
    aggregator = spec.aggregator or entry.aggregator
    if aggregator == "mean" and entry.mean_per_relation:
        aggregator = "relation-mean"
    elif aggregator == "joint-mean":
        aggregator = "mean"
    return models.Architecture(
        encoder=encoder,
        aggregator=aggregator,
        phi=spec.phi or entry.phi,
        **spec.model_dump(exclude={"encoder", "aggregator", "phi", "norm", "normalise"}),
    )


def spec_of(architecture: "models.Architecture") -> ModelSpec:
    """Return a spec that describes the same network as this architecture."""
    fields = asdict(architecture)
    if architecture.aggregator == "mean" and models.ENCODERS[fields["encoder"]].mean_per_relation:
        fields["aggregator"] = "joint-mean"
    if not architecture.layers:
        fields |= {"encoder": "none", "bases": None, "blocks": None}
    return ModelSpec(**fields)


def layout_of(spec: ModelSpec, graph: Graph, edges: Ids) -> "models.Layout":
    """Return the layout of a network for this spec and graph, which passes messages on `edges`."""
    inputs = models.GraphInputs(
        len(graph.entities),
        len(graph.relations),
        edges,
        graph.entity_features,
        graph.relation_features,
    )
    return models.Layout(architecture_of(spec), inputs)


def _presets() -> dict[str, ModelSpec]:
    """Return the presets by name: the two ReEDs, encoders with DistMult, and bare decoders."""
    presets = {"reed-td": ModelSpec(decoder="td"), "reed-sm": ModelSpec(decoder="sm")}
    for name in models.ENCODERS:
        if name != "ramp":
            presets[name] = ModelSpec(encoder=name, decoder="distmult")
    for name, entry in models.DECODERS.items():
        if name != entry.family:
            presets[name] = ModelSpec(encoder="none", decoder=name)
    return presets


PRESETS = _presets()


if TYPE_CHECKING:
    from models import Architecture as Architecture
    from models import Encoder as Encoder
    from models import GraphInputs as GraphInputs
    from models import SemanticDecoder as SemanticDecoder
    from models import TranslationalDecoder as TranslationalDecoder
else:
    Architecture, GraphInputs = models.Architecture, models.GraphInputs
    Encoder, SemanticDecoder = models.Encoder, models.SemanticDecoder
    TranslationalDecoder = models.TranslationalDecoder


PAPER_CENTRE = ModelSpec(decoder="td", layers=2, width=48, norm=12.5)
PAPER_MARGIN, PAPER_EPOCHS = 0.75, 2000
PAPER_RATES = {"td": 2e-4, "sm": 5e-4}
STANDARD_MARGIN = 0.5


def completed_spec(spec: ModelSpec | Mapping[str, Any] | None, protocol: str) -> ModelSpec:
    """Return the spec, with unset fields taken from `PAPER_CENTRE` under the paper's protocol."""
    given = ModelSpec.of(spec)
    if protocol != "paper":
        return given
    return changed_spec(PAPER_CENTRE, given.model_dump(exclude_unset=True))


def margin_of(options: LearningOptions) -> float:
    """Return the margin γ from the options, or else the protocol's default."""
    return options.margin or (PAPER_MARGIN if options.protocol == "paper" else STANDARD_MARGIN)


def paper_edges(facts: Ids) -> Ids:
    """Return the paper's message-passing edges: the first half of the true training triples."""
    return facts[: len(facts) // 2]
