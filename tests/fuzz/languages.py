"""How each language prints a program, what its programs are made of, and how they are built and run.

A template is the type that it gives (S for a statement), its text, and the types of its operands. What the templates
call is in `fixtures/fuzz`.
"""

import re
import warnings
from collections import Counter
from pathlib import Path

from programs import CONSTANT, MAIN, ends, walk

PRELUDES = Path(__file__).resolve().parents[2] / "fixtures/fuzz"
BASICS = [("I", "0", ""), ("I", "1", ""), ("I", "say({0})", "I"), ("B", "flip()", ""), ("R", "mk(1)", "")]
BASICS += [("R", "mk({0})", "I"), ("I", "{0}.n", "R"), ("S", "say({0})", "I"), ("S", "see({0})", "W")]
COMMON = [("I", "({0} + {1})", "II"), ("I", "fail({0})", "I"), ("B", "({0} < {1})", "II"), ("I", "{0}.m({1})", "RI")]
COMMON += [("S", "{0}.m(1)", "R"), ("S", "flip()", ""), ("S", "see({0})", "O"), ("S", "see({0})", "I")]
REBOUND = [("I", "g", ""), ("I", "show({0})", "I"), ("S", "show({0})", "I"), ("R", "cur", ""), ("I", "cur.m({0})", "I")]
REBOUND += [("S", "g = {0}", "I"), ("S", "cur.v = {0}", "I"), ("S", "{0}.v = {1}", "RI"), ("I", "{0}.v", "R")]


def indented(lines):
    return ["    " + line for line in lines]


class Language:
    """The syntax that the languages with braces share."""

    words = {"and": "&&", "or": "||", "not": "!", "==": "==", "!=": "!=", "true": "true", "false": "false"}
    conditional = "({0} ? {1} : {2})"
    mixes_arms = False
    semicolon = ";"
    head_of_if = "if ({0})"
    attempt = ("try", "catch (e)")
    switch = True
    private = ""
    files = {}

    @property
    def prelude(self):
        return (PRELUDES / self.path).read_text()

    def name_of(self, name):
        return name if name == MAIN else self.private + name

    def source(self, programs):
        """The file that bridge reads. Each program starts with a public function that does nothing."""
        head, _, rest = self.prelude.partition(f"{self.comment} PROGRAMS\n")
        return (
            head
            + "".join(programs)
            + self.marker.replace("@", "Q0Q")
            + "\n"
            + rest.partition(f"{self.comment} DRIVER\n")[0]
        )

    def program(self, functions):
        lines = [self.marker, ""]
        if any(node.text == self.name_of(CONSTANT) for it in functions for _, _, node in walk(it.body)):
            lines += [self.constant, ""]
        for function in functions:
            self.written = {node.text for _, _, node in walk(function.body) if node.kind == "set"}
            lines += [*self.function(function), ""]
        return "\n".join(lines) + "\n"

    def function(self, function):
        return self.braced(self.head(function), function.body)

    def braced(self, head, body):
        return [head + " {", *indented(self.block(body)), "}"]

    def block(self, statements):
        return [line for statement in statements.parts for line in self.statement(statement)]

    def bare(self, node):
        """An expression without its outer brackets."""
        text = self.expression(node)
        return text[1:-1] if node.kind in ("and", "or", "==", "!=", "not", "cond") else text

    def expression(self, node):
        parts = [self.expression(it) for it in node.parts]
        if node.kind == "var":
            return node.text
        if node.kind == "form":
            return node.text.format(*parts)
        if node.kind == "call":
            return f"{self.name_of(node.text)}({', '.join(parts)})"
        if node.kind == "cond":
            return self.conditional.format(*parts)
        if node.kind == "not":
            return f"({self.words['not']}{parts[0]})"
        return f"({f' {self.words[node.kind]} '.join(parts)})" if parts else self.words[node.kind]

    def statement(self, node):
        if node.kind in ("let", "typed"):
            return [self.declaration(node, self.bare(node.parts[0])) + self.semicolon]
        if node.kind == "set":
            return [f"{node.text} = {self.bare(node.parts[0])}{self.semicolon}"]
        if node.kind == "do":
            return (node.text.format(*map(self.expression, node.parts)) + self.semicolon).split("\n")
        if node.kind == "return":
            return [f"return {self.bare(node.parts[0])}{self.semicolon}"]
        if node.kind == "loop":
            return self.braced(self.loop.format(node.text), node.parts[0])
        if node.kind == "try":
            return self.joined(self.braced(self.attempt[0], node.parts[0]), self.braced(self.attempt[1], node.parts[1]))
        if node.kind == "switch":
            return self.cases(self.bare(node.parts[0]), node.parts[1:])
        if node.kind != "if":
            return [node.kind + self.semicolon]
        condition, then, otherwise = node.parts
        lines = self.braced(self.head_of_if.format(self.bare(condition)), then)
        if [it.kind for it in otherwise.parts] == ["if"]:
            return self.chained(lines, self.statement(otherwise.parts[0]))
        return self.joined(lines, self.braced("else", otherwise)) if otherwise.parts else lines

    def joined(self, first, second):
        return [*first[:-1], "} " + second[0], *second[1:]]

    def chained(self, first, second):
        return self.joined(first, ["else " + second[0], *second[1:]])

    def cases(self, value, arms):
        lines = [f"switch ({value}) {{"]
        for label, arm in zip(["case 0:", "case 1:", "default:"], arms):
            falls = label == "case 1:" or ends(arm)
            lines += indented([*self.braced(label, arm), *([] if falls else ["break;"])])
        return [*lines, "}"]

    def parses(self, program):
        """One error would spoil its whole file. Only a strict parser needs this asked."""
        return True

    def failing_lines(self, output):
        """The lines of the program that a compiler refuses."""
        return [int(it) for it in re.findall(self.error, output)]


