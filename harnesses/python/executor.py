"""Runs bridge's programs on one version of a Python project. harnesses/README.md gives the protocol."""

from __future__ import annotations

import base64
import builtins
import contextlib
import dis
import enum
import importlib
import importlib.machinery
import inspect
import io
import itertools
import json
import marshal
import operator
import os
import pathlib
import pickle
import random
import sys
import types
import typing
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

SETTINGS = json.loads(pathlib.Path(sys.argv[1]).read_text(encoding="utf-8"))
ITEMS = 200
DEPTH = 6
# Where the interpreter raises one of these, the input was not one that the code is meant for.
CRASHES = (TypeError, AttributeError, IndexError, ArithmeticError, NameError, RecursionError, MemoryError)
SPECIAL_METHODS = {
    *("__call__", "__len__", "__iter__", "__next__", "__contains__", "__bool__", "__str__", "__repr__", "__reversed__"),
    *("__getitem__", "__setitem__", "__delitem__", "__enter__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__"),
    *("__ge__", "__add__", "__sub__", "__and__", "__or__", "__invert__", "__neg__", "__int__", "__float__"),
}
OPERATORS = {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__add__", "__sub__", "__and__", "__or__"}
# Any object may be compared with one of another type.
EQUALITIES = {"__eq__": operator.eq, "__ne__": operator.ne}
WRAPPERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "bytes": lambda text: text.encode("latin-1", "replace"),
    "path": pathlib.Path,
    "stream": io.StringIO,
    "bytestream": lambda text: io.BytesIO(text.encode("latin-1", "replace")),
}
NOTHING: Any = object()

hits: set[int] = set()
entries: dict[str, Any] = {}
described: set[str] = set()
new_types: list[Any] = []


class Missing(Exception):
    """A step cannot be taken."""


class Unrecorded:
    """Stands for the recorder in functions that come from the tests."""

    def __getattr__(self, name: str) -> Any:
        return lambda value: value


def is_own(thing: Any) -> bool:
    module = sys.modules.get(getattr(thing, "__module__", None) or "")
    file = getattr(module, "__file__", None) or ""
    return file.startswith(SETTINGS["folder"]) and "site-packages" not in file


def is_own_class(kind: type) -> bool:
    return any(is_own(base) for base in kind.__mro__)


def entry(name: str) -> Any:
    """`module`, `module:attribute`, or the path of a script."""
    if name not in entries:
        module, _, path = name.partition(":")
        if path:
            found = entry(module)
            for part in path.split("."):
                found = getattr(found, part)
        elif module.startswith("./"):
            found = sys.modules["script"] = types.ModuleType("script")
            found.__file__ = os.path.join(SETTINGS["folder"], module)
            importlib.machinery.SourceFileLoader("script", found.__file__).exec_module(found)
        else:
            found = importlib.import_module(module)
        entries[name] = found
        describe(f"entry {name}", found)
    return entries[name]


def annotation_text(annotation: Any, names: dict[str, Any]) -> str:
    if isinstance(annotation, str):
        # An alias is known only once it is evaluated.
        with contextlib.suppress(Exception):
            annotation = eval(annotation, {**vars(typing), **names})
    if isinstance(annotation, str):
        return annotation
    return annotation.__name__ if type(annotation) is type else inspect.formatannotation(annotation)


def parameters(function: Any, skipped: int = 0) -> list[list[str]] | None:
    try:
        listed = list(inspect.signature(function).parameters.values())[skipped:]
    except (TypeError, ValueError):
        return None
    names = vars(sys.modules.get(getattr(function, "__module__", ""), builtins))
    result = []
    for parameter in listed:
        is_required = parameter.default is parameter.empty
        if parameter.annotation is not parameter.empty:
            text = annotation_text(parameter.annotation, names)
        else:
            text = type(parameter.default).__name__ if type(parameter.default) in (bool, int, float, str) else ""
        if parameter.default is None:
            text = f"{text or '_'}|None"
        if parameter.kind is parameter.VAR_POSITIONAL:
            result.append([parameter.name, text, "optional"])
        elif parameter.kind is parameter.KEYWORD_ONLY:
            result.append([parameter.name, text, "keyword" if is_required else "named"])
        elif parameter.kind is not parameter.VAR_KEYWORD and not parameter.name.startswith("_"):
            result.append([parameter.name, text, "required" if is_required else "named"])
        elif is_required and parameter.kind is not parameter.VAR_KEYWORD:
            result.append([parameter.name, text, "required"])
    return result


