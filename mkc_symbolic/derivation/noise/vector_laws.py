"""The law of one vector, given all else: entry by entry, each entry after the last, Gaussian, or on a surface."""

from contextlib import suppress
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.forms.index_sums import in_plain_ranges
from ...analysis.forms.sums import SumAsWritten
from ...supports import Tie
from ...terms import Line, Steps, free
from ..model import extremes
from .entry_laws import EntryLaw, FormulaLaw, NormalLaw, Undrawable, degree, entry_law
from .logarithm import terms_of_sum
from .matrices import OfMatrix
from .means import Domain, entries_in, holds

ZERO = sp.S.Zero


class _Linked(Exception):
    """A term holds two entries at once."""


def summed(body: sp.Expr, index: sp.Symbol, domain: Domain) -> sp.Expr:
    return SumAsWritten(body, (index, *domain.ends)) if index in free(body) else domain.length * body


@dataclass(frozen=True)
class ByEntries:
    """The law of entry ``index``. In a sweep it reads the entries before it."""

    index: sp.Symbol
    law: EntryLaw
    constant: sp.Expr  # the terms of an entry that its law leaves out
    is_sweep: bool = False

    @property
    def log_mass_of_entry(self) -> sp.Expr:
        return self.law.log_mass + self.constant


@dataclass(frozen=True)
class JointNormal:
    vector: sp.IndexedBase
    domain: Domain
    log_weight: sp.Expr

    @property
    def log_mass(self) -> sp.Expr:
        array, scale = self.quadratic_form
        determinant = OfMatrix.of("log_determinant", OfMatrix.of("symmetric_part", array))
        return (self.domain.length * sp.log(-sp.pi / scale) - determinant) / 2

    @property
    def quadratic_form(self) -> tuple[sp.IndexedBase, sp.Expr]:
        """A and c, if the weight is exp(c (x - m)ᵀ A (x - m))."""
        limits, factors = _flattened(self.log_weight)
        own, rest = sp.sift(factors, lambda factor: holds(factor, [self.vector]), binary=True)
        indices = [limit[0] for limit in limits]
        arrays, scales = sp.sift(rest, lambda factor: holds(factor, indices), binary=True)
        if len(limits) == len(own) == 2 and len(arrays) == 1 and all(one[1:] == self.domain.ends for one in limits):
            (array,), gaps = arrays, {}
            for factor in own:
                read = [index for index in indices if holds(factor, [index])]
                if len(read) == 1 and (slope := factor.diff(self.vector[read[0]])).is_number and slope != 0:
                    gaps[read[0]] = sp.expand_mul(factor / slope).xreplace({read[0]: indices[0]})
                    scales.append(slope)
            is_square = len(gaps) == 2 and len(set(gaps.values())) == 1
            is_square = is_square and not holds(gaps[indices[0]] - self.vector[indices[0]], [self.vector])
            if is_square and isinstance(array, sp.Indexed) and set(array.indices) == set(indices):
                return array.base, sp.Mul(*scales)
        raise Undrawable("the mass of a Gaussian is found if its exponent is (x - m)ᵀ P (x - m), for one array P")


def _flattened(term: sp.Expr) -> tuple[list[sp.Tuple], list[sp.Expr]]:
    """The limits and the factors of a product under sums."""
    if isinstance(term, sp.Sum):
        limits, factors = _flattened(term.function)
        return [*limits, *term.limits], factors
    if not term.is_Mul:
        return [], [term]
    parts = [_flattened(part) for part in term.args]
    return [one for limits, _ in parts for one in limits], [one for _, factors in parts for one in factors]


@dataclass(frozen=True)
class OnSurface:
    """Independent entries, scaled so that their powers sum to 1."""

    entries: ByEntries
    tie: Tie
    log_mass: sp.Expr


VectorLaw = ByEntries | JointNormal | OnSurface


def vector_law(log_weight: sp.Expr, vector: sp.IndexedBase, domain: Domain) -> tuple[VectorLaw, sp.Expr]:
    """The law, and terms free of the vector that it leaves out."""
    if any(vector in call.args for call in log_weight.atoms(AppliedUndef)):
        raise Undrawable("it holds an undefined function of the vector")
    index, value = sp.Dummy("i", integer=True), sp.Dummy("s", real=True)
    log_weight = in_plain_ranges(log_weight)
    with suppress(_Linked):
        site, rest = _Splitter(vector, domain, index, value)(log_weight)
        if domain.support.tie is not None:
            return _on_surface(site, index, value, domain), rest
        return ByEntries(index, *entry_law(site, value, domain.entry.typed)), rest
    if domain.support.is_product:
        if domain.entry.space == Line and degree(log_weight, vector) == 2:
            return JointNormal(vector, domain, log_weight), ZERO
        if (site := _of_a_sweep(log_weight, vector, domain, index)) is not None:
            law = entry_law(site.xreplace({vector[index]: value}), value, domain.entry.typed)
            return ByEntries(index, *law, is_sweep=True), ZERO
    raise Undrawable("the entries of its vector are neither independent, nor Gaussian, nor drawn one after another")


