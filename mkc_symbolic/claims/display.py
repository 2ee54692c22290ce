"""How lemmas, models and results show themselves in a notebook and in a terminal."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

import mpmath
import sympy as sp

from ..documents import Block, Bullets, Folded, Paragraph, Part, Reader, Subject, as_line, as_markdown, as_text, grouped
from ..documents.line_breaking import PAGE, width
from ..errors import MkcError
from ..printable import printable
from ..tactics.lemma import CheckedProof, Lemma
from ..terms import Eq, Points, Space, fresh, variable
from ..terms.printing import latex
from .claim import ClaimOutcome
from .evidence import Evidence, OnAModel, Result, Witness
from .interpretation import Interpretation, Place, Value, listed
from .model import Entries, Model, Table

PASSED, FAILED = "✓", "✗"
_METHODS = {
    "theorem": "General theorem",
    "instance": "Exact instance",
    "hypotheses": "Instance of the hypotheses",
    "quadrature": "Numeric check",
    "witness": "Exact witness",
    "counterexample": "Exact counterexample",
    "exhaustive": "Exhaustive check",
}
_NO_FORMULA = (MkcError, TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
_SIDES = {"left": "left side", "right": "right side"}


def _values(result: Result) -> Iterator[Paragraph]:
    names = {name: _SIDES.get(name, name.replace("_", " ")) for name in {**result.exact, **result.decimal}}
    sides = {side: result.exact[side] for side in _SIDES if side in result.exact}
    is_identity = result.method == "instance" and result.passed and isinstance(result.facts[0], Eq)
    if len(sides) == 2 and (is_identity or sides["left"] == sides["right"]):
        shorter, longer = sorted(sides, key=lambda side: sp.count_ops(sides[side]))
        names[shorter] = "both sides"
        del names[longer]
    for name, label in names.items():
        exact, digits = result.exact.get(name), result.decimal.get(name)
        if exact is None:
            yield Paragraph(f"{label} ≈ {digits}")
        elif digits is None or exact.is_Integer or exact.is_infinite:
            yield Paragraph(f"{label} = ", exact)
        else:
            short = ["= ", exact, " "] if width(latex(exact)) < 2 * PAGE else []
            yield Paragraph(f"{label} ", *short, f"≈ {mpmath.nstr(mpmath.mpf(digits), 10)}")


def result_blocks(result: Result) -> list[Block]:
    method = _METHODS.get(result.method, f"{result.kind.capitalize()} computation")
    lead = Subject(f"{PASSED if result.passed else FAILED} {method}."), f" {result.label}: {result.detail}."
    checked = result.facts if result.method == "quadrature" else ()
    return [Paragraph(*lead), Bullets([*checked, *_values(result)])]


def _nested(entries: Entries) -> sp.Basic:
    return sp.Tuple(*map(_nested, entries)) if isinstance(entries, list) else entries


def _space(value: Value) -> list[Part]:
    if isinstance(value, tuple):
        return [part for factor in value for part in (" × ", *_space(factor))][1:]
    return [Points(*value) if isinstance(value, list) else sp.sympify(value, strict=True)]


def _formula(function: Callable[..., Value], arguments: list[sp.Symbol]) -> list[Part]:
    """Python's ``if`` passes silently over a symbol, so the formula is tried against the function at small numbers."""
    parts = _space(function(*arguments))
    for point in islice(product(map(sp.Integer, (1, 2, 3)), repeat=len(arguments)), 27):
        at = dict(zip(arguments, point, strict=True))
        if [part if isinstance(part, str) else part.xreplace(at) for part in parts] != _space(function(*point)):
            raise ValueError("the function has no one formula")
    return parts


def _function(name: str, function: Callable[..., Value], model: Model) -> list[Part]:
    declared = [slot for slot in inspect.signature(function).parameters.values() if slot.default is slot.empty]
    slots = [slot.name for slot in declared if slot.kind != slot.VAR_POSITIONAL]
    arguments = [variable(slot.strip("_") or "i") for slot in slots]
    for extra in [(), (fresh("y", arguments),)][: 1 + (len(slots) < len(declared))]:  # *others may take one more
        with suppress(*_NO_FORMULA):
            return [sp.Function(name)(*arguments, *extra), " = ", *_formula(function, [*arguments, *extra])]
    first, *others = slots
    points = listed(Interpretation(model).space(Space(first.upper()), Place()))
    values = [function(point, *(sp.sympify(model[other], strict=True) for other in others)) for point in points]  # type: ignore[union-attr]
    return [variable(name), " = ", sp.Tuple(*values)]


