"""Statements that hold almost everywhere, carried between a product and its factors.

A is the product of L and R, and X that of A and B.
"""

from mkc_symbolic.prove import (
    AlmostAll,
    Eq,
    ForAll,
    Int,
    Integrable,
    NonNegative,
    Positive,
    Scope,
    Space,
    Splits,
    Theorem,
    everywhere,
    functions,
    lemma,
    rules,
    sandwich,
    vanishes,
    variables,
)

X, A, B, L, R = map(Space, "XABLR")
x, a, b, u, v = variables("x a b u v")
f, q, join, pair, head, tail, entry = functions("f q join pair head tail entry")

a_splits, x_splits = Splits(A, Int(Int(pair(u, v), v, R), u, L)), Splits(X, Int(Int(join(a, b), b, B), a, A))
point = join(pair(u, v), b)
read_back = [everywhere(Eq(read(point), part), u, L, v, R, b, B) for read, part in ((head, u), (tail, v), (entry, b))]


def exchanged(s: Scope, theorem: Theorem, *depths: int) -> Theorem:
    """For each depth in turn, exchange the quantifier there with the next one in. The outermost has depth 0."""
    for depth in depths:
        outer = s.learn(theorem).conclusion
        inside = s.under(outer.space, almost=True)
        if depth:
            theorem = inside.close(exchanged(inside, inside.fact(outer.at(inside.var)), depth - 1))
        else:
            theorem = s.accept(rules.exchange(theorem))
    return theorem


@lemma(
    "What is 0 almost everywhere on a product is so at almost all pairs",
    AlmostAll(u, L, AlmostAll(v, R, Eq(f(pair(u, v)), 0))),
    a_splits,
    premises=AlmostAll(a, A, Eq(f(a), 0)),
)
def to_factors(s: Scope) -> Theorem:
    whole, square = s.almost_every(a, A), f(pair(u, v)) ** 2
    zero = whole.integrate(whole.have(Eq(f(a) ** 2, 0), by=Eq(f(a), 0)))
    split = s.accept(rules.reindex(s.fact(a_splits), zero.conclusion.lhs))
    s.accept(rules.algebra(Eq(split.conclusion.rhs, 0), [(1, zero), (-1, split)]))
    vanishes(s, Int(square, v, R), u, L)
    left = s.almost_every(u, L)
    vanishes(left, square, v, R)
    both = left.almost_every(v, R)
    return left.close(both.close(both.accept(rules.square_root(f(pair(u, v)), both.fact(Eq(square, 0))))))


value = f(head(x), tail(x), entry(x))


@lemma(
    "What is 0 for almost all coordinates is so at almost all points",
    AlmostAll(x, X, Eq(value, 0)),
    [a_splits, x_splits, ForAll(x, X, Positive(q(x))), Integrable(Int(q(x), x, X))],
    premises=[read_back, AlmostAll(u, L, AlmostAll(v, R, AlmostAll(b, B, Eq(f(u, v, b), 0))))],
)
def from_factors(s: Scope) -> Theorem:
    # Only an integral that converges may be split, and q bounds this one.
    whole, size = s.almost_every(x, X), q(x) * value**2 / (1 + value**2)
    sandwich(whole, 0 * size, size, q(x), above=(1, NonNegative(q(x) / (1 + value**2))))
    once = s.accept(rules.reindex(s.fact(x_splits), Int(size, x, X)))
    twice = s.accept(rules.reindex(s.fact(a_splits), once.conclusion.rhs))
    left = s.almost_every(u, L)
    right = left.almost_every(v, R)
    last = right.almost_every(b, B)
    known = last.have(Eq(value.xreplace({x: point}), 0), by=[(1, Eq(f(u, v, b), 0)), *read_back])
    nothing = last.have(Eq(size.xreplace({x: point}), 0), by=known)
    zero = left.integrate(right.integrate(last.integrate(nothing)))
    s.accept(rules.algebra(Eq(Int(size, x, X), 0), [(1, once), (1, twice), (1, zero)]))
    vanishes(s, size, x, X)
    square = whole.have(Eq(value**2, 0), by=((1 + value**2) / q(x), Eq(size, 0)))
    return whole.close(whole.accept(rules.square_root(value, square)))
