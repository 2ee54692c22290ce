"""Writing down the steps that lead to some theorems."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from inspect import Signature, signature
from typing import Any, NamedTuple

import sympy as sp

from ..files import CERTIFICATE_FORMAT
from ..kernel import Theorem
from ..kernel.theorem import RULES
from ..terms import Proposition
from ..verdict import Sequent
from .factors import factors
from .term_table import TermTable, tag

VERSION = 1
_PLAIN = {"order", "orders", "which", "sign", "n", "bits", "boxes"}  # the whole numbers that are no terms


class Stated(NamedTuple):
    """A theorem to certify. Its hypotheses are listed in the ``order`` in which a reader knows them."""

    title: str
    theorem: Theorem
    order: Sequence[Proposition] = ()


@cache
def _signature(rule: str) -> Signature:
    return signature(RULES[rule])


def _arguments(theorem: Theorem) -> dict[str, Any]:
    """By name, with the defaults. An oracle is left out: its answers are among the hypotheses."""
    bound = _signature(theorem.rule).bind(*theorem.arguments[0], **theorem.arguments[1])
    bound.apply_defaults()
    return {name: value for name, value in bound.arguments.items() if name != "oracle"}


class _Steps:
    def __init__(self) -> None:
        self.terms = TermTable()
        self.steps: list[dict[str, Any]] = []
        self._places: dict[tuple[frozenset[Proposition], Proposition], int] = {}

    def place(self, last: Theorem) -> int:
        """A sequent is written once, by its first derivation. A proof can be deeper than Python's stack."""
        pending = [(last, False)]
        while pending:
            theorem, is_ready = pending.pop()
            sequent = theorem.hypotheses, theorem.conclusion
            if sequent in self._places:
                continue
            if is_ready:
                self.steps.append(self._step(theorem))
                self._places[sequent] = len(self.steps) - 1
            else:
                pending += [(theorem, True), *((premise, False) for premise in reversed(theorem.premises))]
        return self._places[last.hypotheses, last.conclusion]

    def _step(self, theorem: Theorem) -> dict[str, Any]:
        arguments = _arguments(theorem)
        if theorem.rule == "algebra":
            arguments["factors"] = factors(**arguments)
        return {
            "rule": theorem.rule,
            "arguments": {name: one if name in _PLAIN else self._value(one) for name, one in arguments.items()},
            "hypotheses": sorted(map(self.terms.place, theorem.hypotheses)),
            "conclusion": self.terms.place(theorem.conclusion),
        }

    def _value(self, value: Any) -> Any:
        if isinstance(value, Theorem):
            return {"step": self._places[value.hypotheses, value.conclusion]}
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, sp.Basic | int):
            return {"term": self.terms.place(sp.S(value))}
        if isinstance(value, type):
            return tag(value)
        return [self._value(item) for item in (value.items() if isinstance(value, Mapping) else value)]


def certificate(title: str, theorems: Iterable[Stated]) -> str:
    """The text of the certificate of these theorems."""
    written = _Steps()
    stated = [
        {
            "title": name,
            "hypotheses": [
                written.terms.place(one)
                for one in dict.fromkeys([*order, *theorem.hypotheses])
                if one in theorem.hypotheses
            ],
            "conclusion": written.terms.place(theorem.conclusion),
            "step": written.place(theorem),
        }
        for name, theorem, order in theorems
    ]
    whole = {
        "format": CERTIFICATE_FORMAT,
        "version": VERSION,
        "title": title,
        "theorems": stated,
        "terms": written.terms.nodes,
        "steps": written.steps,
    }
    return json.dumps(whole, separators=(",", ":"))


def sequent_of(theorem: Theorem, title: str) -> Sequent:
    """What a theorem says, with its proof, in a form that can leave this process."""
    hypotheses = tuple(sorted(theorem.hypotheses, key=str))
    return Sequent(theorem.conclusion, hypotheses, certificate(title, [Stated(title, theorem, hypotheses)]))
