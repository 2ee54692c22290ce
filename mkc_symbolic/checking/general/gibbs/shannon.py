"""Shannon-type inequalities. The elemental ones are the columns of a linear program, so it finds every such claim."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import sympy as sp

from .... import kernel
from ....analysis.context import held
from ....errors import Inconclusive
from ....kernel import Theorem
from ....terms import Points
from ..joint import Joint, Variables
from ..prover import GeneralProver
from .combination import as_sum, both_ways, linear_assumptions
from .entropies import Entropies, entropy_vector, subsets
from .program import Vector, combined, weights_for
from .terms import gibbs_term, ratio_term
from .tilted import Tilt

# A term that is not negative, and the way to its theorem. One that the law makes zero needs none.
Column = tuple[Vector, Callable[[], Theorem] | None]


def by_shannon_inequalities(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    assumed = both_ways(linear_assumptions(prover))
    entropies = Entropies(prover, [lhs, rhs, *(one.args[0] for _, one in assumed)])
    target = entropies.vector(lhs - rhs)
    columns: list[Column] = [
        (entropies.vector(sign * one.args[0]), partial(kernel.assume, one)) for sign, one in assumed
    ]
    signs, given = [sign for sign, _ in assumed], {key for vector, _ in columns for key in vector} | {sp.S.One}
    if not all(isinstance(key, frozenset) or key in given for key in target):
        raise Inconclusive("the claim has terms that are not entropies")
    named = {key for key in (*given, *target) if isinstance(key, frozenset)}
    columns += [*_informations(entropies, named), *_bounds(prover, entropies)]
    # An entropy that the claim does not name must be supposed finite, so a term that needs one is dear.
    prices = [1 + 3 * len(vector.keys() - named - {1}) if proof else 0.01 for vector, proof in columns]
    weights = weights_for(target, [vector for vector, _ in columns], prices, prover.point)
    if weights is None:
        raise Inconclusive("it does not follow from Shannon's inequalities")
    proofs = ((weight * (signs[n] if n < len(signs) else 1), columns[n][1]) for n, weight in weights.items())
    return as_sum(prover, lhs, rhs, is_strict, [(weight, proof()) for weight, proof in proofs if proof])


def _informations(entropies: Entropies, named: set[Variables]) -> Iterator[Column]:
    """I(a; b | given) for single variables; and for sets, where that brings in no other entropy."""
    for given in subsets(entropies.order):
        others = [one for one in subsets(var for var in entropies.order if var not in given) if one]
        for first, second in combinations(others, 2):
            is_named = {first | given, second | given, first | second | given} <= named
            if first.isdisjoint(second) and (len(second) == 1 or is_named):
                parts = (sp.S.One, entropy_vector(first, given)), (-sp.S.One, entropy_vector(first, second | given))
                if entropies.is_zero(vector := combined(parts)):
                    yield from ((vector, None), (combined([(-sp.S.One, vector)]), None))
                else:
                    yield vector, partial(_information, entropies.law, first, second, given)


def _information(law: Joint, first: Variables, second: Variables, given: Variables) -> Theorem:
    apart = law.marginal(first | given) * law.marginal(second | given) / law.marginal(given)
    return gibbs_term(law.over(whole := first | second | given), law.marginal(whole), apart).theorem()


def _bounds(prover: GeneralProver, entropies: Entropies) -> Iterator[Column]:
    """The entropy of a discrete variable is not negative, and none is above the logarithm of its support's measure."""
    law = entropies.law
    for var, space in law.frames:
        own = frozenset([var])
        for given in subsets(one for one in entropies.order if one != var) if space.is_counting else ():
            yield entropy_vector(own, given), partial(_conditional_entropy, law, own, given)
        if not space.has(sp.oo, -sp.oo):
            measure = len(space.args) if isinstance(space, Points) else space.hi - space.lo + int(space.is_counting)
            yield {sp.S.One: sp.log(measure), own: sp.S.NegativeOne}, partial(_uniform, prover, law, own)


def _conditional_entropy(law: Joint, of: Variables, given: Variables) -> Theorem:
    whole = law.marginal(of | given)
    return ratio_term(law.over(of | given), whole, held(whole, law.over(of)), whole).theorem()


def _uniform(prover: GeneralProver, law: Joint, of: Variables) -> Theorem:
    return Tilt(prover, law, of, frozenset(), []).theorem([])
