"""Unremarkable exact values for all that is no variable: parameters, known constants, sizes and covariates."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import cycle, islice, product
from random import Random

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.probing import value_sets
from ...errors import Inconclusive
from ...limits import VALIDATED_ROWS
from ...notation import Structure, as_declared, entries_of, whole_array, without_structure
from ...notation.structure import with_inverses
from ...operators.numeric.grid import Place, place_of
from ...supports import Supports, as_support, points, size, space_of
from ...symbols import renamed, unknowns, unrolled
from ...terms import Points

_SETS = 8


@dataclass(frozen=True)
class Roles:
    """``sizes`` has a value for each size, and for each number that a lifted size stands for."""

    parameters: Collection[sp.Basic]
    observed: Supports  # they stay the same, at a point of their supports
    sizes: Mapping[sp.Expr, sp.Integer]
    where: Boolean
    seed: int

    def is_fitted(self, one: sp.Expr) -> bool:
        return any(name in self.parameters for name in (one, getattr(one, "base", None), whole_array(one)))

    def settings(self, symbols: set[sp.Expr], varies: bool) -> Iterator["Constants"]:
        """Those that meet ``where``, and differ only in what is fitted. With ``varies``, not only numbers are."""
        plain, structure = Constants(self, {}, 0), with_inverses(self.where)
        where = unrolled(without_structure(self.where))
        where = where.xreplace({z: plain.exact((z, ())) for z in where.free_symbols & self.observed.keys()})
        simple = sp.And(*(one for one in sp.And.make_args(where) if not one.has(*structure, sp.Sum)))
        numbers = {one for one in symbols if isinstance(one, sp.Symbol) and as_declared(one) == one}
        sets, tried = list(value_sets(numbers - {*self.observed, *self.sizes}, simple, _SETS)), []
        for turn, values in enumerate(islice(cycle(sets), _SETS)):
            values = values | {one: value for one, value in sets[0].items() if not self.is_fitted(one)}
            if varies or values not in tried:
                tried.append(values)
                constants = Constants(self, values, turn)
                if renamed(where, constants.of(where)) != sp.false:
                    yield constants


@dataclass
class Constants:
    """An array has an entry at any indices, and no symmetry but what ``where`` gives it."""

    roles: Roles
    chosen: Mapping[sp.Expr, sp.Expr]
    turn: int
    used: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    _floats: dict[Place, float] = field(default_factory=dict)

    def number(self, place: Place) -> float:
        if place not in self._floats:
            self._floats[place] = float(self.exact(place))
        return self._floats[place]

    def exact(self, place: Place) -> sp.Expr:
        one = place[0][place[1]] if place[1] else place[0]
        if one not in self.used:
            self.used[one] = self._found(one, *place)
        return self.used[one]

    def of(self, *terms: sp.Basic, but: Collection[sp.Expr] = ()) -> dict[sp.Expr, sp.Expr]:
        """For the symbols and the numbered entries."""
        found = (one for one in unknowns(*terms) if isinstance(one, sp.Symbol | sp.Indexed) and one not in but)
        return {one: self.exact(place_of(one)) for one in found if getattr(one, "base", None) not in but}

    def with_tables(self, term: sp.Expr, supports: Supports) -> sp.Expr:
        """With cases for each entry that variables index."""

        def cases(entry: sp.Indexed) -> sp.Expr:
            variables = [var for var in supports if entry.has(var)]
            if not all(size(space_of(supports[var])) for var in variables):
                raise Inconclusive(f"{entry} has infinitely many values")
            states = product(*(points(space_of(supports[var])) for var in variables))
            rows = ((entry.xreplace(dict(zip(variables, state, strict=True))), state) for state in states)
            tests = ((self.exact(place_of(one)), sp.And(*map(sp.Eq, variables, state))) for one, state in rows)
            return sp.Piecewise(*tests, (0, True))

        tables = (entry for entry in term.atoms(sp.Indexed) if sp.Tuple(*entry.indices).has(*supports))
        return term.xreplace({entry: cases(entry) for entry in tables})

    def _found(self, one: sp.Expr, name: sp.Basic, indices: tuple[int, ...]) -> sp.Expr:
        roles = self.roles
        if one in self.chosen or one in roles.sizes:
            return {**roles.sizes, **self.chosen}[one]
        if name in roles.observed:
            return self._observed(name, indices)
        if isinstance(behind := as_declared(name), sp.Inverse | sp.Determinant):
            rows = behind.arg.rows.xreplace(roles.sizes)
            if not (rows.is_Integer and max(indices, default=0) < rows <= VALIDATED_ROWS):
                raise Inconclusive(f"{behind} is too large to compute")
            array = entries_of(behind.arg)
            matrix = sp.Matrix(rows, rows, lambda i, j: self.exact((array, (int(i), int(j)))))
            return matrix.inv()[indices] if indices else matrix.det()
        if not indices:
            raise Inconclusive(f"{one} has no value")
        return self._entry(name, indices, roles.is_fitted(one))

    def _entry(self, array: sp.IndexedBase, indices: tuple[int, ...], is_fitted: bool) -> sp.Expr:
        """Every other turn, entries are positive and a diagonal is dominant, so that more integrals converge."""
        structure = with_inverses(self.roles.where).get(array, Structure.NONE)
        indices = tuple(sorted(indices)) if structure else indices
        random, is_tame = Random(f"{array} {indices} {self.turn * is_fitted}"), not is_fitted or self.turn % 2
        value = sp.Integer(random.randint(1, 4)) if array.is_integer else sp.Rational(random.randint(13, 66), 101)
        if len(indices) == 2 and (is_tame or structure is Structure.DEFINITE) and not array.is_integer:
            gap = indices[0] - indices[1]
            value = value / gap**2 if gap else value + sp.Rational(11, 5)
            is_tame = is_tame or not gap
        if array.is_nonpositive:
            return -value
        return value if is_tame or array.is_nonnegative else value * random.choice([-1, 1])

    def _observed(self, name: sp.Basic, indices: tuple[int, ...]) -> sp.Expr:
        support = as_support(self.roles.observed[name])
        space, seed = support.entry.space, f"{name} {self.roles.seed}"
        if space.free_symbols:
            raise Inconclusive(f"the range of {name} is not known")
        if support.tie is not None:  # its entries repeat, so that it is a point whether they count from 0 or from 1
            shares = Random(seed).choices(range(1, 30), k=int(support.shape[0]))
            return sp.root(sp.Rational(shares[indices[0] % len(shares)], sum(shares)), support.tie.power)
        if not support.is_product:
            raise Inconclusive(f"no point of {support} is known")
        random, turn = Random(f"{seed} {indices}"), self.roles.seed
        if isinstance(space, Points):
            states = list(space.args)
        else:
            lo, hi = near_the_origin(*space.args)
            if not space.is_counting:  # in one half and then in the other
                half = (Random(f"{name} {indices}").randrange(2) + turn) % 2
                return lo + (hi - lo) * sp.Rational(random.randint(10, 45) + 45 * half, 101)
            states = list(sp.Range(lo, hi + 1))
        if indices:
            return random.choice([one for one in states if one != 0 or turn % 2] or states)
        Random(str(name)).shuffle(states)
        return sorted(states, key=lambda one: one == 0)[turn % len(states)]  # 0 comes last, since it hides most


def near_the_origin(lo: sp.Expr, hi: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A stretch of a range, of moderate length and place."""
    if hi - lo <= 7:
        return lo, hi
    start = max(lo, min(sp.Integer(-2), hi - 3))
    return start, min(hi, start + (4 if start == -2 else 3))
