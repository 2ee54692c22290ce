"""Extension (d): one operator after another."""

from dataclasses import dataclass
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Basic, Expr, S, Symbol

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    Indices,
    Int,
    Integrable,
    Le,
    Lemma,
    Line,
    Model,
    Named,
    NonNegative,
    Numeric,
    Positive,
    Scope,
    Section,
    Space,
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
    variables,
)
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory import lemma3_mixture as mixture

from .instances import Function, laplace_logistic, normal, student, two_states

section = Section(
    "Extension: new operators from old",
    "Extension d",
    """
    The paper asks for more contraction operators. The cheapest source is composition: blur the densities once, and
    then again. What the two steps take off the divergence adds up, and their factors multiply. That is arithmetic on
    three divergences, in which the images p₁, q₁ and p₂, q₂ are arbitrary.

    It is then applied to two operators. Each passes its input through a kernel with probability π, and else draws from
    a fixed noise g, so its factor is β = 1/π. With π = 1 it is any kernel. The data may have zeros.
    """,
    notebook="extensions_composition",
    source="extension",
)

X, Y, W = Space("X"), Space("Y"), Space("W")
x, y, beta1, beta2 = variables("x y beta_1 beta_2")
p, q, p1, q1, p2, q2 = functions("p q p_1 q_1 p_2 q_2")

# p1 and q1 are the images of p and q under the first operator; p2 and q2 are theirs under the second.
start, middle, end = KL(p(x), q(x), x, X), KL(p1(x), q1(x), x, Y), KL(p2(x), q2(x), x, W)
first = notation("C_1", "C₁", lambda: start - beta1 * middle)()
second = notation("C_2", "C₂", lambda: middle - beta2 * end)()
both = notation(r"C_{2 \circ 1}", "C₂∘₁", lambda: start - beta1 * beta2 * end)()
setting = [Positive(beta1), [Integrable(divergence) for divergence in (start, middle, end)]]
each_contracts = [Ge(first, 0), Ge(second, 0)]


@lemma("The contraction of a composite", Eq(both, first + beta1 * second), given=setting)
def telescopes(s: Scope) -> Theorem:
    return s.calc(both).eq(first + beta1 * second, why="add and subtract β₁ KL(p₁‖q₁)").qed()


@lemma("Factors multiply", Ge(both, 0), given=setting, premises=each_contracts)
def contracts(s: Scope) -> Theorem:
    return (
        s.calc(both)
        .eq(first + beta1 * second, by=telescopes, why="the contraction of a composite")
        .ge(0, by=[(1, each_contracts[0]), (beta1, each_contracts[1])], why="each operator contracts")
        .qed()
    )


tie = Eq(both, 0)


@lemma("If the composite ties, so does the first", Eq(first, 0), given=setting, premises=[each_contracts, tie])
def first_ties(s: Scope) -> Theorem:
    at_most = s.have(Le(first, 0), by=[(-1, tie), (beta1, each_contracts[1])], why="C₁ = −β₁C₂, and C₂ ≥ 0")
    return s.accept(rules.antisymmetry(s.fact(each_contracts[0]), at_most), why="and C₁ ≥ 0")


@lemma("If the composite ties, so does the second", Eq(second, 0), given=setting, premises=[each_contracts, tie])
def second_ties(s: Scope) -> Theorem:
    return (
        s.calc(second)
        .eq((both - first) / beta1, why="the contraction of a composite")
        .eq(0, by=[(1 / beta1, tie), (-1 / beta1, first_ties)], why="both terms are 0")
        .qed()
    )


(z,), (back, forgotten) = variables("z"), functions("R h")


