"""Products and their logarithms, in the form that shows what depends on the parameters."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

from ...terms import Binder
from ..context import Context
from .shortest import factored, length, multiplied_out, neat, split, spread

_LONGEST_SHIFT = 12  # gamma(z + n) / gamma(z) is written as a product up to this n


@dataclass
class Logarithms:
    """``reference`` is the model at the data point: a sum that holds it is written relative to it."""

    region: Context
    depends: Callable[[sp.Expr], bool]
    reference: sp.Expr = None
    recurrences: dict[sp.Expr, sp.Expr] = field(
        default_factory=dict
    )  # each gamma function that was rewritten, and to what

    def powers(self, term: sp.Expr) -> dict[sp.Expr, sp.Expr]:
        """A product as {base: exponent}, with E the base of exponentials."""
        exponents: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
        pending = [(term, sp.S.One)]
        while pending:
            factor, times = pending.pop()
            base, exponent = factor.as_base_exp() if factor.is_Pow or isinstance(factor, sp.exp) else (factor, 1)
            if factor.is_Mul and (times.is_Integer or all(map(self.region.is_positive, factor.args))):
                pending += [(part, times) for part in factor.args]
            elif exponent != 1 and (times.is_Integer or self.region.is_positive(base)):
                pending.append((base, exponent * times))
            elif factor.is_Add and _is_compound_fraction(factor) and (fraction := factored(factor)) != factor:
                pending.append((fraction, times))
            else:
                exponents[factor].append(times)
        self._lower_gammas(exponents)
        totals = {base: sp.Add(*(t for part in parts for t in spread(part))) for base, parts in exponents.items()}
        if sp.E in totals and totals[sp.E].has(sp.Pow):
            totals[sp.E] = min(totals[sp.E], multiplied_out(totals[sp.E]), key=length)
        return {base: exponent for base, exponent in totals.items() if exponent != 0 and base != 1}

    def _lower_gammas(self, exponents: dict[sp.Expr, list[sp.Expr]]) -> None:
        families = defaultdict(list)
        for base in exponents:
            if isinstance(base, sp.gamma | sp.factorial):
                number, rest = base.args[0].as_coeff_Add()
                if number.is_Rational:
                    families[base.func, rest, number % 1].append((number, base))
        for family in families.values():
            (lowest, first), *others = sorted(family, key=lambda pair: pair[0])
            start = first.args[0] + int(isinstance(first, sp.factorial))
            for number, base in others:
                if number - lowest <= _LONGEST_SHIFT:
                    factors, parts = [first, *(start + n for n in range(number - lowest))], exponents.pop(base)
                    self.recurrences[base] = sp.Mul(*factors)
                    for factor in factors:
                        exponents[factor] += parts

    def product(self, term: sp.Expr) -> sp.Expr:
        """A product with its exponentials, powers and gamma functions cancelled."""
        return _assembled(self.powers(term)) if term.is_Mul or isinstance(term, sp.exp) else term

    def expanded(self, term: sp.Expr) -> sp.Expr:
        """The term with each logarithm outside the integrals split as far as it goes."""
        if isinstance(term, sp.log):
            return self.of(term.args[0])
        if term.has(sp.log) and (term.is_Add or term.is_Mul):
            return term.func(*map(self.expanded, term.args))
        return term

    def of(self, term: sp.Expr) -> sp.Expr:
        """The logarithm of a positive term."""
        parts, unsigned = [], {}
        for base, exponent in self.powers(term).items():
            if base.is_Add and self.depends(base) and self.region.sign(base) == "negative" and exponent.is_Integer:
                base, unsigned[-1] = -base, unsigned.get(-1, 0) + exponent
            if base.is_Rational and base.is_negative and exponent.is_Integer:
                base, unsigned[-1] = -base, unsigned.get(-1, 0) + exponent
            if not exponent.is_integer or self._is_positive(base):
                parts.append(exponent * self._of_base(base))
            else:
                unsigned[base] = exponent
        sign = sp.S.NegativeOne ** unsigned.pop(-1, 0)
        if len(unsigned) == 1 and next(iter(unsigned.values())).is_odd:  # the one factor left must be positive
            ((base, exponent),) = unsigned.items()
            return sp.Add(*parts, exponent * self._of_base(sign * base))
        return sp.Add(*parts, sp.log(sign * _assembled(unsigned)))

    def _is_positive(self, base: sp.Expr) -> bool:
        """Of a factor of a positive term, which cannot be zero."""
        if isinstance(base, Binder) and hasattr(base, "space"):
            inside = Logarithms(self.region.over((base.var, base.space)), self.depends)
            return all(map(inside._is_positive, sp.Mul.make_args(base.body)))
        if base.is_Add and all(self._is_positive(f) for term in base.args for f in sp.Mul.make_args(term)):
            return True
        if isinstance(base, sp.Piecewise) and all(value == 0 or self._is_positive(value) for value, _ in base.args):
            return True
        if isinstance(base, sp.exp) or base.is_nonnegative:
            return True
        return self.region.sign(base) in ("positive", "nonnegative")

    def _is_never_zero(self, base: sp.Expr) -> bool:
        """Of a factor of one term of a positive sum, which may well be zero."""
        if isinstance(base, sp.Piecewise) and all(self.region.is_positive(value) for value, _ in base.args):
            return True
        return self.region.is_positive(base)

    def _of_base(self, base: sp.Expr) -> sp.Expr:
        if base is sp.E:
            return sp.S.One
        if isinstance(base, sp.Piecewise):
            return self._of_cases(base)
        if not base.is_Add or not self.depends(base):
            return sp.log(base)
        if not any(self.depends(node) for node in base.atoms(sp.Function, Binder) | _symbolic_powers(base)):
            product = factored(base)
            bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(product)]
            is_split = sum(not one.is_Number for one in bases) > 1
            if is_split and all(self.region.sign(one) in ("positive", "negative") for one in bases):
                total, scale = split(product, lambda factor: factor.is_Add)
                kept = sp.Add(*(term / scale for term in base.args))  # (x - m)**2 loses digits if it is multiplied out
                if total.is_Add and length(kept) < length(total) and self.region.is_positive(scale):
                    return self.of(scale) + sp.log(kept)
                return self.of(product)
            return sp.log(min(base, sp.Add(*spread(base)), key=length))
        terms = [self.powers(term) for term in spread(base, lambda total, _: self.depends(total))]
        pivot = self._pivot(terms)
        rest = sp.Add(*(_assembled(_divided(term, pivot)) for term in terms))
        return (self.of(_assembled(pivot)) if pivot else 0) + self._of_sum(rest)

    def _of_cases(self, base: sp.Piecewise) -> sp.Expr:
        """The cases in which a positive term is 0 do not occur."""
        if any(value == 0 for value, _ in base.args[:-1]):
            return sp.log(base)
        alive = [(self.of(value), test) for value, test in base.args if value != 0]
        return sp.Piecewise(*alive[:-1], (alive[-1][0], True))

    def _of_sum(self, total: sp.Expr) -> sp.Expr:
        """c exp(a) + c exp(b) is a hyperbolic cosine."""
        pairs = [term.as_coeff_Mul() for term in sp.Add.make_args(total)]
        if len(pairs) == 2 and pairs[0][0] == pairs[1][0] and all(isinstance(rest, sp.exp) for _, rest in pairs):
            a, b = (rest.args[0] for _, rest in pairs)
            return sp.log(2 * pairs[0][0]) + (a + b) / 2 + sp.log(sp.cosh(neat((a - b) / 2)))
        return sp.log(total)

    def _pivot(self, terms: list[dict[sp.Expr, sp.Expr]]) -> dict[sp.Expr, sp.Expr]:
        """What to take out of a sum: its term that is the model at the data, or is known, or else a common factor."""
        for wanted in *([self.powers(self.reference)] if self.reference is not None else []), {}:
            for term in terms:
                ratio = _divided(term, wanted)
                if not any(map(self.depends, (*ratio, *ratio.values()))) and all(
                    self._is_positive(base) if base in wanted else self._is_never_zero(base) for base in term
                ):
                    return term
        common = {}
        for base in terms[0]:
            if all(base in term for term in terms) and not base.is_Number and self._is_positive(base):
                shared = set.intersection(*(set(sp.Add.make_args(term[base])) for term in terms))
                common[base] = sp.Add(*shared)
        return {base: exponent for base, exponent in common.items() if exponent != 0}


def _is_compound_fraction(total: sp.Expr) -> bool:
    """Such as 1 - 1/(n + 1), which cancels against its neighbours only as one fraction."""
    return total.is_rational_function() and any(power.base.is_Add and power.exp < 0 for power in total.atoms(sp.Pow))


def _symbolic_powers(term: sp.Expr) -> set[sp.Expr]:
    return {power for power in term.atoms(sp.Pow) if not power.exp.is_Integer}


def _divided(powers: dict[sp.Expr, sp.Expr], divisor: dict[sp.Expr, sp.Expr]) -> dict[sp.Expr, sp.Expr]:
    exponents = {base: powers.get(base, 0) - divisor.get(base, 0) for base in {**powers, **divisor}}
    if sp.E in exponents and exponents[sp.E].has(sp.Pow):
        exponents[sp.E] = min(exponents[sp.E], multiplied_out(exponents[sp.E]), key=length)
    return {base: exponent for base, exponent in exponents.items() if exponent != 0}


def _assembled(powers: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    return sp.Mul(*(sp.exp(neat(exponent)) if base is sp.E else base**exponent for base, exponent in powers.items()))


def log_of(term: sp.Expr, context: Context) -> sp.Expr:
    """The logarithm of a term that is positive where it is used, with each factor of known sign split off."""
    parts, rest = [], []
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if base is sp.E:
            parts.append(exponent)
        elif exponent.is_Rational and context.is_nonnegative(base):
            parts.append(exponent * (log_of(base, context) if base != factor else sp.log(base)))
        elif not exponent.is_Rational and context.sign(base) == "positive":
            parts.append(exponent * log_of(base, context))
        else:
            rest.append(factor)
    return sp.Add(*parts, sp.log(sp.Mul(*rest)))
