"""Runs a function again with nothing of its project: a recorded world gives its inputs and answers its calls."""

from __future__ import annotations
import __future__

import base64
import builtins
import collections
import functools
import importlib
import itertools
import json
import os
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

import bridge_purity as purity
from bridge_episode import DROPPED, MISSING, Episode, Json, dumps, isinstance_of
from bridge_frame import Frame
from bridge_stand_in import StandIn, entry_of, is_invented

with open(os.path.join(os.path.dirname(__file__), "settings.json"), encoding="utf-8") as settings_file:
    SETTINGS = json.load(settings_file)
FUNCTIONS = {function["number"]: function for function in SETTINGS["functions"]}
WORDS = frozenset(SETTINGS["words"])
STEPS = 20_000
INVENTED = {"invented": True}


class Inconclusive(BaseException):
    """The run cannot go on, and says nothing about the code."""


@functools.cache
def compiled(number: int) -> types.CodeType:
    source: str = FUNCTIONS[number]["source"]
    flags = __future__.annotations.compiler_flag
    code: types.CodeType
    try:
        code = compile(source, "<replay>", "exec", flags)
    except SyntaxError:
        # Cut out of the function around it, it finds that one's variables among the globals.
        code = compile(source.replace("nonlocal ", "global "), "<replay>", "exec", flags)
    return code


