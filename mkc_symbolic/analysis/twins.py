"""The translation between a user's symbols and real symbols of our own."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ..errors import InputError
from ..notation import whole_array
from ..notation.sums import body_and_limit
from ..supports import Supports, outermost_first, space_of
from ..supports.queries import assumptions_of
from ..symbols import unknowns
from ..terms import Binder, MeasureSpace, free, from_sympy
from .context import typed
from .forms.sums import SumAsWritten, as_written, unbound, unused_index

_WRITTEN_OUT = 10_000  # a Sum or Product of no more terms than this is written out


class Twins:
    """Our real symbol for each of the user's, which no symbol of a lemma can equal; and the way back."""

    def __init__(
        self, parameters: Iterable[sp.Expr], energies: Iterable[sp.Expr], fixed: Supports | None = None
    ) -> None:
        self.parameters, self.energies = set(parameters), set(energies)
        self.fixed = dict(fixed or {})  # the data that stand still, such as covariates: constants of known range
        self._ours: dict[Any, Any] = {}
        self._theirs: dict[Any, Any] = {}
        self._constants: dict[Any, Any] = {}
        self._indices: dict[sp.Dummy, sp.Symbol] = {}  # of the long sums, which stay sums
        self._fitted: set[sp.Expr] = set()
        self._trained: set[UndefinedFunction] = set()

    def fork(self, fixed: Supports | None = None) -> "Twins":
        """For a second model, whose variables get twins of their own."""
        other = copy(self)
        other._ours, other.fixed = dict(self._ours), {**self.fixed, **(fixed or {})}
        return other

    def declare(self, original: sp.Basic, twin: sp.Basic, is_fitted: bool = False) -> sp.Basic:
        self._ours[original], self._theirs[twin] = twin, original
        if is_fitted:
            (self._trained if isinstance(twin, UndefinedFunction) else self._fitted).add(twin)
        return twin

    def unknown(self, name: str) -> sp.Dummy:
        """A positive quantity that may depend on the parameters, so that it is never dropped as a constant."""
        self._fitted.add(twin := sp.Dummy(name, positive=True))
        return twin

    def is_fitted(self, original: sp.Basic) -> bool:
        """Whether a term of the user's holds a parameter or an undefined energy."""
        found = unknowns(original)
        found |= {entry.base for entry in found if isinstance(entry, sp.Indexed)} | set(map(whole_array, found))
        calls = {call.func for call in original.atoms(AppliedUndef)}
        return bool(found & self.parameters or calls & self.energies)

    def depends(self, term: sp.Basic) -> bool:
        """Whether a term of ours does."""
        if not self._fitted.isdisjoint(free(term)):
            return True
        return bool(self._trained) and any(call.func in self._trained for call in term.atoms(AppliedUndef))

    def inward(self, term: sp.Basic) -> sp.Basic:
        if term in self._ours:
            return self._ours[term]
        if isinstance(term, sp.Indexed):
            return self._entry(term)
        if term.is_Symbol or isinstance(term, sp.IndexedBase):
            return self.opaque(term)
        if isinstance(term, sp.Sum | sp.Product) and term.has(sp.Indexed) and not _is_short(term):
            return self._long_fold(term)
        if isinstance(term, sp.Sum | sp.Product | sp.Integral):
            return self.inward(_held(term))
        if isinstance(term, Binder):
            inner = self._ours.setdefault(var := sp.Dummy(term.var.name, real=True), var)
            return term._bind(self.inward(term.at(inner)), inner, *map(self.inward, term.outside))
        if isinstance(term, AppliedUndef):
            return self._function(term.func)(*map(self.inward, term.args))
        return term.func(*map(self.inward, term.args)) if term.args else term

    def _entry(self, entry: sp.Indexed) -> sp.Expr:
        """An entry is one symbol, unless its index varies: then the array is a function of the index."""
        array, *indices = entry.args
        indices = [self.inward(index) for index in indices]
        if all(self._constants.get(self._theirs.get(symbol)) == symbol for index in indices for symbol in free(index)):
            return self.opaque(entry)
        key = array, len(indices)
        if key not in self._constants:
            twin = self._constants[key] = sp.Function(str(array), real=True, _twin=sp.Dummy())
            self._theirs[twin] = lambda *at: array[at]
            if any(whole_array(array) in (one, *one.args[:1]) for one in self.parameters):
                self._trained.add(twin)
        return self._constants[key](*indices)

    def _long_fold(self, fold: sp.Sum | sp.Product) -> sp.Expr:
        body, (index, *ends) = body_and_limit(fold)
        ours = self._constants.setdefault((index,), sp.Dummy(index.name, integer=True))
        self._ours[ours], self._indices[ours] = ours, self._indices.get(index, index)
        body = as_written(body).xreplace({index: ours})
        kind = SumAsWritten if isinstance(fold, sp.Sum) else sp.Product
        return kind(self.inward(body), (ours, *map(self.inward, ends)))

    def opaque(self, term: sp.Basic) -> sp.Dummy:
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
        if (support := self.fixed.get(term, self.fixed.get(getattr(term, "base", None)))) is not None:
            facts |= assumptions_of(support)
        twin = self._constants[term] = sp.Dummy(term.name if term.is_Symbol else str(term), real=True, **facts)
        return self.declare(term, twin, self.is_fitted(term))

    def hide_constants(self, term: sp.Basic, variables: Iterable[sp.Symbol]) -> None:
        """One symbol for each sum or guarded term that these variables are not in."""
        if isinstance(term, sp.Sum | sp.Product | sp.Piecewise) and term.free_symbols.isdisjoint(variables):
            self.opaque(term)
        elif not isinstance(term, sp.Sum | sp.Product):
            for part in term.args:
                self.hide_constants(part, variables)

    def count_as(self, function: UndefinedFunction, call: sp.Expr) -> None:
        """A new function stands for a call of the user's, and is trained if that is."""
        if call.func in self.energies:
            self.energies.add(function)

    def _function(self, function: UndefinedFunction) -> UndefinedFunction:
        if function not in self._constants:
            twin = self._constants[function] = sp.Function(function.__name__, real=True, _twin=sp.Dummy())
            self.declare(function, twin, function in self.energies)
        return self._constants[function]

    def outward_point(self, point: Mapping[sp.Expr, sp.Expr]) -> dict[sp.Expr, sp.Expr]:
        return {self.outward(symbol): value for symbol, value in point.items()}

    def outward(self, term: sp.Basic) -> sp.Basic:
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


