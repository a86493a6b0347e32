"""Makes Python import from a bridge workspace what an editable install would take from the checkout.

Python runs this at start-up, after the `.pth` files, because its folder is on PYTHONPATH.
"""

from __future__ import annotations

import os
import sys

# This runs in every Python process, so it imports nothing that Python has not loaded already.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECKOUT = os.environ.get("BRIDGE_CHECKOUT", "")
WORKSPACE = os.environ.get("BRIDGE_WORKSPACE", "")


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def moved(path: str) -> str:
    """The workspace's counterpart of a path in the checkout. Installed packages stay where they are."""
    real = os.path.realpath(path)
    if not is_inside(real, CHECKOUT) or is_inside(real, os.path.realpath(sys.prefix)):
        return path
    return WORKSPACE + real[len(CHECKOUT) :]


class Redirected:
    """Wraps the finder of an editable install, which maps names to the checkout's files."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or moved(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, moved(spec.origin)) if os.path.exists(moved(spec.origin)) else None


class NoInstalls:
    """Stops pip from installing into an environment that the checkout uses too."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name != "pip._internal.commands.install":
            return
        import tempfile

        prefix = os.path.realpath(sys.prefix)
        is_scratch = is_inside(prefix, WORKSPACE) or is_inside(prefix, os.path.realpath(tempfile.gettempdir()))
        if is_inside(prefix, CHECKOUT) or not is_scratch:
            sys.exit("bridge: pip may not change this environment from a workspace")


def redirect() -> None:
    sys.path[:] = [moved(entry) if os.path.isabs(entry) else entry for entry in sys.path]
    for index, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec"):
            sys.meta_path[index] = Redirected(finder)
    sys.meta_path.insert(0, NoInstalls)


def run_the_shadowed_module() -> None:
    """This module hides the environment's own `sitecustomize`, if it has one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if CHECKOUT and WORKSPACE:
    redirect()
run_the_shadowed_module()
