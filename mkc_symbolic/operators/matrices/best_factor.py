"""Whether a matrix contracts KL by a factor above 1.

The best factor of a kernel is that of χ², and is the least over the kernels made of two of its rows (Ordentlich and
Polyanskiy, arXiv:2010.01987). For rows P and Q it is 1 / (1 − m), where m is the minimum over λ of their overlap
Σ PQ / (λP + (1 − λ)Q), which is convex in λ. The overlap is constant just if P = Q wherever both are positive, as in an
erasure channel, and only then do some p ≠ q attain the factor.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp
from scipy import sparse

from ...analysis.state_values import Array, Sign, Unlisted
from ...limits import MAX_ENTRIES, OVERLAP_CELLS, OVERLAP_PAIRS, OVERLAP_STEPS
from .channels import Channel
from .kernel_stages import Matrix, Row

_MARGIN = 1e-9  # of the rows' mass: far above the rounding in a sum of a million positive floats
_BEFORE_ALGEBRA, _KINDS = 4, 16  # bisections before a double zero is sought; shapes of rows that are compared apart
Columns = frozenset[tuple[tuple[sp.Expr, sp.Expr], int]]  # the positive pairs of entries of two rows, and how often


@dataclass(frozen=True)
class Violation:
    """KL rises for laws near ``share`` on the first input and the rest on the second."""

    first: int
    second: int
    share: sp.Rational


def _sum(rows: Iterable[tuple[sp.Expr, Row]]) -> Row:
    terms = defaultdict(list)
    for scale, row in rows:
        for y, entry in row.items():
            terms[y].append(entry if scale is sp.S.One else scale * entry)
    return {y: own[0] if len(own) == 1 else sp.Add(*own) for y, own in terms.items()}


def _product(first: Matrix, second: Matrix) -> Matrix:
    if sum(len(second.rows[middle]) for row in first.rows for middle in row) > MAX_ENTRIES:
        raise Unlisted(f"the composition has more than the limit of {MAX_ENTRIES:,} entries")
    *rows, floor = (_sum((entry, second.rows[m]) for m, entry in row.items()) for row in (*first.rows, first.floor))
    return Matrix(rows, _sum([(sp.S.One, floor), (sp.S.One, second.floor)]))


def side_by_side(channels: Sequence[Channel], sign: Sign) -> Matrix:
    """The matrix M for which KL(Mp‖Mq) is the sum of the channels' KL, each times its weight and its factor."""
    parts, start = [], 0
    for channel in channels:
        matrix, scale = reduce(_product, (stage.matrix() for stage in channel.stages)), channel.weight * channel.factor
        scaled = cache(lambda entry, scale=scale: scale * entry)
        parts.append([{start + y: scaled(entry) for y, entry in row.items()} for row in (*matrix.rows, matrix.floor)])
        start += 1 + max(max(row, default=0) for row in (*matrix.rows, matrix.floor))
    *rows, floor = ({y: entry for row in own for y, entry in row.items()} for own in zip(*parts, strict=True))
    less = cache(lambda a, b: a - b)
    for y in set(rows[0]).intersection(*rows):
        low = reduce(lambda a, b: a if sign(less(a, b)) <= 0 else b, {row[y] for row in rows})
        floor[y] = floor.get(y, 0) + low
        for row in rows:
            if sign(rest := less(row.pop(y), low)) != 0:
                row[y] = rest
    return Matrix(rows, floor)


