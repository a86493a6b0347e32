//! The order of the rooms in `src/`: each imports only those before it, and none has a cycle among its parts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ra_ap_parser::{Edition, LexedStr};

const ROOMS: [&str; 10] = ["base", "syntax", "project", "graph", "store", "judge", "engine", "propose", "loops", "cli"];

/// A module's path below `crate`.
type Module = Vec<String>;

/// Reads the path or the tree of paths at `at`, and returns where it ends.
fn read_tree(tokens: &[&str], mut at: usize, mut path: Module, found: &mut Vec<Module>) -> usize {
    loop {
        match tokens[at] {
            "{" => {
                while tokens[at] != "}" && tokens[at + 1] != "}" {
                    at = read_tree(tokens, at + 1, path.clone(), found);
                    at += if tokens[at] == "as" { 2 } else { 0 };
                }
                return at + if tokens[at] == "}" { 1 } else { 2 };
            }
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name => path.push(name.to_owned()),
        }
        if !tokens[at + 1..].starts_with(&[":", ":"]) {
            found.push(path);
            return at + 1;
        }
        at += 3;
    }
}

/// The paths into this crate that the text of `module` holds, in imports or in code.
fn paths_in(text: &str, module: &Module, modules: &BTreeSet<Module>) -> Vec<Module> {
    let lexed = LexedStr::new(Edition::Edition2024, text);
    let tokens: Vec<_> = (0..lexed.len()).filter(|&at| !lexed.kind(at).is_trivia()).map(|at| lexed.text(at)).collect();
    // For each open brace, the module within it.
    let (mut scopes, mut found, mut at) = (vec![module.clone()], Vec::new(), 0);
    while at < tokens.len() {
        let here = scopes.last().unwrap().clone();
        let child = [&here[..], &[tokens[at].to_owned()]].concat();
        let starts_path = tokens[at + 1..].starts_with(&[":", ":"]) && !tokens[..at].ends_with(&[":", ":"]);
        if starts_path && (matches!(tokens[at], "crate" | "super" | "self") || modules.contains(&child)) {
            at = read_tree(&tokens, at, here, &mut found);
            continue;
        }
        match tokens[..=at] {
            [.., "mod", name, "{"] => scopes.push([&here[..], &[name.to_owned()]].concat()),
            [.., "{"] => scopes.push(here),
            [.., "}"] => drop(scopes.pop()),
            _ => {}
        }
        at += 1;
    }
    found
}

/// `room::part` for each file or folder in a room, and `room` for what its `mod.rs` holds or hands on.
fn part_of(path: &Module, modules: &BTreeSet<Module>) -> String {
    let length = if path.len() > 1 && modules.contains(&path[..2]) { 2 } else { 1 };
    path[..length].join("::")
}

/// What is wrong with these sources, each given with its module.
fn faults(sources: &BTreeMap<Module, String>) -> Vec<String> {
    let modules: BTreeSet<_> = sources.keys().cloned().collect();
    let floor = |path: &Module| ROOMS.iter().position(|room| *room == path[0]);
    let (mut faults, mut imports) = (Vec::new(), BTreeMap::<String, BTreeSet<String>>::new());
    for (module, text) in sources {
        if floor(module).is_none() {
            faults.push(format!("{} is in no room", module.join("::")));
        }
        for path in paths_in(text, module, &modules) {
            let (from, to) = (part_of(module, &modules), part_of(&path, &modules));
            if floor(&path) > floor(module) {
                faults.push(format!("{} imports {}", module.join("::"), path.join("::")));
            } else if floor(&path) == floor(module) && from != to {
                imports.entry(from).or_default().insert(to);
            }
        }
    }
    // A part that imports nothing, or that nothing imports, is on no cycle.
    loop {
        let before = imports.clone();
        imports.retain(|part, targets| {
            targets.retain(|target| before.contains_key(target));
            !targets.is_empty() && before.values().any(|targets| targets.contains(part))
        });
        if imports == before {
            break;
        }
    }
    faults.extend(imports.iter().map(|(part, targets)| format!("{part} is on a cycle, through {targets:?}")));
    faults
}

#[test]
fn imports_go_one_way() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&src) {
        let path = entry.unwrap().into_path();
        let inner = path.strip_prefix(&src).unwrap().to_str().unwrap();
        if let Some(module) = inner.strip_suffix(".rs")
            && !matches!(module, "lib" | "main")
        {
            let module = module.trim_end_matches("/mod").split('/').map(str::to_owned).collect();
            sources.insert(module, std::fs::read_to_string(&path).unwrap());
        }
    }
    assert!(ROOMS.iter().all(|room| sources.contains_key(&vec![(*room).to_owned()])));
    assert_eq!(faults(&sources), [""; 0]);
}

#[test]
fn an_import_upward_and_a_cycle_are_seen() {
    let faults_of = |files: &[(&str, &str)]| {
        let module = |name: &str| name.split("::").map(str::to_owned).collect();
        faults(&files.iter().map(|(name, text)| (module(name), (*text).to_owned())).collect())
    };
    assert_eq!(faults_of(&[("base::a", "use crate::{base::b as c, cli::{d,},};")]), ["base::a imports cli::d"]);
    assert_eq!(faults_of(&[("store::a", "fn f() { crate::judge::g() }")]), ["store::a imports judge::g"]);
    assert_eq!(faults_of(&[("cli", "pub use a::A;"), ("cli::a", "use super::A;")]).len(), 2);
    assert_eq!(faults_of(&[("cli", "pub use a::A;"), ("cli::a", "mod tests { use super::A; }")]), [""; 0]);
    assert_eq!(faults_of(&[("tools", "")]), ["tools is in no room"]);
}
