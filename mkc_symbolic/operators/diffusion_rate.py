"""The contraction of a diffusion, from its definition."""

from collections.abc import Sequence
from itertools import pairwise

import sympy as sp

from ..analysis import signs
from ..analysis.cases import Undecided, by_cases, whether_zero
from ..analysis.context import Context
from ..analysis.forms.logarithms import log_of
from ..analysis.forms.shortest import split
from ..analysis.integrate import Integrand, integral
from ..analysis.pieces.cutting import cut, is_smooth
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..densities import Density
from ..densities.alignment import formula_on
from ..densities.divergences import integral_of
from ..densities.expectations import is_abstract, normaliser
from ..errors import Inconclusive
from ..supports import is_charted, periods_of
from .rules.dissipation import flow_setting, require_dominated, require_nonnegative


def diffusion_rate(variance: sp.Matrix, signed: sp.Matrix, p: Density, q: Density) -> sp.Expr:
    """½ E_p[sᵀ · variance · s], where s is the gradient of log(p/q). The drift plays no part.

    The variance is semidefinite if ``signed`` is.
    """
    setting = flow_setting(p, q, *variance)
    for size in range(1, signed.rows + 1 if signed.rows <= 3 and not signed.is_diagonal() else 1):
        require_nonnegative(signed[:size, :size].det(), "a principal minor of the variance,", q, setting)
    for entry in set(signed.diagonal()):
        require_nonnegative(entry, "the variance", q, setting)
    require_dominated(p, q)
    variables, n = [setting.inward(v) for v in q.variables], len(q.variables)
    formulas = [formula_on(p, q.supports), q.expr, *variance]

    def energy(values: Sequence[sp.Expr], log_ratio: sp.Expr) -> sp.Expr:
        slope = [log_ratio.diff(variable) for variable in variables]
        return (
            values[0] * sp.Add(*(values[2 + n * i + j] * slope[i] * slope[j] for i in range(n) for j in range(n))) / 2
        )

    def smooth(values: Sequence[sp.Expr], context: Context) -> sp.Expr:
        if (absent := vanishes(values[0], context)) is sp.true:
            return sp.S.Zero
        return sp.Piecewise((0, absent), (energy(values, log_of(values[0] / values[1], context)), True))

    def anywhere(values: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Piecewise((0, sp.Eq(values[0], 0)), (energy(values, sp.log(values[0] / values[1])), True))

    is_tangled = _is_tangled(sp.Tuple(*formulas), q)
    if is_tangled or is_abstract(p) or is_abstract(q):
        values = setting.inward(sp.Tuple(*formulas))
        body = setting.outward(energy(values, _log(values[0]) - _log(values[1])))
        mass = integral(p.expr, p.supports) if is_tangled and not p.normalized else normaliser(p)
        return integral(body, q.supports) / mass
    if (breaks := _breaks(setting.inward(sp.Tuple(*formulas)), setting, q)) is sp.oo:
        return sp.oo
    rate = integral_of(Integrand(smooth, anywhere, bounded_below=True), formulas, q.supports, setting)
    return rate if rate is sp.oo else rate / normaliser(p) + setting.outward(breaks)


def _log(formula: sp.Expr) -> sp.Expr:
    exponentials, rest = split(formula, lambda factor: isinstance(factor, sp.exp))
    return sp.Add(*(one.exp for one in sp.Mul.make_args(exponentials) if one != 1), sp.log(rest))


def _is_tangled(formulas: sp.Tuple, q: Density) -> bool:
    """Whether smooth formulas hold an angle of a chart, with the root of its radius. No search closes such integrals,
    and each question about a sign in them is slow."""
    angles = periods_of({var: support for var, support in q.supports.items() if is_charted({var: support})})
    return len(q.variables) > 1 and formulas.has(*angles) and is_smooth(formulas)


def _breaks(values: sp.Tuple, setting: Setting, q: Density) -> sp.Expr:
    """oo if p/q jumps inside the support at a place that diffuses, since KL then falls like √t; else 0."""
    if is_smooth(sp.Tuple(*values[:2]).replace(sp.Abs, sp.exp)):
        return sp.S.Zero
    if len(q.variables) > 1:
        raise Inconclusive("in several dimensions, a diffusion's contraction needs p and q continuous on one support")
    ((var, space),) = setting.frames(q.supports)

    def work(subject: sp.Tuple, context: Context) -> sp.Expr:
        pieces = cut(subject[0], var, subject[1], context)
        for (left, before), (_, after) in pairwise(pieces):
            if before[1] == 0 or after[1] == 0:
                raise Inconclusive("q is zero on part of its support: declare the support on which it is positive")
            ratios = [
                signs.limit(v[0] / v[1], var, left.hi, side, context) for v, side in ((before, "-"), (after, "+"))
            ]
            if None in ratios:
                raise Undecided(f"it is not known whether p/q is continuous at {var} = {left.hi}")
            still = whether_zero(before[2].xreplace({var: left.hi}), context)
            if not still and ratios[0] != ratios[1] and not whether_zero(sp.expand(ratios[0] - ratios[1]), context):
                return sp.oo
        return sp.S.Zero

    return by_cases(work, sp.Tuple(values, space), setting.context)
