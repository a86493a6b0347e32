"""What the probes in one running function call. Each hands its value on unchanged."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from bridge_episode import CALLS, MISSING, Episode


class Access:
    """Stands before one dot or one pair of brackets."""

    __slots__ = ("pair",)

    def __init__(self, episode: Episode, target: Any) -> None:
        object.__setattr__(self, "pair", (episode, target))

    def __getattribute__(self, key: str) -> Any:
        episode, target = object.__getattribute__(self, "pair")
        return episode.get(target, key)

    def __setattr__(self, key: str, value: Any) -> None:
        episode, target = object.__getattribute__(self, "pair")
        episode.put(target, key, value)

    def __delattr__(self, key: str) -> None:
        episode, target = object.__getattribute__(self, "pair")
        episode.put(target, key, MISSING)

    def __getitem__(self, key: Any) -> Any:
        episode, target = object.__getattribute__(self, "pair")
        return episode.operate(target, "__getitem__", "read", key)

    def __setitem__(self, key: Any, value: Any) -> None:
        episode, target = object.__getattribute__(self, "pair")
        episode.operate(target, "__setitem__", "command", key, value)

    def __delitem__(self, key: Any) -> None:
        episode, target = object.__getattribute__(self, "pair")
        episode.operate(target, "__delitem__", "command", key)


class Context:
    """Stands after `with`."""

    def __init__(self, episode: Episode, manager: Any) -> None:
        self.episode, self.manager = episode, manager

    def __enter__(self) -> Any:
        return self.episode.operate(self.manager, "__enter__", "read")

    def __exit__(self, *error: Any) -> Any:
        return self.episode.operate(self.manager, "__exit__", "command", *error)

    async def __aenter__(self) -> Any:
        return await self.episode.settle(self.episode.operate(self.manager, "__aenter__", "read"))

    async def __aexit__(self, *error: Any) -> Any:
        closing = self.episode.operate(self.manager, "__aexit__", "command", *error)
        return None if closing is None else await self.episode.settle(closing)


class Relay:
    """Stands after `yield from`."""

    def __init__(self, frame: Frame, inner: Iterator[Any]) -> None:
        self.frame, self.inner = frame, inner

    def __iter__(self) -> Relay:
        return self

    def __next__(self) -> Any:
        return self.frame.yields(next(self.inner))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)


class Frame:
    def __init__(self, episode: Episode | None, is_root: bool = False, assigned: tuple[str, ...] = ()) -> None:
        self.episode, self.is_root = episode, is_root
        self.result: Any = None
        # The variables outside the function that it assigns, each with its value at the start.
        self.assigned = {name: variable(sys._getframe(2), name) for name in assigned}

    def live(self) -> Episode | None:
        episode = self.episode
        return None if episode is None or episode.has_ended or episode.is_cut else episode

    def finish(self, episode: Episode, error: BaseException | None, captured: dict[str, Any]) -> None:
        """Is called when the function ends that began the episode."""

    def __enter__(self) -> Frame:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        episode = self.episode
        if episode is None or episode.has_ended:
            return
        running = sys._getframe(1)
        for name, before in self.assigned.items():
            writes = episode.writes.setdefault("", {})
            writes[name] = (writes.get(name, (before,))[0], variable(running, name))
        if self.is_root:
            cells = [name for name in running.f_code.co_cellvars if not name.startswith("_bridge")]
            captured = {name: value for name, value in running.f_locals.items() if name in cells}
            has_failed = error is not None and kind is not GeneratorExit
            self.finish(episode, error if has_failed else None, captured)

    def hit(self, mark: int) -> None:
        episode = self.live()
        if episode:
            episode.marks.add(mark)

    def test(self, mark: int, value: Any) -> Any:
        episode = self.live()
        if episode:
            episode.marks.add(mark + episode.truth(value))
        return value

    def on(self, target: Any) -> Any:
        episode = self.live()
        return Access(episode, target) if episode and episode.is_handle(target) else target

    def function(self, function: Any, use: int) -> Any:
        episode = self.live()
        if episode is None:
            return function
        return lambda *arguments, **named: episode.call(function, use, arguments, named)

    def each(self, iterable: Any) -> Any:
        episode = self.live()
        return episode.each(iterable) if episode else iterable

    def context(self, manager: Any) -> Any:
        episode = self.live()
        return Context(episode, manager) if episode and episode.is_handle(manager) else manager

    def wait(self, awaitable: Any) -> Any:
        episode = self.live()
        return episode.wait(awaitable) if episode else awaitable

    def returns(self, value: Any) -> Any:
        self.result = value
        return value

    def yields(self, value: Any) -> Any:
        episode = self.live()
        if episode and self.is_root and len(episode.yielded) < CALLS:
            episode.yielded.append(episode.show(value))
        return value

    def relays(self, iterable: Any) -> Any:
        return Relay(self, iter(self.each(iterable))) if self.live() else iterable


def variable(running: Any, name: str) -> Any:
    return running.f_locals.get(name, running.f_globals.get(name, MISSING))
