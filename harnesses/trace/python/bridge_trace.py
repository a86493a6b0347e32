"""Records episodes while the tests run, each with the part of the world that it has seen."""

from __future__ import annotations

import base64
import inspect
import json
import math
import os
import pickle
import sys
import threading
import types
from collections.abc import Iterator
from posix import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from posix import open as open_file
from typing import Any

import bridge_purity as purity
from bridge_episode import MISSING, Episode, Json, dumps, is_own, isinstance_of, own_number
from bridge_frame import Frame

FOLDER = os.path.dirname(__file__)
with open(os.path.join(FOLDER, "settings.json"), encoding="utf-8") as settings_file:
    SETTINGS = json.load(settings_file)
FUNCTIONS = {function["number"]: function for function in SETTINGS["functions"]}
WORDS = frozenset(SETTINGS["words"])
ENVIRONMENT = os.environ
# How many objects are looked into ahead of their use, from one input or answer.
OBJECTS = 60
ITEMS = 300
TEXT = 20_000


class Running(threading.local):
    # The call that is being made, for a function with probes to join: its episode, its name and its note.
    open_call: tuple[Recording, Any, Json] | None = None


running = Running()
# By the `id` of its frame, the episode of a coroutine or a generator that has not started yet.
waiting: dict[int, Recording] = {}
counts: dict[Any, int] = {}
# By function, the bytes of its episodes.
written: dict[int, int] = {}


def own_fields(value: Any) -> dict[str, Any]:
    """The attributes that can be read without running code."""
    try:
        fields = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return dict(fields) if isinstance(fields, (dict, types.MappingProxyType)) else {}


