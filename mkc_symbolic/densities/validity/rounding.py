"""How far rounding can have moved what a user computed in floating point."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import sympy as sp

_SINGLE, _DOUBLE = 24, 53  # bits
_NARROW = {"bfloat16": 8, "float16": 11, "float32": _SINGLE}
_PLAIN_PLACES = 8  # a float with no more binary places, such as 0.25 or 3.0, shows no sign of rounding
_LAST_BITS = 4


class Rounding(NamedTuple):
    """Relative errors. Both are 0 for exact input."""

    last_bits: sp.Rational  # of one short computation
    tolerance: sp.Rational  # of a long one, which is taken to be right in two thirds of its bits


class _Float(NamedTuple):
    width: int  # the bits of its type
    used: int
    places: int  # after the binary point


def rounding_of(*typed: object) -> Rounding:
    """That of the narrowest float in the input. Doubles that all fit in a single may be singles from ``tolist``."""
    floats = list(_floats(typed))
    if all(one.places <= min(_PLAIN_PLACES, one.width // 4) for one in floats):
        return Rounding(sp.S.Zero, sp.S.Zero)
    width = min(one.width for one in floats)
    is_widened = width == _DOUBLE and _SINGLE - 6 < max(one.used for one in floats) <= _SINGLE
    trusted = 2 * (_SINGLE if is_widened else width) // 3
    return Rounding(sp.Rational(1, 2 ** max(width - _LAST_BITS, trusted)), sp.Rational(1, 2**trusted))


def _floats(things: Iterable[object]) -> Iterator[_Float]:
    for thing in things:
        if isinstance(thing, float):
            top, bottom = thing.as_integer_ratio() if math.isfinite(thing) else (0, 1)
            yield _Float(_DOUBLE, top.bit_length(), bottom.bit_length() - 1)
        elif isinstance(thing, sp.Basic | sp.MatrixBase):
            yield from (_Float(one._prec, one._mpf_[3], -one._mpf_[2]) for one in thing.atoms(sp.Float))
        elif hasattr(thing, "_mpf_"):
            yield _Float(max(_DOUBLE, thing._mpf_[3]), thing._mpf_[3], -thing._mpf_[2])
        elif hasattr(thing, "to_numpy"):
            yield from _floats([thing.to_numpy()])
        elif hasattr(thing, "dtype") and hasattr(thing, "tolist"):
            width = _NARROW.get(str(thing.dtype).rpartition(".")[2], _DOUBLE)
            yield from (one._replace(width=width) for one in _floats([thing.tolist()]))
        elif isinstance(thing, Mapping | list | tuple | set | frozenset):
            yield from _floats(thing.values() if isinstance(thing, Mapping) else thing)
