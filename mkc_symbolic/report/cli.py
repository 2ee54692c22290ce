"""The ``mkc`` command."""

import argparse
import io
import json
import os
import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from operator import itemgetter
from pathlib import Path
from shutil import get_terminal_size

from ..errors import InputError, MkcError, not_found
from .selection import Outline, in_section, proof_files, selected

OK, FAILED, WRONG_CALL, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141


def _outline(arguments: argparse.Namespace, processes: int = 1) -> Outline:
    """A file that does not import is reported, and the others go on."""
    from .verification import outline

    with redirect_stdout(sys.stderr):  # what a user's file prints must not mix with our output
        found = outline(proof_files(arguments.source), processes)
    for line in *found.faults, *found.notes:
        print(f"mkc: {line}", file=sys.stderr)
    return found


def _verify(arguments: argparse.Namespace) -> int:
    from . import terminal, verification

    start, folder = time.perf_counter(), arguments.certificates
    if folder and folder.exists() and not folder.is_dir():
        raise InputError(f"--certificates takes a folder, and {folder} is a file")
    outline = _outline(arguments, 1 if arguments.prefixes or arguments.source else arguments.jobs)
    entries = selected(outline, arguments.prefixes)
    processes = min(arguments.jobs, len({entry.section for entry in entries}))
    checking = verification.records(entries, outline.files, processes, folder)
    with redirect_stdout(sys.stderr):
        found = {one["id"]: one for one in terminal.with_progress(checking, len(entries), "Checking", itemgetter("id"))}
    records = [found[entry.id] for entry in entries]
    if arguments.json:
        print(json.dumps(records, indent=2))
    elif records:
        terminal.print_table(records, time.perf_counter() - start, len(outline.faults), bool(arguments.source))
    return OK if all(record["ok"] for record in records) and not outline.faults else FAILED


def _list(arguments: argparse.Namespace) -> int:
    outline = _outline(arguments)
    entries = selected(outline, arguments.prefixes)
    for entry in entries:
        note = " (refuted)" * (entry.expected == "refuted")
        print(f"{entry.id:{max(len(one.id) for one in entries)}}  {' '.join(entry.title.split())}{note}")
    return FAILED if outline.faults else OK


def _recheck(arguments: argparse.Namespace) -> int:
    from ..recheck import main as recheck

    return recheck(arguments.paths)


def _show(arguments: argparse.Namespace) -> int:
    from ..bounded import run
    from ..limits import CLAIM_TIMEOUT
    from .pages import shown

    outline, columns = _outline(arguments), min(get_terminal_size((120, 0)).columns, 120)
    ids = [one.id for one in selected(outline, [])]
    chosen = [arguments.id] if arguments.id in ids else [one.id for one in in_section(outline, arguments.id)]
    if not chosen and not outline.faults:
        raise not_found("no claim has the id", arguments.id, ids)
    is_ok = not outline.faults
    for id in chosen:
        page, ok = run(shown, id, outline.files[id], columns, timeout=CLAIM_TIMEOUT)
        print(page + "\n\n" * (id != chosen[-1]))
        is_ok &= ok
    return OK if is_ok else FAILED


def _notebooks(arguments: argparse.Namespace) -> int:
    from .notebooks import check, rebuild

    files = proof_files(arguments.source)
    if not arguments.check:
        print(rebuild(arguments.out, arguments.names, arguments.force, arguments.jobs, files))
        return OK
    stale = check(arguments.out, arguments.names, arguments.jobs, files)
    again = ["mkc", "notebooks", *["--from", str(arguments.source)] * bool(files)]
    again += ["--out", str(arguments.out)] * (arguments.out != Path("notebooks"))
    print(
        "\n".join([*stale, f"Rebuild them with `{shlex.join(again)}`."]) if stale else "The notebooks are up to date."
    )
    return FAILED if stale else OK


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print(f"mkc {version('mkc-symbolic')}")
        parser.exit()


def _count(typed: str) -> int:
    if not typed.isdecimal() or int(typed) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {typed!r}")
    return int(typed)


def _parser() -> argparse.ArgumentParser:
    from .parallel import cores

    parser = argparse.ArgumentParser(prog="mkc", description="Minimum KL contraction (Lyu, NIPS 2011), checked.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(required=True, metavar="{list,verify,recheck,show,notebooks}")

    listing = commands.add_parser("list", help="print the id and title of each claim")
    listing.set_defaults(command=_list)

    verify = commands.add_parser("verify", help="check the claims afresh")
    verify.add_argument("--json", action="store_true", help="print one array, with an object for each claim")
    verify.add_argument("--certificates", type=Path, metavar="DIR", help="also write each proof to DIR/ID.json")
    verify.set_defaults(command=_verify)

    recheck = commands.add_parser("recheck", help="confirm certificates with the second checker, and print them")
    recheck.add_argument("paths", nargs="+", metavar="PATH", help="a certificate, or a folder of them")
    recheck.set_defaults(command=_recheck)

    show = commands.add_parser("show", help="print one claim's statement, hypotheses, steps and evidence")
    show.add_argument("id", metavar="ID", help="such as lemma1.identity, or a section such as 4.5")
    show.set_defaults(command=_show)

    notebooks = commands.add_parser("notebooks", help="write and run the notebooks")
    notebooks.add_argument("names", nargs="*", metavar="NAME", help="only these notebooks, such as lemma1 or 4.5")
    notebooks.add_argument("--out", type=Path, default=Path("notebooks"), metavar="DIR", help="default: notebooks")
    mode = notebooks.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write nothing, and fail if those on disk are stale")
    mode.add_argument("--force", action="store_true", help="also replace files that were edited, or are not ours")
    notebooks.set_defaults(command=_notebooks)

    for command in (listing, verify):
        about = "only the claims whose id starts so, or those of a section such as 4.5"
        command.add_argument("prefixes", nargs="*", metavar="PREFIX", help=about)
    for command in (listing, verify, show, notebooks):
        about = "your own proof file, or a folder of files proof_*.py, in place of the catalogue"
        command.add_argument("--from", dest="source", type=Path, metavar="FILE", help=about)
    for command in (verify, notebooks):
        about = "processes at a time (default: one for each core, up to 16)"
        command.add_argument("-j", "--jobs", type=_count, default=min(cores(), 16), metavar="N", help=about)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", encoding=None if stream.isatty() else "utf-8")
    try:
        arguments = _parser().parse_args(argv)
        status = arguments.command(arguments)
        sys.stdout.flush()
    except MkcError as error:
        print(f"mkc: {error}", file=sys.stderr)
        return WRONG_CALL if isinstance(error, InputError) else FAILED
    except KeyboardInterrupt:
        print("mkc: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail too
        return PIPE_CLOSED
    return status