def members_of_object(thing: Any) -> Iterator[tuple[str, str, Any]]:
    kind = type(thing)
    for name in dir(kind):
        attribute = inspect.getattr_static(kind, name, None)
        is_special = name in SPECIAL_METHODS and inspect.isfunction(attribute)
        if name in OPERATORS and is_special:
            yield "call", name, [["other", kind.__name__ + ("|null" if name in EQUALITIES else ""), "required"]]
        elif name.startswith("_") and not is_special:
            continue
        elif inspect.isfunction(attribute) or isinstance(attribute, (staticmethod, classmethod)):
            yield "call", name, parameters(getattr(thing, name))
        elif inspect.isdatadescriptor(attribute) or type(attribute).__name__ == "cached_property":
            yield "get", name, []
    for name, value in getattr(thing, "__dict__", {}).items():
        if not name.startswith("_") and is_own_class(type(value)):
            yield "get", name, []


def members(thing: Any) -> Iterator[tuple[str, str, Any]]:
    if inspect.ismodule(thing):
        for name, value in list(vars(thing).items()):
            is_public = name in getattr(thing, "__all__", [name]) and not name.startswith("_")
            if is_public and is_own(value) and (inspect.isroutine(value) or inspect.isclass(value)):
                if not inspect.isclass(value) or not issubclass(value, enum.Enum):
                    yield "call", name, parameters(value)
            if is_public and is_own(value) and not inspect.isroutine(value):
                yield "get", name, []
    elif inspect.isclass(thing) and is_own_class(thing):
        yield from (("get", name, []) for name in getattr(thing, "__members__", ()))
        for name in dir(thing):
            is_static = isinstance(inspect.getattr_static(thing, name, None), (staticmethod, classmethod))
            if is_static and not name.startswith("_"):
                yield "call", name, parameters(getattr(thing, name))
    elif inspect.isfunction(thing):
        yield "call", "", parameters(thing)
    elif is_own_class(type(thing)):
        yield from members_of_object(thing)


def describe(name: str, thing: Any) -> None:
    if name not in described:
        described.add(name)
        listed = [[action, member, "", taken] for action, member, taken in members(thing) if taken is not None]
        bases = [] if name.startswith("entry ") else [base.__name__ for base in type(thing).__mro__[:-1]]
        new_types.append([name, bases, listed])


def kind_of(value: Any) -> str:
    if inspect.isclass(value):
        name = f"class {value.__qualname__}" if is_own_class(value) else ""
    elif inspect.isfunction(value):
        name = f"function {value.__qualname__}" if is_own(value) else ""
    else:
        name = type(value).__name__ if is_own_class(type(value)) else ""
    if name:
        describe(name, value)
    return name


def show_error(error: BaseException) -> tuple[str, str]:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    is_raised = last is not None and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    name = type(error).__name__
    # A change may drop a package, and then the old code cannot run here.
    if isinstance(error, (AssertionError, ModuleNotFoundError)) or (isinstance(error, CRASHES) and not is_raised):
        return "crash", name
    # The wording of a built-in function's error is nobody's promise.
    is_worded = is_raised or isinstance(error, SystemExit)
    return "error", f"{name}: {error}" if is_worded and str(error) else name


