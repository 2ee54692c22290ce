"""Type II for a diffusion, dX = drift · dt + √variance · dW."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, TypeAlias

import sympy as sp

from ..analysis import signs
from ..analysis.cases import Undecided, by_cases, whether_zero
from ..analysis.context import Context
from ..analysis.forms.logarithms import log_of
from ..analysis.integrate import Integrand, integral
from ..analysis.pieces.cutting import cut, is_smooth
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..bounded import attempt
from ..densities import Density
from ..densities.alignment import formula_on
from ..densities.divergences import integral_of
from ..densities.expectations import is_abstract, normaliser
from ..derivation.chain import Chain, joined
from ..derivation.flows.boundaries import check_boundaries
from ..derivation.flows.coefficients import require_variance
from ..derivation.reading import Setup
from ..derivation.work import Work
from ..errors import Inconclusive, InputError, MkcError
from ..inputs import ExprLike, expression, one_symbol_per_name
from ..limits import QUICK_SYMPY_SECONDS
from ..supports import Supports, is_discrete, periods_of, repeated, space_of
from ..terms import Line
from ..theory import generator
from ..theory import lemma5_diffusion as diffusion
from .operator import Operator
from .rules.dissipation import flow_setting, require_dominated, require_nonnegative
from .rules.hypotheses import is_positive_inside, needs_for_sign, one_range, reweighted
from .rules.loss_setup import ALONE
from .rules.rule import FlowRule, Freed, Need, Pair, Ranges, Vector, needs_length, require_fixed, rule_for
from .rules.sites import Move, Sites
from .rules.theorems import Instance, Theorems
from .transitions import MarkovProcess, Outputs, law_of_diffusion

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage

Coefficient: TypeAlias = ExprLike | sp.MatrixBase | Sequence[ExprLike] | Sequence[Sequence[ExprLike]]
_MINORS = 5  # rows of a singular variance whose principal minors are all tried


class Diffusion(MarkovProcess):
    """The flow of a diffusion that is reflected at the edges of the support. The default is the heat flow.

    In several dimensions ``variance`` is a matrix, or a list for its diagonal, and ``drift`` is a vector. A scalar
    stands for the same value in each coordinate.
    """

    variance: sp.Expr
    drift: sp.Expr

    def __init__(self, variance: Coefficient = 1, drift: Coefficient = 0) -> None:
        variance, drift = _read(variance, "the variance"), _read(drift, "the drift")
        one_symbol_per_name(variance, drift)
        if variance.is_Matrix and 1 in variance.shape:
            variance = sp.ImmutableMatrix(sp.diag(*variance))
        if drift.is_Matrix:
            if 1 not in drift.shape:
                raise InputError(f"the drift must be a vector, not a matrix of shape {drift.shape}")
            drift = drift.reshape(len(drift), 1)
        if variance.is_Matrix and not variance.is_symmetric():
            raise InputError("the variance must be a symmetric matrix")
        if any(one.is_nonnegative is False for one in (variance.diagonal() if variance.is_Matrix else [variance])):
            raise InputError(f"the variance must be finite and not negative, but it is {variance}")
        if variance.is_Matrix and not variance.free_symbols and variance.is_positive_semidefinite is False:
            raise InputError(f"the variance must be positive semidefinite, but it is {variance.tolist()}")
        self.__dict__.update(variance=variance, drift=drift)

    def _usual_supports(self) -> Supports:
        named = [one for one in (self.variance + self.drift).free_symbols if one.name == "x"]
        return {next(iter(named), sp.Symbol("x", real=True)): sp.Reals}

    def _law_after(self, t: sp.Expr, density: Density, outputs: Outputs, needs: list[sp.Basic]) -> sp.Expr | None:
        return law_of_diffusion(*self._coefficients(density), density, outputs, t, needs)

    def _coefficients(self, density: Density) -> tuple[sp.Matrix, sp.Matrix]:
        """The variance as a matrix and the drift as a column, in the order of the density's variables."""
        one_symbol_per_name(self.variance, self.drift, density.variables, density.parameters)
        for variable, support in density.supports.items():
            if is_discrete(support):
                raise InputError(f"a Diffusion moves continuously, but {variable} is discrete: use Jumps")
        n = len(density.variables)
        variance = self.variance if self.variance.is_Matrix else self.variance * sp.eye(n)
        drift = self.drift if self.drift.is_Matrix else self.drift * sp.ones(n, 1)
        if variance.rows != n or drift.rows != n:
            raise InputError(
                f"the density has {n} variables, but the variance has {variance.rows} rows and the drift {drift.rows}"
            )
        return sp.ImmutableMatrix(variance), sp.ImmutableMatrix(drift)


