"""Type II: the rate at which a Markov process contracts KL, and the loss that it gives.

P(t, x) and Q(t, x) start at p and q and solve the forward equation. q is any positive function, and q / Z is the model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sympy import log

from .. import kernel
from ..kernel import Theorem
from ..tactics.lemma import lemma
from ..tactics.notation import KL, Mean, density, everywhere, functions, iterated, markov_kernel, notation, variables
from ..tactics.scope import Calc, Scope
from ..terms import (
    AlmostAll,
    Deriv,
    Dominated,
    Eq,
    ForAll,
    FromRight,
    Ge,
    Int,
    Integrable,
    NonNegative,
    Positive,
    Ray,
    Smooth,
    Space,
    unfold,
)
from . import lemma1_kernel as markov
from .loss_lemma import loss_lemma

X = Space("X")
x, t, Z = variables("x t Z")
p, q, P, Q = functions("p q P Q")


def initial_slope(term: Any) -> Deriv:
    """The derivative in t at 0, from the right."""
    return Deriv(term, t, FromRight, 0)


def almost_everywhere(statement: Any, *binders: Any) -> Any:
    return AlmostAll(binders[0], binders[1], almost_everywhere(statement, *binders[2:])) if binders else statement


@dataclass(frozen=True)
class Flow:
    """Two laws carried by one process. ``adjoint`` gives L* of the function p or q, at the point that is bound."""

    binders: tuple[Any, ...]
    adjoint: Callable[[Any], Any]

    @property
    def point(self) -> tuple[Any, ...]:
        return self.binders[::2]

    def at(self, function: Any) -> Any:
        return function(*self.point)

    @property
    def forward_equations(self) -> list[Any]:
        """The premises that P and Q are the laws of the process, started from p and from q."""
        return [
            everywhere(statement, *self.binders)
            for law, start in ((P, p), (Q, q))
            for statement in (
                Eq(law(0, *self.point), self.at(start)),
                Eq(initial_slope(law(t, *self.point)), self.adjoint(start)),
            )
        ]

    @property
    def positive(self) -> list[Any]:
        return [everywhere(Positive(self.at(f)), *self.binders) for f in (p, q)]

    def dominated(self, integrand: Any) -> list[Any]:
        """The hypotheses under which the integral of a function of t may be differentiated inside."""
        inner = [
            almost_everywhere(Dominated(initial_slope(iterated(integrand, *self.binders[n:]))), *self.binders[:n])
            for n in range(0, len(self.binders), 2)
        ]
        return [*inner, Integrable(iterated(integrand.xreplace({t: 0}), *self.binders))]

    @property
    def setting(self) -> list[Any]:
        now, model = P(t, *self.point), Q(t, *self.point) / Z
        return [self.positive, Positive(Z), self.dominated(now * log(now / model))]

    @property
    def rate(self) -> Any:
        """The Type II contraction."""
        return -initial_slope(KL(P(t, *self.point), Q(t, *self.point) / Z, *self.binders))

    @property
    def pointwise_rate(self) -> Any:
        data, model = self.at(p), self.at(q)
        return data * self.adjoint(q) / model - self.adjoint(p) * (log(Z * data / model) + 1)

    def start_is_positive(self, s: Scope) -> None:
        for law in P, Q:
            s.have(everywhere(Positive(law(0, *self.point)), *self.binders), by=self.forward_equations)

    def differentiate(self, s: Scope) -> Calc:
        """A calculation that starts from the rate, and has put the forward equation in."""
        self.start_is_positive(s)
        return s.calc(self.rate).eq(
            iterated(self.pointwise_rate, *self.binders),
            by=self.forward_equations,
            why="differentiate under the integral, and put in the forward equation",
        )


# A generator is known here by what it does: each of these functions is arbitrary, and the premises tie them together.
adjoint_p, adjoint_q, generated_p, generated_q = functions("lambda_p lambda_q g_p g_q")


def adjoint(f: Any) -> Any:
    meaning = {p: adjoint_p, q: adjoint_q}[f]
    return notation(f"(L^*{f})(#1)", f"(L*{f})(#1)", meaning)(x)


def on_log(f: Any) -> Any:
    meaning = {p: generated_p, q: generated_q}[f]
    return notation(rf"(L \log {f})(#1)", f"(L log {f})(#1)", meaning)(x)


def loss_of(f: Any) -> Any:
    return notation(rf"\ell_{f}(#1)", f"ℓ_{f}(#1)", lambda x: adjoint(f) / f(x) + on_log(f))(x)


flow = Flow((x, X), adjoint)
mass_is_kept = Eq(Int(adjoint(p), x, X), 0)
duality = [Eq(Int(adjoint(p) * log(f(x)), x, X), Mean(p(x), on_log(f), x, X)) for f in (p, q)]
setting = [flow.setting, Integrable(Mean(p(x), adjoint(q) / q(x), x, X))]
premises = [flow.forward_equations, mass_is_kept, duality]
mean_loss, constant = Mean(p(x), loss_of(q), x, X), -Mean(p(x), on_log(p), x, X)


@loss_lemma("The loss of a generator", flow.rate, (p(x), x, X), loss_of(q), constant, setting, premises)
def objective(s: Scope) -> Theorem:
    inflow = Mean(p(x), adjoint(q) / q(x), x, X)
    return (
        flow.differentiate(s)
        .eq(
            inflow + Int(adjoint(p) * log(q(x)), x, X) - Int(adjoint(p) * log(p(x)), x, X),
            why="the process keeps mass, so the constant 1 + log Z drops out",
        )
        .eq(mean_loss + constant, by=duality, why="move L* across to the logarithms, where it is L")
        .qed()
    )


own_loss = Mean(p(x), loss_of(p), x, X)


@lemma("The rate is an excess loss", Eq(flow.rate, mean_loss - own_loss), given=setting, premises=premises)
def excess_loss(s: Scope) -> Theorem:
    return (
        s.calc(flow.rate)
        .eq(mean_loss + constant, by=objective, why="the loss of a generator")
        .eq(mean_loss - own_loss, why="the mean of L*p/p under p is the integral of L*p, which is 0")
        .qed()
    )


# Over a time t, the process is a Markov kernel T(t, y, x).
(y,), (T,) = variables("y"), functions("T")
now = KL(P(t, x), Q(t, x) / Z, x, X)
carried = [everywhere(Eq(law(t, y), Int(T(t, y, x) * start(x), x, X)), t, Ray, y, X) for law, start in ((P, p), (Q, q))]
started = [ForAll(x, X, Eq(law(0, x), start(x))) for law, start in ((P, p), (Q, q))]


@lemma(
    "Every Markov process contracts KL",
    Ge(flow.rate, 0),
    given=[
        density(p(x), x, X, positive=True),
        [ForAll(x, X, Positive(q(x))), Positive(Z), Eq(Int(q(x) / Z, x, X), 1)],
        [ForAll(t, Ray, one) for one in markov_kernel(T(t, y, x), x, X, y, X)],
        [everywhere(Positive(law(t, x)), t, Ray, x, X) for law in (P, Q)],
        Integrable(KL(p(x), q(x) / Z, x, X)),
        Smooth(initial_slope(now)),
    ],
    premises=[started, carried],
)
def contracts(s: Scope) -> Theorem:
    later = s.every(t, Ray)
    for law, start in (P, p), (Q, q):
        s.have(ForAll(x, X, Positive(law(0, x))), by=started)
        images = later.every(y, X)
        images.close(
            images.have(
                Positive(Int(T(t, y, x) * start(x), x, X)),
                by=[(1, Positive(law(t, y))), (-1, Eq(law(t, y), Int(T(t, y, x) * start(x), x, X)))],
            )
        )
    channel = {markov.Y: X, markov.T(y, x): T(t, y, x), q(x): q(x) / Z}
    processed = later.use(markov.data_processing, channel)
    before, after = processed.conclusion.args
    same = [later.have(Eq(now, after), by=carried), s.have(Eq(now.xreplace({t: 0}), before), by=started)]
    quotient = s.accept(kernel.quotient(initial_slope(-unfold(now))))
    limit = quotient.conclusion.rhs
    falls = later.have(
        NonNegative(limit.at(t)),
        by=[(1 / t, processed), (-1 / t, same[0]), (1 / t, same[1])],
        why="data processing, for the kernel that carries both laws to time t",
    )
    return (
        s.calc(flow.rate)
        .eq(limit, by=(1, quotient), why="a derivative is a limit of quotients")
        .ge(0, by=s.accept(kernel.limit_sign(later.close(falls), limit)), why="a limit of nonnegative numbers")
        .qed()
    )
