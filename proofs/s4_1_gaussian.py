"""Section 4.1: Gaussian noise on a Gaussian model, in closed form."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, log, pi, sqrt

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Between,
    Deriv,
    Entropy,
    Eq,
    Exact,
    Gt,
    Indices,
    Int,
    Integrable,
    Lemma,
    Line,
    Mean,
    MeasureSpace,
    Model,
    Named,
    NonNegative,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Theorem,
    Witness,
    density,
    functions,
    lemma,
    log_bound,
    notation,
    rules,
    same_argmin,
    sizes,
    table,
    unfold,
    variables,
)
from mkc_symbolic.theory import lemma1_kernel as markov

from .gaussian_noise import N, Nd, Rd, image_is_positive, mass, moments
from .instances import gamma_density, laplace, normal, two_humps
from .unnormalised import DATA_NAMES, MODEL_NAMES, const, image_under

section = Section(
    "A Gaussian model under Gaussian noise",
    "§4.1",
    """
    The paper's first example can be done by hand. The model is the Gaussian with θ = (μ, σ²), and the operator adds
    Gaussian noise of variance σ₁². The data need not be Gaussian. Against a Gaussian model only their mean μ₀ and their
    variance σ₀² count, and noise just adds σ₁² to every variance.

    The contraction is then an explicit function F(μ, σ²), plus a constant. It is not convex, but it has one minimum, at
    the true mean and variance, for every level of noise. So here Type I gives the same answer as maximum likelihood.

    The code cells call the variances `s`, `v` and `w`, for σ², σ₀² and σ₁².
    """,
    notebook="s4_1_gaussian",
)

x, y, mu, mu0 = variables("x y mu mu_0")
var, v, w = (
    Named(latex, text, *variables(name))
    for latex, text, name in ((r"\sigma^2", "σ²", "s"), (r"\sigma_0^2", "σ₀²", "v"), (r"\sigma_1^2", "σ₁²", "w"))
)
p, q = functions("p q")
NOISE_NAMES = r"\Phi_T^c", "Φ_T^c"


def strict_on(space: MeasureSpace, bell: Expr, title: str, general: Lemma | None = None) -> Lemma:
    """The noise spreads over ``space``, from the support X of q. Given that ``general`` lemma, X is the whole space."""
    support = space if general else markov.X
    images = [image_under(NOISE_NAMES, (f.name, f.name), Int(bell * f(x), x, support), y) for f in (p, q)]
    divergence = KL(p(x), q(x), x, support)
    given = [Positive(w), density(p(x), x, support), density(q(x), x, support, positive=True), Integrable(divergence)]

    @lemma(title, AlmostAll(x, support, Eq(p(x), q(x))), given, premises=Eq(divergence, KL(*images, y, space)))
    def proof(s: Scope) -> Theorem:
        if general:
            whole = s.use(general, {markov.X: space})
            return s.accept(whole, why="the lemma below, which allows any support", shown=s.goal)
        source, output = s.every(x, support), s.almost_every(y, space)
        source.close(
            source.accept(mass(source, y, space, x, w), why="the Gaussian integral", shown=Eq(Int(bell, y, space), 1))
        )
        for f in p, q:
            output.close(image_is_positive(output, bell, f(x), x, support))
        strict = s.use(markov.positive_is_strict, {markov.Y: space, markov.T(y, x): bell})
        why = "so this is a kernel that is positive everywhere, and Lemma 1 makes it strict"
        return s.accept(strict, why=why, shown=s.goal)

    return proof


same_law = Model("Equal Gaussian laws", p=normal(0, 1), q=normal(0, 1), w=1)
same_law_as_vector = Model(
    "The same, with d = 1", p=lambda x: normal(0, 1)(x[0]), q=lambda x: normal(0, 1)(x[0]), w=1, d=1
)
same_gamma = Model("Equal Gamma laws", X=Ray, p=gamma_density(2, 1), q=gamma_density(2, 1), w=1)
same_uniform = Model("Equal uniform laws, with d = 1", X=(Between(0, 1),), p=lambda x: 1, q=lambda x: 1, w=1, d=1)
from_part_of_line = strict_on(Line, N(y, x, w), "The model may have any support X on the line")
from_part_of_space = strict_on(Rd, Nd(y, x, w), "Or any support X in d dimensions")
on_line = strict_on(Line, N(y, x, w), "Gaussian noise on the line is strict", from_part_of_line)
in_space = strict_on(Rd, Nd(y, x, w), "Gaussian noise in d dimensions is strict", from_part_of_space)

section.claim(
    "gaussian.strict",
    "The Gaussian kernel is strict",
    """
    Gaussian noise of any positive variance lowers a finite KL(p‖q), unless p = q. The support X of q may be any set of
    points with any measure, such as a half-line, a box or a lattice.
    """,
    [on_line, in_space],
    [
        Exact(same_law, on_line),
        Exact(same_law_as_vector, in_space),
        Exact(same_gamma, from_part_of_line),
        Exact(same_uniform, from_part_of_space),
    ],
    location="§4.1, §4.5",
    further=[from_part_of_line, from_part_of_space],
    featured=[on_line, from_part_of_line],
)

variances = [Positive(var), Positive(v), Positive(w)]
model, blurred_model = Named(r"q_\theta(#1)", "q_θ(#1)", N(x, mu, var), x), N(y, mu, var + w)
noise = Named(r"T(#1 \mid #2)", "T(#1|#2)", N(y, x, w), y, x)
image_q = image_under(NOISE_NAMES, MODEL_NAMES, Int(noise * model, x, Line), y)
image_p = image_under(NOISE_NAMES, DATA_NAMES, Int(noise * p(x), x, Line), y)
has_moments = [Eq(Mean(p(x), x, x, Line), mu0), Eq(Mean(p(x), (x - mu0) ** 2, x, Line), v)]
data = [density(p(x), x, Line), Integrable(Mean(p(x), log(p(x)), x, Line))]
spread = v + (mu - mu0) ** 2


@lemma("Noise adds its variance to a Gaussian", AlmostAll(y, Line, Eq(image_q, blurred_model)), variances[::2])
def convolution(s: Scope) -> Theorem:
    point, centre, width = s.almost_every(y, Line), (var * y + w * mu) / (var + w), var * w / (var + w)
    mass(point, x, Line, centre, width)
    inner, posterior = point.almost_every(x, Line), Int(N(x, centre, width), x, Line)
    square = inner.close(inner.have(Eq(N(y, x, w) * model, blurred_model * posterior.body)))
    factored = point.accept(rules.linear(square, [(unfold(blurred_model), unfold(posterior))]))
    steps = point.calc(image_q).eq(blurred_model * posterior, by=factored, why="complete the square in x")
    return point.close(steps.eq(blurred_model, why="a Gaussian density has mass 1").qed())


def image_has_mass_one(s: Scope) -> Theorem:
    point = s.almost_every(x, Line)
    point.close(mass(point, y, Line, x, w))
    return s.have(Eq(Int(image_p, y, Line), 1), by=s.swap(Int(p(x) * Int(N(y, x, w), y, Line), x, Line)))


@lemma(
    "Noise adds its variance to any density's spread about μ",
    Eq(Mean(image_p, (y - mu) ** 2, y, Line), spread + w),
    [data[0], Positive(w)],
    premises=has_moments,
)
def blurred_spread(s: Scope) -> Theorem:
    image_has_mass_one(s)
    point, given_x = s.almost_every(x, Line), Int(noise * (y - mu) ** 2, y, Line)
    inner = point.close(point.have(Eq(given_x, (x - mu) ** 2 + w), by=moments(point, y, x, w)))
    total = s.have(Eq(Int(p(x) * given_x, x, Line), spread + w), by=[inner, *has_moments])
    return (
        s.calc(Mean(image_p, (y - mu) ** 2, y, Line))
        .eq(Int(p(x) * given_x, x, Line), by=s.swap(total.conclusion.lhs), why="Tonelli: draw x first")
        .eq(Mean(p(x), (x - mu) ** 2 + w, x, Line), by=inner, why="the noise has mean 0 and variance σ₁²")
        .eq(spread + w, by=has_moments, why="the mean and variance of p")
        .qed()
    )


def gaussian_log_loss(variance: Expr, second_moment: Expr) -> Expr:
    return log(2 * pi * variance) / 2 + second_moment / (2 * variance)


before, after = KL(p(x), model, x, Line), KL(image_p, image_q, y, Line)
entropy, blurred_entropy = Entropy(p(x), x, Line), Entropy(image_p, y, Line)


@lemma(
    "KL from a Gaussian depends on two moments",
    Eq(before, gaussian_log_loss(var, spread) - entropy),
    [data, Positive(var)],
    premises=has_moments,
)
def from_gaussian(s: Scope) -> Theorem:
    return (
        s.calc(before)
        .eq(
            Mean(p(x), gaussian_log_loss(var, (x - mu) ** 2), x, Line) - entropy,
            why="the logarithm of a Gaussian is a quadratic",
        )
        .eq(gaussian_log_loss(var, spread) - entropy, by=has_moments, why="the mean and variance of p")
        .qed()
    )


def printed_objective(mu: Expr, s: Expr) -> Expr:
    return v / (2 * s) - (v + w) / (2 * (s + w)) + log(s / (s + w)) / 2 + w * (mu - mu0) ** 2 / (2 * s * (s + w))


F = notation("F(#1, #2)", "F(#1, #2)", printed_objective)
C = const(blurred_entropy - entropy)


@same_argmin(
    "The closed form",
    (mu, var),
    before - after,
    F(mu, var),
    C,
    given=[data, variances, Integrable(Mean(image_p, log(image_p), y, Line))],
    premises=has_moments,
)
def closed_form(s: Scope) -> Theorem:
    image_has_mass_one(s)
    gaussian_image, second_moment = s.use(convolution), s.use(blurred_spread)
    first, second = gaussian_log_loss(var, spread) - entropy, gaussian_log_loss(var + w, spread + w) - blurred_entropy
    return (
        s.calc(before - after)
        .eq(before - KL(image_p, blurred_model, y, Line), by=gaussian_image, why="the blurred model is Gaussian")
        .eq(first - second, by=[from_gaussian, second_moment], why="each KL depends on two moments")
        .eq(F(mu, var) + C, why="collect terms: F is the objective as the paper prints it")
        .qed()
    )


gaussian_data = Model("Gaussian data", p=normal(0, 1), mu_0=0, v=1, mu=1, s=2, w=1)
laplace_data = Model("Laplace data", p=laplace(0, 1), mu_0=0, v=2, mu=1, s=3, w=S(1) / 2)
two_hump_data = Model("Data with two humps", p=two_humps, mu_0=1, v=S(8) / 3, mu=0, s=2, w=1)

section.claim(
    "gaussian.closed_form",
    "Closed form of the Gaussian Type I objective",
    """
    For any data with mean μ₀ and variance σ₀², the contraction, worked out from its definition, is the printed
    F(μ, σ²) plus the entropy that the noise adds to the data.
    """,
    [closed_form, convolution, blurred_spread, from_gaussian],
    [
        Exact(gaussian_data, F=F(mu, var), C=C),
        Numeric(laplace_data, F=F(mu, var), C=C, minimum=F(mu0, v) + C),
        Numeric(two_hump_data, F=F(mu, var), C=C, minimum=F(mu0, v) + C),
    ],
    featured=[convolution, blurred_spread, from_gaussian, closed_form],
)

distance = (mu - mu0) ** 2 + (var - v) ** 2
least = -log(1 + w / v) / 2
margin = w * (mu - mu0) ** 2 / (2 * var * (var + w)) + w * (var - v) ** 2 / (2 * var * (var + w) * (v + w))


(z,) = variables("z")
by_mean = Named(r"\frac{\partial F}{\partial \mu}", "∂F/∂μ", Deriv(F(z, var), z, point=mu))
by_variance = Named(r"\frac{\partial F}{\partial \sigma^2}", "∂F/∂σ²", Deriv(F(mu, z), z, point=var))
mean_weight, variance_weight = w / (var * (var + w)), w * (2 * var + w) / (2 * var**2 * (var + w) ** 2)


@lemma("The derivative in the mean", Eq(by_mean, mean_weight * (mu - mu0)), variances)
def slope_in_mean(s: Scope) -> Theorem:
    return s.calc(by_mean).eq(s.goal.rhs, why="only the term in (μ − μ₀)² holds μ").qed()


@lemma("The derivative in the variance", Eq(by_variance, variance_weight * (var - spread)), variances)
def slope_in_variance(s: Scope) -> Theorem:
    fractions = (v + w) / (2 * (var + w) ** 2) - v / (2 * var**2) - variance_weight * (mu - mu0) ** 2
    return (
        s.calc(by_variance)
        .eq(fractions + 1 / (2 * var) - 1 / (2 * (var + w)), why="differentiate each of the four terms")
        .eq(s.goal.rhs, why="put them over one denominator, and factor the numerator")
        .qed()
    )


@lemma("Both vanish only at the truth", Eq(distance, 0), variances, premises=[Eq(by_mean, 0), Eq(by_variance, 0)])
def stationary_point(s: Scope) -> Theorem:
    first = s.have(
        Eq(mu, mu0),
        by=[(1 / mean_weight, Eq(by_mean, 0)), (-1 / mean_weight, slope_in_mean)],
        why="in the derivative in μ, the other factors are positive",
    )
    second = s.have(
        Eq(var, v),
        by=[(1 / variance_weight, Eq(by_variance, 0)), (-1 / variance_weight, slope_in_variance), (mu - mu0, first)],
        why="so are they in the derivative in σ², whose last factor is now σ² − σ₀²",
    )
    return s.have(s.goal, by=[(mu - mu0, first), (var - v, second)])


@lemma("The value at the truth", Eq(F(mu0, v), least), variances[1:])
def value_at_truth(s: Scope) -> Theorem:
    return s.calc(F(mu0, v)).eq(least, why="the term in μ − μ₀ is 0, and the other two fractions cancel").qed()


@lemma("Every other point is higher", Gt(F(mu, var), F(mu0, v)), variances, premises=Gt(distance, 0))
def only_minimum(s: Scope) -> Theorem:
    u = Named("u", "u", v * (var + w) / (var * (v + w)))
    weight = w / (2 * var * (var + w) * (1 + v + w))
    rest = weight * ((v + w) * (mu - mu0) ** 2 + (var - v) ** 2 / (v + w))
    return (
        s.calc(F(mu, var))
        .eq(
            F(mu0, v) + margin + (u - 1 - log(u)) / 2,
            why="take out F(μ₀, σ₀²); the logarithms left make log u, and the fractions u − 1 and two squares",
        )
        .ge(F(mu0, v) + margin, by=(S.Half, log_bound(s, 1, u)), why="log u ≤ u − 1")
        .gt(F(mu0, v), by=[(weight, Gt(distance, 0)), (1, NonNegative(rest))], why="one of the two squares is positive")
        .qed()
    )


at_the_truth = Model("The model has the data's mean and variance", mu_0=1, v=2, mu=1, s=2, w=3)

section.claim(
    "gaussian.minimiser",
    "The unique global minimum is at the true mean and variance",
    """
    For every level of noise, F is least at μ = μ₀ and σ² = σ₀², and nowhere else. As in the paper, differentiation
    finds that point: it is the only one at which both derivatives vanish. F is not convex, so a separate bound shows
    that it is the global minimum.
    """,
    [only_minimum, value_at_truth],
    [Exact(laplace_data), Exact(at_the_truth, slope_in_mean, slope_in_variance, stationary_point)],
    further=[slope_in_mean, slope_in_variance, stationary_point],
    featured=[slope_in_mean, slope_in_variance, stationary_point, only_minimum, value_at_truth],
)

best = KL(p(x), N(x, mu0, v), x, Line)


@lemma("KL has the same only minimum", Gt(before, best), [data, variances[:2]], premises=[has_moments, Gt(distance, 0)])
def likelihood_minimum(s: Scope) -> Theorem:
    u, weight = Named("r", "r", sqrt(v / var)), 1 / (2 * var * (1 + (sqrt(v) + sqrt(var)) ** 2))
    gap = (sqrt(v) + sqrt(var)) ** 2
    squares = (mu - mu0) ** 2 / (2 * var) + (u - 1) ** 2 / 2
    rest = weight * (gap * (mu - mu0) ** 2 + (var - v) ** 2 / gap)
    both = [s.use(from_gaussian), s.use(from_gaussian, {mu: mu0, unfold(var): v})]
    return (
        s.calc(before)
        .eq(best + (mu - mu0) ** 2 / (2 * var) + (u**2 - 1) / 2 - log(u), by=both, why="each KL depends on two moments")
        .eq(best + squares + (u - 1 - log(u)), why="complete the square in r")
        .ge(best + squares, by=(1, log_bound(s, 1, u)), why="log r ≤ r − 1")
        .gt(best, by=[(weight, Gt(distance, 0)), (1, NonNegative(rest))], why="one of the two squares is positive")
        .qed()
    )


(k,), (n,) = variables("k"), sizes("n")
sample = notation("x^{(#1)}", "x^(#1)", *functions("x"))


def sample_mean(term: Expr) -> Expr:
    return Int(term, k, Indices(n)) / n


sample_moments = [Eq(Int(sample(k), k, Indices(n)), n * mu0), Eq(Int(sample(k) ** 2, k, Indices(n)), n * (v + mu0**2))]
log_likelihood = sample_mean(log(N(sample(k), mu, var)))


@lemma(
    "A sample's log-likelihood is the same function of its moments",
    Eq(log_likelihood, -gaussian_log_loss(var, spread)),
    Positive(var),
    premises=sample_moments,
)
def of_a_sample(s: Scope) -> Theorem:
    return (
        s.calc(log_likelihood).eq(s.goal.rhs, by=sample_moments, why="the logarithm of a Gaussian is a quadratic").qed()
    )


def one_term(x: Expr) -> Expr:
    return w * ((x - mu) ** 2 - var) / (2 * var * (var + w)) + log(var / (var + w)) / 2


@lemma("F is a mean over the data", Eq(F(mu, var), Mean(p(x), one_term(x), x, Line)), [data[0], variances], has_moments)
def as_a_mean(s: Scope) -> Theorem:
    return (
        s.calc(F(mu, var))
        .eq(w * (spread - var) / (2 * var * (var + w)) + log(var / (var + w)) / 2, why="add up the three fractions")
        .eq(s.goal.rhs, by=has_moments, why="σ₀² + (μ − μ₀)² is the mean of (x − μ)² under p")
        .qed()
    )


@lemma(
    "Over a sample, it is F at the sample's mean and variance",
    Eq(sample_mean(one_term(sample(k))), F(mu, var)),
    variances[::2],
    premises=sample_moments,
)
def objective_of_a_sample(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(F(mu, var), by=sample_moments, why="each term is a quadratic in its point").qed()


four_points = Model("A sample of four points", x=table(-1, 0, 2, 3), n=4, mu_0=1, v=S(5) / 2, mu=0, s=2)
noisy_points = Model("The same sample, and noise of variance 1", four_points, w=1)

section.claim(
    "gaussian.matches_ml",
    "The optimum is that of maximum likelihood",
    """
    KL(p‖q_θ) is also least only at (μ₀, σ₀²). With a sample's mean and variance in their place, both objectives give
    the usual Gaussian estimates. That holds because the noise is integrated out; simulating it costs efficiency.
    """,
    [likelihood_minimum, of_a_sample],
    [
        Exact(laplace_data, likelihood_minimum, as_a_mean),
        Exact(four_points, of_a_sample),
        Exact(noisy_points, objective_of_a_sample),
    ],
    further=[as_a_mean, objective_of_a_sample],
)

curvature = Named(r"\frac{\partial^2 F}{\partial (\sigma^2)^2}", "∂²F/∂(σ²)²", Deriv(Deriv(F(mu, z), z), z, point=var))
unit = Model("Data and noise of variance 1, and a model of variance 2", mu_0=0, mu=0, v=1, w=1, s=2)

section.claim(
    "gaussian.not_convex",
    "(added) F is not convex in (μ, σ²)",
    "F levels off as σ² grows, so it bends downwards and lies above some of its chords. The paper claims no convexity.",
    evidence=[
        Witness(unit, Gt(0, curvature), Gt(F(mu, 3), (F(mu, 2) + F(mu, 4)) / 2), curvature=curvature),
    ],
)

(
    section.route()
    .define(image_p, "The operator is that of a conditional distribution T,", number="2")
    .define(noise, "which here adds Gaussian noise of a known variance.")
    .minimise(before - after, (mu, var), "Type I, with β = 1 and the model N(μ, σ²):", number="7")
    .by(
        closed_form,
        "Noise turns the model into N(μ, σ² + σ₁²), and each divergence needs only two moments of the data.",
    )
    .write_out(F(mu, var), "This is the closed form that the paper prints:")
    .by(as_a_mean, "The data enter it only through the mean of (x − μ)².")
    .sample(p(x), x, Line)
    .estimate("Average over a sample from p. That puts the sample's mean and variance for μ₀ and σ₀².")
    .state(
        slope_in_mean, "So both problems are solved by differentiating F. The derivative in μ vanishes only at μ = μ₀."
    )
    .state(
        slope_in_variance,
        """
        There, the derivative in σ² vanishes only at σ² = σ₀². That is the global minimum, whatever σ₁² is.
        """,
    )
)

kernel = rules  # saved notebooks import it from here
