"""Lecture, 16.2.2: Lagrangian duality."""

from typing import Any

from sympy import Expr, S

from mkc_symbolic import kernel
from mkc_symbolic.prove import (
    Between,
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
    Model,
    NonNegative,
    Positive,
    Scope,
    Section,
    Smooth,
    Space,
    Theorem,
    functions,
    lemma,
    notation,
    sizes,
    table,
    vanishes,
    variables,
)
from mkc_symbolic.tactics.scope import Citation
from mkc_symbolic.terms import Delta, MeasureSpace, NonZero, Proposition

from . import slopes

section = Section(
    "Lagrangian duality",
    "Lecture §16.2.2",
    """
    Minimise f(x) over a domain D, subject to f_j(x) ≤ 0 and g_k(x) = 0. The Lagrangian replaces each constraint by a
    price, λ_j ≥ 0 or ν_k. If the prices are set after x, they enforce the constraints. If they are set before, the
    least value g(λ, ν) is a lower bound on the optimum p*, and for a convex problem the best such bound is exact.

    An infimum is its greatest lower bound, so each statement about g is made about an arbitrary lower bound γ.
    """,
    notebook="lecture",
    source="lecture",
)

x, j, k, t, B, gamma, gamma0, gamma1, j0, k0 = variables("x j k t B gamma gamma_0 gamma_1 j_0 k_0")
m, n = sizes("m n")
f, F, G, lam, nu, lam0, lam1, nu0, nu1 = functions("f F G lambda nu lambda_0 lambda_1 nu_0 nu_1")
lam_j, nu_k = lam(j), nu(k)
D, inequalities, equations = Space("D"), Indices(m), Indices(n)
f_j, g_k = notation("f_{#1}(#2)", "f_#1(#2)", F), notation("g_{#1}(#2)", "g_#1(#2)", G)


def priced(x: Expr, lam: Expr, nu: Expr) -> Expr:
    sums = Int(lam * f_j(j, x), j, inequalities), Int(nu * g_k(k, x), k, equations)
    return f(x) + sum(one for one in sums if one.body != 0)


def is_feasible(x: Expr) -> list[Proposition]:
    return [ForAll(j, inequalities, NonNegative(-f_j(j, x))), ForAll(k, equations, Eq(g_k(k, x), 0))]


def bounds_below(bound: Expr, lam: Expr = lam_j, nu: Expr = nu_k, domain: MeasureSpace = D) -> Proposition:
    return ForAll(x, domain, Ge(priced(x, lam, nu), bound))


L = notation(r"\mathcal{L}(#1, \lambda, \nu)", "𝓛(#1, λ, ν)", lambda x: priced(x, lam(j), nu(k)))
prices = ForAll(j, inequalities, NonNegative(lam(j)))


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
    return s.calc(L(x)).le(f(x), by=[(1, below), (-1, nothing)], why="λ_j f_j ≤ 0 and g_k = 0").qed()


overshoot = 1 + (B - f(x)) ** 2


def passes_the_bound(s: Scope) -> Theorem:
    square = s.fact(Positive((B - f(x) - S.Half) ** 2 + S(3) / 4))
    return (
        s.calc(s.goal.lhs)
        .eq(f(x) + overshoot, why="only the broken constraint has a price")
        .gt(B, by=(1, square), why="1 + w² > w")
        .qed()
    )


broken_inequality = lemma(
    "A broken inequality can be priced above any bound B",
    Gt(priced(x, Delta(j, j0) * overshoot / f_j(j0, x), 0), B),
    [In(j0, inequalities), Positive(f_j(j0, x))],
)(passes_the_bound)
broken_equation = lemma(
    "So can a broken equation",
    Gt(priced(x, 0, Delta(k, k0) * overshoot / g_k(k0, x)), B),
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
    """
    At a feasible x the supremum over the prices is f(x), reached at zero prices. Anywhere else it is infinite. So the
    constrained problem is the unconstrained one, inf sup 𝓛.
    """,
    [no_penalty, broken_inequality, broken_equation],
    [
        Exact(corner, no_penalty),
        Exact(Model("The origin", corner, x=(0, 0), j_0=1, k_0=1, B=100), broken_inequality, broken_equation),
    ],
    location="Lecture §16.2.2, Eq. 16.7-16.8",
)

ends = [bounds_below(gamma0, lam0(j), nu0(k)), bounds_below(gamma1, lam1(j), nu1(k))]
mixed = bounds_below((1 - t) * gamma0 + t * gamma1, (1 - t) * lam0(j) + t * lam1(j), (1 - t) * nu0(k) + t * nu1(k))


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
    "With γ₀ and γ₁ the values of g at two sets of prices, g at their mixture is at least the mixture of the values.",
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
    "Every value of the dual function is at most f at every feasible y, so d* ≤ p*. No convexity is needed.",
    weak_duality,
    [Exact(Model("The best prices, and a feasible point", corner, y=(3, 0), gamma=5))],
)

