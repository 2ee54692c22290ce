"""A maximum-entropy problem, read from what the user typed, and the means of its exponential family."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.integrate import integral
from ...analysis.setting import Setting
from ...bounded import within
from ...errors import InputError, TimeLimit
from ...inputs import condition, expression, one_symbol_per_name
from ...limits import SEARCH_STEPS
from ...numerics.wording import text
from ...supports import Supports, read_supports, vector_lengths
from ...supports.tables import State, Table, state_count, value_at
from ...symbols import unknowns
from ...verdict import Verdict
from ..alignment import formula_on, in_variables_of
from ..density import Density, assemble
from ..expectations import normalised, table_of, weighted_total
from ..law import standing
from ..validity.rounding import Rounding, rounding_of

FROM_FAMILY = Verdict("proved", "a member of an exponential family, divided by its mass")


@dataclass(frozen=True)
class MomentProblem:
    base: Density
    names: tuple[sp.Basic, ...]  # the features as they were typed
    features: tuple[sp.Expr, ...]
    moments: tuple[sp.Expr, ...]
    rounding: Rounding  # of the floats among the moments

    @property
    def centred(self) -> list[sp.Expr]:
        """Each has mean 0 under the laws that fit."""
        return [feature - moment for feature, moment in zip(self.features, self.moments, strict=True)]

    @cached_property
    def parameters(self) -> tuple[sp.Expr, ...]:
        return tuple(sp.ordered(unknowns(*self.centred) - set(self.base.variables) | set(self.base.parameters)))

    @cached_property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        taken = set(map(str, (*self.parameters, *self.base.variables)))
        names = [f"nu_{n + 1}" for n in range(len(self.features))]
        while taken & set(names):
            names = [f"{name}'" for name in names]
        return tuple(sp.Symbol(name, real=True) for name in names)

    @cached_property
    def states(self) -> Table | None:
        """The mass that the base gives to each state that it charges, if they can be listed."""
        table = table_of(self.base)
        return None if table is None else {state: mass for state, mass in table.items() if mass != 0}

    @cached_property
    def setting(self) -> Setting:
        return Setting(self.parameters, self.base.supports, self.base.where)

    def keeping(self, places: Iterable[int]) -> "MomentProblem":
        """With only these of the features."""
        names, features, moments = (
            tuple(one[n] for n in sorted(places)) for one in (self.names, self.features, self.moments)
        )
        return MomentProblem(self.base, names, features, moments, self.rounding)

    def at(self, term: sp.Expr, state: State) -> sp.Expr:
        return value_at(term, dict(zip(self.base.variables, state, strict=True)))

    def row(self, state: State) -> list[sp.Expr]:
        return [self.at(one, state) - moment for one, moment in zip(self.features, self.moments, strict=True)]

    def tilt(self, multipliers: Sequence[sp.Expr]) -> sp.Expr:
        return sp.exp(sp.Add(*(nu * feature for nu, feature in zip(multipliers, self.features, strict=True))))

    def weights(self, multipliers: Sequence[sp.Expr]) -> Table:
        """base · tilt at each listed state."""
        tilt = self.tilt(multipliers)
        return {state: mass * self.at(tilt, state) for state, mass in (self.states or {}).items()}

    def held_mass(self, multipliers: Sequence[sp.Expr]) -> sp.Expr:
        """Z, with no search for a closed form."""
        if self.states is not None:
            return sp.Add(*self.weights(multipliers).values())
        return integral(self.base.expr * self.tilt(multipliers), self.base.supports)

    def total(self, multipliers: Sequence[sp.Expr], weight: sp.Expr = sp.S.One, where: Boolean = sp.true) -> sp.Expr:
        """The integral of base · tilt · weight."""
        return weighted_total(self.base, self.tilt(multipliers) * weight, {}, self.base.where & where, weight == 1)

    @cached_property
    def partition(self) -> sp.Expr:
        """Z in the ``symbols``. It stays held where the cases of their signs are too many to go through."""
        if self.states is None:
            with suppress(TimeLimit):
                return within(SEARCH_STEPS, self.total, self.symbols)
        return self.held_mass(self.symbols)


def read_problem(supports: Supports, moments: object, base: object, timeout: float | None) -> MomentProblem:
    supports = read_supports(supports)
    if vector_lengths(supports):
        raise InputError("maximum_entropy needs its variables listed one by one, not as a vector")
    if not isinstance(moments, Mapping):
        raise InputError(f"the moments must be a dict such as {{x: 1, x**2: 3}}, not {type(moments).__name__}")
    features = tuple(map(_feature, moments))
    targets = tuple(expression(value, f"the moment of {text(name)}") for name, value in moments.items())
    one_symbol_per_name(features, targets, supports)
    for name, target in zip(moments, targets, strict=True):
        if target.is_real is False or unknowns(target) & supports.keys():
            raise InputError(f"the moment of {text(name)} must be a real number or a parameter, not {text(target)}")
    return MomentProblem(_base(base, supports, timeout), tuple(moments), features, targets, rounding_of(moments))


def _feature(typed: object) -> sp.Expr:
    if isinstance(typed, Boolean) and not typed.is_Symbol:
        return sp.Piecewise((1, condition(typed, "a feature")), (0, True))
    return expression(typed, "a feature")


def _base(base: object, supports: Supports, timeout: float | None) -> Density:
    flat = assemble(sp.S.One / (state_count(supports) or 1), supports, False, sp.true, FROM_FAMILY)
    if base is None:
        return flat
    if not isinstance(base, Density):
        formula = expression(base, "the base")
        base = Density(formula, supports, normalized=False, timeout=timeout)
    base = in_variables_of(base, flat)
    if state_count(supports):
        base = normalised(base)
    return assemble(formula_on(base, supports), supports, False, base.where, standing(base))
