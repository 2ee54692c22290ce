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
    notation,
    same_argmin,
)
from mkc_symbolic.theory import lemma2_grafting as grafting

from .blocks import A, Z, a, b, bit, coordinates, i, model_before, three_bits
from .s4_6_conditional_likelihood import either_one, m, several
from .unnormalised import const, theta

section = Section(
    "Marginal composite likelihood",
    "§4.7",
    """
    Grafting is the complement of marginalising: it leaves, as the contraction, only the error in the marginal of the
    kept block. Averaged over m blocks, the objective is a sum of marginal log-likelihoods. Pairwise likelihood is the
    best-known case, and m = 1 is ordinary marginal likelihood.

    Unlike the other objectives of the paper, this one keeps Z. It pays off when the model's small marginals are
    known. And it sees nothing but those marginals.
    """,
    notebook="s4_7_marginal",
)

model = several.model
P, Q = model.marginal("p"), model.marginal("q")
graft = notation(r"\Phi_{#1}\{q_\theta\}(#2, #3)", "Φ_#1{q_θ}(#2, #3)", lambda *_: model.q * P / Q)(i, a, b)
data_graft = notation(r"\Phi_{#1}\{p\}(#2, #3)", "Φ_#1{p}(#2, #3)", lambda *_: model.conditional("p") * P)(i, a, b)
marginal = notation(r"q_{\theta, A_{#1}}(#2)", "q_θ,A#1(#2)", lambda *_: Q / Z)(i, a)
after = KL(data_graft, graft, *model.whole)
contraction, divergences = model_before - several.mean(after), several.mean(KL(P, marginal, a, A))
likelihood, entropy = several.mean(Mean(P, log(marginal), a, A)), several.mean(Entropy(P, a, A))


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
    of_block, (_, split) = several.use_for_model(block, grafting.objective)
    each = block.have(Eq(model_before - after, KL(P, marginal, a, A)), by=[(1, of_block), (1, split)], why="Lemma 2")
    split_log = block.have(Eq(KL(P, marginal, a, A), -Mean(P, log(marginal), a, A) - Entropy(P, a, A)))
    for mean in Mean(P, log(marginal), a, A), Int(P, a, A):
        block.close(block.fact(Integrable(mean)))
    return (
        s.calc(contraction)
        .eq(divergences, by=(1 / m, block.both_sides(each)), why="average over i")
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
        Exact(pairs_and_one, likelihood=likelihood),
        Exact(two_points, likelihood=likelihood),
        Numeric(either_one, likelihood=likelihood),
    ],
)
