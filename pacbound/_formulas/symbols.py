"""The inputs of the theorems, as symbols."""

from types import SimpleNamespace

from sympy import Symbol

symbols = SimpleNamespace(
    layers=Symbol("L", integer=True, nonnegative=True),
    max_dimension=Symbol("d", positive=True),
    matrix_count=Symbol("N_w", positive=True),
    max_norm=Symbol("s", positive=True),
    diffusion_norms=Symbol("k", nonnegative=True),
    margin=Symbol("gamma", positive=True),
    train_size=Symbol("m", positive=True),
    total_size=Symbol("N", positive=True),
    entity_norm=Symbol("X_ent", positive=True),
    relation_norm=Symbol("X_rel", nonnegative=True),
    lipschitz_phi=Symbol("C_phi", positive=True),
    lipschitz_rho=Symbol("C_rho", positive=True),
    lipschitz_psi=Symbol("C_psi", positive=True),
    lipschitz_distance=Symbol("C_dist", positive=True),
    delta=Symbol("delta", positive=True),
    margin_loss=Symbol("L_gamma", nonnegative=True),
    independent_graph=Symbol("independent_graph"),
    own_matrices=Symbol("own_matrices"),
    uniform=Symbol("uniform"),
    kl=Symbol("KL", nonnegative=True),
)
