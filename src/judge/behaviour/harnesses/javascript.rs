//! JavaScript's inputs are read from the tests' source. TypeScript's declarations say what else a function takes.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde_json::json;

use crate::base::error::Result;
use crate::base::exec::quote;
use crate::base::paths;
use crate::judge::behaviour::carve::{self, Meaning};
use crate::judge::behaviour::catalogue::{Declarations, Declared, Passing};
use crate::judge::behaviour::harness::{Bench, Harness, RunTests, Setup, Source, write_files};
use crate::judge::behaviour::program::Value;
use crate::project::imports::{self, Imports, ModuleFile, Resolution};
use crate::project::packages::Project;
use crate::store::scratch::WorkDir;
use crate::syntax::functions;
use crate::syntax::survey::{How, Kind as DefinitionKind, Level, Visibility};
use crate::syntax::tables::is_test_path;
use crate::syntax::tree::{Kind, Node, Role};

const EXECUTOR: &str = include_str!("../../../../harnesses/javascript/executor.cjs");
const LOADER: &str = include_str!("../../../../harnesses/javascript/loader.cjs");

pub struct JavaScript;

impl Harness for JavaScript {
    fn package_folder(&self, project: &Project, path: &str) -> String {
        project.node().around(path).next().map(|package| package.folder.clone()).unwrap_or_default()
    }

    fn prepare<'a>(&self, bench: &'a Bench<'a>, _: RunTests) -> Result<Setup<'a>> {
        let mut imports: BTreeMap<&str, BTreeMap<&str, String>> = BTreeMap::new();
        for Source { file, .. } in bench.sources {
            let modules = file.survey.uses.iter().filter(|it| it.how == How::Module).map(|it| it.name.as_str());
            imports.insert(
                &file.path,
                modules.filter_map(|module| Some((module, resolve(bench, &file.path, module)?))).collect(),
            );
        }
        let importers = importers(bench, &imports);
        let names = |test: &Source, name: &str| {
            let import =
                test.file.survey.definitions.iter().find(|it| it.name == name).and_then(|it| it.import.as_ref());
            let is_path = test.file.uses_of(name).iter().any(|it| it.how == How::Module) && import.is_none();
            let module = import.map(|it| it.module.as_str()).or(is_path.then_some(name))?;
            let entry = resolve(bench, &test.file.path, module).filter(|path| !is_test_path(path))?;
            // A test that does not load the changed files only costs time.
            let loads_change =
                |module: &str| resolve(bench, &test.file.path, module).is_some_and(|it| importers.contains(&*it));
            let is_related = || test.file.survey.uses.iter().any(|it| it.how == How::Module && loads_change(&it.name));
            if !importers.contains(&*entry) && !is_related() {
                return None;
            }
            Some(match import.and_then(|it| it.name.clone()) {
                Some(member) => Meaning::Member(entry, member),
                None => Meaning::Entry(entry),
            })
        };
        let steps = carve::steps(bench.tests, bench.table, &names);
        let package = bench.project.node().at(bench.folder).and_then(|package| package.name.as_ref());
        let mut entries =
            Vec::from_iter(package.and_then(|name| resolve(bench, &paths::join(bench.folder, "index.js"), name)));
        let mut tested = std::collections::BTreeSet::new();
        for value in steps.iter().flat_map(|step| step.values()) {
            value.walk(&mut |value| {
                tested.extend(if let Value::Entry(entry) = value { Some(entry.clone()) } else { None })
            });
        }
        entries.retain(|entry| importers.contains(entry.as_str()));
        entries.extend(tested);
        let members =
            bench.sources.iter().flat_map(|it| &it.file.survey.definitions).filter(|it| it.level == Level::Member);
        let hidden: Vec<_> =
            members.filter(|it| it.visibility <= Visibility::Package).map(|it| it.name.as_str()).collect();
        let build = move |dir: &WorkDir, folder: &Path| {
            let own = format!("{}/", dir.folder.canonicalize().unwrap_or(dir.folder.clone()).display());
            let settings = json!({"folder": own, "hidden": hidden, "imports": imports}).to_string();
            write_files(folder, &[("executor.cjs", EXECUTOR), ("loader.cjs", LOADER), ("settings.json", &settings)])?;
            Ok(format!("node {0}/executor.cjs {0}/settings.json", quote(folder)))
        };
        Ok(Setup {
            entries,
            spare_entries: bench.sources[..bench.changed].iter().map(|it| it.file.path.clone()).collect(),
            call_entries: bench.calls.iter().map(|call| call.path.to_owned()).collect(),
            declarations: declarations(bench.sources),
            steps,
            edits: Vec::new(),
            build: Box::new(build),
        })
    }
}

