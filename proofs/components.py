"""Two laws on N states whose ratio no edge of a graph changes. They must be equal just when the graph is connected.

Both laws may have zeros. Only the part of the graph on the support of q counts.
"""

from sympy import Expr

from mkc_symbolic.prove import (
    Delta,
    Eq,
    ForAll,
    Gt,
    In,
    Int,
    Lemma,
    NonNegative,
    Positive,
    Proposition,
    Scope,
    Theorem,
    density,
    functions,
    lemma,
    no_delta,
    notation,
    or_one,
    variables,
)

from .instances import Function
from .paths import States, along, are_paths, e, is_a_path, on_each_pair, path, route, steps, x, z

p, q, S = functions("p q S")
(root,) = variables("root")

data, model = density(p(x), x, States), density(q(x), x, States)
within_support = ForAll(x, States, Eq(p(x) * Delta(q(x), 0), 0))
are_equal = ForAll(x, States, Eq(p(x), q(x)))


def crossed(x: Expr, z: Expr, q: Function = q) -> Expr:
    """It is 0 if p/q is the same at x and z, and also if q misses either."""
    return p(x) * q(z) - p(z) * q(x)


def is_level(weight: Function, q: Function = q) -> Proposition:
    """No edge changes p/q."""
    return on_each_pair(weight(x, z) * crossed(x, z, q))


def on_support(weight: Function, q: Function = q) -> Function:
    return lambda x, z: q(x) * q(z) * weight(x, z)


def in_graph(s: Scope, general: Lemma, weight: Function, model: Function = q) -> Theorem:
    """A lemma of this file, for these weights."""
    return s.use(general, {e(x, z): weight(x, z), q(x): model(x)})


same_ratio_at_ends = Eq(crossed(route(steps), route(0)), 0)


@lemma(
    "The ratio is constant on each component",
    same_ratio_at_ends,
    [model[0], is_a_path(route, on_support(e))],
    premises=[within_support, is_level(e)],
)
def constant_on_components(s: Scope) -> Theorem:
    def ratio(state: Expr) -> Expr:
        return p(state) / or_one(q(state))

    def restored(scope: Scope, first: Expr, second: Expr, weight: Expr | int) -> list[tuple[Expr, Theorem]]:
        """By these, ``crossed`` differs from q q times the difference of the ratios."""
        terms = (first, weight * q(second)), (second, -weight * q(first))
        return [(factor / or_one(q(one)), scope.fact(within_support, one)) for one, factor in terms]

    first = s.every(x, States)
    pair, change = first.every(z, States), on_support(e)(x, z) * (ratio(x) - ratio(z))
    edge = pair.fact(is_level(e), x, z)
    first.close(pair.close(pair.have(Eq(change, 0), by=[(1, edge), *restored(pair, x, z, -e(x, z))])))
    ends, last, start = along(s, route, on_support(e), ratio), route(steps), route(0)
    return s.have(same_ratio_at_ends, by=[(q(last) * q(start), ends), *restored(s, last, start, 1)])


def is_connected(weight: Function, q: Function = q) -> list[Proposition]:
    """A path leads from the root to each state of the support of q, within it. Other states' paths end anywhere."""
    return [
        In(root, States),
        Positive(q(root)),
        *are_paths(on_support(weight, q)),
        ForAll(x, States, Eq(path(x, 0), root)),
        ForAll(x, States, Eq(q(x) * (path(x, steps) - x), 0)),
    ]


@lemma(
    "On a connected support the laws are equal",
    are_equal,
    [data, model],
    premises=[within_support, is_level(e), is_connected(e)],
)
def connected_forces_equality(s: Scope) -> Theorem:
    *_, starts, arrives = is_connected(e)
    point, same = s.every(x, States), Eq(crossed(x, root), 0)
    ends = point.use(constant_on_components, {route(z): path(x, z)})
    inside, outside = point.given(Positive(q(x))), point.given(Eq(q(x), 0))
    arrived = inside.have(Eq(path(x, steps), x), by=(1 / q(x), arrives.body))
    each = point.cases(
        q(x),
        inside.have(same, by=[(1, ends), arrived, starts.body]),
        outside.have(same, by=[(q(root), within_support.body), Eq(q(x), 0)]),
    )
    at_root = s.have(Eq(p(root), q(root)), by=(-1, point.integrate(each)))
    return point.close(point.have(are_equal.body, by=[(1 / q(root), each), (q(x) / q(root), at_root)]))