@dataclass(frozen=True)
class Operator:
    """A kernel from one space to another, and then a mixture with noise. It is applied to the two ``laws``."""

    T: Expr
    weight: Expr
    noise: Expr
    source: tuple[Symbol, Space]
    target: tuple[Symbol, Space]
    laws: tuple[Expr, Expr]
    names: tuple[str, str]

    def moved(self, one: Expr) -> Expr:
        return Int(self.T * one, *self.source)

    @property
    def images(self) -> tuple[Expr, ...]:
        return tuple(
            Named(
                f"{name}(#1)",
                f"{name.replace('_1', '₁').replace('_2', '₂')}(#1)",
                (1 - self.weight) * self.noise + self.weight * self.moved(one),
                self.target[0],
            )
            for name, one in zip(self.names, self.laws, strict=True)
        )

    @property
    def divergences(self) -> tuple[Expr, Expr, Expr]:
        """Before the operator, after its kernel, and after its mixture."""
        return (
            KL(*self.laws, *self.source),
            KL(*map(self.moved, self.laws), *self.target),
            KL(*self.images, *self.target),
        )

    @property
    def contraction(self) -> Expr:
        return self.divergences[0] - self.divergences[2] / self.weight

    @property
    def setting(self) -> list[Statements]:
        data, model = map(self.moved, self.laws)
        return [
            [Positive(self.weight), NonNegative(1 - self.weight), density(self.noise, *self.target)],
            markov_kernel(self.T, *self.source, *self.target),
            [everywhere(one, *self.target) for one in (Integrable(data), Positive(model))],
        ]

    @property
    def in_lemma1(self) -> dict[Basic, Basic]:
        (before, source), (after, target) = self.source, self.target
        laws = {p(before): self.laws[0], q(before): self.laws[1]}
        return {markov.X: source, markov.Y: target, markov.T(after, before): self.T, **laws}

    def keeps_mass(self, s: Scope) -> None:
        for one in self.laws:
            swapped = s.swap(Int(one * Int(self.T, *self.target), *self.source))
            s.have(Eq(swapped.conclusion.rhs, 1), by=swapped)

    def contracts(self, s: Scope) -> tuple[Theorem, Theorem]:
        """That the kernel contracts, and that the mixture does."""
        self.keeps_mass(s)
        processed, (after, target) = s.use(markov.data_processing, self.in_lemma1), self.target
        laws = {name(after): self.moved(one) for name, one in zip((p, q), self.laws, strict=True)}
        mixed = s.use(mixture.contracts, {X: target, mixture.pi1: self.weight, mixture.g(after): self.noise, **laws})
        s.have(Ge(self.contraction, 0), by=[(1, processed), (1 / self.weight, mixed)], why="Lemma 1, and then Lemma 3")
        return processed, mixed

    def is_strict(self, s: Scope, tied: Theorem) -> Theorem:
        """If the kernel is positive and the contraction is 0, the two laws are equal."""
        before, after, _ = self.divergences
        processed, mixed = self.contracts(s)
        at_most = s.have(Le(before, after), by=[(-1, tied), (1 / self.weight, mixed)])
        s.accept(rules.antisymmetry(processed, at_most), why="so its kernel loses nothing", shown=Eq(before, after))
        same = AlmostAll(*self.source, Eq(*self.laws))
        return s.accept(s.use(markov.positive_is_strict, self.in_lemma1), why="a positive kernel is strict", shown=same)


(T, U, g1, g2), (pi1, pi2) = functions("T U g_1 g_2"), variables("pi_1 pi_2")
inner = Operator(T(y, x), pi1, g1(y), (x, X), (y, Y), (p(x), q(x)), ("p_1", "q_1"))
outer = Operator(U(z, y), pi2, g2(z), (y, Y), (z, W), inner.images, ("p_2", "q_2"))
pair = [density(p(x), x, X), density(q(x), x, X, positive=True)]
operators = [pair, Integrable(start), inner.setting, outer.setting]
composite = start - outer.divergences[2] / (pi1 * pi2)


def of_operators(s: Scope, general: Lemma) -> Theorem:
    """A lemma on three divergences, for the two operators."""
    inner.contracts(s), outer.contracts(s)
    images = dict(zip((p1(y), q1(y), p2(z), q2(z)), (*inner.images, *outer.images), strict=True))
    return s.use(general, {beta1: 1 / pi1, beta2: 1 / pi2, **images})


@lemma("Two operators in a row have the factor β₁β₂ = 1/(π₁π₂)", Ge(composite, 0), given=operators)
def factors_multiply(s: Scope) -> Theorem:
    return s.accept(of_operators(s, contracts), why="the contraction is C₁ + β₁C₂", shown=s.goal)


