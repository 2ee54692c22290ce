"""A general theorem, instantiated by the kernel, and its per-sample loss read off in the model's own variables.

To the theorem a point is one opaque thing. Here it is a tuple of coordinates, and a sum over points is a sum over each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from .. import kernel
from ..analysis.context import Context, guarded, typed
from ..analysis.forms.logarithms import Logarithms
from ..analysis.forms.shortest import split, spread
from ..analysis.pieces.branches import Branch, branches
from ..analysis.twins import Twins
from ..errors import InputError
from ..kernel.substitution import Substitution
from ..limits import MAX_HELD_VARIABLES, MAX_WRITTEN_OUT
from ..supports import points, size
from ..tactics.lemma import Lemma
from ..terms import Coord, Deriv, Eq, Int, free
from .closed_forms import closed
from .journal import Journal
from .opaque import Masks

Point = tuple[Any, ...]
FEW_OUTCOMES = 16  # noise with no more outcomes than this is written out before the formula is tidied


@dataclass(frozen=True)
class Domain:
    """What a space of the theorem stands for: the points of these variables at which ``test`` holds."""

    spaces: dict[Any, Any]
    test: Any = sp.true
    is_whole: bool = False  # it has every variable of the model
    is_relative: bool = False  # a two-valued variable is summed as its value in the data, and the other one


@dataclass(frozen=True)
class Setup:
    """``values`` gives each function or symbol of the lemma a formula, in the coordinates of its arguments."""

    lemma: Lemma
    values: Mapping[Any, tuple[Any, list[Point]]]
    domains: Mapping[str, Domain]
    data: Mapping[Any, Point]
    sums_model: bool = False  # its outer sums are of the model, not over noise


def per_sample(conclusion: Eq) -> Any:
    """The loss in an identity 'contraction = E_p[loss] + constant': what holds the model, less the mean over p."""
    terms = []
    for term in spread(conclusion.rhs, lambda total, _: total.has(Int)):
        if _holds(term, "q") or any(symbol.name == "Z" for symbol in free(term)):
            terms.append(sp.Mul(*map(_unaveraged, sp.Mul.make_args(term))))
    return sp.Add(*terms)


def _holds(term: Any, name: str) -> bool:
    return any(call.name == name for call in term.atoms(AppliedUndef))


def _unaveraged(factor: Any) -> Any:
    if not _holds(factor, "p"):
        return factor
    while isinstance(factor, Int):
        factor = factor.body
    return sp.Mul(*(part for part in sp.Mul.make_args(factor) if not _holds(part, "p")))


def _coordinates(point: Any, count: int) -> list[Any]:
    return [point] if count == 1 else [Coord(point, n + 1) for n in range(count)]


@dataclass
class Reading:
    setup: Setup
    journal: Journal
    twins: Twins
    state: dict[Any, Any] = field(default_factory=dict)  # if the data point is a state of a table, its values
    masks: Masks = field(default_factory=Masks)
    _sums: dict[Any, Any] = field(default_factory=dict)

    @property
    def _values(self) -> dict[Any, Any]:
        values = {}
        for pattern, (formula, arguments) in self.setup.values.items():
            slots = zip(pattern.args, arguments, strict=True)
            rule = {old: new for slot, at in slots for old, new in zip(at, _coordinates(slot, len(at)), strict=True)}
            values[pattern] = self.masks.on(formula).xreplace(rule)
        return values

    def filled(self, term: Any) -> Any:
        return Substitution(self._values).apply(term)[0]

    def instantiated(self) -> Any:
        """The loss of the theorem, once the kernel has put the model and the operator into it."""
        theorem, statements = self.journal.cite(self.setup.lemma), []
        for pattern, (formula, arguments) in self.setup.values.items():
            head = pattern.func(*(var for at in arguments for var in at)) if arguments else pattern
            statements.append(
                Eq(head, formula.replace(lambda node: hasattr(node, "as_cases"), lambda node: node.as_cases()))
            )
        instance = kernel.instantiate(theorem, self._values)
        self.journal.put(f"put the model and the operator into “{self.setup.lemma.title}”", statements, instance)
        return self.filled(per_sample(theorem.conclusion))

    def read(self, term: Any, at: Mapping[Any, Point], region: Context, is_inside: bool = False) -> Any:
        if isinstance(term, Int) and getattr(term.space, "name", None) in self.setup.domains:
            outer = [*free(term), *free(self.setup.domains[term.space.name].test)]
            key = (
                term,
                tuple(
                    (at.get(var), self.state.get(var))
                    for var in outer
                    if var not in self.setup.domains[term.space.name].spaces
                ),
                region,
                is_inside,
            )
            if key not in self._sums:
                self._sums[key] = self._sum(term, at, region, is_inside or self.setup.sums_model)
            return self._sums[key]
        if isinstance(term, Deriv) and term.point in at:
            body = self.read(term.at(term.point), at, region)
            return self._derivative(body, at[term.point][0], region)
        if self._is_plain(term):
            rule = {
                old: new
                for var, point in at.items()
                for old, new in zip(_coordinates(var, len(point)), point, strict=True)
            }
            return self.masks.off(term.xreplace(self.state | rule))
        return term.func(*(self.read(part, at, region, is_inside or isinstance(term, sp.log)) for part in term.args))

    def _is_plain(self, term: Any) -> bool:
        sums = (node for node in term.atoms(Int) if getattr(node.space, "name", None) in self.setup.domains)
        return not term.has(Deriv) and next(sums, None) is None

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

        totals, is_held, listed = [], False, 0
        for term in sp.Add.make_args(integral.body):
            late, early = split(term, lambda factor: isinstance(factor, sp.log) or not self._is_plain(factor))
            weight = test * self.read(early, {**at, integral.var: tuple(fresh.values())}, region)
            for branch in branches(weight, binders, region, listing):
                if len(branch.binders) > MAX_HELD_VARIABLES:
                    raise InputError(
                        f"this loss needs a sum or integral over {len(branch.binders)} variables, and the limit is "
                        f"{MAX_HELD_VARIABLES}: use a local operator, such as site flips or an Average of marginals"
                    )
                point = tuple(branch.values[var] for var in fresh.values())
                total = branch.total(self.read(late, {**at, integral.var: point}, branch.inside))
                if is_of_model and branch.binders:
                    total = closed(total, branch.region, self.journal)
                totals.append(guarded(branch.guard, total))
                if len(branch.binders) + len(branch.listed) == len(binders) and self.twins.depends(total):
                    is_held |= bool(branch.binders) and total.has(Int)
                listed += len(branch.listed) == len(binders)
        if is_of_model and domain.is_whole and (is_held or 0 < _count(binders) <= listed):
            self.journal.leaves("intractable")
        return sp.Add(*totals)

    def _listing(self, var: Any, branch: Branch, anchor: Any, domain: Domain, is_of_model: bool) -> list[Any] | None:
        space = branch.binders[var]
        if size(space) is None:
            return None
        count = prod(size(other) or 1 for other in branch.binders.values())
        if self.state:
            return points(space)
        if count > (MAX_WRITTEN_OUT if is_of_model else FEW_OUTCOMES):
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

    def _derivative(self, body: Any, var: Any, region: Context) -> Any:
        logarithms = Logarithms(region, self.twins.depends)
        simpler = logarithms.expanded(body) if isinstance(body, sp.log) else body
        key = Deriv, simpler, var
        if key not in self._sums:
            if simpler != body:
                self.journal.equal("split the logarithm", body, simpler, logarithms.recurrences)
            plain = sp.Dummy(var.name, real=True)
            theorem = kernel.differentiate(self.masks.on(simpler).xreplace({var: plain}), plain)
            statement = self.masks.off(theorem.conclusion.xreplace({plain: var}))
            self.journal.checked("differentiate", statement, theorem, masks=self.masks)
            self._sums[key] = statement.rhs
        return self._sums[key]


def _count(binders: dict[Any, Any]) -> int:
    return prod(size(space) or 0 for space in binders.values())
