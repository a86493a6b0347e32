"""Writes down what a project's tests do with its code, as steps of bridge's programs.

bridge rewrites the tests in a workspace: `f(x)` becomes `function(f)(x)`, `a.f(x)` becomes `method(a).f(x)`, and `a.b`
becomes `target(a).b`, as do `a[b]` and `a + b`. Each process appends to a file of its own, beside this one.
"""

from __future__ import annotations

import base64
import builtins
import dataclasses
import enum
import inspect
import io
import itertools
import json
import marshal
import math
import operator
import os
import pathlib
import pickle
import sys
import tempfile
import threading
import types
from collections.abc import Callable
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "recorder.json"), encoding="utf-8") as settings_file:
    SETTINGS = json.load(settings_file)
FOLDER = os.path.normpath(os.path.join(os.environ.get("BRIDGE_WORKSPACE", ""), SETTINGS["root"]))
TESTS = {os.path.join(FOLDER, path) for path in SETTINGS["tests"]}
TEMPORARY = tempfile.gettempdir() + os.sep
STEPS = 40_000
STEPS_OF_A_TEST = 150
ITEMS = 100
TEXT_LENGTH = 8000
DEPTH = 6
# These look at their caller's frame, or belong to the testing.
UNRECORDED = {"pytest", "_pytest", "unittest", "mock", "typing", "collections", "functools", "inspect", "sys", "enum"}
BUILTINS = (len, str, repr, list, tuple, dict, set, sorted, reversed, iter, next, bool, int, float, sum, min, max)
# Tests may replace any of these.
real_open, real_write, getpid, is_file = os.open, os.write, os.getpid, os.path.isfile
read_file, dumps = io.open, json.dumps

# By `id`. The object is held so that its number is not used again.
tracked: dict[int, tuple[Any, int]] = {}
numbers = itertools.count(1)
scenes: dict[str, list[int]] = {}
descriptors: dict[int, int] = {}
environment = dict(os.environ)
settings_of_scene: set[tuple[int, str, str]] = set()
state = threading.local()


class Unknown(Exception):
    """A value cannot be made again in another process."""


def file_of(module: Any) -> str:
    return str(vars(module).get("__file__") or "") if isinstance(module, types.ModuleType) else ""


def is_own_module(module: Any) -> bool:
    file = file_of(module)
    return file.startswith(FOLDER + os.sep) and "site-packages" not in file and file not in TESTS


def home(thing: Any) -> Any:
    name = getattr(thing, "__module__", None)
    return sys.modules.get(name) if isinstance(name, str) else None


def is_own(thing: Any) -> bool:
    if isinstance(thing, types.ModuleType):
        return is_own_module(thing)
    if isinstance(thing, types.FunctionType):
        return is_own_module(home(thing))
    kind = thing if isinstance(thing, type) else type(thing)
    is_test = any(base.__name__ == "TestCase" for base in kind.__mro__)
    return not is_test and any(is_own_module(home(base)) for base in kind.__mro__)


