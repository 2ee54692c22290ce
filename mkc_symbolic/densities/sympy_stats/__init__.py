"""What a ``sympy.stats`` variable declares about its density."""

import math
from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy import stats
from sympy.logic.boolalg import Boolean
from sympy.stats import crv_types, drv_types, frv_types
from sympy.stats.joint_rv import JointDistribution
from sympy.stats.rv import random_symbols

from ...bounded import run
from ...errors import InputError
from ...inputs import expression
from ...limits import MAX_NUMBER_DIGITS
from ...numerics.wording import text
from ...supports import Supports, space_of
from ...supports.of_sympy_laws import support_of_law
from ...supports.tables import grouped, refuse_past_limit
from ..validity.implied_restrictions import implied_restriction
from .corrections import DEMANDS, FORMULAS

# Their masses or formula are the user's own, so they may be rounded.
_HANDMADE = (
    crv_types.ContinuousDistributionHandmade,
    drv_types.DiscreteDistributionHandmade,
    frv_types.FiniteDistributionHandmade,
)
_WITH_FACTORIALS = frv_types.BinomialDistribution, frv_types.BetaBinomialDistribution
_LARGEST_FACTORIAL = 25_000  # whose digits are within the limit
Declared = tuple[sp.Expr | dict[sp.Expr, sp.Expr], Supports, Boolean]  # a formula or a table, its supports, and `where`


def read_random_variable(rv: object, variable: Any, timeout: float | None) -> Declared:
    if not isinstance(rv, sp.Basic) or not random_symbols(rv):
        raise InputError(f"from_stats takes a sympy.stats variable, such as Normal('x', 0, 1), not {text(rv)}")
    if not isinstance(rv, stats.rv.RandomSymbol):
        raise InputError(
            f"{text(rv)} is a function of random variables: apply a Conditional to the density of one of them"
        )
    distribution = getattr(rv.pspace, "distribution", None)
    if distribution is None or random_symbols(sp.Tuple(*distribution.args)):
        raise InputError(f"the law of {rv} depends on another random variable: write it as a Kernel")
    name, args = rv.symbol.name, distribution.args
    if not isinstance(distribution, _HANDMADE):
        args = tuple(map(_exact, args))
    if isinstance(distribution, JointDistribution):
        return _joint(type(distribution)(*args), name, variable)
    if variable is not None and not isinstance(variable, sp.Symbol | sp.Indexed):
        raise InputError(f"a variable must be a sympy Symbol, not {text(variable)}")
    counted = not rv.pspace.is_Continuous
    if variable is None:
        variable = sp.Symbol(name, integer=True) if counted else sp.Symbol(name, real=True)
    if rv.pspace.is_Finite and not _has_symbolic_size(distribution):
        table = run(_table, type(distribution), args, name, timeout=timeout)
        whole = variable.is_integer is None or all(state.is_integer for state in table)
        return table, {variable if whole else sp.Symbol(name, real=True): sp.Reals}, sp.true
    formula, support, where = run(_formula, type(distribution), args, variable, counted, timeout=timeout)
    return formula, {variable: support}, where


def _exact(parameter: sp.Basic) -> sp.Basic:
    """With its floats read as decimals before sympy computes with them, so that the mass is exactly 1."""
    return parameter.xreplace({number: expression(number, "a parameter") for number in parameter.atoms(sp.Float)})


def _has_symbolic_size(distribution: sp.Basic) -> bool:
    if isinstance(distribution, frv_types.RobustSolitonDistribution) and distribution.free_symbols:
        raise InputError("sympy has no formula for a RobustSoliton with symbolic parameters: give them values")
    if isinstance(distribution, frv_types.IdealSolitonDistribution):
        return bool(distribution.free_symbols)
    return bool(distribution.is_symbolic)


def _table(kind: type, args: tuple[sp.Basic, ...], name: str) -> dict[sp.Expr, sp.Expr]:
    distribution = kind(*args)
    if hasattr(distribution, "high"):
        refuse_past_limit(int(distribution.high - distribution.low) + 1)
    if kind in _WITH_FACTORIALS:
        _refuse_factorials(args)
    if kind is frv_types.BinomialDistribution:  # sympy's table loses mass where two counts give one value
        n, p, success, failure = args
        masses = (math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1))
        entries = [(k * success + (n - k) * failure, mass) for k, mass in enumerate(masses)]
    elif kind is frv_types.BernoulliDistribution:
        entries = [(args[1], args[0]), (args[2], 1 - args[0])]
    else:
        entries = [(sp.sympify(state), mass) for state, mass in distribution.dict.items()]
    if not all(state.is_number for state, _ in entries):
        raise InputError(f"the values of {name} must be numbers, but they are {text([state for state, _ in entries])}")
    return {state: mass for (state,), mass in grouped(((state,), mass) for state, mass in entries).items()}


