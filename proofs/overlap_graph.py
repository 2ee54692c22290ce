"""When a kernel on N states loses nothing. Its overlap graph joins two states if some output can come from both.

Here q may have zeros, where p must be 0 too; the term of such a state, or of an output that q misses, is 0 log(0/1).
"""

from sympy import Expr, S, log

from mkc_symbolic.prove import (
    KL,
    Delta,
    Eq,
    ForAll,
    Ge,
    In,
    Indices,
    Int,
    Lemma,
    NonNegative,
    Positive,
    Proposition,
    Scope,
    Theorem,
    everywhere,
    functions,
    lemma,
    markov_kernel,
    no_delta,
    notation,
    or_one,
    rules,
    sizes,
    unfold,
    vanishes,
    variables,
)
from mkc_symbolic.theory import conditioning

from . import components
from .components import are_equal, crossed, data, in_graph, is_level, model, p, q, within_support
from .paths import States, is_a_path, on_each_pair, route, x, z

y, a, b = variables("y a b")
T, w = functions("T w")
(M,) = sizes("M")
Outputs = Indices(M)

# One output, which the state x reaches with probability w(x).
P, Q = (Int(w(x) * f(x), x, States) for f in (p, q))
joint, term = Int(w(x) * p(x) * log(p(x) / or_one(q(x))), x, States), P * log(P / or_one(Q))
one_output = [data[0], model[0], ForAll(x, States, NonNegative(w(x)))]
sources_are_level = is_level(lambda x, z: w(x) * w(z))

# The lemmas of ``conditioning`` want a positive model, so its zeros go into the weight.
_kept = w(x) * q(x) / or_one(q(x))
_slots = {conditioning.X: States, conditioning.w(x): _kept, conditioning.f(x): p(x), conditioning.g(x): or_one(q(x))}
_P = Int(_kept * p(x), x, States)
_joint = Int(_kept * p(x) * log(p(x) / or_one(q(x))), x, States)
_term = _P * log(_P / or_one(Q))
_proportional = Eq(_kept * p(x) * Q, w(x) * q(x) * _P)


def summed(point: Scope, level: Theorem, weight: Expr) -> Theorem:
    """Sum, over the variable of ``point``, the equation that an edge of this weight does not change p/q."""
    return point.both_sides(point.have(Eq(weight * p(x) * q(z), weight * p(z) * q(x)), by=(1, level)))


def _same_sums(s: Scope) -> list[Theorem]:
    """That changes neither the weight of the data at a state, nor the two sums that hold it."""
    point = s.every(x, States)
    same = point.have(Eq(_kept * p(x), w(x) * p(x)), by=(-w(x) / or_one(q(x)), within_support.body))
    some, none, terms = point.given(Positive(p(x))), point.given(Eq(p(x), 0)), Eq(_joint.body, joint.body)
    each = point.cases(p(x), some.have(terms, by=(log(p(x) / or_one(q(x))), same)), none.have(terms, by=Eq(p(x), 0)))
    return [point.both_sides(same), point.both_sides(each)]


@lemma("The log-sum inequality, with zeros", Ge(joint, term), one_output, premises=within_support)
def _log_sum(s: Scope) -> Theorem:
    return s.accept(rules.algebra(s.goal, [(1, s.use(conditioning.log_sum, _slots))], _same_sums(s)))


@lemma("Its equality case", sources_are_level, one_output, premises=[within_support, Eq(joint, term)])
def _tight_only_if(s: Scope) -> Theorem:
    s.accept(rules.algebra(Eq(_joint, _term), [(1, s.fact(Eq(joint, term)))], _same_sums(s)))
    s.use(conditioning.log_sum_is_tight_only_if, _slots)
    point, reached, missed = s.every(x, States), s.given(Positive(Q)), s.given(Eq(Q, 0))
    by = [(1, _proportional), (Q * w(x) / or_one(q(x)), within_support.body)]
    proportional = point.close(point.have(Eq(w(x) * p(x) * Q, w(x) * q(x) * _P), by=by)).conclusion
    nothing = vanishes(missed, Q.body, x, States).conclusion

    def on_pairs(case: Scope, known: Proposition, at_x: Expr, at_z: Expr) -> Theorem:
        first = case.every(x, States)
        pair = first.every(z, States)
        by = [(at_x, pair.fact(known.at(x))), (at_z, pair.fact(known.at(z)))]
        return first.close(pair.close(pair.have(sources_are_level.body.body, by=by)))

    if_reached = on_pairs(reached, proportional, w(z) * q(z) / Q, -w(x) * q(x) / Q)
    return s.cases(Q, if_reached, on_pairs(missed, nothing, -w(z) * p(z), w(x) * p(x)))


