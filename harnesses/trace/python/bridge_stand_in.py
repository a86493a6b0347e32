"""Takes the place of an object in a replay. What the recording does not say of it is a guess that may be varied."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from bridge_episode import MISSING, USED, Json, dumps


def entry_of(stand_in: StandIn) -> Json:
    return object.__getattribute__(stand_in, "pair")[1]


def run_of(stand_in: StandIn) -> Any:
    return object.__getattribute__(stand_in, "pair")[0]


def plain(value: Any) -> Any:
    """The string or number that an enum's member is."""
    return entry_of(value).get("value", value) if type(value) is StandIn else value


def is_invented(value: Any) -> bool:
    """One that is added to a string, or joined by one, is taken for a string."""
    return type(value) is StandIn and bool(entry_of(value).get("isInvented"))


def spelled(run: Any, operand: Any) -> str:
    """An object goes by its name, which may be another operator's key. As JSON, each level would double its escapes."""
    shown = run.show(operand)
    return str(shown["$is"]) if type(shown) is dict and list(shown) == ["$is"] else dumps(shown)


def guessed(run: Any, sign: str, left: Any, right: Any, default: Json) -> Any:
    """The result of an operator that no probe has seen. Equal operands give equal results, in both versions."""
    key = f"({spelled(run, left)} {sign} {spelled(run, right)})"
    return run.field("$operators", key, key, default)


def is_less(run: Any, left: Any, right: Any) -> bool:
    left, right = plain(left), plain(right)
    if StandIn not in (type(left), type(right)):
        return bool(left < right)
    return bool(guessed(run, "<", left, right, False))


class StandIn:
    __slots__ = ("pair",)

    def __init__(self, run: Any, entry: Json) -> None:
        object.__setattr__(self, "pair", (run, entry))

    def __getattribute__(self, key: str) -> Any:
        return StandIn if key == "__class__" else run_of(self).read(self, key)

    def __setattr__(self, key: str, value: Any) -> None:
        run_of(self).put(self, key, value)

    def __delattr__(self, key: str) -> None:
        run_of(self).put(self, key, MISSING)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return run_of(self).call(self, USED, arguments, named)

    def __getitem__(self, key: Any) -> Any:
        return run_of(self).operate(self, "__getitem__", "read", key)

    def __iter__(self) -> Iterator[Any]:
        return run_of(self).items(self)  # type: ignore[no-any-return]

    async def __aiter__(self) -> Any:
        for item in self:
            yield item

    def __len__(self) -> int:
        return len(list(run_of(self).items(self)))

    def __bool__(self) -> bool:
        entry = entry_of(self)
        if entry.get("isPlain") or "value" in entry:
            return bool(entry.get("value", True))
        return bool(run_of(self).field(entry["name"], "$truth", f"bool({entry['name']})", True))

    def __hash__(self) -> int:
        entry = entry_of(self)
        return hash(entry.get("value", entry["name"]))

    def __eq__(self, other: object) -> bool:
        left, right = plain(self), plain(other)
        stand_ins = [entry_of(it) for it in (left, right) if type(it) is StandIn]
        if not stand_ins:
            return bool(left == right)
        if left is right or other is None or not any(it.get("hasEquality", True) for it in stand_ins):
            return left is right
        return bool(guessed(run_of(self), "==", left, right, False))

    def __lt__(self, other: Any) -> bool:
        return is_less(run_of(self), self, other)

    def __gt__(self, other: Any) -> bool:
        return is_less(run_of(self), other, self)

    def __le__(self, other: Any) -> bool:
        return not is_less(run_of(self), other, self)

    def __ge__(self, other: Any) -> bool:
        return not is_less(run_of(self), self, other)

    def __contains__(self, item: Any) -> bool:
        return bool(guessed(run_of(self), "has", self, item, False))

    def __repr__(self) -> str:
        return f"<repr of {entry_of(self)['name']}>"

    def __str__(self) -> str:
        return f"<{entry_of(self)['name']}>"

    def __format__(self, form: str) -> str:
        return f"{self!s}{form}"

    def __neg__(self) -> Any:
        return guessed(run_of(self), "-", 0, self, {"invented": True})

    def __invert__(self) -> Any:
        return guessed(run_of(self), "~", None, self, {"invented": True})


def add_operator(name: str) -> None:
    def apply(run: Any, left: Any, right: Any) -> Any:
        left, right = plain(left), plain(right)
        if StandIn not in (type(left), type(right)):
            return getattr(operator, f"__{name}__")(left, right)
        if name == "add" and str in (type(left), type(right)) and any(map(is_invented, (left, right))):
            return f"{left}{right}"
        return guessed(run, name, left, right, {"invented": True})

    setattr(StandIn, f"__{name}__", lambda self, other: apply(run_of(self), self, other))
    setattr(StandIn, f"__r{name}__", lambda self, other: apply(run_of(self), other, self))


for operator_name in "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul".split():
    add_operator(operator_name)
