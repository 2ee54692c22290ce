"""Extension (c): how efficient score matching is, in two families."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, besseli, cos, exp, gamma, log, pi, polygamma, rf, sin

from mkc_symbolic import ProofError  # noqa: F401  # saved notebooks import it from here
from mkc_symbolic.prove import (
    Between,
    Deriv,
    Eq,
    Exact,
    In,
    Integrable,
    Lemma,
    Mean,
    Model,
    Numeric,
    Positive,
    Proposition,
    Ray,
    Scope,
    Section,
    Theorem,
    by_calculus,
    density,
    functions,
    lemma,
    notation,
    rules,
    unfold,  # noqa: F401  # saved notebooks import it from here
    variables,
)

from .instances import gamma_density
from .m_estimators import step_variance, three_tosses
from .released import closed_form, facts_in, signs  # noqa: F401

section = Section(
    "Extension: the efficiency of score matching",
    "Extension c",
    """
    In an exponential family the score is linear in the parameter k, so the score-matching loss is a parabola in k.
    The estimator is then a ratio of two sample means, and V = J/H² comes from a few moments. That lets us compare
    operators before seeing any data, and the choice matters: for a Gamma shape, the wrong weight wastes half the
    sample.

    The gradient has mean 0 at the truth, so V/n is exactly the variance of the linearised estimator. That the estimator
    itself has the variance V/n in the limit is the textbook theorem of `ext.consistency.sandwich`, and is no part of
    these claims.
    """,
    notebook="extensions_efficiency",
    source="extension",
)

x, k = variables("x k")
(p,) = functions("p")


def positive(s: Scope, *terms: Expr) -> None:
    """Show that these values of special functions are positive."""
    for term in terms:
        by_calculus(s, Positive(term))


def integrated(s: Scope, integral: Expr, value: Expr, why: str) -> Theorem:
    """The value of a concrete integral, from the defining integrals of the Gamma and Bessel functions."""
    return by_calculus(s, Eq(integral, value), why)


def matching_loss(unnormalised: Expr, a: Expr) -> Expr:
    """The loss of a diffusion, a s² + 2 (a s)′."""
    score = Deriv(log(unnormalised), x)
    return notation(r"\ell(x)", "ℓ(x)", lambda: a * score**2 + 2 * Deriv(a * score, x))()


@dataclass(frozen=True)
class Sandwich:
    """J / H², for the estimator of k."""

    loss: Expr
    density: Expr
    side: Between

    def mean(self, term: Expr) -> Expr:
        return Mean(self.density, term, x, self.side)

    @property
    def J(self) -> Expr:
        return self.mean(Deriv(self.loss, k) ** 2)

    @property
    def H(self) -> Expr:
        return self.mean(Deriv(Deriv(self.loss, k), k))

    @property
    def variance(self) -> Expr:
        return self.J / self.H**2

    def unbiased(
        self, title: str, given: Proposition, gradient: Expr, means: Callable[[Scope], list[Theorem]]
    ) -> Lemma:
        slope = self.mean(Deriv(self.loss, k))

        @lemma(title, Eq(slope, 0), given=[given])
        def proof(s: Scope) -> Theorem:
            known = means(s)
            return (
                s.calc(slope)
                .eq(self.mean(gradient), by=known, why="differentiate the loss in k")
                .eq(0, by=known, why="put in the means")
                .qed()
            )

        return proof

    def calculate(self, s: Scope, gradient: Expr, H: Expr, J: Expr, means: list[Theorem]) -> Theorem:
        """From the gradient of the loss and some known means, to the lemma's goal."""
        curvature, spread = (
            s.calc(start)
            .eq(self.mean(term), by=means, why="differentiate the loss in k")
            .eq(value, by=means, why="put in the means")
            .qed()
            for start, term, value in ((self.H, gradient.diff(k), H), (self.J, gradient**2, J))
        )
        s.have(Positive(self.H), by=[(1, Positive(H)), (1, curvature)])
        return s.calc(self.variance).eq(s.goal.rhs, by=[curvature, spread], why="V = J/H²").qed()