@lemma("The converse", Eq(joint, term), one_output, premises=[within_support, sources_are_level])
def _tight_if(s: Scope) -> Theorem:
    sums, point = _same_sums(s), s.every(x, States)
    pair = point.every(z, States)
    total = summed(pair, pair.fact(sources_are_level, x, z), w(x) * w(z))
    by = [(1, total), (-Q * w(x) / or_one(q(x)), within_support.body), (-w(x) * q(x), sums[0])]
    point.close(point.have(_proportional, by=by))
    return s.accept(rules.algebra(s.goal, [(1, s.use(conditioning.log_sum_is_tight_if, _slots))], sums))


# All outputs.
pT = notation(r"\Phi_T^c\{p\}(#1)", "Φ_T^c{p}(#1)", lambda y: Int(T(y, x) * p(x), x, States))(y)
qT = notation(r"\Phi_T^c\{q\}(#1)", "Φ_T^c{q}(#1)", lambda y: Int(T(y, x) * q(x), x, States))(y)
overlap = notation("O(#1, #2)", "O(#1, #2)", lambda x, z: Int(T(y, x) * T(y, z), y, Outputs))
before, after = KL(p(x), or_one(q(x)), x, States), KL(pT, or_one(qT), y, Outputs)
is_kernel = markov_kernel(T(y, x), x, States, y, Outputs)
setting = [data, model, is_kernel]
nothing_lost = Eq(before, after)
each_output_is_level = ForAll(y, Outputs, is_level(lambda x, z: T(y, x) * T(y, z)))
_joint_at, _term_at = Int(T(y, x) * before.body.body, x, States), unfold(after).body


def _at_output(s: Scope, general: Lemma) -> tuple[Scope, Theorem]:
    output = s.every(y, Outputs)
    return output, output.use(general, {w(x): T(y, x)})


def _output_first(s: Scope) -> Theorem:
    swapped = s.swap(Int(before.body.body * Int(T(y, x), y, Outputs), x, States))
    return s.have(Eq(before, Int(_joint_at, y, Outputs)), by=(1, swapped))


@lemma("Data processing, with zeros", Ge(before, after), setting, premises=within_support)
def contracts(s: Scope) -> Theorem:
    output, bound = _at_output(s, _log_sum)
    return s.have(s.goal, by=[(1, _output_first(s)), (1, output.integrate(bound))])


@lemma("Each output's sources share one ratio", each_output_is_level, setting, [within_support, nothing_lost])
def level_at_each_output(s: Scope) -> Theorem:
    output, bound = _at_output(s, _log_sum)
    output.close(output.have(NonNegative(_joint_at - _term_at), by=(1, bound)))
    vanishes(s, _joint_at - _term_at, y, Outputs, by=[(-1, _output_first(s)), (1, nothing_lost)])
    output.have(Eq(_joint_at, _term_at), by=(1, Eq(_joint_at - _term_at, 0)))
    return output.close(output.use(_tight_only_if, {w(x): T(y, x)}))


def each_term_is_zero(pair: Scope, total: Theorem, weight: Expr, index: Expr, factor: Expr) -> Theorem:
    """If a factor times a sum of nonnegative weights is 0, so is it times each. The sum is over ``index``."""
    (space,) = {one.space for one in total.conclusion.lhs.atoms(Int)}
    vanishes(pair, weight * factor**2, index, space, by=(factor, total))
    one = pair.every(index, space)
    square = one.have(Eq((weight * factor) ** 2, 0), by=(weight, Eq(weight * factor**2, 0)))
    return one.close(one.accept(rules.square_root(weight * factor, square)))


def index_first(s: Scope, first: Scope, pair: Scope, each: Theorem) -> Theorem:
    """Close a pair of states around a statement about each index, and bring the index to the front."""
    return s.accept(rules.exchange(first.close(first.accept(rules.exchange(pair.close(each))))))


@lemma(
    "If nothing is lost, no edge of the overlap graph changes p/q",
    is_level(overlap),
    setting,
    premises=[within_support, nothing_lost],
)
def level_if_lossless(s: Scope) -> Theorem:
    why = "the equality case of the log-sum inequality, at each output"
    s.accept(s.use(level_at_each_output), why=why, shown=each_output_is_level)
    first = s.every(x, States)
    pair = first.every(z, States)
    output = pair.every(y, Outputs)
    total = summed(output, output.fact(each_output_is_level, y, x, z), T(y, x) * T(y, z))
    return first.close(pair.close(pair.have(s.goal.body.body, by=(1, total), why="sum over the outputs")))


