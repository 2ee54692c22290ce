"""Equal forms of a sum or a product, and the choice of the one that reads best."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import sympy as sp

_LONG = 200  # nodes; past this, factoring and multiplying out cost more than they give
_HIGHEST_POWER = 12  # of a term that is factored


def spread(
    term: sp.Expr, across: Callable[[sp.Expr, sp.Expr], bool] = lambda total, cofactor: True
) -> Iterator[sp.Expr]:
    """The terms of a sum, with each product multiplied out ``across`` its sums. Powers stay whole."""
    for part in sp.Add.make_args(term):
        factors = sp.Mul.make_args(part)
        for n, factor in enumerate(factors):
            if factor.is_Add and across(factor, cofactor := sp.Mul(*factors[:n], *factors[n + 1 :])):
                for inner in factor.args:
                    yield from spread(cofactor * inner, across)
                break
        else:
            yield part


def split(term: sp.Expr, is_wanted: Callable[[sp.Expr], object]) -> tuple[sp.Expr, sp.Expr]:
    """The product of the wanted factors, and that of the others."""
    sides: tuple[list[sp.Expr], list[sp.Expr]] = [], []
    for factor in sp.Mul.make_args(term):
        sides[not is_wanted(factor)].append(factor)
    return sp.Mul(*sides[0]), sp.Mul(*sides[1])


def grouped(terms: Iterable[sp.Expr], is_key: Callable[[sp.Expr], object]) -> dict[sp.Expr, sp.Expr]:
    """Like terms collected: each product of key factors, with the sum of its cofactors."""
    groups = defaultdict(list)
    for term in terms:
        key, cofactor = split(term, is_key)
        groups[key].append(cofactor)
    return {key: sp.Add(*cofactors) for key, cofactors in groups.items()}


def scaled(weight: sp.Expr, total: sp.Expr) -> sp.Expr:
    return total if weight == 1 else sp.Add(*(weight * term for term in sp.Add.make_args(total)))


@lru_cache(maxsize=1 << 14)
def length(term: sp.Expr) -> int:
    """The number of nodes, which is a quick measure of how long a formula reads."""
    return 1 + sum(map(length, term.args))


def multiplied_out(term: sp.Expr, within: Callable[[sp.Expr], bool] = lambda total: True) -> sp.Expr:
    """A sum with its products multiplied out, and the small powers of sums that are ``within`` the choice."""

    def is_small_power(factor: sp.Expr) -> bool:
        is_power = factor.is_Pow and factor.base.is_Add and factor.exp.is_Integer and 1 < factor.exp <= _HIGHEST_POWER
        return is_power and len(factor.base.args) ** min(factor.exp, 4) <= _LONG and within(factor.base)

    parts = []
    for part in spread(term):
        powers, rest = split(part, is_small_power)
        parts += [part] if powers == 1 else spread(rest * sp.expand_multinomial(powers, deep=powers.is_Mul))
    return sp.Add(*parts)


def factored(term: sp.Expr) -> sp.Expr:
    """Factored as a rational function, with every other node left as it is."""
    atoms: dict[sp.Expr, sp.Expr] = {}

    def hidden(node: sp.Basic) -> sp.Expr:
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            return node.func(*map(hidden, node.args))
        return node if node.is_Atom else atoms.setdefault(node, sp.Dummy())

    plain = hidden(term)
    if length(plain) > _LONG or any(abs(power.exp) > _HIGHEST_POWER for power in plain.atoms(sp.Pow)):
        return term
    return _with_fewer_signs(sp.factor(plain).xreplace({dummy: node for node, dummy in atoms.items()}))


def _with_fewer_signs(product: sp.Expr) -> sp.Expr:
    """r (1 - r) for -r (r - 1)."""
    number, rest = product.as_coeff_Mul()
    factors = []
    for factor in sp.Mul.make_args(rest):
        base, exponent = factor.as_base_exp()
        is_share = base.is_Add and len(base.args) == 2 and base.args[0] == -1
        if is_share and exponent.is_Integer and (number < 0 or exponent.is_even):
            number, factor = number * (-1) ** exponent, (-base) ** exponent
        factors.append(factor)
    return sp.Mul(number, *factors) if factors != list(sp.Mul.make_args(rest)) else product


def neat(term: sp.Expr) -> sp.Expr:
    """The shortest of a few forms of a sum."""
    if not term.has(sp.Add):
        return term
    flat = sp.Add(*spread(term))
    if length(flat) > _LONG:
        return min(sp.factor_terms(flat), term, key=length)
    return min(factored(flat), flat, term, key=length) if _may_factor(flat) else min(flat, term, key=length)


def _may_factor(total: sp.Expr) -> bool:
    """Factoring is slow, and gives nothing if a term has a symbol to the first power that no other term has."""
    terms = [set(sp.Mul.make_args(term)) for term in sp.Add.make_args(total)]
    if total.is_Add and not set.intersection(*terms) and not total.has(sp.Pow):
        return not any(
            all(not factor.is_Symbol or sum(factor in other for other in terms) == 1 for factor in term)
            and any(factor.is_Symbol for factor in term)
            for term in terms
        )
    return True
