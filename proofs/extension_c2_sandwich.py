"""Extension (c): the variance of an estimator that minimises a mean loss."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, Symbol, exp, log

from mkc_symbolic import kernel
from mkc_symbolic.prove import (
    Between,
    Deriv,
    Dominated,
    Eq,
    Exact,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Line,
    Mean,
    Model,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Smooth,
    Space,
    Theorem,
    channel,
    density,
    everywhere,
    functions,
    lemma,
    markov_kernel,
    notation,
    sizes,
    variables,
)
from mkc_symbolic.terms import MeasureSpace, NonZero, Proposition

from .instances import Function, normal
from .slopes import differentiated

section = Section(
    "Extension: the sandwich variance",
    "Extension c",
    """
    An estimator that minimises a mean loss makes the mean gradient zero. Expand that equation about θ₀: the error
    Δ = √n(θ̂ − θ₀) solves G + HΔ = 0 in the limit, where H is the mean Hessian of the loss and G is √n times the mean
    gradient. G is normal with covariance J, the mean square of the gradient. So Δ is normal with covariance H⁻¹JH⁻¹.

    The two limit theorems are taken from the textbooks, and shown as assumptions. They need a consistent estimator, an
    interior θ₀, a smooth and dominated loss, an invertible H and a finite J. The kernel derives the rest.
    """,
    notebook="extensions",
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
    "The limit of √n v·(θ̂ − θ₀) is normal, with variance uᵀJu for u = H⁻¹v",
    is_normal(along_error),
    given=[
        density(p(x), x, X),
        density(chance(omega), omega, Outcomes),
        everywhere(Integrable(H(i, j)), i, Parameters, j, Parameters),
    ],
    premises=[solves],
    assuming={
        "the central limit theorem, for the mean gradient": is_normal(along_noise),
        "Slutsky's theorem, for the Taylor expansion of the estimating equation": linearised,
    },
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


# The rest is along one line of parameters θ. Each matrix is symmetric, so its values along all lines determine it.
theta, at, lo, hi = variables("theta vartheta theta_lo theta_hi")
q, psi, T, image = functions("q psi T q_T")
Range = Between(lo, hi)


def prime(term: Expr, order: int = 1) -> Expr:
    return prime(Deriv(term, theta), order - 1) if order else term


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
        inside = point.accept(kernel.leibniz(integral, at))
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


@lemma(
    "For a kernel, H = I − I_T",
    Eq(over_pairs(prime(pair_loss, 2)), information - information_after),
    given=paired,
    premises=[is_image],
)
def curvature_of_kernel(s: Scope) -> Theorem:
    masses = [
        under_the_integral(s, ForAll(theta, Range, Eq(Int(f, var, space), 1)), 2)
        for f, var, space in ((q(theta, x), x, X), (image(theta, y), y, Y))
    ]
    flat = [
        s.have(Eq(mass.conclusion.lhs, 0), by=(1, mass), why="differentiate the total mass twice") for mass in masses
    ]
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

section.claim(
    "ext.consistency.sandwich",
    "Sandwich variance",
    """
    √n(θ̂ − θ₀) tends to a normal law with covariance V = H⁻¹JH⁻¹, for any number of parameters. The other three lemmas
    follow one line of parameters θ, since a symmetric matrix is known by its values along all lines. First, V is at
    least the inverse of the Fisher information I: along the line I⁻¹v, with ψ the gradient along H⁻¹v, the bound reads
    vᵀVv ≥ vᵀI⁻¹v. Second, a kernel has H = I − I_T, the information that it destroys. Third, with one draw y from the
    kernel for each data point, J = H, and so V = (I − I_T)⁻¹.
    """,
    [sandwich_variance, information_bound, curvature_of_kernel, spread_of_kernel],
    [
        Exact(normal_limit, sandwich_variance),
        Exact(tosses, information_bound),
        Exact(tosses, curvature_of_kernel, spread_of_kernel),
        Numeric(exponential_rate, information_bound),
    ],
    expected="conditional",
)