class MadeError(Exception):
    """The base of what stands for a project's own exceptions."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        Exception.__init__(self, *arguments)
        vars(self).update(named)


class Scope(dict):  # type: ignore[type-arg]
    """The globals of one file."""

    def __init__(self, run: Replay, file: int) -> None:
        # A class body looks past the globals' `__missing__`, but not past that of the built-in names.
        super().__init__(__builtins__=self, __import__=run.load, _bridge=run, __name__="replay")
        self.run, self.file = run, file

    def __missing__(self, name: str) -> Any:
        self[name] = self.run.variable(self.file, name)
        return self[name]


class Counted(Frame):
    def hit(self, mark: int) -> None:
        assert isinstance(self.episode, Replay)
        self.episode.steps += 1
        if self.episode.steps > STEPS:
            raise Inconclusive
        super().hit(mark)

    def live(self) -> Episode | None:
        return self.episode

    def finish(self, episode: Episode, error: BaseException | None, captured: dict[str, Any]) -> None:
        assert isinstance(episode, Replay)
        episode.captured = captured


class Replay(Episode):
    def __init__(self, function: int, world: Json, changes: list[Json]) -> None:
        super().__init__(function)
        self.world = world
        self.changes = {(it["object"], it["key"]): it["value"] for it in changes}
        self.built: dict[str, Any] = {}
        self.values: dict[tuple[str, str], Any] = {}
        self.errors: dict[str, type] = {}
        self.scopes: dict[int, Scope] = {}
        # Where it took a value from, which a variation may change.
        self.places: dict[tuple[str, str], Json] = {}
        # What no recording says, each with the number of calls before it.
        self.guesses: dict[str, int] = {}
        self.captured: dict[str, Any] = {}
        self.steps = 0
        self.has_entered = False

    def enter(self, number: int, outer: Frame | None = None) -> Frame:
        is_root, self.has_entered = not self.has_entered, True
        assigned = () if outer else tuple(FUNCTIONS[number]["assigned"])
        scope = sys._getframe(1).f_globals
        scope.update({name: scope[name] for name in assigned})
        return Counted(self, is_root, assigned)

    def guess(self, what: str) -> None:
        self.guesses.setdefault(what, len(self.calls))

    def recorded(self, name: str, key: str) -> Json:
        return self.changes.get((name, key), self.world.get(name, {}).get("fields", {}).get(key, MISSING))

    def field(self, name: str, key: str, path: str, default: Json = INVENTED) -> Any:
        if (name, key) not in self.values:
            spelled = self.recorded(name, key)
            if key not in self.world.get(name, {}).get("fields", {}):
                self.guess(path)
            spelled = default if spelled is MISSING else spelled
            self.places[name, key] = spelled
            self.values[name, key] = self.build(spelled, path)
        return self.values[name, key]

    def build(self, spelled: Json, path: str) -> Any:
        if not isinstance(spelled, dict):
            return spelled
        if "ref" in spelled:
            return self.object(spelled["ref"])
        if "own" in spelled:
            function = self.own(spelled["own"])
            return types.MethodType(function, self.build(spelled["on"], path)) if "on" in spelled else function
        if "library" in spelled:
            module, name = spelled["library"]
            return functools.reduce(getattr, name.split("."), importlib.import_module(module))
        if "error" in spelled:
            return self.error_class(spelled)
        if "native" in spelled:
            return pickle.loads(base64.b64decode(spelled["native"]))
        if "float" in spelled:
            return float(spelled["float"])
        if "items" in spelled:
            items = [self.build(it, f"{path}[{index}]") for index, it in enumerate(spelled["items"])]
            return self.container(path, {"kind": spelled["kind"]}, items)
        if "missing" in spelled or "undefined" in spelled:
            return MISSING
        self.guess(path)
        return self.stand_in({"name": path, "isInvented": True})

    def error_class(self, spelled: Json) -> type:
        name = spelled["error"]
        if name not in self.errors:
            bases = tuple(self.build(it, name) for it in spelled["bases"])
            self.errors[name] = type(name.rpartition(".")[2], bases, {"__init__": MadeError.__init__})
        return self.errors[name]

    def stand_in(self, entry: Json) -> Any:
        if entry["name"] not in self.built:
            if "error" in entry:
                kind = self.build(entry["error"], entry["name"])
                value = kind.__new__(kind)
                value.args = tuple(self.build(entry["arguments"], entry["name"]))
            else:
                value = StandIn(self, entry)
            self.built[entry["name"]] = value
            self.named[id(value)] = (value, entry["name"])
        return self.built[entry["name"]]

    def container(self, name: str, entry: Json, items: list[Any]) -> Any:
        kind = getattr(builtins, entry["kind"], None) or getattr(collections, entry["kind"])
        if issubclass(kind, dict):
            value = kind(self.build(entry.get("factory"), name)) if kind is collections.defaultdict else kind()
            # A Counter's own `update` would count the pairs.
            update = value.update if kind is collections.OrderedDict else functools.partial(dict.update, value)
            update(zip(items[::2], items[1::2]))
        else:
            value = kind(items)
        self.built[name] = value
        if value != () and value != frozenset():
            self.named[id(value)] = (value, name)
            self.contents[id(value)] = items if issubclass(kind, dict) else list(value)
        return value

    def object(self, name: str) -> Any:
        entry = self.world[name]
        if name in self.built:
            return self.built[name]
        if "name" in entry:
            return self.build(entry["leadsTo"], name) if "leadsTo" in entry else self.stand_in(entry)
        items = []
        added = [key for owner, key in self.changes if owner == name and key not in entry["fields"]]
        for index, key in enumerate([*entry["fields"], *added]):
            spelled = self.recorded(name, key)
            if key in WORDS or index < 4:
                self.places.setdefault((name, key), spelled)
            value = self.build(spelled, f"{name}[{key!r}]")
            if value is not MISSING:
                items += [key, value] if entry.get("hasKeys") else [value]
        return self.container(name, entry, items)

    def own(self, number: int) -> Any:
        function = FUNCTIONS.get(number)
        if function is None:
            raise Inconclusive
        if f"$own{number}" not in self.built:
            scope = self.scopes.setdefault(function["file"], Scope(self, function["file"]))
            before = dict(scope)
            exec(compiled(number), scope)
            made = scope.pop(function["owner"] or function["name"])
            scope.update(before)
            if function["owner"]:
                made = next(it for it in vars(made).values() if type(it) is types.FunctionType)
            self.built[f"$own{number}"] = made
        return self.built[f"$own{number}"]

    def find_own(self, name: str, owner: str, file: int) -> Any:
        """A function that no recording shows, as one that only a branch without tests calls."""
        for function in FUNCTIONS.values():
            if (function["name"], function["owner"], function["file"]) == (name, owner, file):
                return function if function["isPlain"] else None
        return None

    def variable(self, file: int, name: str) -> Any:
        for owner in (f"$closure{file}", f"$scope{file}"):
            if self.recorded(owner, name) is not MISSING:
                return self.field(owner, name, name)
        function = self.find_own(name, "", file)
        if function:
            return self.own(function["number"])
        if name == "super":
            return lambda *_: self.stand_in(self.world.get("super()", {"name": "super()", "isInvented": True}))
        if name in SETTINGS["changedVariables"]:
            raise Inconclusive
        return getattr(builtins, name) if hasattr(builtins, name) else self.field(f"$scope{file}", name, name)

    def load(self, module: str, scope: Any = None, _: Any = None, names: Any = (), level: int = 0) -> Any:
        """Answers an `import` inside a function."""
        if level == 0 and purity.is_pure_module(module):
            return builtins.__import__(module, fromlist=names)
        known = {it: self.build({"ref": it} if it in self.world else INVENTED, it) for it in names or [module]}
        return types.SimpleNamespace(**known) if names else known[module]

    def describe(self, handle: Any) -> Json:
        if type(handle) is StandIn:
            return entry_of(handle)
        if id(handle) not in self.named:
            self.named[id(handle)] = (handle, getattr(handle, "__name__", f"<{type(handle).__name__}>"))
        name = self.named[id(handle)][1]
        return self.world.get(name, {"name": name})

    def read(self, handle: Any, key: str) -> Any:
        name = self.describe(handle)["name"]
        root = FUNCTIONS[self.function]
        if key in self.writes.get(name, ()):
            value = self.writes[name][key][1]
        elif (
            self.recorded(name, key) is MISSING
            and name in ("self", "cls")
            and (function := self.find_own(key, root["owner"], root["file"]))
        ):
            value = self.own(function["number"])
            value = types.MethodType(value, handle) if function["parameters"][:1] in (["self"], ["cls"]) else value
        elif type(handle) is not StandIn and self.recorded(name, key) is MISSING and hasattr(handle, key):
            value = getattr(handle, key)
        else:
            value = self.field(name, key, f"{name}.{key}")
        if value is MISSING:
            raise AttributeError(key)
        return value

    def peek(self, handle: Any, key: str) -> Any:
        name = self.describe(handle)["name"]
        return MISSING if self.recorded(name, key) is MISSING else self.field(name, key, f"{name}.{key}")

    def store(self, handle: Any, key: str, value: Any) -> None:
        pass

    def is_instance(self, handle: Any, classes: Any) -> bool:
        entry = self.describe(handle)
        for kind in classes if isinstance(classes, tuple) else (classes,):
            is_real = purity.is_class(kind)
            name = f"{kind.__module__}.{kind.__qualname__}" if is_real else self.describe(kind).get("standsFor")
            if "types" not in entry or name is None:
                label = f"$is {name or self.describe(kind)['name']}"
                if self.field(entry["name"], label, f"{entry['name']}.{label}", False):
                    return True
            elif name in entry["types"] or (is_real and isinstance_of(handle, kind)):
                return True
        return False

    def items(self, handle: Any) -> Iterator[Any]:
        name = self.describe(handle)["name"]
        return iter(self.field(name, "$items", f"{name}.$items", {"kind": "list", "items": [INVENTED, INVENTED]}))

    async def settle(self, handle: Any) -> Any:
        if not self.is_handle(handle):
            return await handle
        name = self.describe(handle)["name"]
        if self.recorded(name, "$error") is not MISSING:
            raise self.exception(self.recorded(name, "$error"), name)
        self.places.setdefault((name, "$error"), {"missing": True})
        return self.field(name, "$value", f"{name}.$value")

    def exception(self, spelled: Json, path: str) -> BaseException:
        if "caught" not in spelled:
            error: BaseException = self.build(spelled, path)
            return error
        file = FUNCTIONS[self.function]["file"]
        kind = eval(spelled["caught"], self.scopes.setdefault(file, Scope(self, file)))
        if not purity.is_error_class(kind):
            raise Inconclusive
        error = type(kind.__name__, (kind,), {"__init__": MadeError.__init__, "__str__": lambda _: "made up"})()
        return error

    def find_answer(self, call: Json) -> str:
        """The key of the answer: that of the same call, or else that of another call of the same function."""
        answers: dict[str, Json] = self.world.get("$answers", {}).get("fields", {})
        key: str = call["key"]
        same = [it for it in answers if it.startswith(key.rpartition("#")[0] + "#")]
        if call["kind"] != "command" and same and all(answers[it] == answers[same[0]] for it in same):
            # A question that got the same answer each time is varied as one.
            return same[0]
        if key in answers or same:
            return key if key in answers else same[-1]
        if call["use"] != DROPPED:
            self.guess(key)
        if call["kind"] == "read":
            # To look again gives the same.
            key = key.rpartition("#")[0] + "#1"
        others = [it for it in answers if it.rpartition("(")[0] == call["callee"]]
        made = sum(it["callee"] == call["callee"] for it in self.calls)
        return others[min(made, len(others)) - 1] if others else key

    def answer(self, call: Json, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if call["callee"] == "gather":
            return gathered(arguments)
        manager, _, method = call["callee"].rpartition(".")
        key = call["key"] = self.find_answer(call)
        if method == "__enter__" and self.recorded("$answers", key) is MISSING:
            # Most context managers give themselves.
            return self.built[manager]
        spelled = self.recorded("$answers", key)
        if spelled is MISSING:
            spelled = None if call["use"] == DROPPED else INVENTED
        self.places.setdefault(("$answers", key), spelled)
        if isinstance(spelled, dict) and "throws" in spelled:
            raise self.exception(spelled["throws"], key)
        return self.build(spelled, key)

    def call_library(self, function: Any, use: int, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        receiver = purity.receiver_of(function)
        has_text_key = len(arguments) > 0 and type(arguments[0]) is str
        if id(receiver) in self.contents and function.__name__ in ("get", "pop") and has_text_key:
            name = self.named[id(receiver)][1]
            if self.world.get(name, {}).get("hasKeys"):
                spelled = self.recorded(name, arguments[0])
                self.places.setdefault((name, arguments[0]), {"missing": True} if spelled is MISSING else spelled)
        if type(receiver) is str and function.__name__ == "join" and len(arguments) == 1:
            arguments = ([str(it) if is_invented(it) else it for it in self.each(arguments[0])],)
        if function is isinstance and not self.is_handle(arguments[0]):
            classes = arguments[1] if isinstance(arguments[1], tuple) else (arguments[1],)
            return isinstance(arguments[0], tuple(it for it in classes if type(it) is not StandIn))
        return super().call_library(function, use, arguments, named)

    def start(self) -> Any:
        function = self.own(self.function)
        code, positional, named = function.__code__, [], {}
        ordinary = code.co_varnames[: code.co_argcount]
        keywords = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
        described = FUNCTIONS[self.function]
        for name, parameter in zip(described["inputs"], described["parameters"]):
            is_rest = parameter not in ordinary + keywords
            is_named_rest = is_rest and code.co_flags & 8 and parameter == described["parameters"][-1]
            empty: Json = {"kind": "dict" if is_named_rest else "tuple", "items": []}
            value = self.field("$inputs", name, name, empty if is_rest else INVENTED)
            if value is MISSING:
                raise Inconclusive
            self.inputs[name] = self.show(value)
            if is_named_rest:
                named.update(value)
            elif is_rest:
                positional.extend(value)
            elif parameter in keywords:
                named[parameter] = value
            else:
                positional.append(value)
        return finished(function(*positional, **named), self)

    def run(self) -> Json:
        try:
            outcome = {"returns": self.show(self.start(), True)}
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            outcome = self.failure(error) if self.has_entered else {"crashes": repr(error)}
        report = self.report(outcome, self.captured)
        places = [{"object": name, "key": key, "value": value} for (name, key), value in self.places.items()]
        return {**report, "inputs": self.inputs, "places": places, "guesses": self.guesses}


async def gathered(awaitables: tuple[Any, ...]) -> list[Any]:
    return [await it for it in awaitables]


def finished(result: Any, run: Replay) -> Any:
    """Runs a coroutine or an iterator to its end."""
    if type(result) is types.CoroutineType:
        try:
            result.send(None)
        except StopIteration as stop:
            return stop.value
        raise Inconclusive
    if type(result) is types.AsyncGeneratorType:

        async def drain() -> None:
            async for _ in result:
                pass

        return finished(drain(), run)
    if hasattr(type(result), "__next__") and not run.is_handle(result):
        items = list(itertools.islice(result, 100))
        run.yielded = run.yielded or [run.show(it) for it in items]
        return None
    return result


def main() -> None:
    seed: Json = {}
    with os.fdopen(3, encoding="utf-8") as requests, os.fdopen(4, "w", encoding="utf-8") as replies:
        for line in requests:
            request = json.loads(line)
            seed = request.get("seed") or seed
            try:
                reply = dumps(Replay(seed["function"], seed["world"], request["changes"]).run())
            except (Inconclusive, Exception):
                reply = "null"
            replies.write(reply + "\n")
            replies.flush()


if __name__ == "__main__":
    main()
