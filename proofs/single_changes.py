"""The mean contraction over single sites, on a finite space, when the model has zeros too.

Number the states from 1 to N, and let ``others(i, x)`` be a number for what is left of x without coordinate i. Two
states are joined if they differ in at most one coordinate: that is, if for some i they leave the same.
"""

from sympy import Expr

from mkc_symbolic.prove import (
    KL,
    Delta,
    Eq,
    In,
    Indices,
    Int,
    Lemma,
    NonNegative,
    Scope,
    Theorem,
    everywhere,
    functions,
    lemma,
    notation,
    or_one,
    unfold,
    vanishes,
)

from . import components, overlap_graph
from .blocks import i
from .components import are_equal, crossed, data, in_graph, is_level, model, p, q, within_support
from .gaussian_noise import d
from .instances import Function
from .overlap_graph import Outputs, T, before, each_term_is_zero, index_first, summed, y
from .paths import States, is_a_path, route, x, z

others = notation(r"{#2}_{\setminus #1}", "#2_∖#1", *functions("others"))
Sites = Indices(d)


def _marginal(f: Function) -> Expr:
    total = Int(Delta(y, others(i, x)) * f(x), x, States)
    return notation(rf"{f}_{{\setminus i}}(#1)", f"{f}_∖i(#1)", lambda _: total)(y)


def _leave_the_same(x: Expr, z: Expr) -> Expr:
    return Delta(others(i, x), others(i, z))


after = KL(_marginal(p), or_one(_marginal(q)), y, Outputs)
no_contraction = Eq(before - Int(after, i, Sites) / d, 0)
adjacent = notation("E(#1, #2)", "E(#1, #2)", lambda x, z: Int(_leave_the_same(x, z), i, Sites))
is_numbered = everywhere(In(others(i, x), Outputs), i, Sites, x, States)
setting = [data, model, is_numbered]


def _forgetting(site: Scope, general: Lemma) -> Theorem:
    """A lemma about a kernel, for the one that forgets coordinate i."""
    return site.use(general, {T(y, x): Delta(y, others(i, x))})


def _on_pairs(site: Scope, new: Function, old: Function) -> Theorem:
    """That no edge changes p/q, with the weights written in another way."""
    first = site.every(x, States)
    pair = first.every(z, States)
    return first.close(pair.close(pair.have(is_level(new).body.body, by=(1, pair.fact(is_level(old), x, z)))))


def _overlap(x: Expr, z: Expr) -> Expr:
    return Int(Delta(y, others(i, x)) * Delta(y, others(i, z)), y, Outputs)


@lemma(
    "At zero contraction, no change of one coordinate changes p/q",
    is_level(adjacent),
    setting,
    premises=[within_support, no_contraction],
)
def level_if_zero(s: Scope) -> Theorem:
    site = s.every(i, Sites)
    bound = _forgetting(site, overlap_graph.contracts)
    site.close(site.have(NonNegative(before - after), by=(1, bound), why="each site contracts"))
    vanishes(s, before - after, i, Sites, by=(d, no_contraction))
    site.have(Eq(before, after), by=(1, Eq(before - after, 0)), why="so each term is 0")
    _forgetting(site, overlap_graph.level_if_lossless)
    each = site.close(_on_pairs(site, _leave_the_same, _overlap)).conclusion
    first = s.every(x, States)
    pair = first.every(z, States)
    site = pair.every(i, Sites)
    total = summed(site, site.fact(each, i, x, z), _leave_the_same(x, z))
    why = "the overlap criterion of Lemma 1, summed over i"
    return first.close(pair.close(pair.have(s.goal.body.body, by=(1, total), why=why)))


@lemma(
    "If no such change does, the contraction is zero",
    no_contraction,
    setting,
    premises=[within_support, is_level(adjacent)],
)
def zero_if_level(s: Scope) -> Theorem:
    first = s.every(x, States)
    pair = first.every(z, States)
    each = each_term_is_zero(pair, pair.fact(is_level(adjacent), x, z), unfold(_leave_the_same(x, z)), i, crossed(x, z))
    index_first(s, first, pair, each)
    site = s.every(i, Sites)
    _on_pairs(site, _overlap, _leave_the_same)
    equal = _forgetting(site, overlap_graph.lossless_if_level)
    site.accept(equal, why="the overlap criterion of Lemma 1", shown=Eq(before, after))
    return s.calc(s.goal.lhs).eq(0, by=(1 / d, site.both_sides(equal)), why="average over i").qed()


def _no_edge_changes_it(s: Scope) -> None:
    s.accept(s.use(level_if_zero), why="the contraction is zero", shown=is_level(adjacent))


@lemma(
    "At zero contraction, p/q is the same at both ends of any path of such changes in the support of q",
    components.same_ratio_at_ends,
    [setting, is_a_path(route, components.on_support(adjacent))],
    premises=[within_support, no_contraction],
)
def constant_on_components(s: Scope) -> Theorem:
    _no_edge_changes_it(s)
    return s.accept(in_graph(s, components.constant_on_components, adjacent), why="go along the path", shown=s.goal)


@lemma(
    "If such changes connect the support of q, zero contraction forces p = q",
    are_equal,
    setting,
    premises=[within_support, components.is_connected(adjacent), no_contraction],
)
def connected_is_strict(s: Scope) -> Theorem:
    _no_edge_changes_it(s)
    equal = in_graph(s, components.connected_forces_equality, adjacent)
    return s.accept(equal, why="so p/q is constant, and both laws have mass 1", shown=are_equal)


@lemma(
    "Otherwise the contraction is zero for q given a part S that no such change leaves",
    no_contraction,
    [model, is_numbered],
    premises=[components.is_given_a_part(), components.no_edge_leaves(adjacent)],
)
def disconnected_is_not(s: Scope) -> Theorem:
    components.part_is_unseen(s, adjacent)
    return s.accept(s.use(zero_if_level), why="so the contraction is zero", shown=no_contraction)
