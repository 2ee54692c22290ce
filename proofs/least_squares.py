"""The normal equations of least squares always have a solution, for Gram and Schmidt's elimination finds one.

Row 0 is the function to fit, and rows 1 to d are the regressors. Step k takes from each row its projection on row
k + 1, or nothing if that row is 0 by then. R(k, i, ·) is row i after k steps, and W(k, i, ·) are its coefficients.
"""

from collections.abc import Callable

from sympy import Expr, S

from mkc_symbolic.prove import (
    Delta,
    Eq,
    ForAll,
    In,
    Indices,
    Int,
    MeasureSpace,
    NonNegative,
    Positive,
    Proposition,
    Scope,
    Steps,
    Theorem,
    everywhere,
    functions,
    lemma,
    notation,
    rules,
    sizes,
    unfold,
    vanishes,
    variables,
)

from . import finite_sums
from .finite_laws import X, i, q, x
from .finite_sums import Weighted, add_up, apart, combine, induction, safe_divisor
from .instances import Function

j, k, start, end = variables("j k k_0 k_1")
(d,) = sizes("d")
Y, C, R, W, f, V = functions("Y C R W f V")
regressors, rows, steps = Indices(d), Steps(0, d), Steps(0, d - 1)
Column = Callable[[Expr, Expr], Expr]  # an entry, by step and row


def roots_vanish(s: Scope, term: Expr, var: Expr, space: MeasureSpace) -> Theorem:
    """Each term is 0, where the sum of their squares is known to be."""
    squares = s.accept(
        rules.vanishing(s.fact(ForAll(var, space, NonNegative(term**2))), s.fact(Eq(Int(term**2, var, space), 0)))
    )
    point = s.every(var, space)
    return point.close(point.accept(rules.square_root(term, point.fact(squares.conclusion, var))))


def eliminates(row: Column, share: Expr) -> Proposition:
    return Eq(row(k + 1, i), row(k, i) - share * row(k, k + 1))


@lemma(
    "Elimination keeps a column of zeros",
    ForAll(i, rows, Eq(Y(end, i), 0)),
    [In(start, rows), In(end, rows), NonNegative(end - start)],
    [ForAll(i, rows, Eq(Y(start, i), 0)), everywhere(eliminates(Y, C(k, i)), k, Steps(start, end - 1), i, rows)],
)
def stays_zero(s: Scope) -> Theorem:
    def error(k: Expr) -> Expr:
        return Int(Y(k, i) ** 2, i, rows)

    def from_zeros(scope: Scope, k: Expr, zero: Callable[[Scope], Theorem]) -> Theorem:
        row = scope.every(i, rows)
        return scope.accept(rules.linear(row.close(row.have(Eq(Y(k, i) ** 2, 0), by=(Y(k, i), zero(row)))), []))

    def step(before: Scope) -> Theorem:
        zeros = roots_vanish(before, Y(k, i), i, rows).conclusion
        pivot = before.fact(zeros, is_step(before) + 1)
        by = [(1, eliminates(Y, C(k, i))), (1, zeros.body), (-C(k, i), pivot)]
        return from_zeros(before, k + 1, lambda row: row.have(Eq(Y(k + 1, i), 0), by=by))

    from_zeros(s, start, lambda row: row.fact(Eq(Y(start, i), 0)))
    induction(s, error, k, Steps(start, end - 1), step, s.fact(In(start, rows)), s.fact(In(end, rows)))
    return roots_vanish(s, Y(end, i), i, rows)


def is_step(s: Scope, first: Expr = start, last: Expr = end) -> Expr:
    """k, once it is known to be one of the steps, since it lies between two rows."""
    s.have(NonNegative(k), by=[(1, NonNegative(k - first)), (1, NonNegative(first))])
    s.have(NonNegative(d - 1 - k), by=[(1, NonNegative(last - 1 - k)), (1, NonNegative(d - last))])
    s.fact(In(k, steps))
    return k


def inner(first: Expr, second: Expr) -> Expr:
    return Int(q(x) * first * second, x, X)


def row_of(k: Expr, i: Expr) -> Expr:
    return R(k, i, x)


each_row_moves = everywhere(eliminates(row_of, C(k, i)), k, steps, i, rows, x, X)
off_the_pivot = everywhere(Eq(inner(R(k + 1, i, x), R(k, k + 1, x)), 0), k, steps, i, rows)


@lemma(
    "The last residual is orthogonal to each regressor",
    Eq(inner(R(d, 0, x), R(0, j, x)), 0),
    In(j, regressors),
    [each_row_moves, off_the_pivot],
)
def orthogonal(s: Scope) -> Theorem:
    def against(k: Expr, i: Expr) -> Expr:
        return inner(R(k, i, x), R(0, j, x))

    def removed(k: Expr, i: Expr) -> Expr:
        """What the steps took from row j is orthogonal to every row."""
        return against(k, i) - inner(R(k, i, x), R(k, j, x))

    def moved(row: Scope, k: Expr, i: Expr, other: Expr) -> Theorem:
        state, pieces = row.every(x, X), [(1, inner(R(k, i, x), other)), (-C(k, i), inner(R(k, k + 1, x), other))]
        return add_up(state, inner(R(k + 1, i, x), other), pieces, (q(x) * other, state.fact(each_row_moves, k, i, x)))

    def through(column: Column, first: Expr, last: Expr, by: Callable[[Scope], list[Weighted]]) -> Theorem:
        step = s.every(k, Steps(first, last - 1))
        is_step(step, first, last)
        row = step.every(i, rows)
        step.close(row.close(combine(row, eliminates(column, C(k, i)), *by(row))))
        return s.use(stays_zero, {Y(k, i): column(k, i), start: first, end: last})

    def keeps_removed(row: Scope) -> list[Weighted]:
        return [
            (1, moved(row, k, i, R(0, j, x))),
            (-1, moved(row, k, i, R(k, j, x))),
            (-1, moved(row, k, j, R(k + 1, i, x))),
            (C(k, j), row.fact(off_the_pivot, k, i)),
        ]

    before, row = through(removed, S.Zero, j - 1, keeps_removed).conclusion, s.every(i, rows)
    by: list[Weighted] = [
        (1, moved(row, j - 1, i, R(0, j, x))),
        (-1, moved(row, j - 1, i, R(j - 1, j, x))),
        (1, row.fact(off_the_pivot, j - 1, i)),
        (1, row.fact(before, i)),
        (-C(j - 1, i), row.fact(before, j)),
    ]
    row.close(combine(row, Eq(against(j, i), 0), *by))
    after = through(against, j, d, lambda row: [(1, moved(row, k, i, R(0, j, x)))])
    return s.fact(after.conclusion, 0)