def _renamed_calls(term: sp.Basic, functions: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    if not term.has(AppliedUndef):
        return term
    parts = [_renamed_calls(part, functions) for part in term.args]
    return functions.get(term.func, term.func)(*parts) if isinstance(term, AppliedUndef) else term.func(*parts)


def _is_short(fold: sp.Sum | sp.Product) -> bool:
    _, first, last = fold.limits[-1]
    return (last - first).is_Integer and last - first < _WRITTEN_OUT


def _held(term: sp.Basic) -> sp.Expr:
    """A short Sum or Product written out, and any other as an integral of ours."""
    *inner, (index, *ends) = term.limits
    if not isinstance(term, sp.Integral) and _is_short(term):
        body = term.func(term.function, *inner) if inner else term.function
        terms = (body.xreplace({index: ends[0] + n}) for n in range(ends[1] - ends[0] + 1))
        return (sp.Add if isinstance(term, sp.Sum) else sp.Mul)(*terms)
    if isinstance(term, sp.Product):
        return sp.exp(from_sympy(sp.Sum(sp.log(term.function), *term.limits)))
    return from_sympy(term)


def declared(supports: Supports, twins: Twins) -> dict[sp.Symbol, MeasureSpace]:
    """Give each variable a twin with the assumptions of its support. Returns their spaces, outermost first."""
    spaces = {}
    for var in outermost_first(supports):
        space = twins.inward(space_of(supports[var]))
        spaces[twins.declare(var, typed(str(var), space, sp.Dummy))] = space
    return spaces
