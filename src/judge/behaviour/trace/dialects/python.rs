//! In Python a `with` block goes around the body, and a proxy before each dot and each call.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::variables::Variables;
use super::{Dialect, Installation, Use, frame_name, is_await};
use crate::base::exec::quote;
use crate::judge::behaviour::harness::FileEdit;
use crate::judge::behaviour::trace::probing::{Prober, Probing};
use crate::judge::behaviour::trace::region::{Subject, parameter_names};
use crate::project::packages::Project;
use crate::syntax::survey::covers;
use crate::syntax::tree::{Kind, Node, Role};

const TOOLS: [(&str, &str); 6] = [
    ("bridge_episode.py", include_str!("../../../../../harnesses/trace/python/bridge_episode.py")),
    ("bridge_frame.py", include_str!("../../../../../harnesses/trace/python/bridge_frame.py")),
    ("bridge_purity.py", include_str!("../../../../../harnesses/trace/python/bridge_purity.py")),
    ("bridge_replay.py", include_str!("../../../../../harnesses/trace/python/bridge_replay.py")),
    ("bridge_stand_in.py", include_str!("../../../../../harnesses/trace/python/bridge_stand_in.py")),
    ("bridge_trace.py", include_str!("../../../../../harnesses/trace/python/bridge_trace.py")),
];
/// These look at the frame of their caller.
const UNWRAPPED: [&str; 7] = ["super", "locals", "globals", "vars", "eval", "exec", "dir"];

pub struct Python;

/// What stands before `at` in its line.
fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = line_before(text, at);
    &line[..line.len() - line.trim_start().len()]
}

fn is_formatted_string(node: Node) -> bool {
    let rest = node.text().trim_start_matches(['f', 'F', 'r', 'R', 't', 'T']);
    node.kind() == Kind::Other && rest.len() < node.text().len() && rest.starts_with(['"', '\''])
}

/// After the docstring.
fn first_statement<'t>(body: Node<'t>) -> Option<Node<'t>> {
    body.children().enumerate().find(|(place, it)| *place > 0 || it.kind() != Kind::Empty).map(|(_, it)| it)
}

/// Moves all lines of the body from `first` on one space to the right, but for those within strings.
fn indent(subject: &Subject, first: Node, probing: &mut Probing) {
    let (tree, span) = (&subject.source.tree, first.span().start + 1..subject.body.span().end);
    let strings: Vec<_> = subject.body.descendants().filter(|it| is_formatted_string(*it)).map(Node::span).collect();
    let statements = subject.body.descendants().filter(|it| it.kind() == Kind::Empty).map(|it| it.span().start);
    let starts: BTreeSet<_> =
        tree.tokens.iter().map(|it| it.start).chain(statements).filter(|it| span.contains(it)).collect();
    for start in starts {
        if line_before(&tree.text, start).trim().is_empty()
            && !strings.iter().any(|it| it.start < start && start < it.end)
        {
            probing.insertions.insert(start, " ");
        }
    }
}

/// The clause `for target in iterable if condition` of a comprehension.
fn is_comprehension(node: Node) -> bool {
    node.kind() == Kind::Other && node.words().next() == Some("for")
}

/// Of its parameters. `_` is a variable like any other.
fn variable_names(function: Node) -> Vec<String> {
    let is_written = |name: &String| function.words().any(|word| word == name);
    parameter_names(function).into_iter().map(|name| if is_written(&name) { name } else { "_".to_owned() }).collect()
}

impl Dialect for Python {
    fn replays(&self) -> bool {
        true
    }

    fn can_probe(&self, subject: &Subject) -> bool {
        subject.node.kind() == Kind::Function && first_statement(subject.body).is_some()
    }

    fn looks_into(&self, node: Node) -> bool {
        let Some(parent) = node.parent() else { return true };
        // A pattern takes no call, and `f"{a.b=}"` shows its own text.
        let is_pattern = parent.kind() == Kind::Case && node.role() != Role::Body;
        let shows_itself = node.text().starts_with('{') && node.text().trim_end_matches('}').ends_with('=');
        !is_pattern && !shows_itself
    }

