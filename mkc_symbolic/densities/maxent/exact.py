"""Exact multipliers. They are guessed in several ways, and kept only if the moments then come out exactly."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import mpmath
import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.setting import Setting
from ...bounded import attempt
from ...errors import Inconclusive, InputError
from ...limits import SYMPY_SECONDS
from ...numerics.wording import text
from ...terms import Int
from .moments import MomentProblem

Found = tuple[list[sp.Expr], Boolean]  # the multipliers, and what they need of the parameters


def by_linear_algebra(problem: MomentProblem) -> Found | None:
    """Where the moments alone fix the mass of every state."""
    states = problem.states
    if states is None or len(states) != len(problem.features) + 1:
        return None
    rows = sp.Matrix([[1, *problem.row(state)] for state in states])
    masses = [sp.factor(mass) for mass in rows.T.LUsolve(sp.eye(rows.rows)[:, 0])]
    where = _needed(problem, [mass > 0 for mass in masses])
    values = sp.Matrix([[1, *(problem.at(feature, state) for feature in problem.features)] for state in states])
    logarithms = sp.Matrix([sp.log(mass / base) for mass, base in zip(masses, states.values(), strict=True)])
    return [sp.expand_mul(one) for one in values.LUsolve(logarithms)[1:]], where


def as_gaussian(problem: MomentProblem) -> Found | None:
    """For moments of degree 1 and 2 in several real variables. A mean or covariance that is not given is tried as 0."""
    variables, given = problem.base.variables, dict(zip(problem.features, problem.moments, strict=True))
    if len(variables) < 2 or problem.base.expr != 1 or set(problem.base.supports.values()) != {sp.Reals}:
        return None
    if not {x**2 for x in variables} <= given.keys() <= {x * y for x in variables for y in (1, *variables)}:
        return None
    mean = {x: given.get(x, sp.S.Zero) for x in variables}
    covariance = sp.Matrix(
        [[given[x * y] - mean[x] * mean[y] if x * y in given else 0 for y in variables] for x in variables]
    )
    try:
        where = _needed(problem, [covariance[:n, :n].det() > 0 for n in range(1, len(variables) + 1)])
    except InputError:
        return None
    centred = sp.Matrix([x - mean[x] for x in variables])
    exponent = sp.Poly(-centred.dot(covariance.inv() * centred) / 2, *variables)
    multipliers = [sp.factor(exponent.coeff_monomial(feature)) for feature in problem.features]
    return (multipliers, where) if has_moments(problem, multipliers, where) else None


def by_solving(problem: MomentProblem, mass: sp.Expr) -> Found | None:
    """From the closed form of Z."""
    branches = mass.args if isinstance(mass, sp.Piecewise) else [(mass, sp.true)]
    for value, finite in branches:
        if not value.has(Int, sp.oo, sp.Piecewise):
            with suppress(Inconclusive, NotImplementedError):
                for multipliers, positive in attempt(_stationary_points, problem, value, seconds=SYMPY_SECONDS):
                    at = dict(zip(problem.symbols, multipliers, strict=True))
                    with suppress(InputError, TypeError):  # sympy will not compare complex numbers
                        where = _needed(problem, [*(one > 0 for one in positive), *sp.And.make_args(finite.subs(at))])
                        if has_moments(problem, multipliers, where):
                            return multipliers, where
    return None


def _stationary_points(problem: MomentProblem, mass: sp.Expr) -> list[tuple[list[sp.Expr], list[sp.Expr]]]:
    """Each with the terms that must be positive. A multiplier that stands only in exponents is solved for as exp(ν)."""
    slopes = [mass.diff(nu) / mass - moment for nu, moment in zip(problem.symbols, problem.moments, strict=True)]
    equations = [sp.numer(sp.together(sp.powsimp(sp.expand_mul(slope)))) for slope in slopes]
    unknowns = {}
    for nu in problem.symbols:
        growth = sp.Dummy(positive=True)
        changed = [sp.expand(equation.subs(nu, sp.log(growth))) for equation in equations]
        is_simpler = not any(growth in part.free_symbols for one in changed for part in one.atoms(sp.log))
        equations, unknowns[nu] = (changed, growth) if is_simpler else (equations, nu)
    equations = [sp.Mul(*(f for f in sp.Mul.make_args(sp.factor(e)) if not f.is_positive)) for e in equations]
    if not all(equation.is_rational_function(*unknowns.values()) for equation in equations):
        return []
    solutions = sp.solve(equations, list(unknowns.values()), dict=True, cubics=False, quartics=False, check=False)
    return [
        (
            [solution[one] if one == nu else sp.log(solution[one]) for nu, one in unknowns.items()],
            [solution[one] for nu, one in unknowns.items() if one != nu],
        )
        for solution in solutions
        if len(solution) == len(unknowns) and not sp.Tuple(*solution.values()).has(sp.CRootOf)
    ]


def by_recognising(problem: MomentProblem, numbers: Sequence[mpmath.mpf]) -> Found | None:
    """Multipliers that are rational, or the logarithms of rationals or of quadratic surds."""
    guesses = [next(_forms(number), None) for number in numbers]
    return (guesses, sp.true) if None not in guesses and has_moments(problem, guesses, sp.true) else None


def _forms(number: mpmath.mpf) -> Iterator[sp.Expr]:
    with mpmath.workdps(32):
        if number == 0:
            yield sp.S.Zero
        forms: list[tuple[mpmath.mpf, int, Callable[..., sp.Expr]]] = [(mpmath.mpf(number), 1, lambda root: root)]
        forms += [
            (mpmath.exp(n * number), 2, lambda root, n=n: sp.log(root) / n) for n in (1, 2, 4) if abs(number) < 20
        ]
        for value, degree, back in forms:
            if abs(value) < 1e-10:  # no root of so small a polynomial, and findpoly would raise
                continue
            coefficients = mpmath.findpoly(value, degree, maxcoeff=10**5, maxsteps=2000, tol=1e-27)
            # A very small or large value seems to be a root of x or of 1.
            if roots := [root for root in sp.roots(sp.Poly(coefficients or [1], sp.Dummy())) if root != 0]:
                yield back(min(roots, key=lambda root: abs(complex(root) - float(value))))


def has_moments(problem: MomentProblem, multipliers: Sequence[sp.Expr], where: Boolean) -> bool:
    setting = Setting(problem.parameters, problem.base.supports, problem.base.where & where)
    totals = (problem.total(multipliers, centred, where) for centred in problem.centred)
    return all(total == 0 or setting.context.sign(setting.inward(total)) == "zero" for total in totals)


def _needed(problem: MomentProblem, conditions: Sequence[Boolean]) -> Boolean:
    """The conditions that are not already known to hold."""
    if sp.false in conditions:
        raise InputError("no law has these moments")
    setting, open_ones = problem.setting, []
    for one in conditions:
        if isinstance(one, sp.StrictGreaterThan | sp.StrictLessThan):
            sign = setting.context.sign(setting.inward(one.gts - one.lts))
            if sign in ("negative", "nonpositive", "zero"):
                raise InputError(f"no positive law has these moments: it would need {text(one)}")
            gap = sp.factor(one.gts - one.lts)
            one = sp.true if sign == "positive" else (1 / gap if sp.numer(gap).is_Rational else gap) > 0
        open_ones.append(one)
    return sp.And(*open_ones)
