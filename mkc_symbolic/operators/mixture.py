"""Eq. 5: mix with noise."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.context import held, typed
from ..densities import Density, trials
from ..densities.alignment import common_supports, formula_on, in_variables_of
from ..densities.density import assemble, require_density
from ..densities.expectations import is_abstract, mean_under, normalised, table_of
from ..densities.indexed import has_symbolic_length, spelled_out
from ..densities.law import by_entries, inherited, own_table
from ..derivation.chain import NOTHING, Chain
from ..derivation.factors import Factors
from ..derivation.reading import Coordinates
from ..derivation.work import Work
from ..errors import InputError
from ..inputs import ExprLike, expression
from ..limits import FEW_ENTRIES
from ..supports import Supports, as_support, covers, is_discrete, space_of, vector_lengths
from ..supports.tables import grouped
from ..terms import MeasureSpace
from ..theory import lemma3_mixture as mixture
from .operator import BuiltIn, Operator
from .rules.hypotheses import Unproved, is_positive, is_valid, needs_of_law, one_range
from .rules.loss_setup import needs_finite
from .rules.rule import (
    EACH_PAIR,
    AtPoint,
    Freed,
    MapRule,
    Need,
    Pair,
    PrimitiveRule,
    Ranges,
    Vector,
    needs_length,
    require_fixed,
    rule_for,
)
from .rules.sites import Sites
from .rules.theorems import Instance, Theorems
from .whole.mixtures import mixture_loss
from .whole.noises import is_positive_everywhere, needs_of_noise
from .whole.pairing import are_alike, is_better_spelled, loss_in_coordinates

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage

_FINITE_ODDS = "the mean log-odds of the model against the noise is finite, under the data and under the noise"


class Mixture(BuiltIn):
    """Φ{p} = (1 - weight) · noise + weight · p, which contracts by the factor 1/weight."""

    noise: Density
    weight: sp.Expr

    def __init__(self, noise: Density, weight: ExprLike) -> None:
        weight = expression(weight, "the weight of a Mixture")
        if weight.is_positive is False or (1 - weight).is_nonnegative is False:
            raise InputError(f"the weight of a Mixture is the share of the data, above 0 and at most 1, not {weight}")
        self.__dict__.update(noise=require_density(noise, "the noise"), weight=weight)

    @property
    def factor(self) -> sp.Expr:
        return 1 / self.weight

    @property
    def _where(self) -> sp.Expr:
        """The values for which a symbolic weight is a share."""
        return sp.And(self.weight > 0, (1 - self.weight).factor().is_nonnegative or self.weight < 1)

    def _noise_on(self, density: Density) -> Density:
        """The noise, of mass 1 and in the density's variables."""
        return normalised(in_variables_of(spelled_out(self.noise), density))

    def apply(self, density: Density) -> Density:
        if self.weight == 1:
            return density
        noise = self._noise_on(density := by_entries(density))
        parts = [(density, self.weight), (noise, sp.factor(1 - self.weight))]
        supports = common_supports(density, noise)
        tabled = any(own_table(part) is not None for part, _ in parts) and not any(
            is_abstract(part) for part, _ in parts
        )
        tables = [table_of(part) if tabled else None for part, _ in parts]
        if None in tables:
            content = sp.Add(*(share * formula_on(part, supports) for part, share in parts))
        else:
            shared = zip(tables, parts, strict=True)
            content = grouped((s, share * mass) for table, (_, share) in shared for s, mass in (table or {}).items())
        where = density.where & noise.where & self._where
        return assemble(content, supports, density.normalized, where, inherited(density, noise))


def _instance(operator: Mixture, noise: sp.Expr, domain: Coordinates, work: Work) -> Instance:
    values = {mixture.g(mixture.x): (noise, [tuple(domain.spaces)]), mixture.pi1: (work.inward(operator.weight), [])}
    return Instance(MixtureRule.theorems, values, {"X": domain})


def _noise_of(operator: Mixture, work: Work) -> tuple[sp.Expr, sp.Expr, dict[sp.Symbol, MeasureSpace]]:
    """The formulas of the noise and of the model on the spaces that hold both."""
    work.journal.laws.append(noise := operator._noise_on(work.model))
    supports = common_supports(work.model, noise)
    spaces = {work.inward(var): work.inward(space_of(support)) for var, support in supports.items()}
    # The twins' assumptions hold only on the model's own support.
    plain = {
        var: sp.Dummy(var.name, real=True, integer=typed(var.name, space).is_integer) for var, space in spaces.items()
    }
    twins = work.twins.fork()
    for var in supports:
        twins.declare(var, plain[work.inward(var)])
    formulas = (twins.inward(formula_on(density, supports)) for density in (noise, work.model))
    return next(formulas), next(formulas), {plain[var]: space.xreplace(plain) for var, space in spaces.items()}


