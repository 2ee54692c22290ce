"""Type II for a diffusion, dX = drift · dt + √variance · dW."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, TypeAlias

import sympy as sp

from ..analysis.forms.sums import unbound
from ..bounded import attempt, hurried
from ..densities import Density
from ..derivation.chain import Chain
from ..derivation.flows.boundaries import Wording, check_boundaries, list_face
from ..derivation.flows.coefficients import Variance, require_variance
from ..derivation.work import Work
from ..errors import InputError, MkcError
from ..inputs import ExprLike, expression, one_symbol_per_name
from ..limits import QUICK_SYMPY_SECONDS
from ..supports import (
    Supports,
    as_support,
    embeddings_in,
    in_charts,
    is_charted,
    is_discrete,
    periods_of,
    repeated,
    space_of,
    vector_lengths,
)
from ..symbols import renamed, unrolled
from ..terms import Line
from ..theory import generator
from ..theory import lemma5_diffusion as diffusion
from .average import Average
from .diffusion_loss import by_index, cite_weights, of_variance, usual_index, with_weights
from .diffusion_on_surfaces import SurfaceLoss, on_surface
from .diffusion_rate import diffusion_rate
from .operator import Operator, Over, index_values, instance, read_over, with_index
from .rules.dissipation import flow_setting
from .rules.hypotheses import Unproved, fills_support, is_positive_inside, needs_for_sign, one_range, reweighted
from .rules.rule import (
    EACH_PAIR,
    FlowRule,
    Freed,
    Need,
    Pair,
    Ranges,
    Vector,
    needs_length,
    require_fixed,
    rule_for,
    rule_of,
)
from .rules.sites import Move, Sites
from .rules.theorems import Instance, Theorems
from .transitions import MarkovProcess, Outputs, law_of_diffusion
from .whole.pairing import loss_in_coordinates, takes_a_vector

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage

Coefficient: TypeAlias = ExprLike | sp.MatrixBase | Sequence[ExprLike] | Sequence[Sequence[ExprLike]]
_MINORS = 5  # rows of a singular variance whose principal minors are all tried


class Diffusion(MarkovProcess):
    """The flow of a diffusion that is reflected at the edges of the support. The default is the heat flow.

    In several dimensions ``variance`` is a matrix, or a list for its diagonal, and ``drift`` is a vector. A scalar
    stands for the same value in each coordinate. With ``over=(i, 1, d)``, the scalars are those of entry i of the
    model's vector, and nothing else moves. On a ``Sphere`` or a ``Simplex``, a scalar multiplies the support's metric.
    """

    variance: sp.Expr
    drift: sp.Expr
    over: Over | None

    def __init__(self, variance: Coefficient = 1, drift: Coefficient = 0, *, over: object = None) -> None:
        variance, drift, over = _read(variance, "the variance"), _read(drift, "the drift"), read_over(over)
        one_symbol_per_name(variance, drift, over)
        if over is not None and (variance.is_Matrix or drift.is_Matrix):
            raise InputError(f"with over=, the variance and the drift are those of entry {over[0]}: pass scalars")
        if variance.is_Matrix and 1 in variance.shape:
            variance = _diagonal(list(variance))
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
        self.__dict__.update(variance=variance, drift=drift, over=over)

    def _usual_supports(self) -> Supports:
        named = [one for one in (self.variance + self.drift).free_symbols if one.name == "x"]
        return {next(iter(named), sp.Symbol("x", real=True)): sp.Reals}

    def _law_after(self, t: sp.Expr, density: Density, outputs: Outputs, needs: list[sp.Basic]) -> sp.Expr | None:
        if is_charted(density.supports):
            return None
        return law_of_diffusion(*self._coefficients(density), density, outputs, t, needs)

    def _coefficients(self, density: Density) -> tuple[sp.Matrix, sp.Matrix]:
        """The variance as a matrix and the drift as a column, in the order of the density's variables."""
        one_symbol_per_name(self.variance, self.drift, density.variables, density.parameters)
        for variable, support in density.supports.items():
            if is_discrete(support):
                raise InputError(f"a Diffusion moves continuously, but {variable} is discrete: use Jumps")
        if is_charted(density.supports):
            return self._on_charts(density)
        if self.over is not None:
            return self._by_index(density)
        n = len(density.variables)
        variance = self.variance if self.variance.is_Matrix else self.variance * sp.eye(n)
        drift = self.drift if self.drift.is_Matrix else self.drift * sp.ones(n, 1)
        if variance.rows != n or drift.rows != n:
            raise InputError(
                f"the density has {n} variables, but the variance has {variance.rows} rows and the drift {drift.rows}"
            )
        return sp.ImmutableMatrix(variance), sp.ImmutableMatrix(drift)

    def _by_index(self, density: Density) -> tuple[sp.Matrix, sp.Matrix]:
        base = self._vector([var.base for var in density.variables if isinstance(var, sp.Indexed)])
        moved = {base[tuple(at.values())]: instance((self.variance, self.drift), at) for at in index_values(self.over)}
        if strays := moved.keys() - set(density.variables):
            raise InputError(f"the operator moves {min(strays, key=str)}, which is not a coordinate of the model")
        pairs = [moved.get(var, (sp.S.Zero, sp.S.Zero)) for var in density.variables]
        variances, drifts = ([unrolled(term) for term in column] for column in zip(*pairs, strict=True))
        return _diagonal(variances), sp.ImmutableMatrix(drifts)

    def _vector(self, bases: Iterable[sp.IndexedBase]) -> sp.IndexedBase:
        """The one whose entries ``over`` counts: the only one, or else the one that the coefficients index."""
        entries, found = sp.Tuple(self.variance, self.drift).atoms(sp.Indexed), list(dict.fromkeys(bases))
        indexed = [base for base in found if self.over and base[self.over[0]] in entries]
        if len(found) != 1 and len(indexed) != 1:
            cause = f"it could be any of {found}: list a variance for each coordinate" if found else "there is none"
            raise InputError(f"over= counts the entries of a vector of the model, but {cause}")
        return (indexed or found)[0]

    def _require_scalar(self, surface: object) -> None:
        if self.variance.is_Matrix or self.over is not None or any(sp.flatten([self.drift])):
            raise InputError(
                f"on {surface}, a Diffusion takes only a scalar variance, which multiplies the support's own metric: "
                "with a matrix, a drift or over=, it would leave the support"
            )

    def _weight_on(self, density: Density) -> sp.Expr:
        """The scalar variance, in the coordinates of the density's charts."""
        self._require_scalar("a Sphere or a Simplex")
        weight = in_charts(unrolled(self.variance), density.supports)
        bases = {entry.base for chart in embeddings_in(density.supports) for entry in chart.entries}
        if strays := {entry for entry in weight.atoms(sp.Indexed) if entry.base in bases} - set(density.variables):
            raise InputError(f"the operator reads {min(strays, key=str)}, which is not a coordinate of the model")
        return weight

    def _on_charts(self, density: Density) -> tuple[sp.Matrix, sp.Matrix]:
        metric = sp.eye(len(density.variables))
        for chart in embeddings_in(density.supports):
            places = list(map(density.variables.index, chart.coordinates))
            for (i, j), entry in chart.metric.todok().items():
                metric[places[i], places[j]] = entry
        return sp.ImmutableMatrix(metric * self._weight_on(density)), sp.ImmutableMatrix.zeros(metric.rows, 1)


