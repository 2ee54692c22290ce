"""From members at which a claim seems to fail to one with short rationals at which it still does."""

import numpy as np

from .floats import Floats
from .margins import Margins

# 0 stands for the plainest value: equal masses, a scale of 1, no offset.
_DENOMINATORS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 20, 50, 100, 200, 500, *(10.0**n for n in range(3, 10))])
_TIES_UP_TO = 100  # with longer numbers, sides that look equal are most likely only close


class Shortening:
    """Without ``zeros``, no mass is rounded to 0."""

    def __init__(self, margins: Margins, zeros: bool) -> None:
        self._margins, self._zeros, self._rows = margins, zeros, margins.family.rows
        self._is_strict = not margins.family.statement.question.holds_if(0)
        others = [slice(n, n + 1) for n, least in enumerate(margins.lo[:, 0]) if least != 0]
        symbols = len(margins.family.moving)  # which come last, since an equation may only name a value
        self._blocks = [*others[symbols:][::-1], *self._rows, *others[:symbols]]

    def shortest(self, members: Floats) -> Floats | None:
        """One column."""
        options = self._ladder(members)
        found = self._first(options, np.repeat(_DENOMINATORS, members.shape[1]))
        if found is None and self._margins.equations:
            return self._confirmed(self._one_by_one(members[:, :1]))
        if found is None:
            return None
        for block in self._blocks:
            options = np.repeat(found, len(_DENOMINATORS), axis=1)
            options[block] = self._ladder(found)[block]
            found = found if (shorter := self._first(options, _DENOMINATORS)) is None else shorter
        return self._confirmed(found)

    def _confirmed(self, found: Floats) -> Floats | None:
        """A descent also finds where quadrature errs, and there a finer one gives another margin."""
        if self._first(found, np.zeros(1), is_fine=True) is None:
            return None
        coarse, fine = self._margins(found), self._margins(found, is_fine=True)
        return found if fine.is_tie or abs(fine.margins - coarse.margins) < -fine.margins / 5 else None

    def _one_by_one(self, found: Floats) -> Floats:
        """The numbers that are not yet short keep the equations. The last are rational, if those are linear in them."""
        is_free = np.ones(len(found))

        def shorten(block: slice, is_whole: bool) -> bool:
            nonlocal found
            options = np.repeat(found, len(_DENOMINATORS), axis=1)
            options[block], is_free[block] = self._ladder(found, is_whole)[block], 0
            shorter = self._first(self._margins.repaired(options, is_free), _DENOMINATORS)
            found, is_free[block] = (found, 1) if shorter is None else (shorter, 0)
            return shorter is not None

        for block in self._blocks:
            if not shorten(block, True) and block in self._rows:
                found[block] /= found[block].max()
                for n in block.start + np.argsort(-found[block, 0]):
                    shorten(slice(n, n + 1), False)
        return found

    def _first(self, options: Floats, denominators: Floats, is_fine: bool = False) -> Floats | None:
        margins, is_tie = self._margins(options, is_fine)
        fails = (margins < 0) | (self._is_strict & is_tie & (denominators <= _TIES_UP_TO))
        breaks = np.flatnonzero(fails & np.isfinite(options).all(axis=0))
        return options[:, breaks[:1]] if len(breaks) else None

    def _ladder(self, members: Floats, by_rows: bool = True) -> Floats:
        """All the members with the least denominator, then all with the next, and so on."""
        numbers, denominators = np.tile(members, len(_DENOMINATORS)), np.repeat(_DENOMINATORS, members.shape[1])
        rows, lo = self._rows if by_rows else [], self._margins.lo
        for row in rows:
            numbers[row] /= numbers[row].sum(axis=0)
        sizes = np.where(lo > 0, numbers, abs(numbers).clip(1))
        units = np.where(lo == 0, 1, 10 ** np.round(np.log10(sizes)))
        counts = np.round(numbers / units * denominators)
        counts = np.where((lo < 0) & (counts == 0) & (denominators == 1), np.sign(numbers), counts)
        counts = np.where((lo > 0) | ((lo == 0) & (not self._zeros)), counts.clip(1), counts)
        for row in rows:
            counts[row][numbers[row].argmax(axis=0), np.arange(len(denominators))] += denominators - counts[row].sum(0)
            counts[row] = np.where(counts[row].min(axis=0) < (not self._zeros), np.nan, counts[row])
        return np.where(denominators > 0, units * counts / denominators, lo >= 0)
