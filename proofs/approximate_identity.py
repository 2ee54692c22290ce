"""A density that is smoothed by less and less noise returns to itself, in L¹."""

from sympy import Abs, Expr, exp, sqrt

from mkc_symbolic.prove import (
    Eq,
    ForAll,
    Ge,
    Int,
    Integrable,
    Le,
    NonNegative,
    Positive,
    Proposition,
    Scope,
    Theorem,
    everywhere,
    functions,
    lemma,
    log_bound,
    notation,
    rules,
    sandwich,
    textbook,
    unfold,
    variables,
)

from .gaussian_noise import Nd, Rd, d, is_integrable, mass, squared_distance
from .instances import Function
from .smoothing import bell, p, setting, smoothed, t, x, z

epsilon, L = variables("epsilon L")
f, g, w, chi = functions("f g w chi")
apart = notation(r"\|#1 - #2\|", "‖#1 − #2‖", lambda x, z: sqrt(squared_distance(x, z)))(x, z)
distance, error = Int(Abs(smoothed(p) - p(x)), x, Rd), Int(Abs(p(x) - g(x)), x, Rd)
reach = 2 ** (d / 2) * sqrt(t)  # bounds the mean length of a step of the noise
weight = [ForAll(x, Rd, NonNegative(w(x))), Integrable(Int(w(x), x, Rd))]


def slopes_within(h: Function, bound: Expr) -> Proposition:
    return everywhere(Le(Abs(h(x) - h(z)), bound * apart), x, Rd, z, Rd)


def by_sign(s: Scope, term: Expr, goal: Proposition, *known: Theorem) -> Theorem:
    """A comparison that holds when |term| is term, and when it is -term."""
    size, cases = unfold(Abs(term)), []
    inside = size.args[0]
    for sign, supposed in (1, Positive(inside)), (1, Eq(inside, 0)), (-1, Positive(-inside)):
        case = s.given(supposed)
        signed = case.have(NonNegative(sign * inside), by=(1, supposed))
        cases.append(case.have(goal, by=[case.accept(rules.absolute(size, sign < 0)), signed, *known]))
    return s.accept(rules.trichotomy(inside, *cases))


def below_size(s: Scope, term: Expr, sign: int) -> Theorem:
    return by_sign(s, term, Ge(Abs(term), sign * term))


def spreading_keeps_mass(s: Scope, h: Function, variance: Expr) -> Theorem:
    """The double integral of N(x; z, variance)·h(z) is that of h ≥ 0. The inner one converges."""
    spread, point, source = Nd(x, z, variance), s.almost_every(x, Rd), s.almost_every(z, Rd)
    point.close(is_integrable(point, spread, h(z), z, Rd))
    point.close(point.have(Eq(Int(spread, z, Rd), 1), by=mass(point, z, Rd, x, variance)))
    source.close(mass(source, x, Rd, z, variance))
    tonelli = s.swap(Int(h(z) * Int(spread, x, Rd), z, Rd))
    return s.have(Eq(Int(Int(spread * h(z), z, Rd), x, Rd), Int(h(x), x, Rd)), by=tonelli)


@lemma(
    "Smoothing moves p little if p is near a regular function g",
    Le(distance, 2 * error + 2 * reach * Int(w(x), x, Rd)),
    [setting, Integrable(error), weight],
    premises=slopes_within(g, w(x) + w(z)),
)
def near_a_regular_function(s: Scope) -> Theorem:
    def miss(x: Expr) -> Expr:
        return Abs(p(x) - g(x))

    masses = [spreading_keeps_mass(s, miss, t), spreading_keeps_mass(s, w, 2 * t)]
    point, wider, length = s.almost_every(x, Rd), Nd(x, z, 2 * t), unfold(apart)
    is_integrable(point, bell, p(z), z, Rd)
    pair = point.almost_every(z, Rd)
    pair.fact(NonNegative(length**2))
    tail = [
        (sqrt(t) * bell, log_bound(pair, 1, exp(length**2 / (4 * t)))),
        (bell / (4 * sqrt(t)), NonNegative((length - 2 * sqrt(t)) ** 2)),
    ]
    short = pair.have(Le(bell * apart, reach * wider), by=tail, why="2u ≤ 1 + u² ≤ exp(u²): long steps are rare")
    ceiling = bell * (miss(x) + miss(z)) + reach * wider * (w(x) + w(z))
    gap, spread, sides = smoothed(p) - p(x), Int(ceiling, z, Rd), []
    for sign in 1, -1:
        legs = (p(z) - g(z), sign), (g(x) - g(z), -sign), (p(x) - g(x), -sign)
        reasons = [(bell, below_size(pair, *leg)) for leg in legs]
        reasons += [(bell, slopes_within(g, w(x) + w(z)).body.body), (w(x) + w(z), short)]
        through_g = pair.have(Ge(ceiling, sign * bell * (p(z) - p(x))), by=reasons)
        sides.append(point.have(Ge(spread, sign * gap), by=pair.integrate(through_g)))
    triangle = by_sign(point, gap, Ge(spread, Abs(gap)), *sides)
    sandwich(point, 0, Abs(gap), spread, above=triangle)
    return (
        s.calc(distance)
        .le(Int(spread, x, Rd), by=point.integrate(triangle), why="the kernel has mass 1; go from p(z) to p(x) by g")
        .eq(s.goal.lhs, by=masses, why="Tonelli: each Gaussian has mass 1 in x, and in z")
        .qed()
    )


