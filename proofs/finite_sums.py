"""Small facts about finite sums and Kronecker's delta, and induction over a range of integers."""

from collections.abc import Callable, Sequence

from sympy import Add, Expr, S, Symbol

from mkc_symbolic.prove import (
    Delta,
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Scope,
    Steps,
    Theorem,
    functions,
    lemma,
    rules,
    unfold,
    variables,
)

from .finite_laws import X, x

a, b, z = variables("a b z")
(g,) = functions("g")
Weighted = tuple[Expr | int, Theorem]


def combine(s: Scope, goal: Proposition, *by: Weighted) -> Theorem:
    """A weighted sum of theorems, in which each sum is an atom: none is split, or replaced by its known value."""
    return s.accept(rules.algebra(unfold(goal), [(unfold(S(weight)), theorem) for weight, theorem in by]))


def add_up(point: Scope, total: Expr, pieces: Sequence[tuple[Expr | int, Expr]], *by: Weighted) -> Theorem:
    """A sum is a combination of other sums, since ``by`` these theorems its term is at this point."""
    parts = [(unfold(S(weight)), unfold(piece)) for weight, piece in pieces]
    term = Eq(unfold(total).at(point.var), Add(*(weight * piece.at(point.var) for weight, piece in parts)))
    return point.lineage[-2].accept(rules.linear(point.quantify(combine(point, term, *by)), parts))


@lemma("δ is 0 at different points", Eq(Delta(a, b), 0), NonZero(a - b))
def delta_apart(s: Scope) -> Theorem:
    picked = s.accept(rules.pick(x - b, x, s.fact(In(b, Points(b, a)))))
    written = s.accept(rules.write_out(picked.conclusion.lhs))
    return s.accept(rules.algebra(s.goal, [(1 / (a - b), picked), (-1 / (a - b), written)]))


def apart(s: Scope, first: Expr, second: Expr | int = 0) -> Theorem:
    """δ(first, second) = 0, where the two are known to differ."""
    return s.use(delta_apart, {a: first, b: second})


@lemma("δ is at most 1", NonNegative(1 - Delta(a, b)))
def delta_at_most_one(s: Scope) -> Theorem:
    above, below, same = s.given(Positive(a - b)), s.given(Positive(b - a)), s.given(Eq(a - b, 0))
    first, last = (case.have(s.goal, by=(-1, apart(case, a, b))) for case in (above, below))
    return s.accept(
        rules.trichotomy(a - b, first, same.have(s.goal, by=same.have(Eq(a, b), by=(1, Eq(a - b, 0)))), last)
    )


@lemma("No term exceeds the sum", Ge(Int(g(x), x, X), g(z)), [In(z, X), ForAll(x, X, NonNegative(g(x)))])
def term_below_sum(s: Scope) -> Theorem:
    state = s.every(x, X)
    return s.have(s.goal, by=(1, state.integrate(state.use(delta_at_most_one, {a: x, b: z}), g(x))))


@lemma("One of a and δ(a, 0) is 0", Eq(a * Delta(a, 0), 0), NonNegative(a))
def delta_kills(s: Scope) -> Theorem:
    some, none = s.given(Positive(a)), s.given(Eq(a, 0))
    return s.cases(a, some.have(s.goal, by=(a, apart(some, a))), none.have(s.goal, by=(Delta(a, 0), Eq(a, 0))))


@lemma("A divisor that is 1 in place of 0", Positive(a + Delta(a, 0)), NonNegative(a))
def safe_divisor(s: Scope) -> Theorem:
    some, none = s.given(Positive(a)), s.given(Eq(a, 0))
    return s.cases(a, some.have(s.goal), none.have(s.goal, by=Eq(a, 0)))


def induction(
    s: Scope, error: Callable[[Expr], Expr], k: Symbol, steps: Steps, step: Callable[[Scope], Theorem], *ends: Theorem
) -> Theorem:
    """A nonnegative ``error`` that is known to be 0 at the first of the ``steps`` is 0 after the last.

    ``step`` shows it at k + 1, in a scope where it is 0 at k. The memberships ``ends`` make the ends integers.
    """
    here, now, then = s.every(k, steps), Delta(error(k), 0), Delta(error(k + 1), 0)
    failed, holds = here.given(Positive(error(k))), here.given(Eq(error(k), 0))
    rises = NonNegative(then - now)
    if_failed = rules.algebra(rises, [(1, failed.fact(NonNegative(then))), (-1, apart(failed, error(k)))])
    if_holds = rules.algebra(rises, rewrites=[rules.assume(Eq(error(k), 0)), step(holds)])
    total = rules.monotone(here.quantify(rules.cases(error(k), if_failed, if_holds)))
    summed, last = rules.antidifference(now, k, steps, *ends), error(steps.hi + 1)
    reached = rules.algebra(
        Positive(Delta(last, 0)),
        [(1, s.fact(Positive(S.One))), (1, total), (-1, summed)],
        [s.fact(Eq(error(steps.lo), 0))],
    )
    s.accept(reached)
    return s.accept(rules.algebra(Eq(last, 0), [(1 / Delta(last, 0), s.use(delta_kills, {a: last}))]))
