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
def _factored(term: sp.Basic, rewritten: bool) -> tuple[sp.Basic, ...]:
    """The logarithms, divisors and roots in which a sum may stand, outside the binders."""
    if isinstance(term, Binder):
        return ()
    opens = type(term) is sp.log or (term.is_Pow and not (term.exp.is_Integer and term.exp.p > 0))
    inner = tuple(dict.fromkeys(found for part in term.args for found in _factored(part, rewritten)))
    return (term, *inner) if opens and (rewritten or _has_sum(term)) else inner


def _has_sum(term: sp.Basic) -> bool:
    return not isinstance(term, Binder) and (term.is_Add or any(map(_has_sum, term.args)))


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
    # Each by itself: the factors of log(a² - b²) - log(a - b) - log(a + b) cancel from the normal form of the whole.
    nodes = {node for term in terms for node in _factored(term, bool(equations))}
    found = {one for node in nodes for one in _sums_in(expand(node))}
    return [generator_term(one) for one in found]
