"""The logarithm of a law's formula as a sum of terms, with a sum for each product over the entries."""

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.forms.sums import SumAsWritten, as_written
from ...supports.queries import assumptions_of
from .means import Variables

DELTAS = sp.KroneckerDelta, sp.DiracDelta


def delta_gap(delta: sp.Expr) -> sp.Expr:
    """The term that is 0 where one of the ``DELTAS`` has its mass."""
    return delta.args[0] - delta.args[1] if isinstance(delta, sp.KroneckerDelta) else delta.args[0]


def logarithm(formula: sp.Expr, variables: Variables) -> sp.Expr:
    """The formula is not negative. Those of its factors whose sign is in doubt share one logarithm."""
    terms, doubtful = [], []
    for factor in sp.Mul.make_args(formula):
        base, power = factor.as_base_exp() if factor.is_Pow else (factor, sp.S.One)
        if isinstance(factor, sp.exp):
            terms.append(as_written(factor.exp))
        elif isinstance(base, sp.Product):
            total = logarithm(base.function, variables)
            terms.append(power * as_written(SumAsWritten(total, *base.limits)))
        elif factor.is_Pow and not power.is_integer:
            terms.append(as_written(power) * logarithm(base, variables))
        elif power.is_even and not is_nonnegative(base, variables):
            terms.append(as_written(power) * _log(base**2) / 2)
        elif is_nonnegative(base, variables) or not power.is_Integer:
            terms.append(as_written(power) * (logarithm(base, variables) if base.is_Mul else _log(base)))
        else:
            doubtful.append(factor)
    if len(doubtful) == 1 and doubtful[0].is_Pow:
        return sp.Add(*terms, doubtful[0].exp * _log(doubtful[0].base))
    return sp.Add(*terms, _log(sp.Mul(*doubtful)))


def _log(factor: sp.Expr) -> sp.Expr:
    return sp.log(factor) if factor.is_number else sp.log(as_written(factor), evaluate=False)


def is_nonnegative(term: sp.Expr, variables: Variables) -> bool:
    """Whether that is evident from its form and the supports."""

    def twin(part: sp.Basic) -> sp.Basic:
        if (domain := variables.get(part, variables.get(getattr(part, "base", None)))) is not None and not part.is_Pow:
            return sp.Dummy(real=True, **assumptions_of(domain.typed))
        if isinstance(part, DELTAS):
            return sp.Dummy(nonnegative=True)
        if isinstance(part, sp.Sum | sp.Product | sp.Piecewise | sp.Min):
            values = [pair.expr for pair in part.args] if isinstance(part, sp.Piecewise) else part.args
            values = values[:1] if isinstance(part, sp.Sum | sp.Product) else values
            return sp.Dummy(real=True, nonnegative=all(is_nonnegative(one, variables) for one in values) or None)
        if isinstance(part, sp.Symbol | sp.Indexed | AppliedUndef | sp.Derivative | sp.Integral):
            signs = ("positive", "nonnegative", "negative", "integer")
            return sp.Dummy(real=True, **{sign: True for sign in signs if getattr(part, f"is_{sign}")})
        return part.func(*map(twin, part.args)) if isinstance(part, sp.Expr) and part.args else part

    return isinstance(term, sp.factorial | sp.binomial) or bool(twin(term).is_nonnegative)


def terms_of_sum(total: sp.Expr) -> list[sp.Expr]:
    """With a factor multiplied into a sum of logarithms or of sums, as in (log a + Σ b)/2."""
    found = []
    for term in sp.Add.make_args(total):
        inner = [part for part in term.args if term.is_Mul and part.is_Add and part.has(sp.log, sp.Sum)]
        if len(inner) != 1:
            found.append(term)
            continue
        others = sp.Mul(*(part for part in term.args if part is not inner[0]))
        found += [one for part in inner[0].args for one in terms_of_sum(others * part)]
    return found
