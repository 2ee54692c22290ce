"""Which strategies suit which goal, and those for quantifiers, limits and integrals."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import sympy as sp

from ... import kernel
from ...kernel import Theorem
from ...kernel.concrete import ends, order
from ...kernel.definedness import obligations
from ...kernel.integration import binders_in
from ...terms import (
    AlmostAll,
    Along,
    Between,
    Deriv,
    Eq,
    ForAll,
    Ge,
    Gt,
    In,
    Int,
    Integrable,
    Lim,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Quantifier,
    Smooth,
    free,
    fresh,
)
from ..relations import as_sign_fact, gap_of
from . import pointwise, variables
from .cutting import singular_points
from .pointwise import Attempts

if TYPE_CHECKING:
    from .prover import Prover

Strategy = Callable[["Prover", Proposition, int], Attempts]


def _by_difference(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    theorem = context.show(as_sign_fact(goal), effort)
    yield theorem and kernel.algebra(goal, [(1, theorem)])


def _by_membership(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    near = (one for one in context.integers if (goal.term - one.conclusion.term).is_integer)
    yield kernel.member(goal.term, goal.space, next(near, None) if goal.space.is_counting else None)


def _by_generalizing(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    var = fresh(goal.var.name, free(goal).union(*map(free, context.facts)))
    if isinstance(goal.space, Points):
        instances = [context.given(Eq(var - point, 0)).show(goal.at(var), effort) for point in goal.space.args]
        if all(instances):
            yield order.each_point(ForAll(var, goal.space, goal.at(var)), instances)  # type: ignore[arg-type]
    elif theorem := context.given(In(var, goal.space)).show(goal.at(var), effort):
        yield kernel.generalize(theorem, var, goal.space, isinstance(goal, AlmostAll))


def _by_null_points(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if isinstance(goal, AlmostAll) and isinstance(goal.space, Between) and isinstance(goal.body, Positive | NonZero):
        var = fresh(goal.var.name, free(goal).union(*map(free, context.facts)))
        if cuts := singular_points([goal.at(var).term], var, goal.space, context):
            yield order.off_points(goal, cuts)


def _by_instance(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """A fact 'for all', at a symbol of the goal."""
    for fact in context.facts:
        if isinstance(fact, ForAll) and type(fact.body) is type(goal):
            for symbol in free(goal):
                if fact.at(symbol) == goal and (member := context.show(In(symbol, fact.space), 0)):
                    yield kernel.specialize(context.known[fact], member)


def equation_for(context: "Prover", local: Lim | Deriv) -> Theorem:
    """An equation that gives the value of a limit or a derivative, with its conditions still open."""
    if isinstance(local, Lim):
        return ends.tends(local, context.sign)
    var = fresh(local.var.name, free(local))
    return kernel.instantiate(kernel.differentiate(local.at(var), var, local.direction), {var: local.point})


def _locals_in(goal: Proposition) -> list[sp.Expr]:
    return [one for one in binders_in(goal) if isinstance(one, Lim | Deriv) and isinstance(one.direction, Along)]


def _by_evaluating(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """Replace limits and derivatives by their values."""
    if equations := [context.settle(equation_for(context, local)) for local in _locals_in(goal)]:
        values = dict(equation.conclusion.args for equation in equations if equation)
        if len(values) < len(equations) or any(local in binders_in(value) for local, value in values.items()):
            return
        if isinstance(goal, Smooth):
            yield from (kernel.defined(equation, goal.term) for equation in filter(None, equations))
        elif not isinstance(goal, NonZero) and (theorem := context.show(goal.xreplace(values), effort)):
            yield kernel.algebra(goal, [(1, theorem)], [*filter(None, equations)])


def _by_growth(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    integral = goal.term
    if integral.space.is_finite_set:
        yield kernel.finite(integral)
        return
    var = fresh(integral.var.name, free(integral).union(*map(free, context.facts)))
    terms = [condition.term for condition in obligations(integral.at(var))]
    cuts = singular_points(terms, var, integral.space, context) if isinstance(integral.space, Between) else []
    yield ends.converges(integral, context.sign, cuts)


def _by_integrand(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if isinstance(goal, Positive | NonNegative) and isinstance(goal.term, Int):
        yield kernel.monotone(kernel.assume(AlmostAll(goal.term.var, goal.term.space, goal.func(goal.term.body))))


# With the effort that each needs.
_POINTWISE: list[tuple[int, Strategy]] = [
    (0, pointwise.by_stronger),
    (0, variables.by_equation),
    (0, pointwise.by_one_bound),
    (0, pointwise.by_structure),
    (0, _by_instance),
    (0, _by_evaluating),
    (1, _by_integrand),
    (0, pointwise.by_real_roots),
    (0, pointwise.by_normal_form),
    (0, pointwise.by_precision),
    (1, pointwise.by_completing_a_square),
    (1, variables.by_shift),
    (2, variables.by_absolute_values),
    (2, pointwise.by_logarithms),
    (2, variables.by_derivative),
    (2, variables.by_cuts),
    (2, pointwise.by_boxes),
    (3, variables.by_division),
    (2, pointwise.by_antisymmetry),
]


def strategies(context: "Prover", goal: Proposition, effort: int) -> Iterator[Strategy]:
    if isinstance(goal, Positive | NonNegative | NonZero | Eq):
        yield pointwise.by_enclosure
        if not context.samples.refute(goal):
            is_constant = not free(gap_of(goal))
            yield from [pointwise.by_precision] * (is_constant and isinstance(goal, Positive | NonZero))
            if isinstance(goal, Positive | NonZero) and context.samples.vanishes(goal.term):
                effort = 0
            yield from (strategy for needed, strategy in _POINTWISE if needed <= effort)
    elif isinstance(goal, Ge | Gt):
        yield _by_difference
    elif isinstance(goal, In):
        yield _by_membership
    elif isinstance(goal, Quantifier):
        yield from (_by_generalizing, _by_null_points)
    elif isinstance(goal, Smooth):
        yield _by_evaluating
    elif isinstance(goal, Integrable):
        yield _by_growth
