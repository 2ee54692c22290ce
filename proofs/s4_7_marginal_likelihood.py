"""Section 4.7: marginal composite likelihood."""

from sympy import log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,  # noqa: F401  # saved notebooks import it from here
    Entropy,
    Eq,
    Exact,
    Int,
    Integrable,
    Mean,
    Model,
    Numeric,
    Positive,  # noqa: F401  # saved notebooks import it from here
    Scope,
    Section,
    Theorem,
    law,
    lemma,
    notation,
    same_argmin,
)
from mkc_symbolic.theory import lemma2_grafting as grafting

from .blocks import A, Z, a, b, bit, coordinates, i, model_before, three_bits
from .s4_6_conditional_likelihood import either_one, m, several
from .unnormalised import DATA_NAMES, MODEL_NAMES, const, image_under, theta

section = Section(
    "Marginal composite likelihood",
    "§4.7",
    r"""
    Grafting is the complement of marginalising: it leaves, as the contraction, only the error in the marginal of the
    kept block. Averaged over m blocks, the objective is a sum of marginal log-likelihoods. Pairwise likelihood is the
    best-known case, and m = 1 is ordinary marginal likelihood.

    Z does not cancel here. The objective pays off when the model's small marginals are known. And it sees nothing but
    those marginals.

    The i-th block $x_{A_i}$ has the coordinates in a set $A_i$. Under an integral sign, $A_i$ stands for its range, and
    $B_i$ for that of the rest, $x_{\setminus A_i}$.
    """,
    notebook="s4_7_marginal",
)

model = several.model
P, Q = model.marginal("p"), model.marginal("q")
GRAFT_NAMES = r"\Phi_{p,A_i}^g", "Φ_{p,A_i}^g"
marginal = notation(r"q^\theta_{A_i}(#1)", "q^θ_{A_i}(#1)", lambda _: Q / Z)(a)
graft = image_under(GRAFT_NAMES, MODEL_NAMES, several.normalised_model * P / marginal, a, b)
data_graft = image_under(GRAFT_NAMES, DATA_NAMES, model.conditional("p") * P, a, b)
after = KL(data_graft, graft, *model.whole)
contraction, divergences = model_before - several.mean(after), several.mean(KL(P, marginal, a, A))
likelihood, entropy = several.mean(Mean(P, log(marginal), a, A)), several.mean(Entropy(P, a, A))


@lemma("Each graft takes off the divergence of its marginals", Eq(contraction, divergences), several.model_setting)
def by_marginals(s: Scope) -> Theorem:
    block = s.every(i, several.indices)
    of_block, (_, split) = several.use_for_model(block, grafting.objective)
    each = block.have(Eq(model_before - after, KL(P, marginal, a, A)), by=[(1, of_block), (1, split)], why="Lemma 2")
    return s.calc(contraction).eq(divergences, by=(1 / m, block.both_sides(each)), why="average over i").qed()


@same_argmin(
    "The loss of several grafts",
    theta,
    contraction,
    -likelihood,
    const(-entropy),
    given=several.model_setting,
)
def objective(s: Scope) -> Theorem:
    block = s.every(i, several.indices)
    several.use_for_model(block, grafting.objective)
    split_log = block.have(Eq(KL(P, marginal, a, A), -Mean(P, log(marginal), a, A) - Entropy(P, a, A)))
    for mean in Mean(P, log(marginal), a, A), Int(P, a, A):
        block.close(block.fact(Integrable(mean)))
    return (
        s.calc(contraction)
        .eq(divergences, by=(1, by_marginals), why="the lemma above")
        .eq(-likelihood - entropy, by=(1 / m, block.both_sides(split_log)), why="split each logarithm")
        .qed()
    )


pairs_and_one = Model(
    "Three bits, keeping {1, 2}, {2, 3} and {1}", three_bits, **coordinates([bit] * 3, [1, 2], [2, 3], [1])
)
two_points = Model("Data on two states", pairs_and_one, p=lambda x: law([[1, 0], [0, 2]], [[0, 0], [0, 0]])(*x))

section.claim(
    "marginal.objective",
    "Type III over grafts gives marginal composite likelihood",
    "The mean contraction is the mean divergence between marginals: up to a constant, minus their mean log-likelihood.",
    objective,
    [
        Exact(pairs_and_one, objective, by_marginals, likelihood=likelihood),
        Exact(two_points, likelihood=likelihood),
        Numeric(either_one, likelihood=likelihood),
    ],
    further=[by_marginals],
    featured=[by_marginals, objective],
)

(
    section.route()
    .define(graft, "The i-th operator gives the model the data's marginal of the block.", number="4")
    .minimise(
        contraction, theta, r"Type III, over the blocks $A_1, \dots, A_m$. Each graft leaves p as it is.", number="9"
    )
    .by(by_marginals, "By [Lemma 2](lemma2.ipynb), a graft takes off the divergence between the marginals.")
    .by(objective, "The entropies of the data's marginals have no θ.")
    .sample(P, a, A)
    .estimate(
        """
        Average over a sample from p, whose blocks are samples from the marginals. This is marginal composite
        likelihood.
        """
    )
    .define([marginal, Q], "The model's marginals keep Z(θ):")
)
