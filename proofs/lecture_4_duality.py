"""Lecture, 16.2.2: Lagrangian duality."""

from collections.abc import Callable
from typing import Any

from sympy import Expr, S

from mkc_symbolic.prove import (
    Between,
    BothSides,
    Citation,
    Delta,
    Deriv,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Le,
    Line,
    Lt,
    MeasureSpace,
    Model,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Scope,
    Section,
    Smooth,
    Space,
    Steps,
    Theorem,
    everywhere,
    functions,
    lemma,
    notation,
    rules,
    sizes,
    table,
    unfold,
    vanishes,
    variables,
)

from . import separation, slopes
from .finite_sums import Weighted, apart, combine
from .separation import SEPARATION

section = Section(
    "Lagrangian duality",
    "Lecture §16.2.2",
    r"""
    The *primal problem* is to minimise f over a domain D, under m inequalities and n equations. A point that meets
    them is *feasible*.

    $$p^* = \inf_{x \in D} f(x) \quad \text{subject to} \quad f_j(x) \le 0, \quad g_k(x) = 0.$$

    The *Lagrangian* replaces each constraint by a price, or multiplier, $\lambda_j \ge 0$ or $\nu_k$:

    $$\mathcal{L}(x, \lambda, \nu) = f(x) + \sum_{j=1}^{m} \lambda_j f_j(x) + \sum_{k=1}^{n} \nu_k g_k(x).$$

    If the prices are set after x, they enforce the constraints. If they are set before, the least value is the *dual
    function* g, and the *dual problem* is to make it greatest:

    $$g(\lambda, \nu) = \inf_{x \in D} \mathcal{L}(x, \lambda, \nu), \qquad
    d^* = \sup_{\lambda \ge 0,\, \nu} g(\lambda, \nu). \qquad \text{(16.10)}$$

    The kernel has no inf or sup, so it does not check these formulas as they stand. An infimum is the greatest lower
    bound: g(λ, ν) ≥ γ means that 𝓛(x, λ, ν) ≥ γ for all x. Each claim says how its lemmas express it in such terms.
    The code calls the constraints F and G.
    """,
    notebook="lecture_duality",
    source="lecture",
)

x, j, k, t, B, gamma, gamma0, gamma1, j0, k0 = variables("x j k t B gamma gamma_0 gamma_1 j_0 k_0")
m, n = sizes("m n")
f, F, G, lam, nu, lam0, lam1, nu0, nu1 = functions("f F G lambda nu lambda_0 lambda_1 nu_0 nu_1")
lam_j, nu_k = notation(r"\lambda_{#1}", "λ_#1", lam)(j), notation(r"\nu_{#1}", "ν_#1", nu)(k)
D, inequalities, equations = Space("D"), Indices(m), Indices(n)
f_j, g_k = notation("f_{#1}(#2)", "f_#1(#2)", F), notation("g_{#1}(#2)", "g_#1(#2)", G)


def priced(x: Expr, lam: Expr, nu: Expr) -> Expr:
    sums = Int(lam * f_j(j, x), j, inequalities), Int(nu * g_k(k, x), k, equations)
    return f(x) + sum(one for one in sums if one.body != 0)


def is_feasible(x: Expr) -> list[Proposition]:
    return [ForAll(j, inequalities, Le(f_j(j, x), 0)), ForAll(k, equations, Eq(g_k(k, x), 0))]


def lagrangian(lam: Expr, nu: Expr) -> Callable[[Expr], Expr]:
    """𝓛 at these prices. Each is 0, or notation for an entry of a vector, whose name is all before the index."""

    def names(template: str) -> str:
        return ", ".join(getattr(price, template).rpartition("_")[0] if price else "0" for price in (lam, nu))

    templates = rf"\mathcal{{L}}(#1, {names('latex_template')})", f"𝓛(#1, {names('text_template')})"
    return notation(*templates, lambda x: priced(x, lam, nu))


def marked(mark: str, lam: Expr, nu: Expr) -> tuple[Expr, Expr]:
    """Other prices than λ and ν, told apart by a mark above them."""
    return (
        notation(rf"\lambda^{{{mark}}}_{{#1}}", f"λ^{mark}_#1", lambda _: lam)(j) if lam else lam,
        notation(rf"\nu^{{{mark}}}_{{#1}}", f"ν^{mark}_#1", lambda _: nu)(k) if nu else nu,
    )


