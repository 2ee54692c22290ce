"""The loss of a kernel on whole vectors."""

from collections.abc import Mapping

import sympy as sp

from ...analysis.forms.index_sums import merged
from ...analysis.forms.sums import as_written
from ...densities import Kernel
from ...derivation.chain import Chain
from ...derivation.noise.entry_laws import Undrawable
from ...derivation.noise.logarithm import DELTAS, delta_gap, logarithm, terms_of_sum
from ...derivation.noise.means import Variables, domains_of, holds, integral_over, mean_under, moved, shifts_of
from ...derivation.noise.plans import plan_for
from ...derivation.noise.vector_laws import at_entry
from ...errors import InputError
from ...notation import without_structure
from ...numerics.wording import text
from ...supports import covers
from ...theory import lemma1_kernel as markov
from ..rules.rule import NeedsCoordinates
from ..rules.sites import Sites
from .pairing import paired, require_apart, require_lengths


class WholeKernel:
    """A kernel whose inputs are the model's variables, and whose outputs have names of their own."""

    def __init__(self, kernel: Kernel, sites: Sites) -> None:
        self._journal, self._model = sites.journal, sites.model
        require_apart(kernel, sites.model)
        self.variables = domains_of(sites.model, sites.model.supports)
        inputs, outputs = domains_of(kernel, kernel.given), domains_of(kernel, kernel.supports)
        rule = paired(inputs, self.variables, may_be_fewer=True)
        require_lengths(rule, inputs, self.variables, sites.journal)
        for old, new in rule.items():
            if not covers(inputs[old].entry.typed, self.variables[new].entry.typed):
                raise InputError(
                    f"the spaces differ: {new} ranges over {text(self.variables[new].typed)}, "
                    f"but the kernel is given only on {text(inputs[old].typed)}"
                )
        names = {y: domain.new_variable(str(y)) for y, domain in outputs.items()}
        self.outputs = {names[y]: domain.xreplace(rule | names) for y, domain in outputs.items()}
        self.formula = moved(as_written(kernel.expr), rule | names, shifts_of(rule, inputs, self.variables))
        self._where = without_structure(kernel.where)

    def copied(self) -> list[sp.Expr] | None:
        """The variables that it copies, if it draws its other outputs from those alone, as a Gibbs update does."""
        copies, rest = self._copies_in(self.formula)
        others = self.variables.keys() - copies.values()
        return None if holds(sp.Tuple(rest, *self.outputs.values()), others) else list(copies.values())

    def _copies_in(self, product: sp.Expr) -> tuple[dict[sp.Expr, sp.Expr], sp.Expr]:
        """The outputs that are copies of whole variables, and the logarithm of the other factors."""
        copies, rest, index = {}, [], sp.Dummy(integer=True)
        for term in terms_of_sum(logarithm(product, {**self.variables, **self.outputs})):
            pairs = ((y, x) for y in self.outputs if y not in copies for x in self.variables if term.has(*DELTAS))
            if found := next((pair for pair in pairs if self._is_copy(term, *pair, index)), None):
                copies[found[0]] = found[1]
            else:
                rest.append(term)
        return copies, sp.Add(*rest)

    def _is_copy(self, term: sp.Expr, y: sp.Expr, x: sp.Expr, index: sp.Symbol) -> bool:
        own, theirs = self.outputs[y], self.variables[x]
        if (own.length is None) != (theirs.length is None):
            return False
        site = term if own.length is None else at_entry(term, index, own)
        if not (isinstance(site, sp.log) and isinstance(delta := site.args[0], DELTAS)):
            return False
        gap = y - x if own.length is None else y[index] - x[index - own.first + theirs.first]
        return delta_gap(delta) in (gap, -gap)

    def loss(self) -> Chain:
        """For a kernel that is free of the parameters: the mean of log Φ{q}(y) over the outputs, less log q(x)."""
        journal = self._journal
        journal.lemmas[markov.objective] = None
        journal.reads("the logarithms of the model and of the kernel are split by ordinary code")
        journal.supposes(
            "integrability", "the means of log q(x), and of log Φ{q}(y) under the data's image, are finite"
        )
        if self._where is not sp.true:
            journal.where[self._where] = None
        if any(holds(domain, self.variables) for domain in self.outputs.values()):
            raise NeedsCoordinates("the range of an output depends on the input: give the length a small value")
        log_model = logarithm(self._model.expr, self.variables)
        if self.formula.has(*DELTAS):
            return Chain.at(self._of_shuffle(log_model))
        journal.leaves("intractable")
        log_kernel = logarithm(self.formula, {**self.variables, **self.outputs})
        image = integral_over(self.variables, sp.exp(log_kernel + log_model), self.variables)
        return Chain.at(mean_under(self.outputs, log_kernel, sp.log(image), self.variables) - log_model)

    def _of_shuffle(self, log_model: sp.Expr) -> sp.Expr:
        """Each term copies the input to one of the outputs, so Φ{q} is a sum over the places that it may have taken."""
        scale, total = self.formula.as_independent(*self.variables, *self.outputs, as_Add=False)
        terms = [self._copies_in(scale * term) for term in sp.Add.make_args(total)]
        if len(self.variables) > 1 or any(len(copies) != 1 or rest.has(*DELTAS) for copies, rest in terms):
            raise NeedsCoordinates(
                "on whole vectors, a kernel with deltas must copy whole variables: give the length a small value"
            )
        ((x, domain),) = self.variables.items()
        places = [(next(iter(copies)), rest) for copies, rest in terms]
        joints = [self._renamed(rest + log_model, {x: y}, {x: domain, **self.outputs}) for y, rest in places]
        means = []
        for place, rest in places:
            drawn = {y: one for y, one in self.outputs.items() if y != place}
            logs = (self._renamed(one, {place: x}, {x: domain, **self.outputs}) for one in (rest, *joints))
            log_weight, *logs = _in_one_form(sp.Tuple(*logs))
            value = sp.log(sp.Add(*(sp.exp(one - log_weight - _in_one_form(log_model)) for one in logs)))
            value = _in_one_form(value)
            try:
                log_mass = plan_for(log_weight, drawn, False).log_mass
            except Undrawable:
                means.append(integral_over(drawn, sp.exp(log_weight) * value, [x]))
            else:
                mass = sp.simplify(sp.exp(log_mass)) if not log_mass.has(sp.Indexed) else sp.exp(log_mass)
                means.append(mass * mean_under(drawn, log_weight - log_mass, value, [x]))
        return sp.Add(*means)

    @staticmethod
    def _renamed(term: sp.Expr, names: Mapping[sp.Expr, sp.Expr], domains: Variables) -> sp.Expr:
        return moved(term, names, shifts_of(names, domains, domains))


def _in_one_form(term: sp.Basic) -> sp.Basic:
    """So that a symmetric kernel cancels: (x - y)² and (y - x)² are one term, and so are sums of them."""

    def is_turned(part: sp.Basic) -> bool:
        is_even = isinstance(part, sp.Abs) or (part.is_Pow and part.exp.is_even)
        return bool(is_even and part.args[0].is_Add and part.args[0].could_extract_minus_sign())

    return merged(as_written(term.replace(is_turned, lambda part: part.func(-part.args[0], *part.args[1:]))), ())
