"""What a contraction of 0 says about r = p/q on finitely many states: where r must agree, or be 1."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import sympy as sp
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sympy.polys.matrices import DomainMatrix

from ...analysis.state_values import Array, Unlisted
from .kernel_stages import Edges, Stage


class Links:
    """Classes of states on which r is constant. One more node, the last, stands for r = 1."""

    def __init__(self, count: int, grafts: Sequence[Array]) -> None:
        self._labels = np.arange(count + 1)
        self._balanced = [np.zeros(count, np.int64), *grafts]  # p and q give each fibre the same mass

    def join(self, these: Array, those: Array) -> None:
        these, those, count = self._labels[these], self._labels[those], len(self._labels)
        if (differ := these != those).any():
            graph = sparse.coo_matrix((np.ones(differ.sum(), bool), (these[differ], those[differ])), (count, count))
            self._labels = connected_components(graph, directed=False)[1][self._labels]

    def pin(self, states: Array) -> None:
        self.join(states, np.full(len(states), len(self._labels) - 1))

    def follow(self, stages: Sequence[Stage]) -> None:
        """Join the states from which the maps, in turn, can reach a common output. Noise comes from r = 1."""
        sources = np.arange(len(self._labels) - 1)
        for stage in stages:
            origins = np.full(stage.outputs.count, -1)
            origins[stage.noisy] = len(self._labels) - 1
            self.overlap(stage.edges(), sources, origins)
            sources = origins

    def overlap(self, edges: Iterable[Edges], sources: Array, origins: Array) -> None:
        """``origins`` is filled with one state from which each output is reached."""
        for inputs, outputs in edges:
            if (self._labels[:-1] == self._labels[0]).all():
                return
            is_new = origins[outputs] < 0
            origins[outputs[is_new]] = sources[inputs[is_new]]
            self.join(sources[inputs], origins[outputs])

    def _loose(self) -> Array:
        """Whether each state is in a class on which r is not shown to be 1 for every q."""
        labels = self._labels[:-1]
        loose, before = labels != self._labels[-1], -1
        while before != (before := int(loose.sum())):
            for fibres in self._balanced:
                fibre, label = np.divmod(
                    np.unique(fibres[loose] * len(self._labels) + labels[loose]), len(self._labels)
                )
                loose &= ~np.isin(labels, label[np.bincount(fibre)[fibre] == 1])
        return loose

    def blind_direction(self) -> list[int] | None:
        """Multiples of r − 1, not all 0, that meet every constraint for a uniform q. None if no q has any."""
        loose, labels = self._loose(), self._labels[:-1]
        classes = np.unique(labels[loose])[: sum(int(fibres.max()) + 1 for fibres in self._balanced) + 1]
        if not len(classes):
            return None
        chosen, rows = np.isin(labels, classes), {}
        columns = np.searchsorted(classes, labels[chosen]).tolist()
        for n, fibres in enumerate(self._balanced):
            for (fibre, column), count in Counter(zip(fibres[chosen].tolist(), columns, strict=True)).items():
                rows.setdefault((n, fibre), {})[column] = sp.QQ(count)
        null = DomainMatrix(dict(enumerate(rows.values())), (len(rows), len(classes)), sp.QQ).nullspace()
        if null.shape[0]:
            whole = null[0, :].clear_denoms(convert=True)[1].to_list()[0]
            values = dict(zip(classes.tolist(), map(int, whole), strict=True))
            return [values.get(label, 0) for label in labels.tolist()]
        if len(classes) < loose.sum():
            raise Unlisted("the grafts tell p from a uniform q, and it is not known whether they do from every q")
        return None


def keeps_ratios(stages: Sequence[Stage], direction: Sequence[int]) -> bool:
    """Whether r is the same at each input as at every output that it reaches, and 1 where there is noise."""
    levels = {level: code for code, level in enumerate(dict.fromkeys([0, *direction]))}
    ratios = np.array([levels[level] for level in direction])
    for stage in stages:
        after = np.full(stage.outputs.count, -1)
        after[stage.noisy] = 0
        for inputs, outputs in stage.edges():
            is_new = after[outputs] < 0
            after[outputs[is_new]] = ratios[inputs[is_new]]
            if (after[outputs] != ratios[inputs]).any():
                return False
        ratios = after
    return True
