"""What a derivation shows first: the model and the operator, the loss, and what to minimise over a sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from ..densities import Density
from ..documents import Block, Formula, Paragraph, Part, Subject, Typeset
from ..tactics.argmin import optimisers
from ..terms import Eq, Named
from ..terms.printing import latex_words
from .lettering import letters_in, spare

CONTRACTION = Named(r"\text{contraction}", "contraction", sp.Symbol("contraction"))
_NAMED = sp.Symbol, sp.MatrixSymbol, sp.IndexedBase
_LISTED = 4  # variables of the loss, or parameters under an argmin; more than that get one letter


@dataclass(frozen=True)
class Problem:
    """What was given to ``derive``."""

    operator: object
    model: Density
    parameters: tuple[sp.Expr, ...]

    @property
    def data(self) -> tuple[sp.Expr, ...]:
        return *self.model.supports, *self.model.given

    @property
    def letters(self) -> set[str]:
        return letters_in([*self.data, *self.model.parameters, *self.parameters])

    def blocks(self) -> Iterator[Block]:
        for lead, thing in ("Model.", self.model), ("Operator.", self.operator):
            if not hasattr(thing, "_repr_latex_"):  # a user's own subclass
                yield Paragraph(Subject(lead), f" {type(thing).__name__}.")
                continue
            formula = thing._repr_latex_()[1:-1].removeprefix(r"\displaystyle ")
            if formula.startswith(r"\propto"):
                formula = rf"{latex_words('density')} {formula}"
            yield Paragraph(Subject(lead), " ", Typeset(formula, repr(thing)))


def _spelled(latex_form: str, text_form: str, *parts: sp.Basic) -> Named:
    return Named(latex_form, text_form, sp.Tuple(*parts), *parts)


def _call(name: sp.Symbol, *arguments: sp.Basic) -> Named:
    template = f"#1({', '.join(f'#{place + 2}' for place in range(len(arguments)))})"
    return _spelled(template, template, name, *arguments)


def _stands_for(letter: sp.Symbol, what: str, members: tuple[sp.Expr, ...]) -> list[Part]:
    listed = [part for one in members for part in (", ", one)][1:] if len(members) <= 3 * _LISTED else []
    return [" Here ", letter, f" stands for {what}", *([": ", *listed] if listed else []), "."]


def minimisation(
    loss: sp.Expr, name: sp.Symbol, data_law: sp.Basic, problem: Problem | None, taken: set[str]
) -> Iterator[Block]:
    """The loss under its ``name``. No letter that is brought in is among those ``taken``, which are the model's."""
    data, parameters = (problem.data, problem.parameters) if problem else ((), ())
    row, theta, n, k = (sp.Symbol(spare(names, taken)) for names in ("xyz", ("theta", "phi"), "nNm", "kij"))
    is_listed = 0 < len(data) <= _LISTED and all(isinstance(one, _NAMED) for one in data)
    point = data if is_listed else (row,)
    yield Paragraph(Subject("Loss."), " Up to a constant, the contraction is the mean over the data of")
    yield Formula(Eq(at_row := _call(name, *point), loss))
    words = [] if is_listed else _stands_for(row, "one row of the data", data)
    if not 0 < len(parameters) <= _LISTED:
        words, parameters = [*words, *_stands_for(theta, "the parameters", parameters)], (theta,)
    yield Paragraph(Subject("Objective."), *words, " Among the parameters for which the steps below hold,")
    mean = _spelled(r"\mathbb{E}_{#1}[#2]", "E_{#1}[#2]", data_law, at_row)
    yield Formula(Eq(*(optimisers("argmin", side, parameters) for side in (CONTRACTION, mean))))
    at_sample = _call(name, *(_spelled("{#1}^{(#2)}", "#1^(#2)", one, k) for one in point))
    total = _spelled(r"\frac{1}{#1} \sum_{#2=1}^{#1} #3", "(1/#1) Σ_{#2=1..#1} #3", n, k, at_sample)
    yield Paragraph(
        Subject("Estimate."), " The mean over a sample of size ", n, " takes the place of that under ", data_law, ":"
    )
    yield Formula(optimisers("argmin", total, parameters))
