"""The values that ``evaluate`` is given for symbols: read exactly, matched to the expression's own, and checked."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from ..errors import Inconclusive, InputError
from ..inputs import as_symbol, expression
from ..notation import matrix_of, shape_text
from ..terms import free
from .held_constants import has_no_value, is_constant, known_sign
from .prepare import prepare, with_values
from .rewriting import substitute
from .wording import text

Array = dict[tuple[int, ...], sp.Expr]  # by position, from 0
Values = dict[str | sp.Basic, sp.Expr | Array]
_SIGNS = {
    "positive": (1,),
    "negative": (-1,),
    "zero": (0,),
    "nonnegative": (0, 1),
    "nonpositive": (-1, 0),
    "nonzero": (-1, 1),
}
_KINDS = ("integer", "noninteger", "even", "odd", "rational", "irrational", "prime", "composite")


def read_values(at: Any) -> Values:
    if at is None:
        return {}
    if not hasattr(at, "items"):
        raise InputError(f"at must be a dict such as {{a: 1.5}}, not a value of type {type(at).__name__}")
    values: Values = {}
    for key, value in at.items():
        key = as_symbol(key, "a key of at")
        if not isinstance(key, str | sp.Symbol | sp.Indexed | sp.IndexedBase):
            raise InputError(f"the keys of at must be symbols, their names, or entries such as z[1], not {text(key)}")
        values[key] = dict(_entries(value, (), key)) if _is_array(value) else _number(value, key)
    return values


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", None))


def _entries(array: Any, position: tuple[int, ...], key: sp.Expr | str) -> Iterator[tuple[tuple[int, ...], sp.Expr]]:
    if isinstance(array, sp.MatrixBase):
        array = list(array) if 1 in array.shape else array.tolist()
    if not _is_array(array):
        yield position, _number(array, key)
        return
    for place, part in enumerate(array):
        yield from _entries(part, (*position, place), key)


def _number(value: Any, key: sp.Expr | str) -> sp.Expr:
    number = expression(value, f"the value of {key}")
    if symbols := sorted(map(str, number.free_symbols)):
        raise InputError(f"the value of {key} must be a number, but it holds {', '.join(symbols)}")
    return number


def put_in(expr: sp.Expr, values: Values) -> sp.Expr:
    """The expression, prepared for the machine, with a value for each of its free symbols and entries."""
    labels = {base.label for base in expr.atoms(sp.IndexedBase)}
    symbols = {symbol for symbol in free(expr) if isinstance(symbol, sp.Symbol)} - labels
    _require([symbol for symbol in symbols if _key_of(symbol, values) is None])
    term = with_values(expr, {symbol: _checked(symbol, values[_key_of(symbol, values)]) for symbol in symbols})
    entries = term.atoms(sp.Indexed)
    if loose := [entry for entry in entries if not all(index.is_Integer for index in entry.indices)]:
        raise InputError(f"the index of {text(loose[0])} must be a whole number, or run over a sum with few terms")
    found = {}
    for base in {entry.base for entry in entries}:
        found |= _of_base(base, [entry for entry in entries if entry.base == base], values)
    return prepare(substitute(term, found))


def _require(missing: list[sp.Basic]) -> None:
    if names := sorted(map(str, missing)):
        listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        raise InputError(f"{listed} must be given a value, as in evaluate(expr, at={{{names[0]}: 1}})")


def _key_of(symbol: sp.Basic, values: Values) -> sp.Expr | str | None:
    """The symbol, or else its name, if either is given a value."""
    keys = [key for key in (symbol, getattr(symbol, "name", None)) if key in values]
    if len(keys) > 1 and values[keys[0]] != values[keys[1]]:
        raise InputError(f"{symbol} is given two values, under its symbol and under its name")
    namesakes = (key for key in values if getattr(key, "name", None) == symbol.name)
    if not keys and (namesake := next(namesakes, None)) is not None:
        raise InputError(
            f"two different symbols are named {symbol.name}: the expression holds {_declared(symbol)}, but at gives a "
            f"value to {_declared(namesake)}. Use the expression's own symbol, or the name {symbol.name!r}"
        )
    return keys[0] if keys else None


def _declared(symbol: sp.Basic) -> str:
    return sp.srepr(symbol.base if isinstance(symbol, sp.Indexed) else symbol)


def _of_base(base: sp.IndexedBase, entries: list[sp.Indexed], values: Values) -> dict[sp.Basic, sp.Expr]:
    """An entry's own value counts before that of its array."""
    found = {entry: values[key] for entry in entries if (key := _key_of(entry, values)) is not None}
    if rest := [entry for entry in entries if entry not in found]:
        if (key := _key_of(base, values)) is None:
            _require(rest)
        if not isinstance(array := values[key], dict) or not array:
            raise InputError(f"the value of {base} must be an array")
        indices = [tuple(map(int, entry.indices)) for entry in entries]
        if (matrix := matrix_of(base)) is None:
            origin = _origin(base, indices, array)
        else:
            origin, array = 0, _as_matrix(matrix, indices, array)
        found |= {entry: array[tuple(int(index) - origin for index in entry.indices)] for entry in rest}
    return {entry: _checked(entry, value) for entry, value in found.items()}


