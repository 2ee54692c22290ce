"""The way of a section from its operator to its objective over a sample. Each formula comes from the one before."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import quote

import sympy as sp

from ..documents import Block, Folded, Formula, Heading, Markdown, Paragraph, Reader
from ..errors import InputError, ProofError
from ..tactics.argmin import SameArgmin, Sense, natural_sense, optimisers, parameters_of
from ..tactics.lemma import Lemma
from ..tactics.notation import is_standard, sizes
from ..terms import Eq, MeasureSpace, Named, unfold
from .sampling import SampledLaw, over_samples

if TYPE_CHECKING:
    from .claim import Claim, Section

Sign = Literal["=", "≈"]
_LATEX = {"=": "=", "≈": r"\approx"}
_CAVEAT = (
    "Each step holds under the hypotheses of the claim that it links, among the parameters that meet them. "
    "A step with ≈ is an estimate from a sample, and no identity."
)


@dataclass(frozen=True)
class Proved:
    """A lemma, and where a reader finds it."""

    lemma: Lemma
    claim: "Claim"
    notebook: str

    def __str__(self) -> str:
        words = "Derivation from an assumption" if self.lemma.assumptions else "Proof"
        return f"[{words}]({quote(self.notebook)}.ipynb#{quote(self.claim.id)})."


@dataclass(frozen=True)
class Leg:
    """A line that says why, and its formula. With a ``sign``, the formula follows the term ``left``."""

    why: str
    terms: tuple[sp.Basic, ...]
    number: str = ""
    proved: Proved | None = None
    sign: Sign | None = None
    left: sp.Expr | None = None
    premises: tuple[sp.Basic, ...] = ()
    explains: tuple[Named, ...] = ()  # the notation whose meaning it shows

    def uses(self, notation: Named) -> bool:
        return notation in sp.preorder_traversal(sp.Tuple(*self.terms))


class Route:
    """Each method adds a formula after its ``why``, which is Markdown. ``number`` is that of the source's equation."""

    def __init__(self, section: "Section", title: str) -> None:
        self.title, self._section = title, section
        self.legs: list[Leg] = []
        self.estimates: list[tuple[sp.Expr, sp.Expr]] = []  # each loss, and its form over samples
        self._losses: list[sp.Expr] = []  # these have the same minimisers
        self._parameters: tuple[sp.Expr, ...] = ()
        self._sense: Sense = "argmin"
        self._samples: list[SampledLaw] = []
        self._awaited: list[Named] = []  # defined, for the next formula to use

    def define(self, notation: Named | Collection[Named], why: str, *, number: str = "") -> Self:
        """Show what notation means. A formula above uses it, or else the next one must."""
        named = [notation] if isinstance(notation, sp.Basic) else list(notation)
        if plain := [one for one in named if not isinstance(one, Named)]:
            raise InputError(f"{plain[0]} is no notation, so it has no definition")
        self._awaited += [one for one in named if not any(leg.uses(one) for leg in reversed(self.legs))]
        chains = [_meanings(one) for one in named]
        explained = tuple(one for chain in chains for one in chain[:-1])
        self.legs.append(Leg(why, tuple(_row("=", *chain) for chain in chains), number, explains=explained))
        return self

    def minimise(self, loss: sp.Expr, parameter: sp.Expr | tuple[sp.Expr, ...], why: str, *, number: str = "") -> Self:
        """Start a chain of problems that have the same solutions."""
        return self._start("argmin", loss, parameter, why, number)

    def maximise(self, gain: sp.Expr, parameter: sp.Expr | tuple[sp.Expr, ...], why: str, *, number: str = "") -> Self:
        return self._start("argmax", -gain, parameter, why, number)

    def by(
        self, lemma: Lemma, why: str, *, number: str = "", sense: Sense | None = None, of: "Section | None" = None
    ) -> Self:
        """Go on by a ``same_argmin`` lemma or an equation, ``of`` this section or another. One side is in the chain."""
        proved, reached = self._proved(lemma, of), self._chain()
        if isinstance(lemma, SameArgmin):
            if not set(map(unfold, self._parameters)) <= set(map(unfold, lemma.parameters)):
                raise ProofError(f"{self.title}: “{lemma.title}” is about other parameters")
            sides = lemma.objective, lemma.loss
        elif isinstance(lemma.statement, Eq):
            sides = lemma.statement.lhs, lemma.statement.rhs
        else:
            raise ProofError(f"{self.title}: “{lemma.title}” is no equation")
        for loss in reversed(reached):
            for old, new, sign in ((*pair, sign) for pair in (sides, sides[::-1]) for sign in (1, -1)):
                if unfold(loss) == sign * unfold(old):
                    return self._then("=", sign * new, sense or natural_sense(sign * new), Leg(why, (), number, proved))
        raise ProofError(f"{self.title}: neither side of “{lemma.title}” is {reached[-1]}")

    def write_out(self, notation: Named, why: str, *, number: str = "") -> Self:
        """Go on with its meaning in place of some notation."""
        loss = self._chain()[-1]
        if not (isinstance(notation, Named) and loss.has(notation)):
            raise ProofError(f"{self.title}: {loss} has no notation {notation}")
        return self._then(
            "=", loss.xreplace({notation: notation.body}), self._sense, Leg(why, (), number, explains=(notation,))
        )

    def state(self, lemma: Lemma, why: str, *, number: str = "", of: "Section | None" = None) -> Self:
        """Show a lemma as it stands, with its premises."""
        return self._add(Leg(why, (lemma.statement,), number, self._proved(lemma, of), premises=lemma.premises))

    def sample(self, law: sp.Expr, *binders: sp.Symbol | MeasureSpace, size: sp.Expr | None = None) -> Self:
        """``sample(p(x), x, X)``: the next ``estimate`` has n draws from p, or ``size``, which are named after x."""
        self._samples.append(SampledLaw(law, binders, sizes("n")[0] if size is None else sp.sympify(size, strict=True)))
        return self

    def estimate(
        self, why: str, *, number: str = "", known: Collection[sp.FunctionClass] = (), term: sp.Expr | None = None
    ) -> Self:
        """End the chain, or estimate a ``term``, by means over the samples. No density but the ``known`` may stay."""
        samples, self._samples = self._samples, []
        if not samples:
            raise InputError(f"{self.title}: an estimate needs a sample")
        loss = self._chain()[-1] if term is None else term
        for sample in samples:
            if term is None and not sample.depends_on.isdisjoint(map(unfold, self._parameters)):
                raise ProofError(f"{self.title}: a sample from {sample.law} does not follow the parameter")
        estimate = over_samples(loss, samples, known)
        self.estimates.append((loss, estimate))
        if term is not None:
            return self._add(Leg(why, (estimate,), number, sign="≈", left=term))
        self._then("≈", estimate, self._sense, Leg(why, (), number))
        self._losses = []
        return self

    def _start(self, sense: Sense, loss: sp.Expr, parameter: sp.Expr, why: str, number: str) -> Self:
        self._parameters, self._losses, self._sense = parameters_of(parameter, loss), [loss], sense
        return self._add(Leg(why, (self._problem(),), number))

    def _chain(self) -> list[sp.Expr]:
        if not self._losses:
            raise ProofError(f"{self.title}: there is no problem to go on from: call minimise or maximise")
        return self._losses

    def _problem(self) -> Named:
        return optimisers(self._sense, self._losses[-1], self._parameters)

    def _then(self, sign: Sign, loss: sp.Expr, sense: Sense, leg: Leg) -> Self:
        left = self._problem()
        self._losses, self._sense = [*self._losses, loss], sense
        return self._add(replace(leg, terms=(self._problem(),), sign=sign, left=left))

    def _proved(self, lemma: Lemma, section: "Section | None") -> Proved:
        section = section or self._section
        for claim in section.claims.values():
            if lemma in claim.lemmas:
                return Proved(lemma, claim, section.notebook)
        raise ProofError(f"{self.title}: no claim of “{section.title}” has the lemma “{lemma.title}”")

    def _add(self, leg: Leg) -> Self:
        if unused := [one for one in self._awaited if not leg.uses(one)]:
            raise ProofError(f"{self.title}: {unused[0]} is defined, but {leg.terms[0]} does not use it")
        self._awaited = []
        self.legs.append(leg)
        return self


