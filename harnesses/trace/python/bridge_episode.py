"""One call of a changed function: its inputs, the calls that leave the region, its writes and its outcome.

`bridge_trace` fills in where answers come from while the tests run, and `bridge_replay` where they come from later.
"""

from __future__ import annotations

import functools
import itertools
import json
import re
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import bridge_purity as purity

Json = Any
# Tests may replace it.
dumps = json.JSONEncoder(default=str, separators=(",", ":")).encode
dumps_in_order = json.JSONEncoder(default=str, sort_keys=True).encode

UNKNOWN = {"$unknown": True}
MISSING: Any = object()
USED, DROPPED, AWAITED = range(3)
CALLS = 300
SHOWN_VALUES = 400
SHOWN_TEXT = 2000
FRAME = re.compile(r"_bridge_t(\d+)")
CRASHES = (TypeError, AttributeError, NameError, UnboundLocalError, KeyError, IndexError, RecursionError)
ITERATING = frozenset(
    """list tuple set frozenset sorted any all sum min max enumerate zip map filter iter join extend chain from_iterable
    islice""".split()
)
CALLING_BACK = frozenset("map filter sorted sort min max reduce sub starmap groupby".split())
INDIFFERENT = frozenset("cast append add insert setdefault get pop remove discard index count partial".split())


def digest(text: str) -> str:
    return format(zlib.crc32(text.encode("utf-8", "replace")), "x")


def own_number(value: Any) -> int | None:
    """The number of a function that has probes."""
    function = value.__func__ if type(value) is types.MethodType else value
    if type(function) is not types.FunctionType:
        return None
    for name in function.__code__.co_varnames + function.__code__.co_cellvars:
        found = FRAME.fullmatch(name)
        if found:
            return int(found[1])
    return None


def is_own(value: Any) -> bool:
    """Whether it has probes of its own, or is a lambda with those of the function around it."""
    is_lambda = type(value) is types.FunctionType and value.__name__ == "<lambda>"
    return own_number(value) is not None or (is_lambda and any(map(FRAME.fullmatch, value.__code__.co_freevars)))


