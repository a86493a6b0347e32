//! Go's executor is built as the package's only test, with a table of its exported names.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::error::Result;
use crate::base::exec::quote;
use crate::base::paths;
use crate::judge::behaviour::carve::{self, Meaning};
use crate::judge::behaviour::catalogue::Declarations;
use crate::judge::behaviour::harness::{
    Bench, FileEdit, Harness, RunTests, Setup, Source, compile_failure, write_files,
};
use crate::project::packages::Project;
use crate::store::scratch::WorkDir;
use crate::syntax::survey::{Kind, Level};

const EXECUTOR: &str = include_str!("../../../../harnesses/go/executor_test.go");
const HITS: &str = include_str!("../../../../harnesses/go/hits.go");
const MEMBERS: &str = include_str!("../../../../harnesses/go/members_test.go");
const MEMBERS_FILE: &str = "zz_bridge_members_test.go";
/// Two executors and bridge take turns many times a second, so more threads and eager collection only cost time.
const RUNTIME: &str = "GOMAXPROCS=1 GOGC=400";
/// How often the table is cut down to what compiles.
const BUILDS: usize = 4;

pub struct Go;

impl Harness for Go {
    fn package_folder(&self, _: &Project, path: &str) -> String {
        paths::folder(path).to_owned()
    }

    fn has_subfolders(&self) -> bool {
        false
    }

    fn prepare<'a>(&self, bench: &'a Bench<'a>, _: RunTests) -> Result<Setup<'a>> {
        let package = bench.sources.first().map_or("", |it| &it.file.survey.package);
        let members = members(bench.sources, package);
        let names = |_: &Source, name: &str| match members.contains_key(name) {
            true => Some(Meaning::Member(package.to_owned(), name.to_owned())),
            false => (name == package).then(|| Meaning::Entry(package.to_owned())),
        };
        let steps = carve::steps(bench.tests, bench.table, &names);
        let in_package = move |text: &str| text.replace("package subject", &format!("package {package}"));
        let place = |name: &str| paths::join(bench.folder, name);
        let tests = bench
            .project
            .starting_with(bench.folder)
            .filter(|path| paths::folder(path) == bench.folder && path.ends_with("_test.go"));
        let mut edits: Vec<_> = tests.map(|path| (path.to_owned(), FileEdit::Delete)).collect();
        edits.push((place("zz_bridge_hits.go"), FileEdit::Replace(in_package(HITS))));
        edits.push((place("zz_bridge_executor_test.go"), FileEdit::Replace(in_package(EXECUTOR))));
        let entries: Vec<_> = members.iter().map(|(name, value)| format!("\"{name}\": {value},")).collect();
        let case = |call: &crate::judge::behaviour::harness::Call| {
            format!("func() []bridgereflect.Value {{ return bridgeValues({}) }},\n", call.expression)
        };
        let mut setups: Vec<_> = bench.calls.iter().map(|call| call.setup).collect();
        setups.dedup();
        let table = in_package(MEMBERS)
            .replace("// MEMBERS", &entries.join("\n"))
            .replace("// SETUP", &setups.join("\n"))
            .replace("// CASES", &bench.calls.iter().map(case).collect::<String>());
        Ok(Setup {
            entries: vec![package.to_owned()],
            spare_entries: Vec::new(),
            call_entries: vec![package.to_owned(); bench.calls.len()],
            declarations: Declarations::default(),
            steps,
            edits,
            build: Box::new(move |dir, folder| build(bench, dir, folder, &table)),
        })
    }
}

/// The exported names, each with the expression for it.
fn members<'a>(sources: &'a [Source], package: &str) -> BTreeMap<&'a str, String> {
    let mut members = BTreeMap::new();
    for survey in sources.iter().map(|it| &it.file.survey).filter(|it| it.package == package) {
        for definition in
            survey.definitions.iter().filter(|it| it.level == Level::Module && it.name.starts_with(char::is_uppercase))
        {
            let name = &definition.name;
            let is_generic = survey.text[definition.at + name.len()..].starts_with('[');
            let value = match definition.kind {
                Kind::Function if is_generic => format!("{name}[int]"),
                Kind::Function | Kind::Variable => name.clone(),
                Kind::Type if !is_generic => format!("bridgereflect.TypeOf((*{name})(nil)).Elem()"),
                _ => continue,
            };
            members.insert(name.as_str(), value);
        }
    }
    members
}

/// Names that are for other platforms, or need other type arguments, are dropped from the table as the compiler finds them.
fn build(bench: &Bench, dir: &WorkDir, folder: &Path, table: &str) -> Result<String, String> {
    let package = dir.folder.join(bench.folder);
    let overlay = serde_json::json!({"Replace": {package.join(MEMBERS_FILE).to_string_lossy(): folder.join(MEMBERS_FILE).to_string_lossy()}});
    let tools = quote(folder);
    let script = format!(
        "cd {} && go test -c -vet=off -gcflags=-e -ldflags='-s -w' -overlay {tools}/overlay.json -o {tools}/executor .",
        quote(&package)
    );
    let mut lines: Vec<_> = table.lines().collect();
    let mut output = String::new();
    for _ in 0..BUILDS {
        write_files(folder, &[(MEMBERS_FILE, &lines.join("\n")), ("overlay.json", &overlay.to_string())])?;
        let Err(said) = bench.compile(dir, &script) else { return Ok(format!("env {RUNTIME} {tools}/executor")) };
        output = said;
        let numbers =
            output.split(MEMBERS_FILE).skip(1).filter_map(|rest| rest.split(':').nth(1)?.parse::<usize>().ok());
        let faulty: Vec<_> = numbers
            .filter_map(|number| number.checked_sub(1))
            .filter(|it| lines.get(*it).is_some_and(|line| line.trim_start().starts_with('"')))
            .collect();
        if faulty.is_empty() {
            break;
        }
        for index in faulty {
            lines[index] = "";
        }
    }
    Err(compile_failure(output))
}
