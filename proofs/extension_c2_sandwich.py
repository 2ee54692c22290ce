"""Extension (c): the variance of an estimator that minimises a mean loss."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, Symbol, cos, exp, log, oo, sin, sqrt

from mkc_symbolic.prove import (
    Admissible,
    Between,  # noqa: F401  # saved notebooks import it from here
    Deriv,  # noqa: F401  # likewise
    Dominated,
    Eq,
    Exact,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Lemma,
    Line,
    Mean,
    MeasureSpace,
    Model,
    NonZero,
    Numeric,
    Positive,
    Proposition,
    Ray,
    Scope,
    Section,
    Smooth,
    Space,
    Splits,
    Steps,
    Theorem,
    channel,
    density,
    everywhere,
    functions,
    law,
    lemma,
    markov_kernel,
    notation,
    rules,
    sizes,
    unfold,
    variables,
)

from . import m_estimators as sample
from .instances import Function, normal, written_as
from .m_estimators import Range, hi, lo, prime, theta  # noqa: F401  # saved notebooks import the ends from here
from .slopes import applied, differentiated

section = Section(
    "Extension: the sandwich variance",
    "Extension c",
    """
    An estimator that minimises a mean loss makes the mean gradient zero. Expand that equation about θ₀: the error
    Δ = √n(θ̂ − θ₀) nearly solves G + HΔ = 0, where H is the mean Hessian of the loss and G is √n times the mean
    gradient. The *linearised estimator* θ̃ solves it exactly. G has covariance J, the mean square of the gradient, so
    √n θ̃ has covariance H⁻¹JH⁻¹. For one parameter that is proved outright, at every n.

    That θ̂ itself has this normal limit is Cramér's theorem on M-estimators. It is taken from the textbooks, for an
    arbitrary loss ℓ of an observation o with density r. It needs a dominated third derivative, an invertible H and a
    finite J, and gives a sequence of roots θ̂ of the estimating equation.

    Below, ℓ₁ and ℓ₂ are the gradient and the Hessian of the loss, and K is the inverse of H. S_n is the space of
    samples ω of size n, and π is their density. A law tends to a normal one if its characteristic function does at each
    z, and N(z, ε) is a size from which the two are within ε.
    """,
    notebook="extensions_statistics",
    source="extension",
)

X, Y, Outcomes = Space("X"), Space("Y"), Space("Omega")
x, y, i, j, omega, z = variables("x y i j omega z")
(d,) = sizes("d")
Parameters = Indices(d)
p, gradient, hessian, u, v, chance, error, noise = functions("p ell_1 ell_2 u v pi Delta G")


def dot(first: Function, second: Function) -> Expr:
    return Int(first(i) * second(i), i, Parameters)


H = notation("H_{#1 #2}", "H(#1, #2)", lambda i, j: Mean(p(x), hessian(i, j, x), x, X))
variance = notation(r"u^\top J u", "uᵀJu", lambda: Mean(p(x), dot(u, lambda i: gradient(i, x)) ** 2, x, X))()
solves = ForAll(j, Parameters, Eq(v(j), Int(u(i) * H(i, j), i, Parameters)))
along_error, along_noise = dot(v, lambda i: error(i, omega)), dot(u, lambda i: noise(i, omega))


def is_normal(value: Expr) -> Proposition:
    """That a random number is normal with mean 0 and variance uᵀJu, said by its moment generating function."""
    return ForAll(z, Line, Eq(Mean(chance(omega), exp(z * value), omega, Outcomes), exp(z**2 * variance / 2)))


linearised = everywhere(
    Eq(noise(i, omega), -Int(H(i, j) * error(j, omega), j, Parameters)), omega, Outcomes, i, Parameters
)


@lemma(
    "If G is normal and G + HΔ = 0, then v·Δ is normal, with variance uᵀJu for u = H⁻¹v",
    is_normal(along_error),
    given=[
        density(p(x), x, X),
        density(chance(omega), omega, Outcomes),
        everywhere(Integrable(H(i, j)), i, Parameters, j, Parameters),
    ],
    premises=[solves, is_normal(along_noise), linearised],
)
def sandwich_variance(s: Scope) -> Theorem:
    outcome = s.every(omega, Outcomes)
    double = Int(u(i) * Int(H(i, j) * error(j, omega), j, Parameters), i, Parameters)
    swapped = outcome.swap(double)
    opposite = outcome.close(
        outcome.calc(along_error)
        .eq(swapped.conclusion.rhs, by=solves, why="v = Hu")
        .eq(double, by=(-1, swapped), why="sum over j first")
        .eq(-along_noise, by=linearised, why="at the estimate, the mean gradient is 0: G + HΔ = 0")
        .qed()
    )
    point = s.every(z, Line)
    limit = point.fact(is_normal(along_noise), -z)
    return point.close(
        point.calc(is_normal(along_error).body.lhs)
        .eq(Mean(chance(omega), exp(-z * along_noise), omega, Outcomes), by=opposite, why="v·Δ = −u·G")
        .eq(exp(z**2 * variance / 2), by=limit, why="u·G is normal")
        .qed()
    )


# An objective of any type is C(θ) = E ℓ_θ + c. It is never negative, and is 0 at the truth.
(objective,), (offset,) = functions("C"), variables("c")
is_mean_loss = ForAll(
    theta, sample.Parameters, Eq(objective(theta), sample.over_observations(sample.loss(theta, sample.o)) + offset)
)
contracts = ForAll(theta, sample.Parameters, Ge(objective(theta), 0))
direction = ForAll(j, Parameters, Eq(v(j), sample.curved(j)))
of_any_loss = sample.normality.at({})


def for_large_samples(s: Scope) -> list[Scope]:
    frequency = s.every(z, Line)
    tolerance = frequency.every(sample.epsilon, Ray)
    return [tolerance.every(sample.n, Steps(sample.enough(z, sample.epsilon), oo)), tolerance, frequency]


def same_limit(scopes: list[Scope], known: Proposition, equations: list[Theorem]) -> Theorem:
    """The limit that is the lemma's goal, from a known one whose terms are equal to its own."""
    large = scopes[0]
    goal, bound = (unfold(one).body.body.body for one in (large.goal, known))
    theorem = large.accept(rules.algebra(goal, [(1, large.fact(bound))], equations))
    for scope in scopes:
        theorem = scope.close(theorem)
    return theorem


