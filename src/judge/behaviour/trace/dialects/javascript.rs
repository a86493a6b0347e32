//! In JavaScript and TypeScript a `try` goes around the body, and a proxy before each dot and each call. The runner's own
//! transform comes after that.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::variables::Variables;
use super::{Dialect, Installation, Use, frame_name, is_await};
use crate::base::exec::quote;
use crate::judge::behaviour::harness::FileEdit;
use crate::judge::behaviour::trace::probing::{Prober, Probing};
use crate::judge::behaviour::trace::region::Subject;
use crate::project::packages::Project;
use crate::syntax::tree::{Kind, Node, Role};

const TOOLS: [(&str, &str); 8] = [
    ("boot.cjs", include_str!("../../../../../harnesses/trace/javascript/boot.cjs")),
    ("episode.cjs", include_str!("../../../../../harnesses/trace/javascript/episode.cjs")),
    ("frame.cjs", include_str!("../../../../../harnesses/trace/javascript/frame.cjs")),
    ("loader.cjs", include_str!("../../../../../harnesses/javascript/loader.cjs")),
    ("purity.cjs", include_str!("../../../../../harnesses/trace/javascript/purity.cjs")),
    ("replay.cjs", include_str!("../../../../../harnesses/trace/javascript/replay.cjs")),
    ("stand_in.cjs", include_str!("../../../../../harnesses/trace/javascript/stand_in.cjs")),
    ("trace.cjs", include_str!("../../../../../harnesses/trace/javascript/trace.cjs")),
];
/// A hoisted function, so that no line moves. It has to work in modules of both kinds, and under a runner's own `require`.
const FOOTER: &str = r#"
function _bridge{file}() { const all = Function("return globalThis")(); if (!all._bridgeTracer) {
const node = Function("return process")(), module = {};
const builtIn = (name) => node.getBuiltinModule ? node.getBuiltinModule(name) : require(name);
Function("module", builtIn("fs").readFileSync({folder} + "/boot.cjs", "utf8"))(module);
all._bridgeTracer = module.exports(builtIn, {folder}, node); } return all._bridgeTracer; }
_bridge{file}().loaded({file}, {variables});
"#;
/// Names that are no variables.
const KEYWORDS: [&str; 6] = ["arguments", "undefined", "NaN", "Infinity", "eval", "this"];
/// What a compiler or the language must see as it is written.
const UNWRAPPED: [&str; 5] = ["super", "require", "eval", "import.meta", "new.target"];

pub struct JavaScript;

fn frame(subject: &Subject) -> String {
    format!("_{}", frame_name(subject.number))
}

/// An object with a function for each name, which reads it only when it is asked to.
fn getters<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let getter = |name: &str| format!("\"{name}\":()=>{}{name}", if name.starts_with('#') { "this." } else { "" });
    format!("{{{}}}", names.into_iter().filter(|it| !KEYWORDS.contains(it)).map(getter).collect::<Vec<_>>().join(","))
}

/// With the private members of `this`, which no proxy can reach.
fn variables<'s>(subject: &Subject<'s>) -> Variables<'s> {
    let mut variables = Variables::of(subject);
    for node in subject.body.descendants().filter(|it| private_object(*it).is_some_and(|it| it.text() == "this")) {
        let Some(name) = node.children().last().map(Node::text) else { continue };
        variables.of_closure.insert(name);
        if node.role() != Role::Callee {
            variables.assigned.insert(name);
        }
    }
    variables.assigned.retain(|it| !KEYWORDS.contains(it));
    variables
}

/// `a` of `a.#b`.
fn private_object(node: Node) -> Option<Node> {
    let is_private =
        node.kind() == Kind::Other && node.has_token(".") && node.children().last()?.text().starts_with('#');
    if is_private { node.children().next() } else { None }
}

fn is_optional(node: Node) -> bool {
    node.kind() == Kind::Other && node.has_token("?.")
}

fn is_optional_call(node: Node) -> bool {
    is_optional(node) && node.has_token("(")
}

/// What stands before the dot or the brackets of a member.
fn object_of(node: Node) -> Option<Node> {
    match node.kind() {
        Kind::Member | Kind::Index => node.get(Role::Object),
        _ if is_optional(node) && !is_optional_call(node) && !node.children().last()?.text().starts_with('#') => {
            node.children().next()
        }
        _ => None,
    }
}

/// Whether a call can go around it. One around `a?.b` would end the chain that `a?.b.c` skips.
fn can_wrap(node: Node) -> bool {
    let inner = |it: &Node<'_>| match it.kind() {
        Kind::Member | Kind::Index | Kind::Call | Kind::Other => true,
        kind => kind == Kind::Parenthesized && !it.text().starts_with('('),
    };
    let mut spine = std::iter::successors(Some(node), |it| it.children().next().filter(|_| inner(it)));
    !UNWRAPPED.contains(&node.text()) && !spine.any(is_optional)
}

