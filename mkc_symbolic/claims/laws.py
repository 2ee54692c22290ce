"""That what a model offers as a density is one, where the evidence does not check every hypothesis anyway.

This is a search for a fault, at a few points and to a few digits. Passing it proves nothing.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import sympy as sp

from ..errors import MkcError
from ..limits import MASS_DIGITS, REMEMBERED_ANSWERS
from ..tactics.notation import laws_of
from ..tactics.statements import is_mass
from ..tactics.textbook import names_in
from ..terms import Between, Binder, Deriv, Eq, ForAll, Named, NonNegative, Proposition, Quantifier, Steps, unfold
from .interpretation import Interpretation, Place, Value, as_value, listed
from .model import Model, Parametrised

_SHARES = sp.Rational(5, 17), sp.Rational(16, 19)  # no model is likely to have an exceptional point at these


def _implied(term: sp.Basic) -> Iterator[Proposition]:
    """The masses that the notation of a divergence, a mean or an entropy takes for granted."""
    if isinstance(term, Named):
        yield from (Eq(mass, 1) for mass in laws_of(term))
        yield from _implied(term.body)
    elif isinstance(term, ForAll):
        yield from (ForAll(term.var, term.space, one) for one in _implied(term.body))
    elif isinstance(term, Deriv):
        yield from _implied(term.at(term.point))
    elif not isinstance(term, Binder):
        yield from (one for part in term.args for one in _implied(part))


def masses(terms: Sequence[sp.Basic], settings: Sequence[Sequence[Proposition]]) -> list[Proposition]:
    """Those that the terms' functions have in each setting that knows them; else those that the terms imply."""
    names, known = names_in(terms), [([*map(unfold, setting)], names_in(setting)) for setting in settings]
    implied = (unfold(one) for term in terms for one in _implied(term))
    found = [one for one in implied if names_in([one]).difference(*(knows for _, knows in known))]
    for mass in dict.fromkeys(one for setting, _ in known for one in setting if is_mass(one)):
        own = names_in([mass])
        if own <= names and all(mass in setting for setting, knows in known if own <= knows):
            found.append(mass)
    return list(dict.fromkeys(found))


def _samples(space: Value) -> list[Value]:
    if (points := listed(space)) is not None:
        return points
    if isinstance(space, Parametrised):
        return [as_value(space.point(*at)) for at in _samples(space.sides)]
    if isinstance(space, tuple):
        return [tuple(points[-n % len(points)] for points in map(_samples, space)) for n in range(len(_SHARES))]
    lo, hi = space.args
    if isinstance(space, Steps):
        return [end + step for end, step in ((lo, 1), (hi, -1)) if end.is_Integer] or [sp.S.One]
    if not isinstance(space, Between) or lo.is_infinite:
        return [(2 if hi.is_infinite else hi) - 4 * share for share in _SHARES]
    return [lo + (4 if hi.is_infinite else hi - lo) * share for share in _SHARES]


@lru_cache(maxsize=REMEMBERED_ANSWERS)
def _number(term: sp.Expr) -> float:
    from ..numerics import evaluate_all

    return float(term if term.is_Rational else evaluate_all([term], MASS_DIGITS + 2)[0])


def _fault(meaning: Interpretation, statement: Proposition, place: Place) -> str | None:
    if isinstance(statement, Quantifier):
        points = _samples(meaning.space(statement.space, place))
        return next(filter(None, (_fault(meaning, statement.body, place.at(statement.var, at)) for at in points)), None)
    with suppress(MkcError):
        value = meaning.value(statement.args[0], place)
        if isinstance(statement, NonNegative):
            return f"{statement.term} takes the value {value}" if value.is_negative else None
        if value != 1 if value.is_Rational else abs(_number(value) - 1) > 10**-MASS_DIGITS:
            return f"{statement.lhs} is {_number(value):.{MASS_DIGITS + 1}g}, not 1"
    return None


def _sign_under(mass: Proposition | sp.Expr) -> Proposition:
    if isinstance(mass, Binder):
        return ForAll(mass.var, mass.space, _sign_under(mass.body))
    return _sign_under(mass.lhs) if isinstance(mass, Eq) else NonNegative(mass)


def fault_in(model: Model, unit_masses: Iterable[Proposition]) -> str | None:
    """Why one of these integrands is no density in the model, if that can be seen."""
    meaning = Interpretation(model)
    for mass in unit_masses:
        with suppress(MkcError):
            if fault := _fault(meaning, mass, Place()) or _fault(meaning, _sign_under(mass), Place()):
                return fault
    return None
