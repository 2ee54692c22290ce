"""Lemma 5 for the Gaussian operator: at each time t > 0, and then at t = 0 by l'Hôpital's rule."""

from dataclasses import dataclass

from sympy import Expr, log

from mkc_symbolic.prove import (
    KL,
    Between,
    Deriv,
    Eq,
    FromRight,
    Integrable,
    Lim,
    Mean,
    Positive,
    Proposition,
    Scope,
    Statements,
    Theorem,
    density,
    everywhere,
    functions,
    lemma,
    rules,
    variables,
)

from .gaussian_noise import Rd
from .heat_flow import HeatFlow, squared_gradient, t, x
from .smoothing import is_regular, p, smoothed, smoothing_solves, z

u, v, q = functions("u v q")
(horizon,) = variables("t_1")
any_flow, flow = HeatFlow(u(x, t), v(x, t)), HeatFlow(smoothed(p), smoothed(q))


def lemma_5(flow: HeatFlow) -> Eq:
    return Eq(flow.rate_of(flow.divergence), -flow.fisher / 2)


@lemma(
    "Two solutions of the heat equation", lemma_5(any_flow), [any_flow.regular, any_flow.tails], any_flow.heat_equations
)
def of_solutions(s: Scope) -> Theorem:
    return any_flow.decay(s)


@lemma("Two smoothed densities", lemma_5(flow), [Positive(t), [density(f(z), z, Rd) for f in (p, q)], flow.tails])
def of_smoothed(s: Scope) -> Theorem:
    for f in p, q:
        is_regular(s, f)
        solves = s.use(smoothing_solves, {p(z): f(z)})
        s.accept(solves, why="the heat equation", shown=flow.solves_heat_equation(smoothed(f)))
    decay = s.use(of_solutions, {u(x, t): smoothed(p), v(x, t): smoothed(q)})
    return s.accept(decay, why="the lemma above", shown=s.goal)


def at_first(term: Expr) -> Expr:
    return Lim(term, t, FromRight, 0)


@dataclass(frozen=True)
class Start:
    """The data p and the model q(x, *parameters), and what a little noise does to them."""

    parameters: tuple[Expr, ...] = ()

    @property
    def model(self) -> Expr:
        return q(x, *self.parameters)

    @property
    def flow(self) -> HeatFlow:
        return HeatFlow(smoothed(p), smoothed(q, *self.parameters))

    @property
    def divergence(self) -> Expr:
        return KL(p(x), self.model, x, Rd)

    @property
    def fisher(self) -> Expr:
        return Mean(p(x), squared_gradient(log(p(x) / self.model)), x, Rd)

    @property
    def rate(self) -> Expr:
        """The Type II objective: the contraction in a short time, over that time."""
        return at_first((self.divergence - self.flow.divergence) / t)

    @property
    def setting(self) -> list[Statements]:
        tails = everywhere(self.flow.tails, t, Between(0, horizon))
        return [[density(f, x, Rd) for f in (p(x), self.model)], Integrable(self.divergence), Positive(horizon), tails]

    @property
    def is_continuous(self) -> list[Proposition]:
        """KL and the right side of Lemma 5 tend to their values at t = 0."""
        contraction = self.divergence - self.flow.divergence
        return [Eq(at_first(contraction), 0), Eq(at_first(self.flow.fisher / 2), self.fisher / 2)]


start = Start()


@lemma("At t = 0, from the right", Eq(start.rate, start.fisher / 2), start.setting, start.is_continuous)
def at_the_start(s: Scope) -> Theorem:
    soon, (no_jump, same_slope) = s.every(t, Between(0, horizon)), start.is_continuous
    growth = soon.have(
        Eq(Deriv(start.divergence - flow.divergence, t), flow.fisher / 2), by=of_smoothed, why="the lemma for t > 0"
    )
    lhopital = s.accept(rules.lhopital(soon.close(growth), s.fact(no_jump)))
    return (
        s.calc(start.rate)
        .eq(same_slope.lhs, by=lhopital, why="l'Hôpital's rule, since the contraction tends to 0")
        .eq(start.fisher / 2, by=same_slope, why="the Fisher divergence is continuous at t = 0")
        .qed()
    )