@rule_for(Mixture)
class MixtureRule(MapRule, PrimitiveRule):
    operator: Mixture
    partition = "remains"
    theorems = Theorems(mixture.per_sample, mixture.contracts, mixture.equality_case, mixture.positive_is_strict)
    reads = "mass"

    @property
    def where(self) -> Boolean:
        return self.operator._where

    def instance(self, work: Work) -> Instance:
        one_range(work.problem.spaces)
        noise, _, spaces = _noise_of(self.operator, work)
        if [*spaces.values()] != [*work.problem.spaces.values()]:
            raise Unproved("the noise reaches where q is 0")
        return _instance(self.operator, noise, Coordinates(spaces), work)

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        noise = self.operator.noise
        if vector_lengths(noise.supports) and noise.normalized and not is_valid(noise):
            return needs_of_noise(noise)
        return needs_of_law(noise, "noise")

    def freed(self, model: Density) -> Freed:
        mixed, where = self.operator, self.operator.noise.where & self.operator._where
        if has_symbolic_length(mixed.noise):  # the model is then one entry
            own, theirs = ([as_support(s).entry.typed for s in law.supports.values()] for law in (mixed.noise, model))
            is_everywhere = all(covers(a, b) for a in own for b in theirs) and is_positive_everywhere(mixed.noise)
        else:
            is_everywhere = is_positive(formula_on(mixed._noise_on(model), model.supports), model.supports, where)
        return EACH_PAIR if is_everywhere and is_positive(1 - mixed.weight, {}, where) else set()

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        """Mass is moved between two stretches that the noise does not reach."""
        if len(model.variables) > 1:
            return
        ((var, support),), reach = q.supports.items(), space_of(*self.operator.noise.supports.values())
        ends = (sp.Min(*reach.args), sp.Max(*reach.args))
        for end, way, room in zip(ends, (-1, 1), space_of(support).args, strict=False):
            if end.is_number and end.is_finite and room.is_number and way * (room - end) > 0:
                unit = 1 if is_discrete(support) else min(sp.S.One, way * (room - end) / 2)
                stretches = [(way * (var - end) > n * unit) & (way * (var - end) <= (n + 1) * unit) for n in (0, 1)]
                masses = [mean_under(q, sp.Piecewise((1, one), (0, True))) for one in stretches]
                if 0 not in masses:
                    ratio = sp.Piecewise((1 + masses[1], stretches[0]), (1 - masses[0], stretches[1]), (1, True))
                    yield trials.from_formula(q.expr * ratio, q.supports), q

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return [inputs.mixed(self.operator.noise, self.operator.weight)]

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        return [self.operator] if has_symbolic_length(self.operator.noise) else []

    def _require_fixed(self, work: Work | Sites) -> None:
        own = self.operator.noise
        require_fixed(self.operator, [self.operator.weight, own.expr, *own.parameters], work)  # type: ignore[arg-type]

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain:
        mixed, journal = self.operator, sites.journal
        self._require_fixed(sites)
        if mixed.weight == 1:
            return NOTHING
        if not are_alike(mixed.noise.supports, sites.model.supports):
            return loss_in_coordinates(self, sites)
        if is_better_spelled(sites.model, mixed.noise.supports, FEW_ENTRIES):
            raise needs_length(mixed)
        journal.where[mixed._where] = None
        journal.leaves("remains")
        journal.is_self_normalising |= not sites.model.normalized
        journal.supposes("integrability", _FINITE_ODDS)
        return mixture_loss(mixed.noise, mixed.weight, sites)

    def loss(self, work: Work) -> Chain:
        self._require_fixed(work)
        if self.operator.weight == 1:
            return NOTHING
        work = work.supposing(self.operator._where & self.operator.noise.where)
        noise, model, spaces = _noise_of(self.operator, work)
        noisy = Coordinates(spaces, Factors(noise, spaces, (), work.twins).alive)
        data = {mixture.x: tuple(map(work.inward, work.model.variables))}
        setup = _instance(self.operator, noise, noisy, work).setup({mixture.q(mixture.x): (model, [(*spaces,)])}, data)
        work.journal.leaves("remains")
        work.journal.is_self_normalising |= not work.problem.normalized
        needs_finite(work, _FINITE_ODDS)
        return work.loss(setup, work.problem)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        noise, _, spaces = _noise_of(self.operator, work)
        weight = work.inward(self.operator.weight)
        return weight * at(outputs) + (1 - weight) * held(noise * at(spaces), spaces.items())
