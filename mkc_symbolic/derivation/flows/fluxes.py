"""The term that integration by parts leaves on a surface, measured to many digits on members of the model.

Between two nearby values of the parameters the term changes by q times the change in n·variance·score, for the normal
n. That flux has to be the same on the two sides of a kink, and to vanish at an edge.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Literal

import sympy as sp
from mpmath import mp, mpf
from sympy.core.function import AppliedUndef

from ...analysis.context import guarded, member
from ...analysis.forms.shortest import length
from ...analysis.probing import sample_points
from ...bounded import spend, within
from ...errors import Inconclusive
from ...limits import FLUX_STEPS
from ...terms import Binder, free
from ..factors import Factors
from .breaks import Gap
from .roots import zeros

Point = dict[sp.Symbol, mpf]
Defect = Literal["moving edge", "edge", "step", "kink"]
Measured = Defect | Literal["fine", "for some", "unknown"]

_DIGITS = 250
_DISTANCES = 16, 28, 40  # from the surface, as negative powers of 10
_STEP = 70  # of a finite difference, likewise
_NOISE = mpf(10) ** -45
_SETTINGS = 7
_TRIES = 40  # to find a point at which the model is positive


def _exp(exponent: mpf) -> mpf:
    """mpmath takes as many digits as the exponent has."""
    return mp.exp(exponent) if abs(exponent) < 1e150 else mp.zero if exponent < 0 else mp.nan


class _Compiled:
    """A term as a function of a point, with nan where it has no real value."""

    def __init__(self, term: sp.Expr) -> None:
        self.symbols, self._steps = list(sp.ordered(free(term))), 1 + length(term) // 50
        if term.has(Binder, sp.Sum, sp.Product, sp.Integral, sp.Derivative, AppliedUndef):
            raise Inconclusive("a held sum, integral or function has no value")
        names = sp.symbols(f"v:{len(self.symbols)}", real=True)
        plain = term.xreplace(dict(zip(self.symbols, names, strict=True)))
        plain = plain.replace(sp.Mod, lambda a, b: a - b * sp.floor(a / b))  # lambdify misplaces its brackets
        try:
            self._function = sp.lambdify(names, plain, [{"exp": _exp}, "mpmath"], docstring_limit=0)
        except NotImplementedError as error:
            raise Inconclusive(str(error)) from None

    def __call__(self, point: Point) -> mpf:
        spend(self._steps)
        try:
            value = +mp.convert(self._function(*map(point.__getitem__, self.symbols)))
        except NameError as error:
            raise Inconclusive(str(error)) from None
        except (ArithmeticError, TypeError, ValueError):
            return mp.nan
        return value if isinstance(value, mpf) else mp.nan


@dataclass
class Gauge:
    """``rows`` has the rows of the variance for the variables that cross the surface."""

    local: Factors
    rows: Mapping[sp.Symbol, Mapping[sp.Symbol, sp.Expr]]

    def __post_init__(self) -> None:
        self._random = Random(0)
        self._fitted: set[sp.Symbol] = set()
        self._hidden: dict[sp.Basic, sp.Symbol] = {}
        self._compiled: dict[sp.Expr, _Compiled] = {}

    def across(self, gap: Gap) -> Measured:
        return self._measured(self._across, gap)

    def at_seam(self, angle: sp.Symbol) -> Measured:
        return self._measured(self._at_seam, angle)

    def at_end(self, var: sp.Symbol, end: sp.Expr) -> Measured:
        return self._measured(self._at_end, var, end)

    @staticmethod
    def _measured(measure: Callable[..., Measured], *arguments: object) -> Measured:
        try:
            with mp.workdps(_DIGITS):
                return within(FLUX_STEPS, measure, *arguments)
        except Inconclusive:
            return "unknown"

    def _concrete(self, term: sp.Basic) -> sp.Basic:
        """With a symbol for each constant that has no formula, and some smooth function for each undefined one."""
        is_held = isinstance(term, Binder | sp.Sum | sp.Product | AppliedUndef)
        if is_held and free(term).isdisjoint(self.local.spaces):
            return self._symbol_for(term, term)
        if isinstance(term, AppliedUndef):
            phase = sp.Add(*(self._concrete(part) / (n + 2) for n, part in enumerate(term.args)))
            return self._symbol_for(term.func, term) * (3 + sp.sin(1 + phase))
        if is_held or not term.has(Binder, sp.Sum, sp.Product, AppliedUndef):
            return term
        return term.func(*map(self._concrete, term.args))

    def _symbol_for(self, key: sp.Basic, term: sp.Expr) -> sp.Symbol:
        symbol = self._hidden.setdefault(key, sp.Dummy(positive=True))
        if self.local.twins.depends(term):
            self._fitted.add(symbol)
        return symbol

    def _value(self, term: sp.Expr, point: Point) -> mpf:
        if term not in self._compiled:
            self._compiled[term] = _Compiled(self._concrete(sp.sympify(term)))
        return self._compiled[term](point)

    @cached_property
    def _density(self) -> sp.Expr:
        spaces = self.local.spaces
        inside = (member(var, space) for var, space in spaces.items() if not free(space).isdisjoint(spaces))
        return guarded(sp.And(*inside), self.local.density)

    def _mass(self, point: Point) -> mpf:
        return self._value(self._density, self._on_one_turn(point))

    def _on_one_turn(self, point: Point) -> Point:
        turns = (
            (var, self._value(one.lo, {}), self._value(one.length, {}))
            for var, one in self.local.periods.items()
            if var in point
        )
        return point | {var: (point[var] - lo) % turn + lo for var, lo, turn in turns}

    def _settings(self, *terms: sp.Expr) -> Iterator[Point]:
        """Points at which the model is positive, each with other values of the parameters and constants."""
        entries = [entry for row in self.rows.values() for entry in row.values()]
        whole = self._concrete(sp.Tuple(self.local.density, *entries, *self.local.spaces.values(), *terms))
        constants = free(whole) - self.local.spaces.keys()
        facts = tuple(fact for fact in self.local.region.facts(*constants) if free(fact).isdisjoint(self.local.spaces))
        exact = list(sample_points(constants, facts, _SETTINGS, generic=True))
        for n in range(_SETTINGS if exact else 0):
            values = {symbol: mp.convert(value) for symbol, value in exact[n % len(exact)].items()}
            # Symbols with equal values, or with values in a simple ratio, could hide a fault.
            values = self._moved(values, [symbol for symbol in values if not symbol.is_integer])
            if (point := self._live_point(values)) is not None:
                yield point

    def _moved(self, point: Point, symbols: list[sp.Symbol]) -> Point:
        return point | {symbol: point[symbol] * (1 + mpf(self._random.uniform(1, 9)) / 1000) for symbol in symbols}

    def _live_point(self, values: Point) -> Point | None:
        for _ in range(_TRIES):
            point, scale = dict(values), mpf(self._random.choice([1, 1, 3, 0.2, 0.01, 10, 100]))
            for var, space in self.local.spaces.items():
                lo, hi, share = self._value(space.lo, point), self._value(space.hi, point), mpf(self._random.random())
                if mp.isfinite(hi - lo):
                    point[var] = lo + (hi - lo) * share
                else:
                    far = scale * share
                    point[var] = lo + far if mp.isfinite(lo) else hi - far if mp.isfinite(hi) else 2 * far - scale
            if self._mass(point) > 0:
                return point
        point = self._descended(_margin(self.local.alive), point)
        return point if self._is_in_range(point) and self._mass(point) > 0 else None

    def _descended(self, term: sp.Expr, start: Point) -> Point:
        """A point at which the term is negative, if going downhill leads to one: random points miss a small set."""
        from scipy.optimize import minimize  # slow to import

        variables = [var for var in self.local.spaces if var in free(term)]

        def at(values: Iterable[float]) -> Point:
            return start | dict(zip(variables, map(mpf, values), strict=True))

        def height(values: Iterable[float]) -> float:
            return float(max(value, 0)) if abs(value := self._value(term, at(values))) < 1e300 else 1e300

        first = [float(start[var]) for var in variables]
        corners = [first, *([one + (m == n) for m, one in enumerate(first)] for n in range(len(first)))]
        options = {"initial_simplex": corners, "xatol": 1e-9, "maxfev": 200 * len(first)}
        return at(minimize(height, first, method="Nelder-Mead", options=options).x) if variables else start

    def _is_in_range(self, point: Point) -> bool:
        ranges = self.local.spaces.items()
        return all(self._value(space.lo, point) < point[var] < self._value(space.hi, point) for var, space in ranges)

    def _placed(self, point: Point, exact: Mapping[sp.Symbol, sp.Expr]) -> Point:
        """The point with its variables next to these exact values."""
        places = {var: self._value(value, {}) for var, value in exact.items() if var in self.local.spaces}
        return point | {var: place + mpf(self._random.uniform(-1, 1)) / 10**9 for var, place in places.items()}

    def _across(self, gap: Gap) -> Measured:
        if gap.term.has(AppliedUndef) or not free(gap.term) <= free(self._density).union(
            self.local.spaces, *(free(entry) for row in self.rows.values() for entry in row.values())
        ):
            return "unknown"
        points = list(self._settings(gap.term))
        readings = [self._along_axes(gap.term, point) for point in points]
        if not points:
            return "unknown"
        if any(readings):
            return _overall([one or "fine" for one in readings if one or not gap.is_switch])
        # No line has met the surface: it may be small, or be only a point, or not be there.
        region = self.local.region
        if len(free(gap.term) & region.spaces.keys()) > 1:
            starts = (self._descended(int(mp.sign(self._value(gap.term, one))) * gap.term, one) for one in points[:3])
            if any(readings := [self._along_axes(gap.term, one) for one in starts if self._is_in_range(one)]):
                return _overall([one or "fine" for one in readings if one or not gap.is_switch])
        sides = [region.violation(kind(gap.term, 0, evaluate=False)) for kind in (sp.Gt, sp.Lt)]
        if None in sides:
            return "fine"
        for side in filter(None, sides):
            values = {symbol: self._value(value, {}) for symbol, value in side.items()}
            readings = [self._along_axes(gap.term, self._placed(point | values, side)) for point in points[:3]]
            if any(readings):
                reading = _overall([one for one in readings if one])
                return reading if gap.is_switch or reading == "fine" or len(side) == len(self.rows) else "for some"
            if gap.term.xreplace(side) == 0 and len(free(gap.term) & self.local.spaces.keys()) > 1:
                return _overall([self._at_point(gap.term, point, values) for point in points])
        return "unknown"

    def _along_axes(self, gap: sp.Expr, point: Point) -> Measured | None:
        """The first fault where lines through the point meet the surface; None if they do not meet it."""
        found, spaces = None, self.local.spaces
        for var in (var for var in spaces if var in free(gap)):
            is_fixed = free(spaces[var]).isdisjoint(spaces)
            lo, hi = (self._value(end, point) for end in spaces[var].args) if is_fixed else (-mp.inf, mp.inf)
            for zero in zeros(lambda at, var=var: self._value(gap, point | {var: at}), lo, hi, point[var]):  # type: ignore[misc]
                reading = self._crossing(gap, point | {var: zero}, var)
                if reading not in (None, "fine"):
                    return reading
                found = found or reading
        return found

    def _at_seam(self, angle: sp.Symbol) -> Measured:
        points = (point | {angle: self._value(self.local.periods[angle].hi, {})} for point in self._settings())
        readings = [self._crossing(angle, point, angle) for point in points]
        return _overall([one for one in readings if one] or ["fine" if readings else "unknown"])

    def _other_member(self, point: Point) -> Point:
        fitted = [symbol for symbol in point if symbol in self._fitted or self.local.twins.depends(symbol)]
        return {symbol: value for symbol, value in self._moved(point, fitted).items() if symbol in fitted}

    def _crossing(self, gap: sp.Expr, point: Point, var: sp.Symbol) -> Measured | None:
        """What is left where the line along a variable crosses the surface; None if the model is 0 on both sides."""
        moves, other = self.local.twins.depends(gap), self._other_member(point)
        sides = [[point | {var: point[var] + way * mpf(10) ** -n} for way in (1, -1)] for n in _DISTANCES]
        masses = [self._mass(side) for side in sides[-1]]
        if not all(mass >= 0 for mass in masses):
            return "unknown"
        if not any(masses):
            return None
        if moves and not all(masses):
            return "moving edge"
        normals = [self._normal(gap, above) for above, _ in sides]
        fluxes = [
            [self._flux(side, normal, None if moves else other) for side in pair]
            for pair, normal in zip(sides, normals, strict=True)
        ]
        if all(masses) and (passes := self._passes(sides, normals, None if moves else other)) is not True:
            return "step" if passes is False else "unknown"
        if not all(mp.isfinite(flux) for pair in fluxes for flux, _ in pair):
            return "unknown"
        jumps = [abs(above - below) for (above, _), (below, _) in fluxes]
        sizes = [max(abs(flux) for flux, _ in pair) for pair in fluxes]
        noise = _NOISE * max(scale for _, scale in fluxes[-1])
        is_bounded = sizes[-1] <= noise or sizes[-1] <= sizes[-2] * mpf("1.1")
        if is_bounded and _vanishes(jumps, noise):
            return "fine"
        return "edge" if not all(masses) else "kink" if mp.almosteq(*masses, rel_eps=1e-3, abs_eps=0) else "step"

    def _passes(self, sides: list[list[Point]], normals: list[Point], other: Point | None) -> bool | None:
        """Whether no step of the model that the parameters change lies where the noise crosses it."""
        steps = []
        for (above, below), normal in zip(sides, normals, strict=True):
            ratio = self._mass(above) / self._mass(below)
            if other is not None:
                ratio *= self._mass(below | other) / (self._mass(above | other) or mp.nan)
            noises = (
                sum(normal.get(var, 0) * v for var, v in self._push(side, normal).items()) for side in (above, below)
            )
            steps.append(abs(mp.log(ratio)) * min(noises) if ratio > 0 else mp.nan)
        return _vanishes(steps, _NOISE**2) if all(map(mp.isfinite, steps)) else None

    def _normal(self, gap: sp.Expr, point: Point) -> Point:
        step, variables = mpf(10) ** -_STEP, [var for var in self.local.spaces if var in free(gap)]
        slopes = [self._value(gap, point | {var: point[var] + step}) - self._value(gap, point) for var in variables]
        length = mp.norm(slopes)
        return {var: slope / length if length else mp.one for var, slope in zip(variables, slopes, strict=True)}

    def _push(self, point: Point, normal: Point) -> Point:
        """The variance times the normal."""
        push, point = {}, self._on_one_turn(point)
        for var, weight in normal.items():
            for other, entry in self.rows.get(var, {}).items():
                push[other] = push.get(other, 0) + weight * self._value(entry, point)
        return push

    def _current(self, point: Point, push: Point) -> mpf:
        if not (length := mp.norm(list(push.values()))):
            return mp.zero
        step = mpf(10) ** -_STEP / length
        ahead, behind = (self._mass(point | {v: point[v] + way * step * push[v] for v in push}) for way in (1, -1))
        return mp.log(ahead / behind) / (2 * step) if ahead > 0 and behind > 0 else mp.nan

    def _flux(self, point: Point, normal: Point, other: Point | None) -> tuple[mpf, mpf]:
        """The flux, and the size against which it is rounded.

        Without an ``other`` member the surface moves with the parameters, so the data are not near it in any special
        way, and the current itself counts.
        """
        if (mass := self._mass(point)) == 0:
            return mp.zero, mp.zero
        push = self._push(point, normal)
        current = self._current(point, push)
        scale = abs(current) + mp.norm(list(push.values()))
        if other is None:
            return current, scale
        return mass * (self._current(point | other, push) - current), mass * scale

    def _at_point(self, gap: sp.Expr, point: Point, place: Point) -> Measured:
        """Where the gap only touches 0 in several variables, the flux through a small circle has to vanish."""
        moves = self.local.twins.depends(gap)
        centre = point | {symbol: value for symbol, value in place.items() if symbol in free(gap)}
        normal = {var: mpf(self._random.uniform(0.3, 1)) for var in self.local.spaces if var in free(gap)}
        other, totals = None if moves else self._other_member(centre), []
        for n in _DISTANCES:
            near = centre | {var: centre[var] + slope * mpf(10) ** -n for var, slope in normal.items()}
            totals.append([abs(part) * mpf(10) ** -n for part in self._flux(near, normal, other)])
        return "fine" if _vanishes([flux for flux, _ in totals], _NOISE * totals[-1][1]) else "for some"

    def _at_end(self, var: sp.Symbol, end: sp.Expr) -> Measured:
        readings: list[Measured] = []
        way = 1 if end == self.local.spaces[var].lo else -1
        for point in self._settings():
            other, place = self._other_member(point), self._value(end, point)
            near = [place + way * mpf(10) ** -n if mp.isfinite(place) else -way * mpf(10) ** n for n in _DISTANCES]
            if end.is_infinite and not _vanishes([abs(at) * self._mass(point | {var: at}) for at in near], mp.zero):
                continue  # its mass is infinite, so it is no member
            fluxes = [self._flux(point | {var: at}, {var: mp.one}, other) for at in near]
            if all(mp.isfinite(flux) for flux, _ in fluxes):
                readings.append("fine" if _vanishes([abs(f) for f, _ in fluxes], _NOISE * fluxes[-1][1]) else "edge")
            else:
                readings.append("unknown")
        return _overall(readings or ["unknown"])


def _margin(condition: sp.Basic) -> sp.Expr:
    """A term that is negative only where the inequalities of a condition hold."""
    condition = sp.to_nnf(condition, simplify=False)
    if isinstance(condition, sp.And | sp.Or):
        return (sp.Max if isinstance(condition, sp.And) else sp.Min)(*map(_margin, condition.args), evaluate=False)
    return condition.lts - condition.gts if isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge) else sp.S.NegativeOne


def _vanishes(sizes: list[mpf], noise: mpf) -> bool:
    """Whether sizes, taken ever closer to the surface, fall like a power of the distance."""
    return sizes[2] <= noise or (sizes[1] <= sizes[0] / 2 and sizes[2] <= sizes[1] / 2)


def _overall(readings: list[Measured]) -> Measured:
    """A fault stands only if every member that was tried has one."""
    kinds = set(readings)
    if kinds == {"fine"} or "unknown" in kinds:
        return "fine" if kinds == {"fine"} else "unknown"
    return "for some" if kinds & {"fine", "for some"} else readings[0]
