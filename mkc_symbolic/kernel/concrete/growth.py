"""Sums of monomials in t, its iterated logarithms and exponentials, as t tends to infinity.

A monomial is a set of (key, exponent). The key n stands for the n-th iterated logarithm of t, and a key that is itself
a monomial, always one that tends to infinity, for its exponential. Signs of constants are asked of an oracle, which is
not trusted: each answer is recorded as a side condition.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp

from ...errors import ProofError
from ...terms import NonNegative, Positive
from ..refusal import require

Monomial = frozenset[tuple[Any, Any]]
Oracle = Callable[[Any], int | None]
UNIT: Monomial = frozenset()
_MOST_TERMS = 150


class Series(NamedTuple):
    """The sum of the terms, plus O(m) for each monomial m of ``errors``."""

    terms: dict[Monomial, sp.Expr]
    errors: frozenset[Monomial] = frozenset()


def constant(value: sp.Expr | int) -> Series:
    return Series({UNIT: sp.sympify(value)} if value != 0 else {})


@lru_cache(maxsize=1 << 14)
def _normal(value: sp.Expr) -> sp.Expr:
    return value if value.is_Atom else sp.expand(value, power_base=False, power_exp=False, log=False)


def _collected(pairs: Iterable[tuple[Any, sp.Expr]]) -> dict[Any, sp.Expr]:
    sums: dict[Any, Any] = {}
    for key, value in pairs:
        sums[key] = sums[key] + value if key in sums else value
    return {key: normal for key, value in sums.items() if (normal := _normal(value)) != 0}


def times(m: Monomial, n: Monomial, power: sp.Expr | int = 1) -> Monomial:
    """m * n**power."""
    return frozenset(_collected([*m, *((key, value * power) for key, value in n)]).items())


def logarithm(key: int | Monomial) -> Monomial:
    return frozenset([(key + 1, sp.S.One)]) if isinstance(key, int) else key


def exponential(m: Monomial) -> int | Monomial:
    """The key that stands for exp(m)."""
    key, power = next(iter(m))
    return key - 1 if len(m) == 1 and isinstance(key, int) and key > 0 and power == 1 else m


def depth(m: Monomial) -> int:
    return max((key if isinstance(key, int) else depth(key) for key, _ in m), default=0)


class Growth:
    """Compares monomials, and adds and multiplies series."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.conditions: set[Any] = set()
        self.lacks_terms = False  # whether an error term got in the way, so that a longer expansion may help
        self._sizes: dict[Monomial, int | None] = {UNIT: 0}

    def sign(self, value: sp.Expr) -> int | None:
        if value.is_Rational:
            return int(sp.sign(value))
        answer = self.oracle(value)
        if answer is not None:
            require(answer in (-1, 0, 1), "a sign is -1, 0 or 1")
            self.conditions.update([Positive(answer * value)] if answer else [NonNegative(value), NonNegative(-value)])
        return answer

    def size(self, m: Monomial) -> int | None:
        """1, 0 or -1 as the monomial tends to infinity, is 1, or tends to 0."""
        if m not in self._sizes:
            powers = {logarithm(key): (key, value) for key, value in m}
            if all(isinstance(key, int) for key, _ in m):
                leaders = [min(m, key=lambda pair: pair[0])]
            else:
                leaders = [powers[leader] for leader in self.greatest(powers)]
            signs = {pair: self.sign(pair[1]) for pair in leaders}
            if zeros := {pair for pair, sign in signs.items() if sign == 0}:
                self._sizes[m] = self.size(m - zeros)
            else:
                self._sizes[m] = signs[leaders[0]] if len(set(signs.values())) == 1 else None
        return self._sizes[m]

    def is_below(self, m: Monomial, n: Monomial) -> bool:
        return m != n and self.size(times(m, n, -1)) == -1

    def greatest(self, monomials: Iterable[Monomial]) -> list[Monomial]:
        """Some of the monomials, such that each of the others is negligible beside one of them."""
        kept: list[Monomial] = []
        for m in monomials:
            if m not in kept and not any(self.is_below(m, n) for n in kept):
                kept = [m, *(n for n in kept if not self.is_below(n, m))]
        return kept

    def series(self, terms: Iterable[tuple[Monomial, sp.Expr]], errors: Iterable[Monomial]) -> Series:
        bounds = self.greatest(errors)
        kept = _collected((m, c) for m, c in terms if not any(m == n or self.is_below(m, n) for n in bounds))
        require(len(kept) <= _MOST_TERMS, "the expansion is too long")
        return Series(kept, frozenset(bounds))

    def add(self, *parts: Series) -> Series:
        return self.series(
            [term for part in parts for term in part.terms.items()], [m for p in parts for m in p.errors]
        )

    def multiply(self, a: Series, b: Series) -> Series:
        errors = [times(m, n) for x, y in ((a, b), (b, a)) for m in x.errors for n in self.bounds(y)]
        return self.series([(times(m, n), c * d) for m, c in a.terms.items() for n, d in b.terms.items()], errors)

    def bounds(self, a: Series) -> list[Monomial]:
        return self.greatest([*a.terms, *a.errors])

    def _negligible(self, errors: Iterable[Monomial], leaders: list[Monomial]) -> None:
        if not all(any(self.is_below(error, m) for m in leaders) for error in errors):
            self.lacks_terms = True
            raise ProofError("the error term is too large")

    def dominant(self, a: Series) -> tuple[dict[Monomial, sp.Expr], int]:
        """The greatest terms, which outweigh the rest and share one sign; and that sign."""
        leaders = self.greatest(a.terms)
        signs = {m: self.sign(a.terms[m]) for m in leaders}
        if 0 in signs.values():
            return self.dominant(Series({m: c for m, c in a.terms.items() if signs.get(m) != 0}, a.errors))
        self._negligible(a.errors, leaders)
        sign = signs[leaders[0]] if leaders else 0
        if sign is None or len(set(signs.values())) > 1:
            raise ProofError("the leading sign is not known")
        return {m: a.terms[m] for m in leaders}, sign

    def split(self, a: Series) -> tuple[dict[Monomial, sp.Expr], sp.Expr, Series]:
        """The unbounded terms, the constant, and the part that tends to 0."""
        sizes = {m: self.size(m) for m in a.terms}
        require(None not in sizes.values(), "the size of a term is not known")
        self._negligible(a.errors, [UNIT])
        large, level, small = ({m: c for m, c in a.terms.items() if sizes[m] == size} for size in (1, 0, -1))
        return {m: c for m, c in large.items() if self.sign(c) != 0}, sp.Add(*level.values()), Series(small, a.errors)

    def power_series(self, coefficients: list[sp.Expr], small: Series) -> Series:
        """A Taylor polynomial of a series that tends to 0, with its remainder."""
        remainder = Series({}, frozenset(times(UNIT, m, len(coefficients)) for m in self.bounds(small)))
        parts, power = [remainder, constant(coefficients[0])], constant(1)
        for coefficient in coefficients[1:]:
            power = self.add(self.multiply(power, small), remainder)
            parts.append(self.multiply(constant(coefficient), power))
        return self.add(*parts)
