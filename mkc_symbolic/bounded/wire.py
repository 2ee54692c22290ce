"""What passes between a caller and its worker: framed pickles that leave expressions and numbers as they are."""

import io
import pickle
import struct
import sys
import sysconfig
import threading
from collections.abc import Mapping
from types import FunctionType
from typing import IO, Any
from weakref import WeakValueDictionary

import cloudpickle
import mpmath
from sympy import Basic, Derivative, FiniteSet, Pow
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import Application, UndefinedFunction
from sympy.core.operations import AssocOp
from sympy.core.relational import Relational

GREETING = b"mkc worker ready\n"
HEADWAY = b"headway "  # begins word of progress, as no pickle does
_LENGTH = struct.Struct("!Q")
_EVALUATING = (AssocOp, Pow, Application, Relational, Derivative, ExprWithLimits, FiniteSet)
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_BY_NAME = ("mkc_symbolic", "proofs", "sympy", "mpmath")
_lent: "WeakValueDictionary[int, Any]" = WeakValueDictionary()
_registering = threading.RLock()


def write(stream: IO[bytes], data: bytes) -> None:
    for view in memoryview(_LENGTH.pack(len(data))), memoryview(data):
        while view:
            view = view[stream.write(view) :]


def read(stream: IO[bytes]) -> bytes:
    return _exactly(stream, _LENGTH.unpack(_exactly(stream, _LENGTH.size))[0])


def _exactly(stream: IO[bytes], size: int) -> bytes:
    data = io.BytesIO()  # which hands its bytes over without a copy
    while data.tell() < size:
        if not (part := stream.read(min(size - data.tell(), 1 << 16))):
            raise EOFError
        data.write(part)
    return data.getvalue()


def dump_request(request: object) -> bytes:
    """A user's own code goes by value if it can: the worker may not find its module, or may hold an older one."""
    try:
        return _Pickler(copy_modules=True).request(request)
    except (pickle.PicklingError, TypeError):
        return _Pickler().request(request)


def load_request(data: bytes) -> tuple[Any, dict[int, Any]]:
    """The request, and the caller's classes and functions in it, by the keys under which they are handed back."""
    unpickler = pickle.Unpickler(io.BytesIO(data))
    return unpickler.load(), unpickler.load()


def dump_reply(reply: object, borrowed: Mapping[int, Any]) -> bytes:
    pickler = _Pickler(keys={id(code): key for key, code in borrowed.items()})
    pickler.dump(reply)
    return pickler.buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, copy_modules: bool = False, keys: Mapping[int, int] | None = None) -> None:
        self.buffer, self.copy_modules, self.keys = io.BytesIO(), copy_modules, keys or {}
        self.copied: dict[int, Any] = {}
        super().__init__(self.buffer)

    def request(self, request: object) -> bytes:
        self.dump(request)
        _lent.update(self.copied)
        self.dump(dict(self.copied))
        return self.buffer.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _EVALUATING):
            slots = {name: getattr(obj, name) for name in _slots(type(obj)) if hasattr(obj, name)}
            return _node, (type(obj), obj._args, slots | getattr(obj, "__dict__", {}))
        if isinstance(obj, mpmath.mpf):  # mpmath 1.4 would round it to the reader's precision
            return _real, (obj._mpf_,)
        if isinstance(obj, mpmath.mpc):
            return _complex, (obj._mpc_,)
        if not isinstance(obj, type | FunctionType):
            return NotImplemented
        if id(obj) in self.keys:  # a copy coming home would overwrite the methods of the user's class
            return _original, (self.keys[id(obj)],)
        if isinstance(obj, UndefinedFunction) and "_kwargs" in vars(obj):
            extras = {name: value for name, value in vars(obj).items() if name not in _generated(obj)}
            return _undefined, (type(obj), obj.__name__, obj.__bases__, obj._kwargs, extras)
        reduced = self._reduce_code(obj)
        if reduced is not NotImplemented and obj.__module__ != "builtins":
            self.copied[id(obj)] = obj
        return reduced

    def _reduce_code(self, code: Any) -> Any:
        module = sys.modules.get(code.__module__)
        if not (self.copy_modules and _is_users(module)):
            return super().reducer_override(code)
        with _registering:
            if code.__module__ in cloudpickle.list_registry_pickle_by_value():
                return super().reducer_override(code)
            cloudpickle.register_pickle_by_value(module)
            try:
                return super().reducer_override(code)
            finally:
                cloudpickle.unregister_pickle_by_value(module)


def _is_users(module: Any) -> bool:
    path = getattr(module, "__file__", None) or ""
    installed = path.startswith(_INSTALLED) or "site-packages" in path
    return path.endswith(".py") and not installed and module.__name__.partition(".")[0] not in _BY_NAME


def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ if base is not Basic for name in vars(base).get("__slots__", ())]


def _generated(function: UndefinedFunction) -> set[str]:
    """The attributes that sympy gives an undefined function by itself."""
    plain = vars(_undefined(type(function), function.__name__, function.__bases__, function._kwargs, {}))
    return {*plain, "__slotnames__"}


def _node(kind: type, args: tuple[Basic, ...], attributes: Mapping[str, object]) -> Basic:
    node = Basic.__new__(kind, *args)
    for name, value in attributes.items():
        setattr(node, name, value)
    return node


def _real(parts: tuple[int, ...]) -> mpmath.mpf:
    return mpmath.mp.make_mpf(parts)


def _complex(parts: tuple[tuple[int, ...], ...]) -> mpmath.mpc:
    return mpmath.mp.make_mpc(parts)


def _undefined(
    kind: type, name: str, bases: tuple[type, ...], options: Mapping[str, object], extras: Mapping[str, object]
) -> type:
    return UndefinedFunction.__new__(kind, name, bases, dict(extras), **options)


def _original(key: int) -> type | FunctionType:
    return _lent[key]
