"""Progress and the table of verdicts: in colour on a terminal, and plain in a pipe."""

import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from shutil import get_terminal_size
from typing import TypeVar

from .verification import Record

Item = TypeVar("Item")
Line = list[tuple[str, str]]  # pieces of text, each with its style
_STYLES = {
    "proved": "green",
    "refuted": "magenta",
    "caution": "magenta",
    "conditional": "cyan",
    "open": "yellow",
    "FAILED": "bold red",
}
_LEGEND = {
    "general": "derived by the kernel for arbitrary densities, and rechecked, under the hypotheses in `mkc show ID`",
    "exact": "an instance, witness or counterexample, checked in exact arithmetic",
    "numeric": "both sides evaluated to 30 digits",
}


def with_progress(items: Iterable[Item], total: int, doing: str, name: Callable[[Item], str]) -> Iterator[Item]:
    if not sys.stderr.isatty():
        yield from items
        return
    from rich import progress
    from rich.console import Console

    last = progress.TextColumn("{task.description}", markup=False)
    columns = progress.SpinnerColumn(), doing, progress.BarColumn(24), progress.MofNCompleteColumn()
    console = Console(stderr=True)
    with progress.Progress(*columns, progress.TimeElapsedColumn(), last, console=console, transient=True) as display:
        task = display.add_task("", total=total)
        for item in items:
            display.update(task, advance=1, description=name(item))
            yield item


def _verdict(record: Record) -> str:
    if not record["ok"]:
        return "FAILED"
    return "open" if record["status"] in ("numeric", "unknown") else record["status"]


def _evidence(record: Record) -> str:
    methods = ("witness", "counterexample", "exhaustive")
    passed = [result for result in record["evidence"] if result["passed"]]
    return ", ".join(dict.fromkeys(one["method" if one["method"] in methods else "kind"] for one in passed))


def _note(record: Record, is_own: bool) -> str:
    if not record["ok"]:
        return f"expected {record['expected']}, got {record['status']}: {record['reason']}"
    notes = [record["reason"]] * (_verdict(record) in ("open", "conditional"))
    notes += [f"if {premise}" for premise in record["premises"] if is_own]
    is_by_witness = record["status"] == "proved" and all(one["kind"] != "general" for one in record["evidence"])
    notes += ["by a witness: it holds in one model, and nothing is shown of others"] * (is_own and is_by_witness)
    notes += ["a caution, not an error: the source assumes what is needed"] * (record["grade"] == "caution")
    notes += [f"only checked on small cases: {record['only_checked']}"] * bool(record["only_checked"])
    if on_trust := (record["rechecked"] or {}).get("on_trust"):
        notes.append(f"{on_trust} step{'s' * (on_trust > 1)} of concrete analysis by the kernel alone")
    return "; ".join(notes)


def table(
    records: list[Record], seconds: float, columns: int, broken_files: int = 0, own: bool = False
) -> Iterator[Line]:
    ids, kinds = max(len(record["id"]) for record in records), max(len(_evidence(record)) for record in records)
    room = columns - ids - kinds - 19
    for section, group in groupby(records, lambda record: record["section"]):
        yield [(section, "bold")]
        for record in group:
            verdict, title = _verdict(record), textwrap.shorten(record["title"], max(room, 4), placeholder=" …")
            about = f"{_evidence(record):{kinds}}  {title * (room > 24)}".rstrip()
            yield [(f"  {record['id']:{ids}}  ", ""), (f"{verdict:11}", _STYLES[verdict]), (f"  {about}", "")]
            for line in textwrap.wrap(_note(record, own), max(min(columns, 120) - 6, 20)):
                yield [(f"      {line}", _STYLES[verdict])]
        yield []
    for kind, meaning in _LEGEND.items():
        yield [(f"{kind}: {meaning}", "dim")]
    counts = Counter("caution" if one["ok"] and one["grade"] == "caution" else _verdict(one) for one in records)
    words = {"refuted": "refuted as printed"}
    tally = ", ".join(f"{counts[verdict]} {words.get(verdict, verdict)}" for verdict in _STYLES if counts[verdict])
    ending, style = ("", "bold red") if counts["FAILED"] else (" Each verdict is the expected one.", "bold green")
    if broken_files:
        ending, style = f" {broken_files} file{'s' * (broken_files > 1)} FAILED to import.", "bold red"
    yield []
    if rechecked := [record["rechecked"] for record in records if record["rechecked"]]:
        steps, on_trust = (sum(one[key] for one in rechecked) for key in ("steps", "on_trust"))
        yield [(f"The second checker went through {steps:,} steps, and took {on_trust or 'none'} on trust.", "")]
    yield [(f"{len(records)} claim{'s' * (len(records) > 1)} checked in {seconds:.1f} s: {tally}.{ending}", style)]


def print_table(records: list[Record], seconds: float, broken_files: int, own: bool) -> None:
    """The line of a user's ``own`` claim is followed by its premises, which a title may leave out."""
    if not sys.stdout.isatty():
        for line in table(records, seconds, 1000, broken_files, own):
            print("".join(piece for piece, _ in line).rstrip())
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for line in table(records, seconds, get_terminal_size().columns, broken_files, own):
        console.print(Text.assemble(*line))
