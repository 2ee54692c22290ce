"""What a proof is written with. The names in ``__all__`` are public; docs/proofs.md shows their use."""

from .claims import (
    Admissible,
    Computed,
    Counterexample,
    Exact,
    Exhaustive,
    Model,
    Numeric,
    Section,
    Witness,
    channel,
    law,
    table,
)
from .kernel import Theorem
from .tactics.argmin import same_argmin
from .tactics.gibbs import gibbs, gibbs_equality, log_bound, sandwich, vanishes
from .tactics.lemma import Lemma, lemma, textbook
from .tactics.notation import (
    KL,
    Entropy,
    Mean,
    density,
    everywhere,
    functions,
    markov_kernel,
    notation,
    sizes,
    variables,
)
from .tactics.scope import Calc, Scope
from .terms import (
    AlmostAll,
    Between,
    Deriv,
    Dominated,
    Eq,
    ForAll,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Integrable,
    Le,
    Line,
    Lt,
    NonNegative,
    Positive,
    Ray,
    Smooth,
    Space,
)

__all__ = [
    "KL", "Admissible", "AlmostAll", "Between", "Calc", "Computed", "Counterexample", "Deriv", "Dominated", "Entropy",
    "Eq", "Exact", "Exhaustive", "ForAll", "Ge", "Gt", "In", "Indices", "Int", "Integrable", "Le", "Lemma", "Line",
    "Lt", "Mean", "Model", "NonNegative", "Numeric", "Positive", "Ray", "Scope", "Section", "Smooth", "Space",
    "Theorem", "Witness", "channel", "density", "everywhere", "functions", "gibbs", "gibbs_equality", "law", "lemma",
    "log_bound", "markov_kernel", "notation", "same_argmin", "sandwich", "sizes", "table", "textbook", "vanishes",
    "variables",
]  # fmt: skip
