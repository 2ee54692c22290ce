"""Section 4, Type I: minimise the contraction of one operator."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Between,
    Counterexample,
    Entropy,
    Eq,
    Exact,
    ForAll,
    Gt,
    Indices,
    Int,
    Integrable,
    Mean,
    Model,
    Named,
    Numeric,
    Positive,
    Scope,
    Section,
    Space,
    Theorem,
    Witness,
    channel,
    density,
    functions,
    law,
    lemma,
    notation,
    same_argmin,
    sizes,
    table,
    variables,
)
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory import lemma2_4_fibres as fibres
from mkc_symbolic.theory import lemma2_grafting as grafting
from mkc_symbolic.theory.lemma2_4_fibres import a, b
from mkc_symbolic.theory.lemma2_grafting import A, B, grafted, whole

from .instances import laplace_logistic, logistic, three_states
from .s3_2_lemma2 import empty_row, first_bit, pair, uniform_and_tilted
from .unnormalised import can_be_normalised, const, normalised, p, partition_function, qtilde, theta

section = Section(
    "Type I: minimise a contraction",
    "§4, Eq. 7",
    """
    Maximum likelihood minimises KL(p‖q_θ). For a model q_θ = q̃_θ/Z(θ) that needs the constant Z(θ), which is often
    out of reach. Type I minimises a contraction instead. If the operator is linear and β = 1, then log Z(θ) enters
    the two divergences with opposite signs, and drops out.

    Two objectives have the same minimisers when one is a positive multiple of the other plus a term without θ. Each
    reduction from here on is proved in that form, and "const" is checked to be free of θ.
    """,
    notebook="type1",
)
section.misprint(
    r"""
    In the discussion of Type I, $\hat q_\theta$, $Z(\tilde\theta)$ and $L\{q_\theta\}$ stand for $\tilde q_\theta$,
    $Z(\theta)$ and $\Phi\{q_\theta\}$; the first two may be slips of the transcription. A "linear transform" operator
    is listed and not defined. An invertible change of variables has no contraction.
    """,
    "§4, after Eq. 7",
)

X, Y = Space("X"), Space("Y")
x, y, beta = variables("x y beta")
Z = partition_function(qtilde(x, theta), x, X)
q = normalised(qtilde(x, theta), Z, x)
divergence, entropy = KL(p(x), q, x, X), Entropy(p(x), x, X)
energy = Mean(p(x), log(qtilde(x, theta)), x, X)
setting = [density(p(x), x, X), can_be_normalised(qtilde(x, theta), x, X), Integrable(Mean(p(x), log(p(x)), x, X))]
log_loss = -Mean(p(x), log(q), x, X)


@same_argmin(
    "KL is the log-loss, up to a constant",
    theta,
    divergence,
    log_loss,
    const(-entropy),
    1,
    [setting, Integrable(energy)],
)
def maximum_likelihood(s: Scope) -> Theorem:
    return s.calc(divergence).eq(log_loss - entropy, why="split the logarithm").qed()


powers = Model("Three states, and weights 1, θ, θ²", three_states, qtilde=lambda x, theta: theta ** (x - 1), theta=2)
shifted = Model(
    "Laplace data, and a logistic model at θ", laplace_logistic, qtilde=lambda x, theta: 4 * logistic(theta)(x), theta=1
)

section.claim(
    "ml.kl_equivalence",
    "Maximum likelihood minimises KL",
    "KL(p‖q_θ) is minus the expected log-likelihood, less the entropy of the data, which has no θ.",
    maximum_likelihood,
    [Exact(powers), Numeric(shifted)],
    location="§4",
)

u, vtilde, v = functions("u vtilde v")
image_p = notation(r"\Phi\{p\}(#1)", "Φ{p}(#1)", u)(y)
image_tilde = notation(r"\Phi\{\tilde q_\theta\}(#1)", "Φ{q̃_θ}(#1)", lambda y: vtilde(y, theta))(y)
image_q = notation(r"\Phi\{q_\theta\}(#1)", "Φ{q_θ}(#1)", lambda y: v(y, theta))(y)
after, image_energy = KL(image_p, image_q, y, Y), Mean(image_p, log(image_tilde), y, Y)
is_linear = ForAll(y, Y, Eq(image_q, image_tilde / Z))
any_operator = [
    setting,
    density(image_p, y, Y),
    [ForAll(y, Y, Positive(image)) for image in (image_tilde, image_q)],
    [Integrable(mean) for mean in (energy, image_energy, Mean(image_p, log(image_p), y, Y))],
]
entropies = beta * Entropy(image_p, y, Y) - entropy
with_factor = beta * image_energy - energy + (1 - beta) * log(Z)


@same_argmin(
    "A linear operator leaves (1 − β) log Z",
    theta,
    divergence - beta * after,
    with_factor,
    const(entropies),
    given=any_operator,
    premises=is_linear,
)
def linear_operator(s: Scope) -> Theorem:
    return (
        s.calc(divergence - beta * after)
        .eq(divergence - beta * KL(image_p, image_tilde / Z, y, Y), by=is_linear, why="Φ is linear, so 1/Z comes out")
        .eq(
            with_factor + entropies,
            why="split the logarithms; p and its image have mass 1, so each divergence gives one log Z",
        )
        .qed()
    )


@same_argmin(
    "With β = 1, Z cancels",
    theta,
    divergence - after,
    image_energy - energy,
    const(entropies.subs(beta, 1)),
    given=any_operator,
    premises=is_linear,
)
def partition_free(s: Scope) -> Theorem:
    return s.accept(s.use(linear_operator, {beta: 1}), why="put β = 1 in the lemma above", shown=s.goal)


merged = Model(
    "The same model, with the last two states merged",
    powers,
    Y=Indices(2),
    u=law(1, 1),
    vtilde=lambda y, theta: [1, theta + theta**2][y - 1],
    v=lambda y, theta: [1, theta + theta**2][y - 1] / (1 + theta + theta**2),
    beta=S(3) / 2,
)

section.claim(
    "type1.partition_free",
    "Z cancels for a linear operator with β = 1",
    """
    If Φ is linear and does not depend on θ, its contraction needs only the unnormalised model and the image of that.
    The image may still be a hard integral. With another β, a multiple of log Z stays.
    """,
    [linear_operator, partition_free],
    [Exact(merged)],
    location="§4, after Eq. 7",
)

f, g = functions("f g")
c, k = variables("c k")
combination = c * f(a, b) + k * g(a, b)
graft_is_linear = Eq(grafted(combination, "cf + kg"), c * grafted(f(a, b), "f") + k * grafted(g(a, b), "g"))
uniform_bits = Model("Two uniform bits", A=Indices(2), B=Indices(2), p=law([1, 1], [1, 1]))
doubled = Model("Twice a law", uniform_bits, f=law([1, 1], [1, 1]), g=law([1, 1], [0, 6]), c=2, k=0)
averaged = Model("The mean of two laws", doubled, c=S(1) / 2, k=S(1) / 2)
on_a_square = Model(
    "Twice a density on the unit square",
    doubled,
    A=Between(0, 1),
    B=Between(0, 1),
    **dict.fromkeys("pfg", lambda a, b: a + b),
)
tilt = Model("Weights 1, 1, θ, θ", uniform_bits, qtilde=lambda a, b, theta: theta ** (a - 1), theta=1)


tilde = qtilde(a, b, theta)
tilted_model = Named("q_{#3}(#1, #2)", "q_#3(#1, #2)", tilde / Int(Int(tilde, b, B), a, A), a, b, theta)
graft = Named(
    r"\Phi_{p,A}^g\{q_{#3}\}(#1, #2)", "Φ_{p,A}^g{q_#3}(#1, #2)", tilde * grafting.P / Int(tilde, b, B), a, b, theta
)


def graft_contraction(value: Expr) -> Expr:
    meaning = KL(p(a, b), tilted_model, *whole) - KL(p(a, b), graft, *whole)
    return Named("C(#1)", "C(#1)", meaning.xreplace({theta: value}), value)


def formula_without_z(value: Expr) -> Expr:
    meaning = Mean(p(a, b), log(graft / tilde), *whole)
    return Named(r"\tilde C(#1)", "C̃(#1)", meaning.xreplace({theta: value}), value)


rise, predicted = graft_contraction(2) - graft_contraction(1), formula_without_z(2) - formula_without_z(1)
rises = Gt(graft_contraction(theta + 1), graft_contraction(theta))
seems_to_fall = Gt(formula_without_z(theta), formula_without_z(theta + 1))

section.refute(
    "type1.linear.as_printed",
    "Is marginal grafting linear, and free of Z?",
    """
    The paper lists grafting among the linear operators. But the graft rescales whatever it is given, so it maps 2q and
    q to the same density, and it is not even linear on mixtures of laws. The formula without Z then misleads: for two
    uniform bits and a model with the weights 1, 1, θ, θ, the contraction C rises from θ = 1 to θ = 2, and that formula,
    C̃, falls. The other three operators are linear.
    """,
    printed=ForAll(a, A, ForAll(b, B, graft_is_linear)),
    supposing=[density(h(a, b), *whole) for h in (p, f, g)],
    evidence=[
        Counterexample(doubled),
        Counterexample(averaged),
        Counterexample(on_a_square),
        Witness(tilt, rises, seems_to_fall, rise=rise, predicted=predicted),
    ],
    grade="error",
    as_printed=r"\Phi_{p,A}^g \text{ is linear, so that } Z(\theta) \text{ cancels from its contraction}",
    repaired=grafting.objective,
    location="§4, after Eq. 7",
)

T = markov.T
pushed = [Int(T(y, x) * h, x, X) for h in (c * f(x) + k * g(x), f(x), g(x))]
summed = [Int(h, b, B) for h in (combination, f(a, b), g(a, b))]


@lemma(
    "A kernel is linear",
    AlmostAll(y, Y, Eq(pushed[0], c * pushed[1] + k * pushed[2])),
    [AlmostAll(y, Y, Integrable(image)) for image in pushed[1:]],
)
def kernel_is_linear(s: Scope) -> Theorem:
    return s.have(s.goal, why="the integral is linear")


@lemma(
    "Marginalisation and lumping are linear",
    AlmostAll(a, A, Eq(summed[0], c * summed[1] + k * summed[2])),
    [AlmostAll(a, A, Integrable(image)) for image in summed[1:]],
)
def fibre_mass_is_linear(s: Scope) -> Theorem:
    return s.have(s.goal, why="each integrates over a fibre: the other coordinates, or a cell")


through_channel = Model(
    "Three states and a channel",
    three_states,
    Y=Indices(2),
    T=channel([3, 1], [1, 1], [1, 4]),
    q=table(1, 1, 2),
    Z=4,
    f=table(1, 0, 2),
    g=table(5, 1, 1),
    c=2,
    k=3,
)
three_bits = Model("Three bits", first_bit, q=table([1, 1, 2, 2], [3, 1, 4, 2]), Z=16)
one_row = Model("Data with an empty row", three_bits, p=empty_row["p"])

section.claim(
    "type1.linear",
    "Kernel, marginal and lumping are linear; the graft keeps Z",
    """
    A kernel, a marginal and a lumping are integrals, hence linear, and Z cancels from their contractions. The graft's
    contraction keeps log Z. In these lemmas q is any positive function, and q/Z is the model. A point (a, b) has a part
    a that the operator keeps, such as x_A or the number of a cell, and a rest b.
    """,
    [kernel_is_linear, markov.partition_cancels, fibre_mass_is_linear, fibres.objective, grafting.objective],
    [
        Exact(through_channel, markov.partition_cancels, kernel_is_linear),
        Exact(three_bits, grafting.objective, fibres.objective),
        Exact(one_row, grafting.objective, fibres.objective),
        Exact(averaged, fibre_mass_is_linear),
    ],
    location="§4, after Eq. 7",
)

section.claim(
    "type1.not_identifying",
    "Zero contraction under a non-strict operator does not give p = q",
    "A model can reach the least possible contraction, 0, and still be wrong. Here the operator keeps the first bit.",
    evidence=[
        Witness(
            uniform_and_tilted,
            pair,
            Eq(grafting.before - grafting.marginal, 0),
            Gt(grafting.before, 0),
            KL=grafting.before,
        )
    ],
    location="§4",
)

(
    section.route()
    .define([q, Z], "The data have the density p. The model is known up to a constant.")
    .minimise(
        divergence - beta * after,
        theta,
        """
        Take an operator Φ that contracts KL by a factor β ≥ 1, so that the bracket below is never negative (Eq. 1). It
        is 0 if the model is right, and Type I minimises it.
        """,
        number="7",
    )
    .by(linear_operator, "If Φ is linear and has no θ, then 1/Z(θ) passes through it, and the entropies are constant.")
    .minimise(divergence - after, theta, "Now let β = 1.")
    .by(partition_free, "The term in log Z(θ) is gone.", sense="argmax")
    .sample(p(x), x, X)
    .sample(image_p, y, Y, size=sizes("n'")[0])
    .estimate("Average over n points from p, and n′ from Φ{p}. Only the unnormalised model is left.")
)
(
    section.route("Maximum likelihood, for comparison")
    .minimise(divergence, theta, "Seek the model that is nearest to p.")
    .by(maximum_likelihood, "The entropy of p has no θ.")
    .sample(p(x), x, X)
    .estimate("Average over a sample from p. Each term needs Z(θ).")
)
