"""The language of statements: spaces, binders and propositions. Trusted."""

from .. import repairs
from . import printing
from .binder import Binder, free, fresh, is_variable, variable
from .conversion import from_sympy, to_sympy, unfold
from .nodes import Coord, Delta, Deriv, Int, Lim, Named, Partial
from .propositions import (
    AlmostAll,
    Dominated,
    Eq,
    ForAll,
    Ge,
    Gt,
    In,
    Integrable,
    Le,
    Lt,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    Relation,
    SideCondition,
    Smooth,
    Splits,
)
from .spaces import (
    Along,
    Axis,
    Between,
    BothSides,
    Direction,
    Euclidean,
    FromLeft,
    FromRight,
    Indices,
    Line,
    MeasureSpace,
    Points,
    Ray,
    Space,
    Steps,
)
