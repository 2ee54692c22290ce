"""Section 3.2: marginalisation and marginal grafting.

The claims and their evidence are here. The proof of Lemma 2 is in mkc_symbolic/theory/lemma2_4_fibres.py for
marginalisation, and in mkc_symbolic/theory/lemma2_grafting.py for grafting.
"""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Eq,
    Exact,
    Ge,
    Gt,
    Indices,
    Int,
    Model,
    NonNegative,
    Numeric,
    Positive,
    Proposition,
    Ray,
    Scope,
    Section,
    Theorem,
    Witness,
    density,
    functions,
    law,
    lemma,
)
from mkc_symbolic.theory import conditioning
from mkc_symbolic.theory import lemma2_4_fibres as fibres
from mkc_symbolic.theory import lemma2_grafting as grafting
from mkc_symbolic.theory.lemma2_4_fibres import a, b, general, p, q
from mkc_symbolic.theory.lemma2_grafting import A, B, Gp, Gq, P, Q, after, before, grafted, marginal, whole

from .instances import gamma_exponential

section = Section(
    "Lemma 2: marginalisation and grafting",
    "§3.2, Lemma 2",
    r"""
    Split a point into two blocks, $a = x_A$ and the rest, $b = x_{\setminus A}$. A density is then a marginal of a
    times a conditional of b, and a model can be wrong in either. *Marginalisation* forgets b, and with it the error in
    the conditional:

    $$\Phi_A^m\{p\}(a) = \int p(a, b) \,db = p_A(a). \qquad \text{(3)}$$

    *Grafting* overwrites the model's marginal with the data's, and so removes the error in the marginal:

    $$\Phi_{p,A}^g\{q\}(a, b) = \frac{q(a, b)\,p_A(a)}{q_A(a)} = q(b \mid a)\,p_A(a). \qquad \text{(4)}$$

    Lemma 2 says that the two are complementary: each one's contraction is the divergence that the other leaves. That
    is why one leads to conditional likelihood and the other to marginal likelihood.

    Below, A also names the range of a, and $B_a$ is that of b, which may depend on a. A value of a that the data miss
    contributes 0, and their conditional is taken as 0 there.
    """,
    notebook="lemma2",
)
section.misprint(
    r"""
    In $\int_{\mathcal{R}^d} \dots d\mathbf{x}_A$ the range is that of the coordinates in A, $\mathcal{R}^{|A|}$. And
    $\Phi_{p,A}^{mg}$ is the graft $\Phi_{p,A}^g$.
    """,
    "§3.2, §4.7",
)

first_bit = Model(
    "Three bits, with A = {1}",
    A=Indices(2),
    B=Indices(4),
    p=law([1, 2, 3, 4], [4, 3, 2, 1]),
    q=law([1, 1, 2, 2], [3, 1, 4, 2]),
)
outer_bits = Model(
    "The same three bits, with A = {1, 3}",
    A=Indices(4),
    B=Indices(2),
    p=law([1, 3], [2, 4], [4, 2], [3, 1]),
    q=law([1, 2], [1, 2], [3, 4], [1, 2]),
)
empty_row = Model("Data with an empty row", first_bit, p=law([1, 0, 3, 4], [0, 0, 0, 0]))
waiting_time = Model(
    "A Gamma rate and an exponential time, with A = {time}",
    A=Ray,
    B=Ray,
    p=lambda time, rate: gamma_exponential(3, 1)(rate, time),
    q=lambda time, rate: gamma_exponential(2, 2)(rate, time),
)

pair = [density(p(a, b), *whole), density(q(a, b), *whole, positive=True)]


def almost_everywhere(statement: Proposition) -> Proposition:
    return AlmostAll(a, A, AlmostAll(b, B, statement))


@lemma("The graft is q's conditional times p's marginal", almost_everywhere(Eq(Gq, general.conditional("q") * P)), pair)
def two_forms(s: Scope) -> Theorem:
    return s.have(s.goal, why="q over its marginal is its conditional")


@lemma("The graft is nonnegative", almost_everywhere(NonNegative(Gq)), pair)
def nonnegative(s: Scope) -> Theorem:
    return s.have(s.goal, why="no factor is negative")


@lemma("The graft has p's marginal", AlmostAll(a, A, Eq(Int(Gq, b, B), P)), pair)
def has_marginal(s: Scope) -> Theorem:
    point = s.almost_every(a, A)
    steps = point.calc(Int(Gq, b, B)).eq(P / Q * Int(q(a, b), b, B), why="the marginals do not depend on b")
    return point.close(steps.eq(P, why="the last integral is q's marginal").qed())


@lemma("The graft has mass 1", Eq(Int(Int(Gq, b, B), a, A), 1), pair)
def has_mass_one(s: Scope) -> Theorem:
    steps = s.calc(Int(Int(Gq, b, B), a, A)).eq(Int(P, a, A), by=has_marginal, why="integrate over b first")
    return steps.eq(1, why="p has mass 1").qed()


section.claim(
    "graft.distribution",
    "The graft is a density with the data's marginal",
    "The two forms of Eq. 4 agree, and they make a density whose marginal on A is that of the data.",
    [two_forms, nonnegative, has_marginal, has_mass_one],
    [Exact(first_bit)],
    location="§3.2, Eq. 4",
)