@lemma(
    "For a contraction's loss, √n v·(θ̂ − θ₀) tends to a normal law of variance uᵀJu, where u = H⁻¹v",
    sample.tends_to_normal(sample.along(v, sample.errors), sample.spread_along),
    given=sample.regular_losses,
    premises=[
        [is_mean_loss, contracts, Eq(objective(sample.truth), 0)],
        [sample.bounded_losses, sample.invertible, direction],
    ],
    borrowing=[of_any_loss],
)
def normal_in_the_limit(s: Scope) -> Theorem:
    other = s.every(theta, sample.Parameters)
    here, there = (other.fact(is_mean_loss, one) for one in (theta, sample.truth))
    other.close(
        other.have(
            sample.least_at_truth.body,
            by=[(1, contracts.body), (-1, here), (1, there), (-1, Eq(objective(sample.truth), 0))],
            why="the contraction is least at the truth, and so is the mean loss",
        )
    )
    known = s.borrow(of_any_loss)[-1].conclusion
    scopes = for_large_samples(s)
    outcome = scopes[0].every(omega, sample.Samples(sample.n))
    same = outcome.have(
        Eq(*(sample.along(one, sample.errors) for one in (v, sample.curved))), by=direction, why="v = Hu"
    )
    weight, angle = sample.chance(sample.n, omega), z * sqrt(sample.n)
    waves = [applied(outcome, lambda error, wave=wave: weight * wave(angle * error), same) for wave in (cos, sin)]
    return same_limit(scopes, known, [*map(outcome.both_sides, waves)])


# The rest is along one line of parameters θ. Each matrix is symmetric, so its values along all lines determine it.
(at,) = variables("vartheta")
q, psi, T, image = functions("q psi T q_T")


def regular(body: Expr, var: Symbol, space: MeasureSpace, order: int) -> list[Proposition]:
    """That an integral may be differentiated inside, this many times."""
    inside = [prime(body, n) for n in range(order)]
    conditions = [
        one
        for term in inside
        for one in (
            Integrable(Int(term, var, space)),
            Dominated(prime(Int(term, var, space))),
            ForAll(var, space, Smooth(prime(term))),
        )
    ]
    return [ForAll(theta, Range, one) for one in conditions]


