//! In Go a deferred call reads the named results, and a generic function goes around each callee.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Dialect, Installation, Use, frame_name, label};
use crate::base::paths;
use crate::judge::behaviour::harness::FileEdit;
use crate::judge::behaviour::trace::probing::Probing;
use crate::judge::behaviour::trace::region::Subject;
use crate::project::packages::Project;
use crate::syntax::survey::{How, Kind as DefinitionKind};
use crate::syntax::tree::{Kind, Node, Role};

const PACKAGE: [(&str, &str); 2] = [
    ("bridgetrace/show.go", include_str!("../../../../../harnesses/trace/go/show.go")),
    ("bridgetrace/trace.go", include_str!("../../../../../harnesses/trace/go/trace.go")),
];
/// They only compute, or have generic functions, or must see their caller.
const UNWRAPPED_PACKAGES: [&str; 20] = [
    "strings", "bytes", "strconv", "sort", "errors", "math", "unicode", "utf8", "regexp", "path", "filepath",
    "reflect", "context", "slices", "maps", "cmp", "atomic", "unsafe", "runtime", "C",
];
/// Any other deferred function may call `recover`, which works only if nothing stands between.
const DEFERRED: [&str; 9] =
    ["Close", "Unlock", "RUnlock", "Rollback", "Done", "Stop", "Release", "Remove", "RemoveAll"];

const BUILT_IN: &str = "append cap clear close complex copy delete imag len make max min new panic print println real recover any \
                        bool byte error float32 float64 int int8 int16 int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr";

pub struct Go;

/// Gives each result a name, and returns them all.
fn name_results(function: Node, probing: &mut Probing) -> Vec<String> {
    if let Some(only) = function.get(Role::Type) {
        probing.wrap(only, " (_bridgeResult ", ")");
        return vec!["_bridgeResult".to_owned()];
    }
    let mut names = Vec::new();
    for result in function.children().filter(|it| it.kind() == Kind::Parameter && it.role() == Role::None) {
        let own: Vec<_> = result.all(Role::Name).collect();
        if own.is_empty() {
            names.push(format!("_bridgeResult{}", names.len()));
            probing.wrap(result, format!("{} ", names[names.len() - 1]), "");
        }
        for name in own {
            let suffix = if name.text() == "_" { format!("bridgeResult{}", names.len()) } else { String::new() };
            names.push(format!("{}{suffix}", name.text()));
            probing.insertions.insert(name.span().end, suffix);
        }
    }
    names
}

/// What a bare name is, if its file defines it.
fn kind_of(name: Node, probing: &Probing) -> Option<DefinitionKind> {
    let file = &probing.source.file;
    match file.uses_of(name.text()).iter().find(|it| it.at == name.span().start)?.how {
        How::Name(Some(binding)) => Some(file.survey.definitions[binding].kind),
        _ => None,
    }
}

fn is_package(node: Node, probing: &Probing) -> bool {
    let imports =
        |name: &str| probing.source.file.items().any(|it| it.kind == DefinitionKind::Import && it.name == name);
    node.kind() == Kind::Name
        && kind_of(node, probing).map_or_else(|| imports(node.text()), |it| it == DefinitionKind::Import)
}

/// The folder and the path of the module that holds a file, and whether its version of Go has generics.
fn module_of<'p>(project: &Project, path: &'p str) -> Option<(&'p str, String, bool)> {
    let folder = paths::folders_around(path).find(|it| project.exists(&paths::join(it, "go.mod")))?;
    let manifest = project.read(&paths::join(folder, "go.mod"))?;
    let entry = |key: &str| manifest.lines().find_map(|it| it.strip_prefix(key)?.split_whitespace().next());
    let minor = entry("go ").and_then(|it| it.split('.').nth(1)?.parse::<u32>().ok());
    Some((folder, entry("module ")?.trim_matches('"').to_owned(), minor >= Some(18)))
}

impl Dialect for Go {
    fn can_probe(&self, subject: &Subject) -> bool {
        subject.node.kind() == Kind::Function
    }