def _diagonal(entries: list[sp.Expr]) -> sp.Matrix:
    """sympy's ``diag`` takes an entry of an array for a block."""
    return sp.ImmutableMatrix(
        sp.SparseMatrix(len(entries), len(entries), {(n, n): one for n, one in enumerate(entries)})
    )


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
        variance, over = self.operator.variance, self.operator.over
        ranges = {} if over is None else with_index(ranges, over)
        if is_charted(model.supports):
            variance = self.operator._weight_on(model)
        elif over is not None and not vector_lengths(model.supports) and not sp.Tuple(*over[1:]).free_symbols:
            try:
                variance, ranges = self.operator._coefficients(model)[0], {}
            except InputError as error:  # a short instance of a vector may lack the entries that move
                raise Unproved(str(error)) from None
        if not variance.is_Matrix or variance.is_diagonal():
            entries = dict.fromkeys(variance.diagonal() if variance.is_Matrix else [variance])
            return [need for one in entries for need in needs_for_sign(one, f"the variance {one}", model, ranges)]
        if _is_definite(variance, model):
            return []
        if variance.rows > _MINORS:
            return ["the variance is positive semidefinite"]
        return [
            need for one in _minors(variance) for need in needs_for_sign(one, f"the variance's minor {one}", model, {})
        ]

    def contraction(self, p: Density, q: Density) -> sp.Expr:
        flow_setting(p, q)
        variance = self.operator._coefficients(q)[0]
        if not is_charted(q.supports):
            return diffusion_rate(variance, variance, p, q)
        with hurried():  # a closed form in a chart is found at once, or seldom
            return diffusion_rate(variance, _diagonal([self.operator._weight_on(q)]), p, q)

    def freed(self, model: Density) -> Freed:
        """A process cannot cross a point at which it stands still. A chart is in one piece, whatever its shape."""
        if is_charted(model.supports):
            if not is_positive_inside(self.operator._weight_on(model), model.supports, model.where):
                return set()
            is_alone = all(is_charted({var: support}) for var, support in model.supports.items())
            return EACH_PAIR if is_alone and fills_support(model) else set(model.variables)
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
        variance, over = self.operator.variance, self.operator.over
        if variance.is_Matrix or (over is not None and not vector.is_covered_by(over)):
            return []
        own = {} if over is None else {vector.base[over[0]]: vector.site}
        entries = sp.Tuple(variance, self.operator.drift).atoms(sp.Indexed)
        if over and any(entry.has(over[0]) for entry in entries) and entries.isdisjoint(own):
            return []  # it may count the entries of another vector
        others = vector.base, *(over[:1] if over else ())
        factors = [one for one in sp.Mul.make_args(variance) if not (one.has(*others) and one.is_positive)]
        alone = sp.Mul(*(one if one.has(sp.Sum, sp.Product) else one.xreplace(own) for one in factors))
        return [] if alone.has(*others) else [Diffusion(alone)]

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return inputs.refuse("a Diffusion moves continuously")

    def loss(self, work: Work) -> Chain:
        variance = self.operator.variance  # the drift plays no part
        require_fixed(self.operator, variance if variance.is_Matrix else [variance], work)
        chain = of_variance(self._checked(work, self._wording(work.model)), work)
        if chain.setup is None or len(x := tuple(work.problem.spaces)) > 1:
            return chain
        drift = diffusion.b(generator.x), (work.inward(self.operator._coefficients(work.model)[1][0]), [x])
        return replace(chain, setup=replace(chain.setup, values=dict([*chain.setup.values.items(), drift])))

    def check(self, work: Work) -> None:
        self._checked(work, None)

    def _checked(self, work: Work, wording: Wording | None) -> Variance:
        if is_charted(work.model.supports):
            raise InputError("this model is written in a chart: declare it on the Sphere or the Simplex itself")
        variance = _variance_of(self.operator, work)
        if not work.at_data:
            require_variance(variance, work)
        check_boundaries(variance, work, wording)
        return variance

    def _wording(self, model: Density) -> Wording | None:
        """Where it moves the entries of one vector alike, so does the diffusion that is suggested for it."""
        variance, over, (first, *others) = self.operator.variance, self.operator.over, model.variables
        if over is None and others and not variance.is_Matrix and isinstance(first, sp.Indexed) and first.rank == 1:
            start = first.indices[0]
            if others == [first.base[start + n] for n in range(1, len(others) + 1)]:
                over = usual_index(variance, model.parameters), start, start + len(others)
        return None if over is None else partial(by_index, variance, over)

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain:
        operator = self.operator
        if moved := self._moved_apart(sites.model.supports):
            return sites.each_alone(moved, operator, ranges)
        for base, support in sites.model.supports.items():
            if not as_support(support).is_product:
                operator._require_scalar(support)
                if others := [var for var in sites.model.variables if var != base]:
                    raise InputError(
                        f"a Diffusion on {support} moves no other variable, but the model has {others[0]} too: "
                        f"to model {base} at each value of it, declare it in given="
                    )
                return SurfaceLoss.of(operator, operator.variance, sites, ranges, _OfOneEntry).chain()
        if operator.variance.is_Matrix and takes_a_vector(sites.model) and not ranges:
            return loss_in_coordinates(self, sites)
        if operator.variance.is_Matrix or (operator.over is None and len(sites.model.variables) > 1):
            raise needs_length(operator)
        variance, over = operator.variance, sites.every_site(operator, ranges)
        if operator.over is not None:
            outside = {symbol.name for symbol in (*unbound(sites.model.expr), *(one[0] for one in ranges))}
            over = (over[0], *operator.over[1:]) if operator.over[0].name in outside else operator.over
            variance = renamed(variance, {operator.over[0]: over[0]})
            cite_weights(as_support(sites.model.supports[sites.base]).entry.space, sites.journal)
        still = [0] * (len(sites.model.variables) - 1)
        move = Move(
            operator,
            [sites.base[over[0]]],
            lambda _, local: Diffusion([local(variance), *still]),
            {variance: "the variance"},
        )
        if ranges:
            return sites.total(move, over, (*ranges, over), sp.S.One)
        apart = replace(sites)  # so that the hypotheses are checked here, where a suggestion can name the length
        chain = apart.total(move, over, (over,), sp.S.One)
        if apart._is_seen_whole:
            shown = operator.over or (usual_index(sites.model.expr, variance), *over[1:])
            wording = partial(by_index, operator.variance, shown)
            apart.check_short(self.operator, lambda short, work: DiffusionRule(short)._checked(work, wording))
        return chain

    def _moved_apart(self, supports: Supports) -> list[sp.Expr]:
        """Of several variables, those to which one scalar variance gives independent noises."""
        variance, over, vectors = self.operator.variance, self.operator.over, vector_lengths(supports)
        if variance.is_Matrix or len(supports) < 2 or not all(as_support(one).is_product for one in supports.values()):
            return []
        if over is None:
            return list(supports)
        indexed = [base for base in vectors if variance.has(base[over[0]])]
        return indexed if len(indexed) == 1 < len(vectors) else []