def under_the_integral(s: Scope, identity: Proposition, order: int) -> Theorem:
    """Differentiate an equation between an integral and a term, true for all θ, this many times."""
    theorem = s.fact(identity)
    for _ in range(order):
        point, integral = s.every(at, Range), theorem.conclusion.at(at).lhs
        both = differentiated(point, theorem)
        inside = point.accept(rules.leibniz(integral, at))
        theorem = point.close(point.have(Eq(inside.conclusion.rhs, both.conclusion.rhs), by=[(1, both), (-1, inside)]))
    return s.fact(theorem.conclusion, theta)


score = prime(log(q(theta, x)))
information = notation("I", "I", lambda: Mean(q(theta, x), score**2, x, X))()
slope = notation("H", "H", lambda: Mean(q(theta, x), prime(psi(theta, x)), x, X))()
spread = notation("J", "J", lambda: Mean(q(theta, x), psi(theta, x) ** 2, x, X))()
unbiased = ForAll(theta, Range, Eq(Mean(q(theta, x), psi(theta, x), x, X), 0))
model = [In(theta, Range), [ForAll(theta, Range, one) for one in density(q(theta, x), x, X, positive=True)]]


@lemma(
    "No such estimator beats the Fisher information",
    Ge(spread / slope**2, 1 / information),
    given=[
        model,
        regular(q(theta, x) * psi(theta, x), x, X, 1),
        [ForAll(x, X, Smooth(prime(f(theta, x)))) for f in (q, psi)],
        [Integrable(spread), NonZero(slope), Positive(information)],
    ],
    premises=[unbiased],
)
def information_bound(s: Scope) -> Theorem:
    covariance = Mean(q(theta, x), psi(theta, x) * score, x, X)
    tied = s.have(Eq(covariance, -slope), by=(1, under_the_integral(s, unbiased, 1)), why="differentiate E ψ = 0 in θ")
    square = Mean(q(theta, x), (psi(theta, x) / slope + score / information) ** 2, x, X)
    return (
        s.calc(spread / slope**2)
        .eq(square - 1 / information - 2 * covariance / (slope * information), why="complete the square")
        .eq(square + 1 / information, by=(-2 / (slope * information), tied), why="the covariance with the score is −H")
        .ge(1 / information, why="a mean square is nonnegative")
        .qed()
    )


# One draw y from T(·|x) beside each x. The loss of the pair is minus the log posterior of x, up to a constant.
pair_loss = notation(r"\ell(x, y)", "ℓ(x, y)", lambda: log(image(theta, y)) - log(q(theta, x)))()
information_after = notation("I_T", "I_T", lambda: Mean(image(theta, y), prime(log(image(theta, y))) ** 2, y, Y))()
is_image = everywhere(Eq(Int(T(y, x) * q(theta, x), x, X), image(theta, y)), y, Y, theta, Range)


def over_pairs(term: Expr) -> Expr:
    return Mean(T(y, x) * q(theta, x), term, y, Y, x, X)


paired = [
    model,
    [ForAll(theta, Range, one) for one in density(image(theta, y), y, Y, positive=True)],
    markov_kernel(T(y, x), x, X, y, Y),
    regular(q(theta, x), x, X, 2),
    regular(image(theta, y), y, Y, 2),
    [ForAll(y, Y, one) for one in regular(T(y, x) * q(theta, x), x, X, 1)],
    [Integrable(information), Integrable(information_after)],
]


def spread_over_outputs(s: Scope, term: Expr) -> Theorem:
    """The mean over pairs of a term in x alone is its mean over x."""
    swapped = s.swap(Int(q(theta, x) * term * Int(T(y, x), y, Y), x, X))
    return s.have(Eq(over_pairs(term), Mean(q(theta, x), term, x, X)), by=(-1, swapped))


def masses_are_flat(s: Scope, order: int) -> list[Theorem]:
    masses = [
        under_the_integral(s, ForAll(theta, Range, Eq(Int(f, var, space), 1)), order)
        for f, var, space in ((q(theta, x), x, X), (image(theta, y), y, Y))
    ]
    return [s.have(Eq(mass.conclusion.lhs, 0), by=(1, mass), why="differentiate the total mass") for mass in masses]


