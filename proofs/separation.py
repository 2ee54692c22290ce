"""The separating hyperplane theorem, for a convex set and the negative orthant. It is borrowed, not proved.

The set is that of the points (u, w) with u_i > U_i(x) and w_k = W_k(x), for some x of any space. If it is convex and
misses the orthant u ≤ 0, w ≤ 0, then a hyperplane through the origin separates the two, and does not hold the set.
"""

from sympy import Expr

from mkc_symbolic.prove import (
    Between,
    Eq,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Le,
    NonNegative,
    Positive,
    Proposition,
    Space,
    Steps,
    everywhere,
    functions,
    notation,
    sizes,
    textbook,
    variables,
)

from .instances import Function

x, y, t, j, k, x1 = variables("x y t j k x_1")
m, n = sizes("m n")
U, W, A, B, mix, lam, nu = functions("U W A B mix lambda nu")
D, upper, level = Space("D"), Steps(0, m), Indices(n)
on_the_way = notation(r"(1 - #3)\,#1 + #3\,#2", "(1 − #3) #1 + #3 #2", mix)
between = on_the_way(x, y, t)


def on_segments(statement: Proposition, *binders: object) -> Proposition:
    return everywhere(statement, x, D, y, D, t, Between(0, 1), *binders)


def chord(f: Function) -> Expr:
    return (1 - t) * f(x) + t * f(y)


def is_convex(f: Function, *binders: object) -> Proposition:
    return on_segments(Le(f(between), chord(f)), *binders)


def is_affine(f: Function, *binders: object) -> Proposition:
    return on_segments(Eq(f(between), chord(f)), *binders)


holds_segments = on_segments(In(between, D))
convex_set = [holds_segments, is_convex(lambda x: U(j, x), j, upper), is_affine(lambda x: W(k, x), k, level)]
# At no x is each U_i < 0 and each W_k ≤ 0: some weights A and B, which may change with x, show it.
misses_the_orthant = [
    everywhere(NonNegative(A(j, x)), x, D, j, upper),
    everywhere(NonNegative(B(k, x)), x, D, k, level),
    ForAll(x, D, Positive(Int(A(j, x), j, upper))),
    ForAll(x, D, Ge(Int(A(j, x) * U(j, x), j, upper) + Int(B(k, x) * W(k, x), k, level), 0)),
]
SEPARATION = textbook(
    "the separating hyperplane theorem, where one set is polyhedral (Rockafellar, Convex Analysis)",
    [
        ForAll(j, upper, NonNegative(lam(j))),
        ForAll(k, level, NonNegative(nu(k))),
        ForAll(x, D, Ge(Int(lam(j) * U(j, x), j, upper) + Int(nu(k) * W(k, x), k, level), 0)),
        In(x1, D),
        Positive(Int(lam(j), j, upper) + Int(nu(k) * W(k, x1), k, level) ** 2),
    ],
    [convex_set, misses_the_orthant],
    exists=[lam(j), nu(k), x1],
)
