//! In Rust a closure or an `async` block goes around the body. A call is noted just before it is made, with those of its
//! arguments that can be evaluated twice.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Dialect, Installation, Use, label, one_line};
use crate::base::paths;
use crate::judge::behaviour::harness::FileEdit;
use crate::judge::behaviour::trace::probing::Probing;
use crate::judge::behaviour::trace::region::Subject;
use crate::project::packages::Project;
use crate::syntax::tree::{Kind, Node, Role};

const TRACER: &str = include_str!("../../../../../harnesses/trace/rust/trace.rs");
const MODULE: &str = "crate::__bridge_trace";
const UNKNOWN: &str = "crate::__bridge_trace::UNKNOWN.into()";
/// They give their receiver in another form.
const CONVERSIONS: [&str; 8] = ["clone", "to_string", "to_owned", "to_vec", "into", "as_str", "as_ref", "as_bytes"];
const PRINTING: [&str; 8] = ["println", "eprintln", "print", "eprint", "info", "warn", "error", "debug"];
/// The types and modules whose functions only compute.
const PURE_PATHS: &str = "Vec String Box Rc Arc HashMap HashSet BTreeMap BTreeSet VecDeque Option Result Cow Default Duration Path \
                          PathBuf Self mem cmp iter str char slice ptr u8 u16 u32 u64 usize i32 i64 f32 f64";

pub struct Rust;

fn shown(expression: &str) -> String {
    format!("(&{MODULE}::Show(&({expression}))).shown()")
}

fn is_place(node: Node) -> bool {
    match node.kind() {
        Kind::Name => !node.text().starts_with(char::is_uppercase) || node.text().chars().all(|c| !c.is_lowercase()),
        Kind::Member => node.get(Role::Object).is_some_and(is_place),
        _ => false,
    }
}

/// An expression with the value of an argument, that moves nothing and does nothing.
fn twice(argument: Node) -> Option<String> {
    match argument.kind() {
        Kind::String | Kind::Number | Kind::True | Kind::False if !argument.text().contains('\n') => {
            Some(argument.text().to_owned())
        }
        Kind::Unary if argument.text().starts_with(['&', '*']) => twice(argument.get(Role::Value)?),
        Kind::Call if CONVERSIONS.contains(&argument.get(Role::Name)?.text()) => twice(argument.get(Role::Object)?),
        Kind::Binary if argument.children().all(|it| it.kind() == Kind::Number || is_place(it)) => {
            Some(one_line(argument))
        }
        _ => is_place(argument).then(|| one_line(argument)),
    }
}

/// Notes a call before `node`, if `condition` holds.
fn note(node: Node, condition: &str, label: &str, kind: &str, arguments: &[String], probing: &mut Probing) {
    let noting = format!("if {condition} {{{MODULE}::call(\"{label}\",\"{kind}\",&[{}])}}", arguments.join(","));
    probing.wrap(node, format!("({noting},"), ").1");
}

fn probe_call(call: Node, probing: &mut Probing) {
    let (receiver, path) = (call.get(Role::Object), call.get(Role::Callee).map_or("", Node::text));
    let name = call.get(Role::Name).map_or(path.rsplit("::").next().unwrap_or_default(), Node::text);
    let holder = path.rsplit("::").nth(1).unwrap_or_default();
    let is_plain_name = name.chars().all(crate::syntax::surveyor::is_word) && !path.contains(['<', '(', '"']);
    let is_inside = probing.functions.contains(name) && receiver.is_none();
    if name.starts_with(char::is_uppercase)
        || PURE_PATHS.split_whitespace().any(|it| it == holder)
        || is_inside
        || CONVERSIONS.contains(&name)
    {
        return;
    }
    if !is_plain_name || probing.is_spared(call) || receiver.is_some_and(|it| !is_place(it)) {
        return probing.miss(call, name);
    }
    let mut arguments = Vec::new();
    for argument in call.all(Role::Argument) {
        arguments.push(twice(argument).map_or(UNKNOWN.to_owned(), |it| shown(&it)));
        if twice(argument).is_none() && argument.kind() != Kind::Lambda {
            probing.miss(argument, "");
        }
    }
    let (condition, label) = match receiver {
        Some(receiver) => (format!("{MODULE}::is_outside(&{})", one_line(receiver)), label(Some(receiver), name)),
        None => (format!("{MODULE}::is_tracing()"), format!("{holder}::{name}").trim_start_matches(':').to_owned()),
    };
    note(call, &condition, &label, Use::of(call).kind(), &arguments, probing);
}

impl Dialect for Rust {
    fn can_probe(&self, subject: &Subject) -> bool {
        let diverges = subject.node.get(Role::Type).is_some_and(|it| it.text() == "!");
        subject.node.kind() == Kind::Function && !subject.node.has_token("const") && !diverges
    }

    fn looks_into(&self, node: Node) -> bool {
        node.kind() != Kind::Function && !matches!(node.words().next(), Some("const" | "static" | "#"))
    }