@lemma("If no edge changes p/q, nothing is lost", nothing_lost, setting, premises=[within_support, is_level(overlap)])
def lossless_if_level(s: Scope) -> Theorem:
    first = s.every(x, States)
    pair = first.every(z, States)
    each = each_term_is_zero(pair, pair.fact(is_level(overlap), x, z), T(y, x) * T(y, z), y, crossed(x, z))
    s.accept(index_first(s, first, pair, each), why="no term of the overlap is negative", shown=each_output_is_level)
    output, tight = _at_output(s, _tight_if)
    by = [(1, _output_first(s)), (1, output.both_sides(tight))]
    return s.calc(before).eq(after, by=by, why="the log-sum inequality is tight at each output").qed()


def _no_edge_changes_it(s: Scope) -> None:
    s.accept(s.use(level_if_lossless), why="nothing is lost", shown=is_level(overlap))


@lemma(
    "If nothing is lost, p/q is the same at both ends of any path in the support of q",
    components.same_ratio_at_ends,
    [setting, is_a_path(route, components.on_support(overlap))],
    premises=[within_support, nothing_lost],
)
def constant_on_components(s: Scope) -> Theorem:
    _no_edge_changes_it(s)
    return s.accept(in_graph(s, components.constant_on_components, overlap), why="go along the path", shown=s.goal)


@lemma(
    "A kernel is strict at q if its overlap graph is connected on the support of q",
    are_equal,
    setting,
    premises=[within_support, components.is_connected(overlap), nothing_lost],
)
def connected_is_strict(s: Scope) -> Theorem:
    _no_edge_changes_it(s)
    equal = in_graph(s, components.connected_forces_equality, overlap)
    return s.accept(equal, why="so p/q is constant, and both laws have mass 1")


@lemma(
    "Otherwise it loses nothing of q given a part S that no edge leaves",
    nothing_lost,
    [model, is_kernel],
    premises=[components.is_given_a_part(), components.no_edge_leaves(overlap)],
)
def disconnected_is_not(s: Scope) -> Theorem:
    components.part_is_unseen(s, overlap)
    return s.accept(s.use(lossless_if_level), why="so nothing is lost", shown=nothing_lost)


@lemma(
    "A kernel is strict on all pairs if its overlap graph is complete",
    are_equal,
    [setting, everywhere(Positive(overlap(x, z)), x, States, z, States)],
    premises=[within_support, nothing_lost],
)
def complete_is_strict(s: Scope) -> Theorem:
    _no_edge_changes_it(s)
    point = s.every(x, States)
    pair = point.every(z, States)
    same = pair.have(Eq(crossed(x, z), 0), by=(1 / overlap(x, z), pair.fact(is_level(overlap), x, z)), why="divide")
    return point.close(point.have(are_equal.body, by=(1, pair.integrate(same)), why="sum over z"))


two_states = [In(a, States), In(b, States), Eq(Delta(a, b), 0)]
on_one = ForAll(x, States, Eq(p(x), Delta(x, a)))
on_both = ForAll(x, States, Eq(q(x), (Delta(x, a) + Delta(x, b)) / 2))


@lemma(
    "Otherwise it loses nothing between one state, and an even mix of it with one that it does not overlap",
    nothing_lost,
    is_kernel,
    premises=[two_states, Eq(overlap(a, b), 0), on_one, on_both],
)
def incomplete_is_not(s: Scope) -> Theorem:
    first = s.every(x, States)
    for statement in *data, *model:
        s.have(statement, by=[on_one, on_both])
    at_a, elsewhere = first.given(Positive(Delta(x, a))), first.given(Eq(Delta(x, a), 0))
    at_a.have(Positive(q(x)), by=on_both)
    inside = at_a.have(within_support.body, by=at_a.accept(no_delta(q(x))))
    first.close(first.cases(Delta(x, a), inside, elsewhere.have(within_support.body, by=[on_one, Eq(Delta(x, a), 0)])))
    edge = unfold(Delta(x, a) * Delta(z, b) * overlap(x, z))
    vanishes(s, Int(edge, z, States), x, States, by=Eq(overlap(a, b), 0))
    first.close(vanishes(first, edge, z, States))
    pair = first.every(z, States)
    both_ways = [(sign / 2, pair.fact(on_each_pair(edge), *ends)) for sign, ends in ((S.One, (x, z)), (-S.One, (z, x)))]
    level = pair.have(is_level(overlap).body.body, by=[*both_ways, on_one, on_both], why="a and b are not joined")
    first.close(pair.close(level))
    return s.accept(s.use(lossless_if_level), why="so nothing is lost", shown=nothing_lost)