@lemma("If they tie, the first one does", Eq(inner.contraction, 0), given=operators, premises=Eq(composite, 0))
def inner_ties(s: Scope) -> Theorem:
    return s.accept(of_operators(s, first_ties), why="C₁ + β₁C₂ = 0, and neither is negative", shown=s.goal)


@lemma("If they tie, the second one does", Eq(outer.contraction, 0), given=operators, premises=Eq(composite, 0))
def outer_ties(s: Scope) -> Theorem:
    return s.accept(of_operators(s, second_ties), why="C₁ + β₁C₂ = 0, and neither is negative", shown=s.goal)


equal = AlmostAll(x, X, Eq(p(x), q(x)))


@lemma(
    "The composite is strict if the first kernel is positive",
    equal,
    given=[operators, everywhere(Positive(T(y, x)), y, Y, x, X)],
    premises=Eq(composite, 0),
)
def strict_by_the_first(s: Scope) -> Theorem:
    return inner.is_strict(s, s.accept(s.use(inner_ties), why="the first operator ties", shown=inner_ties.statement))


undone = [
    ForAll(x, X, Eq(Int(back(x, y) * image, y, Y), one)) for image, one in zip(inner.images, inner.laws, strict=True)
]


@lemma(
    "The composite is strict if the second kernel is positive, and the first operator has a left inverse R",
    equal,
    given=[operators, everywhere(Positive(U(z, y)), z, W, y, Y)],
    premises=[undone, Eq(composite, 0)],
)
def strict_by_the_second(s: Scope) -> Theorem:
    inner.contracts(s)
    same = outer.is_strict(s, s.accept(s.use(outer_ties), why="the second operator ties", shown=outer_ties.statement))
    point = s.almost_every(x, X)
    between = point.almost_every(y, Y)
    gap = between.integrate(between.fact(same.conclusion.at(y)), back(x, y))
    restored = [(-1, undone[0].body), (1, undone[1].body), (1, gap)]
    return point.close(point.have(equal.body, by=restored, why="apply R to the equal images"))


forgets = everywhere(Eq(Int(U(z, y) * T(y, x), y, Y), forgotten(z)), z, W, x, X)
twice_moved = [outer.moved(inner.moved(one)) for one in inner.laws]


@lemma(
    "Two kernels that together forget the input keep none of any divergence",
    Eq(KL(*twice_moved, z, W), 0),
    given=[
        [pair, markov_kernel(T(y, x), x, X, y, Y), markov_kernel(U(z, y), y, Y, z, W)],
        ForAll(z, W, Positive(forgotten(z))),
    ],
    premises=forgets,
)
def keeps_nothing(s: Scope) -> Theorem:
    inner.keeps_mass(s)
    output, images = s.every(z, W), []
    for one, image in zip(inner.laws, twice_moved, strict=True):
        by_input = Int(one * forgets.body.body.lhs, x, X)
        constant = output.have(Eq(by_input, forgotten(z)), by=forgets)
        swapped = output.swap(by_input)
        same = output.have(Eq(image, forgotten(z)), by=[(1, constant), (-1, swapped)], why="Fubini")
        output.close(output.have(Positive(image), by=same))
        images.append(output.close(same))
    return s.calc(s.goal.lhs).eq(0, by=images, why="the two images are equal").qed()


def flipped(f: Function) -> Function:
    """The binary symmetric channel with ε = 1/4."""
    return lambda x: (3 * f(x) + f(3 - x)) / 4


def mixed(f: Function, noise: Function) -> Function:
    return lambda x: (f(x) + noise(x)) / 2