def _formula(
    kind: type, args: tuple[sp.Basic, ...], variable: sp.Symbol, counted: bool
) -> tuple[sp.Expr, sp.Set, Boolean]:
    """The formula, the support, and the restriction on the parameters."""
    distribution, point = kind(*args), sp.Dummy(integer=True) if counted else sp.Dummy(real=True)
    if kind is frv_types.BinomialDistribution and args[2:] != (1, 0):
        raise InputError("a Binomial with a symbolic number of trials must count them: leave out succ and fail")
    large = {one: sp.Dummy(positive=True) for one in args if one.is_Rational and one > _LARGEST_FACTORIAL}
    if large and kind not in _HANDMADE:
        calls = _mass_at(kind(*(large.get(one, one) for one in args)), point).atoms(sp.gamma, sp.beta, sp.factorial)
        _refuse_factorials([one for one, name in large.items() if any(call.has(name) for call in calls)])
    formula = _mass_at(distribution, point).rewrite(sp.catalan, sp.gamma)  # what sympy makes of beta(a, a + 1)
    if formula.has(sp.nan, sp.zoo):
        raise InputError(f"sympy has no formula for {text(distribution)}, which is a limiting case: write your own")
    support = support_of_law(distribution)
    formula = _inside(formula, point, support).xreplace({point: variable})
    where = _demands(distribution) & implied_restriction(formula, {variable: support}) & _in_order(support)
    return formula, support, where


def _mass_at(distribution: sp.Basic, point: sp.Dummy) -> sp.Expr:
    if type(distribution) in FORMULAS:
        return FORMULAS[type(distribution)](point, *distribution.args)
    return distribution.pmf(point) if hasattr(distribution, "pmf") else distribution.pdf(point)


def _refuse_factorials(parameters: Sequence[sp.Expr]) -> None:
    """sympy writes out the factorial of a whole or half number, however long. It leaves any other alone."""
    for one in parameters:
        if one.is_Rational and one.q <= 2 and one > _LARGEST_FACTORIAL:
            raise InputError(
                f"the parameter {text(one)} would put a number of more than {MAX_NUMBER_DIGITS:,} digits in the law, "
                "which is the limit. Use a symbol for it, and give the value last: evaluate(result, at={symbol: value})"
            )


def _inside(formula: sp.Expr, point: sp.Expr, support: sp.Basic) -> sp.Expr:
    """The formula without the branch that only says that it is zero off its support."""
    if isinstance(formula, sp.Piecewise) and len(formula.args) == 2 and formula.args[1] == (0, True):
        tests = sp.And.make_args(formula.args[0].cond)
        ends = space_of(support).args
        if all(not isinstance(test, sp.Rel) or _is_of_an_end(test, point, ends) for test in tests):
            return formula.args[0].expr
    return formula


def _is_of_an_end(test: sp.Rel, point: sp.Dummy, ends: tuple[sp.Expr, ...]) -> bool:
    gap = test.lhs - test.rhs
    return any(sp.expand(gap.xreplace({point: end})) == 0 for end in ends if end.is_finite is not False)


def _demands(distribution: sp.Basic) -> Boolean:
    """What its parameters must meet. Each is positive, where the family's own check refuses a negative value."""
    if isinstance(distribution, _HANDMADE):
        return sp.true
    demands = [DEMANDS[type(distribution)](*distribution.args)] if type(distribution) in DEMANDS else []
    for place, argument in enumerate(distribution.args):
        if isinstance(argument, sp.Expr) and not argument.is_Matrix and argument.is_positive is None:
            try:
                distribution.check(*distribution.args[:place], sp.Dummy(negative=True), *distribution.args[place + 1 :])
            except ValueError:
                demands.append(argument > 0)
    return sp.And(*demands)


def _in_order(support: sp.Basic) -> Boolean:
    bounded = isinstance(support, sp.Interval) and not support.has(sp.oo, -sp.oo)
    return support.start < support.end if bounded else sp.true


def _joint(distribution: sp.Basic, name: str, variables: Sequence[sp.Expr] | None) -> Declared:
    """A family on all of R^d, such as the multivariate normal."""
    sets = distribution.set.args if isinstance(distribution.set, sp.ProductSet) else ()
    if not sets or any(factor != sp.Reals for factor in sets):
        raise InputError(f"from_stats reads no {type(distribution).__name__}: write its formula with Density")
    variables = list(variables or (sp.Symbol(f"{name}{n + 1}", real=True) for n in range(len(sets))))
    if len(variables) != len(sets):
        raise InputError(f"{name} has {len(sets)} coordinates, but {len(variables)} variables were given")
    spread = next((a for a in distribution.args if a.is_Matrix and a.shape == (len(sets), len(sets))), sp.eye(1))
    where = sp.And(*(sp.Matrix(spread)[:n, :n].det() > 0 for n in range(1, spread.rows + 1)))
    return distribution.pdf(*variables), dict.fromkeys(variables, sp.Reals), where