def _meanings(term: sp.Expr) -> list[sp.Expr]:
    """Notation may stand for other notation."""
    return [term, *_meanings(term.body)] if isinstance(term, Named) and not is_standard(term) else [term]


def _row(sign: Sign, *terms: sp.Basic, goes_on: bool = False) -> Named:
    """For display only: the terms with this sign between them, and before them if the row ``goes_on`` from above."""
    slots = [""] * goes_on + [f"#{place}" for place in range(1, len(terms) + 1)]
    return Named(*(f" {one} ".join(slots).strip() for one in (_LATEX[sign], sign)), sp.Tuple(*terms), *terms)


def _formula(leg: Leg, above: Leg | None) -> tuple[sp.Basic, ...]:
    """A formula does not repeat its left side if that stands just above."""
    if leg.sign is None:
        return leg.terms
    goes_on = above is not None and above.terms == (leg.left,)
    return (_row(leg.sign, *[leg.left] * (not goes_on), *leg.terms, goes_on=goes_on),)


def _other_notation(route: Route, reader: Reader) -> Iterator[Block]:
    """The definitions that no leg shows. They are folded away, so the page's reader is not taken to know them."""
    terms = [term for leg in route.legs for term in (*leg.terms, *leg.premises)]
    terms = [term.body if isinstance(term, Named) and isinstance(term.body, sp.Tuple) else term for term in terms]
    explained = {one.latex_template for leg in route.legs for one in leg.explains}
    blocks = reader.aside().notation(terms)
    definitions = (one for block in blocks if isinstance(block, Formula) for one in block.terms)
    if others := [one for one in definitions if one.lhs.latex_template not in explained]:
        lead = (block for block in blocks if not isinstance(block, Formula))
        yield Folded("The other notation in these formulas", [*lead, Formula(*others)])


