"""A density that is smoothed by less and less noise returns to itself, in L¹."""

from sympy import Abs, Expr, exp

from mkc_symbolic.kernel.concrete.identities import absolute
from mkc_symbolic.kernel.concrete.order import trichotomy
from mkc_symbolic.prove import (
    Eq,
    ForAll,
    Ge,
    Int,
    Le,
    NonNegative,
    Positive,
    Scope,
    Theorem,
    density,
    functions,
    lemma,
    log_bound,
    notation,
    sandwich,
    variables,
)
from mkc_symbolic.terms import Proposition, unfold

from .gaussian_noise import Nd, Rd, d, mass, squared_distance

x, z, t, epsilon, C, origin = variables("x z t epsilon C o")
p, minus = functions("p minus")
zero = notation("0", "0", lambda: origin)()
shifted = notation("p(#1 - #2)", "p(#1 − #2)", lambda x, z: p(minus(x, z)))(x, z)
length = notation(r"\|#1\|^2", "‖#1‖²", lambda z: squared_distance(z, origin))(z)
bell, wider = Nd(z, zero, t), Nd(z, zero, 2 * t)
smoothed = notation("p_{#2}(#1)", "p_#2(#1)", lambda x, t: Int(bell * shifted, z, Rd))(x, t)
change = shifted - p(x)
modulus, distance = Int(Abs(change), x, Rd), Int(Abs(smoothed - p(x)), x, Rd)
continuity = ForAll(z, Rd, Le(modulus, epsilon + C * length))
growth = 4 * 2 ** (d / 2) * t


def by_sign(s: Scope, term: Expr, goal: Proposition, *known: Theorem) -> Theorem:
    """A comparison that holds when |term| is term, and when it is -term."""
    size, cases = unfold(Abs(term)), []
    inside = size.args[0]
    for sign, supposed in (1, Positive(inside)), (1, Eq(inside, 0)), (-1, Positive(-inside)):
        case = s.given(supposed)
        signed = case.have(NonNegative(sign * inside), by=(1, supposed))
        cases.append(case.have(goal, by=[case.accept(absolute(size, sign < 0)), signed, *known]))
    return s.accept(trichotomy(inside, *cases))


@lemma(
    "Smoothing moves a density by at most ε, once t is small",
    Le(distance, epsilon + C * growth),
    [Positive(t), Positive(epsilon), Positive(C), density(p(x), x, Rd)],
    assuming={"the continuity of translation in L¹ (for each ε there is such a C)": continuity},
)
def returns_to_start(s: Scope) -> Theorem:
    masses = [mass(s, z, Rd, origin, variance) for variance in (t, 2 * t)]
    step, ceiling = s.almost_every(z, Rd), epsilon * bell + C * growth * wider
    tail = [(4 * C * t * bell, log_bound(step, 1, exp(length / (4 * t)))), (1, NonNegative(4 * C * t * bell))]
    below_ceiling = step.have(Le(bell * modulus, ceiling), by=[(bell, continuity.body), *tail])
    sandwich(step, 0, bell * modulus, ceiling, above=below_ceiling)
    tonelli, spread = s.swap(Int(bell * modulus, z, Rd)), Int(bell * Abs(change), z, Rd)

    point = s.almost_every(x, Rd)
    pair = point.almost_every(z, Rd)
    within = [by_sign(pair, change, Ge(Abs(change), sign * change)) for sign in (1, -1)]
    sandwich(pair, -bell * Abs(change), bell * change, bell * Abs(change), (bell, within[1]), (bell, within[0]))
    bounds = [pair.integrate(one, bell) for one in within]
    gap = smoothed - p(x)
    sides = [point.have(Ge(spread, sign * gap), by=bound) for sign, bound in zip((1, -1), bounds, strict=True)]
    triangle = by_sign(point, gap, Ge(spread, Abs(gap)), *sides)
    sandwich(point, 0, Abs(gap), spread, above=triangle)
    return (
        s.calc(distance)
        .le(Int(spread, x, Rd), by=point.integrate(triangle), why="the kernel has mass 1; the triangle inequality")
        .eq(Int(bell * modulus, z, Rd), by=tonelli, why="Tonelli")
        .le(Int(ceiling, z, Rd), by=step.integrate(below_ceiling), why="continuity of translation, and u ≤ exp(u)")
        .eq(epsilon + C * growth, by=masses, why="both Gaussians have mass 1")
        .qed()
    )
