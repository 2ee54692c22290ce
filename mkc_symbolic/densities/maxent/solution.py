"""The answer to a maximum-entropy problem."""

from collections.abc import Mapping
from dataclasses import dataclass

import mpmath
import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.context import Context
from ...analysis.forms.compaction import compact
from ...analysis.setting import Setting
from ...errors import Inconclusive, InputError
from ...numerics import evaluate_all
from ...numerics.wording import text
from ...printable import printable
from ...terms import Int
from ...verdict import Verdict
from ..density import Density, assemble
from ..law import own_table
from . import edges, exact, newton
from .faces import on_its_face
from .moments import FROM_FAMILY, MomentProblem
from .snapping import snapped

_BOUNDARY = (
    "The moments are on the boundary of what the features allow. This law is a limit of the exponential family and "
    "not a member of it, so no maximum-likelihood estimate exists."
)
_NUMERIC = f"The multipliers have no closed form that was found, and are given to {newton.DIGITS} digits."
_DEPENDENT = "The features are linearly dependent, so the multipliers are not unique: the redundant ones are set to 0."


@dataclass(frozen=True)
class MaximumEntropy:
    """``dual`` is ⟨ν, α⟩ − log Z(ν) in the ``symbols`` ν. It is greatest at the ``multipliers``, None on the boundary.

    Both mappings are keyed by feature. ``note`` says in words whatever is out of the ordinary.
    """

    density: Density
    dual: sp.Expr
    symbols: Mapping[sp.Basic, sp.Symbol]
    multipliers: Mapping[sp.Basic, sp.Expr] | None
    exact: bool
    on_boundary: bool
    note: str

    @printable
    def __repr__(self) -> str:
        note = f", note={self.note!r}" if self.note else ""
        return f"MaximumEntropy(density={self.density}, multipliers={text(self.multipliers)}{note})"

    def _repr_markdown_(self) -> str:
        return f"{self.density._repr_latex_()}\n\n{self.note}"


def solve(problem: MomentProblem) -> MaximumEntropy:
    near = snapped(problem, generously=False)
    try:
        return _solve(near)
    except (InputError, Inconclusive):
        if (farther := snapped(problem, generously=True)).moments == near.moments:
            raise
    return _solve(farther)


def _solve(whole: MomentProblem) -> MaximumEntropy:
    face = on_its_face(whole)
    problem = _independent(face)
    values, where, is_exact = _multipliers(problem)
    shown = dict(zip(problem.names, values if is_exact else map(_as_float, values), strict=True))
    on_boundary = face is not whole
    notes = [_BOUNDARY] * on_boundary + [_NUMERIC] * (not is_exact) + [_DEPENDENT] * (whole is face is not problem)
    return MaximumEntropy(
        _member(problem, values, where) if is_exact else _rounded_member(problem, values),
        sp.Add(*map(sp.Mul, whole.symbols, whole.moments)) - _logarithm(whole.partition),
        dict(zip(whole.names, whole.symbols, strict=True)),
        None if on_boundary else {name: shown.get(name, sp.S.Zero) for name in whole.names},
        is_exact,
        on_boundary,
        " ".join(notes),
    )


def _logarithm(mass: sp.Expr) -> sp.Expr:
    return sp.Piecewise(*((sp.log(value), when) for value, when in mass.args)) if mass.is_Piecewise else sp.log(mass)


def _independent(problem: MomentProblem) -> MomentProblem:
    """Without the features that are combinations of the others and 1."""
    if problem.states is not None:
        rows = list(dict.fromkeys(tuple(problem.row(state)) for state in problem.states))
    else:
        parts = [_by_shape(problem, centred) for centred in problem.centred]
        rows = [tuple(part.get(shape, 0) for part in parts) for shape in {shape for part in parts for shape in part}]
    kept = sp.Matrix(rows).rref(simplify=True)[1] if rows and problem.features else ()
    return problem if len(kept) == len(problem.features) else problem.keeping(kept)


def _by_shape(problem: MomentProblem, term: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    shapes: dict[sp.Expr, sp.Expr] = {}
    for part in sp.Add.make_args(sp.expand(term)):
        weight, shape = part.as_independent(*problem.base.variables, as_Add=False)
        shapes[shape] = shapes.get(shape, 0) + weight
    return shapes


def _multipliers(problem: MomentProblem) -> tuple[list[sp.Expr], Boolean, bool]:
    """The multipliers, what they need of the parameters, and whether they are exact."""
    mass = problem.partition
    if not problem.features and mass is not sp.oo:
        return [], sp.true, True
    found = exact.by_linear_algebra(problem) or exact.as_gaussian(problem)
    if not found and mass is not sp.oo and (problem.parameters or not problem.states):
        found = exact.by_solving(problem, mass)
    if not found and problem.features and not problem.states:
        found = edges.exactly(problem)
    if found:
        return *found, True
    if mass is sp.oo:
        raise InputError(edges.NO_FINITE_MASS)
    if problem.parameters:
        raise Inconclusive(f"no closed form was found for the multipliers: give values to {list(problem.parameters)}")
    numbers = newton.multipliers(problem) if problem.states else edges.numerically(problem)
    found = exact.by_recognising(problem, numbers)
    return (*found, True) if found else (numbers, sp.true, False)


def _as_float(value: mpmath.mpf) -> sp.Expr:
    digits = newton.DIGITS + min(4 + int(mpmath.log10(abs(value))), 0) if value else newton.DIGITS
    return sp.Float(value, max(digits, 1))


def _member(problem: MomentProblem, multipliers: list[sp.Expr], where: Boolean) -> Density:
    base, where = problem.base, problem.base.where & where
    setting = Setting(problem.parameters, base.supports, where)

    def short(term: sp.Expr, context: Context = setting.context) -> sp.Expr:
        return setting.outward(compact(setting.inward(term), context))

    if own_table(base) is not None:
        mass = problem.held_mass(multipliers)
        table = {state: short(weight / mass) for state, weight in problem.weights(multipliers).items()}
        return assemble(table, base.supports, True, where, FROM_FAMILY)
    formula = base.expr * problem.tilt(multipliers) / problem.total(multipliers, where=where)
    if not formula.has(Int, sp.Piecewise):
        formula = short(formula, setting.context_on(base.supports))
    return assemble(formula, base.supports, True, where, FROM_FAMILY)


def _rounded_member(problem: MomentProblem, multipliers: list[sp.Expr]) -> Density:
    base, digits = problem.base, newton.DIGITS + 4
    rounded = [sp.Float(value, digits) if value else 0 for value in multipliers]
    scale = sp.Float(evaluate_all([1 / problem.held_mass(rounded)], digits)[0], digits)
    validity = Verdict("numeric", f"its mass is 1 to {newton.DIGITS} digits")
    return assemble(scale * base.expr * problem.tilt(rounded), base.supports, True, base.where, validity)
