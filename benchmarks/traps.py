"""Traps for divergences, claims and densities, at 5 s a call, beside plain sympy and mpmath.

Usage: python -m benchmarks.traps CASES.json [ID_PREFIX ...] [--alone]. The file's formulas are run as Python.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.bounded import run

from .cases import Case, parsed, total

SECONDS = 5.0
TARGET = 0.85
Outcome = tuple[str, str]  # "right", "wrong" or "undecided", and what was said


def density(case: Case, key: str) -> Any:
    return mkc.Density(parsed(case, key), {parsed(case, "var"): parsed(case, f"{key}_support")}, timeout=SECONDS)


def judged_value(case: Case, value: Any, digits: int) -> Outcome:
    with mpmath.workdps(40):
        expected = mpmath.inf if case["value"] == "oo" else mpmath.mpf(case["value"])
        is_right = value == expected or (expected < mpmath.inf and abs(value - expected) <= abs(expected) / 10**digits)
        return "right" if is_right else "wrong", mpmath.nstr(value, 12)


def judged_status(case: Case, status: str, reason: str = "") -> Outcome:
    if status == "unknown" and case.get("undefined") and "undefined" in reason:
        return "right", status
    if status not in ("proved", "refuted"):
        return "undecided", f"{status}: {reason}"
    return "right" if (status == "proved") == case["truth"] else "wrong", status


def ours(case: Case) -> Outcome:
    if case["kind"] == "claim":
        verdict = mkc.check(parsed(case, "lhs"), case["rel"], parsed(case, "rhs"), timeout=SECONDS)
        return judged_status(case, verdict.status, verdict.reason)
    if case["kind"] == "kl":
        divergence = mkc.kl(density(case, "p"), density(case, "q"), timeout=SECONDS)
        return judged_value(case, mkc.evaluate(divergence, timeout=SECONDS), 28)
    try:
        status = density(case, "p").validity.status
    except mkc.InputError:
        return "right", "refused"
    return "wrong" if status == "proved" else "undecided", status


def question(case: Case) -> Any:
    """The number that a plain tool would be asked for."""
    if case["kind"] == "claim":
        return parsed(case, "lhs") - parsed(case, "rhs")
    p = parsed(case, "p")
    return total(case, p * sp.log(p / parsed(case, "q"))) if case["kind"] == "kl" else total(case, p) - 1


def judged_peer(case: Case, answer: Any, tolerance: float) -> Outcome:
    if case["kind"] == "kl":
        number = sp.N(answer, 30)
        is_number = number.is_Number and number is not sp.nan
        return judged_value(case, mpmath.mpf(number), 10) if is_number else ("undecided", "no number")
    gap = 0 if answer.is_Number and answer is not sp.nan and abs(answer) <= tolerance else answer
    holds = sp.Rel(gap, 0, case.get("rel", "=="))
    if holds not in (sp.true, sp.false):
        return "undecided", "no answer"
    return judged_status({"truth": False} | case, "proved" if holds else "refuted")


def with_sympy(case: Case) -> Outcome:
    return judged_peer(case, sp.simplify(question(case).doit()), 0)


def with_mpmath(case: Case) -> Outcome:
    term = question(case)
    term = term.subs({symbol: 3 if symbol.is_integer else sp.Rational(3, 8) for symbol in term.free_symbols})
    with mpmath.workdps(30):
        return judged_peer(
            case,
            sp.sympify(sp.lambdify((), term, ["mpmath", {"Sum": sp.Sum}])())
            if case["kind"] != "claim" and not term.has(sp.Sum)
            else term.evalf(30),
            1e-25,
        )


def guarded(tool: Callable[[Case], Outcome], case: Case) -> Outcome:
    try:
        return tool(case) if tool is ours else run(tool, case, timeout=SECONDS)
    except Exception as error:  # the peers raise all sorts
        is_refusal = tool is ours and isinstance(error, mkc.InputError)
        return "wrong" if is_refusal else "undecided", f"{type(error).__name__}: {error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--alone", action="store_true", help="leave out sympy and mpmath")
    options = parser.parse_args()
    cases = [case for case in json.loads(options.cases.read_text()) if case["id"].startswith(tuple(options.prefixes))]
    tools = {"mkc": ours} | ({} if options.alone else {"sympy": with_sympy, "mpmath": with_mpmath})
    for name, tool in tools.items():
        counts, start = Counter[str](), time.perf_counter()
        for case in cases:
            before = time.perf_counter()
            outcome, said = guarded(tool, case)
            counts[outcome] += 1
            if tool is ours:
                print(
                    f"  {case['id']:<36} {outcome:<9} {time.perf_counter() - before:5.2f} s  {said[:200]}", flush=True
                )
        is_met = not counts["wrong"] and counts["right"] >= TARGET * len(cases)
        target = f" (none wrong and {TARGET:.0%} right: {'met' if is_met else 'MISSED'})" if tool is ours else ""
        tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("right", "wrong", "undecided"))
        print(f"{name}: of {len(cases)} traps, {tally}, in {time.perf_counter() - start:.0f} s{target}", flush=True)


if __name__ == "__main__":
    main()
