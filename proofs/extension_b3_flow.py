"""Extension (b): where minimum probability flow belongs."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Abs, Expr, Matrix, S, exp, log, sqrt

from mkc_symbolic.prove import (
    KL,
    Admissible,
    Between,
    Computed,
    Eq,
    Exact,
    ForAll,
    FromRight,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Le,
    Lim,
    Mean,
    MeasureSpace,
    Model,
    NonNegative,
    Positive,
    Ray,
    Scope,
    Section,
    Steps,
    Theorem,
    Witness,
    everywhere,
    functions,
    law,
    lemma,
    log_bound,
    notation,
    rules,
    sizes,
    table,
    unfold,
    variables,
)
from mkc_symbolic.theory import jumps
from mkc_symbolic.theory.generator import P, X, initial_slope, p, q, t, x
from mkc_symbolic.theory.jumps import w, y

from .extension_instances import net_inflow
from .instances import Function

section = Section(
    "Extension: minimum probability flow",
    "Extension b",
    """
    Minimum probability flow (MPF) starts a jump process at the data, and makes the flow of mass away from them small.
    Its rates w(x, y) = g(x, y) √(q(y)/q(x)) depend on the model, with g a symmetric adjacency. The paper wonders
    whether this is one more case of KL contraction. It is not, but it is the same idea for another divergence: total
    variation.

    Below, the data lie on the states 1 to m, and the states m + 1 to m + n are empty at the start.
    """,
    notebook="extensions_flow",
    source="extension",
)

# Two states, the model (1, ρ), and any rates that are free of it.
rho, scale, shift, bound = variables("rho c K C")
Two = Indices(2)
mean_loss = Mean(p(x), jumps.loss, x, X).xreplace({X: Two})
in_span = (
    p(1) * w(2, 1) * rho
    + p(2) * w(1, 2) / rho
    + (p(1) * w(1, 2) - p(2) * w(2, 1)) * log(rho)
    - (p(1) * w(1, 2) + p(2) * w(2, 1))
)
flow_loss = p(1) * sqrt(rho) + p(2) / sqrt(rho)


@lemma(
    "On two states, a generator's loss is a combination of 1, ρ, 1/ρ and log ρ",
    Eq(mean_loss, in_span),
    given=[ForAll(x, Two, Positive(q(x))), Positive(rho)],
    premises=[Eq(q(2), rho * q(1))],
)
def two_state_loss(s: Scope) -> Theorem:
    for state in 1, 2:
        s.fact(In(state, Two))
    outer = s.accept(rules.write_out(unfold(mean_loss)))
    inner = [s.accept(rules.write_out(unfold(jumps.loss).xreplace({X: Two, x: S(state)}))) for state in (1, 2)]
    written = [outer, *inner, Eq(q(2), rho * q(1))]
    return s.calc(mean_loss).eq(in_span, by=written, why="write out the loss of a jump process").qed()


matches = ForAll(rho, Ray, Eq(in_span, scale * flow_loss + shift))


@lemma(
    "Such a combination holds no multiple of the flow's loss",
    Eq(scale, 0),
    given=[Positive(p(1)), NonNegative(p(2))],
    premises=[matches],
)
def not_a_generator(s: Scope) -> Theorem:
    # The coefficients of (E − 1)² (E − 4) (4E − 1), where E multiplies ρ by 4: it annihilates all four functions.
    weights = {S(4) ** j: weight for j, weight in enumerate([4, -25, 42, -25, 4])}
    residue = 14 * p(1) + 7 * p(2) / 8
    combined = s.have(
        Eq(scale * residue, 0),
        by=[(weight, s.fact(matches, at)) for at, weight in weights.items()],
        why="add the equations at ρ = 1, 4, 16, 64, 256 with weights 4, −25, 42, −25, 4: only the square roots survive",
    )
    return s.have(Eq(scale, 0), by=(1 / residue, combined), why="divide by a positive number")


(g,) = functions("g")


def flow_rate(x: Expr, y: Expr) -> Expr:
    return g(x, y) * sqrt(q(y) / q(x))


own_adjoint = Int(flow_rate(y, x) * q(y) - flow_rate(x, y) * q(x), y, X)


@lemma(
    "The flow's own generator leaves the model where it is",
    ForAll(x, X, Eq(own_adjoint, 0)),
    given=[ForAll(x, X, Positive(q(x)))],
    premises=[everywhere(Eq(g(y, x), g(x, y)), x, X, y, X)],
)
def model_is_stationary(s: Scope) -> Theorem:
    point = s.every(x, X)
    other = point.almost_every(y, X)
    balance = other.have(
        Eq(flow_rate(y, x) * q(y), flow_rate(x, y) * q(x)),
        by=(sqrt(q(x)) * sqrt(q(y)), Eq(g(y, x), g(x, y))),
        why="each side is g √(q(x) q(y)): detailed balance",
    )
    return point.close(other.integrate(balance))


# The data lie on the states D = 1..m. The others are N = m + 1..m + n.
inside, outside = sizes("m n")
D, N = Indices(inside), Steps(inside + 1, inside + outside)
mpf = notation(r"\mathrm{MPF}", "MPF", lambda: Int(p(x) * Int(w(x, y), y, N), x, D))()
forward = [
    ForAll(x, D, Eq(P(0, x), p(x))),
    ForAll(x, N, Eq(P(0, x), 0)),
    ForAll(x, D, Eq(initial_slope(P(t, x)), Int(p(y) * w(y, x) - p(x) * w(x, y), y, D) - p(x) * Int(w(x, y), y, N))),
    ForAll(x, N, Eq(initial_slope(P(t, x)), Int(p(y) * w(y, x), y, D))),
]
staying, escaped = Int(P(t, x), x, D), Int(P(t, x), x, N)


@lemma("MPF is the rate at which mass arrives outside the data", Eq(initial_slope(escaped), mpf), premises=forward)
def mass_arrives(s: Scope) -> Theorem:
    return (
        s.calc(initial_slope(escaped))
        .eq(Int(Int(p(y) * w(y, x), y, D), x, N), by=forward, why="outside the data, nothing is there yet to leave")
        .eq(mpf, by=s.swap(mpf), why="sum over the destinations first")
        .qed()
    )


@lemma("MPF is the rate at which mass leaves the data", Eq(-initial_slope(staying), mpf), premises=forward)
def mass_leaves(s: Scope) -> Theorem:
    within = Int(p(x) * Int(w(x, y), y, D), x, D)
    return (
        s.calc(-initial_slope(staying))
        .eq(within - Int(Int(p(y) * w(y, x), y, D), x, D) + mpf, by=forward, why="the forward equation")
        .eq(mpf, by=s.swap(within), why="jumps between data points cancel")
        .qed()
    )


def divergence_on(states: MeasureSpace) -> Expr:
    return Int(P(t, x) * log(P(t, x) / q(x)), x, states)


on_data = Int(p(x) * log(p(x) / q(x)), x, D)
quotient = (on_data - divergence_on(D) - divergence_on(N)) / t
crowding = Int(P(t, x) ** 2 / q(x), x, N)
lower_bound = (on_data - divergence_on(D)) / t + escaped / t * (1 + log(1 / (bound * t))) - crowding / (bound * t**2)
positive_model = [ForAll(x, states, Positive(q(x))) for states in (D, N)]
laws = [ForAll(x, states, NonNegative(P(t, x))) for states in (D, N)]


@lemma(
    "The quotient for KL is at least (escaped mass / t) log(1/Ct), plus terms that converge",
    Ge(quotient, lower_bound),
    given=[Positive(t), Positive(bound), ForAll(x, D, Positive(p(x))), positive_model, laws],
)
def kl_has_no_rate(s: Scope) -> Theorem:
    point, room = s.every(x, N), bound * t * q(x)
    capped = Ge(P(t, x) ** 2 / room - P(t, x), P(t, x) * log(P(t, x) / room))
    reached, empty = point.given(Positive(P(t, x))), point.given(Eq(P(t, x), 0))
    tangent = reached.have(capped, by=(P(t, x) / room, log_bound(reached, room, P(t, x))))
    each = point.cases(P(t, x), tangent, empty.have(capped, by=Eq(P(t, x), 0)))
    why = "outside the data, log u ≤ u − 1 at u = P/(C t q)"
    return s.calc(quotient).ge(lower_bound, by=(1 / t, point.integrate(each)), why=why).qed()


# With C t = exp(1 − K), that bound is the difference quotient of a smooth function, whose slope grows with K.
smooth_part = shift * escaped - exp(shift - 1) * crowding - divergence_on(D)
floor = (on_data + smooth_part) / t
rate_on_data = -Int(initial_slope(P(t, x)) * (1 + log(p(x) / q(x))), x, D)
started = [ForAll(x, D, Positive(p(x))), positive_model]
at_all_times = [ForAll(t, Ray, one) for one in laws]


@lemma("For each K, the quotient stays above a floor", ForAll(t, Ray, Ge(quotient, floor)), [started, at_all_times])
def above_floor(s: Scope) -> Theorem:
    later = s.every(t, Ray)
    general = later.use(kl_has_no_rate, {bound: exp(1 - shift) / t})
    return later.close(later.calc(quotient).ge(floor, by=(1, general), why="take C t = exp(1 − K)").qed())


def as_limit(s: Scope, term: Expr, at_start: Expr) -> Theorem:
    """The initial slope of a term is the limit of its difference quotient."""
    s.have(ForAll(x, D, Positive(P(0, x))), by=forward[0])
    definition = s.accept(rules.quotient(initial_slope(term)))
    start = s.have(Eq(term.xreplace({t: 0}), at_start), by=forward[:2])
    later, limit = s.every(t, Ray), definition.conclusion.rhs
    same = later.close(later.have(Eq((term - at_start) / t, limit.at(t)), by=(1 / t, start)))
    equal = s.accept(rules.locally(same, limit))
    return s.have(Eq(equal.conclusion.lhs, initial_slope(term)), by=[(1, equal), (-1, definition)])


def slope_of_floor(s: Scope) -> Theorem:
    return (
        s.calc(initial_slope(smooth_part))
        .eq(shift * initial_slope(escaped) + rate_on_data, by=forward[:2], why="outside the data, P² has slope 0")
        .eq(shift * mpf + rate_on_data, by=(shift, mass_arrives), why="mass arrives there at the rate MPF")
        .qed()
    )


@lemma(
    "The floor tends to K·MPF, plus a term that is free of K",
    Eq(Lim(floor, t, FromRight, 0), shift * mpf + rate_on_data),
    given=[started, at_all_times],
    premises=forward,
)
def floor_converges(s: Scope) -> Theorem:
    return (
        s.calc(s.goal.lhs)
        .eq(initial_slope(smooth_part), by=(1, as_limit(s, smooth_part, -on_data)), why="it is a difference quotient")
        .eq(s.goal.rhs, by=(1, slope_of_floor(s)), why="that slope is worked out first")
        .qed()
    )


(horizon,) = variables("tau")
Early = Between(0, horizon)


@lemma(
    "If the quotient stays bounded as t → 0, no mass leaves the data",
    Eq(mpf, 0),
    given=[started, at_all_times, everywhere(NonNegative(w(x, y)), x, D, y, N), Positive(horizon)],
    premises=[forward, ForAll(t, Early, Le(quotient, bound))],
)
def finite_rate_needs_no_flow(s: Scope) -> Theorem:
    gap, soon = bound * t - smooth_part, s.every(t, Early)
    as_quotient = as_limit(s, gap, on_data)
    limit, below = as_quotient.conclusion.lhs, soon.fact(s.use(above_floor).conclusion, t)
    signs = soon.close(soon.have(NonNegative(limit.at(t)), by=[(1, below), (1, Le(quotient, bound))]))
    at_least = s.have(
        Ge(bound, initial_slope(smooth_part)),
        by=[(1, s.accept(rules.limit_sign(signs, limit))), (-1, as_quotient)],
        why="C is at least the limit of each floor",
    )
    each = s.have(Ge(bound, shift * mpf + rate_on_data), by=[(1, at_least), (1, slope_of_floor(s))])
    flowing = s.given(Positive(mpf))
    too_large = flowing.use(each, {shift: (bound - rate_on_data) / mpf + 1})
    absurd = flowing.have(Ge(0, mpf), by=(1, too_large), why="if MPF > 0, a large K breaks that")
    at_most = s.cases(mpf, absurd, s.given(Eq(mpf, 0)).have(Ge(0, mpf), by=(-1, Eq(mpf, 0))))
    return s.accept(rules.antisymmetry(s.have(Ge(mpf, 0)), at_most))


variation = notation(
    r"\mathrm{TV}\left(P(#1, \cdot), q\right)",
    "TV(P(#1, ·), q)",
    lambda t: sum(Int(Abs(P(t, x) - q(x)), x, states) for states in (D, N)) / 2,
)(t)
exceeds = ForAll(x, D, Gt(p(x), q(x)))


@lemma(
    "MPF is the rate at which total variation contracts",
    Eq(-initial_slope(variation), mpf),
    given=[ForAll(x, N, Positive(q(x)))],
    premises=[forward, exceeds],
)
def total_variation(s: Scope) -> Theorem:
    signs = []
    for states, sign in (D, 1), (N, -1):
        point = s.every(x, states)
        point.close(point.have(Positive(sign * (P(0, x) - q(x))), by=[*forward[:2], exceeds]))
        signs.append(point.close(point.accept(rules.absolute(Abs(P(0, x) - q(x)), negative=sign < 0))))
    return (
        s.calc(-initial_slope(variation))
        .eq(
            (initial_slope(escaped) - initial_slope(staying)) / 2,
            by=signs,
            why="P is above q on the data, and below elsewhere",
        )
        .eq(mpf, by=[(S.Half, mass_arrives), (S.Half, mass_leaves)], why="each of the two rates is MPF")
        .qed()
    )


from_data = KL(p(x), P(t, x), x, D)


@lemma(
    "MPF is the rate at which KL(p ‖ P) grows",
    Eq(initial_slope(from_data), mpf),
    given=[ForAll(x, D, Positive(p(x)))],
    premises=forward,
)
def moves_from_data(s: Scope) -> Theorem:
    s.have(ForAll(x, D, Positive(P(0, x))), by=forward[0])
    return (
        s.calc(initial_slope(from_data))
        .eq(-initial_slope(staying), by=forward[0], why="the derivative of −p log P is −P′ where P = p")
        .eq(mpf, by=mass_leaves, why="the rate at which mass leaves the data")
        .qed()
    )


def wronskian() -> dict[str, Eq]:
    """The six functions are independent: their Wronskian at ρ = 1 is not 0."""
    six = [S.One, rho, 1 / rho, log(rho), sqrt(rho), 1 / sqrt(rho)]
    return {
        "Wronskian": Eq(Matrix(6, 6, lambda row, column: six[column].diff(rho, row).subs(rho, 1)).det(), S(9) / 128)
    }


def on_cycle(label: str, model: Function) -> Model:
    """The flow's own process on a cycle of four states, started from (1/2, 1/2, 0, 0), to second order in t."""

    def adjacent(x: Expr, y: Expr) -> Expr:
        return S((x - y) % 2)

    def rates(x: Expr, y: Expr) -> Expr:
        return adjacent(x, y) * sqrt(model(y) / model(x))

    data = law(1, 1, 0, 0)
    slope = net_inflow(rates, data, 4)
    bend = net_inflow(rates, slope, 4)
    return Model(
        label,
        X=Indices(4),
        m=2,
        n=2,
        g=adjacent,
        w=rates,
        p=data,
        q=model,
        P=lambda t, x: data(x) + t * slope(x) + t**2 * bend(x) / 2,
    )


