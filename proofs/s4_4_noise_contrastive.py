"""Section 4.4: noise-contrastive estimation."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Abs, Expr, S, exp, log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Calc,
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
    NonNegative,
    Numeric,
    Positive,
    Scope,
    Section,
    Theorem,
    Witness,
    density,
    functions,
    law,
    lemma,
    notation,
    same_argmin,
    table,
    vanishes,
)
from mkc_symbolic.terms import Proposition
from mkc_symbolic.theory import lemma3_mixture as mixture
from mkc_symbolic.theory.lemma3_mixture import Mp, X, contrast, g, label, lost, p, pi0, pi1, q, x

from .instances import Function, logistic
from .s3_3_lemma3 import laplace_noise, student_noise, three_and_noise
from .unnormalised import const, theta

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
mixed_model = notation(r"\Phi\{q_\theta\}(#1)", "Φ{q_θ}(#1)", lambda _: blend(model))(x)
before, after, of_model = KL(p(x), model, x, X), KL(Mp, mixed_model, x, X), J(model, r"q_\theta", "q_θ")
weights = [Positive(pi1), Positive(pi0)]
laws = [weights, density(p(x), x, X), density(g(x), x, X), ForAll(x, X, Positive(Mp))]


def has_finite_terms(f: Expr) -> list[Proposition]:
    return [
        Integrable(Mean(law, log(weight * top / blend(f)), x, X))
        for law, weight, top in ((p(x), pi1, f), (g(x), pi0, g(x)))
    ]


setting = [laws, ForAll(x, X, Positive(model)), Integrable(before)]


@same_argmin(
    "The loss of a mixture",
    theta,
    before - after / pi1,
    -of_model,
    contrast(p),
    given=[setting, has_finite_terms(p(x)), has_finite_terms(model)],
)
def objective(s: Scope) -> Theorem:
    labels = pi1 * p(x) * log(p(x) * mixed_model / (model * Mp)) + pi0 * g(x) * log(mixed_model / Mp)
    return (
        s.calc(before - after / pi1)
        .eq(Int(labels, x, X) / pi1, why="Lemma 3, with the two labels written out")
        .eq(contrast(p) - of_model, why="collect the terms that hold the model, and those that do not")
        .qed()
    )


middle = Mean(Mp, log(mixed_model), x, X) / pi1 - Mean(p(x), log(model), x, X)
entropies = Entropy(Mp, x, X) / pi1 - Entropy(p(x), x, X)


@same_argmin(
    "The same loss, as a difference of likelihoods",
    theta,
    before - after / pi1,
    middle,
    const(entropies),
    given=[setting, [Integrable(Mean(a, log(b), x, X)) for a, b in ((p(x), p(x)), (Mp, Mp), (Mp, mixed_model))]],
)
def middle_line(s: Scope) -> Theorem:
    return s.calc(before - after / pi1).eq(middle + entropies, why="split the logarithms").qed()


finite_model = Model("Three states and noise", three_and_noise, q=lambda x, theta: law(1, 1, theta)(x), theta=2)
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
        Numeric(with_student, J_p=contrast(p), J_q=of_model, J_2q=of_twice),
        Numeric(with_laplace, J_p=contrast(p), J_q=of_model, J_2q=of_twice),
    ],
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
    says_data = (1 + gap / Abs(gap)) / 2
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
    round.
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

any_function = [positive_noise, has_finite_terms(p(x)), has_finite_terms(q(x))]


def as_label_divergence(s: Scope) -> Calc:
    return s.calc(contrast(p)).eq(contrast(q) + lost / pi1, why="the difference is the label's divergence")


@lemma("No positive function beats p, whatever its mass", Ge(contrast(p), contrast(q)), any_function)
def data_is_best(s: Scope) -> Theorem:
    steps, point = as_label_divergence(s), s.almost_every(x, X)
    mean = point.integrate(mixture.label_is_nonnegative(point), Mp)
    return steps.ge(contrast(q), by=(1 / pi1, mean), why="Gibbs' inequality for the label, point by point").qed()


@lemma("Only p does as well", AlmostAll(x, X, Eq(p(x), q(x))), any_function, premises=Eq(contrast(p), contrast(q)))
def only_data_is_best(s: Scope) -> Theorem:
    difference, point = as_label_divergence(s).qed(), s.almost_every(x, X)
    point.close(point.have(NonNegative(Mp * label), by=(Mp, mixture.label_is_nonnegative(point))))
    vanishes(s, Mp * label, x, X, by=[(-pi1, difference), (pi1, Eq(contrast(p), contrast(q)))])
    zero = point.have(Eq(label, 0), by=(1 / Mp, Eq(Mp * label, 0)), why="a nonnegative function with integral 0")
    agree = mixture.label_is_zero_only_if(point, zero)
    return point.close(point.have(Eq(p(x), q(x)), by=(1 / (pi0 * g(x)), agree), why="divide by π₀g"))


twice_the_data = Model("q is twice the data density", two_models, q=table(S(3) / 2, S(1) / 2))
the_data = Model("q is the data density", two_models, q=law(3, 1))

section.claim(
    "nce.normaliser",
    "Z is avoided by estimating it, not by cancellation",
    """
    J changes when its argument is rescaled, so Z does not cancel. But with positive noise, J is greatest at p alone,
    even among functions of any mass. A model with a free scale therefore normalises itself.
    """,
    [data_is_best, only_data_is_best],
    [
        Witness(twice_the_data, Gt(contrast(p), contrast(q)), J_p=contrast(p), J_2p=contrast(q)),
        Exact(twice_the_data, data_is_best),
        Exact(the_data, only_data_is_best),
    ],
    location="§4, §4.4",
)
