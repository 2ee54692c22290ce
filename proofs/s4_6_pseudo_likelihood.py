"""Section 4.6: pseudo-likelihood, and Brook's lemma."""

from collections.abc import Iterator
from itertools import product
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Counterexample,
    Eq,
    Exact,
    Exhaustive,
    ForAll,
    In,  # noqa: F401  # saved notebooks import it from here
    Int,
    Integrable,
    Lemma,
    Model,
    NonNegative,
    Numeric,
    Positive,
    Scope,
    Section,
    Steps,
    Theorem,
    density,
    everywhere,
    functions,  # noqa: F401  # saved notebooks import it from here
    law,
    lemma,
    rules,
    table,
    unfold,
    vanishes,
    variables,  # noqa: F401  # saved notebooks import it from here
)
from mkc_symbolic.theory import lemma2_4_fibres as fibres

from . import components, hybrid_walk, single_changes
from . import small_spaces as small
from .blocks import A, B, Blocks, X, bit, coordinates, i, join, q, three_bits, x  # noqa: F401  # for saved notebooks
from .gaussian_noise import d
from .hybrid_walk import (
    P,
    Q,
    a,
    all_agree,
    b,
    between,
    entry,
    hybrid,
    is_a_product,
    q_has_unit_mass,
    q_is_positive,
    rest,  # noqa: F401  # saved notebooks import it from here
    shared,
    site,
    sites,
    walk,
    y,
)
from .s4_6_conditional_likelihood import composite_contraction, composite_objective, either_one
from .splitting import by_fibres
from .unnormalised import p, theta

section = Section(
    "Pseudo-likelihood",
    "§4.6",
    r"""
    Let the i-th operator forget the coordinate $x_i$ alone, and keep the others, $x_{\setminus i}$. The mean
    contraction then compares each coordinate's conditional given all the others, and the objective is Besag's
    pseudo-likelihood. It normalises over one coordinate at a time, however large the dimension d is.

    No single one of these operators is strict, but together they are. That is Brook's lemma: for a positive model, the
    one-coordinate conditionals determine the whole law.

    Below, $A_i$ is the range of $x_{\setminus i}$, and $B_i$ is that of $x_i$.
    """,
    notebook="s4_6_conditional",
)
section.misprint(
    r"""
    The divergence between the conditionals of $x_i$ is integrated as $\int p_i(x_i) \dots dx_i$. It depends on the
    other coordinates, so that formula has free variables left. It must be
    $\int p_{\setminus i}(x_{\setminus i}) \dots dx_{\setminus i}$, as [proved](s4_6_conditional.ipynb#pseudo.identity).
    """
)

before = KL(p(x), q(x), x, X)
contraction = before - sites.mean(site.after)
setting = [
    sites.each(sites.splitting),
    density(p(x), x, X),
    [q_is_positive, q_has_unit_mass],
    Integrable(before),
]


def lemma_2(one: Scope, general: Lemma) -> tuple[Theorem, Theorem]:
    split = by_fibres(one, sites.splitting, Int(p(x), x, X), Int(q(x), x, X), before)[-1]
    return one.use(general, sites.values(site)), split


def at_one_site(one: Scope) -> Theorem:
    chain_rule, split = lemma_2(one, fibres.chain_rule)
    return one.have(Eq(before - site.after, site.lost), by=[(1, chain_rule), (1, split)], why="Lemma 2")


@lemma("The mean contraction over single sites", Eq(contraction, sites.mean(site.lost)), setting)
def identity(s: Scope) -> Theorem:
    one = s.every(i, sites.indices)
    return s.calc(contraction).eq(s.goal.rhs, by=(1 / d, one.both_sides(at_one_site(one))), why="average over i").qed()


each_bit = Model("Three bits, forgetting one at a time", three_bits, **coordinates([bit] * 3, [2, 3], [1, 3], [1, 2]))
constant_bit = Model(
    "Data whose first bit is constant", each_bit, p=lambda x: law([[1, 2], [3, 4]], [[0, 0], [0, 0]])(*x)
)

section.claim(
    "pseudo.identity",
    "The singleton average contraction, with the weight corrected",
    r"""
    The mean contraction is the mean divergence between a site's conditionals, weighted by the marginal of the other
    sites. The paper prints the weight $p_i(x_i)$, the marginal of the site itself.
    """,
    identity,
    [Exact(each_bit), Exact(constant_bit), Numeric(either_one)],
)