def _assignment(name: str, value: Value, model: Model) -> list[Part]:
    """A model's value for one name, as mathematics."""
    if inspect.isfunction(value):
        return _function(name, value, model)
    if not isinstance(value, Table):
        return [variable(name), " = ", *_space(value)]
    rows = value.entries
    is_matrix = isinstance(rows[0], list) and not isinstance(rows[0][0], list)
    if is_matrix and all(sum(column) == 1 for column in zip(*rows, strict=True)):
        columns = enumerate(zip(*rows, strict=True), 1)
        laws = [(", ", variable(name), f"(·|{place}) = ", sp.Tuple(*column)) for place, column in columns]
        return [part for law in laws for part in law][1:]
    return [variable(name), " = ", _nested(rows)]


def _model_lines(model: Model) -> list[Paragraph]:
    """Its spaces and numbers on one line, and a line for each function that has a formula or a table."""
    short: list[Part] = []
    lines, is_partial = [], False
    for name, value in model.values.items():
        try:
            parts = _assignment(name, value, model)
        except _NO_FORMULA:
            is_partial = True
            continue
        if callable(value) and not isinstance(value, sp.Basic):
            lines.append(parts)
        else:
            short += [", ", *parts]
    lines = [short[1:], *lines, ["The rest has no short formula, and is in the code."] * is_partial]
    return [Paragraph(*parts) for parts in lines if parts]


def model_blocks(model: Model, reader: Reader | None = None) -> list[Block]:
    """The lines that the page has shown before are folded, if they are several."""
    reader = reader or Reader()
    lines = [
        Paragraph(*(part if isinstance(part, str) else reader.shown(part) for part in line.parts))
        for line in _model_lines(model)
    ]
    old = [line for line in lines if not reader.is_new(as_line(line))]
    if len(old) < 2:
        return [Bullets(lines)]
    summary = "The rest of the model" if len(old) < len(lines) else "The model"
    return [Bullets(line for line in lines if line not in old), Folded(f"{summary}, stated again", [Bullets(old)])]


def instance_blocks(evidence: Evidence, reader: Reader) -> list[Block]:
    """The model that the evidence is about, and what a witness shows of it."""
    blocks = model_blocks(evidence.model, reader) if isinstance(evidence, OnAModel) else []
    if isinstance(evidence, Witness):
        reader.shown.learn(evidence.statements)
        blocks += [*reader.notation(evidence.statements), Paragraph("In this model:")]
        blocks.append(Bullets(grouped(map(reader.shown, evidence.statements))))
    return blocks


def _outcome_blocks(outcome: ClaimOutcome) -> list[Block]:
    lead = Paragraph(Subject(f"{outcome.id}: {outcome.status}"), f" ({outcome.reason}).")
    reader = Reader()
    stated = [block for lemma in outcome.lemmas for block in _lemma_blocks(lemma, reader)]
    results = [block for result in outcome.evidence for block in result_blocks(result)]
    return [lead, *stated, *results, *recheck_blocks(outcome)]


def recheck_blocks(outcome: ClaimOutcome) -> list[Block]:
    if (opinion := outcome.rechecked) is None:
        return []
    return [Paragraph(Subject(f"{FAILED if opinion.rejection else PASSED} Certificate:"), f" {opinion}.")]


def _lemma_blocks(lemma: Lemma, reader: Reader | None = None) -> list[Block]:
    return [Paragraph(Subject(lemma.title)), *(reader or Reader()).statement(lemma)]


def _proof_blocks(proof: CheckedProof) -> list[Block]:
    reader = Reader()
    reader.shown.learn(proof.theorem.hypotheses)
    return [*reader.proof(proof.chains), Paragraph(Subject(f"{PASSED} Checked by the kernel."))]


def _teach(kind: Any, blocks: Callable[[Any], list[Block]]) -> None:
    kind._repr_markdown_ = lambda self: as_markdown(blocks(self))
    kind.__repr__ = printable(lambda self: as_text(blocks(self)))


# Set from here, since tactics lie below documents.
_teach(Lemma, _lemma_blocks)
_teach(CheckedProof, _proof_blocks)
_teach(Model, lambda model: [Paragraph(Subject(model.label)), *model_blocks(model)])
_teach(Result, result_blocks)
_teach(ClaimOutcome, _outcome_blocks)
