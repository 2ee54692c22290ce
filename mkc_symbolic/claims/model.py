"""An instance of a general statement: a value for each of its spaces, functions and symbols."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy as sp

from ..errors import InputError
from ..inputs import ExprLike, expression
from ..terms import Between
from .origin import Written

Entries: TypeAlias = "sp.Expr | Sequence[Entries]"


class Model(Written):
    """``Model("Three states", X=Indices(3), p=law(3, 2, 1), t=2)``. Models given by position are extended.

    A space is a space of ``terms``, a list of points, a tuple of spaces (their product, whose points are tuples), a
    ``Parametrised`` surface, or a function from indices to one of those. A function is any callable.
    """

    def __init__(self, label: str, /, *bases: "Model", **values: Any) -> None:
        if not isinstance(label, str) or not all(isinstance(base, Model) for base in bases):
            raise InputError(
                'a Model takes a label, any models that it extends, and values by name: Model("Dice", t=2)'
            )
        self.label, self.added = label, frozenset(values)
        self.values: dict[str, Any] = {name: value for base in bases for name, value in base.values.items()} | values

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            raise InputError(f"the model {self.label!r} gives no value to {name}")
        return self.values[name]

    def at(self, name: str, arguments: Sequence[object]) -> Any:
        """The value of one of its functions."""
        try:
            return self[name](*arguments)
        except TypeError as error:
            wanted = f"{len(arguments)} argument{'s' * (len(arguments) != 1)}"
            raise InputError(f"{name} needs a function of {wanted}, such as law(...) or a lambda: {error}") from None


@dataclass(frozen=True)
class Parametrised:
    """A surface in R^d: ``point`` maps the product of the ``sides`` to it, one to one, and carries their measure."""

    point: Callable[..., tuple[sp.Expr, ...]]
    sides: tuple[Between, ...]


class Table:
    """A function of whole numbers that count from 1, given by its values."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries

    def __call__(self, *indices: sp.Expr) -> sp.Expr:
        entry = self.entries
        for index in indices:
            if not (isinstance(entry, list) and sp.sympify(index).is_Integer and 1 <= index <= len(entry)):
                raise InputError(f"the table {self.entries} has no entry {indices}: does its size fit the space?")
            entry = entry[int(index) - 1]
        return entry


def _mapped(function: Callable[[sp.Expr], sp.Expr], entries: Entries) -> Entries:
    return [_mapped(function, entry) for entry in entries] if isinstance(entries, list | tuple) else function(entries)


def table(*entries: Entries) -> Table:
    """``table(1, 2, 3)`` or, of two arguments, ``table([1, 2], [3, 4])``."""
    return Table(_mapped(lambda entry: expression(entry, "a table's entry"), entries))


def law(*weights: Entries) -> Table:
    """A table scaled to mass 1: ``law(3, 2, 1)`` is (1/2, 1/3, 1/6)."""
    entries = table(*weights).entries
    mass = sp.Add(*sp.flatten(entries))
    if mass == 0:
        raise InputError("the weights of a law add up to 0")
    return Table(_mapped(lambda entry: entry / mass, entries))


def channel(*rows: Sequence[ExprLike]) -> Table:
    """The kernel T(y, x) whose row x is ``law(*rows[x])``."""
    return Table([list(column) for column in zip(*(law(*row).entries for row in rows), strict=True)])
