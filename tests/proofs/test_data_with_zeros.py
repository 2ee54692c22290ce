"""Lemmas 1 to 4 on random finite models whose data miss an output, a row or a cell, against sums written out here."""

from fractions import Fraction
from random import Random

import mpmath
import pytest
import sympy as sp

from mkc_symbolic.claims.interpretation import Place
from mkc_symbolic.claims.truth import ExactInterpretation, decided
from mkc_symbolic.prove import Indices, Model, table
from mkc_symbolic.terms import unfold
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory import lemma2_4_fibres as fibres
from mkc_symbolic.theory import lemma2_grafting as grafting
from mkc_symbolic.theory import lemma3_mixture as mixture
from proofs import s3_4_lemma4 as lumping
from tests.seeds import seeds

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.parametrize("seed", seeds(6))]


def scaled(weights):
    return [Fraction(weight) / sum(weights) for weight in weights]


def positive_law(rng, size):
    return scaled([rng.randint(1, 6) for _ in range(size)])


def sparse_law(rng, size, missed=()):
    weights = [0 if n in missed else rng.choice([0, 1, 2, 5]) for n in range(size)]
    return scaled(weights) if any(weights) else sparse_law(rng, size, missed)


def exact(entries):
    return [exact(one) if isinstance(one, list) else sp.Rational(one) for one in entries]


def real(fraction):
    return mpmath.mpf(fraction.numerator) / fraction.denominator


def kl(p, q):
    return mpmath.fsum(real(a) * mpmath.log(real(a / b)) for a, b in zip(p, q, strict=True) if a)


def by_outputs(data, model):
    """From a row of joint masses for each output: the divergence of the outputs, and the mean one of the posteriors."""
    after = kl([sum(row) for row in data], [sum(row) for row in model])
    return after, sum(real(sum(a)) * kl(scaled(a), scaled(b)) for a, b in zip(data, model, strict=True) if any(a))


class Checked:
    def __init__(self, **values):
        given = {name: table(*exact(one)) if isinstance(one, list) else one for name, one in values.items()}
        self.meaning = ExactInterpretation(Model("random", **given))

    def is_true(self, statement):
        return decided(self.meaning, unfold(statement))

    def lemmas(self, *lemmas):
        for lemma in lemmas:
            assert [one for one in (*lemma.granted, lemma.statement) if not self.is_true(one)] == []

    def values(self, expected):
        for term, number in expected.items():
            assert float(self.meaning.value(unfold(term), Place())) == pytest.approx(float(number), abs=1e-13)

    def equality_case(self, lemma, lost):
        assert all(map(self.is_true, lemma.hypotheses))
        assert self.is_true(*lemma.premises) == self.is_true(lemma.statement) == (abs(lost) < 1e-13)


@pytest.mark.parametrize("idle_outputs", [0, 1])
def test_a_kernel(seed, idle_outputs):
    rng = Random(seed)
    p, q = sparse_law(rng, 4, [0]), positive_law(rng, 4)
    # The first state, which the data miss, reaches every output, and no other state reaches the first.
    rows = [positive_law(rng, 3), *(sparse_law(rng, 3, [0]) for _ in range(3))]
    T = [*map(list, zip(*rows, strict=True)), *[[Fraction(0)] * 4] * idle_outputs]
    after, lost = by_outputs(*([[t * mass for t, mass in zip(row, law, strict=True)] for row in T] for law in (p, q)))
    model = Checked(X=Indices(4), Y=Indices(len(T)), p=p, q=q, T=T)
    model.lemmas(markov.data_processing_on_any)
    model.values({markov.before: kl(p, q), markov.after_on_any: after})
    model.equality_case(markov.equality_case_on_any, lost)
    if not idle_outputs:
        model.lemmas(markov.chain_rule, markov.data_processing)
        model.values({markov.after: after, markov.lost: lost})
        model.equality_case(markov.equality_case, lost)


def in_rows(seed, sizes):
    """Data with an empty row, and a model. For an odd seed the other rows of the data have the model's shapes."""
    rng = Random(seed)
    masses = sparse_law(rng, len(sizes), [rng.randrange(len(sizes))]), positive_law(rng, len(sizes))
    shapes = [positive_law(rng, size) for size in sizes]
    own = shapes if seed % 2 else [sparse_law(rng, size) for size in sizes]
    return (
        [[mass * share for share in row] for mass, row in zip(law, rows, strict=True)]
        for law, rows in zip(masses, (own, shapes), strict=True)
    )


def test_a_marginal_and_a_graft(seed):
    p, q = in_rows(seed, [3, 3, 3])
    after, lost = by_outputs(p, q)
    model = Checked(A=Indices(3), B=Indices(3), p=p, q=q)
    model.lemmas(fibres.chain_rule, fibres.contracts, grafting.conditional, grafting.complement, grafting.contracts)
    graft = [sum(data) * share for data, row in zip(p, q, strict=True) for share in scaled(row)]
    model.values({fibres.general.after: after, fibres.general.lost: lost, grafting.after: kl(sp.flatten(p), graft)})
    model.equality_case(fibres.equality_case, lost)
    model.equality_case(grafting.equality_case, after)


def test_a_lumping(seed):
    cells = [[1], [2, 3], [4, 5, 6]]
    p, q = in_rows(seed, [*map(len, cells)])
    after, lost = by_outputs(p, q)
    model = Checked(X=Indices(6), m=3, S=lambda i: cells[i - 1], p=sp.flatten(p), q=sp.flatten(q))
    model.lemmas(lumping.chain_rule, lumping.contracts)
    model.values({lumping.after: after, lumping.lost: lost})
    model.equality_case(lumping.section["lemma4.not_strict"].lemmas[0], lost)


def test_a_mixture(seed):
    rng = Random(seed)
    p, g, q, weight = sparse_law(rng, 4, [0]), sparse_law(rng, 4, [0]), positive_law(rng, 4), Fraction(1 + seed % 4, 4)
    labelled = ([[weight * a, (1 - weight) * b] for a, b in zip(law, g, strict=True)] for law in (p, q))
    after, lost = by_outputs(*labelled)
    model = Checked(X=Indices(4), p=p, q=q, g=g, pi_1=sp.Rational(weight))
    model.lemmas(mixture.chain_rule, mixture.contracts)
    model.values({mixture.after: after, mixture.lost: lost})
    model.equality_case(mixture.equality_case, lost)