def _blocks(route: Route, reader: Reader) -> Iterator[Block]:
    for lemma in (leg.proved.lemma for leg in route.legs if leg.proved):
        lemma.prove()
        reader.shown.learn(lemma.hypotheses)
    yield Heading(route.title)
    for above, leg in zip([None, *route.legs], route.legs, strict=False):
        yield Markdown(" ".join([*leg.why.split(), str(leg.proved or "")]).strip())
        if leg.premises:
            yield from (Paragraph("If"), Formula(*map(reader.shown, leg.premises)), Paragraph("then"))
        yield Formula(*map(reader.shown, _formula(leg, above)), number=leg.number)
    if reader.is_new(_CAVEAT):
        yield Paragraph(Markdown("*"), _CAVEAT, Markdown("*"))
    yield from _other_notation(route, reader)


def estimate_after(lemma: Lemma, section: "Section") -> sp.Basic | None:
    """If a route goes by this lemma to a mean over a sample: that its first problem is nearly that last one."""
    for route in section.routes:
        for place, (leg, following) in enumerate(pairwise(route.legs)):
            if leg.proved and leg.proved.lemma is lemma and following.sign == "≈" and leg.terms == (following.left,):
                start = next(one for one in reversed(route.legs[:place]) if not (one.proved or one.explains))
                return _row("≈", *start.terms, *following.terms)
    return None


def route_blocks(section: "Section", reader: Reader) -> Iterator[Block]:
    for route in section.routes:
        yield from _blocks(route, reader)