@lemma("For a kernel, the gradient has mean 0", Eq(over_pairs(prime(pair_loss)), 0), given=paired, premises=[is_image])
def slope_of_kernel(s: Scope) -> Theorem:
    flat = masses_are_flat(s, 1)
    return (
        s.calc(s.goal.lhs)
        .eq(
            Mean(image(theta, y), prime(log(image(theta, y))), y, Y) - Mean(q(theta, x), score, x, X),
            by=[spread_over_outputs(s, score), is_image],
            why="each term depends on one of x and y",
        )
        .eq(0, by=flat, why="a score has mean 0")
        .qed()
    )


@lemma(
    "For a kernel, H = I − I_T",
    Eq(over_pairs(prime(pair_loss, 2)), information - information_after),
    given=paired,
    premises=[is_image],
)
def curvature_of_kernel(s: Scope) -> Theorem:
    flat = masses_are_flat(s, 2)
    before, after = prime(score), prime(log(image(theta, y)), 2)
    return (
        s.calc(s.goal.lhs)
        .eq(
            Mean(image(theta, y), after, y, Y) - Mean(q(theta, x), before, x, X),
            by=[spread_over_outputs(s, before), is_image],
            why="each term depends on one of x and y",
        )
        .eq(information - information_after, by=flat, why="the mean of (log q)″ is minus the information")
        .qed()
    )


@lemma(
    "With one draw for each point, J = H",
    Eq(over_pairs(prime(pair_loss) ** 2), information - information_after),
    given=paired,
    premises=[is_image],
)
def spread_of_kernel(s: Scope) -> Theorem:
    point = s.every(y, Y)
    moved = under_the_integral(point, is_image.body, 1)
    posterior = point.close(
        point.have(
            Eq(Int(T(y, x) * q(theta, x) * score, x, X), prime(image(theta, y))),
            by=(1, moved),
            why="given y, the mean score of x is the score of y",
        )
    )
    return (
        s.calc(s.goal.lhs)
        .eq(
            information - 2 * information_after + information_after,
            by=[spread_over_outputs(s, score**2), posterior, is_image],
            why="expand the square",
        )
        .qed()
    )


# An observation is a pair (y, x).
pair = written_as("pair", "(#1, #2)", "(#1, #2)")
pairs = Splits(sample.Observations, Int(Int(pair(y, x), x, X), y, Y))
of_pairs = [
    everywhere(Eq(sample.r(pair(y, x)), T(y, x) * q(theta, x)), y, Y, x, X),
    everywhere(Eq(sample.loss(theta, pair(y, x)), pair_loss), y, Y, x, X, theta, Range),
]
destroyed = information - information_after
of_one_parameter = sample.normality_on_a_line.at({})


@lemma(
    "With one draw for each point, √n(θ̂ − θ) tends to a normal law of variance 1/(I − I_T)",
    sample.tends_to_normal(sample.error, 1 / destroyed),
    given=[paired, pairs, sample.regular_loss, Positive(destroyed)],
    premises=[is_image, of_pairs, sample.bounded_loss],
    borrowing=[of_one_parameter],
)
def kernel_is_normal(s: Scope) -> Theorem:
    def value(mean: Expr, known: Lemma) -> Theorem:
        split = s.accept(rules.reindex(s.fact(pairs), unfold(mean)))
        return (
            s.calc(mean)
            .eq(split.conclusion.rhs, by=(1, split), why="an observation is a pair")
            .eq(known.statement.lhs, by=of_pairs, why="with this density and this loss")
            .eq(known.statement.rhs, by=(1, known), why="the lemma for a kernel")
            .qed()
        )

    value(sample.mean_slope, slope_of_kernel)
    curvature, square = value(sample.mean_curvature, curvature_of_kernel), value(sample.mean_square, spread_of_kernel)
    s.have(Positive(sample.mean_curvature), by=[(1, Positive(destroyed)), (1, curvature)])
    known = s.borrow(of_one_parameter)[-1].conclusion
    return same_limit(for_large_samples(s), known, [curvature, square])


normal_limit = Model(
    "The mean of a coin with values ±1, by least squares",
    X=[-1, 1],
    Omega=Line,
    d=1,
    p=lambda x: S.Half,
    ell_1=lambda i, x: -2 * x,
    ell_2=lambda i, j, x: 2,
    u=lambda i: S.Half,
    v=lambda i: 1,
    pi=normal(0, 1),
    Delta=lambda i, omega: omega,
    G=lambda i, omega: -2 * omega,
)


