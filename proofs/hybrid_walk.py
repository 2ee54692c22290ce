"""Brook's lemma for conditionals that agree only almost everywhere, as they do when the contraction is 0.

X is a product of d spaces. Seen from coordinate i, a point is the coordinates u before it, those v after it, and its
own value. The point h(i, x, y), shown as z^(i), takes its first i coordinates from x and the others from y.
"""

from sympy import Expr

from mkc_symbolic.prove import (
    AlmostAll,
    Eq,
    In,
    Int,
    Lemma,
    Named,
    Positive,
    Scope,
    Space,
    Splits,
    Steps,
    Theorem,
    density,
    everywhere,
    functions,
    lemma,
    notation,
    rules,
    unfold,
    variables,
)

from . import null_sets
from .blocks import A, B, Blocks, X, i, in_brackets, join, q, x
from .gaussian_noise import d
from .null_sets import exchanged, f, u, v
from .unnormalised import p

a, b = variables("x_∖i x_i")
sites = Blocks(d, a, b, (r"\setminus i", "∖i"), ("i", "i"))
site = sites.pair
P, Q = site.marginal("p"), site.marginal("q")
q_is_positive, q_has_unit_mass = density(q(x), x, X, positive=True)
all_agree = sites.each(site.same_conditionals)

y, c = variables("y y_i")
h, rest = functions("h rest")
entry = notation("{#2}_{#1}", "#2_#1", null_sets.entry)
head = notation("{#2}_{<#1}", "#2_<#1", null_sets.head)
tail = notation("{#2}_{>#1}", "#2_>#1", null_sets.tail)
pair = notation("#2, #3", "#2, #3", null_sets.pair)
shared = Named("#1, #2", "#1, #2", rest(i, x, y), head(i, x), tail(i, y))


def hybrid(k: Expr, x: Expr, y: Expr) -> Named:
    return Named("z^{(#1)}", "z^(#1)", h(k, x, y), k)


def between(others: Named, own: Expr) -> Named:
    """The point with this coordinate i, between the coordinates before it and those after it."""
    before, after = others.shown[-2:]
    return Named("#1, #2, #3", "#1, #2, #3", join(i, others, own), before, own, after)


is_a_product = [
    everywhere(In(hybrid(i, x, y), X), x, X, y, X, i, Steps(0, d)),
    everywhere(In(in_brackets(shared), A), x, X, y, X, i, sites.indices),
    everywhere(In(entry(i, x), B), x, X, i, sites.indices),
]
walk = [
    [everywhere(Eq(hybrid(k, x, y), end), x, X, y, X) for k, end in ((0, y), (d, x))],
    [
        everywhere(Eq(hybrid(k, x, y), in_brackets(between(shared, entry(i, end)))), x, X, y, X, i, sites.indices)
        for k, end in ((i - 1, y), (i, x))
    ],
]

L, R = Space("L", i), Space("R", i)
others_split = Splits(A, Int(Int(in_brackets(pair(i, u, v)), v, R), u, L))
read_back = [
    everywhere(Eq(read(i, in_brackets(between(pair(i, u, v), b))), part), u, L, v, R, b, B)
    for read, part in ((head, u), (tail, v), (entry, b))
]
others_of_step = Named(r"#1_{\setminus #2}", "#1_∖#2", shared.body, hybrid(i, x, y), i)
rest_is_mixed = everywhere(
    Eq(others_of_step, in_brackets(pair(i, head(i, x), tail(i, y)))), x, X, y, X, i, sites.indices
)
has_coordinates = [*map(sites.each, read_back), rest_is_mixed]


def crossed(first: Expr, second: Expr) -> Expr:
    return p(first) * q(second) - p(second) * q(first)


def change(a: Expr, b: Expr, c: Expr) -> Expr:
    """It is 0 if p/q stays the same when coordinate i goes from c to b."""
    return crossed(join(i, a, b), join(i, a, c))


def _at_site(s: Scope, general: Lemma, pattern: Expr, value: Expr) -> Theorem:
    spaces = {null_sets.A: A, null_sets.B: B, null_sets.L: L, null_sets.R: R}
    reads = null_sets.head(x), null_sets.tail(x), null_sets.entry(x)
    maps = {one: one.func(i, *one.args) for one in (join(a, b), null_sets.pair(u, v), *reads)}
    return s.use(general, spaces | maps | {pattern: value})


