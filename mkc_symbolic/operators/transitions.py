"""A flow after a time t, as a kernel. Its formula depends on the support, so it is found when a density is given."""

from itertools import product
from typing import Any

import sympy as sp

from ..densities import Density, Kernel
from ..densities.alignment import primed
from ..densities.density import assemble
from ..densities.kernel import assemble_kernel
from ..densities.tables import list_states, value_at
from ..errors import InputError
from ..inputs import expression
from ..verdict import Verdict
from .conditional import Conditional
from .diffusion import Diffusion
from .jumps import Jumps, stays_inside

_STATES = 16  # of a chain whose matrix is exponentiated
_KNOWN = Verdict("proved", "the transition law of a Markov process")


class Transition(Conditional):
    """``flow.at(t)``."""

    flow: Diffusion | Jumps
    time: Any

    def __init__(self, flow: Diffusion | Jumps, time: Any) -> None:
        time = expression(time, "the time")
        if not time.is_positive:
            raise InputError(f"the time must be positive, and {time} is not known to be: declare it positive=True")
        self.__dict__.update(flow=flow, time=time)

    @property
    def kernel(self) -> Kernel:  # type: ignore[override]
        """For a diffusion on the line, or for jumps of counts, in variables of its own."""
        if isinstance(self.flow, Jumps):
            supports = {variable: sp.Naturals0 for move, _ in self.flow.jumps for variable in move}
        else:
            named = [one for one in (self.flow.variance + self.flow.drift).free_symbols if one.name == "x"]
            supports = {next(iter(named), sp.Symbol("x", real=True)): sp.Reals}
        return self._kernel_on(assemble(sp.S.One, supports, False, sp.true, _KNOWN))

    def _kernel_on(self, density: Density) -> Kernel:
        taken = set(map(str, (*density.variables, *density.parameters)))
        outputs = {variable: primed(variable, taken) for variable in density.variables}
        law = _of_jumps if isinstance(self.flow, Jumps) else _of_diffusion
        formula = law(self.flow, density, outputs, self.time)
        if formula is None:
            raise InputError(f"no transition law is known for {self.flow} on {dict(density.supports)}")
        supports = {outputs[variable]: support for variable, support in density.supports.items()}
        return assemble_kernel(formula, supports, density.supports, sp.true, _KNOWN)

    def _output_names(self, density: Density) -> tuple[Any, ...]:
        return density.variables

    def __repr__(self) -> str:
        return f"{self.flow!r}.at({self.time})"


def _normal(gap: Any, covariance: Any) -> Any:
    return sp.exp(-(gap.T * covariance.inv() * gap)[0] / 2) / sp.sqrt((2 * sp.pi) ** gap.rows * covariance.det())


def _grown(rate: Any, t: Any) -> Any:
    """The integral of exp(rate · s) up to t."""
    return t if rate == 0 else (sp.exp(rate * t) - 1) / rate


def _of_diffusion(flow: Any, density: Density, outputs: dict[Any, Any], t: Any) -> Any:
    variance, drift = flow._coefficients(density)
    x, y, supports = sp.Matrix(list(outputs)), sp.Matrix(list(outputs.values())), set(density.supports.values())
    pull = drift.jacobian(x)
    if variance.det() == 0 or pull.has(*x) or not pull.is_diagonal():
        return None
    push = (drift - pull * x).expand()
    if supports == {sp.Reals} and not variance.has(*x):
        mean = sp.Matrix([sp.exp(pull[i, i] * t) * x[i] + push[i] * _grown(pull[i, i], t) for i in range(x.rows)])
        return _normal(
            y - mean, sp.Matrix(*variance.shape, lambda i, j: variance[i, j] * _grown(pull[i, i] + pull[j, j], t))
        )
    support, relative = supports.pop(), sp.cancel(variance[0] / x[0] ** 2)
    if x.rows > 1 or not isinstance(support, sp.Interval) or support.args[:2] != (0, sp.oo) or push[0] != 0:
        return None
    if not variance.has(*x):  # reflected at 0
        mean, spread = sp.exp(pull[0] * t) * x, variance * _grown(2 * pull[0], t)
        return _normal(y - mean, spread) + _normal(y + mean, spread)
    if relative.has(*x):
        return None
    step = sp.log(y[0]) - sp.log(x[0]) - (pull[0] - relative / 2) * t
    return _normal(sp.Matrix([step]), sp.Matrix([relative * t])) / y[0]


