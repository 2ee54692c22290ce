"""Samples of n independent draws, and the estimator that minimises a loss over them."""

from sympy import Abs, Expr, S, cos, exp, oo, sin, sqrt

from mkc_symbolic.prove import (
    Axis,
    Between,
    BothSides,
    Coord,
    Delta,
    Deriv,
    Eq,
    Euclidean,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Le,
    Lemma,
    Line,
    Mean,
    MeasureSpace,
    Model,
    NonZero,
    Positive,
    Proposition,
    Ray,
    Scope,
    Smooth,
    Space,
    Splits,
    Statements,
    Steps,
    Theorem,
    density,
    everywhere,
    functions,
    law,
    lemma,
    notation,
    rules,
    sizes,
    table,
    textbook,
    unfold,
    variables,
)

from .instances import Function, written_as

# An observation o has the density r. S(k) is the space of samples of size k, and π(k, ·) is their density.
Observations = Space("O")
o, omega, k, n, z, epsilon = variables("o omega k n z epsilon")
r, chance = functions("r pi")
extended = written_as("append", "(#2, #3)", "(#2, #3)")
longer = extended(k, omega, o)


def Samples(size: Expr | int) -> Space:
    return Space("S", size)


def over_samples(size: Expr | int, term: Expr) -> Expr:
    return Mean(chance(size, omega), term, omega, Samples(size))


def over_observations(term: Expr) -> Expr:
    return Mean(r(o), term, o, Observations)


def at_each_draw(statement: Proposition, counts: Steps) -> Proposition:
    return everywhere(statement, k, counts, omega, Samples(k - 1), o, Observations)


def independent(counts: Steps) -> list[Proposition]:
    """A sample is a shorter one with one more observation, and their densities multiply."""
    return [
        ForAll(k, counts, Splits(Samples(k), Int(Int(longer, o, Observations), omega, Samples(k - 1)))),
        at_each_draw(Eq(chance(k, longer), chance(k - 1, omega) * r(o)), counts),
    ]


def adds_up(total: Function, term: Expr, counts: Steps) -> list[Proposition]:
    """That total(k, ω) is the sum of the term over the k observations of the sample ω."""
    return [
        ForAll(omega, Samples(0), Eq(total(0, omega), 0)),
        at_each_draw(Eq(total(k, longer), total(k - 1, omega) + term), counts),
    ]


# One Newton step from the truth, with the mean curvature H in place of the sample's.
(size,), (curvature,) = sizes("n"), variables("H")
gradient, gradients = functions("psi Psi")
Draws, UpTo = Indices(size), Steps(0, size)
step = notation(r"(\tilde\theta - \theta_0)", "(θ̃ − θ₀)", lambda: -gradients(size, omega) / (size * curvature))()
spread = notation("J", "J", lambda: over_observations(gradient(o) ** 2))()
sampling = independent(Draws)


def moment_of_step(title: str, power: int, each: Expr, value: Expr) -> Lemma:
    """Each draw adds ``each`` to this moment of the summed gradient."""

    def moment(count: Expr | int) -> Expr:
        return over_samples(count, gradients(count, omega) ** power)

    @lemma(
        title,
        Eq(over_samples(size, step**power), value),
        given=[
            density(r(o), o, Observations),
            [ForAll(k, UpTo, one) for one in density(chance(k, omega), omega, Samples(k))],
            [sampling[0], ForAll(k, UpTo, Integrable(moment(k))), Integrable(spread), NonZero(curvature)],
        ],
        premises=[sampling[1], adds_up(gradients, gradient(o), Draws), Eq(over_observations(gradient(o)), 0)],
    )
    def proof(s: Scope) -> Theorem:
        start, added = adds_up(gradients, gradient(o), Draws)
        s.fact(In(0, UpTo)), s.fact(In(size, UpTo))
        draw = s.every(k, Draws)
        draw.fact(In(k, UpTo)), draw.fact(In(k - 1, UpTo))
        split = draw.accept(rules.reindex(draw.fact(sampling[0].body), unfold(moment(k))))
        grows = (
            draw.calc(moment(k))
            .eq(split.conclusion.rhs, by=(1, split), why="draw the last observation last")
            .eq(moment(k - 1) + each, by=[sampling[1], added], why="it is independent, and its gradient has mean 0")
            .qed()
        )
        level = draw.have(Eq(*(unfold(moment(one) - one * each) for one in (k, k - 1))), by=(1, grows))
        ends = s.accept(rules.telescope(draw.close(level)))
        total = s.have(Eq(moment(size), size * each), by=[(1, ends), (1, s.have(Eq(moment(0), 0), by=start))])
        return s.calc(s.goal.lhs).eq(value, by=total, why="add up the n draws, and scale").qed()

    return proof


