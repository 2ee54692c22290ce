"""One model under derivation, and the one way in which a theorem becomes a loss for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from ..analysis.context import Context
from ..analysis.forms.logarithms import Logarithms
from ..analysis.twins import Twins
from ..densities import Density
from ..limits import MAX_WRITTEN_OUT
from ..notation import without_structure
from ..supports import size
from ..terms import Int
from .chain import Chain, of_cases
from .closed_forms import closed
from .derivatives import differentiated
from .factors import Factors
from .journal import Journal
from .reading import Reading, Setup
from .tidy import Tidier

_TABLE_STATES = 256  # a model that is a table on no more states than this gets a loss for each state
_CLOSED = "take the closed form of each sum or integral that has one"
_TIDIED = "tidy, and drop the terms that are free of the parameters"


@dataclass(frozen=True)
class Work:
    model: Density
    problem: Factors
    journal: Journal
    at_data: Mapping[Any, Any] = field(default_factory=dict)  # symbols that are equal at the data point
    is_checked: bool = False  # one site of a vector, on a short instance of which the flow's hypotheses are checked
    is_short: bool = False  # that instance, of which only faults and doubts are kept
    holds_states: bool = False  # a sum over more than a few states of a variable stays a sum
    derived: dict[Any, Any] = field(default_factory=dict, init=False)  # the losses of parts, by their shape

    @staticmethod
    def on(model: Density, twins: Twins, journal: Journal) -> "Work":
        return Work(model, Factors.of(model, twins), journal)

    @property
    def twins(self) -> Twins:
        return self.problem.twins

    def inward(self, term: Any) -> Any:
        return self.twins.inward(sp.sympify(term))

    def supposing(self, condition: Any) -> "Work":
        """With an operator's own restriction on its symbols."""
        if (condition := without_structure(condition)) is sp.true:
            return self
        condition = self.inward(condition)
        self.journal.where[condition] = None
        return replace(self, problem=replace(self.problem, where=(*self.problem.where, *sp.And.make_args(condition))))

    def tidied(self, chain: Chain, region: Context, reference: sp.Expr | None = None) -> Chain:
        """A mean over noise is tidied inside first. What that leaves of it may close, and is then tidied too."""
        reference = None if reference is None else reference.xreplace(self.at_data)

        def tidy(chain: Chain) -> tuple[Chain, Tidier]:
            tidier = Tidier(region, self.twins, self.journal, reference)
            kept, dropped = tidier.loss(chain.loss)
            return chain.then(_TIDIED, kept, region, dropped), tidier

        chain, tidier = tidy(chain)
        chain = chain.then(_CLOSED, chain.loss.xreplace(tidier.closed), region)
        chain, tidier = tidy(chain) if tidier.closed else (chain.then(_TIDIED, chain.loss, region), tidier)
        return chain.then("write out each short sum", chain.loss.xreplace(tidier.closed | tidier.written), region)

    def loss(
        self,
        setup: Setup,
        local: Factors,
        region: Context | None = None,
        is_table: bool = False,
        scale: sp.Expr | None = sp.S.One,
        is_tidied: bool = True,
    ) -> Chain:
        """The setup's theorem on the ``local`` part of the model, tidied.

        A sum that holds the model at the data, which is ``scale`` times the local part, is written relative to it.
        """
        region = region or local.region
        states = region.states(local.spaces, _TABLE_STATES) if is_table or local.is_table else None
        reading = Reading(setup, self.twins, self.holds_states)
        self.journal.lemmas[setup.lemma] = None
        self.journal.slots |= dict.fromkeys(setup.slots())

        def at(state: dict[sp.Symbol, sp.Expr], here: Context) -> Chain:
            chain = Chain.at(replace(reading, state=state).loss(here))
            chain = chain.then("differentiate", differentiated(chain.loss, Logarithms(here, self.twins.depends)), here)
            is_held = self.holds_states and all(map(_is_short, chain.loss.atoms(Int)))
            chain = chain.then(
                _CLOSED, chain.loss if is_held else closed(chain.loss, here, self.journal, setup.sums_model), here
            )
            if "listed" in reading.whole_sums or (reading.whole_sums and self._holds_a_sum(chain.loss, setup)):
                self.journal.leaves("intractable")
            chain = chain.mapped(lambda term: term.xreplace(self.at_data))
            reference = None if scale is None else scale * local.positive.xreplace(state)
            return self.tidied(chain, here, reference) if is_tidied else chain

        if states is None:
            return replace(at({}, region), setup=setup)
        anywhere = Context({}, local.where)
        rows = [(at(state, anywhere), sp.And(*(sp.Eq(*pair) for pair in state.items()))) for state in states]
        return replace(of_cases(rows), setup=setup)

    def _holds_a_sum(self, loss: sp.Expr, setup: Setup) -> bool:
        """Of the model: the others are over noise."""
        places = [loss] if setup.sums_model else loss.atoms(sp.log)
        return any(self.twins.depends(total) for place in places for total in place.atoms(Int))


def _is_short(total: Int) -> bool:
    """Its only closed form would list its terms."""
    return (size(total.space) or sp.oo) <= MAX_WRITTEN_OUT
