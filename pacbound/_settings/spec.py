"""The choice of a model."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from .._base import limits
from .._base.errors import InputError, shown
from .._base.network import models
from .._base.records import Count, Positive, Record, Size
from .._base.spelling import option_name
from .._graphs.graph import Graph, Ids

_LARGEST_FLOAT32 = 3.4e38  # the network trains in single precision


class ModelSpec(Record):
    """An encoder and a decoder.

    Attributes:
        encoder: "ramp" (the general one), "rgcn", "wgcn", "compgcn-sub", "compgcn-mult",
            "compgcn-corr" or "none".
        decoder: "td" or "sm" (the general ones), or a named one such as "transe" or "complex".
        layers: L.
        width: The hidden size.
        aggregator: "mean" or "sum". By default the encoder's own. R-GCN's mean is over each
            relation's neighbours; "relation-mean" and "joint-mean" say which for any encoder.
        norm: s. After every step each learnable matrix is rescaled to this Frobenius norm.
        normalise: "exact" for that, or "clip" to only shrink.
        entity_radius: Clip entity representations to a ball of this radius.
        phi: The outer activation. By default the encoder's own.
        rho: The activation after aggregation.
        psi: The activation before projection.
        bases: R-GCN's basis decomposition.
        blocks: R-GCN's block-diagonal decomposition.
        embed: Pass the inputs through an embedding first, which the bounds count as a layer.
        last_phi: The last layer's outer activation, if it has its own.
        distance: "l2" or "l1", for a translational decoder.
        projection_radius: Shrink its projected heads and tails to this length in that norm.

    Examples:
        >>> spec = pacbound.ModelSpec.preset("rgcn", bases=4)
        >>> spec.encoder, spec.decoder
        ('rgcn', 'distmult')
    """

    encoder: str = "ramp"
    decoder: str = "sm"
    layers: Annotated[Count, Field(le=limits.NETWORK_LAYERS)] = 1
    width: Annotated[Size, Field(le=limits.WIDTH)] = 32
    aggregator: Literal["mean", "sum", "relation-mean", "joint-mean"] | None = None
    norm: Annotated[Positive, Field(le=1e18)] | None = None
    normalise: Literal["exact", "clip"] = "exact"
    entity_radius: Annotated[Positive, Field(le=_LARGEST_FLOAT32)] | None = None
    phi: str | None = None
    rho: str = "identity"
    psi: str = "identity"
    bases: Annotated[Size, Field(le=limits.WIDTH)] | None = None
    blocks: Size | None = None
    embed: bool = False
    last_phi: str | None = None
    distance: Literal["l2", "l1"] = "l2"
    projection_radius: Annotated[Positive, Field(le=_LARGEST_FLOAT32)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _no_encoder_has_no_layers(cls, fields: Any) -> Any:
        return {"layers": 0, **fields} if fields.get("encoder") == "none" else fields

    @model_validator(mode="after")
    def _check(self) -> Self:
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
        """The model that `--model NAME` gives, with some fields changed."""
        if name not in PRESETS:
            known = ", ".join(PRESETS)
            raise InputError(f"{option_name('model')} must be one of {known}, got {shown(name)}")
        return changed_spec(PRESETS[name], changes)


def model_name(spec: ModelSpec) -> str:
    """In words, for a report."""
    decoder = f"{spec.decoder} decoder of width {spec.width}"
    if not spec.layers:
        return f"ReED with the {decoder}"
    return (
        f"ReED with {spec.layers} {spec.encoder} layer{'s' * (spec.layers > 1)} and the {decoder}"
    )


def changed_spec(spec: ModelSpec, changes: dict[str, Any]) -> ModelSpec:
    """Change fields, dropping those of the old encoder that a new one could not take."""
    fields = spec.model_dump(exclude_unset=True)
    if changes.get("encoder", spec.encoder) != spec.encoder:
        for name in ("aggregator", "phi", "bases", "blocks"):
            fields.pop(name, None)
        if "none" in (spec.encoder, changes["encoder"]):
            fields.pop("layers", None)
    return ModelSpec(**{**fields, **changes})


def architecture_of(spec: ModelSpec) -> "models.Architecture":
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
    """The spec whose architecture computes the same."""
    fields = asdict(architecture)
    if architecture.aggregator == "mean" and models.ENCODERS[fields["encoder"]].mean_per_relation:
        fields["aggregator"] = "joint-mean"
    if not architecture.layers:
        fields |= {"encoder": "none", "bases": None, "blocks": None}
    return ModelSpec(**fields)


def layout_of(spec: ModelSpec, graph: Graph, edges: Ids) -> "models.Layout":
    inputs = models.GraphInputs(
        len(graph.entities),
        len(graph.relations),
        edges,
        graph.entity_features,
        graph.relation_features,
    )
    return models.Layout(architecture_of(spec), inputs)


def _presets() -> dict[str, ModelSpec]:
    presets = {"reed-td": ModelSpec(decoder="td"), "reed-sm": ModelSpec(decoder="sm")}
    for name in models.ENCODERS:
        if name != "ramp":
            presets[name] = ModelSpec(encoder=name, decoder="distmult")
    for name, entry in models.DECODERS.items():
        if name != entry.family:
            presets[name] = ModelSpec(encoder="none", decoder=name)
    return presets


PRESETS = _presets()
