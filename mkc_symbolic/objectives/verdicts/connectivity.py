"""On any supports: the variables on which r = p/q cannot depend, if an operator's contraction is 0."""

import sympy as sp

from ...analysis.positivity import proved_nonnegative
from ...analysis.setting import Setting
from ...analysis.state_values import Unlisted
from ...densities import Density, Kernel
from ...densities.alignment import formula_on
from ...densities.trials import from_formula
from ...limits import MAX_DECIDED_STATES
from ...operators import (
    Conditional,
    Diffusion,
    Grafting,
    Jumps,
    Likelihood,
    Lumping,
    Marginalization,
    Mixture,
    Operator,
)
from ...operators.jumps import Jump
from ...supports import Circle, is_discrete, outermost_first, size, space_of
from ...supports.angles import periodic
from ...supports.tables import value_at
from ...symbols import renamed, unknowns
from ...terms import Steps
from .blind_pairs import standstills
from .hypotheses import is_definite, is_positive, is_positive_inside
from .listed import on_listed_states


def ties_each_pair(operator: Operator, model: Density) -> bool:
    """Whether r must agree at any two states directly, so that the shape of the support and its gaps do not matter."""
    if isinstance(operator, Conditional):
        return _has_common_output(operator._kernel_on(model), model)
    if isinstance(operator, Mixture):
        noise, where = formula_on(operator._noise_on(model), model.supports), operator.noise.where & operator._where
        return is_positive(noise, model.supports, where) and is_positive(1 - operator.weight, {}, where)
    if isinstance(operator, Grafting):
        return len(Marginalization(keep=operator.on)._kept(model)) == len(model.variables)
    if isinstance(operator, Marginalization):
        return not operator._kept(model)
    if isinstance(operator, Lumping):
        setting = Setting(operator.cells, model.supports, model.where)
        marks = (setting.inward(sp.Piecewise((0, cell), (-1, True))) for cell in operator.cells)
        return any(proved_nonnegative(mark, setting.context_on(model.supports)) for mark in marks)
    return isinstance(operator, Likelihood)


def freed(operator: Operator, model: Density) -> set[sp.Expr]:
    """The supports must form a product that q fills, so that moving one variable at a time reaches every state."""
    everything = set(model.variables)
    if isinstance(operator, Marginalization):
        return everything - set(operator._kept(model))
    if isinstance(operator, Jumps):
        jumps = operator._jumps_on(model)
        return {v for v in everything if _jumps_connect(v, [jump for jump in jumps if set(jump[0]) == {v}], model)}
    if isinstance(operator, Diffusion):
        # A process cannot cross a point at which it stands still.
        variance = operator._coefficients(model)[0]
        if not variance.is_diagonal():
            return everything if is_definite(variance, model) else set()
        entries = zip(model.variables, variance.diagonal(), strict=True)
        return {v for v, entry in entries if _diffuses_through(v, entry, model)}
    if isinstance(operator, Conditional):
        kernel = operator._kernel_on(model)
        return everything if _neighbours_overlap(kernel, model) else everything - set(kernel.given)
    return set()


def _diffuses_through(var: sp.Expr, variance: sp.Expr, model: Density) -> bool:
    """A circle stays in one piece when it is cut at one point, which is turned to the seam."""
    if is_positive_inside(variance, model.supports, model.where):
        return True
    zeros = standstills(variance, var, model)[:1] if model.supports[var] is Circle else []
    turned = (periodic(variance, [var]).xreplace({var: var + zero + sp.pi}) for zero in zeros)
    return any(is_positive_inside(one, model.supports, model.where) for one in turned)


def _jumps_connect(var: sp.Expr, jumps: list[Jump], model: Density) -> bool:
    support = model.supports[var]
    space, others = space_of(support), set(model.variables) - {var}
    if not is_discrete(support):
        return False
    for move, rate in jumps:
        if isinstance(space, Steps) and (step := move[var] - var) in (1, -1):
            room = space.hi - var - 1 if step == 1 else var - space.lo - 1
            if is_positive(rate, model.supports, model.where, *([] if room.has(sp.oo, -sp.oo) else [room])):
                return True
    if not 0 < (size(space) or 0) <= MAX_DECIDED_STATES:
        return False
    plain = [
        (move, 1 if unknowns(rate) & others else rate)
        for move, rate in jumps
        if not unknowns(move[var]) & others
        and (not unknowns(rate) & others or is_positive(rate, model.supports, model.where))
    ]
    if not plain:
        return size(space) == 1
    try:
        return on_listed_states(Jumps(plain), from_formula(sp.S.One, {var: support}), strictly=True).status == "proved"
    except Unlisted:
        return False


def _is_positive_kernel(kernel: Kernel, model: Density) -> bool:
    supports = {**model.supports, **kernel.supports}
    return kernel._table is None and is_positive(kernel.expr, supports, kernel.where & model.where)


def _has_common_output(kernel: Kernel, model: Density) -> bool:
    spaces = [space_of(support) for support in kernel.supports.values()]
    if all(unknowns(space).isdisjoint(kernel.given) for space in spaces) and _is_positive_kernel(kernel, model):
        return True
    if kernel._table is not None or not all(space.is_counting for space in spaces):
        return False
    corners = [[space.args[0] for space in spaces], [space.args[-1] for space in spaces], [sp.S.Zero] * len(spaces)]
    return any(all(one.is_Rational for one in corner) and _reaches(kernel, model, corner, {}) for corner in corners)


def _reaches(kernel: Kernel, model: Density, output: list[sp.Expr], shift: dict[sp.Expr, sp.Expr]) -> bool:
    """Whether a discrete output has mass from every input, once that is shifted."""
    where, point = kernel.where & model.where, dict(zip(kernel.variables, output, strict=True))
    setting = Setting([kernel.expr], model.supports, where)
    for y, support in kernel.supports.items():
        space = renamed(space_of(support), shift | point)
        if not isinstance(space, Steps):
            if point[y] not in space.args:
                return False
        elif not all(
            gap.has(sp.oo, -sp.oo) or setting.context_on(model.supports).is_nonnegative(setting.inward(gap))
            for gap in (point[y] - space.lo, space.hi - point[y])
        ):
            return False
    formula = value_at(renamed(kernel.expr, shift), point)
    return is_positive(formula, model.supports, where)


def _neighbours_overlap(kernel: Kernel, model: Density) -> bool:
    """Whether the graph is connected in which two inputs are joined when some output can come from both."""
    spaces = [space_of(support) for support in kernel.supports.values()]
    if not any(map(is_discrete, (*map(model.supports.get, kernel.given), *kernel.supports.values()))):
        # Windows that slide without a break, and never shrink to a point, overlap their neighbours.
        supports, where = {**model.supports, **kernel.supports}, kernel.where & model.where
        ends = [end for space in spaces for end in space.args if not end.is_infinite]
        outer = dict(model.supports)  # without the output itself, whose being inside would prove the width positive
        for y in outermost_first(kernel.supports):
            low, high = space_of(kernel.supports[y]).args
            if not (high - low).is_infinite and not is_positive_inside(high - low, outer, where):
                return False
            outer[y] = kernel.supports[y]
        return all(end.is_polynomial(*supports) for end in ends) and _is_positive_kernel(kernel, model)
    if kernel._table is not None or len(spaces) != 1 or len(kernel.given) != 1:
        return False
    (x,) = kernel.given
    if not isinstance(spaces[0], Steps) or not isinstance(space_of(model.supports[x]), Steps):
        return False
    return any(all(_reaches(kernel, model, [x + n], shift) for shift in ({}, {x: x + 1})) for n in (0, 1, -1, 2))