fn is_called(node: Node) -> bool {
    let Some(parent) = node.parent() else { return false };
    let is_tag = parent.kind() == Kind::Other
        && parent.children().last().is_some_and(|it| it != node && it.text().starts_with('`'));
    let is_first = parent.children().next() == Some(node);
    (parent.kind() == Kind::Call && node.role() == Role::Callee)
        || (is_first
            && (is_optional_call(parent)
                || (is_tag && parent.children().count() <= 3 && parent.own_tokens().is_empty())))
}

fn has_word(node: Node, word: &str) -> bool {
    node.words().any(|it| it == word)
}

/// The arguments, as an expression. An arrow function has only its parameters to tell them by.
fn arguments(function: Node) -> String {
    let parameters: Vec<_> = function.all(Role::Parameter).collect();
    let takes_all = parameters.iter().any(|it| it.kind() == Kind::Spread) || has_word(function, "arguments");
    if function.kind() == Kind::Function {
        return if takes_all {
            "arguments".to_owned()
        } else {
            format!("[].slice.call(arguments,0,{})", parameters.len())
        };
    }
    let first_name =
        |node: Node<'_>| node.descendants().find(|it| it.kind() == Kind::Name).map_or("void 0", Node::text).to_owned();
    let spell = |parameter: &Node| match parameter.get(Role::Name) {
        None => format!("...{}", first_name(*parameter)),
        Some(pattern) if pattern.text().starts_with('{') => {
            let field = |property: Node| match property.children().last() {
                Some(_) if property.text().starts_with("...") => Some(format!("...{}", first_name(property))),
                Some(value)
                    if !value.text().starts_with(['{', '[']) && property.text().starts_with(char::is_alphabetic) =>
                {
                    Some(format!("{}:{}", first_name(property), first_name(value)))
                }
                _ => None,
            };
            format!("{{{}}}", pattern.children().filter_map(field).collect::<Vec<_>>().join(","))
        }
        Some(pattern) if pattern.kind() == Kind::Name => pattern.text().to_owned(),
        Some(pattern) => format!(
            "[{}]",
            pattern.children().filter(|it| it.kind() == Kind::Name).map(Node::text).collect::<Vec<_>>().join(",")
        ),
    };
    format!("[{}]", parameters.iter().map(spell).collect::<Vec<_>>().join(","))
}

/// The words before its parameters, which for a method are its parent's.
fn has_modifier(function: Node, word: &str) -> bool {
    function.has_token(word) || (is_method(function) && function.parent().is_some_and(|it| it.has_token(word)))
}

fn is_method(function: Node) -> bool {
    function.kind() == Kind::Function && !function.has_token("function")
}

fn result_probe(subject: &Subject) -> &'static str {
    if has_modifier(subject.node, "async") { "resolves" } else { "returns" }
}

fn probe_call(call: Node, frame: &str, probing: &mut Probing) {
    let Some(written) = call.children().next() else { return };
    let (callee, use_number) = (written.without_parentheses(), Use::of(call) as u8);
    let name = callee.words().last().unwrap_or_default();
    match (object_of(callee), private_object(callee)) {
        (Some(object), _) if can_wrap(object) && callee == written => {
            probing.wrap(object, format!("{frame}.method(("), format!("),{use_number})"))
        }
        (_, Some(object)) if can_wrap(object) => probing.wrap(object, format!("{frame}.inside(("), "))"),
        (None, None) if can_wrap(written) => {
            probing.wrap(written, format!("{frame}.function(("), format!("),{use_number})"))
        }
        _ if name != "require" => probing.miss(call, name),
        _ => {}
    }
}

impl Dialect for JavaScript {
    fn replays(&self) -> bool {
        true
    }

    fn looks_into(&self, node: Node) -> bool {
        node.parent().is_none_or(|it| it.kind() != Kind::Parenthesized) || node.role() == Role::Value
    }

    fn frame(&self, subject: &Subject, outer: Option<usize>, probing: &mut Probing) {
        let (body, frame, variables) = (subject.body, frame(subject), variables(subject));
        let outer = outer.map_or("void 0".to_owned(), |number| format!("_{}", frame_name(number)));
        let receiver = if has_word(body, "this") { "this" } else { "void 0" };
        let scope = getters(variables.of_module.iter().chain(&variables.of_closure).copied());
        let entering = format!(
            "_bridge{}().enter({},{outer},{receiver},{},()=>({scope}))",
            subject.unit,
            subject.number,
            arguments(subject.node)
        );
        let before = format!(";const {frame}={entering};try{{{frame}.captures({});", getters(variables.captured));
        let after = format!(";}}catch(_bridgeError){{throw {frame}.throws(_bridgeError)}}finally{{{frame}.leave()}}");
        if !body.text().starts_with('{') {
            return probing.wrap(
                body,
                format!("{{{before}return {frame}.{}((", result_probe(subject)),
                format!(")){after}}}"),
            );
        }
        // Directives and `super(…)` must stay at the top.
        let is_prologue = |it: &Node| {
            it.text().starts_with("super(") || (it.kind() == Kind::Other && it.text().starts_with(['"', '\'']))
        };
        let start = body.children().filter(is_prologue).last().map_or(body.span().start + 1, |it| it.span().end);
        probing.insertions.wrap(start..body.span().end - 1, before, after);
    }

