"""What some true propositions show at once, and the signs that a term may then have, provided that it has a value."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache, cached_property, reduce

from .algebra import NormalForms, Signs, written
from .functions import ODD, conditions
from .limits import remembered, spend
from .terms import BINDERS, Term, make, put

Notes = dict[tuple[str, Term], None]  # a set that keeps its order. A tag is a sign, "valued" or "true".
ANY, PLUS = frozenset({-1, 0, 1}), frozenset({1})
SIGNS = {"positive": PLUS, "nonnegative": ANY - {-1}, "nonzero": ANY - {0}, "zero": ANY & {0}}
RELATIONS = {"gt": "positive", "ge": "nonnegative", "eq": "zero"}
LITERAL, NORMAL, LINEAR = range(3)  # how hard to look: as written, by normal forms, or less a multiple of a fact


def comparison(fact: Term) -> tuple[str, Term] | None:
    """A comparison as the sign of one term."""
    if fact.kind in RELATIONS:
        return RELATIONS[fact.kind], fact.parts[0] - fact.parts[1]
    return (fact.kind, fact.parts[0]) if fact.kind in SIGNS else None


def bounds(term: Term, space: Term) -> list[Term]:
    """That a term is within each finite end of an interval or range."""
    (lo, hi), kind = space.of("between", "steps"), "nonnegative" if space.counts else "positive"
    return [make(kind, a - b) for a, b in ((term, lo), (hi, term)) if not a.infinite and not b.infinite]


def merged(notes: Notes, *others: Notes) -> Notes:
    spend(sum(map(len, others)) // 16 + len(others) // 4)
    return reduce(dict.__ior__, others, notes)


@remembered
def noted(fact: Term) -> Notes:
    kind, parts = fact.kind, fact.parts
    within = bounds(*parts) if kind == "in" and parts[1].kind in ("between", "steps") else []
    valued = parts[1:] if kind in BINDERS else parts[:-1] if kind in ("splits", "dominated", "never_zero") else parts
    return merged({comparison(fact) or ("true", fact): None}, *map(noted, within), *(_values(t, True) for t in valued))


@remembered
def _values(term: Term, firm: bool) -> Notes:
    """What follows if a term has a value or, unless `firm`, is a log 0 that a factor further out absorbs."""
    kind, parts, firm = term.kind, term.parts, firm or not term.absorbable
    if term.total:
        return {}
    necessary = conditions(term) if kind == "tan" or (kind == "power" and parts[1].kind == "number") else []
    necessary = [parts[0] > 0 if firm else parts[0] >= 0] if kind == "log" else necessary
    passed = firm and (kind != "product" or (len(parts) == 2 and parts[0].value != 0))
    below = [_values(t, passed or (kind, n) == ("power", 1)) for n, t in enumerate(parts) if n or kind not in BINDERS]
    return merged({("valued", term): None} if firm else {}, *map(noted, necessary), *below)


@cache
def _times(left: Signs, right: Signs) -> Signs:
    return frozenset(a * b for a in left for b in right) | ((left | right) & {0})


@cache
def _plus(left: Signs, right: Signs) -> Signs:
    return frozenset(sign for a in left for b in right for sign in (ANY if a * b < 0 else [a or b]))


@remembered
def plain() -> NormalForms:
    """The normal forms that rest on declarations alone, and so hold under binders too."""
    return NormalForms(SignFacts(()).signs)


class SignFacts:
    def __init__(self, propositions: Iterable[Term], effort: int = LITERAL) -> None:
        self.propositions, self.effort, self.verdicts = dict.fromkeys(propositions), effort, dict[Term, bool]()
        self.found, self.table = dict[Term, Signs](), dict[Term, Signs]()  # the table is by normal form
        spend(1 + len(self.propositions) // 8)

    @cached_property
    def notes(self) -> Notes:
        return merged({}, *map(noted, self.propositions))

    def tagged(self, *tags: str) -> list[tuple[str, Term]]:
        spend(1 + len(self.notes) // 16)
        return [note for note in self.notes if note[0] in tags]

    def signs(self, term: Term) -> Signs:
        if term not in self.found:
            spend(2 + len(term.parts))
            signs = self._by_form(term).intersection(*[SIGNS[tag] for tag in SIGNS if (tag, term) in self.notes])
            for tag, known in self.tagged(*SIGNS) if term.kind == "product" and len(signs) > 1 else ():
                spend(len(term.parts) * len(known.parts) // 8)  # a fact may be about some of the factors
                rest = [part for part in term.parts if part not in known.parts] if known.kind == "product" else []
                if rest and len(rest) + len(known.parts) == len(term.parts) and make("product", known, *rest) is term:
                    signs &= _times(SIGNS[tag], self.signs(make("product", *rest)))
            self.found[term] = signs = self._by_normal_form(term, signs) if self.effort and len(signs) > 1 else signs
        return self.found[term]

    def _by_form(self, term: Term) -> Signs:
        kind, parts = term.kind, term.parts
        if kind in ("number", "symbol"):
            marks = term.declared[1] if term.name else "-0+"[(term.value >= 0) + (term.value > 0)]
            return frozenset("-0+".index(mark) - 1 for mark in marks)
        if kind in ("sum", "product"):
            return reduce(_plus if kind == "sum" else _times, map(self.signs, parts))
        if kind == "abs" or kind in ODD or (kind == "power" and parts[1].value):
            base = self.signs(parts[0]) - ({0} if kind == "power" and parts[1].value < 0 else set())
            return base if kind in ODD or (kind == "power" and parts[1].value % 2 == 1) else frozenset(map(abs, base))
        if kind == "power":
            return (self.signs(parts[0]) | PLUS) - ({-1} if self.integer(parts[1] / 2) else set())
        if kind == "log" or (kind == "ln" and self.signs(parts[0]) <= PLUS):
            return self.signs(parts[0] - 1)
        if kind in ("gamma", "factorial", "besselk") or (kind == "besseli" and -1 not in self.signs(parts[0])):
            return PLUS if self.signs(parts[-1] + int(kind == "factorial")) <= PLUS else ANY
        return PLUS if kind in ("constant", "exp", "cosh", "erfc") else PLUS | {0} if kind == "delta" else ANY

    def _by_normal_form(self, term: Term, signs: Signs) -> Signs:
        if not self.table:
            self.table[make("sum", 1)] = PLUS
            facts = {(tag, form): 0 for tag, known in self.tagged(*SIGNS) for form in (known, plain().key(known))}
            for tag, known in [*facts, *(fact for fact in facts if fact[1].kind == "product")]:
                self._learn(known, SIGNS[tag])  # a product twice, since a later fact may settle one of its factors
        self.found[term], normal = signs, plain().key(term)  # so that the search below ends
        if ratio := normal.coefficient:
            signs &= _times(self.table.get(normal / ratio, ANY), self.signs(make("sum", ratio)))
        for tag, known in self.tagged(*SIGNS) if self.effort == LINEAR else ():
            mine, theirs = plain().expanded(term), plain().expanded(known)
            if shared := max((powers for powers in mine if powers in theirs), default=()):
                times = make("sum", Fraction(mine[shared], theirs[shared]))
                rest = SignFacts(self.propositions, NORMAL).signs(term - known * times)
                signs &= _plus(_times(SIGNS[tag], self.signs(times)), rest)
        return signs & self.signs(normal)

    def _learn(self, term: Term, signs: Signs) -> None:
        """Record the signs of a term that has a value, and what they show of its factors and bases."""
        spend(2 + len(term.parts) ** 2 // 4)
        if ratio := (normal := plain().key(term)).coefficient:
            scaled = _times(signs, self.signs(make("sum", ratio)))
            self.table[normal / ratio] = self.table.get(normal / ratio, ANY) & scaled
        if term.kind == "product" and not (term.absorbable and 0 in signs):
            each = [self.signs(part) for part in term.parts]
            for n, part in enumerate(term.parts):
                others = reduce(_times, each[:n] + each[n + 1 :])
                self._learn(part, frozenset(s for s in ANY if _times(ANY & {s}, others) & signs))
        elif term.kind == "abs" or (term.kind == "power" and term.parts[1].value):
            odd = term.kind == "power" and term.parts[1].value % 2 == 1
            self._learn(term.parts[0], signs if odd else _times(signs, ANY - {0}))
        self.found = {}

    def integer(self, term: Term) -> bool:
        """By its form, once it is multiplied out with 2k for each even symbol and 2k + 1 for each odd one."""
        members = {t.parts[0]: 0 for _, t in self.tagged("true") if t.kind == "in" and t.parts[1].kind == "steps"}

        def whole(t: Term) -> bool:
            spend(1)
            if t.kind == "power" and -1 in self.signs(t.parts[1]) and t.parts[0].value != -1:
                return t in members
            closed = t.kind in ("sum", "product", "power", "abs", "factorial", "binomial") and all(map(whole, t.parts))
            return closed or t.whole or t.kind == "floor" or t.declared[0] != "real" or t in members

        for other in [] if whole(term) else [term, *(term - member for member in members)]:
            for symbol in dict.fromkeys(part for part in other.walk() if part.declared[0] in ("even", "odd")):
                other = put(other, symbol, make("floor", symbol / 2) * 2 + int(symbol.declared[0] == "odd"))
            if whole(written(plain().expanded(other))):
                return True
        return whole(term)
