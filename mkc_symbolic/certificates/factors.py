"""The factors that an ``algebra`` step found, so that the second checker divides and never has to factor."""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp

from ..kernel import Theorem
from ..kernel.arithmetic import sides
from ..kernel.expansion import Expansion, generator_term
from ..kernel.polynomials import Generator, Polynomial
from ..limits import REMEMBERED_ANSWERS
from ..terms import Binder


@lru_cache(maxsize=REMEMBERED_ANSWERS)
def _may_factor(term: sp.Basic, inside: bool, rewritten: bool) -> bool:
    """Whether a sum may stand in a logarithm, a divisor or a root, outside the binders."""
    if inside and (term.is_Add or rewritten):
        return True
    if isinstance(term, Binder):
        return False
    opens = type(term) is sp.log or (term.is_Pow and not (term.exp.is_Integer and term.exp.p > 0))
    return any(_may_factor(part, inside or opens, rewritten) for part in term.args)


def _sums(generator: Generator) -> Iterator[Generator]:
    if not isinstance(generator, tuple):
        return
    function, *arguments = generator
    if function == "sum":
        yield generator
    for argument in arguments:
        yield from (
            _sums(argument) if function == "log" else _sums_in({argument: 1} if function == "exp" else dict(argument))
        )


def _sums_in(polynomial: Polynomial) -> Iterator[Generator]:
    return (found for generator in {g for monomial in polynomial for g, _ in monomial} for found in _sums(generator))


def factors(
    goal: sp.Basic, using: tuple[tuple[sp.Expr | int, Theorem], ...] = (), rewrites: tuple[Theorem, ...] = ()
) -> list[sp.Expr]:
    """The irreducible sums in the normal forms of a step with these arguments."""
    equations = dict(equation.conclusion.args for equation in rewrites)
    terms = [*sides(goal), *(part for weight, one in using for part in (sp.S(weight), *sides(one.conclusion)))]
    terms += equations.values()
    expand = Expansion(equations.get)
    found = {one for term in terms if _may_factor(term, False, bool(equations)) for one in _sums_in(expand(term))}
    return [generator_term(one) for one in found]
