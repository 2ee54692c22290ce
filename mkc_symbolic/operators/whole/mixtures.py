"""The noise-contrastive loss on whole vectors."""

from contextlib import suppress

import sympy as sp

from ...analysis.context import guarded
from ...densities import Density
from ...densities.law import rebuilt
from ...derivation.chain import Chain
from ...derivation.noise.entry_laws import Undrawable
from ...derivation.noise.logarithm import logarithm
from ...derivation.noise.means import Domain, Variables, domains_of, entries_in, mean_under, moved, shifts_of
from ...derivation.noise.plans import plan_for
from ...errors import InputError
from ...notation import without_structure
from ...theory import lemma3_mixture as mixture
from ..rules.sites import Sites
from .noises import require_unit_mass
from .pairing import lies_in, paired, require_apart, require_lengths


def mixture_loss(noise: Density, weight: sp.Expr, sites: Sites) -> Chain:
    """With ν = (1 - weight)/weight, it is log(1 + ν g/q) + ν E_g log(1 + q/(ν g))."""
    model, journal = sites.model, sites.journal
    require_apart(noise, model)
    own, theirs = domains_of(noise, noise.supports), domains_of(model, model.supports)
    rule = paired(own, theirs, may_be_fewer=False)
    require_lengths(rule, own, theirs, journal)
    for old, new in rule.items():
        if not (theirs[new].args[2] or entries_in(model.expr, new)):  # the model leaves open how it is counted
            theirs[new] = Domain(theirs[new].typed, own[old].first, False)
    drawn = {new: theirs[new].with_support(own[old].typed.xreplace(rule)) for old, new in rule.items()}
    log_noise = moved(_log_density(noise, own), rule, shifts_of(rule, own, theirs))
    odds = logarithm(model.expr, theirs) - log_noise
    count = sp.factor((1 - weight) / weight)
    taken = {symbol.name for symbol in odds.atoms(sp.Symbol)}
    is_reached = lies_in(theirs, drawn, taken)
    of_data = guarded(is_reached, sp.log(1 + count * sp.exp(-odds)))
    of_noise = guarded(lies_in(drawn, theirs, taken), sp.log(1 + sp.exp(odds) / count))
    journal.lemmas[mixture.per_sample] = None
    journal.reads("the logarithms of the model and of the noise, and the mass of the noise, are found by ordinary code")
    if (where := without_structure(noise.where)) is not sp.true:
        journal.where[where] = None
    formula = guarded(is_reached, sp.exp(log_noise))
    journal.laws.append(rebuilt(model, lambda _: formula, normalized=True, where=noise.where))
    return Chain.at(of_data + count * mean_under(drawn, log_noise, of_noise, model.variables))


def _log_density(noise: Density, variables: Variables) -> sp.Expr:
    log_weight = logarithm(noise.expr, variables)
    if noise.normalized:
        with suppress(Undrawable):
            require_unit_mass(noise, plan_for(log_weight, variables, False).log_mass, variables)
        return log_weight
    try:
        return log_weight - plan_for(log_weight, variables, False).log_mass
    except Undrawable as error:
        raise InputError(f"the noise cannot be normalised, since {error}. Give it with mass 1") from None
