"""Several ways to split one point into a kept block and the rest. Sections 4.6 and 4.7 average over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Expr, Symbol, exp, log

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
    Named,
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
from .unnormalised import (
    TILDE_NAMES,
    ModelFibres,
    Names,
    can_be_normalised,
    normalised,
    p,
    partition_function,
    qtilde,
    theta,
)

X = Space("X")
i, x, a, b = variables("i x x_A_i x_∖A_i")
q, join = functions("q join")


def point_of(kept: Expr, rest: Expr) -> Named:
    """The point with these two parts, as the arguments of a density."""
    return Named("#1, #2", "#1, #2", join(i, kept, rest), kept, rest)


def in_brackets(point: Named) -> Named:
    """The same point, where it stands alone."""
    return Named(f"({point.latex_template})", f"({point.text_template})", point.body, *point.shown)


def block_names(kept: Names, rest: Names) -> dict[str, Any]:
    """The paper's names for the marginal, the conditional and the operator that go with a block and its rest."""
    given = rf"_{{{rest[0]} \mid {kept[0]}}}(#2 \mid #1)", f"_{{{rest[1]}|{kept[1]}}}(#2|#1)"
    alone = f"_{{{kept[0]}}}(#1)", f"_{{{kept[1]}}}(#1)"
    return {
        "marginal_names": ("@" + alone[0], "@" + alone[1]),
        "conditional_names": ("@" + given[0], "@" + given[1]),
        "operator_names": (rf"\Phi_{{{kept[0]}}}^m\{{@\}}(#1)", f"Φ_{{{kept[1]}}}^m{{@}}(#1)"),
        "model_marginal": (r"\tilde q^\theta" + alone[0], "q̃^θ" + alone[1]),
        "model_conditional": (r"q^\theta" + given[0], "q^θ" + given[1]),
    }


A, B, point = Space("A", i), Space("B", i), point_of(a, b)
Z = partition_function(qtilde(x, theta), x, X)
model_before = KL(p(x), normalised(qtilde(x, theta), Z, x), x, X)
log_means = [Mean(p(x), log(f), x, X) for f in (p(x), qtilde(x, theta))]


@dataclass(frozen=True)
class Blocks:
    """``count`` splittings of X: the i-th makes each point ``join(i, a, b)``, of a kept part a and the rest b."""

    count: Expr
    a: Symbol
    b: Symbol
    kept: Names  # of the two sets of coordinates
    rest: Names

    @property
    def point(self) -> Named:
        return point_of(self.a, self.b)

    @property
    def indices(self) -> MeasureSpace:
        return Indices(self.count)

    def mean(self, term: Expr) -> Expr:
        return Int(term, i, self.indices) / self.count

    def each(self, statement: Proposition) -> Proposition:
        return ForAll(i, self.indices, statement)

    @property
    def splitting(self) -> Proposition:
        return Splits(X, Int(Int(in_brackets(self.point), self.b, B), self.a, A))

    @property
    def pair(self) -> Fibres:
        names = {key: one for key, one in block_names(self.kept, self.rest).items() if not key.startswith("model")}
        return Fibres(self.a, A, self.b, B, p(self.point), q(self.point), **names)

    @property
    def model(self) -> ModelFibres:
        laws, names = (p(self.point), qtilde(self.point, theta)), block_names(self.kept, self.rest)
        return ModelFibres(self.a, A, self.b, B, *laws, q_names=TILDE_NAMES, Z=Z, **names)

    @property
    def normalised_model(self) -> Expr:
        return normalised(self.model.q, Z, self.point)

    @property
    def model_after(self) -> Expr:
        """The divergence that the i-th marginalisation leaves."""
        return KL(self.model.image("p"), self.model.image_of_model(self.normalised_model), self.a, A)

    @property
    def model_setting(self) -> list[Statements]:
        P, Q = self.model.marginal("p"), self.model.marginal("q")
        return [
            self.each(self.splitting),
            density(p(x), x, X),
            can_be_normalised(qtilde(x, theta), x, X),
            [Integrable(mean) for mean in log_means],
            [self.each(Integrable(Mean(P, log(f), self.a, A))) for f in (P, Q)],
        ]

    def use_for_model(self, block: Scope, general: Lemma) -> tuple[Theorem, list[Theorem]]:
        """A lemma about two blocks, for this splitting; and the split forms of E log p and of the divergence."""
        *_, entropy, _, divergence = by_fibres(block, self.splitting, Int(p(x), x, X), Z, *log_means, model_before)
        return block.use(general, self.values(self.model) | {fibres.Z: Z}), [entropy, divergence]

    @staticmethod
    def values(split: Fibres) -> dict[Any, Any]:
        laws = {fibres.p(split.a, split.b): split.p, fibres.q(split.a, split.b): split.q}
        return {fibres.general.A: A, fibres.general.B: B} | laws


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
