//! Python's inputs are recorded while the tests run, as fixtures and files make them hard to read from the source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use crate::base::error::Result;
use crate::base::exec::quote;
use crate::base::{paths, platform, text};
use crate::judge::behaviour::catalogue::Declarations;
use crate::judge::behaviour::harness::{Bench, FileEdit, Harness, RunTests, Setup, Source, write_files};
use crate::judge::behaviour::program::{Step, Value};
use crate::project::packages::Project;
use crate::store::scratch::WorkDir;
use crate::syntax::tree::{Kind, Node, Role};

const EXECUTOR: &str = include_str!("../../../../harnesses/python/executor.py");
const RECORDER: &str = include_str!("../../../../harnesses/python/bridge_recorder.py");
/// These look at the frame of their caller.
const UNWRAPPED: [&str; 7] = ["super", "locals", "globals", "vars", "eval", "exec", "dir"];
/// Those that the recorder passes on to an object of the project's.
const OPERATORS: [&str; 13] = ["==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "&", "|", "~"];
/// The most steps that one process records.
const STEPS: u32 = 1 << 17;
const PROCESSES: usize = 100;

/// The first line of a recording.
#[derive(Default, Deserialize)]
struct Interpreter {
    python: String,
    /// `sys.path`, with `{folder}` for the workspace.
    paths: Vec<String>,
}

pub struct Python;

impl Harness for Python {
    fn package_folder(&self, _: &Project, _: &str) -> String {
        String::new()
    }

    fn prepare<'a>(&self, bench: &'a Bench<'a>, run_tests: RunTests) -> Result<Setup<'a>> {
        let (interpreter, steps) = record(bench, run_tests)?;
        let is_public =
            |path: &&&str| !path.split('/').any(|part| part.starts_with('_') && !part.starts_with("__init__"));
        let module = |path: &str| module_name(bench.project, path).1;
        let mut entries: Vec<_> = bench.callers.iter().filter(is_public).map(|path| module(path)).collect();
        // A package hands on what its private modules define.
        entries.extend(bench.callers.iter().filter_map(|path| Some(module(path).split_once('.')?.0.to_owned())));
        let source_roots: Vec<_> =
            bench.callers.iter().map(|path| module_name(bench.project, path).0.to_owned()).collect();
        let build = move |dir: &WorkDir, folder: &Path| {
            let own = dir.folder.to_string_lossy();
            let mut paths: Vec<_> =
                source_roots.iter().map(|root| dir.folder.join(root).to_string_lossy().into_owned()).collect();
            paths.extend(interpreter.paths.iter().map(|path| path.replace("{folder}", &own)));
            let settings = json!({"folder": format!("{own}/"), "paths": paths}).to_string();
            write_files(folder, &[("executor.py", EXECUTOR), ("settings.json", &settings)])?;
            let python = match interpreter.python.replace("{folder}", &own) {
                recorded if recorded.is_empty() => usual_python(bench),
                recorded => recorded.into(),
            };
            Ok(format!("env PYTHONHASHSEED=0 {0} -B {1}/executor.py {1}/settings.json", quote(python), quote(folder)))
        };
        Ok(Setup {
            entries,
            spare_entries: bench.sources[..bench.changed].iter().map(|it| module(&it.file.path)).collect(),
            call_entries: bench.calls.iter().map(|call| module(call.path)).collect(),
            declarations: Declarations::default(),
            steps,
            edits: Vec::new(),
            build: Box::new(build),
        })
    }
}

fn usual_python(bench: &Bench) -> PathBuf {
    // A linked worktree has none of its own.
    let main_tree = bench.root.git_dir.as_deref().map(|git_dir| crate::base::root::common_dir(git_dir).join(".."));
    let places = [&bench.root.path, &bench.root.top]
        .into_iter()
        .chain(&main_tree)
        .flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
    places.map(|it| it.join("bin/python")).find(|it| platform::is_executable(it)).unwrap_or("python3".into())
}

/// The folder to import a file from, and its name there. A script with no extension goes by its path.
fn module_name<'p>(project: &Project, path: &'p str) -> (&'p str, String) {
    let is_package = |folder: &&str| !folder.is_empty() && project.exists(&format!("{folder}/__init__.py"));
    let root = paths::folders_around(path).find(|folder| !is_package(folder)).unwrap_or_default();
    let Some(module) = paths::below(path, root).and_then(|inner| inner.strip_suffix(".py")) else {
        return (root, format!("./{path}"));
    };
    (root, module.trim_end_matches("/__init__").replace('/', "."))
}

