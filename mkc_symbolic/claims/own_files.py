"""Importing a user's proof files, each as Python would run it from its own folder."""

import linecache
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from ..errors import InputError, MkcError
from .claim import Section

_imported: dict[str, tuple[Path, Path, bytes]] = {}  # by module: its project's folder, its file and what that held


class BrokenFile(MkcError):
    """A proof file does not import."""


class _AddedFolder(str):
    """An entry of ours in ``sys.path``, where the user may have the same."""


def shown_path(path: Path) -> str:
    with suppress(ValueError):
        return str(path.relative_to(Path.cwd()))
    return str(path)


def _is_of_the_project(root: Path, file: Path, name: str) -> bool:
    """Not so for a module of a virtual environment that lies in the project, unless it holds a section to add to."""
    top = name.partition(".")[0]
    if __name__.startswith(f"{top}."):
        return False
    is_inside = file.parent == root or file.is_relative_to(root / top)
    return is_inside or any(type(one) is Section for one in list(vars(sys.modules[name]).values()))


def place_of(error: BaseException | None) -> str:
    """The last line of the user's files that the error, or one that it was raised for, passed through."""
    files, place = {str(file) for _, file, _ in _imported.values()}, ""
    while error is not None:
        lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        for file, line in lines:
            place = f"{shown_path(Path(file))}, line {line}: " if file in files else place
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            place = f"{shown_path(Path(error.filename))}, line {error.lineno}: "
        error = error.__context__ if isinstance(error, MkcError) else None
    return place


def described(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else error
    return place_of(error) + (str(text) if isinstance(error, MkcError) else f"{type(error).__name__}: {text}")


def _forget() -> None:
    for name in _imported:
        package, _, last = name.rpartition(".")
        if sys.modules.pop(name, None) and package in sys.modules:
            vars(sys.modules[package]).pop(last, None)
    sys.path[:] = [one for one in sys.path if not isinstance(one, _AddedFolder)]
    _imported.clear()
    linecache.checkcache()


def _enter(root: Path) -> None:
    """Forget the files of another folder, whose names may be the same, and all of these if one was edited."""
    if any(old != root or not file.is_file() or file.read_bytes() != held for old, file, held in _imported.values()):
        _forget()
    if sys.path[:1] != [str(root)]:
        sys.path.insert(0, _AddedFolder(root))
    invalidate_caches()


def _file_of(module: ModuleType) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None


def _executed(path: Path, name: str, root: Path) -> ModuleType:
    if package := name.rpartition(".")[0]:
        import_module(package)
    while name in sys.modules and _file_of(sys.modules[name]) != path:
        name += "_"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
        assert spec and spec.loader
        _imported[name] = root, path, path.read_bytes()
        sys.modules[name] = module = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def imported(path: Path) -> ModuleType:
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    name = ".".join([*path.parent.relative_to(root).parts, path.stem.replace(".", "_")])
    _enter(root)
    # Cached bytecode is told from its source by size and second, which a quick edit of ≥ to ≤ leaves alike.
    before, caching, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        return _executed(path, name, root)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as SystemExit, or pytest's skip
        failure = error
    finally:
        sys.dont_write_bytecode = caching
        for new in sys.modules.keys() - before:
            if (file := _file_of(sys.modules[new])) and file.is_file() and _is_of_the_project(root, file, new):
                _imported[new] = root, file, file.read_bytes()
    reason = described(failure)
    _forget()  # it may have added claims to a shared section before it failed
    is_elsewhere = not reason.startswith(f"{shown_path(path)}, line")
    raise BrokenFile(f"{shown_path(path)} does not import: " * is_elsewhere + reason)


def names_of(path: str | os.PathLike[str]) -> dict[str, object]:
    """All that a proof file defines or imports, by name. The notebooks of your own proofs start with it."""
    if not (file := Path(path).resolve()).is_file():
        raise InputError(f"there is no file {file}")
    return {name: value for name, value in vars(imported(file)).items() if not name.startswith("__")}
