"""Holds bridge's proofs and rewrites against the real toolchains.

It makes up small programs, and changes them in two ways: carelessly, keeping what `check --behaviour` calls proven;
and by the proposals of `suggest --rewrite --assume`. Both versions of each are run, and must do the same.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from bisect import bisect_right
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate, count
from pathlib import Path

import changes
import languages
from programs import CONSTANT, Generator

# bridge parses a file anew for each rewrite in it, so small files are quicker.
PER_FILE = 3
ASSUMPTIONS = ["--assume", 'on("x")=true', "--assume", 'on("y")=false']
MARKER = re.compile(r"^(?=.*[mM]arkQ\d+Q)", re.MULTILINE)


@dataclass
class Pair:
    rule: str
    old: str
    new: str


def run(command, folder):
    passed_on = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "JAVA_HOME", "GOCACHE"]
    env = {name: os.environ[name] for name in passed_on if name in os.environ}
    env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "XDG_STATE_HOME": str(folder.parent / "state")}
    if command[0] != "go":
        env["XDG_CACHE_HOME"] = str(folder.parent / "cache")
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=1800)


def ask_bridge(options, folder, *arguments):
    done = run([options.bridge, *arguments], folder)
    try:
        return json.loads(done.stdout)
    except ValueError:
        sys.exit(f"bridge {arguments[0]} exited with {done.returncode}: {done.stderr}")


def write_project(folder, language, programs):
    """Returns the text of each file."""
    # In the checkout itself nothing is compared, so bridge only proves.
    files = {"bridge.toml": "in_place = true\n", **language.files}
    for start in range(0, len(programs), PER_FILE):
        files[f"p{start}/{language.path}"] = language.source(programs[start : start + PER_FILE])
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return files


def printed(language, functions, number):
    return language.program(functions).replace("@", f"Q{number}Q")


def proven_pairs(options, folder, language, rng):
    pairs = []
    while len(pairs) < options.batch:
        function, helpers = Generator(rng, language, flags=[]).function(), []
        old = printed(language, [deepcopy(function)], len(pairs) + 1)
        rules = [rule for rule in rng.choices(changes.RULES, k=rng.choice([1, 1, 2])) if rule(rng, function, helpers)]
        new = printed(language, [*helpers, function], len(pairs) + 1)
        if old != new and language.parses(old) and language.parses(new):
            pairs.append(Pair("+".join(rule.__name__ for rule in rules), *rng.sample([old, new], 2)))
    write_project(folder, language, [pair.old for pair in pairs])
    run(
        ["sh", "-c", "git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm old"],
        folder,
    )
    write_project(folder, language, [pair.new for pair in pairs])
    verdicts = {}
    for entry in ask_bridge(options, folder, "check", "--behaviour", "--validate", "true")["behaviour"]:
        for number in re.findall(r"Q(\d+)Q", entry["function"]):
            verdicts[int(number)] = verdicts.get(int(number), True) and entry["proven"]
    return [pair for number, pair in enumerate(pairs, 1) if verdicts.get(number)]


def edited(text, operations):
    for operation in operations:
        text = text.replace(operation["match"], operation["replace"], 1)
    return text


def rewritten_pairs(options, folder, language, rng):
    programs = []
    while len(programs) < options.batch // 2:
        flags = rng.choice([['on("x")', 'on("y")'], [language.name_of(CONSTANT)], ["b"]])
        function, helpers = Generator(rng, language, flags).function(), []
        for rule in rng.choices(changes.CLUTTER, k=3):
            rule(rng, function, helpers)
        program = printed(language, [*helpers, function], len(programs) + 1)
        if language.parses(program):
            programs.append(program)
    files, pairs = write_project(folder, language, programs), []
    for proposal in ask_bridge(options, folder, "suggest", "--json", "--rewrite", *ASSUMPTIONS)["proposals"]:
        operations = proposal["changeSet"]
        is_plain_edit = all(it["kind"] == "replace_once" and it["path"] == operations[0]["path"] for it in operations)
        # Removals of dead code have no `needs`.
        if not is_plain_edit or "needs" not in proposal:
            continue
        text = files[operations[0]["path"]]
        before, after = MARKER.split(text), MARKER.split(edited(text, operations))
        # All programs run on the one prelude, so a change to its signatures cannot be tried.
        if proposal["reason"].endswith("-parameter") and before[0] != after[0]:
            continue
        pairs += [Pair(proposal["reason"], old, new) for old, new in zip(before[1:-1], after[1:-1]) if old != new]
    return pairs


def run_scripts(options, folder, language, programs):
    (folder / "programs.json").write_text(json.dumps(list(programs.items())))
    path = folder / ("main.py" if language.name == "python" else "main.js")
    path.write_text(language.prelude)
    if language.name == "python":
        return run([sys.executable, "-W", "ignore", path], folder)
    return run(["node", path, *([options.typescript] if language.name == "typescript" else [])], folder)


def run_compiled(folder, language, programs):
    """Leaves out the programs that the compiler refuses."""
    for path, text in language.files.items():
        (folder / path).write_text(text)
    head, _, tail = language.prelude.partition("// PROGRAMS\n")
    while True:
        calls = "".join(map(language.call, programs))
        (folder / language.path).write_text(head + "".join(programs.values()) + tail.replace("// CALLS\n", calls))
        built = run(language.build, folder)
        if built.returncode == 0:
            return run(language.run, folder)
        starts = list(accumulate([text.count("\n") for text in programs.values()], initial=head.count("\n") + 1))
        places = {bisect_right(starts, line) - 1 for line in language.failing_lines(built.stdout + built.stderr)}
        refused = [name for place, name in enumerate(programs) if place in places]
        if not refused:
            sys.exit(f"{language.name} does not build: {built.stdout}{built.stderr}"[:4000])
        programs = {name: text for name, text in programs.items() if name not in refused}


def observe(options, folder, language, pairs):
    """Each pair that builds in both versions, with what the two did."""
    programs = {}
    for number, pair in enumerate(pairs):
        for name, text in [(f"Q{2 * number}Q", pair.old), (f"Q{2 * number + 1}Q", pair.new)]:
            programs[name] = re.sub(r"Q\d+Q", name, text)
    if hasattr(language, "build"):
        done = run_compiled(folder, language, programs)
    else:
        done = run_scripts(options, folder, language, programs)
    if done.returncode:
        sys.exit(f"{language.name} exited with {done.returncode}: {done.stderr[-2000:]}")
    seen = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    for number, pair in enumerate(pairs):
        old, new = seen.get(f"Q{2 * number}Q"), seen.get(f"Q{2 * number + 1}Q")
        if old and new:
            yield pair, old, new


def fuzz(options, language):
    """Returns how many rewrites by each rule were run, and those that differ."""
    tried, differing = Counter(), []
    for batch in count():
        if tried.total() >= options.count:
            return tried, differing
        rng = random.Random(f"{options.seed} {language.name} {batch}")
        with tempfile.TemporaryDirectory() as scratch:
            proofs, rewrites, runs = [Path(scratch, name) for name in ("proofs", "rewrites", "runs")]
            runs.mkdir()
            pairs = proven_pairs(options, proofs, language, rng) + rewritten_pairs(options, rewrites, language, rng)
            observed = list(observe(options, runs, language, pairs))
        if not observed:
            sys.exit(f"no rewrite in {language.name} was proven or proposed, and built")
        for pair, old, new in observed:
            tried[pair.rule if "-" in pair.rule else "proofs"] += 1
            if old != new:
                differing.append((pair, old, new))


def main():
    parser = argparse.ArgumentParser(prog="python3 tests/fuzz", description=__doc__)
    parser.add_argument("--bridge", default="target/release/bridge", type=os.path.abspath)
    parser.add_argument("--language", action="append", choices=languages.ALL, help="by default, all")
    parser.add_argument("--count", type=int, default=17_000, help="how many rewrites to run in each language")
    parser.add_argument("--batch", type=int, default=1000, help="how many programs to make at once")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=3, help="how many differences to print for each language")
    parser.add_argument(
        "--typescript", default=".ci/node_modules/typescript", type=os.path.abspath, help="that package"
    )
    options = parser.parse_args()
    total = wrong = 0
    for name in options.language or languages.ALL:
        tried, differing = fuzz(options, languages.ALL[name])
        differing.sort(key=lambda it: len(it[0].old + it[0].new))
        for pair, old, new in differing[: options.show]:
            start = max(0, len(os.path.commonprefix([old, new])) - 60)
            print(f"--- {pair.rule}\n{pair.old}{pair.new}old: {old[start:][:140]}\nnew: {new[start:][:140]}\n")
        rules = dict(Counter(pair.rule for pair, _, _ in differing))
        print(f"{name}: {tried.total()} rewrites {dict(tried)}, {len(differing)} differ {rules or ''}", flush=True)
        total, wrong = total + tried.total(), wrong + len(differing)
    print(f"{wrong} of {total} rewrites differ")
    return 1 if wrong else 0


sys.exit(main())
