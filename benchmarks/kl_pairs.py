"""Symbolic KL divergences, beside sympy's ``integrate`` or ``summation`` after ``expand_log``.

Usage: python -m benchmarks.kl_pairs PAIRS.json. The file's formulas are run as Python.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.terms import Int

from .cases import Case, parsed, symbols_of, total
from .measure import capped, report


def ours(case: Case) -> Any:
    p, q = (mkc.Density(parsed(case, key), {parsed(case, "var"): parsed(case, f"{key}_support")}) for key in "pq")
    return mkc.kl(p, q)


def with_sympy(case: Case) -> Any:
    p, q = parsed(case, "p"), parsed(case, "q")
    return total(case, p * sp.expand_log(sp.log(p / q), force=True)).doit()


def is_right(case: Case, answer: Any) -> bool:
    if answer is None or answer.has(Int, sp.Integral, sp.Sum):
        return False
    symbols = symbols_of(case)
    found = (answer.subs({symbols[name]: sp.S(at) for name, at in check["at"].items()}) for check in case["checks"])
    gaps = (value - sp.Rational(check["value"]) for value, check in zip(found, case["checks"], strict=True))
    return all(abs(complex(gap.evalf(30))) < 1e-25 for gap in gaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--alone", action="store_true", help="leave out sympy")
    options = parser.parse_args()
    cases, x = json.loads(options.pairs.read_text()), sp.Symbol("x")
    mkc.entropy(mkc.Density(2 * x, {x: sp.Interval(0, 1)}))  # neither side is charged for starting and importing
    times, right = [0.0, 0.0], [0, 0]
    for side in range(1 if options.alone else 2):
        for case in cases:
            start = time.perf_counter()
            answer, spent = capped(with_sympy, case) if side else (ours(case), time.perf_counter() - start)
            times[side] += spent
            right[side] += (is_good := is_right(case, answer))
            print(
                f"  {('mkc', 'sympy')[side]:<6}{case['id']:<20}{spent:6.2f} s  {'closed' if is_good else 'NOT closed'}"
            )
    print(f"of {len(cases)} pairs, closed and right: mkc {right[0]}, sympy {right[1]}")
    if not options.alone:
        report("all pairs", times[0], times[1], 1 / 20)


if __name__ == "__main__":
    main()
