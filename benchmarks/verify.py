"""The time and memory of checking the claims, against ``import sympy``: python -m benchmarks.verify."""

from functools import partial
from tempfile import TemporaryDirectory

from mkc_symbolic.bounded import run
from mkc_symbolic.claims import catalogue
from mkc_symbolic.report import parallel

from .measure import python_seconds, report, sympy_import_seconds, watched

PAPER, EVERYTHING = ["paper"], ["paper", "lecture", "extension"]


def sections_of(sources: list[str]) -> list[list[str]]:
    return [list(section.claims) for section in catalogue.built_in().sections if section.source in sources]


def prove_claim(id: str) -> None:
    for lemma in catalogue.built_in().claims[id].lemmas:
        lemma.prove()


def prove(sections: list[list[str]], processes: int) -> None:
    """The general proofs alone, shared among workers as ``mkc verify`` shares its claims."""
    list(parallel.completed(partial(run, prove_claim, timeout=60), sections, processes))


def verify(*arguments: str) -> tuple[float, int]:
    return watched("-m", "mkc_symbolic", "verify", *arguments)


def main() -> None:
    unit = sympy_import_seconds()
    report("import mkc_symbolic", python_seconds("-c", "import mkc_symbolic", repeats=5), unit, 1.5)
    for what, sources in ("the paper's", PAPER), ("all", EVERYTHING):
        for processes in parallel.cores(), 1:
            script = f"from benchmarks.verify import prove; prove({sections_of(sources)}, {processes})"
            report(f"{what} general proofs, on {processes} of the cores", python_seconds("-c", script), unit, 25)
    paper = [id for section in sections_of(PAPER) for id in section]
    report(f"the paper's {len(paper)} claims", verify(*paper)[0], unit, 100)
    with TemporaryDirectory() as folder:
        seconds, peak = verify("--certificates", folder)
        report(f"all {len(catalogue.built_in().claims)} claims, rechecked", seconds, unit, 120)
        report("the largest process", peak / 2**20, 500, 1, "MiB")
        seconds, peak = watched("-m", "mkc_symbolic", "recheck", folder)
        report("rechecking all certificates", seconds, unit, 25)
        report("its memory", peak / 2**20, 500, 1, "MiB")


if __name__ == "__main__":
    main()
