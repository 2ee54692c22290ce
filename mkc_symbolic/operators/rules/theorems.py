"""An operator's theorems, and what stands for it in them. The slots that a rule fills are trusted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp

from ...derivation.reading import Coordinates, Point, Setup
from ...tactics.lemma import Lemma
from ...theory.loss_lemma import LossLemma


class Theorems(NamedTuple):
    """``equality`` says what a contraction of 0 implies; ``strict``, if there is one, when it implies p = q."""

    objective: LossLemma
    contracts: Lemma
    equality: Lemma
    strict: Lemma | None


@dataclass(frozen=True)
class Instance:
    """The operator and the spaces, with p and q left arbitrary. ``unchecked`` is what else the verdicts rest on."""

    theorems: Theorems
    values: Mapping[sp.Expr, tuple[sp.Expr, list[Point]]]
    domains: Mapping[str, Coordinates]
    unchecked: tuple[str, ...] = ()

    def given(self, *steps: str) -> "Instance":
        return replace(self, unchecked=(*self.unchecked, *steps))

    def setup(self, values: Mapping[sp.Expr, tuple[sp.Expr, list[Point]]], data: Mapping[sp.Symbol, Point]) -> Setup:
        """For the loss, with the model's ``values`` too."""
        return Setup(self.theorems.objective, {**values, **self.values}, self.domains, data)
