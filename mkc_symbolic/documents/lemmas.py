"""A lemma as blocks: its setting, notation and statement, and the steps of its proof."""

from collections.abc import Iterable
from dataclasses import replace

from sympy import Basic, Symbol, Tuple, postorder_traversal
from sympy.core.function import AppliedUndef

from ..tactics.lemma import Lemma
from ..tactics.notation import is_standard
from ..tactics.scope import Calculation
from ..tactics.textbook import Textbook
from ..terms import Eq, Named, Proposition, Quantifier, Relation, unfold
from .blocks import Block, Bullets, Formula, Paragraph, Subject
from .hypotheses import ConditionalNotation, grouped, peeled


def _specificity(named: Named) -> int:
    """A definition reads best at distinct plain variables."""
    return len(named.shown) - len({part for part in named.shown if part.is_Symbol})


def _follows(named: Named, known: Named | None) -> bool:
    """Whether the definition of ``known`` gives that of ``named``."""
    if known is None or len(known.shown) != len(named.shown):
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


class Reader:
    """What a reader has been told so far, so that notation is defined once, and a setting is not repeated."""

    def __init__(self) -> None:
        self._defined: dict[str, Named] = {}
        self.shown = ConditionalNotation()
        self._setting: set[Proposition] = set()

    def notation(self, terms: Iterable[Basic], lead: str = "Notation.") -> list[Block]:
        """The definitions of the abbreviations in these terms that are new."""
        terms = list(terms)
        found: dict[str, Named] = {}
        for node in postorder_traversal(Tuple(*terms)):
            if isinstance(node, Named) and not is_standard(node) and not _is_alias(node, terms):
                found[node.latex_template] = min(found.get(node.latex_template, node), node, key=_specificity)
        new = [node for template, node in found.items() if not _follows(node, self._defined.get(template))]
        self._defined |= {node.latex_template: node for node in new}
        definitions = [self.shown(Eq(node, node.body)) for node in new]
        return [Paragraph(Subject(lead)), Formula(*definitions)] if new else []

    def hypotheses(self, statements: Iterable[Proposition], lead: str = "Hypotheses.") -> list[Block]:
        statements = list(statements)
        self.shown.learn(statements)
        extends = self._setting <= set(statements) and len(self._setting) > 2 - (self._setting == set(statements))
        listed = [one for one in statements if not (extends and one in self._setting)]
        self._setting = set(statements)
        words = (" As above, and:" if listed else " As above.") if extends else ""
        return [Paragraph(Subject(lead), words), Bullets(grouped(map(self.shown, listed)))] if statements else []

    def statement(self, lemma: Lemma) -> list[Block]:
        borrowed = [statement for _, statement in lemma.assumptions]
        blocks = self.hypotheses(lemma.hypotheses)
        general = {one.general.name: one.general for one in lemma.borrowed}
        for name in dict(lemma.assumptions):
            given = (self.shown(statement) for source, statement in lemma.assumptions if source == name)
            blocks += [Paragraph(Subject("Assumed, not proved here:"), f" {name}.")]
            blocks += [*(_in_general(general[name]) if name in general else ()), Bullets(grouped(given))]
        blocks += self.notation([lemma.statement, *lemma.premises, *lemma.hypotheses, *borrowed])
        blocks.append(Paragraph(Subject("Statement."), " If" if lemma.premises else ""))
        if lemma.premises:
            blocks += [Formula(*map(self.shown, lemma.premises)), Paragraph("then")]
        return [*blocks, Formula(self.shown(lemma.statement))]

    def proof(self, chains: Iterable[Calculation], statement: Proposition | None = None) -> list[Block]:
        """A proof in one step, which would only repeat the ``statement``, is given by its reason."""
        chains = list(chains)
        if len(chains) == 1 and (why := _sole_reason(chains[0], statement)):
            return [Paragraph(Subject("Proof."), f" In one step: {why}.")]
        terms = [term for chain in chains for term in (chain.start, *(step.term for step in chain.steps))]
        blocks: list[Block] = []
        for chain in chains:
            steps = tuple(replace(step, term=self.shown(step.term)) for step in chain.steps)
            blocks.append(replace(chain, start=self.shown(chain.start), steps=steps))
        lead = Paragraph(Subject("Proof."), "" if chains else " It follows at once from the hypotheses and the lemmas.")
        return [*self.notation(terms, "Notation for the proof."), lead, *blocks]


def _in_general(theorem: Textbook) -> list[Block]:
    """In its own letters, which need not be the lemma's."""
    reader = Reader()
    chosen = [part for name in theorem.exists for part in (", ", name)][1:]
    return [
        *reader.hypotheses(theorem.hypotheses, "It supposes:"),
        *reader.notation([*theorem.hypotheses, *theorem.conclusions]),
        Paragraph("It concludes", *([" that for some ", *chosen] if chosen else []), ":"),
        Bullets(grouped(map(reader.shown, theorem.conclusions))),
        Paragraph("The kernel proves its hypotheses in our case, where it gives:"),
    ]