@lemma(
    "A regular density returns at the rate √t",
    Le(distance, 2 * reach * Int(w(x), x, Rd)),
    [setting, weight],
    premises=slopes_within(p, w(x) + w(z)),
)
def returns_like_a_root(s: Scope) -> Theorem:
    bound = s.use(near_a_regular_function, {g(x): p(x)})
    return s.have(s.goal, by=(1, bound), why="the lemma above, with g = p")


# chi is the indicator of a set of finite measure, outside which g is 0.
is_indicator, holds_support = Eq(chi(x) ** 2, chi(x)), Eq(chi(x) * g(x), g(x))
lipschitz_functions_are_dense = textbook(
    "the density in L¹ of Lipschitz functions that vanish outside a set of finite measure",
    [
        Le(Int(Abs(f(x) - g(x)), x, Rd), epsilon),
        [NonNegative(L), slopes_within(g, L)],
        [ForAll(x, Rd, is_indicator), Integrable(Int(chi(x), x, Rd)), ForAll(x, Rd, holds_support)],
    ],
    given=[Integrable(Int(f(x), x, Rd)), Positive(epsilon)],
    exists=[g(x), L, chi(x)],
)
approximation = lipschitz_functions_are_dense.at({f(x): p(x)})


@lemma(
    "Any density returns: g, L and χ depend on ε, and not on t",
    Le(distance, 2 * epsilon + 2 * reach * L * Int(chi(x), x, Rd)),
    [setting, Positive(epsilon)],
    borrowing=[approximation],
)
def returns_to_start(s: Scope) -> Theorem:
    is_near, *_ = s.borrow(approximation)
    point = s.every(x, Rd)
    for term, sign in (chi(x), -1), (1 - chi(x), -1):
        point.close(point.have(NonNegative(term), by=[(1, NonNegative(term**2)), (sign, is_indicator)]))
    pair, change = point.every(z, Rd), g(x) - g(z)
    pair.fact(NonNegative(squared_distance(x, z)))
    lipschitz, either, sides = slopes_within(g, L).body.body, chi(x) + chi(z) * (1 - chi(x)), []
    bound = (L * chi(x) + L * chi(z)) * apart
    for sign in 1, -1:
        reasons = [(either, lipschitz), (either, below_size(pair, change, sign))]
        reasons += [(sign * (1 - chi(z)), holds_support), (-sign * (1 - chi(x)), holds_support.xreplace({x: z}))]
        reasons += [(L * apart * chi(x), NonNegative(chi(z)))]
        sides.append(pair.have(Ge(bound, sign * change), by=reasons))
    within = pair.accept(by_sign(pair, change, Ge(bound, Abs(change)), *sides))
    point.close(pair.close(within))
    rest = 2 * reach * L * Int(chi(x), x, Rd)
    return (
        s.calc(distance)
        .le(
            2 * error + rest,
            by=(1, s.use(near_a_regular_function, {w(x): L * chi(x)})),
            why="g changes only if x or z is in its support, so the weight w = L·χ will do",
        )
        .le(2 * epsilon + rest, by=(2, is_near), why="g is within ε of p")
        .qed()
    )
