//! How probes are written in each language. The programs that they call are in `harnesses/trace`.

mod go;
mod java;
mod javascript;
mod python;
mod rust;
mod variables;

use std::path::Path;

use serde_json::Value as Json;

use super::probing::{Prober, Probing};
use super::region::Subject;
use crate::base::exec::Env;
use crate::judge::behaviour::harness::FileEdits;
use crate::project::packages::Project;
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Node, Role};

/// What is done with the result of a call. The programs know these by their numbers.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Used,
    Dropped,
    Awaited,
}

/// What the tests need, so that they run with probes.
#[derive(Default)]
pub struct Installation {
    pub edits: FileEdits,
    /// By name, the files of the folder to which episodes are written.
    pub tools: Vec<(&'static str, String)>,
    pub env: Env,
}

pub trait Dialect: Sync {
    /// Whether functions can be cut out and replayed. Then inner functions have frames of their own, too.
    fn replays(&self) -> bool {
        false
    }

    fn can_probe(&self, _subject: &Subject) -> bool {
        true
    }

    /// Whether probes can go into a part of a body.
    fn looks_into(&self, _node: Node) -> bool {
        true
    }

    /// Notes the start and the end of a function. `outer` is the number of the one around it.
    fn frame(&self, subject: &Subject, outer: Option<usize>, probing: &mut Probing);

    /// Notes what one node of a body does.
    fn node(&self, node: Node, subject: &Subject, probing: &mut Probing);

    fn hit(&self, subject: &Subject, mark: usize) -> String {
        format!("{}.hit({mark})", frame_name(subject.number))
    }

    /// What goes before a condition. Two closing brackets go after it.
    fn test(&self, subject: &Subject, mark: usize) -> String {
        format!("{}.test({mark},(", frame_name(subject.number))
    }

    fn install(&self, files: Vec<Probing>, project: &Project, tools: &Path) -> Installation;

    /// What the tracer and the replay are told of a function, besides what all languages tell.
    fn describe(&self, _subject: &Subject, _prober: &Prober) -> Json {
        Json::Null
    }

    /// The command that replays. `runtime` is the interpreter that the tests have used, if any has.
    fn replay_command(&self, _runtime: Option<&str>, _tools: &Path) -> String {
        String::new()
    }
}

pub fn of(language: &Language) -> Option<&'static dyn Dialect> {
    Some(match language.family().name() {
        "go" => &go::Go,
        "java" => &java::Java,
        "javascript" => &javascript::JavaScript,
        "python" => &python::Python,
        "rust" => &rust::Rust,
        _ => return None,
    })
}

fn frame_name(number: usize) -> String {
    format!("_bridge_t{number}")
}

fn is_await(node: Node) -> bool {
    node.kind() == Kind::Unary && node.has_token("await")
}

/// Whether a call is made only for what it does: its result is dropped, once it is awaited or checked for an error.
pub fn is_dropped(call: Node) -> bool {
    let passes_it_on = |node: &Node| match node.kind() {
        Kind::Unary => is_await(*node) || node.has_token("?") || node.has_token("void"),
        Kind::Call => node.get(Role::Name).is_some_and(|it| matches!(it.text(), "unwrap" | "expect" | "ok")),
        // An optional chain.
        Kind::Other => node.span() == call.span(),
        kind => kind == Kind::Parenthesized,
    };
    let Some(holder) = call.ancestors().find(|it| !passes_it_on(it)) else { return false };
    // An arrow function returns the expression that is its body.
    let is_returned = holder.parent().is_some_and(|it| {
        it.role() == Role::Body
            && it.parent().is_some_and(|it| it.kind() == Kind::Lambda)
            && !it.text().starts_with('{')
    });
    (holder.kind() == Kind::Statement && !is_returned) || matches!(holder.words().next(), Some("defer" | "go"))
}

impl Use {
    fn of(call: Node) -> Use {
        match call.parent() {
            Some(parent) if is_await(parent) => Use::Awaited,
            _ if is_dropped(call) => Use::Dropped,
            _ => Use::Used,
        }
    }

    /// As an episode names it.
    fn kind(self) -> &'static str {
        if self == Use::Used { "query" } else { "command" }
    }
}

/// The last name before the dot, and the method: `gateway.pay` for `self.gateway.pay(card)`.
fn label(receiver: Option<Node>, method: &str) -> String {
    let holder =
        receiver.and_then(|it| it.words().last()).filter(|it| it.chars().all(crate::syntax::surveyor::is_word));
    match holder {
        None | Some("this" | "self") => method.to_owned(),
        Some(holder) => format!("{holder}.{method}"),
    }
}

/// Its text on one line.
fn one_line(node: Node) -> String {
    node.text().split_whitespace().collect::<Vec<_>>().join(" ")
}