step_is_centred = moment_of_step("The linearised estimator has mean θ₀", 1, S.Zero, S.Zero)
step_variance = moment_of_step(
    "The linearised estimator has variance J/(n H²)", 2, spread, spread / (size * curvature**2)
)
linearised_estimator = [step_is_centred, step_variance]


def tossed(count: Expr, sample: Expr) -> list[int]:
    """The tosses, each 1 or 2, that the binary digits of a sample stand for."""
    return [(int(sample) - 1 >> place & 1) + 1 for place in range(count)]


three_tosses = Model(
    "Three tosses of a biased coin",
    O=Indices(2),
    S=lambda count: Indices(2**count),
    n=3,
    H=2,
    r=law(1, 2),
    psi=table(2, -1),
    append=lambda count, sample, toss: 2 * (sample - 1) + toss,
    pi=lambda count, sample: S(2) ** tossed(count, sample).count(2) / 3**count,
    Psi=lambda count, sample: sum(map(table(2, -1), tossed(count, sample))),
)

# The limit theorem. L(n, θ, ω) is the loss summed over a sample, and N(z, ε) says when n is large enough.
theta, truth, lo, hi, radius, i, j, l = variables("theta theta_0 theta_lo theta_hi rho i j l")  # noqa: E741
loss, summed_loss, estimate, enough, envelope, inverse, u = functions("ell L thetahat N M K u")
Counts = Steps(1, oo)
CHOSEN = [Samples(k), longer, chance(k, omega), summed_loss(k, theta, omega), estimate(n, omega), enough(z, epsilon)]


def eventually(statement: Proposition) -> Proposition:
    return everywhere(statement, z, Line, epsilon, Ray, n, Steps(enough(z, epsilon), oo))


def from_normal(error: Expr, variance: Expr) -> Expr:
    """The squared distance at z between the characteristic functions of √n times the error, and of N(0, variance)."""
    real, imaginary = (over_samples(n, wave(z * sqrt(n) * error)) for wave in (cos, sin))
    return (real - exp(-(z**2) * variance / 2)) ** 2 + imaginary**2


def tends_to_normal(error: Expr, variance: Expr) -> Proposition:
    return eventually(Le(from_normal(error, variance), epsilon))


def an_estimator(parameters: MeasureSpace, steepness: Expr) -> list[Statements]:
    """There are samples of each size, and the chance that the summed loss is flat at their estimate tends to 1."""
    total = adds_up(lambda count, sample: summed_loss(count, theta, sample), loss(theta, o), Counts)
    return [
        density(chance(0, omega), omega, Samples(0)),
        independent(Counts),
        [ForAll(theta, parameters, one) for one in total],
        everywhere(In(estimate(n, omega), parameters), n, Counts, omega, Samples(n)),
        everywhere(Positive(enough(z, epsilon)), z, Line, epsilon, Ray),
        eventually(Ge(over_samples(n, Delta(steepness, 0)), 1 - epsilon)),
    ]


# One parameter, in an interval. The truth is θ.
Range = Between(lo, hi)


