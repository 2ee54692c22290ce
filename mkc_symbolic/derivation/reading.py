"""A lemma's loss, read in the model's own variables.

To the theorem a point is one opaque thing. Here it is a tuple of coordinates, and a sum over points is a sum over each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..analysis.context import Context, guarded, typed
from ..analysis.forms.shortest import split
from ..analysis.forms.sums import as_steps
from ..analysis.pieces.branches import Branch, branches
from ..analysis.twins import Twins
from ..errors import InputError
from ..kernel.substitution import head
from ..limits import FEW_STATES, MAX_HELD_VARIABLES, MAX_WRITTEN_OUT
from ..supports import points, size
from ..terms import Deriv, Eq, Int, free, unfold
from ..theory.loss_lemma import LossLemma

Point = tuple[Any, ...]
FEW_OUTCOMES = 16  # noise with no more outcomes than this is written out before the formula is tidied


@dataclass(frozen=True)
class Coordinates:
    """What a space of the theorem stands for: the points of these variables at which ``test`` holds."""

    spaces: dict[Any, Any]
    test: Any = sp.true
    is_whole: bool = False  # it has every variable of the model
    is_relative: bool = False  # a two-valued variable is summed as its value in the data, and the other one


@dataclass(frozen=True)
class Setup:
    """``values`` gives each function or symbol of the lemma a formula, in the coordinates of its arguments."""

    lemma: LossLemma
    values: Mapping[Any, tuple[Any, list[Point]]]
    domains: Mapping[str, Coordinates]
    data: Mapping[Any, Point]
    sums_model: bool = False  # its outer sums are of the model, not over noise
    defined: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)  # symbols of the lemma, in its own terms

    @staticmethod
    def as_cases(formula: sp.Expr) -> sp.Expr:
        """With each table that is looked up written as a Piecewise."""
        return formula.replace(lambda node: hasattr(node, "as_cases"), lambda node: node.as_cases())

    def slots(self) -> list[Eq]:
        return [Eq(*pair) for pair in self.defined.items()] + [
            Eq(pattern.func(*sum(arguments, ())) if arguments else pattern, self.as_cases(formula))
            for pattern, (formula, arguments) in self.values.items()
        ]


@dataclass
class Reading:
    setup: Setup
    twins: Twins
    holds_states: bool = False
    state: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)  # if the data point is a state of a table, its values
    whole_sums: set[str] = field(default_factory=set)  # "listed" or "held", for a sum of the model over all its states
    _sums: dict[object, sp.Expr] = field(default_factory=dict)

    def loss(self, region: Context) -> sp.Expr:
        data = {var: tuple(value.xreplace(self.state) for value in point) for var, point in self.setup.data.items()}
        return self.read(unfold(self.setup.lemma.loss).xreplace(self.setup.defined), data, region)

    def read(self, term: sp.Expr, at: Mapping[sp.Symbol, Point], region: Context, is_inside: bool = False) -> sp.Expr:
        if isinstance(term, Int):
            fixed = (pair for pair in self.state.items() if pair[0] not in self.setup.domains[term.space.name].spaces)
            key = term, tuple(map(at.get, sp.ordered(free(term)))), tuple(fixed), region, is_inside
            if key not in self._sums:
                self._sums[key] = self._sum(term, at, region, is_inside or self.setup.sums_model)
            return self._sums[key]
        if isinstance(term, Deriv):
            return Deriv(self.read(term.at(term.point), at, region), *at[term.point])
        for pattern, (formula, arguments) in self.setup.values.items():
            if term == pattern or (isinstance(term, AppliedUndef) and head(term) == head(pattern)):
                values = sum((at[var] for var in term.args), ())
                return formula.xreplace(self.state | dict(zip(sum(arguments, ()), values, strict=True)))
        parts = [self.read(part, at, region, is_inside or isinstance(term, sp.log)) for part in term.args]
        return term.func(*parts) if parts else term

    def _sum(self, integral: Int, at: Mapping[Any, Point], region: Context, is_of_model: bool) -> Any:
        domain = self.setup.domains[integral.space.name]
        fresh: dict[Any, Any] = {}
        for var, space in domain.spaces.items():
            fresh[var] = typed(f"{var.name}'" if var in region.spaces else var.name, space.xreplace(fresh), sp.Dummy)
        binders = {fresh[var]: space.xreplace(self.state | fresh) for var, space in domain.spaces.items()}
        test = guarded(domain.test.xreplace(self.state | fresh), sp.S.One)
        anchors = {new: old for old, new in fresh.items() if domain.is_relative}

        def listing(var: Any, branch: Branch) -> list[Any] | None:
            return self._listing(var, branch, anchors.get(var), domain, is_of_model)

        totals, listed = [], 0
        for term in sp.Add.make_args(integral.body):
            late, early = split(term, lambda factor: isinstance(factor, sp.log) or factor.has(Int))
            weight = test * self.read(early, {**at, integral.var: tuple(fresh.values())}, region)
            for branch in branches(weight, binders, region, listing):
                if len(branch.binders) > MAX_HELD_VARIABLES:
                    raise InputError(
                        f"this loss needs a sum or integral over {len(branch.binders)} variables, and the limit is "
                        f"{MAX_HELD_VARIABLES}: use a local operator, such as site flips or an Average of marginals"
                    )
                point = tuple(branch.values[var] for var in fresh.values())
                total = branch.total(self.read(late, {**at, integral.var: point}, branch.inside))
                totals.append(guarded(branch.guard, total))
                is_whole = is_of_model and domain.is_whole and len(branch.binders) + len(branch.listed) == len(binders)
                if is_whole and branch.binders and self.twins.depends(total):
                    self.whole_sums.add("held")
                listed += is_whole and not branch.binders
        if 0 < prod(size(space) or 0 for space in binders.values()) <= listed:
            self.whole_sums.add("listed")
        return sp.Add(*totals)

    def _listing(
        self, var: Any, branch: Branch, anchor: Any, domain: Coordinates, is_of_model: bool
    ) -> list[Any] | None:
        space = branch.binders[var]
        if (states := size(space)) is None:
            return None
        count = prod(size(other) or 1 for other in branch.binders.values())
        if self.state:
            return points(space)
        if count > (MAX_WRITTEN_OUT if is_of_model else FEW_OUTCOMES):
            return None
        if self.holds_states and is_of_model and states > FEW_STATES and as_steps(space) is not None:
            return None
        near = set().union(*map(free, branch.factors), *map(free, branch.tests)) & branch.region.spaces.keys()
        if not is_of_model:
            tied = (
                other for factor in branch.factors if var in free(factor) for other in sp.ordered(free(factor) & near)
            )
            anchor = next((other for other in tied if branch.region.spaces[other] == space), None)
        elif (domain.is_whole and not near and not branch.listed and len(branch.binders) == len(domain.spaces)) or (
            domain.is_whole and any(branch.values[other].is_number for other in branch.listed)
        ):
            anchor = None
        if size(space) == 2 and anchor is not None and branch.region.spaces.get(anchor) == space:
            return [anchor, sum(points(space)) - anchor]
        return points(space)