@lemma(
    "The graft fixes whatever has p's marginal",
    almost_everywhere(Eq(Gq, q(a, b))),
    AlmostAll(a, A, Positive(Q)),
    premises=[grafting.same_marginals],
)
def fixes_same_marginal(s: Scope) -> Theorem:
    point = s.almost_every(a, A)
    inner = point.almost_every(b, B)
    steps = inner.calc(Gq).eq(q(a, b) * P / Q, why="Eq. 4").eq(q(a, b), by=Eq(P, Q), why="the marginals cancel")
    return point.close(inner.close(steps.qed()))


@lemma("The graft fixes p", almost_everywhere(Eq(Gp, p(a, b))), pair[0])
def fixes_data(s: Scope) -> Theorem:
    point = s.almost_every(a, A)
    fixed = point.close(general.in_fibre(point, conditioning.restores))
    return s.accept(fixed, why="p is its marginal times its conditional, also where the marginal is 0", shown=s.goal)


uniform_and_tilted = Model(
    "Two bits: p is uniform, and q favours the first bit",
    A=Indices(2),
    B=Indices(2),
    p=law([1, 1], [1, 1]),
    q=law([1, 1], [3, 3]),
)
second_bit = Model("The same laws, with A = {2}", uniform_and_tilted, q=law([1, 3], [1, 3]))

section.claim(
    "graft.fixed_point",
    "The graft fixes p",
    "Grafting p's marginal onto p changes nothing.",
    [fixes_data, fixes_same_marginal],
    [Exact(second_bit), Exact(empty_row, fixes_data)],
    location="§3.2",
)

section.claim(
    "lemma2.identity",
    "Graft and marginal are complementary",
    """
    What the graft takes off KL(p‖q) is exactly the divergence between the marginals. The work is in the chain rule,
    which splits KL into a part from the marginals and a part from the conditionals. The second part is the divergence
    of the grafts, as the next claim works out.
    """,
    [fibres.chain_rule, grafting.complement],
    [
        Exact(first_bit, contraction=before - after, marginal=marginal, grafted=after),
        Exact(outer_bits, contraction=before - after, marginal=marginal, grafted=after),
        Exact(empty_row, contraction=before - after, marginal=marginal, grafted=after),
        Numeric(waiting_time, Eq(before - after, marginal), KL=before, grafted=after),
    ],
)

section.claim(
    "lemma2.conditional",
    "Grafted KL is an average conditional KL",
    "After grafting, only the conditionals differ. Their divergence is left, averaged over the data's marginal.",
    grafting.conditional,
    [Exact(first_bit), Exact(empty_row), Numeric(waiting_time)],
)

section.claim(
    "lemma2.marginal_nonnegative",
    "Marginalisation contracts",
    "Two marginals are no further apart than the densities that they come from.",
    fibres.contracts,
    [Exact(first_bit), Exact(empty_row), Numeric(waiting_time)],
    location="§3.2, Eq. 3",
)

(m,) = functions("m")
frozen = KL(grafted(p(a, b), "p", m(a)), grafted(q(a, b), "q", m(a)), *whole)
is_tied = AlmostAll(a, A, Eq(m(a), P))


@lemma("A graft of the first argument's marginal m contracts", Ge(before, frozen), general.setting, premises=[is_tied])
def tied_graft_contracts(s: Scope) -> Theorem:
    contracts = s.use(grafting.contracts)
    return (
        s.calc(frozen)
        .eq(after, by=is_tied, why="m is the marginal of p")
        .le(before, by=contracts, why="the difference is the divergence between the marginals")
        .qed()
    )


tied = Model("Three bits, and the graft of p's marginal", first_bit, m=law(1, 1))
tied_to_one_row = Model("The same for data with an empty row", empty_row, m=law(1, 0))

section.claim(
    "lemma2.graft_nonnegative",
    "Grafting contracts when tied to the first argument",
    "Grafting a marginal m onto both densities contracts KL if m is the first one's marginal, as it is in the paper.",
    [grafting.contracts, tied_graft_contracts],
    [Exact(tied), Exact(tied_to_one_row)],
    location="§3.2",
)

untied = Model(
    "Two bits, and a marginal that belongs to neither law",
    A=Indices(2),
    B=Indices(2),
    p=law([1, 1], [3, 3]),
    q=law([1, 3], [6, 6]),
    m=law(1, 1),
)

section.claim(
    "graft.not_uniform",
    "(added) A fixed graft can increase KL",
    "With the grafted marginal frozen, the graft does not contract every pair: here it doubles the divergence.",
    evidence=[Witness(untied, pair, density(m(a), a, A), Gt(frozen, before), before=before, after=frozen)],
    location="§3.2",
)

one_row_of_q = Model("Data that are one row of q", uniform_and_tilted, p=law([1, 1], [0, 0]))

section.claim(
    "lemma2.not_strict",
    "Neither marginalisation nor grafting is strict",
    """
    Marginalisation loses nothing exactly when the conditionals agree on the rows that the data reach, and grafting
    exactly when the marginals agree. Either can happen with p ≠ q.
    """,
    [fibres.equality_case, fibres.equality_converse, grafting.equality_case, grafting.equality_converse],
    [
        Witness(uniform_and_tilted, pair, Eq(before, marginal), Gt(before, 0), KL=before),
        Witness(second_bit, pair, Eq(before, after), Gt(before, 0), KL=before),
        Exact(uniform_and_tilted, fibres.equality_case, fibres.equality_converse),
        Exact(one_row_of_q, fibres.equality_case, fibres.equality_converse),
        Exact(second_bit, grafting.equality_case, grafting.equality_converse),
    ],
    location="§3.2",
)
