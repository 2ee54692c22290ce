"""Several ways to split one point into a kept block a and the rest b. Sections 4.6 and 4.7 average over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Expr, exp, log

from mkc_symbolic.prove import (
    KL,
    ForAll,
    Indices,
    Int,
    Integrable,
    Lemma,
    Mean,
    MeasureSpace,
    Model,
    Proposition,
    Scope,
    Space,
    Splits,
    Statements,
    Theorem,
    density,
    functions,
    law,
    table,
    variables,
)
from mkc_symbolic.theory import lemma2_4_fibres as fibres
from mkc_symbolic.theory.lemma2_4_fibres import Fibres

from .instances import gamma_exponential
from .splitting import by_fibres
from .unnormalised import TILDE_NAMES, can_be_normalised, normalised, p, partition_function, qtilde, theta

X = Space("X")
i, x, a, b = variables("i x a b")
q, join = functions("q join")
A, B, point = Space("A", i), Space("B", i), join(i, a, b)
Z = partition_function(qtilde(x, theta), x, X)
model_before = KL(p(x), normalised(qtilde(x, theta), Z, x), x, X)
log_means = [Mean(p(x), log(f), x, X) for f in (p(x), qtilde(x, theta))]


@dataclass(frozen=True)
class Blocks:
    """``count`` splittings of X: the i-th makes each point ``join(i, a, b)``, of a kept part a and the rest b."""

    count: Expr
    marginal_names: tuple[str, str]
    conditional_names: tuple[str, str]

    @property
    def indices(self) -> MeasureSpace:
        return Indices(self.count)

    def mean(self, term: Expr) -> Expr:
        return Int(term, i, self.indices) / self.count

    def each(self, statement: Proposition) -> Proposition:
        return ForAll(i, self.indices, statement)

    @property
    def splitting(self) -> Proposition:
        return Splits(X, Int(Int(point, b, B), a, A))

    @property
    def pair(self) -> Fibres:
        return Fibres(a, A, b, B, p(point), q(point), self.marginal_names, self.conditional_names)

    @property
    def model(self) -> Fibres:
        names = self.marginal_names, self.conditional_names, TILDE_NAMES
        return Fibres(a, A, b, B, p(point), qtilde(point, theta), *names, Z)

    @property
    def model_setting(self) -> list[Statements]:
        P, Q = self.model.marginal("p"), self.model.marginal("q")
        return [
            self.each(self.splitting),
            density(p(x), x, X),
            can_be_normalised(qtilde(x, theta), x, X),
            [Integrable(mean) for mean in log_means],
            [self.each(Integrable(Mean(P, log(f), a, A))) for f in (P, Q)],
        ]

    def use_for_model(self, block: Scope, general: Lemma) -> tuple[Theorem, list[Theorem]]:
        """A lemma about two blocks, for this splitting; and the split forms of E log p and of the divergence."""
        *_, entropy, _, divergence = by_fibres(block, self.splitting, Int(p(x), x, X), Z, *log_means, model_before)
        return block.use(general, self.values(self.model) | {fibres.Z: Z}), [entropy, divergence]

    @staticmethod
    def values(split: Fibres) -> dict[Any, Any]:
        return {fibres.general.A: A, fibres.general.B: B, fibres.p(a, b): split.p, fibres.q(a, b): split.q}


def coordinates(axes: Sequence[Expr], *kept: Sequence[int]) -> dict[str, Any]:
    """The spaces of a model in which X is a product, and the i-th block keeps these coordinates, counted from 1."""
    others = [[n for n in range(1, len(axes) + 1) if n not in block] for block in kept]

    def joined(i: int, a: Expr, b: Expr) -> Expr:
        return tuple(value for _, value in sorted(zip([*kept[i - 1], *others[i - 1]], [*a, *b], strict=True)))

    def spaces(blocks: Sequence[Sequence[int]]) -> Callable[[int], tuple[MeasureSpace, ...]]:
        return lambda i: tuple(axes[n - 1] for n in blocks[i - 1])

    return {"X": tuple(axes), "A": spaces(kept), "B": spaces(others), "join": joined, "m": len(kept), "d": len(kept)}


bit = Indices(2)
three_bits = Model(
    "Three bits",
    p=lambda x: law([[1, 2], [3, 4]], [[4, 3], [2, 1]])(*x),
    q=lambda x: law([[1, 1], [2, 2]], [[3, 1], [4, 2]])(*x),
    qtilde=lambda x, theta: table([[1, 1], [2, 2]], [[3, 1], [4, 2]])(*x) ** theta,
    theta=1,
)
rate_and_time = Model(
    "A Gamma rate and an exponential time",
    p=lambda x: gamma_exponential(3, 1)(*x),
    q=lambda x: gamma_exponential(2, 2)(*x),
    qtilde=lambda x, theta: x[0] ** 2 * exp(-theta * x[0] * (1 + x[1])),
    theta=2,
)