def bounds_below(bound: Expr, lam: Expr = lam_j, nu: Expr = nu_k, domain: MeasureSpace = D) -> Proposition:
    return ForAll(x, domain, Ge(lagrangian(lam, nu)(x), bound))


L = lagrangian(lam_j, nu_k)
prices = ForAll(j, inequalities, NonNegative(lam_j))


def price_terms(s: Scope, x: Expr) -> list[Theorem]:
    """At a feasible point the inequalities take something off, and the equations add nothing."""
    one, other = s.every(j, inequalities), s.every(k, equations)
    return [
        one.integrate(one.fact(NonNegative(-f_j(j, x))), lam(j)),
        other.integrate(other.fact(Eq(g_k(k, x), 0)), nu(k)),
    ]


@lemma("At a feasible point no prices raise f", Le(L(x), f(x)), prices, premises=is_feasible(x))
def no_penalty(s: Scope) -> Theorem:
    below, nothing = price_terms(s, x)
    return (
        s.calc(L(x))
        .le(f(x), by=[(1, below), (-1, nothing)], why="each λ_j f_j(x) is at most 0, and each g_k(x) is 0")
        .qed()
    )


overshoot = notation("w", "w", lambda: 1 + (B - f(x)) ** 2)()


def passes_the_bound(s: Scope) -> Theorem:
    square = s.fact(Positive((B - f(x) - S.Half) ** 2 + S(3) / 4))
    return (
        s.calc(s.goal.lhs)
        .eq(f(x) + overshoot, why="only the broken constraint has a price, and its term is w")
        .gt(B, by=(1, square), why="w > B − f(x), since 1 + s² > s for every s")
        .qed()
    )


broken_inequality = lemma(
    "A broken inequality can be priced above any bound B",
    Gt(lagrangian(*marked("B", Delta(j, j0) * overshoot / f_j(j0, x), 0))(x), B),
    [In(j0, inequalities), Positive(f_j(j0, x))],
)(passes_the_bound)
broken_equation = lemma(
    "So can a broken equation",
    Gt(lagrangian(*marked("B", 0, Delta(k, k0) * overshoot / g_k(k0, x)))(x), B),
    [In(k0, equations), NonZero(g_k(k0, x))],
)(passes_the_bound)

# Minimise a² + b² subject to a ≥ 2 and a + b = 3: the solution is (2, 1), with the value 5.
corner = Model(
    "The nearest point of a half-line to the origin",
    D=(Line, Line),
    m=1,
    n=1,
    f=lambda x: x[0] ** 2 + x[1] ** 2,
    F=lambda j, x: 2 - x[0],
    G=lambda k, x: x[0] + x[1] - 3,
    x=(3, 0),
    nu=table(-2),
    **{"lambda": table(2)},
)

section.claim(
    "lecture.duality.penalty",
    "The supremum of the Lagrangian encodes the constraints",
    r"""
    An opponent who sets the prices after seeing x can punish any broken constraint without limit:

    $$\sup_{\lambda \ge 0,\, \nu} \mathcal{L}(x, \lambda, \nu) =
    \begin{cases} f(x) & \text{if } x \text{ is feasible,} \\ +\infty & \text{if it is not.} \end{cases}
    \qquad \text{(16.7)}$$

    So the constrained problem is an unconstrained one:

    $$p^* = \inf_{x \in D}\, \sup_{\lambda \ge 0,\, \nu} \mathcal{L}(x, \lambda, \nu). \qquad \text{(16.8)}$$

    The first lemma is the first case: no prices give more than f(x), which zero prices give. The other two are the
    second case: for every bound B there are prices, $\lambda^B \ge 0$ or $\nu^B$, at which 𝓛 > B. They charge for the
    broken constraint alone, and charge an amount w that is positive and above B − f(x).
    """,
    [no_penalty, broken_inequality, broken_equation],
    [
        Exact(corner, no_penalty),
        Exact(Model("The origin", corner, x=(0, 0), j_0=1, k_0=1, B=100), broken_inequality, broken_equation),
    ],
    location="Lecture §16.2.2, Eq. 16.7-16.8",
)

