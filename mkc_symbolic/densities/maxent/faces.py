"""Whether the moments lie inside what the features allow, on its boundary, or outside.

They are not inside exactly when some combination of the centred features is nowhere positive. A linear program
guesses that combination in floating point; only one that is then confirmed exactly is used.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product

import sympy as sp

from ...analysis.context import Context
from ...errors import Inconclusive, InputError
from ...numerics.wording import text
from ...supports import is_discrete, space_of
from ...supports.period import Numbers
from ...supports.tables import State, Table, table_supports
from ...terms import Points
from ..density import assemble
from ..law import rebuilt
from .moments import FROM_FAMILY, MomentProblem

_PROBES = 1000


def on_its_face(problem: MomentProblem) -> MomentProblem:
    """The problem on the states that some law with these moments charges: itself, unless they are on the boundary."""
    if problem.parameters or not problem.features:
        return problem
    rows = real_rows(problem)
    face = guessed_face(rows)
    if not rows or len(face) == len(rows):
        return problem
    level = [rows[state] for state in face] + ([] if problem.states else _slopes(problem, face))
    for direction in _directions(level, [row for state, row in rows.items() if state not in face]):
        combination = sp.expand_mul(sp.Add(*map(sp.Mul, direction, problem.centred)))
        found = _on_listed(problem, combination) if problem.states else _on_unlisted(problem, combination, face)
        if found is not None and found.states is None:  # on the face, one feature follows from the others
            found = found.keeping(set(range(len(direction))) - {next(n for n, one in enumerate(direction) if one)})
        if found is not None:
            return found
    return problem


def real_rows(problem: MomentProblem) -> dict[tuple[sp.Expr, ...], list[sp.Expr]]:
    """The centred features at every state, or at some if the states cannot be listed."""
    states = list(problem.states or _probes(problem))
    rows = {state: row for state, row in zip(states, map(problem.row, states), strict=True) if _is_real(row)}
    if problem.states and len(rows) < len(states):
        state = next(state for state in states if state not in rows)
        raise InputError(f"a feature has no finite real value at the state {text(state)}")
    return rows


def infeasible(combination: sp.Expr) -> InputError:
    return InputError(
        f"no law has these moments: they give {text(-combination)} the mean 0, but it is positive everywhere"
    )


def _on_listed(problem: MomentProblem, combination: sp.Expr) -> MomentProblem | None:
    assert problem.states is not None
    signs = {state: Context().sign(problem.at(combination, state)) for state in problem.states}
    if not set(signs.values()) <= {"negative", "zero"} or "negative" not in signs.values():
        return None
    if "zero" not in signs.values():
        raise infeasible(combination)
    return _restricted(problem, {state: mass for state, mass in problem.states.items() if signs[state] == "zero"})


def _restricted(problem: MomentProblem, masses: Table) -> MomentProblem:
    supports = table_supports(problem.base.variables, masses)
    return on_its_face(replace(problem, base=assemble(masses, supports, False, sp.true, FROM_FAMILY)))


def _on_unlisted(problem: MomentProblem, combination: sp.Expr, face: list[State]) -> MomentProblem | None:
    base, setting = problem.base, problem.setting
    signs = setting.context_on(base.supports).signs(setting.inward(combination))
    if signs == {-1} and not face:
        raise infeasible(combination)
    steps = sp.piecewise_fold(combination)
    if isinstance(steps, sp.Piecewise) and all(value.is_number and value.is_nonpositive for value, _ in steps.args):
        kept = sp.Piecewise(*((int(value == 0), when) for value, when in steps.args))
        return replace(problem, base=rebuilt(base, lambda formula: formula * kept))
    if 1 in signs or not face:
        return None
    (var, support), *others = base.supports.items()
    if others or _zeros(combination, var, support) != {state[0] for state in face}:
        raise Inconclusive(
            f"the moments are on the boundary, where {text(combination)} = 0, but that set was not found"
        )
    if not is_discrete(support) and sp.Matrix([problem.row(s) for s in face]).rank() < len(face) - 1:
        raise Inconclusive(f"the moments are on the boundary, and do not fix the masses at the points {text(face)}")
    weight = base.expr if is_discrete(support) else sp.S.One
    return _restricted(problem, {state: problem.at(weight, state) for state in face})


def _zeros(combination: sp.Expr, var: sp.Symbol, support: sp.Basic) -> set[sp.Expr] | None:
    if not combination.is_polynomial(var) or not all(c.is_Rational for c in sp.Poly(combination, var).coeffs()):
        return None
    space = space_of(support)
    inside = (root for root in sp.Poly(combination, var).real_roots() if space.lo <= root <= space.hi)
    return {root for root in inside if root.is_integer or not space.is_counting}


def _probes(problem: MomentProblem) -> list[State]:
    """Points near and far, and near the moments themselves, at which the base is not zero."""
    base, axes = problem.base, []
    each = max(int(_PROBES ** (1 / len(base.variables))), 3)
    terms = sp.Tuple(base.expr, *problem.features)
    is_steep = terms.has(sp.gamma, sp.factorial, sp.binomial) or any(p.exp.free_symbols for p in terms.atoms(sp.Pow))
    decades = range(-4, 4 if is_steep else 9)  # sympy writes out a factorial or a power, however long
    near = [sp.Rational(n, 4) for n in range(-40, 41)] + [s * sp.S(10) ** n for s in (1, -1) for n in decades]
    for var, support in base.supports.items():
        space = space_of(support)
        centres = [moment for one, moment in zip(problem.features, problem.moments, strict=True) if one == var]
        if isinstance(space, Points):
            axes.append(space.args)
            continue
        anchors = [*centres, *(end for end in space.args if end.is_finite), sp.S.Zero]
        points = (anchor + step for step in sorted(near, key=abs) for anchor in anchors)
        points = (sp.floor(point) if space.is_counting else point for point in points)
        axes.append([one for one in dict.fromkeys(points) if (space.lo <= one) & (one <= space.hi) is sp.true][:each])
    return [state for state in product(*axes) if problem.at(base.expr, state).is_zero is not True]


def _slopes(problem: MomentProblem, face: list[State]) -> list[list[sp.Expr]]:
    """Inside an interval, the combination is level where it is greatest."""
    rows = []
    for state, (n, (var, support)) in product(face, enumerate(problem.base.supports.items())):
        if not is_discrete(support) and state[n] not in space_of(support).args:
            rows.append([problem.at(feature.diff(var), state) for feature in problem.features])
    return list(filter(_is_real, rows))


def _is_real(row: list[sp.Expr]) -> bool:
    return all(entry.is_real for entry in row)


def unit_rows(rows: Sequence[Sequence[sp.Expr]]) -> Numbers:
    import numpy as np

    array = np.array([[float(entry) for entry in row] for row in rows])
    for n in np.flatnonzero(~np.isfinite(array).all(axis=1) | ~array.any(axis=1)):  # past the range of a float
        numbers = [sp.N(entry) for entry in rows[int(n)]]
        array[n] = [float(number / (max(map(abs, numbers)) or 1)) for number in numbers]
    return array / np.maximum(np.abs(array).max(axis=1, keepdims=True), np.finfo(float).tiny)


def guessed_face(rows: dict[State, list[sp.Expr]], reach: float | None = None) -> list[State]:
    """The states that no such combination can make negative, with weights up to ``reach``."""
    from scipy import sparse
    from scipy.optimize import linprog

    if not rows:
        return []
    array = unit_rows(list(rows.values()))
    count, width = array.shape
    constraints = sparse.hstack([sparse.csr_array(array), sparse.eye_array(count)])
    bounds = [(reach and -reach, reach)] * width + [(0, 1)] * count
    found = linprog([0] * width + [-1] * count, A_ub=constraints, b_ub=[0] * count, bounds=bounds)
    if not found.success and reach is not None and reach > 100:  # the solver can lose its way among large weights
        return guessed_face(rows, reach / 100)
    return [state for n, state in enumerate(rows) if not found.success or found.x[width + n] < 0.5]


def _directions(level: list[list[sp.Expr]], below: list[list[sp.Expr]]) -> list[list[sp.Expr]]:
    """Exact combinations that vanish on the level rows and seem negative on the others, the simplest first."""
    from scipy.optimize import linprog

    distinct = list(dict.fromkeys(map(tuple, level))) or [(0,) * len(below[0])]
    basis = sp.Matrix.hstack(*sp.Matrix(distinct).nullspace(simplify=True))
    if not basis.cols:
        return []
    array = unit_rows((sp.Matrix(below) * basis).tolist())
    margins = [[*row, 1] for row in array]
    widest = linprog([0] * basis.cols + [-1], A_ub=margins, b_ub=[0] * len(array), bounds=(-1, 1)).x[:-1]
    rounded = ([sp.Rational(Fraction(one).limit_denominator(10**n)) for one in widest] for n in (0, 1, 3, 6, 12))
    return [list(basis * sp.Matrix(weights)) for weights in dict.fromkeys(map(tuple, rounded))]