def _of_jumps(flow: Any, density: Density, outputs: dict[Any, Any], t: Any) -> Any:
    jumps = flow._jumps_on(density)

    def reads(jump: Any) -> set[Any]:
        move, rate = jump
        return {*move, *(v for v in density.variables if sp.Tuple(rate, *move.values()).has(v))}

    is_independent = all(len(reads(jump)) == 1 for jump in jumps)
    factors = []
    for group in [[variable] for variable in density.variables] if is_independent else [list(density.variables)]:
        own, supports = [jump for jump in jumps if reads(jump) <= {*group}], {v: density.supports[v] for v in group}
        is_count = list(supports.values()) == [sp.Naturals0]
        factors.append(
            _of_counts(own, group[0], outputs[group[0]], t) if is_count else _of_chain(own, supports, outputs, t)
        )
    return None if None in factors else sp.Mul(*factors)


def _of_counts(jumps: list[Any], x: Any, y: Any, t: Any) -> Any:
    """Arrivals at a constant rate, and individuals who each leave at a constant rate."""
    if any(move[x] - x not in (1, -1) for move, _ in jumps):
        return None
    birth, death = (sp.Add(*(rate for move, rate in jumps if move[x] - x == step)) for step in (1, -1))
    if birth.has(x) or (death := sp.cancel(death / x)).has(x):
        return None
    stay, mean, n = sp.exp(-death * t), birth * _grown(-death, t), sp.Dummy("n", integer=True)

    def survivors(count: Any) -> Any:
        return sp.binomial(x, count) * stay**count * (1 - stay) ** (x - count)

    def arrivals(count: Any) -> Any:
        return sp.exp(-mean) * mean**count / sp.factorial(count)

    if birth == 0:
        return sp.KroneckerDelta(x, y) if death == 0 else sp.Piecewise((survivors(y), y <= x), (0, True))
    if death == 0:
        return sp.Piecewise((arrivals(y - x), y >= x), (0, True))
    return sp.Sum(survivors(n) * arrivals(y - n), (n, 0, sp.Min(x, y)))


def _of_chain(jumps: list[Any], supports: dict[Any, Any], outputs: dict[Any, Any], t: Any) -> Any:
    if not jumps:
        is_counted = all(not isinstance(support, sp.Interval) for support in supports.values())
        return sp.Mul(*(sp.KroneckerDelta(v, outputs[v]) for v in supports)) if is_counted else None
    states = list_states(supports)
    if states is None or len(states) > _STATES:
        return None
    generator = sp.zeros(len(states))
    for (row, state), (move, rate) in product(enumerate(states), jumps):
        point = dict(zip(supports, state, strict=True))
        if sp.sympify(stays_inside(move, supports).xreplace(point)) is sp.true:
            column = states.index(tuple(value_at(move.get(v, v), point) for v in supports))
            generator[row, column] += value_at(rate, point)
            generator[row, row] -= value_at(rate, point)
    matrix = (generator * t).exp().applyfunc(lambda entry: sp.expand(sp.re(entry) if entry.has(sp.I) else entry))
    variables = [*supports, *(outputs[v] for v in supports)]
    entries = (
        (matrix[i, j], sp.And(*map(sp.Eq, variables, (*start, *end))))
        for (i, start), (j, end) in product(enumerate(states), repeat=2)
    )
    return sp.Piecewise(*entries, (0, True))