class Overlaps:
    """Compares the overlap of each two rows with the least that the factor allows: their mass less ``weight``."""

    def __init__(self, matrix: Matrix, weight: sp.Expr, sign: Sign) -> None:
        self._matrix, self._sign = matrix, sign
        self._floor = sp.Add(*matrix.floor.values())
        self._least = self._floor + sp.Add(*matrix.rows[0].values()) - weight
        self._known: dict[Columns, sp.Rational | bool] = {}
        self.erased: set[frozenset[tuple[int, sp.Expr]]] = set()  # above the floor, what such a pair has in common

    def violation(self) -> Violation | None:
        """If there is none, ``erased`` is complete."""
        rows = self._matrix.rows
        if (slack := self._sign(self._floor - self._least)) >= 0:
            self.erased |= {frozenset()} if slack == 0 else set()
            return None
        if not all(entry.is_number for row in (*rows, self._matrix.floor, {0: self._least}) for entry in row.values()):
            raise Unlisted("the operator's entries are not numbers")
        if self._pass_apart():
            return None
        for count, (x, other) in enumerate(self._suspects()):
            if count > OVERLAP_PAIRS:
                raise Unlisted(
                    f"the factor is within rounding of the best for more than {OVERLAP_PAIRS:,} pairs of rows"
                )
            found = self._compared(self._columns(rows[x], rows[other]))
            if not isinstance(found, bool):
                return Violation(x, other, found)
            if found:
                self.erased.add(frozenset((y, entry) for y, entry in rows[x].items() if y in rows[other]))
        return None

    def _columns(self, one: Row, other: Row) -> Columns:
        floor = self._matrix.floor
        return self._counted((floor.get(y, 0), one.get(y, 0), other.get(y, 0)) for y in one.keys() | other.keys())

    def _counted(self, triples: Iterable[tuple[sp.Expr, sp.Expr, sp.Expr]]) -> Columns:
        """From the floor and the two rows' excess over it, at each output where they have any."""
        counts, rest = Counter(), self._floor
        for (low, a, b), count in Counter(triples).items():
            rest -= count * low
            if low != 0 or (a != 0 and b != 0):
                counts[low + a, low + b] += count
        if self._sign(rest) != 0:
            counts[rest, rest] += 1
        return frozenset(counts.items())

    def _pass_apart(self) -> bool:
        """Rows overlap least if they rise above the floor in different places, and many rows are of one shape."""
        floor = self._matrix.floor
        shapes = {frozenset(Counter((floor.get(y, 0), a) for y, a in row.items()).items()) for row in self._matrix.rows}
        if len(shapes) > _KINDS or len(shapes) == len(self._matrix.rows):
            return False
        for one, other in combinations_with_replacement(shapes, 2):
            triples = [(low, a, 0) for (low, a), count in one for _ in range(count)]
            triples += [(low, 0, b) for (low, b), count in other for _ in range(count)]
            if self._sign(self._floor - sp.Add(*(low for low, _, _ in triples))) < 0:
                return False
            if self._compared(self._counted(triples)) is not False:
                return False
        return True

    def _suspects(self) -> Iterator[tuple[int, int]]:
        """The pairs of rows that floating point does not clear."""
        rough, floor = cache(float), self._matrix.floor
        inputs = list({frozenset(row.items()): x for x, row in enumerate(self._matrix.rows)}.values())
        cells = [(n, y, rough(entry)) for n, x in enumerate(inputs) for y, entry in self._matrix.rows[x].items()]
        at, outputs, entries = map(np.array, zip(*cells, strict=True))
        lows = np.zeros(max([outputs.max(), *floor]) + 1)
        lows[list(floor)] = [*map(rough, floor.values())]
        by_row = sparse.csr_matrix((entries, (at, outputs)), (len(inputs), len(lows)))
        by_column, room = by_row.tocsc(), OVERLAP_CELLS
        needed = float(self._least) + _MARGIN * (lows.sum() + by_row[0].sum())
        # Rows that rise over a low floor overlap least, so they come first.
        order = np.argsort(np.bincount(at, np.minimum(lows[outputs], entries), len(inputs)), kind="stable")
        for turn, n in enumerate(order[:-1], 1):
            own, later = by_row[n], order[turn:]
            shared = by_column[:, own.indices]
            smaller = np.minimum(shared.data, np.repeat(own.data, np.diff(shared.indptr)))
            bound = lows.sum() + np.bincount(shared.indices, smaller, len(inputs))[later]
            others = later[np.argsort(bound, kind="stable")][: np.count_nonzero(bound <= needed)]
            for start in range(0, len(others), 64):
                block = by_row[np.r_[n, others[start : start + 64]]]
                used = np.unique(block.indices)
                dense = block[:, used].toarray() + lows[used]
                if (room := room - 20 * dense.size - 50_000) < 0:
                    raise Unlisted(
                        "the factor is above Doeblin's bound, and there are too many pairs of rows to compare"
                    )
                for found in _not_cleared(dense[0], dense[1:], needed - lows.sum() + lows[used].sum()):
                    yield inputs[n], inputs[others[start + found]]

    def _compared(self, columns: Columns) -> sp.Rational | bool:
        """A λ at which the overlap is too small; or else whether it is just the least allowed at every λ."""
        if columns not in self._known:
            self._known[columns] = self._searched(columns)
        return self._known[columns]

    def _searched(self, columns: Columns) -> sp.Rational | bool:
        def room(at: sp.Expr) -> sp.Expr:
            return sp.Add(*(n * a * b / (at * a + (1 - at) * b) for (a, b), n in columns), -self._least)

        def slope(at: sp.Expr) -> sp.Expr:
            return sp.Add(*(n * a * b * (b - a) / (at * a + (1 - at) * b) ** 2 for (a, b), n in columns))

        sign, low, high = self._sign, sp.S.Zero, sp.S.One
        if all(sign(a - b) == 0 for (a, b), _ in columns):
            return sp.S.Half if (found := sign(room(sp.S.Half))) < 0 else found == 0
        if (sign(slope(low)) >= 0 and sign(room(low)) >= 0) or (sign(slope(high)) <= 0 and sign(room(high)) >= 0):
            return False
        for step in range(OVERLAP_STEPS[1]):
            middle = (low + high) / 2
            if sign(value := room(middle)) < 0:
                return middle
            way = int(sign(tangent := slope(middle)))
            low, high = (low, middle) if way > 0 else (middle, high)
            if way == 0 or sign(value - way * tangent * (high - low)) >= 0:
                return False
            if step == _BEFORE_ALGEBRA and _touches(room(at := sp.Dummy()), at):
                return False
        raise Unlisted("the factor could not be told from the best one")


