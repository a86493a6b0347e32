"""Random small functions, as trees that every language can print.

A type is a letter: I for an integer, B for a boolean, W for a number of another width, O for a value that is boxed or
may be absent, and R for an object with effects: a finaliser, a getter, and operators of its own.
"""

from dataclasses import dataclass, field


@dataclass
class Node:
    """An expression, a statement or a block. Only expressions have a type."""

    kind: str
    parts: list = field(default_factory=list)
    text: str = ""
    type: str = ""


@dataclass
class Function:
    name: str
    parameters: list
    result: str
    body: Node


# A program's number stands in place of the @ in its names.
MAIN, HELPER, CONSTANT = "F@", "h@", "K@"
PARAMETERS = [("a", "I"), ("b", "B"), ("r", "R")]


def block(*statements):
    return Node("block", list(statements))


def variable(name, type):
    return Node("var", text=name, type=type)


def walk(node):
    """Each node below `node`, with its parent and its place there."""
    for place, part in enumerate(node.parts):
        yield node, place, part
        yield from walk(part)


class Generator:
    def __init__(self, rng, language, flags):
        self.rng, self.language, self.flags = rng, language, flags
        self.count = 0
        # Each program keeps to a few templates, so that they meet each other.
        self.templates = rng.sample(language.templates, 7) + language.basics

    def function(self):
        scope = dict(PARAMETERS)
        body = self.statements(scope, depth=3 if self.flags else 2, in_loop=False)
        if not ends(body):
            body.parts.append(Node("return", [self.expression("I", scope, 2)]))
        return Function(MAIN, PARAMETERS, "I", body)

    def expression(self, type, scope, depth):
        rng = self.rng
        names = [name for name, its in scope.items() if its == type]
        if type == "B" and self.flags and rng.random() < 0.35:
            return Node("form", text=rng.choice(self.flags), type="B")
        if names and rng.random() < (0.35 if depth else 0.8):
            return variable(names[-1] if rng.random() < 0.6 else rng.choice(names), type)
        if depth and rng.random() < 0.15 and self.language.conditional:
            other = rng.choice("IW") if type == "W" and self.language.mixes_arms else type
            arms = rng.sample([type, other], 2)
            return Node("cond", [self.expression(it, scope, depth - 1) for it in ["B", *arms]], type=type)
        if depth and type == "B" and rng.random() < 0.55:
            kind = rng.choice(["and", "or", "not", "==", "==", "!="])
            operands = {"and": "BB", "or": "BB", "not": "B"}.get(kind) or rng.choice(["II", "II", "RR", "OO"])
            return Node(kind, [self.expression(it, scope, depth - 1) for it in operands], type="B")
        fitting = [it for it in self.templates if it[0] == type and (depth or not it[2])]
        _, text, operands = rng.choice(fitting)
        return Node("form", [self.expression(it, scope, depth - 1) for it in operands], text, type)

    def statements(self, scope, depth, in_loop):
        made = block()
        for _ in range(self.rng.randint(1, 3)):
            made.parts.append(self.statement(scope, depth, in_loop))
            if ends(made):
                break
        return made

    def statement(self, scope, depth, in_loop):
        rng = self.rng
        kinds = ["let"] * 4 + ["effect"] * 4 + ["set", "return"] + ["break", "continue"] * in_loop
        kind = rng.choice(kinds + (["if"] * 6 + ["loop", "try", "switch"] if depth else []))

        def inner(scope=scope, in_loop=in_loop):
            return self.statements(dict(scope), depth - 1, in_loop)

        if kind == "let":
            type = rng.choice("IIBRRWO")
            value = self.expression("I" if type == "W" and self.language.mixes_arms else type, scope, 2)
            self.count += 1
            name = f"v{rng.randint(1, self.count) if rng.random() < 0.1 else self.count}"
            scope.pop(name, None)
            scope[name] = type
            return Node(rng.choice(["let", "let", "typed"]), [value], name, type)
        if kind == "set":
            name = rng.choice(list(scope))
            return Node("set", [self.expression(scope[name], scope, 2)], name)
        if kind == "effect":
            _, text, operands = rng.choice([it for it in self.templates if it[0] == "S"])
            return Node("do", [self.expression(it, scope, 2) for it in operands], text)
        if kind == "return":
            return Node("return", [self.expression("I", scope, 2)])
        if kind == "loop":
            self.count += 1
            name = f"v{self.count}"
            return Node("loop", [inner(scope | {name: "I"}, True)], name)
        if kind == "try" and self.language.attempt:
            return Node("try", [inner(), inner()])
        if kind == "switch" and self.language.switch:
            return Node("switch", [self.expression("I", scope, 1), inner(), inner(), inner()])
        if kind in ("break", "continue"):
            return Node(kind)
        return Node("if", [self.expression("B", scope, 2), inner(), inner() if rng.random() < 0.6 else block()])


def ends(statements):
    """Whether control never comes out at the end of a block."""
    last = statements.parts[-1] if statements.parts else block()
    if last.kind == "if":
        return all(ends(arm) for arm in last.parts[1:])
    return last.kind in ("return", "break", "continue")
