"""Integrals against ``DiracDelta``, by which a kernel on a continuous support is deterministic."""

import sympy as sp

from ...errors import Inconclusive
from ...numerics.wording import text
from ...terms import MeasureSpace, free
from .. import signs
from ..cases import by_cases
from ..context import Context
from ..probing import sample_points
from .cutting import cut


def sifted(body: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context) -> tuple[sp.Expr, sp.Expr] | None:
    """The integral of the part of ``body`` that holds one delta in the variable, and the rest of the body."""
    delta = next((d for d in sorted(body.atoms(sp.DiracDelta), key=sp.default_sort_key) if var in free(d)), None)
    if delta is None:
        return None
    rest = body.xreplace({delta: sp.S.Zero})
    marker = sp.Dummy()
    weight = body.xreplace({delta: marker}).diff(marker)
    if weight.has(marker) or len(delta.args) > 1:
        raise Inconclusive(f"{text(body)} is not linear in {text(delta)}, so it is no measure")
    level = delta.args[0]
    slope = level.diff(var)
    if var not in free(slope):
        root = -level.xreplace({var: sp.S.Zero}) / slope
        inside = sp.And(space.lo is -sp.oo or root >= space.lo, space.hi is sp.oo or root <= space.hi)
        return sp.Piecewise((weight.xreplace({var: root}) / abs(slope), inside), (0, True)), rest

    def branches(subject: sp.Tuple, context: Context) -> sp.Expr:
        monotone = cut(sp.Tuple(sp.sign(slope), level), var, space, context)
        return sp.Add(*(_on_branch(weight, level, int(sign), var, part, context) for part, (sign, level) in monotone))

    return by_cases(branches, body, context), rest


def _on_branch(
    weight: sp.Expr, level: sp.Expr, direction: int, var: sp.Symbol, space: MeasureSpace, context: Context
) -> sp.Expr:
    """The change of variable, where ``level`` is monotone and is an output less a function of the variable."""
    offset, curve = level.as_independent(var, as_Add=True)
    ends = [signs.limit(curve, var, end, side, context) for end, side in ((space.lo, "+"), (space.hi, "-"))]
    if direction == 0 or None in ends:
        raise Inconclusive(f"the image under DiracDelta({text(level)}) has no density that could be found")
    height = sp.Dummy(real=True)
    point = next(sample_points([curve], context.inside((var, space)), generic=True), {})
    for root in sp.solve(curve - height, var, check=False):
        if abs(complex((root.xreplace({height: curve}) - var).xreplace(point).evalf())) < 1e-12:
            low, high = ends[::direction]
            inside = sp.And(low is -sp.oo or -offset > low, high is sp.oo or -offset < high)
            value = (weight / (direction * curve.diff(var))).xreplace({var: root.xreplace({height: -offset})})
            return sp.Piecewise((value, inside), (0, True))
    raise Inconclusive(f"{text(curve)} could not be inverted on {text(space)}")