def class_name(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def signature_of(function: Any) -> Json:
    if type(function) not in (types.FunctionType, types.MethodType) and not purity.is_class(function):
        return {}
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return {}
    plain = [it for it in parameters if type(it.default) in (type(None), bool, str) or it.default in (0, 1, -1)]
    names = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
    return {"parameters": names, "defaults": {it.name: it.default for it in plain}}


class Recording(Episode):
    def __init__(self, function: int, test: str) -> None:
        super().__init__(function)
        self.test = test
        self.world: dict[str, Json] = {"$answers": {"fields": {}}}
        self.budget = 0

    def keep(self, value: Any, path: str) -> Json:
        """Puts a value into the world, and returns how the world spells it."""
        self.budget = OBJECTS
        return self.spell(value, path)

    def spell(self, value: Any, path: str) -> Json:
        kind = type(value)
        if value is None or kind is bool or (kind is int and abs(value) < 1e18):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is str:
            return value.encode("utf-8", "replace").decode() if len(value) <= TEXT else {"invented": True}
        if id(value) in self.named:
            return {"ref": self.named[id(value)][1]}
        if is_own(value) and own_number(value) is not None:
            receiver = purity.receiver_of(value)
            bound = {} if receiver is None else {"on": self.spell(receiver, f"{path}.__self__")}
            return {"own": own_number(value), **bound}
        if purity.is_library_function(value):
            return {"library": [value.__module__ or "builtins", value.__qualname__]}
        if purity.is_error_class(value):
            bases = [self.spell(it, path) for it in value.__bases__ if purity.is_error_class(it)]
            return {"error": class_name(value), "bases": bases}
        if kind in purity.CONTAINERS and id(value) in self.made and len(value) > 0:
            # What the region has made itself stays its own, also if it comes back inside an answer.
            return {"invented": True}
        if kind in purity.CONTAINERS and len(value) <= ITEMS and self.budget > -OBJECTS:
            return {"ref": self.add_container(value, path)}
        if not self.is_handle(value) and not callable(value) and not hasattr(kind, "__next__"):
            try:
                if kind not in purity.CONTAINERS and not isinstance_of(value, BaseException):
                    return {"native": base64.b64encode(pickle.dumps(value)).decode()}
            except Exception:
                pass
        return {"ref": self.add_handle(value, path)}

    def register(self, value: Any, name: str, entry: Json) -> str:
        while name in self.world:
            name += "'"
        self.named[id(value)] = (value, name)
        self.world[name] = entry
        self.budget -= 1
        return name

    def add_container(self, container: Any, path: str) -> str:
        entry: Json = {"kind": purity.CONTAINERS[type(container)], "fields": {}}
        name = self.register(container, path, entry)
        is_dict = isinstance(container, dict)
        items = [part for pair in container.items() for part in pair] if is_dict else list(container)
        self.contents[id(container)] = items
        entry["hasKeys"] = is_dict and all(type(key) is str for key in container)
        pairs = container.items() if entry["hasKeys"] else enumerate(items)
        for key, item in list(pairs):
            entry["fields"][str(key)] = self.spell(item, f"{name}[{key!r}]")
        if entry["kind"] == "defaultdict":
            entry["factory"] = self.spell(container.default_factory, f"{name}.default_factory")
        return name

    def add_handle(self, value: Any, path: str) -> str:
        kind, receiver = type(value), purity.receiver_of(value)
        if receiver is not None:
            owner = self.spell(receiver, f"{path}.__self__")
            path = f"{owner['ref']}.{value.__name__}" if isinstance(owner, dict) and "ref" in owner else path
            if path in self.world:
                # Each look at a method makes a new object.
                self.named[id(value)] = (value, path)
                return path
        elif kind is super:
            path = "super()"
            if path in self.world:
                self.named[id(value)] = (value, path)
                return path
        elif kind is types.ModuleType or purity.is_class(value) or kind in purity.FUNCTIONS:
            path = path if "<" in getattr(value, "__qualname__", "") else value.__name__
        entry: Json = {"kind": "function" if callable(value) else "object", "fields": {}}
        entry["name"] = name = self.register(value, path, entry)
        self.add_traits(value, entry)
        for key, field in own_fields(value).items() if self.budget > 0 else ():
            # A class holds descriptors, which give something else when they are read.
            if key in WORDS and not (purity.is_class(value) and hasattr(type(field), "__get__")):
                entry["fields"][key] = self.spell(field, f"{name}.{key}")
        return name

    def add_traits(self, value: Any, entry: Json) -> None:
        kind, name = type(value), entry["name"]
        entry["types"] = [class_name(it) for it in kind.__mro__]
        entry["isPlain"] = not any(hasattr(kind, it) for it in ("__bool__", "__len__"))
        entry["hasEquality"] = kind.__eq__ is not object.__eq__  # type: ignore[comparison-overlap]
        if purity.is_class(value):
            entry.update(isSafe=True, standsFor=class_name(value))
        if callable(value):
            is_logger = isinstance_of(purity.receiver_of(value), getattr(sys.modules.get("logging"), "Logger", Frame))
            entry.update(signature_of(value), looks=purity.only_looks(value), acts=purity.is_test_double(value))
            entry.update({"isLogger": True, "isSafe": True} if is_logger else {})
        if isinstance_of(value, BaseException):
            entry.update(error=self.spell(kind, name), arguments=self.spell(list(value.args), f"{name}.args"))
        elif isinstance_of(value, str):
            entry["value"] = self.spell(str.__str__(value), name)
        elif isinstance_of(value, int):
            entry["value"] = self.spell(int.__int__(value), name)
        elif isinstance_of(value, tuple):
            entry["fields"]["$items"] = self.spell(list(tuple.__iter__(value)), f"{name}.$items")

    def describe(self, handle: Any) -> Json:
        if id(handle) not in self.named:
            self.budget = OBJECTS
            self.add_handle(handle, f"<{type(handle).__name__}>")
        return self.world[self.named[id(handle)][1]]

    def learn(self, handle: Any, key: str, value: Any) -> None:
        entry = self.describe(handle)
        if key not in self.writes.get(entry["name"], ()):
            spelled = {"missing": True} if value is MISSING else self.keep(value, f"{entry['name']}.{key}")
            entry["fields"].setdefault(key, spelled)

    def read(self, handle: Any, key: str) -> Any:
        try:
            value = getattr(handle, key)
        except AttributeError:
            self.learn(handle, key, MISSING)
            raise
        self.learn(handle, key, value)
        return value

    def peek(self, handle: Any, key: str) -> Any:
        return own_fields(handle).get(key, MISSING)

    def store(self, handle: Any, key: str, value: Any) -> None:
        if value is MISSING:
            delattr(handle, key)
        else:
            setattr(handle, key, value)

    def truth(self, value: Any) -> bool:
        is_true = bool(value)
        if self.is_handle(value):
            self.learn(value, "$truth", is_true)
        return is_true

    def is_instance(self, handle: Any, classes: Any) -> bool:
        for kind in classes if isinstance(classes, tuple) else (classes,):
            if purity.is_class(kind) and isinstance(handle, kind):
                self.describe(handle)["types"].append(class_name(kind))
        return isinstance(handle, classes)

    def items(self, handle: Any) -> Iterator[Any]:
        entry, iterator = self.describe(handle), iter(handle)
        name, fields = f"{entry['name']}.$items", {}  # type: tuple[str, Json]
        self.world.setdefault(name, {"kind": "list", "fields": fields})
        entry["fields"].setdefault("$items", {"ref": name})

        def noting() -> Iterator[Any]:
            for index, item in enumerate(iterator):
                if index < ITEMS and not self.has_ended:
                    fields[str(index)] = self.keep(item, f"{entry['name']}[{index}]")
                yield item

        return noting()

    async def settle(self, handle: Any) -> Any:
        if not self.is_handle(handle):
            return await handle
        try:
            value = await handle
        except Exception as error:
            self.learn(handle, "$error", error)
            raise
        self.learn(handle, "$value", value)
        return value

    def call_in(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        return self.perform(None, function, arguments, named)

    def perform(self, call: Json, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        outer, running.open_call = running.open_call, (self, function, call)
        try:
            result = function(*arguments, **named)
        finally:
            running.open_call = outer
        if type(result) in (types.CoroutineType, types.GeneratorType, types.AsyncGeneratorType):
            frame = getattr(result, "cr_frame", None) or getattr(result, "gi_frame", None)
            frame = frame or getattr(result, "ag_frame", None)
            number = frame and own_number(inspect.unwrap(function))
            variables = frame.f_code.co_varnames + frame.f_code.co_cellvars if frame else ()
            if number is not None and f"_bridge_t{number}" in variables:
                waiting[id(frame)] = self
                self.take_in(call, function, number)
        return result

    def take_in(self, call: Json, function: Any, number: int) -> None:
        """A call has turned out to stay in the region, behind a decorator."""
        if call is not None and self.calls and self.calls[-1] is call:
            self.calls.pop()
            call["isInside"] = True
            receiver = purity.receiver_of(function)
            bound = {} if receiver is None else {"on": self.keep(receiver, "self")}
            self.describe(function)["leadsTo"] = {"own": number, **bound}

    def answer(self, call: Json, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        answers = self.world["$answers"]["fields"]
        try:
            result = self.perform(call, function, arguments, named)
        except Exception as error:
            if "isInside" not in call:
                answers[call["key"]] = {"throws": self.keep(error, call["key"])}
                call["answer"] = {"$type": type(error).__name__}
            raise
        if "isInside" not in call and not self.has_ended:
            answers[call["key"]] = self.keep(result, call["key"])
            call["answer"] = self.show(result)
        return result

    def see_scope(self, file: int, variables: dict[str, Any], names: list[str], kind: str = "$scope") -> None:
        fields = self.world.setdefault(f"{kind}{file}", {"fields": {}})["fields"]
        for name in names:
            if name in variables and name not in fields:
                fields[name] = self.keep(variables[name], name)

    def write(self, record: Json) -> None:
        self.has_ended = True
        line = dumps({**record, "test": self.test, "runtime": sys.executable, "world": self.world}) + "\n"
        written[self.function] = written.get(self.function, 0) + len(line)
        try:
            descriptor = open_file(f"{FOLDER}/episodes/{getpid()}", O_WRONLY | O_CREAT | O_APPEND, 0o600)
        except OSError:
            return
        write(descriptor, line.encode())
        close(descriptor)


class Root(Frame):
    def finish(self, episode: Episode, error: BaseException | None, captured: dict[str, Any]) -> None:
        assert isinstance(episode, Recording)
        outcome = episode.failure(error) if error is not None else {"returns": episode.show(self.result, True)}
        episode.write({**episode.report(outcome, captured), "inputs": episode.inputs})


def current_test(frame: Any) -> str:
    test = ENVIRONMENT.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    while frame and not test:
        case: Any = frame.f_locals.get("self") if "self" in frame.f_code.co_varnames else None
        if frame.f_code.co_name.startswith(("test", "run")) and "_testMethodName" in own_fields(case):
            test = case.id()
        frame = frame.f_back
    return test or os.path.basename(sys.argv[0] if sys.argv else "")


def caller(number: int, frame: Any) -> Episode | None:
    """The episode whose own code has called this function."""
    episode: Episode | None = waiting.pop(id(frame), None)
    if episode is None and running.open_call:
        calling, function, call = running.open_call
        if own_number(function) == number or getattr(function, "__name__", None) == frame.f_code.co_name:
            running.open_call, episode = None, calling
            calling.take_in(call, function, number)
    return None if episode is None or episode.has_ended else episode


def enter(number: int, outer: Frame | None = None) -> Frame:
    function, frame = FUNCTIONS[number], sys._getframe(1)
    episode, around = caller(number, frame), outer and outer.live()
    if around and episode in (None, around):
        return Frame(around)
    is_root = episode is None
    if episode is None:
        if not function["isCompared"] or counts.get(None, 0) >= SETTINGS["episodes"]:
            return Frame(None)
        test = current_test(frame)
        counts[test, number] = counts.get((test, number), 0) + 1
        rations = [count for size, count in SETTINGS["rations"] if written.get(number, 0) > size]
        if counts[test, number] > min(rations, default=SETTINGS["episodesOfATest"]):
            return Frame(None)
        counts[None] = counts.get(None, 0) + 1
        episode = Recording(number, test)
        values = {name: frame.f_locals[it] for name, it in zip(function["inputs"], function["parameters"])}
        episode.world["$inputs"] = {"fields": {name: episode.keep(value, name) for name, value in values.items()}}
        episode.inputs = {name: episode.show(value) for name, value in values.items()}
    assert isinstance(episode, Recording)
    if not episode.is_cut:
        episode.see_scope(function["file"], frame.f_locals, function["closure"], "$closure")
        episode.see_scope(function["file"], frame.f_globals, function["variables"])
    return (Root if is_root else Frame)(episode, is_root, tuple(function["assigned"]))


def loaded(file: int) -> None:
    """Records a module's variables, for the functions that no test runs."""
    episode = Recording(-1, "")
    for function in FUNCTIONS.values():
        if function["file"] == file:
            episode.see_scope(file, sys._getframe(1).f_globals, function["variables"])
    episode.write({})
