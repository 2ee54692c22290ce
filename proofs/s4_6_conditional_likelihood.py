"""Section 4.6: conditional likelihood, maximum mutual information and conditional composite likelihood."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log

from mkc_symbolic.prove import (
    KL,
    Counterexample,
    Entropy,
    Eq,
    Exact,
    ForAll,
    Ge,
    Int,
    Integrable,
    Lemma,
    Mean,
    Model,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Space,
    Theorem,
    density,
    functions,
    law,
    notation,
    same_argmin,
    sizes,
    variables,
)
from mkc_symbolic.theory import lemma2_4_fibres as fibres
from mkc_symbolic.theory.lemma2_4_fibres import Fibres  # noqa: F401  # saved notebooks import it from here

from . import blocks
from .blocks import Blocks, X, bit, block_names, coordinates, i, model_before, rate_and_time, three_bits, x
from .s3_2_lemma2 import waiting_time
from .unnormalised import (
    TILDE_NAMES,
    ModelFibres,
    can_be_normalised,
    const,
    normalised,
    p,
    partition_function,
    qtilde,
    theta,
)

section = Section(
    "Conditional and composite likelihoods",
    "§4.6",
    r"""
    Split a point x into the block $x_A$ of its coordinates in a set A, and the rest, $x_{\setminus A}$. Marginalising
    onto the block leaves, as the contraction, only the error in the conditional of the rest. So the objective is the
    conditional likelihood of $x_{\setminus A}$ given $x_A$, and the model is normalised over $x_{\setminus A}$ alone.
    With the block as the input and the rest as the label, this is how classifiers are trained. Averaging over any
    number of blocks gives a conditional composite likelihood.

    Under an integral sign, A stands for the range of the block, and B for that of the rest. In the code cells, the
    two parts are `a` and `b`.
    """,
    notebook="s4_6_conditional",
)
section.misprint(
    r"""
    The subscripts of $q_{A_i \setminus A_i}$ and $p_{i \setminus i}$ have lost the bar that means "given", probably in
    transcription. We read $q_{A_i \mid \setminus A_i}$ and $p_{i \mid \setminus i}$.
    """
)

A, B, (a, b) = Space("A"), Space("B"), variables("x_A x_∖A")
whole = a, A, b, B
Z = partition_function(qtilde(a, b, theta), *whole)
one_block = block_names(("A", "A"), (r"\setminus A", "∖A"))
one = ModelFibres(*whole, p(a, b), qtilde(a, b, theta), q_names=TILDE_NAMES, Z=Z, **one_block)
P, Q, q = one.marginal("p"), one.marginal("q"), normalised(qtilde(a, b, theta), Z, a, b)
before = KL(p(a, b), q, *whole)
contraction = before - KL(one.image("p"), one.image_of_model(q), a, A)
setting = [
    density(p(a, b), *whole),
    can_be_normalised(qtilde(a, b, theta), *whole),
    [Integrable(Mean(p(a, b), log(f), *whole)) for f in (p(a, b), qtilde(a, b, theta))],
    [Integrable(Mean(P, log(f), a, A)) for f in (P, Q)],
]


@same_argmin("The loss of a marginalisation", theta, contraction, -one.likelihood, const(one.constant), given=setting)
def conditional(s: Scope) -> Theorem:
    return one.objective("").proof(s)


(r,) = functions("r")
label_marginal = notation(r"q^\theta_{\setminus A}(#1)", "q^θ_∖A(#1)", lambda b: Int(q, a, A))(b)
input_marginal = notation(r"q^\theta_A(#1)", "q^θ_A(#1)", lambda a: Int(q, b, B))(a)
information = Mean(p(a, b), log(q / (input_marginal * label_marginal)), *whole)
is_fixed = ForAll(b, B, Eq(label_marginal, r(b)))
label_term = Mean(p(a, b), log(r(b)), *whole)


@same_argmin(
    "Mutual information is the same objective, if the labels' marginal r has no θ",
    theta,
    -information,
    -one.likelihood,
    const(label_term),
    given=[setting, ForAll(b, B, Positive(r(b))), Integrable(label_term)],
    premises=is_fixed,
)
def mutual_information(s: Scope) -> Theorem:
    return (
        s.calc(-information)
        .eq(-Mean(p(a, b), log(one.conditional("q") / r(b)), *whole), by=is_fixed, why="Z cancels in the conditional")
        .eq(label_term - one.likelihood, why="split the logarithm")
        .qed()
    )


classifier = Model(
    "Two classes whose sizes do not depend on θ",
    A=bit,
    B=bit,
    p=law([4, 2], [1, 1]),
    qtilde=lambda a, b, theta: b * theta if a == b else b,
    r=law(1, 2),
    theta=2,
)
time_and_rate = Model(
    "The rate given the time",
    waiting_time,
    qtilde=lambda time, rate, theta: rate**2 * exp(-theta * rate * (1 + time)),
    theta=2,
)

section.claim(
    "conditional.objective",
    "Marginalisation gives conditional likelihood",
    """
    Up to a constant, the contraction is minus the expected log-likelihood of the rest given the block, which does not
    involve Z. The criterion of maximum mutual information is the same when the model's marginal of the rest is fixed.
    """,
    [conditional, mutual_information],
    [Exact(classifier), Numeric(time_and_rate)],
)

(m,) = sizes("m")
several = Blocks(m, blocks.a, blocks.b, ("A_i", "A_i"), (r"\setminus A_i", "∖A_i"))


def composite_contraction(family: Blocks) -> Expr:
    return model_before - family.mean(family.model_after)


def composite_objective(family: Blocks, title: str) -> Lemma:
    model, entropy = family.model, Entropy(p(x), x, X)
    contraction, likelihood = composite_contraction(family), family.mean(model.likelihood)
    kept_entropy = Entropy(model.marginal("p"), model.a, model.A)
    constant = family.mean(kept_entropy) - entropy

    @same_argmin(title, theta, contraction, -likelihood, const(constant), given=family.model_setting)
    def proof(s: Scope) -> Theorem:
        block = s.every(i, family.indices)
        of_block, (split_entropy, split) = family.use_for_model(block, fibres.objective)
        each = block.have(
            Eq(model_before - family.model_after, kept_entropy - entropy - model.likelihood),
            by=[(1, of_block), (1, split), (-1, split_entropy)],
            why="each marginalisation gives a conditional likelihood",
        )
        average = block.both_sides(each)
        return s.calc(contraction).eq(constant - likelihood, by=(1 / family.count, average), why="average over i").qed()

    return proof


def biased(chance: Expr, value: Expr) -> Expr:
    return chance if value == 2 else 1 - chance


two_coins = Model(
    "Two coins with biases ¼ and ½, and a model that gives both the bias θ",
    **coordinates([bit, bit], [1]),
    p=lambda x: biased(S(1) / 4, x[0]) * biased(S.Half, x[1]),
    qtilde=lambda x, theta: biased(theta, x[0]) * biased(theta, x[1]),
    theta=S.Half,
    phi=S(1) / 4,
)
(phi,) = variables("phi")
joint = qtilde(blocks.point, theta)
block_given_rest = notation(
    r"q^{#3}_{A_i \mid \setminus A_i}(#1 \mid #2)",
    "q^#3_{A_i|∖A_i}(#1|#2)",
    lambda a, b, theta: joint / Int(joint, a, blocks.A),
)(blocks.a, blocks.b, theta)
printed_likelihood = several.mean(Mean(several.model.p, log(block_given_rest), *several.model.whole))
L = notation("L(#1)", "L(#1)", lambda value: printed_likelihood.xreplace({theta: value}))

section.refute(
    "composite.objective.as_printed",
    "Is the composite likelihood that of each block given the rest?",
    """
    The printed objective is the likelihood of the kept block given the rest. The roles should be the other way round,
    as they are in the formulas on either side of it. To test it, let L(θ) be that objective with an unlimited sample.
    If the formula were right, a θ with zero contraction would maximise L, and so do at least as well as any other value
    φ. The slip is harmless when the blocks come in complementary pairs.

    This rests on a reading. In our copy the subscript of q on that line has lost the bar that means "given", and we put
    it back after the first set. The order of the arguments supports the reading.
    """,
    printed=Ge(L(theta), L(phi)),
    supposing=[several.model_setting, Eq(composite_contraction(several), 0)],
    evidence=[Counterexample(two_coins)],
    grade="error",
    as_printed=r"""
    \begin{aligned}
    &\operatorname*{argmin}_\theta \mathrm{KL}(p \| q)
    - \frac{1}{m} \sum_{i=1}^m \mathrm{KL}(\Phi_{A_i}^m\{p\} \| \Phi_{A_i}^m\{q\}) \\
    &\approx \operatorname*{argmax}_\theta \frac{1}{m} \sum_{i=1}^m \frac{1}{n} \sum_{k=1}^n
    \log q_{A_i \setminus A_i}(\mathbf{x}_{A_i}^{(k)} \mid \mathbf{x}_{\setminus A_i}^{(k)})
    \end{aligned}
    """,
)

composite = composite_objective(several, "The loss of several marginalisations")
three_blocks = Model("Three bits, keeping {1}, {2, 3} and {3}", three_bits, **coordinates([bit] * 3, [1], [2, 3], [3]))
either_one = Model("A rate and a time, keeping either", rate_and_time, **coordinates([Ray, Ray], [2], [1]))

section.claim(
    "composite.objective",
    "Type III over marginals gives conditional composite likelihood",
    "Up to a constant, the mean contraction is minus the mean log-likelihood of the rest given each kept block.",
    composite,
    [Exact(three_blocks, likelihood=several.mean(several.model.likelihood)), Numeric(either_one)],
)

(
    section.route("From one marginalisation to conditional likelihood")
    .define(one.image("p"), "The operator keeps the block, and integrates out the rest.", number="3")
    .minimise(contraction, theta, "Type I, with β = 1:", number="7")
    .by(
        conditional,
        """
        By [Lemma 2](lemma2.ipynb), what is left is the divergence between the conditionals of the rest. Of that, only
        the log-likelihood has θ.
        """,
    )
    .sample(p(a, b), *whole)
    .estimate("Average over a sample from p. This is maximum conditional likelihood.")
    .define([one.conditional("q"), Q], "The conditional needs no Z(θ):")
)
(
    section.route("From several to conditional composite likelihood")
    .minimise(composite_contraction(several), theta, r"Type III, over the blocks $A_1, \dots, A_m$:", number="9")
    .by(composite, "Each block gives its conditional likelihood.")
    .sample(several.model.p, *several.model.whole)
    .estimate(
        """
        Average over a sample from p, which each block splits in its own way. In our copy of the paper, the block and
        the rest [have changed places](#composite.objective.as_printed).
        """
    )
)
