"""Rules for real numbers. Integrals, derivatives and limits are atoms here."""

from collections.abc import Sequence

from sympy import Abs, Expr, NumberSymbol, S, exp, log, sympify

from ..errors import ProofError
from ..terms import Delta, Eq, Ge, Gt, NonNegative, NonZero, Positive, Proposition, Relation
from . import polynomials as poly
from .definedness import obligations
from .evident import is_evident
from .expansion import Expansion, to_term
from .refusal import require
from .theorem import Derived, Theorem, derived, rule, stated

COMPARISONS = Eq, Ge, Gt, Positive, NonNegative


def sides(comparison: Proposition) -> tuple[Expr, Expr]:
    return (comparison.lhs, comparison.rhs) if isinstance(comparison, Relation) else (comparison.term, S.Zero)


@rule
def algebra(
    goal: Proposition, using: Sequence[tuple[Expr | int, Theorem]] = (), rewrites: Sequence[Theorem] = ()
) -> Derived:
    """The difference of the goal's sides is a weighted sum of the differences of the theorems it is ``using``.

    Inequalities need nonnegative weights; a strict goal needs a strict one, the first, with a positive weight.
    Each of ``rewrites`` is an equation whose left side is replaced by its right, outside the binders.
    """
    require(isinstance(goal, COMPARISONS), "the goal is not a comparison")
    expand = Expansion(dict(stated(equation, Eq).args for equation in rewrites).get)
    conditions, lacks_strict = set(obligations(*sides(goal))), isinstance(goal, Gt | Positive)

    def difference(comparison: Proposition) -> poly.Polynomial:
        left, right = map(expand, sides(comparison))
        return poly.total([left, poly.scaled(right, -1)])

    parts = [difference(goal)]
    for given_weight, theorem in using:
        weight, premise = sympify(given_weight, strict=True), stated(theorem, *COMPARISONS)
        conditions |= obligations(weight)
        if not isinstance(premise, Eq):
            require(not isinstance(goal, Eq), "an equation does not follow from an inequality")
            strict = lacks_strict and isinstance(premise, Gt | Positive)
            conditions.add(Positive(weight) if strict else NonNegative(weight))
            lacks_strict &= not strict
        parts.append(poly.times(poly.scaled(expand(weight), -1), difference(premise)))
    require(not lacks_strict, "a strict inequality needs a strict premise")
    residual = poly.total(parts)
    if not poly.is_zero(residual):
        raise ProofError(f"the residual is {to_term(residual, log)}")
    premises = [*rewrites, *(theorem for _, theorem in using)]
    return derived(goal, premises, (conditions | expand.conditions) - {Positive(1), NonNegative(1)})


@rule
def sign(goal: Proposition, positive_term: Expr | None = None) -> Derived:
    """A sign condition, from conditions on the parts of its top node. A positive sum names its positive term."""
    require(isinstance(goal, Positive | NonNegative | NonZero), "the goal is not a sign condition")
    term, same = goal.term, type(goal)
    conditions = obligations(term)
    if term.is_Rational or term.is_Symbol or isinstance(term, NumberSymbol):
        require(is_evident(goal), "the sign is not evident")
    elif term.is_Mul:
        conditions = frozenset(map(same, term.args))
    elif term.is_Add:
        require(same is NonNegative or positive_term in term.args, "name the positive term of the sum")
        conditions = frozenset(Positive(part) if part == positive_term else NonNegative(part) for part in term.args)
    elif isinstance(term, Abs) or (term.is_Pow and term.exp.is_Integer and term.exp.p % 2 == 0):
        conditions |= set() if same is NonNegative else {NonZero(term.args[0])}
    elif term.is_Pow:
        conditions |= {same(term.base)}
    else:
        require(type(term) is exp or (isinstance(term, Delta) and same is NonNegative), "the sign is not evident")
    return derived(goal, [], conditions)


@rule
def nonzero(term: Expr, negative: bool = False) -> Derived:
    """A positive or a negative term is not zero."""
    return derived(NonZero(term), [], [*obligations(term), Positive(-term if negative else term)])


@rule
def antisymmetry(at_least: Theorem, at_most: Theorem) -> Derived:
    """From a >= b and b >= a, a = b."""
    first = stated(at_least, Ge)
    require(stated(at_most, Ge) == Ge(first.rhs, first.lhs), "the inequalities are not opposite")
    return derived(Eq(*first.args), [at_least, at_most])


@rule
def square_root(term: Expr, square_is_zero: Theorem) -> Derived:
    """From t**2 = 0, t = 0."""
    require(stated(square_is_zero, Eq) == Eq(term**2, 0), "the premise is not that the square is zero")
    return derived(Eq(term, 0), [square_is_zero], obligations(term))


def _gibbs_conditions(a: Expr, b: Expr) -> list[Proposition]:
    return [NonNegative(a), Positive(b), *obligations(a, b)]


@rule
def log_bound(a: Expr, b: Expr, strict: bool = False) -> Derived:
    """a log(a/b) >= a - b, which is log u <= u - 1 at u = b/a; strictly so if a and b differ."""
    conditions = _gibbs_conditions(a, b) + ([NonZero(a - b)] if strict else [])
    return derived((Gt if strict else Ge)(a * log(a / b), a - b), [], conditions)


@rule
def log_tight(weight: Expr, a: Expr, b: Expr, tight: Theorem) -> Derived:
    """Where that bound is attained with a nonzero weight, a = b."""
    require(stated(tight, Eq) == Eq(weight * (a * log(a / b) - a + b), 0), "the premise is not that the bound is met")
    return derived(Eq(weight * (a - b), 0), [tight], [*_gibbs_conditions(a, b), *obligations(weight)])