def estimator(title: str, loss: Expr, side: Between, weight: Expr, target: Expr) -> Lemma:
    """That for any data the mean loss is a parabola in k, which is least at E[target] / E[weight]."""
    heavy, aimed = (Mean(p(x), term, x, side) for term in (weight, target))
    slope = Mean(p(x), Deriv(loss, k), x, side)

    @lemma(
        title,
        Eq(slope, 2 * heavy * (k - aimed / heavy)),
        given=[density(p(x), x, side), Integrable(aimed), Positive(heavy)],
    )
    def proof(s: Scope) -> Theorem:
        return s.calc(slope).eq(s.goal.rhs, why="the loss is quadratic in k").qed()

    return proof


# A Gamma law with shape k and rate 1, and the weight a = x**n.
WEIGHTS = "1", "x", "x²"
shaped = x ** (k - 1) * exp(-x)
gamma_law = notation("q(x)", "q(x)", lambda: shaped / gamma(k))()
trigamma = polygamma(1, k)


@lemma(
    "The Fisher information of the shape",
    Eq(Mean(gamma_law, Deriv(log(gamma_law), k) ** 2, x, Ray), trigamma),
    given=[In(k, Ray)],
)
def gamma_information(s: Scope) -> Theorem:
    positive(s, gamma(k))
    centred = Mean(gamma_law, (log(x) - polygamma(0, k)) ** 2, x, Ray)
    variance = integrated(s, centred, trigamma, "differentiate the Gamma integral twice in k")
    return (
        s.calc(s.goal.lhs)
        .eq(centred, why="the score is log x − ψ(k)")
        .eq(trigamma, by=variance, why="its variance")
        .qed()
    )


def gamma_estimator(n: int) -> Lemma:
    weight = x ** (n - 2)
    return estimator(
        f"The estimator for a = {WEIGHTS[n]}", matching_loss(shaped, x**n), Ray, weight, (x + 2 - n) * weight
    )


def gamma_means(s: Scope, powers: Iterable[int]) -> list[Theorem]:
    positive(s, gamma(k))
    return [integrated(s, Mean(gamma_law, x**j, x, Ray), rf(k, j), "the Gamma integral") for j in powers]


def gamma_gradient(n: int) -> Expr:
    return 2 * x ** (n - 2) * (k + n - 2 - x)


def gamma_unbiased(n: int) -> Lemma:
    return Sandwich(matching_loss(shaped, x**n), gamma_law, Ray).unbiased(
        f"The gradient for a = {WEIGHTS[n]} has mean 0",
        Positive(k - (2 - n)),
        gamma_gradient(n),
        lambda s: gamma_means(s, (n - 2, n - 1)),
    )


def gamma_variance(n: int, variance: Expr) -> Lemma:
    sandwich = Sandwich(matching_loss(shaped, x**n), gamma_law, Ray)
    H, J = 2 * rf(k, n - 2), 4 * rf(k, 2 * n - 4) * (k + n**2 - 2 * n)

    @lemma(
        f"J/H² for a = {WEIGHTS[n]}",
        Eq(sandwich.variance, variance),
        given=[Positive(k - (4 - 2 * n))],
    )
    def proof(s: Scope) -> Theorem:
        powers = gamma_means(s, sorted({n - 2, *range(2 * n - 4, 2 * n - 1)}))
        return sandwich.calculate(s, gamma_gradient(n), H, J, powers)

    return proof


plain, linear, quadratic = (
    gamma_variance(0, k * (k - 1) * (k - 2) / ((k - 3) * (k - 4))),
    gamma_variance(1, (k - 1) ** 2 / (k - 2)),
    gamma_variance(2, k),
)
gamma_estimators = [gamma_estimator(n) for n in range(3)]

# A von Mises law with concentration k.
Circle = Between(-pi, pi)
von_mises = notation("q(x)", "q(x)", lambda: exp(k * cos(x)) / (2 * pi * besseli(0, k)))()
A = notation("A", "A", lambda: besseli(1, k) / besseli(0, k))()
circular_loss = matching_loss(exp(k * cos(x)), S.One)
circular = Sandwich(circular_loss, von_mises, Circle)
von_mises_estimator = estimator("The estimator", circular_loss, Circle, sin(x) ** 2, cos(x))


def bessel_means(s: Scope) -> list[Theorem]:
    positive(s, besseli(0, k), besseli(1, k))
    means = (sin(x) ** 2, A / k), (cos(x), A)
    return [integrated(s, circular.mean(term), value, "Bessel's integral") for term, value in means]


