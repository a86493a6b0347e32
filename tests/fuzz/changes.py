"""Refactorings as a careless person makes them: each is often right, and none checks whether it is.

A rule changes the function in place, and returns a false value if it finds nothing to do. A new helper goes into
`helpers`.
"""

from copy import deepcopy

from programs import HELPER, Function, Node, block, ends, variable, walk

OPPOSITES = {"==": "!=", "!=": "=="}
SIMPLE = ("let", "typed", "set", "do", "return")


def pick(rng, function, fits):
    found = [it for it in walk(function.body) if fits(it[2])]
    return rng.choice(found) if found else (None, None, None)


def is_statement(node):
    return node.kind in (*SIMPLE, "if", "loop", "try", "switch")


def is_expression(node):
    return node.type and node.kind not in SIMPLE


def pick_operand(rng, function, fits):
    """A statement's block and its place there, with an expression in it, and that one's parent and place."""
    found = []
    for outer, at, statement in walk(function.body):
        if is_statement(statement) and statement.parts and is_expression(statement.parts[0]):
            for place, part in enumerate(statement.parts):
                if is_expression(part):
                    inside = [(statement, place, part), *walk(part)]
                    found += [(outer, at, *it) for it in inside if fits(it[2])]
    return rng.choice(found) if found else (None,) * 5


def negated(rng, condition):
    if condition.kind == "not":
        return condition.parts[0]
    if condition.kind in OPPOSITES and rng.random() < 0.7:
        return Node(OPPOSITES[condition.kind], condition.parts, type="B")
    if condition.kind in ("and", "or") and rng.random() < 0.7:
        return Node("or" if condition.kind == "and" else "and", [negated(rng, it) for it in condition.parts], type="B")
    return Node("not", [condition], type="B")


def inline_variable(rng, function, helpers):
    outer, at, declaration = pick(rng, function, lambda it: it.kind in ("let", "typed"))
    if not outer:
        return False
    del outer.parts[at]
    for parent, place, node in list(walk(block(*outer.parts[at:]))):
        if node.kind == "var" and node.text == declaration.text:
            parent.parts[place] = deepcopy(declaration.parts[0])
    return True


def extract_variable(rng, function, helpers):
    outer, at, parent, place, value = pick_operand(rng, function, lambda it: True)
    if not outer:
        return False
    name = f"t{rng.randint(0, 999)}"
    parent.parts[place] = variable(name, value.type)
    outer.parts.insert(at, Node(rng.choice(["let", "typed"]), [value], name, value.type))
    return True


def lift_conditional(rng, function, helpers):
    outer, at, parent, place, choice = pick_operand(rng, function, lambda it: it.kind == "cond")
    if not outer or outer.parts[at].kind in ("let", "typed"):
        return False
    arms = []
    for arm in choice.parts[1:]:
        parent.parts[place] = arm
        arms.append(block(deepcopy(outer.parts[at])))
    outer.parts[at] = Node("if", [choice.parts[0], *arms])
    return True


def flip_branches(rng, function, helpers):
    _, _, choice = pick(rng, function, lambda it: it.kind in ("if", "cond"))
    if choice:
        choice.parts = [negated(rng, choice.parts[0]), choice.parts[2], choice.parts[1]]
    return choice


def respell_condition(rng, function, helpers):
    parent, place, condition = pick(rng, function, lambda it: it.kind in ("and", "or", "not", "==", "!="))
    if parent:
        parent.parts[place] = Node("not", [negated(rng, condition)], type="B")
    return parent


def drop_else(rng, function, helpers):
    outer, at, choice = pick(rng, function, lambda it: it.kind == "if" and ends(it.parts[1]) and it.parts[2].parts)
    if outer:
        outer.parts[at + 1 : at + 1] = choice.parts[2].parts
        choice.parts[2] = block()
    return outer


def pull_in_rest(rng, function, helpers):
    outer, at, choice = pick(rng, function, lambda it: it.kind in ("if", "try"))
    if not outer or len(outer.parts) == at + 1:
        return False
    for arm in choice.parts[-2:]:
        if not ends(arm):
            arm.parts += deepcopy(outer.parts[at + 1 :])
    del outer.parts[at + 1 :]
    return True


def split_condition(rng, function, helpers):
    _, _, choice = pick(rng, function, lambda it: it.kind == "if" and it.parts[0].kind in ("and", "or"))
    if not choice:
        return False
    condition, then, otherwise = choice.parts
    inner = block(Node("if", [condition.parts[1], deepcopy(then), deepcopy(otherwise)]))
    choice.parts = [condition.parts[0], *([inner, otherwise] if condition.kind == "and" else [then, inner])]
    return True


