"""Hypotheses as a reader would state them: "p is a density on X" for its sign and its mass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ..tactics.notation import everywhere, iterated
from ..terms import (
    Binder,
    Delta,
    Dominated,
    Eq,
    ForAll,
    In,
    Int,
    Integrable,
    Lim,
    Named,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    SideCondition,
    Smooth,
    Splits,
    unfold,
)
from ..terms.printing import bracketed, lead_in, rebuilt, text, text_name, visible
from .blocks import Paragraph, Part

Frames = tuple[tuple[sp.Symbol, sp.Basic], ...]  # variables with their spaces
Clause = tuple[Part, tuple[Part, ...], tuple[Part, ...]]  # a subject, and what is said of one and of several
_REPEATED = 60  # characters of a term that may stand on both sides of an equation


@dataclass(frozen=True)
class Mass:
    """The hypothesis that ``term`` integrates to 1 ``over`` some variables, for all values of those ``given``."""

    term: sp.Basic
    given: Frames
    over: Frames

    def everywhere(self, sign: type[SideCondition]) -> Proposition:
        return everywhere(sign(self.term), *sp.flatten((*self.given, *self.over), 1))


def peeled(term: sp.Basic, kind: type[Binder]) -> tuple[sp.Basic, Frames]:
    binders = []
    while isinstance(term, kind):
        binders.append((term.var, term.space))
        term = term.body
    return term, tuple(binders)


def mass_of(statement: Proposition) -> Mass | None:
    body, given = peeled(statement, ForAll)
    if not (isinstance(body, Eq) and isinstance(body.lhs, Int) and body.rhs == 1):
        return None
    term, over = peeled(body.lhs, Int)
    return Mass(term, given, over)


def only_lowers_an_index(named: Named) -> bool:
    """Whether it is T_j(x) for T(j, x): the function's own letter, and each of its arguments once."""
    call = named.body
    if not (isinstance(call, AppliedUndef) and len(call.args) == len(named.shown) == len(set(named.shown))):
        return False
    letter, _, index = named.text_template.partition("_")
    is_same = letter.casefold() == text_name(call.name).casefold() and index.lstrip("{[").startswith("#")
    return is_same and set(call.args) == set(named.shown)


def guarded_divisor(term: sp.Basic) -> Named | None:
    """Notation for m + 1[m = 0], which stands where a mass m that may be 0 divides."""
    for part in term.args if term.is_Add else ():
        if isinstance(part, Delta) and part.args == (term - part, 0):
            return Named(r"\left[#1\right]_{1}", "[#1]₁", term, part.args[0])
    return None


def said_once(statement: sp.Basic) -> sp.Basic:
    """An equation between two limits of one long term, with that term on its left side only."""
    if not (isinstance(statement, Eq) and all(isinstance(side, Lim) for side in statement.args)):
        return statement
    left, right = statement.args
    if (left.body, left.var) != (right.body, right.var) or len(text(left.body)) <= _REPEATED:
        return statement
    same = Named(r"\,(\text{the same})", "(the same)", right.body)
    return Eq(left, Lim(same, right.var, right.direction, right.point))


class ConditionalNotation:
    """Shows T(y, x) as T(y|x), once a hypothesis has said that it is a density in y.

    Likewise it shows T(j, x) as T_j(x), once some notation has.
    """

    def __init__(self, hypotheses: Iterable[Proposition] = ()) -> None:
        self._conditionals: dict[tuple[type, int], sp.FunctionClass] = {}
        self._indexed: dict[tuple[type, int], Named] = {}
        self.knows_guarded_divisors = False
        self.learn(hypotheses)

    def learn_indices(self, terms: Iterable[sp.Basic]) -> None:
        for named in sp.postorder_traversal(sp.Tuple(*terms)):
            if isinstance(named, Named) and only_lowers_an_index(named):
                self._indexed[type(named.body), len(named.shown)] = named

    def learn(self, hypotheses: Iterable[Proposition]) -> None:
        for mass in filter(None, map(mass_of, hypotheses)):
            call, count = mass.term, len(mass.over)
            if isinstance(call, AppliedUndef) and not hasattr(call, "given") and len(bracketed(call)) > count:
                key = call.func, len(call.args)
                if set(call.args[:count]) == {var for var, _ in mass.over}:
                    self._conditionals[key] = sp.Function(call.name, real=True, given=len(call.args) - count)

    def __call__(self, term: sp.Basic) -> sp.Basic:
        if isinstance(term, Named) and only_lowers_an_index(term):
            return term.func(*term.args[:3], *map(self, term.shown))
        if self.knows_guarded_divisors and (divisor := guarded_divisor(term)):
            return Named(*divisor.args[:3], self(divisor.shown[0]))
        parts = tuple(map(self, term.args))
        if known := self._indexed.get((type(term), len(parts))):
            shown = (parts[known.body.args.index(part)] for part in known.shown)
            return Named(*known.args[:2], term.func(*parts), *shown)
        if conditional := self._conditionals.get((type(term), len(parts))):
            return conditional(*parts)
        return said_once(term if parts == term.args else rebuilt(term, parts))


