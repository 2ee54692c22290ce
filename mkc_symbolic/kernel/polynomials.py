"""Sparse polynomials with rational exponents, over generators that stand for real numbers.

A generator is a sympy atom, an integer above 1, or a tuple: ("sum", items) for a polynomial that divides or is under a
root, ("log", g) for log|g|, ("exp", monomial), or (function, *arguments). A negative exponent is only ever put on a
generator that is not zero, and a fractional one on a generator that is not negative, so exponents add.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache, reduce
from math import ceil, floor, lcm
from typing import Any, TypeAlias

from sympy import QQ, Expr, FunctionClass, factorint, ring

Generator: TypeAlias = Expr | int | tuple[Any, ...]
Monomial = frozenset[tuple[Any, Any]]
Polynomial = dict[Monomial, Any]
Powers = dict[Any, Any]
UNIT: Monomial = frozenset()
_FACTORING_DEGREE = 60  # factoring is dense, so a sum of higher degree is left whole


def kind(generator: Generator) -> str | FunctionClass | None:
    return generator[0] if isinstance(generator, tuple) else None


def constant(value: int | Fraction) -> Polynomial:
    return {UNIT: value} if value else {}


def total(polynomials: Iterable[Polynomial]) -> Polynomial:
    result: Polynomial = {}
    for polynomial in polynomials:
        for monomial, coefficient in polynomial.items():
            result[monomial] = result.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def scaled(polynomial: Polynomial, factor: int | Fraction) -> Polynomial:
    return {monomial: coefficient * factor for monomial, coefficient in polynomial.items()} if factor else {}


def merged(*factors: Iterable[tuple[Any, int | Fraction]]) -> Powers:
    powers: Powers = {}
    for factor in factors:
        for generator, exponent in factor:
            powers[generator] = powers.get(generator, 0) + exponent
    return {generator: exponent for generator, exponent in powers.items() if exponent}


def from_powers(powers: Powers, coefficient: int | Fraction = 1) -> Polynomial:
    """A product of powers, with the whole powers of numbers and of sums multiplied out."""
    kept, sums = [], []
    for generator, exponent in powers.items():
        whole = 0
        if type(generator) is int:
            whole = floor(exponent)
            coefficient *= Fraction(generator) ** whole
        elif exponent >= 1 and kind(generator) == "sum":
            whole = floor(exponent)
            sums += [dict(generator[1])] * whole
        if exponent != whole:
            kept.append((generator, exponent - whole))
    return product([{frozenset(kept): coefficient}, *sums])


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    return total(from_powers(merged(m, n), a * b) for m, a in left.items() for n, b in right.items())


def product(polynomials: list[Polynomial]) -> Polynomial:
    return reduce(times, polynomials) if polynomials else constant(1)


def denominator(monomials: Iterable[Monomial]) -> Powers:
    """The least product of sums that clears the negative powers of sums."""
    powers: Powers = {}
    for monomial in monomials:
        for generator, exponent in monomial:
            if exponent < 0 and kind(generator) == "sum":
                powers[generator] = max(powers.get(generator, 0), ceil(-exponent))
    return powers


def multiplied(polynomial: Polynomial, powers: Powers) -> Polynomial:
    return total(from_powers(merged(monomial, powers.items()), value) for monomial, value in polynomial.items())


def cleared(polynomial: Polynomial) -> tuple[Polynomial, Powers]:
    """A numerator that divides by no sum, and its denominator."""
    below: Powers = {}
    while powers := denominator(polynomial):
        polynomial, below = multiplied(polynomial, powers), merged(below.items(), powers.items())
    return polynomial, below


def is_zero(polynomial: Polynomial) -> bool:
    """True only if the polynomial is zero for all values of its generators."""
    numerator, _ = cleared(polynomial)
    exponents = [g[1] for monomial in numerator for g, _ in monomial if kind(g) == "exp"]
    common = denominator(exponents)
    if not common:
        return not numerator
    # Over one denominator, equal exponents are equal term by term.
    inverse = [(generator, -exponent) for generator, exponent in common.items()]

    def spread(generator: Any, exponent: int | Fraction) -> list[tuple[Any, int | Fraction]]:
        if kind(generator) != "exp":
            return [(generator, exponent)]
        above = multiplied({generator[1]: exponent}, common)
        return [(("exp", frozenset(merged(m, inverse).items())), value) for m, value in above.items()]

    return not total({frozenset(merged(*(spread(*pair) for pair in m)).items()): c} for m, c in numerator.items())


def integer_powers(value: int | Fraction) -> Powers:
    """The absolute value of a nonzero rational as a product of powers. A large cofactor is left whole."""
    above, below = (factorint(abs(part), limit=10_000).items() for part in (value.numerator, value.denominator))
    return merged(((int(p), n) for p, n in above), ((int(p), -n) for p, n in below))


@lru_cache(maxsize=1 << 14)
def factored(items: frozenset[tuple[Monomial, int | Fraction]]) -> tuple[Fraction, Powers] | None:
    """A polynomial as a rational times powers of generators, irreducible sums among them; None for zero."""
    numerator, below = cleared(dict(items))
    if not numerator:
        return None
    rows = [dict(monomial) for monomial in numerator]
    lowest = {g: min(row.get(g, 0) for row in rows) for g in {g for row in rows for g in row}}
    powers = merged(lowest.items(), ((g, -exponent) for g, exponent in below.items()))
    generators = [g for g in lowest if any(row.get(g, 0) != lowest[g] for row in rows)]
    if not generators:
        return Fraction(*numerator.values()), powers
    roots = [lcm(*(Fraction(row.get(g, 0) - lowest[g]).denominator for row in rows)) for g in generators]
    domain = ring([f"g{n}" for n in range(len(generators))], QQ)[0]
    degrees = [
        tuple(int((row.get(g, 0) - lowest[g]) * n) for g, n in zip(generators, roots, strict=True)) for row in rows
    ]
    values = [QQ(value.numerator, value.denominator) for value in numerator.values()]
    whole = domain.from_dict(dict(zip(degrees, values, strict=True)))
    is_small = max(map(max, degrees)) <= _FACTORING_DEGREE
    content, factors = whole.factor_list() if is_small else (whole.LC, [(whole.monic(), 1)])
    coefficient = Fraction(int(content.numerator), int(content.denominator))
    for factor, multiplicity in factors:
        terms = {
            frozenset((g, Fraction(k, n)) for g, k, n in zip(generators, degree, roots, strict=True) if k): Fraction(
                int(value.numerator), int(value.denominator)
            )
            for degree, value in factor.items()
        }
        # Any rule that gives f and -f one form will do; this one keeps 1 - a and a + b as people write them.
        sign = 1 if terms[UNIT if UNIT in terms else min(terms, key=hash)] > 0 else -1
        coefficient *= sign**multiplicity
        powers = merged(powers.items(), [(("sum", frozenset(scaled(terms, sign).items())), multiplicity)])
    return coefficient, powers
