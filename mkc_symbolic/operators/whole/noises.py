"""Whether noise on whole vectors has mass 1, and is positive. Neither is checked when such a law is built."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from ...bounded import attempt
from ...densities import Density
from ...derivation.noise.entry_laws import FormulaLaw, ListedStates, NormalLaw, Undrawable, UniformLaw, with_names
from ...derivation.noise.logarithm import is_nonnegative, logarithm, terms_of_sum
from ...derivation.noise.matrices import OfMatrix
from ...derivation.noise.means import Variables, domains_of, entries_in, holds
from ...derivation.noise.plans import Alternatives, DrawingPlan, plan_for
from ...derivation.noise.vector_laws import ByEntries, JointNormal, OnSurface, at_entry
from ...errors import InputError, TimeLimit
from ...limits import SYMPY_SECONDS
from ...notation import Structure, as_declared, computed_in, entries_of, structure_in, whole_array, without_structure
from ...numerics.wording import text
from ...symbols import unknowns, unrolled
from ...terms import Int
from ..rules.hypotheses import Unproved, is_positive, needs_for_sign
from ..rules.rule import Need

_TRIED_LENGTH, _TRIED_VALUE = sp.Integer(3), sp.Rational(3, 7)
_MASS_SLACK = 1e-4  # for a constant that was typed as a float


def require_unit_mass(noise: Density, log_mass: sp.Expr, variables: Variables) -> None:
    """The loss would be wrong with another. One value of the constants is tried, if they are free to take it."""
    if without_structure(noise.where) is not sp.true or log_mass.has(Int) or holds(log_mass, noise.given):
        return
    lengths = sp.Tuple(*(domain.length for domain in variables.values() if domain.length is not None)).free_symbols
    short = unrolled(_by_determinants(log_mass).xreplace(dict.fromkeys(lengths, _TRIED_LENGTH)))
    constants = short.atoms(sp.Indexed) | {one for one in unknowns(short) if one.is_Symbol}
    if any(one.is_integer or one.is_nonpositive for one in constants):
        return
    value = short.xreplace(dict.fromkeys(constants, _TRIED_VALUE)).evalf()
    if value.is_Float and abs(value) > _MASS_SLACK:
        raise InputError(
            f"the noise has mass {text(sp.exp(log_mass))}, not 1: divide it by that, or pass normalized=False"
        )


def needs_of_noise(noise: Density) -> list[Need]:
    """What must be assumed for it to be a probability law at every length. Raises ``Unproved``."""
    variables = domains_of(noise, noise.supports)
    matrices = {whole_array(label) for label in _determinants_in(noise.expr)}
    try:
        plan = plan_for(logarithm(noise.expr, variables), variables, False)
        matrices.update(_definite_for(plan))
        if not _is_zero(_positive_determinants(_by_determinants(plan.log_mass)), variables):
            raise Undrawable("its mass is not seen to be 1")
    except Undrawable as error:
        raise Unproved(f"the noise is not known to be a probability law: {error}") from None
    formula, declared = _positive_determinants(noise.expr), structure_in(noise.where)
    needs = [] if is_nonnegative(formula, variables) else needs_for_sign(formula, "the noise", noise, {})
    undeclared = (one for one in sp.ordered(matrices) if declared.get(one) is not Structure.DEFINITE)
    return [*needs, *(f"{one} is symmetric and positive definite" for one in undeclared)]


def is_positive_everywhere(noise: Density) -> bool:
    """Off a null set of its own support, given that it has mass."""
    variables, where = domains_of(noise, noise.supports), without_structure(noise.where)

    def is_nonzero(term: sp.Expr) -> bool:
        if isinstance(term, sp.exp):
            return True
        if term.is_Mul or isinstance(term, sp.Product):
            return all(map(is_nonzero, term.args if term.is_Mul else [term.function]))
        if term.is_Add and all(is_nonnegative(part, variables) for part in term.args):
            bells = (part.as_independent(sp.exp, as_Add=False) for part in term.args)
            if any(share.is_positive and is_nonzero(rest) for share, rest in bells):
                return True
        if not holds(term, variables):
            return True
        entries = [entry for vector in variables for entry in entries_in(term, vector)]
        if len(entries) != 1 or term.has(sp.Sum, sp.Product):
            return False
        site = sp.Dummy(real=True)
        alone = with_names(term.xreplace({entries[0]: site}), site, {})
        return is_positive(alone, {site: variables[entries[0].base].entry.typed}, where)

    return is_nonzero(noise.expr)


def _definite_for(plan: DrawingPlan) -> Iterator[sp.Basic]:
    """The matrices that must be positive definite for the plan's mass to be right. Raises ``Undrawable``."""
    for draw in plan.draws:
        if isinstance(draw, Alternatives):
            yield from (matrix for one in draw.plans for matrix in _definite_for(one))
        elif isinstance(draw.law, JointNormal):
            array, scale = draw.law.quadratic_form
            if not scale.is_negative:
                raise Undrawable("its mass may be infinite")
            yield whole_array(array)
        elif not _is_finite(draw.law):
            raise Undrawable("its mass may be infinite")


def _is_finite(law: object) -> bool:
    if isinstance(law, OnSurface | ByEntries):
        return _is_finite(law.entries if isinstance(law, OnSurface) else law.law)
    if isinstance(law, NormalLaw):
        return bool(law.precision.is_positive)
    return law.is_surely_finite if isinstance(law, FormulaLaw) else isinstance(law, ListedStates | UniformLaw)


def _determinants_in(term: sp.Expr) -> list[sp.Symbol]:
    return [label for label in computed_in(term) if isinstance(as_declared(label), sp.Determinant)]


def _by_determinants(log_mass: sp.Expr) -> sp.Expr:
    """For symmetric, positive definite matrices, in the determinants that the formula has, or in new symbols."""
    labels, rule = {entries_of(as_declared(label).arg): label for label in _determinants_in(log_mass)}, {}
    for part in (one for one in log_mass.atoms(OfMatrix) if one.function == "log_determinant"):
        array = part.args[1].args[1]
        determinant = labels.setdefault(whole_array(array), sp.Dummy(positive=True))
        rule[part] = sp.log(determinant) * (-1 if isinstance(as_declared(array), sp.Inverse) else 1)
    return log_mass.xreplace(rule)


def _positive_determinants(term: sp.Expr) -> sp.Expr:
    return term.xreplace({label: sp.Dummy(positive=True) for label in _determinants_in(term)})


def _is_zero(log_mass: sp.Expr, variables: Variables) -> bool:
    """By the share of one entry."""
    domain, index = next(one for one in variables.values() if one.length is not None), sp.Dummy(integer=True)
    sites = ((term, at_entry(term, index, domain)) for term in terms_of_sum(log_mass))
    share = sp.Add(*(term / domain.length if site is None else site for term, site in sites))
    share = share.replace(sp.loggamma, lambda argument: sp.log(sp.gamma(argument)))
    with suppress(TimeLimit):
        return attempt(lambda: sp.simplify(sp.expand(share)), seconds=SYMPY_SECONDS) == 0
    return False