def _touches(convex: sp.Expr, at: sp.Symbol) -> bool:
    """Whether a convex rational function with algebraic coefficients has a double zero from 0 to 1."""
    top = sp.Poly(sp.numer(sp.together(convex)), at, extension=True)
    if not (top.domain.is_ZZ or top.domain.is_QQ or top.domain.is_AlgebraicField):
        return False
    double = top.gcd(top.diff(at)).sqf_part()
    return bool(double.degree() > 0 and double.eval(0) * double.eval(1) <= 0)


def _not_cleared(row: Array, others: Array, needed: float) -> Array:
    """The rows whose overlap with ``row`` is not shown by a tangent to stay above ``needed``."""
    left, at = np.arange(len(others)), np.full(len(others), 0.5)
    for step in range(2, OVERLAP_STEPS[0] + 2):
        mean = np.maximum(at[:, None] * row + (1 - at[:, None]) * others, 1e-250)
        value, slope = (row / mean * others).sum(1), (row / mean * (others / mean) * (others - row)).sum(1)
        is_open = ~(value - np.maximum(slope * at, slope * (at - 1)) > needed)
        left, others, at = left[is_open], others[is_open], (at - np.sign(slope) / 2**step)[is_open]
        if not len(left):
            break
    return left


def rising_pair(
    matrix: Matrix, weight: sp.Expr, found: Violation, sign: Sign
) -> tuple[list[sp.Expr], list[sp.Expr], sp.Expr]:
    """Positive masses p and q, and weight · KL(p‖q) − KL(Mp‖Mq), which is negative."""
    count, first, second = len(matrix.rows), matrix.rows[found.first], matrix.rows[found.second]
    reached = first.keys() | second.keys()
    totals = _sum((sp.S.One, {y: row[y] for y in reached & row.keys()}) for row in matrix.rows)
    for halvings in (*range(1, 8), *range(8, 400, 8)):
        step, spread = min(found.share, 1 - found.share) / 2**halvings, sp.Rational(1, 2**halvings)
        a, b, even = (1 - spread) * found.share, (1 - spread) * (1 - found.share), spread / count
        terms = defaultdict(lambda: sp.S.Zero)
        for mass, change in (a + even, step), (b + even, -step):
            terms[1 + change / mass] += weight * (mass + change)
        for (low, one, other, total), times in Counter(
            (matrix.floor.get(y, 0), first.get(y, 0), second.get(y, 0), totals[y]) for y in reached
        ).items():
            mass, change = low + a * one + b * other + even * total, step * (one - other)
            terms[1 + change / mass] -= times * (mass + change)
        value = sp.Add(*(mass * sp.log(ratio) for ratio, mass in terms.items()))
        if sign(value) < 0:
            q = [even + a * int(x == found.first) + b * int(x == found.second) for x in range(count)]
            p = list(q)
            p[found.first], p[found.second] = q[found.first] + step, q[found.second] - step
            return p, q, value
    raise Unlisted("the factor is too large, but by too little for a pair on which KL rises to be written down")
