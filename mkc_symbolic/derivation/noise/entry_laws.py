"""The law of one number, given all else, by its kind. Each has the logarithm of its mass, which need not be 0."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.context import held
from ...analysis.forms.sums import SumAsWritten
from ...analysis.integrate import integrate
from ...bounded import hurried
from ...errors import InputError
from ...limits import LISTED_STATES
from ...supports import as_support, contains, points, size
from ...terms import Int, Line, MeasureSpace, Points, free
from .logarithm import DELTAS, delta_gap, logarithm, terms_of_sum


class Undrawable(InputError):
    """No way was found to draw from a law."""


@dataclass(frozen=True)
class PointMass:
    point: sp.Expr
    log_mass: sp.Expr


@dataclass(frozen=True)
class ListedStates:
    states: tuple[sp.Expr, ...]
    logs: tuple[sp.Expr, ...]

    @property
    def log_mass(self) -> sp.Expr:
        return sp.log(sp.Add(*map(sp.exp, self.logs)))


@dataclass(frozen=True)
class NormalLaw:
    mean: sp.Expr
    precision: sp.Expr
    log_mass: sp.Expr


@dataclass(frozen=True)
class UniformLaw:
    space: MeasureSpace

    @property
    def log_mass(self) -> sp.Expr:
        return sp.log(self.space.hi - self.space.lo + int(self.space.is_counting))


@dataclass(frozen=True)
class FormulaLaw:
    """Any other, with the logarithm of its weight at ``value``."""

    value: sp.Symbol
    support: sp.Basic
    log_weight: sp.Expr

    @property
    def space(self) -> MeasureSpace:
        return as_support(self.support).space

    @property
    def is_plain(self) -> bool:
        """Whether the value stands in no index, sum or undefined function."""
        return is_plain_in(self.log_weight, self.value)

    @cached_property
    def _integral(self) -> tuple[sp.Expr | None, sp.Expr, sp.Basic, dict[sp.Basic, sp.Symbol]]:
        """The mass, the weight and the support, with names for their constants; and those names."""
        names: dict[sp.Basic, sp.Symbol] = {}
        weight = sp.exp(with_names(self.log_weight, self.value, names))
        support = with_names(self.support, self.value, names)
        with hurried():
            mass = integrate(weight, {self.value: support}, {}, sp.true) if self.is_plain else None
        return mass, weight, support, names

    @property
    def is_surely_finite(self) -> bool:
        """For all values of its constants."""
        return (mass := self._integral[0]) is not None and not mass.has(sp.oo, Int)

    @cached_property
    def log_mass(self) -> sp.Expr:
        if self.space.is_finite_set and not self.is_plain:
            return sp.log(SumAsWritten(sp.exp(self.log_weight), (self.value, *self.space.args)))
        mass, weight, support, names = self._integral
        if mass is sp.oo:
            raise Undrawable("its mass is infinite")
        if mass is None or mass.has(sp.oo):  # finite for some values of the constants, which theirs must be among
            finite = [value for value, _ in mass.args if value is not sp.oo] if isinstance(mass, sp.Piecewise) else []
            is_one = len(finite) == 1 and not finite[0].has(sp.oo)
            mass = finite[0] if is_one else held(weight, [(self.value, as_support(support).space)])
        return sp.log(mass).xreplace({name: part for part, name in names.items()})


@dataclass(frozen=True)
class LawByCases:
    conditions: tuple[Boolean, ...]
    laws: tuple["EntryLaw", ...]
    constants: tuple[sp.Expr, ...]  # the terms of each case that are free of the value

    @property
    def log_mass(self) -> sp.Expr:
        masses = (law.log_mass + constant for law, constant in zip(self.laws, self.constants, strict=True))
        return sp.Piecewise(*zip(masses, self.conditions, strict=True))


EntryLaw = PointMass | ListedStates | NormalLaw | UniformLaw | FormulaLaw | LawByCases


def entry_law(log_weight: sp.Expr, value: sp.Symbol, support: sp.Basic) -> tuple[EntryLaw, sp.Expr]:
    """The law, and the terms that are free of the value, which it leaves out."""
    own, others = sp.sift(terms_of_sum(log_weight), lambda term: value in free(term), binary=True)
    return _of_terms(own, value, support), sp.Add(*others)


def _of_terms(terms: list[sp.Expr], value: sp.Symbol, support: sp.Basic) -> EntryLaw:
    total, space = sp.Add(*terms), as_support(support).space
    for term in terms:
        is_delta = isinstance(term, sp.log) and isinstance(term.args[0], DELTAS)
        if is_delta and (found := _point_mass(term.args[0], total - term, value, support)) is not None:
            return found
    if isinstance(space, Points) or (terms and (size(space) or sp.oo) <= LISTED_STATES):
        states = tuple(points(space))
        return ListedStates(states, tuple(_at(total, value, state) for state in states))
    if (cases := _by_cases(terms, value, support)) is not None:
        return cases
    if total.has(sp.DiracDelta):
        raise Undrawable("it mixes a point mass into a density, in a form that cannot be taken apart")
    if not terms:
        if space.lo.is_infinite or space.hi.is_infinite:
            raise Undrawable("it is flat on a range without end, so its mass is infinite")
        return UniformLaw(space)
    if space == Line and degree(total, value) == 2 and (precision := -total.diff(value, 2)) != 0:
        if precision.is_nonpositive:
            raise Undrawable("its mass is infinite")
        mean = total.diff(value).xreplace({value: sp.S.Zero}) / precision
        return NormalLaw(mean, precision, total.xreplace({value: mean}) + sp.log(2 * sp.pi / precision) / 2)
    law = FormulaLaw(value, support, total)
    if not (law.is_plain or space.is_finite_set):
        raise Undrawable("its variable stands inside a sum or an undefined function, on a range that cannot be listed")
    return law


def _at(total: sp.Expr, value: sp.Symbol, state: sp.Expr) -> sp.Expr:
    return total.xreplace({value: state}).xreplace({sp.zoo: -sp.oo})  # sympy's logarithm of 0


def _point_mass(delta: sp.Expr, others: sp.Expr, value: sp.Symbol, support: sp.Basic) -> PointMass | None:
    gap = delta_gap(delta)
    if degree(gap, value) != 1 or not (slope := gap.diff(value)).is_number or slope == 0:
        return None
    point = -gap.xreplace({value: sp.S.Zero}) / slope
    mass = _at(others, value, point) - (sp.log(abs(slope)) if isinstance(delta, sp.DiracDelta) else 0)
    if not isinstance(point, sp.Symbol | sp.Indexed):  # a copy of a variable is a point of the support
        mass += sp.Piecewise((0, contains(support, point, {})), (-sp.oo, True))
    return PointMass(point, mass)


def _by_cases(terms: list[sp.Expr], value: sp.Symbol, support: sp.Basic) -> LawByCases | None:
    """A formula for one entry and another for the rest, say."""
    for term in terms:
        cases = term.args[0] if isinstance(term, sp.log) else term
        if isinstance(cases, sp.Piecewise) and not any(value in free(pair.cond) for pair in cases.args):
            others = sp.Add(*terms) - term
            logs = (logarithm(pair.expr, {}) if cases is not term else pair.expr for pair in cases.args)
            laws, constants = zip(*(_of_one_case(one + others, value, support) for one in logs), strict=True)
            return LawByCases(tuple(pair.cond for pair in cases.args), laws, constants)
    return None


def _of_one_case(log_weight: sp.Expr, value: sp.Symbol, support: sp.Basic) -> tuple[EntryLaw, sp.Expr]:
    if log_weight is sp.zoo:
        raise Undrawable("in one of its cases it has no mass")
    return entry_law(log_weight, value, support)


def degree(term: sp.Basic, variable: sp.Basic) -> float:
    """A bound on the degree in a symbol, or in the entries of a vector."""
    if getattr(variable, "label", variable) not in free(term):
        return 0
    if term == variable or (isinstance(term, sp.Indexed) and term.base == variable):
        return 1
    if term.is_Add or term.is_Mul:
        return (max if term.is_Add else sum)(degree(part, variable) for part in term.args)
    if term.is_Pow and term.exp.is_Integer and term.exp > 0:
        return int(term.exp) * degree(term.base, variable)
    if isinstance(term, sp.Piecewise) and not any(degree(pair.cond, variable) for pair in term.args):
        return max(degree(pair.expr, variable) for pair in term.args)
    is_linear = isinstance(term, sp.Sum) and not degree(sp.Tuple(*term.limits), variable)
    return degree(term.function, variable) if is_linear else float("inf")


_OPAQUE = sp.Indexed, sp.Sum, sp.Product, sp.Integral, sp.Derivative, sp.core.function.AppliedUndef


def is_plain_in(term: sp.Basic, value: sp.Symbol) -> bool:
    return not any(value in free(part) for part in term.atoms(*_OPAQUE))


def with_names(term: sp.Basic, value: sp.Symbol, names: dict[sp.Basic, sp.Symbol]) -> sp.Basic:
    """With a real symbol, kept in ``names``, for each symbol, entry, sum or call that is free of the value."""
    if term == value or not free(term):
        return term
    if value not in free(term) and isinstance(term, (sp.Symbol, *_OPAQUE)):
        signs = {sign: True for sign in ("positive", "nonnegative", "integer") if getattr(term, f"is_{sign}")}
        return names.setdefault(term, sp.Dummy("c", real=True, **signs))
    return term.func(*(with_names(part, value, names) for part in term.args))
