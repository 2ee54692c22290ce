"""A model as a derivation sees it: in real symbols of our own, and cut into factors, so that a loss can be local."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from ..densities import Density
from ..densities.declaration import unknowns
from ..densities.supports import Circle, outermost_first, space_of
from ..errors import InputError
from ..terms import Binder, MeasureSpace, Points, free, from_sympy
from .branches import narrower
from .forms import spread
from .region import Region, cases, conjuncts, guarded, member, typed
from .sums import SumAsWritten, as_written, unbound, unused_index

_WRITTEN_OUT = 10_000  # a Sum or Product of no more terms than this is written out
_PROBED_STATES = 24  # of a large discrete space, at which a factor is tested for a zero


class Twins:
    """Our real symbol for each of the user's, which no symbol of a lemma can equal; and the way back."""

    def __init__(self, parameters: Iterable[Any], energies: Iterable[Any]) -> None:
        self.parameters, self.energies = set(parameters), set(energies)
        self._ours: dict[Any, Any] = {}
        self._theirs: dict[Any, Any] = {}
        self._constants: dict[Any, Any] = {}
        self._indices: dict[sp.Dummy, sp.Symbol] = {}  # of the long sums, which stay sums
        self._fitted: set[Any] = set()
        self._trained: set[UndefinedFunction] = set()

    def fork(self) -> "Twins":
        """For a second model, whose variables get twins of their own."""
        other = copy(self)
        other._ours = dict(self._ours)
        return other

    def declare(self, original: Any, twin: Any, is_fitted: bool = False) -> Any:
        self._ours[original], self._theirs[twin] = twin, original
        if is_fitted:
            (self._trained if isinstance(twin, UndefinedFunction) else self._fitted).add(twin)
        return twin

    def unknown(self, name: str) -> Any:
        """A positive quantity that may depend on the parameters, so that it is never dropped as a constant."""
        self._fitted.add(twin := sp.Dummy(name, positive=True))
        return twin

    def is_fitted(self, original: Any) -> bool:
        """Whether a term of the user's holds a parameter or an undefined energy."""
        found = unknowns(original)
        found |= {entry.base for entry in found if isinstance(entry, sp.Indexed)}
        calls = {call.func for call in original.atoms(AppliedUndef)}
        return bool(found & self.parameters or calls & self.energies or original.atoms(MatrixElement) & self.parameters)

    def depends(self, term: Any) -> bool:
        """Whether a term of ours does."""
        if not self._fitted.isdisjoint(free(term)):
            return True
        return bool(self._trained) and any(call.func in self._trained for call in term.atoms(AppliedUndef))

    def inward(self, term: Any) -> Any:
        if term in self._ours:
            return self._ours[term]
        if isinstance(term, sp.Indexed | MatrixElement):
            return self._entry(term)
        if term.is_Symbol:
            return self.opaque(term)
        if isinstance(term, sp.Sum | sp.Product) and term.has(sp.Indexed, MatrixElement) and not _is_short(term):
            return self._long_fold(term)
        if isinstance(term, sp.Sum | sp.Product | sp.Integral):
            return self.inward(_held(term))
        if isinstance(term, Binder):
            inner = self._ours.setdefault(var := sp.Dummy(term.var.name, real=True), var)
            return term._bind(self.inward(term.at(inner)), inner, *map(self.inward, term.outside))
        if isinstance(term, AppliedUndef):
            return self._function(term.func)(*map(self.inward, term.args))
        return term.func(*map(self.inward, term.args)) if term.args else term

    def _entry(self, entry: sp.Indexed | MatrixElement) -> sp.Expr:
        """An entry is one symbol, unless its index varies: then the array is a function of the index."""
        array, *indices = entry.args
        indices = [self.inward(index) for index in indices]
        if all(self._constants.get(self._theirs.get(symbol)) == symbol for index in indices for symbol in free(index)):
            return self.opaque(entry)
        key = array, len(indices)
        if key not in self._constants:
            twin = self._constants[key] = sp.Function(str(array), real=True, _twin=sp.Dummy())
            self._theirs[twin] = lambda *at: array[at]
            if any(one == array or array in one.args[:1] for one in self.parameters):
                self._trained.add(twin)
        return self._constants[key](*indices)

    def _long_fold(self, fold: sp.Sum | sp.Product) -> sp.Expr:
        *inner, (index, *ends) = fold.limits
        ours = self._constants.setdefault((index,), sp.Dummy(index.name, integer=True))
        self._ours[ours], self._indices[ours] = ours, self._indices.get(index, index)
        body = as_written(fold.func(fold.function, *inner) if inner else fold.function).xreplace({index: ours})
        kind = SumAsWritten if isinstance(fold, sp.Sum) else sp.Product
        return kind(self.inward(body), (ours, *map(self.inward, ends)))

    def opaque(self, term: Any) -> Any:
        """One real symbol for the whole of a term."""
        if term in self._constants:
            return self.declare(term, self._constants[term])
        if term.is_real is False:
            raise InputError(f"{term} is declared not to be real, but variables and parameters must be real")
        facts = {
            name: True
            for name in ("positive", "negative", "nonnegative", "nonpositive", "nonzero", "integer")
            if getattr(term, f"is_{name}", None)
        }
        twin = self._constants[term] = sp.Dummy(term.name if term.is_Symbol else str(term), real=True, **facts)
        return self.declare(term, twin, self.is_fitted(term))

    def hide_constants(self, term: Any, variables: Any) -> None:
        """One symbol for each sum or guarded term that these variables are not in."""
        if isinstance(term, sp.Sum | sp.Product | sp.Piecewise) and term.free_symbols.isdisjoint(variables):
            self.opaque(term)
        elif not isinstance(term, sp.Sum | sp.Product):
            for part in term.args:
                self.hide_constants(part, variables)

    def count_as(self, function: Any, call: Any) -> None:
        """A new function stands for a call of the user's, and is trained if that is."""
        if call.func in self.energies:
            self.energies.add(function)

    def _function(self, function: Any) -> Any:
        if function not in self._constants:
            twin = self._constants[function] = sp.Function(function.__name__, real=True, _twin=sp.Dummy())
            self.declare(function, twin, function in self.energies)
        return self._constants[function]

    def outward_point(self, point: Mapping[Any, Any]) -> dict[Any, Any]:
        return {self.outward(symbol): value for symbol, value in point.items()}

    def outward(self, term: Any) -> Any:
        term = term.xreplace({symbol: self._theirs[symbol] for symbol in free(term) if symbol in self._theirs})
        if any(call.func in self._theirs for call in term.atoms(AppliedUndef)):
            term = _renamed_calls(term, self._theirs)
        if self._indices and (bound := term.atoms(sp.Dummy) & self._indices.keys()):
            outside, taken = ({one.name for one in symbols} for symbols in (unbound(term), term.atoms(sp.Symbol)))
            rule = {}
            for index in sp.ordered(bound):
                rule[index] = unused_index(taken) if index.name in outside else self._indices[index]
                taken.add(rule[index].name)
            term = term.xreplace(rule)
        return term


