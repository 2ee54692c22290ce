"""Guesses at where a term is zero. Nothing relies on them: each use proves the signs in between."""

from functools import lru_cache
from typing import Any

import sympy as sp

from ...errors import ProofError
from ...kernel.definedness import admit
from ...terms import Binder, free

_TURNS = 16  # half-turns of a sine, on each side of 0
_HIGHEST_DEGREE = 24
_INVERSES = {sp.exp: sp.log, sp.log: sp.exp, sp.sinh: sp.asinh, sp.asinh: sp.sinh, sp.atan: sp.tan}


def is_tame(term: sp.Expr) -> bool:
    """Whether multiplying the term out is cheap."""
    return _terms_when_expanded(term) <= 400


@lru_cache(maxsize=1 << 14)
def _terms_when_expanded(term: sp.Expr) -> float:
    if isinstance(term, Binder):
        return 1
    counts = [_terms_when_expanded(part) for part in term.args]
    if term.is_Add or term.is_Mul:
        return sum(counts) if term.is_Add else sp.prod(counts)
    if term.is_Pow and (power := abs(term.exp.as_coeff_Add(rational=True)[0])) > 1:
        if power > 10**4 or (counts[0] > 1 and power > 200) or max(counts) > 400:
            return float("inf")
        return int(sp.binomial(int(power) + counts[0] - 1, int(power)))
    return 1 if max(counts, default=1) <= 400 else float("inf")


