"""Extension (a): the same contractions, for any f-divergence."""

from dataclasses import dataclass
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, Symbol, exp, sqrt

from mkc_symbolic.prove import (
    Admissible,
    AlmostAll,
    Calc,
    Deriv,  # noqa: F401  # saved notebooks import it from here
    Eq,
    Exact,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Lemma,
    Line,
    Mean,
    MeasureSpace,
    Model,
    NonNegative,
    Numeric,
    Positive,
    Ray,
    Scope,
    Section,
    Smooth,
    Statements,
    Theorem,
    Witness,
    channel,
    density,
    everywhere,
    functions,
    law,
    lemma,
    markov_kernel,
    notation,
    rules,
    sandwich,
    unfold,
    vanishes,
    variables,
)
from mkc_symbolic.theory import jumps
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory import lemma5_diffusion as diffusion
from mkc_symbolic.theory.generator import Flow, P, Q, X, initial_slope, p, q, t, x
from mkc_symbolic.theory.lemma1_kernel import T, Y, pT, qT, y

from .extension_b2_diffusions import Around, in_the_plane, square_root_noise
from .extension_instances import (
    chi_squared,
    heat_on_humps,
    heat_on_normals,
    hellinger,
    relative_entropy,
    reverse_entropy,
    three_state_chain,
)
from .instances import laplace_logistic, three_states
from .slopes import applied, curvature, slope, twice_differentiable, u

section = Section(
    "Extension: other divergences",
    "Extension a",
    """
    The paper ends by asking whether its scheme needs KL at all. Nothing in this notebook is claimed by the paper.

    For a convex f with f(1) = 0, the f-divergence is D_f(p‖q) = ∫ q f(p/q). KL is the case f(r) = r log r. The only
    property of r log r that Lemma 1 used is that it lies above its tangents, so every f-divergence contracts too. What
    is lost is always an average of B_f, the height of f above a tangent. The model is positive. The data may have zeros
    under a kernel, but not under a process, where the rate would often be infinite.
    """,
    notebook="extensions_divergences",
    source="extension",
)

(v,) = variables("v")
f, g, c = functions("f g c")


def f_divergence(data: Expr, model: Expr, *binders: Symbol | MeasureSpace) -> Expr:
    meaning = Int(model * f(data / model), *binders)
    return notation(r"D_f\left(#1 \,\|\, #2\right)", "D_f(#1 ‖ #2)", lambda *_: meaning)(data, model)


# How far f at u lies above its supporting line at v, whose slope is g(v).
excess = notation("B_f(#1, #2)", "B_f(#1, #2)", lambda u, v: f(u) - f(v) - g(v) * (u - v))
convex = everywhere(NonNegative(excess(u, v)), u, Ray, v, Ray)

ratio, image_ratio = p(x) / q(x), pT(y) / qT(y)
# Where p > 0, this follows from convexity. Where p = 0, it says that f(0) is above the supporting lines too.
convex_at_data = everywhere(NonNegative(excess(ratio, v)), x, X, v, Ray)
strictly_convex = [
    everywhere(Positive(c(ratio, v)), x, X, v, Ray),
    everywhere(Eq(excess(ratio, v), c(ratio, v) * (ratio - v) ** 2), x, X, v, Ray),
]
before, after = f_divergence(p(x), q(x), x, X), f_divergence(pT(y), qT(y), y, Y)
pair_term = T(y, x) * q(x) * excess(ratio, image_ratio)
lost = Int(Int(pair_term, x, X), y, Y)
setting = [
    density(p(x), x, X),
    density(q(x), x, X, positive=True),
    markov_kernel(T(y, x), x, X, y, Y),
    AlmostAll(y, Y, Positive(qT(y))),
    Integrable(before),
]


convexity = [convex, convex_at_data]
at_output = Int(pair_term, x, X)


def missed(point: Scope) -> tuple[Scope, Scope, Theorem]:
    """An output that the data miss, an input x, and that the pair's term is 0, since T p is."""
    case = point.given(Eq(pT(y), 0))
    vanishes(case, T(y, x) * p(x), x, X, by=Eq(pT(y), 0))
    pair, no_term = case.almost_every(x, X), Eq(pair_term, 0)
    positive, zero = pair.given(Positive(T(y, x))), pair.given(Eq(T(y, x), 0))
    no_data = positive.have(Eq(p(x), 0), by=(1 / T(y, x), Eq(T(y, x) * p(x), 0)))
    terms = positive.have(no_term, by=[no_data, Eq(pT(y), 0)]), zero.have(no_term, by=Eq(T(y, x), 0))
    return case, pair, pair.cases(T(y, x), *terms)


