"""A general claim as a sum of Gibbs terms. A linear program chooses them, and the kernel checks the sum."""

from collections.abc import Callable, Iterable
from functools import cache

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....errors import Inconclusive
from ....kernel import Theorem
from ....terms import Eq, Ge, Gt, NonNegative, Positive, Proposition
from ..conditions import atoms_in, hidden
from ..prover import GeneralProver
from ..tables import Evaluation, Tables
from .program import vector_of, weights_for
from .terms import GibbsSearch, GibbsTerm

_LINEAR = Eq, Positive, NonNegative  # the assumptions that can be added up
Part = tuple[sp.Expr, Theorem]  # a weight, and that a term is positive, not negative or zero


def by_gibbs_terms(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    return as_sum(prover, lhs, rhs, is_strict, _parts(prover, prover.canonical(lhs - rhs).conclusion.rhs))


def as_sum(
    prover: GeneralProver,
    lhs: sp.Expr,
    rhs: sp.Expr,
    is_strict: bool,
    parts: Iterable[Part],
    of_rest: Callable[[sp.Expr], Theorem] | None = None,
) -> Theorem:
    """The difference is the sum of the parts and a rest: a constant, unless ``of_rest`` proves its sign."""
    equation = prover.canonical(lhs - rhs)
    rest, using = equation.conclusion.rhs, [(sp.S.One, equation)]
    for weight, theorem in parts:
        value = prover.canonical(theorem.conclusion.args[0])
        using += [(weight, theorem), (-weight, value)]
        rest -= weight * value.conclusion.rhs
    slack = of_rest(rest) if of_rest else kernel.assume((Positive if is_strict else NonNegative)(_constant(rest)))
    return prover.conditions.settled(kernel.algebra((Gt if is_strict else Ge)(lhs, rhs), [(1, slack), *using]))


def linear_assumptions(prover: GeneralProver) -> list[Proposition]:
    return [one for one in prover.statement.conditions if one.has(AppliedUndef) and isinstance(one, _LINEAR)]


def both_ways(assumed: list[Proposition]) -> list[tuple[int, Proposition]]:
    """With the signs that their weights may have."""
    return [(sign, one) for one in assumed for sign in ((1, -1) if isinstance(one, Eq) else (1,))]


def _parts(prover: GeneralProver, difference: sp.Expr) -> list[Part]:
    target = vector_of(difference)
    if set(target) <= {1}:
        return []
    assumed = linear_assumptions(prover)
    known = sp.Tuple(difference, *(prover.canonical(one.args[0]).conclusion.rhs for one in assumed))
    evaluation = Evaluation(Tables.drawn(prover.statement, prover.point, 0, positive=True))
    search = GibbsSearch(prover.canonical, prover.conditions, known, evaluation)
    options: list[tuple[int, Proposition | GibbsTerm]] = [*both_ways(assumed)]
    options += [(1, term) for term in dict.fromkeys(search.terms())]
    value = cache(lambda term: prover.canonical(term).conclusion.rhs)
    sums = (one.integrals if isinstance(one, GibbsTerm) else [(sign, one.args[0])] for sign, one in options)
    vectors = [vector_of(sp.Add(*(sign * value(term) for sign, term in parts))) for parts in sums]
    weights = weights_for(target, vectors, list(map(len, vectors)), prover.point)
    if weights is None:
        raise Inconclusive("the difference of the sides is no sum of the Gibbs terms that were tried")
    chosen = ((weight * options[n][0], options[n][1]) for n, weight in weights.items())
    return [(weight, one.theorem() if isinstance(one, GibbsTerm) else kernel.assume(one)) for weight, one in chosen]


def _constant(rest: sp.Expr) -> sp.Expr:
    """Of a sum whose integrals cancel, though perhaps only over one denominator."""
    vector = vector_of(rest)
    if any(power.exp.is_negative and power.base.is_Add for power in sp.Tuple(*vector).atoms(sp.Pow)):
        names = {atom: sp.Dummy() for atom in atoms_in(rest)}
        if not (cancelled := sp.cancel(hidden(rest, names))).has(*names.values()):
            return cancelled
    return vector.get(sp.S.One, sp.S.Zero)
