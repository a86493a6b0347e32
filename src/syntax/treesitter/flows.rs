//! What the expressions of Go and Java give, and where their values go.

use tree_sitter::Node;

use super::select::{select, text_of};
use crate::syntax::surveyor::Surveyor;
use crate::syntax::values::{Holder, Value, Word};

const CALLS: [&str; 6] = [
    "call_expression",
    "method_invocation",
    "object_creation_expression",
    "explicit_constructor_invocation",
    "enum_constant",
    "annotation",
];

/// The methods of `Cart.class` that lead to no member of `Cart`.
const ABOUT_A_CLASS: [&str; 6] =
    ["getResource", "getName", "getSimpleName", "getClassLoader", "getPackage", "getProtection"];

/// What a node's parent has decided about the values in it.
#[derive(Clone, Copy)]
pub enum Direction {
    To(Option<Holder>),
    From(Option<Holder>),
}

pub fn value(node: Node, surveyor: &mut Surveyor) -> Value {
    let part = |field: &str, surveyor: &mut Surveyor| match node.child_by_field_name(field) {
        Some(inner) => value(inner, surveyor),
        None => Value::Unknown,
    };
    match node.kind() {
        "identifier" | "type_identifier" | "field_identifier" | "package_identifier" => {
            surveyor.read(text_of(node, surveyor.text), node.start_byte())
        }
        "this" if surveyor.context.has_this => Value::This,
        "super" if surveyor.context.has_this => Value::Super,
        "selector_expression" | "field_access" => part("field", surveyor),
        "qualified_type" | "scoped_identifier" => part("name", surveyor),
        "call_expression" => part("function", surveyor).called(),
        "method_invocation" => part("name", surveyor).called(),
        "composite_literal" | "object_creation_expression" => part("type", surveyor).called(),
        "unary_expression" if text_of(node, surveyor.text).starts_with('&') => part("operand", surveyor),
        "generic_type" | "expression_list" => node.named_child(0).map_or(Value::Unknown, |it| value(it, surveyor)),
        "scoped_type_identifier" => select(node, "*").pop().map_or(Value::Unknown, |it| value(it, surveyor)),
        "string_literal" | "slice_type" | "map_type" => Value::BuiltIn,
        _ => Value::Unknown,
    }
}

/// How many arguments a call has, or parameters a method. `None` if any number will do.
pub fn arity(list: Node) -> Option<u8> {
    let entries = select(list, "*");
    let is_open = entries.iter().any(|it| matches!(it.kind(), "spread_parameter" | "receiver_parameter"));
    if is_open { None } else { u8::try_from(entries.len()).ok() }
}

