"""The operator that forgets everything."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import sympy as sp

from ..densities import Density
from ..densities.density import assemble
from ..densities.expectations import normaliser
from ..densities.indexed import site_density
from ..densities.law import by_entries, inherited
from ..derivation.chain import Chain
from ..derivation.journal import Journal
from ..derivation.reading import Coordinates
from ..derivation.work import Work
from ..errors import InputError
from ..supports import Supports
from ..theory import divergence
from .operator import BuiltIn, Operator
from .rules.hypotheses import one_range
from .rules.loss_setup import likelihood_setup, needs_finite
from .rules.rule import (
    EACH_PAIR,
    AtPoint,
    Freed,
    MapRule,
    Need,
    NeedsCoordinates,
    Pair,
    PrimitiveRule,
    Ranges,
    Vector,
    rule_for,
)
from .rules.sites import Move, Sites
from .rules.theorems import Instance, Theorems

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage

_POINT = sp.Symbol("point", integer=True)


class Likelihood(BuiltIn):
    """Φ{p} is one point, whatever p is. So the contraction is KL(p‖q), and the objective is maximum likelihood."""

    def apply(self, density: Density) -> Density:
        where = by_entries(density).where
        return assemble({(sp.S.Zero,): sp.S.One}, {_POINT: sp.FiniteSet(0)}, True, where, inherited(density))


def of_likelihood(work: Work) -> Chain:
    work.journal.leaves("remains")
    needs_finite(work, "the mean of log q is finite under the data")
    return work.loss(likelihood_setup(work.problem, work.problem.normalized), work.problem)


def _likelihood(model: Density, journal: Journal) -> Chain:
    try:
        values = {divergence.q(divergence.x): model.expr, divergence.Z: normaliser(model)}
    except InputError as error:
        raise NeedsCoordinates(str(error)) from None
    loss = divergence.objective.loss.xreplace(values)
    loss = loss.replace(
        sp.log,
        lambda z: (
            sp.Add(*(f.args[0] if isinstance(f, sp.exp) else 0 for f in sp.Mul.make_args(z)))
            + sp.log(sp.Mul(*(f for f in sp.Mul.make_args(z) if not isinstance(f, sp.exp))))
        ),
    )
    journal.leaves("remains")
    journal.lemmas[divergence.objective] = None
    journal.reads("the logarithm of the model and of its mass is split by ordinary code")
    return Chain.at(loss)


@rule_for(Likelihood)
class LikelihoodRule(MapRule, PrimitiveRule):
    partition = "remains"
    theorems = Theorems(divergence.objective, divergence.nonnegative, *[divergence.zero_only_if_equal] * 2)
    where, reads = sp.true, "shape"

    def instance(self, work: Work) -> Instance:
        return Instance(self.theorems, {}, {"X": Coordinates(dict([one_range(work.problem.spaces)]))})

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return []

    def freed(self, model: Density) -> Freed:
        return EACH_PAIR

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        return []

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        return [self.operator]

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return [inputs.numbered(_POINT, [sp.true])]

    def loss(self, work: Work) -> Chain:
        return of_likelihood(work)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        return at(outputs)

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain | Move:
        if sites.model.normalized or site_density(sites.model, sp.Dummy(integer=True)) is None:
            return _likelihood(sites.model, sites.journal)
        sites.journal.reads("the entries are independent, so the likelihood is the product of theirs")
        over = sites.every_site(self.operator, ranges)
        move = Move(self.operator, [sites.base[over[0]]], lambda *_: Likelihood())
        return sites.total(move, over, (*ranges, over), sp.S.One)
