"""A model as a derivation sees it: cut into factors, so that a loss can be local."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import sympy as sp

from ..analysis.context import Context, cases, conjuncts, guarded, member
from ..analysis.forms.shortest import spread
from ..analysis.pieces.branches import narrower
from ..analysis.twins import Twins, declared
from ..densities import Density
from ..densities.law import own_table, terms_in
from ..notation.structure import above_the_diagonal, on_entries
from ..supports import Period, periods_of
from ..supports.tables import Table
from ..terms import MeasureSpace, Points, free

_PROBED_STATES = 24  # of a large discrete space, at which a factor is tested for a zero


def _may_vanish(factor: sp.Expr, region: Context) -> bool:
    """Whether a factor is 0 at some state: of all its states if they are few, and else of those nearest to 0."""
    variables = list(sp.ordered(free(factor) & region.spaces.keys()))
    states = region.states(variables)
    if states is None and all(region.spaces[var].is_counting for var in variables):
        if factor.is_polynomial(*variables) and free(factor) <= set(variables) and len(variables) == 1:
            return any(member(root, region.spaces[variables[0]]) != sp.false for root in sp.roots(factor, filter="Q"))
        each = max(2, round(_PROBED_STATES ** (1 / len(variables))))
        near = [_first_points(region.spaces[var], each) for var in variables]
        states = [dict(zip(variables, at, strict=True)) for at in islice(product(*near), 2 * _PROBED_STATES)]
    return any(factor.xreplace(state) == 0 for state in states or ())


def _first_points(space: MeasureSpace, count: int) -> list[sp.Expr]:
    if isinstance(space, Points):
        return list(space.args[:count])
    ends = [(end, way) for end, way in ((space.lo, 1), (space.hi, -1)) if not end.is_infinite]
    near = [end + way * n for n in range(count) for end, way in ends or [(sp.S.Zero, 1), (sp.S.Zero, -1)]]
    return [point for point in dict.fromkeys(near) if member(point, space) != sp.false][:count]


@dataclass(frozen=True)
class Factors:
    """``density`` is positive where the variables are in their ``spaces`` and ``alive`` holds."""

    density: Any
    spaces: dict[Any, Any]
    where: tuple[Any, ...]
    twins: Twins
    periods: Mapping[sp.Symbol, Period] = field(default_factory=dict)
    normalized: bool = False

    @staticmethod
    def of(model: Density, twins: Twins) -> "Factors":
        spaces = declared(model.supports, twins)
        periods = {twins.inward(var): period for var, period in periods_of(model.supports).items()}
        if (table := own_table(model)) is None:
            terms = [above_the_diagonal(model.expr, model.where)]
            density = twins.inward(terms[0])
        else:
            terms, density = terms_in(model), _as_cases(table, model, twins)
        where = conjuncts(twins.inward(on_entries(model.where, *terms)))
        return Factors(density, spaces, where, twins, periods, model.normalized)._trimmed()

    def _trimmed(self) -> "Factors":
        """With each bound that the formula puts on one variable moved into that variable's range."""
        spaces = dict(self.spaces)
        for test in conjuncts(self.alive):
            moving = list(free(test) & spaces.keys())
            if len(moving) == 1 and moving[0] not in self.periods:
                spaces[moving[0]] = (
                    narrower(spaces[moving[0]], moving[0], test, Context(spaces, self.where)) or spaces[moving[0]]
                )
        if spaces == self.spaces:
            return self
        return replace(self, spaces=spaces, density=Context(spaces, self.where).settled(self.density))

    @cached_property
    def alive(self) -> Any:
        """Where the formula is not 0, as far as its cases and its factors show."""
        tests, region = [], Context(self.spaces)
        for factor in sp.Mul.make_args(self.density):
            if isinstance(factor, sp.Heaviside):
                factor = (
                    factor.rewrite(sp.Piecewise)
                    if _is_on_states(factor, self.spaces)
                    else guarded(factor.args[0] > 0, 1)
                )
            if factor.is_Pow and not factor.exp.is_nonpositive and isinstance(factor.base, sp.Max | sp.Piecewise):
                factor = factor.base
            if isinstance(factor, sp.Max) and len(factor.args) == 2 and 0 in factor.args:
                factor = guarded(sp.Add(*factor.args) > 0, 1)
            if isinstance(factor, sp.Piecewise) and any(value == 0 for value, _ in factor.args):
                tests.append(sp.Or(*(test for value, test in cases(factor) if value != 0)))
            elif isinstance(factor, sp.binomial) and factor.args[0].is_integer and factor.args[1] in self.spaces:
                tests.append(factor.args[1] <= factor.args[0])
            elif not factor.is_positive and _may_vanish(factor, region):
                tests.append(sp.Ne(factor, 0))
        return sp.true if len(self.spaces) == 1 and region.holds(sp.And(*tests)) else sp.And(*tests)

    @cached_property
    def region(self) -> Context:
        return Context(self.spaces, self.where).given(self.alive)

    @cached_property
    def positive(self) -> Any:
        """The formula where it is not 0."""
        return self.region.settled(self.density)

    @property
    def is_table(self) -> bool:
        factors = (factor for factor in sp.Mul.make_args(self.positive) if isinstance(factor, sp.Piecewise))
        return any(self.twins.depends(factor) and free(factor) & self.spaces.keys() for factor in factors)

    def allowed(self, moved: Iterable[Any]) -> Any:
        """What must hold of new values of these variables, beyond that they lie in their own ranges."""
        moved = set(moved)
        held = (member(var, space) for var, space in self.spaces.items() if var not in moved and free(space) & moved)
        return sp.And(*(test for test in conjuncts(self.alive) if free(test) & moved), *held)

    @cached_property
    def _factors(self) -> dict[Any, list[tuple[int, bool, Any]]]:
        """For each variable, the factors that hold it: their number, whether they are exponents, and the term."""
        found, parts = defaultdict(list), []
        for factor in sp.Mul.make_args(self.density):
            if isinstance(factor, sp.exp):
                terms = spread(factor.args[0], lambda _, cofactor: free(cofactor).isdisjoint(self.spaces))
                parts += [(True, term) for term in terms]
            else:
                parts.append((False, factor))
        for n, (is_exponent, term) in enumerate(parts):
            for var in filter(self.spaces.__contains__, free(term)):
                found[var].append((n, is_exponent, term))
        return found

    @cached_property
    def _bounded_by(self) -> dict[Any, list[Any]]:
        """For each variable, those whose range depends on it."""
        found = defaultdict(list)
        for var, space in self.spaces.items():
            for other in filter(self.spaces.__contains__, free(space)):
                found[other].append(var)
        return found

    @cached_property
    def _position(self) -> dict[Any, int]:
        return {var: n for n, var in enumerate(self.spaces)}

    def around(self, moved: Iterable[Any], *terms: Any) -> "Factors":
        """The factors that hold these variables, on them and on their neighbours there and in ``terms``."""
        moved = list(moved)
        parts = {n: (is_exponent, term) for var in moved for n, is_exponent, term in self._factors[var]}.values()
        density = sp.Mul(*(term for is_exponent, term in parts if not is_exponent))
        density *= sp.exp(sp.Add(*(term for is_exponent, term in parts if is_exponent)))
        near = {*moved, *(other for var in moved for other in self._bounded_by[var])}
        near = set(filter(self.spaces.__contains__, near.union(free(density), *map(free, terms))))
        while more := {other for var in near for other in free(self.spaces[var]) if other in self.spaces} - near:
            near |= more
        spaces = {var: self.spaces[var] for var in sorted(near, key=self._position.__getitem__)}
        return replace(self, density=density, spaces=spaces, normalized=False)


def _is_on_states(term: sp.Expr, spaces: Mapping[Any, Any]) -> bool:
    return all(spaces[var].is_counting for var in free(term) & spaces.keys())


def _as_cases(table: Table, model: Density, twins: Twins) -> sp.Expr:
    point = tuple(map(twins.inward, model.variables))
    rows = [(twins.inward(mass), sp.And(*map(sp.Eq, point, state))) for state, mass in table.items() if mass != 0]
    return sp.Piecewise(*rows, (0, True))