/// Sets the context for what is inside `node`, and says where that differs for one of its parts.
pub fn enter<'t>(node: Node<'t>, surveyor: &mut Surveyor) -> Vec<(Node<'t>, Direction)> {
    let field = |name: &str| node.child_by_field_name(name);
    let owner = surveyor.context.owner.map(|index| Holder::Definition(index as u32));
    let mut parts = Vec::new();
    let kind = node.kind();
    match kind {
        "block" | "constructor_body" | "class_body" | "binary_expression" => surveyor.flow_to(None),
        "return_statement" => surveyor.flow_to(surveyor.context.returns),
        "func_literal" | "lambda_expression" => surveyor.context.returns = surveyor.context.sink,
        "function_declaration" | "method_declaration" | "constructor_declaration" => {
            surveyor.flow_to(None);
            surveyor.context.returns = owner;
            for result in ["result", "type"].into_iter().filter_map(field) {
                parts.push((result, Direction::To(owner)));
            }
            if let (Some(list), Some(function)) = (field("parameters"), surveyor.context.owner) {
                parameters(list, function as u32, &mut parts);
            }
        }
        // The type of a parameter says what it may hold. Whoever calls a Java method by reflection makes one.
        "parameter_declaration" | "variadic_parameter_declaration" | "formal_parameter" => {
            let junction = surveyor.junction();
            if let Some(source) = surveyor.context.source {
                surveyor.flow(source, junction);
            }
            surveyor.flow_from(Some(junction));
            parts.extend(field("type").map(|it| (it, Direction::To(Some(junction)))));
            if let ("formal_parameter", Some(method)) = (node.kind(), surveyor.context.returns) {
                surveyor.flow(junction, method);
            }
        }
        "field_declaration" => field_flows(node, surveyor, &mut parts),
        "var_spec" if owner.is_some() => surveyor.flow_to(owner),
        "local_variable_declaration" => {
            let junction = Some(surveyor.junction());
            surveyor.flow_to(junction);
            parts.extend(select(node, "declarator/name").into_iter().map(|it| (it, Direction::From(junction))));
        }
        "short_var_declaration"
        | "assignment_statement"
        | "assignment_expression"
        | "range_clause"
        | "enhanced_for_statement"
        | "send_statement"
        | "keyed_element" => {
            let junction = surveyor.junction();
            // An entry of a map is also part of the map.
            let is_field = || field("key").and_then(|it| it.named_child(0)).is_some_and(|it| it.kind() == "identifier");
            let is_in_map = || {
                node.parent()
                    .and_then(|it| it.parent()?.child_by_field_name("type"))
                    .is_none_or(|it| it.kind() == "map_type")
            };
            if let ("keyed_element", Some(outer)) = (node.kind(), surveyor.context.sink)
                && (!is_field() || is_in_map())
            {
                surveyor.flow(junction, outer);
            }
            // A struct of another package may be a library's, which then has the value.
            if node.kind() == "keyed_element"
                && let Some(owner) = literal_type(node)
            {
                let owner = owner.child_by_field_name("element").unwrap_or(owner);
                let owner = if owner.kind() == "pointer_type" { owner.named_child(0).unwrap_or(owner) } else { owner };
                if owner.kind() == "qualified_type" {
                    let callee = value(owner, surveyor);
                    let argument = surveyor.argument(callee, None, node.start_byte());
                    surveyor.flow(junction, argument);
                }
            }
            surveyor.flow_to(Some(junction));
            let target = ["left", "name", "channel", "key"].into_iter().find_map(field);
            parts.extend(target.map(|it| (it, Direction::From(Some(junction)))));
        }
        "selector_expression" | "field_access" | "method_invocation" => receiver_flows(node, surveyor, &mut parts),
        _ => {}
    }
    if CALLS.contains(&kind)
        && let Some(list) = field("arguments")
    {
        let callee = ["function", "name", "type"].into_iter().find_map(field);
        let callee = callee.map_or(Value::Super, |it| value(it, surveyor));
        for (position, argument) in select(list, "*").into_iter().enumerate() {
            let junction = surveyor.argument(callee, Some(position), argument.start_byte());
            parts.push((argument, Direction::To(Some(junction))));
        }
    }
    parts
}

fn receiver_flows<'t>(node: Node<'t>, surveyor: &Surveyor, parts: &mut Vec<(Node<'t>, Direction)>) {
    let field = |names: [&str; 2]| names.into_iter().find_map(|name| node.child_by_field_name(name));
    let Some((object, member)) = field(["operand", "object"]).zip(field(["field", "name"])) else { return };
    let name = text_of(member, surveyor.text);
    if object.kind() == "class_literal" && ABOUT_A_CLASS.iter().any(|start| name.starts_with(start)) {
        parts.push((object, Direction::To(None)));
    } else if name != "class" {
        parts.push((object, Direction::To(Some(Holder::Receiver(Word::new(name, member.start_byte()))))));
    }
}

/// The type that is written before the braces around a keyed element.
fn literal_type(element: Node) -> Option<Node> {
    let mut around = std::iter::successors(element.parent(), Node::parent).take(6);
    around.find(|it| it.kind() == "composite_literal")?.child_by_field_name("type")
}

fn parameters<'t>(list: Node<'t>, function: u32, parts: &mut Vec<(Node<'t>, Direction)>) {
    let mut position = 0;
    for parameter in select(list, "*") {
        // Go declares several at once, as in `a, b int`.
        let count = select(parameter, "name").len().max(1);
        let is_single = count == 1 && matches!(parameter.kind(), "parameter_declaration" | "formal_parameter");
        let own = if is_single { u8::try_from(position).ok() } else { None };
        parts.push((parameter, Direction::From(Some(Holder::Parameter(function, own)))));
        position += count;
    }
}

/// A Go struct has the methods of what it embeds, and a Java serialiser goes on through an object's fields.
fn field_flows<'t>(node: Node<'t>, surveyor: &mut Surveyor, parts: &mut Vec<(Node<'t>, Direction)>) {
    let Some(index) = surveyor.context.owner else { return };
    let own = Holder::Definition(index as u32);
    parts.extend(select(node, "*").into_iter().map(|it| (it, Direction::To(Some(own)))));
    if node.child_by_field_name("declarator").is_some()
        && surveyor.definitions[index].is_instance_field
        && let Some(class) = surveyor.definitions[index].owner
    {
        surveyor.flow(own, Holder::Definition(class as u32));
    }
}
