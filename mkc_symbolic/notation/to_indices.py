"""A scalar that is written with matrices, as sums over the entries of their stand-ins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, product

import sympy as sp
from sympy.assumptions import AppliedPredicate
from sympy.core.function import AppliedUndef
from sympy.matrices import expressions as matrices
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from ..errors import InputError
from ..limits import MAX_EXPLICIT_ROWS, MAX_MATRIX_POWER, MAX_SPELLED_TERMS
from .entries import determinant_of, entries_of, shape_text
from .rolling import with_whole_axes
from .sums import SumAsWritten, safe_sum, unused_index

_ZERO = sp.S.Zero


def in_indices(term: sp.Basic, what: str) -> sp.Basic:
    """A 1 × 1 matrix counts as its entry. ``what`` names the term in errors."""
    if not term.has(sp.MatrixExpr):
        return term
    term = with_whole_axes(term, _names(term))
    return _finished(_Reader(what, _names(term)).scalar(term))


def _names(term: sp.Basic) -> frozenset[str]:
    return frozenset(one.name for one in term.atoms(sp.Symbol, sp.MatrixSymbol))


class _Same(sp.Function):
    """1 where two indices over one whole axis agree, so that a sum over either has one term."""

    @classmethod
    def eval(cls, i: sp.Expr, j: sp.Expr) -> sp.Expr | None:
        return sp.Integer(i == j) if (i - j).is_Number else None


class _Listed(sp.Function):
    """An entry of an explicit matrix, which has a value as soon as its indices do."""

    matrix: sp.ImmutableMatrix

    @classmethod
    def eval(cls, i: sp.Expr, j: sp.Expr) -> sp.Expr | None:
        if not (i.is_Integer and j.is_Integer):
            return None
        if not (0 <= i < cls.matrix.rows and 0 <= j < cls.matrix.cols):
            raise InputError(f"a matrix of shape {shape_text(cls.matrix)} has no entry [{i}, {j}]: they count from 0")
        return cls.matrix[i, j]

    def as_cases(self) -> sp.Expr:
        rows = ((entry, sp.And(*map(sp.Eq, self.args, at))) for at, entry in sorted(self.matrix.todok().items()))
        return sp.Piecewise(*rows, (0, True))


def _finished(term: sp.Basic) -> sp.Basic:
    if not term.has(_Same, _Listed, SumAsWritten):
        return term
    if isinstance(term, _Listed):
        return _finished(term.as_cases())
    parts = map(_finished, term.args)
    if isinstance(term, _Same):
        return sp.KroneckerDelta(*parts)
    return safe_sum(*parts) if isinstance(term, SumAsWritten) else term.func(*parts)


@dataclass(frozen=True)
class _Reader:
    what: str
    taken: frozenset[str]  # the names that no new index may have

    def _indices(self, count: int) -> tuple["_Reader", list[sp.Symbol]]:
        taken, indices = set(self.taken), []
        for _ in range(count):
            indices.append(unused_index(taken))
            taken.add(indices[-1].name)
        return replace(self, taken=frozenset(taken)), indices

    def scalar(self, term: sp.Basic) -> sp.Basic:
        if not term.has(sp.MatrixExpr):
            return term
        if isinstance(term, sp.MatrixExpr):
            if term.shape != (1, 1):
                raise InputError(
                    f"{self.what} needs a scalar where it has {term}, of shape {shape_text(term)}: write a 1 × 1 "
                    "product such as x.T*K*x, an entry or a Trace. A function of each entry is x.applyfunc(f)"
                )
            return self.entry(term, _ZERO, _ZERO)
        if isinstance(term, MatrixElement):
            at = (self.scalar(index) for index in (term.i, term.j))
            pairs = zip(at, term.parent.shape, strict=True)
            return self.entry(term.parent, *(n + size if n.is_Integer and n < 0 else n for n, size in pairs))
        if isinstance(term, sp.Trace):
            inside, (k,) = self._indices(1)
            return _summed(inside.entry(self._square(term.arg), k, k), k, term.arg.rows)
        if isinstance(term, sp.Determinant):
            return self._determinant(self._square(term.arg))
        if isinstance(term, AppliedUndef | AppliedPredicate):
            return term.func(*(entries_of(a) if isinstance(a, sp.MatrixSymbol) else self.scalar(a) for a in term.args))
        if isinstance(term, sp.Sum | sp.Product):
            return self._fold(term)
        return term.func(*map(self.scalar, term.args))

    def _fold(self, fold: sp.Sum | sp.Product) -> sp.Expr:
        """The sums of sympy's own entry of a product run over dummies, which get names here."""
        unnamed = [index for index in fold.variables if isinstance(index, sp.Dummy)]
        inside, names = self._indices(len(unnamed))
        rule = dict(zip(unnamed, names, strict=True))
        body = inside.scalar(fold.function).xreplace(rule)
        for index, first, last in (inside.scalar(limit).xreplace(rule) for limit in fold.limits):
            if _lists(body, index) and (last - first).is_Integer:
                terms = (body.xreplace({index: first + n}) for n in range(last - first + 1))
                body = (sp.Add if isinstance(fold, sp.Sum) else sp.Mul)(*terms)
            else:
                body = (SumAsWritten if isinstance(fold, sp.Sum) else sp.Product)(body, (index, first, last))
        return body

    def entry(self, matrix: sp.MatrixExpr, i: sp.Expr, j: sp.Expr) -> sp.Expr:
        match matrix:
            case sp.MatrixSymbol():
                return entries_of(matrix)[i] if matrix.cols == 1 else entries_of(matrix)[i, j]
            case sp.MatrixBase():
                listed = type("Listed", (_Listed,), {"matrix": matrix.applyfunc(self.scalar)})
                return listed(i if matrix.rows > 1 else _ZERO, j if matrix.cols > 1 else _ZERO)
            case sp.Transpose() | sp.Adjoint():
                return self.entry(matrix.arg, j, i)
            case sp.MatMul():
                factors, scales = sp.sift(matrix.args, lambda part: isinstance(part, sp.MatrixExpr), binary=True)
                return sp.Mul(*map(self.scalar, scales)) * self._chain(factors, i, j)
            case sp.MatAdd():
                return sp.Add(*self._alike(matrix, i, j))
            case sp.HadamardProduct():
                return sp.Mul(*self._alike(matrix, i, j))
            case sp.HadamardPower():
                return sp.Pow(*self._alike(matrix, i, j))
            case sp.MatPow():
                return self._power(self._square(matrix.base), self.scalar(matrix.exp), i, j)
            case ElementwiseApplyFunction():
                return self.scalar(matrix.function(self.entry(matrix.expr, i, j)))
            case sp.FunctionMatrix():
                return self.scalar(matrix.lamda(i, j))
            case sp.Identity():
                return _Same(i, j)
            case sp.ZeroMatrix() | sp.OneMatrix():
                return sp.Integer(isinstance(matrix, sp.OneMatrix))
            case sp.DiagMatrix():
                (vector,) = matrix.args
                return _Same(i, j) * (
                    self.entry(vector, i, _ZERO) if vector.cols == 1 else self.entry(vector, _ZERO, i)
                )
            case sp.DiagonalMatrix():
                return _Same(i, j) * self.entry(self._square(matrix.arg), i, i)
            case sp.DiagonalOf():
                return self.entry(matrix.arg, i, i)
            case matrices.MatrixSlice():
                (top, _, down), (left, _, across) = map(self.scalar, (matrix.rowslice, matrix.colslice))
                return self.entry(matrix.parent, top + down * i, left + across * j).replace(_Same, sp.KroneckerDelta)
            case sp.KroneckerProduct():
                entries = []
                for part in reversed(matrix.args[1:]):
                    entries.append(self.entry(part, sp.Mod(i, part.rows), sp.Mod(j, part.cols)))
                    i, j = sp.floor(i / part.rows), sp.floor(j / part.cols)
                return _finished(sp.Mul(self.entry(matrix.args[0], i, j), *entries))
            case sp.BlockMatrix():
                return _finished(sp.Add(*self._blocks(matrix, i, j)))
        if (size := sp.S(matrix.rows * matrix.cols)).is_Integer and size <= MAX_SPELLED_TERMS:
            return self.entry(matrix.as_explicit(), i, j)
        raise InputError(
            f"{self.what} holds a {type(matrix).__name__} of shape {shape_text(matrix)}: write it as a Sum"
        )

    def _blocks(self, matrix: sp.BlockMatrix, i: sp.Expr, j: sp.Expr) -> Iterator[sp.Expr]:
        rows, columns = (
            list(pairwise(accumulate(sizes, initial=_ZERO))) for sizes in (matrix.rowblocksizes, matrix.colblocksizes)
        )
        for block, ((top, bottom), (left, right)) in zip(matrix.blocks, product(rows, columns), strict=True):
            tests = [i >= top] * (top != 0) + [i < bottom] * (bottom != matrix.rows)
            tests += [j >= left] * (left != 0) + [j < right] * (right != matrix.cols)
            if (is_inside := sp.And(*tests)) is not sp.false:
                yield sp.Piecewise((self.entry(block, i - top, j - left), is_inside), (0, True))

    def _alike(self, whole: sp.MatrixExpr, i: sp.Expr, j: sp.Expr) -> list[sp.Expr]:
        """The same entry of each argument. sympy compares shapes only where they are numbers."""
        for first, second in pairwise(part for part in whole.args if isinstance(part, sp.MatrixExpr)):
            if _differ(first.rows, second.rows) or _differ(first.cols, second.cols):
                raise self._mismatch(first, second)
        return [self.entry(part, i, j) if isinstance(part, sp.MatrixExpr) else self.scalar(part) for part in whole.args]

    def _chain(self, factors: list[sp.MatrixExpr], i: sp.Expr, j: sp.Expr) -> sp.Expr:
        for n, (first, second) in enumerate(pairwise(factors), 1):
            if _differ(first.cols, second.rows):
                raise self._mismatch(first, second)
            if first.cols == 1:
                return self._chain(factors[:n], i, _ZERO) * self._chain(factors[n:], _ZERO, j)
        inside, links = self._indices(len(factors) - 1)
        body = sp.Mul(*(inside.entry(one, *at) for one, at in zip(factors, pairwise([i, *links, j]), strict=True)))
        for link, factor in reversed([*zip(links, factors, strict=False)]):
            body = _summed(body, link, factor.cols)
        return body

    def _power(self, base: sp.MatrixExpr, exponent: sp.Expr, i: sp.Expr, j: sp.Expr) -> sp.Expr:
        if base.rows == 1:
            return self.entry(base, _ZERO, _ZERO) ** exponent
        if not exponent.is_Integer or abs(exponent) > MAX_MATRIX_POWER:
            raise InputError(
                f"{self.what} holds the power {exponent} of {base}, of shape {shape_text(base)}, and only whole powers "
                f"up to {MAX_MATRIX_POWER} are read. For a power of each entry write HadamardPower, and for the size "
                "of a 1 × 1 product u write Abs(Trace(u))"
            )
        if exponent == -1:
            return self._inverse(base, i, j)
        factor = base if exponent > 0 else sp.Inverse(base)
        return self._chain([factor] * abs(int(exponent)), i, j) if exponent else _Same(i, j)

    def _inverse(self, matrix: sp.MatrixExpr, i: sp.Expr, j: sp.Expr) -> sp.Expr:
        if (written := _written(matrix)) is not None:
            written = written.applyfunc(self.scalar)
            if (determinant := written.det(method="berkowitz")) == 0:
                raise InputError(f"{self.what} holds the inverse of {matrix}, which is singular")
            return self.entry(written.adjugate(), i, j) / determinant
        if isinstance(matrix, sp.Transpose):
            return self._inverse(matrix.arg, j, i)
        if isinstance(matrix, sp.MatrixSymbol):
            return entries_of(sp.Inverse(matrix))[i, j]
        raise self._compound("inverse", matrix)

    def _determinant(self, matrix: sp.MatrixExpr) -> sp.Expr:
        if (written := _written(matrix)) is not None:
            return written.applyfunc(self.scalar).det(method="berkowitz")
        match matrix:
            case sp.MatrixSymbol():
                return determinant_of(matrix)
            case sp.Transpose():
                return self._determinant(matrix.arg)
            case sp.MatPow():
                return self._determinant(matrix.base) ** self.scalar(matrix.exp)
            case sp.Identity() | sp.DiagMatrix():
                inside, (k,) = self._indices(1)
                diagonal = inside.entry(matrix, k, k)
                return diagonal if diagonal == 1 else sp.Product(diagonal, (k, 0, matrix.rows - 1))
            case sp.MatMul() if all(part.is_square for part in matrix.args if isinstance(part, sp.MatrixExpr)):
                parts = (self._determinant(a) if a.is_Matrix else self.scalar(a) ** matrix.rows for a in matrix.args)
                return sp.Mul(*parts)
        raise self._compound("determinant", matrix)

    def _square(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        if _differ(*matrix.shape):
            raise InputError(f"{self.what} needs a square matrix where it has {matrix}, of shape {shape_text(matrix)}")
        return matrix

    def _mismatch(self, first: sp.MatrixExpr, second: sp.MatrixExpr) -> InputError:
        return InputError(
            f"the shapes in {self.what} disagree: {first} has shape {shape_text(first)}, "
            f"and {second} has shape {shape_text(second)}"
        )

    def _compound(self, kind: str, matrix: sp.MatrixExpr) -> InputError:
        return InputError(
            f"{self.what} holds the {kind} of {matrix}, of shape {shape_text(matrix)}, and only that of a MatrixSymbol "
            "is read. Write a Gaussian by its precision, as exp(-x.T*K*x/2), and with normalized=False leave out "
            "any factor that is free of the data"
        )


def _differ(first: sp.Expr | int, second: sp.Expr | int) -> bool:
    return bool(sp.expand(first - second) != 0)


def _written(matrix: sp.MatrixExpr) -> sp.ImmutableMatrix | None:
    """Its entries, if they are numbers or so few that its inverse is a short formula."""
    if isinstance(matrix, sp.MatrixBase) and (not matrix.free_symbols or matrix.rows <= 2 * MAX_EXPLICIT_ROWS):
        return matrix
    return matrix.as_explicit() if sp.S(matrix.rows).is_Integer and matrix.rows <= MAX_EXPLICIT_ROWS else None


def _lists(body: sp.Expr, index: sp.Symbol) -> bool:
    return any(entry.has(index) for entry in body.atoms(_Listed))


def _summed(body: sp.Expr, k: sp.Symbol, size: sp.Expr | int) -> sp.Expr:
    """The sum over a whole axis."""
    if size == 1 or _lists(body, k):
        return sp.Add(*(body.xreplace({k: sp.Integer(n)}) for n in range(size)))
    totals = []
    for term in _spread(body):
        picks, rest = sp.sift(sp.Mul.make_args(term), lambda factor: isinstance(factor, _Same), binary=True)
        if others := [other for pick in picks if k in pick.args for other in pick.args if other != k]:
            totals.append(term.xreplace({k: others[0]}))
        elif not term.has(k):
            totals.append(size * term)
        else:
            totals.append(sp.Mul(*picks) * SumAsWritten(sp.Mul(*rest), (k, 0, size - 1)))
    return sp.Add(*totals)


def _spread(term: sp.Expr) -> Iterator[sp.Expr]:
    """Multiplied out as far as it takes to make each entry of an identity a factor."""
    factors = sp.Mul.make_args(term)
    for n, factor in enumerate(factors):
        if factor.is_Add and factor.has(_Same):
            for part in factor.args:
                yield from _spread(sp.Mul(*factors[:n], part, *factors[n + 1 :]))
            return
    yield term
