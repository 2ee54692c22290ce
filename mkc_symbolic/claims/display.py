"""How lemmas, models and results show themselves in a notebook and in a terminal."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice, product
from typing import Any, TypeAlias

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from ..documents import (
    Block,
    Bullets,
    Folded,
    Paragraph,
    Part,
    Reader,
    Subject,
    Typeset,
    as_line,
    as_markdown,
    as_text,
    grouped,
)
from ..documents.line_breaking import PAGE, width
from ..errors import MkcError
from ..printable import printable
from ..tactics.lemma import CheckedProof, Lemma
from ..tactics.textbook import names_in
from ..terms import Eq, Named, Points, Space, fresh, variable
from ..terms.printing import latex, text
from .claim import Claim, ClaimOutcome
from .evidence import Evidence, Exact, Failed, Numeric, OnAModel, Result, Witness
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
_DOT = Named(r"\cdot", "·", sp.S.Zero)
Rows: TypeAlias = "list[sp.Expr] | dict[Value, Rows]"  # a table's numbers, by all of its arguments but the last


def _values(result: Result) -> Iterator[Paragraph]:
    names = {name: _SIDES.get(name, re.sub(r"(?<=\w\w)_", " ", name)) for name in {**result.exact, **result.decimal}}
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


def _in_brackets(numbers: Sequence[sp.Expr]) -> Typeset:
    return Typeset(rf"\left({', '.join(map(latex, numbers))}\right)", f"({', '.join(map(text, numbers))})")


def _rows(name: str, rows: Rows, *fixed: Value) -> Iterator[list[Part]]:
    """A table with its last argument free: p = (1/2, 1/2), or p(1, ·) = (1/4, 1/4) and so on."""
    if isinstance(rows, dict):
        for point, row in rows.items():
            yield from _rows(name, row, *fixed, point)
    else:
        yield [sp.Function(name)(*fixed, _DOT) if fixed else variable(name), " = ", _in_brackets(rows)]


def _by_rows(entries: Entries) -> Rows:
    return dict(enumerate(map(_by_rows, entries), 1)) if isinstance(entries[0], list) else list(entries)


def _tabulated(function: Callable[..., Value], spaces: list[Value], *fixed: Value) -> Rows:
    points, others = listed(spaces[0]), spaces[1:]
    if points is None:
        raise ValueError("the space is not finite")
    if others:
        return {point: _tabulated(function, others, *fixed, point) for point in points}
    return [sp.sympify(function(*fixed, point), strict=True) for point in points]


def _table(name: str, rows: Rows, inputs: Sequence[Value] | None = None) -> list[Part]:
    """On one line. A matrix whose columns have mass 1 is a conditional, given the ``inputs`` or else 1, 2, ..."""
    laws = list(_rows(name, rows))
    if isinstance(rows, dict) and all(isinstance(row, list) for row in rows.values()):
        columns, given = list(zip(*rows.values(), strict=True)), sp.Function(name, given=1)
        if all(sum(column) == 1 for column in columns):
            pairs = zip(inputs or count(1), columns, strict=False)
            laws = [[given(_DOT, point), " = ", _in_brackets(column)] for point, column in pairs]
    return [part for law in laws for part in (", ", *law)][1:]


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
            return [sp.Function(name, real=True)(*arguments, *extra), " = ", *_formula(function, [*arguments, *extra])]
    known = {slot: sp.sympify(model[slot], strict=True) for slot in slots[1:] if slot in model.values}
    varied = [slot for slot in slots if slot not in known]
    names = (slot.upper() if slot.upper() in model.values or slot != "y" else "X" for slot in varied)
    spaces = [Interpretation(model).space(Space(one), Place()) for one in names]
    is_product = len(spaces) == 1 and isinstance(spaces[0], tuple)

    def at(*point: Value) -> Value:
        values = known | dict(zip(varied, [point] if is_product else point, strict=True))
        return function(*(values[slot] for slot in slots))

    spaces = list(spaces[0]) if is_product else spaces
    return _table(name, _tabulated(at, spaces), listed(spaces[-1]))


def _assignment(name: str, value: Value, model: Model) -> list[Part]:
    """A model's value for one name, as mathematics."""
    if inspect.isfunction(value):
        return _function(name, value, model)
    if isinstance(value, Table):
        return _table(name, _by_rows(value.entries))
    return [variable(name), " = ", *_space(value)]


def _aliases(terms: list[sp.Basic]) -> dict[sp.Basic, Named]:
    """What the terms write for a bare symbol or call, such as σ² for s."""
    found = (one for one in sp.preorder_traversal(sp.Tuple(*terms)) if isinstance(one, Named))
    return {one.body: one for one in found if one.body.is_Symbol or isinstance(one.body, AppliedUndef)}


def _model_lines(model: Model, terms: list[sp.Basic] | None) -> list[list[Part]]:
    """Its spaces and numbers on one line, and a line for each function that has a formula or a table."""
    used = model.values if terms is None else names_in(terms)
    short: list[Part] = []
    lines, is_partial = [], False
    for name, value in model.values.items():
        try:
            parts = _assignment(name, value, model) if name in used else []
        except _NO_FORMULA:
            is_partial = True
            continue
        if callable(value) and not isinstance(value, sp.Basic):
            lines.append(parts)
        elif parts:
            short += [", ", *parts]
    return [parts for parts in (short[1:], *lines, ["The rest is in the code."] * is_partial) if parts]


def model_blocks(model: Model, reader: Reader | None = None, terms: list[sp.Basic] | None = None) -> list[Block]:
    """Only what the ``terms`` name, and as they write it. Several lines that the page has shown before are folded."""
    shown, aliases = (reader := reader or Reader()).shown, _aliases(terms or [])
    lines = [
        Paragraph(*(part if isinstance(part, str) else shown(aliases.get(part, part)) for part in parts))
        for parts in _model_lines(model, terms)
    ]
    old = [line for line in lines if not reader.is_new(as_line(line))]
    if len(old) < 2:
        return [Bullets(lines)]
    summary = "The rest of the model" if len(old) < len(lines) else "The model"
    return [Bullets(line for line in lines if line not in old), Folded(f"{summary}, stated again", [Bullets(old)])]


def _said_of_the_model(evidence: OnAModel, claim: Claim) -> list[sp.Basic] | None:
    with suppress(Failed):
        lemmas = evidence.about(claim) if isinstance(evidence, Exact | Numeric) else ()
        return [*evidence.terms(claim), *(one for lemma in lemmas for one in lemma.granted)]
    return None


def instance_blocks(evidence: Evidence, claim: Claim, reader: Reader) -> list[Block]:
    """The model that the evidence is about, and what a witness shows of it."""
    if not isinstance(evidence, OnAModel):
        return []
    if not isinstance(evidence, Witness):
        return model_blocks(evidence.model, reader, _said_of_the_model(evidence, claim))
    reader.shown.learn(evidence.statements)
    notation = reader.notation(evidence.statements)
    blocks = model_blocks(evidence.model, reader, evidence.terms(claim))
    return [*blocks, Paragraph("In this model:"), Bullets(grouped(map(reader.shown, evidence.statements))), *notation]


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
