"""Lemmas that only hand back what they were granted. Such a theorem is true, and shows nothing."""

from contextlib import suppress
from fractions import Fraction
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from ..analysis.relations import STATED
from ..errors import ProofError
from ..kernel import Theorem
from ..kernel import polynomials as poly
from ..kernel.arithmetic import COMPARISONS, sides
from ..kernel.expansion import Expansion, to_term
from ..kernel.integration import binders_in
from ..kernel.polynomials import UNIT, Polynomial, Powers
from ..tactics.lemma import Lemma
from ..tactics.normaliser import difference
from ..tactics.span import by_varying_part, combination, varies_with
from ..tactics.statements import is_mass
from ..tactics.textbook import names_in
from ..terms import Binder, Eq, Int, NonZero, Positive, Proposition, Quantifier, unfold, variable

# The rules that look inside no integral, derivative or limit.
_ARITHMETIC = {
    *("assume", "discharge", "generalize", "specialize", "instantiate", "vacuous", "exchange", "restrict", "cases"),
    *("algebra", "sign", "nonzero", "antisymmetry", "square_root", "log_bound", "log_tight", "absolute", "trichotomy"),
    *("defined", "defined_inside", "finite", "member", "bound", "whole", "either", "unequal", "enclosure"),
}


def _opened(statement: Proposition) -> tuple[tuple[sp.Basic, ...], Proposition]:
    """The spaces of its quantifiers, and its body, with one name for the variable at each depth."""
    spaces: list[sp.Basic] = []
    while isinstance(statement, Quantifier):
        spaces.append(statement.space)
        statement = statement.at(variable(f"∀{len(spaces)}"))
    return tuple(spaces), statement


def _is_unit_mass(statement: Proposition) -> bool:
    if not is_mass(statement):
        return False
    body = statement.lhs
    while isinstance(body, Int):
        body = body.body
    return isinstance(body, AppliedUndef)


class _Linear:
    """Terms as polynomials in the integrals of monomials. Convergence is ignored, as nothing is proved here."""

    def __init__(self, masses: set[sp.Expr], depth: int = 0) -> None:
        self._masses, self._depth = masses, depth
        self._whole: set[sp.Expr] = set()
        self.expand = Expansion(self._split)

    def _split(self, term: sp.Expr) -> sp.Expr | None:
        if term in self._masses:
            return sp.S.One
        if not isinstance(term, Int) or term in self._whole:
            return None
        var, terms = variable(f"∫{self._depth}"), []
        body = _Linear(self._masses, self._depth + 1).expand(term.at(var))
        for moving, constant in by_varying_part(body, partial(varies_with, var)).items():
            self._whole.add(integral := Int(to_term({moving: 1}, sp.log), var, term.space))
            terms.append(to_term(constant, sp.log) * integral)
        return None if sp.Add(*terms) == term else sp.Add(*terms)


def _ratio(goal: Polynomial, granted: Polynomial) -> tuple[Fraction, Powers] | None:
    """The monomial by which they differ, if there is one."""
    first, value = next(iter(granted.items()))
    for monomial, coefficient in goal.items():
        ratio = Fraction(coefficient) / value, poly.merged(monomial, ((one, -power) for one, power in first))
        if poly.is_zero(poly.total([goal, poly.times(poly.from_powers(ratio[1], -ratio[0]), granted)])):
            return ratio
    return None


def _is_rescaled(goal: Proposition, granted: Proposition, expand: Expansion) -> bool:
    wanted, given = difference(expand, goal), difference(expand, granted)
    if not (wanted and given and STATED[type(granted)] <= STATED[type(goal)] and (ratio := _ratio(wanted, given))):
        return False
    is_plain_sign = len(given) == 1 and not granted.has(Binder)  # that a product keeps it is worth a lemma
    return (ratio[0] > 0 or isinstance(goal, Eq | NonZero) or isinstance(granted, Eq)) and not (
        is_plain_sign and ratio[1]
    )


def _summands(goal: Proposition, granted: dict[Proposition, Proposition], expand: Expansion) -> list[Proposition]:
    """Those of which the goal is a sum, with numbers as weights and perhaps some slack."""
    kinds = Eq if isinstance(goal, Eq) else COMPARISONS
    usable: list[tuple[Proposition | None, Proposition]] = [] if kinds is Eq else [(None, Positive(1))]
    usable += [(one, body) for one, body in granted.items() if isinstance(body, kinds)]
    differences = [difference(expand, body) for _, body in usable]
    weights = combination(difference(expand, goal), differences, lambda _: True, lambda _: True) or {}
    signs = [(weight.get(UNIT, 0), usable[place][1]) for place, weight in weights.items()]
    if any(weight < 0 and not isinstance(body, Eq) for weight, body in signs):
        return []
    if 0 not in STATED[type(goal)] and all(0 in STATED[type(body)] for _, body in signs):
        return []
    return [one for place in weights if (one := usable[place][0]) is not None]


def _rules_of(theorem: Theorem) -> set[str]:
    seen, pending = {theorem}, [theorem]
    while pending:
        pending += (new := [one for one in pending.pop().premises if one not in seen])
        seen.update(new)
    return {one.rule for one in seen}


def restated(lemma: Lemma) -> list[Proposition]:
    """What was granted to a proved lemma and already says its statement; nothing, if the lemma has content."""
    theorem = lemma.prove().theorem
    spaces, goal = _opened(theorem.conclusion)
    used = {one: _opened(unfold(one)) for one in lemma.granted if unfold(one) in theorem.hypotheses}
    if same := [one for one, opened in used.items() if opened == (spaces, goal)]:
        return same
    masses = {body.lhs for _, body in used.values() if _is_unit_mass(body)}
    peers = {
        one: body
        for one, (over, body) in used.items()
        if isinstance(body, (*COMPARISONS, NonZero)) and not _is_unit_mass(body) and over in (spaces, ())
    }
    if not (peers and isinstance(goal, (*COMPARISONS, NonZero))):
        return []
    with suppress(ProofError):
        return _by_algebra(goal, peers, masses) or _by_arithmetic(goal, peers, theorem)
    return []


def _by_algebra(goal: Proposition, peers: dict[Proposition, Proposition], masses: set[sp.Expr]) -> list[Proposition]:
    linear, names = _Linear(masses).expand, names_in([goal])
    for one, body in peers.items():
        is_alike = not names.isdisjoint(names_in([body])) and body.has(Binder) == goal.has(Binder)
        if is_alike and (_is_rescaled(goal, body, linear) or _summands(goal, {one: body}, linear)):
            return [one]
    return _summands(goal, peers, Expansion({}.get)) if goal.has(Binder) else []


def _by_arithmetic(goal: Proposition, peers: dict[Proposition, Proposition], theorem: Theorem) -> list[Proposition]:
    """All of them, if one holds each integral of the statement and the proof never looks inside an integral."""
    wanted = binders_in(goal)
    covering = [one for one, body in peers.items() if wanted and wanted <= binders_in(body)]
    compound = [one for one in covering if sides(peers[one]) not in {(binder, sp.S.Zero) for binder in wanted}]
    return list(peers) if compound and _rules_of(theorem) <= _ARITHMETIC else []
