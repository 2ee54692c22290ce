"""A term over stand-ins, in the user's matrices: each sum along a whole axis of two factors becomes their product.

Inner sums go first, and each leaves a scalar, such as (K*x)[i, 0]. So a sum with no matrix form simply stays a sum.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from .entries import as_declared, has_stand_in, matrix_of
from .structure import with_inverses
from .sums import safe_sum

_SPREAD = 16  # terms into which a summand is multiplied out, to see if each is a product of matrices


def in_matrices(term: sp.Basic, where: Boolean = sp.true) -> sp.Basic:
    """A scalar stays a scalar. ``where`` says which matrices are their own transposes."""
    return _Writer({as_declared(array) for array in with_inverses(where)}).shown(term)


class _Lane(NamedTuple):
    """scale * matrix[k, column], as k runs down the rows."""

    scale: sp.Expr
    matrix: sp.MatrixExpr
    column: sp.Expr

    @property
    def place(self) -> tuple[sp.Expr, sp.Expr]:
        return self.column, self.matrix.cols


@dataclass(frozen=True)
class _Writer:
    symmetric: Set[sp.Basic]

    def shown(self, term: sp.Basic) -> sp.Basic:
        if not has_stand_in(term):
            return term
        if isinstance(term, sp.Symbol | sp.IndexedBase):
            return as_declared(term)
        if isinstance(term, sp.Indexed) and (matrix := matrix_of(term.base)) is not None:
            row, column, *_ = *map(self.shown, term.indices), sp.S.Zero
            return MatrixElement(matrix, row, column)
        if not isinstance(term, sp.Sum):
            return term.func(*map(self.shown, term.args))
        body = self.shown(term.function)
        for limit in term.limits:
            body = self._summed(body, *self.shown(limit))
        return body

    def _summed(self, body: sp.Expr, k: sp.Symbol, first: sp.Expr, last: sp.Expr) -> sp.Expr:
        found, left = [], []
        for term in _terms(body, k) if first == 0 else ():
            if (total := self._contracted(term, k, last + 1)) is None:
                left.append(term)
            else:
                found.append(total)
        return sp.Add(*found, safe_sum(sp.Add(*left) if found else body, (k, first, last)))

    def _contracted(self, term: sp.Expr, k: sp.Symbol, size: sp.Expr) -> sp.Expr | None:
        scale, factors = _split(term, k)
        if not factors:
            return size * scale
        (first, *others), lanes = factors, []
        if not others and isinstance(first, MatrixElement) and first.args[1:] == (k, k):
            is_whole = first.parent.shape == (size, size) and not first.parent.has(k)
            return scale * sp.Trace(self._either_way(first.parent)) if is_whole else None
        for factor in factors:
            copies = [factor.base] * 2 if factor.is_Pow and factor.exp == 2 else [factor]
            lanes += [self._lane(one, k, size) for one in copies]
        whole = [lane for lane in lanes if lane is not None]
        if len(whole) == len(lanes) and (total := self._of_lanes(whole)) is not None:
            return scale * sp.Mul(*(lane.scale for lane in whole)) * total
        if (inner := next((factor for factor in factors if factor.is_Add), None)) is None or len(inner.args) > _SPREAD:
            return None
        rest = sp.Mul(*(factor for factor in factors if factor != inner))
        if rest.has(sp.Add) and sum(factor.is_Add for factor in factors) > 2:
            return None
        parts = [self._contracted(part * rest, k, size) for part in inner.args]
        return None if None in parts else sp.Add(*(scale * part for part in parts))

    def _of_lanes(self, lanes: list[_Lane]) -> sp.Expr | None:
        """The sum of their product, without their scales."""
        places = list(sp.sift(lanes, lambda lane: lane.place).values())
        if len(places) == 1:
            places = [lanes[:-1], lanes[-1:]] if len(lanes) > 1 else []
        merged = sorted(map(_hadamard, places), key=lambda lane: lane.matrix.cols == 1)
        if len(merged) != 2 and (len(merged) != 3 or merged[2].matrix.cols != 1):
            return None
        left, right, *weights = merged
        product = _product(self._transposed(left.matrix), *(sp.DiagMatrix(w.matrix) for w in weights), right.matrix)
        return MatrixElement(
            self._either_way(product) if left.place == right.place else product, left.column, right.column
        )

    def _lane(self, term: sp.Expr, k: sp.Symbol, size: sp.Expr) -> _Lane | None:
        if isinstance(term, MatrixElement) and not term.parent.has(k):
            if term.i == k and not term.j.has(k) and term.parent.rows == size:
                return _Lane(sp.S.One, term.parent, term.j)
            if term.j == k and not term.i.has(k) and term.parent.cols == size:
                return _Lane(sp.S.One, self._transposed(term.parent), term.i)
        if term.is_Pow and term.exp.is_Integer and term.exp > 0 and (lane := self._lane(term.base, k, size)):
            return _Lane(lane.scale**term.exp, sp.HadamardPower(lane.matrix, term.exp), lane.column)
        if not (term.is_Add or term.is_Mul) or not term.has(k):
            return None
        scale, parts = _split(term, k) if term.is_Mul else _content(term)
        lanes = [lane for part in parts if (lane := self._lane(part, k, size))]
        if len(lanes) < len(parts) or len({lane.place for lane in lanes}) > 1:
            return None
        if term.is_Mul:
            return _hadamard(lanes)._replace(scale=sp.Mul(scale, *(lane.scale for lane in lanes)))
        return _Lane(scale, _added([(lane.scale, lane.matrix) for lane in lanes]), lanes[0].column)

    def _transposed(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        if matrix in self.symmetric or isinstance(matrix, sp.DiagMatrix) or not isinstance(matrix, sp.MatrixExpr):
            return matrix
        if isinstance(matrix, sp.Transpose):
            return matrix.arg
        if isinstance(matrix, sp.MatMul):
            scale, factors = matrix.as_coeff_matrices()
            return _scaled(scale, _product(*map(self._transposed, reversed(factors))))
        is_open = isinstance(matrix, sp.MatPow | sp.MatAdd | sp.HadamardProduct | sp.HadamardPower)
        return (
            matrix if is_open and set(map(self._transposed, matrix.args)) == set(matrix.args) else sp.Transpose(matrix)
        )

    def _either_way(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        """Where a matrix and its transpose give one number, the same choice for both, so that like terms merge."""
        return min(matrix, self._transposed(matrix), key=lambda one: (one.count(sp.Transpose), str(one)))


def _split(term: sp.Expr, k: sp.Symbol) -> tuple[sp.Expr, list[sp.Expr]]:
    """The product of the factors that are free of the index, and the others."""
    varying, constant = sp.sift(sp.Mul.make_args(term), lambda factor: factor.has(k), binary=True)
    return sp.Mul(*constant), varying


def _terms(body: sp.Expr, k: sp.Symbol) -> Iterator[sp.Expr]:
    scale, factors = _split(body, k)
    if len(factors) == 1 and factors[0].is_Add:
        for part in factors[0].args:
            yield from _terms(scale * part, k)
    else:
        yield body


def _content(total: sp.Add) -> tuple[sp.Expr, list[sp.Expr]]:
    """A number that its terms share, and what is left of each."""
    content, rest = total.primitive()
    sign = -1 if all(term.could_extract_minus_sign() for term in rest.args) else 1
    return sign * content, [sign * term for term in rest.args]


def _factors(matrix: sp.MatrixExpr) -> list[sp.MatrixExpr]:
    if isinstance(matrix, sp.MatMul) and all(isinstance(part, sp.MatrixExpr) for part in matrix.args):
        return [factor for part in matrix.args for factor in _factors(part)]
    if isinstance(matrix, sp.MatPow) and matrix.exp not in (0, -1):
        return [matrix.base if matrix.exp > 0 else sp.Inverse(matrix.base)] * abs(int(matrix.exp))
    return [matrix]


def _product(*matrices: sp.MatrixExpr) -> sp.MatrixExpr:
    powers = []
    for factor, run in groupby(factor for matrix in matrices for factor in _factors(matrix)):
        base, sign = (factor.arg, -1) if isinstance(factor, sp.Inverse) else (factor, 1)
        powers.append(factor if (count := len(list(run))) == 1 else sp.MatPow(base, sign * count))
    return powers[0] if len(powers) == 1 else sp.MatMul(*powers)


def _scaled(scale: sp.Expr, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    if scale == 1:
        return matrix
    return sp.MatMul(*sp.Mul.make_args(scale), *(matrix.args if isinstance(matrix, sp.MatMul) else [matrix]))


def _added(terms: list[tuple[sp.Expr, sp.MatrixExpr]]) -> sp.MatrixExpr:
    """With a first or a last factor that all share taken out."""
    chains = [_factors(matrix) for _, matrix in terms]
    for end, others in (0, slice(1, None)), (-1, slice(-1)):
        if all(len(chain) > 1 and chain[end] == chains[0][end] for chain in chains):
            rest = _added([(scale, _product(*chain[others])) for (scale, _), chain in zip(terms, chains, strict=True)])
            return _product(*([chains[0][0], rest] if end == 0 else [rest, chains[0][-1]]))
    return sp.MatAdd(*sorted((_scaled(*term) for term in terms), key=str))


def _hadamard(lanes: list[_Lane]) -> _Lane:
    """Of lanes in one place, without their scales."""
    runs = ((matrix, len(list(run))) for matrix, run in groupby(sorted((lane.matrix for lane in lanes), key=str)))
    powers = [matrix if count == 1 else sp.HadamardPower(matrix, count) for matrix, count in runs]
    return _Lane(sp.S.One, powers[0] if len(powers) == 1 else sp.HadamardProduct(*powers), lanes[0].column)