mu, optimum, x0, x1, x2 = variables("mu p_* x_0 x_1 x_2")
pull = notation(r"\ell(#1)", "ℓ(#1)", lambda x: Int(nu(k) * g_k(k, x), k, equations))
separated = ForAll(x, D, Ge(mu * f(x) + Int(lam(j) * f_j(j, x), j, inequalities) + pull(x), mu * optimum))
is_proper = Positive(mu + Int(lam(j), j, inequalities) + pull(x1) ** 2)
slater_point = [
    ForAll(j, inequalities, Positive(-f_j(j, x0))),
    ForAll(k, equations, NonNegative(-g_k(k, x0))),
    ForAll(k, equations, Eq(g_k(k, x0), (1 - t) * g_k(k, x1) + t * g_k(k, x2))),
]
SEPARATION = {
    "the separating hyperplane theorem (Rockafellar, Convex Analysis, 20.2)": [
        [NonNegative(mu), prices, ForAll(k, equations, NonNegative(nu(k)))],
        [separated, In(x1, D), is_proper],
    ]
}
segment = [In(x0, D), In(x2, D), In(t, Between(0, 1))]


def squeezed(s: Scope, term: Expr, by: Citation) -> Theorem:
    """A nonnegative term that is at most 0."""
    return s.accept(kernel.antisymmetry(s.have(Ge(term, 0)), s.have(Ge(0, term), by=by)))


@lemma("Slater's point makes the hyperplane give f a weight", Positive(mu), segment, slater_point, SEPARATION)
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


no_gap = bounds_below(optimum, lam(j) / mu, nu(k) / mu)


@lemma("Strong duality", no_gap, segment, slater_point, SEPARATION)
def strong_duality(s: Scope) -> Theorem:
    s.use(not_vertical)
    point = s.every(x, D)
    return point.close(point.calc(no_gap.body.lhs).ge(optimum, by=(1 / mu, separated.body), why="divide by μ").qed())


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

section.claim(
    "lecture.duality.slater",
    "Slater's condition gives strong duality",
    """
    Let f and the f_j be convex on D, and list the affine constraints as g_k ≤ 0, an equation as two. Slater's point
    x₀ is feasible, has f_j(x₀) < 0, and is in the relative interior of D: the segment from any x₁ through it goes on
    to some x₂ in D. Convexity enters through one assumed theorem, which separates the attainable values from those
    below p* by a hyperplane (μ, λ, ν). The kernel shows that μ > 0, so that the prices λ/μ and ν/μ reach p*.

    D is the common domain of f and the f_j. The lecture names that of f alone, which is enough if the f_j are finite.
    """,
    [not_vertical, strong_duality],
    [Exact(disc)],
    location="Lecture §16.2.2, Eq. 16.11",
    expected="conditional",
)

optimal_pair = [bounds_below(f(y)), is_feasible(y)]


@lemma("Complementary slackness", ForAll(j, inequalities, Eq(lam(j) * f_j(j, y), 0)), [prices, In(y, D)], optimal_pair)
def slackness(s: Scope) -> Theorem:
    below, nothing = price_terms(s, y)
    collapsed = squeezed(s, below.conclusion.term, [(1, s.fact(bounds_below(f(y)), y)), (-1, nothing)])
    s.accept(collapsed, "f(y) ≤ 𝓛(y, λ, ν) ≤ f(y)")
    one = s.every(j, inequalities)
    one.close(one.have(NonNegative(-lam(j) * F(j, y)), by=(lam(j), NonNegative(-F(j, y)))))
    vanishes(s, -lam(j) * F(j, y), j, inequalities, by=(1, collapsed))
    return one.close(one.have(s.goal.body, by=(-1, Eq(-lam(j) * F(j, y), 0)), why="and no term has the other sign"))


on_line: list[Any] = [bounds_below(f(y), domain=Line), is_feasible(y)]
differentiable = [
    Smooth(Deriv(f(y), y)),
    ForAll(j, inequalities, Smooth(Deriv(f_j(j, y), y))),
    ForAll(k, equations, Smooth(Deriv(g_k(k, y), y))),
]


@lemma("Stationarity, along any line through y", Eq(Deriv(L(y), y), 0), [prices, differentiable], on_line)
def stationarity(s: Scope) -> Theorem:
    point, at_optimum = s.every(x, Line), s.use(no_penalty, {x: y})
    point.close(
        point.calc(L(x))
        .ge(f(y), by=(1, on_line[0].body), why="there is no gap")
        .ge(L(y), by=(1, at_optimum), why="y is feasible")
        .qed()
    )
    return s.accept(s.use(slopes.fermat, {slopes.F(x): L(x), slopes.start: y}), "so y minimises 𝓛", s.goal)


section.claim(
    "lecture.duality.kkt",
    "The KKT conditions are necessary",
    """
    Let the feasible point y and the prices λ ≥ 0 and ν be optimal with no gap, so that g(λ, ν) = f(y). Then a
    constraint with room to spare has no price, and, if the functions are differentiable, the gradient of 𝓛 vanishes
    at y.
    """,
    [slackness, stationarity],
    [
        Exact(Model("The solution and its prices", corner, y=(2, 1)), slackness),
        Exact(
            Model(
                "The same problem along the line b = 1",
                corner,
                f=lambda x: x**2 + 1,
                F=lambda j, x: 2 - x,
                G=lambda k, x: x - 2,
                y=2,
            ),
            stationarity,
        ),
    ],
)
