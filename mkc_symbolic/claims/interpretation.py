"""What a term means in a model. Finite sums are written out; nothing here uses the kernel or the tactics."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import Inconclusive, InputError
from ..terms import (
    Axis,
    Between,
    BothSides,
    Coord,
    Delta,
    Deriv,
    Euclidean,
    In,
    Int,
    Lim,
    Line,
    MeasureSpace,
    Points,
    Positive,
    Proposition,
    Space,
    Steps,
    free,
    fresh,
    unfold,
)
from ..terms.binder import as_part
from .model import Model, Parametrised

Facts = tuple[Proposition, ...]
Value: TypeAlias = Any  # of a term or a space in a model, where a product and its points are Python tuples
_SIGNS = {"positive": {1}, "negative": {-1}, "nonnegative": {0, 1}, "nonpositive": {-1, 0}, "nonzero": {-1, 1}}
_KINDS = "integer", "rational", "irrational", "even", "odd", "prime", *_SIGNS


class NoValueInModel(Inconclusive):
    """A term divides by zero, or takes the logarithm of a number that is not positive."""


@dataclass(frozen=True)
class Place:
    """The values of the bound variables, and what is known of those that are left as symbols."""

    values: Mapping[sp.Symbol, Value] = field(default_factory=dict)
    facts: Facts = ()
    symbols: tuple[sp.Symbol, ...] = ()

    def at(self, var: sp.Symbol, point: Value) -> "Place":
        return replace(self, values={**self.values, var: point})

    def with_symbol(self, name: str, space: Value) -> tuple[sp.Symbol, "Place"]:
        symbol = fresh(name, self.symbols)
        return symbol, replace(self, facts=(*self.facts, In(symbol, space)), symbols=(*self.symbols, symbol))


def as_value(value: object) -> Value:
    return tuple(map(as_value, value)) if isinstance(value, tuple) else as_part(value)


def _of_its_kind(term: sp.Expr, given: object, place: Place) -> Value:
    """What a name was declared to be, such as a whole number, is a hypothesis that no statement lists."""
    value = as_value(given)
    for part in sp.flatten([value]):
        if term.is_Symbol and part.is_extended_real is False:
            raise InputError(f"{term} is real, and the model gives it the value {value}")
        for kind in _KINDS:
            if getattr(term, f"is_{kind}") and not (getattr(part, f"is_{kind}") or _has_sign(part, kind, place.facts)):
                raise InputError(f"{term} is declared {kind}, and its value {value} in the model is not seen to be so")
    return value


def _has_sign(value: sp.Expr, kind: str, facts: Facts) -> bool:
    from ..analysis.context import Context

    return kind in _SIGNS and Context.of(facts).signs(value) <= _SIGNS[kind]


def listed(space: Value) -> list[Value] | None:
    """The points of a finite space."""
    if isinstance(space, tuple):
        factors = [listed(factor) for factor in space]
        return None if None in factors else list(product(*factors))  # type: ignore[arg-type]
    if isinstance(space, list | Points):
        return [as_value(point) for point in (space if isinstance(space, list) else space.args)]
    if isinstance(space, Steps) and space.lo.is_Integer and space.hi.is_Integer:
        return [sp.Integer(k) for k in range(space.lo, space.hi + 1)]
    return None


def generic_points(space: Value, name: str, place: Place) -> Iterator[tuple[Value, Place]]:
    """Each point of a finite space; a new symbol for any other."""
    if (points := listed(space)) is not None:
        yield from ((point, place) for point in points)
    elif isinstance(space, Parametrised):
        yield from ((as_value(space.point(*at)), inside) for at, inside in generic_points(space.sides, name, place))
    elif not isinstance(space, tuple):
        yield place.with_symbol(name, space)
    else:
        for first, between in generic_points(space[0], name, place):
            yield from (((first, *rest), inside) for rest, inside in generic_points(space[1:], name, between))


class Interpretation:
    """Turns an unfolded term into a concrete one, in which integrals over infinite spaces stay held."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._known: dict[Hashable, Value] = {}

    def space(self, space: Value, place: Place) -> Value:
        if isinstance(space, Space):
            given = self.model[space.name]
            if callable(given):
                given = self.model.at(space.name, [self.value(index, place) for index in space.indices])
            if not isinstance(given, MeasureSpace | Parametrised | list | tuple):
                raise InputError(f"{space.name} needs a space, such as Indices(3) or Line, not {given}")
            return given
        if isinstance(space, Euclidean):
            return (Line,) * int(self.value(space.dimension, place))
        return space.func(*(self.value(part, place) for part in space.args))

    def value(self, term: sp.Expr, place: Place) -> Value:
        if term.is_Symbol:
            return place.values[term] if term in place.values else _of_its_kind(term, self.model[term.name], place)
        if not term.args:
            return term
        bound = [(var, place.values[var]) for var in free(term) if var in place.values]
        key = term, frozenset(bound), place.facts
        if key not in self._known:
            self._known[key] = self._value(term, place)
        return self._known[key]

    def _value(self, term: sp.Expr, place: Place) -> Value:
        if isinstance(term, Int):
            return self._integral(term, place)
        if isinstance(term, Deriv | Lim):
            body, var, point, inside = self.near(term, place)
            direction = BothSides if isinstance(term.direction, Axis) else term.direction
            held = type(term)(body, var, direction, point)
            return self.limit(held, inside) if isinstance(term, Lim) else _derivative(held)
        if term.is_Mul:
            # 0 log 0 = 0: the logarithms are looked at only where the other factors are not zero.
            plain, logarithmic = sp.sift(term.args, lambda factor: not factor.has(sp.log), binary=True)
            weight = sp.Mul(*(self.value(factor, place) for factor in plain))
            return weight if weight == 0 else sp.Mul(weight, *(self.value(factor, place) for factor in logarithmic))
        parts = [self.value(part, place) for part in term.args]
        if isinstance(term, AppliedUndef):
            result = _of_its_kind(term, self.model.at(term.name, parts), place)
        elif isinstance(term, Coord):
            result = parts[0][int(parts[1]) - 1]
        elif isinstance(term, Delta) and parts[1] == 0 and _is_positive_integral(parts[0], place.facts):
            result = sp.S.Zero
        elif isinstance(term, Delta):
            result = sp.Integer(parts[0] == parts[1]) if isinstance(parts[0], tuple) else sp.KroneckerDelta(*parts)
        else:
            result = term.func(*parts)
        if not isinstance(result, tuple) and result.has(sp.zoo, sp.nan, sp.I):
            raise NoValueInModel(f"{term} has no real value at {dict(place.values)}")
        return result

    def _integral(self, integral: Int, place: Place) -> sp.Expr:
        terms = []
        for point, inside in generic_points(self.space(integral.space, place), integral.var.name, place):
            term = self.value(integral.body, inside.at(integral.var, point))
            for depth in reversed(range(len(place.facts), len(inside.facts))):
                term = self.integrate(Int(term, *inside.facts[depth].args), inside.facts[:depth])
            terms.append(term)
        return sp.Add(*terms)

    def near(self, local: Deriv | Lim, place: Place) -> tuple[sp.Expr, sp.Symbol, sp.Expr, Place]:
        """The body of a derivative or limit as a function of one real symbol, that symbol, and its value."""
        point, axis = self.value(local.point, place), None
        if isinstance(local.direction, Axis):
            axis = int(self.value(local.direction.index, place)) - 1
        at = point if axis is None else point[axis]
        # Near a point of an open interval, the variable is in that interval too.
        around = next((fact.space for fact in place.facts if fact.args[:1] == (at,) and isinstance(fact, In)), Line)
        var, inside = place.with_symbol(local.var.name, around if isinstance(around, Between) else Line)
        if at.is_extended_positive or (at == 0 and axis is None and local.direction.side == 1):
            inside = replace(inside, facts=(*inside.facts, Positive(var)))
        moved = var if axis is None else (*point[:axis], var, *point[axis + 1 :])
        return self.value(local.body, inside.at(local.var, moved)), var, at, inside

    def integrate(self, integral: Int, facts: Facts) -> sp.Expr:
        return integral

    def limit(self, limit: Lim, place: Place) -> sp.Expr:
        return limit