def prime(term: Expr, order: int = 1) -> Expr:
    return prime(Deriv(term, theta), order - 1) if order else term


mean_slope, mean_curvature = (over_observations(prime(loss(theta, o), order)) for order in (1, 2))
mean_square = over_observations(prime(loss(theta, o)) ** 2)
error = estimate(n, omega) - theta
regular_loss = [
    [In(theta, Range), density(r(o), o, Observations)],
    [everywhere(Smooth(prime(loss(theta, o), order)), theta, Range, o, Observations) for order in (1, 2, 3)],
    [Integrable(one) for one in (mean_slope, mean_curvature, mean_square, over_observations(envelope(o)))],
]
bounded_loss = everywhere(Le(Abs(prime(loss(theta, o), 3)), envelope(o)), theta, Range, o, Observations)
normality_on_a_line = textbook(
    "the asymptotic normality of M-estimators of one parameter",
    [
        an_estimator(Range, Deriv(summed_loss(n, theta, omega), theta, BothSides, estimate(n, omega))),
        tends_to_normal(error, mean_square / mean_curvature**2),
    ],
    given=[regular_loss, bounded_loss, Eq(mean_slope, 0), NonZero(mean_curvature)],
    exists=CHOSEN,
)

# Any number of parameters. The truth is θ₀.
(d,) = sizes("d")
Parameters, Axes = Euclidean(d), Indices(d)


def partial(term: Expr, *axes: Expr, at: Expr = theta) -> Expr:
    """The derivative in θ along each of the axes, the last one first."""
    return Deriv(partial(term, *axes[1:]), theta, Axis(axes[0], d), at) if axes else term


def along(direction: Function, field: Expr) -> Expr:
    """The inner product with a term in j."""
    return Int(direction(j) * field, j, Axes)


H = notation("H_{#1 #2}", "H(#1, #2)", lambda i, j: over_observations(partial(loss(theta, o), i, j, at=truth)))
spread_along = notation(
    r"u^\top J u", "uᵀJu", lambda: over_observations(along(u, partial(loss(theta, o), j, at=truth)) ** 2)
)()
errors = Coord(estimate(n, omega), j) - Coord(truth, j)
within_ball = radius**2 - Int((Coord(theta, j) - Coord(truth, j)) ** 2, j, Axes)
anywhere = theta, Parameters, o, Observations, i, Axes, j, Axes, l, Axes
regular_losses = [
    [In(truth, Parameters), Positive(radius), density(r(o), o, Observations)],
    [
        everywhere(Smooth(partial(loss(theta, o), *(i, j, l)[:order])), *anywhere[: 4 + 2 * order])
        for order in (1, 2, 3)
    ],
    ForAll(j, Axes, Integrable(over_observations(partial(loss(theta, o), j, at=truth) ** 2))),
    Integrable(over_observations(envelope(o))),
]
# The bound asks nothing outside a ball around the truth.
bounded_losses = everywhere(Le(within_ball * Abs(partial(loss(theta, o), i, j, l)), envelope(o)), *anywhere)
invertible = everywhere(Eq(Int(H(i, l) * inverse(l, j), l, Axes), Delta(i, j)), i, Axes, j, Axes)
least_at_truth = ForAll(theta, Parameters, Ge(*(over_observations(loss(one, o)) for one in (theta, truth))))


def curved(j: Expr) -> Expr:
    """Entry j of Hu."""
    return Int(u(i) * H(i, j), i, Axes)


normality = textbook(
    "the asymptotic normality of M-estimators",
    [
        an_estimator(Parameters, Int(partial(summed_loss(n, theta, omega), j, at=estimate(n, omega)) ** 2, j, Axes)),
        tends_to_normal(along(curved, errors), spread_along),
    ],
    given=[regular_losses, bounded_losses, invertible, least_at_truth],
    exists=CHOSEN,
)
