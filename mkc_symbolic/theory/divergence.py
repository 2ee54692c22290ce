"""The divergence itself: Gibbs' inequality, and maximum likelihood."""

from sympy import log

from ..kernel import Theorem
from ..tactics.gibbs import gibbs, gibbs_equality
from ..tactics.lemma import lemma
from ..tactics.notation import KL, Entropy, Mean, density, functions, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, ForAll, Ge, Int, Integrable, Positive, Space
from .loss_lemma import loss_lemma

X = Space("X")
x, Z = variables("x Z")
p, q = functions("p q")

divergence = KL(p(x), q(x), x, X)
pair = [density(p(x), x, X), density(q(x), x, X, positive=True)]
equal = AlmostAll(x, X, Eq(p(x), q(x)))


@lemma("Gibbs' inequality", Ge(divergence, 0), given=[pair, Integrable(divergence)])
def nonnegative(s: Scope) -> Theorem:
    return (
        s.calc(divergence)
        .ge(Int(p(x) - q(x), x, X), by=gibbs(s, p(x), q(x), x, X), why="log u ≤ u − 1 at u = q/p")
        .eq(0, why="both densities have mass 1")
        .qed()
    )


@lemma("Only equal densities have divergence 0", equal, given=pair, premises=[Eq(divergence, 0)])
def zero_only_if_equal(s: Scope) -> Theorem:
    gap = s.calc(Int(p(x) * log(p(x) / q(x)) - p(x) + q(x), x, X)).eq(0, why="KL is 0 and the masses agree").qed()
    tight = gibbs_equality(s, p(x), q(x), x, X, by=gap)
    return s.accept(tight, why="that integrand is nonnegative, so it is 0, and log u = u − 1 only at u = 1")


@lemma("Equal densities have divergence 0", Eq(divergence, 0), given=pair, premises=[equal])
def zero_if_equal(s: Scope) -> Theorem:
    return s.calc(divergence).eq(0, by=equal, why="log 1 = 0").qed()


loss, constant = log(Z) - log(q(x)), -Entropy(p(x), x, X)


@loss_lemma(
    "The loss of maximum likelihood",
    KL(p(x), q(x) / Z, x, X),
    (p(x), x, X),
    loss,
    constant,
    given=[
        density(p(x), x, X),
        ForAll(x, X, Positive(q(x))),
        Positive(Z),
        [Integrable(Mean(p(x), log(f), x, X)) for f in (p(x), q(x))],
    ],
)
def objective(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="split the logarithm").qed()
