"""The norms of a network's matrices, by the names that the paper gives them."""

from collections.abc import Sequence

from .ladder import Measured

_SYMBOLS = {"own": "W_0", "entity": "W_r", "relation": "U_r", "update": "U_0"}


def named_norms(network: Measured, relations: Sequence[str]) -> dict[str, dict[str, float]]:
    """Return the Frobenius and spectral norm of each matrix of the network's general form."""
    expansion = network.expansion
    kinds = [*relations, *(f"{name} (inverse)" for name in relations), "(self-loop)"]
    if network.model.layout.inputs.messages is not None:  # another library's own kinds of edge
        kinds = [f"edge type {number}" for number in range(len(kinds))]
    parts = {f"layer {depth}": slots for depth, slots in enumerate(expansion.layers, 1)}
    parts |= dict(zip(("false score", "true score"), expansion.scores, strict=True))
    found = {}
    for part, slots in parts.items():
        for place, slot in slots.items():
            name, family = f"{part}: {_SYMBOLS.get(place, place)}", slot.family
            own_kinds = kinds if part.startswith("layer") else relations
            members = {
                f"{name}, {kind}": slot.member(relation) for relation, kind in enumerate(own_kinds)
            }
            for key, member in ({name: 0} if place in ("own", "update") else members).items():
                spectral, frobenius = family.norms[member].tolist()
                found[key] = {"frobenius": frobenius, "spectral": spectral}
    return found
