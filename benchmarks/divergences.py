"""A nested KL to 50 digits beside ``mpmath.quad``, and exact KL on large tables: python -m benchmarks.divergences."""

import random
from collections.abc import Callable
from typing import Any

import mpmath
import sympy as sp

import mkc_symbolic as mkc

from .measure import allocated, report, seconds

EXPECTED = "0.035547034926146712986103559252149458765534427510433"
x, y = sp.symbols("x y", real=True)


def normal(point: Any) -> Any:
    return sp.exp(-(point**2) / 2) / sp.sqrt(2 * sp.pi)


def ours() -> Any:
    blur = mkc.Conditional(mkc.Kernel(normal(y - x), {y: sp.Reals}, given={x: sp.Reals}))
    p, q = mkc.Density(sp.exp(-(x**4)), {x: sp.Reals}, normalized=False), mkc.Density(normal(x), {x: sp.Reals})
    return mkc.evaluate(mkc.kl(blur(p), blur(q)), 50)


def with_quad() -> Any:
    """By symmetry, on the ranges outside which nothing reaches the last digit."""
    with mpmath.workdps(52):
        mass = 2 * mpmath.gamma(1.25) * mpmath.sqrt(2 * mpmath.pi)

        def term(y: Any) -> Any:
            p = mpmath.quad(lambda x: mpmath.exp(-(x**4) - (y - x) ** 2 / 2), [-3.5, 0, 3.75]) / mass
            return p * (mpmath.log(p * mpmath.sqrt(4 * mpmath.pi)) + y * y / 4)

        return 2 * mpmath.quad(term, [0, 5, 18])


def checked_seconds(compute: Callable[[], Any]) -> float:
    values = []
    spent = seconds(lambda: values.append(compute()))
    with mpmath.workdps(60):
        print(f"  relative error {mpmath.nstr(abs(values[0] / mpmath.mpf(EXPECTED) - 1), 2)}")
    return spent


def table_divergence(states: int) -> Callable[[], Any]:
    draws = random.Random(states)
    weights = [[draws.randint(1, 10**6) for _ in range(states)] for _ in "pq"]
    tables = [{k: sp.Rational(w, mass) for k, w in enumerate(row)} for row in weights for mass in [sum(row)]]
    return lambda: mkc.kl(*(mkc.Density.from_table(table, sp.Symbol("k", integer=True)) for table in tables))


def main() -> None:
    mkc.evaluate(mkc.entropy(mkc.Density(2 * x, {x: sp.Interval(0, 1)})))  # starts the worker
    report("nested KL, 50 digits", checked_seconds(ours), checked_seconds(with_quad), 1 / 10)
    small, large = table_divergence(10**3), table_divergence(10**4)
    report("tables of 10^4 states against 10^3", seconds(large), seconds(small), 15)
    report("their memory", allocated(large), allocated(small), 15, "MiB")


if __name__ == "__main__":
    main()
