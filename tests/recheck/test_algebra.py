"""Normal forms, signs, values, derivatives and identities against evaluation at points, zeros included."""

from contextlib import suppress
from fractions import Fraction
from random import Random

import pytest

from mkc_symbolic.recheck.algebra import NormalForms
from mkc_symbolic.recheck.facts import KnownFacts
from mkc_symbolic.recheck.functions import definition, evaluated, recurrence, slope
from mkc_symbolic.recheck.limits import Rejected, workspace
from mkc_symbolic.recheck.printing import brief
from mkc_symbolic.recheck.signs import LINEAR, LITERAL, NORMAL, plain
from mkc_symbolic.recheck.terms import make, node
from tests.recheck.meaning import PLAIN, SPECIAL, NoValue, Unclear, formula, mp, point, terms, value
from tests.seeds import seeds


def maybe(term, at):
    with suppress(NoValue):
        return value(term, at)


def close(left, right, digits=30):
    return abs(left - right) < mp.mpf(10) ** -digits * (1 + abs(left))


def truths(random, parts, at):
    """Some propositions about these terms that are true at the point."""
    for part in random.sample(parts, min(len(parts), 4)):
        if (x := maybe(part, at)) is not None:
            kinds = ["valued"] + ["positive"] * (x > 0) + ["nonnegative"] * (x >= 0) + ["nonzero"] * (x != 0)
            yield make(random.choice(kinds), part) if x >= 0 or random.random() < 0.5 else part * -1 > 0


@pytest.mark.parametrize("seed", seeds(6))
def test_whatever_is_derived_from_true_facts_is_true(seed):
    random, tried = Random(seed), 0
    for _ in range(150):
        with workspace(), suppress(Unclear):
            inner, at = formula(random, 2), point(random)
            leaves = ("a", "b", "n", "pos", "neg", "ev", inner, inner)
            term, other, hint = terms(*(formula(random, depth, leaves=leaves) for depth in (3, 2, 1)))
            parts = [part for part in dict.fromkeys([*term.walk(), *other.walk()]) if not part.loose]
            parts = [part for part in parts if part.kind != "points"]
            facts = KnownFacts(list(truths(random, parts, at)), random.choice([LITERAL, NORMAL, LINEAR]))
            forms = NormalForms(facts.signs, plain(), [hint])
            for part in parts:
                if (x := maybe(part, at)) is None:
                    assert not facts.holds(part), brief(part)
                    continue
                tried += 1
                assert mp.sign(x) in facts.signs(part), brief(part)
                assert mp.isint(x) or not facts.integer(part)
                assert close(x, value(plain().key(part), at)) and close(x, value(forms.key(part), at)), brief(part)
                assert (y := maybe(other, at)) is None or close(x, y) or not facts.same(part, other)
    assert tried > 500


@pytest.mark.parametrize("seed", seeds(2))
def test_the_laws_of_a_field_are_seen(seed):
    random = Random(seed)
    for _ in range(40):
        u, v, w = (formula(random, 2, ["({}+{})", "({}*{})", "({}-{})", "({}/(a*a+1+{}**2))", "f({})"]) for _ in "uvw")
        with workspace():
            left, right = terms(f"({u} + {v})*({u} - {v})/({w}*{w} + 1)", f"{u}**2/(1 + {w}**2) - {v}*{v}/({w}**2 + 1)")
            assert plain().equal(left, right) and not plain().equal(left, right + 1)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_slope_is_the_limit_of_quotients(seed):
    random, tried, step = Random(seed), 0, Fraction(1, 10**5)
    forms = [form for form in PLAIN + SPECIAL if form[0] != "f"] + [
        "loggamma({})",
        "polygamma(1,{})",
        "besselk(1/2,{})",
    ]
    for _ in range(80):
        with workspace(), suppress(Unclear):
            (term, a), at, needs = (
                terms(formula(random, 2, forms, ("a", "a", "a", "b", "pos")), "a"),
                point(random) | {"a": Fraction(7, 11)},
                [],
            )
            rate = slope(term, a, node("along"), needs)
            signs = {"positive": {1}, "nonzero": {-1, 1}}
            found = [
                (need.kind, maybe(need.parts[0] if need.kind in signs else need, at))
                for need in needs
                if need.kind != "deriv"
            ]
            if len(found) == len(needs) and all(
                x is not None and mp.sign(x) in signs.get(k, {-1, 0, 1}) for k, x in found
            ):
                above, below = (value(term, at | {"a": at["a"] + h}) for h in (step, -step))
                assert close(value(rate, at), (above - below) * 10**5 / 2, 4), brief(term)
                tried += term.holds(a)
    assert tried > 10


IDENTITIES = {
    definition: "factorial(z) binomial(7/2,z) beta(3/2,z) loggamma(z) erfc(z) lowergamma(3/2,z) tan(z) sinh(z) cosh(z)"
    " tanh(z) asinh(z)",
    recurrence: "gamma(z) polygamma(0,z) polygamma(3,z) uppergamma(5/2,z) besseli(3,z) besselk(5/2,z)",
    evaluated: "gamma(5) gamma(7/2) gamma(-5/2) loggamma(4) binomial(z,1) binomial(z,0) binomial(-3/2,3) polygamma(0,1)"
    " polygamma(0,1/2) polygamma(1,1) polygamma(1,1/2) polygamma(2,7/2) uppergamma(1,z) uppergamma(3,z) atan(1) erf(-z)"
    " besselk(-3/2,z) besseli(-2,z) besseli(3,-z) besseli(0,0) besseli(2,0)",
}


@pytest.mark.parametrize(
    ("table", "source"), [(table, one) for table, all_ in IDENTITIES.items() for one in all_.split()]
)
def test_an_identity_holds(table, source):
    with workspace():
        (term,), at = terms(source), {"z": Fraction(17, 7)}
        term = term.having(map(plain().key, term.parts))
        assert close(value(term, at), value(table(term), at))


def test_the_sines_of_twelfths_of_pi():
    with workspace():
        for term in terms(
            *(f"{f}({k}*pi/12 + {x})" for f in ("sin", "cos") for k in range(-25, 26) for x in (0, "-a"))
        ):
            assert close(value(term, {"a": 1}), value(plain().key(term), {"a": 1}))


def test_work_is_counted():
    with workspace(), pytest.raises(Rejected, match="limit"):
        plain().key(*terms("3**(10**9)"))