@dataclass(frozen=True)
class _Splitter:
    """Writes a term as the sum over ``index`` of a term in that entry's ``value``, and a rest."""

    vector: sp.IndexedBase
    domain: Domain
    index: sp.Symbol
    value: sp.Symbol

    def __call__(self, term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        entries = entries_in(term, self.vector)
        if not entries:
            return ZERO, term
        if term.is_Add:
            sites, rests = zip(*map(self, term.args), strict=True)
            return sp.Add(*sites), sp.Add(*rests)
        if term.is_Mul:
            own, others = sp.sift(term.args, lambda factor: holds(factor, [self.vector]), binary=True)
            if len(own) == 1:
                site, rest = self(own[0])
                return sp.Mul(*others) * site, sp.Mul(*others) * rest
        if isinstance(term, sp.Sum):
            return self._of_sum(term, entries)
        inner = {index for fold in term.atoms(sp.Sum, sp.Product) for index in fold.variables}
        if len(entries) > 1 or holds(entries[0].indices[0], inner):
            raise _Linked
        at = sp.Eq(self.index, entries[0].indices[0])
        return sp.Piecewise((term.xreplace({entries[0]: self.value}), at), (0, True)), ZERO

    def _of_sum(self, total: sp.Sum, entries: list[sp.Indexed]) -> tuple[sp.Expr, sp.Expr]:
        ((j, lo, hi),), body = total.limits, total.function
        is_rebound = any(j in fold.variables for fold in body.atoms(sp.Sum, sp.Product))
        if len(entries) > 1 or is_rebound or not (shift := entries[0].indices[0] - j).is_Integer:
            site, rest = self(body)
            return SumAsWritten(site, (j, lo, hi)), SumAsWritten(rest, (j, lo, hi))
        site, (first, last) = body.xreplace({entries[0]: self.value, j: self.index - shift}), self.domain.ends
        inside = [self.index >= lo + shift] * (lo + shift != first) + [self.index <= hi + shift] * (hi + shift != last)
        return sp.Piecewise((site, sp.And(*inside)), (0, True)) if inside else site, ZERO


def at_entry(term: sp.Expr, index: sp.Symbol, domain: Domain) -> sp.Expr | None:
    """The summand at that entry, if the term is a multiple of a sum with one term for each."""
    totals, others = sp.sift(sp.Mul.make_args(term), lambda factor: isinstance(factor, sp.Sum), binary=True)
    if len(totals) != 1:
        return None
    ((j, lo, hi),) = totals[0].limits
    if hi - lo + 1 != domain.length:
        return None
    return sp.Mul(*others) * totals[0].function.xreplace({j: index - domain.first + lo})


def _of_a_sweep(log_weight: sp.Expr, vector: sp.IndexedBase, domain: Domain, index: sp.Symbol) -> sp.Expr | None:
    sites = [at_entry(term, index, domain) for term in terms_of_sum(log_weight)]
    if None in sites:
        return None

    def reads_back(term: sp.Basic, ranges: dict[sp.Basic, Steps]) -> bool:
        if isinstance(term, sp.Indexed) and term.base == vector:
            gaps = extremes(term.indices[0] - index, ranges, 1)
            return term.indices[0] == index or all(sp.expand(gap).is_negative for gap in gaps)
        if isinstance(term, sp.Sum | sp.Product):
            ranges = ranges | {j: Steps(lo, hi) for j, lo, hi in reversed(term.limits)}
        return all(reads_back(part, ranges) for part in term.args)

    return sp.Add(*sites) if reads_back(sp.Add(*sites), {}) else None


def _on_surface(site: sp.Expr, index: sp.Symbol, value: sp.Symbol, domain: Domain) -> OnSurface:
    """Normal entries give a uniform direction, and gamma entries give Dirichlet's law."""
    tie, half = domain.support.tie, domain.support.shape[0] / 2
    assert tie is not None
    own, others = sp.sift(terms_of_sum(site), lambda term: value in free(term), binary=True)
    power, rest = sp.Add(*own).xreplace({sp.log(value): sp.S.One}), summed(sp.Add(*others), index, domain)
    is_power = all(degree(term.xreplace({sp.log(value): (log := sp.Dummy())}), log) == 1 for term in own)
    if tie.power == 2 and not own:
        area = sp.log(2) + half * sp.log(sp.pi) - sp.loggamma(half)
        return OnSurface(ByEntries(index, NormalLaw(ZERO, sp.S.One, ZERO), ZERO), tie, area + rest)
    if tie.power == 1 and is_power and value not in free(power):
        law = FormulaLaw(value, sp.Interval(0, sp.oo), power * sp.log(value) - value)
        mass = summed(sp.loggamma(power + 1), index, domain) - sp.loggamma(summed(power + 1, index, domain))
        return OnSurface(ByEntries(index, law, ZERO), tie, mass + rest)
    raise Undrawable("on a sphere only the uniform law is drawn, and on a simplex only a product of powers")
