"""Ways to show the sign of a term from the facts at hand."""

from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

import sympy as sp

from .. import kernel
from ..errors import ProofError
from ..kernel import Theorem
from ..kernel import polynomials as poly
from ..kernel.concrete.order import whole
from ..kernel.expansion import generator_term
from ..terms import AlmostAll, Delta, Ge, Gt, Int, NonNegative, NonZero, Positive, Proposition
from .divisors import or_one, or_one_is_positive
from .normaliser import difference

if TYPE_CHECKING:
    from .side_conditions import ConditionProver


def sign_proofs(scope: "ConditionProver", goal: Proposition) -> Iterator[Theorem]:
    """Candidate proofs, cheapest first. Their own conditions are still to be shown."""
    term = goal.term
    if not isinstance(goal, Positive) and (positive := scope.lookup(Positive(term))):
        yield kernel.nonzero(term) if isinstance(goal, NonZero) else kernel.algebra(goal, [(1, positive)])
        return
    yield from _as_or_one(scope, goal)
    yield from _by_structure(goal)
    if term.is_Rational:
        return
    if isinstance(goal, NonZero):
        yield kernel.nonzero(term)
        yield kernel.nonzero(term, negative=True)
        return
    if isinstance(goal, NonNegative) and (term + 1).is_Symbol and (term + 1).is_integer:
        yield whole(kernel.assume(Positive(term + 1)))
    yield from _from_one_inequality(scope, goal)
    if isinstance(term, Int):
        yield kernel.monotone(kernel.assume(AlmostAll(term.var, term.space, goal.func(term.body))))
    elif type(term) is sp.log:  # log u >= 1 - 1/u
        u = term.args[0]
        bound = kernel.log_bound(u, sp.S.One)
        yield kernel.algebra(goal, [(1 / u, kernel.assume(goal.func(u - 1))), (1 / u, bound)])
    yield from _by_factors(scope, goal)


def _as_or_one(scope: "ConditionProver", goal: Proposition) -> Iterator[Theorem]:
    for part in goal.term.args if isinstance(goal, Positive) and goal.term.is_Add else ():
        if isinstance(part, Delta) and 0 in part.args:
            mass = sp.Add(*part.args)
            if poly.is_zero(scope.normaliser.expand(goal.term - or_one(mass))):
                yield scope.normaliser.algebra(goal, [(1, or_one_is_positive(mass))])


def _by_structure(goal: Proposition) -> Iterator[Theorem]:
    parts = goal.term.args if goal.term.is_Add else [None]
    if any(part is not None and part.could_extract_minus_sign() for part in parts):
        return
    for part in parts if isinstance(goal, Positive) else [None]:
        try:
            theorem = kernel.sign(goal, part)
        except ProofError:
            return
        yield theorem


def _from_one_inequality(scope: "ConditionProver", goal: Proposition) -> Iterator[Theorem]:
    """The term is a multiple of a known inequality, plus something with fewer terms whose sign is left to show."""
    normaliser = scope.normaliser
    target = normaliser.expand(goal.term)
    for fact in list(scope.facts()):
        statement = fact.theorem.conclusion
        if not isinstance(statement, Positive | NonNegative | Ge | Gt):
            continue
        known = difference(normaliser.expand, statement)
        ratios = {target[monomial] / sp.Rational(value) for monomial, value in known.items() if monomial in target}
        for ratio in sorted(ratio for ratio in ratios if ratio > 0):
            rest = poly.total([target, poly.scaled(known, -Fraction(ratio.p, ratio.q))])
            is_enough = isinstance(goal, NonNegative) or isinstance(statement, Positive | Gt)
            if not rest and is_enough:
                yield normaliser.algebra(goal, [(ratio, fact.theorem)])
            elif rest and len(known) > 1 and (len(rest) < len(target) or min(rest.values()) > 0):
                remainder = kernel.assume((NonNegative if is_enough else Positive)(normaliser.term(rest)))
                yield normaliser.algebra(goal, [(ratio, fact.theorem), (1, remainder)])


def _by_factors(scope: "ConditionProver", goal: Proposition) -> Iterator[Theorem]:
    normaliser = scope.normaliser
    factors = poly.factored(frozenset(normaliser.expand(goal.term).items()))
    coefficient, powers = factors or (0, {})
    parts = [sp.Rational(abs(coefficient))]
    for generator, exponent in powers.items():
        base = generator_term(generator, sp.log)
        if exponent % 2 == 1 and base.is_Add and base != goal.term and not scope.holds(goal.func(base)):
            base, coefficient = -base, -coefficient
        parts.append(base ** sp.Rational(exponent))
    if coefficient >= 0:
        # With the number as a weight, sympy cannot multiply it into a sum.
        yield normaliser.algebra(
            goal, [(parts[0] or 1, kernel.assume(goal.func(sp.Mul(*parts[1:]) if factors else 0)))]
        )
