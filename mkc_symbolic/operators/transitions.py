"""A flow after a time t, as a kernel. Its formula depends on the support, so it is found when a density is given."""

from collections.abc import Iterable
from itertools import product
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.pieces.nonzero import point_text
from ..analysis.setting import Setting
from ..densities import Density, Kernel
from ..densities.density import assemble
from ..densities.kernel import assemble_kernel
from ..derivation.work import Work
from ..errors import InputError
from ..inputs import ExprLike, expression
from ..printable import printable
from ..supports import Supports, contains, is_discrete
from ..supports.tables import list_states, value_at
from ..symbols import renamed
from ..verdict import Verdict
from .conditional import Conditional, KernelRule
from .operator import Family, all_primed, terms_of
from .rules.hypotheses import needs_of_law
from .rules.rule import Need, rule_for
from .rules.theorems import Instance

_STATES = 16  # of a chain whose matrix is exponentiated
_KNOWN = Verdict("proved", "the transition law of a Markov process")
Jump: TypeAlias = tuple[dict[sp.Expr, sp.Expr], sp.Expr]
Outputs: TypeAlias = dict[sp.Expr, sp.Symbol]  # the name of each variable after the time


class MarkovProcess(Family):
    _instead = "use .at(t) for its kernel after a time t"

    def at(self, t: ExprLike) -> Conditional:
        """The flow after a time t, where its transition law is known."""
        return Transition(self, t)

    def _usual_supports(self) -> Supports:
        """Where it is taken to run when no density is given."""
        raise NotImplementedError

    def _law_after(self, t: sp.Expr, density: Density, outputs: Outputs, needs: list[sp.Basic]) -> sp.Expr | None:
        """The formula of the transition law, if it is known. What that needs of the symbols is added to ``needs``."""
        raise NotImplementedError


class Transition(Conditional):
    """``flow.at(t)``."""

    flow: MarkovProcess
    time: sp.Expr

    def __init__(self, flow: MarkovProcess, time: ExprLike) -> None:
        time = expression(time, "the time")
        if not time.is_positive:
            raise InputError(f"the time must be positive, and {time} is not known to be: declare it positive=True")
        self.__dict__.update(flow=flow, time=time)

    @property
    def kernel(self) -> Kernel:  # type: ignore[override]
        """For a diffusion on the line, or for jumps of counts, in variables of its own."""
        return self._kernel_on(assemble(sp.S.One, self.flow._usual_supports(), False, sp.true, _KNOWN))

    def _kernel_on(self, density: Density) -> Kernel:
        own = [term for term, _ in terms_of(self.flow)]
        taken = set(map(str, (*density.variables, *density.parameters, *sp.Tuple(self.time, *own).free_symbols)))
        if self.time.has(*density.variables):
            raise InputError(f"the time {self.time} holds a variable of the density: rename one of them")
        outputs = all_primed(density.variables, taken)
        needs: list[sp.Basic] = []
        formula = self.flow._law_after(self.time, density, outputs, needs)
        if formula is None:
            raise InputError(f"no transition law is known for {self.flow} on {dict(density.supports)}")
        supports = {outputs[variable]: support.xreplace(outputs) for variable, support in density.supports.items()}
        return assemble_kernel(formula, supports, density.supports, sp.true, _validity(needs, density))

    def _output_names(self, density: Density) -> tuple[sp.Expr, ...]:
        return density.variables

    @printable
    def __repr__(self) -> str:
        return f"{self.flow!r}.at({self.time})"


@rule_for(Transition)
class TransitionRule(KernelRule):
    def instance(self, work: Work) -> Instance:
        return super().instance(work).given("that the theorem's kernel is the transition law of the flow")

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return needs_of_law(self.operator._kernel_on(model), "kernel")


