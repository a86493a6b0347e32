"""Fetches the pinned corpus and the peers from their registries."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

PYPI_PEERS = ["big-code-analysis-cli==2.4.0", "lizard==1.26.2", "radon==6.0.1", "ruff==0.17.8"]
NPM_PEERS = ["oxlint@1.99.0"]
CONDA_PEERS = ["tokei=14.0.0", "ripgrep=15.2.0"]
# For each language: the registry, the package, its folder of sources, and their extension.
SOURCES = {
    "python": [("pypi", "django==5.2.1", "django", "py"), ("pypi", "sympy==1.14.0", "sympy", "py")],
    "javascript": [("npm", "webpack@5.99.9", "lib", "js"), ("npm", "three@0.177.0", "src", "js")],
    "typescript": [
        ("npm", "rxjs@7.8.2", "src", "ts"),
        ("npm", "effect@3.16.4", "src", "ts"),
        ("npm", "ra-ui-materialui@5.8.3", "src", "tsx"),
    ],
    "rust": [("crates", name, "src", "rs") for name in ["tokio@=1.45.1", "syn@=2.0.101", "regex-automata@=0.4.9"]],
    "go": [("debian", "golang-1.19-src", f"usr/share/go-1.19/src/{name}", "go") for name in ["net", "go", "crypto"]],
    "java": [("npm", "react-native@0.72.17", "ReactAndroid/src/main/java", "java")],
}


def call(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def unpack(registry: str, package: str, folder: Path, pip: Path) -> Path:
    """Returns the top of the package."""
    if registry == "pypi":
        call(folder, pip, "install", "-q", "--no-deps", "--no-compile", "--target", ".", package)
        return folder
    if registry == "npm":
        call(folder, "npm", "pack", "--silent", package)
        call(folder, "tar", "xzf", next(folder.glob("*.tgz")), "--strip-components=1")
        return folder
    if registry == "crates":
        call(folder, "cargo", "init", "-q", "--name", "corpus", "--vcs", "none")
        call(folder, "cargo", "add", "-q", package)
        call(folder, "cargo", "vendor", "-q")
        return folder / "vendor" / package.split("@")[0]
    call(folder, "apt-get", "download", "-qq", package)
    call(folder, "dpkg", "-x", next(folder.glob("*.deb")), ".")
    return folder


def fetch(home: Path) -> None:
    if (home / "complete").exists():
        return
    shutil.rmtree(home / "src", ignore_errors=True)
    home.mkdir(parents=True, exist_ok=True)
    call(home, "python3", "-m", "venv", "venv")
    call(home, home / "venv/bin/pip", "install", "-q", *PYPI_PEERS)
    call(home, "npm", "install", "--silent", "--prefix", ".", *NPM_PEERS)
    call(home, "micromamba", "create", "-qy", "-p", home / "conda", "-c", "conda-forge", *CONDA_PEERS)
    for language, sources in SOURCES.items():
        for number, (registry, package, inner, extension) in enumerate(sources):
            with tempfile.TemporaryDirectory() as scratch:
                top = unpack(registry, package, Path(scratch), home / "venv/bin/pip") / inner
                for file in top.rglob(f"*.{extension}"):
                    if file.is_file() and "testdata" not in file.parts:
                        copy = home / "src" / language / str(number) / file.relative_to(top)
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(file, copy)
    (home / "complete").touch()
