"""Section 4, Type III: the mean contraction of several operators."""

from typing import Any

from sympy import S, log

from mkc_symbolic.prove import (
    KL,
    Entropy,
    Eq,
    Exact,
    ForAll,
    Ge,
    Indices,
    Int,
    Integrable,
    Mean,
    Model,
    Positive,
    Scope,
    Section,
    Space,
    Theorem,
    density,
    functions,
    law,
    lemma,
    notation,
    same_argmin,
    sizes,
    vanishes,
    variables,
)

from . import s4_0_type1 as type_1
from .instances import Function
from .unnormalised import const, theta

section = Section(
    "Type III: average several contractions",
    "§4, Eq. 9",
    """
    One operator may be blind to some errors of the model: a marginalisation, for one, sees only a conditional. Type
    III averages the contractions of m operators. Contractions are never negative, so they cannot cancel, and the
    average sees every error that any one of them sees. Pseudo-likelihood and the composite likelihoods are of this
    type.
    """,
    notebook="type3",
)

i, x, y = variables("i x y")
(m,) = sizes("m")
p, q, u, v, beta = functions("p q u v beta")
X, operators = Space("X"), Indices(m)
image_p = notation(r"\Phi_{#1}\{p\}(#2)", "Φ_#1{p}(#2)", u)(i, y)
image_q = notation(r"\Phi_{#1}\{q\}(#2)", "Φ_#1{q}(#2)", v)(i, y)
beta_i, outputs = notation(r"\beta_{#1}", "β_#1", beta)(i), Space("Y", i)
C = notation("C_{#1}", "C_#1", lambda i: KL(p(x), q(x), x, X) - beta_i * KL(image_p, image_q, y, outputs))(i)
average = Int(C, i, operators) / m
each_contracts, each_is_zero = ForAll(i, operators, Ge(C, 0)), ForAll(i, operators, Eq(C, 0))
finite = Integrable(KL(p(x), q(x), x, X))


@lemma("The average is nonnegative", Ge(average, 0), finite, premises=each_contracts)
def nonnegative(s: Scope) -> Theorem:
    one = s.every(i, operators)
    return s.calc(average).ge(0, by=(1 / m, one.integrate(one.fact(Ge(C, 0)))), why="no term is negative").qed()


@lemma("A zero average has zero terms", each_is_zero, finite, premises=[each_contracts, Eq(average, 0)])
def zero_only_if_each_is(s: Scope) -> Theorem:
    zeros = vanishes(s, C, i, operators, by=(m, Eq(average, 0)))
    return s.accept(zeros, why="nonnegative terms that add up to 0 are all 0", shown=each_is_zero)


@lemma("Zero terms have a zero average", Eq(average, 0), finite, premises=each_is_zero)
def zero_if_each_is(s: Scope) -> Theorem:
    one = s.every(i, operators)
    return s.calc(average).eq(0, by=(1 / m, one.integrate(one.fact(Eq(C, 0)))), why="add the terms").qed()


image_model = notation(r"\Phi_{#1}\{q_\theta\}(#2)", "Φ_#1{q_θ}(#2)", lambda i, y: v(i, y, theta))(i, y)
image_tilde = notation(r"\Phi_{#1}\{\tilde q_\theta\}(#2)", "Φ_#1{q̃_θ}(#2)", lambda i, y: type_1.vtilde(i, y, theta))(
    i, y
)
one_contraction = type_1.divergence - beta_i * KL(image_p, image_model, y, outputs)
image_energy = Mean(image_p, log(image_tilde), y, outputs)
one_loss = beta_i * image_energy - type_1.energy + (1 - beta_i) * log(type_1.Z)
one_constant = beta_i * Entropy(image_p, y, outputs) - type_1.entropy
mean_contraction, mean_loss, mean_constant = (
    Int(f, i, operators) / m for f in (one_contraction, one_loss, one_constant)
)
of_each = [
    *density(image_p, y, outputs),
    *(ForAll(y, outputs, Positive(image)) for image in (image_tilde, image_model)),
    *(Integrable(mean) for mean in (image_energy, Mean(image_p, log(image_p), y, outputs))),
]


@same_argmin(
    "The loss of several linear operators",
    theta,
    mean_contraction,
    mean_loss,
    const(mean_constant),
    given=[type_1.setting, Integrable(type_1.energy), [ForAll(i, operators, one) for one in of_each]],
    premises=ForAll(i, operators, ForAll(y, outputs, Eq(image_model, image_tilde / type_1.Z))),
)
def linear_operators(s: Scope) -> Theorem:
    one = s.every(i, operators)
    images = {u(y): image_p, v(y, theta): image_model, type_1.vtilde(y, theta): image_tilde}
    each = one.use(type_1.linear_operator, {type_1.Y: outputs, type_1.beta: beta_i} | images)
    one.accept(each, why="Type I, for each operator", shown=Eq(one_contraction, one_loss + one_constant))
    steps = s.calc(mean_contraction)
    return steps.eq(mean_loss + mean_constant, by=(1 / m, one.both_sides(each)), why="average over i").qed()


def marginals(joint: Function) -> Function:
    return lambda i, y: sum(joint(y, other) if i == 1 else joint(other, y) for other in (1, 2))


def two_bits(data: Function, model: Function) -> dict[str, Any]:
    laws = {"p": lambda x: data(*x), "q": lambda x: model(*x), "u": marginals(data), "v": marginals(model)}
    return {"X": (Indices(2), Indices(2)), "Y": Indices(2), "m": 2, "beta": lambda i: 1, **laws}


correlated = Model("The two marginals of two bits", **two_bits(law([4, 2], [1, 1]), law([1, 2], [3, 4])))
copied = Model("Two bits that copy each other", **two_bits(law([1, 0], [0, 1]), law([1, 0], [0, 3])))
weighted_bits = Model(
    "Two bits, of which the first has the odds θ",
    correlated,
    theta=2,
    qtilde=lambda x, theta: theta ** (x[0] - 1),
    vtilde=lambda i, y, theta: 2 * theta ** (y - 1) if i == 1 else 1 + theta,
    v=lambda i, y, theta: theta ** (y - 1) / (1 + theta) if i == 1 else S.Half,
)

section.claim(
    "type3.zero_iff",
    "An average contraction is zero iff each one is",
    """
    The average of m contractions is never negative, and it is zero exactly when each of them is. For linear operators,
    it is the average of their Type I losses, up to a constant.
    """,
    [nonnegative, zero_only_if_each_is, zero_if_each_is],
    [
        Exact(correlated, nonnegative),
        Exact(copied, zero_only_if_each_is, zero_if_each_is),
        Exact(weighted_bits, linear_operators),
    ],
    further=[linear_operators],
)

(own_output,) = variables("y_i")

(
    section.route()
    .minimise(
        mean_contraction, theta, "Take m operators, each with its own factor, and average Eq. 7 over them.", number="9"
    )
    .by(linear_operators, "If they are linear and have no θ, each gives its [Type I](type1.ipynb) loss.")
    .sample(p(x), x, X)
    .sample(image_p.xreplace({y: own_output}), own_output, outputs, size=sizes("n'")[0])
    .estimate(
        r"""
        Average over n points from p, and n′ from each $\Phi_i\{p\}$. If each factor is 1, Z(θ) is not needed. So it is
        in [section 4.6](s4_6_conditional.ipynb). The grafts of [section 4.7](s4_7_marginal.ipynb) are not linear.
        """
    )
)