/// The changed files, and those that load one of them. `imports` has what each specifier means in each file.
fn importers<'a>(bench: &'a Bench, imports: &BTreeMap<&'a str, BTreeMap<&str, String>>) -> HashSet<&'a str> {
    let mut found: HashSet<_> = bench.sources[..bench.changed].iter().map(|it| it.file.path.as_str()).collect();
    loop {
        let known = found.len();
        for (path, imported) in imports {
            if imported.values().any(|it| found.contains(it.as_str())) {
                found.insert(path);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

/// The one file that an import loads. Of several, the one that is nearest to the importer.
fn resolve(bench: &Bench, from: &str, module: &str) -> Option<String> {
    let imports = imports::javascript::JavaScript;
    let mut files = match imports.resolve(bench.project, from, module) {
        Resolution::Files(files) => files,
        Resolution::External => return None,
        // A test runner may have aliases of its own, such as `@/cart`.
        Resolution::Unresolved => {
            let from = ModuleFile { path: from, module_path: paths::without_extension(from), package: "" };
            let meant =
                bench.sources.iter().filter(|it| imports.may_mean(bench.project, from, module, it.file.as_module()));
            meant.map(|it| it.file.path.clone()).collect()
        }
    };
    files.retain(|path| !paths::without_extension(path).ends_with(".d"));
    let is_source = |path: &str| bench.sources.iter().any(|it| it.file.path == path);
    let is_exact = |path: &str| path == paths::join(paths::folder(from), module);
    files.into_iter().min_by_key(|path| (!is_exact(path), !is_source(path), path.len()))
}

fn declarations(sources: &[Source]) -> Declarations {
    let mut declarations = Declarations::default();
    // Those nearest to the change count.
    for Source { file, tree } in sources.iter().rev() {
        for function in tree.root().descendants().filter(|node| node.is_function() && node.get(Role::Body).is_some()) {
            let (name, mut owner) = (functions::name_of(function), functions::owner_of(function));
            let target = function.parent().and_then(|it| it.get(Role::Target)).map_or("", Node::text);
            if let Some((class, _)) = target.split_once(".prototype.") {
                owner = class.to_owned();
            }
            let parameters: Vec<_> = function.all(Role::Parameter).filter_map(parameter).collect();
            // A function with a prototype is its own constructor.
            let keys = if owner.is_empty() {
                vec![name.to_owned(), format!("{name}.constructor")]
            } else {
                vec![format!("{owner}.{name}")]
            };
            if function.ancestors().all(|outer| !outer.is_function()) || !declarations.parameters.contains_key(&keys[0])
            {
                declarations.parameters.extend(keys.into_iter().map(|key| (key, parameters.clone())));
            }
        }
        for definition in file.survey.definitions.iter().filter(|it| it.kind == DefinitionKind::Type) {
            let text = &tree.text[definition.at..definition.extent.end];
            let is_interface =
                tree.text[..definition.at].trim_end().ends_with("interface") && definition.bases.is_empty();
            let meaning = if definition.is_alias {
                text.split_once(" =").map(|(_, it)| it)
            } else {
                text.find('{').map(|at| &text[at..])
            };
            if let Some(meaning) = meaning.filter(|_| definition.is_alias || is_interface) {
                declarations.aliases.insert(definition.name.clone(), meaning.to_owned());
            }
        }
    }
    declarations
}

fn parameter(node: Node) -> Option<Declared> {
    let name = node.get(Role::Name).filter(|name| name.kind() == Kind::Name).map_or("", Node::text);
    let written = node.get(Role::Type).map(|it| it.text().trim_start_matches(':'));
    let by_default = node.get(Role::Value).map(|default| match default.kind() {
        Kind::True | Kind::False => "boolean",
        Kind::Number => "int",
        Kind::String => "string",
        _ => "",
    });
    let is_optional = node.kind() == Kind::Spread || by_default.is_some() || node.has_token("?");
    let passing = if is_optional { Passing::Optional } else { Passing::Required };
    (name != "this").then(|| (name.to_owned(), written.or(by_default).unwrap_or_default().to_owned(), passing))
}
