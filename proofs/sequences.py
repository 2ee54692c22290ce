"""A sequence whose steps halve has a limit, which is the sum of its steps."""

from functools import cache

from sympy import Expr, S, log, oo

from mkc_symbolic.prove import (
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    Le,
    Lemma,
    NonNegative,
    Positive,
    Scope,
    Steps,
    Theorem,
    functions,
    lemma,
    log_bound,
    rules,
    variables,
)

from .finite_sums import add_up, combine
from .instances import Function

m, m0, a, C = variables("m m_0 a C")
(b,) = functions("b")
naturals, SIGNS = Steps(0, oo), (1, -1)


def halved(m: Expr) -> Expr:
    return 2**-m


def limit(term: Function) -> Expr:
    return term(S.Zero) + Int(term(m + 1) - term(m), m, naturals)


def geometric(s: Scope, scale: Expr) -> Theorem:
    """The sum of scale 2⁻ᵐ is twice the scale."""
    series = s.accept(rules.defining("geometric series", m, [S.Half], [0]))
    scaled = add_up(s.every(m, naturals), Int(scale * halved(m), m, naturals), [(scale, series.conclusion.lhs)])
    return combine(s, Eq(scaled.conclusion.lhs, 2 * scale), (1, scaled), (scale, series))


@lemma("Halving does not raise", NonNegative(1 - halved(m)), In(m, naturals))
def at_most_one(s: Scope) -> Theorem:
    return combine(s, s.goal, (halved(m), log_bound(s, 1, 2**m)), (halved(m) * log(2), s.fact(NonNegative(m))))


small = ForAll(m, naturals, Le(a, C * halved(m)))


@lemma("What lies below each C 2⁻ᵐ is at most 0", Le(a, 0), premises=small)
def archimedes(s: Scope) -> Theorem:
    above, zero, below = (s.given(case) for case in (Positive(a), Eq(a, 0), Positive(-a)))
    geometric(above, C)
    term, total = above.every(m, naturals), Int(a, m, naturals)
    add_up(term, Int(0, m, naturals), [])
    above.accept(rules.dominate(term.close(term.have(Ge(a, 0))), s.fact(small)))
    parts = above.accept(rules.cut(total, S.One, True))  # a convergent series of equal terms is its own tail
    first, tail = rules.write_out(Int(a, m, Steps(0, 0))), rules.shift(Int(a, m, Steps(1, oo)), S.One, 1)
    absurd = combine(above, s.goal, (1, parts), (1, first), (1, tail))
    return s.accept(rules.trichotomy(a, absurd, zero.have(s.goal, by=(-1, Eq(a, 0))), below.have(s.goal)))


def at_most_zero(term: Scope, excess: Expr, scale: Expr, *by: tuple[Expr | int, Theorem]) -> Theorem:
    """The ``excess`` is at most 0, since ``by`` these theorems it is at most scale 2⁻ᵐ for this scope's m."""
    term.close(combine(term, Le(excess, scale * halved(m)), *by))
    return term.lineage[-2].use(archimedes, {a: excess, C: scale})


step = b(m + 1) - b(m)
small_steps = {sign: ForAll(m, naturals, Le(sign * step, C * halved(m))) for sign in SIGNS}


@cache
def near_limit(sign: int) -> Lemma:
    statement = Le(sign * (limit(b) - b(m0)), 2 * C * halved(m0))

    @lemma("The limit is no further than the steps that are left", statement, In(m0, naturals), [*small_steps.values()])
    def proof(s: Scope) -> Theorem:
        term, whole, later = s.every(m, naturals), s.fact(In(m0, naturals)), Steps(m0, oo)
        bound, _ = geometric(s, C), geometric(s, -C)
        above = combine(term, Ge(step, -C * halved(m)), (1, term.fact(small_steps[-1], m)))
        s.accept(rules.dominate(term.close(above), s.fact(small_steps[1])))
        parts, _ = (s.accept(rules.cut(one, m0, True, whole)) for one in (Int(step, m, naturals), bound.conclusion.lhs))
        done = s.accept(rules.antidifference(b(m), m, Steps(0, m0 - 1), whole))
        rest = Int(C * halved(m), m, later)
        moved = rules.shift(rest, m0, 1, whole)
        scaled = add_up(term, moved.conclusion.rhs, [(halved(m0), bound.conclusion.lhs)])
        late = s.every(m, later)
        late.have(NonNegative(m), by=[(1, NonNegative(m - m0)), (1, NonNegative(m0))])
        room = C * halved(m) - sign * step
        split = add_up(late, Int(room, m, later), [(1, rest), (-sign, Int(step, m, later))])
        left = rules.monotone(late.close(combine(late, NonNegative(room), (1, late.fact(small_steps[sign], m)))))
        by = [(1, left), (-1, split), (-1, moved), (-1, scaled), (-halved(m0), bound), (-sign, parts), (-sign, done)]
        return combine(s, statement, *by)

    return proof
