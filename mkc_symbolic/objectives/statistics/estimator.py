"""The minimiser of the mean loss in closed form, where the loss reads the data through finitely many means."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import mpmath
import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.probing import value_sets
from ...bounded import spend, within
from ...densities import Density
from ...densities.declaration import written_size
from ...densities.expectations import mean_under
from ...densities.indexed import has_symbolic_length, spelled_out, substituted
from ...densities.law import rebuilt
from ...derivation.derivatives import derivative
from ...errors import Inconclusive, MkcError
from ...fitting.problem.regularity import bends_down
from ...limits import LONG_STEPS, MAX_SPELLED_TERMS, SOLVING_SECONDS
from ...numerics import evaluate_all
from ...supports import embeddings_in, in_charts, size, space_of, untied
from ...supports.tables import value_at
from ...symbols import renamed, unknowns, unrolled
from ...terms import Int
from ..routes import written_terms
from ..task import Task
from .mean import Mean

_LONGEST = 400  # operations in a loss
_LISTED = 64  # states of the variables of one term, for which it is written as a polynomial in them
_MOST_MEMBERS = 4  # of the model, on which a solution is tried
_MOST_UNKNOWNS, _MOST_COUPLED = 8, 3  # of any equations, and of coupled ones that are not linear


class _Entangled(Exception):
    """A term is no product of a function of the parameters and a function of the data."""


class _MeanLoss(NamedTuple):
    formula: sp.Expr  # the mean loss, in the parameters and a symbol for each mean
    means: dict[sp.Symbol, sp.Expr]


def estimator(task: Task, loss: sp.Expr, where: Boolean) -> dict[sp.Expr, sp.Expr] | None:
    if task.energies or has_symbolic_length(task.model) or not 0 < len(task.parameters) <= _MOST_UNKNOWNS:
        return None
    if any(isinstance(one, sp.IndexedBase) for one in task.parameters):
        return None
    if any(support.has(*task.parameters) for support in task.model.supports.values()):
        return None
    if max(written_size(loss), written_terms(task.general)) > MAX_SPELLED_TERMS:
        return None
    model, loose = spelled_out(task.model), spelled_out(rebuilt(task.model, supports=untied(task.model.supports)))
    if any(fold.has(sp.Indexed) for fold in loss.atoms(sp.Sum, sp.Product)):
        loss = unrolled(loss)
        if any(not index.is_Integer for entry in loss.atoms(sp.Indexed) for index in entry.indices):
            return None
    try:
        risk, found = within(LONG_STEPS, _stationary_points, loss, task.parameters, loose, seconds=SOLVING_SECONDS)
    except (_Entangled, Inconclusive, NotImplementedError):
        return None
    recovering = [solution for solution in found if _recovers(solution, risk, model, where)]
    return recovering[0] if len(recovering) == 1 else None


def _stationary_points(
    loss: sp.Expr, parameters: tuple[sp.Expr, ...], model: Density
) -> tuple[_MeanLoss, list[dict[sp.Expr, sp.Expr]]]:
    """The mean loss, and where its slopes vanish."""
    if sp.count_ops(loss) > _LONGEST:
        return _MeanLoss(loss, {}), []
    means: dict[sp.Expr, sp.Expr] = {sp.S.One: sp.S.One}
    risk = sp.S.Zero
    for weight, statistic in _separated(loss, parameters, model):
        spend()
        risk += weight * means.setdefault(statistic, sp.Dummy(real=True))
    unknown = {one: sp.Dummy(real=True) for one in parameters}
    slopes = [risk.xreplace(unknown).diff(one) for one in unknown.values()]
    back = {symbol: Mean(statistic) for statistic, symbol in means.items() if statistic != 1}
    return _MeanLoss(risk, back), [
        {one: _tidied(solution[symbol]).xreplace(back) for one, symbol in unknown.items()}
        for solution in _solutions(slopes, list(unknown.values()))
        if len(solution) == len(unknown) and not sp.Tuple(*solution.values()).has(*unknown.values(), sp.I, sp.CRootOf)
    ]


def _tidied(value: sp.Expr) -> sp.Expr:
    return sp.factor(value) if value.is_rational_function() else value


def _separated(term: sp.Expr, parameters: tuple[sp.Expr, ...], model: Density) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Pairs (a function of the parameters, a function of the data) whose products add up to the term."""
    if not term.has(*parameters):
        return
    for part in sp.Add.make_args(_expanded(term)):
        weight, rest = part.as_independent(*model.variables, as_Add=False)
        if not part.has(*parameters):
            continue
        if part.has(Int) and any(held.has(*parameters) for held in part.atoms(Int)):
            raise _Entangled
        if not rest.has(*parameters):
            yield weight, rest
        elif cases := next((factor for factor in sp.Mul.make_args(rest) if isinstance(factor, sp.Piecewise)), None):
            cofactor = sp.Mul(*(factor for factor in sp.Mul.make_args(rest) if factor != cases))
            yield from ((weight * w, s) for w, s in _by_cases(cases, cofactor, parameters, model))
        else:
            yield from ((weight * w, s) for w, s in _interpolated(rest, model))


