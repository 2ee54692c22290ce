"""Binding without capture, and equality up to the names of bound variables."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Any, Self

from sympy import Basic, Dummy, Expr, Symbol, SympifyError, sympify

from ..errors import InputError


def argument(place: int) -> Any:
    """A name for one argument of a node, which cannot be assigned to."""
    return property(lambda node: node.args[place])


def arguments_from(place: int) -> Any:
    return property(lambda node: node.args[place:])


def as_part(written: object) -> Basic:
    try:
        return sympify(written, strict=True)
    except SympifyError:
        advice = "apply a function to its variables, as in p(x)" if callable(written) else "write a number or a formula"
        raise InputError(f"{written!r} is no term: {advice}") from None


def variable(name: str) -> Symbol:
    """A plain real symbol: the only kind that is bound, since the space alone says where it ranges."""
    return Symbol(name, real=True)


def is_variable(term: Basic) -> bool:
    return type(term) in (Symbol, Dummy) and term.assumptions0 == _PLAIN


_PLAIN = variable("x").assumptions0


def fresh(name: str, taken: Iterable[Basic]) -> Symbol:
    """A variable of that name, primed until no symbol in ``taken`` shares it."""
    names = {getattr(symbol, "name", None) for symbol in taken}
    while name in names:
        name += "'"
    return variable(name)


@lru_cache(maxsize=1 << 16)
def free(term: Basic) -> frozenset[Basic]:
    """The free symbols of a term, remembered: sympy walks the whole tree each time."""
    if isinstance(term, Binder):
        return (free(term.body) - {term.var}).union(*map(free, term.outside))
    if not term.args or type(term).free_symbols is not Basic.free_symbols:
        return frozenset(term.free_symbols)
    return frozenset().union(*map(free, term.args))


@lru_cache(maxsize=1 << 16)
def _height(term: Basic) -> int:
    below = max(map(_height, term.args), default=0)
    return below + isinstance(term, Binder)


@lru_cache(maxsize=1 << 16)
def _shape(term: Basic, bound: tuple[Basic, ...]) -> tuple[object, ...]:
    """A key for a term in which each variable of ``bound`` is its position. Nothing is rebuilt, so nothing cancels."""
    if free(term).isdisjoint(bound):
        return "free", term  # tagged, so that a term is never compared with a tuple
    if term in bound:
        return "bound", bound.index(term)
    if isinstance(term, Binder):
        inner = _shape(term.body, (term.var, *bound))
        return type(term), inner, *(_shape(part, bound) for part in term.outside)
    parts = [_shape(part, bound) for part in term.args]
    if (term.is_Add or term.is_Mul) and term.is_commutative and len(set(parts)) == len(parts):
        return type(term), frozenset(parts)
    return type(term), *parts


class Binder(Basic):
    """A node that binds ``var`` in ``body``. Its arguments are (body, var, *outside)."""

    body: Basic = argument(0)
    var: Symbol = argument(1)
    outside: tuple[Basic, ...] = arguments_from(2)

    @classmethod
    def _bind(cls, body: Basic | int, var: Symbol, *outside: Basic | int) -> Self:
        body, rest = as_part(body), [*map(as_part, outside)]
        if not isinstance(var, Symbol):
            raise InputError(f"{cls.__name__} binds a symbol, not {var}")
        if not is_variable(var):
            plain = fresh(var.name, free(body) - {var})
            body, var = body.xreplace({var: plain}), plain
        return Basic.__new__(cls, body, var, *rest)

    @property
    def free_symbols(self) -> set[Basic]:
        return set(free(self))

    def at(self, point: Expr | int) -> Basic:
        """The body with ``point`` for the bound variable."""
        if point == self.var:
            return self.body
        last, body = self.__dict__.get("_last_opened", (None, None))  # a search opens a binder at one point, often
        if last is not point:
            body = self.body.xreplace({self.var: sympify(point, strict=True)})
            self.__dict__["_last_opened"] = point, body
        return body

    def rebuilt(
        self, inside: Callable[[Basic], Basic], outside: Callable[[Basic], Basic], avoid: frozenset[Basic]
    ) -> Self:
        """Map the body and the other arguments, first renaming the variable if it is one of ``avoid``."""
        var = fresh(self.var.name, avoid | free(self.body)) if self.var in avoid else self.var
        return self._bind(inside(self.at(var)), var, *map(outside, self.outside))

    def _key(self) -> Hashable:
        # Cached on the instance, since hashing must not itself hash the binder.
        if "_alpha_key" not in self.__dict__:
            self.__dict__["_alpha_key"] = _shape(self.body, (self.var,)), *self.outside
        return self.__dict__["_alpha_key"]

    def __eq__(self, other: object) -> bool:
        return self is other or (type(self) is type(other) and self._key() == other._key())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        if self._mhash is None:  # type: ignore[has-type]
            self._mhash = hash((type(self).__name__, self._key()))
        return self._mhash

    def _hashable_content(self) -> tuple[Basic, ...]:
        # sympy sorts sums and products by this, so it too must ignore the bound name.
        if "_ordering" not in self.__dict__:
            slot = variable(f"\0{_height(self.body)}")
            self.__dict__["_ordering"] = self.at(slot), *self.outside
        return self.__dict__["_ordering"]

    def __getstate__(self) -> None:
        return None

    def _xreplace(self, rule: Mapping[Basic, Basic | int]) -> tuple[Basic, bool]:
        if self in rule:
            return rule[self], True
        if not isinstance(rule, Mapping):  # sympy's Transform
            result = self.rebuilt(lambda part: part.xreplace(rule), lambda part: part.xreplace(rule), frozenset())
            return result, result != self
        mine = free(self)
        used = {old: new for old, new in rule.items() if not getattr(old, "is_Symbol", False) or _occurs(old, mine)}
        if not used:
            return self, False
        avoid = frozenset().union(*(free(sympify(part)) for pair in used.items() for part in pair))
        result = self.rebuilt(lambda part: part.xreplace(used), lambda part: part.xreplace(used), avoid)
        return (self, False) if result == self else (result, True)

    def _eval_subs(self, old: Basic, new: Basic) -> Basic:
        if old.is_Symbol and not _occurs(old, free(self)):
            return self
        avoid = frozenset().union(*(free(part) for part in (old, new) if isinstance(part, Basic)))
        return self.rebuilt(lambda part: part._subs(old, new), lambda part: part._subs(old, new), avoid)


def _occurs(symbol: Basic, symbols: frozenset[Basic]) -> bool:
    return symbol in symbols or not isinstance(symbol, Symbol)