def _validity(needs: list[sp.Basic], density: Density) -> Verdict:
    """The formula is a transition law only if the variance is positive and no rate is negative."""
    if sp.false in needs:
        raise InputError("the flow has a negative rate or variance on this support, so it has no transition law")
    setting, assumed = Setting(needs, {}, density.where), []
    for need in dict.fromkeys(need for need in needs if need is not sp.true):
        sign = setting.context.sign(setting.inward(need.lhs))
        if sign != "positive" and not (isinstance(need, sp.Ge) and sign in ("nonnegative", "zero")):
            assumed.append(need)
    return Verdict("conditional", _KNOWN.reason, tuple(assumed)) if assumed else _KNOWN


def _normal(gap: sp.Matrix, covariance: sp.Matrix) -> sp.Expr:
    return sp.exp(-(gap.T * covariance.inv() * gap)[0] / 2) / sp.sqrt((2 * sp.pi) ** gap.rows * covariance.det())


def _grown(rate: sp.Expr, t: sp.Expr) -> sp.Expr:
    """The integral of exp(rate · s) up to t."""
    return t if rate == 0 else (sp.exp(rate * t) - 1) / rate


def law_of_diffusion(
    variance: sp.Matrix, drift: sp.Matrix, density: Density, outputs: Outputs, t: sp.Expr, needs: list[sp.Basic]
) -> sp.Expr | None:
    x, y, supports = sp.Matrix(list(outputs)), sp.Matrix(list(outputs.values())), set(density.supports.values())
    pull = drift.jacobian(x)
    if variance.det() == 0 or pull.has(*x) or not pull.is_diagonal():
        return None
    if (push := (drift - pull * x).expand()).has(*x):
        return None
    if supports == {sp.Reals} and not variance.has(*x):
        needs += [variance[:n, :n].det() > 0 for n in range(1, x.rows + 1)]
        mean = sp.Matrix([sp.exp(pull[i, i] * t) * x[i] + push[i] * _grown(pull[i, i], t) for i in range(x.rows)])
        # Inverted with the exponentials in it, the covariance would come out expanded, and cancel at small times.
        growths = {one + other: sp.Dummy(positive=True) for one, other in product(pull.diagonal(), repeat=2)}
        covariance = sp.Matrix(*variance.shape, lambda i, j: variance[i, j] * growths[pull[i, i] + pull[j, j]])
        return _normal(y - mean, covariance).xreplace({name: _grown(rate, t) for rate, name in growths.items()})
    support = supports.pop()
    if x.rows > 1 or not isinstance(support, sp.Interval) or (support.start is -sp.oo) == (support.end is sp.oo):
        return None
    # The distance from the edge is a diffusion on the positive half-line.
    edge, way = (support.start, 1) if support.end is sp.oo else (support.end, -1)
    start, end, push = way * (x[0] - edge), way * (y[0] - edge), way * sp.expand(push[0] + pull[0] * edge)
    if not variance.has(*x):
        needs.append(variance[0] > 0)
        return _reflected(start, end, variance[0], pull[0], push, t)
    if (relative := sp.cancel(variance[0] / start**2)).has(*x) or push != 0:
        return None
    needs.append(relative > 0)
    step = sp.log(end) - sp.log(start) - (pull[0] - relative / 2) * t
    return _on_line(step, relative * t) / end