def two_tosses(theta: Expr, x: Expr) -> Expr:
    return ((1 - theta) ** 2, 2 * theta * (1 - theta), theta**2)[x - 1]


blur = channel([3, 1], [1, 1], [1, 4])
tosses = Model(
    "Two tosses of a coin, and an estimator that counts only double heads",
    X=Indices(3),
    Y=Indices(2),
    theta_lo=0,
    theta_hi=1,
    theta=S.One / 3,
    q=two_tosses,
    psi=lambda theta, x: theta**2 - int(x == 3),
    T=blur,
    q_T=lambda theta, y: sum(blur(y, x) * two_tosses(theta, x) for x in (1, 2, 3)),
)
exponential_rate = Model(
    "An exponential law, and an estimator that matches its second moment",
    X=Ray,
    theta=2,
    q=lambda theta, x: theta * exp(-theta * x),
    psi=lambda theta, x: x**2 - 2 / theta**2,
)
two_means = Model(
    "The means of two coins, by least squares",
    O=([-1, 1], [0, 2]),
    d=2,
    r=lambda o: S.One / 4,
    ell=lambda theta, o: (theta[0] - o[0]) ** 2 + (theta[1] - o[1]) ** 2,
    theta_0=(0, 1),
    C=lambda theta: theta[0] ** 2 + (theta[1] - 1) ** 2,
    c=-2,
    rho=1,
    M=lambda o: 0,
    K=lambda i, j: S(int(i == j)) / 2,
    u=lambda i: i,
    v=lambda i: 2 * i,
)
erased = Model(
    "A coin whose toss is erased",
    X=Indices(2),
    Y=Indices(1),
    O=Indices(2),
    theta_lo=S.One / 4,
    theta_hi=S(3) / 4,
    theta=S.One / 3,
    q=lambda theta, x: (theta, 1 - theta)[x - 1],
    T=lambda y, x: 1,
    q_T=lambda theta, y: 1,
    pair=lambda y, x: x,
    r=law(1, 2),
    ell=lambda theta, o: -log((theta, 1 - theta)[o - 1]),
    M=lambda o: 200,
)

section.claim(
    "ext.consistency.sandwich",
    "Sandwich variance",
    """
    Take an objective that is a mean loss plus a constant, is never negative, and is 0 at the truth, as those of Types
    I, II and III are when the operator is free of θ. Let the loss be regular on all of ℝ^d, so that a parameter with
    bounds must first be transformed. Then for each direction v, the estimating equation has a sequence of roots θ̂ for
    which √n v·(θ̂ − θ₀) tends to a normal law of variance vᵀVv, with V = H⁻¹JH⁻¹. If there are several roots, nothing
    here says that the one of least loss is this one.

    For a kernel with one draw y for each data point, and one parameter in an interval, V = 1/(I − I_T). These two
    limits rest on the textbook theorem, and nothing else here does.

    The lemmas on variances follow one line of parameters θ, since a symmetric matrix is known by its values along all
    lines. The linearised estimator has mean θ₀ and variance J/(n H²). V is at least the inverse of the Fisher
    information I: along the line I⁻¹v, with ψ the gradient along H⁻¹v, the bound reads vᵀVv ≥ vᵀI⁻¹v. A kernel has
    H = I − I_T, the information that it destroys, and with one draw for each point, J = H.
    """,
    [sandwich_variance, information_bound, slope_of_kernel, curvature_of_kernel, spread_of_kernel],
    [
        Exact(normal_limit, sandwich_variance),
        Exact(tosses, information_bound),
        Exact(tosses, slope_of_kernel, curvature_of_kernel, spread_of_kernel),
        Numeric(exponential_rate, information_bound),
        Admissible(two_means, normal_in_the_limit),
        Admissible(erased, kernel_is_normal),
        Exact(sample.three_tosses, *sample.linearised_estimator),
    ],
    expected="conditional",
    further=[normal_in_the_limit, kernel_is_normal, *sample.linearised_estimator],
    featured=[
        sandwich_variance,
        information_bound,
        curvature_of_kernel,
        spread_of_kernel,
        normal_in_the_limit,
        kernel_is_normal,
    ],
)

kernel = rules  # saved notebooks import it from here
