"""Entropy and mutual information, of some variables given others."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import sympy as sp

from ..analysis.forms.compaction import log_sum
from ..bounded import run
from ..errors import Inconclusive, InputError
from ..limits import DEFAULT_TIMEOUT
from ..notation import in_matrices
from ..supports import embeddings_in, is_discrete
from ..supports.tables import grouped
from ..terms import Binder
from .alignment import chosen, read_variables
from .density import Density, assemble, require_density
from .divergences import compacted, divergence, is_listed, plain_divergence
from .expectations import is_abstract, normalised, ready_to_integrate, table_of
from .law import standing
from .marginals import marginal_of

Variables = tuple[sp.Expr, ...]
Group = frozenset[sp.Expr]


def entropy(p: Density, *, of: object = None, given: object = (), timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """H(of | given) in nats: Shannon's entropy, or on a continuous support the differential entropy.

    Each is a variable of p, or a list of them. By default ``of`` has all that are not given.
    """
    p, named = require_density(p, "p"), None if of is None else _read_group(of, "of")
    return in_matrices(run(_entropy, p, named, _read_given(given), timeout=timeout))


def mutual_information(
    p: Density, a: object, b: object, given: object = (), *, timeout: float | None = DEFAULT_TIMEOUT
) -> sp.Expr:
    """I(a; b | given) in nats: a closed form if one is found, ``oo`` if it is infinite, else held integrals.

    Each is a variable of p, or a list of them.
    """
    p, groups = require_density(p, "p"), (_read_group(a, "a"), _read_group(b, "b"), _read_given(given))
    return in_matrices(run(_information, p, *groups, timeout=timeout))


def _read_group(typed: object, what: str) -> Variables:
    if not (variables := read_variables(typed, what)):
        raise InputError(f"{what} must name at least one variable")
    return variables


def _read_given(typed: object) -> Variables:
    return () if typed is None else read_variables(typed, "given")


def _groups(p: Density, given: Variables, *others: Variables) -> tuple[Density, list[Group]]:
    """The law in its coordinates, and those that each list names. A covariate is given in any case."""
    given = tuple(one for one in given if not {one, getattr(one, "base", one)} & p.given.keys())
    if covariates := [one for group in others for one in group if one in p.given]:
        raise InputError(f"{covariates[0]} is a covariate, which has no law: build the joint density first")
    law = ready_to_integrate(p)
    # The coordinates on a surface are not its entries.
    charts = {next(iter(one.entries)).base: one.coordinates for one in embeddings_in(law.supports)}
    for entry in (one for group in (given, *others) for one in group if getattr(one, "base", None) in charts):
        if entry not in law.variables:
            raise InputError(f"{entry} cannot be singled out, since it is tied to the other entries: name {entry.base}")
    spelled = ([var for one in group for var in charts.get(one, [one])] for group in (given, *others))
    return law, [frozenset(chosen(group, law)) for group in spelled]


def _entropy(p: Density, of: Variables | None, given: Variables) -> sp.Expr:
    if of is None and not given:
        return _joint_entropy(law := ready_to_integrate(p), frozenset(law.variables))
    law, (known, named) = _groups(p, given, of or ())
    if fixed := _continuous(law, named & known):
        raise InputError(f"{fixed[0]} is continuous, so given itself it has no density: leave it out of `of`")
    whole = frozenset(law.variables) if of is None else named | known
    return _of_entropies(law, [whole], [known], lambda: _against(law, whole, [whole], [known], 0))


def _information(p: Density, a: Variables, b: Variables, given: Variables) -> sp.Expr:
    law, (known, first, second) = _groups(p, given, a, b)
    if _continuous(law, (first & second) - known):
        normalised(law)  # which refuses an infinite mass
        return sp.oo
    parts, whole = [first | known, second | known], first | second | known
    return _of_entropies(law, parts, [whole, known], lambda: _against(law, whole, parts, [known], 1))


def _continuous(p: Density, group: Group) -> list[sp.Expr]:
    return [one for one in p.variables if one in group and not is_discrete(p.supports[one])]


def _of_entropies(p: Density, added: list[Group], removed: list[Group], at_once: Callable[[], sp.Expr]) -> sp.Expr:
    """A sum and difference of joint entropies. Where two may be infinite, ``at_once`` gives it as one integral."""
    counts = Counter(added)
    counts.subtract(removed)
    weights = {group: weight for group, weight in counts.items() if group and weight}
    if is_abstract(p):
        return sp.Add(*(weight * _joint_entropy(p, group) for group, weight in weights.items()))
    if is_listed(p, p) and (table := table_of(normalised(p))) and all(one.is_Rational for one in table.values()):
        terms = []
        for group, weight in weights.items():
            columns = [n for n, one in enumerate(p.variables) if one in group]
            masses = grouped((tuple(state[n] for n in columns), mass) for state, mass in table.items())
            terms += [(-weight * mass, mass) for mass in masses.values() if mass]
        return log_sum(terms)
    with suppress(Inconclusive):  # an entropy may be undefined
        values = [weight * _joint_entropy(p, group) for group, weight in weights.items()]
        if len(doubtful := [one for one in values if one.has(Binder, sp.Sum, sp.oo, -sp.oo)]) < 2:
            return doubtful[0] if doubtful and doubtful[0].is_infinite else compacted(sp.Add(*values), p, p)
    return at_once()


def _law_of(p: Density, group: Group) -> Density:
    return p if len(group) == len(p.variables) else marginal_of(p, [one for one in p.variables if one in group])


def _joint_entropy(p: Density, group: Group) -> sp.Expr:
    law = _law_of(p, group)
    return divergence(law, law, 0)


def _against(p: Density, whole: Group, above: list[Group], below: list[Group], power: int) -> sp.Expr:
    """E log(p**power / q) on the variables of ``whole``, where q is a quotient of marginals."""
    law = _law_of(normalised(p), whole)
    top, bottom = (sp.Mul(*(_law_of(law, group).expr for group in side if group)) for side in (above, below))
    ratio = assemble(top / bottom, law.supports, True, law.where, standing(law))
    return compacted(plain_divergence(law, ratio, power), law, law)
