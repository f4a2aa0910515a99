"""All that the functions in a Dask frame can reach, to tell whether the frame is still the same.

Dask names a frame once, when it is made. The name stays when a table that a function holds is
changed in place, or a file that it reads is replaced. So the tables are hashed here, and a function
that might read anything from outside the process is not trusted at all.
"""

from __future__ import annotations

import builtins
import dataclasses
import dis
import threading
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from itertools import takewhile
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.task_spec import Alias, DataNode, Task, TaskRef
from dask.utils import methodcaller

from daskprep.remembering.versions import frame_version
from daskprep.table.fingerprint import fingerprint, is_ours

_HARMLESS = {
    *("builtins", "numpy", "pandas", "dask", "daskprep", "toolz", "cytoolz", "math", "json"),
    *("operator", "functools", "itertools", "collections", "threading", "thread", "time"),
    *("os", "posix", "pathlib", "uuid"),
}
_READING_MODULES = ("dask.dataframe.io", "dask.bytes", "daskprep.io", "pandas.io")
_WAYS_IN = {
    *(name for name in dir(pd) if name.startswith("read_")),
    *("read", "read_text", "read_bytes", "readline", "readlines", "readinto", "pread", "load"),
    *("loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap", "from_zarr"),
    *("from_npy_stack", "HDFStore", "ExcelFile", "io", "listdir", "scandir", "iterdir", "walk"),
    *("glob", "rglob", "stat", "exists", "path", "environ", "getenv", "popen", "system", "fdopen"),
    *("eval", "exec", "query", "getattr", "attrgetter", "globals", "__import__", "input", "open"),
}
_WRITING_MODES = ("a", "ab", "w", "wb")
_INERT = (Alias, TaskRef, np.errstate, type(threading.Lock()), type(threading.RLock()))
MOST_KEYS = 1000

Place = tuple[Hashable, ...]


class Unreachable(Exception):
    """The values may depend on something that cannot be looked at from here."""


class Reach:
    def __init__(self) -> None:
        self.tables: list[str | None] = []
        """A name for the values of each frame and array."""
        self.settings: dict[Place, str] = {}
        """One for each other plain value, by the way to it."""
        self._seen: dict[int, Any] = {}

    def add(self, value: Any, place: Place) -> None:
        if _is_plain(value) and (name := fingerprint(value)):
            self.settings[place] = name
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            if isinstance(value, pd.DataFrame | pd.Series):
                self.tables.append(frame_version(value))
            elif isinstance(value, np.ndarray | pd.Index):
                self.tables.append(fingerprint(value))
            else:
                for key, part in _parts(value):
                    self.add(part, (*place, key))


def _is_plain(value: Any) -> bool:
    """Whether it has no part to be looked at on its own."""
    if isinstance(value, Mapping):
        return len(value) > MOST_KEYS and all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(_is_plain, value))
    is_table = isinstance(value, np.ndarray | pd.Index)
    return not (is_table or callable(value) or dataclasses.is_dataclass(value))


def _parts(value: Any) -> Iterator[tuple[Hashable, Any]]:
    if isinstance(value, Mapping) and not callable(factory := getattr(value, "default_factory", 0)):
        yield from value.items()
    elif isinstance(value, Mapping):
        yield from {**value, None: factory}.items()
    elif isinstance(value, list | tuple | deque):
        yield from enumerate(value)
    elif isinstance(value, ModuleType):
        _check_harmless(value.__name__)
    elif isinstance(value, PurePath):
        yield "", str(value)
    elif isinstance(value, Delayed):
        yield from enumerate(dict(value.dask).values())
    elif isinstance(value, Task):
        yield from enumerate((value.func, value.args, value.kwargs))
    elif isinstance(value, DataNode):
        yield "", value.value
    elif isinstance(value, partial):
        yield from enumerate((value.func, value.args, value.keywords))
    elif isinstance(value, MethodType):
        yield from enumerate((value.__func__, value.__self__))
    elif isinstance(value, methodcaller):
        _check_name(value.method)
    elif isinstance(value, BuiltinFunctionType) and not isinstance(
        value.__self__, ModuleType | None
    ):
        _check_name(value.__name__)
        yield "", value.__self__
    elif isinstance(value, type | FunctionType) and not _is_library(value.__module__):
        yield from _of_class(value) if isinstance(value, type) else _of_function(value)
    elif callable(value) and hasattr(value, "__name__") and _is_library(_module_of(value)):
        _check_harmless(_module_of(value))
        _check_name(value.__name__)
        # A decorator or a factory may have put a user's function inside.
        yield from _of_closure(value) if isinstance(value, FunctionType) else ()
        yield "inner", getattr(value, "pyfunc", getattr(value, "__wrapped__", None))
    elif not isinstance(value, _INERT):
        yield from _of_object(value)


def _module_of(value: Any) -> str:
    return getattr(value, "__module__", None) or type(value).__module__


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0].lstrip("_") in _HARMLESS


def _check_harmless(module: str) -> None:
    if not _is_library(module) or module.startswith(_READING_MODULES):
        raise Unreachable


def _check_name(name: str) -> None:
    if name in _WAYS_IN:
        raise Unreachable


def _of_object(value: Any) -> Iterator[tuple[Hashable, Any]]:
    kind = type(value)
    if is_ours(kind) and dataclasses.is_dataclass(value):
        _check_harmless(kind.__module__)
        yield from ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    elif hasattr(value, "__dict__") and (is_ours(kind) or not _is_library(kind.__module__)):
        yield from {**vars(value), None: kind}.items()
    else:
        raise Unreachable


def _of_class(kind: type) -> Iterator[tuple[Hashable, Any]]:
    if any(base is not object and _is_library(base.__module__) for base in kind.__bases__):
        raise Unreachable
    yield None, list(kind.__bases__)
    for name, member in vars(kind).items():
        if isinstance(member, property):
            yield name, member.fget
        elif isinstance(member := getattr(member, "__func__", member), FunctionType):
            is_written_out = not member.__code__.co_filename.startswith("<string>")
            if name != "__repr__" and is_written_out:
                yield name, member
        elif not name.startswith("__"):
            yield name, member


def _of_closure(function: FunctionType) -> Iterator[tuple[Hashable, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # it has no value yet
            raise Unreachable from None


def _of_function(function: FunctionType) -> Iterator[tuple[Hashable, Any]]:
    yield 0, (function.__defaults__, function.__kwdefaults__, vars(function))
    yield from _of_closure(function)
    instructions = list(_instructions(function.__code__))
    for at, instruction in enumerate(instructions):
        operation, name = instruction.opname, instruction.argval
        is_global = operation in ("LOAD_GLOBAL", "LOAD_NAME")
        is_attribute = operation in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
        if is_global and name in function.__globals__:
            yield name, function.__globals__[name]
        elif is_attribute or (is_global and hasattr(builtins, name)):
            if not (name == "open" and _is_for_writing(instructions[at:])):
                _check_name(name)
        elif operation == "IMPORT_NAME":
            _check_harmless(name)


def _is_for_writing(instructions: list[dis.Instruction]) -> bool:
    """Whether the last argument of the next call is such a mode, as when a log is opened."""
    *_, last = takewhile(lambda i: "CALL" not in i.opname and "KW" not in i.opname, instructions)
    return last.opname == "LOAD_CONST" and last.argval in _WRITING_MODES


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
