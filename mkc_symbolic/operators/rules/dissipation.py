"""What the contractions of all maps, and of all flows, share when they are computed from the definition."""

import sympy as sp

from ...analysis.pieces.cutting import is_smooth
from ...analysis.pieces.nonzero import point_text, region_where
from ...analysis.positivity import negative_at
from ...analysis.setting import Setting
from ...densities import Density
from ...densities.alignment import require_inside
from ...densities.divergences import aligned, divergence, is_listed, plain_divergence
from ...densities.expectations import is_abstract, normalised
from ...densities.indexed import has_symbolic_length
from ...errors import Inconclusive, InputError
from ...terms import Int
from ..operator import Operator, factor_of, image

UNDEFINED = "the contraction is undefined: KL is infinite, since p has mass {} where q has none"


def lost_by_map(operator: Operator, reads: set[str], p: Density, q: Density) -> sp.Expr:
    if "mass" in reads and "data" not in reads:
        before = plain_divergence(p, q)
        after = plain_divergence(*aligned(image(operator, p, p), image(operator, q, p)))
    else:
        before, p, q = divergence(p, q), normalised(p), normalised(q)
        after = divergence(image(operator, p, p), image(operator, q, p))
    return _difference(before, factor_of(operator), after)


def _difference(before: sp.Expr, factor: sp.Expr, after: sp.Expr) -> sp.Expr:
    if before is sp.oo and after is sp.oo:
        raise Inconclusive("the contraction is undefined: KL is infinite both before and after the operator")
    if after.has(sp.oo) and isinstance(after, sp.Piecewise) and before is sp.oo:
        return before - factor * after
    return (
        before
        if before is sp.oo and not after.has(Int)
        else sp.Add(before, -factor * after, evaluate=before is not sp.oo)
    )


def flow_setting(p: Density, q: Density, *terms: sp.Expr) -> Setting:
    if has_symbolic_length(q):
        raise InputError("the contraction of a flow needs a number for the dimension; derive takes a symbolic one")
    return Setting((*p.parameters, *q.parameters, *terms), q.supports, p.where & q.where)


def require_dominated(p: Density, q: Density) -> None:
    try:
        require_inside(p, q.supports, "q is defined")
    except InputError as error:
        raise Inconclusive(f"the contraction is undefined, since KL is infinite: {error}") from None
    if not is_abstract(p) and not is_abstract(q) and not is_listed(p, q) and not is_smooth(q.expr):
        stranded = sp.Piecewise((p.expr, sp.Eq(q.expr, 0, evaluate=False)), (0, True), evaluate=False)
        if fault := region_where(stranded, p.supports, p.where & q.where):
            raise Inconclusive(UNDEFINED.format(fault[0]))


def require_nonnegative(term: sp.Expr, what: str, q: Density, setting: Setting) -> None:
    if point := negative_at(setting.inward(term), setting.context_on(q.supports)):
        raise InputError(
            f"{what} {term} is negative at {point_text(point)}: declare its parameters positive, or mend the formula"
        )
