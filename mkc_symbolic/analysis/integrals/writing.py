"""Choosing, among equal ways to write a sum of products, a short one."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from math import prod

import sympy as sp
from sympy import exp, log
from sympy.polys.fields import FracField

from ...terms import free
from ..context import Context
from ..signs.possible import normal
from .products import Product, Sum

GATHERED = 40  # terms; in a longer sum no shared factors are looked for

Group = list[tuple[sp.Expr, sp.Expr]]


@lru_cache(maxsize=1 << 14)
def size(term: sp.Expr) -> int:
    """About the number of marks on the page."""
    if term.is_Rational:
        return int(term != -1) + int(term.q > 1) + (term.p.bit_length() + term.q.bit_length()) // 12
    return 2 if term.is_Atom else (3 if term.is_Function else 1) + sum(map(size, term.args))


def _shortest(*candidates: sp.Expr) -> sp.Expr:
    return min(candidates, key=size)


def is_rational(term: sp.Expr) -> bool:
    """Whether a term is a rational function of symbols, with rational coefficients."""
    if term.is_Add or term.is_Mul or (term.is_Pow and term.exp.is_Integer):
        return all(map(is_rational, term.args))
    return bool(term.is_Rational or term.is_Symbol)


@lru_cache(maxsize=1 << 14)
def factor(term: sp.Expr) -> sp.Expr:
    """Of a rational function. Small ones go by sympy's sparse polynomials, which are several times quicker."""
    if not term.has(sp.Add):
        return term
    if size(term) > 200 or not is_rational(term) or any(abs(power.exp) > 4 for power in term.atoms(sp.Pow)):
        return sp.factor(term)
    fraction = _field_of(free(term)).from_expr(term)
    (top, above), (bottom, below) = fraction.numer.factor_list(), fraction.denom.factor_list()
    number = sp.Rational(int(top), int(bottom))
    rest = sp.Mul(*(one.as_expr() ** (way * n) for way, some in ((1, above), (-1, below)) for one, n in some))
    return sp.Mul(number, rest, evaluate=False) if rest.is_Add and abs(number) != 1 else number * rest


@lru_cache(maxsize=1 << 8)
def _field_of(symbols: frozenset[sp.Symbol]) -> FracField:
    return FracField(sp.Poly(sp.Add(*symbols)).gens, sp.ZZ)


def written(terms: Sum, context: Context) -> sp.Expr:
    """A sum whose coefficients are factored rational functions."""
    plain, logs = [], {}
    for product, weight in terms.items():
        found = [base for base, power in product.powers if type(base) is log and power == 1]
        if len(found) == 1:
            cofactor = product.times(Product.of(found[0], sp.S.NegativeOne))
            logs.setdefault(cofactor, {})[found[0].args[0]] = weight
        else:
            plain.append(_term(product, weight, context))
    collected = [_term(cofactor, sp.S.One, context) * _logarithms(weights) for cofactor, weights in logs.items()]
    return _gathered(sp.Add(*plain, *collected))


def _term(product: Product, weight: sp.Expr, context: Context) -> sp.Expr:
    powers, factors = dict(product.powers), []
    for base, power in powers.items():  # a whole power of a base goes back with the rest of it
        if is_rational(base) and not base.is_Rational:
            for sign in 1, -1:
                if n := weight.as_powers_dict().get(sign * base, 0):
                    powers[base], weight = power + n, factor(weight / base**n)
    for unit, group in _proportional(powers, lambda ratio: abs(ratio) == 1).items():
        candidates = [sp.Mul(*(_rational(base) ** _rational(unit * ratio) for base, ratio in group))]
        if not unit.is_Integer and len(group) > 1 and all(context.is_positive(base) for base, _ in group):
            candidates.append(sp.Mul(*(_rational(base) ** ratio for base, ratio in group)) ** _rational(unit))
        factors.append(_shortest(*candidates))
    exponent = _gathered(sp.Add(*(_rational(rate) * atom for atom, rate in product.rates)))
    rest = sp.Mul(*factors, exp(exponent))
    return _shortest(_rational(weight) * rest, weight * rest)


def _proportional(amounts: dict[sp.Expr, sp.Expr], allowed: Callable[[sp.Expr], bool]) -> dict[sp.Expr, Group]:
    """Groups whose amounts are rational multiples of one unit."""
    groups: dict[sp.Expr, Group] = {}
    for key, amount in sorted(amounts.items(), key=lambda pair: (pair[1].could_extract_minus_sign(), size(pair[1]))):
        for unit in groups:
            if free(unit) == free(amount) and (ratio := normal(amount / unit)).is_Rational and allowed(ratio):
                groups[unit].append((key, ratio))
                break
        else:
            groups[amount] = [(key, sp.S.One)]
    return groups


