"""What a proof is written with. The names in ``__all__`` are public; docs/proofs.md shows their use."""

from ..claims import (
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
from ..claims.catalogue import cite
from ..claims.interpretation import value_in
from ..claims.model import Parametrised
from ..claims.own_files import names_of
from ..kernel import Theorem
from ..tactics.argmin import same_argmin
from ..tactics.divisors import no_delta, or_one
from ..tactics.gibbs import gibbs, gibbs_equality, log_bound, sandwich, vanishes
from ..tactics.leibniz import under_integral
from ..tactics.lemma import Lemma, Statements, lemma, textbook
from ..tactics.notation import (
    KL,
    Entropy,
    Mean,
    density,
    everywhere,
    functions,
    iterated,
    markov_kernel,
    notation,
    sizes,
    variables,
)
from ..tactics.scope import Calc, Citation, Scope
from ..tactics.vectors import Vectors
from ..terms import (
    AlmostAll,
    Axis,
    Between,
    BothSides,
    Coord,
    Delta,
    Deriv,
    Direction,
    Dominated,
    Eq,
    Euclidean,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Integrable,
    Lim,
    Line,
    MeasureSpace,
    Named,
    NonNegative,
    NonZero,
    Partial,
    Points,
    Positive,
    Proposition,
    Ray,
    Smooth,
    Space,
    Splits,
    Steps,
    unfold,
)
from ..terms.printing import Le, Lt
from . import rules
from .concrete import by_calculus
from .inequalities import cauchy_schwarz, jensen, positive_mean

__all__ = [
    "KL", "Admissible", "AlmostAll", "Axis", "Between", "BothSides", "Calc", "Citation", "Computed", "Coord",
    "Counterexample", "Delta", "Deriv", "Direction", "Dominated", "Entropy", "Eq", "Euclidean", "Exact", "Exhaustive",
    "ForAll", "FromLeft", "FromRight", "Ge", "Gt", "In", "Indices", "Int", "Integrable", "Le", "Lemma", "Lim", "Line",
    "Lt", "Mean", "MeasureSpace", "Model", "Named", "NonNegative", "NonZero", "Numeric", "Parametrised", "Partial",
    "Points", "Positive", "Proposition", "Ray", "Scope", "Section", "Smooth", "Space", "Splits", "Statements", "Steps",
    "Theorem", "Vectors", "Witness", "by_calculus", "cauchy_schwarz", "channel", "cite", "density", "everywhere",
    "functions", "gibbs", "gibbs_equality", "iterated", "jensen", "law", "lemma", "log_bound", "markov_kernel",
    "names_of", "no_delta", "notation", "or_one", "positive_mean", "rules", "same_argmin", "sandwich", "sizes", "table",
    "textbook", "under_integral", "unfold", "value_in", "vanishes", "variables",
]  # fmt: skip