# A support that is not connected has a part S which no edge leaves. For the data, take q given S.
def share(q: Function = q) -> Expr:
    return notation("q(S)", "q(S)", lambda: Int(S(x) * q(x), x, States))()


def is_given_a_part(q: Function = q) -> list[Proposition]:
    """S is the indicator of a set that has some of the mass of q, but not all; and p is q given that set."""
    return [
        ForAll(x, States, Eq(S(x) ** 2, S(x))),
        Positive(share(q)),
        Positive(1 - share(q)),
        ForAll(x, States, Eq(p(x), S(x) * q(x) / share(q))),
    ]


def no_edge_leaves(weight: Function, q: Function = q) -> Proposition:
    return on_each_pair(on_support(weight, q)(x, z) * (S(x) - S(z)))


is_indicator, *_, is_conditioned = is_given_a_part()


@lemma("The model, given a set S of states, has mass 1", data[1], model, premises=is_given_a_part())
def part_has_mass_one(s: Scope) -> Theorem:
    return s.calc(data[1].lhs).eq(1, by=is_conditioned, why="the divisor is the mass of S").qed()


@lemma("It is not the model", Gt(Int(S(x) * p(x), x, States), share()), model, premises=is_given_a_part())
def part_differs(s: Scope) -> Theorem:
    point = s.every(x, States)
    kept = point.have(Eq(S(x) * p(x), p(x)), by=[(q(x) / share(), is_indicator.body), is_conditioned.body])
    return (
        s.calc(s.goal.lhs)
        .eq(1, by=[(1, point.both_sides(kept)), (1, part_has_mass_one)], why="all its mass is in S")
        .gt(share(), why="and that of q is not")
        .qed()
    )


part_is_another_law = part_has_mass_one, part_differs


@lemma("It is nonnegative", data[0], model, premises=is_given_a_part())
def _part_is_nonnegative(s: Scope) -> Theorem:
    point, weight = s.every(x, States), q(x) / share()
    square = point.fact(NonNegative(S(x) ** 2))
    by = [(1, is_conditioned.body), (-weight, is_indicator.body), (weight, square)]
    return point.close(point.have(data[0].body, by=by))


@lemma("It is 0 wherever the model is", within_support, model, premises=is_given_a_part())
def _part_is_within_support(s: Scope) -> Theorem:
    point = s.every(x, States)
    inside, outside = point.given(Positive(q(x))), point.given(Eq(q(x), 0))
    cases = (
        inside.have(within_support.body, by=inside.accept(no_delta(q(x)))),
        outside.have(within_support.body, by=[is_conditioned.body, Eq(q(x), 0)]),
    )
    return point.close(point.cases(q(x), *cases))


@lemma("No edge changes its ratio", is_level(e), model, premises=[is_given_a_part(), no_edge_leaves(e)])
def _part_is_level(s: Scope) -> Theorem:
    first = s.every(x, States)
    pair = first.every(z, States)
    by = [(1 / share(), pair.fact(no_edge_leaves(e), x, z)), is_conditioned]
    return first.close(pair.close(pair.have(Eq(e(x, z) * crossed(x, z), 0), by=by)))


def part_is_unseen(s: Scope, weight: Function, model: Function = q) -> Theorem:
    """The model, given a set that no edge leaves, is a law within its support whose ratio to it no edge changes."""
    for general in _part_is_nonnegative, part_has_mass_one, _part_is_within_support:
        in_graph(s, general, weight, model)
    level = in_graph(s, _part_is_level, weight, model)
    return s.accept(level, why="p/q is constant on S and off it, and no edge leaves S", shown=is_level(weight, model))
