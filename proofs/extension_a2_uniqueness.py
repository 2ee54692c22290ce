"""Extension (a): among the f-divergences, only KL gives a loss that can be averaged over a sample."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, Rational, S, exp, log, sqrt

from mkc_symbolic.prove import (
    Between,
    Deriv,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    In,
    Int,
    Le,
    Lt,
    Mean,
    Model,
    NonNegative,
    Ray,
    Scope,
    Section,
    Smooth,
    Theorem,
    Witness,
    everywhere,
    functions,
    lemma,
    notation,
    rules,
    variables,
)
from mkc_symbolic.theory import generator
from mkc_symbolic.theory.generator import P, Q, X, Z, initial_slope, p, q, t, x
from mkc_symbolic.theory.jumps import w, y

from .extension_a1_divergences import bregman, chain_chi, chain_hellinger, chain_kl, chain_reverse, f
from .extension_instances import any_generator, chi_squared
from .slopes import F, above_tangent, curvature, differentiated, end, slope, start, twice_differentiable, u

section = Section(
    "Extension: why KL is special",
    "Extension a",
    """
    Every f-divergence gives a Type II objective E_f, but an objective is of use only if it can be computed. We have
    draws from p, not its density, and we know q only up to Z. So we want two things, for every generator that is free
    of the model:

    (i) E_f(p, cq) = E_f(p, q) for all c > 0, so that Z is not needed;

    (ii) E_f(p, q) is the mean under p of a loss that depends on q alone, plus a term A(p) that is free of q.

    Each of them holds exactly when (iii) r f″(r) is constant, and that leaves only KL. To show that (i) or (ii) forces
    (iii), one small generator is enough: three states, and one jump, from the first to the second at rate 1.
    E_f(m, n, c) is the rate at which that process contracts D_f(p‖cq), for p = (m, ¼, ¾ − m) and q = (n, ¼, ¾ − n).
    """,
    notebook="extensions_divergences",
    source="extension",
)

r, m, n, scale, k, k1 = variables("r m n c k k_1")
loss, A = functions("ell A")

# Three states, a jump from the first to the second at rate 1, and p = (m, 1/4, 3/4 − m), q = (n, 1/4, 3/4 − n).
Masses = Between(0, Rational(3, 4))


def carried(first: Expr) -> tuple[Expr, Expr, Expr]:
    """The law at time t, if the first state starts with this mass."""
    return first * exp(-t), Rational(1, 4) + first * (1 - exp(-t)), Masses.hi - first


def rate_of_fall(m: Expr, n: Expr, c: Expr) -> Expr:
    pairs = zip(carried(m), carried(n), strict=True)
    return -initial_slope(sum(c * model * f(data / (c * model)) for data, model in pairs))


def tangent_gap(m: Expr, n: Expr, c: Expr) -> Expr:
    return c * n * bregman(m / (c * n), S.One / c)


one_jump = notation("E_f(#1, #2, #3)", "E_f(#1, #2, #3)", rate_of_fall)
smooth = twice_differentiable(f, Ray)
is_kl = ForAll(r, Ray, Eq(r * curvature(f, r), curvature(f, 1)))
needs_no_normaliser = everywhere(Eq(one_jump(m, n, scale), one_jump(m, n, 1)), n, Masses, scale, Ray, m, Masses)
average = m * loss(n, 1) + loss(n, 2) / 4 + (Masses.hi - m) * loss(n, 3)
is_an_average = everywhere(Eq(one_jump(m, n, 1), average + A(m)), n, Masses, m, Masses)


@lemma(
    "The rate of the one jump",
    Eq(one_jump(m, n, scale), tangent_gap(m, n, scale)),
    given=[ForAll(u, Ray, Smooth(slope(f, u))), In(m, Masses), In(n, Masses), In(scale, Ray)],
)
def rate_of_one_jump(s: Scope) -> Theorem:
    for ratio in m / (scale * n), 1 / scale:
        s.fact(In(ratio, Ray))
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="the chain rule, at the two states whose mass moves").qed()


def rate_at(mass: Scope, model: Expr, factor: Expr | int) -> Theorem:
    return mass.use(rate_of_one_jump, {n: model, scale: factor})


def second_derivatives(s: Scope, identity: Theorem, at: Expr) -> Theorem:
    """Differentiate twice in m an equation that holds for every mass m."""
    for _ in range(2):
        point = s.every(m, Masses)
        identity = point.close(differentiated(point, identity))
    return s.fact(identity.conclusion, at)


def masses_with_ratio(point: Scope) -> tuple[Expr, Expr]:
    """Masses m and n with m / n = r."""
    masses = r / (2 * (1 + r)), 1 / (2 * (1 + r))
    for mass in masses:
        point.fact(In(mass, Masses))
    return masses


def ratios_are_positive(s: Scope, *divisors: Expr) -> None:
    for divisor in divisors:
        s.fact(ForAll(m, Masses, In(m / divisor, Ray)))


@lemma("(i) gives (iii)", is_kl, given=smooth, premises=[needs_no_normaliser])
def from_scaling(s: Scope) -> Theorem:
    point = s.every(r, Ray)
    data, model = masses_with_ratio(point)
    point.fact(In(1 / r, Ray)), point.fact(In(1, Ray))
    ratios_are_positive(point, model, r * model)
    mass = point.every(m, Masses)
    unchanged = mass.have(
        Eq(tangent_gap(m, model, r), tangent_gap(m, model, 1)),
        by=[
            (1, mass.fact(needs_no_normaliser, model, r, m)),
            (-1, rate_at(mass, model, r)),
            (1, rate_at(mass, model, 1)),
        ],
        why="(i), with the rate of the jump put in",
    )
    twice = second_derivatives(point, mass.close(unchanged), data)
    return point.close(
        point.calc(r * curvature(f, r))
        .eq(r * model * twice.conclusion.rhs, why="the second derivative of E_f in m, where m/n = r")
        .eq(r * model * twice.conclusion.lhs, by=(-r * model, twice), why="E_f is unchanged when q is multiplied by r")
        .eq(curvature(f, 1), why="which moves the ratio to 1")
        .qed()
    )


@lemma("(ii) gives (iii)", is_kl, given=smooth, premises=[is_an_average])
def from_averaging(s: Scope) -> Theorem:
    point = s.every(r, Ray)
    data, model = masses_with_ratio(point)
    point.fact(In(1, Ray))
    ratios_are_positive(point, model, data)
    mass = point.every(m, Masses)
    first, second = (mass.fact(is_an_average, one, m) for one in (model, data))
    change = average.xreplace({n: model}) - average.xreplace({n: data})
    affine = mass.have(
        Eq(tangent_gap(m, model, 1) - tangent_gap(m, data, 1), change),
        by=[(1, first), (-1, second), (-1, rate_at(mass, model, 1)), (1, rate_at(mass, data, 1))],
        why="between two models, A cancels and what is left is affine in p",
    )
    twice = second_derivatives(point, mass.close(affine), data)
    return point.close(
        point.calc(r * curvature(f, r) - curvature(f, 1))
        .eq(data * twice.conclusion.lhs, why="the second derivative of that difference in m")
        .eq(0, by=(data, twice), why="an affine function has none")
        .qed()
    )


def like_kl(r: Expr, k: Expr, k1: Expr) -> Expr:
    return k * r * log(r) + k1 * (r - 1)


solved = ForAll(r, Ray, Eq(f(r), like_kl(r, curvature(f, 1), slope(f, 1) - curvature(f, 1))))


@lemma(
    "(iii) says that f is KL's, up to a factor and a linear term", solved, given=smooth, premises=[is_kl, Eq(f(1), 0)]
)
def only_kl(s: Scope) -> Theorem:
    s.fact(In(1, Ray))
    point, anywhere, rest = s.every(r, Ray), s.every(u, Ray), f(u) - curvature(f, 1) * u * log(u)
    flat = anywhere.have(Eq(Deriv(Deriv(rest, u), u), 0), by=(1 / u, anywhere.fact(is_kl, u)), why="(r log r)″ = 1/r")
    bounds = []
    for sign in 1, -1:
        anywhere.close(anywhere.have(NonNegative(Deriv(Deriv(sign * rest, u), u)), by=(sign, flat)))
        bounds.append(point.use(above_tangent(Ray), {F(u): sign * rest, start: 1, end: r}))
    sides = solved.at(r).args
    at_least = point.have(Ge(*sides), by=[(1, bounds[0]), (1, Eq(f(1), 0))])
    at_most = point.have(Le(*sides), by=[(1, bounds[1]), (-1, Eq(f(1), 0))])
    return point.close(point.accept(rules.antisymmetry(at_least, at_most), why="so that difference is its own tangent"))


rate = -initial_slope(Int(Q(t, x) / Z * like_kl(Z * P(t, x) / Q(t, x), k, k1), x, X))


@lemma(
    "(iii) gives (i) and (ii)",
    Eq(rate, k * (generator.mean_loss + generator.constant)),
    given=[generator.setting, generator.flow.dominated(rate.args[1].body.body)],
    premises=[generator.premises, Eq(Int(generator.adjoint(q), x, X), 0)],
)
def kl_works(s: Scope) -> Theorem:
    flow = generator.flow
    of_kl = flow.differentiate(s).qed()
    per_unit = Int(p(x) * generator.adjoint(q) / q(x) - generator.adjoint(p) * (log(Z * p(x) / q(x)) + 1), x, X)
    linear = Int(generator.adjoint(p) - generator.adjoint(q) / Z, x, X)
    return (
        s.calc(rate)
        .eq(k * per_unit - k1 * linear, by=flow.forward_equations, why="differentiate under the integral")
        .eq(k * flow.rate, by=(-k, of_kl), why="the process keeps mass, so the linear term adds nothing")
        .eq(k * (generator.mean_loss + generator.constant), by=generator.objective, why="the loss of a generator")
        .qed()
    )


def scaled_rate(data: Expr, model: Expr) -> Expr:
    """E_f for any jump process, with these terms for p(x) and q(x)."""
    ratio = data / model
    return Mean(model, Int(w(x, y) * bregman(ratio, ratio.xreplace({x: y})), y, X), x, X)


def change(data: Expr) -> Expr:
    return scaled_rate(data, q(x)) - scaled_rate(data, S.One / 3)


doubling = notation("D", "D", lambda: scaled_rate(p(x), 2 * q(x)) / scaled_rate(p(x), q(x)))()
bend = notation("B", "B", lambda: change(p(x)) + change(p(4 - x)) - 2 * change((p(x) + p(4 - x)) / 2))()

scaled_kl = Model(
    "f(r) = 2 r log r + 3 (r − 1)",
    f=lambda r: 2 * r * log(r) + 3 * (r - 1),
    ell=lambda n, x: 2 * n - (2 * log(n) if x == 1 else 0),
    A=lambda m: 2 * m * log(m) - 2 * m,
)
one_jump_chi = Model("One jump, and χ²", f=chi_squared, m=S.Half, n=Rational(1, 8), c=3)
chain_scaled_kl = Model("The three-state chain, with that f", any_generator, k=2, k_1=3)

section.claim(
    "ext.f.kl_unique",
    "Only KL gives a sample average free of p's density and of Z",
    """
    For a twice differentiable f with f(1) = 0, conditions (i), (ii) and (iii) are equivalent, and (iii) says that
    f(r) = k r log r + k₁ (r − 1). In the examples, D is the factor by which E_f changes when q is doubled, which (i)
    wants to be 1, and B is a second difference in p, which (ii) wants to be 0. Nothing is said of generators that
    depend on the model, or of losses that look at several data points at once.
    """,
    [from_scaling, from_averaging, only_kl, kl_works],
    [
        Exact(scaled_kl, from_scaling, from_averaging, only_kl),
        Exact(chain_scaled_kl, kl_works),
        Witness(chain_kl, Eq(doubling, 1), Eq(bend, 0)),
        Witness(chain_reverse, Eq(doubling, 2), Lt(bend, 0), B=bend),
        Witness(chain_chi, Eq(doubling, S.Half), Gt(bend, 0), B=bend),
        Witness(chain_hellinger, Eq(doubling, sqrt(2)), Lt(bend, 0), B=bend),
        Exact(one_jump_chi, rate_of_one_jump),
    ],
    further=[rate_of_one_jump],
    featured=[rate_of_one_jump, from_scaling, from_averaging, only_kl, kl_works],
)

kernel = rules  # saved notebooks import it from here
