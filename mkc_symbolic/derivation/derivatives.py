"""Derivatives almost everywhere, by sympy."""

import sympy as sp

from ..analysis.forms.logarithms import Logarithms
from ..terms import Deriv, Int, free

_STAIRS = sp.floor, sp.ceiling, sp.sign


def differentiated(term: sp.Expr, logarithms: Logarithms) -> sp.Expr:
    """With each derivative taken, that of a logarithm factor by factor."""
    if not term.has(Deriv):
        return term
    if not isinstance(term, Deriv):
        return term.func(*(differentiated(part, logarithms) for part in term.args))
    var = term.point if term.point.is_Symbol and term.point not in free(term.body) - {term.var} else sp.Dummy(real=True)
    body = differentiated(term.at(var), logarithms)
    slope = derivative(logarithms.expanded(body) if isinstance(body, sp.log) else body, var)
    slope = sp.Add(*map(_with_squares, sp.Add.make_args(slope)))
    return slope if var == term.point else slope.subs(var, term.point)


def _with_squares(product: sp.Expr) -> sp.Expr:
    """The quotient rule leaves (-a - b)(a + b), which must cancel against (a + b)² elsewhere in the loss."""
    sums = [factor for factor in sp.Mul.make_args(product) if factor.is_Add]
    negated = next((one for one in sums if -one in sums and one.could_extract_minus_sign()), None)
    return product if negated is None else sp.Mul(-1, -negated, *(one for one in product.args if one != negated))


def derivative(term: sp.Expr, var: sp.Symbol) -> sp.Expr:
    """The derivative almost everywhere, also under an integral whose range stays put."""

    def inside(node: sp.Derivative) -> Int:
        result = node.expr
        for wrt in node.variables:
            result = Int(derivative(result.body, wrt), result.var, result.space)
        return result

    def is_held(node: sp.Basic) -> bool:
        return isinstance(node, sp.Derivative) and isinstance(node.expr, Int) and var not in free(node.expr.space)

    if not term.has(*_STAIRS, sp.Mod, sp.frac, sp.Abs):
        slope = sp.diff(term, var)
    else:
        slope = sp.diff(_with_flat_stairs(term), var).replace(_Flat, lambda stair: stair)
    return slope.replace(sp.DiracDelta, lambda *_: sp.S.Zero).replace(is_held, inside)


class _Flat(sp.Function):
    """Its argument, which is constant between its steps."""

    is_real = True

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


def _with_flat_stairs(term: sp.Expr) -> sp.Expr:
    """sympy leaves the derivative of a stair open, and that of |u| complex unless it can see that u is real."""
    term = term.replace(sp.Mod, lambda a, b: a - b * sp.floor(a / b)).replace(sp.frac, lambda a: a - sp.floor(a))
    term = term.replace(sp.Abs, lambda u: sp.Abs(u) if u.is_real else u * sp.sign(u, evaluate=False))
    return term.replace(lambda node: isinstance(node, _STAIRS), _Flat)


def score(formula: sp.Expr, parameter: sp.Expr) -> sp.Expr:
    """The derivative of a formula's logarithm, factor by factor, and 0 where a branch is 0."""
    if isinstance(formula, sp.Piecewise):
        return sp.Piecewise(*((score(value, parameter), when) for value, when in formula.args))
    factors = [factor for factor in sp.Mul.make_args(formula) if factor.has(parameter)]
    if len(factors) != 1 or factors[0] != formula:
        return sp.Add(*(score(factor, parameter) for factor in factors))
    base, power = formula.as_base_exp()
    return derivative(power * (1 if base is sp.E else sp.log(base)), parameter)
