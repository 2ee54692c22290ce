"""Densities of ``sympy.stats`` variables."""

from typing import Any

import sympy as sp
from sympy import stats
from sympy.stats.crv_types import VonMisesDistribution
from sympy.stats.joint_rv import JointDistribution
from sympy.stats.rv import random_symbols

from ..errors import InputError
from .density import Density
from .implied import implied_restriction
from .supports import Circle, space_of


def from_stats(rv: Any, variable: Any, timeout: float | None) -> Density:
    if not isinstance(rv, sp.Basic) or not random_symbols(rv):
        raise InputError(f"from_stats takes a sympy.stats variable, such as Normal('x', 0, 1), not {rv!r}")
    if not isinstance(rv, stats.rv.RandomSymbol):
        raise InputError(f"{rv} is a function of random variables: apply a Conditional to the density of one of them")
    distribution = getattr(rv.pspace, "distribution", None)
    if distribution is None or random_symbols(sp.Tuple(*distribution.args)):
        raise InputError(f"the law of {rv} depends on another random variable: write it as a Kernel")
    name = rv.symbol.name
    if isinstance(distribution, JointDistribution):
        return _joint(distribution, name, variable, timeout)
    counted = not rv.pspace.is_Continuous
    if variable is None:
        variable = sp.Symbol(name, integer=True) if counted else sp.Symbol(name, real=True)
    if rv.pspace.is_Finite and not distribution.is_symbolic:
        table = dict(distribution.dict)
        if not all(sp.sympify(state).is_number for state in table):
            raise InputError(f"the values of {rv} must be numbers, but they are {list(table)}")
        whole = variable.is_integer is None or all(sp.sympify(state).is_integer for state in table)
        return Density.from_table(table, variable if whole else sp.Symbol(name, real=True), timeout=timeout)
    point = sp.Dummy(integer=True) if counted else sp.Dummy(real=True)
    formula = distribution.pmf(point) if rv.pspace.is_Finite else distribution.pdf(point)
    support = _support(distribution, rv.pspace.is_Finite)
    formula = _inside(formula, point, support).xreplace({point: variable})
    supports = {variable: support}
    where = _demands(distribution) & implied_restriction(formula, supports) & _in_order(support)
    return Density(formula, supports, where=where, timeout=timeout)


def _support(distribution: Any, finite: bool) -> Any:
    if isinstance(distribution, VonMisesDistribution):
        return Circle
    if finite:
        return sp.Range(distribution.low, distribution.high + 1)
    support = distribution.set
    return sp.Reals if support == sp.Interval(-sp.oo, sp.oo) else support


def _inside(formula: Any, point: Any, support: Any) -> Any:
    """The formula without the branch that only says that it is zero off its support."""
    if isinstance(formula, sp.Piecewise) and len(formula.args) == 2 and formula.args[1] == (0, True):
        tests = sp.And.make_args(formula.args[0].cond)
        ends = space_of(support).args
        if all(not isinstance(test, sp.Rel) or {test.lhs, test.rhs} - {point} <= set(ends) for test in tests):
            return formula.args[0].expr
    return formula


def _demands(distribution: Any) -> Any:
    """That each parameter is positive, where the family's own check refuses a negative value."""
    demands = []
    for place, argument in enumerate(distribution.args):
        if isinstance(argument, sp.Expr) and not argument.is_Matrix and argument.is_positive is None:
            try:
                distribution.check(*distribution.args[:place], sp.Dummy(negative=True), *distribution.args[place + 1 :])
            except ValueError:
                demands.append(argument > 0)
    return sp.And(*demands)


def _in_order(support: Any) -> Any:
    bounded = isinstance(support, sp.Interval) and not support.has(sp.oo, -sp.oo)
    return support.start < support.end if bounded else sp.true


def _joint(distribution: Any, name: str, variables: Any, timeout: float | None) -> Density:
    """A family on all of R^d, such as the multivariate normal."""
    sets = distribution.set.args if isinstance(distribution.set, sp.ProductSet) else ()
    if not sets or any(factor != sp.Reals for factor in sets):
        raise InputError(f"from_stats reads no {type(distribution).__name__}: write its formula with Density")
    variables = list(variables or (sp.Symbol(f"{name}{n + 1}", real=True) for n in range(len(sets))))
    if len(variables) != len(sets):
        raise InputError(f"{name} has {len(sets)} coordinates, but {len(variables)} variables were given")
    spread = next((a for a in distribution.args if a.is_Matrix and a.shape == (len(sets), len(sets))), sp.eye(1))
    where = sp.And(*(sp.Matrix(spread)[:n, :n].det() > 0 for n in range(1, spread.rows + 1)))
    return Density(distribution.pdf(*variables), dict.fromkeys(variables, sp.Reals), where=where, timeout=timeout)