class Python(Language):
    name, path, comment, private = "python", "main.py", "#", "_"
    words = Language.words | {"and": "and", "or": "or", "not": "not ", "true": "True", "false": "False"}
    conditional = "({1} if {0} else {2})"
    semicolon, head_of_if, attempt = "", "if {0}", ("try", "except ValueError")
    marker, constant, loop = "def mark@():\n    pass", "_K@ = True", "for {0} in range(2)"
    basics = [*BASICS, ("W", "2.5", ""), ("O", "None", ""), ("O", "{0}", "R"), ("B", "({0} is None)", "O")]
    templates = [*COMMON, *REBOUND, ("B", "{0}", "R"), ("B", "{0}", "O"), ("B", "({0} not in [{1}])", "RR")]
    templates += [("S", "see(sorted(locals()))", ""), ("S", "later.append(lambda: {0})", "I"), ("S", "global h", "")]
    templates += [("S", "h = {0}", "I"), ("I", "h", ""), ("S", "yield {0}", "I"), ("S", "a += {0}", "I")]
    templates += [("I", "(a := {0})", "I"), ("S", "see(f'{{{0}}}')", "I"), ("I", "sum([{0} for a in (0, 1)])", "I")]
    templates += [
        ("S", "with cur:\n    say({0})", "I"),
        ("I", "use({0})", "R"),
        ("S", "del r", ""),
        ("I", "{0}[{1}]", "RI"),
    ]
    templates += [("S", "peek('v1')", ""), ("S", "later.append(({0} for _ in (0,)).__next__)", "I")]

    def head(self, function):
        return f"def {self.name_of(function.name)}({', '.join(name for name, _ in function.parameters)})"

    def braced(self, head, body):
        return [head + ":", *indented(self.block(body) or ["pass"])]

    def joined(self, first, second):
        return first + second

    def parses(self, program):
        with warnings.catch_warnings(action="ignore"):
            try:
                compile(program, "program", "exec")
            except SyntaxError:
                return False
        return True

    def chained(self, first, second):
        return [*first, "el" + second[0], *second[1:]]

    def declaration(self, node, value):
        return f"{node.text}{': object' if node.kind == 'typed' else ''} = {value}"

    def cases(self, value, arms):
        cases = [self.braced(f"case {label}", arm) for label, arm in zip("01_", arms)]
        return [f"match {value}:", *indented(sum(cases, []))]