at_0, at_1 = marked("(0)", lam0(j), nu0(k)), marked("(1)", lam1(j), nu1(k))
at_t = marked("(t)", *((1 - t) * first + t * second for first, second in zip(at_0, at_1, strict=True)))
ends = [bounds_below(gamma0, *at_0), bounds_below(gamma1, *at_1)]
mixed = bounds_below((1 - t) * gamma0 + t * gamma1, *at_t)


@lemma("A mixture of lower bounds is a lower bound", mixed, [NonNegative(t), NonNegative(1 - t)], premises=ends)
def concave(s: Scope) -> Theorem:
    point, (first, second) = s.every(x, D), (end.body for end in ends)
    return point.close(
        point.calc(mixed.body.lhs)
        .eq((1 - t) * first.lhs + t * second.lhs, why="𝓛 is affine in the prices")
        .ge(mixed.body.rhs, by=[(1 - t, first), (t, second)], why="each has its bound")
        .qed()
    )


two_prices = Model(
    "No prices, and the best ones",
    corner,
    **{name: table(price) for name, price in {"lambda_0": 0, "nu_0": 0, "lambda_1": 2, "nu_1": -2}.items()},
    gamma_0=0,
    gamma_1=5,
    t=S.Half,
)

section.claim(
    "lecture.duality.concave",
    "The dual function is concave",
    r"""
    Mix two sets of prices, with the weights 1 − t and t. Whatever the primal problem is,

    $$g(\lambda^{(t)}, \nu^{(t)}) \ge (1 - t)\,g(\lambda^{(0)}, \nu^{(0)}) + t\,g(\lambda^{(1)}, \nu^{(1)}).$$

    The lemma says this of any lower bounds γ₀ and γ₁ on the Lagrangian at the two ends, and so of the greatest ones,
    which are the values of g.
    """,
    concave,
    [Exact(two_prices)],
    location="Lecture §16.2.2, Eq. 16.10",
)

(y,) = variables("y")


@lemma("Weak duality", Le(gamma, f(y)), [prices, In(y, D)], premises=[bounds_below(gamma), is_feasible(y)])
def weak_duality(s: Scope) -> Theorem:
    return (
        s.calc(gamma)
        .le(L(y), by=(1, s.fact(bounds_below(gamma), y)), why="γ is a lower bound")
        .le(f(y), by=(1, s.use(no_penalty, {x: y})), why="y is feasible")
        .qed()
    )


section.claim(
    "lecture.duality.weak",
    "Weak duality",
    r"""
    Setting the prices first can only lower the value. No convexity is needed:

    $$d^* = \sup_{\lambda \ge 0,\, \nu}\, \inf_{x \in D} \mathcal{L}(x, \lambda, \nu) \le
    \inf_{x \in D}\, \sup_{\lambda \ge 0,\, \nu} \mathcal{L}(x, \lambda, \nu) = p^*.$$

    The lemma says that any lower bound γ on the Lagrangian, at any prices, is at most f at any feasible y. Take
    γ = g(λ, ν), and then the best prices and the best y.
    """,
    weak_duality,
    [Exact(Model("The best prices, and a feasible point", corner, y=(3, 0), gamma=5))],
    location="Lecture §16.2.2, Eq. 16.9",
)

mu, x0, x1, x2 = variables("mu x_0 x_1 x_2")
optimum = notation("p^*", "p*", lambda: variables("p_*")[0])()
pull = notation(r"\ell(#1)", "ℓ(#1)", lambda x: Int(nu(k) * g_k(k, x), k, equations))
separated = ForAll(x, D, Ge(mu * f(x) + Int(lam(j) * f_j(j, x), j, inequalities) + pull(x), mu * optimum))
is_proper = Positive(mu + Int(lam(j), j, inequalities) + pull(x1) ** 2)
slater_point = [
    ForAll(j, inequalities, Lt(f_j(j, x0), 0)),
    ForAll(k, equations, Le(g_k(k, x0), 0)),
    ForAll(k, equations, Eq(g_k(k, x0), (1 - t) * g_k(k, x1) + t * g_k(k, x2))),
]
segment = [In(x0, D), In(x1, D), In(x2, D), In(t, Between(0, 1))]
hyperplane = [NonNegative(mu), prices, ForAll(k, equations, NonNegative(nu(k))), is_proper]