def _on_line(gap: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return sp.exp(-(gap**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def _reflected(x: sp.Expr, y: sp.Expr, variance: sp.Expr, pull: sp.Expr, push: sp.Expr, t: sp.Expr) -> sp.Expr | None:
    """At 0, with the drift pull · x + push."""
    if push == 0:
        mean, spread = sp.exp(pull * t) * x, variance * _grown(2 * pull, t)
        return _on_line(y - mean, spread) + _on_line(y + mean, spread)
    if pull != 0:
        return None
    spread, mirrored = variance * t, y + x + push * t
    returned = _on_line(mirrored, spread) - push / variance * sp.erfc(mirrored / sp.sqrt(2 * spread))
    return _on_line(y - x - push * t, spread) + sp.exp(2 * push * y / variance) * returned


def stays_inside(move: dict[sp.Expr, sp.Expr], supports: Supports) -> Boolean:
    """The condition that a jump from a point of the supports lands on them."""
    affected = [v for v, support in supports.items() if v in move or not support.free_symbols.isdisjoint(move)]
    return sp.And(*(contains(renamed(supports[v], move), move.get(v, v), supports) for v in affected))


def law_of_jumps(
    jumps: list[Jump], density: Density, outputs: Outputs, t: sp.Expr, needs: list[sp.Basic]
) -> sp.Expr | None:
    def reads(jump: Jump) -> set[sp.Expr]:
        move, rate = jump
        return {*move, *(v for v in density.variables if sp.Tuple(rate, *move.values()).has(v))}

    is_product = not any(support.has(*density.variables) for support in density.supports.values())
    is_independent = is_product and all(len(reads(jump)) == 1 for jump in jumps)
    factors = []
    for group in [[variable] for variable in density.variables] if is_independent else [list(density.variables)]:
        own, supports = [jump for jump in jumps if reads(jump) <= {*group}], {v: density.supports[v] for v in group}
        is_count = list(supports.values()) == [sp.Naturals0]
        factors.append(
            _of_counts(own, group[0], outputs[group[0]], t, needs)
            if is_count
            else _of_chain(own, supports, outputs, t, needs)
        )
    return None if None in factors else sp.Mul(*factors)


def _of_counts(jumps: list[Jump], x: sp.Symbol, y: sp.Symbol, t: sp.Expr, needs: list[sp.Basic]) -> sp.Expr | None:
    """Arrivals at a constant rate, and individuals who each leave at a constant rate."""
    if any(move[x] - x not in (1, -1) for move, _ in jumps):
        return None
    birth, death = (sp.Add(*(rate for move, rate in jumps if move[x] - x == step)) for step in (1, -1))
    if birth.has(x) or (death := sp.cancel(death / x)).has(x):
        return None
    needs += [birth >= 0, death >= 0]
    stay, mean, n = sp.exp(-death * t), birth * _grown(-death, t), sp.Dummy("n", integer=True)

    def survivors(count: sp.Expr) -> sp.Expr:
        return sp.binomial(x, count) * stay**count * (1 - stay) ** (x - count)

    def arrivals(count: sp.Expr) -> sp.Expr:
        return sp.exp(-mean) * mean**count / sp.factorial(count)

    if birth == 0:
        return sp.KroneckerDelta(x, y) if death == 0 else sp.Piecewise((survivors(y), y <= x), (0, True))
    if death == 0:
        return sp.Piecewise((arrivals(y - x), y >= x), (0, True))
    return sp.Sum(survivors(n) * arrivals(y - n), (n, 0, sp.Min(x, y)))


def _of_chain(
    jumps: list[Jump], supports: Supports, outputs: Outputs, t: sp.Expr, needs: list[sp.Basic]
) -> sp.Expr | None:
    if not jumps:
        is_counted = all(map(is_discrete, supports.values()))
        return sp.Mul(*(sp.KroneckerDelta(v, outputs[v]) for v in supports)) if is_counted else None
    states = list_states(supports)
    if states is None or len(states) > _STATES:
        return None
    generator = sp.zeros(len(states))
    for (row, state), (move, rate) in product(enumerate(states), jumps):
        point = dict(zip(supports, state, strict=True))
        if sp.sympify(stays_inside(move, supports).xreplace(point)) is sp.true:
            column = states.index(tuple(value_at(move.get(v, v), point) for v in supports))
            if (speed := value_at(rate, point)).is_real is False or speed is sp.nan:
                raise InputError(f"the rate {rate} has no value at {point_text(point)}")
            needs.append(speed >= 0)
            generator[row, column] += speed
            generator[row, row] -= speed
    matrix = (generator * t).exp().applyfunc(lambda entry: sp.expand(sp.re(entry) if entry.has(sp.I) else entry))
    variables = [*supports, *(outputs[v] for v in supports)]
    entries = (
        (matrix[i, j], sp.And(*map(sp.Eq, variables, (*start, *end))))
        for (i, start), (j, end) in product(enumerate(states), repeat=2)
    )
    return sp.Piecewise(*entries, (0, True))