def own_constant(ratio: Expr) -> Expr:
    """−E_p[L log p] on two states, for the flow's own generator and the model (1, ratio)."""
    return Mean(p(x), Int(sqrt(ratio) ** (y - x) * log(p(x) / p(y)), y, Two), x, Two)


two_rates = Model("Two states", p=law(1, 2), q=table(1, 3), rho=3, w=table([0, 1], [2, 0]))
no_jumps = Model("The only way to match: no jumps, and c = 0", two_rates, w=lambda x, y: 0, c=0, K=0)
cycle = on_cycle("A cycle of four states", law(1, 2, 4, 3))
early = Model("The cycle at t = 10⁻⁴", cycle, C=3, t=S(10) ** -4)
earlier = Model("The cycle at t = 10⁻⁶", early, t=S(10) ** -6)
earliest = Model("The cycle at t = 10⁻⁸", early, t=S(10) ** -8)
exact_flow = Model(
    "A bit that leaves the data at rate 1, and returns at rate 4",
    m=1,
    n=1,
    K=5,
    w=table([0, 1], [4, 0]),
    p=law(1, 0),
    q=law(4, 1),
    P=lambda t, x: law(4, 1)(x) + (3 - 2 * x) * exp(-5 * t) / 5,
)
no_way_out = Model(
    "No jump leaves the data", exact_flow, w=table([0, 0], [4, 0]), P=lambda t, x: law(1, 0)(x), C=0, tau=1
)