class JavaScript(Language):
    name, path, comment = "javascript", "main.js", "//"
    marker, constant, loop = "exports.mark@ = 0;", "const K@ = true;", "for (const {0} of [0, 1])"
    basics = [*BASICS, ("W", "'2'", ""), ("O", "null", ""), ("O", "undefined", ""), ("O", "{0}", "R")]
    templates = [*COMMON, *REBOUND, ("B", "{0}", "O"), ("B", "({0} === {1})", "OO"), ("B", "({0} !== {1})", "II")]
    templates += [
        ("I", "({0} ? cur.m : say)({1})", "BI"),
        ("I", "(({0} && cur.m) || say)({1})", "BI"),
        ("W", "cur.m", ""),
    ]
    templates += [("W", "(() => 1)", ""), ("S", "{0}(1)", "W"), ("W", "{0}['m']", "R"), ("I", "({0}?.n ?? {1})", "OI")]
    templates += [("S", "later.push(() => {0})", "I"), ("S", "var h = {0}", "I"), ("S", "h = {0}", "I"), ("I", "h", "")]
    templates += [
        ("I", "(a++)", ""),
        ("S", "see(`${{{0}}}`)", "R"),
        ("I", "(+{0} + {1})", "RI"),
        ("S", "see(arguments[0])", ""),
    ]
    templates += [
        ("S", "see({{ [{0}]: {1} }})", "RI"),
        ("S", "see(eval('typeof v1'))", ""),
        ("S", "see({{ a, k: {0} }})", "W"),
    ]
    templates += [("S", "function say() {{ return 7; }}", ""), ("S", "[a, g] = [{0}, a]", "I")]

    def head(self, function):
        return f"function {function.name}({', '.join(name for name, _ in function.parameters)})"

    def function(self, function):
        return super().function(function) + ["exports.F@ = F@;"] * (function.name == MAIN)

    def parses(self, program):
        declared = re.findall(r"\b(let|const|var) (\w+)", program) + [("var", name) for name in "abr"]
        counts = Counter(name for _, name in declared)
        return all(keyword == "var" or counts[name] == 1 for keyword, name in declared)

    def declaration(self, node, value):
        keyword = "var" if node.kind == "typed" else "let" if node.text in self.written else "const"
        return f"{keyword} {node.text} = {value}"


class TypeScript(JavaScript):
    name, path = "typescript", "main.ts"
    prelude = (PRELUDES / JavaScript.path).read_text()
    templates = [
        *JavaScript.templates,
        ("R", "({0} as any)", "R"),
        ("I", "({0}.m as any)({1})", "RI"),
        ("R", "{0}!", "R"),
    ]

    def head(self, function):
        return f"function {function.name}({', '.join(name + ': any' for name, _ in function.parameters)}): any"

    def declaration(self, node, value):
        return super().declaration(node, value).replace(" =", ": any =" if node.kind == "typed" else " =", 1)


class Go(Language):
    name, path, comment = "go", "main.go", "//"
    types = {"I": "int", "B": "bool", "R": "R", "W": "float64", "O": "error"}
    conditional = attempt = None
    semicolon, head_of_if = "", "if {0}"
    marker, constant = "func Mark@() {}", "const k@ = true"
    # The body may set the variable, so another one ends the loop.
    loop = "for {0}, turn := 0, 0; turn < 2; {0}, turn = {0}+1, turn+1"
    files = {"go.mod": "module fuzz\n\ngo 1.19\n"}
    build, run, error = ["go", "build", "-gcflags=-e -N -l", "-o", "main", "."], ["./main"], r"main\.go:(\d+):"
    basics = [*BASICS, ("W", "1", ""), ("W", "2.0", ""), ("O", "none()", ""), ("O", "problem({0})", "I")]
    templates = [*COMMON, *REBOUND, ("W", "({0} / {1})", "WW"), ("B", "({0} != nil)", "O"), ("I", "(1 / {0})", "I")]
    templates += [("S", "later = append(later, func() int {{ return {0} }})", "I"), ("S", "defer say({0})", "I")]
    templates += [("I", "bump(&a)", ""), ("S", "a++", ""), ("I", "list[{0}]", "I"), ("R", "(*pointer)", "")]
    templates += [("I", "two({0}, {1})", "II"), ("S", "list[g%2] = {0}", "I"), ("I", "{0}.get()", "R")]

    def name_of(self, name):
        return name.lower() if name == CONSTANT else name

    def head(self, function):
        parameters = ", ".join(f"{name} {self.types[type]}" for name, type in function.parameters)
        return f"func {function.name}({parameters}) {self.types[function.result]}"

    def function(self, function):
        # Go refuses a variable that nothing reads.
        self.read = {node.text for _, _, node in walk(function.body) if node.kind == "var"}
        return super().function(function)

    def declaration(self, node, value):
        if node.text not in self.read:
            return f"see({value})"
        return (
            f"var {node.text} {self.types[node.type]} = {value}" if node.kind == "typed" else f"{node.text} := {value}"
        )

    def cases(self, value, arms):
        cases = [[label, *indented(self.block(arm))] for label, arm in zip(["case 0:", "case 1:", "default:"], arms)]
        return [f"switch {value} {{", *sum(cases, []), "}"]

    def call(self, name):
        return f'\tcheck("{name}", F{name})\n'