def show(value: Any, depth: int = DEPTH) -> str:
    """What a caller can see of a value. It runs none of the project's code but `__repr__` and `__str__`."""
    kind: Any = type(value)
    if value is None or kind in (bool, int, float, str, bytes) or isinstance(value, enum.Enum):
        return repr(value)
    if depth == 0:
        return "..."
    if kind is dict or (isinstance(value, Mapping) and not is_own_class(kind)):
        pairs = itertools.islice(value.items(), ITEMS)
        text = "{" + ", ".join(f"{show(key, depth - 1)}: {show(item, depth - 1)}" for key, item in pairs) + "}"
        return text if kind is dict else f"{kind.__name__}({text})"
    if isinstance(value, (list, tuple, set, frozenset)):
        items = [show(item, depth - 1) for item in itertools.islice(value, ITEMS)]
        text = ", ".join(sorted(items) if isinstance(value, (set, frozenset)) else items)
        return f"[{text}]" if kind is list else f"({text},)" if kind is tuple and items else f"{kind.__name__}({text})"
    if isinstance(value, (io.StringIO, io.BytesIO)):
        return "a closed stream" if value.closed else f"a stream of {value.getvalue()!r}"
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value) or inspect.istraceback(value):
        return value.__name__ if inspect.isclass(value) else "a function"
    if isinstance(value, BaseException):
        return f"{kind.__name__}({str(value)!r})"
    if isinstance(value, Iterator) and not is_own_class(kind):
        return "an iterator"
    slots = [name for base in kind.__mro__ for name in getattr(base, "__slots__", ())]
    fields = {**getattr(value, "__dict__", {}), **{name: getattr(value, name, None) for name in slots}}
    public = [f"{name}={show(fields[name], depth - 1)}" for name in sorted(fields) if not name.startswith("_")]
    has_repr = kind.__repr__ is not object.__repr__
    return (repr(value) if has_repr else kind.__name__) + (f"({', '.join(public)})" if public else "")


def show_safely(value: Any) -> str:
    try:
        return show(value)[:20000]
    except Exception as error:
        return f"a value that cannot be shown: {type(error).__name__}"


class Drained(list):  # type: ignore[type-arg]
    """What an iterator has given. A later step gets an iterator again."""


def settled(value: Any) -> Any:
    """Runs what is lazy."""
    if inspect.iscoroutine(value):
        import asyncio

        return asyncio.run(value)
    if type(value).__name__ == "_GeneratorContextManager":
        with value as inner:
            return f"a context of {show(inner)}"
    if isinstance(value, Iterator) and not is_own_class(type(value)) and not isinstance(value, io.IOBase):
        return Drained(itertools.islice(value, ITEMS))
    return value


def spoil(value: Any, depth: int = 3) -> None:
    """Takes something out of each plain container, which keeps every type as it is."""
    if depth > 0 and type(value) in (list, tuple, dict):
        for item in list(value.values() if type(value) is dict else value):
            spoil(item, depth - 1)
    if type(value) is list and value:
        value.pop()
    elif type(value) is set and value:
        # Which one `pop` takes depends on how the set was built.
        value.remove(min(value, key=repr))
    elif type(value) is dict and value:
        value.popitem()


