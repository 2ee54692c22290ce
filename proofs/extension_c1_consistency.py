"""Extension (c): each objective is least at the truth."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Abs, Expr, S, cos, exp, log, pi

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Between,
    Delta,
    Deriv,
    Eq,
    Exact,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Le,
    Lemma,
    Lim,
    Line,
    MeasureSpace,
    Model,
    NonNegative,
    Positive,
    Proposition,
    Ray,
    Scope,
    Section,
    Smooth,
    Space,
    Theorem,
    density,
    everywhere,
    functions,
    lemma,
    markov_kernel,
    notation,
    rules,
    sizes,
    unfold,
    vanishes,
    variables,
)
from mkc_symbolic.theory import divergence, generator
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory.generator import P, Q, X, Z, initial_slope, p, q, t, x
from mkc_symbolic.theory.lemma5_diffusion import a, on_box

from .extension_b1_generators import at_the_truth, connected_identifies, masses_agree, relaxed, two_state_process
from .extension_b2_diffusions import Around, reflected, square_root_noise
from .extension_instances import gaussian_flow
from .instances import Function, gamma_density, normal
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
    notebook="extensions_statistics",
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
family = [density(q(truth, x), x, X), density(q(theta, x), x, X, positive=True)]


@lemma("Types I and III: the objective is 0 at the truth", Eq(objective(truth), 0))
def zero_at_truth(s: Scope) -> Theorem:
    return s.calc(objective(truth)).eq(0, why="equal densities have equal images, and divergence 0").qed()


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
        .eq(objective(truth), by=(-1, zero_at_truth), why="the objective is 0 at the truth")
        .qed()
    )


is_strict = [Positive(c(theta)), Ge(contraction(j, theta), c(theta) * apart(theta))]
ties = Eq(objective(theta), objective(truth))


@lemma(
    "Types I and III: if one operator takes a share c of the divergence, the excess is at least c/m of it",
    Ge(objective(theta) - objective(truth), c(theta) * apart(theta) / m),
    given=[Integrable(apart(theta)), In(j, Operators)],
    premises=[each_contracts, is_strict[1]],
)
def excess(s: Scope) -> Theorem:
    operator = s.every(i, Operators)
    others = operator.integrate(operator.fact(each_contracts.body), (1 - Delta(i, j)) ** 2)
    return (
        s.calc(s.goal.lhs)
        .ge(contraction(j, theta) / m, by=[(1 / m, others), (-1, zero_at_truth)], why="the other operators contract")
        .ge(s.goal.rhs, by=(1 / m, is_strict[1]), why="operator j takes its share")
        .qed()
    )


@lemma(
    "Types I and III: with one strict operator, only the true density ties",
    AlmostAll(x, X, Eq(q(truth, x), q(theta, x))),
    given=[family, Integrable(apart(theta)), In(j, Operators)],
    premises=[each_contracts, is_strict, ties],
)
def one_strict_is_enough(s: Scope) -> Theorem:
    pair, share = {p(x): q(truth, x), q(x): q(theta, x)}, m / c(theta)
    at_most = s.have(Le(apart(theta), 0), by=[(share, excess), (-share, ties)], why="there is no excess")
    s.accept(rules.antisymmetry(s.use(divergence.nonnegative, pair), at_most))
    return s.accept(s.use(divergence.zero_only_if_equal, pair), why="only equal densities have divergence 0")


# The same with m kernels for the operators. Nothing is now supposed of the contractions.
T, margin, f = functions("T kappa f")


def through(i: Expr, theta: Expr) -> Expr:
    return Int(T(i, y, x) * q(theta, x), x, X)


def kept(i: Expr, theta: Expr) -> Expr:
    return KL(through(i, truth), through(i, theta), y, Space("Y", i))


of_kernels = notation("J(#1)", "J(#1)", lambda theta: Int(apart(theta) - kept(i, theta), i, Operators) / m)
kernels = [
    [family, Integrable(apart(theta))],
    [ForAll(i, Operators, one) for one in markov_kernel(T(i, y, x), x, X, y, Space("Y", i))],
    ForAll(i, Operators, AlmostAll(y, Space("Y", i), Positive(through(i, theta)))),
]


def by_lemma1(s: Scope, general: Lemma, i: Expr) -> Theorem:
    laws = {p(x): q(truth, x), q(x): q(theta, x)}
    return s.use(general, {markov.Y: Space("Y", i), markov.T(y, x): T(i, y, x), **laws})


def each_kernel_contracts(s: Scope) -> tuple[Scope, Theorem]:
    operator = s.every(i, Operators)
    processed = by_lemma1(operator, markov.data_processing, i)
    sign = operator.have(NonNegative(apart(theta) - kept(i, theta)), by=(1, processed), why="data processing")
    operator.close(sign)
    return operator, sign


@lemma(
    "Types I and III: for any kernels, the truth is a global minimum", Ge(of_kernels(theta), of_kernels(truth)), kernels
)
def kernels_are_least_at_truth(s: Scope) -> Theorem:
    operator, sign = each_kernel_contracts(s)
    return (
        s.calc(of_kernels(theta))
        .ge(0, by=(1 / m, operator.integrate(sign)), why="each kernel contracts")
        .eq(of_kernels(truth), why="equal densities have equal images, and divergence 0")
        .qed()
    )


def identifiable(model: Function, space: MeasureSpace) -> list[Proposition]:
    """That the density at θ differs from that at θ₀, unless θ = θ₀."""
    distance = Int(Abs(model(truth, x) - model(theta, x)), x, space)
    return [Positive(margin(theta)), Ge(distance, margin(theta) * (theta - truth) ** 2)]


def same_parameter(s: Scope, point: Scope, model: Function, equal: Theorem) -> Theorem:
    """θ = θ₀, if the two densities are equal at this arbitrary point."""
    gap = theta - truth
    distance = point.integrate(applied(point, lambda value: Abs(value - model(theta, x)), equal))
    apart = identifiable(model, point.space)[1]
    at_most = s.have(Le(gap**2, 0), by=[(1 / margin(theta), apart), (-1 / margin(theta), distance)])
    square = s.accept(rules.antisymmetry(s.have(Ge(gap**2, 0)), at_most))
    return s.have(Eq(theta, truth), by=(1, s.accept(rules.square_root(gap, square))), why="the model is identifiable")


@lemma(
    "Types I and III: with one strict operator, an identifiable model has no other minimum",
    Eq(theta, truth),
    given=one_strict_is_enough.hypotheses,
    premises=[one_strict_is_enough.premises, identifiable(q, X)],
)
def only_the_truth(s: Scope) -> Theorem:
    equal, point = s.accept(s.use(one_strict_is_enough), why="only the true density ties"), s.almost_every(x, X)
    return same_parameter(s, point, q, point.fact(equal.conclusion.at(x)))


@lemma(
    "Types I and III: with one positive kernel, an identifiable model has no other minimum",
    Eq(theta, truth),
    given=[kernels, In(j, Operators), everywhere(Positive(T(j, y, x)), y, Space("Y", j), x, X)],
    premises=[identifiable(q, X), Eq(of_kernels(theta), of_kernels(truth))],
)
def positive_kernel_identifies(s: Scope) -> Theorem:
    each_kernel_contracts(s)
    vanishes(s, apart(theta) - kept(i, theta), i, Operators, by=(m, Eq(of_kernels(theta), of_kernels(truth))))
    nothing_lost = Eq(apart(theta) - kept(j, theta), 0)
    s.have(
        Eq(apart(theta), kept(j, theta)), by=(1, nothing_lost), why="nonnegative terms have mean 0 only if each is 0"
    )
    equal = s.accept(by_lemma1(s, markov.positive_is_strict, j), why="a positive kernel is strict")
    point = s.almost_every(x, X)
    return same_parameter(s, point, q, point.fact(equal.conclusion.at(x)))


# Type II. P(θ, t, ·) is the law at time t of a process that starts from q(θ, ·), and T(t, ·, ·) is its kernel.
rate = notation("J(#1)", "J(#1)", lambda theta: -initial_slope(KL(P(truth, t, x), P(theta, t, x), x, X)))


@lemma("Type II: the objective is 0 at the truth", Eq(rate(truth), 0))
def rate_is_zero_at_truth(s: Scope) -> Theorem:
    later = s.every(t, Line)
    same = later.close(later.have(Eq(KL(P(truth, t, x), P(truth, t, x), x, X), 0)))
    return s.calc(rate(truth)).eq(0, by=same, why="from one start, the two laws agree at all times").qed()


@lemma("A rate that is not negative is least at the truth", Ge(rate(theta), rate(truth)), premises=[Ge(rate(theta), 0)])
def rate_is_least_at_truth(s: Scope) -> Theorem:
    return s.have(s.goal, by=[(1, Ge(rate(theta), 0)), (-1, rate_is_zero_at_truth)])


@lemma(
    "Type II: for any transition densities, the truth is a global minimum",
    Ge(rate(theta), rate(truth)),
    given=[
        [density(q(one, x), x, X, positive=True) for one in (truth, theta)],
        [ForAll(t, Ray, one) for one in markov_kernel(T(t, y, x), x, X, y, X)],
        [everywhere(Positive(P(one, t, x)), t, Ray, x, X) for one in (truth, theta)],
        [Integrable(apart(theta)), Smooth(-unfold(rate(theta)))],
    ],
    premises=[
        [ForAll(x, X, Eq(P(one, 0, x), q(one, x))) for one in (truth, theta)],
        [everywhere(Eq(P(one, t, y), through(t, one)), t, Ray, y, X) for one in (truth, theta)],
    ],
)
def process_is_least_at_truth(s: Scope) -> Theorem:
    laws = {p(x): q(truth, x), q(x): q(theta, x), P(t, x): P(truth, t, x), Q(t, x): P(theta, t, x), Z: 1}
    s.accept(
        s.use(generator.contracts, laws), why="by data processing, the process contracts", shown=Ge(rate(theta), 0)
    )
    return s.accept(s.use(rate_is_least_at_truth), why="and the objective is 0 at the truth", shown=s.goal)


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
                by=(1, point.accept(rules.square_root(gap, square))),
                why="the scores agree",
            )
        )
        end = s.every(other, side)
        proportional = Eq(p(other), p(origin) / q(origin) * q(other))

        def between(lo: Expr, hi: Expr) -> Theorem:
            case, part = end.given(Positive(hi - lo)), Between(lo, hi)
            lies_within(case, part, side)
            slopes = case.have(
                Eq(Int(Deriv(log_ratio, u), u, part), 0), by=case.accept(rules.linear(rules.restrict(flat, part), []))
            )
            total = case.accept(rules.fundamental(log_ratio, u, part))
            ends = [case.accept(rules.continuous(Lim(log_ratio, u, *at))) for at in ((FromLeft, hi), (FromRight, lo))]
            level = case.have(Eq(*(log_ratio.xreplace({u: one}) for one in (other, origin))), by=[slopes, total, *ends])
            return case.have(proportional, by=(q(other), applied(case, exp, level)))

        same = end.given(Eq(other - origin, 0))
        trivial = same.have(proportional, by=same.have(Eq(other, origin), by=(1, Eq(other - origin, 0))))
        cases = rules.trichotomy(other - origin, between(origin, other), trivial, between(other, origin))
        multiple = end.close(end.accept(cases, why="log(p/q) has slope 0, so it is constant"))
        return masses_agree(s, multiple, p(origin) / q(origin))

    return proof


on_line, on_ray = diffusion_identifies("the line", Line), diffusion_identifies("the half-line", Ray)
on_segment = diffusion_identifies("a bounded interval", Around)


def identifies_parameter(process: str, general: Lemma) -> Lemma:
    """From a lemma that a rate of 0 forces p = q/Z. The model is f, the data are f(θ₀, ·), and q/Z is f(θ, ·)."""
    space = general.statement.space
    members = [ForAll(x, space, Eq(f(truth, x), p(x))), ForAll(x, space, Eq(f(theta, x), q(x) / Z))]

    @lemma(
        f"Type II: for {process}, an identifiable model has no other minimum",
        Eq(theta, truth),
        given=general.hypotheses,
        premises=[general.premises, members, identifiable(f, space)],
    )
    def proof(s: Scope) -> Theorem:
        s.accept(s.use(general), why="the rate is 0 only at the true density")
        point = s.every(x, space)
        links = [(1, members[0].body), (-1, members[1].body), (1, general.statement.body)]
        return same_parameter(s, point, f, point.have(Eq(f(truth, x), f(theta, x)), by=links))

    return proof


by_jumps, by_line, by_ray, by_segment = (
    identifies_parameter("jumps on a connected graph", connected_identifies),
    identifies_parameter("a diffusion with a > 0 on the line", on_line),
    identifies_parameter("a diffusion with a > 0 on the half-line", on_ray),
    identifies_parameter("a diffusion with a > 0 on a bounded interval", on_segment),
)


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
blurred = Model(
    "A coin, and two kernels that blur it",
    two_channels,
    T=lambda i, y, x: S(int(x == y) + i) / (1 + 2 * i),
)
true_coin = Model("The same, at the truth", blurred, theta=2, kappa=lambda theta: 1)
redrawn_coin = Model("A coin that is redrawn at rate 3", two_channels, T=two_state_process["T"])
same_normal = Model("A normal law, and p = q", gaussian_flow("The heat flow", S.Half, 0, (0, 1), (0, 1)), u_0=0)
same_gamma = Model(
    "A Gamma law, and p = q", square_root_noise, q=square_root_noise["p"], Q=square_root_noise["P"], u_0=1
)
same_uniform = Model("The uniform law, and p = q", reflected, p=reflected["q"], P=reflected["Q"], u_0=1)
at_one = Model("θ = θ₀ = 1", theta=1, theta_0=1, kappa=lambda theta: 1)
on_a_path = Model(
    at_the_truth.label, at_the_truth, at_one, f=lambda theta, x: (1, 1, 2 * theta)[x - 1] / (2 + 2 * theta)
)
normals = Model(same_normal.label, same_normal, at_one, f=lambda theta, x: normal(0, theta)(x))
gammas = Model(same_gamma.label, same_gamma, at_one, f=lambda theta, x: gamma_density(3, theta)(x))
waves = Model(same_uniform.label, same_uniform, at_one, f=lambda theta, x: (1 + (theta - 1) * cos(x)) / pi)

section.claim(
    "ext.consistency.fisher",
    "Fisher consistency",
    """
    If p is the model at θ₀, then every objective of Types I, II and III is 0 at θ₀ and negative nowhere. For Types I
    and III that is shown for any operators that contract, and then from data processing for any kernels; Type I is the
    case m = 1. For Type II it is shown for positive laws and any Markov process that has transition densities, wherever
    the rate exists. So another θ ties exactly when its contraction is zero.

    A model is identifiable if its density at θ is some distance κ(θ)(θ − θ₀)² from the true one, with κ > 0. Then θ₀ is
    the only minimum in three cases: one of the operators is strict, as a positive kernel is, or as is any that takes a
    positive share c of the divergence; the jumps connect a finite set of states; or the diffusion has a > 0 on an
    interval, and no net flux at its ends. The rate w(x, x) has no effect, so take it positive: a short path can then
    wait.
    """,
    [least_at_truth, zero_at_truth, excess, one_strict_is_enough, connected_identifies, on_line, on_ray, on_segment],
    [
        Exact(two_channels, least_at_truth, zero_at_truth, excess, rate_is_zero_at_truth),
        Exact(same_coin, one_strict_is_enough),
        Exact(blurred, kernels_are_least_at_truth),
        Exact(true_coin, only_the_truth, positive_kernel_identifies),
        Exact(redrawn_coin, process_is_least_at_truth),
        Exact(on_a_path, connected_identifies, by_jumps),
        Exact(normals, on_line, by_line),
        Exact(gammas, on_ray, by_ray),
        Exact(waves, on_segment, by_segment),
    ],
    further=[
        *(kernels_are_least_at_truth, only_the_truth, positive_kernel_identifies),
        *(rate_is_zero_at_truth, process_is_least_at_truth, by_jumps, by_line, by_ray, by_segment),
    ],
    featured=[
        least_at_truth,
        kernels_are_least_at_truth,
        process_is_least_at_truth,
        one_strict_is_enough,
        only_the_truth,
        connected_identifies,
        on_line,
    ],
)

trichotomy, kernel = rules.trichotomy, rules  # saved notebooks import them from here