def _as_matrix(matrix: sp.MatrixSymbol, indices: list[tuple[int, ...]], array: Array) -> Array:
    """A row or a column may come with one axis or with two."""
    shape = tuple(n + 1 for n in max(array))
    if len(shape) == 1 and 1 in matrix.shape:
        array = {(*at, 0) if matrix.cols == 1 else (0, *at): value for at, value in array.items()}
    ends = max(array)
    fits = len(ends) == 2 and all(not n.is_Integer or n == end + 1 for n, end in zip(matrix.shape, ends, strict=True))
    if matrix.cols == 1:
        array = {at[:1]: value for at, value in array.items()}
    if not fits or any(index not in array for index in indices):
        raise InputError(f"the array for {matrix} has shape {shape}, but the matrix has shape {shape_text(matrix)}")
    return array


def _origin(base: sp.IndexedBase, indices: list[tuple[int, ...]], array: Array) -> int:
    """Whether the expression counts the array's entries from 0 or from 1."""
    fitting = [first for first in (0, 1) if all(tuple(n - first for n in index) in array for index in indices)]
    if len(fitting) == 1:
        return fitting[0]
    shape, (lowest, highest) = tuple(n + 1 for n in max(array)), (base[end(indices)] for end in (min, max))
    if fitting:
        raise InputError(
            f"the expression does not show whether {base}, of shape {shape}, counts from 0 or from 1: "
            f"give its entries one by one, as in at={{{lowest}: 1}}"
        )
    span = lowest if lowest == highest else f"{lowest} to {highest}"
    raise InputError(f"the array for {base} has shape {shape}, but the expression reads {span}")


def _checked(symbol: sp.Basic, given: sp.Expr | Array) -> sp.Expr:
    """sympy has already simplified the expression by the symbol's assumptions, so the value must meet them."""
    if isinstance(given, dict):
        raise InputError(f"the value of {symbol} must be one number, not an array")
    value = prepare(given)
    if not is_constant(value):
        raise InputError(f"the value of {symbol} holds an integral or a sum: evaluate that first")
    if value in (sp.oo, -sp.oo) or has_no_value(value):
        raise InputError(f"the value of {symbol} must be a finite real number, not {text(given)}")
    declared = (symbol.base if isinstance(symbol, sp.Indexed) else symbol).assumptions0
    if declared.get("real") is False:
        raise InputError(f"{symbol} is declared not to be real, but its value must be real")
    for name in (*_SIGNS, *_KINDS):
        if name not in declared or (name in _KINDS and not declared[name] and not value.is_Rational):
            continue
        sign = known_sign(value)
        is_so = getattr(value, f"is_{name}") if name in _KINDS else None if sign is None else sign in _SIGNS[name]
        if is_so != declared[name]:
            claim = f"{symbol} is declared {'' if declared[name] else 'not '}{name}"
            if is_so is None:
                raise Inconclusive(f"{claim}, and it cannot be told whether its value {text(given)} is so")
            raise InputError(f"{claim}, so it cannot have the value {text(given)}")
    return value