def _joined(parts: list[Part], between: str = ", ", last: str = " and ") -> list[Part]:
    gaps = [*[between] * (len(parts) - 2), last, ""][-len(parts) :]
    return [piece for part, gap in zip(parts, gaps, strict=True) for piece in (part, gap)]


def _density(mass: Mass, is_positive: bool) -> Clause:
    kind = "positive " * is_positive
    if not any(var in visible(space) for var, _ in mass.over for _, space in mass.over):
        subject = Named("#1", "#1", iterated(mass.term, *sp.flatten(mass.over, 1)), mass.term)  # hides the variables
        place = [" on ", *_joined([space for _, space in mass.over], " × ", " × ")]
    else:
        subject, place = mass.term, [" in ", *_ranges(mass.over)]
    if mass.given:
        place += [", for each ", *_ranges(mass.given)]
    return subject, (f" is a {kind}density", *place), (f" are {kind}densities", *place)


def _ranges(binders: Frames) -> list[Part]:
    return _joined([In(var, space) for var, space in binders])


def _densities(statements: list[Proposition]) -> dict[Proposition, tuple[Mass, list[type[SideCondition]]]]:
    """Each total mass of 1 whose term is also said to have a sign."""
    return {
        statement: (mass, signs)
        for statement in statements
        if (mass := mass_of(statement))
        and (signs := [sign for sign in (Positive, NonNegative) if mass.everywhere(sign) in statements])
    }


def _clauses(statements: list[Proposition]) -> Iterator[Clause]:
    densities = _densities(statements)
    absorbed = {mass.everywhere(sign) for mass, signs in densities.values() for sign in signs}
    absorbed |= {NonNegative(one.term) for one in statements if isinstance(one, Positive)}
    for statement in statements:
        if statement in densities:
            yield _density(densities[statement][0], Positive in densities[statement][1])
        elif statement not in absorbed:
            body, outer = statement, None
            ranges: list[Part] = []
            while isinstance(body, Quantifier):
                ranges += [lead_in(body, outer), In(body.var, body.space)]
                body, outer = body.body, body
            verbs = _VERBS.get(type(body))
            subject, (one, many) = (body.term, verbs) if verbs else (body, ("", ""))
            yield subject, (one, *ranges), (many, *ranges)


_VERBS = {
    Integrable: (" is finite", " are finite"),
    Smooth: (" exists", " exist"),
    Dominated: (" can be taken under the integral (by domination)",) * 2,
}


def grouped(hypotheses: Iterable[Proposition]) -> list[Paragraph]:
    """One line for each group of hypotheses that say the same of several things. Nothing is left out."""
    groups: dict[tuple[tuple[Part, ...], tuple[Part, ...], Part | None], list[Part]] = {}
    for subject, one, many in _clauses(list(dict.fromkeys(hypotheses))):
        stands_alone = isinstance(subject, Proposition) and not isinstance(subject, SideCondition | In)
        groups.setdefault((one, many, subject if stands_alone else None), []).append(subject)
    return [
        Paragraph(*_joined(subjects), *(one if len(subjects) == 1 else many))
        for (one, many, _), subjects in groups.items()
    ]


_ROUTINE = {
    Integrable: "finite integrals",
    Smooth: "derivatives or limits that exist",
    Dominated: "differentiation under the integral",
}
_SETTING = {In: "ranges", NonNegative: "signs", Positive: "signs", NonZero: "divisors", Splits: "how spaces split"}


def kind_of(statement: Proposition) -> type:
    return type(peeled(statement, Quantifier)[0])


def is_routine(statement: Proposition) -> bool:
    return kind_of(statement) in _ROUTINE


def foldable(statements: list[Proposition]) -> list[Proposition]:
    """Those that a page may fold away. What is a density, that a function is positive, and any premise stay in view."""
    densities = _densities(statements).values()
    kept = {mass.everywhere(sign) for mass, signs in densities for sign in signs}
    kept |= {one for one in statements if kind_of(one) is Positive and one.has(AppliedUndef)}
    return [one for one in statements if kind_of(one) in _ROUTINE | _SETTING and one not in kept]


def plain_densities(statements: list[Proposition]) -> list[Proposition]:
    """Those that together say that something is a density, which need not be positive."""
    found = _densities(statements).items()
    return [one for total, (mass, signs) in found if Positive not in signs for one in (total, mass.everywhere(*signs))]


def in_brief(statements: list[Proposition]) -> str:
    """What the statements in a fold are about."""
    densities = plain_densities(statements)
    inner = [peeled(one, Quantifier)[0] for one in statements if one not in densities]
    topics = {topic: None for kind, topic in (_SETTING | _ROUTINE).items() if kind in map(type, inner)}
    words = ", ".join(["which functions are densities"] * bool(densities) + list(topics))
    integrals = [unfold(one.term) for one in inner if isinstance(one, Integrable)]
    are_sums = all(one.space.is_counting for one in sp.Tuple(*integrals).atoms(Int))
    return words.replace("finite integrals", "finite sums") if are_sums else words