fn record(bench: &Bench, run_tests: RunTests) -> Result<(Interpreter, Vec<Step>)> {
    let folder = bench.recordings.join("python");
    if !folder.exists() {
        let tests: Vec<_> = bench.tests.iter().map(|test| &test.file.path).collect();
        let settings = json!({"tests": tests, "root": bench.root.in_git("")}).to_string();
        if tests.is_empty()
            || write_files(&folder, &[("bridge_recorder.py", RECORDER), ("recorder.json", &settings)]).is_err()
        {
            return Ok(Default::default());
        }
        let edits =
            bench.tests.iter().map(|test| (test.file.path.clone(), FileEdit::Replace(with_recorder(test, &folder))));
        run_tests(edits.collect(), Vec::new())?;
    }
    let mut files: Vec<_> =
        std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|it| it == "steps"));
    files.sort();
    let (mut interpreter, mut steps) = (None, Vec::new());
    for (process, path) in (0..).zip(files.iter().take(PROCESSES)) {
        let recording = text::read_file(path).unwrap_or_default();
        interpreter = interpreter.or_else(|| serde_json::from_str(recording.lines().next()?).ok());
        // Each process counts from one.
        let mut ids = HashMap::new();
        for mut step in
            recording.lines().skip(1).filter_map(|line| serde_json::from_str::<Step>(line).ok()).take(STEPS as usize)
        {
            let id = process * STEPS + ids.len() as u32;
            ids.insert(std::mem::replace(&mut step.id, id), id);
            for value in step.values_mut() {
                value.walk_mut(&mut |value| {
                    if let Value::Result(id) = value {
                        *id = ids.get(id).copied().unwrap_or(u32::MAX);
                    }
                });
            }
            steps.push(step);
        }
    }
    Ok((interpreter.unwrap_or_default(), steps))
}

/// The recorder's function that `node` is to be wrapped in.
fn wrapper(node: Node) -> Option<&'static str> {
    let parent = node.parent()?;
    let is_decorator =
        parent.kind() == Kind::Other && parent.words().next() == Some("@") && parent.children().count() == 1;
    let is_operand =
        matches!(parent.kind(), Kind::Binary | Kind::Unary) && !matches!(node.kind(), Kind::Number | Kind::String);
    match node.role() {
        // A pattern takes no call, and an annotation may never be evaluated.
        _ if node.ancestors().any(|it| {
            it.kind() == Kind::Type
                || it.parent().is_some_and(|case| case.kind() == Kind::Case && it.role() != Role::Body)
        }) =>
        {
            None
        }
        Role::Callee if node.kind() != Kind::Member && !UNWRAPPED.contains(&node.text()) => Some("function"),
        Role::Object if parent.kind() == Kind::Member && parent.role() == Role::Callee => Some("method"),
        Role::Object if node.text() != "self" => Some("target"),
        Role::Left | Role::Value if is_operand && OPERATORS.contains(&&*parent.operator()) => Some("target"),
        Role::Right if is_operand && matches!(&*parent.operator(), "in" | "not in") => Some("target"),
        _ if is_decorator && node.kind() == Kind::Call => Some("function"),
        _ => None,
    }
}

fn with_recorder(test: &Source, folder: &Path) -> String {
    let header = format!(
        "__import__('sys').path.append({});import bridge_recorder as _bridge\n",
        json!(folder.to_string_lossy())
    );
    // At one offset what closes comes first, then the header, and then what opens, from the outside in.
    let mut insertions = vec![(test.file.survey.header, 1, header)];
    for node in test.tree.root().descendants() {
        if let Some(wrapper) = wrapper(node) {
            insertions.push((node.span().start, 2, format!("_bridge.{wrapper}((")));
            insertions.push((node.span().end, 0, "))".to_owned()));
        }
    }
    insertions.sort_by_key(|(at, order, _)| (*at, *order));
    let (mut text, mut done) = (String::new(), 0);
    for (at, _, insertion) in &insertions {
        text.extend([&test.tree.text[done..*at], insertion]);
        done = *at;
    }
    text + &test.tree.text[done..]
}
