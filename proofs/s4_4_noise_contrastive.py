"""Section 4.4: noise-contrastive estimation."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Abs, Expr, S, exp, log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Delta,
    Entropy,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    Indices,
    Int,
    Integrable,
    Mean,
    Model,
    Named,
    NonNegative,
    Numeric,
    Positive,
    Proposition,
    Scope,
    Section,
    Theorem,
    Witness,
    density,
    functions,
    law,
    lemma,
    notation,
    or_one,
    same_argmin,
    sizes,
    table,
    vanishes,
    variables,
)
from mkc_symbolic.theory import conditioning
from mkc_symbolic.theory import lemma3_mixture as mixture
from mkc_symbolic.theory.lemma3_mixture import Mp, Mq, X, contrast, g, label, lost, p, pi0, pi1, q, x  # noqa: F401  # for saved notebooks

from . import wide_noise
from .instances import Function, logistic
from .s3_3_lemma3 import laplace_noise, missed_state, student_noise, three_and_noise, wider_noise
from .unnormalised import MODEL_NAMES, const, image_under, theta

section = Section(
    "Noise-contrastive estimation",
    "§4.4",
    """
    The mixture's contraction compares two classifiers of "data or noise?": the best one, built from p, and the one
    built from the model. Minimising it is therefore logistic regression of data against noise, with the logit
    log(π₁q_θ/(π₀g)). That is the noise-contrastive estimation of Gutmann and Hyvärinen.

    Here Z does not cancel. It is dealt with in another way: even among unnormalised functions, the classifier is best
    at p itself, so log Z can be learned as one more parameter.
    """,
    notebook="s4_4_noise_contrastive",
)


def blend(f: Expr) -> Expr:
    return pi0 * g(x) + pi1 * f


def J(f: Expr, latex: str, text: str) -> Expr:
    meaning = Mean(p(x), log(pi1 * f / blend(f)), x, X) + pi0 / pi1 * Mean(g(x), log(pi0 * g(x) / blend(f)), x, X)
    return notation(f"J({latex})", f"J({text})", lambda: meaning)()


model = q(x, theta)
mixed_model = image_under((r"\Phi_g^b", "Φ_g^b"), MODEL_NAMES, blend(model), x)
before, after, of_model = KL(p(x), model, x, X), KL(Mp, mixed_model, x, X), J(model, r"q_\theta", "q_θ")
weights = [Positive(pi1), Positive(pi0)]
laws = [weights, density(p(x), x, X), density(g(x), x, X)]
finite_for_data = [Integrable(mean) for mean in mixture.label_means(p)]


def has_finite_terms(f: Expr) -> list[Proposition]:
    return [
        Integrable(Mean(law, log(weight * top / blend(f)), x, X))
        for law, weight, top in ((p(x), pi1, f), (g(x), pi0, g(x)))
    ]


setting = [laws, ForAll(x, X, Positive(model)), Integrable(before)]


@same_argmin(
    "The loss, as that of a classifier",
    theta,
    before - after / pi1,
    -of_model,
    contrast(p),
    given=[setting, finite_for_data, has_finite_terms(model)],
)
def objective(s: Scope) -> Theorem:
    general = s.use(mixture.objective, {q(x): model})
    mixtures, ratio = (or_one(Mp), blend(model)), log(p(x) / model)
    on_data, on_noise = (
        log(weight * own / mixtures[0]) - log(weight * other / mixtures[1])
        for weight, own, other in ((pi1, p(x), model), (pi0, g(x), g(x)))
    )
    between = log(mixtures[0] / mixtures[1])
    return (
        s.calc(before - after / pi1)
        .eq(
            Int(p(x) * (ratio - between) - pi0 / pi1 * g(x) * between, x, X),
            by=general,
            why="the weight of the second logarithm is π₁p + π₀g: split it into its data and its noise",
        )
        .eq(
            Int(p(x) * on_data + pi0 / pi1 * g(x) * on_noise, x, X),
            why="regroup each ratio into two posteriors of the label, the data's and the model's",
        )
        .eq(contrast(p) - of_model, why="the terms without θ are J(p)")
        .qed()
    )


middle = Mean(Mp, log(mixed_model), x, X) / pi1 - Mean(p(x), log(model), x, X)
entropies = Entropy(Mp, x, X) / pi1 - Entropy(p(x), x, X)


@same_argmin(
    "The loss, as a difference of likelihoods",
    theta,
    before - after / pi1,
    middle,
    const(entropies),
    given=[setting, [Integrable(Mean(a, log(b), x, X)) for a, b in ((p(x), p(x)), (Mp, Mp), (Mp, mixed_model))]],
)
def middle_line(s: Scope) -> Theorem:
    return s.calc(before - after / pi1).eq(middle + entropies, why="split the logarithms").qed()


finite_model = Model("Three states and noise", three_and_noise, q=lambda x, theta: law(1, 1, theta)(x), theta=2)
with_a_gap = Model("Data and noise that both miss a state", missed_state, q=finite_model["q"], theta=2)
with_student = Model(
    "A logistic model at θ, with Student noise", student_noise, q=lambda x, theta: logistic(theta)(x), theta=1
)
with_laplace = Model("The same, with Laplace noise", laplace_noise, q=lambda x, theta: logistic(theta)(x), theta=1)
of_twice = J(2 * model, r"2q_\theta", "2q_θ")

section.claim(
    "nce.objective",
    "The mixture gives noise-contrastive estimation",
    "The contraction is J(p) − J(q_θ), where J is the noise-contrastive objective. So minimising it maximises J(q_θ).",
    [objective, middle_line],
    [
        Exact(finite_model, J_p=contrast(p), J_q=of_model, J_2q=of_twice),
        Exact(with_a_gap, J_p=contrast(p), J_q=of_model),
        Numeric(with_student, J_p=contrast(p), J_q=of_model, J_2q=of_twice),
        Numeric(with_laplace, J_p=contrast(p), J_q=of_model, J_2q=of_twice),
        Exact(wider_noise, wide_noise.objective),
    ],
    further=[wide_noise.objective],
    featured=[middle_line, objective],
)

sigmoid = notation(r"\sigma\left(#1\right)", "σ(#1)", lambda z: 1 / (1 + exp(-z)))


def log_loss(f: Function) -> Expr:
    logit = notation("z(#1)", "z(#1)", lambda x: log(pi1 * f(x) / (pi0 * g(x))))(x)
    return -pi1 * Mean(p(x), log(sigmoid(logit)), x, X) - pi0 * Mean(g(x), log(sigmoid(-logit)), x, X)


positive_noise = [weights, density(p(x), x, X), density(g(x), x, X, positive=True), ForAll(x, X, Positive(q(x)))]


@lemma("J is a logistic loss", Eq(log_loss(q), -pi1 * contrast(q)), [positive_noise, has_finite_terms(q(x))])
def logistic_loss(s: Scope) -> Theorem:
    return s.calc(log_loss(q)).eq(-pi1 * contrast(q), why="σ(z) is the posterior probability of the label 'data'").qed()


section.claim(
    "nce.logistic",
    "The objective is the log-loss of the Bayes posterior classifier",
    "−π₁·J(q) is the expected logistic loss of telling data from noise, with the model's log-odds as the logit z.",
    logistic_loss,
    [Exact(three_and_noise), Numeric(laplace_noise)],
)

(r,) = functions("r")


def error_rate(f: Function) -> Expr:
    gap = pi1 * f(x) - pi0 * g(x)
    says_data = Named(f"c_{f}(#1)", f"c_{f}(#1)", (1 + gap / Abs(gap)) / 2, x)
    meaning = pi1 * Mean(p(x), 1 - says_data, x, X) + pi0 * Mean(g(x), says_data, x, X)
    return notation(rf"\mathrm{{err}}({f})", f"err({f})", lambda: meaning)()


two_models = Model(
    "An overconfident model q, and a timid wrong one r",
    X=Indices(2),
    p=law(3, 1),
    g=law(1, 1),
    pi_1=S(1) / 2,
    q=law(19, 1),
    r=law(2, 3),
)

section.claim(
    "nce.not_zero_one",
    "(added) The objective is not the misclassification rate",
    """
    The paper's "classification error" is the log-loss. The share of wrong answers can rank two models the other way
    round. Here c_q(x) is the answer of the classifier built from q: 1, for data, where π₁q > π₀g, and else 0.
    """,
    evidence=[
        Witness(
            two_models,
            Gt(error_rate(r), error_rate(q)),
            Gt(contrast(r), contrast(q)),
            error_q=error_rate(q),
            error_r=error_rate(r),
            log_loss_q=log_loss(q),
            log_loss_r=log_loss(r),
        )
    ],
)

# J(q) for q ≥ 0. It is −∞ unless q vanishes only where p does, and there the data's term is 0, whatever stands for q.
means_with_zeros = Mean(p(x), log(pi1 * or_one(q(x)) / Mq), x, X), mixture.label_means(q)[1]
with_zeros = notation("J(q)", "J(q)", lambda: means_with_zeros[0] + pi0 / pi1 * means_with_zeros[1])()
any_function = [
    positive_noise[:-1],
    ForAll(x, X, NonNegative(q(x))),
    finite_for_data,
    [Integrable(mean) for mean in means_with_zeros],
]
covers_the_data = AlmostAll(x, X, Eq(p(x) * Delta(q(x), 0), 0))
shortfall = notation("s(#1)", "s(#1)", lambda _: pi1 * p(x) * log(p(x) / or_one(q(x))) - mixture.term)(x)


def by_zeros_of_q(point: Scope) -> tuple[Scope, Theorem, Scope, list[Theorem]]:
    """The case q > 0, with its equation for ``or_one``; and the case q = 0, with the equations q = 0 and p = 0."""
    zero = point.given(Eq(q(x), 0))
    no_model = zero.fact(Eq(q(x), 0))
    no_data = zero.have(Eq(p(x), 0), by=[(1, covers_the_data.body), no_model])
    return *conditioning.reached(point, q(x)), zero, [no_model, no_data]


def as_label_divergence(s: Scope) -> tuple[Theorem, Theorem]:
    """J(p) − J(q) is the integral of the shortfall over π₁, and that integral is not negative."""
    point = s.almost_every(x, X)
    positive, plain, zero, nothing = by_zeros_of_q(point)
    claim = NonNegative(shortfall)
    bounds = positive.have(claim, by=[(1, mixture.label_is_nonnegative), plain]), zero.have(claim, by=nothing)
    bound = point.accept(point.cases(q(x), *bounds), why="Gibbs' inequality for the label", shown=claim)
    point.close(bound)
    same = point.use(conditioning.same_logarithm, {conditioning.t: Mp})
    summed = point.both_sides(point.have(Eq(shortfall, shortfall - Mp * log(or_one(Mp)) + Mp * log(Mp)), by=(1, same)))
    steps = s.calc(contrast(p)).eq(
        with_zeros + Int(shortfall, x, X) / pi1, by=(-1 / pi1, summed), why="the difference is the label's divergence"
    )
    return steps.qed(), point.integrate(bound)


@lemma("No function beats p, whatever its mass", Ge(contrast(p), with_zeros), any_function, premises=covers_the_data)
def data_is_best(s: Scope) -> Theorem:
    difference, bound = as_label_divergence(s)
    return s.have(s.goal, by=[(1, difference), (1 / pi1, bound)], why="that integral is not negative")


is_as_good = Eq(contrast(p), with_zeros)


@lemma("Only p does as well", AlmostAll(x, X, Eq(p(x), q(x))), any_function, premises=[covers_the_data, is_as_good])
def only_data_is_best(s: Scope) -> Theorem:
    (difference, _), point = as_label_divergence(s), s.almost_every(x, X)
    vanishes(s, shortfall, x, X, by=[(-pi1, difference), (pi1, is_as_good)])
    none = point.have(Eq(shortfall, 0), why="a nonnegative function with integral 0")
    positive, plain, zero, nothing = by_zeros_of_q(point)
    positive.have(Eq(mixture.joint, mixture.term), by=[(1, none), plain])
    equal = positive.have(s.goal.body, by=(1 / (pi0 * g(x)), mixture.label_is_zero_only_if))
    either = point.cases(q(x), equal, zero.have(s.goal.body, by=nothing))
    return point.close(point.accept(either, why="Gibbs' equality case, divided by π₀g", shown=s.goal.body))


twice_the_data = Model("q is twice the data density", two_models, q=table(S(3) / 2, S(1) / 2))
the_data = Model("q is the data density", two_models, q=law(3, 1))
shared_zero = Model("q is the data density, which has a zero", two_models, p=law(1, 0), q=law(1, 0))

section.claim(
    "nce.normaliser",
    "Z is avoided by estimating it, not by cancellation",
    """
    J changes when its argument is rescaled, so Z does not cancel. But with positive noise, J is greatest at p alone,
    even among nonnegative functions of any mass. A model with a free scale therefore normalises itself. The premise
    leaves out only functions that vanish where there are data, for which J is −∞.
    """,
    [data_is_best, only_data_is_best],
    [
        Witness(twice_the_data, Gt(contrast(p), contrast(q)), J_p=contrast(p), J_2p=contrast(q)),
        Exact(twice_the_data, data_is_best),
        Exact(the_data, only_data_is_best),
        Exact(shared_zero),
    ],
    location="§4, §4.4",
)

n_plus, n_minus = Named("n_+", "n₊", *sizes("n_plus")), Named("n_-", "n₋", *sizes("n_minus"))
(y,) = variables("y")

(
    section.route()
    .define(Mp, "The operator mixes in noise of a known density g, with weights π₀ + π₁ = 1.", number="5")
    .minimise(before - after / pi1, theta, "Type I, with the factor β = 1/π₁ of [Lemma 3](lemma3.ipynb):", number="7")
    .by(middle_line, "Split the logarithms, and drop the two entropies, which have no θ.")
    .by(objective, "Split the mixture into its data and its noise, and add constants to make the ratios probabilities.")
    .write_out(of_model, "J is the log-probability of the right label, data or noise, averaged and divided by π₁:")
    .sample(p(x), x, X, size=n_plus)
    .sample(g(y), y, X, size=n_minus)
    .estimate(
        """
        Average over n₊ data points from p, and n₋ noise points from g. With π₀ = π₁ = ½ this is noise-contrastive
        estimation.
        """,
        known=[g],
    )
)