def _read(value: object, what: str) -> sp.Expr:
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple):
        return expression(value, what)
    rows = [row if isinstance(row, list | tuple) else [row] for row in value]
    if not rows or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(f"{what} must be a number, a vector, or a matrix whose rows are of one length")
    matrix = sp.ImmutableMatrix([[expression(entry, what) for entry in row] for row in rows])
    return matrix[0, 0] if matrix.shape == (1, 1) else matrix


def _variance_of(operator: Diffusion, work: Work) -> dict[tuple[sp.Symbol, sp.Symbol], sp.Expr]:
    """The entries that are not 0, by their pair of variables."""
    matrix, variables = operator._coefficients(work.model)[0], list(map(work.inward, work.model.variables))
    return {(variables[i], variables[j]): work.inward(entry) for (i, j), entry in sorted(matrix.todok().items())}


def _of_diffusion(variance: Mapping[tuple[sp.Symbol, sp.Symbol], sp.Expr], work: Work) -> Chain:
    """``variance`` has an entry for each pair of variables whose noises are correlated, and for each that moves."""
    if not work.at_data:
        require_variance(variance, work)
    check_boundaries(variance, work)
    position = {var: n for n, var in enumerate(work.problem.spaces)}
    if len(position) > 1 or work.at_data:
        work.journal.reads(ALONE)
    parts = [tuple(dict.fromkeys(pair)) for pair in variance if position[pair[0]] <= position[pair[1]]]
    return joined([_of_entry(part, variance[part[0], part[-1]], work) for part in parts])


def _of_entry(x: tuple[sp.Expr, ...], entry: sp.Expr, work: Work) -> Chain:
    """One entry of the variance: on its diagonal, or in two places off it. The theorem leaves the drift arbitrary."""
    local = work.problem.around(x, entry)
    sides = tuple(local.spaces[var].xreplace({other: sp.Dummy(real=True) for other in x}) for var in x)
    lemmas = diffusion.on_box(sides, frozenset({(0, 1)} if len(x) == 2 else ()))
    point = [(var,) for var in x]
    values = {lemmas.at(generator.q): (local.positive, point)}
    for i in range(len(x)):
        values |= {a: (entry / 2 if len(x) == 1 or i != j else sp.S.Zero, point) for j, a in lemmas.row(i)}
    data = dict(zip(lemmas.region.binders[::2], point, strict=True))
    return work.loss(Setup(lemmas.objective, values, {}, data), local)


