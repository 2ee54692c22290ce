"""A lemma as blocks: its setting, notation and statement, and the steps of its proof."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from math import inf

from sympy import Basic, Symbol, Tuple, postorder_traversal
from sympy.core.function import AppliedUndef

from ..tactics.argmin import SameArgmin
from ..tactics.divisors import or_one
from ..tactics.lemma import Lemma
from ..tactics.notation import is_standard
from ..tactics.scope import Calculation
from ..tactics.textbook import Textbook
from ..terms import Eq, Int, Named, Proposition, Quantifier, Relation, unfold, variable
from ..terms.printing import rebuilt, text
from .blocks import Block, Bullets, Folded, Formula, Paragraph, Part, Subject
from .hypotheses import (
    ConditionalNotation,
    foldable,
    grouped,
    guarded_divisor,
    in_brief,
    is_routine,
    only_lowers_an_index,
    peeled,
    plain_densities,
)
from .line_breaking import PAGE
from .writers import as_line

_BRIEF, _LONG = 100, 240  # characters of hypotheses: so many may be said again, and so many said once


def _specificity(named: Named) -> int:
    """A definition reads best at distinct plain variables."""
    return len(named.shown) - len({part for part in named.shown if part.is_Symbol})


def _follows(named: Named, known: Named) -> bool:
    """Whether the definition of ``known`` gives that of ``named``."""
    if len(known.shown) != len(named.shown):
        return False
    values = {unfold(old): unfold(new) for old, new in zip(known.shown, named.shown, strict=True)}
    return unfold(known).xreplace(values) == unfold(named)


def _is_alias(named: Named, terms: list[Basic]) -> bool:
    """Whether it only renames an arbitrary function or point, whose own name the reader never sees."""
    body = named.body
    if not (body.is_Symbol or isinstance(body, AppliedUndef)):
        return False
    hidden = {part.name for part in body.atoms(Symbol, AppliedUndef)}
    return bool(hidden - {name for term in terms for name in _names_shown(term)})


def _needs_no_definition(named: Named, terms: list[Basic]) -> bool:
    return is_standard(named) or only_lowers_an_index(named) or _is_alias(named, terms)


def _names_shown(term: Basic) -> set[str]:
    parts = term.shown if isinstance(term, Named) else term.args
    own = {term.name} if isinstance(term, Symbol | AppliedUndef) else set()
    if isinstance(term, Named) and not (term.body.is_Symbol or isinstance(term.body, AppliedUndef)):
        parts = (*parts, term.body)
    return own.union(*map(_names_shown, parts))


def _sole_reason(chain: Calculation, statement: Proposition | None) -> str:
    inner, _ = peeled(statement, Quantifier)
    if not chain.steps:
        return chain.why if chain.start in (statement, inner) else ""
    repeats = len(chain.steps) == 1 and isinstance(inner, Relation)
    return chain.steps[0].why if repeats and {chain.start, chain.steps[0].term} == set(inner.args) else ""


def _terms(chains: list[Calculation]) -> list[Basic]:
    return [term for chain in chains for term in (chain.start, *(step.term for step in chain.steps))]


def _is_raw(chain: Calculation) -> bool:
    """A fact as the kernel has it, with no notation left in it."""
    return not chain.steps and not chain.start.has(Named)


def _names_of_integrals(terms: list[Basic]) -> dict[Basic, Named]:
    """Notation by its meaning. Notation with two meanings is left out, since only one of them is defined."""
    found = {node: text(node) for term in terms for node in postorder_traversal(term) if isinstance(node, Named)}
    counts = Counter(found.values())
    return {unfold(node): node for node, name in found.items() if counts[name] == 1 and node.body.has(Int)}


def _refolded(term: Basic, names: dict[Basic, Named]) -> Basic:
    if term in names:
        return names[term]
    parts = tuple(_refolded(part, names) for part in term.args)
    return term if parts == term.args else rebuilt(term, parts)


def _is_general(named: Named) -> bool:
    return _specificity(named) == 0


def _length(lines: Iterable[Paragraph]) -> int:
    return sum(len(as_line(line)) for line in lines)


def _listed(lead: str, lines: list[Paragraph]) -> list[Block]:
    """A few short lines run on after their lead."""
    if _length(lines) > PAGE + 8 or len(lines) > 3:
        return [Paragraph(Subject(lead)), Bullets(lines)]
    parts = [part for line in lines for part in ("; ", *line.parts)][1:]
    return [Paragraph(Subject(lead), " ", *parts, ".")] if lines else []


class Reader:
    """What a reader has been told so far, so that notation is defined once, and a setting is not repeated at length."""

    def __init__(self) -> None:
        self._defined: dict[str, list[Named]] = {}
        self.shown = ConditionalNotation()
        self._told: set[Hashable] = set()
        self._stated: list[Basic] = []  # by the last lemma

    def aside(self) -> "Reader":
        """For what goes into a fold: it knows all that this reader does, who learns nothing from it."""
        other = copy(self)
        other._defined, other._told, other.shown = dict(self._defined), set(self._told), copy(self.shown)
        return other

    def is_new(self, thing: Hashable) -> bool:
        """Whether the page has not shown it yet. From now on it has."""
        is_new = thing not in self._told
        self._told.add(thing)
        return is_new

    def _undefined(self, terms: list[Basic]) -> list[Named]:
        self.shown.learn_indices(terms)
        found: dict[str, Named] = {}
        for node in postorder_traversal(Tuple(*terms)):
            if isinstance(node, Named) and not _needs_no_definition(node, terms):
                found[node.latex_template] = min(found.get(node.latex_template, node), node, key=_specificity)
        return [
            node
            for template, node in found.items()
            if not any(_follows(node, known) for known in self._defined.get(template, ()))
        ]

    def folded_notation(self, terms: Iterable[Basic], summary: str = "The notation in these formulas") -> Folded:
        return Folded(summary, self.aside().notation(terms))

    def notation(self, terms: Iterable[Basic], lead: str = "Notation.") -> list[Block]:
        """The definitions of the abbreviations in these terms that are new."""
        new = self._undefined(terms := list(terms))
        for node in new:
            earlier = () if _is_general(node) else self._defined.get(node.latex_template, ())
            standing = [one for one in earlier if not _is_general(one) and text(one) != text(node)]
            self._defined[node.latex_template] = [*standing, node]
        words: list[Part] = []
        if not self.shown.knows_guarded_divisors and any(map(guarded_divisor, postorder_traversal(Tuple(*terms)))):
            self.shown.knows_guarded_divisors, mass = True, variable("M")
            words = [" The divisor ", self.shown(or_one(mass)), " is ", mass, ", or 1 where ", Eq(mass, 0), "."]
        definitions = [Formula(*(self.shown(Eq(node, node.body)) for node in new))] if new else []
        return [Paragraph(Subject(lead), *words), *definitions] if new or words else []

    def _lines(self, statements: Iterable[Proposition]) -> list[Paragraph]:
        return grouped(map(self.shown, statements))

    def _parted(self, statements: list[Proposition]) -> tuple[list[Proposition], list[Proposition]]:
        """Those in view, and those in the fold: the routine ones, and of a long setting what is old, or else all."""
        self.shown.learn(statements)
        self.shown.learn_indices(statements)
        optional = foldable(statements)
        told = {one for one in statements if not self.is_new(one)}
        old = [one for one in optional if one in told or is_routine(one)]
        densities = plain_densities([one for one in statements if one in told])
        choices = list(filter(is_routine, optional)), old, densities + old, densities + optional
        for folded, room in zip(choices, (_BRIEF, 1.5 * _BRIEF, _LONG, inf), strict=True):
            in_view = [one for one in statements if one not in folded]
            if _length(self._lines(in_view)) <= room:
                break
        return in_view, folded

    def _fold(self, statements: list[Proposition], lead: str = "Side conditions") -> list[Block]:
        """It defines its own notation, which a reader who leaves it shut has not seen."""
        inside = [Bullets(self._lines(statements)), *self.aside().notation(statements)]
        return [Folded(f"{lead}: {in_brief(statements)}", inside)] if statements else []

    def hypotheses(self, statements: Iterable[Proposition], lead: str = "Hypotheses.") -> list[Block]:
        """Every one of them, in view or in a fold."""
        in_view, folded = self._parted(list(statements))
        return [*_listed(lead, self._lines(in_view)), *self._fold(folded)]

    def _assumed(self, lemma: Lemma) -> Iterator[Block]:
        general = {one.general.name: one.general for one in lemma.borrowed}
        for name in dict(lemma.assumptions):
            given = [statement for source, statement in lemma.assumptions if source == name]
            yield Paragraph(Subject("Assumed, not proved here:"), f" {name}.")
            if name not in general:
                yield from (Bullets(self._lines(given)), *self.notation(given))
                continue
            yield Folded("What that theorem supposes and concludes", _in_general(general[name]))
            inside = [Bullets(self._lines(given)), *self.aside().notation(given)]
            yield Folded("What it gives in our case, where the kernel proves its hypotheses", inside)

    def statement(self, lemma: Lemma) -> list[Block]:
        self._stated = [lemma.statement, *lemma.granted]
        self.shown.learn_indices(self._stated)
        in_view, folded = self._parted(list(lemma.hypotheses))
        notation = self.notation([lemma.statement, *lemma.premises, *in_view])
        blocks: list[Block] = [*self.implication(lemma.premises, lemma.statement, Subject("Statement."))]
        if isinstance(lemma, SameArgmin):
            blocks.append(Paragraph("A constant term and a positive factor do not move an optimum. So:"))
            blocks.append(Formula(self.shown(lemma.argmin_form)))
        setting = [*_listed("Hypotheses.", self._lines(in_view)), *self._fold(folded)]
        return [*blocks, *setting, *notation, *self._assumed(lemma)]

    def implication(self, premises: Sequence[Basic], conclusion: Basic, *lead: Part) -> Iterator[Block]:
        yield Paragraph(*lead, " If" * bool(premises))
        if premises:
            yield from (Formula(*map(self.shown, premises)), Paragraph("then"))
        yield Formula(self.shown(conclusion))

    def proof(self, chains: Iterable[Calculation], statement: Proposition | None = None) -> list[Block]:
        """A proof in one step, which would only repeat the ``statement``, is given by its reason."""
        chains = list(chains)
        if len(chains) == 1 and (why := _sole_reason(chains[0], statement)):
            return [Paragraph(Subject("Proof."), f" In one step: {why}.")]
        names = _names_of_integrals([*self._stated, *_terms(chains)])
        chains = [replace(one, start=_refolded(one.start, names)) if _is_raw(one) else one for one in chains]
        terms = _terms(chains)
        blocks: list[Block] = []
        notation = self.notation(terms, "Notation for the proof.")
        for chain in chains:
            steps = tuple(replace(step, term=self.shown(step.term)) for step in chain.steps)
            blocks.append(replace(chain, start=self.shown(chain.start), steps=steps))
        lead = Paragraph(Subject("Proof."), "" if chains else " It follows at once from the hypotheses and the lemmas.")
        return [*notation, lead, *blocks]


def _in_general(theorem: Textbook) -> list[Block]:
    """In its own letters, which need not be the lemma's."""
    reader = Reader()
    reader.shown.learn(theorem.hypotheses)
    notation = reader.notation([*theorem.hypotheses, *theorem.conclusions])
    chosen = [part for name in theorem.exists for part in (", ", name)][1:]
    return [
        *_listed("It supposes:", reader._lines(theorem.hypotheses)),
        Paragraph(Subject("It concludes"), *([" that for some ", *chosen] if chosen else []), ":"),
        Bullets(reader._lines(theorem.conclusions)),
        *notation,
    ]
