"""Which of Python's own functions only compute, which only look at the world, and which values are plain data."""

from __future__ import annotations

import collections
import sys
import types
from typing import Any

SCALARS = (type(None), bool, int, float, str)
CONTAINERS: dict[type, str] = {
    list: "list",
    tuple: "tuple",
    set: "set",
    frozenset: "frozenset",
    dict: "dict",
    collections.deque: "deque",
    collections.OrderedDict: "OrderedDict",
    collections.Counter: "Counter",
    collections.defaultdict: "defaultdict",
}
FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType, types.WrapperDescriptorType)
METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)

PURE_MODULES = frozenset(
    """builtins re json math itertools functools operator collections string textwrap copy base64 binascii hashlib hmac
    decimal fractions datetime zoneinfo pathlib posixpath urllib.parse html typing unicodedata struct shlex fnmatch
    heapq bisect statistics contextlib uuid ipaddress difflib codecs calendar numbers http keyword blake2""".split()
)
# What those modules have that is not pure after all.
ACTING = frozenset(
    """print open input exec eval exit quit breakpoint __import__ read_text read_bytes write_text write_bytes mkdir
    rmdir unlink touch chmod symlink_to hardlink_to rename chdir redirect_stdout redirect_stderr""".split()
)
LOOKING = frozenset(
    """now utcnow today uuid1 uuid4 abspath realpath relpath expanduser expandvars islink ismount lexists exists is_file
    is_dir is_symlink stat lstat iterdir glob rglob resolve absolute cwd home samefile id hash""".split()
)
# Calls that change nothing, so that making them more or less often is no difference.
LOOKING_MODULES = frozenset("genericpath glob random secrets inspect platform time".split())
LOOKING_CALLS = frozenset(
    """os.getenv posix.getcwd posix.getpid posix.listdir posix.stat posix.access posix.fspath posix.urandom os.walk
    logging.getLogger shutil.which tempfile.gettempdir dataclasses.asdict dataclasses.replace""".split()
)


def module_of(value: Any) -> str:
    module = getattr(value, "__module__", None) or getattr(getattr(value, "__objclass__", None), "__module__", "")
    return module.lstrip("_") if isinstance(module, str) else ""


def is_pure_module(module: str) -> bool:
    return module in PURE_MODULES or (module.partition(".")[0] in PURE_MODULES and not module.startswith("http."))


def is_class(value: Any) -> bool:
    # `isinstance` would ask a lazy object for its `__class__`, and so wake it.
    return issubclass(type(value), type)


def is_error_class(value: Any) -> bool:
    return is_class(value) and issubclass(value, BaseException)


def is_standard(value: Any) -> bool:
    return module_of(value).partition(".")[0] in getattr(sys, "stdlib_module_names", PURE_MODULES)


def receiver_of(function: Any) -> Any:
    """The object that a method is bound to, or None."""
    receiver = function.__self__ if type(function) in METHODS else None
    return None if type(receiver) is types.ModuleType else receiver


def is_library_function(value: Any) -> bool:
    """Whether it is a function or a class of a module that only computes, and can be found there by its name."""
    if not (type(value) in FUNCTIONS or is_class(value)) or receiver_of(value) is not None:
        return False
    is_known = is_pure_module(module_of(value)) or (is_error_class(value) and is_standard(value))
    return is_known and "<" not in value.__qualname__


def only_looks(function: Any) -> bool:
    receiver = receiver_of(function)
    if receiver is not None:
        is_environment = type(receiver).__name__ == "_Environ" and function.__name__ in ("get", "copy", "items")
        return is_environment or module_of(type(receiver)) == "random"
    if type(function) not in FUNCTIONS:
        return False
    module, name = module_of(function), function.__name__
    return (module in LOOKING_MODULES and name != "sleep") or f"{module}.{name}" in LOOKING_CALLS


def is_test_double(function: Any) -> bool:
    return module_of(type(function)) in ("unittest.mock", "mock.mock") or module_of(function) == "pretend"