mixed_change = change(pair(i, head(i, x), tail(i, y)), entry(i, x), entry(i, y))


@lemma(
    "For almost all x and y, step i does not change p/q",
    AlmostAll(x, X, AlmostAll(y, X, Eq(mixed_change, 0))),
    [sites.splitting, others_split, q_is_positive, q_has_unit_mass, AlmostAll(a, A, Positive(Q))],
    premises=[read_back, site.same_conditionals],
)
def one_step(s: Scope) -> Theorem:
    exchanged(s, s.fact(site.same_conditionals), 0)
    own = s.almost_every(b, B)
    other = own.almost_every(c, B)
    kept, agree = other.almost_every(a, A), site.same_conditionals.body
    by = [(q(join(i, a, c)) / Q, agree.at(b)), (-q(join(i, a, b)) / Q, agree.at(c))]
    kept.close(kept.have(Eq(change(a, b, c), 0), by=by))
    in_factors = own.close(other.close(_at_site(other, null_sets.to_factors, f(a), change(a, b, c))))
    exchanged(s, in_factors, 1, 0, 2)  # from b, c, u, v to u, b, v, c: x gives the first two, and y the others
    left = s.almost_every(u, L)
    own = left.almost_every(b, B)
    (w,) = variables("w")
    for_y = _at_site(own, null_sets.from_factors, f(w, v, c), change(pair(i, u, v), b, c))
    exchanged(s, left.close(own.close(for_y)), 1, 0)
    start = s.almost_every(y, X)
    for_x = _at_site(start, null_sets.from_factors, f(u, v, b), change(pair(i, u, tail(i, y)), b, entry(i, y)))
    return exchanged(s, start.close(for_x), 0)


are_almost_equal = AlmostAll(x, X, Eq(p(x), q(x)))
laws_on_a_product = [
    [sites.each(sites.splitting), sites.each(others_split), is_a_product[0]],
    [density(p(x), x, X), q_is_positive, q_has_unit_mass],
]


@lemma(
    "Conditionals that agree almost everywhere force p = q almost everywhere",
    are_almost_equal,
    laws_on_a_product,
    premises=[has_coordinates, walk, all_agree],
)
def almost_everywhere(s: Scope) -> Theorem:
    def ratio(k: Expr) -> Expr:
        return p(hybrid(k, x, y)) / q(hybrid(k, x, y))

    one = s.every(i, sites.indices)
    one.accept(rules.reindex(one.fact(sites.splitting), q_has_unit_mass.lhs))
    why = "p/q is almost everywhere free of coordinate i, and the walk almost never meets a given null set"
    ends = (between(pair(i, head(i, x), tail(i, y)), entry(i, end)) for end in (x, y))
    no_change = AlmostAll(x, X, AlmostAll(y, X, Eq(crossed(*ends), 0)))
    exchanged(s, one.close(one.accept(one.use(one_step), why=why, shown=no_change)), 0, 1)
    to = s.almost_every(x, X)
    start = to.almost_every(y, X)
    step = start.every(i, sites.indices)
    for k in i, i - 1:
        step.fact(q_is_positive, step.fact(is_a_product[0], x, y, k).conclusion.term)
    points = [step.fact(equation, x, y, i) for equation in (*walk[1], rest_is_mixed)]
    unmoved = unfold(Eq(crossed(hybrid(i, x, y), hybrid(i - 1, x, y)), 0))
    same = step.accept(rules.algebra(unmoved, [(1, step.fact(Eq(mixed_change, 0)))], points))
    weight = 1 / (q(hybrid(i, x, y)) * q(hybrid(i - 1, x, y)))
    unchanged = step.have(Eq(ratio(i), ratio(i - 1)), by=(weight, same), why="that is step i of the walk from y to x")
    start.fact(q_is_positive, start.fact(is_a_product[0], x, y, 0).conclusion.term)
    telescoped = start.accept(rules.telescope(step.close(unchanged)))
    level = start.have(Eq(p(x) / q(x), p(y) / q(y)), by=[telescoped, *walk[0]], why="go through all d steps")
    return to.close(to.have(Eq(p(x), q(x)), by=start.integrate(level, q(x) * q(y)), why="both densities have mass 1"))
