"""Lecture, 16.1.3: KL is convex in each argument."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, log

from mkc_symbolic.prove import (
    KL,
    Between,
    Counterexample,
    Delta,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    In,
    Int,
    Model,
    NonNegative,
    Positive,
    Scope,
    Section,
    Theorem,
    density,
    functions,
    law,
    lemma,
    log_bound,
    notation,
    rules,
    unfold,
    vanishes,
    variables,
)

from .finite_laws import X, p, q, three_states, x

section = Section(
    "Convexity",
    "Lecture §16.1.3, item 2",
    r"""
    KL lies below its chords, in either argument. For 0 < t < 1, and the mixture $p_t = (1 - t)\,p_0 + t\,p_1$,

    $$\mathrm{KL}(p_t \,\|\, q) \le (1 - t)\,\mathrm{KL}(p_0 \,\|\, q) + t\,\mathrm{KL}(p_1 \,\|\, q),$$

    and likewise for a mixture $q_t$ in the second place. That is what makes maximum entropy a problem with one
    solution and no false minima. In the first argument the convexity is strict. In the second it is strict only where
    p can see: moving mass between two states that p never visits changes nothing.
    """,
    notebook="lecture_convexity",
    source="lecture",
)

t, a, b, c, z = variables("t a b c z")
p0, p1, q0, q1 = functions("p_0 p_1 q_0 q_1")
between = In(t, Between(0, 1))
m = notation("m", "m", lambda: (1 - t) * a + t * b)()
chord, curve = (1 - t) * a * log(a / c) + t * b * log(b / c), m * log(m / c)
numbers = [between, NonNegative(a), NonNegative(b), Positive(c)]


def both_are_zero(s: Scope) -> list[Theorem]:
    """Where m = 0."""
    return [zero_part(s, a, 1 - t, t * b), zero_part(s, b, t, (1 - t) * a)]


def zero_part(s: Scope, part: Expr, weight: Expr, rest: Expr) -> Theorem:
    at_most = s.have(Ge(0, part), by=[(-1 / weight, Eq(m, 0)), (1 / weight, NonNegative(rest))])
    return s.accept(rules.antisymmetry(s.have(Ge(part, 0)), at_most))


@lemma("One term lies below its chord", Ge(chord, curve), numbers)
def term_is_convex(s: Scope) -> Theorem:
    some, none = s.given(Positive(m)), s.given(Eq(m, 0))
    tangents = [(1 - t, log_bound(some, a, m)), (t, log_bound(some, b, m))]
    either = s.cases(m, some.have(s.goal, by=tangents), none.have(s.goal, by=both_are_zero(none)))
    return s.accept(either, "log s ≤ s − 1 at s = m/a and at s = m/b; if m = 0, every term is 0", s.goal)


@lemma("It meets its chord only if its ends agree", Eq(a, b), numbers, premises=Eq(chord, curve))
def term_is_strictly_convex(s: Scope) -> Theorem:
    some, none = s.given(Positive(m)), s.given(Eq(m, 0))
    slack = unfold(a * log(a / m) - a + m)
    at_most = some.have(Ge(0, slack), by=[(t / (1 - t), log_bound(some, b, m)), (-1 / (1 - t), Eq(chord, curve))])
    tight = some.accept(rules.antisymmetry(some.have(Ge(slack, 0), by=(1, log_bound(some, a, m))), at_most))
    equal = some.have(s.goal, by=(1 / t, some.accept(rules.log_tight(S.One, a, unfold(m), tight))))
    either = s.cases(m, equal, none.have(s.goal, by=both_are_zero(none)))
    return s.accept(either, "log s = s − 1 only at s = 1", s.goal)


p_t = notation("p_t(#1)", "p_t(#1)", lambda x: (1 - t) * p0(x) + t * p1(x))(x)
p_chord, p_curve = (1 - t) * KL(p0(x), q(x), x, X) + t * KL(p1(x), q(x), x, X), KL(p_t, q(x), x, X)
two_data = [between, density(p0(x), x, X), density(p1(x), x, X), density(q(x), x, X, positive=True)]
at_x = {a: p0(x), b: p1(x), c: q(x)}


@lemma("KL is convex in p", Ge(p_chord, p_curve), two_data)
def convex_in_p(s: Scope) -> Theorem:
    state = s.every(x, X)
    return (
        s.calc(p_chord)
        .ge(
            p_curve,
            by=state.integrate(state.use(term_is_convex, at_x)),
            why="add up the lemma for one term over the states",
        )
        .qed()
    )


@lemma("KL meets its chord only if p₀ = p₁", ForAll(x, X, Eq(p0(x), p1(x))), two_data, premises=Eq(p_chord, p_curve))
def strictly_convex_in_p(s: Scope) -> Theorem:
    state, (above, below) = s.every(x, X), (unfold(side).xreplace(at_x) for side in (chord, curve))
    state.close(state.have(NonNegative(above - below), by=(1, state.use(term_is_convex, at_x))))
    vanishes(s, above - below, x, X, by=(1, Eq(p_chord, p_curve)))
    state.have(Eq(above, below), by=(1, Eq(above - below, 0)))
    equal = state.close(state.use(term_is_strictly_convex, at_x))
    return s.accept(equal, "no term is above its chord, so each one meets it")


two_ends = Model("Two laws, one with a zero", three_states, p_0=law(3, 2, 1), p_1=law(0, 1, 1), t=S(1) / 3)

section.claim(
    "lecture.kl.convex_p",
    "Strict convexity in the first argument",
    """
    Between two different laws p₀ and p₁, KL(·‖q) lies strictly below its chord. KL is a sum over the states, so we
    first look at one term, with the numbers a, b and c in place of p₀(x), p₁(x) and q(x).
    """,
    [term_is_convex, term_is_strictly_convex, convex_in_p, strictly_convex_in_p],
    [
        Exact(two_ends, convex_in_p),
        Exact(Model("Equal ends", two_ends, p_0=law(0, 1, 1)), strictly_convex_in_p),
        Exact(Model("One term", a=1, b=1, c=2, t=S(1) / 3), term_is_convex, term_is_strictly_convex),
    ],
)

q_t = notation("q_t(#1)", "q_t(#1)", lambda x: (1 - t) * q0(x) + t * q1(x))(x)
q_chord, q_curve = (1 - t) * KL(p(x), q0(x), x, X) + t * KL(p(x), q1(x), x, X), KL(p(x), q_t, x, X)
two_models = [between, density(p(x), x, X), [density(end(x), x, X, positive=True) for end in (q0, q1)]]
unseen = Model("p visits one state of three", K=3, p=law(1, 0, 0), q_0=law(4, 1, 3), q_1=law(4, 3, 1), t=S.Half)

q_gap = p(x) * (log(q_t) - (1 - t) * log(q0(x)) - t * log(q1(x)))
agree_under_p = ForAll(x, X, Eq(p(x) * q0(x), p(x) * q1(x)))


def tangents(state: Scope) -> list[tuple[Expr, Theorem]]:
    return [(weight * p(x) / q_t, log_bound(state, q_t, end(x))) for weight, end in ((1 - t, q0), (t, q1))]


@lemma("KL is convex in q", Ge(q_chord, q_curve), two_models)
def convex_in_q(s: Scope) -> Theorem:
    state = s.every(x, X)
    term = state.have(NonNegative(q_gap), by=tangents(state))
    return (
        s.calc(q_chord)
        .eq(
            q_curve - Int(p(x) * ((1 - t) * log(q0(x) / q_t) + t * log(q1(x) / q_t)), x, X),
            why="split each logarithm at q_t",
        )
        .ge(
            q_curve,
            by=(1, state.integrate(term)),
            why="log s ≤ s − 1 in both, so the bracket is at most q_t/q_t − 1 = 0",
        )
        .qed()
    )


@lemma("KL meets its chord only if q₀ = q₁ wherever p > 0", agree_under_p, two_models, premises=Eq(q_chord, q_curve))
def flat_only_if_unseen(s: Scope) -> Theorem:
    state = s.every(x, X)
    state.close(state.have(NonNegative(q_gap), by=tangents(state)))
    vanishes(s, q_gap, x, X, by=(1, Eq(q_chord, q_curve)))
    (weight, first), second = tangents(state)
    slack = unfold(weight * (first.conclusion.lhs - first.conclusion.rhs))
    at_most = state.have(Ge(0, slack), by=[second, (-1, Eq(q_gap, 0))])
    zero = state.accept(rules.antisymmetry(state.have(Ge(slack, 0), by=(weight, first)), at_most))
    tight = state.accept(rules.log_tight(unfold(weight), unfold(q_t), q0(x), zero))
    equal = state.have(agree_under_p.body, by=(-q_t / (t * (1 - t)), tight))
    return s.accept(state.close(equal), "log s = s − 1 only at s = 1")


@lemma("If they agree there, KL is flat", Eq(q_chord, q_curve), two_models, premises=agree_under_p)
def flat_if_unseen(s: Scope) -> Theorem:
    state, flat = s.every(x, X), Eq(p(x) * ((1 - t) * log(q0(x)) + t * log(q1(x))), p(x) * log(q_t))
    seen, missed = state.given(Positive(p(x))), state.given(Eq(p(x), 0))
    same = seen.have(Eq(q0(x), q1(x)), by=(1 / p(x), agree_under_p.body))
    term = state.cases(p(x), seen.have(flat, by=same), missed.have(flat, by=Eq(p(x), 0)))
    return s.calc(q_chord).eq(q_curve, by=(-1, state.integrate(term)), why="in each term p = 0 or q₀ = q₁").qed()


@lemma(
    "If p is zero at no state but z, the convexity is strict",
    ForAll(x, X, Eq(q0(x), q1(x))),
    [two_models, In(z, X), ForAll(x, X, Positive(p(x) + Delta(x, z)))],
    premises=Eq(q_chord, q_curve),
)
def strictly_convex_in_q(s: Scope) -> Theorem:
    s.use(flat_only_if_unseen)
    state, gap, cover = s.every(x, X), q0(x) - q1(x), p(x) + Delta(x, z)
    only_at_z = state.have(Eq(gap, Delta(x, z) * gap / cover), by=(1 / cover, agree_under_p.body))
    at_z = s.have(
        Eq(q0(z), q1(z)), by=(-p(z) - 1, state.both_sides(only_at_z)), why="they agree off z, and have equal masses"
    )
    squared = state.have(Eq(gap**2, Delta(x, z) * gap**2 / cover), by=(gap, only_at_z))
    squares = s.have(Eq(Int(gap**2, x, X), 0), by=[(1, state.both_sides(squared)), at_z])
    vanishes(s, gap**2, x, X, by=squares)
    zero = state.accept(rules.square_root(gap, state.fact(Eq(gap**2, 0))))
    return s.accept(state.close(state.have(Eq(q0(x), q1(x)), by=(1, zero))), "so they agree everywhere")


section.refute(
    "lecture.kl.convex_q.as_printed",
    "Is KL strictly convex in its second argument, for every p?",
    """
    The lecture calls KL strictly convex in each argument. In the second, that needs p to have at most one zero: it
    must be positive at every state but one, z.
    """,
    printed=Gt(q_chord, q_curve),
    supposing=[two_models, Positive(Int((q0(x) - q1(x)) ** 2, x, X))],
    evidence=[Counterexample(unseen)],
    grade="omitted hypothesis",
    as_printed=r"D_{\mathrm{KL}}(p \| q) \text{ is strictly convex, both in } p \text{ and in } q",
    repaired=strictly_convex_in_q,
)

one_zero = Model("p has one zero", unseen, p=law(1, 2, 0), z=3)

section.claim(
    "lecture.kl.convex_q",
    "Convexity in the second argument",
    """
    KL(p‖·) is always convex, and it is flat between q₀ and q₁ exactly when they agree wherever p > 0. Two different
    laws can do that only if p has two zeros. So the convexity is strict if, and only if, p has at most one.
    """,
    [convex_in_q, flat_only_if_unseen, flat_if_unseen, strictly_convex_in_q],
    [
        Exact(one_zero, convex_in_q),
        Exact(unseen, flat_only_if_unseen, flat_if_unseen),
        Exact(Model("Equal ends", one_zero, q_1=law(4, 1, 3)), strictly_convex_in_q),
    ],
)

kernel = rules  # saved notebooks import it from here
