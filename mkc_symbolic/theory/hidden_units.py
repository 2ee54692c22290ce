"""Hidden variables: the model q is the marginal of a joint w, and a sum over m independent units is never listed.

H(k) is the space of the first k units, and unit j takes its values in S(j). Each factor is positive, and is written
exp φ. The kernel has no products, so one over j is the exponential of a sum of logarithms.
"""

from typing import Any

from sympy import Function, exp, log

from .. import kernel
from ..kernel import Theorem
from ..kernel.concrete.ranges import cut, empty, shift
from ..tactics.leibniz import under_integral
from ..tactics.lemma import lemma
from ..tactics.notation import Mean, everywhere, functions, notation, sizes, variables
from ..tactics.scope import Scope
from ..terms import (
    Deriv,
    Dominated,
    Eq,
    ForAll,
    In,
    Indices,
    Int,
    Integrable,
    Positive,
    Space,
    Splits,
    Steps,
    unfold,
)
from . import lemma2_4_fibres as fibres
from .loss_lemma import loss_lemma

(m,) = sizes("m")
h, j, k, e, v, v_1 = variables("h j k e v v_1")
phi, psi, bias, g, w = functions("phi psi phi_0 g w")
unit = Function("unit", real=True, written=("{#2}_{#1}", "#2_#1"))
extend = Function("extend", real=True, written=("(#2, #3)", "(#2, #3)"))
units = Indices(m)


def states(count: Any) -> Space:
    return Space("H", count)


def values(index: Any) -> Space:
    return Space("S", index)


def product(factor: Any) -> Any:
    """That of a positive term in j, over the units."""
    meaning = exp(Int(log(factor), j, units))
    return notation(r"\prod_{j=1}^{m} \left(#1\right)", "Π_{j=1..m} (#1)", lambda _: meaning)(factor)


def over_all_states(count: Any, *visible: Any) -> Any:
    return Int(exp(Int(phi(j, unit(j, h), *visible), j, Indices(count))), h, states(count))


def over_one_unit(index: Any, *visible: Any) -> Any:
    return Int(exp(phi(index, e, *visible)), e, values(index))


grows = Splits(states(k), Int(Int(extend(k, h, e), e, values(k)), h, states(k - 1)))
is_a_product = [Eq(Int(1, h, states(0)), 1), ForAll(k, units, grows)]
_keeps = ForAll(j, Indices(k - 1), Eq(unit(j, extend(k, h, e)), unit(j, h)))
_adds = Eq(unit(k, extend(k, h, e)), e)
has_units = [everywhere(one, k, units, h, states(k - 1), e, values(k)) for one in (_keeps, _adds)]


def _converge(*visible: Any) -> list[Any]:
    return [ForAll(k, units, Integrable(total(k, *visible))) for total in (over_one_unit, over_all_states)]


_sum = Int(g(j), j, Indices(k))


@lemma("The last term of a sum", Eq(_sum, Int(g(j), j, Indices(k - 1)) + g(k)), given=In(k, units))
def _last_term(s: Scope) -> Theorem:
    whole = s.fact(In(k, units))
    parts, moved = cut(_sum, k, True, whole), shift(Int(g(j), j, Steps(k, k)), k, 1, whole)
    return s.accept(kernel.algebra(s.goal, [(1, parts), (1, moved), (1, kernel.write_out(moved.conclusion.rhs))]))


@lemma(
    "One more unit gives one more factor",
    Eq(over_all_states(k), over_all_states(k - 1) * over_one_unit(k)),
    given=[In(k, units), grows, [Integrable(total(k)) for total in (over_one_unit, over_all_states)]],
    premises=[everywhere(one, h, states(k - 1), e, values(k)) for one in (_keeps, _adds)],
)
def one_more(s: Scope) -> Theorem:
    by_last = s.accept(kernel.reindex(s.fact(grows), over_all_states(k)))
    earlier = s.almost_every(h, states(k - 1))
    last = earlier.almost_every(e, values(k))
    split = last.use(_last_term, {g(j): phi(j, unit(j, extend(k, h, e)))})
    each = last.every(j, Indices(k - 1))
    kept = each.both_sides(each.have(Eq(phi(j, _keeps.body.lhs), phi(j, unit(j, h))), by=_keeps.body))
    inner, weight, factor = by_last.conclusion.rhs.at(h), over_all_states(k - 1).body, over_one_unit(k)
    apart = last.accept(kernel.algebra(Eq(inner.at(e), weight * factor.body), [], [split, kept, last.fact(_adds)]))
    summed = earlier.accept(kernel.linear(last.quantify(apart), [(weight, factor)]))
    solved = earlier.accept(kernel.algebra(Eq(weight, inner / factor), [(-1 / factor, summed)]))
    total = s.accept(kernel.linear(earlier.quantify(solved), [(1 / factor, by_last.conclusion.rhs)]))
    why = "sum over the last unit first, which gives a factor that is free of the others"
    return s.accept(kernel.algebra(s.goal, [(1, by_last), (-factor, total)]), why)


