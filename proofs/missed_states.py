"""On N states, a mixture is strict exactly when its noise misses at most one of them."""

from sympy import Expr

from mkc_symbolic.prove import (
    KL,
    Delta,
    Eq,
    ForAll,
    Gt,
    In,
    NonNegative,
    Positive,
    Scope,
    Theorem,
    density,
    lemma,
    or_one,
    rules,
    unfold,
    vanishes,
)
from mkc_symbolic.theory import lemma3_mixture as mixture
from mkc_symbolic.theory.lemma3_mixture import Mp, Mq, X, g, pi0, pi1

from . import components
from .components import are_equal, data, p, q, within_support
from .overlap_graph import a, b, two_states
from .paths import States, f, x
from .wide_noise import joint, label_is_nonnegative, label_is_zero_only_if, term

model = density(q(x), x, States, positive=True)
noise = [mixture.weights, density(g(x), x, States)]
nothing_lost, agree_under_noise = (
    one.xreplace({X: States}) for one in (mixture.nothing_lost, mixture.agree_under_noise)
)


@lemma("A point mass sees one value", ForAll(x, States, Eq(Delta(x, a) * (f(x) - f(a)), 0)), In(a, States))
def _sees_one_value(s: Scope) -> Theorem:
    term, point = s.goal.body.lhs, s.every(x, States)
    vanishes(s, term**2, x, States)
    return point.close(point.accept(rules.square_root(term, point.fact(Eq(term**2, 0)))))


def _at(point: Scope, state: Expr, value: Expr) -> Theorem:
    """δ(x, state) times a value at x is δ(x, state) times that value at the state."""
    return point.fact(point.use(_sees_one_value, {a: state, f(x): value}).conclusion, x)


# For strictness q may have zeros too, where p must be 0; the noise may be positive there.
before, after = KL(p(x), or_one(q(x)), x, States), KL(Mp, or_one(Mq), x, States)


@lemma(
    "A mixture whose noise misses at most the state a is strict on all pairs",
    are_equal,
    [
        [data, components.model, density(g(x), x, States), Positive(pi1), Positive(pi0)],
        [In(a, States), ForAll(x, States, Positive(g(x) + Delta(x, a)))],
    ],
    premises=[within_support, Eq(pi1 * before, after)],
)
def one_is_harmless(s: Scope) -> Theorem:
    point, gap = s.every(x, States), p(a) - q(a)
    point.close(point.have(NonNegative(joint - term), by=(1, label_is_nonnegative), why="Gibbs, for the label"))
    vanishes(s, joint - term, x, States, by=(1, Eq(pi1 * before, after)))
    point.have(Eq(joint, term), by=(1, Eq(joint - term, 0)), why="a nonnegative function with sum 0")
    point.accept(point.use(label_is_zero_only_if), why="Gibbs' equality case", shown=agree_under_noise.body)
    only_at_a = Eq(p(x), q(x) + Delta(x, a) * gap)
    at_a, elsewhere = point.given(Positive(Delta(x, a))), point.given(Eq(Delta(x, a), 0))
    elsewhere.have(Positive(g(x)), by=[Positive(g(x) + Delta(x, a)), Eq(Delta(x, a), 0)])
    cases = (
        at_a.have(only_at_a, by=(1 / Delta(x, a), _at(point, a, only_at_a.lhs - only_at_a.rhs))),
        elsewhere.have(only_at_a, by=[(1 / (pi0 * g(x)), agree_under_noise.body), Eq(Delta(x, a), 0)]),
    )
    each = point.accept(point.cases(Delta(x, a), *cases), why="there is noise at every other state")
    closed = s.have(Eq(gap, 0), by=(-1, point.both_sides(each)), why="both laws have mass 1")
    return point.close(point.have(are_equal.body, by=[(1, each), (Delta(x, a), closed)]))


# With two states that have no noise, the data may be the model with the mass of b moved to a.
is_moved = ForAll(x, States, Eq(p(x), q(x) + q(b) * (Delta(x, a) - Delta(x, b))))
both_missed = [Eq(pi0 * g(state), 0) for state in (a, b)]


@lemma("Moving the model's mass from b to a keeps mass 1", data[1], model, premises=[two_states, is_moved])
def moved_has_mass_one(s: Scope) -> Theorem:
    return s.calc(data[1].lhs).eq(1, by=is_moved, why="a gains what b loses").qed()


@lemma("That changes the model", Gt(p(a), q(a)), model, premises=[two_states, is_moved])
def moved_differs(s: Scope) -> Theorem:
    steps = s.calc(p(a)).eq(q(a) + q(b), by=[is_moved, two_states[2]], why="a and b are two states")
    return steps.gt(q(a), why="q is positive").qed()


@lemma(
    "If the noise misses both a and b, the mixture loses nothing of that change",
    nothing_lost,
    [model, noise],
    premises=[two_states, both_missed, is_moved],
)
def two_are_not(s: Scope) -> Theorem:
    point, rest = s.every(x, States), 1 - Delta(x, b)
    kept = point.fact(NonNegative(q(x) * rest**2 + q(b) * Delta(x, a)))
    by = [(1, is_moved.body), (1, kept), (1, _at(point, b, q(x))), (-q(x), _at(point, b, Delta(x, b)))]
    point.close(point.have(data[0].body, by=by))
    s.use(moved_has_mass_one)
    by = [(unfold(pi0) * g(x), is_moved.body)]
    for state, missed, weight in (a, both_missed[0], q(b)), (b, both_missed[1], -q(b)):
        by += [(weight * pi0, _at(point, state, g(x))), (weight * Delta(x, state), missed)]
    point.close(point.have(agree_under_noise.body, by=by, why="p and q differ only at a and b"))
    return s.accept(s.use(mixture.equality_converse, {X: States}), why="so nothing is lost", shown=nothing_lost)
