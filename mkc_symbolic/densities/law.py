"""What a density and a kernel share. A density is a law with no inputs."""

from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Self, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..numerics.wording import text
from ..supports import Supports
from ..supports.tables import Table
from ..symbols import renamed, unknowns
from ..verdict import Verdict
from .content import Content
from .declaration import Immutable
from .validity import weakest

_INHERITED = "it rests on the validity of the laws that it was built from, and on the way in which it was built"


class Law(Immutable):
    where: Boolean
    _content: Content  # a state of a table lists the outputs, and then the inputs
    _supports: Supports
    _given: Supports
    _normalized: bool
    _standing: Verdict

    def _set(
        self, content: Content, supports: Supports, given: Supports, normalized: bool, where: Boolean, standing: Verdict
    ) -> Self:
        self.__dict__.update(_content=content, _supports=dict(supports), _given=dict(given))
        self.__dict__.update(_normalized=normalized, where=where, _standing=standing)
        return self

    @property
    def _table(self) -> Table | None:
        return self._content.table

    @cached_property
    def expr(self) -> sp.Expr:
        """The formula, which holds on the supports."""
        return self._content.formula((*self._supports, *self._given))

    @property
    def supports(self) -> Supports:
        """Those of the variables, which for a kernel are its outputs."""
        return MappingProxyType(self._supports)

    @cached_property
    def variables(self) -> tuple[sp.Expr, ...]:
        return tuple(self._supports)

    @cached_property
    def parameters(self) -> tuple[sp.Expr, ...]:
        supports = {**self._given, **self._supports}
        symbols = unknowns(*self._content.terms(), *set(supports.values())) - supports.keys()
        return tuple(sorted((s for s in symbols if getattr(s, "base", None) not in supports), key=sp.default_sort_key))

    @cached_property
    def validity(self) -> Verdict:
        return self._standing

    def _key(self) -> tuple[object, ...]:
        return self._content, tuple(self._supports.items()), tuple(self._given.items()), self._normalized, self.where


_Law = TypeVar("_Law", bound=Law)


def own_table(law: Law) -> Table | None:
    """The table, if the law is held as one."""
    return law._content.table


def terms_in(law: Law) -> list[sp.Expr]:
    """The formula, or the masses that are not numbers. This spares writing a table out as a formula."""
    return law._content.terms()


def standing(law: Law) -> Verdict:
    """Its validity as it was found when the law was built, without the cost of a theorem."""
    return law._standing


def inherited(*sources: Law) -> Verdict:
    """The validity of what is built from these laws by a map that keeps laws valid."""
    least = weakest(map(standing, sources))
    hypotheses = tuple(dict.fromkeys(one for source in sources for one in standing(source).hypotheses))
    reason = "built from valid densities" if least.status == "proved" else f"of its source: {least.reason}"
    return Verdict(least.status, reason, hypotheses, unchecked=(_INHERITED,))


def rebuilt(
    law: _Law,
    each: Callable[[sp.Expr], sp.Expr] | None = None,
    *,
    supports: Supports | None = None,
    given: Supports | None = None,
    normalized: bool | None = None,
    where: Boolean | None = None,
) -> _Law:
    """The law with ``each`` applied to its formula or its masses, and with what else is passed. It is not checked."""
    return object.__new__(type(law))._set(
        law._content.mapped(each) if each else law._content,
        supports or law._supports,
        given or law._given,
        law._normalized if normalized is None else normalized,
        law.where if where is None else where,
        law._standing,
    )


def substituted(law: _Law, values: Mapping[sp.Basic, sp.Basic]) -> _Law:
    """The law with some symbols replaced: parameters by values that they allow, or variables by others."""
    rule = dict(values)

    def moved(supports: Supports) -> Supports:
        return {renamed(v, rule): s.xreplace(rule) if s.free_symbols else s for v, s in supports.items()}

    def each(term: sp.Expr) -> sp.Expr:
        return term if term.is_Number else renamed(term, rule)

    if (where := sp.sympify(renamed(law.where, rule))) is sp.false:
        raise InputError(f"the values {text(rule)} break the restriction {text(law.where)}")
    return rebuilt(law, each, supports=moved(law._supports), given=moved(law._given), where=where)