def write(line: Any) -> None:
    process = getpid()
    if process not in descriptors:
        descriptors[process] = real_open(os.path.join(HERE, f"{process}.steps"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        paths = [os.path.abspath(path) for path in sys.path if path != HERE]
        interpreter = dumps({"python": sys.executable, "paths": paths}).replace(dumps(FOLDER)[1:-1], "{folder}")
        real_write(descriptors[process], (interpreter + "\n").encode())
    real_write(descriptors[process], (dumps(line) + "\n").encode())


def scene() -> list[int]:
    """The number of the running test, and how many steps it has taken."""
    return scenes.setdefault(os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0], [len(scenes), 0])


def add_step(action: str, on: Any, name: str, arguments: list[Any]) -> int:
    number, current = next(numbers), scene()
    current[1] += 1
    write({"id": number, "action": action, "on": on, "name": name, "arguments": arguments, "scene": current[0]})
    return number


def add_settings() -> None:
    """The environment variables that the test has set."""
    for name, value in os.environ.items():
        key = (scene()[0], name, value)
        if environment.get(name) != value and name != "PYTEST_CURRENT_TEST" and key not in settings_of_scene:
            settings_of_scene.add(key)
            add_step("env", "Null", name, [{"name": None, "value": {"Text": value}}])


def global_name(thing: Any) -> str | None:
    """`module:name`, if it can be imported."""
    module, found = home(thing), home(thing)
    path = getattr(thing, "__qualname__", None)
    if module is not None and module.__name__ != "__main__" and isinstance(path, str):
        for part in path.split("."):
            found = getattr(found, part, None)
        if found is thing:
            return f"{module.__name__}:{path}"
    for name, module in list(sys.modules.items()):
        if is_own_module(module):
            for key, value in vars(module).items():
                if value is thing:
                    return f"{name}:{key}"
    return None


def code(text: str, data: str = "", **scope: Any) -> Any:
    return {"Code": {"text": text, "data": data, "scope": list(scope.items())}}


def capture_text(text: str) -> Any:
    if len(text) > TEXT_LENGTH or any("\ud800" <= char <= "\udfff" for char in text):
        raise Unknown
    if not text.startswith(TEMPORARY) or "\0" in text:
        return {"Text": text}
    content = None
    if is_file(text):
        with read_file(text, encoding="utf-8", errors="replace", newline="") as file:
            content = file.read(TEXT_LENGTH)
    if os.path.isdir(text):
        return {"Text": "."}
    return {"File": {"name": os.path.basename(text), "text": content, "suffix": ""}}


def capture_function(function: types.FunctionType, depth: int) -> Any:
    """One that a test defines, with what it uses from around it."""
    pending, names = [function.__code__], {"__defaults__": function.__defaults__}
    while pending:
        inner = pending.pop()
        pending += [constant for constant in inner.co_consts if isinstance(constant, types.CodeType)]
        names.update((name, function.__globals__[name]) for name in inner.co_names if name in function.__globals__)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    scope = {}
    for name in (names.keys() | cells.keys()) - {"_bridge"}:
        try:
            scope[name] = capture(cells[name].cell_contents if name in cells else names[name], min(depth - 1, 2))
        except (Unknown, ValueError):
            continue
    label = f"<{function.__name__.strip('<>')} at {os.path.basename(function.__code__.co_filename)}>"
    data = "marshal " + base64.b64encode(marshal.dumps(function.__code__)).decode()
    return {"Code": {"text": label, "data": data, "scope": sorted(scope.items())}}


def capture_object(value: Any, depth: int) -> Any:
    kind: Any = type(value)
    if isinstance(value, enum.Enum):
        return code(f"kind.{value.name}", kind=capture(kind, depth))
    if isinstance(value, tuple) or (dataclasses.is_dataclass(value) and is_own(value)):
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(kind) if field.init]
        fields = {name: capture(getattr(value, name), depth - 1) for name in names}
        return code(f"kind_({', '.join(f'{name}={name}' for name in names)})", "", kind_=capture(kind, depth), **fields)
    name = global_name(value)
    if name:
        return {"Entry": name}
    # Its private state may not suit the new code.
    if is_own(value) or kind.__module__.partition(".")[0] in UNRECORDED - {"collections", "functools"}:
        raise Unknown
    try:
        data = pickle.dumps(value)
    except Exception:
        raise Unknown from None
    if len(data) > TEXT_LENGTH:
        raise Unknown
    is_readable = kind.__repr__ is not object.__repr__
    return code(repr(value)[:200] if is_readable else f"{kind.__name__}()", "pickle " + base64.b64encode(data).decode())


def capture(value: Any, depth: int = DEPTH) -> Any:
    """`value` as one of bridge's values."""
    kind = type(value)
    if id(value) in tracked:
        return {"Result": tracked[id(value)][1]}
    if value is None:
        return "Null"
    if kind is bool or (kind is int and abs(value) < 2**63) or (kind is float and math.isfinite(value)):
        return {kind.__name__.title(): value}
    if kind is str:
        return capture_text(value)
    if depth == 0 or (kind in (list, tuple, set, frozenset, dict) and len(value) > ITEMS):
        raise Unknown
    if kind in (list, tuple, set, frozenset):
        items = {"List": [capture(item, depth - 1) for item in value]}
        return items if kind is list else {"As": [kind.__name__, items]}
    if kind is dict:
        return {"Map": [[capture(key, depth - 1), capture(item, depth - 1)] for key, item in value.items()]}
    if kind is bytes:
        return {"As": ["bytes", capture_text(value.decode("latin-1"))]}
    if kind is io.StringIO and not value.closed:
        return {"As": ["stream", capture_text(value.getvalue()[value.tell() :])]}
    if kind is io.BytesIO and not value.closed:
        return {"As": ["bytestream", capture_text(value.getvalue()[value.tell() :].decode("latin-1"))]}
    if isinstance(value, pathlib.Path):
        return {"As": ["path", capture_text(str(value))]}
    if kind is types.ModuleType:
        return {"Entry": value.__name__}
    if kind is types.FunctionType and file_of(home(value)) in TESTS:
        return capture_function(value, depth)
    if kind is types.MethodType:
        return code(f"owner.{value.__name__}", owner=capture(value.__self__, depth - 1))
    return capture_object(value, depth)


def is_known(value: Any) -> bool:
    return id(value) in tracked or is_own(value)


