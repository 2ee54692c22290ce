"""Section 4, Type III: the mean contraction of several operators."""

from typing import Any

from mkc_symbolic.prove import (
    KL,
    Eq,
    Exact,
    ForAll,
    Ge,
    Indices,
    Int,
    Integrable,
    Model,
    Scope,
    Section,
    Space,
    Theorem,
    functions,
    law,
    lemma,
    notation,
    sizes,
    vanishes,
    variables,
)

from .instances import Function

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
C = notation("C_{#1}", "C_#1", lambda i: KL(p(x), q(x), x, X) - beta(i) * KL(image_p, image_q, y, Space("Y", i)))(i)
average = Int(C, i, operators) / m
each_contracts, each_is_zero = ForAll(i, operators, Ge(C, 0)), ForAll(i, operators, Eq(C, 0))
finite = Integrable(KL(p(x), q(x), x, X))


@lemma("The average is nonnegative", Ge(average, 0), finite, premises=each_contracts)
def nonnegative(s: Scope) -> Theorem:
    one = s.every(i, operators)
    return s.calc(average).ge(0, by=(1 / m, one.integrate(one.fact(Ge(C, 0)))), why="so is each term").qed()


@lemma("A zero average has zero terms", each_is_zero, finite, premises=[each_contracts, Eq(average, 0)])
def zero_only_if_each_is(s: Scope) -> Theorem:
    zeros = vanishes(s, C, i, operators, by=(m, Eq(average, 0)))
    return s.accept(zeros, why="nonnegative terms that add up to 0 are all 0", shown=each_is_zero)


@lemma("Zero terms have a zero average", Eq(average, 0), finite, premises=each_is_zero)
def zero_if_each_is(s: Scope) -> Theorem:
    one = s.every(i, operators)
    return s.calc(average).eq(0, by=(1 / m, one.integrate(one.fact(Eq(C, 0)))), why="add the terms").qed()


def marginals(joint: Function) -> Function:
    return lambda i, y: sum(joint(y, other) if i == 1 else joint(other, y) for other in (1, 2))


def two_bits(data: Function, model: Function) -> dict[str, Any]:
    laws = {"p": lambda x: data(*x), "q": lambda x: model(*x), "u": marginals(data), "v": marginals(model)}
    return {"X": (Indices(2), Indices(2)), "Y": Indices(2), "m": 2, "beta": lambda i: 1, **laws}


correlated = Model("The two marginals of two bits", **two_bits(law([4, 2], [1, 1]), law([1, 2], [3, 4])))
copied = Model("Two bits that copy each other", **two_bits(law([1, 0], [0, 1]), law([1, 0], [0, 3])))

section.claim(
    "type3.zero_iff",
    "An average contraction is zero iff each one is",
    "The average of m contractions is never negative, and it is zero exactly when each of them is.",
    [nonnegative, zero_only_if_each_is, zero_if_each_is],
    [Exact(correlated, nonnegative), Exact(copied, zero_only_if_each_is, zero_if_each_is)],
)
