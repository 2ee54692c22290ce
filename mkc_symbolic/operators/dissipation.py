"""The rate at which a flow lowers KL, at time 0."""

import itertools
from typing import Any

import sympy as sp

from ..analysis import signs
from ..analysis.cases import Undecided, by_cases, whether_zero
from ..analysis.context import Context
from ..analysis.forms.logarithms import log_of
from ..analysis.integrate import Integrand, added, integral
from ..analysis.pieces.cutting import cut, is_smooth
from ..analysis.pieces.nonzero import point_text, region_where
from ..analysis.pieces.zeros import vanishes
from ..analysis.positivity import negative_at
from ..analysis.setting import Setting
from ..densities import Density
from ..densities.alignment import formula_on, mass_function, require_inside
from ..densities.divergences import integral_of, is_listed, sum_of
from ..densities.expectations import is_abstract, normaliser, table_of
from ..densities.indexed import has_symbolic_length
from ..errors import Inconclusive, InputError
from ..supports import Circle
from ..supports.angles import periodic
from ..supports.tables import grouped, value_at
from ..symbols import renamed
from .diffusion import Diffusion
from .jumps import Jumps, stays_inside

_UNDEFINED = "the contraction is undefined: KL is infinite, since p has mass {} where q has none"


def _setting(p: Density, q: Density, *terms: Any) -> Setting:
    if has_symbolic_length(q):
        raise InputError("the contraction of a flow needs a number for the dimension; derive takes a symbolic one")
    return Setting((*p.parameters, *q.parameters, *terms), q.supports, p.where & q.where)


def _require_dominated(p: Density, q: Density) -> None:
    try:
        require_inside(p, q.supports, "q is defined")
    except InputError as error:
        raise Inconclusive(f"the contraction is undefined, since KL is infinite: {error}") from None
    if not is_abstract(p) and not is_abstract(q) and not is_listed(p, q) and not is_smooth(q.expr):
        stranded = sp.Piecewise((p.expr, sp.Eq(q.expr, 0, evaluate=False)), (0, True), evaluate=False)
        if fault := region_where(stranded, p.supports, p.where & q.where):
            raise Inconclusive(_UNDEFINED.format(fault[0]))


def _require_nonnegative(term: Any, what: str, q: Density, setting: Setting) -> None:
    if point := negative_at(setting.inward(term), setting.context_on(q.supports)):
        raise InputError(
            f"{what} {term} is negative at {point_text(point)}: declare its parameters positive, or mend the formula"
        )


def diffusion_rate(flow: Diffusion, p: Density, q: Density) -> Any:
    """½ E_p[sᵀ · variance · s], where s is the gradient of log(p/q). The drift plays no part."""
    variance, _ = flow._coefficients(q)
    setting = _setting(p, q, *variance)
    for size in range(1, variance.rows + 1 if variance.rows <= 3 and not variance.is_diagonal() else 1):
        _require_nonnegative(variance[:size, :size].det(), "a principal minor of the variance,", q, setting)
    for entry in set(variance.diagonal()):
        _require_nonnegative(entry, "the variance", q, setting)
    _require_dominated(p, q)
    variables, n = [setting.inward(v) for v in q.variables], len(q.variables)
    formulas = [formula_on(p, q.supports), q.expr, *variance]

    def energy(values: Any, log_ratio: Any) -> Any:
        slope = [log_ratio.diff(variable) for variable in variables]
        return (
            values[0] * sp.Add(*(values[2 + n * i + j] * slope[i] * slope[j] for i in range(n) for j in range(n))) / 2
        )

    def smooth(values: Any, context: Context) -> Any:
        if (absent := vanishes(values[0], context)) is sp.true:
            return sp.S.Zero
        return sp.Piecewise((0, absent), (energy(values, log_of(values[0] / values[1], context)), True))

    def anywhere(values: Any) -> Any:
        return sp.Piecewise((0, sp.Eq(values[0], 0)), (energy(values, sp.log(values[0] / values[1])), True))

    if is_abstract(p) or is_abstract(q):
        values = setting.inward(sp.Tuple(*formulas))
        body = setting.outward(energy(values, sp.log(values[0]) - sp.log(values[1])))
        return integral(body, q.supports) / normaliser(p)
    if (breaks := _breaks(setting.inward(sp.Tuple(*formulas)), setting, q)) is sp.oo:
        return sp.oo
    rate = integral_of(Integrand(smooth, anywhere, bounded_below=True), formulas, q.supports, setting)
    return rate if rate is sp.oo else rate / normaliser(p) + setting.outward(breaks)


def _breaks(values: Any, setting: Setting, q: Density) -> Any:
    """oo if p/q jumps inside the support at a place that diffuses, since KL then falls like √t; else 0."""
    if is_smooth(sp.Tuple(*values[:2]).replace(sp.Abs, sp.exp)):
        return sp.S.Zero
    if len(q.variables) > 1:
        raise Inconclusive("in several dimensions, a diffusion's contraction needs p and q continuous on one support")
    ((var, space),) = setting.frames(q.supports)

    def work(subject: Any, context: Context) -> Any:
        pieces = cut(subject[0], var, subject[1], context)
        for (left, before), (_, after) in itertools.pairwise(pieces):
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


