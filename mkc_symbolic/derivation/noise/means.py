"""Integrals and means over whole vectors, whose entries are never listed."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.printer import Printer

from ...analysis.context import held
from ...analysis.forms.sums import as_written
from ...densities import Density, Kernel
from ...errors import InputError
from ...notation import entries_of, in_indices, in_matrices, matrix_of
from ...supports import Support, as_support, outermost_first, space_of, vector_lengths
from ...supports.support import Scalar
from ...symbols import unrolled
from ...terms import Coord, Int, MeasureSpace, free
from ...terms.binder import argument, fresh
from ...terms.printing import Style, latex, text
from ..model import ModelSpec
from .matrices import OfMatrix


class Domain(MeasureSpace):
    """(support, the number of a vector's first entry, whether it was declared as a matrix)."""

    typed: sp.Basic = argument(0)
    first: sp.Expr = argument(1)

    @staticmethod
    def of(support: sp.Basic, first: int = 1) -> "Domain":
        return Domain(support, first, False)

    @property
    def support(self) -> Support:
        return as_support(self.typed)

    @property
    def entry(self) -> Scalar:
        return self.support.entry

    @property
    def length(self) -> sp.Expr | None:
        """None for a number."""
        return next(iter(self.support.shape), None)

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        return self.first, self.first + self.length - 1

    def with_support(self, support: sp.Basic) -> "Domain":
        return Domain(support, *self.args[1:])

    def new_variable(self, name: str) -> sp.Expr:
        return sp.Dummy(name, real=True) if self.length is None else sp.IndexedBase(sp.Dummy(name, real=True))

    def _shown(self, printer: Printer) -> str:
        style = printer if isinstance(printer, Style) else None
        write = style._print if style else text
        if not self.support.is_product:
            return write(self.typed)
        one = write(self.entry.space)
        if self.length is None:
            return one
        return style.fill("{#1}^{#2}", "#1^#2", one, self.length) if style else f"{one}^{text(self.length)}"

    _sympystr = _latex = _shown


Variables = Mapping[sp.Expr, Domain]


def domains_of(law: Density | Kernel, supports: Mapping[sp.Expr, sp.Basic]) -> dict[sp.Expr, Domain]:
    """For some of the law's variables, each of which counts as the law's formula has it."""
    vectors = vector_lengths(supports)
    quantities = ModelSpec.of(law, ()).quantities if vectors else {}  # type: ignore[arg-type]
    return {
        x: Domain(support, quantities[x].origin[0] if x in vectors else 1, matrix_of(x) is not None)
        for x, support in supports.items()
    }


def holds(term: sp.Basic, variables: Iterable[sp.Expr]) -> bool:
    """Whether one of these symbols, entries or vectors is free in it."""
    return not free(term).isdisjoint(x.label if isinstance(x, sp.IndexedBase) else x for x in variables)


def entries_in(term: sp.Basic, vector: sp.Basic) -> list[sp.Indexed]:
    return [entry for entry in sp.ordered(term.atoms(sp.Indexed)) if entry.base == vector]


def shifts_of(names: Mapping[sp.Expr, sp.Expr], old: Variables, new: Variables) -> dict[sp.Expr, sp.Expr]:
    """For ``moved``, where a vector and the one that takes its place may count from different numbers."""
    return {x: new[y].first - old[x].first for x, y in names.items() if old[x].length is not None}


def moved(term: sp.Basic, names: Mapping[sp.Expr, sp.Expr], shifts: Mapping[sp.Expr, sp.Expr]) -> sp.Basic:
    """With new variables for old ones. ``shifts`` has what is added to the indices of a vector."""
    rule = dict(names)
    for old, shift in shifts.items():
        rule |= {entry: names[old][entry.indices[0] + shift] for entry in entries_in(term, old)}
    return term.xreplace(rule)


class BoundEntry(Coord):
    """An entry of the variable of a ``WholeIntegral``, counted from 1."""

    _diff_wrt = True


class Weighted(sp.Expr):
    """(the logarithm of a density of mass 1, a value): their product, whose integral is the mean of that value."""

    is_commutative = True

    def product(self) -> sp.Expr:
        return sp.exp(self.args[0]) * self.args[1]


class WholeIntegral(Int):
    """An integral or a sum over a ``Domain``. ``doit`` writes it in coordinates, if its length is a number."""

    def opened(
        self, make: Callable[[Domain, str], sp.Expr] = Domain.new_variable
    ) -> tuple[dict[sp.Expr, Domain], sp.Expr]:
        """The variables of the integrals that are nested here, outermost first, and the integrand in those."""
        variables, term = {}, self
        while isinstance(term, WholeIntegral):
            domain, var = term.space, term.var
            variables[new := make(domain, var.name)] = domain
            entries = (one for one in term.body.atoms(BoundEntry) if one.args[0] == var)
            term = term.body.xreplace({var: new} | {one: new[one.args[1] - 1 + domain.first] for one in entries})
        return variables, term

    def doit(self, **hints: Any) -> sp.Expr:
        variables, body = self.opened()
        if not all(domain.length is None or domain.length.is_Integer for domain in variables.values()):
            return self
        body = body.product() if isinstance(body, Weighted) else body
        body, supports = in_coordinates(unrolled(written_out(body)), variables)
        names = {x: sp.Dummy(str(x).lstrip("_"), real=True) for x in supports}
        frames = [(names[x], space_of(supports[x]).xreplace(names)) for x in outermost_first(supports)]
        return held(body.xreplace(names), frames)

    def _shown(self, printer: Printer) -> str:
        if not isinstance(printer, Style):
            return latex(self) if printer.printmethod == "_latex" else Int._sympystr(self, printer)
        variables, body = self.opened(_as_declared)
        body = body.product() if isinstance(body, Weighted) else body
        body = body.xreplace({one: sp.Symbol(str(one)) for one in body.atoms(OfMatrix)})
        with suppress(InputError):
            body = in_matrices(in_indices(body, "an integral"))
        printed = printer.operand(body)
        for var, domain in reversed(variables.items()):
            is_sum = domain.entry.space.is_counting
            forms = (r"\sum_{#2 \in #3} #1", "Σ_{#2 ∈ #3} #1") if is_sum else (r"\int_{#3} #1 \,d#2", "∫_{#3} #1 d#2")
            printed = printer.fill(*forms, printed, printer.name(var.name), domain)
        return printed

    _sympystr = _latex = _shown


def _as_declared(domain: Domain, name: str) -> sp.Expr:
    if domain.length is None:
        return sp.Symbol(name, real=True)
    return entries_of(sp.MatrixSymbol(name, domain.length, 1)) if domain.args[2] else sp.IndexedBase(name)


def integral_over(variables: Variables, body: sp.Expr, taken: Iterable[sp.Basic] = ()) -> sp.Expr:
    """Each variable gets a prime if its name is one of those ``taken``."""
    body, order = as_written(body), outermost_first({x: domain.typed for x, domain in variables.items()})
    for old in reversed(order):
        domain, own = variables[old], getattr(old, "label", old)
        others = [*taken, *(free(body) - {own}), *(total.var for total in body.atoms(WholeIntegral))]
        var = fresh(str(old).lstrip("_"), others)
        entries = {entry: BoundEntry(var, entry.indices[0] - domain.first + 1) for entry in entries_in(body, old)}
        body = WholeIntegral(body.xreplace({old: var} | entries), var, domain)
    return body


def mean_under(variables: Variables, log_density: sp.Expr, value: sp.Expr, taken: Iterable[sp.Basic] = ()) -> sp.Expr:
    return integral_over(variables, Weighted(log_density, value), taken)


def written_out(term: sp.Basic) -> sp.Basic:
    """With each integral over vectors of known length as plain integrals over their coordinates."""
    if not term.has(WholeIntegral):
        return term
    return term.doit() if isinstance(term, WholeIntegral) else term.func(*map(written_out, term.args))


def in_coordinates(term: sp.Expr, variables: Variables) -> tuple[sp.Expr, dict[sp.Expr, sp.Basic]]:
    """A term whose sums are written out, times the density of the measure; and the supports of its coordinates."""
    supports = {}
    for vector, domain in variables.items():
        if domain.length is None:
            supports[vector] = domain.typed
            continue
        entries = [vector[domain.first + k] for k in range(domain.length)]
        calls = [call for call in term.atoms(AppliedUndef) if vector in call.args]
        rule = {f: f.func(*(part for a in f.args for part in (entries if a == vector else [a]))) for f in calls}
        chart = domain.support.chart(entries)
        term = term.xreplace(rule).xreplace(chart.dependent) * chart.weight
        supports.update(chart.coordinates)
    return term, supports
