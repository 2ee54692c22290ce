"""A formula's exact values and signs at many states at once.

Small fractions are worked out in integer arrays, and anything else by sympy, once for each distinct argument.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from math import lcm, nan, prod
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from ..errors import Inconclusive
from ..supports.tables import value_at
from .signs.outline import evidently_nonnegative

Array = NDArray[Any]
Sign = Callable[[sp.Expr], float]  # -1, 0 or 1, and NaN for what is not a real number
_LARGEST = 2**62
_DISTINCT = 200_000  # arguments of one function that are handed to sympy
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


class Unlisted(Inconclusive):
    """The question cannot be settled state by state."""


@dataclass(frozen=True)
class Values:
    """Positions in ``table``; or, if there is none, numerators of size at most ``bound`` over one denominator."""

    codes: Array
    table: Sequence[sp.Expr] | None = None
    denominator: int = 1
    bound: int = 0

    @staticmethod
    def of(table: Sequence[sp.Expr], codes: Array | None = None) -> "Values":
        codes = np.arange(len(table)) if codes is None else codes
        denominator = 1
        for value in table:
            if not value.is_Rational or (denominator := lcm(denominator, value.q)) > _LARGEST:
                return Values(codes, table)
        numerators = [value.p * (denominator // value.q) for value in table]
        if (bound := max(map(abs, numerators), default=0)) > _LARGEST:
            return Values(codes, table)
        return Values(np.array(numerators, _integers(bound))[codes], None, denominator, bound)

    def __getitem__(self, index: Any) -> "Values":
        return Values(self.codes[index], self.table, self.denominator, self.bound)

    def spread(self, shape: tuple[int, ...]) -> "Values":
        return Values(np.broadcast_to(self.codes, shape), self.table, self.denominator, self.bound)

    @cached_property
    def distinct(self) -> tuple[list[sp.Expr], Array]:
        """The values that occur, and each entry's position among them."""
        used, positions = _compressed(self.codes)
        if self.table is not None:
            return [self.table[code] for code in used], positions
        return [sp.Rational(numerator, self.denominator) for numerator in used], positions

    def listed(self) -> list[sp.Expr]:
        table, positions = self.distinct
        return [table[position] for position in positions.ravel().tolist()]

    def signs(self, sign: Sign) -> Array:
        if self.table is None:
            return np.sign(self.codes).astype(np.int8, copy=False)
        table, positions = self.distinct
        signs = np.array([sign(value) for value in table], np.float32)
        return (signs if np.isnan(signs).any() else signs.astype(np.int8))[positions]


def _integers(bound: int) -> np.dtype[Any]:
    if bound > _LARGEST:
        raise OverflowError
    return np.min_scalar_type(-bound - 1)


def _compressed(codes: Array) -> tuple[list[int], Array]:
    lowest = int(codes.min()) if codes.size else 0
    if codes.size and int(codes.max()) - lowest <= 4 * codes.size:
        shifted = np.asarray(codes, np.int64) - lowest
        is_used = np.bincount(shifted.ravel()) > 0
        return (np.flatnonzero(is_used) + lowest).tolist(), (np.cumsum(is_used) - 1)[shifted]
    used, positions = np.unique(codes, return_inverse=True)
    return used.tolist(), positions.reshape(codes.shape)


