"""Eq. 3: keep some of the variables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp

from ..densities import Density
from ..densities.alignment import chosen, read_variables
from ..densities.law import by_entries
from ..densities.marginals import marginal_of
from ..derivation.chain import NOTHING, Chain
from ..derivation.factors import Factors
from ..derivation.reading import Coordinates, Setup
from ..derivation.symmetry import once
from ..derivation.work import Work
from ..errors import InputError
from ..supports import Supports, vector_lengths
from ..terms import Points
from ..theory import lemma2_4_fibres as fibres
from .hidden.marginal import summed_out
from .likelihood import Likelihood
from .operator import BuiltIn, Operator, instance
from .rules.hypotheses import one_range
from .rules.loss_setup import ANY, likelihood_setup, needs_finite
from .rules.rule import (
    EACH_PAIR,
    AtPoint,
    Freed,
    MapRule,
    Need,
    Pair,
    PrimitiveRule,
    Ranges,
    Vector,
    keeps,
    needs_length,
    rule_for,
    rule_of,
)
from .rules.sites import Move, Sites
from .rules.theorems import Instance, Theorems

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage


class Marginalization(BuiltIn):
    """Φ{p} is the law of the variables in ``keep``, or of all but those in ``drop``."""

    keep: tuple[sp.Expr, ...] | None
    drop: tuple[sp.Expr, ...] | None

    def __init__(self, keep: object = None, drop: object = None) -> None:
        if (keep is None) == (drop is None):
            raise InputError("Marginalization takes either keep=[...] or drop=[...]")
        self.__dict__.update(
            keep=None if keep is None else read_variables(keep, "keep"),
            drop=None if drop is None else read_variables(drop, "drop"),
        )

    def _kept(self, density: Density) -> list[sp.Expr]:
        """The density's variables that stay, in its own order."""
        named = chosen(self.keep or self.drop or (), density)
        return [variable for variable in density.variables if (variable in named) == (self.drop is None)]

    def apply(self, density: Density) -> Density:
        density = by_entries(density)
        return marginal(density, self._kept(density))

    def _whole_image(self, density: Density) -> Density | None:
        if not keeps(self, "apply") or not set(self.keep or self.drop or ()) <= set(density.variables):
            return None
        kept = self._kept(density)
        return summed_out(density, {var: support for var, support in density.supports.items() if var not in kept})


def marginal(density: Density, kept: list[sp.Expr]) -> Density:
    return marginal_of(density, kept) if kept else Likelihood().apply(density)


def on_fibres(theorems: Theorems, kept: list[sp.Expr], work: Work) -> Instance:
    """For a model of at most two variables. A side that has none of them is one point."""
    spaces, point = work.problem.spaces, [work.inward(var) for var in work.model.variables]
    sides = ({var: spaces[var] for var in point if (var in map(work.inward, kept)) == way} for way in (True, False))
    (a, base), (b, fibre) = (one_range(side or {ANY: Points(0)}) for side in sides)
    values = {law(fibres.a, fibres.b): (law(*point), [(a,), (b,)]) for law in (fibres.p, fibres.q)}
    return Instance(theorems, values, {"A": Coordinates({a: base}), "B": Coordinates({b: fibre})})


def _of_conditional(dropped: list[sp.Expr], work: Work) -> Chain:
    """Only the factors that hold a dropped variable are spelled out: the others are one number to the theorem."""
    if not dropped:
        return NOTHING
    local = work.problem.around(dropped)
    return once(lambda: _of_fibre(dropped, local, work), local, sp.Tuple(*dropped), work)


def _of_fibre(dropped: list[sp.Expr], local: Factors, work: Work) -> Chain:
    is_whole = len(dropped) == len(work.problem.spaces) and not work.at_data
    rest = sp.S.One if is_whole else work.twins.unknown("rest")
    b = tuple(var for var in local.spaces if var in dropped)
    a = (*(var for var in local.spaces if var not in dropped), ANY if is_whole else rest)
    fibre = Coordinates({var: local.spaces[var] for var in b}, local.allowed(b), is_whole, is_relative=True)
    values = {fibres.q(fibres.a, fibres.b): (rest * local.positive, [a, b])}
    needs_finite(work, "the means of log q and of the logarithm of its marginal are finite under the data")
    chain = work.loss(Setup(fibres.per_sample, values, {"B": fibre}, {fibres.a: a, fibres.b: b}), local, scale=rest)
    chain = chain.mapped(lambda term: term.xreplace({rest: sp.S.One}))
    return replace(chain, setup=likelihood_setup(work.problem, False)) if is_whole else chain


@rule_for(Marginalization)
class MarginalizationRule(MapRule, PrimitiveRule):
    operator: Marginalization
    partition = "cancels"
    theorems = Theorems(fibres.per_sample, fibres.contracts, fibres.equality_case, None)
    where, reads = sp.true, "shape"

    def instance(self, work: Work) -> Instance:
        kept = self.operator._kept(work.model)
        return on_fibres(self.theorems, kept, work) if kept else rule_of(Likelihood()).instance(work)

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return []

    def freed(self, model: Density) -> Freed:
        kept = self.operator._kept(model)
        return set(model.variables) - set(kept) if kept else EACH_PAIR

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        return []

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        is_each = index is not None and self.operator.drop == (vector.base[index],)
        return [Marginalization(drop=[vector.site])] if is_each else []

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        if kept := self.operator._kept(inputs.law):
            return [inputs.projected(kept)]
        return [inputs.numbered(Likelihood().apply(inputs.law).variables[0], [sp.true])]

    def loss(self, work: Work) -> Chain:
        kept = set(self.operator._kept(work.model))
        return _of_conditional([work.inward(var) for var in work.model.variables if var not in kept], work)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        return at(outputs)

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain | Move:
        operator, vectors = self.operator, vector_lengths(sites.model.supports)
        if operator.keep is not None and set(operator.keep) <= set(sites.model.variables):
            operator = Marginalization(drop=[x for x in sites.model.variables if x not in operator.keep])
        if operator.drop is None or not vectors.keys().isdisjoint(operator.drop):
            raise needs_length(operator)
        return Move(operator, operator.drop, lambda news, _: instance(operator, news))
