"""Section 4.3: partial likelihood and non-local contrastive objectives."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, cosh, log

from mkc_symbolic.prove import (
    KL,
    Counterexample,
    Delta,
    Deriv,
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
    NonNegative,
    Numeric,
    Positive,
    Scope,
    Section,
    Space,
    Theorem,
    Witness,
    density,
    functions,
    gibbs_equality,  # noqa: F401  # saved notebooks import it from here
    law,
    lemma,
    notation,
    same_argmin,
    sizes,
    vanishes,
    variables,
)
from mkc_symbolic.theory import conditioning
from mkc_symbolic.theory.lemma2_4_fibres import Fibres  # noqa: F401  # saved notebooks import it from here

from . import s3_4_lemma4
from .s3_4_lemma4 import (
    X,
    cell,
    cell_names,
    cell_numbers,
    cells,
    i,
    lumping_names,
    missed_cell,
    partition,
    three_intervals,
    two_cells,
    x,
)
from .splitting import by_fibres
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
    "Partial likelihood",
    "§4.3",
    """
    Lumping asks of the model only that it explain where a point lies *within* its cell. The objective is the
    likelihood of x given its cell, q̃_θ(x)/q̃_θ(S_i), so the model is normalised over one cell and never over the
    whole space. Partial likelihood and the non-local contrastive objectives, which compare a point with a small set
    of rivals, have this form.

    The masses that the model gives to the cells never enter, so θ has to be identified by the shapes within them.
    """,
    notebook="s4_3_partial_likelihood",
)
section.misprint("In the sample objective, the indicator of S_i stands before the sum over i. We read it as inside.")

Z = partition_function(qtilde(x, theta), x, X)
q = normalised(qtilde(x, theta), Z, x)
model = ModelFibres(
    i,
    cell_numbers,
    x,
    cell,
    p(x),
    qtilde(x, theta),
    *cell_names,
    TILDE_NAMES,
    Z,
    operator_names=lumping_names,
    model_marginal=(r"\tilde q_\theta(S_{#1})", "q̃_θ(S_#1)"),
    model_conditional=(r"\tilde q_{#1}^\theta(#2)", "q̃_#1^θ(#2)"),
)
P, p_i, q_i = model.marginal("p"), model.conditional("p"), model.conditional("q")
before, lumped_model = KL(p(x), q, x, X), model.image_of_model(q)
contraction = before - KL(model.image("p"), lumped_model, i, cell_numbers)
likelihood = Int(P * Mean(p_i, log(q_i), x, cell), i, cell_numbers)
entropies = Entropy(model.image("p"), i, cell_numbers) - Entropy(p(x), x, X)
within_cells = Int(Int(p(x) * log(q_i), x, cell), i, cell_numbers)
log_means = [Mean(p(x), log(f), x, X) for f in (p(x), qtilde(x, theta))]
setting = [
    partition,
    density(p(x), x, X),
    can_be_normalised(qtilde(x, theta), x, X),
    [Integrable(mean) for mean in log_means],
]
cell_by_cell = model.objective("The same, cell by cell")


def cut_into_cells(s: Scope, *integrals: Expr) -> list[Theorem]:
    return by_fibres(s, partition, Int(p(x), x, X), Z, *log_means, *integrals)


def by_restrictions(s: Scope) -> Theorem:
    """The likelihood is a plain mean under p, also if the data miss a cell."""
    one_cell = s.every(i, cell_numbers)
    return one_cell.both_sides(model.in_fibre(one_cell, conditioning.restores_mean, log(q_i)))


@same_argmin("The loss of a lumping", theta, contraction, -likelihood, const(entropies), given=setting)
def objective(s: Scope) -> Theorem:
    *_, entropy, _, divergence = cut_into_cells(s, before)
    by_cells = Int(Int(p(x) * log(p(x) / q), x, cell), i, cell_numbers)
    return (
        s.calc(contraction)
        .eq(
            by_cells - KL(model.image("p"), model.marginal("q") / Z, i, cell_numbers),
            by=(1, divergence),
            why="integrate cell by cell; lumping is linear, so 1/Z comes out",
        )
        .eq(
            entropies - within_cells,
            by=[(1, cell_by_cell), (-1, entropy)],
            why="split the logarithms: log Z enters once with each sign",
        )
        .eq(entropies - likelihood, by=(1, by_restrictions(s)), why="in a cell, p is its mass times its restriction")
        .qed()
    )


four_states = Model("Four states in two cells", two_cells, qtilde=lambda x, theta: x**theta, theta=1)
first_cell_only = Model("Data that miss a cell", four_states, p=missed_cell["p"])
sech_model = Model(
    "Laplace data and a logistic model, in three intervals",
    three_intervals,
    qtilde=lambda x, theta: cosh((x - theta) / 2) ** -2,
    theta=1,
)
misweighted = Int(P**2 * Mean(p_i, log(q_i), x, cell), i, cell_numbers)

section.claim(
    "partial.objective",
    "Lumping gives partial likelihood",
    "Up to a constant, the contraction is minus the expected log-likelihood of a point given its cell.",
    [objective, cell_by_cell],
    [
        Exact(four_states, likelihood=likelihood, misweighted=misweighted),
        Exact(first_cell_only, likelihood=likelihood),
        Numeric(sech_model, likelihood=likelihood, misweighted=misweighted),
    ],
    featured=[objective],
)

(number_of,) = functions("c")
(j,) = variables("j")
indicator = notation(r"\mathbf{1}[#1 \in S_{#2}]", "1[#1 ∈ S_#2]", lambda x, i: Delta(number_of(x), i))(x, i)
numbers_the_cells = ForAll(i, cell_numbers, ForAll(x, cell, Eq(number_of(x), i)))
term, printed_term = (Int(indicator * weight * log(q_i), i, cell_numbers) for weight in (1, P))
tilted_pairs = Model(
    "Two cells of unequal mass, each with weights θ and 1 − θ",
    two_cells,
    qtilde=lambda x, theta: theta if x % 2 else 1 - theta,
    c=lambda x: (x + 1) // 2,
    theta=S(1) / 2,
)


def slope_at(function: Expr, value: Expr) -> Expr:
    return Deriv(function, theta, point=value)


section.refute(
    "partial.sample.as_printed",
    "Does the sample objective weight each point by the mass of its cell?",
    """
    The printed sample objective weights a point in cell i by that cell's mass. But points already fall in the cell in
    proportion to its mass, so the mass is counted twice. In the example the maximum moves from θ = 5/8 to 13/20. If the
    model contains the truth, the optimum stays. We read the indicator as standing inside the sum over i, and c(x) is
    the number of the cell of x.
    """,
    printed=Eq(Mean(p(x), printed_term, x, X), likelihood),
    supposing=[setting, numbers_the_cells],
    evidence=[
        Counterexample(tilted_pairs),
        Witness(tilted_pairs, Eq(slope_at(likelihood, S(5) / 8), 0), Eq(slope_at(misweighted, S(13) / 20), 0)),
    ],
    grade="error",
    as_printed=r"""
    \dots \approx \operatorname*{argmax}_\theta \frac{1}{n} \sum_{k=1}^n \mathbf{1}_{[\mathbf{x}^{(k)} \in S_i]}
    \sum_{i=1}^m P_i^S \log \tilde q_i^\theta(\mathbf{x}^{(k)})
    """,
)

one_point = Mean(p(x), term, x, X)


@lemma(
    "One point's term has the right mean",
    Eq(one_point, likelihood),
    [setting, Integrable(one_point)],
    numbers_the_cells,
)
def one_point_is_unbiased(s: Scope) -> Theorem:
    split = cut_into_cells(s, one_point)[-1]
    one_cell = s.every(j, cell_numbers)
    point, its_own = one_cell.almost_every(x, cell.subs(i, j)), log(q_i.subs(i, j))
    picked = point.have(Eq(term, its_own), by=numbers_the_cells)
    return (
        s.calc(one_point)
        .eq(Int(Int(p(x) * term, x, cell), i, cell_numbers), by=(1, split), why="integrate cell by cell")
        .eq(within_cells, by=one_cell.close(point.close(picked)), why="in a cell, one indicator is 1")
        .eq(likelihood, by=(-1, by_restrictions(s)), why="there, p is its mass times its restriction")
        .qed()
    )


k, omega = variables("k omega")
(n,), (chance, f) = sizes("n"), functions("P f")
draw = notation("x_{#1}(#2)", "x_#1(#2)", *functions("x"))
Omega, draws = Space("Omega"), Indices(n)
each_has_the_law = ForAll(k, draws, Eq(Mean(chance(omega), f(draw(k, omega)), omega, Omega), Mean(p(x), f(x), x, X)))
of_sample = Mean(chance(omega), Int(f(draw(k, omega)), k, draws) / n, omega, Omega)


@lemma(
    "So has the mean of any term f over n draws from p",
    Eq(of_sample, Mean(p(x), f(x), x, X)),
    Integrable(Mean(p(x), f(x), x, X)),
    each_has_the_law,
)
def sample_mean_is_unbiased(s: Scope) -> Theorem:
    each = Int(each_has_the_law.body.lhs, k, draws)
    return (
        s.calc(of_sample)
        .eq(each / n, by=s.swap(each), why="a finite sum commutes with the mean")
        .eq(Mean(p(x), f(x), x, X), by=each_has_the_law, why="each draw has the law p")
        .qed()
    )


two_draws = Model(
    "Two independent draws",
    two_cells,
    n=2,
    Omega=(Indices(4), Indices(4)),
    P=lambda omega: two_cells["p"](omega[0]) * two_cells["p"](omega[1]),
    x=lambda k, omega: omega[k - 1],
    f=log,
)
one_pair = Model("Data that miss a cell", tilted_pairs, p=law(2, 1, 0, 0), theta=S(1) / 3)

section.claim(
    "partial.sample",
    "The correct sample objective has no weight",
    """
    The plain mean, over the sample, of each point's log-likelihood within its own cell c(x) is unbiased. In the second
    lemma, ω is the outcome of the whole sampling, and P is its law.
    """,
    [one_point_is_unbiased, sample_mean_is_unbiased],
    [
        Exact(tilted_pairs, one_point_is_unbiased),
        Exact(one_pair, one_point_is_unbiased),
        Exact(two_draws, sample_mean_is_unbiased),
    ],
)

(weight,) = functions("w")
any_q, any_p = cells.conditional("q"), cells.conditional("p")
weighted = [Int(weight(i) * P * Mean(any_p, log(shape), x, cell), i, cell_numbers) for shape in (any_p, any_q)]
shortfall = Int(weight(i) * P * cells.within, i, cell_numbers)
positive_weights = [
    [ForAll(i, cell_numbers, Positive(term)) for term in (weight(i), cells.marginal("q"))],
    density(cells.p, *cells.whole)[0],
    ForAll(i, cell_numbers, Integrable(P)),
    density(cells.q, *cells.whole, positive=True)[0],
    [ForAll(i, cell_numbers, Integrable(Mean(cells.p, log(shape), x, cell))) for shape in (cells.p, cells.q)],
]


@lemma("The data's own shapes are best", Ge(*weighted), positive_weights)
def truth_is_best(s: Scope) -> Theorem:
    one_cell = s.every(i, cell_numbers)
    total = one_cell.integrate(cells.in_fibre(one_cell, conditioning.nonnegative), weight(i))
    steps = s.calc(weighted[0]).eq(weighted[1] + shortfall, why="the difference of the logarithms")
    return steps.ge(weighted[1], by=total, why="Gibbs' inequality in each cell").qed()


@lemma("No other shapes do as well", cells.same_conditionals, positive_weights, premises=Eq(*weighted))
def only_truth_is_best(s: Scope) -> Theorem:
    one_cell = s.every(i, cell_numbers)
    gibbs = cells.in_fibre(one_cell, conditioning.nonnegative)
    one_cell.close(one_cell.have(NonNegative(shortfall.body), by=(weight(i), gibbs)))
    none = s.have(Eq(shortfall, 0), by=(1, Eq(*weighted)), why="the difference of the two sides")
    vanishes(s, shortfall.body, i, cell_numbers, by=none)
    one_cell.have(Eq(P * cells.within, 0), by=(1 / weight(i), Eq(shortfall.body, 0)), why="no term is negative")
    one_cell.close(cells.in_fibre(one_cell, conditioning.zero_only_if))
    return s.have(s.goal, why="the equality case of Gibbs' inequality")


@lemma("The data's shapes do as well, whatever the masses", Eq(*weighted), positive_weights, cells.same_conditionals)
def same_shapes_tie(s: Scope) -> Theorem:
    one_cell = s.every(i, cell_numbers)
    total = one_cell.integrate(cells.in_fibre(one_cell, conditioning.zero_if), weight(i))
    steps = s.calc(weighted[0]).eq(weighted[1] + shortfall, why="the difference of the logarithms")
    return steps.eq(weighted[1], by=total, why="equal shapes have divergence 0").qed()


printed_weights = Model("The printed weights", two_cells, w=law(3, 1))
right_shapes = Model("The right shapes, and the wrong masses", printed_weights, q=law(2, 1, 5, 5))
one_shape = Model("The right shape in the one cell with data", printed_weights, p=law(1, 2, 0, 0))

section.claim(
    "partial.weighted_consistent",
    "(added) The printed weighting is still Fisher-consistent",
    """
    With any positive weights on the cells, the objective is greatest exactly when q has the data's shape in each cell
    that the data reach. So the extra weight does not move the optimum of a model that contains the truth.
    """,
    [truth_is_best, only_truth_is_best],
    [Exact(printed_weights, truth_is_best), Exact(right_shapes, only_truth_is_best, same_shapes_tie), Exact(one_shape)],
    further=[same_shapes_tie],
)

(
    section.route()
    .define(model.image("p"), r"The operator reports only which of the cells $S_1, \dots, S_m$ holds x.", number="6")
    .minimise(contraction, theta, "Type I, with β = 1:", number="7")
    .state(
        s3_4_lemma4.chain_rule,
        "By Lemma 4, for any q, what lumping takes off is the divergence within each cell, weighted by its mass.",
        of=s3_4_lemma4.section,
    )
    .by(objective, "With the model for q, only the log-likelihood in each of those divergences has θ.")
    .by(one_point_is_unbiased, r"In its cell, $P_i^S \tilde p_i$ is p. So this is one mean under p, with no weight.")
    .sample(p(x), x, X)
    .estimate(
        """
        Average over a sample from p. This is partial likelihood. The paper keeps a factor $P_i^S$ here, which
        [counts the mass twice](#partial.sample.as_printed).
        """
    )
    .define([q_i, model.marginal("q")], "The model is normalised over one cell only, so Z(θ) is not needed:")
)