@lemma("Zero contraction forces equal conditionals", all_agree, setting, premises=Eq(contraction, 0))
def zero_only_if_equal(s: Scope) -> Theorem:
    one = s.every(i, sites.indices)
    contracts, split = lemma_2(one, fibres.contracts)
    one.close(one.have(NonNegative(before - site.after), by=[(1, contracts), (1, split)], why="each site contracts"))
    vanishes(s, before - site.after, i, sites.indices, by=(d, Eq(contraction, 0)))
    one.have(Eq(site.before, site.after), by=[(1, Eq(before - site.after, 0)), (-1, split)], why="so each term is 0")
    agree = one.use(fibres.equality_case, sites.values(site))
    return one.close(one.accept(agree, why="the equality case of Lemma 2", shown=site.same_conditionals))


@lemma("Equal conditionals give zero contraction", Eq(contraction, 0), setting, premises=all_agree)
def zero_if_equal(s: Scope) -> Theorem:
    one = s.every(i, sites.indices)
    equal, split = lemma_2(one, fibres.equality_converse)
    each = one.have(Eq(before, site.after), by=[(1, equal), (1, split)], why="the equality case of Lemma 2")
    return s.calc(contraction).eq(0, by=(1 / d, one.both_sides(each)), why="average over i").qed()


same_bits = Model("Three bits, and q = p", each_bit, q=each_bit["p"])
one_row = Model(
    "Two bits, forgetting only the second, and data that are one row of q",
    **coordinates([bit, bit], [1]),
    p=lambda x: law([1, 2], [0, 0])(*x),
    q=lambda x: law([1, 2], [3, 1])(*x),
)

section.claim(
    "pseudo.zero_iff",
    "Zero iff all singleton conditionals agree",
    """
    For a positive model, the mean contraction is zero exactly when every coordinate has the same conditional under p
    and q, given any values of the others that the data reach. That forces p = q almost everywhere if X is the product
    of its coordinates, by [Brook's lemma](#pseudo.brook).
    """,
    [zero_only_if_equal, zero_if_equal],
    [Exact(same_bits), Exact(one_row)],
)

# Cross-multiplied, so that it also makes sense where a marginal is 0.
agree_everywhere = sites.each(everywhere(Eq(site.p * Q, site.q * P), a, A, b, B))
are_equal = ForAll(x, X, Eq(p(x), q(x)))
has_conditionals = sites.each(AlmostAll(a, A, Positive(P)))
copied_bits = Model(
    "Two bits that copy each other",
    **coordinates([bit, bit], [2], [1]),
    p=lambda x: law([1, 0], [0, 1])(*x),
    q=lambda x: law([1, 0], [0, 3])(*x),
)

section.refute(
    "pseudo.brook.as_printed",
    "Do equal one-coordinate conditionals always force p = q?",
    """
    Brook's lemma is quoted without its condition of positivity. If two bits always agree, each determines the other
    under both laws, so the conditionals say nothing about how often they are both 1. In the repair, the lines in z say
    that X is a product, in which one can walk from y to x by one coordinate at a time.
    """,
    printed=are_equal,
    supposing=[setting[0], [density(f(x), x, X) for f in (p, q)], has_conditionals, all_agree, Eq(contraction, 0)],
    evidence=[Counterexample(copied_bits, KL=before)],
    grade="omitted hypothesis",
    as_printed=r"""
    p_{i \setminus i}(\mathbf{x}_i \mid \mathbf{x}_{\setminus i})
    = q_{i \setminus i}(\mathbf{x}_i \mid \mathbf{x}_{\setminus i}) \text{ for all } i \text{ and } \mathbf{x}
    \quad \Longrightarrow \quad p(\mathbf{x}) = q_\theta(\mathbf{x}) \text{ (a.e.)}
    """,
)


def at_step(end: Expr) -> Expr:
    """The point that has x before coordinate i, y after it, and this end's own value there."""
    return between(shared, entry(i, end))


def conditional_at(end: Expr) -> Expr:
    return site.conditional("q").xreplace({a: shared, b: entry(i, end)})


def one_step_of(step: Scope) -> list[Theorem]:
    """The equations for the two ends of step i. It becomes known that q is positive at both."""
    for k, end in (i, x), (i - 1, y):
        step.fact(is_a_product[0], x, y, k)
        step.fact(rules.covers(step.fact(sites.splitting)).conclusion, shared, entry(i, end))
        for point in hybrid(k, x, y), at_step(end):
            step.close(step.fact(q_is_positive, point))
    return [step.fact(one, x, y, i) for one in walk[1]]


odds = conditional_at(x) / conditional_at(y)