channel_then_mixture = Model(
    "A binary symmetric channel, and then a mixture",
    two_states,
    Y=Indices(2),
    W=Indices(2),
    beta_1=4,
    beta_2=2,
    p_1=flipped(two_states["p"]),
    q_1=flipped(two_states["q"]),
    p_2=mixed(flipped(two_states["p"]), law(1, 2)),
    q_2=mixed(flipped(two_states["q"]), law(1, 2)),
)
copied_twice = Model(
    "Two channels that copy their input",
    channel_then_mixture,
    beta_1=1,
    beta_2=1,
    p_1=two_states["p"],
    q_1=two_states["q"],
    p_2=two_states["p"],
    q_2=two_states["q"],
)
mixed_twice = Model(
    "Laplace and logistic laws, mixed with normal noise and then with Student's",
    laplace_logistic,
    Y=Line,
    W=Line,
    beta_1=2,
    beta_2=2,
    p_1=mixed(laplace_logistic["p"], normal(0, 1)),
    q_1=mixed(laplace_logistic["q"], normal(0, 1)),
    p_2=mixed(mixed(laplace_logistic["p"], normal(0, 1)), student),
    q_2=mixed(mixed(laplace_logistic["q"], normal(0, 1)), student),
)

two_operators = Model(
    "Data that miss a state, a channel with noise, and then another",
    X=Indices(3),
    Y=Indices(2),
    W=Indices(2),
    p=law(1, 2, 0),
    q=law(1, 1, 2),
    T=channel([1, 0], [1, 1], [0, 1]),
    U=channel([3, 1], [1, 3]),
    pi_1=S.Half,
    pi_2=S(2) / 3,
    g_1=law(1, 2),
    g_2=law(1, 0),
)
equal_laws = Model(
    "Equal laws, and a channel that can be undone",
    two_operators,
    X=Indices(2),
    p=law(1, 3),
    q=law(1, 3),
    T=channel([3, 1], [1, 3]),
    pi_1=1,
    R=lambda x, y: S(3 if x == y else -1) / 2,
)
redrawn = Model(
    "T redraws the first of two bits, and U the second",
    X=Indices(4),
    Y=Indices(4),
    W=Indices(4),
    T=channel([1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]),
    U=channel([1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]),
    h=law(1, 1, 1, 1),
    p=law(1, 1, 1, 1),
    q=law(1, 3, 1, 3),
    p_1=law(1, 1, 1, 1),
    q_1=law(1, 1, 3, 3),
)
kept_by_first, kept_by_second = inner.divergences[1], KL(outer.moved(p1(y)), outer.moved(q1(y)), z, W)

# The same two operators, as marginals of a table. Saved notebooks check these.
forgets_first = KL(Int(p(y, x), y, X), Int(q(y, x), y, X), x, X)
forgets_second = KL(Int(p(x, y), y, X), Int(q(x, y), y, X), x, X)
of_both_bits = KL(p(x, y), q(x, y), x, X, y, X)
second_bit_differs = Model("Only the second bit differs", X=Indices(2), p=law([1, 1], [1, 1]), q=law([1, 3], [1, 3]))
first_bit_differs = Model("Only the first bit differs", second_bit_differs, q=law([1, 1], [3, 3]))

section.claim(
    "ext.composition",
    "Factors multiply under composition",
    """
    The contraction of a composite, with the factor β₁β₂, is C₁ + β₁C₂, whatever the operators. So if they have the
    factors β₁ and β₂, it has β₁β₂, and it ties only where both do. For kernels with noise, both signs come from Lemmas
    1 and 3, and a tie forces p = q almost everywhere if the first kernel is positive, or if the second is and the first
    operator is one-to-one, in that some R undoes it.

    β₁β₂ need not be the best factor. Redraw the first of two bits, or redraw the second: each operator keeps all of
    the divergence of some pair, so its best factor is 1. One after the other, they keep nothing of any pair, and any
    factor will do.
    """,
    [telescopes],
    [
        Exact(channel_then_mixture, telescopes),
        Exact(two_operators, factors_multiply),
        Exact(equal_laws, inner_ties, outer_ties, strict_by_the_first, strict_by_the_second),
        Witness(redrawn, Eq(kept_by_first, start), Gt(start, 0), Eq(kept_by_second, middle), Gt(middle, 0), forgets),
        Exact(redrawn, keeps_nothing),
        Numeric(mixed_twice, Ge(both, 0)),
    ],
    further=[factors_multiply, inner_ties, outer_ties, strict_by_the_first, strict_by_the_second, keeps_nothing],
    featured=[telescopes, factors_multiply, strict_by_the_first, strict_by_the_second, keeps_nothing],
)

kernel = rules  # saved notebooks import it from here
