"""Exported losses beside hand-written NumPy, and ``fit`` on many rows: python -m benchmarks.training."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import mkc_symbolic as mkc

from .measure import report, seconds, watched
from .objective_rows import ROWS

MILLION = 10**6
Array = Any


def quartic(x: Array, a: float, u: float) -> Array:
    square = x * x
    pull = 4 * a * square + 2 * u
    return square * (0.5 * pull * pull - 12 * a) - 2 * u


def pure_death(n: Array, k: float, t: float) -> Array:
    return t * (n + k) - n * np.log(t * (np.maximum(n, 1) + (k - 1)))


def pseudo_likelihood(spins: Array, J: float, K: float, h: float) -> Array:
    gaps = -2 * spins * (spins @ np.array([[0, J, 0], [J, 0, K], [0, K, 0]]) + h)
    return (np.maximum(gaps, 0) + np.log1p(np.exp(-np.abs(gaps)))) @ np.full(3, 1 / 3)


def sample(name: str, rows: int) -> Array:
    draws = np.random.default_rng(0)
    if name == "pure_death":
        return draws.negative_binomial(2, 0.3, rows).astype(float)
    if name == "gaussian_pseudo_likelihood":
        return draws.multivariate_normal([0, 0], [[2, 1], [1, 3]], rows)
    if name == "pseudo_likelihood":
        return draws.choice([-1.0, 1.0], (rows, 3), p=[0.4, 0.6])
    return draws.normal(size=rows) / 2 + draws.choice([-1, 1], rows)


def objective(name: str) -> mkc.Objective:
    row = ROWS[name]()
    return mkc.derive(row.operator, row.model)


HAND_WRITTEN: dict[str, tuple[Callable[..., Array], dict[str, float]]] = {
    "heat_quartic": (quartic, {"a": 0.3, "u": -0.5}),
    "pure_death": (pure_death, {"k": 2.0, "t": 0.7}),
    "pseudo_likelihood": (pseudo_likelihood, {"J": 0.3, "K": -0.2, "h": 0.1}),
}
FITS = ["heat_quartic", "gaussian_pseudo_likelihood", "pure_death", "pseudo_likelihood"]


def main() -> None:
    for name, (by_hand, values) in HAND_WRITTEN.items():
        data, exported = sample(name, MILLION), objective(name).lambdify("numpy")
        times = (seconds(partial(loss, data, **values), 9) for loss in (exported, by_hand))
        report(f"{name}, exported, 10^6 rows", next(times), next(times), 1.5)
    for name in FITS:
        fit = objective(name).fit
        fit(sample(name, 1000))
        times = (seconds(partial(fit, sample(name, rows)), 2) for rows in (MILLION, MILLION // 10))
        report(f"{name}, fit, 10^6 rows against 10^5", next(times), next(times), 12)
        script = f"from benchmarks.training import *; objective({name!r}).fit(sample({name!r}, MILLION))"
        report("its largest process", watched("-c", script)[1] / 2**20, 1024, 1, "MiB")


if __name__ == "__main__":
    main()
