"""The general ReED as a plain float64 loop over the formula: the oracle for the fast network."""

import torch

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: x.clamp(min=0),
    "leaky-relu": lambda x: torch.where(x > 0, x, 0.01 * x),
    "tanh": lambda x: x.tanh(),
    "elu": lambda x: torch.where(x > 0, x, x.clamp(max=0).exp() - 1),
    "gelu": lambda x: x * (1 + torch.erf(x / 2**0.5)) / 2,
    "silu": lambda x: x / (1 + (-x).exp()),
}


def dense_diffusion(inputs, aggregator):
    """S[r, target, source], with inverses and a self-loop relation."""
    count = inputs.relations
    matrices = torch.zeros(2 * count + 1, inputs.entities, inputs.entities, dtype=torch.float64)
    for head, relation, tail in inputs.edges.tolist():
        matrices[relation, tail, head] += 1
        matrices[relation + count, head, tail] += 1
    matrices[-1] = torch.eye(inputs.entities)
    if aggregator == "mean":
        return matrices / matrices.sum(dim=(0, 2), keepdim=True)
    if aggregator == "relation-mean":
        return matrices / matrices.sum(dim=2, keepdim=True).clamp(min=1)
    return matrices


def input_rows(features, count):
    if features is None:
        return torch.eye(count, dtype=torch.float64)
    return torch.tensor(features[:count], dtype=torch.float32).double()


def plain_layer(slots, rows, kinds, diffusion, architecture, is_last):
    phi, rho, psi = (ACTIVATIONS[getattr(architecture, name)] for name in ("phi", "rho", "psi"))
    if is_last and architecture.last_phi:
        phi = ACTIVATIONS[architecture.last_phi]
    new = rows @ slots["own"].matrix()
    if "entity" in slots:
        total = 0
        for r, matrix in enumerate(diffusion):
            messages = psi(rows) @ slots["entity"].matrix(r)
            if "relation" in slots:
                messages = messages + psi(kinds[r]) @ slots["relation"].matrix(r)
            total = total + matrix @ messages
        new = phi(new + rho(total))
    if radius := architecture.entity_radius:
        new = torch.stack([x if x.norm() <= radius else x * radius / x.norm() for x in new])
    return new, kinds @ slots["update"].matrix() if "update" in slots else None


def plain_score(slots, rows, kinds, triple, architecture):
    h, r, t = triple
    if "bilinear" in slots:
        return rows[h] @ slots["bilinear"].matrix(r) @ rows[t]
    order, radius = int(architecture.distance[1]), architecture.projection_radius
    ends = rows[h] @ slots["head"].matrix(r), rows[t] @ slots["tail"].matrix(r)
    if radius:
        ends = [x if x.norm(order) <= radius else x * radius / x.norm(order) for x in ends]
    difference = ends[0] - ends[1]
    if "translation" in slots:
        difference = difference + kinds[r] @ slots["translation"].matrix(r)
    return -difference.norm(order)


def plain_scores(model, triples):
    """From the matrices into which a float64 model expands, so gradients reach its weights."""
    layout = model.layout
    rows = input_rows(layout.inputs.entity_features, layout.inputs.entities)
    kinds = input_rows(layout.inputs.relation_features, layout.relation_rows)
    diffusion = dense_diffusion(layout.inputs, layout.architecture.aggregator)
    architecture = layout.architecture
    for layer in model.layers:
        slots, is_last = layer.expand(kinds), layer is model.layers[-1]
        rows, kinds = plain_layer(slots, rows, kinds, diffusion, architecture, is_last)
    both = model.false_score.expand(), model.true_score.expand()
    scores = [
        plain_score(slots, rows, kinds, x, architecture) for x in triples.tolist() for slots in both
    ]
    return torch.stack(scores).view(-1, 2)