def squeezed(s: Scope, term: Expr, by: Citation) -> Theorem:
    """A nonnegative term that is at most 0."""
    return s.accept(rules.antisymmetry(s.have(Ge(term, 0)), s.have(Ge(0, term), by=by)))


@lemma(
    "Slater's point makes the hyperplane give f a weight",
    Positive(mu),
    [segment, hyperplane],
    [slater_point, separated],
)
def not_vertical(s: Scope) -> Theorem:
    flat, vertical = s.given(Eq(mu, 0)), Eq(mu, 0)
    one, other = flat.every(j, inequalities), flat.every(k, equations)
    at = {
        point: flat.have(
            Ge(Int(lam(j) * F(j, point), j, inequalities) + pull(point), 0),
            by=[(1, flat.fact(separated, point)), vertical],
        )
        for point in (x0, x1, x2)
    }
    slack = one.integrate(one.have(NonNegative(-F(j, x0))), lam(j))
    affine_slack = other.integrate(other.fact(NonNegative(-G(k, x0))), nu(k))
    no_slack = squeezed(flat, slack.conclusion.term, [(1, at[x0]), (1, affine_slack)])
    one.close(one.have(NonNegative(-lam(j) * F(j, x0)), by=(lam(j), NonNegative(-F(j, x0)))))
    vanishes(flat, -lam(j) * F(j, x0), j, inequalities, by=(1, no_slack))
    unpriced = one.close(one.have(Eq(lam(j), 0), by=(-1 / F(j, x0), Eq(-lam(j) * F(j, x0), 0))))
    far = [flat.have(Ge(pull(point), 0), by=[(1, at[point]), unpriced]) for point in (x1, x2)]
    along = other.integrate(other.fact(slater_point[2].body), nu(k))
    level = squeezed(flat, pull(x1), [(1 / (1 - t), affine_slack), (1 / (1 - t), along), (t / (1 - t), far[1])])
    absurd = flat.have(s.goal, by=[(1, is_proper), unpriced, level])
    return s.accept(
        s.cases(mu, s.given(s.goal).fact(s.goal), absurd),
        "at μ = 0, x₀ forces λ = 0; then ℓ ≥ 0 is affine and zero inside D, so also at x₁, and nothing is separated",
    )


no_gap = bounds_below(optimum, *marked("*", lam_j / mu, nu_k / mu))


@lemma(
    "So a separating hyperplane gives prices that reach p*", no_gap, [segment, hyperplane], [slater_point, separated]
)
def strong_duality(s: Scope) -> Theorem:
    s.use(not_vertical)
    point = s.every(x, D)
    return point.close(point.calc(no_gap.body.lhs).ge(optimum, by=(1 / mu, separated.body), why="divide by μ").qed())


own_lam, own_nu, further_on, share = functions("Lambda N beyond s")
own_lam_j, own_nu_k = notation(r"\Lambda_{#1}(#2)", "Λ_#1(#2)", own_lam), notation("N_{#1}(#2)", "N_#1(#2)", own_nu)
_far_end = notation("#1^{+}", "#1⁺", further_on)
convex_problem = [
    separation.is_convex(f),
    separation.is_convex(lambda x: f_j(j, x), j, inequalities),
    separation.is_affine(lambda x: g_k(k, x), k, equations),
]
own_prices = [
    everywhere(NonNegative(own_lam(j, x)), x, D, j, inequalities),
    everywhere(NonNegative(own_nu(k, x)), x, D, k, equations),
]
is_the_optimum = ForAll(x, D, Ge(priced(x, own_lam_j(j, x), own_nu_k(k, x)), optimum))
is_inside = [In(x0, D), ForAll(x, D, In(_far_end(x), D)), ForAll(x, D, In(share(x), Between(0, 1)))]
goes_on = ForAll(x, D, Eq(x0, separation.on_the_way(x, _far_end(x), share(x))))


def stacked(first: Expr | int, others: Expr) -> Expr:
    """The objective's entry at j = 0, and then those of the inequalities."""
    return Delta(j, 0) * first + (1 - Delta(j, 0)) * others


def excess(x: Expr) -> Expr:
    return stacked(f(x) - unfold(optimum), F(j, x))