@rule_for(Diffusion)
class DiffusionRule(FlowRule):
    operator: Diffusion
    partition = "cancels"
    where = sp.true

    @property
    def theorems(self) -> Theorems:
        is_coupled = self.operator.variance.is_Matrix and not self.operator.variance.is_diagonal()
        return _theorems(
            diffusion.on_box((Line, Line), frozenset({(0, 1)})) if is_coupled else diffusion.on_whole_space
        )

    def instance(self, work: Work) -> Instance:
        (var, side), (variance, drift) = one_range(work.problem.spaces), self.operator._coefficients(work.model)
        slots = {diffusion.a(generator.x): variance[0] / 2, diffusion.b(generator.x): drift[0]}
        values = {slot: (work.inward(term), [(var,)]) for slot, term in slots.items()}
        return Instance(_theorems(diffusion.on_box((side,))), values, {})

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        variance = self.operator.variance
        if not variance.is_Matrix or variance.is_diagonal():
            entries = dict.fromkeys(variance.diagonal() if variance.is_Matrix else [variance])
            return [need for one in entries for need in needs_for_sign(one, f"the variance {one}", model, {})]
        if _is_definite(variance, model):
            return []
        if variance.rows > _MINORS:
            return ["the variance is positive semidefinite"]
        return [
            need for one in _minors(variance) for need in needs_for_sign(one, f"the variance's minor {one}", model, {})
        ]

    def contraction(self, p: Density, q: Density) -> sp.Expr:
        return _rate(self.operator, p, q)

    def freed(self, model: Density) -> Freed:
        """A process cannot cross a point at which it stands still."""
        variance = self.operator._coefficients(model)[0]
        if not variance.is_diagonal():
            return set(model.variables) if _is_definite(variance, model) else set()
        entries = zip(model.variables, variance.diagonal(), strict=True)
        return {v for v, entry in entries if _diffuses_through(v, entry, model)}

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        """The stretches between the points at which it stands still keep their masses."""
        if len(model.variables) > 1:
            return []
        ((var, support),), variance = model.supports.items(), self.operator._coefficients(model)[0][0]
        (low, high), ends = space_of(support).args, _standstills(variance, var, model)
        ends = ends if periods_of(model.supports) or not ends else [low, *ends, high]
        return reweighted(q, (sp.Piecewise((2, (var > a) & (var < b)), (1, True)) for a, b in pairwise(ends)))

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        variance = self.operator.variance
        return [] if variance.is_Matrix or variance.has(vector.base) else [Diffusion(variance)]

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return inputs.refuse("a Diffusion moves continuously")

    def loss(self, work: Work) -> Chain:
        variance = self.operator.variance  # the drift plays no part
        require_fixed(self.operator, variance if variance.is_Matrix else [variance], work)
        chain = _of_diffusion(_variance_of(self.operator, work), work)
        if chain.setup is None or len(x := tuple(work.problem.spaces)) > 1:
            return chain
        drift = diffusion.b(generator.x), (work.inward(self.operator._coefficients(work.model)[1][0]), [x])
        return replace(chain, setup=replace(chain.setup, values=dict([*chain.setup.values.items(), drift])))

    def check(self, work: Work) -> None:
        require_variance(variance := _variance_of(self.operator, work), work)
        check_boundaries(variance, work)

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain:
        if (variance := self.operator.variance).is_Matrix or len(sites.model.variables) > 1:
            raise needs_length(self.operator)
        over = sites.every_site(self.operator, ranges)
        move = Move(
            self.operator,
            [sites.base[over[0]]],
            lambda _, local: Diffusion(local(variance)),
            {variance: "the variance"},
        )
        return sites.total(move, over, (*ranges, over), sp.S.One)


def _theorems(family: diffusion.DiffusionLemmas) -> Theorems:
    return Theorems(family.objective, family.contracts, family.equality_case, None)


def _minors(matrix: sp.Matrix) -> Iterator[sp.Expr]:
    for size in range(1, matrix.rows + 1):
        for chosen in combinations(range(matrix.rows), size):
            yield sp.factor(matrix.extract(list(chosen), list(chosen)).det())


def _is_definite(variance: sp.Matrix, model: Density) -> bool:
    minors = (variance[:n, :n].det() for n in range(1, variance.rows + 1))
    return all(is_positive_inside(minor, model.supports, model.where) for minor in minors)


def _diffuses_through(var: sp.Expr, variance: sp.Expr, model: Density) -> bool:
    """A circle stays in one piece when it is cut at one point, which is turned to the seam."""
    if is_positive_inside(variance, model.supports, model.where):
        return True
    if (period := periods_of(model.supports).get(var)) is None:
        return False
    zeros = _standstills(variance, var, model)[:1]
    turned = (repeated(variance, {var: period}).xreplace({var: var + zero - period.lo}) for zero in zeros)
    return any(is_positive_inside(one, model.supports, model.where) for one in turned)


