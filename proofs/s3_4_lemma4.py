"""Section 3.4: lumping a space into m cells.

The claims and their evidence are here. The proof of Lemma 4 is in mkc_symbolic/theory/lemma2_4_fibres.py.
"""

from sympy import log, oo

from mkc_symbolic.prove import (
    KL,
    Between,
    Eq,
    Exact,
    ForAll,  # noqa: F401  # saved notebooks import it from here
    Ge,
    Gt,
    Indices,
    Int,
    Integrable,
    Model,
    Numeric,
    Positive,  # noqa: F401  # saved notebooks import it from here
    Scope,
    Section,
    Space,
    Splits,
    Theorem,
    Witness,
    density,
    functions,
    law,
    lemma,
    sizes,
    variables,
)
from mkc_symbolic.theory import conditioning
from mkc_symbolic.theory.lemma2_4_fibres import Fibres

from .instances import laplace_logistic
from .splitting import by_fibres

section = Section(
    "Lemma 4: lumping",
    "§3.4, Lemma 4",
    r"""
    Cut the space into cells $S_1, \dots, S_m$, and report only which cell x fell in:

    $$\Phi_{\mathcal{S}}^l\{p\}(i) = \int_{S_i} p(x) \,dx = P_i^S. \qquad \text{(6)}$$

    What is forgotten is the position inside the cell. So, by Lemma 4, the contraction is the divergence between
    $\tilde p_i$ and $\tilde q_i$, the two densities restricted to a cell, averaged over the cells. Inside a cell only
    ratios of q matter, which is why this operator needs no normalising constant.

    The argument is that of Lemma 2, with the number of the cell in place of $x_A$. It holds for any number m of cells.
    A cell that the data miss contributes 0, and their restriction to it is taken as 0. We leave out any cell that is a
    null set, since it has no mass under p or q.
    """,
    notebook="lemma4",
)

i, x = variables("i x")
(m,) = sizes("m")
p, q = functions("p q")
X, cell_numbers, cell = Space("X"), Indices(m), Space("S", i)
partition = Splits(X, Int(Int(x, x, cell), i, cell_numbers))
cell_names = ("&_{#1}^S", "&_#1^S"), (r"\tilde @_{#1}(#2)", "@\u0303_#1(#2)")
lumping_names = r"\Phi_{\mathcal{S}}^l\{@\}(#1)", "Φ_S^l{@}(#1)"
cells = Fibres(i, cell_numbers, x, cell, p(x), q(x), *cell_names, operator_names=lumping_names)

before, after, lost = KL(p(x), q(x), x, X), cells.after, cells.lost
setting = [partition, density(p(x), x, X), density(q(x), x, X, positive=True), Integrable(before)]
cell_by_cell = cells.chain_rule("The same, cell by cell")


def cut_into_cells(s: Scope) -> Theorem:
    return by_fibres(s, partition, Int(p(x), x, X), Int(q(x), x, X), before)[-1]


@lemma("Chain rule for a partition", Eq(before, after + lost), setting)
def chain_rule(s: Scope) -> Theorem:
    cut, point = cut_into_cells(s), s.every(i, cell_numbers)
    split = cells.split_in_steps(point, "in a cell, each density is the cell's mass times its restriction")
    P, Q = cells.marginal("p"), cells.marginal("q")
    return (
        s.calc(before)
        .eq(
            Int(Int(p(x) * log(p(x) / q(x)), x, cell), i, cell_numbers),
            by=cut,
            why="integrate cell by cell",
        )
        .eq(
            Int(P * log(P / Q) + P * cells.within, i, cell_numbers),
            by=(-1, point.both_sides(split)),
            why="the calculation in each cell",
        )
        .eq(after + lost, why="the terms with the logarithm add up to KL of the lumped laws")
        .qed()
    )


@lemma("Lumping contracts", Ge(before, after), setting)
def contracts(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.every(i, cell_numbers)
    mean = point.integrate(cells.in_fibre(point, conditioning.nonnegative))
    steps = s.calc(before).eq(after + lost, by=identity, why="the chain rule")
    return steps.ge(after, by=mean, why="Gibbs' inequality in each cell").qed()


two_cells = Model(
    "Four states in two cells", X=Indices(4), m=2, S=lambda i: [2 * i - 1, 2 * i], p=law(4, 2, 1, 1), q=law(1, 2, 3, 4)
)
missed_cell = Model("Data that miss a cell", two_cells, p=law(1, 1, 0, 0))
three_intervals = Model(
    "Laplace and logistic laws, cut at −1 and 2",
    laplace_logistic,
    m=3,
    S=lambda i: [Between(-oo, -1), Between(-1, 2), Between(2, oo)][i - 1],
)

section.claim(
    "lemma4.identity",
    "Lumping contraction is a weighted within-cell KL",
    """
    What lumping takes off KL(p‖q) is the divergence inside each cell, weighted by the cell's mass under p. This is the
    *chain rule* for a partition. The proof first splits the logarithm in one cell, and then adds up the cells.
    """,
    chain_rule,
    [
        Exact(two_cells, contraction=before - after, lost=lost),
        Exact(missed_cell, contraction=before - after, lost=lost),
        Numeric(three_intervals, Eq(before - after, lost), KL=before),
    ],
)

section.claim(
    "lemma4.nonnegative",
    "Lumping contracts",
    "The masses of the cells are no further apart than the densities.",
    contracts,
    [Exact(two_cells), Exact(missed_cell), Numeric(three_intervals)],
)

flat_in_cells = Model(
    "Laws that differ only in the masses of the cells", two_cells, p=law(1, 1, 1, 1), q=law(1, 1, 3, 3)
)
one_cell_of_q = Model("Data that are q's restriction to one cell", flat_in_cells, p=law(1, 1, 0, 0))

section.claim(
    "lemma4.not_strict",
    "Lumping is not strict in general",
    """
    Nothing is lost exactly when p and q have the same restriction to each cell that the data reach, and that does not
    make them equal. Here a point is given by its cell i and its place x in that cell.
    """,
    [
        cells.equality_case("Equality forces equal restrictions", cell_by_cell),
        cells.equality_converse("Equal restrictions give equality", cell_by_cell),
    ],
    [
        Witness(flat_in_cells, setting, Eq(before, after), Gt(before, 0), KL=before),
        Exact(flat_in_cells),
        Exact(one_cell_of_q),
    ],
    location="§3.4",
)
