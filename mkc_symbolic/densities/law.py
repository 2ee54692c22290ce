"""What a density and a kernel share. The inputs of a density, if it has any, are its covariates."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Self, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..inputs import exact, has_matrices
from ..notation import as_declared, has_stand_in, in_matrices, whole_array
from ..numerics.wording import text
from ..supports import Supports
from ..supports.tables import Table
from ..symbols import renamed, unknowns
from ..verdict import Verdict
from .declaration import Declaration, Hidden, Immutable
from .validity.proof import certified
from .validity.unit_mass import weakest


class Shown(NamedTuple):
    """A law in the user's matrices."""

    expr: sp.Expr
    supports: Supports
    given: Supports
    where: Boolean


class Law(Immutable):
    """One that a user holds shows its matrices. Past the door, ``by_entries`` has put stand-ins for them."""

    _declared: Declaration
    _standing: Verdict
    _shown: Shown | None = None

    def _as_typed(self, read: Declaration, formula: object, *others: object) -> Self:
        """Show the matrices, if any were typed, and the formula itself unless it was rescaled since it was ``read``."""
        if has_matrices(formula, *others):
            shown = _in_matrices(self)
            if isinstance(formula, sp.Expr) and not formula.is_Matrix and read.content == self._declared.content:
                shown = shown._replace(expr=exact(formula, "a formula"))
            self.__dict__.update(_shown=shown)
        return self

    def _set(self, declared: Declaration, standing: Verdict) -> Self:
        self.__dict__.update(_declared=declared, _standing=standing)
        return self

    @cached_property
    def expr(self) -> sp.Expr:
        """The formula, which holds on the supports."""
        law = self._declared
        return self._shown.expr if self._shown else law.content.formula((*law.supports, *law.given))

    @property
    def supports(self) -> Supports:
        """Those of the variables, which for a kernel are its outputs."""
        return MappingProxyType((self._shown or self._declared).supports)

    @property
    def given(self) -> Supports:
        """The supports of a kernel's inputs, or of a conditional model's covariates."""
        return MappingProxyType((self._shown or self._declared).given)

    @property
    def where(self) -> Boolean:
        return (self._shown or self._declared).where

    @cached_property
    def variables(self) -> tuple[sp.Expr, ...]:
        return tuple(self.supports)

    @cached_property
    def parameters(self) -> tuple[sp.Expr, ...]:
        supports = self._declared.everything
        symbols = unknowns(*terms_in(self), *set(supports.values())) - supports.keys()
        symbols = {one for one in symbols if getattr(one, "base", None) not in supports}
        if self._shown:
            return tuple(sorted({as_declared(whole_array(one)) for one in symbols}, key=str))
        return tuple(sorted(symbols, key=sp.default_sort_key))

    @cached_property
    def validity(self) -> Verdict:
        """Whether it is not negative, and its mass is 1 or else finite. The kernel is asked when this is first read."""
        return certified(self._declared, self._standing)

    @property
    def _table(self) -> Table | None:
        """For a verdict that prints it."""
        return own_table(self)

    def _key(self) -> tuple[object, ...]:
        law = self._declared
        return law.content, tuple(law.supports.items()), tuple(law.given.items()), law.normalized, law.where


_Law = TypeVar("_Law", bound=Law)


def _in_matrices(law: Law) -> Shown:
    own = law._declared
    supports, given = (
        {in_matrices(var): in_matrices(s) for var, s in side.items()} for side in (own.supports, own.given)
    )
    expr = own.content.formula((*own.supports, *own.given))
    return Shown(in_matrices(expr, own.where), supports, given, in_matrices(own.where))


def _with_face(law: _Law, shown: Shown | None) -> _Law:
    other = object.__new__(type(law))._set(law._declared, law._standing)
    other.__dict__.update(_shown=shown)
    return other


def by_entries(law: _Law) -> _Law:
    """The law as all that lies past the door reads it."""
    return _with_face(law, None) if law._shown else law


def by_matrices(law: _Law) -> _Law:
    """The law as users read it."""
    own = law._declared
    if law._shown or not has_stand_in(*terms_in(law), *own.everything, own.where):
        return law
    return _with_face(law, _in_matrices(law))


def own_table(law: Law) -> Table | None:
    """The table, if the law is held as one."""
    return law._declared.content.table


def hidden_in(law: Law) -> Hidden | None:
    return law._declared.hidden


def joint_of(law: _Law) -> _Law:
    """The law with its hidden variables, after the others, if it has any."""
    if (hidden := hidden_in(law)) is None:
        return law
    return rebuilt(law, lambda _: hidden.joint, supports={**law._declared.supports, **hidden.supports}, hidden=None)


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