    fn frame(&self, subject: &Subject, outer: Option<usize>, probing: &mut Probing) {
        let Some(first) = first_statement(subject.body) else { return };
        let (text, number) = (&subject.source.tree.text, subject.number);
        let is_around = |it: &&&Subject| it.number != number && covers(&it.body.span(), &subject.node.span());
        let extra = " ".repeat(probing.subjects.iter().filter(is_around).count());
        let opening = format!(
            "with _bridge.enter({number},{}) as {}:",
            outer.map_or("None".to_owned(), frame_name),
            frame_name(number)
        );
        let own = indent_at(text, first.span().start);
        let before = if line_before(text, first.span().start).trim().is_empty() {
            format!("{opening}\n{own}{extra} ")
        } else {
            format!("\n{own}{extra} {opening} ")
        };
        probing.insertions.wrap(first.span().start..subject.body.span().end, before, "");
        probing.borrow_line(subject.node.span().start);
        indent(subject, first, probing);
    }

    fn node(&self, node: Node, subject: &Subject, probing: &mut Probing) {
        let frame = frame_name(subject.number);
        let mut pass = |part: Option<Node>, probe: &str, rest: &str| {
            if let Some(part) = part {
                probing.wrap(part, format!("{frame}.{probe}(("), format!("){rest})"));
            }
        };
        let mut words = node.words();
        match node.kind() {
            Kind::Member | Kind::Index => pass(node.get(Role::Object), "on", ""),
            Kind::Call => {
                let callee = node.get(Role::Callee).filter(|it| !UNWRAPPED.contains(&it.text()));
                pass(callee, "function", &format!(",{}", Use::of(node) as u8));
            }
            Kind::Return => pass(node.get(Role::Value), "returns", ""),
            Kind::Unary if is_await(node) => pass(node.get(Role::Value), "wait", ""),
            Kind::Loop if words.next() == Some("for") => pass(node.get(Role::Value), "each", ""),
            Kind::Other if is_comprehension(node) => pass(node.children().nth(1), "each", ""),
            Kind::Other if node.has_token("yield") => {
                pass(node.children().next(), if node.has_token("from") { "relays" } else { "yields" }, "");
            }
            Kind::Other if node.has_token("with") => {
                for item in node.children().filter(|it| it.kind() == Kind::Other) {
                    pass(item.children().next(), "context", "");
                }
            }
            _ => {}
        }
    }

    fn install(&self, files: Vec<Probing>, _: &Project, tools: &Path) -> Installation {
        let folder = json!(tools.to_string_lossy());
        let header = format!("__import__('sys').path.append({folder});import bridge_trace as _bridge\n");
        let mut installation =
            Installation { tools: TOOLS.map(|(name, text)| (name, text.to_owned())).into(), ..Default::default() };
        for mut probing in files {
            let (file, footer) =
                (&probing.source.file, format!("\n_bridge.loaded({})\n# ruff: noqa\n# flake8: noqa\n", probing.unit));
            probing.insertions.insert(file.survey.header, header.as_str());
            probing.borrow_line(file.survey.header);
            installation
                .edits
                .push((file.path.clone(), FileEdit::Replace(probing.finish(0..file.survey.text.len()) + &footer)));
        }
        installation
    }

    fn describe(&self, subject: &Subject, prober: &Prober) -> Json {
        let (node, text) = (subject.node, &subject.source.tree.text);
        let mut variables = Variables::of(subject);
        for statement in subject.body.descendants().filter(|it| it.kind() == Kind::Other) {
            for name in statement.children().map(Node::text) {
                let outside = match statement.words().next() {
                    Some("global") => &mut variables.of_module,
                    Some("nonlocal") if !variables.captured.contains(name) => &mut variables.of_closure,
                    _ => break,
                };
                outside.insert(name);
                variables.assigned.insert(name);
            }
        }
        let keyword = node.own_tokens().into_iter().find(|it| matches!(&text[(*it).clone()], "def" | "async"));
        let start = keyword.map_or(node.span().start, |it| it.start);
        let opening = match (indent_at(text, start), subject.owner.as_str()) {
            ("", _) => String::new(),
            (indent, "") => format!("if True:\n{indent}"),
            (indent, owner) => format!("class {owner}:\n{indent}"),
        };
        let decorators = text[node.span().start..start].split_whitespace();
        json!({
            "source": opening + &prober.alone(subject).finish(start..node.span().end),
            "isPlain": subject.outer.is_none() && decorators.into_iter().all(|it| matches!(it, "@staticmethod" | "@classmethod")),
            "parameters": variable_names(subject.node),
            "variables": variables.of_module,
            "closure": variables.of_closure,
            "assigned": variables.assigned,
        })
    }

    fn replay_command(&self, runtime: Option<&str>, tools: &Path) -> String {
        format!("env PYTHONHASHSEED=0 {} -B -S {}/bridge_replay.py", quote(runtime.unwrap_or("python3")), quote(tools))
    }
}