def _renamed_calls(term: Any, functions: Mapping[Any, Any]) -> Any:
    if not term.has(AppliedUndef):
        return term
    parts = [_renamed_calls(part, functions) for part in term.args]
    return functions.get(term.func, term.func)(*parts) if isinstance(term, AppliedUndef) else term.func(*parts)


def _is_short(fold: Any) -> bool:
    _, first, last = fold.limits[-1]
    return (last - first).is_Integer and last - first < _WRITTEN_OUT


def _held(term: Any) -> Any:
    """A short Sum or Product written out, and any other as an integral of ours."""
    *inner, (index, *ends) = term.limits
    if not isinstance(term, sp.Integral) and _is_short(term):
        body = term.func(term.function, *inner) if inner else term.function
        terms = (body.xreplace({index: ends[0] + n}) for n in range(ends[1] - ends[0] + 1))
        return (sp.Add if isinstance(term, sp.Sum) else sp.Mul)(*terms)
    if isinstance(term, sp.Product):
        return sp.exp(from_sympy(sp.Sum(sp.log(term.function), *term.limits)))
    return from_sympy(term)


def _may_vanish(factor: sp.Expr, region: Region) -> bool:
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
class Problem:
    """``density`` is positive where the variables are in their ``spaces`` and ``alive`` holds."""

    density: Any
    spaces: dict[Any, Any]
    where: tuple[Any, ...]
    twins: Twins
    circles: frozenset[Any] = frozenset()
    normalized: bool = False

    @staticmethod
    def of(model: Density, twins: Twins) -> "Problem":
        spaces = declared(model.supports, twins)
        circles = frozenset(twins.inward(var) for var, support in model.supports.items() if support is Circle)
        density = twins.inward(model.expr) if model._table is None else _table(model, twins)
        where = conjuncts(twins.inward(model.where))
        return Problem(density, spaces, where, twins, circles, model.normalized)._trimmed()

    def _trimmed(self) -> "Problem":
        """With each bound that the formula puts on one variable moved into that variable's range."""
        spaces = dict(self.spaces)
        for test in conjuncts(self.alive):
            moving = list(free(test) & spaces.keys())
            if len(moving) == 1 and moving[0] not in self.circles:
                spaces[moving[0]] = (
                    narrower(spaces[moving[0]], moving[0], test, Region(spaces, self.where)) or spaces[moving[0]]
                )
        if spaces == self.spaces:
            return self
        return replace(self, spaces=spaces, density=Region(spaces, self.where).settled(self.density))

    @cached_property
    def alive(self) -> Any:
        """Where the formula is not 0, as far as its cases and its factors show."""
        tests, region = [], Region(self.spaces)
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
        return sp.And(*tests)

    @cached_property
    def region(self) -> Region:
        return Region(self.spaces, self.where).given(self.alive)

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

    def around(self, moved: Iterable[Any], *terms: Any) -> "Problem":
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


def declared(supports: Mapping[Any, Any], twins: Twins) -> dict[Any, Any]:
    """Give each variable a twin with the assumptions of its support. Returns their spaces, outermost first."""
    spaces = {}
    for var in outermost_first(supports):
        space = twins.inward(space_of(supports[var]))
        spaces[twins.declare(var, typed(str(var), space, sp.Dummy))] = space
    return spaces


def _table(model: Density, twins: Twins) -> Any:
    assert model._table is not None
    point = tuple(map(twins.inward, model.variables))
    rows = [
        (twins.inward(mass), sp.And(*map(sp.Eq, point, state))) for state, mass in model._table.items() if mass != 0
    ]
    return sp.Piecewise(*rows, (0, True))