weights = stacked(1, own_lam(j, x))
attainable = SEPARATION.at(
    {
        separation.U(j, x): excess(x),
        separation.W(k, x): G(k, x),
        separation.A(j, x): weights,
        separation.B(k, x): own_nu(k, x),
    }
)


def each_entry(s: Scope, goal: Proposition, first: list[Weighted], others: Callable[[Scope], Theorem]) -> Theorem:
    """A comparison of stacked entries: at j = 0 it follows from ``first``, and elsewhere it is that of ``others``."""
    entry = s.every(j, separation.upper)
    later, zero = entry.given(Positive(j)), entry.given(Eq(j, 0))
    later.accept(rules.whole(later.fact(Positive(j)), entry.fact(In(j, separation.upper))))
    if_later = later.accept(rules.algebra(goal, [(1, others(later))], [apart(later, j)]))
    return entry.close(entry.cases(j, if_later, zero.accept(rules.algebra(goal, first, [zero.fact(Eq(j, 0))]))))


def unstacked(entry: Expr, first: Expr | int, others: Expr) -> Theorem:
    s = Scope()  # it needs no facts, and opening those about segments is slow
    total, one = Int(entry, j, separation.upper), s.every(j, inequalities)
    same = one.accept(rules.algebra(Eq(entry, others), rewrites=[apart(one, j)]))
    by = [rules.cut(total, S.One, True), rules.write_out(Int(entry, j, Steps(0, 0))), one.both_sides(same)]
    return combine(s, Eq(total, first + Int(others, j, inequalities)), *((1, fact) for fact in by))


@lemma("The attainable set is convex", separation.is_convex(excess, j, separation.upper), premises=convex_problem[:2])
def attainable_is_convex(s: Scope) -> Theorem:
    start = s.every(x, D)
    end = start.every(y, D)
    along, goal = end.every(t, Between(0, 1)), Le(excess(unfold(separation.between)), separation.chord(excess))
    entries = each_entry(
        along, goal, [(1, along.fact(convex_problem[0], x, y, t))], lambda one: one.fact(convex_problem[1], x, y, t, j)
    )
    return start.close(end.close(along.close(entries)))


@lemma(
    "Strong duality",
    bounds_below(optimum, *marked("*", lam_j / lam(0), nu_k / lam(0))),
    [separation.holds_segments, own_prices, is_inside],
    [convex_problem, is_the_optimum, slater_point[:2], goes_on],
    borrowing=[attainable],
)
def slater(s: Scope) -> Theorem:
    s.use(attainable_is_convex)
    point, one = s.every(x, D), s.fact(Positive(S.One))
    point.close(each_entry(point, NonNegative(weights), [(1, one)], lambda entry: entry.fact(own_prices[0], x, j)))
    total = unstacked(weights, 1, own_lam(j, x))
    others = point.fact(NonNegative(Int(own_lam(j, x), j, inequalities)))
    point.close(combine(point, Positive(total.conclusion.lhs), (1, one), (1, others), (1, total)))
    total = unstacked(weights * excess(x), f(x) - optimum, own_lam(j, x) * F(j, x))
    misses = Ge(total.conclusion.lhs + Int(own_nu(k, x) * G(k, x), k, equations), 0)
    point.close(combine(point, misses, (1, total), (1, point.fact(is_the_optimum, x))))
    signs, _, plane, _, proper = s.borrow(attainable)

    weight, entry, equation = {mu: lam(0)}, s.every(j, inequalities), s.every(k, equations)
    s.fact(signs.conclusion, 0)
    entry.close(entry.fact(signs.conclusion, j))
    total = unstacked(lam(j) * excess(x), lam(0) * (f(x) - optimum), lam(j) * F(j, x))
    found = combine(point, separated.body.xreplace(weight), (1, point.fact(plane.conclusion, x)), (-1, total))
    s.accept(
        point.close(found),
        "the hyperplane: the attainable values are convex, and none beats p*",
        separated.xreplace(weight),
    )
    combine(s, is_proper.xreplace(weight), (1, proper), (-1, unstacked(lam(j), lam(0), lam(j))))
    far = {x2: further_on(x1), t: share(x1)}
    affine = equation.fact(convex_problem[2], x1, *far.values(), k)
    on_segment = unfold(slater_point[2].body).xreplace(far)
    equation.close(equation.accept(rules.algebra(on_segment, [(1, affine)], [s.fact(goes_on, x1)])))
    return s.accept(
        s.use(strong_duality, weight | far),
        "Slater's point makes λ₀ positive, by the supporting lemma; divide by it",
        s.goal,
    )