class _OfOneEntry(Diffusion):
    """Of one entry of a point of a surface. The ends of its range are no walls, but the lower one may be a face."""

    has_face: bool

    def __init__(self, variance: sp.Expr, has_face: bool) -> None:
        self.__dict__.update(variance=variance, drift=sp.S.Zero, over=None, has_face=has_face)


@rule_for(_OfOneEntry)
class _OneEntryRule(DiffusionRule):
    operator: _OfOneEntry

    def _checked(self, work: Work, wording: Wording | None) -> Variance:
        list_face(variance := _variance_of(self.operator, work), work, self.operator.has_face)
        return variance


def cited_on(operator: Operator, supports: Supports) -> list[Theorems]:
    """The theorems of an operator's parts. Those of a diffusion alone differ with the support of each vector."""
    if isinstance(operator, Average):
        return [theorems for member in operator.operators for theorems in cited_on(member, supports)]
    rule, vectors = rule_of(operator), [as_support(supports[base]) for base in vector_lengths(supports)]
    if not isinstance(rule, DiffusionRule) or rule.operator.variance.is_Matrix or not vectors:
        return rule.cited()
    families = (on_surface(one.tie) if one.tie else with_weights(one.entry.space) for one in vectors)
    return [_theorems(family or diffusion.on_whole_space) for family in families]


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