def _logarithms(weights: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """A sum of logarithms, collected by whole coefficients or by the terms of the coefficients."""
    by_terms: dict[sp.Expr, Group] = {}
    for argument, weight in weights.items():
        for part in sp.Add.make_args(sp.expand_mul(weight) if size(weight) < 50 else weight):
            number, unit = part.as_coeff_Mul()
            by_terms.setdefault(unit, []).append((argument, number))
    groupings = _proportional(weights, lambda ratio: True), by_terms
    return _shortest(*(sp.Add(*(_one_logarithm(*group) for group in groups.items())) for groups in groupings))


def _one_logarithm(unit: sp.Expr, group: Group) -> sp.Expr:
    unit, group = _rational(unit), [(_rational(argument), ratio) for argument, ratio in group]
    candidates = [unit * sp.Add(*(ratio * log(argument) for argument, ratio in group))]
    for scale in sorted({abs(ratio) for _, ratio in group})[::-1] if 1 < len(group) < GATHERED else ():
        powers = [(argument, ratio / scale) for argument, ratio in group]
        if all(power.q <= 2 and abs(power) <= 12 for _, power in powers):
            above, below = (sp.Mul(*(one ** abs(n) for one, n in powers if (n > 0) == up)) for up in (True, False))
            candidates.append(-unit * scale * log(below) if above == 1 else unit * scale * log(above / below))
    return _shortest(*candidates)


@lru_cache(maxsize=1 << 12)
def _rational(term: sp.Expr) -> sp.Expr:
    """The shortest of a few forms of a rational function; any other term as it is."""
    if not term.has(sp.Add) or not is_rational(term) or size(term) > 600:
        return term
    factored = factor(term)
    above, below = sp.fraction(factored)
    candidates = [_regrouped(factored), term]
    lengths = (len(base.args) ** n for base, n in above.as_powers_dict().items() if base.is_Add)
    if prod(lengths) <= 100:
        monomial = sp.Mul(*(one for one in sp.Mul.make_args(below) if not one.has(sp.Add)))
        over: dict[sp.Expr, list[sp.Expr]] = {}
        for part in sp.Add.make_args(sp.expand(above)):
            number, rest = (part / monomial).as_coeff_Mul()
            over.setdefault(sp.denom(rest), []).append(number * sp.numer(rest))
        fractions = (sp.Add(*parts) / denominator for denominator, parts in over.items())
        candidates.append(sp.Add(*(_shortest(_regrouped(factor(one)), one) for one in fractions)) * (monomial / below))
    return _shortest(*candidates)


def _regrouped(factored: sp.Expr) -> sp.Expr:
    powers = (one.as_base_exp() for one in sp.Mul.make_args(factored))
    return sp.Mul(*(_upright(_in_groups(base), power) for base, power in powers))


def _upright(base: sp.Expr, power: sp.Expr) -> sp.Expr:
    return (-base if base.is_Add and power.is_even and base.could_extract_minus_sign() else base) ** power


def _in_groups(polynomial: sp.Expr) -> sp.Expr:
    """A polynomial, with each group of terms that share symbols factored by itself."""
    groups: list[tuple[frozenset[sp.Expr], sp.Expr]] = []
    for part in sp.Add.make_args(polynomial):
        linked = [group for group in groups if not group[0].isdisjoint(free(part))]
        groups = [group for group in groups if group not in linked]
        groups.append((free(part).union(*(symbols for symbols, _ in linked)), sp.Add(part, *(s for _, s in linked))))
    if len(groups) == 1:
        return _gathered(polynomial)
    return sp.Add(*(_shortest(part, _regrouped(factor(part))) for _, part in groups))


def _factors_of(term: sp.Expr) -> Iterable[sp.Expr]:
    return (one for one in sp.Mul.make_args(term) if not one.is_Rational)


def _gathered(term: sp.Expr) -> sp.Expr:
    """A sum with the factors that some of its terms share taken out, where that saves most."""
    if not term.is_Add or len(term.args) > GATHERED:
        return term
    holders: dict[sp.Expr, list[sp.Expr]] = {}
    for part in term.args:
        for one in _factors_of(part):
            holders.setdefault(one, []).append(part)
    saved = {one: size(one) * (len(parts) - 1) for one, parts in holders.items()}
    parts = holders.get(max(saved, key=saved.__getitem__, default=None), [])
    if max(saved.values(), default=0) <= (0 if is_rational(term) else 2):
        return term
    shared = [one for one in _factors_of(parts[0]) if all(one in part.args or one == part for part in parts)]
    inside = sp.Add(*(sp.Mul(*(one for one in sp.Mul.make_args(part) if one not in shared)) for part in parts))
    inside = _rational(inside) if is_rational(inside) and len(parts) < len(term.args) else _gathered(inside)
    rest = _gathered(sp.Add(*(part for part in term.args if part not in parts)))
    return _shortest(term, sp.Mul(*shared, inside) + rest)
