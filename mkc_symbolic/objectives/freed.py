"""On any supports: the variables on which r = p/q cannot depend, if an operator's contraction is 0."""

from typing import Any

import sympy as sp

from ..densities import Density
from ..densities.alignment import formula_on
from ..densities.cases import sign_of
from ..densities.declaration import renamed, unknowns
from ..densities.setting import Setting
from ..densities.supports import Circle, is_discrete, size, space_of
from ..densities.tables import value_at
from ..densities.trials import from_formula
from ..densities.zeros import vanishes
from ..operators import Conditional, Diffusion, Grafting, Jumps, Likelihood, Lumping, Marginalization, Mixture, Operator
from ..terms import NonNegative, Steps
from .links import Links


def freed(operator: Operator, model: Density) -> set[Any]:
    """The supports must form a product, so that moving one variable at a time reaches every state."""
    everything = set(model.variables)
    if isinstance(operator, Marginalization):
        return everything - set(operator._kept(model))
    if isinstance(operator, Jumps):
        jumps = operator._jumps_on(model)
        return {v for v in everything if _jumps_connect(v, [jump for jump in jumps if set(jump[0]) == {v}], model)}
    if isinstance(operator, Diffusion):
        variance = operator._coefficients(model)[0]
        if variance.is_diagonal():
            return {v for v, entry in zip(model.variables, variance.diagonal(), strict=True) if _diffuses(entry, model)}
        minors = (variance[:n, :n].det() for n in range(1, variance.rows + 1))
        return everything if all(_diffuses(minor, model) for minor in minors) else set()
    if isinstance(operator, Conditional):
        is_strict = _kernel_connects(operator._kernel_on(model), model)
    elif isinstance(operator, Mixture):
        noise = formula_on(operator._noise_on(model), model.supports)
        is_strict = _is_positive(noise, model.supports, operator.noise.where) and _is_positive(
            1 - operator.weight, {}, operator._where
        )
    elif isinstance(operator, Grafting):
        is_strict = set(Marginalization(keep=operator.on)._kept(model)) == everything
    else:
        is_strict = isinstance(operator, Likelihood) or (isinstance(operator, Lumping) and len(operator.cells) == 1)
    return everything if is_strict else set()


def _is_positive(term: Any, supports: Any, where: Any, *more: Any) -> bool:
    """Off a null set. ``more`` are further terms that are not negative."""
    setting = Setting([term], supports, where)
    term, facts = (
        setting.inward(sp.S(term)),
        (*setting.facts_on(supports), *(NonNegative(setting.inward(m)) for m in more)),
    )
    return sign_of(term, facts) == "positive" or (
        not term.has(
            sp.Piecewise, sp.KroneckerDelta, sp.DiracDelta, sp.Heaviside, sp.Max, sp.Min, sp.Abs, sp.sign, sp.floor
        )
        and vanishes(term, facts) is sp.false
    )


def _diffuses(variance: Any, model: Density) -> bool:
    """Everywhere inside: a process cannot cross a point at which it stands still."""
    setting = Setting([variance], model.supports, model.where)
    return sign_of(setting.inward(variance), setting.facts_on(model.supports)) == "positive"


def _jumps_connect(var: Any, jumps: list[Any], model: Density) -> bool:
    support = model.supports[var]
    space, others = space_of(support), set(model.variables) - {var}
    if support is Circle or not is_discrete(support):
        return False
    if (size(space) or 65) <= 64:
        plain = [
            (move, 1 if unknowns(rate) & others else rate)
            for move, rate in jumps
            if not unknowns(move[var]) & others
            and (not unknowns(rate) & others or _is_positive(rate, model.supports, model.where))
        ]
        line = from_formula(sp.S.One, {var: support})
        links = Links(line, [(point,) for point in support])
        if plain:
            links.add(Jumps(plain))
        return not links.unpinned() and not links.supposed
    for move, rate in jumps:
        if isinstance(space, Steps) and (step := move[var] - var) in (1, -1):
            room = space.hi - var - 1 if step == 1 else var - space.lo - 1
            if _is_positive(rate, model.supports, model.where, *([] if room.has(sp.oo, -sp.oo) else [room])):
                return True
    return False


def _kernel_connects(kernel: Any, model: Density) -> bool:
    """Whether the graph is connected in which two inputs are joined when some output can come from both."""
    if set(kernel.given) != set(model.variables):
        return set(kernel.given) < set(model.variables) and _kernel_connects(
            kernel, from_formula(sp.S.One, {v: model.supports[v] for v in kernel.given})
        )
    where, spaces = kernel.where & model.where, [space_of(support) for support in kernel.supports.values()]
    is_fixed = all(unknowns(space).isdisjoint(kernel.given) for space in spaces)
    if kernel._table is None and _is_positive(kernel.expr, {**model.supports, **kernel.supports}, where):
        # Windows that slide without a break overlap their neighbours.
        slides = not any(map(is_discrete, (*model.supports.values(), *kernel.supports.values())))
        if is_fixed or (
            slides and all(end.is_polynomial() for space in spaces for end in space.args if end.is_finite is not False)
        ):
            return True
    if kernel._table is not None or len(spaces) != 1 or not isinstance(spaces[0], Steps):
        return False
    ((y,), (space,)) = kernel.variables, spaces

    def reaches(output: Any, shift: dict[Any, Any], *more: Any) -> bool:
        lo, hi, formula = (renamed(one, shift) for one in (space.lo, space.hi, kernel.expr))
        gaps = [gap for gap in (output - lo, hi - output) if not gap.has(sp.oo, -sp.oo)]
        setting = Setting([formula], model.supports, where)
        facts = setting.facts_on(model.supports)
        inside = all(sign_of(setting.inward(gap), facts) in ("positive", "nonnegative", "zero") for gap in gaps)
        return inside and _is_positive(value_at(formula, {y: output}), model.supports, where)

    if space.lo.is_Integer and reaches(space.lo, {}):
        return True
    if len(model.variables) != 1 or not isinstance(space_of(*model.supports.values()), Steps):
        return False
    (x,) = model.variables
    return any(reaches(x + n, {}) and reaches(x + n, {x: x + 1}) for n in (0, 1, -1, 2))
