"""Runs characterisation cases on one module, and writes a line for each."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import importlib.machinery
import inspect
import io
import itertools
import json
import re
import sys
import types
from collections.abc import Iterator
from pathlib import Path

ITEMS = 1000
DEPTH = 12


def load(target: Path) -> types.ModuleType:
    if target.suffix != ".py":
        module = types.ModuleType("subject")
        sys.modules[module.__name__] = module
        importlib.machinery.SourceFileLoader(module.__name__, str(target)).exec_module(module)
        return module
    parts = [] if target.stem == "__init__" else [target.stem]
    folder = target.parent
    while (folder / "__init__.py").exists():
        parts.insert(0, folder.name)
        folder = folder.parent
    sys.path.insert(0, str(folder))
    module = importlib.import_module(".".join(parts))
    if Path(module.__file__ or "").resolve() != target.resolve():
        sys.exit(f"importing it gives another file: {module.__file__}")
    return module


def show(value: object, depth: int = DEPTH) -> str:
    """Like repr, but it looks inside iterators, and objects that have no repr of their own."""
    kind = type(value).__name__
    if depth == 0:
        return kind
    if isinstance(value, Iterator):
        shown: list[str] = []
        try:
            for item in itertools.islice(value, ITEMS):
                shown.append(show(item, depth - 1))
        except Exception as error:
            shown.append(f"raises {type(error).__name__}")
        return f"iterator({', '.join(shown)})"
    if isinstance(value, dict):
        return f"{kind}({', '.join(f'{show(key, depth - 1)}: {show(item, depth - 1)}' for key, item in value.items())})"
    if isinstance(value, (list, tuple)):
        return f"{kind}({', '.join(show(item, depth - 1) for item in value)})"
    if callable(value) and hasattr(value, "__code__"):
        return "function"
    if type(value).__repr__ is object.__repr__:
        slots = [name for base in type(value).__mro__ for name in getattr(base, "__slots__", ())]
        fields = {**getattr(value, "__dict__", {}), **{name: getattr(value, name, None) for name in slots}}
        return kind + show({name: fields[name] for name in sorted(fields) if not name.startswith("_")}, depth - 1)[4:]
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def run(module: types.ModuleType, setup: str, case: str) -> str:
    names = dict(vars(module))
    printed = io.StringIO()
    exec(setup, names)
    own = [name for name in names if name not in vars(module)]
    try:
        with contextlib.redirect_stdout(printed):
            value = eval(case, names)
            result = show(asyncio.run(value) if inspect.iscoroutine(value) else value)
    except BaseException as error:
        result = f"the exception {type(error).__name__}"
    for name in own:
        if not inspect.ismodule(names[name]):
            result += f"; {name} = {show(names[name])}"
    return result + (f"; printed {printed.getvalue()!r}" if printed.getvalue() else "")


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    module = load(Path(request["target"]))
    lines = [run(module, request["setup"], case).replace("\n", "\\n") + "\n" for case in request["cases"]]
    Path(request["results"]).write_text("".join(lines), encoding="utf-8", errors="backslashreplace")


main()
