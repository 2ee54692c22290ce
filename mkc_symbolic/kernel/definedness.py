"""The kernel's door: which terms are allowed, and when a term has a value.

The one convention is 0 * log 0 = 0: a zero factor absorbs a logarithm of zero among its cofactors.
"""

from functools import lru_cache

from sympy import Add, Basic, Dummy, Expr, Mul, NumberSymbol, Pow, Rational, S, Symbol, log
from sympy.core.function import AppliedUndef

from ..errors import ProofError
from ..terms import (
    Along,
    Axis,
    Between,
    Binder,
    Coord,
    Delta,
    Deriv,
    Euclidean,
    In,
    Int,
    Integrable,
    Lim,
    MeasureSpace,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Relation,
    SideCondition,
    Smooth,
    Space,
    Splits,
    Steps,
    variable,
)
from .evident import declares, is_evident, is_whole
from .functions import DOMAINS
from .refusal import require

_STRUCTURE = Rational, NumberSymbol, Coord, Delta, Int, Deriv, Lim, Proposition, Space, Points, Euclidean, Along, Axis
_REAL = variable("x").assumptions0.items()
_SORTS = {
    Relation: (Expr, Expr),
    SideCondition: (Expr,),
    In: (Expr, MeasureSpace),
    Splits: (MeasureSpace, Int),
    Between: (Expr, Expr),
    Steps: (Expr, Expr),
    Euclidean: (Expr,),
    log: (Expr,),
}


@lru_cache(maxsize=1 << 16, typed=True)
def admit(term: Basic) -> None:
    """Refuse any node without a fixed real meaning: floats, infinities, complex numbers, Piecewise, notation."""
    if not isinstance(term, Basic):
        raise ProofError(f"{term!r} is not a term")
    parts = term.args
    require(_is_well_sorted(term), f"a {type(term).__name__} has the wrong arguments")
    if isinstance(term, Between | Steps):
        require(term.lo is not S.Infinity and term.hi is not S.NegativeInfinity, "a range cannot start at oo")
        parts = tuple(finite_ends(term))
    elif isinstance(term, Lim) and term.point in (S.Infinity, S.NegativeInfinity):
        parts = parts[:-1]
    elif isinstance(term, Space):
        parts = term.indices
    elif type(term) in (Symbol, Dummy):
        require(declares(term, "real"), f"the symbol {term.name} is not declared real")
    elif isinstance(term, AppliedUndef):
        declared = {(fact, value) for fact, value in term.default_assumptions.items() if value is not None}
        require(declared == set(_REAL), f"the function {term.name} must be declared real, and nothing more")
    elif type(term) is Pow and term.base.is_Mul and not term.exp.is_Integer:
        # The next product that held it would split it, into roots that have values in fewer places.
        require(Pow(*parts) == term, "a root of a product must be as sympy evaluates it")
    elif not (isinstance(term, _STRUCTURE) or type(term) in (Add, Mul, Pow, log, *DOMAINS)):
        raise ProofError(f"the kernel does not accept {type(term).__name__}: {term}")
    for part in parts:
        admit(part)


def _is_well_sorted(term: Basic) -> bool:
    for node, sorts in _SORTS.items():
        if isinstance(term, node):
            return len(term.args) == len(sorts) and all(map(isinstance, term.args, sorts))
    if isinstance(term, Along):
        return term.side in (-1, 0, 1)
    if isinstance(term, Binder):
        return isinstance(term, Proposition) or all(isinstance(part, Expr) for part in (term.body, *term.outside[1:]))
    return all(isinstance(part, Expr) for part in (term.indices if isinstance(term, Space) else term.args))


def finite_ends(space: MeasureSpace) -> list[Expr]:
    return [end for end in space.args if end not in (S.Infinity, S.NegativeInfinity)]


def own_conditions(term: Basic) -> list[Proposition]:
    """What the top node of a term asks for, its arguments having values."""
    if isinstance(term, Int):
        return [Integrable(term)]
    if isinstance(term, Deriv | Lim):
        return [Smooth(term)]
    if type(term) is log:
        return [Positive(term.args[0])]
    if term.is_Pow and term.exp.is_Integer:
        return [NonZero(term.base)] if term.exp.p < 0 else []
    if term.is_Pow:
        return [NonNegative(term.base) if term.exp.is_Rational and term.exp.p > 0 else Positive(term.base)]
    return DOMAINS[type(term)](*term.args) if type(term) in DOMAINS else []


def obligations(*terms: Basic) -> frozenset[Proposition]:
    """Side conditions under which each of these terms, or spaces, has a value."""
    for term in terms:
        admit(term)
    return frozenset().union(*(_obligations(term, frozenset()) for term in terms))


@lru_cache(maxsize=1 << 16)
def _obligations(term: Basic, cofactors: frozenset[Expr]) -> frozenset[Proposition]:
    if isinstance(term, Int | Deriv | Lim):
        return frozenset(own_conditions(term))
    if type(term) is log:
        factors = Mul.make_args(term.args[0])
        absorbed = [factor for factor in factors if vanishing_base(factor) in cofactors]
        others = [factor for factor in factors if factor not in absorbed]
        rest = Mul(*others)
        cancelled = (_obligations(factor, frozenset()) for factor in others if factor not in Mul.make_args(rest))
        return frozenset([*map(NonNegative, absorbed), Positive(rest)]).union(*cancelled) - {Positive(1)}
    if term.is_Mul:
        cofactors = cofactors.union(vanishing_base(factor) for factor in term.args if not factor.has(log)) - {None}
    elif not (term.is_Add or (term.is_Pow and term.exp.is_Integer and term.exp.p > 0)):
        cofactors = frozenset()
    parts = term.indices if isinstance(term, Space) else term.args
    return frozenset(own_conditions(term)).union(*(_obligations(part, cofactors) for part in parts))


def vanishing_base(factor: Expr) -> Expr | None:
    """A term that is zero exactly when this factor is, or None for a factor that is never zero."""
    if factor.is_Pow:
        return factor.base if factor.exp.is_Rational and factor.exp.p > 0 else None
    return None if factor.is_Number else factor


def inhabited(space: MeasureSpace) -> list[Proposition]:
    """Side conditions under which a space has positive measure."""
    conditions = [*obligations(space)]
    if isinstance(space, Between | Steps) and len(finite_ends(space)) == 2:
        require(isinstance(space, Between) or is_whole(space.lo), "a range of integers must start at an integer")
        conditions.append((NonNegative if space.is_counting else Positive)(space.hi - space.lo))
    require(not isinstance(space, Points) or bool(space.args), "the space is empty")
    if isinstance(space, Euclidean):
        is_dimension = is_whole(space.dimension) and is_evident(Positive(space.dimension))
        require(is_dimension, "a dimension is a positive integer")
    return conditions