circular_gradient = 2 * (k * sin(x) ** 2 - cos(x))
von_mises_unbiased = circular.unbiased("The gradient has mean 0", In(k, Ray), circular_gradient, bessel_means)


@lemma("J/H²", Eq(circular.variance, k * (2 * k - 3 * A) / A**2), given=[In(k, Ray)])
def von_mises_variance(s: Scope) -> Theorem:
    positive(s, besseli(0, k), besseli(1, k))
    spread, curvature = (Mean(von_mises, term, x, Circle) for term in ((k * sin(x) ** 2 - cos(x)) ** 2, sin(x) ** 2))
    values = [
        integrated(s, *pair, "Bessel's integral, and its derivatives in k")
        for pair in ((curvature, A / k), (spread, 2 - 3 * A / k))
    ]
    return circular.calculate(s, circular_gradient, 2 * A / k, 4 * (2 - 3 * A / k), values)


@lemma(
    "The Fisher information of the concentration",
    Eq(Mean(von_mises, Deriv(log(von_mises), k) ** 2, x, Circle), 1 - A / k - A**2),
    given=[In(k, Ray)],
)
def von_mises_information(s: Scope) -> Theorem:
    positive(s, besseli(0, k), besseli(1, k))
    centred = Mean(von_mises, (cos(x) - A) ** 2, x, Circle)
    variance = integrated(s, centred, s.goal.rhs, "Bessel's integral, and its derivatives in k")
    return (
        s.calc(s.goal.lhs)
        .eq(centred, why="the score is cos x − A")
        .eq(s.goal.rhs, by=variance, why="its variance")
        .qed()
    )


shape_ten = Model("Shape 10", k=10, p=gamma_density(7, 1))

section.claim(
    "ext.efficiency.gamma",
    "The sandwich variance of weighted score matching for a Gamma shape",
    """
    For a Gamma law of shape k and rate 1, the weights a = 1, x and x² give the estimators 2 + mean(1/x)/mean(1/x²),
    1 + 1/mean(1/x) and mean(x). Their values of V = J/H² are k(k − 1)(k − 2)/((k − 3)(k − 4)) for k > 4,
    (k − 1)²/(k − 2) for k > 2, and k. Each is n times the variance of the linearised estimator. The Fisher information
    is the trigamma function ψ′(k) = polygamma(1, k), so each efficiency is 1/(V ψ′(k)).
    """,
    [plain, linear, quadratic, gamma_information, *gamma_estimators, *map(gamma_unbiased, range(3))],
    [
        Exact(shape_ten),
        Numeric(shape_ten, plain, efficiency=1 / (plain.statement.lhs * gamma_information.statement.lhs)),
        Numeric(shape_ten, linear, efficiency=1 / (linear.statement.lhs * gamma_information.statement.lhs)),
        Numeric(shape_ten, quadratic, efficiency=1 / (quadratic.statement.lhs * gamma_information.statement.lhs)),
        Exact(three_tosses, step_variance),
    ],
    further=[step_variance],
    featured=[plain, linear, quadratic, gamma_information],
)

efficiency = 1 / (circular.variance * von_mises_information.statement.lhs)
loose = Model("Concentration 1", k=1, p=lambda x: (1 + cos(x)) / (2 * pi))
middling, tight = Model("Concentration 2", k=2), Model("Concentration 5", k=5)

section.claim(
    "ext.efficiency.von_mises",
    "The sandwich variance of score matching for a von Mises concentration",
    """
    For q ∝ exp(k cos x) on the circle, score matching gives the estimator mean(cos x)/mean(sin²x), which needs no
    Bessel function. With A = I₁(k)/I₀(k), J/H² is k(2k − 3A)/A², which is n times the variance of the linearised
    estimator. The Fisher information is 1 − A/k − A².
    """,
    [von_mises_variance, von_mises_information, von_mises_estimator, von_mises_unbiased],
    [
        Exact(loose),
        Numeric(loose, efficiency=efficiency),
        Numeric(middling, efficiency=efficiency),
        Numeric(tight, efficiency=efficiency),
        Exact(three_tosses, step_variance),
    ],
    further=[step_variance],
    featured=[von_mises_estimator, von_mises_variance, von_mises_information],
)

kernel = rules  # saved notebooks import it from here
