"""Input as people type it, turned into exact sympy objects or refused with the reason."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import sympy as sp
from mpmath.libmp import prec_to_dps, to_str
from sympy.assumptions import AppliedPredicate
from sympy.logic.boolalg import Boolean

from .errors import InputError
from .limits import MAX_DEPTH, MAX_NODES, MAX_NUMBER_DIGITS
from .notation import as_declared, computed_in, entries_of, in_indices, require_no_stray_index

ExprLike: TypeAlias = sp.Expr | float | Fraction | Decimal
ConditionLike: TypeAlias = Boolean | bool | Iterable[Boolean]
_MAX_BITS = MAX_NUMBER_DIGITS * math.log2(10)
_DOUBLE_BITS, _DOUBLE_DIGITS = 53, 15
_SMALL_DENOMINATOR = 10**4


def expression(value: Any, what: str) -> sp.Expr:
    """``value`` as an exact scalar expression, with its matrices as sums over entries. ``what`` names it in errors."""
    return _of_entries_alone(formula(value, what), what)


def formula(value: Any, what: str) -> sp.Expr:
    """Likewise for a law, which may also hold the inverse or the determinant of a ``MatrixSymbol``."""
    if isinstance(value, sp.MatrixBase) and value.shape == (1, 1):
        value = value[0, 0]
    result = exact(value, what)
    if not isinstance(result, sp.Expr) or isinstance(result, sp.Lambda):
        raise InputError(f"{what} must be a number or a sympy expression, not {_kind(value)}")
    if isinstance(result, sp.MatrixBase):
        raise InputError(f"{what} must be a number or a sympy expression, not {_kind(value)}, of shape {result.shape}")
    require_no_stray_index(result, what)
    return in_indices(result, what)


def condition(value: object, what: str) -> Boolean:
    """``value`` as an exact condition. A list, tuple or set of conditions means all of them."""
    result = restriction(value, what)
    for predicate in result.atoms(AppliedPredicate):
        if any(isinstance(part, sp.IndexedBase) for part in predicate.arguments):
            raise InputError(f"{what} cannot be {predicate}, which only the `where` of a law takes: speak of entries")
    return _of_entries_alone(result, what)


def restriction(value: object, what: str) -> Boolean:
    """Likewise for the ``where`` of a law, which may also speak of a whole matrix."""
    if isinstance(value, list | tuple | set | frozenset):
        return sp.And(*(restriction(part, what) for part in value))
    result = exact(value, what)
    if not isinstance(result, Boolean) or result.is_Symbol:
        raise InputError(f"{what} must be a condition such as x > 0 or Eq(x, 1), not {_kind(value)}")
    for predicate in result.atoms(AppliedPredicate):
        if any(part.is_Matrix and not isinstance(part, sp.MatrixSymbol) for part in predicate.arguments):
            raise InputError(f"{what} cannot be {predicate}: a predicate takes a MatrixSymbol or an IndexedBase")
    return in_indices(result, what)


def _of_entries_alone(term: sp.Basic, what: str) -> sp.Basic:
    if not term.is_Number and (computed := computed_in(term)):
        raise InputError(f"{what} holds {computed[0]}, which only a model may: put an explicit Matrix in its place")
    return term


def has_matrices(*things: object) -> bool:
    """Whether a ``MatrixSymbol`` is in what a user typed. ``things`` may hold containers."""
    for thing in things:
        if isinstance(thing, Mapping | list | tuple | set | frozenset) and has_matrices(*thing):
            return True
        if isinstance(thing, sp.Basic | sp.MatrixBase) and thing.has(sp.MatrixSymbol):
            return True
    return False


def as_symbol(typed: Any, what: str) -> Any:
    """The stand-in of a ``MatrixSymbol`` or of one of its entries. Anything else stays as it is."""
    if isinstance(typed, sp.MatrixSymbol):
        return entries_of(typed)
    return expression(typed, what) if has_matrices(typed) and getattr(typed, "shape", (1, 1)) == (1, 1) else typed


def one_symbol_per_name(*things: object) -> None:
    """Refuse two free symbols that print alike, yet differ to sympy. ``things`` may hold containers."""
    seen: dict[str, sp.Symbol] = {}
    for symbol in _free_symbols(things):
        if not isinstance(symbol, sp.Dummy) and seen.setdefault(symbol.name, symbol) != symbol:
            first, second = sorted(sp.srepr(as_declared(one)) for one in (seen[symbol.name], symbol))
            raise InputError(
                f"two different symbols are named {symbol.name}: {first} and {second}. "
                "Create the symbol once and use it everywhere, or rename one"
            )


def as_real(*exprs: object) -> dict[sp.Symbol, sp.Symbol]:
    """A real twin, with the same name and other assumptions, for each free symbol not known to be real."""
    twins = {}
    for symbol in _free_symbols(exprs):
        if symbol.is_real is False:
            raise InputError(f"{symbol} is declared not to be real, but variables and parameters must be real")
        if symbol.is_real is None and symbol not in twins:
            kind = sp.Dummy if isinstance(symbol, sp.Dummy) else sp.Symbol
            twins[symbol] = kind(symbol.name, **{**symbol.assumptions0, "real": True})
    return twins


def _free_symbols(things: Iterable[object]) -> Iterator[sp.Symbol]:
    for thing in things:
        if isinstance(thing, sp.Basic | sp.MatrixBase):
            yield from (symbol for symbol in thing.free_symbols if isinstance(symbol, sp.Symbol))
        elif isinstance(thing, Mapping):
            yield from _free_symbols(thing.items())
        elif isinstance(thing, list | tuple | set | frozenset):
            yield from _free_symbols(thing)


def _kind(value: object) -> str:
    if isinstance(value, bool):
        return f"{value} (Python's == and != compare at once: write sympy.Eq or sympy.Ne)"
    if isinstance(value, sp.FunctionClass):
        return f"the bare function {value}: apply it, as in {value}(x)"
    return f"a value of type {type(value).__name__}"


def exact(value: object, what: str) -> object:
    """With fractions for floats, and within the limits."""
    if isinstance(value, str | bytes):
        raise InputError(f"{what} is a string, and strings are never evaluated: build it from sympy symbols")
    if not isinstance(value, sp.Basic):
        value = _from_python(value, what)
    if not isinstance(value, sp.Basic):
        return value
    floats = _inspect(value, what)
    return value.xreplace({number: _rational(number) for number in floats}) if floats else value


def _from_python(value: Any, what: str) -> object:
    if getattr(value, "shape", None) == () and hasattr(value, "item"):  # a scalar of NumPy, torch or JAX
        narrow = str(getattr(value, "dtype", "")) in ("float16", "float32")
        value = float(str(value)) if narrow else value.item()
    if isinstance(value, Decimal) and value.is_finite():
        if abs(value.adjusted()) > MAX_NUMBER_DIGITS:
            raise _too_long(what)
        value = Fraction(value)
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if hasattr(value, "_mpf_"):  # sympify would round it to the global precision
        return sp.Float(value, precision=max(_DOUBLE_BITS, value._mpf_[3]))
    try:
        return sp.sympify(value, strict=True)
    except sp.SympifyError:
        return value


def _too_long(what: str) -> InputError:
    return InputError(f"{what} holds a number of more than {MAX_NUMBER_DIGITS:,} digits, which is the limit")


def _inspect(root: sp.Basic, what: str) -> set[sp.Float]:
    """Check the limits, level by level so that neither depth nor shared parts can overwhelm it. Returns the floats."""
    floats, level, size = set(), {id(root): (root, 1)}, 0
    for _ in range(MAX_DEPTH):
        below: dict[int, tuple[sp.Basic, int]] = {}
        for node, copies in level.values():
            size += copies
            if node is sp.nan:
                raise InputError(
                    f"{what} holds nan: look for 0/0, oo - oo or 0*log(0), or for a Piecewise with no branch left"
                )
            if isinstance(node, sp.Float):
                floats.add(node)
            if _bits(node) > _MAX_BITS:
                raise _too_long(what)
            for part in node.args:
                below[id(part)] = part, copies + below.get(id(part), (part, 0))[1]
        if size > MAX_NODES:
            raise InputError(f"{what} has more than {MAX_NODES:,} symbols, numbers and operations, which is the limit")
        if not below:
            return floats
        level = below
    raise InputError(f"{what} is nested more than {MAX_DEPTH} levels deep, which is the limit")


def _bits(node: sp.Basic) -> int:
    if isinstance(node, sp.Float):
        return abs(node._mpf_[2])
    return max(node.p.bit_length(), node.q.bit_length()) if isinstance(node, sp.Rational) else 0


def _rational(number: sp.Float) -> sp.Rational:
    """The decimal that was typed; or, for a float such as Python's 1/3, the small fraction that rounds to it."""
    double = float(number)
    if number._prec != _DOUBLE_BITS or not 1e-300 < abs(double) < math.inf:
        return sp.Rational(*Decimal(to_str(number._mpf_, prec_to_dps(number._prec))).as_integer_ratio())
    typed = Decimal(repr(double))
    if len(typed.normalize().as_tuple().digits) > _DOUBLE_DIGITS:
        fraction = Fraction(double).limit_denominator(_SMALL_DENOMINATOR)
        if float(fraction) == double and abs(double) < _SMALL_DENOMINATOR:
            return sp.Rational(fraction.numerator, fraction.denominator)
    return sp.Rational(*typed.as_integer_ratio())