def linear_in(term: sp.Expr, var: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """(a, b) with term = a * var + b."""
    coefficients = polynomial_in(term, var, 1)
    return (coefficients[0], coefficients[1]) if coefficients and len(coefficients) == 2 else None


@lru_cache(maxsize=1 << 12)
def polynomial_in(term: sp.Expr, var: sp.Symbol, degree: int) -> list[sp.Expr] | None:
    """The coefficients, highest first, of a polynomial of at most that degree."""
    if _degree(term, var) > max(degree, 4) or not is_tame(term):
        return None
    coefficients = [sp.S.Zero] * (_degree(term, var) + 1)
    constants = {part: sp.Dummy() for part in term.atoms(sp.Function, sp.Pow, Binder) if var not in free(part)}
    for part in sp.Add.make_args(sp.expand(term.xreplace(constants))):
        coefficient, power = part.as_coeff_exponent(var)
        coefficients[power] += coefficient.xreplace({dummy: part for part, dummy in constants.items()})
    while coefficients and coefficients[-1] == 0:
        coefficients.pop()
    return coefficients[::-1] if len(coefficients) <= degree + 1 else None


def _degree(term: sp.Expr, var: sp.Symbol) -> Any:
    if var not in free(term) or term == var:
        return int(term == var)
    if term.is_Add or term.is_Mul:
        return (max if term.is_Add else sum)(_degree(part, var) for part in term.args)
    return (
        _degree(term.base, var) * term.exp.p if term.is_Pow and term.exp.is_Integer and term.exp > 0 else float("inf")
    )


@lru_cache(maxsize=1 << 12)
def zeros(term: sp.Expr, var: sp.Symbol) -> tuple[sp.Expr, ...]:
    """Values of ``var``, in the other symbols, at which the term may be zero or change sign."""
    return tuple(
        value for value in dict.fromkeys(_zeros(term, var)) if is_admitted(value) and value.is_real is not False
    )


def is_admitted(value: sp.Basic) -> bool:
    try:
        admit(value)
    except ProofError:
        return False
    return True


def _zeros(term: sp.Expr, var: sp.Symbol) -> list[sp.Expr]:
    if var not in free(term) or isinstance(term, Binder | sp.exp):
        return []
    if term.is_Mul:
        return [value for factor in term.args for value in zeros(factor, var)]
    if term.is_Pow or isinstance(term, sp.Abs):
        return list(zeros(term.args[0], var))
    if coefficients := polynomial_in(term, var, _HIGHEST_DEGREE):
        return _polynomial_zeros(coefficients, var)
    level, moving = term.as_independent(var, as_Add=True)
    scale, moving = moving.as_independent(var, as_Add=False)
    if not moving.is_Add and (inverted := _inverted(moving, -level / scale, var)):
        return [value for equation in inverted for value in zeros(equation, var)]
    if is_tame(term) and (simpler := sp.factor_terms(sp.together(term))) != term and simpler.is_Mul:
        factors = [factor for factor in simpler.args if var in free(factor)]
        if len(factors) > 1:
            return [value for factor in factors for value in zeros(factor, var)]
    found = [
        value
        for value in (sp.S.Zero, sp.S.One, *sorted(free(term) - {var}, key=sp.default_sort_key))
        if _vanishes(term, var, value)
    ]
    if len(moving.args) == 2 and level == 0 and moving.is_Add:
        found += _balance(*moving.args, var)  # type: ignore[call-arg]
    return found


def _vanishes(term: sp.Expr, var: sp.Symbol, value: sp.Basic) -> bool:
    return is_tame(term) and term.xreplace({var: value}) == 0


def _balance(first: sp.Expr, second: sp.Expr, var: sp.Symbol) -> list[sp.Expr]:
    """Where two products cancel, by their logarithms."""
    if type(first.as_coeff_Mul()[1]) in (sp.sin, sp.cos) and {first.atoms(sp.sin, sp.cos).pop().args} == {
        wave.args for wave in second.atoms(sp.sin, sp.cos)
    }:
        return [value for n in (1, -1) for value in zeros(sp.sin(first.as_coeff_Mul()[1].args[0] + n * sp.pi / 4), var)]
    ratio = sp.expand_log(sp.log(sp.powsimp(-first / second)), force=True)
    coefficients = polynomial_in(ratio, var, 2)
    return _polynomial_zeros(coefficients, var) if coefficients else []


def _polynomial_zeros(coefficients: list[sp.Expr], var: sp.Symbol) -> list[sp.Expr]:
    if len(coefficients) <= 2:
        return [-coefficients[1] / coefficients[0]] if len(coefficients) == 2 else []
    factors = sp.factor_list(sp.Add(*(c * var**n for n, c in enumerate(coefficients[::-1]))).as_numer_denom()[0], var)[
        1
    ]
    found = []
    for factor, _ in factors:
        a, *middle, c = polynomial_in(factor, var, _HIGHEST_DEGREE) or [1, 0]
        if not middle:
            found.append(-c / a)
        elif not any(middle):
            found += [way * (way * -c / a) ** sp.Rational(1, len(middle) + 1) for way in (1, -1)]
            found += [-((-c / a) ** sp.Rational(1, len(middle) + 1))]
        elif len(middle) == 1:
            found += [(way * sp.sqrt(middle[0] ** 2 - 4 * a * c) - middle[0]) / (2 * a) for way in (1, -1)]
    return found


def _inverted(function: sp.Expr, value: sp.Basic, var: sp.Symbol) -> list[sp.Expr]:
    """Simpler terms that are zero where function = value."""
    if function.is_Pow and var not in free(function.exp):
        return [function.base - way * value ** (1 / function.exp) for way in (1, -1)] if value != 0 else []
    if function.is_Pow and var not in free(function.base):
        return [function.exp - sp.log(value) / sp.log(function.base)] if value != 0 else []
    if type(function) in _INVERSES:
        return [function.args[0] - _INVERSES[type(function)](value)]
    if type(function) is sp.Abs:
        return [function.args[0] - value, function.args[0] + value]
    if type(function) in (sp.sin, sp.cos, sp.tan) and linear_in(function.args[0], var):
        start = {sp.sin: sp.asin, sp.cos: sp.acos, sp.tan: sp.atan}[type(function)](value)
        angles = [way * start + n * sp.pi for n in sorted(range(-_TURNS, _TURNS + 1), key=abs) for way in (1, -1)]
        return [function.args[0] - angle for angle in angles if function.func(angle) == value]
    return [function.args[0]] if type(function) in (sp.erf, sp.tanh) and value == 0 else []