def _expanded(term: sp.Expr) -> sp.Expr:
    """sympy's ``expand`` would fold a factor into a Piecewise again."""
    hidden = {cases: sp.Dummy() for cases in term.atoms(sp.Piecewise)}
    expanded = sp.expand(sp.expand_log(term.xreplace(hidden)), log=False)
    return expanded.xreplace({name: cases for cases, name in hidden.items()})


def _by_cases(
    cases: sp.Expr, cofactor: sp.Expr, parameters: tuple[sp.Expr, ...], model: Density
) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    earlier = sp.true
    for value, when in cases.args:
        if when.has(*parameters):
            raise _Entangled
        for weight, statistic in _separated(cofactor * value, parameters, model):
            yield weight, sp.Piecewise((statistic, earlier & when), (0, True))
        earlier &= ~when


def _interpolated(term: sp.Expr, model: Density) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """On finitely many states, every function is a polynomial."""
    variables = [var for var in model.variables if term.has(var)]
    sizes = [size(space_of(model.supports[var])) for var in variables]
    if None in sizes or sp.prod(sizes) > _LISTED:
        raise _Entangled
    weights: dict[sp.Expr, sp.Expr] = {}
    for state in product(*(model.supports[var] for var in variables)):
        point = dict(zip(variables, state, strict=True))
        basis = sp.Mul(
            *((v - other) / (at - other) for v, at in point.items() for other in model.supports[v] if other != at)
        )
        for monomial, share in sp.expand(basis).as_coefficients_dict().items():
            weights[monomial] = weights.get(monomial, 0) + share * value_at(term, point)
    return ((weight, monomial) for monomial, weight in weights.items() if weight != 0)


def _solutions(slopes: list[sp.Expr], symbols: list[sp.Symbol]) -> list[dict[sp.Expr, sp.Expr]]:
    if all(not slope.has(*set(symbols) - {own}) for slope, own in zip(slopes, symbols, strict=True)):
        return [dict(zip(symbols, roots, strict=True)) for roots in product(*map(_roots, slopes, symbols))]
    if not all(slope.is_rational_function(*symbols) for slope in slopes):
        return []
    equations = [sp.numer(sp.factor(sp.together(slope))) for slope in slopes]
    if len(symbols) > _MOST_COUPLED and any(sp.Poly(one, *symbols).total_degree() > 1 for one in equations):
        return []
    return sp.solve(equations, symbols, dict=True, cubics=False, quartics=False, simplify=False, check=False)