    fn frame(&self, subject: &Subject, _: Option<usize>, probing: &mut Probing) {
        let (node, frame) = (subject.node, frame_name(subject.number));
        let receiver = node.get(Role::Object).and_then(|it| it.get(Role::Name)).map(|it| ("receiver", it));
        let parameters = node.all(Role::Parameter).flat_map(|it| it.all(Role::Name));
        let named = receiver.into_iter().chain(subject.inputs.iter().map(String::as_str).zip(parameters));
        let inputs: String =
            named.filter(|it| it.1.text() != "_").map(|(name, it)| format!(",\"{name}\",{}", it.text())).collect();
        let results: Vec<_> = name_results(node, probing).iter().map(|name| format!("&{name}")).collect();
        let entering =
            format!("_bridge.Enter({},\"{}\",{}{inputs})", subject.number, subject.name, subject.is_compared);
        probing.insertions.insert(
            subject.body.span().start + 1,
            format!("{frame}:={entering};defer {frame}.Leave({});", results.join(",")),
        );
    }

    fn node(&self, node: Node, subject: &Subject, probing: &mut Probing) {
        let (Kind::Call, Some(callee), Some((receiver, name))) = (node.kind(), node.get(Role::Callee), node.callee())
        else {
            return;
        };
        let (name, is_dropped) = (name.text(), Use::of(node) == Use::Dropped);
        match receiver {
            Some(package) if is_package(package, probing) => {
                let only_formats = package.text() == "fmt" && !name.starts_with("Print") && !name.starts_with("Fprint");
                if UNWRAPPED_PACKAGES.contains(&package.text())
                    || only_formats
                    || (package.text() == "time" && name != "Sleep")
                {
                    return;
                }
            }
            Some(_) => {}
            // A built-in function, a conversion, or one of the package's that joins the episode by itself.
            None if probing.functions.contains(name) || BUILT_IN.split(' ').any(|it| it == name) => return,
            None if kind_of(callee, probing) == Some(DefinitionKind::Type) => return,
            None => {}
        }
        let is_deferred = node.parent().is_some_and(|it| it.has_token("defer")) && !DEFERRED.contains(&name);
        if is_deferred || probing.is_spared(node) {
            return probing.miss(node, name);
        }
        let kind = if is_dropped { Use::Dropped } else { Use::Used }.kind();
        probing.wrap(
            callee,
            format!("_bridge.Call({},\"{}\",\"{kind}\",", frame_name(subject.number), label(receiver, name)),
            ")",
        );
    }

    fn hit(&self, subject: &Subject, mark: usize) -> String {
        format!("{}.Hit({mark})", frame_name(subject.number))
    }

    fn test(&self, subject: &Subject, mark: usize) -> String {
        format!("{}.Test({mark},bool(", frame_name(subject.number))
    }

    fn install(&self, files: Vec<Probing>, project: &Project, tools: &Path) -> Installation {
        let (mut installation, mut modules) = (Installation::default(), BTreeSet::new());
        for mut probing in files.into_iter().filter(|it| !it.subjects.is_empty()) {
            let file = &probing.source.file;
            let Some(module) = module_of(project, &file.path) else { continue };
            probing.insertions.insert(file.survey.header, format!(";import _bridge \"{}/bridgetrace\"", module.1));
            installation.edits.push((file.path.clone(), FileEdit::Replace(probing.finish(0..file.survey.text.len()))));
            modules.insert(module);
        }
        let mut flags = format!("{} -vet=off", std::env::var("GOFLAGS").unwrap_or_default());
        for (folder, module, has_generics) in modules {
            for (name, text) in PACKAGE {
                let text = text.replace("{folder}", &tools.to_string_lossy()).replace("{module}", &module);
                installation.edits.push((paths::join(folder, name), FileEdit::Replace(text)));
            }
            if !has_generics {
                flags += &format!(" -gcflags={module}/...=-lang=go1.18");
            }
        }
        installation.env.push(("GOFLAGS", flags.trim().to_owned()));
        installation
    }
}
