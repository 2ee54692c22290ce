"""Writing one polynomial as a linear combination of others."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp

from ..kernel import polynomials as poly
from ..kernel.polynomials import Generator, Monomial, Polynomial
from ..terms import free

Vector = dict[Monomial, Polynomial]
Row = dict[Any, Polynomial]  # beside its monomials, it counts under integer keys how much of each candidate it holds


@lru_cache(maxsize=1 << 14)
def atoms_of(generator: Generator) -> frozenset[sp.Basic | sp.FunctionClass]:
    """The sympy atoms, and the function symbols, that a generator is made of."""
    if isinstance(generator, tuple | frozenset):
        return frozenset().union(*map(atoms_of, generator))
    return frozenset([generator]) if hasattr(generator, "args") else frozenset()


def varies_with(var: sp.Symbol, generator: Generator) -> bool:
    return any(isinstance(atom, sp.Basic) and var in free(atom) for atom in atoms_of(generator))


def by_varying_part(polynomial: Polynomial, varies: Callable[[Generator], bool]) -> Vector:
    """Group the terms by their varying factors; what is left of each is its coefficient."""
    vector: Vector = {}
    for monomial, value in polynomial.items():
        varying = frozenset(pair for pair in monomial if varies(pair[0]))
        vector.setdefault(varying, {})[monomial - varying] = value
    return {monomial: value for monomial, value in vector.items() if not poly.is_zero(value)}


def combination(
    target: Polynomial,
    candidates: Sequence[Polynomial],
    varies: Callable[[Generator], bool],
    can_divide: Callable[[Polynomial], bool],
) -> dict[int, Polynomial] | None:
    """Coefficients, free of what varies, that make the target from the earliest candidates that will do."""
    polynomials = [target, *candidates]
    while True:
        vectors = [by_varying_part(polynomial, varies) for polynomial in polynomials]
        found = _solve(vectors[0], vectors[1:], can_divide)
        below = poly.denominator(monomial for vector in vectors for monomial in vector)
        if found is not None or not below:
            return found
        polynomials = [poly.multiplied(polynomial, below) for polynomial in polynomials]


def _solve(
    target: Vector, rows: list[Vector], can_divide: Callable[[Polynomial], bool]
) -> dict[int, Polynomial] | None:
    if not set(target) <= set().union(*rows):
        return None
    echelon: list[tuple[Monomial, Row]] = []
    for index in _linked(target, rows):
        row = _reduced({**rows[index], index: poly.constant(1)}, echelon)
        pivots = sorted((key for key in row if not isinstance(key, int)), key=lambda key: _size(row[key]))
        pivot = next((key for key in pivots if not _size(row[key]) or can_divide(row[key])), None)
        if pivot is not None:
            inverse = _inverse(row[pivot])
            echelon.append((pivot, {key: poly.times(value, inverse) for key, value in row.items()}))
    left = _reduced(dict(target), echelon)
    if not all(isinstance(key, int) for key in left):
        return None
    return {index: poly.scaled(value, -1) for index, value in sorted(left.items())}


def _linked(target: Vector, rows: list[Vector]) -> list[int]:
    """The rows that share monomials with the target, directly or through one another."""
    reached, chosen = set(target), set[int]()
    while new := [n for n, row in enumerate(rows) if n not in chosen and not reached.isdisjoint(row)]:
        chosen.update(new)
        reached.update(*(rows[n] for n in new))
    return sorted(chosen)


def _reduced(row: Row, echelon: list[tuple[Monomial, Row]]) -> Row:
    for pivot, other in echelon:
        if pivot in row:
            factor = poly.scaled(row[pivot], -1)
            for key, value in other.items():
                row[key] = poly.total([row.get(key, {}), poly.times(factor, value)])
                if poly.is_zero(row[key]):
                    del row[key]
    return row


def _size(polynomial: Polynomial) -> int:
    return sum(map(len, polynomial))


def _inverse(polynomial: Polynomial) -> Polynomial:
    coefficient, powers = poly.factored(frozenset(polynomial.items()))  # type: ignore[misc]
    return poly.from_powers({generator: -exponent for generator, exponent in powers.items()}, 1 / coefficient)