def _share(count: Any) -> Any:
    return over_all_states(count) * exp(-Int(psi(j), j, Indices(count)))


_logarithms = ForAll(k, units, Eq(over_one_unit(k), exp(psi(k))))


@lemma("Induction on the units", Eq(_share(m), 1), [is_a_product, _converge()], premises=[has_units, _logarithms])
def _induction(s: Scope) -> Theorem:
    s.fact(In(m, units))
    step = s.every(k, units)
    facts = [step.use(one_more), step.use(_last_term, {g(j): psi(j)}), step.fact(_logarithms.body)]
    same = step.accept(kernel.algebra(Eq(_share(k), _share(k - 1)), [], facts))
    start, nothing = s.almost_every(h, states(0)), over_all_states(0)
    no_factor = start.accept(kernel.algebra(Eq(nothing.body, 1), [], [empty(nothing.body.exp)]))
    facts = [start.both_sides(no_factor), s.fact(is_a_product[0]), s.accept(empty(Int(psi(j), j, Indices(0))))]
    first = s.accept(kernel.algebra(Eq(_share(0), 1), [], facts))
    return s.accept(kernel.algebra(s.goal, [(1, kernel.telescope(step.close(same))), (1, first)]))


@lemma(
    "A sum of products over all states is the product of the sums over each unit",
    Eq(over_all_states(m), product(over_one_unit(j))),
    given=[is_a_product, _converge()],
    premises=has_units,
)
def factorises(s: Scope) -> Theorem:
    share = s.use(_induction, {psi(j): log(over_one_unit(j))})
    why = "induction, from no unit up to m"
    return s.accept(kernel.algebra(unfold(s.goal), [(unfold(s.goal.rhs), share)]), why, s.goal)


# The loss of a marginalisation, of which pseudo-likelihood is a mean. The visible point is (a, b), and a is kept.
_pair, _plain = fibres.general, fibres.per_sample
_a, _b = _pair.a, _pair.b
_joint = exp(bias(_a, _b) + Int(phi(j, unit(j, h), _a, _b), j, units))
is_marginal = everywhere(Eq(_pair.q, Int(_joint, h, states(m))), *_pair.whole)
summed_out = notation("F(#1, #2)", "F(#1, #2)", lambda a, b: exp(bias(a, b)) * product(over_one_unit(j, a, b)))(_a, _b)
loss = -log(summed_out / Int(summed_out, _b, _pair.B))


@loss_lemma(
    "The loss of a marginalisation, with the hidden units summed out one at a time",
    _plain.statement.lhs,
    (_pair.p, *_pair.whole),
    loss,
    _plain.constant,
    given=[_plain.hypotheses, is_a_product, [everywhere(one, *_pair.whole) for one in _converge(_a, _b)]],
    premises=[has_units, is_marginal],
)
def objective(s: Scope) -> Theorem:
    kept = s.almost_every(_a, _pair.A)
    point = kept.every(_b, _pair.B)
    factors = point.use(factorises, {phi(j, e): phi(j, e, _a, _b)})
    by = [(1, is_marginal.body.body), (exp(bias(_a, _b)), factors)]
    at_point = point.have(Eq(_pair.q, summed_out), by=by, why="the sum over h factorises")
    kept.close(point.both_sides(point.have(Eq(summed_out, _pair.q), by=(-1, at_point))))
    same = kept.close(point.close(at_point))
    return (
        s.calc(s.goal.lhs)
        .eq(_plain.statement.rhs, by=(1, _plain), why="the loss of a marginalisation, for any positive model")
        .eq(s.goal.rhs, by=same, why="put in the product")
        .qed()
    )


# Any joint w(v, h), on any space of hidden states.
H = Space("H")
marginal = notation("q(#1)", "q(#1)", lambda v: Int(w(v, h), h, H))
posterior = notation(r"w(#1 \mid #2)", "w(#1|#2)", lambda h, v: w(v, h) / marginal(v))(h, v)
_has_posterior = [ForAll(h, H, Positive(w(v, h))), Integrable(marginal(v))]


@lemma(
    "A ratio of the marginal is the posterior mean of that of the joint",
    Eq(marginal(v_1) / marginal(v), Mean(posterior, w(v_1, h) / w(v, h), h, H)),
    given=[_has_posterior, Integrable(marginal(v_1))],
)
def ratio(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="multiply and divide by w(v, h)").qed()


@lemma(
    "The score of the marginal is the posterior mean of that of the joint",
    Eq(Deriv(log(marginal(v)), v), Mean(posterior, Deriv(log(w(v, h)), v), h, H)),
    given=[_has_posterior, Dominated(Deriv(marginal(v), v))],
)
def score(s: Scope) -> Theorem:
    under_integral(s, Deriv(marginal(v), v))
    return (
        s.calc(s.goal.lhs)
        .eq(Int(Deriv(w(v, h), v), h, H) / marginal(v), why="differentiate under the integral")
        .eq(s.goal.rhs, why="multiply and divide by w(v, h)")
        .qed()
    )