section.claim(
    "ext.mpf.not_kl",
    "Minimum probability flow is not a KL Type II loss",
    """
    No generator that is free of the model has MPF for its loss, even up to a scale c and a constant K: two states
    already show it. MPF's own generator does not help. It leaves q where it is, but the term −E_p[L log p] is no
    longer free of the model.

    And on any finite chain in which mass leaves the support of the data, KL has no finite rate at all. Its difference
    quotient is at least (escaped mass / t) log(1/t), plus terms that converge, and the escaped mass is about MPF·t. For
    every K, the quotient stays above a floor that tends to K·MPF plus a fixed number, so it tends to +∞.
    """,
    [two_state_loss, not_a_generator, model_is_stationary, kl_has_no_rate, mass_arrives],
    [
        Exact(two_rates, two_state_loss),
        Exact(no_jumps, not_a_generator),
        Computed(wronskian),
        Exact(cycle, mass_arrives, model_is_stationary),
        Witness(two_rates, Gt(own_constant(1), own_constant(4))),
        Exact(early, kl_has_no_rate),
        Exact(earlier, kl_has_no_rate),
        Exact(earliest, kl_has_no_rate),
        Witness(cycle, Eq(Lim(quotient / log(1 / t), t, FromRight, 0), mpf)),
        Admissible(exact_flow, above_floor),
        Exact(exact_flow, floor_converges),
        Exact(no_way_out, finite_rate_needs_no_flow),
    ],
    further=[above_floor, floor_converges, finite_rate_needs_no_flow],
    featured=[two_state_loss, not_a_generator, model_is_stationary, mass_arrives, finite_rate_needs_no_flow],
)

section.claim(
    "ext.mpf.total_variation",
    "Minimum probability flow is a Type II objective for total variation",
    """
    Let p exceed q on the data, as it does when the data are sparse. The flow of MPF leaves q where it is, and MPF is
    the rate at which the total variation between P and q starts to fall. With no such condition, MPF is also the rate
    at which KL(p‖P) starts to grow. Both hold for any rates, on any finite number of states.
    """,
    [total_variation, moves_from_data, mass_arrives, mass_leaves],
    [Exact(cycle)],
    featured=[total_variation, moves_from_data],
)

absolute, kernel = rules.absolute, rules  # saved notebooks import them from here
