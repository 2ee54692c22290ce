"""A value in normal form, in which Gamma ratios cancel, and logarithms and powers are collected."""

import sympy as sp
from sympy import exp, log

from ...terms import Binder
from ..context import Context
from ..signs.possible import normal
from .products import ONE, Product, Sum, is_natural, times, total
from .questions import NoClosedForm
from .special import in_lowest_terms
from .writing import factor, is_rational, size, written

LARGEST = 8000  # in size; a larger value is left as it is


def tidied(value: sp.Expr, context: Context) -> sp.Expr:
    """An equal expression, wherever the value is defined and the facts hold."""
    if value.is_Atom or size(value) > LARGEST or not is_finite(value):
        return value
    try:
        result = min(map(_Value(context).tidied, in_lowest_terms(value)), key=size)
    except NoClosedForm:
        return value
    return result if is_finite(result) and size(result) <= 2 * size(value) else value


def is_finite(term: sp.Expr) -> bool:
    """Whether a term holds no infinity, and no nan or imaginary unit, outside its binders."""
    if term.is_Atom:
        return term not in (sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I)
    return isinstance(term, Binder) or all(map(is_finite, term.args))


def _factored(terms: Sum) -> Sum:
    return {product: value for product, weight in terms.items() if (value := factor(weight)) != 0}


class _Value:
    """Expands a value into products of transcendental atoms, whose coefficients are rational functions."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._known: dict[sp.Expr, Sum] = {}

    def tidied(self, term: sp.Expr) -> sp.Expr:
        terms = _factored(self(term))
        forms = [terms] if (divided := self._divided(terms)) is terms else [terms, _factored(divided)]
        return min((written(form, self.context) for form in forms), key=size)

    def __call__(self, term: sp.Expr) -> Sum:
        if term not in self._known:
            self._known[term] = self._expanded(term)
        return self._known[term]

    def _expanded(self, term: sp.Expr) -> Sum:
        if is_rational(term):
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
            return self._settled(self._exponential(self(term.args[0] if term.args else sp.S.One)))
        if type(term) is log:
            return self._logarithm(term.args[0])
        if term.is_Function and not isinstance(term, sp.Piecewise):
            term = term.func(*(self.tidied(one) if isinstance(one, sp.Expr) else one for one in term.args))
            if not term.is_Function or type(term) in (exp, log):
                return self(term)
        return {Product.of(term): sp.S.One}

    def _settled(self, terms: Sum) -> Sum:
        """With the whole part of each power of a rational function moved into the coefficient."""
        parts = []
        for product, weight in terms.items():
            for base, power in product.powers:
                whole = power.as_coeff_Add()[0] // 1
                if whole != 0 and (is_rational(base) or (base.is_Add and power == whole and 0 < whole <= 8)):
                    product, weight = product.times(Product.of(base, -whole)), weight * base**whole
            parts.append({product: weight} if is_rational(weight) else times({product: sp.S.One}, self(weight)))
        return total(parts)

    def _divided(self, terms: Sum) -> Sum:
        """With each sum in a denominator divided out, as far as its longest term divides the numerator."""
        divisors = {base for product in terms for base, n in product.powers if base.is_Add and n.is_Integer and n < 0}
        for divisor in sorted(divisors, key=sp.default_sort_key):
            lead, weight = max(self(divisor).items(), key=lambda pair: size(pair[0].term))
            if 0 in self.context.signs(weight):
                continue
            rest = {product: -one for product, one in self(divisor).items() if product != lead}
            quotient = times({**rest, Product.of(divisor): sp.S.One}, {lead.raised(-1): 1 / weight})
            for _ in range(8):
                hits = {one for one in terms if dict(one.powers).get(divisor, 0) < 0 and _divides(lead, one)}
                if not hits:
                    break
                parts = (times({one: c}, quotient) if one in hits else {one: c} for one, c in terms.items())
                terms = self._settled(total(parts))
        return terms

    def _factors(self, term: sp.Expr) -> tuple[sp.Expr, list[tuple[sp.Expr, sp.Expr]]]:
        """A rational number, and the other factors with their powers."""
        terms = _factored(self(term))
        if len(terms) != 1:
            return (sp.S.One, [(written(terms, self.context), sp.S.One)]) if terms else (sp.S.Zero, [])
        ((product, weight),) = terms.items()
        number, rest = weight.as_coeff_Mul()
        rational = [one.as_base_exp() for one in sp.Mul.make_args(rest) if one != 1]
        return number, [*rational, *product.powers, *((sp.E, rate * atom) for atom, rate in product.rates)]

    def _positive_factors(self, term: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """Factors that are known to be positive; what is left of the term is one more."""
        number, factors = self._factors(term)
        found, rest = [], sp.sign(number)
        for base, power in factors:
            possible = self.context.signs(base)
            if possible == {1} or (possible == {-1} and power.is_Integer):
                found.append((min(possible) * base, power))
                rest *= min(possible) ** power
            else:
                rest *= base**power
        for part, direction in ((abs(number.p), 1), (number.q, -1)) if number else ():
            primes = sp.factorint(part, limit=1000, use_rho=False, use_pm1=False) if part < 10**60 else {part: 1}
            found += [(sp.Integer(prime), sp.Integer(direction * n)) for prime, n in primes.items()]
        above, below = sp.fraction(rest)
        if below != 1 and (possible := self.context.signs(below)) in ({1}, {-1}):
            found, rest = [*found, (min(possible) * below, sp.S.NegativeOne)], min(possible) * above
        return found + [(rest, sp.S.One)] * (rest != 1)

    def _power(self, base: sp.Expr, power: sp.Expr) -> Sum:
        if power.is_Integer:
            number, factors = self._factors(base)
            parts: list[Sum] = [{ONE: number**power}]
        else:
            factors, parts = self._positive_factors(base), []
        for one, n in factors:
            exponent = normal(n * power)
            parts.append(self._exponential(self(exponent)) if one is sp.E else {Product.of(one, exponent): sp.S.One})
        return times(*parts)

    def _exponential(self, exponent: Sum) -> Sum:
        result = ONE
        for product, weight in exponent.items():
            atom, rate = product.term, normal(weight)
            if type(atom) is log and self.context.is_positive(atom.args[0]):
                result = result.times(Product.of(atom.args[0], rate))
            elif type(atom) is sp.loggamma:
                result = result.times(Product.of(sp.gamma(*atom.args), rate))
            elif rate != 0:
                result = result.times(Product((), ((atom, rate),)))
        return {result: sp.S.One}

    def _logarithm(self, argument: sp.Expr) -> Sum:
        parts = []
        for base, power in self._positive_factors(argument):
            is_gamma = type(base) is sp.gamma and self.context.is_positive(base.args[0])
            atom = sp.loggamma(*base.args) if is_gamma else log(base)
            parts.append(times(self(power), {ONE if atom == 1 else Product.of(atom): sp.S.One}))
        return total(parts)


def _divides(small: Product, large: Product) -> bool:
    for mine, theirs in zip(small, large, strict=True):
        ratios = (normal(dict(theirs).get(key, sp.S.Zero) / amount) for key, amount in mine)
        if not all(ratio.is_Rational and ratio >= 1 for ratio in ratios):
            return False
    return small != ONE