class Run:
    """One program."""

    def __init__(self) -> None:
        self.results: list[Any] = []
        self.arguments: list[list[Any]] = []

    def value(self, wire: Any) -> Any:
        tag = wire[0]
        if tag in ("null", "absent"):
            return None
        if tag in ("text", "bool", "int", "float"):
            return wire[1] if tag == "text" else wire[1] == "true" if tag == "bool" else getattr(builtins, tag)(wire[1])
        if tag == "list":
            return [self.value(item) for item in wire[1]]
        if tag == "map":
            return {self.value(key): self.value(item) for key, item in wire[1]}
        if tag == "as":
            return self.callback(wire[2]) if wire[1] == "callback" else WRAPPERS[wire[1]](self.value(wire[2]))
        if tag == "entry":
            return entry(wire[1])
        if tag == "code":
            return self.code(wire[1], wire[2], {name: self.value(value) for name, value in wire[3]})
        result = self.results[int(wire[1])]
        if result is NOTHING:
            raise Missing
        return iter(result) if isinstance(result, Drained) else result

    def callback(self, result: Any) -> Callable[..., Any]:
        def called(*arguments: Any, **named: Any) -> Any:
            print(f"called with {show(list(arguments))} {show(named)}")
            return self.value(result) if result != ["absent"] or not arguments else arguments[0]

        return called

    @staticmethod
    def code(text: str, data: str, scope: dict[str, Any]) -> Any:
        if not data:
            return eval(text, scope)
        form, _, encoded = data.partition(" ")
        if form == "pickle":
            return pickle.loads(base64.b64decode(encoded))
        code = marshal.loads(base64.b64decode(encoded))
        cells = tuple(types.CellType(scope[name]) if name in scope else types.CellType() for name in code.co_freevars)
        names = {"__builtins__": builtins, "_bridge": Unrecorded(), **scope}
        return types.FunctionType(code, names, None, scope.get("__defaults__"), cells)

    def take(self, action: str, on: Any, name: str, values: list[Any], named: dict[str, Any]) -> Any:
        if action == "make":
            return on
        if action == "get":
            return getattr(on, name)
        if action == "set":
            return setattr(on, name, values[0])
        if action == "env":
            return os.environ.pop(name, None) if values[0] is None else os.environ.update({name: values[0]})
        if action == "case":
            names = dict(vars(on))
            exec(values[0], names)
            # What the case does to the variables of its set-up is compared too.
            values[:] = [value for key, value in names.items() if key not in vars(on)]
            return eval(name, names)
        if name in EQUALITIES and len(values) == 1 and not inspect.isclass(on):
            # A caller never sees `NotImplemented`.
            return EQUALITIES[name](on, values[0])
        return (getattr(on, name) if name else on)(*values, **named)

    def step(self, action: str, receiver: Any, name: str, arguments: Any) -> tuple[str, str, str]:
        self.results.append(NOTHING)
        self.arguments.append([])
        if action == "spoil":
            place = int(receiver[1])
            for value in self.arguments[place] if name == "arguments" else [self.results[place]]:
                spoil(value)
            return "value", "", ""
        try:
            on = self.value(receiver)
            values = self.arguments[-1] = [self.value(value) for key, value in arguments if not key]
            named = {key: self.value(value) for key, value in arguments if key}
        except (Exception, SystemExit) as error:
            return "missing", f"{type(error).__name__}: {error}", ""
        try:
            result = settled(self.take(action, on, name, values, named))
        except BaseException as error:
            status, text = show_error(error)
            # A sequence's last index is a part of its contract.
            is_contract = text == "IndexError" and name in ("pop", "__getitem__", "__setitem__", "__delitem__")
            return "error" if is_contract else status, text, ""
        finally:
            values.extend(named.values())
        kind = kind_of(result)
        # An object with a hash of its own is a value, which it does no harm to share.
        own_hash: Any = type(result).__hash__
        is_shared = kind and own_hash in (None, object.__hash__)
        same = [place for place, earlier in enumerate(self.results) if is_shared and earlier is result]
        self.results[-1] = result
        text = show_safely(result) if action != "make" else ""
        return "value", text + (f", the same object as v{same[0] + 1}" if same else ""), kind

    def afterwards(self, place: int, action: str) -> str:
        result = self.results[place]
        values = [result] if action != "make" and result is not NOTHING else []
        changeable = [it for it in values + self.arguments[place] if not isinstance(it, (str, int, float, type(None)))]
        return "; ".join(map(show_safely, changeable))


def run(program: Any) -> Any:
    state = Run()
    outcomes: list[Any] = []
    random.seed(0)
    for action, receiver, name, arguments in program:
        status, text, kind = state.step(action, receiver, name, arguments)
        outcomes.append([status, text, kind, list(map(int, hits))])
        hits.clear()
    afterwards = [state.afterwards(place, step[0]) for place, step in enumerate(program)]
    if outcomes:
        outcomes[-1][3].extend(hits)
    hits.clear()
    return [outcomes, afterwards]


def main() -> None:
    vars(builtins)["bridge_hit"] = hits.add
    sys.path[:1] = SETTINGS["paths"]
    sys.argv[1:] = []
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, kind, *_: print(kind.__name__, "" if kind is ResourceWarning else message)
    folder, streams = os.getcwd(), (sys.stdout, sys.stderr)
    # The mark of this process has a random name, and so a random place. At the end, it is the same for both versions.
    for mark in [name for name in os.environ if name.startswith("BRIDGE_COMMAND_")]:
        os.environ[mark] = os.environ.pop(mark)
    # A plain dictionary, which is quick to compare.
    current = os.environ._data  # type: ignore[attr-defined]
    environment, usual = dict(os.environ), dict(current)
    with open(3, encoding="utf-8") as requests, open(4, "w", encoding="utf-8", errors="replace") as replies:
        for line in requests:
            reply = run(json.loads(line))
            sys.stdout, sys.stderr = streams
            if current != usual:
                print("environment:", sorted(set(os.environ.items()) - set(environment.items())))
                os.environ.clear()
                os.environ.update(environment)
            os.chdir(folder)
            for stream in streams:
                stream.flush()
            replies.write(json.dumps([*reply, new_types], ensure_ascii=False) + "\n")
            replies.flush()
            new_types.clear()


main()