@lemma(
    "The conditionals give the ratio of q at any two points",
    everywhere(Eq(log(q(x) / q(y)), Int(log(odds), i, sites.indices)), x, X, y, X),
    [setting[0], q_is_positive, sites.each(ForAll(a, A, Positive(Q))), is_a_product],
    premises=walk,
)
def factorisation(s: Scope) -> Theorem:
    to = s.every(x, X)
    start = to.every(y, X)
    step, height = start.every(i, sites.indices), log(q(hybrid(i - 1, x, y)))
    rise = log(q(hybrid(i, x, y)) / q(hybrid(i - 1, x, y)))
    each = (
        step.calc(rise)
        .eq(log(q(at_step(x)) / q(at_step(y))), by=one_step_of(step), why="the two points differ in coordinate i only")
        .eq(log(odds), why="divide above and below by the marginal of the other coordinates")
        .qed()
    )
    summed = step.both_sides(each)
    for scope, k in (start.every(i, Steps(1, d + 1)), i - 1), (start, 0), (start, d):
        positive = scope.fact(q_is_positive, scope.fact(is_a_product[0], x, y, k).conclusion.term)
        if scope is not start:
            scope.close(positive)
    telescoped = start.accept(rules.antidifference(unfold(height), i, sites.indices))
    total = (
        start.calc(log(q(x) / q(y)))
        .eq(log(q(hybrid(d, x, y)) / q(hybrid(0, x, y))), by=walk[0], why="the walk goes from y to x")
        .eq(Int(rise, i, sites.indices), by=(-1, telescoped), why="the sum telescopes")
        .eq(Int(log(odds), i, sites.indices), by=(1, summed), why="the calculation for each step")
        .qed()
    )
    return to.close(start.close(total))


@lemma(
    "Equal conditionals force p = q",
    are_equal,
    [setting[:3], sites.each(ForAll(a, A, Positive(Q))), is_a_product],
    premises=[walk, agree_everywhere],
)
def brook(s: Scope) -> Theorem:
    def ratio(point: Expr) -> Expr:
        return p(point) / q(point)

    to = s.every(x, X)
    start = to.every(y, X)
    step = start.every(i, sites.indices)
    mass, one_change, new, old = Q.xreplace({a: shared}), one_step_of(step), at_step(x), at_step(y)
    agree = [step.fact(agree_everywhere, i, shared, entry(i, end)) for end in (x, y)]
    unchanged = (
        step.calc(ratio(hybrid(i, x, y)))
        .eq(ratio(new), by=one_change, why="write out the point after step i")
        .eq(
            P.xreplace({a: shared}) / mass,
            by=(1 / (q(new) * mass), agree[0]),
            why="the conditionals agree at the new value of coordinate i",
        )
        .eq(ratio(old), by=(-1 / (q(old) * mass), agree[1]), why="and at its old value")
        .eq(ratio(hybrid(i - 1, x, y)), by=one_change, why="that is the point before")
        .qed()
    )
    start.fact(q_is_positive, start.fact(is_a_product[0], x, y, 0).conclusion.term)
    ends = start.accept(rules.telescope(step.close(unchanged)))
    same = start.have(Eq(ratio(x), ratio(y)), by=[ends, *walk[0]], why="go through all d steps")
    return to.close(
        to.have(
            Eq(p(x), q(x)), by=start.integrate(same, q(x) * q(y)), why="multiply by q(x) q(y), and integrate over y"
        )
    )


@lemma(
    "Zero contraction forces p = q almost everywhere",
    hybrid_walk.are_almost_equal,
    [setting, hybrid_walk.laws_on_a_product],
    premises=[hybrid_walk.has_coordinates, walk, Eq(contraction, 0)],
)
def zero_identifies(s: Scope) -> Theorem:
    s.accept(s.use(zero_only_if_equal), why="the contraction is zero", shown=all_agree)
    return s.accept(s.use(hybrid_walk.almost_everywhere), why="the lemma above", shown=s.goal)


def component_criterion() -> Iterator[tuple[object, bool]]:
    """On two bits, the contraction is zero exactly when p/q is constant along changes of one bit."""
    forget = [[[1, 0], [0, 1], [1, 0], [0, 1]], [[1, 0], [1, 0], [0, 1], [0, 1]]]
    graph = small.edges(4, lambda first, second: (first ^ second).bit_count() == 1)
    for data, model in product(small.laws(4, 2), repeat=2):
        if small.has_finite_divergence(data, model):
            kept = sum(small.divergence(small.pushed(data, rows), small.pushed(model, rows)) for rows in forget)
            is_zero = kept == 2 * small.divergence(data, model)
            yield (data, model), is_zero == small.ratio_is_constant_on_components(data, model, graph)


