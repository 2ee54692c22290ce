"""Eq. 3: keep some of the variables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from ..analysis.integrate import integrate
from ..densities import Density
from ..densities.alignment import chosen, widened
from ..densities.density import assemble, inherited
from ..densities.law import own_table
from ..derivation.chain import NOTHING, Chain
from ..derivation.factors import Factors
from ..derivation.reading import Coordinates, Setup
from ..derivation.symmetry import once
from ..derivation.work import Work
from ..errors import InputError
from ..supports import Supports
from ..supports.tables import grouped
from ..theory import lemma2_4_fibres as fibres
from .likelihood import Likelihood
from .loss_setup import ANY, likelihood_setup, needs_finite
from .operator import BuiltIn, Operator, instance, read_variables
from .rule import (
    EACH_PAIR,
    AtPoint,
    Declared,
    Freed,
    MapRule,
    Need,
    Pair,
    PrimitiveRule,
    Ranges,
    Theorems,
    Vector,
    needs_length,
    rule_for,
)
from .sites import Move, Sites

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage


class Marginalization(BuiltIn):
    """Φ{p} is the law of the variables in ``keep``, or of all but those in ``drop``."""

    keep: tuple[Any, ...] | None
    drop: tuple[Any, ...] | None

    def __init__(self, keep: Any = None, drop: Any = None) -> None:
        if (keep is None) == (drop is None):
            raise InputError("Marginalization takes either keep=[...] or drop=[...]")
        self.__dict__.update(
            keep=None if keep is None else read_variables(keep, "keep"),
            drop=None if drop is None else read_variables(drop, "drop"),
        )

    def _kept(self, density: Density) -> list[Any]:
        """The density's variables that stay, in its own order."""
        named = chosen(self.keep if self.drop is None else self.drop, density)
        return [variable for variable in density.variables if (variable in named) == (self.drop is None)]

    def apply(self, density: Density) -> Density:
        return marginal(density, self._kept(density))


def marginal(density: Density, kept: list[Any]) -> Density:
    if not kept:
        return Likelihood().apply(density)
    dropped = {variable: support for variable, support in density.supports.items() if variable not in kept}
    supports, inside = widened({variable: density.supports[variable] for variable in kept}, dropped)
    if own_table(density) is not None:
        columns = [density.variables.index(variable) for variable in kept]
        content = grouped((tuple(state[n] for n in columns), mass) for state, mass in own_table(density).items())
    else:
        body = density.expr if inside is sp.true else sp.Piecewise((density.expr, inside), (0, True))
        content = integrate(body, dropped, supports, density.where)
        if content is sp.oo:
            raise InputError(f"the marginal of {kept} is infinite, so the density cannot be normalised")
    return assemble(content, supports, density.normalized, density.where, inherited(density))


class _Loss(MapRule):
    operator: Marginalization
    partition = "cancels"

    def loss(self, work: Work) -> Chain:
        kept = set(self.operator._kept(work.model))
        return _of_conditional([work.inward(var) for var in work.model.variables if var not in kept], work)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        return at(outputs)

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain | Move:
        if self.operator.drop is None or sites.base in self.operator.drop:
            raise needs_length(self.operator)
        return Move(self.operator, self.operator.drop, lambda news, _: instance(self.operator, news))


def _of_conditional(dropped: list[Any], work: Work) -> Chain:
    """Only the factors that hold a dropped variable are spelled out: the others are one number to the theorem."""
    if not dropped:
        return NOTHING
    local = work.problem.around(dropped)
    return once(lambda: _of_fibre(dropped, local, work), local, sp.Tuple(*dropped), work)


def _of_fibre(dropped: list[Any], local: Factors, work: Work) -> Chain:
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
class _Rule(_Loss, PrimitiveRule):
    theorems = Theorems(fibres.objective, fibres.contracts, fibres.equality_case)
    declared, reads = Declared(), "shape"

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
