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
from mkc_symbolic.theory.lemma2_4_fibres import Fibres

from . import blocks
from .blocks import Blocks, X, a, b, bit, coordinates, i, model_before, rate_and_time, three_bits, x
from .s3_2_lemma2 import waiting_time
from .unnormalised import TILDE_NAMES, can_be_normalised, const, normalised, p, partition_function, qtilde, theta

section = Section(
    "Conditional and composite likelihoods",
    "§4.6",
    """
    Marginalising onto a block a = x_A leaves, as the contraction, only the error in the conditional of the rest, b.
    So the objective is the conditional likelihood of b given a, and the model is normalised over b alone. With a as
    the input and b as the label, this is how classifiers are trained. Averaging over several blocks gives a
    conditional composite likelihood.

    For several blocks we write the i-th splitting of a point as x = join(i, a, b). The number of blocks is a symbol.
    """,
    notebook="s4_6_conditional",
)
section.misprint("In two subscripts, a bar that means 'given' appears as a set difference, probably by transcription.")

A, B = Space("A"), Space("B")
whole = a, A, b, B
Z = partition_function(qtilde(a, b, theta), *whole)
one = Fibres(
    a, A, b, B, p(a, b), qtilde(a, b, theta), ("@(#1)", "@(#1)"), (r"@(#2 \mid #1)", "@(#2|#1)"), TILDE_NAMES, Z
)
P, Q, q = one.marginal("p"), one.marginal("q"), normalised(qtilde(a, b, theta), Z, a, b)
before = KL(p(a, b), q, *whole)
contraction = before - KL(P, Int(q, b, B), a, A)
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
label_marginal = notation(r"q_\theta(#1)", "q_θ(#1)", lambda b: Int(q, a, A))(b)
information = Mean(p(a, b), log(q / (Int(q, b, B) * label_marginal)), *whole)
is_fixed = ForAll(b, B, Eq(label_marginal, r(b)))
label_term = Mean(p(a, b), log(r(b)), *whole)


@same_argmin(
    "Mutual information is the same objective, if the labels' marginal r has no θ",
    theta,
    information,
    one.likelihood,
    const(-label_term),
    given=[setting, ForAll(b, B, Positive(r(b))), Integrable(label_term)],
    premises=is_fixed,
)
def mutual_information(s: Scope) -> Theorem:
    return (
        s.calc(information)
        .eq(Mean(p(a, b), log(one.conditional("q") / r(b)), *whole), by=is_fixed, why="Z cancels in the conditional")
        .eq(one.likelihood - label_term, why="split the logarithm")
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
    Up to a constant, the contraction is minus the expected log-likelihood of b given a, which does not involve Z. The
    criterion of maximum mutual information is the same when the model's marginal of b is fixed.
    """,
    [conditional, mutual_information],
    [Exact(classifier), Numeric(time_and_rate)],
)

(m,) = sizes("m")
several = Blocks(m, ("@_{A_i}(#1)", "@_Ai(#1)"), (r"@_i(#2 \mid #1)", "@_i(#2|#1)"))


def composite_contraction(family: Blocks) -> Expr:
    return model_before - family.mean(family.model.model_after)


def composite_objective(family: Blocks, title: str) -> Lemma:
    model, entropy = family.model, Entropy(p(x), x, X)
    contraction, likelihood = composite_contraction(family), family.mean(model.likelihood)
    kept_entropy = Entropy(model.marginal("p"), a, model.A)
    constant = family.mean(kept_entropy) - entropy

    @same_argmin(title, theta, contraction, -likelihood, const(constant), given=family.model_setting)
    def proof(s: Scope) -> Theorem:
        block = s.every(i, family.indices)
        of_block, (split_entropy, split) = family.use_for_model(block, fibres.objective)
        each = block.have(
            Eq(model_before - model.model_after, kept_entropy - entropy - model.likelihood),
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
printed_likelihood = several.mean(Mean(several.model.p, log(joint / Int(joint, a, blocks.A)), *several.model.whole))
L = notation("L(#1)", "L(#1)", lambda value: printed_likelihood.xreplace({theta: value}))

section.refute(
    "composite.objective.as_printed",
    "Type III over marginals A_i gives the likelihood of x_A given the rest",
    """
    The printed objective L is the likelihood of the kept block given the rest, and the roles should be the other way
    round, as they are in the formulas on either side of it. If it were right, a θ with zero contraction would do at
    least as well on L as any other value φ. The slip is harmless when the blocks come in complementary pairs.

    This rests on a reading. In our copy the subscripts of that line are garbled, and we take a set difference in them
    for the bar that means "given". The order of the arguments supports the reading.
    """,
    printed=Ge(L(theta), L(phi)),
    supposing=[several.model_setting, Eq(composite_contraction(several), 0)],
    evidence=[Counterexample(two_coins)],
    grade="error",
)

three_blocks = Model("Three bits, keeping {1}, {2, 3} and {3}", three_bits, **coordinates([bit] * 3, [1], [2, 3], [3]))
either_one = Model("A rate and a time, keeping either", rate_and_time, **coordinates([Ray, Ray], [2], [1]))

section.claim(
    "composite.objective",
    "Type III over marginals gives conditional composite likelihood",
    "Up to a constant, the mean contraction is minus the mean log-likelihood of the rest given each kept block.",
    composite_objective(several, "The loss of several marginalisations"),
    [Exact(three_blocks, likelihood=several.mean(several.model.likelihood)), Numeric(either_one)],
)