def _gap(a: Any, b: Any, context: Context) -> Any:
    """a log(a/b) - a + b, with its limits where a or b is zero."""
    if (absent := vanishes(a, context)) is sp.true:
        return b
    missed = vanishes(b, context)
    return sp.Piecewise(
        (b, absent), (sp.oo, missed), (0 if missed is sp.true else a * log_of(a / b, context) - a + b, True)
    )


def _flux(values: Any, context: Context) -> Any:
    """What one jump from x to y takes off KL: its rate times the gap between p(x) and q(x) p(y)/q(y)."""
    rate, p_x, q_x, p_y, q_y = values
    if (idle := vanishes(rate * q_x, context)) is sp.true:
        return sp.S.Zero
    if vanishes(q_y, context) is sp.true:
        raise Inconclusive("a jump reaches a state where q is zero: declare the support on which q is positive")
    gap = _gap(p_x, sp.combsimp(q_x / q_y * p_y) if p_y.has(sp.Function) else q_x / q_y * p_y, context)
    branches = gap.args if isinstance(gap, sp.Piecewise) else [(gap, True)]
    return sp.Piecewise((0, idle), *((value if value is sp.oo else rate * value, test) for value, test in branches))


def _held_flux(values: Any) -> Any:
    rate, p_x, q_x, p_y, q_y = values
    ratio = p_y * q_x / (q_y * p_x)
    return rate * p_x * (ratio - 1 - sp.log(ratio))


def _guarded_flux(values: Any) -> Any:
    rate, p_x, q_x, p_y, q_y = values
    cases = (0, sp.Eq(rate * q_x, 0)), (rate * q_x * p_y / q_y, sp.Eq(p_x, 0)), (sp.oo, sp.Eq(p_y, 0))
    return sp.Piecewise(*cases, (_held_flux(values), True))


_FLUX = Integrand(_flux, _guarded_flux, bounded_below=True)


def jump_rate(flow: Jumps, p: Density, q: Density) -> Any:
    """Σ p(x) w(x, y) (u - 1 - log u) over states and jumps, where u = (p/q)(y) / (p/q)(x)."""
    _setting(p, q)
    jumps = flow._jumps_on(q)
    setting = _setting(p, q, *(term for move, rate in jumps for term in (rate, *move.values())))
    rates = [sp.Piecewise((rate, stays_inside(move, q.supports)), (0, True)) for move, rate in jumps]
    for rate in dict.fromkeys(rates):
        _require_nonnegative(rate, "the rate", q, setting)
    _require_dominated(p, q)
    moves = [move for move, _ in jumps]
    if is_abstract(p) or is_abstract(q) or not is_listed(q, p):
        value = added(_over_one_jump(move, rate, p, q, setting) for move, rate in zip(moves, rates, strict=True))
    else:
        value = sum_of(_FLUX, _listed_jumps(moves, rates, p, q), setting)
    return value if value is sp.oo else value / normaliser(p)


def _over_one_jump(move: dict[Any, Any], rate: Any, p: Density, q: Density, setting: Setting) -> Any:
    here, angles = [formula_on(p, q.supports), q.expr], [var for var in move if q.supports[var] is Circle]
    formulas = [rate, *here, *(renamed(periodic(formula, angles), move) for formula in here)]
    if is_abstract(p) or is_abstract(q):
        return integral(sp.piecewise_fold(_held_flux(formulas)), q.supports)
    return integral_of(_FLUX, formulas, q.supports, setting)


def _listed_jumps(moves: list[Any], rates: list[Any], p: Density, q: Density) -> list[tuple[Any, ...]]:
    """The values that ``_flux`` reads, for each state and jump."""
    p_at, q_at, flows = mass_function(p), mass_function(q), []
    for state, q_x in (table_of(q) or {}).items():
        point, p_x = dict(zip(q.variables, state, strict=True)), p_at(state)
        if q_x == 0 and p_x != 0:
            raise Inconclusive(_UNDEFINED.format("at " + point_text(point)))
        for move, rate in zip(moves, rates, strict=True):
            if q_x != 0 and (w := value_at(rate, point)) != 0:
                flows.append((tuple(value_at(move.get(v, v), point) for v in q.variables), w, p_x, q_x))
    # At a state that neither law has reached yet, p/q is the ratio of what flows in.
    empty = [flow for flow in flows if q_at(flow[0]) == 0]
    p_in, q_in = (grouped((flow[0], flow[1] * flow[n]) for flow in empty) for n in (2, 3))
    return [(w, p_x, q_x, *((p_in[y], q_in[y]) if y in q_in else (p_at(y), q_at(y)))) for y, w, p_x, q_x in flows]