def pair_is_nonnegative(point: Scope) -> Theorem:
    """At this output, for almost every input."""
    pair, (_, idle, zero) = point.given(Positive(pT(y))).almost_every(x, X), missed(point)
    above = pair.have(NonNegative(pair_term), by=(T(y, x) * q(x), pair.fact(convex_at_data, x, image_ratio)))
    return point.cases(pT(y), pair.close(above), idle.close(idle.have(NonNegative(pair_term), by=(1, zero))))


def jensen(point: Scope) -> Theorem:
    return point.accept(rules.monotone(pair_is_nonnegative(point)))


@lemma("Chain rule for an f-divergence", Eq(before, after + lost), given=setting, premises=convexity)
def chain_rule(s: Scope) -> Theorem:
    spread, joint = Int(q(x) * f(ratio) * Int(T(y, x), y, Y), x, X), Int(T(y, x) * q(x) * f(ratio), x, X)
    fubini = s.swap(spread)
    markov.mass_is_kept(s, p(x)), markov.mass_is_kept(s, q(x))
    point = s.almost_every(y, Y)
    tangent, term = qT(y) * f(1) + g(1) * (pT(y) - qT(y)), qT(y) * f(image_ratio)
    reached, (case, pair, zero) = point.given(Positive(pT(y))), missed(point)
    on_average = pair.integrate(pair.fact(convex_at_data, x, 1), T(y, x) * q(x))
    below = point.cases(
        pT(y),
        reached.have(Ge(term, tangent), by=(qT(y), reached.fact(convex, image_ratio, 1))),
        case.have(Ge(term, tangent), by=[(1, on_average), (-1, pair.integrate(zero))]),
    )
    sandwich(point, tangent, term, joint, (1, below), (1, jensen(point)))
    s.have(Integrable(after), why="by convexity, its integrand lies between two integrable functions")
    return (
        s.calc(before)
        .eq(spread, why="T(·|x) has mass 1")
        .eq(Int(joint, y, Y), by=fubini, why="Fubini")
        .eq(after + lost, why="given y, the mean of p/q is Φ{p}/Φ{q}, so the supporting line there adds nothing")
        .qed()
    )