walking_bits = Model(
    "Three bits, and the walk that changes one at a time",
    same_bits,
    h=lambda i, x, y: x[:i] + y[i:],
    rest=lambda i, x, y: x[: i - 1] + y[i:],
    entry=lambda i, x: x[i - 1 : i],
)
bits_in_order = Model(
    "The same walk, with the bits before and after each site",
    walking_bits,
    L=lambda i: (bit,) * (i - 1),
    R=lambda i: (bit,) * (3 - i),
    pair=lambda i, u, v: (*u, *v),
    head=lambda i, x: x[: i - 1],
    tail=lambda i, x: x[i:],
)
numbered_bits = {"N": 4, "M": 2, "d": 2, "others": table([1, 2, 1, 2], [1, 1, 2, 2])}
three_corners = Model(
    "The states 00, 01, 10, 11, and p = q, which miss the last",
    **numbered_bits,
    p=law(1, 2, 3, 0),
    q=law(1, 2, 3, 0),
    root=2,
    n=2,
    route=lambda k: (2, 1, 3)[k],
    path=lambda x, k: (2, 1, min(x, 3))[k],
)
opposite_corners = Model(
    "The same states, and a model on 00 and 11",
    **numbered_bits,
    p=law(1, 0, 0, 0),
    q=law(1, 0, 0, 3),
    S=table(1, 0, 0, 0),
)
almost_everywhere = hybrid_walk.almost_everywhere, zero_identifies
edge_criterion = single_changes.level_if_zero, single_changes.zero_if_level
when_connected = single_changes.constant_on_components, single_changes.connected_is_strict
when_disconnected = single_changes.disconnected_is_not, *components.part_is_another_law

section.claim(
    "pseudo.brook",
    "Brook's lemma with positivity",
    r"""
    If q is positive on a whole product space and all the one-coordinate conditionals agree, then p = q. To see it, walk
    from a point y to a point x, and change one coordinate at a time. After i steps the walk is at

    $$z^{(i)} = (x_1, \dots, x_i, y_{i+1}, \dots, y_d).$$

    Each step multiplies q by a ratio of two conditionals, so the conditionals give q(x)/q(y). If p has the same
    conditionals, no step changes p/q. That ratio is then constant, and it is 1, since both laws have mass 1. We write
    $x_{<i}$ for the coordinates before the i-th, and $x_{>i}$ for those after it. The equation between the conditionals
    is multiplied out, so that it asks nothing where p has no mass.

    Zero contraction makes the conditionals agree only almost everywhere. That is enough, since for almost all x and y
    the walk avoids the exceptions. So if q is positive, zero contraction forces p = q almost everywhere, on ℝ^d as on
    any product, and p may have zeros.

    On a finite space, q may have zeros too, with p = 0 there. Join two states if they differ in one coordinate. The
    contraction is zero exactly when p/q is constant on each connected part of the support of q. It forces p = q exactly
    when there is one such part: otherwise it is also zero at q given a part S. In the lemmas on this case, the states
    and the values of $x_{\setminus i}$ are numbered, and $\gamma_x(k)$ is the k-th state on a path from one root to x.
    """,
    brook,
    [
        Exact(walking_bits, brook, factorisation),
        Exact(bits_in_order, *almost_everywhere),
        Exact(three_corners, *when_connected),
        Exact(opposite_corners, *edge_criterion, *when_disconnected),
        Exhaustive(component_criterion),
    ],
    further=[factorisation, *almost_everywhere, *edge_criterion, *when_connected, *when_disconnected],
    featured=[brook, factorisation],
)

pseudo_likelihood = composite_objective(sites, "The loss of forgetting one site at a time")

section.claim(
    "pseudo.objective",
    "Singleton marginalisations give pseudo-likelihood",
    "Up to a constant, the mean contraction is minus the expected log pseudo-likelihood, divided by d.",
    pseudo_likelihood,
    [Exact(each_bit, likelihood=sites.mean(sites.model.likelihood)), Numeric(either_one)],
    location="§4.6, §2",
)

(
    section.route("From single coordinates to pseudo-likelihood")
    .define(sites.model.image("p"), "The i-th operator integrates out coordinate i.", number="3")
    .minimise(composite_contraction(sites), theta, "Type III, over the d coordinates:", number="9")
    .by(pseudo_likelihood, "Each operator gives the conditional likelihood of its coordinate.")
    .sample(sites.model.p, *sites.model.whole)
    .estimate("Average over a sample from p. This is maximum pseudo-likelihood.")
    .define(
        [sites.model.conditional("q"), sites.model.marginal("q")], "Each conditional needs one integral, over $x_i$:"
    )
)

kernel = rules  # saved notebooks import it from here
