"""The code that draws the variables of a plan, once for each row of a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from ...derivation.noise.entry_laws import (
    EntryLaw,
    FormulaLaw,
    LawByCases,
    ListedStates,
    NormalLaw,
    PointMass,
    UniformLaw,
)
from ...derivation.noise.means import Domain
from ...derivation.noise.plans import Alternatives, Draw, DrawingPlan, Stacked
from ...derivation.noise.vector_laws import ByEntries, JointNormal, OnSurface
from ...supports import support_between
from ..code.graph import ATOM, SUM, Value
from ..lowered.differentiation import differentiate
from ..lowered.nodes import Element
from .batches import Batch, Column, Span
from .quantiles import closed_quantile, standardised, table_code
from .slopes import Slopes


def drawn(batch: Batch, plan: DrawingPlan) -> Batch:
    for draw in plan.draws:
        if isinstance(draw, Alternatives):
            batch = _of_alternatives(batch, draw)
        else:
            batch = batch.having({draw.variable: Column(draw.domain, _of_variable(batch, draw))})
    return batch


def _listed(batch: Batch, values: Sequence[Value]) -> Value:
    return batch.graph.value(f"[{', '.join(['{}'] * len(values))}]", *values)


def _of_variable(batch: Batch, draw: Draw) -> Value:
    graph, (_, domain, law) = batch.graph, draw
    if isinstance(law, Stacked):
        return graph.value("xp.stack({})", _listed(batch, list(map(batch.value, law.entries))))
    if isinstance(law, JointNormal):
        return graph.value("array({}, data)", _jointly_normal(batch, law))
    if isinstance(law, OnSurface):
        loose, power = _Entries(batch, domain, law.entries.index).raw(law.entries.law), law.tie.power
        value = graph.value(f"{{}} / xp.sum({{}} ** {power}, 0) ** {1 / power}", loose, loose, needs=(ATOM, ATOM))
        value = graph.value("array({}, data)", value)
        return graph.value("off_the_end({}, 0.0, 1)", value) if domain.support.edges else value
    if isinstance(law, ByEntries):
        return _swept(batch, draw, law) if law.is_sweep else _Entries(batch, domain, law.index)(law.law)
    return _Entries(batch, domain, None)(law)


def _jointly_normal(batch: Batch, law: JointNormal) -> Value:
    slopes = Slopes(batch, None)
    log_weight, ends = slopes(law.log_weight), law.domain.ends
    # The vector itself needs no value: only derivatives in it are taken.
    batch = slopes.batch.having({law.vector: Column(law.domain, batch.graph.literal("None"), is_shared=True)})
    page = batch.page([(sp.Dummy(), *ends), (sp.Dummy(), *ends)])
    vector, (row, column) = page.lowering(law.vector), page.axes
    slope = differentiate(page.lowered(batch.masked(log_weight)), Element(vector, row))
    at_zero = slope.replace(lambda part: isinstance(part, Element) and part.args[0] == vector, lambda _: sp.S.Zero)
    precision = page.value(-differentiate(slope, Element(vector, column)), [row, column])
    standard = batch.graph.unshared("normals(rng, {}, data)", batch.shape(law.domain.length))
    return batch.graph.value("correlated({}, {}, {})", standard, precision, page.value(at_zero, [row]))


def _swept(batch: Batch, draw: Draw, law: ByEntries) -> Value:
    graph, domain = batch.graph, draw.domain
    outer = graph.deepest([batch.count, *(column.value for column in batch.columns.values())])
    state = graph.argument("state", outer, 0)
    vector, place = (graph.value(f"{{}}[{k}]", state, needs=(ATOM,)) for k in (0, 1))
    index = graph.value("{} + {}", place, batch.size(domain.first), binds=SUM)
    inside = replace(batch, count=graph.value("{}.shape[1]", vector, needs=(ATOM,))).having(
        {
            draw.variable: Column(domain, vector),
            law.index: Column(Domain.of(support_between(*domain.ends, True)), index, is_shared=True),
        }
    )
    entry = _Entries(inside, Domain.of(domain.entry.typed), None)(law.law)
    function = graph.function("entry", outer, state, entry, bare=True)
    return graph.unshared("swept({}, {}, data)", function, batch.shape(domain.length))


def _of_alternatives(batch: Batch, choice: Alternatives) -> Batch:
    graph, outcomes = batch.graph, [drawn(batch, plan) for plan in choice.plans]
    logs = [
        _Entries(outcome, Domain.of(sp.Reals), None).value(plan.log_mass + acceptance)
        for outcome, plan, acceptance in zip(outcomes, choice.plans, choice.acceptances, strict=True)
    ]
    chance = graph.unshared("uniforms(rng, {}, data)", batch.shape(None))
    weights = graph.value("side_by_side_in({}, {})", _listed(batch, logs), chance)
    if choice.otherwise:
        weights, outcomes = graph.value("with_the_rest({})", weights), [*outcomes, drawn(batch, choice.otherwise)]
    which, columns = graph.value("category({}, {})", chance, weights), {}
    for x, domain in choice.variables.items():
        value = graph.value("array({}, data)", which)  # NaN, where no alternative is chosen
        for k, outcome in enumerate(outcomes):
            value = graph.value(f"xp.where({{}} == {k}, {{}}, {{}})", which, outcome.columns[x].value, value)
        columns[x] = Column(domain, value)
    return batch.having(columns)


@dataclass(frozen=True)
class _Entries:
    """Draws a number, or each entry of a vector by a law that may hold its ``index``."""

    batch: Batch
    domain: Domain
    index: sp.Symbol | None

    @property
    def _spans(self) -> list[Span]:
        return [] if self.index is None else [(self.index, *self.domain.ends)]

    def __call__(self, law: EntryLaw) -> Value:
        graph, space = self.batch.graph, self.domain.entry.space
        if isinstance(law, PointMass):
            return self.batch.spread(self.value(law.point), self.domain.length)
        value = graph.value("array({}, data)", self.raw(law))
        for end, inward in zip(space.args, (1, -1), strict=True) if not space.is_counting else ():
            if not end.is_infinite:
                value = graph.value(f"off_the_end({{}}, {{}}, {inward})", value, self.value(end))
        return value

    def value(self, term: sp.Expr, *more: Span) -> Value:
        slopes = Slopes(self.batch, None)
        term = slopes(term)
        return slopes.batch.value(term, *more, *self._spans)

    def _random(self, function: str) -> Value:
        return self.batch.graph.unshared(f"{function}(rng, {{}}, data)", self.batch.shape(self.domain.length))

    def _formula(self, formula: Callable[[sp.Expr], sp.Expr], numbers: Value) -> Value:
        """A function of random numbers, entry by entry."""
        batch, symbol = self.batch.with_new("random", numbers, self.domain)
        return replace(self, batch=batch).value(formula(symbol if self.index is None else symbol[self.index]))

    def raw(self, law: EntryLaw) -> Value:
        """In the precision of the random numbers."""
        graph = self.batch.graph
        match law:
            case PointMass():
                return self(law)
            case NormalLaw():
                return self._formula(lambda z: law.mean + z / sp.sqrt(law.precision), self._random("normals"))
            case UniformLaw():
                (lo, hi), numbers = law.space.args, self._random("uniforms")
                if not law.space.is_counting:
                    return self._formula(lambda u: lo + (hi - lo) * u, numbers)
                return self._formula(lambda u: sp.Min(lo + sp.floor((hi - lo + 1) * u), hi, evaluate=False), numbers)
            case ListedStates():
                return self._of_states(law)
            case LawByCases():
                *others, value = map(self.raw, law.laws)
                for condition, other in reversed(list(zip(law.conditions, others, strict=False))):
                    test = self.value(sp.Piecewise((1, condition), (0, True)))
                    value = graph.value("xp.where({} > 0, {}, {})", test, other, value)
                return value
        return self._of_formula(law)

    def _of_states(self, law: ListedStates) -> Value:
        graph, chance, states = self.batch.graph, self._random("uniforms"), law.states
        if len(states) == 2 and not any(log.is_infinite for log in law.logs):
            heads = graph.value("is_heads({}, {})", chance, self.value(law.logs[1] - law.logs[0]))
            return graph.value("xp.where({}, {}, {})", heads, *map(self.value, states[::-1]))
        logs = graph.value("side_by_side_in({}, {})", _listed(self.batch, list(map(self.value, law.logs))), chance)
        place = graph.value("category({}, {})", chance, logs)
        values = graph.value("side_by_side_in({}, {})", _listed(self.batch, list(map(self.value, states))), chance)
        return graph.value("entry_at({}, integers(xp.nan_to_num({}))) + 0 * {}", values, place, place, binds=SUM)

    def _of_formula(self, law: FormulaLaw) -> Value:
        graph, chance = self.batch.graph, self._random("uniforms")
        if not law.is_plain:
            logs = self.value(law.log_weight, (law.value, *law.space.args))
            return self._formula(lambda k: law.space.lo + k, graph.value("category({}, {})", chance, logs))
        standard = standardised(law)
        if (quantile := closed_quantile(standard)) is not None:
            return self._formula(lambda u: standard.restored(quantile(u)), chance)
        code = table_code(standard)
        if standard.constants:
            make = graph.constant("TABLES", f"made_on_host(table_maker({code}))")
            constants = _listed(self.batch, list(map(self.value, standard.constants.values())))
            table = graph.value("tables_for({}, {}, {})", make, constants, chance)
        else:
            table = graph.constant("TABLE", f"quantile_table(({code}), (), 4096)")
        value = graph.value(f"from_table({{}}, {{}}, {law.space.is_counting})", chance, table)
        return self._formula(standard.restored, value)