def _standstills(variance: sp.Expr, var: sp.Expr, model: Density) -> list[sp.Expr]:
    """Zeros of a variance, in order. They are hints, and may not be all."""
    with suppress(MkcError, NotImplementedError, TypeError, ValueError):
        zeros = attempt(
            sp.solveset, variance, var, sp.Interval(*space_of(model.supports[var]).args), seconds=QUICK_SYMPY_SECONDS
        )
        return sorted(zeros) if isinstance(zeros, sp.FiniteSet) else []
    return []


def _rate(flow: Diffusion, p: Density, q: Density) -> sp.Expr:
    """½ E_p[sᵀ · variance · s], where s is the gradient of log(p/q). The drift plays no part."""
    variance, _ = flow._coefficients(q)
    setting = flow_setting(p, q, *variance)
    for size in range(1, variance.rows + 1 if variance.rows <= 3 and not variance.is_diagonal() else 1):
        require_nonnegative(variance[:size, :size].det(), "a principal minor of the variance,", q, setting)
    for entry in set(variance.diagonal()):
        require_nonnegative(entry, "the variance", q, setting)
    require_dominated(p, q)
    variables, n = [setting.inward(v) for v in q.variables], len(q.variables)
    formulas = [formula_on(p, q.supports), q.expr, *variance]

    def energy(values: Sequence[sp.Expr], log_ratio: sp.Expr) -> sp.Expr:
        slope = [log_ratio.diff(variable) for variable in variables]
        return (
            values[0] * sp.Add(*(values[2 + n * i + j] * slope[i] * slope[j] for i in range(n) for j in range(n))) / 2
        )

    def smooth(values: Sequence[sp.Expr], context: Context) -> sp.Expr:
        if (absent := vanishes(values[0], context)) is sp.true:
            return sp.S.Zero
        return sp.Piecewise((0, absent), (energy(values, log_of(values[0] / values[1], context)), True))

    def anywhere(values: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Piecewise((0, sp.Eq(values[0], 0)), (energy(values, sp.log(values[0] / values[1])), True))

    if is_abstract(p) or is_abstract(q):
        values = setting.inward(sp.Tuple(*formulas))
        body = setting.outward(energy(values, sp.log(values[0]) - sp.log(values[1])))
        return integral(body, q.supports) / normaliser(p)
    if (breaks := _breaks(setting.inward(sp.Tuple(*formulas)), setting, q)) is sp.oo:
        return sp.oo
    rate = integral_of(Integrand(smooth, anywhere, bounded_below=True), formulas, q.supports, setting)
    return rate if rate is sp.oo else rate / normaliser(p) + setting.outward(breaks)


def _breaks(values: sp.Tuple, setting: Setting, q: Density) -> sp.Expr:
    """oo if p/q jumps inside the support at a place that diffuses, since KL then falls like √t; else 0."""
    if is_smooth(sp.Tuple(*values[:2]).replace(sp.Abs, sp.exp)):
        return sp.S.Zero
    if len(q.variables) > 1:
        raise Inconclusive("in several dimensions, a diffusion's contraction needs p and q continuous on one support")
    ((var, space),) = setting.frames(q.supports)

    def work(subject: sp.Tuple, context: Context) -> sp.Expr:
        pieces = cut(subject[0], var, subject[1], context)
        for (left, before), (_, after) in pairwise(pieces):
            if before[1] == 0 or after[1] == 0:
                raise Inconclusive("q is zero on part of its support: declare the support on which it is positive")
            ratios = [
                signs.limit(v[0] / v[1], var, left.hi, side, context) for v, side in ((before, "-"), (after, "+"))
            ]
            if None in ratios:
                raise Undecided(f"it is not known whether p/q is continuous at {var} = {left.hi}")
            still = whether_zero(before[2].xreplace({var: left.hi}), context)
            if not still and ratios[0] != ratios[1] and not whether_zero(sp.expand(ratios[0] - ratios[1]), context):
                return sp.oo
        return sp.S.Zero

    return by_cases(work, sp.Tuple(values, space), setting.context)