# Minimise (x − 3)² subject to x² ≤ 4 and x ≥ 0: the solution is 2, with the value 1.
disc = Model(
    "A parabola over an interval",
    D=Line,
    m=1,
    n=1,
    f=lambda x: (x - 3) ** 2,
    F=lambda j, x: x**2 - 4,
    G=lambda k, x: -x,
    x_0=1,
    x_1=0,
    x_2=2,
    t=S.Half,
    mu=2,
    nu=table(0),
    **{"lambda": table(1), "p_*": 1},
)

disc_with_segments = Model(
    "The same problem, with its segments",
    disc,
    mix=lambda x, y, t: (1 - t) * x + t * y,
    beyond=lambda x: 2 - x,
    s=lambda x: S.Half,
    Lambda=lambda j, x: S.Half,
    N=lambda k, x: 0,
    **{"lambda": lambda j: 2 if j == 0 else 1},
)

section.claim(
    "lecture.duality.slater",
    "Slater's condition gives strong duality",
    r"""
    For a convex problem with a strictly feasible point, the order does not matter:

    $$d^* = \sup_{\lambda \ge 0,\, \nu} g(\lambda, \nu) = p^*. \qquad \text{(16.11)}$$

    By Eq. 16.8, each x has prices Λ and N of its own at which $\mathcal{L} \ge p^*$. The lemma takes that as a
    premise, and finds one set of prices that does so for every x. Then $g(\lambda^*, \nu^*) \ge p^*$, and weak duality
    gives the rest.

    To the kernel, the point (1 − t)x + ty is an arbitrary function of x, y and t, which the code calls `mix`. D is
    convex, and f and the $f_j$ are convex on it. The affine constraints are listed as $g_k \le 0$, an equation as two.
    Slater's point x₀ is feasible, has $f_j(x_0) < 0$, and is in the relative interior of D: the segment from any x
    through it goes on in D, to a point x⁺ (`beyond`). D is the common domain of f and the $f_j$. The lecture names that
    of f alone, which is enough if the $f_j$ are finite.

    The separating hyperplane theorem is borrowed. The kernel shows that it applies to the attainable values of
    $(f - p^*, f_j, g_k)$, and that its hyperplane gives f a positive weight λ₀, by which the other weights are
    divided.
    """,
    [not_vertical],
    [Exact(disc), Exact(disc_with_segments, slater)],
    further=[slater],
    location="Lecture §16.2.2, Eq. 16.11",
    expected="conditional",
    featured=[slater],
)

optimal_pair = [bounds_below(f(y)), is_feasible(y)]


@lemma("Complementary slackness", ForAll(j, inequalities, Eq(lam(j) * f_j(j, y), 0)), [prices, In(y, D)], optimal_pair)
def slackness(s: Scope) -> Theorem:
    below, nothing = price_terms(s, y)
    collapsed = squeezed(s, below.conclusion.term, [(1, s.fact(bounds_below(f(y)), y)), (-1, nothing)])
    why = "at the feasible y this sum is 𝓛 − f(y), which is at most 0, and with no gap at least 0"
    s.have(Eq(Int(lam_j * f_j(j, y), j, inequalities), 0), by=(-1, collapsed), why=why)
    one = s.every(j, inequalities)
    one.close(one.have(NonNegative(-lam(j) * F(j, y)), by=(lam(j), NonNegative(-F(j, y)))))
    vanishes(s, -lam(j) * F(j, y), j, inequalities, by=(1, collapsed))
    return one.close(one.have(s.goal.body, by=(-1, Eq(-lam(j) * F(j, y), 0)), why="no term of the sum is positive"))


on_line: list[Any] = [bounds_below(f(y), domain=Line), is_feasible(y)]
differentiable = [
    Smooth(Deriv(f(y), y)),
    ForAll(j, inequalities, Smooth(Deriv(f_j(j, y), y))),
    ForAll(k, equations, Smooth(Deriv(g_k(k, y), y))),
]


