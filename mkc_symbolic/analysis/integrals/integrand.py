"""An integrand on a range, as a sum of products.

A base under a logarithm, or under any power but a natural number, is positive on the whole range; a polynomial one
is irreducible, with leading coefficient 1 or -1. Where a sign changes inside the range, ``Cut`` says where.
"""

from collections.abc import Iterable

import sympy as sp
from sympy import exp, gamma, log

from ...kernel.concrete.identities import DEFINITIONS, duplication
from ...terms import In, MeasureSpace, free
from .. import signs
from ..cases import Fork
from ..context import Context
from ..signs.possible import normal
from .products import ONE, Product, Sum, as_term, is_natural, times, total
from .questions import NoClosedForm, is_zero, which_side, which_sign

DEGREE = 24  # of a polynomial that is factored
KEPT_POWER = 5  # from here on, a power of a linear factor is multiplied out only as a last resort

Factored = tuple[sp.Expr, Product]

_DEFINED = DEFINITIONS.keys() - {sp.lowergamma, sp.asinh}  # these two are no simpler when written out


class Cut(Exception):
    """The integrand changes its form at this point. In a sum, the second part starts with it."""

    def __init__(self, point: sp.Expr) -> None:
        self.point = point


def line(term: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and intercept of a term that is linear in x."""
    if x not in free(term):
        return sp.S.Zero, term
    if term == x:
        return sp.S.One, sp.S.Zero
    if term.is_Mul:
        constant, rest = term.as_independent(x, as_Add=False)
        inner = None if rest.is_Mul else line(rest, x)
        return inner and (constant * inner[0], constant * inner[1])
    parts = [line(part, x) for part in term.args] if term.is_Add else [None]
    found = [part for part in parts if part]
    return (sp.Add(*(p[0] for p in found)), sp.Add(*(p[1] for p in found))) if len(found) == len(parts) else None


class Expander:
    """Expands terms in the variable ``x`` of an interval or a range of integers."""

    def __init__(self, x: sp.Symbol, space: MeasureSpace, context: Context) -> None:
        self.x, self.space, self.context = x, space, context

    def __call__(self, term: sp.Expr) -> Sum:
        if self.x not in free(term):
            return {ONE: term} if term != 0 else {}
        if term.is_Add:
            return total(map(self, term.args))
        if term.is_Mul or term.is_Pow or type(term) in (exp, sp.Abs):
            return self._product(sp.Mul.make_args(term))
        if type(term) is log:
            return self._logarithm(term.args[0])
        if (plain := self._resolved(term)) is not None:
            return self(plain)
        if term.is_Function and all(isinstance(argument, sp.Expr) for argument in term.args):
            term = term.func(*(self._argument(argument) for argument in term.args))
            if not term.is_Function:
                return self(term)
        return {Product.of(term): sp.S.One}

    def _argument(self, term: sp.Expr) -> sp.Expr:
        return as_term({product: normal(weight) for product, weight in self(term).items()})

    def _product(self, factors: tuple[sp.Expr, ...]) -> Sum:
        soft, hard, parts = [], [], []
        # A zero factor must be met first: it absorbs a logarithm that has no value.
        for factor in sorted(factors, key=lambda one: one.has(log)):
            base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
            if self.x in free(base) and is_natural(power) and type(base) not in (exp, sp.Abs):
                soft.append((base, power, self(base)))
                if not soft[-1][2]:
                    return {}
            elif alternating := self._of_any_sign(base, power):
                parts.append(alternating)
            else:
                hard.append(factor)
        constant, product = self._all_factored(hard)
        parts.append({product: constant})
        for base, power, expanded in soft:
            if len(expanded) > 1 and self._stays_whole(base, power, product):
                expanded = dict([self.factored(base)[::-1]])
            if len(expanded) == 1:
                parts.append({one.raised(power): weight**power for one, weight in expanded.items()})
            elif power > 4 * DEGREE:
                raise NoClosedForm
            else:
                parts += [expanded] * power
        return total(self._opened(product, weight) for product, weight in times(*parts).items())

    def _opened(self, product: Product, weight: sp.Expr) -> Sum:
        """Multiplied out, where a sum has come to stand under a small natural power."""
        natural = [(base, n) for base, n in product.powers if is_natural(n)]
        sums = [(base, n) for base, n in natural if base.is_Mul or (base.is_Add and n < KEPT_POWER)]
        rest = Product(tuple(pair for pair in product.powers if pair not in sums), product.rates)
        return times({rest: weight}, *(self(base) for base, n in sums for _ in range(n)))

    def _of_any_sign(self, base: sp.Expr, power: sp.Expr) -> Sum | None:
        """In a sum, z**k is kept whole unless z is known to be positive."""
        found = self.space.is_counting and self.x not in free(base) and line(power, self.x)
        if found and found[0].is_Integer and found[0] != 0 and not self.context.is_positive(base):
            return {Product.of((base ** found[0]) ** self.x): base ** found[1]}
        return None

    def _stays_whole(self, base: sp.Expr, power: sp.Expr, others: Product) -> bool:
        """Whether a sum is better kept as a factor: it cancels another, or is high in degree and zero at an end."""
        if power >= KEPT_POWER and (found := line(base, self.x)):
            return any(normal(found[0] * end + found[1]) == 0 for end in self.space.args if not end.is_infinite)
        divisors = [other for other, _ in others.powers if other.is_Add]
        return any(
            self.x not in free(normal(base / other)) for other in divisors if line(other, self.x) or base == other
        )

    def _logarithm(self, term: sp.Expr) -> Sum:
        constant, product = self.factored(term)
        if 1 not in self.context.signs(constant):
            raise NoClosedForm
        parts: list[Sum] = [{ONE: log(constant)}, *({Product.of(log(base)): n} for base, n in product.powers)]
        return total([*parts, *(times(self(atom), {ONE: rate}) for atom, rate in product.rates)])

    def _exponential(self, exponent: Sum) -> Factored:
        constant, result = sp.S.One, ONE
        for product, weight in exponent.items():
            if product == ONE:
                constant = exp(weight)
            elif type(atom := product.term) is log:
                result = result.times(Product.of(atom.args[0], normal(weight)))
            else:
                result = result.times(Product((), ((atom, normal(weight)),)).raised(1))
        return constant, result

    def _all_factored(self, factors: Iterable[sp.Expr]) -> Factored:
        constant, result = sp.S.One, ONE
        for weight, product in map(self.factored, factors):
            constant, result = constant * weight, result.times(product)
        return constant, result

    def factored(self, term: sp.Expr) -> Factored:
        """A constant, times a product that is positive on the range."""
        x = self.x
        if x not in free(term):
            return term, ONE
        if term.is_Mul:
            return self._all_factored(term.args)
        if type(term) is exp:
            return self._exponential(self(term.args[0]))
        if term.is_Pow:
            return self._power(*term.args)
        if type(term) is sp.Abs:
            constant, product = self.factored(term.args[0])
            possible = self.context.signs(constant)
            return (sp.Abs(constant) if {1, -1} <= possible else -constant if -1 in possible else constant), product
        if (plain := self._resolved(term)) is not None:
            return self.factored(plain)
        if term != x and not (term.is_Add and term.is_rational_function(x)):
            terms = self(term)
            if len(terms) <= 1 and (single := as_term(terms)) != term and not single.is_Add:
                return self.factored(single)
            term = as_term(terms)
        return self._rational(term) if term.is_rational_function(x) else self._oriented(term, self._sign_of_whole(term))

    def _power(self, base: sp.Expr, power: sp.Expr) -> Factored:
        x, context = self.x, self.context
        if x in free(power):
            if x not in free(base) and which_sign(base, context) <= 0:
                raise NoClosedForm
            return self._exponential(times(self(power), self._logarithm(base)))
        constant, product = self.factored(base)
        if constant == 0 and context.is_positive(power):
            return constant, ONE
        if constant == 0 or (context.signs(constant) == {-1} and not context.is_integer(power)):
            raise NoClosedForm
        return constant**power, product.raised(power)

    def _is_whole(self, term: sp.Expr) -> bool:
        return bool(self.space.is_counting) and self.context.given(In(self.x, self.space)).is_integer(term)

    def _is_above_zero(self, term: sp.Expr) -> bool:
        # Between whole numbers, asking about a half saves a cut on both sides of the zero.
        return self.sign(term - sp.S.Half if self._is_whole(term) else term) > 0

    def _rational(self, term: sp.Expr) -> Factored:
        x = self.x
        if found := line(term, x):
            if is_zero(found[0], self.context):
                return found[1], ONE
            return self._linear(found[0], normal(-found[1] / found[0]))
        constant, result = sp.S.One, ONE
        for part, direction in zip(sp.fraction(sp.together(term)), (1, -1), strict=True):
            if any(abs(power.exp) > DEGREE for power in part.atoms(sp.Pow) if x in free(power.base)):
                return self._oriented(term, self._sign_of_whole(term))
            content, factors = _factor_list(part, x)
            constant *= content**direction
            for coefficients, multiplicity in factors:
                weight, product = self._irreducible(coefficients)
                constant *= weight ** (direction * multiplicity)
                result = result.times(product.raised(direction * multiplicity))
        return constant, result

    def _irreducible(self, coefficients: list[sp.Expr]) -> Factored:
        x, lead = self.x, coefficients[0]
        if is_zero(lead, self.context):
            return self.factored(sp.Poly(coefficients[1:], x).as_expr())
        monic = [normal(coefficient / lead) for coefficient in coefficients]
        if len(monic) == 2:
            return self._linear(lead, -monic[1])
        base = sp.Add(*(coefficient * x**n for n, coefficient in enumerate(reversed(monic))))
        if len(monic) > 3:
            sign = self._sign_of_whole(base)
            return lead * sign, Product.of(sign * base)
        square = normal(monic[1] ** 2 / 4 - monic[2])
        if which_sign(square, self.context) < 0:
            return lead, Product.of(base)
        (first, one), (second, other) = (self._linear(sp.S.One, -monic[1] / 2 + s * sp.sqrt(square)) for s in (1, -1))
        return lead * first * second, one.times(other)

    def _linear(self, slope: sp.Expr, root: sp.Expr) -> Factored:
        side = self._side(root)
        return side * slope, Product.of(side * (self.x - root))

    def _side(self, root: sp.Expr) -> int:
        """The sign of x - root on the range."""
        (lo, hi), context, counting = self.space.args, self.context, self.space.is_counting
        gaps = (1, lo if lo.is_infinite else lo - root), (-1, -hi if hi.is_infinite else root - hi)
        for side, gap in gaps:
            if context.signs(gap) <= ({1} if counting else {0, 1}):
                return side
        offset, whole = root.as_coeff_Add()
        if counting and context.is_integer(whole):
            point = whole + sp.ceiling(offset)
            point += int(context.signs(point - lo) == {0} if lo.is_finite is not False else 0)
            if (lo.is_infinite or which_side(point - lo, context) > 0) and (
                hi.is_infinite or which_side(hi + 1 - point, context) > 0
            ):
                raise Cut(point)
        for side, gap in gaps:
            if (which_sign(gap, context) if counting else which_side(gap, context)) > 0:
                return side
        if counting and not root.is_number:
            raise NoClosedForm
        raise Cut(sp.ceiling(root) if counting else root)

    @staticmethod
    def _oriented(term: sp.Expr, sign: int) -> Factored:
        return sp.Integer(sign), Product.of(sign * term)

    def _sign_of_whole(self, term: sp.Expr) -> int:
        """The sign of a term that does not factor further."""
        x = self.x
        if type(term) is gamma:
            if not self._is_above_zero(term.args[0]):
                raise NoClosedForm
            return 1
        if term.is_Add and len(found := {self._evident_sign(part) for part in term.args}) == 1 and 0 not in found:
            return found.pop()
        possible = self.context.given(In(x, self.space)).signs(term)
        if possible in ({1}, {-1}):
            return min(possible)
        constant, moving = term.as_independent(x, as_Add=True)
        weight, rising = moving.as_independent(x, as_Add=False)
        if type(rising) is log:
            return which_sign(weight, self.context) * self.sign(rising.args[0] - exp(-constant / weight))
        if type(rising) is exp and which_sign(-constant / weight, self.context) > 0:
            return which_sign(weight, self.context) * self.sign(rising.args[0] - log(-constant / weight))
        if rising.is_Pow and x not in free(rising.exp) and which_sign(-constant / weight, self.context) > 0:
            crossing = rising.base - (-constant / weight) ** (1 / rising.exp)
            if self.sign(rising.base) > 0:
                return which_sign(weight * rising.exp, self.context) * self.sign(crossing)
        parts = signs.pieces(sp.Abs(term), x, self.space, self.context) or []
        if len(parts) > 1 and isinstance(parts[1][0], type(self.space)):
            raise Cut(parts[1][0].lo)
        raise NoClosedForm

    def _evident_sign(self, term: sp.Expr) -> int:
        """0 unless the term has one sign on the whole range, with no question asked."""
        try:
            return self.sign(term)
        except (Cut, Fork, NoClosedForm):
            return 0

    def sign(self, term: sp.Expr) -> int:
        return which_sign(self.factored(term)[0], self.context)

    def _resolved(self, term: sp.Expr) -> sp.Expr | None:
        """What a function that is defined by other functions is on the range."""
        if type(term) in _DEFINED:
            if type(term) is sp.binomial and not self._is_above_zero(term.args[0] + 1):
                raise NoClosedForm
            return DEFINITIONS[type(term)](*term.args)
        if type(term) in (sp.cos, sp.sin) and any(self.x in free(angle) for angle in term.atoms(sp.atan)):
            return plain if (plain := sp.expand_trig(term)) != term else None
        if type(term) is gamma and self.space.is_counting and abs((line(term.args[0], self.x) or [0])[0]) == 2:
            return duplication(term).conclusion.rhs
        return None


def _factor_list(polynomial: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, list[tuple[list[sp.Expr], int]]]:
    """The content of a polynomial in x, and the coefficients and multiplicity of each irreducible factor."""
    hidden = {part: sp.Dummy() for part in _irrational_parts(polynomial, x)}
    shown = {dummy: part for part, dummy in hidden.items()}
    content, factors = sp.factor_list(polynomial.xreplace(hidden))
    content *= sp.Mul(*(factor**n for factor, n in factors if x not in free(factor)))
    moving = [(sp.Poly(factor, x).all_coeffs(), n) for factor, n in factors if x in free(factor)]
    return content.xreplace(shown), [([one.xreplace(shown) for one in some], n) for some, n in moving]


def _irrational_parts(term: sp.Expr, x: sp.Symbol) -> set[sp.Expr]:
    if term.is_Add or term.is_Mul or (term.is_Pow and is_natural(term.exp)):
        return set().union(*(_irrational_parts(part, x) for part in term.args))
    return set() if term.is_Rational or term.is_Symbol else {term}
