//! In Java a `try` goes around the body, and a method that returns its argument around each receiver and argument.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Dialect, Installation, Use, frame_name, label, one_line};
use crate::base::paths;
use crate::judge::behaviour::harness::FileEdit;
use crate::judge::behaviour::trace::probing::Probing;
use crate::judge::behaviour::trace::region::Subject;
use crate::project::packages::Project;
use crate::syntax::tree::{Kind, Node, Role};

const TRACER: &str = include_str!("../../../../../harnesses/trace/java/BridgeTrace.java");
/// Stands for the tracer's class until its package is known.
const CLASS: &str = "_bridge.BridgeTrace";
/// Their static methods only compute.
const PURE_CLASSES: &str = "Math String Objects Arrays Collections List Set Map Optional Stream IntStream Collectors Comparator Integer \
                            Long Double Float Boolean Character Byte Short BigDecimal BigInteger Pattern Duration Instant LocalDate \
                            LocalDateTime UUID Paths Path StringUtils Strings Preconditions Validate Assert";

pub struct Java;

fn is_class(node: Node) -> bool {
    let name = node.words().last().unwrap_or_default();
    matches!(node.kind(), Kind::Name | Kind::Member)
        && name.starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
}

fn is_pure_class(node: Node) -> bool {
    is_class(node) && PURE_CLASSES.split_whitespace().any(|it| node.words().last() == Some(it))
}

/// Whether it has its type by itself, and not from the place where it stands.
fn can_wrap(argument: Node) -> bool {
    match argument.kind() {
        Kind::Null | Kind::Lambda | Kind::Conditional | Kind::Switch => false,
        Kind::New => !argument.text().contains("<>"),
        Kind::Call => {
            !argument.get(Role::Object).is_some_and(|it| is_pure_class(it) && !matches!(it.text(), "String" | "Math"))
        }
        _ => !argument.has_token("::") && argument.text() != "super",
    }
}

fn probe_call(call: Node, frame: &str, probing: &mut Probing) {
    let (object, name) = (call.get(Role::Object), call.get(Role::Name).map_or("", Node::text));
    if object.is_some_and(|it| is_pure_class(it) || it.kind() == Kind::String)
        || (object.is_none() && probing.functions.contains(name))
    {
        return;
    }
    let arguments: Vec<_> = call.all(Role::Argument).collect();
    let receiver = object.filter(|it| !is_class(*it) && it.text() != "super").map(|it| (-1, it));
    let pieces: Vec<_> =
        receiver.into_iter().chain((0..).zip(arguments.iter().copied()).filter(|it| can_wrap(it.1))).collect();
    let head = format!("{} {} {} {}", call.span().end, Use::of(call).kind(), label(object, name), arguments.len());
    let statement = call
        .parent()
        .filter(|it| it.kind() == Kind::Statement && it.parent().is_some_and(|it| it.kind() == Kind::Block));
    match (pieces.last(), statement) {
        _ if probing.is_spared(call) => probing.miss(call, name),
        (Some((last, _)), _) => {
            for (index, piece) in &pieces {
                probing.wrap(*piece, format!("{frame}.piece(\"{head} {index} {last}\","), ")");
            }
            for argument in
                arguments.iter().filter(|it| !can_wrap(**it) && !matches!(it.kind(), Kind::Null | Kind::Lambda))
            {
                probing.miss(*argument, "");
            }
        }
        (None, Some(statement)) => {
            probing.wrap(statement, format!("{frame}.piece(\"{head} -1 -1\",(Object)null);"), "")
        }
        (None, None) => probing.miss(call, name),
    }
}

impl Dialect for Java {
    fn can_probe(&self, subject: &Subject) -> bool {
        subject.node.kind() == Kind::Function
    }

    fn frame(&self, subject: &Subject, _: Option<usize>, probing: &mut Probing) {
        let (node, body, frame) = (subject.node, subject.body, frame_name(subject.number));
        let is_static = node.tree().tokens_in(&(node.span().start..body.span().start)).any(|it| it == "static");
        let mut inputs = if is_static { Vec::new() } else { vec!["\"this\",this".to_owned()] };
        let names =
            node.all(Role::Parameter).filter_map(|it| it.words().filter(|word| !matches!(*word, "[" | "]")).last());
        inputs.extend(subject.inputs.iter().zip(names).map(|(input, name)| format!("\"{input}\",{name}")));
        let entering = format!(
            "{CLASS}.enter({},\"{}\",{},new Object[]{{{}}})",
            subject.number,
            subject.name,
            subject.is_compared,
            inputs.join(",")
        );
        // The call of another constructor must stay at the top.
        let chained = body
            .children()
            .next()
            .filter(|it| it.kind() == Kind::Other && matches!(it.words().next(), Some("this" | "super")));
        let start = chained.map_or(body.span().start + 1, |it| it.span().end);
        let after = format!(
            "}}catch(Throwable _bridgeError){{{frame}.fails(_bridgeError);throw _bridgeError;}}finally{{{frame}.leave();}}"
        );
        probing.insertions.wrap(start..body.span().end - 1, format!("final {CLASS} {frame}={entering};try{{"), after);
    }

    fn node(&self, node: Node, subject: &Subject, probing: &mut Probing) {
        let frame = frame_name(subject.number);
        match node.kind() {
            Kind::Call => probe_call(node, &frame, probing),
            Kind::Return
                if node.get(Role::Value).is_some()
                    && node.ancestors().find(|it| it.is_function()) == Some(subject.node) =>
            {
                // A variable of the result's type gives the expression the type that `return` would.
                let result = subject.node.get(Role::Type).map(one_line).unwrap_or_default();
                probing.wrap(
                    node,
                    format!("{{{result} _bridgeResult="),
                    format!("{frame}.returns(_bridgeResult);return _bridgeResult;}}"),
                );
                probing.insertions.remove(node.span().start..node.span().start + "return".len());
            }
            _ => {}
        }
    }

    /// The tracer goes beside the first file of each source root, so that whatever compiles that file compiles it too.
    fn install(&self, files: Vec<Probing>, _: &Project, tools: &Path) -> Installation {
        let (mut installation, mut classes) = (Installation::default(), BTreeMap::new());
        for probing in files {
            let file = &probing.source.file;
            let (folder, package) = (paths::folder(&file.path), &file.survey.package);
            let root = folder.strip_suffix(&package.replace('.', "/")).unwrap_or(folder);
            let class = classes.entry((root, package.is_empty())).or_insert_with(|| {
                let clause = if package.is_empty() { String::new() } else { format!("package {package};") };
                let project = package.split_inclusive('.').take(2).collect::<String>();
                let text = TRACER.replace("package subject;", &clause).replace("{folder}", &tools.to_string_lossy());
                installation.edits.push((
                    paths::join(folder, "BridgeTrace.java"),
                    FileEdit::Replace(text.replace("{project}", project.trim_end_matches('.'))),
                ));
                format!("{package}.BridgeTrace").trim_start_matches('.').to_owned()
            });
            let text = probing.finish(0..file.survey.text.len()).replace(CLASS, class);
            installation.edits.push((file.path.clone(), FileEdit::Replace(text)));
        }
        installation
    }
}