def value_in(model: Model, term: sp.Expr, at: Mapping[sp.Symbol, Value] | None = None) -> sp.Expr:
    """The formula that a term becomes in a model, with its variables ``at`` these points. Integrals stay held."""
    points = {var: as_value(point) for var, point in (at or {}).items()}
    symbols = tuple(sp.Tuple(*points.values()).free_symbols)
    return Interpretation(model).value(unfold(term), Place(points, symbols=symbols))


def _is_positive_integral(value: Value, facts: Facts) -> bool:
    """Quadrature cannot show that a mass is nowhere 0, but its integrand can."""
    from ..analysis.context import Context

    if not (isinstance(value, Int) and isinstance(value.space, Between)):
        return False
    var = fresh(value.var.name, free(sp.Tuple(value, *facts)))
    has_length = (value.space.hi - value.space.lo).is_extended_positive
    return bool(has_length) and Context.of((*facts, In(var, value.space))).sign(value.at(var)) == "positive"


def has_corner(body: sp.Expr, var: sp.Symbol, point: sp.Expr) -> bool:
    """Whether the formula may change branch at the point."""
    switches = (part for part in body.atoms(sp.Abs, sp.sign, sp.Piecewise, sp.Min, sp.Max) if var in free(part))
    return not all(isinstance(part, sp.Abs) and part.args[0].xreplace({var: point}).is_nonzero for part in switches)


def _derivative(held: Deriv) -> sp.Expr:
    """At a symbol, this is the derivative almost everywhere."""
    body, var = held.body, held.var
    if any(var in free(part) for part in body.atoms(Int, Deriv, Lim)) or (
        held.point.is_number and has_corner(body, var, held.point)
    ):
        return held
    slope = body.diff(var).replace(sp.DiracDelta, lambda *_: sp.S.Zero).xreplace({var: held.point})
    if slope.has(sp.zoo, sp.nan):
        raise NoValueInModel(f"{held} has no value")
    return slope