    fn node(&self, node: Node, subject: &Subject, probing: &mut Probing) {
        let frame = frame(subject);
        if node.kind() == Kind::Call || is_optional_call(node) {
            return probe_call(node, &frame, probing);
        }
        let mut pass = |part: Option<Node>, probe: &str| {
            if let Some(part) = part {
                probing.wrap(part, format!("{frame}.{probe}(("), "))");
            }
        };
        if let Some(object) = object_of(node) {
            // A `const enum` is not there at run time.
            let may_be_enum = object.kind() == Kind::Name
                && object.text().starts_with(char::is_uppercase)
                && node.role() != Role::Target;
            let is_in_cast = node.parent().is_some_and(|it| it.kind() == Kind::Parenthesized && is_called(it));
            return pass(
                Some(object).filter(|it| can_wrap(*it) && !is_called(node) && !may_be_enum && !is_in_cast),
                "on",
            );
        }
        match node.kind() {
            Kind::Return => pass(node.get(Role::Value), result_probe(subject)),
            Kind::Unary if is_await(node) => pass(node.get(Role::Value), "wait"),
            Kind::Loop if node.has_token("of") && !node.has_token("await") => pass(node.get(Role::Value), "each"),
            Kind::Other if node.has_token("yield") => {
                pass(node.children().next(), if node.has_token("*") { "relays" } else { "yields" })
            }
            Kind::Declare
                if node.text().starts_with('{') && !node.get(Role::Target).is_some_and(|it| has_word(it, "...")) =>
            {
                pass(node.get(Role::Value), "on")
            }
            Kind::New => {
                if let Some(maker) = node.get(Role::Callee) {
                    probing.wrap(maker, format!("({frame}.maker("), "))");
                }
            }
            _ => {}
        }
    }

    fn hit(&self, subject: &Subject, mark: usize) -> String {
        format!("{}.hit({mark})", frame(subject))
    }

    fn test(&self, subject: &Subject, mark: usize) -> String {
        format!("{}.test({mark},(", frame(subject))
    }

    fn install(&self, files: Vec<Probing>, _: &Project, tools: &Path) -> Installation {
        let mut installation =
            Installation { tools: TOOLS.map(|(name, text)| (name, text.to_owned())).into(), ..Default::default() };
        for mut probing in files {
            let (file, text) = (&probing.source.file, &probing.source.tree.text);
            let names: BTreeSet<_> = probing.subjects.iter().flat_map(|it| Variables::of(it).of_module).collect();
            let parts = [
                ("file", probing.unit.to_string()),
                ("folder", json!(tools.to_string_lossy()).to_string()),
                ("variables", getters(names)),
            ];
            let footer =
                parts.iter().fold(FOOTER.to_owned(), |text, (key, value)| text.replace(&format!("{{{key}}}"), value));
            let top = if text.starts_with("#!") { text.find('\n').map_or(0, |it| it + 1) } else { 0 };
            if file.path.ends_with("ts") || file.path.ends_with("tsx") {
                probing.insertions.insert(top, "// @ts-nocheck\n");
                probing.borrow_line(top);
            }
            installation.edits.push((file.path.clone(), FileEdit::Replace(probing.finish(0..text.len()) + &footer)));
        }
        installation
    }

    fn describe(&self, subject: &Subject, prober: &Prober) -> Json {
        let (node, variables) = (subject.node, variables(subject));
        let word = |word: &'static str| if has_modifier(node, word) { word } else { "" };
        let opening = if is_method(node) { format!("{} function{} ", word("async"), word("*")) } else { String::new() };
        let source = opening + &prober.alone(subject).finish(node.span());
        let is_name = |it: &&str| !KEYWORDS.contains(it);
        json!({
            "source": source.replace(&format!("_bridge{}()", subject.unit), "__bridge").replace(".#", ".$$"),
            "isPlain": subject.outer.is_none() && word("get").is_empty(),
            "usesThis": has_word(subject.body, "this"),
            "variables": variables.of_module.into_iter().filter(is_name).collect::<Vec<_>>(),
            "closure": variables.of_closure,
            "assigned": variables.assigned,
        })
    }

    fn replay_command(&self, runtime: Option<&str>, tools: &Path) -> String {
        format!("{} {}/replay.cjs", quote(runtime.unwrap_or("node")), quote(tools))
    }
}