first, second = functions("g_1 g_2")


def share_of(row: Expr, pivot: Expr) -> Expr:
    return inner(row, pivot) / (inner(pivot, pivot) + Delta(inner(pivot, pivot), 0))


weights = ForAll(x, X, NonNegative(q(x)))


@lemma(
    "The projection on a row that may be 0",
    Eq(inner(first(x), second(x)), share_of(first(x), second(x)) * inner(second(x), second(x))),
    weights,
)
def projects(s: Scope) -> Theorem:
    along, size = inner(first(x), second(x)), inner(second(x), second(x))
    s.use(safe_divisor, {finite_sums.a: size})
    some, none = s.given(Positive(size)), s.given(Eq(size, 0))
    zeros, state = vanishes(none, q(x) * second(x) ** 2, x, X), none.every(x, X)
    squared = combine(state, Eq((q(x) * second(x)) ** 2, 0), (q(x), state.fact(zeros.conclusion, x)))
    nothing = add_up(state, along, [], (first(x), state.accept(rules.square_root(q(x) * second(x), squared))))
    if_some = combine(some, s.goal, (along / (size + Delta(size, 0)), apart(some, size)))
    return s.cases(size, if_some, combine(none, s.goal, (Delta(size, 0) / (size + Delta(size, 0)), nothing)))


share = notation("c_{#1}(#2)", "c_#1(#2)", lambda k, i: share_of(R(k, i, x), R(k, k + 1, x)))


def elimination(target: Expr, regressor: Function) -> list[Proposition]:
    """The recursion that defines W and R, step by step. It asks nothing of the target or the regressors."""
    combination = Delta(i, 0) * target + Int(W(k, i, j) * regressor(j), j, regressors)
    return [
        everywhere(Eq(W(0, i, j), Delta(i, j)), i, rows, j, regressors),
        everywhere(Eq(R(k, i, x), combination), k, rows, i, rows, x, X),
        everywhere(eliminates(lambda k, i: W(k, i, j), share(k, i)), k, steps, i, rows, j, regressors),
    ]


at_first, combined, recursion = elimination(f(x), lambda j: V(j, x))


@lemma(
    "Elimination solves the normal equations",
    ForAll(j, regressors, Eq(inner(R(d, 0, x), V(j, x)), 0)),
    weights,
    [at_first, combined, recursion],
)
def normal_equations(s: Scope) -> Theorem:
    def mixed(k: Expr, i: Expr) -> Expr:
        return Int(W(k, i, j) * V(j, x), j, regressors)

    step, pivot = s.every(k, steps), R(k, k + 1, x)
    row, c = step.every(i, rows), unfold(share(k, i))
    step.use(safe_divisor, {finite_sums.a: inner(pivot, pivot)})
    state = row.every(x, X)
    column = state.every(j, regressors)
    pieces = [(1, mixed(k, i)), (-c, mixed(k, k + 1))]
    summed = add_up(column, mixed(k + 1, i), pieces, (V(j, x), column.fact(recursion, k, i, j)))
    by = [(weight, state.fact(combined, *at, x)) for weight, at in ((1, (k + 1, i)), (-1, (k, i)), (c, (k, k + 1)))]
    moves = combine(state, eliminates(row_of, c), *by, (1, summed), (c * f(x), apart(step, k + 1)))
    step.close(row.close(state.close(moves)))
    pieces = [(1, inner(R(k, i, x), pivot)), (-c, inner(pivot, pivot))]
    left = add_up(state, inner(R(k + 1, i, x), pivot), pieces, (q(x) * pivot, moves))
    projected = row.use(projects, {first(x): R(k, i, x), second(x): pivot})
    step.close(row.close(combine(row, off_the_pivot.body.body, (1, left), (1, projected))))

    one = s.every(j, regressors)
    state, (other,) = one.every(x, X), variables("l")
    column, picked = (
        state.every(other, regressors),
        state.accept(rules.pick(V(other, x), other, one.fact(In(j, regressors)))),
    )
    initial = add_up(
        column,
        mixed(0, i).xreplace({i: j}),
        [(1, picked.conclusion.lhs)],
        (V(other, x), column.fact(at_first, j, other)),
    )
    by = [(1, state.fact(combined, 0, j, x)), (1, initial), (1, picked), (f(x), apart(one, j))]
    same = combine(state, Eq(R(0, j, x), V(j, x)), *by)
    total = add_up(state, inner(R(d, 0, x), R(0, j, x)), [(1, s.goal.body.lhs)], (q(x) * R(d, 0, x), same))
    return one.close(combine(one, s.goal.body, (1, one.use(orthogonal, {C(k, i): c})), (-1, total)))