def _roots(slope: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    """A symbol that stands only in exponents is solved for as exp(step · symbol)."""
    slope, growth = slope.rewrite(sp.exp) if slope.has(sp.cosh, sp.sinh, sp.tanh) else slope, sp.Dummy(positive=True)
    if slope.is_rational_function(symbol):
        return _algebraic_roots(_numerator(slope, symbol), symbol)
    changed = slope.subs(symbol, sp.log(growth))
    if not changed.is_rational_function(growth):
        return _by_lambert(_numerator(slope, symbol), symbol)
    step, polynomial = sp.Poly(_numerator(changed, growth), growth).deflate()
    return [sp.log(root) / step[0] for root in _algebraic_roots(polynomial.as_expr(), growth)]


def _numerator(slope: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    factors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(sp.factor(sp.numer(sp.together(slope)))))
    return sp.Mul(*(factor for factor in factors if factor.has(symbol) and factor != symbol and not factor.is_positive))


def _algebraic_roots(polynomial: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    factors = (sp.Poly(factor, symbol) for factor in sp.Mul.make_args(polynomial))
    return [_tidied(root) for factor in factors if factor.degree() in (1, 2) for root in sp.roots(factor)]


def _by_lambert(equation: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    """Solve (a t + b) exp(k t) + c = 0, or the same with the roles of the two terms exchanged."""
    growth, equation = sp.Dummy(), sp.expand(equation)
    powers = {part for part in equation.atoms(sp.exp) if part.has(symbol)}
    if len(powers) != 1 or (rate := next(iter(powers)).exp.diff(symbol)).has(symbol):
        return []
    equation = equation.xreplace({powers.pop(): growth})
    constant, moving = equation.xreplace({growth: 0}), equation.diff(growth)
    line, constant, rate = (constant, moving, -rate) if constant.has(symbol) else (moving, constant, rate)
    slope = line.diff(symbol)
    if constant.has(symbol, growth) or slope.has(symbol, growth) or slope == 0:
        return []
    shift = sp.cancel(line.xreplace({symbol: 0}) / slope)
    argument = sp.cancel(-rate * constant / slope) * sp.exp(rate * shift)
    return [sp.LambertW(argument, branch) / rate - shift for branch in (0, -1)]


def _recovers(solution: dict[sp.Expr, sp.Expr], risk: _MeanLoss, model: Density, where: Boolean) -> bool:
    """Whether it gives back the parameters of the model's own members, as a minimum.

    A root may do so for one sign of a parameter alone. For the others, it must at least fit as well as the truth.
    """
    symbols = {*model.parameters, *(unknowns(*solution.values(), *risk.means.values()) - set(model.variables))}
    symbols -= {entry for chart in embeddings_in(model.supports) for entry in chart.entries}
    hessian = sp.Matrix([[derivative(derivative(risk.formula, i), j) for j in solution] for i in solution])
    signs: list[tuple[sp.Expr, ...]] = []
    for values in value_sets(symbols, model.where & where, 12):
        pattern = tuple(sp.sign(values[one]) for one in solution)
        if len(signs) >= 2 and pattern in signs:
            continue
        member = substituted(model, values)
        try:
            means = [renamed(in_charts(mean.args[0], model.supports), values) for mean in risk.means.values()]
            numbers = evaluate_all((mean_under(member, mean) for mean in means), 10, True)
        except MkcError:
            continue
        if not all(map(mpmath.isfinite, numbers)):
            continue
        by_symbol = {symbol: sp.Float(number, 15) for symbol, number in zip(risk.means, numbers, strict=True)}
        by_mean = {risk.means[symbol]: number for symbol, number in by_symbol.items()}
        found = {one: renamed(value.xreplace(by_mean), values).evalf() for one, value in solution.items()}
        gaps = [abs(found[one] - values[one]) for one in solution]
        if not all(gap.is_finite and gap < 1e-5 for gap in gaps):
            ours, best = (renamed(risk.formula.xreplace(by_symbol), at).evalf() for at in (values | found, values))
            if not (signs and ours.is_real and best.is_real and abs(ours - best) < 1e-7):
                return False
        if bends_down(hessian, by_symbol | values):
            return False
        signs.append(pattern)
        if len(signs) == _MOST_MEMBERS:
            break
    return bool(signs)
