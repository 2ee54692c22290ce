"""Twenty claims about entropies of discrete variables, put to ``check`` and to PSITIP: python -m benchmarks.shannon.

PSITIP is needed here alone: pip install psitip, after Debian's libcdd-dev and libgmp-dev. The tests read the rows.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import sympy as sp

import mkc_symbolic as mkc

CAP = 60  # seconds for one claim
Measure = Callable[..., Any]  # H("AB", "C") is H(A, B | C), and I("A", "BC", "D") is I(A; B, C | D)


@dataclass(frozen=True)
class Shannon:
    """``sides`` gives the greater side and the lesser, and ``zeros`` the terms that are assumed to vanish."""

    name: str
    letters: str
    sides: Callable[[Measure, Measure], tuple[Any, Any]]
    zeros: Callable[[Measure, Measure], list[Any]] = lambda h, i: []
    is_true: bool = True

    def arguments(self) -> tuple[sp.Expr, str, sp.Expr, list[sp.Basic]]:
        """Those of ``check``, for variables with countably many values."""
        variables = {letter: sp.Symbol(letter.lower(), integer=True) for letter in self.letters}
        law = mkc.Density.abstract("p", dict.fromkeys(variables.values(), sp.Naturals0))

        def named(letters: str) -> list[sp.Symbol]:
            return [variables[letter] for letter in letters]

        def h(of: str, given: str = "") -> sp.Expr:
            return mkc.entropy(law, of=named(of), given=named(given))

        def i(first: str, second: str, given: str = "") -> sp.Expr:
            return mkc.mutual_information(law, named(first), named(second), given=named(given))

        greater, lesser = self.sides(h, i)
        return greater, ">=", lesser, [sp.Eq(term, 0) for term in self.zeros(h, i)]


def _total(h: Measure, letters: str, size: int) -> Any:
    return sum(h("".join(part)) for part in combinations(letters, size))


ROWS = [
    Shannon("information is at most an entropy", "AB", lambda h, i: (h("A"), i("A", "B"))),
    Shannon("a function has less entropy", "AB", lambda h, i: (h("A"), h("B")), lambda h, i: [h("B", "A")]),
    Shannon("triangle of conditional entropies", "ABC", lambda h, i: (h("A", "B") + h("B", "C"), h("A", "C"))),
    Shannon("data processing", "ABC", lambda h, i: (i("A", "B"), i("A", "C")), lambda h, i: [i("A", "C", "B")]),
    Shannon("perfect secrecy", "MKC", lambda h, i: (h("K"), h("M")), lambda h, i: [i("M", "C"), h("M", "KC")]),
    Shannon(
        "conditioning on an independent variable",
        "ABC",
        lambda h, i: (i("A", "B", "C"), i("A", "B")),
        lambda h, i: [i("A", "C")],
    ),
    Shannon("interaction is at most an entropy", "ABC", lambda h, i: (h("C") + i("A", "B"), i("A", "B", "C"))),
    Shannon("Han, pairs against triples", "ABCD", lambda h, i: (_total(h, "ABCD", 2), _total(h, "ABCD", 3))),
    Shannon(
        "inner pair of a chain",
        "ABCD",
        lambda h, i: (i("B", "C"), i("A", "D")),
        lambda h, i: [i("A", "CD", "B"), i("AB", "D", "C")],
    ),
    Shannon(
        "crossed pairs of a chain",
        "ABCD",
        lambda h, i: (i("A", "D") + i("B", "C"), i("A", "C") + i("B", "D")),
        lambda h, i: [i("A", "CD", "B"), i("AB", "D", "C")],
    ),
    Shannon(
        "two uses of a memoryless channel",
        "ABCD",
        lambda h, i: (i("A", "C") + i("B", "D"), i("AB", "CD")),
        lambda h, i: [i("C", "BD", "A"), i("D", "AC", "B")],
    ),
    Shannon(
        "Ingleton with common information",
        "ABCDE",
        lambda h, i: (i("A", "B", "C") + i("A", "B", "D") + i("C", "D"), h("E")),
        lambda h, i: [h("E", "A"), h("E", "B")],
    ),
    Shannon(
        "Shearer on a cycle of five",
        "ABCDE",
        lambda h, i: (h("AB") + h("BC") + h("CD") + h("DE") + h("EA"), 2 * h("ABCDE")),
    ),
    Shannon("Han for five", "ABCDE", lambda h, i: (_total(h, "ABCDE", 4), 4 * h("ABCDE"))),
    Shannon(
        "shares of a secret on a path",
        "SABCD",
        lambda h, i: (h("BC"), 3 * h("S")),
        lambda h, i: [h("S", "AB"), h("S", "BC"), h("S", "CD"), i("S", "AC"), i("S", "AD"), i("S", "BD")],
    ),
    Shannon(
        "ends of a chain of five",
        "ABCDE",
        lambda h, i: (h("C"), i("AB", "DE")),
        lambda h, i: [i("AB", "DE", "C")],
    ),
    Shannon("conditioning lowers information", "ABC", lambda h, i: (i("A", "B"), i("A", "B", "C")), is_true=False),
    Shannon(
        "pairwise independence is independence",
        "ABC",
        lambda h, i: (h("ABC"), h("A") + h("B") + h("C")),
        lambda h, i: [i("A", "B"), i("B", "C"), i("A", "C")],
        is_true=False,
    ),
    Shannon(
        "data processing at the wrong end",
        "ABC",
        lambda h, i: (i("A", "B"), i("B", "C")),
        lambda h, i: [i("A", "C", "B")],
        is_true=False,
    ),
    Shannon(
        "Ingleton",
        "ABCD",
        lambda h, i: (i("A", "B", "C") + i("A", "B", "D") + i("C", "D"), i("A", "B")),
        is_true=False,
    ),
]


def ours(number: int) -> tuple[bool | None, float]:
    """Whether the claim is true, if that is decided, and the seconds of processor time."""
    arguments = ROWS[number].arguments()
    start = time.process_time()
    status = mkc.check(*arguments, timeout=CAP).status
    return {"proved": True, "conditional": True, "refuted": False}.get(status), time.process_time() - start


def psitips(number: int) -> tuple[bool | None, float]:
    """Its linear program, and then its numerical search for a counterexample."""
    import psitip

    psitip.PsiOpts.setting(solver="ortools.GLOP")
    row = ROWS[number]
    variables = {letter: psitip.rv(letter) for letter in row.letters}

    def named(letters: str) -> Any:
        return sum((variables[letter] for letter in letters), psitip.Comp.empty())

    def h(of: str, given: str = "") -> Any:
        return psitip.H(named(of) | named(given))

    def i(first: str, second: str, given: str = "") -> Any:
        return psitip.I(named(first) & named(second) | named(given))

    (greater, lesser), assumed = row.sides(h, i), psitip.universe()
    for term in row.zeros(h, i):
        assumed &= term == 0
    start = time.process_time()
    return (assumed >> (greater >= lesser)).solve(method="c,-e").truth, time.process_time() - start


def main() -> None:
    from .measure import capped

    tools = {"check": ours, "PSITIP": psitips}
    results = {name: [] for name in tools}
    for number, row in enumerate(ROWS):
        words = []
        for name, tool in tools.items():
            found, waited = capped(tool, number, cap=CAP)
            answer, seconds = found or (None, waited)
            results[name].append(outcome := "open" if answer is None else "right" if answer == row.is_true else "WRONG")
            words.append(f"{name} {outcome} in {seconds:.2g} s")
        print(f"{row.name} ({len(row.letters)} variables, {str(row.is_true).lower()}): {', '.join(words)}", flush=True)
    for name, outcomes in results.items():
        print(f"{name} decides {outcomes.count('right')} of {len(ROWS)}, and gets {outcomes.count('WRONG')} wrong")


if __name__ == "__main__":
    main()