    fn frame(&self, subject: &Subject, _: Option<usize>, probing: &mut Probing) {
        let (node, number) = (subject.node, subject.number);
        let result = node.get(Role::Type).map_or("()".to_owned(), one_line);
        let (mut inputs, mut changed) = (Vec::new(), Vec::new());
        for (input, parameter) in subject.inputs.iter().zip(node.all(Role::Parameter)) {
            let name = parameter.get(Role::Name).map_or("_", |it| it.text().trim_start_matches("mut "));
            let value = if name != "_" && name.chars().all(crate::syntax::surveyor::is_word) {
                shown(name)
            } else {
                UNKNOWN.to_owned()
            };
            inputs.push(format!("(\"{input}\",{value})"));
            let written: Vec<_> = parameter.get(Role::Type).unwrap_or(parameter).words().take(3).collect();
            if written.first() == Some(&"&") && written.contains(&"mut") {
                // The result may still borrow it.
                let is_borrowed = result.contains(['&', '\'']) || result.contains("impl ");
                changed.push(format!("(\"{input}\",{})", if is_borrowed { UNKNOWN } else { &value }));
            }
        }
        let beginning = format!("{MODULE}::begin({number},&[{}])", inputs.join(","));
        let entering = format!(
            "if {MODULE}::enter({number},\"{}\",{}) {{{beginning}}} else {{{MODULE}::idle()}}",
            subject.name, subject.is_compared
        );
        let is_nameable = !result.contains("impl ");
        let (opening, closing) = match (node.has_token("async"), is_nameable) {
            (true, true) => (format!("poll(async {{if false {{return {MODULE}::never::<{result}>();}}"), "}).await"),
            (true, false) => ("poll(async {".to_owned(), "}).await"),
            (false, true) => (format!("run(|| -> {result} "), ")"),
            (false, false) => ("run(|| ".to_owned(), ")"),
        };
        let before = format!(
            "{{use {MODULE}::{{ByDebug as _,ByNothing as _}};let mut _bridge_frame={entering};let _bridge_result=_bridge_frame.{opening}"
        );
        let leaving = format!(
            "if _bridge_frame.is_root() {{_bridge_frame.leave({},&[{}]);}}",
            shown("_bridge_result"),
            changed.join(",")
        );
        probing.insertions.insert(node.span().start, "#[allow(warnings,clippy::all)] ");
        probing.wrap(subject.body, before, format!("{closing};{leaving}_bridge_result}}"));
    }

    fn node(&self, node: Node, _: &Subject, probing: &mut Probing) {
        let Some(arguments) = node.children().last().filter(|it| it.kind() == Kind::Tokens && node.has_token("!"))
        else {
            if node.kind() == Kind::Call {
                probe_call(node, probing);
            }
            return;
        };
        let name = node.children().next().and_then(|it| it.words().last()).unwrap_or_default();
        if PRINTING.contains(&name) && !probing.is_spared(node) {
            note(node, "true", &format!("{name}!"), "command", &[], probing);
        }
        if !matches!(name, "format" | "vec" | "matches") || arguments.words().skip(1).any(|it| it == "(") {
            probing.miss(arguments, name);
        }
    }

    fn hit(&self, _: &Subject, mark: usize) -> String {
        format!("{MODULE}::hit({mark})")
    }

    fn test(&self, _: &Subject, mark: usize) -> String {
        format!("{MODULE}::test({mark},(")
    }

    fn install(&self, files: Vec<Probing>, project: &Project, tools: &Path) -> Installation {
        let tracer = TRACER.replace("{folder}", &tools.to_string_lossy());
        let (mut installation, mut roots) =
            (Installation { tools: vec![("trace.rs", tracer)], ..Default::default() }, BTreeSet::new());
        for probing in files.into_iter().filter(|it| !it.subjects.is_empty()) {
            let file = &probing.source.file;
            let folder = paths::folders_around(&file.path)
                .find(|it| project.exists(&paths::join(it, "Cargo.toml")))
                .unwrap_or_default();
            let manifest = project.read_toml(&paths::join(folder, "Cargo.toml")).unwrap_or_default();
            let programs = manifest["bin"].as_array().into_iter().flatten().filter_map(|it| it["path"].as_str());
            let named =
                ["src/lib.rs", "src/main.rs"].into_iter().chain(manifest["lib"]["path"].as_str()).chain(programs);
            roots.extend(named.map(|it| paths::join(folder, it)).filter(|it| project.exists(it)));
            if matches!(paths::file_name(paths::folder(&file.path)), "bin" | "examples")
                || paths::file_name(&file.path) == "build.rs"
            {
                roots.insert(file.path.clone());
            }
            installation.edits.push((file.path.clone(), FileEdit::Replace(probing.finish(0..file.survey.text.len()))));
        }
        let module =
            format!("\n#[allow(warnings)] #[doc(hidden)] #[path = {:?}] mod __bridge_trace;\n", tools.join("trace.rs"));
        installation.edits.extend(roots.into_iter().map(|root| (root, FileEdit::Append(module.clone()))));
        installation
    }
}
