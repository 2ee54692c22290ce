"""A sum that is written out in the entries of matrices, as a sum over their axes again.

sympy writes out ``(x.T*K*x)[0, 0]`` as soon as the sizes are numbers. One term is taken as a pattern, and it is
checked against all the others, by keys that are much quicker to make than terms are.
"""

from collections import Counter
from collections.abc import Container, Hashable, Iterator, Mapping
from itertools import combinations, product
from math import prod

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from .sums import SumAsWritten, unused_index

_FEWEST = 3  # terms that are worth a sum
_MOST_INDICES = 4
_FAILURES = 8  # patterns that are tried in vain in one sum


def with_whole_axes(term: sp.Basic, taken: frozenset[str]) -> sp.Basic:
    """New indices avoid the names that are ``taken``."""
    if not term.args or isinstance(term, MatrixElement | sp.MatrixExpr):
        return term
    parts = [with_whole_axes(part, taken) for part in term.args]
    if term.is_Add and len(parts) >= _FEWEST:
        parts = _rolled(parts, taken)
    return term if tuple(parts) == term.args else term.func(*parts)


def _rolled(terms: list[sp.Expr], taken: frozenset[str]) -> list[sp.Expr]:
    pairs = [term.as_coeff_Mul() for term in terms]
    left = {_key(rest, {}): (weight, rest, _numbers(rest)) for weight, rest in pairs}
    if len(left) < len(terms):
        return terms
    totals, failures = [], 0
    for key in sorted(left, key=lambda key: -len(left[key][2])):
        if key not in left or not left[key][2]:
            continue
        weight, pattern, numbers = left[key]
        for axes in _choices(numbers):
            counts = _instances(pattern, axes, left)
            if counts and all(left[one][0] * counts[key] == weight * n for one, n in counts.items()):
                totals.append(weight / counts[key] * _summed(pattern, axes, taken))
                left = {one: rest for one, rest in left.items() if one not in counts}
                break
        else:
            if (failures := failures + 1) == _FAILURES:
                break
    return [*totals, *(weight * rest for weight, rest, _ in left.values())] if totals else terms


def _numbered(entry: MatrixElement) -> list[bool]:
    """Whether each index is a number, on an axis whose size is one above 1."""
    pairs = zip(entry.args[1:], entry.parent.shape, strict=True)
    return [bool(at.is_Integer and sp.S(size).is_Integer and size > 1) for at, size in pairs]


def _numbers(term: sp.Basic) -> dict[int, int]:
    """Each number that is an index, with the size of the shortest axis that it is on."""
    found: dict[int, int] = {}
    if isinstance(term, MatrixElement):
        places = zip(term.args[1:], term.parent.shape, _numbered(term), strict=True)
        pairs = [(int(at), int(size)) for at, size, is_number in places if is_number]
    else:
        parts = () if isinstance(term, sp.MatrixExpr) else term.args
        pairs = [pair for part in parts for pair in _numbers(part).items()]
    for number, size in pairs:
        found[number] = min(size, found.get(number, size))
    return found


def _choices(numbers: Mapping[int, int]) -> Iterator[dict[int, int]]:
    """Of the numbers that run along their axes, the most first."""
    inside = [(number, size) for number, size in numbers.items() if 0 <= number < size]
    for count in range(len(inside) if len(inside) <= _MOST_INDICES else 0, 0, -1):
        yield from (axes for axes in map(dict, combinations(inside, count)) if prod(axes.values()) >= _FEWEST)


def _instances(pattern: sp.Expr, axes: Mapping[int, int], present: Container[Hashable]) -> Counter[Hashable]:
    """How often each term comes as the numbers run along their axes. Nothing, unless all of them are present."""
    counts: Counter[Hashable] = Counter()
    for at in product(*map(range, axes.values())):
        if (key := _key(pattern, dict(zip(axes, at, strict=True)))) not in present:
            return Counter()
        counts[key] += 1
    return counts


def _key(term: sp.Basic, moved: Mapping[int, int]) -> Hashable:
    """With these numbers for the indices. Terms that have one key are equal."""
    if isinstance(term, MatrixElement):
        places = zip(term.args[1:], _numbered(term), strict=True)
        return term.parent, *(moved.get(int(at), int(at)) if is_number else at for at, is_number in places)
    if not term.args or isinstance(term, sp.MatrixExpr):
        return term
    if term.is_Add:
        return sp.Add, frozenset(Counter(_key(part, moved) for part in term.args).items())
    if not term.is_Mul and not (term.is_Pow and term.exp.is_Integer):
        return term.func, *(_key(part, moved) for part in term.args)
    powers: Counter[Hashable] = Counter()
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, 1)
        powers[_key(base, moved)] += int(exponent)
    return sp.Mul, frozenset(powers.items())


def _summed(pattern: sp.Expr, axes: Mapping[int, int], taken: frozenset[str]) -> sp.Expr:
    names, indices = {*taken, *(symbol.name for symbol in pattern.atoms(sp.Symbol))}, {}
    for number in axes:
        indices[number] = unused_index(names)
        names.add(indices[number].name)

    def general(term: sp.Basic) -> sp.Basic:
        if not isinstance(term, MatrixElement):
            return term.func(*map(general, term.args)) if term.args and not isinstance(term, sp.MatrixExpr) else term
        places = zip(term.args[1:], _numbered(term), strict=True)
        return MatrixElement(term.parent, *(indices.get(int(at), at) if is_number else at for at, is_number in places))

    return SumAsWritten(general(pattern), *((indices[number], 0, size - 1) for number, size in axes.items()))
