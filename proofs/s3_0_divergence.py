"""Section 3: the divergence, and what it means for an operator to contract it.

The claims and their evidence are here. Gibbs' inequality is proved in mkc_symbolic/theory/divergence.py.
"""

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Eq,
    Exact,
    Indices,
    Model,
    Numeric,
    Scope,
    Section,
    Space,
    Theorem,
    density,
    functions,
    law,
    lemma,
    notation,
    variables,
)
from mkc_symbolic.theory import divergence as kl

from .instances import laplace_logistic, three_states

section = Section(
    "The divergence and its contraction",
    "§3",
    r"""
    KL(p‖q) measures how well data from p can be told from a model q:

    $$\mathrm{KL}(p \,\|\, q) = \int_X p(x) \log \frac{p(x)}{q(x)} \,dx.$$

    Blur both with the same operator Φ, and they become harder to tell apart. The paper calls Φ a *KL contraction
    operator*, with a factor β ≥ 1, if

    $$\mathrm{KL}(p \,\|\, q) - \beta\,\mathrm{KL}(\Phi\{p\} \,\|\, \Phi\{q\}) \ge 0, \qquad \text{(1)}$$

    and *strict* if equality holds only at p = q. The left side is the *contraction*. It is zero at q = p, so it can be
    minimised in place of KL itself, and an intractable normalising constant often cancels between its two terms.

    Everything that follows rests on one fact about numbers: log u ≤ u − 1, with equality only at u = 1.

    The paper works on $\mathbb{R}^d$. Here X is any measure space, so an integral may be a sum. It is the support of q,
    and 0·log 0 = 0. The data density p may have zeros, and may miss whole outputs, rows or cells, as a sample does. A
    conditional of p is then 0 there: its divisor is written $[M]_1$, which is the mass M, or 1 where M is 0.
    """,
    notebook="lemma1",
)
section.misprint(
    """
    The definition lets β depend on the pair (p, q). Every later use has one β ≥ 1 for all pairs, and so do we: a β
    chosen for each pair could make any contraction zero.
    """,
    "§3, Eq. 1",
)

same_law = Model("Two copies of one law", X=Indices(3), p=law(3, 2, 1), q=law(3, 2, 1))

section.claim(
    "kl.nonnegative",
    "KL is nonnegative and vanishes only at p = q",
    "KL(p‖q) ≥ 0, and it is 0 exactly when p = q almost everywhere.",
    [kl.nonnegative, kl.zero_only_if_equal, kl.zero_if_equal],
    [
        Exact(three_states, kl.nonnegative),
        Exact(same_law, kl.zero_only_if_equal, kl.zero_if_equal),
        Numeric(laplace_logistic),
    ],
)

Y = Space("Y")
y, beta = variables("y beta")
u, v = functions("u v")
image_p = notation(r"\Phi\{p\}(#1)", "Φ{p}(#1)", u)(y)
image_q = notation(r"\Phi\{q\}(#1)", "Φ{q}(#1)", v)(y)
contraction = kl.divergence - beta * KL(image_p, image_q, y, Y)


@lemma(
    "Equal densities with equal images have no contraction",
    Eq(contraction, 0),
    given=[kl.pair, density(image_p, y, Y), density(image_q, y, Y, positive=True)],
    premises=[kl.equal, AlmostAll(y, Y, Eq(image_p, image_q))],
)
def zero_at_equal(s: Scope) -> Theorem:
    images = s.use(kl.zero_if_equal, {kl.X: Y, kl.p(y): image_p, kl.q(y): image_q})
    return s.calc(contraction).eq(0, by=[kl.zero_if_equal, images], why="both divergences are 0").qed()


same_images = Model("One law and its image", same_law, Y=Indices(2), u=law(5, 1), v=law(5, 1), beta=2)

section.claim(
    "contraction.zero_at_equal",
    "The contraction vanishes at p = q",
    """
    Whatever the factor, the contraction is 0 when the model equals the data and their images are equal. The operator
    is arbitrary here, so the second premise is what says that it is a map of laws.
    """,
    zero_at_equal,
    [Exact(same_images)],
    location="§3, Eq. 1, and §4",
)
