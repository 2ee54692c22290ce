"""Extension (c): each objective is least at the truth."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log

from mkc_symbolic import kernel
from mkc_symbolic.kernel.concrete.order import trichotomy
from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Between,
    Deriv,
    Eq,
    Exact,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Le,
    Lemma,
    Line,
    Model,
    NonNegative,
    Positive,
    Ray,
    Scope,
    Section,
    Space,
    Theorem,
    density,
    functions,
    lemma,
    notation,
    sizes,
    vanishes,
    variables,
)
from mkc_symbolic.terms import FromLeft, FromRight, Lim, unfold
from mkc_symbolic.theory import divergence
from mkc_symbolic.theory.generator import P, X, Z, initial_slope, p, q, t, x
from mkc_symbolic.theory.lemma5_diffusion import a, on_box

from .extension_b1_generators import at_the_truth, connected_identifies, masses_agree, relaxed
from .extension_b2_diffusions import Around, reflected, square_root_noise
from .extension_instances import gaussian_flow
from .instances import Function
from .slopes import applied, lies_within, u

section = Section(
    "Extension: consistency",
    "Extension c",
    """
    The paper asks what its estimators do as the sample grows. The first question needs no sample at all: if the data
    come from the model at θ₀, is the objective least there? It always is, because a contraction is never negative and
    is zero between equal densities. Whether θ₀ is the only minimum depends on the operator, which may be blind to
    some changes of θ.

    For the estimate from a finite sample to converge, one needs more: a uniform law of large numbers, and a minimum
    that is well separated. Those are not proved here.
    """,
    notebook="extensions",
    source="extension",
)

# Type III averages m operators, and Type I is the case m = 1. Operator i takes q(θ, ·) to image(i, θ, ·), on Y(i).
theta, truth, i, j, y = variables("theta theta_0 i j y")
(m,) = sizes("m")
image, beta, c = functions("Phi beta c")
Operators = Indices(m)


def apart(theta: Expr) -> Expr:
    return KL(q(truth, x), q(theta, x), x, X)


def images_apart(i: Expr, theta: Expr) -> Expr:
    return KL(image(i, truth, y), image(i, theta, y), y, Space("Y", i))


contraction = notation("C_{#1}(#2)", "C_#1(#2)", lambda i, theta: apart(theta) - beta(i) * images_apart(i, theta))
objective = notation("J(#1)", "J(#1)", lambda theta: Int(contraction(i, theta), i, Operators) / m)
each_contracts = ForAll(i, Operators, Ge(contraction(i, theta), 0))
family = [density(q(one, x), x, X, positive=True) for one in (truth, theta)]


@lemma(
    "Types I and III: the truth is a global minimum",
    Ge(objective(theta), objective(truth)),
    given=[Integrable(apart(theta))],
    premises=[each_contracts],
)
def least_at_truth(s: Scope) -> Theorem:
    operator = s.every(i, Operators)
    return (
        s.calc(objective(theta))
        .ge(0, by=(1 / m, operator.integrate(operator.fact(each_contracts.body))), why="each operator contracts")
        .eq(objective(truth), why="equal densities have equal images, and divergence 0")
        .qed()
    )


@lemma(
    "Types I and III: the excess over the minimum is the contraction itself",
    Eq(objective(theta) - objective(truth), objective(theta)),
    given=[Integrable(apart(theta))],
    premises=[each_contracts],
)
def excess(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(objective(theta), why="the objective is 0 at the truth").qed()


is_strict = [Positive(c(theta)), Ge(contraction(j, theta), c(theta) * apart(theta))]
ties = Eq(objective(theta), objective(truth))


@lemma(
    "Types I and III: with one strict operator, only the true density ties",
    AlmostAll(x, X, Eq(q(truth, x), q(theta, x))),
    given=[family, Integrable(apart(theta)), In(j, Operators)],
    premises=[each_contracts, is_strict, ties],
)
def one_strict_is_enough(s: Scope) -> Theorem:
    operator, pair = s.every(i, Operators), {p(x): q(truth, x), q(x): q(theta, x)}
    operator.close(operator.have(NonNegative(contraction(i, theta)), by=(1, each_contracts.body)))
    vanishes(s, contraction(i, theta), i, Operators, by=(m, ties))
    zero = s.have(Eq(contraction(j, theta), 0), why="an average of nonnegative terms is 0 only if each is")
    at_most = s.have(
        Le(apart(theta), 0), by=[(1 / c(theta), is_strict[1]), (-1 / c(theta), zero)], why="operator j is strict"
    )
    s.accept(kernel.antisymmetry(s.use(divergence.nonnegative, pair), at_most))
    return s.accept(s.use(divergence.zero_only_if_equal, pair), why="only equal densities have divergence 0")


rate = notation("J(#1)", "J(#1)", lambda theta: -initial_slope(KL(P(truth, t, x), P(theta, t, x), x, X)))


@lemma("Type II: the truth is a global minimum", Ge(rate(theta), rate(truth)), premises=[Ge(rate(theta), 0)])
def rate_is_least_at_truth(s: Scope) -> Theorem:
    later = s.every(t, Line)
    same = later.close(later.have(Eq(KL(P(truth, t, x), P(truth, t, x), x, X), 0)))
    return (
        s.calc(rate(theta))
        .ge(0, by=Ge(rate(theta), 0), why="the process contracts")
        .eq(rate(truth), by=same, why="from one start, the two laws agree at all times")
        .qed()
    )


def diffusion_identifies(where: str, side: Between) -> Lemma:
    process, (origin, other) = on_box((side,)), variables("u_0 u_1")
    log_ratio = log(p(u) / q(u))

    @lemma(
        f"Type II: for a diffusion with a > 0 on {where}, the rate is 0 only at p = q/Z",
        ForAll(x, side, Eq(p(x), q(x) / Z)),
        given=[
            process.setting,
            ForAll(x, side, Positive(a(x))),
            In(origin, side),
            [Eq(Int(one, x, side), 1) for one in (p(x), q(x) / Z)],
        ],
        premises=process.equality_case.premises,
    )
    def proof(s: Scope) -> Theorem:
        s.use(process.equality_case)
        point, gap = s.almost_every(x, side), unfold(process.gap(0))
        square = point.have(Eq(gap**2, 0), by=(1 / a(x), process.same_scores.body))
        flat = point.close(
            point.have(
                Eq(Deriv(log_ratio.xreplace({u: x}), x), 0),
                by=(1, point.accept(kernel.square_root(gap, square))),
                why="the scores agree",
            )
        )
        end = s.every(other, side)
        proportional = Eq(p(other), p(origin) / q(origin) * q(other))

        def between(lo: Expr, hi: Expr) -> Theorem:
            case, part = end.given(Positive(hi - lo)), Between(lo, hi)
            lies_within(case, part, side)
            slopes = case.have(
                Eq(Int(Deriv(log_ratio, u), u, part), 0), by=case.accept(kernel.linear(kernel.restrict(flat, part), []))
            )
            total = case.accept(kernel.fundamental(log_ratio, u, part))
            ends = [case.accept(kernel.continuous(Lim(log_ratio, u, *at))) for at in ((FromLeft, hi), (FromRight, lo))]
            level = case.have(Eq(*(log_ratio.xreplace({u: one}) for one in (other, origin))), by=[slopes, total, *ends])
            return case.have(proportional, by=(q(other), applied(case, exp, level)))

        same = end.given(Eq(other - origin, 0))
        trivial = same.have(proportional, by=same.have(Eq(other, origin), by=(1, Eq(other - origin, 0))))
        cases = trichotomy(other - origin, between(origin, other), trivial, between(other, origin))
        multiple = end.close(end.accept(cases, why="log(p/q) has slope 0, so it is constant"))
        return masses_agree(s, multiple, p(origin) / q(origin))

    return proof


on_line, on_ray = diffusion_identifies("the line", Line), diffusion_identifies("the half-line", Ray)
on_segment = diffusion_identifies("a bounded interval", Around)


def coin(theta: Expr) -> Function:
    """The sign of θ is not identified."""
    return lambda x: (1, theta**2)[x - 1] / (1 + theta**2)


two_channels = Model(
    "A coin, seen through two noisy channels",
    X=Indices(2),
    Y=Indices(2),
    m=2,
    j=1,
    theta_0=2,
    theta=3,
    beta=lambda i: 1,
    c=lambda theta: S.Half,
    q=lambda theta, x: coin(theta)(x),
    Phi=lambda i, theta, y: (coin(theta)(y) + i) / (1 + 2 * i),
    P=lambda theta, t, x: relaxed(coin(theta))(t, x),
)
same_coin = Model("The same coin, from another θ", two_channels, theta=-2)
same_normal = Model("A normal law, and p = q", gaussian_flow("The heat flow", S.Half, 0, (0, 1), (0, 1)), u_0=0)
same_gamma = Model(
    "A Gamma law, and p = q", square_root_noise, q=square_root_noise["p"], Q=square_root_noise["P"], u_0=1
)
same_uniform = Model("The uniform law, and p = q", reflected, p=reflected["q"], P=reflected["Q"], u_0=1)

section.claim(
    "ext.consistency.fisher",
    "Fisher consistency",
    """
    If p is the model at θ₀, then θ₀ minimises every objective of Types I, II and III. Another θ ties with it exactly
    when its contraction is zero. That forces the two densities to be equal, and so θ = θ₀ in an identifiable model,
    in three cases: one of the operators is strict, which is to say that it takes a positive share c of the
    divergence; the jumps connect a finite set of states; or the diffusion has a > 0 on an interval. Type I is the
    case m = 1.
    """,
    [
        least_at_truth,
        excess,
        one_strict_is_enough,
        rate_is_least_at_truth,
        connected_identifies,
        on_line,
        on_ray,
        on_segment,
    ],
    [
        Exact(two_channels, least_at_truth, excess, rate_is_least_at_truth),
        Exact(same_coin, one_strict_is_enough),
        Exact(at_the_truth, connected_identifies),
        Exact(same_normal, on_line),
        Exact(same_gamma, on_ray),
        Exact(same_uniform, on_segment),
    ],
)