class Java(Language):
    name, path, comment = "java", "Main.java", "//"
    types = {"I": "int", "B": "boolean", "R": "R", "W": "double", "O": "Object"}
    mixes_arms, attempt = True, ("try", "catch (IllegalStateException e)")
    marker, constant = "public static void mark@() {}", "private static final boolean K@ = true;"
    loop = "for (int {0} : new int[] {{0, 1}})"
    build, run = ["javac", "-Xmaxerrs", "99999", "-nowarn", "Main.java"], ["java", "-XX:TieredStopAtLevel=1", "Main"]
    error = r"Main\.java:(\d+): error"
    basics = [*BASICS, ("W", "2.5", ""), ("W", "2L", ""), ("O", "null", ""), ("O", "{0}", "W"), ("O", "{0}", "I")]
    templates = [*COMMON, *REBOUND, ("W", "(5 / {0})", "W"), ("I", "boxed({0})", "I"), ("B", "maybe({0})", "I")]
    templates += [
        ("I", "'a'", ""),
        ("O", "{0}", "R"),
        ("O", '("" + {0} + {1})', "RI"),
        ("I", "(a++)", ""),
        ("O", '"s"', ""),
    ]
    templates += [
        ("I", "list[{0}]", "I"),
        ("S", "list[g % 2] = {0}", "I"),
        ("S", "see({0})", "B"),
        ("I", "(1 / {0})", "I"),
    ]
    templates += [("S", "later.add(() -> {0})", "O"), ("W", "16777217L", ""), ("W", "1f", "")]

    def head(self, function):
        parameters = ", ".join(f"{self.types[type]} {name}" for name, type in function.parameters)
        access = "public" if function.name == MAIN else "private"
        return f"{access} static {self.types[function.result]} {function.name}({parameters})"

    def declaration(self, node, value):
        is_inferred = node.kind == "let" and node.type != "O" and len(node.text + value) % 3 == 0
        return f"{'var' if is_inferred else self.types[node.type]} {node.text} = {value}"

    def call(self, name):
        return f'check("{name}", Main::F{name});\n'


class Rust(Language):
    name, path, comment = "rust", "main.rs", "//"
    types = {"I": "i32", "B": "bool", "R": "R", "W": "u8", "O": "Option<i32>"}
    conditional, head_of_if, attempt = "(if {0} {{ {1} }} else {{ {2} }})", "if {0}", None
    marker, constant, loop = "pub fn mark@() {}", "const K@: bool = true;", "for {0} in 0..2"
    build = ["rustc", "--edition=2021", "--error-format=short", "-Awarnings", "-Aarithmetic_overflow", "main.rs"]
    run, error = ["./main"], r"main\.rs:(\d+):\d+: error"
    basics = [*BASICS, ("W", "200", ""), ("W", "byte()", ""), ("O", "None::<i32>", ""), ("O", "Some({0})", "I")]
    templates = [*COMMON, ("I", "mk({0}).n", "I"), ("I", "shelf(|it| *it)", ""), ("I", "lock().m({0})", "I")]
    templates += [
        ("B", "(lock().n == 1)", ""),
        ("I", "peek(&{0})", "R"),
        ("I", "take({0})", "R"),
        ("I", "{0}.inner", "R"),
    ]
    templates += [
        ("S", 'log(format!("{{}}", {0}))', "I"),
        ("S", "let _ = {0}", "R"),
        ("S", "{0}", "R"),
        ("S", "see({0})", "W"),
    ]
    templates += [
        ("S", "if let Some(x) = lock().some() {{ say(x + {0}); }} else {{ say(9); }}", "I"),
        ("I", "(!{0})", "I"),
    ]
    templates += [
        ("S", "let _c = move || {0}", "I"),
        ("I", "{{ let _k = mk(7); {0} }}", "I"),
        ("S", "let (_p, _q) = ({0}, 1)", "R"),
    ]

    def head(self, function):
        parameters = [
            f"{'mut ' * (name in self.written)}{name}: {self.types[type]}" for name, type in function.parameters
        ]
        visibility = "pub " if function.name == MAIN else ""
        return f"{visibility}fn {function.name}({', '.join(parameters)}) -> {self.types[function.result]}"

    def function(self, function):
        lines = super().function(function)
        # About half of the functions end in an expression.
        if lines[-2].startswith("    return ") and len(lines[-2]) % 2:
            lines[-2] = "    " + lines[-2].removeprefix("    return ").removesuffix(";")
        return lines

    def declaration(self, node, value):
        written = f": {self.types[node.type]}" if node.kind == "typed" else ""
        return f"let {'mut ' * (node.text in self.written)}{node.text}{written} = {value}"

    def cases(self, value, arms):
        cases = [self.braced(f"{label} =>", arm) for label, arm in zip("01_", arms)]
        return [f"match {value} {{", *indented(sum(cases, [])), "}"]

    def call(self, name):
        return f'check("{name}", F{name});\n'


ALL = {it.name: it() for it in (Python, JavaScript, TypeScript, Go, Java, Rust)}