@lemma("Stationarity, in one variable", Eq(Deriv(L(y), y), 0), [prices, differentiable], on_line)
def stationarity(s: Scope) -> Theorem:
    point, at_optimum = s.every(x, Line), s.use(no_penalty, {x: y})
    point.close(
        point.calc(L(x))
        .ge(f(y), by=(1, on_line[0].body), why="there is no gap")
        .ge(L(y), by=(1, at_optimum), why="y is feasible")
        .qed()
    )
    return s.accept(
        s.use(slopes.fermat, {slopes.F(x): L(x), slopes.start: y}), "so y minimises 𝓛, and the slope there is 0", s.goal
    )


u, reach = variables("u r")
(path,) = functions("path")
around = Between(-reach, reach)


def rate(function: Expr) -> Expr:
    """The derivative of a function of x along the path, at its middle."""
    return Deriv(function.xreplace({x: path(u)}), u, BothSides, 0)


gradient = rate(f(x)) + Int(lam(j) * rate(f_j(j, x)), j, inequalities) + Int(nu(k) * rate(g_k(k, x)), k, equations)


@lemma(
    "The slope of 𝓛",
    Eq(
        Deriv(L(y), y),
        Deriv(f(y), y)
        + Int(lam(j) * Deriv(F(j, y), y), j, inequalities)
        + Int(nu(k) * Deriv(G(k, y), y), k, equations),
    ),
    differentiable,
)
def sum_rule(s: Scope) -> Theorem:
    return s.have(s.goal)


@lemma(
    "Stationarity, along any path in D through the solution, path(0)",
    Eq(gradient, 0),
    [
        [prices, Positive(reach), ForAll(u, around, In(path(u), D)), Smooth(rate(f(x)))],
        [ForAll(j, inequalities, Smooth(rate(f_j(j, x)))), ForAll(k, equations, Smooth(rate(g_k(k, x))))],
    ],
    [bounds_below(f(path(0))), is_feasible(path(0))],
)
def stationarity_along(s: Scope) -> Theorem:
    slope = s.use(sum_rule, {f(u): f(path(u)), F(j, u): F(j, path(u)), G(k, u): G(k, path(u)), y: 0})
    point, at_optimum = s.every(u, around), s.use(no_penalty, {x: path(0)})
    point.close(
        point.calc(L(path(u)))
        .ge(f(path(0)), by=(1, point.fact(bounds_below(f(path(0))), path(u))), why="there is no gap")
        .ge(L(path(0)), by=(1, at_optimum), why="the solution is feasible")
        .qed()
    )
    flat = s.use(slopes.flat_at_minimum(reach), {slopes.F(u): L(path(u)), slopes.start: 0})
    return s.accept(combine(s, s.goal, (1, flat), (-1, slope)), "so 𝓛 is least at u = 0", s.goal)


section.claim(
    "lecture.duality.kkt",
    "The KKT conditions are necessary",
    r"""
    Let the feasible point y and the prices λ ≥ 0 and ν be optimal with no gap, so that g(λ, ν) = f(y). Then a
    constraint with room to spare has no price, and y minimises the Lagrangian:

    $$\lambda_j f_j(y) = 0, \qquad y \in \operatorname*{argmin}_{x \in D} \mathcal{L}(x, \lambda, \nu), \qquad
    \nabla_x \mathcal{L}(y, \lambda, \nu) = 0.$$

    In the lemmas, no gap means that f(y) is a lower bound on 𝓛. The slope is shown to be 0 in one variable, and in a
    supporting lemma along each path in D through y on which the functions are differentiable. If D is open in
    $\mathbb{R}^d$, the paths along the axes give the gradient.
    """,
    [slackness, stationarity],
    [
        Exact(Model("The solution and its prices", corner, y=(2, 1)), slackness),
        Exact(
            Model(
                "The same problem with the second coordinate held at 1",
                corner,
                f=lambda x: x**2 + 1,
                F=lambda j, x: 2 - x,
                G=lambda k, x: x - 2,
                y=2,
            ),
            stationarity,
        ),
        Exact(
            Model("A parabola through the solution", corner, path=lambda u: (2 + u, 1 - 3 * u + u**2), r=1),
            stationarity_along,
        ),
    ],
    further=[stationarity_along],
    featured=[slackness, stationarity],
)

kernel = rules  # saved notebooks import it from here