def is_project_global(value: Any) -> bool:
    """Such as a command or an application, which a framework has made of the project's functions."""
    return callable(value) and type(value).__module__ != "builtins" and is_own_module(owner_of(value))


def owner_of(value: Any) -> Any:
    return sys.modules.get((global_name(value) or "").partition(":")[0])


def mentions_project(value: Any) -> bool:
    items = value[:ITEMS] if type(value) in (list, tuple) else ()
    return is_known(value) or is_project_global(value) or any(map(is_known, items))


def note(action: str, on: Any, name: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> int | None:
    number, steps = scene()
    if steps > (STEPS_OF_A_TEST if number or "PYTEST_CURRENT_TEST" in os.environ else STEPS):
        return None
    try:
        if not name and inspect.isroutine(on) or not name and inspect.isclass(on):
            module, _, path = (global_name(on) or "").partition(":")
            if path and "." not in path and id(on) not in tracked:
                on, name = sys.modules[module], path
        listed = [{"name": None, "value": capture(value)} for value in arguments]
        listed += [{"name": key, "value": capture(value)} for key, value in named.items()]
        receiver = capture(on)
        add_settings()
        return add_step(action, receiver, name, listed)
    except Exception:
        return None


def record(work: Callable[[], Any], action: str, on: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
    """Does `work`, and writes it down as a step unless it is a part of another."""
    if getattr(state, "is_busy", False) or len(tracked) > STEPS:
        return work()
    state.is_busy = True
    try:
        number = note(action, on, name, arguments, named)
        result = work()
    finally:
        state.is_busy = False
    is_data = result is None or type(result) in (bool, int, float, str, bytes, list, tuple, dict, set)
    is_shared = isinstance(result, (type, types.ModuleType, enum.Enum))
    if number is not None and not is_data and not is_shared:
        tracked.setdefault(id(result), (result, number))
    return result


def is_foreign_code(function: Any) -> bool:
    module = home(function)
    is_python = isinstance(function, (types.FunctionType, types.MethodType)) and module is not None
    return is_python and module.__name__.partition(".")[0] not in UNRECORDED and file_of(module) not in TESTS


def recorded(callee: Any, on: Any, name: str) -> Any:
    """`callee`, which is `on` or its member, as a function that writes its calls down."""
    is_project = is_known(on) and not (isinstance(on, types.ModuleType) and not is_known(callee))
    if not is_project and not is_foreign_code(callee) and not any(callee is it for it in BUILTINS):
        return callee

    def call(*arguments: Any, **named: Any) -> Any:
        if not is_project and not any(map(mentions_project, (*arguments, *named.values()))):
            return callee(*arguments, **named)
        return record(lambda: callee(*arguments, **named), "call", on, name, *arguments, **named)

    return call


def function(callee: Any) -> Any:
    if isinstance(callee, types.MethodType):
        return recorded(callee, callee.__self__, callee.__name__)
    return recorded(callee, callee, "")


class method:
    def __init__(self, on: Any) -> None:
        self.on = on

    def __getattribute__(self, name: str) -> Any:
        on = object.__getattribute__(self, "on")
        callee = getattr(on, name)
        # A test case may keep the class under test in an attribute.
        return recorded(callee, callee, "") if is_known(callee) and not is_known(on) else recorded(callee, on, name)


def target(on: Any) -> Any:
    return Spy(on) if id(on) in tracked else on


def watched(spy: Spy) -> Any:
    return object.__getattribute__(spy, "on")


class Spy:
    def __init__(self, on: Any) -> None:
        object.__setattr__(self, "on", on)

    def __getattribute__(self, name: str) -> Any:
        return record(lambda: getattr(watched(self), name), "get", watched(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        record(lambda: setattr(watched(self), name, value), "set", watched(self), name, value)

    def __delattr__(self, name: str) -> None:
        builtins.delattr(watched(self), name)

    def __getitem__(self, key: Any) -> Any:
        return record(lambda: watched(self)[key], "call", watched(self), "__getitem__", key)

    def __setitem__(self, key: Any, value: Any) -> None:
        record(lambda: watched(self).__setitem__(key, value), "call", watched(self), "__setitem__", key, value)

    def __delitem__(self, key: Any) -> None:
        record(lambda: watched(self).__delitem__(key), "call", watched(self), "__delitem__", key)

    def __contains__(self, item: Any) -> Any:
        return record(lambda: item in watched(self), "call", watched(self), "__contains__", item)


def spy_on_operator(name: str) -> None:
    def operate(spy: Spy, *other: Any) -> Any:
        return record(lambda: getattr(operator, name)(watched(spy), *other), "call", watched(spy), name, *other)

    setattr(Spy, name, operate)


for operator_name in "eq ne lt le gt ge add sub mul truediv and or invert neg".split():
    spy_on_operator(f"__{operator_name}__")