@lemma("Data processing for an f-divergence", Ge(before, after), given=setting, premises=convexity)
def data_processing(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(y, Y)
    return (
        s.calc(before)
        .eq(after + lost, by=identity, why="the chain rule")
        .ge(after, by=point.integrate(jensen(point)), why="f lies above its supporting line")
        .qed()
    )


@lemma(
    "For a strictly convex f, equality forces equal posteriors",
    markov.same_posteriors,
    given=setting,
    premises=[convexity, strictly_convex, Eq(before, after)],
)
def equality_case(s: Scope) -> Theorem:
    nothing_lost = s.have(Eq(lost, 0), by=[(-1, chain_rule), (1, Eq(before, after))], why="the chain rule")
    point, same = s.almost_every(y, Y), markov.same_posteriors.body.body
    point.close(jensen(point))
    vanishes(s, at_output, y, Y, by=nothing_lost)
    vanishes(point, pair_term, x, X, by=Eq(at_output, 0))
    pair = point.given(Positive(pT(y))).almost_every(x, X)
    zero = pair.have(Eq(pair_term, 0), why="a nonnegative function with integral 0")
    _, square = (pair.fact(statement, x, image_ratio) for statement in strictly_convex)
    gap, weight = unfold(T(y, x) * (ratio - image_ratio)), T(y, x) / c(ratio, image_ratio)
    flat = pair.have(Eq(gap**2, 0), by=[(weight / q(x), zero), (-weight * T(y, x), square)])
    touches = pair.accept(rules.square_root(gap, flat), why="f meets its supporting line at one point only")
    _, idle, _ = missed(point)
    both_zero = idle.have(same, by=[(qT(y), Eq(T(y, x) * p(x), 0)), (-T(y, x) * q(x), Eq(pT(y), 0))])
    crossed = pair.have(same, by=(q(x) * qT(y), touches))
    return point.close(point.cases(pT(y), pair.close(crossed), idle.close(both_zero)))


@lemma("Equal posteriors give equality", Eq(before, after), given=setting, premises=[convexity, markov.same_posteriors])
def equality_converse(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(y, Y)
    pair = point.almost_every(x, X)
    positive, zero = pair.given(Positive(T(y, x))), pair.given(Eq(T(y, x), 0))
    same = positive.have(Eq(p(x), q(x) * image_ratio), by=(1 / (T(y, x) * qT(y)), markov.same_posteriors.body.body))
    no_term = Eq(pair_term, 0)
    term = pair.cases(T(y, x), positive.have(no_term, by=same), zero.have(no_term, by=Eq(T(y, x), 0)))
    return (
        s.calc(before)
        .eq(after + lost, by=identity, why="the chain rule")
        .eq(after, by=point.close(pair.integrate(term)), why="where T > 0, the two ratios are equal")
        .qed()
    )


# Under a generator. Here f is differentiable, and its supporting lines are its tangents.
bregman = notation("B_f(#1, #2)", "B_f(#1, #2)", lambda u, v: f(u) - f(v) - slope(f, v) * (u - v))
above_tangents = everywhere(NonNegative(bregman(u, v)), u, Ray, v, Ray)
by_data, by_model = slope(f, ratio), f(ratio) - ratio * slope(f, ratio)  # the partial derivatives of q f(p/q)


def rate(flow: Flow) -> Expr:
    return -initial_slope(f_divergence(P(t, x), Q(t, x), *flow.binders))


def flowing(flow: Flow) -> list[Statements]:
    return [flow.positive, flow.dominated(Q(t, x) * f(P(t, x) / Q(t, x))), ForAll(u, Ray, Smooth(slope(f, u)))]


def differentiate(s: Scope, flow: Flow) -> Calc:
    flow.start_is_positive(s)
    point, first = s.every(*flow.binders), P(0, x) / Q(0, x)
    for value in ratio, first:
        point.close(point.fact(In(value, Ray)))
    same = point.close(applied(point, lambda r: slope(f, r), point.have(Eq(first, ratio), by=flow.forward_equations)))
    return s.calc(rate(flow)).eq(
        -Int(by_data * flow.adjoint(p) + by_model * flow.adjoint(q), *flow.binders),
        by=[same, *flow.forward_equations],
        why="differentiate under the integral, and put in the forward equation",
    )


w = jumps.w
per_jump = w(x, y) * bregman(ratio, p(y) / q(y))
over_jumps = Mean(q(x), Int(per_jump, y, X), x, X)
jump_setting = [
    flowing(jumps.flow),
    jumps.rates,
    [ForAll(x, X, Integrable(jumps.arrivals(one))) for one in (p, q)],
    [ForAll(x, X, Integrable(Int(w(x, y) * phi.xreplace({x: y}), y, X))) for phi in (by_data, by_model)],
    jumps.movable(p, by_data),
    jumps.movable(q, by_model),
]


@lemma(
    "The rate at which jumps contract an f-divergence",
    Eq(rate(jumps.flow), over_jumps),
    given=jump_setting,
    premises=jumps.flow.forward_equations,
)
def jump_dissipation(s: Scope) -> Theorem:
    moved = Mean(p(x), jumps.generated(by_data), x, X) + Mean(q(x), jumps.generated(by_model), x, X)
    return (
        differentiate(s, jumps.flow)
        .eq(-moved, by=[jumps.move_across(s, p, by_data), jumps.move_across(s, q, by_model)], why="move L* across")
        .eq(over_jumps, why="collect the terms of each jump")
        .qed()
    )


@lemma(
    "Jumps contract every f-divergence",
    Ge(rate(jumps.flow), 0),
    given=jump_setting,
    premises=[jumps.flow.forward_equations, above_tangents],
)
def jumps_contract(s: Scope) -> Theorem:
    identity, point = s.use(jump_dissipation), s.almost_every(x, X)
    jump = point.almost_every(y, X)
    each = jump.integrate(jump.fact(above_tangents, ratio, p(y) / q(y)), w(x, y))
    return (
        s.calc(rate(jumps.flow))
        .eq(over_jumps, by=identity, why="the rate for jumps")
        .ge(0, by=point.integrate(each, q(x)), why="f lies above its tangents")
        .qed()
    )


@dataclass(frozen=True)
class Dissipation:
    """The terms and lemmas for a diffusion on one region."""

    where: str
    noise: diffusion.DiffusionLemmas

    @property
    def roughness(self) -> Expr:
        steepness = self.noise.square(lambda i: self.noise.region.d(ratio, i))
        return Mean(q(x), curvature(f, ratio) * steepness, *self.noise.region.binders)

    def flux(self, i: Expr) -> Expr:
        return by_data * self.noise.current(p)(i) + by_model * self.noise.current(q)(i)

    @property
    def setting(self) -> list[Statements]:
        smooth = [twice_differentiable(f, Ray), self.noise.regular]
        return [
            flowing(self.noise.flow),
            smooth,
            Integrable(self.roughness),
            self.noise.region.flux_hypotheses(self.flux),
        ]

    @property
    def premises(self) -> list[Statements]:
        return [self.noise.flow.forward_equations, self.noise.region.flux_premises(self.flux)]

    def lemmas(self) -> tuple[Lemma, Lemma]:
        noise, roughness = self.noise, self.roughness

        @lemma(
            f"The rate at which a diffusion on {self.where} contracts an f-divergence",
            Eq(rate(noise.flow), roughness),
            given=self.setting,
            premises=self.premises,
        )
        def identity(s: Scope) -> Theorem:
            s.fact(everywhere(In(ratio, Ray), *noise.region.binders))
            nothing_escapes = noise.region.divergence_vanishes(s, self.flux)
            return (
                differentiate(s, noise.flow)
                .eq(roughness + noise.outflow(self.flux), why="the product rule")
                .eq(roughness, by=nothing_escapes, why="nothing flows through the boundary")
                .qed()
            )

        @lemma(
            f"A diffusion on {self.where} contracts every f-divergence",
            Ge(rate(noise.flow), 0),
            given=[self.setting, noise.semidefinite],
            premises=[self.premises, ForAll(u, Ray, NonNegative(curvature(f, u)))],
        )
        def sign(s: Scope) -> Theorem:
            s.fact(everywhere(In(ratio, Ray), *noise.region.binders))
            return (
                s.calc(rate(noise.flow))
                .eq(roughness, by=identity, why="the rate for a diffusion")
                .ge(0, why="a and f″ are nonnegative")
                .qed()
            )

        return identity, sign


on_line = Dissipation("the line", diffusion.on_box((Line,)))
diffusion_dissipation, diffusion_contracts = on_line.lemmas()
on_ray = Dissipation("the half-line", diffusion.on_box((Ray,))).lemmas()
on_segment = Dissipation("a bounded interval", diffusion.on_box((Around,))).lemmas()
in_space = Dissipation("ℝ^d", diffusion.on_whole_space).lemmas()
# Saved notebooks import these.
noise, roughness, flux = on_line.noise, on_line.roughness, on_line.flux
diffusion_setting, diffusion_premises = on_line.setting, on_line.premises

noisy_channel = Model(
    "Three states, a noisy channel, and χ²",
    three_states,
    Y=Indices(2),
    T=channel([3, 1], [1, 1], [1, 4]),
    f=chi_squared,
    g=lambda r: 2 * (r - 1),
    c=lambda u, v: 1,
)
two_blocks = Model(
    "A channel that mixes only states of equal ratio",
    noisy_channel,
    p=law(1, 3, 6),
    q=law(2, 6, 2),
    T=channel([1, 0], [1, 0], [0, 1]),
)
missed_output = Model(
    "Data that miss a state and an output", noisy_channel, p=law(1, 2, 0), T=channel([1, 0], [1, 0], [1, 4])
)
noisy_sign = Model(
    "Laplace and logistic laws, a noisy sign, and the Hellinger distance",
    laplace_logistic,
    Y=[-1, 1],
    T=lambda y, x: 1 / (1 + exp(-y * x)),
    f=hellinger,
    g=lambda r: 1 - 1 / sqrt(r),
)

section.claim(
    "ext.f.data_processing",
    "Data processing for f-divergences",
    """
    No kernel increases an f-divergence. Convexity is stated by a supporting line of slope g(v) at each v, so f may
    have corners. It is strict if the height above that line is c(u, v)(u − v)² with c > 0. Then nothing is lost
    exactly when the two posteriors agree, as for KL. If the data have zeros, f must be convex on [0, ∞).
    """,
    [data_processing, chain_rule, equality_case, equality_converse],
    [
        Exact(noisy_channel, data_processing, chain_rule, lost=lost),
        Exact(two_blocks, equality_case, equality_converse, divergence=before),
        Exact(missed_output, data_processing, chain_rule),
        Numeric(noisy_sign, chain_rule, after=after),
    ],
)

chain_kl = Model("The three-state chain, and KL", three_state_chain, f=relative_entropy)
chain_reverse = Model("The three-state chain, and reversed KL", three_state_chain, f=reverse_entropy)
chain_chi = Model("The three-state chain, and χ²", three_state_chain, f=chi_squared)
chain_hellinger = Model("The three-state chain, and the Hellinger distance", three_state_chain, f=hellinger)
heat_kl = Model("Normal laws under the heat flow, and KL", heat_on_normals, f=relative_entropy)
heat_reverse = Model("Normal laws under the heat flow, and reversed KL", heat_on_normals, f=reverse_entropy)
heat_chi = Model("Normal laws under the heat flow, and χ²", heat_on_normals, f=chi_squared)
heat_hellinger = Model("Normal laws under the heat flow, and the Hellinger distance", heat_on_normals, f=hellinger)
humps_hellinger = Model("Two humps under the heat flow, and the Hellinger distance", heat_on_humps, f=hellinger)
gammas_kl = Model("Gamma laws on the half-line, and KL", square_root_noise, f=relative_entropy)
cubic_chi = Model(
    "A cubic density between two walls, and χ²",
    x_0=0,
    x_1=1,
    f=chi_squared,
    a=lambda x: 1,
    b=lambda x: 0,
    p=lambda x: S.Half + 3 * x**2 - 2 * x**3,
    q=lambda x: 1,
    P=lambda t, x: S.Half + 3 * x**2 - 2 * x**3 + t * (6 - 12 * x),
    Q=lambda t, x: 1,
)
plane_kl = Model(
    "Two normal laws in the plane, and KL", in_the_plane, f=relative_entropy, a=lambda i, x: S.Half, b=lambda i, x: 0
)

section.claim(
    "ext.f.dissipation",
    "Infinitesimal contraction of an f-divergence",
    """
    Let a Markov process carry both laws. At first D_f falls at the rate E_f = Σ q(x) w(x, y) B_f(r(x), r(y)) under
    jumps, and E_f = ∫ q a f″(r) r′² under a diffusion, where r = p/q. Neither rate is ever negative. The diffusion is
    on the line, the half-line or a bounded interval; or on ℝ^d with a diagonal a, where a r′² is summed over the axes.
    The laws are positive, D_f must be differentiable under the integral, and the flux of the integration by parts must
    have the same limit at both ends, or on ℝ^d be integrable.
    """,
    [jump_dissipation, jumps_contract, diffusion_dissipation, diffusion_contracts],
    [
        Exact(chain_chi, jump_dissipation, jumps_contract),
        Witness(chain_kl, Eq(rate(jumps.flow), over_jumps), rate=over_jumps),
        Witness(chain_reverse, Eq(rate(jumps.flow), over_jumps), rate=over_jumps),
        Witness(chain_hellinger, Eq(rate(jumps.flow), over_jumps), rate=over_jumps),
        Exact(heat_kl, diffusion_dissipation, diffusion_contracts),
        Numeric(heat_reverse, diffusion_dissipation),
        Numeric(heat_chi, diffusion_dissipation),
        Numeric(heat_hellinger, diffusion_dissipation),
        Numeric(humps_hellinger, diffusion_dissipation),
        Exact(gammas_kl, *on_ray),
        Exact(cubic_chi, *on_segment),
        Admissible(plane_kl, *in_space),
    ],
    further=[*on_ray, *on_segment, *in_space],
    featured=[jump_dissipation, jumps_contract, diffusion_dissipation, diffusion_contracts],
)

kernel = rules  # saved notebooks import it from here
