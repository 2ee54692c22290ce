"""What a density and a kernel share. The inputs of a density, if it has any, are its covariates."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..numerics.wording import text
from ..supports import Supports
from ..supports.tables import Table
from ..symbols import renamed, unknowns
from ..verdict import Verdict
from .declaration import Declaration, Immutable
from .validity.proof import certified
from .validity.unit_mass import weakest


class Law(Immutable):
    _declared: Declaration
    _standing: Verdict

    def _set(self, declared: Declaration, standing: Verdict) -> Self:
        self.__dict__.update(_declared=declared, _standing=standing)
        return self

    @cached_property
    def expr(self) -> sp.Expr:
        """The formula, which holds on the supports."""
        return self._declared.content.formula((*self.supports, *self._declared.given))

    @property
    def supports(self) -> Supports:
        """Those of the variables, which for a kernel are its outputs."""
        return MappingProxyType(self._declared.supports)

    @property
    def given(self) -> Supports:
        """The supports of a kernel's inputs, or of a conditional model's covariates."""
        return MappingProxyType(self._declared.given)

    @property
    def where(self) -> Boolean:
        return self._declared.where

    @cached_property
    def variables(self) -> tuple[sp.Expr, ...]:
        return tuple(self.supports)

    @cached_property
    def parameters(self) -> tuple[sp.Expr, ...]:
        supports = self._declared.everything
        symbols = unknowns(*terms_in(self), *set(supports.values())) - supports.keys()
        return tuple(sorted((s for s in symbols if getattr(s, "base", None) not in supports), key=sp.default_sort_key))

    @cached_property
    def validity(self) -> Verdict:
        """Whether it is not negative, and its mass is 1 or else finite. The kernel is asked when this is first read."""
        return certified(self._declared, self._standing)

    def _key(self) -> tuple[object, ...]:
        law = self._declared
        return law.content, tuple(law.supports.items()), tuple(law.given.items()), law.normalized, law.where


_Law = TypeVar("_Law", bound=Law)


def own_table(law: Law) -> Table | None:
    """The table, if the law is held as one."""
    return law._declared.content.table


def terms_in(law: Law) -> list[sp.Expr]:
    """The formula, or the masses that are not numbers. This spares writing a table out as a formula."""
    return law._declared.content.terms()


def standing(law: Law) -> Verdict:
    """Its validity as it was found when the law was built, without the cost of a theorem."""
    return law._standing


def inherited(*sources: Law) -> Verdict:
    """The validity of what is built from these laws by a map that keeps laws valid."""
    least = weakest(map(standing, sources))
    hypotheses = tuple(dict.fromkeys(one for source in sources for one in standing(source).hypotheses))
    reason = "built from valid densities" if least.status == "proved" else f"of its source: {least.reason}"
    return Verdict(least.status, reason, hypotheses)


def rebuilt(law: _Law, each: Callable[[sp.Expr], sp.Expr] | None = None, **changes: Any) -> _Law:
    """The law with ``each`` applied to its formula or its masses, and other fields changed. It is not checked."""
    content = law._declared.content.mapped(each) if each else law._declared.content
    changes = {field: dict(new) if isinstance(new, Mapping) else new for field, new in changes.items()}  # to pickle
    return object.__new__(type(law))._set(replace(law._declared, content=content, **changes), law._standing)


def substituted(law: _Law, values: Mapping[sp.Basic, sp.Basic]) -> _Law:
    """The law with some symbols replaced: parameters by values that they allow, or variables by others."""
    rule = dict(values)

    def moved(supports: Supports) -> Supports:
        return {renamed(v, rule): s.xreplace(rule) if s.free_symbols else s for v, s in supports.items()}

    def each(term: sp.Expr) -> sp.Expr:
        return term if term.is_Number else renamed(term, rule)

    if (where := sp.sympify(renamed(law.where, rule))) is sp.false:
        raise InputError(f"the values {text(rule)} break the restriction {text(law.where)}")
    return rebuilt(law, each, supports=moved(law.supports), given=moved(law._declared.given), where=where)
