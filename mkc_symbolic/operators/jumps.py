"""Type II for a jump process."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy as sp

from ..analysis.context import Context, guarded
from ..analysis.forms.logarithms import log_of
from ..analysis.integrate import Integrand, added, integral
from ..analysis.pieces.nonzero import point_text
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..densities import Density
from ..densities.alignment import chosen, formula_on, mass_function, read_variables
from ..densities.divergences import integral_of, is_listed, sum_of
from ..densities.expectations import is_abstract, normaliser, table_of
from ..densities.indexed import has_symbolic_length
from ..derivation.chain import Chain, joined
from ..derivation.factors import Factors
from ..derivation.flows.coefficients import require_rate
from ..derivation.reading import Coordinates, Setup
from ..derivation.symmetry import once
from ..derivation.work import Work
from ..errors import Inconclusive, InputError
from ..inputs import expression, one_symbol_per_name
from ..limits import MAX_DECIDED_STATES
from ..supports import Period, Supports, is_discrete, periods_of, repeated, size, space_of
from ..supports.tables import grouped, value_at
from ..symbols import renamed, unknowns
from ..terms import Line, Points, Steps, free
from ..theory import generator, jumps
from .average import Average
from .operator import Operator, Over, index_values, instance, read_over, with_index
from .rules.dissipation import UNDEFINED, flow_setting, require_dominated, require_nonnegative
from .rules.hypotheses import Unproved, is_positive, needs_for_sign, one_range, reweighted
from .rules.loss_setup import ALONE, needs_finite
from .rules.rule import FlowRule, Freed, Need, Pair, Ranges, Vector, require_fixed, rule_for, rule_of
from .rules.sites import Move, Sites
from .rules.theorems import Instance, Theorems
from .transitions import Jump, MarkovProcess, Outputs, law_of_jumps, stays_inside

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage


_Frozen: TypeAlias = tuple[tuple[tuple[sp.Expr, sp.Expr], ...], sp.Expr]  # a jump that can be hashed
_MOST_TURNS = 16  # of a jump that stretches the circle


class Jumps(MarkovProcess):
    """The flow in which each ``({x: target, ...}, rate)`` happens at its rate, unless it would leave the support.

    With ``over=(i, 1, d)``, each jump is listed once for each value of i.
    """

    over: Over | None
    _jumps: tuple[_Frozen, ...]

    def __init__(self, jumps: object, over: object = None) -> None:
        listed = list(jumps) if hasattr(jumps, "__iter__") else []
        if len(listed) == 2 and isinstance(listed[0], Mapping):
            listed = [listed]
        if not listed:
            raise InputError(_USAGE)
        self.__dict__.update(_jumps=tuple(map(_read_jump, listed)), over=read_over(over))
        one_symbol_per_name(self._jumps)

    @property
    def jumps(self) -> tuple[Jump, ...]:
        return tuple((dict(move), rate) for move, rate in self._jumps)

    def _arguments(self) -> dict[str, Any]:
        return {"jumps": self.jumps} | ({} if self.over is None else {"over": self.over})

    def _usual_supports(self) -> Supports:
        return {variable: sp.Naturals0 for move, _ in self.jumps for variable in move}

    def _law_after(self, t: sp.Expr, density: Density, outputs: Outputs, needs: list[sp.Basic]) -> sp.Expr | None:
        return law_of_jumps(self._jumps_on(density), density, outputs, t, needs)

    def _jumps_on(self, density: Density) -> list[Jump]:
        """The jumps for each value of the index, checked against the density. The index must run between numbers."""
        jumps = [instance(jump, values) for values in index_values(self.over) for jump in self.jumps]
        one_symbol_per_name(jumps, density.variables, density.parameters)
        chosen([variable for move, _ in jumps for variable in move], density)
        return jumps


_USAGE = "Jumps takes a list of ({variable: target}, rate), as in Jumps([({k: k - 1}, k)])"


def _read_jump(jump: object) -> _Frozen:
    if not isinstance(jump, list | tuple) or len(jump) != 2 or not isinstance(jump[0], Mapping) or not jump[0]:
        raise InputError(_USAGE)
    variables, rate = read_variables(list(jump[0]), "a jump"), expression(jump[1], "the rate of a jump")
    if rate.is_nonnegative is False:
        raise InputError(f"the rate of a jump must be finite and not negative, but one is {rate}")
    if any(isinstance(target, sp.MatrixExpr) and target.shape != (1, 1) for target in jump[0].values()):
        raise InputError(
            "a jump moves entries, and not a whole matrix: write Jumps([({x[i, 0]: ...}, rate)], over=...)"
        )
    return tuple(zip(variables, (expression(to, "the target of a jump") for to in jump[0].values()), strict=True)), rate


def _inward_jumps(listed: list[Jump], work: Work) -> dict[frozenset[sp.Expr], list[Jump]]:
    """The jumps in our symbols, by the variables that they move."""
    groups = defaultdict(list)
    for move, rate in listed:
        ours = {work.inward(var): work.inward(target) for var, target in move.items()}
        ours |= {var: period.unreduced(ours[var]) for var, period in _periods(ours, work).items()}
        if ours := {var: target for var, target in ours.items() if var != target}:
            groups[frozenset(ours)].append((ours, work.inward(rate)))
    return groups


def _periods(variables: Iterable[sp.Symbol], work: Work) -> dict[sp.Symbol, Period]:
    return {var: work.problem.periods[var] for var in variables if var in work.problem.periods}


def _of_jumps(listed: list[Jump], work: Work) -> Chain:
    groups = _inward_jumps(listed, work)
    if not work.at_data:
        _check_rates(groups, work)
    if work.problem.alive is not sp.true:
        work.journal.needs(
            "support", "the data lie where the model is positive, and jumps out of that set are left out"
        )
    if len(work.problem.spaces) > 1 or work.at_data:
        work.journal.reads(ALONE)
    needs_finite(work, "the mean rate of jumps, and the mean of each term of the loss, are finite")
    return joined([_of_moves(moved, group, work) for moved, group in groups.items()])


def _check_rates(groups: Mapping[frozenset[sp.Expr], list[Jump]], work: Work) -> None:
    problem = work.problem
    for moved, group in groups.items():
        for move, rate in (jump for jump in group if not jump[1].is_Number):
            inside = (
                problem.region.member(move[var], problem.spaces[var].xreplace(move))
                for var in moved - problem.periods.keys()
            )
            lands = sp.And(problem.allowed(moved).xreplace(move), *inside)
            require_rate(rate, problem.region.decided(lands), work)


def _of_moves(moved: frozenset[sp.Expr], group: list[Jump], work: Work) -> Chain:
    angles, losses = _periods(moved, work), []
    for is_rigid in True, False:
        if part := [jump for jump in group if _turns_rigidly(jump[0], angles) == is_rigid]:
            local = work.problem.around(moved, *(term for move, rate in part for term in (*move.values(), rate)))
            action = sp.Tuple(*(sp.Tuple(rate, *(sp.Tuple(*pair) for pair in move.items())) for move, rate in part))
            losses.append(once(partial(_of_local_moves, moved, part, is_rigid, local, work), local, action, work))
    return joined(losses)


def _turns_rigidly(move: dict[sp.Symbol, sp.Expr], angles: Mapping[sp.Symbol, Period]) -> bool:
    """Whether the move takes the turns of its angles one to one onto turns, as a rotation or a reflection does."""
    others = (target for var, target in move.items() if var not in angles)
    if any(period.turns(target, angle, sp.S.One) != 0 for target in others for angle, period in angles.items()):
        return False
    counts = [
        [period.turns(move[var], angle, angles[var].length) for angle, period in angles.items()] for var in angles
    ]
    return not angles or (None not in sp.flatten(counts) and abs(sp.Matrix(counts).det()) == 1)


def _windings(target: sp.Expr, period: Period, local: Factors, work: Work) -> range:
    """The numbers of turns that may have to be taken off a target to bring it onto the first turn."""
    ranges = {var: sp.AccumBounds(*space.args) for var, space in local.spaces.items() if not isinstance(space, Points)}
    ranges |= {var: sp.AccumBounds(min(s.args), max(s.args)) for var, s in local.spaces.items() if var not in ranges}
    is_plain = free(target) <= ranges.keys() and target.atoms(sp.Function) <= target.atoms(sp.sin, sp.cos, sp.exp)
    bounds = period.winding(target.xreplace(ranges)) if is_plain else None
    ends = bounds.args if isinstance(bounds, sp.AccumBounds) else [bounds]
    if not all(end is not None and end.is_comparable and abs(end) < _MOST_TURNS for end in ends):
        raise InputError(
            f"the jump to {work.twins.outward(target)} is no rotation or reflection of the circle, and it is not known "
            f"to wind round it fewer than {_MOST_TURNS} times: give its constants values, and write it without cases"
        )
    return range(sp.floor(ends[0]), max(sp.floor(ends[0]) + 1, sp.ceiling(ends[-1])))


def _of_local_moves(moved: frozenset[sp.Expr], group: list[Jump], is_rigid: bool, local: Factors, work: Work) -> Chain:
    """Angles jump on the line. Under a rigid move every formula repeats there; any other is cut into its windings."""
    angles = _periods(moved, work)
    unrolled = angles if is_rigid else {}
    spaces = {var: Line if var in angles else space for var, space in local.spaces.items() if var in moved}
    x, y = tuple(spaces), tuple(sp.Dummy(f"{var.name}'", real=True) for var in spaces)

    def delta(var: sp.Symbol, end: sp.Symbol, target: sp.Expr) -> sp.Expr:
        if not is_rigid and (turn := angles.get(var)):  # the two ends of the turn are one point, which must count once
            landings = (sp.DiracDelta(end - target + n * turn.length) for n in _windings(target, turn, local, work))
            return guarded(sp.And(*((turn.lo <= one) & (one < turn.hi) for one in (var, end))), sp.S.One) * sp.Add(
                *landings
            )
        return sp.KroneckerDelta(end, target) if spaces[var].is_counting else sp.DiracDelta(end - target)

    rates = sp.Add(*(repeated(rate, unrolled) * sp.Mul(*map(delta, x, y, map(move.get, x))) for move, rate in group))
    values = {
        generator.q(generator.x): (repeated(local.positive, unrolled), [x]),
        jumps.w(generator.x, jumps.y): (rates, [x, y]),
    }
    is_whole = len(x) == len(work.problem.spaces) and not work.at_data
    domain = Coordinates(spaces, repeated(local.allowed(x), unrolled), is_whole, is_relative=True)
    loss = work.loss(Setup(jumps.objective, values, {"X": domain}, {generator.x: x}, sums_model=True), local)
    if loss.loss.has(sp.DiracDelta):
        raise InputError("a jump piles mass onto a null set, so the law stops having a density: use a one-to-one move")
    return loss


@rule_for(Jumps)
class JumpsRule(FlowRule):
    operator: Jumps
    partition = "cancels"
    theorems = Theorems(jumps.objective, jumps.contracts, jumps.equality_case, None)
    where = sp.true

    def instance(self, work: Work) -> Instance:
        (var, space), end = one_range(work.problem.spaces), sp.Dummy("y", real=True)
        if not space.is_counting:
            raise Unproved("a jump on a continuum is read as a rate with a density")
        listed = work.inward(sp.Tuple(*((rate, *move.values()) for move, rate in self.operator._jumps_on(work.model))))
        rates = sp.Add(*(rate * sp.KroneckerDelta(end, target) for rate, target in listed))
        values = {jumps.w(generator.x, jumps.y): (rates, [(var,), (end,)])}
        return Instance(self.theorems, values, {"X": Coordinates({var: space})})

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        ranges = with_index(ranges, self.operator.over)
        is_symbolic = has_symbolic_length(model)
        for move, rate in self.operator.jumps if is_symbolic else self.operator._jumps_on(model):
            try:
                needs = needs_for_sign(rate, f"the rate {rate}", model, ranges)
            except Unproved:
                if is_symbolic:
                    raise
                needs = None
            if needs is None or (needs and not is_symbolic and rate.has(*model.variables)):
                where_it_jumps = sp.Piecewise((rate, stays_inside(move, model.supports)), (0, True))
                needs = needs_for_sign(where_it_jumps, f"the rate {rate}", model, ranges)
            yield from needs

    def contraction(self, p: Density, q: Density) -> sp.Expr:
        return _rate(self.operator, p, q)

    def freed(self, model: Density) -> Freed:
        listed = self.operator._jumps_on(model)
        return {v for v in model.variables if _connect(v, [jump for jump in listed if set(jump[0]) == {v}], model)}

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        """Steps of one length keep the remainder."""
        steps = ((var, abs(to - var)) for move, _ in self.operator._jumps_on(model) for var, to in move.items())
        ratios, periods = [], periods_of(model.supports)
        for var, step in steps:
            if step.is_Integer and step > 2 and is_discrete(model.supports[var]):
                ratios.append(sp.Piecewise((2, sp.Eq(sp.Mod(var, step), 0)), (1, True)))
            elif step.is_number and var in periods and (share := step / periods[var].length).is_Rational:
                ratios.append(2 + sp.cos(periods[var].phase(share.q * var)))
        return reweighted(q, ratios)

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        if (over := self.operator.over) is None or not vector.is_covered_by(over):
            return []
        own = [instance(jump, {vector.base[over[0]]: vector.site}) for jump in self.operator.jumps]
        kept = [(move, 1 if rate.is_positive else rate) for move, rate in own if set(move) == {vector.site}]
        kept = [(move, rate) for move, rate in kept if not sp.Tuple(rate, move[vector.site]).has(vector.base, over[0])]
        return [Jumps(kept)] if kept else []

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return [inputs.jumping(self.operator._jumps_on(inputs.law))]

    def loss(self, work: Work) -> Chain:
        edges = [support for support in work.model.supports.values() if support.free_symbols]
        terms = [term for move, rate in self.operator.jumps for term in (*move.values(), rate)]
        require_fixed(self.operator, [*edges, *terms], work)
        return _of_jumps(self.operator._jumps_on(work.model), work)

    def check(self, work: Work) -> None:
        _check_rates(_inward_jumps(self.operator._jumps_on(work.model), work), work)

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain | Move:
        listed = self.operator.jumps
        if self.operator.over is not None:
            return joined([sites.loss(Jumps([jump]), ranges, self.operator.over) for jump in listed])

        def on_sites(news: Mapping[sp.Expr, sp.Symbol], local: Callable[[sp.Expr], sp.Expr]) -> Jumps:
            return Jumps(
                [({news.get(v, v): local(to) for v, to in move.items()}, local(rate)) for move, rate in listed]
            )

        named, rates = [var for move, _ in listed for var in move], {rate: "the rate of a jump" for _, rate in listed}
        return Move(self.operator, named, on_sites, rates, skips_zeros=True)


def _connect(var: sp.Expr, jumps: list[Jump], model: Density) -> bool:
    support = model.supports[var]
    space, others = space_of(support), set(model.variables) - {var}
    if not is_discrete(support):
        return False
    for move, rate in jumps:
        if isinstance(space, Steps) and (step := move[var] - var) in (1, -1):
            room = space.hi - var - 1 if step == 1 else var - space.lo - 1
            if is_positive(rate, model.supports, model.where, *([] if room.has(sp.oo, -sp.oo) else [room])):
                return True
    if not 0 < (size(space) or 0) <= MAX_DECIDED_STATES:
        return False
    plain = [
        (move, 1 if unknowns(rate) & others else rate)
        for move, rate in jumps
        if not unknowns(move[var]) & others
        and (not unknowns(rate) & others or is_positive(rate, model.supports, model.where))
    ]
    if not plain:
        return size(space) == 1
    from .matrices.channels import jumps_connect  # it loads NumPy, which most calls of derive do without

    return jumps_connect([(move, sp.S(rate)) for move, rate in plain], {var: support})


def off_the_zeros(operator: Operator, model: Density) -> Operator:
    """To ``derive``, a state at which the model is 0 is off its support, so no jump goes there."""
    summands = rule_of(operator).summands()
    if not any(isinstance(rule, JumpsRule) for rule, _ in summands):
        return operator
    if not (zeros := [state for state, mass in (table_of(model) or {}).items() if mass == 0]):
        return operator

    def kept(move: dict[sp.Expr, sp.Expr], rate: sp.Expr) -> Jump:
        target = [move.get(var, var) for var in model.variables]
        return move, sp.Piecewise((0, sp.Or(*(sp.And(*map(sp.Eq, target, zero)) for zero in zeros))), (rate, True))

    members = [
        Jumps([kept(*jump) for jump in rule.operator._jumps_on(model)])
        if isinstance(rule, JumpsRule)
        else rule.operator
        for rule, _ in summands
    ]
    return Average(members, [weight for _, weight in summands])


def _gap(a: sp.Expr, b: sp.Expr, context: Context) -> sp.Expr:
    """a log(a/b) - a + b, with its limits where a or b is zero."""
    if (absent := vanishes(a, context)) is sp.true:
        return b
    missed = vanishes(b, context)
    return sp.Piecewise(
        (b, absent), (sp.oo, missed), (0 if missed is sp.true else a * log_of(a / b, context) - a + b, True)
    )


def _flux(values: Sequence[sp.Expr], context: Context) -> sp.Expr:
    """What one jump from x to y takes off KL: its rate times the gap between p(x) and q(x) p(y)/q(y)."""
    rate, p_x, q_x, p_y, q_y = values
    if (idle := vanishes(rate * q_x, context)) is sp.true:
        return sp.S.Zero
    if vanishes(q_y, context) is sp.true:
        raise Inconclusive("a jump reaches a state where q is zero: declare the support on which q is positive")
    gap = _gap(p_x, sp.combsimp(q_x / q_y * p_y) if p_y.has(sp.Function) else q_x / q_y * p_y, context)
    branches = gap.args if isinstance(gap, sp.Piecewise) else [(gap, True)]
    return sp.Piecewise((0, idle), *((value if value is sp.oo else rate * value, test) for value, test in branches))


def _held_flux(values: Sequence[sp.Expr]) -> sp.Expr:
    rate, p_x, q_x, p_y, q_y = values
    ratio = p_y * q_x / (q_y * p_x)
    return rate * p_x * (ratio - 1 - sp.log(ratio))


def _guarded_flux(values: Sequence[sp.Expr]) -> sp.Expr:
    rate, p_x, q_x, p_y, q_y = values
    cases = (0, sp.Eq(rate * q_x, 0)), (rate * q_x * p_y / q_y, sp.Eq(p_x, 0)), (sp.oo, sp.Eq(p_y, 0))
    return sp.Piecewise(*cases, (_held_flux(values), True))


_FLUX = Integrand(_flux, _guarded_flux, bounded_below=True)


def _rate(flow: Jumps, p: Density, q: Density) -> sp.Expr:
    """Σ p(x) w(x, y) (u - 1 - log u) over states and jumps, where u = (p/q)(y) / (p/q)(x)."""
    flow_setting(p, q)
    jumps = flow._jumps_on(q)
    setting = flow_setting(p, q, *(term for move, rate in jumps for term in (rate, *move.values())))
    rates = [sp.Piecewise((rate, stays_inside(move, q.supports)), (0, True)) for move, rate in jumps]
    for rate in dict.fromkeys(rates):
        require_nonnegative(rate, "the rate", q, setting)
    require_dominated(p, q)
    moves = [move for move, _ in jumps]
    if is_abstract(p) or is_abstract(q) or not is_listed(q, p):
        value = added(_over_one_jump(move, rate, p, q, setting) for move, rate in zip(moves, rates, strict=True))
    else:
        value = sum_of(_FLUX, _listed_jumps(moves, rates, p, q), setting)
    return value if value is sp.oo else value / normaliser(p)


def _over_one_jump(move: dict[sp.Expr, sp.Expr], rate: sp.Expr, p: Density, q: Density, setting: Setting) -> sp.Expr:
    here, angles = [formula_on(p, q.supports), q.expr], periods_of({var: q.supports[var] for var in move})
    formulas = [rate, *here, *(renamed(repeated(formula, angles), move) for formula in here)]
    if is_abstract(p) or is_abstract(q):
        return integral(sp.piecewise_fold(_held_flux(formulas)), q.supports)
    return integral_of(_FLUX, formulas, q.supports, setting)


def _listed_jumps(
    moves: list[dict[sp.Expr, sp.Expr]], rates: list[sp.Expr], p: Density, q: Density
) -> list[tuple[sp.Expr, ...]]:
    """The values that ``_flux`` reads, for each state and jump."""
    p_at, q_at, flows = mass_function(p), mass_function(q), []
    for state, q_x in (table_of(q) or {}).items():
        point, p_x = dict(zip(q.variables, state, strict=True)), p_at(state)
        if q_x == 0 and p_x != 0:
            raise Inconclusive(UNDEFINED.format("at " + point_text(point)))
        for move, rate in zip(moves, rates, strict=True):
            if q_x != 0 and (w := value_at(rate, point)) != 0:
                flows.append((tuple(value_at(move.get(v, v), point) for v in q.variables), w, p_x, q_x))
    # At a state that neither law has reached yet, p/q is the ratio of what flows in.
    empty = [flow for flow in flows if q_at(flow[0]) == 0]
    p_in, q_in = (grouped((flow[0], flow[1] * flow[n]) for flow in empty) for n in (2, 3))
    return [(w, p_x, q_x, *((p_in[y], q_in[y]) if y in q_in else (p_at(y), q_at(y)))) for y, w, p_x, q_x in flows]
