"""One step of a proof: an equation or inequality, from the theorems cited for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from .. import kernel
from ..errors import ProofError
from ..kernel import Theorem
from ..kernel import polynomials as poly
from ..kernel.arithmetic import COMPARISONS, sides
from ..kernel.definedness import admit, obligations
from ..terms import Binder, Eq, Gt, NonNegative, Positive, Proposition
from .failures import OpenGoal
from .normaliser import Normaliser, difference
from .span import atoms_of, combination

if TYPE_CHECKING:
    from .side_conditions import ConditionProver

Weighted = tuple[sp.Expr, Theorem]

# What the weights of the cited relations may not hold: anything; integrals; values of functions.
_NOT_IN_WEIGHTS: tuple[Callable[[poly.Generator], bool], ...] = (
    lambda generator: True,
    lambda generator: any(isinstance(atom, Binder) for atom in atoms_of(generator)),
    lambda generator: any(not isinstance(atom, sp.Symbol | sp.NumberSymbol) for atom in atoms_of(generator)),
)


def compare(
    scope: "ConditionProver", goal: Proposition, cited: Sequence[Theorem] = (), weighted: Sequence[Weighted] = ()
) -> Theorem:
    """Prove a comparison. Cited equations serve as rewrites, or else as relations to add up."""
    origins = frozenset(scope.learn(theorem).conclusion for theorem in cited)
    failures = []
    for rewriting in dict.fromkeys([origins, frozenset(one for one in origins if not isinstance(one, Eq))]):
        normaliser = Normaliser(scope, rewriting) if rewriting else scope.normaliser
        try:
            for attempt in _attempts(normaliser, goal, origins, list(weighted)):
                try:
                    return scope.settle(attempt)
                except ProofError as error:
                    failures.append(error)
        except ProofError as error:
            failures.append(error)
    raise failures[0] if isinstance(goal, Eq) else _explained(scope, goal, failures, bool(cited or weighted))


def _explained(scope: "ConditionProver", goal: Proposition, failures: list[ProofError], is_cited: bool) -> ProofError:
    """A term without a value is the likely cause. That the difference of the sides has no sign says nothing new."""
    admit(goal)
    undefined = (
        one for one in failures if isinstance(one, OpenGoal) and not isinstance(one.goal, Positive | NonNegative)
    )
    residual = next((one for one in failures if is_cited and not isinstance(one, OpenGoal)), None)
    needed = (one for one in failures if isinstance(one, OpenGoal) and one.goal in obligations(*sides(goal)))
    return next(undefined, None) or next(needed, None) or OpenGoal(goal, scope, residual)


def _attempts(
    normaliser: Normaliser, goal: Proposition, origins: frozenset[Proposition], weighted: list[Weighted]
) -> Iterator[Theorem]:
    expand = normaliser.expand
    relations = [
        fact.theorem
        for fact in normaliser.scope.facts()
        if fact.origin in origins and isinstance(fact.theorem.conclusion, Eq if isinstance(goal, Eq) else COMPARISONS)
    ]

    def less(residual: poly.Polynomial, using: list[Weighted]) -> poly.Polynomial:
        parts = (poly.times(expand(-weight), difference(expand, theorem.conclusion)) for weight, theorem in using)
        return poly.total([residual, *parts])

    residual = less(difference(expand, goal), weighted)
    is_strict = isinstance(goal, Gt | Positive)
    if poly.is_zero(residual):
        yield normaliser.algebra(goal, weighted)
        return
    differences = [difference(expand, theorem.conclusion) for theorem in relations]
    for varies in _NOT_IN_WEIGHTS if relations else ():
        weights = combination(residual, differences, varies, normaliser.can_divide)
        if weights is not None:
            using = [*weighted, *((normaliser.term(weight), relations[n]) for n, weight in weights.items())]
            if not is_strict or any(isinstance(theorem.conclusion, Gt | Positive) for _, theorem in using):
                yield normaliser.algebra(goal, using)
    if not isinstance(goal, Eq):
        kind = Positive if is_strict else NonNegative
        left, right = sides(goal)
        yield kernel.algebra(goal, [(1, kernel.assume(kind(left - right)))])
        for using in [], [(sp.S.One, theorem) for theorem in relations if not isinstance(theorem.conclusion, Eq)]:
            slack = kernel.assume(kind(normaliser.term(less(residual, using))))
            yield normaliser.algebra(goal, [(1, slack), *weighted, *using])
    raise ProofError(f"the residual is {normaliser.term(residual)}")