class Episode:
    def __init__(self, function: int) -> None:
        self.function = function
        self.has_ended = False
        self.is_cut = False
        self.inputs: Json = {}
        self.calls: list[Json] = []
        self.marks: set[int] = set()
        self.yielded: list[Json] = []
        # By `id`, each object that came from outside, and its name.
        self.named: dict[int, tuple[Any, str]] = {}
        # By `id`, what each container among them held at first.
        self.contents: dict[int, Any] = {}
        # By the name of an object and a key, what was there before, and what is now.
        self.writes: dict[str, dict[str, tuple[Any, Any]]] = {}
        # By `id`, the errors that the region has made, and the containers of its own that it has handed out.
        self.made: dict[int, Any] = {}
        self.counts: dict[str, int] = {}
        self.has_escaped_closure = False

    def read(self, handle: Any, key: str) -> Any:
        raise NotImplementedError

    def peek(self, handle: Any, key: str) -> Any:
        """What a field holds, if that can be known without running code. Otherwise `MISSING`."""
        raise NotImplementedError

    def store(self, handle: Any, key: str, value: Any) -> None:
        raise NotImplementedError

    def answer(self, call: Json, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    def items(self, handle: Any) -> Iterator[Any]:
        raise NotImplementedError

    async def settle(self, handle: Any) -> Any:
        raise NotImplementedError

    def truth(self, value: Any) -> bool:
        return bool(value)

    def describe(self, handle: Any) -> Json:
        """What the world says of an object that is no data: its `name`, and whether it `looks` or `acts`."""
        raise NotImplementedError

    def is_instance(self, handle: Any, classes: Any) -> bool:
        raise NotImplementedError

    def is_handle(self, value: Any) -> bool:
        """Whether the region knows it only by what it reads of it, and by how it answers."""
        kind = type(value)
        if kind in purity.SCALARS or id(value) in self.contents:
            return False
        if id(value) in self.named:
            return True
        if kind in purity.CONTAINERS or is_own(value) or isinstance_of(value, BaseException):
            return False
        receiver = purity.receiver_of(value)
        if receiver is not None:
            return self.is_handle(receiver)
        if kind in purity.FUNCTIONS or purity.is_class(value):
            is_helper = kind is types.FunctionType and value.__name__ == "<lambda>"
            return not (is_helper or purity.is_library_function(value) or purity.is_error_class(value))
        return kind is types.ModuleType or kind is super or not purity.is_pure_module(purity.module_of(kind))

    def show(self, value: Any, with_identity: bool = False) -> Json:
        budget = [SHOWN_VALUES]

        def show(value: Any, depth: int) -> Json:
            kind = type(value)
            budget[0] -= 1
            if budget[0] < 0 or depth > 8:
                return UNKNOWN
            if kind is str:
                text = value if len(value) <= SHOWN_TEXT else f"{value[:SHOWN_TEXT]} {digest(value)}"
                return text.encode("utf-8", "replace").decode()
            if value is None or kind is bool or (kind in (int, float) and abs(value) < 1e18):
                return value
            if kind in purity.CONTAINERS and not self.is_handle(value):
                if id(value) not in self.named:
                    self.made[id(value)] = value
                shown = show_container(value, lambda item: show(item, depth + 1))
                if with_identity and id(value) in self.contents and kind not in (tuple, frozenset):
                    return {"$is": self.named[id(value)][1], "$value": shown}
                return shown
            if self.is_handle(value):
                name = self.describe(value)["name"]
                written = {key: show(now, depth + 4) for key, (_, now) in self.writes.get(name, {}).items()}
                return {"$is": name, "$set": written} if written else {"$is": name}
            if isinstance_of(value, BaseException):
                fields = {key: show(it, depth + 4) for key, it in vars(value).items() if not key.startswith("_")}
                return {"$type": kind.__name__, "args": show(list(value.args), depth + 1), **fields}
            if purity.is_class(value) or purity.is_library_function(value):
                return {"$code": value.__name__}
            if callable(value):
                self.has_escaped_closure = True
                return {"$code": "function"}
            text = repr(value)
            return UNKNOWN if " at 0x" in text else {"$code": show(text, depth)}

        return show(value, 0)

    def get(self, handle: Any, key: str) -> Any:
        return self.read(handle, key) if self.is_handle(handle) else getattr(handle, key)

    def put(self, handle: Any, key: str, value: Any) -> None:
        """Sets an attribute, or with `MISSING` deletes it."""
        if self.is_handle(handle):
            writes = self.writes.setdefault(self.describe(handle)["name"], {})
            before = writes[key][0] if key in writes else self.peek(handle, key)
            self.store(handle, key, value)
            writes[key] = (before, value)
        elif value is MISSING:
            delattr(handle, key)
        else:
            setattr(handle, key, value)

    def each(self, value: Any) -> Any:
        return self.items(value) if self.is_handle(value) else value

    def note(self, label: str, kind: str, arguments: Json) -> Json:
        """Adds a call. Its key is the place of its answer in the world."""
        start = f"{label}({digest(dumps_in_order(arguments))})"
        self.counts[start] = self.counts.get(start, 0) + 1
        call = {"callee": label, "kind": kind, "arguments": arguments, "key": f"{start}#{self.counts[start]}"}
        self.is_cut = self.is_cut or len(self.calls) >= CALLS
        self.calls.append(call)
        return call

    def call(self, function: Any, use: int, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if type(function) is functools.partial and not self.is_handle(function):
            return self.call(function.func, use, function.args + arguments, {**function.keywords, **named})
        if self.is_handle(function):
            return self.call_out(function, use, arguments, named)
        if is_own(function):
            return self.call_in(function, arguments, named)
        return self.call_library(function, use, arguments, named)

    def call_in(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        return function(*arguments, **named)

    def call_out(self, function: Any, use: int, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        described = self.describe(function)
        if described["name"] == "gather":
            arguments = tuple(self.wait(it) for it in arguments)
        kind = "read" if described.get("looks") else "command" if use != USED or described.get("acts") else "query"
        call = self.note(described["name"], kind, self.show(bound_arguments(described, arguments, named)))
        call.update(use=use, mayFail=kind != "read" and not described.get("isSafe"))
        return self.answer(call, function, arguments, named)

    def call_library(self, function: Any, use: int, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        name, receiver = getattr(function, "__name__", ""), purity.receiver_of(function)
        has_handle = bool(arguments) and self.is_handle(arguments[0])
        if has_handle and function in (getattr, hasattr, setattr, isinstance):
            return self.reflect(function, *arguments)
        if name in CALLING_BACK:
            arguments = tuple(self.callback(it) for it in arguments[:1]) + arguments[1:]
            named = {key: self.callback(it) if key == "key" else it for key, it in named.items()}
        if name in ITERATING and not (name in ("min", "max") and len(arguments) > 1):
            arguments = tuple(self.each(it) for it in arguments)
        is_path = purity.module_of(type(receiver)).startswith("pathlib")
        is_plain = type(receiver) in purity.CONTAINERS or type(receiver) is str
        kind = None
        if (name in purity.ACTING and not is_plain) or (is_path and name == "replace"):
            kind = "query" if use == USED else "command"
        elif name in purity.LOOKING and not is_plain:
            kind = "read"
        elif name not in INDIFFERENT and not purity.is_error_class(function) and function is not isinstance:
            if any(self.is_handle(it) for it in arguments):
                kind = "read" if use == USED or receiver is not None else "command"
        if kind is None or (type(receiver) in purity.CONTAINERS):
            result = function(*arguments, **named)
            if purity.is_error_class(function):
                self.made[id(result)] = result
            return result
        shown = self.show([*([] if receiver is None else [receiver]), *arguments, *([named] if named else [])])
        call = self.note(name, kind, shown)
        call.update(use=use, mayFail=kind != "read" and name != "print")
        return self.answer(call, function, arguments, named)

    def callback(self, function: Any) -> Any:
        """`map(send, items)` calls `send` as a loop would."""
        if not callable(function) or not (is_own(function) or self.is_handle(function)):
            return function
        if self.is_handle(function) and self.describe(function).get("kind") != "function":
            return function
        return lambda *arguments: self.call(function, USED, arguments, {})

    def reflect(self, function: Any, handle: Any, key: Any, *rest: Any) -> Any:
        if function is isinstance:
            return self.is_instance(handle, key)
        if function is setattr:
            return self.put(handle, key, *rest)
        try:
            value = self.read(handle, key)
        except AttributeError:
            if function is getattr and not rest:
                raise
            return rest[0] if rest else False
        return value if function is getattr else True

    def operate(self, handle: Any, name: str, kind: str, *arguments: Any) -> Any:
        """Uses a special method, such as `__getitem__`. Leaving a `with` block counts as closing."""
        label = self.describe(handle)["name"] + {"__exit__": ".close", "__aexit__": ".close"}.get(name, f".{name}")
        call = self.note(label, kind, [] if label.endswith(".close") else self.show(list(arguments)))
        call.update(use=USED if kind == "read" else DROPPED)
        return self.answer(call, lambda *given: getattr(type(handle), name)(handle, *given), arguments, {})

    def wait(self, value: Any) -> Any:
        if not self.is_handle(value):
            return value
        self.note("await", "command", [{"$is": self.describe(value)["name"]}])
        return self.settle(value)

    def failure(self, error: BaseException) -> Json:
        """An error that Python raised by itself has a message that depends on how the code is spelled."""
        if type(error) in CRASHES and not self.is_handle(error) and id(error) not in self.made:
            return {"crashes": type(error).__name__}
        return {"throws": self.show(error)}

    def afterwards(self) -> Json:
        changed = {}
        for name, writes in list(self.writes.items()):
            for key, (before, now) in writes.items():
                if before is MISSING or now is MISSING or self.show(before, True) != self.show(now, True):
                    changed[f"{name}.{key}".lstrip(".")] = "deleted" if now is MISSING else self.show(now, True)
        for identity, before in list(self.contents.items()):
            container, name = self.named[identity]
            now = contents_of(container)
            if len(now) != len(before) or not all(map(is_same, now, before)):
                changed[name] = self.show(container)
        return changed

    def report(self, outcome: Json, captured: dict[str, Any]) -> Json:
        if self.yielded and "returns" in outcome:
            outcome = {"returns": {"$type": "generator", "items": self.yielded}}
        report = {"function": self.function, "outcome": outcome, "afterwards": self.afterwards()}
        if self.has_escaped_closure:
            report["captured"] = {name: self.show(value) for name, value in captured.items()}
        return {**report, "calls": self.calls[:CALLS], "marks": sorted(self.marks), "isCut": self.is_cut}


def isinstance_of(value: Any, kind: type) -> bool:
    return issubclass(type(value), kind)


def is_same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and type(one) in purity.SCALARS and one == other)


def contents_of(container: Any) -> list[Any]:
    return list(itertools.chain.from_iterable(container.items()) if isinstance(container, dict) else container)


def show_container(container: Any, show: Callable[[Any], Json]) -> Json:
    if isinstance(container, dict):
        pairs = itertools.islice(container.items(), SHOWN_VALUES)
        return {key if type(key) is str else dumps(show(key)): show(value) for key, value in pairs}
    items = [show(item) for item in itertools.islice(container, SHOWN_VALUES)]
    if isinstance(container, (set, frozenset)):
        items.sort(key=dumps)
    return items if type(container) is list else {"$items": items, "$kind": type(container).__name__}


def bound_arguments(described: Json, arguments: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
    """The arguments in one spelling, whether they are given by place or by name, or are left at their defaults."""
    if described.get("isLogger") and len(arguments) > 1 and type(arguments[0]) is str:
        if all(type(it) in purity.SCALARS for it in arguments):
            try:
                arguments = (arguments[0] % arguments[1:],)
            except (TypeError, ValueError):
                pass
    positional, named = list(arguments), dict(named)
    parameters, defaults = described.get("parameters", []), described.get("defaults", {})
    while len(positional) < len(parameters) and parameters[len(positional)] in named:
        positional.append(named.pop(parameters[len(positional)]))
    named = {key: it for key, it in named.items() if key not in defaults or not is_same(defaults[key], it)}
    while 0 < len(positional) <= len(parameters):
        if not is_same(defaults.get(parameters[len(positional) - 1], MISSING), positional[-1]):
            break
        positional.pop()
    return [*positional, named] if named else positional
