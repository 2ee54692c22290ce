"""A lemma as blocks: its setting, notation and statement, and the steps of its proof."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sympy import Tuple, postorder_traversal

from ..tactics.lemma import Lemma
from ..tactics.notation import is_standard
from ..tactics.scope import Chain
from ..terms import Eq, Named
from ..terms.printing import latex
from .blocks import Block, Bullets, Formula, Paragraph, Subject
from .hypotheses import Twins, grouped


class Reader:
    """What a reader has been told so far, so that notation is defined once, and a setting is not repeated."""

    def __init__(self) -> None:
        self._defined: set[str] = set()
        self.shown = Twins()
        self._setting: set[Any] = set()

    def notation(self, terms: Iterable[Any], lead: str = "Notation.") -> list[Block]:
        """The definitions of the abbreviations in these terms that are new."""
        found: dict[str, Any] = {}
        for node in postorder_traversal(Tuple(*terms)):
            if isinstance(node, Named) and not is_standard(node):
                found.setdefault(node.latex_template, self.shown(Eq(node, node.body)))
        new = {printed: one for one in found.values() if (printed := latex(one)) not in self._defined}
        self._defined |= set(new)
        return [Paragraph(Subject(lead)), Formula(*new.values())] if new else []

    def hypotheses(self, statements: Iterable[Any], lead: str = "Hypotheses.") -> list[Block]:
        statements = list(statements)
        self.shown.learn(statements)
        extends = len(self._setting) > 2 and self._setting <= set(statements)
        listed = [one for one in statements if not (extends and one in self._setting)]
        self._setting = set(statements)
        words = (" As above, and:" if listed else " As above.") if extends else ""
        return [Paragraph(Subject(lead), words), Bullets(grouped(map(self.shown, listed)))] if statements else []

    def statement(self, lemma: Lemma) -> list[Block]:
        borrowed = [statement for _, statement in lemma.assumptions]
        blocks = self.hypotheses(lemma.hypotheses)
        for name in dict(lemma.assumptions):
            given = (self.shown(statement) for source, statement in lemma.assumptions if source == name)
            blocks += [Paragraph(Subject("Assumed, not proved here:"), f" {name}."), Bullets(grouped(given))]
        blocks += self.notation([lemma.statement, *lemma.premises, *lemma.hypotheses, *borrowed])
        blocks.append(Paragraph(Subject("Statement."), " If" if lemma.premises else ""))
        if lemma.premises:
            blocks += [Formula(*map(self.shown, lemma.premises)), Paragraph("then")]
        return [*blocks, Formula(self.shown(lemma.statement))]

    def proof(self, chains: Iterable[Chain]) -> list[Block]:
        chains = list(chains)
        terms = [term for chain in chains for term in (chain.start, *(step.term for step in chain.steps))]
        blocks: list[Block] = [
            replace(
                chain,
                start=self.shown(chain.start),
                steps=tuple(replace(step, term=self.shown(step.term)) for step in chain.steps),
            )
            for chain in chains
        ]
        lead = Paragraph(Subject("Proof."), "" if chains else " It follows at once from the hypotheses and the lemmas.")
        return [*self.notation(terms, "Notation for the proof."), lead, *blocks]


def lemma_blocks(lemma: Lemma, chains: Iterable[Chain] | None = None) -> list[Block]:
    """The whole of one lemma. Its proof is run, unless its ``chains`` are given."""
    reader = Reader()
    return [*reader.statement(lemma), *reader.proof(lemma.prove().chains if chains is None else chains)]
