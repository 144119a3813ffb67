"""Stating a bound as a whole LaTeX theorem with its hypotheses. The LaTeX needs only amsmath."""

from ..theory.bounds import FORM_TITLES, Bound, values_latex
from .text import status_of

_ESCAPES = str.maketrans({**{x: rf"\{x}" for x in "#$%&_{}"}, "\\": "/", "~": " ", "^": " "})
_DECODERS = {"4.4": "translational distance", "4.5": "semantic matching"}
_LOSSES = (
    r"Write $\mathcal{L}_0(f)$ for the error of $f$ on the pool, and "
    r"$\hat{\mathcal{L}}_\gamma(f)$ for the share of the training triples that it does not get "
    r"right by more than $\gamma$."
)
_DRAW = r"the $m$ training triples are drawn uniformly, without replacement, from a pool of $N$"
_AS_PRINTED = (
    rf"{_DRAW}, with $20 \le m \le N - 20$",
    r"the activations $\phi$, $\rho$ and $\psi$ have the Lipschitz constants $C_\phi$, "
    r"$C_\rho$ and $C_\psi$",
    r"the diffusion matrix of each relation $r$ has $\lVert S_r \rVert_\infty \le k_r$",
    r"$f$ has $N_w$ learnable matrices, each with at most $d$ rows and columns",
)
# Hypotheses that a proof needs, but that the authors' slides leave out.
_ALSO_NEEDED = (
    r"$\gamma > 0$, $\delta > 0$, the architecture, its inputs and its message-passing graph are "
    "fixed before the draw",
    "the activations act elementwise and map $0$ to $0$",
)
_NORM = r"each of them has a Frobenius norm of at most $s$"
_OF_THE_FORM = {
    "paper": (_NORM,),
    "explicit": (_NORM,),
    "counting": (_NORM, "they have $M$ free entries in all"),
    "layerwise": (
        r"their squared entries sum to $\lVert w \rVert^2$",
        r"moving each by at most $\epsilon$ in spectral norm moves no score by $\gamma / 4$",
    ),
}
_OF_THE_WITNESS = (
    _DRAW,
    "a witness is learnt from the labels of a uniformly drawn part of them alone",
    r"$U$ is the hypergeometric limit, at level $\delta$, on its unseen errors, from its errors "
    "on the other part",
    "$f$ and the witness disagree on $D$ unseen triples, a tie of $f$ included, and $E = U + D$",
    "$L_0$ and $L_\\gamma$ are the error and the margin loss of $f$ on the training triples",
)


def _opening(bound: Bound) -> tuple[str, tuple[str, ...]]:
    """Return the theorem's title and the sentence that introduces its model, and its hypotheses."""
    if bound.form == "witness":
        return r"\textbf{Theorem (by a witness).} Let $f$ be any classifier.", _OF_THE_WITNESS
    is_printed = bound.form == "paper"
    source = "Lee, Hwang and Whang" if is_printed else "after Lee, Hwang and Whang"
    return (
        rf"\textbf{{Theorem {bound.theorem} ({source}; {FORM_TITLES[bound.form]}).}} Let $f$ be a "
        rf"RAMP encoder of $L$ layers with a {_DECODERS[bound.theorem]} decoder.",
        (*_AS_PRINTED, *_OF_THE_FORM[bound.form], *(() if is_printed else _ALSO_NEEDED)),
    )


def has_statement(bound: Bound) -> bool:
    """Return whether `theorem_latex` can state this bound."""
    return bool(bound.theorem) and bound.form in (*_OF_THE_FORM, "witness")


def theorem_latex(bound: Bound) -> str:
    """Return the bound's theorem in LaTeX, with its hypotheses, values and status."""
    opening, hypotheses = _opening(bound)
    limit = r"\mathcal{O}(\mathrm{gap})" if bound.form == "paper" else r"\mathrm{gap}"
    standing = f"Here the bound is {status_of(bound)}"
    if bound.form == "paper":
        standing = "No guarantee: the paper leaves its constant unstated"
    elif bound.withheld:
        standing += f": {bound.withheld.translate(_ESCAPES)}"
    return "\n".join(
        [
            f"% {bound.estimator}, {bound.form} form: {status_of(bound)}. It needs amsmath.",
            rf"\noindent{opening} {_LOSSES} Suppose that",
            r"\begin{enumerate}",
            ";\n".join(rf"\item {hypothesis}" for hypothesis in hypotheses) + ".",
            r"\end{enumerate}",
            r"Then with probability at least $1 - \delta$ over the draw, every such $f$ has",
            rf"\[ \mathcal{{L}}_0(f) \le \hat{{\mathcal{{L}}}}_\gamma(f) + {limit}, \]",
            "where the steps are as follows. Beside each is its value for",
            rf"\[{values_latex(bound)}\]",
            rf"{{\small\[{bound.latex}\]}}%",
            rf"{standing}.\par\medskip",
            "",
        ]
    )