def switch_to_ifs(rng, function, helpers):
    outer, at, switch = pick(rng, function, lambda it: it.kind == "switch")
    if not outer:
        return False
    value, zero, one, default = switch.parts
    tests = [Node("==", [deepcopy(value), Node("form", text=it, type="I")], type="B") for it in "01"]
    outer.parts[at] = Node("if", [tests[0], zero, block(Node("if", [tests[1], one, default]))])
    return True


def repeat_under_condition(rng, function, helpers):
    _, _, condition = pick(rng, function, lambda it: is_expression(it) and it.type == "B")
    outer, at, statement = pick(rng, function, lambda it: it.kind in ("set", "do", "return", "if"))
    if not condition or not outer:
        return False
    other = block(deepcopy(statement)) if rng.random() < 0.6 else block()
    outer.parts[at] = Node("if", [deepcopy(condition), block(statement), other])
    return True


def add_dead_code(rng, function, helpers):
    _, _, statement = pick(rng, function, is_statement)
    outer, at, _ = pick(rng, function, is_statement)
    outer.parts.insert(at, Node("if", [Node("false", type="B"), block(deepcopy(statement)), block()]))
    return True


def rename(rng, function, helpers):
    _, _, declaration = pick(rng, function, lambda it: it.kind in ("let", "typed", "loop"))
    old, new = declaration and declaration.text, rng.choice(["v1", "v2", "w", "w"])
    for _, _, node in walk(function.body):
        if node.text == old and node.kind in ("var", "let", "typed", "set", "loop"):
            node.text = new
    return declaration


def swap_statements(rng, function, helpers):
    outer, at, _ = pick(rng, function, is_statement)
    if at and outer.parts[at].kind != "return":
        outer.parts[at - 1], outer.parts[at] = outer.parts[at], outer.parts[at - 1]
    return at


def move_into_block(rng, function, helpers):
    outer, at, statement = pick(rng, function, lambda it: it.kind in ("loop", "try", "if"))
    if at:
        statement.parts[statement.kind == "if"].parts.insert(0, outer.parts.pop(at - 1))
    return at


def change_declaration(rng, function, helpers):
    _, _, declaration = pick(rng, function, lambda it: it.kind in ("let", "typed", "set"))
    if not declaration:
        return False
    declaration.type = declaration.type or declaration.parts[0].type
    declaration.kind = rng.choice([it for it in ("let", "typed", "set") if it != declaration.kind])
    return True


def call_of(function, code, result, helpers):
    """A call of a new helper, whose parameters are the variables that `code` reads."""
    declared = {node.text for _, _, node in walk(code) if node.kind in ("let", "typed", "loop")}
    free = {node.text: node.type for _, _, node in walk(code) if node.kind == "var" and node.text not in declared}
    helpers.append(Function(HELPER, list(free.items()), result, code))
    return Node("call", [variable(*it) for it in free.items()], HELPER, result)


def extract_expression(rng, function, helpers):
    _, _, parent, place, value = pick_operand(rng, function, lambda it: it.kind != "var")
    if not parent or helpers:
        return False
    arguments = []
    if value.parts and rng.random() < 0.5:
        at = rng.randrange(len(value.parts))
        arguments.append(value.parts[at])
        value.parts[at] = variable("p", arguments[0].type)
    call = call_of(function, block(Node("return", [value])), value.type, helpers)
    call.parts = [arguments[0] if it.text == "p" else it for it in call.parts]
    parent.parts[place] = call
    return True


def extract_statements(rng, function, helpers):
    outer, at, _ = pick(rng, function, is_statement)
    code = block(*outer.parts[at:])
    if helpers or any(it.kind in ("break", "continue") for _, _, it in walk(code)):
        return False
    if ends(code):
        outer.parts[at:] = [Node("return", [call_of(function, code, "I", helpers)])]
    else:
        code.parts.append(Node("return", [Node("form", text="0", type="I")]))
        outer.parts[at:] = [Node("do", [call_of(function, code, "I", helpers)], "{0}")]
    return True


def add_constant_parameter(rng, function, helpers):
    calls = [it for _, _, it in walk(function.body) if it.kind == "call"]
    parent, place, _ = pick(rng, helpers[0], lambda it: is_expression(it) and it.type == "B") if calls else (0, 0, 0)
    if not parent:
        return False
    parent.parts[place] = variable("q", "B")
    helpers[0].parameters = [*helpers[0].parameters, ("q", "B")]
    value = rng.choice(["true", "false"])
    for call in calls:
        call.parts.append(Node(value, type="B"))
    return True


RULES = [
    *[inline_variable, extract_variable, lift_conditional, extract_expression] * 3,
    *[flip_branches, respell_condition, drop_else, pull_in_rest, split_condition, switch_to_ifs],
    *[repeat_under_condition, add_dead_code, rename, swap_statements, move_into_block, change_declaration],
    extract_statements,
]
# These leave what bridge's own rewrites look for.
CLUTTER = [repeat_under_condition, split_condition, extract_expression, extract_statements, add_constant_parameter]
