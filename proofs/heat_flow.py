"""Lemma 5 for any two solutions of the heat equation on R^d, at one time."""

from dataclasses import dataclass

from sympy import Expr, log

from mkc_symbolic.prove import (
    KL,
    Axis,
    BothSides,
    Deriv,
    Direction,
    Dominated,
    Eq,
    ForAll,
    In,
    Int,
    Integrable,
    Mean,
    Named,
    Partial,
    Positive,
    Proposition,
    Scope,
    Smooth,
    Statements,
    Theorem,
    everywhere,
    notation,
    rules,
    under_integral,
    unfold,
    variables,
)

from .gaussian_noise import Rd, axes, d

x, i, t = variables("x i t")


def partial(f: Expr) -> Expr:
    return Partial(f, x, i, d)


laplacian = notation(r"\Delta #1", "Δ#1", lambda f: Int(partial(partial(f)), i, axes))
squared_gradient = notation(r"\left\|\nabla #1\right\|^2", "‖∇#1‖²", lambda f: Int(partial(f) ** 2, i, axes))


def twice_differentiable(f: Expr) -> list[Proposition]:
    return [everywhere(Smooth(slope), x, Rd, i, axes) for slope in (partial(f), partial(partial(f)))]


def no_net_flux(s: Scope, flux: Expr) -> Theorem:
    """The divergence of an integrable field integrates to 0 over R^d, if it is integrable too."""
    axis, field = s.every(i, axes), unfold(flux)
    each = axis.close(axis.accept(rules.divergence(field, x, Axis(i, d), axis.fact(In(i, axes)))))
    return s.have(
        Eq(Int(Int(partial(flux), i, axes), x, Rd), 0), by=[each, s.swap(Int(each.conclusion.body.lhs, i, axes))]
    )


@dataclass(frozen=True)
class HeatFlow:
    """``p`` and ``q`` are terms in x and t. The derivative in t is taken at the time ``now``, in this ``direction``."""

    p: Expr
    q: Expr
    now: Expr = t
    direction: Direction = BothSides

    def at_now(self, term: Expr) -> Expr:
        return term.xreplace({t: self.now})

    def rate_of(self, term: Expr) -> Expr:
        return Deriv(term, t, self.direction, self.now)

    def solves_heat_equation(self, f: Expr) -> Proposition:
        return ForAll(x, Rd, Eq(self.rate_of(f), laplacian(self.at_now(f)) / 2))

    @property
    def divergence(self) -> Expr:
        return KL(self.p, self.q, x, Rd)

    @property
    def fisher(self) -> Expr:
        return self.at_now(Mean(self.p, squared_gradient(log(self.p / self.q)), x, Rd))

    @property
    def flux(self) -> Expr:
        p, q = self.at_now(self.p), self.at_now(self.q)
        return notation("F_{#1}(#2)", "F_#1(#2)", lambda *_: ((log(p / q) + 1) * partial(p) - p * partial(q) / q) / 2)(
            i, x
        )

    @property
    def regular(self) -> list[Statements]:
        return [[ForAll(x, Rd, Positive(f)), twice_differentiable(f)] for f in map(self.at_now, (self.p, self.q))]

    @property
    def tails(self) -> list[Statements]:
        return [
            Integrable(self.at_now(self.divergence)),
            Dominated(self.rate_of(self.divergence)),
            [ForAll(i, axes, Integrable(Int(f, x, Rd))) for f in (self.flux, partial(self.flux))],
        ]

    @property
    def heat_equations(self) -> list[Proposition]:
        return [self.solves_heat_equation(f) for f in (self.p, self.q)]

    def flux_in_steps(self, s: Scope) -> Theorem:
        """The derivative of the flux holds the second derivatives of the heat equations, and a square."""
        p, q = (Named(name, name, self.at_now(f)) for name, f in (("u", self.p), ("v", self.q)))  # without arguments
        point, ratio, gap = s.every(x, Rd), log(p / q), partial(p) / p - partial(q) / q
        axis, curvature = point.every(i, axes), (ratio + 1) * partial(partial(p)) - p / q * partial(partial(q))
        steps = (
            axis.calc(2 * partial(self.flux))
            .eq(partial((ratio + 1) * partial(p)) - partial(p / q * partial(q)), why="the definition of the flux")
            .eq(
                curvature + partial(ratio) * partial(p) - partial(p / q) * partial(q),
                why="the product rule, in each of the two terms",
            )
            .eq(
                curvature + partial(ratio) * (partial(p) - p / q * partial(q)),
                why="∂(u/v) = (u/v) ∂ log(u/v), by the chain rule",
            )
            .eq(curvature + gap * (partial(p) - p / q * partial(q)), why="∂ log(u/v) = ∂u/u − ∂v/v")
            .eq(curvature + p * gap**2, why="∂u − (u/v) ∂v = u (∂u/u − ∂v/v)")
        )
        return point.close(axis.close(steps.qed()))

    def decay(self, s: Scope) -> Theorem:
        p, q = self.at_now(self.p), self.at_now(self.q)
        product_rule = (log(p / q) + 1) * self.rate_of(self.p) - p / q * self.rate_of(self.q)
        spread = (log(p / q) + 1) * laplacian(p) - p / q * laplacian(q)
        total_flux, equations = Int(partial(self.flux), i, axes), [s.fact(one) for one in self.heat_equations]
        squares = Int((partial(p) / p - partial(q) / q) ** 2, i, axes)
        under_integral(s, self.rate_of(self.divergence))
        flux = self.flux_in_steps(s)
        return (
            s.calc(self.rate_of(self.divergence))
            .eq(Int(self.rate_of(self.p * log(self.p / self.q)), x, Rd), why="differentiate under the integral")
            .eq(Int(product_rule, x, Rd), why="the product rule, and the slope of the logarithm")
            .eq(Int(spread, x, Rd) / 2, by=equations, why="both densities solve the heat equation")
            .eq(Int(2 * total_flux - p * squares, x, Rd) / 2, by=flux, why="the calculation above, summed over i")
            .eq(
                -Int(p * squares, x, Rd) / 2,
                by=no_net_flux(s, self.flux),
                why="the flux is integrable, so each of its slopes integrates to 0; this is Eq. 10",
            )
            .eq(-self.fisher / 2, why="each bracket is a slope of the log-ratio")
            .qed()
        )
