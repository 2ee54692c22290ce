"""A value as one would print it: Gamma ratios cancelled, logarithms and powers collected, coefficients factored."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy import exp, log

from ...terms import Binder, free
from .context import Context, NoClosedForm, normal
from .products import ONE, Product, Sum, is_natural, times, total
from .special import in_lowest_terms

LARGEST = 6000  # nodes; a larger value is left as it is
PRIMES_BELOW = 10**6  # a number up to this is split into primes under a logarithm


@lru_cache(maxsize=1 << 14)
def size(term: Any) -> int:
    """The number of nodes, not counting signs and divisions; a long number counts for more."""
    if term.is_Rational:
        return int(term != -1) + (term.p.bit_length() + term.q.bit_length()) // 12
    return 1 + sum(map(size, term.args))


def _shortest(*candidates: Any) -> Any:
    return min(candidates, key=size)


@lru_cache(maxsize=1 << 14)
def _factor(term: Any) -> Any:
    """Of a rational function."""
    if term.is_Atom or (
        term.is_Add and all(part.as_coeff_Mul()[1].is_Atom for part in term.args) and _is_primitive(term)
    ):
        return term
    if term.is_Mul or term.is_Pow:
        parts = [_factor(part) for part in term.args]
        if not any(part.is_Mul and part.args[0].is_Rational for part in parts):
            return term.func(*parts)
    return sp.factor(term)


def _is_primitive(term: Any) -> bool:
    return term.primitive()[0] == 1 and not term.could_extract_minus_sign()


def _is_rational(term: Any) -> bool:
    if term.is_Add or term.is_Mul or (term.is_Pow and term.exp.is_Integer):
        return all(map(_is_rational, term.args))
    return bool(term.is_Rational or term.is_Symbol)


class _Value:
    """Expands a value into products of transcendental atoms, whose coefficients are rational functions."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def __call__(self, term: Any) -> Sum:
        if _is_rational(term):
            return {ONE: term}
        if term.is_Add:
            return total(map(self, term.args))
        if term.is_Mul:
            return self._settled(times(*map(self, term.args)))
        if term.is_Pow and is_natural(term.exp) and term.exp <= 8:
            return self._settled(times(*[self(term.base)] * term.exp))
        if term.is_Pow:
            return self._settled(self._power(term.base, term.exp))
        if type(term) is exp or term is sp.E:
            return self._settled(self._exponential(self(term.as_base_exp()[1])))
        if type(term) is log:
            return self._logarithm(term.args[0])
        if term.is_Function and not isinstance(term, sp.Piecewise | Binder):
            term = term.func(*(self.written(one) if isinstance(one, sp.Expr) else one for one in term.args))
            if not term.is_Function or type(term) in (exp, log):
                return self(term)
        return {Product.of(term): sp.S.One}

    def _settled(self, terms: Sum) -> Sum:
        """With the whole part of each power of a rational function moved into the coefficient."""
        parts = []
        for product, weight in terms.items():
            for base, power in product.powers:
                whole = power.as_coeff_Add()[0] // 1
                if whole != 0 and (_is_rational(base) or (base.is_Add and power == whole > 0)):
                    product, weight = product.times(Product.of(base, -whole)), weight * base**whole
            parts.append({product: weight} if _is_rational(weight) else times({product: sp.S.One}, self(weight)))
        return total(parts)

    def _factors(self, term: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        """A rational number, and the other factors with their powers."""
        terms = {product: value for product, weight in self(term).items() if (value := _factor(weight)) != 0}
        if len(terms) != 1:
            return (sp.S.One, [(self.text(terms), sp.S.One)]) if terms else (sp.S.Zero, [])
        ((product, weight),) = terms.items()
        number, rest = weight.as_coeff_Mul()
        exponential = [(sp.E, rate * atom) for atom, rate in product.rates]
        return number, [
            *(one.as_base_exp() for one in sp.Mul.make_args(rest) if one != 1),
            *product.powers,
            *exponential,
        ]

    def _positive_factors(self, term: Any) -> list[tuple[Any, Any]]:
        """Factors that are known to be positive; what is left of the term is one more."""
        number, factors = self._factors(term)
        found, rest = [], sp.sign(number)
        for base, power in factors:
            possible = self.context.signs(base) if power.is_Integer or base.is_Add else {1}
            if possible == {1} or (possible == {-1} and power.is_Integer):
                found.append((min(possible) * base, power))
                rest *= -1 if possible == {-1} and power % 2 else 1
            else:
                rest *= base**power
        for part, direction in ((abs(number.p), 1), (number.q, -1)) if number else ():
            primes = sp.factorint(part, limit=1000) if part > PRIMES_BELOW else sp.factorint(part)
            found += [(sp.Integer(prime), sp.Integer(direction * n)) for prime, n in primes.items()]
        return found + [(rest, sp.S.One)] * (rest != 1)

    def _power(self, base: Any, power: Any) -> Sum:
        if power.is_Integer:
            number, factors = self._factors(base)
            parts: list[Sum] = [{ONE: number**power}]
        else:
            factors, parts = self._positive_factors(base), []
        for factor, n in factors:
            exponent = normal(n * power)
            parts.append(self._exponential(self(exponent)) if factor is sp.E else {Product.of(factor, exponent): 1})
        return times(*parts)

    def _exponential(self, exponent: Sum) -> Sum:
        result = ONE
        for product, weight in exponent.items():
            atom, rate = product.term, normal(weight)
            if type(atom) in (log, sp.loggamma):
                result = result.times(Product.of(atom.args[0] if type(atom) is log else sp.gamma(*atom.args), rate))
            elif rate != 0:
                result = result.times(Product((), ((atom, rate),)))
        return {result: sp.S.One}

    def _logarithm(self, argument: Any) -> Sum:
        parts = []
        for base, power in self._positive_factors(argument):
            is_gamma = type(base) is sp.gamma and self.context.is_positive(base.args[0])
            atom = sp.loggamma(*base.args, evaluate=False) if is_gamma else log(base)
            parts.append(times(self(power), {ONE if atom == 1 else Product.of(atom): sp.S.One}))
        return total(parts)

    def written(self, term: Any) -> Any:
        return self.text(self(term))

    def text(self, terms: Sum) -> Any:
        """The shortest of a few ways to write a sum."""
        terms = {product: value for product, weight in terms.items() if (value := _factor(weight)) != 0}
        logs = {product: weight for product, weight in terms.items() if _is_logarithm(product)}
        rest = [self._term(product, weight) for product, weight in terms.items() if product not in logs]
        whole = sp.Add(*rest, _logarithms({product.term.args[0]: weight for product, weight in logs.items()}))
        return _gathered(whole)

    def _term(self, product: Product, weight: Any) -> Any:
        exponent = sp.Add(*(_rational(_factor(rate)) * atom for atom, rate in product.rates))
        powers, factors = dict(product.powers), []
        for base, power in powers.items():  # the whole part goes back where that is shorter
            if _is_rational(base) and not base.is_Rational:
                for sign in 1, -1:
                    if n := weight.as_powers_dict().get(sign * base, 0):
                        powers[base], weight = power + n, _factor(weight / base**n)
        for unit, group in _proportional(powers, lambda ratio: abs(ratio) == 1).items():
            apart = sp.Mul(*(base ** (_rational(_factor(unit * ratio))) for base, ratio in group))
            can_join = not unit.is_Integer and len(group) > 1 and all(self.context.is_positive(one) for one, _ in group)
            joined = sp.Mul(*(base**ratio for base, ratio in group)) ** _rational(_factor(unit)) if can_join else apart
            factors.append(_shortest(apart, joined))
        rest = sp.Mul(*factors, exp(_gathered(exponent)))
        return _shortest(weight * rest, _rational(weight) * rest)


def _is_logarithm(product: Product) -> bool:
    return not product.rates and len(product.powers) == 1 and type(product.term) is log


def _proportional(amounts: dict[Any, Any], allowed: Callable[[Any], bool]) -> dict[Any, list[tuple[Any, Any]]]:
    """Groups whose amounts are rational multiples of one unit."""
    groups: dict[Any, list[tuple[Any, Any]]] = {}
    for key, amount in sorted(amounts.items(), key=lambda pair: (pair[1].could_extract_minus_sign(), size(pair[1]))):
        for unit in groups:
            if free(unit) == free(amount) and (ratio := normal(amount / unit)).is_Rational and allowed(ratio):
                groups[unit].append((key, ratio))
                break
        else:
            groups[amount] = [(key, sp.S.One)]
    return groups


def _logarithms(weights: dict[Any, Any]) -> Any:
    """A sum of logarithms, collected by whole coefficients or by the terms of the coefficients."""

    def collected(groups: Iterable[tuple[Any, list[tuple[Any, Any]]]]) -> Any:
        return sp.Add(*(_one_logarithm(unit, group) for unit, group in groups))

    by_terms: dict[Any, list[tuple[Any, Any]]] = {}
    for argument, weight in weights.items():
        for part in sp.Add.make_args(sp.expand_mul(weight) if size(weight) < 30 else weight):
            number, unit = part.as_coeff_Mul()
            by_terms.setdefault(unit, []).append((argument, number))
    return _shortest(collected(_proportional(weights, lambda ratio: True).items()), collected(by_terms.items()))


def _one_logarithm(unit: Any, group: list[tuple[Any, Any]]) -> Any:
    unit = _rational(unit)
    candidates = [unit * sp.Add(*(ratio * log(argument) for argument, ratio in group))]
    for scale in sorted({abs(ratio) for _, ratio in group})[::-1] if len(group) > 1 else ():
        powers = [(argument, ratio / scale) for argument, ratio in group]
        if all(power.q <= 2 and abs(power) * size(argument) <= 200 for argument, power in powers):
            above, below = (sp.Mul(*(one ** abs(n) for one, n in powers if (n > 0) == up)) for up in (True, False))
            candidates.append(-unit * scale * log(below) if above == 1 else unit * scale * log(above / below))
    return _shortest(*candidates)


@lru_cache(maxsize=1 << 12)
def _rational(factored: Any) -> Any:
    """The shortest of a few forms of a rational function."""
    if factored.is_Atom or not factored.has(sp.Add) or size(factored) > 400:
        return factored
    above, below = sp.fraction(factored)
    monomial = sp.Mul(*(one for one in sp.Mul.make_args(below) if not one.has(sp.Add)))
    regrouped = sp.Mul(*(_in_groups(one) for one in sp.Mul.make_args(factored)))
    if sp.Mul(*(len(one.as_base_exp()[0].args) ** one.as_base_exp()[1] or 1 for one in sp.Mul.make_args(above))) > 100:
        return regrouped
    over: dict[Any, list[Any]] = {}
    for part in sp.Add.make_args(sp.expand(above)):
        number, rest = (part / monomial).as_coeff_Mul()
        over.setdefault(sp.denom(rest), []).append(number * sp.numer(rest))
    split = sp.Add(*(_over(sp.Add(*parts), denominator) for denominator, parts in over.items()))
    return _shortest(factored, regrouped, split * (monomial / below))


def _over(polynomial: Any, denominator: Any) -> Any:
    factored = _factor(polynomial / denominator)
    return _shortest(polynomial / denominator, sp.Mul(*map(_in_groups, sp.Mul.make_args(factored))))


def _in_groups(polynomial: Any) -> Any:
    """A polynomial, with each group of terms that share symbols factored by itself."""
    if not polynomial.is_Add:
        return polynomial
    groups: list[tuple[frozenset[Any], Any]] = []
    for part in polynomial.args:
        linked = [group for group in groups if not group[0].isdisjoint(free(part))]
        groups = [group for group in groups if group not in linked]
        groups.append((free(part).union(*(symbols for symbols, _ in linked)), sp.Add(part, *(s for _, s in linked))))
    if len(groups) == 1:
        return polynomial
    return sp.Add(*(_shortest(part, _factor(part)) for _, part in groups))


def _gathered(term: Any) -> Any:
    """A sum with the factors that its terms share taken out, where that is shorter."""
    if not term.is_Add or len(term.args) > 40:
        return term
    shared = sp.Mul(*set.intersection(*(set(sp.Mul.make_args(part.as_coeff_Mul()[1])) for part in term.args)))
    return _shortest(term, shared * sp.Add(*(part / shared for part in term.args))) if shared != 1 else term


def tidied(value: Any, context: Context) -> Any:
    """An equal expression, wherever the value is defined and the facts hold."""
    if value.is_Atom or size(value) > LARGEST or (value.has(sp.oo, sp.nan, sp.zoo) and not value.has(Binder)):
        return value
    try:
        result = _Value(context).written(in_lowest_terms(value, context))
    except NoClosedForm:
        return value
    return value if result.has(sp.nan, sp.zoo) or size(result) > 2 * size(value) else result
