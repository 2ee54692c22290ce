"""Short forms of results."""

from collections import defaultdict
from fractions import Fraction
from functools import lru_cache

import sympy as sp

from ...bounded import within
from ...errors import TimeLimit
from ...limits import TRIAL_STEPS
from ...terms import Binder
from .. import integrals
from ..abstract import has_undefined
from ..context import Context

_MOST_TERMS = 200
_SMALL_PRIMES = tuple(sp.primerange(1000))


def compact(term: sp.Expr, context: Context) -> sp.Expr:
    """An equal term, as one would print it. Branches and held integrals keep their shape."""
    if term.is_Atom or has_undefined(term):
        return term
    if isinstance(term, sp.Piecewise):
        return sp.Piecewise(*((compact(value, context.given(test)), test) for value, test in term.args))
    parts = sp.Add.make_args(term)
    if all(_is_rational_log(part) for part in parts):
        return log_sum([(weight, rest.args[0]) for weight, rest in (part.as_coeff_Mul() for part in parts)])
    if len(parts) > _MOST_TERMS:
        return term
    shaped = [part for part in parts if part.has(sp.Piecewise, Binder, sp.oo, -sp.oo)]
    plain = sp.Add(*(part for part in parts if part not in shaped))
    try:
        return sp.Add(within(TRIAL_STEPS, integrals.compact, plain, context), *shaped)
    except TimeLimit:
        return term


def _is_rational_log(term: sp.Expr) -> bool:
    weight, rest = term.as_coeff_Mul()
    return weight.is_Rational and isinstance(rest, sp.log) and rest.args[0].is_Rational


def log_sum(terms: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """Σ weight · log(ratio) for rational numbers: over primes, which is canonical, unless that is much longer."""
    by_ratio: dict[sp.Expr, Fraction] = defaultdict(Fraction)
    for weight, ratio in terms:
        by_ratio[ratio.p, ratio.q] += Fraction(weight.p, weight.q)
    by_prime: dict[int, Fraction] = defaultdict(Fraction)
    for (above, below), share in by_ratio.items():
        for number, direction in ((above, 1), (below, -1)):
            for prime, power in _factors(number):
                by_prime[prime] += direction * power * share
    short = len(by_prime) <= len(by_ratio) + 4
    weights = {(prime, 1): share for prime, share in by_prime.items()} if short else by_ratio
    return sp.Add(
        *(_log_term(share, sp.Rational(*ratio)) for ratio, share in weights.items() if share and ratio != (1, 1))
    )


def _log_term(weight: Fraction, ratio: sp.Expr) -> sp.Expr:
    if ratio.p == 1:
        weight, ratio = -weight, 1 / ratio
    return sp.Rational(weight.numerator, weight.denominator) * sp.log(ratio, evaluate=False)


@lru_cache(maxsize=1 << 12)
def _factors(number: int) -> tuple[tuple[int, int], ...]:
    """The small prime factors, and what is left."""
    factors = []
    for prime in _SMALL_PRIMES:
        if number % prime == 0:
            factors.append((prime, count := sp.multiplicity(prime, number)))
            number //= prime**count
    root, power = number > 1 and sp.perfect_power(number, factor=False) or (number, 1)  # noqa: RUF021
    return (*factors, (int(root), int(power))) if root > 1 else tuple(factors)