def _aligned(parts: Sequence[Values], reach: Callable[[Iterable[int]], int]) -> tuple[list[Array], int, int]:
    """The numerators over a common denominator, that denominator, and ``reach`` of their bounds."""
    denominator = lcm(*(part.denominator for part in parts))
    scales = [denominator // part.denominator for part in parts]
    bound = reach(max(part.bound, 1) * scale for part, scale in zip(parts, scales, strict=True))
    kind = _integers(max(bound, denominator))
    codes = [np.asarray(part.codes, kind) for part in parts]
    return [one if scale == 1 else one * scale for one, scale in zip(codes, scales, strict=True)], denominator, bound


def _in_integers(term: sp.Expr, parts: list[Values]) -> Values | None:
    if term.is_Pow and term.exp.is_Integer and 0 < term.exp < 64:
        parts = parts[:1] * int(term.exp)
    elif term.is_Pow:
        return None
    if term.is_Mul or term.is_Pow:
        bound = prod(max(part.bound, 1) for part in parts)
        codes = reduce(np.multiply, (np.asarray(part.codes, _integers(bound)) for part in parts))
        return Values(codes, None, prod(part.denominator for part in parts), bound)
    if isinstance(term, sp.Mod) and not parts[1].codes.all():
        return None
    if fold := {sp.Add: np.add, sp.Min: np.minimum, sp.Max: np.maximum, sp.Mod: np.mod}.get(term.func):
        numerators, denominator, bound = _aligned(parts, sum if term.is_Add else max)
        return Values(reduce(fold, numerators), None, denominator, bound)
    if isinstance(term, sp.Abs | sp.floor | sp.ceiling):
        (codes,), denominator, bound = _aligned(parts, max)
        if isinstance(term, sp.Abs):
            return Values(abs(codes), None, denominator, bound)
        return Values(codes // denominator if isinstance(term, sp.floor) else -(-codes // denominator), None, 1, bound)
    return None


def _each(function: Callable[..., sp.Expr], parts: Sequence[Values]) -> Values:
    """The function of each distinct tuple of arguments."""
    tuples: list[tuple[sp.Expr, ...]] = [()]
    codes: Array = np.zeros((), np.int64)
    for table, positions in (part.distinct for part in parts):
        used, codes = _compressed(codes * len(table) + positions)
        if len(used) > _DISTINCT:
            raise Unlisted(f"a formula takes more than the limit of {_DISTINCT:,} distinct values")
        tuples = [(*tuples[code // len(table)], table[code % len(table)]) for code in used]

    def defined(arguments: tuple[sp.Expr, ...]) -> sp.Expr:
        try:
            return function(*arguments)
        except (ArithmeticError, TypeError, ValueError):  # in a branch that may not be the one that applies
            return sp.nan

    return Values.of([defined(arguments) for arguments in tuples], codes)


class Formulas:
    """Formulas at the states whose coordinates are ``columns``, which broadcast against each other."""

    def __init__(self, columns: Mapping[sp.Expr, Values], sign: Sign) -> None:
        self._columns, self._sign = columns, sign
        self._values: dict[sp.Expr, Values] = dict(columns)
        self._signs: dict[sp.Expr, Array] = {}

    def _read(self, term: sp.Expr) -> list[sp.Expr]:
        symbols = _symbols(term)
        return [variable for variable in self._columns if variable in symbols]

    def values(self, term: sp.Expr) -> Values:
        if term not in self._values:
            self._values[term] = self._worked_out(term)
        return self._values[term]

    def _worked_out(self, term: sp.Expr) -> Values:
        if not (read := self._read(term)):
            return Values.of([value_at(term, {})])[0]
        if isinstance(term, sp.KroneckerDelta):
            return Values(np.asarray(self._compared("==", *term.args[:2]), np.int8), bound=1)
        if isinstance(term, sp.Piecewise):
            return self._selected(term)
        if term.bound_symbols if hasattr(term, "bound_symbols") else not all(map(_is_value, term.args)):
            return _each(lambda *at: value_at(term, dict(zip(read, at, strict=True))), [*map(self.values, read)])
        parts = [self.values(part) for part in term.args]
        with suppress(OverflowError):
            if all(part.table is None for part in parts) and (quick := _in_integers(term, parts)):
                return quick
        return _each(term.func, parts)

    def _selected(self, term: sp.Piecewise) -> Values:
        tests, parts = [self.holds(test) for _, test in term.args], [self.values(value) for value, _ in term.args]
        if all(part.table is None for part in parts) and reduce(np.logical_or, tests).all():
            with suppress(OverflowError):
                numerators, denominator, bound = _aligned(parts, max)
                return Values(_first(tests, numerators, numerators[-1]), None, denominator, bound)
        table, codes = [sp.nan], []
        for own, positions in (part.distinct for part in parts):
            codes.append(positions + len(table))
            table += own
        return Values.of(*Values(_first(tests, codes, np.zeros((), np.int64)), table).distinct)

    def holds(self, test: sp.Basic) -> Array:
        if test in (sp.true, sp.false):
            return np.array(bool(test))
        if isinstance(test, sp.Rel):
            return self._compared(test.rel_op, test.lhs, test.rhs)
        if isinstance(test, sp.Not):
            return ~self.holds(test.args[0])
        if isinstance(test, sp.And | sp.Or):
            return reduce(np.logical_and if isinstance(test, sp.And) else np.logical_or, map(self.holds, test.args))
        if isinstance(test, sp.Xor | sp.ITE | sp.Implies | sp.Equivalent):
            return self.holds(test.to_nnf(simplify=False))
        read = self._read(test)
        truths = _each(
            lambda *at: sp.Integer(bool(test.subs(dict(zip(read, at, strict=True))))), [*map(self.values, read)]
        )
        if truths.table is not None:
            raise Unlisted(f"it is not known at which states {test} holds")
        return truths.codes != 0

    def _compared(self, relation: str, left: sp.Expr, right: sp.Expr) -> Array:
        parts = self.values(left), self.values(right)
        with suppress(OverflowError):
            if all(part.table is None for part in parts):
                return _COMPARISONS[relation](*_aligned(parts, max)[0])
        # Only the distinct values of each side are put in order, since there may be too many pairs of them.
        (lefts, at_left), (rights, at_right) = (part.distinct for part in parts)
        if not all(value.is_number and value.is_comparable for value in (*lefts, *rights)):
            return _COMPARISONS[relation](_each(lambda a, b: a - b, parts).signs(self._sign), 0)
        ranks = np.array(ranked([*lefts, *rights], self._sign))
        return _COMPARISONS[relation](ranks[at_left], ranks[len(lefts) + at_right])

    def signs(self, term: sp.Expr) -> Array:
        """From the outline of the formula where that shows them, which spares the values."""
        if term not in self._signs:
            outlined = None if term in self._columns else self._outlined(term)
            self._signs[term] = self.values(term).signs(self._sign) if outlined is None else outlined
        return self._signs[term]

    def _outlined(self, term: sp.Expr) -> Array | None:
        if isinstance(term, sp.exp | sp.cosh) and self._is_finite(term.args[0]):
            return _PLUS
        if isinstance(term, sp.Piecewise):
            tests, signs = [self.holds(test) for _, test in term.args], [self.signs(value) for value, _ in term.args]
            return _first(tests, signs, signs[-1] if tests[-1].all() else _UNDEFINED)
        if isinstance(term, sp.binomial) and (whole := self._whole(*term.args)) and (whole[0] >= 0).all():
            return np.asarray((whole[1] >= 0) & (whole[1] <= whole[0]), np.int8)
        if isinstance(term, sp.factorial | sp.gamma) and (whole := self._whole(*term.args)):
            return _first([whole[0] >= isinstance(term, sp.gamma)], [_PLUS], _UNDEFINED)
        if not self._read(term):
            return None
        try:
            if term.is_Mul:
                return reduce(np.multiply, sorted(map(self.signs, term.args), key=np.size))
            if term.is_Add or isinstance(term, sp.Min | sp.Max):
                return self._of_several(term)
            return self._of_power(term.base, term.exp) if term.is_Pow else None
        except Unlisted:  # the sign of a part may be open where that of the whole is not
            return None

    def _of_several(self, term: sp.Expr) -> Array | None:
        signs = [self.signs(part) for part in term.args]
        lowest, highest = reduce(np.minimum, signs), reduce(np.maximum, signs)
        if not term.is_Add:
            return lowest if isinstance(term, sp.Min) else highest
        return None if (lowest * highest < 0).any() else np.sign(lowest + highest)

    def _of_power(self, base: sp.Expr, exponent: sp.Expr) -> Array | None:
        if exponent.is_Number and exponent < 0:
            if isinstance(base, sp.factorial | sp.gamma) and (whole := self._whole(*base.args)):
                return np.asarray(whole[0] >= isinstance(base, sp.gamma), np.int8)
            if base.has(sp.Sum) and evidently_nonnegative(base, self._columns):
                return _PLUS
        below = self.signs(base)
        if (below > 0).all() and self._is_finite(exponent):
            return _PLUS
        if exponent.is_Integer:
            signs = below if exponent % 2 else abs(below)
            return signs if exponent > 0 else _first([below != 0], [signs], _UNDEFINED)
        if not (below >= 0).all() or not self._is_finite(exponent):
            return None
        above = self.signs(exponent)
        return _first([(below > 0) | (above == 0), above > 0], [_PLUS, 0 * _PLUS], _UNDEFINED)

    def _whole(self, *terms: sp.Expr) -> list[Array] | None:
        parts = [self.values(term) for term in terms]
        is_whole = all(part.table is None and part.denominator == 1 for part in parts)
        return [part.codes for part in parts] if is_whole else None

    def _is_finite(self, term: sp.Expr) -> bool:
        poles = (power.base for power in term.atoms(sp.Pow) if not (power.exp.is_Integer and power.exp > 0))
        suspects = [*poles, *term.atoms(sp.log, sp.tan, sp.gamma, sp.loggamma, sp.factorial)]
        return not term.has(sp.oo, -sp.oo, sp.I) and not any(map(self._read, suspects))


def signs_on_product(term: sp.Expr, test: sp.Basic, axes: Mapping[sp.Expr, list[sp.Expr]]) -> frozenset[int] | None:
    """The signs of rational arithmetic where the test holds. None if that is nowhere, or a state is not rational."""
    if not all(point.is_Rational for axis in axes.values() for point in axis):
        return None
    places = np.indices([*map(len, axes.values())]).reshape(len(axes), -1)
    columns = {var: Values.of(axis, place) for (var, axis), place in zip(axes.items(), places, strict=True)}
    formulas = Formulas(columns, lambda value: int(sp.sign(value)))
    found, is_allowed = np.broadcast_arrays(formulas.signs(term), formulas.holds(test))
    return frozenset(np.unique(found[is_allowed]).tolist()) or None


_PLUS, _UNDEFINED = np.array(1, np.int8), np.array(nan, np.float32)


@lru_cache(maxsize=2**12)
def _symbols(term: sp.Basic) -> frozenset[sp.Basic]:
    return frozenset(term.free_symbols)


def _is_value(part: sp.Basic) -> bool:
    return isinstance(part, sp.Expr) and not isinstance(part, sp.IndexedBase)


def _first(tests: Sequence[Array], choices: Sequence[Array], otherwise: Array) -> Array:
    chosen = otherwise
    for test, choice in zip(reversed(tests), reversed(choices), strict=True):
        chosen = choice if test.all() else np.where(test, choice, chosen)
    return chosen


@lru_cache(maxsize=2**16)
def _rough(number: sp.Expr) -> float:
    return float(number)


def ranked(numbers: Sequence[sp.Expr], sign: Sign) -> list[int]:
    """Integers in the order of the numbers, and equal just where they are."""
    ordered = sorted(set(numbers), key=lambda number: (_rough(number), number if number.is_Rational else 0))
    ranks = dict.fromkeys(ordered[:1], 0)
    for before, after in pairwise(ordered):
        is_apart = _rough(after) - _rough(before) > 1e-9 * max(1, abs(_rough(after)))
        if (step := 1 if is_apart else sign(after - before)) not in (0, 1):
            raise Unlisted(f"{before} and {after} are too close to be put in order")
        ranks[after] = ranks[before] + int(step)
    return [ranks[number] for number in numbers]
