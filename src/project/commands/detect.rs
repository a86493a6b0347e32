//! The checks of each package, from the `checks` in `grammars/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{Check, Kind};
use crate::base::root::Root;
use crate::base::{platform, text};
use crate::syntax::tables::table::{CheckRule, StaticCheck, Table};
use crate::syntax::tables::{self, Language};

/// For each language in `paths`, the checks of the package that holds the file. For a file in none, all of the root's.
/// A type check or a build comes before the tests, and is no use without any.
pub fn checks(root: &Root, paths: &[String]) -> Vec<Check> {
    let mut places = BTreeSet::new();
    for path in paths.iter().map(Path::new) {
        let language = Language::by_extension(path).map(|it| it.family().name());
        places.insert((language, path.parent().unwrap_or(Path::new(""))));
    }
    let mut found = Vec::new();
    for (language, folder) in places {
        let own = language.and_then(Language::named).map(|it| for_folder(root, folder, &it.table)).unwrap_or_default();
        if own.iter().all(|check| check.optional) {
            found.extend(tables::ALL.iter().flat_map(|it| for_folder(root, Path::new(""), &it.table)));
        }
        found.extend(own);
    }
    found.sort_by_key(|check| !check.optional);
    if found.iter().all(|check| check.optional) { Vec::new() } else { super::distinct(found) }
}

/// The command that builds the Node package in `folder`.
pub fn build(root: &Root, folder: &str) -> Option<String> {
    let table = &Language::named("javascript")?.table;
    let rules: Vec<_> = table.checks.iter().filter(|rule| matches!(rule.kind, Some(StaticCheck::Build))).collect();
    Some(first_check(root, Path::new(folder), table, &rules)?.command)
}

/// The outermost package that has a check stands for those inside it, unless the language's tools leave them out.
fn for_folder(root: &Root, folder: &Path, table: &Table) -> Vec<Check> {
    let mut packages: Vec<_> = folder.ancestors().collect();
    packages.reverse();
    let limit = if table.separate_nested_packages { usize::MAX } else { 1 };
    let (tests, others): (Vec<_>, Vec<_>) = table.checks.iter().partition(|rule| rule.kind.is_none());
    let mut found = Vec::new();
    for rules in [others, tests] {
        found.extend(packages.iter().filter_map(|package| first_check(root, package, table, &rules)).take(limit));
    }
    found
}

fn first_check(root: &Root, package: &Path, table: &Table, rules: &[&CheckRule]) -> Option<Check> {
    let folder = root.path.join(package);
    let mut fitting = rules.iter().filter(|rule| applies(rule, &folder));
    let (rule, run) = fitting.find_map(|rule| Some((rule, command(rule, table, &folder)?)))?;
    let package = package.to_str()?;
    let command = match package {
        "" => run,
        inner => format!("cd {} && {run}", crate::base::exec::quote(format!("./{inner}"))),
    };
    Some(Check {
        command,
        kind: match rule.kind {
            None => Kind::Test,
            Some(StaticCheck::Types) => Kind::Types,
            Some(StaticCheck::Build) => Kind::Build,
        },
        source: "manifest".to_owned(),
        selected: true,
        optional: rule.kind.is_some(),
        package: package.to_owned(),
    })
}

/// The rule's command, through the project's own environment or package manager if it has one.
fn command(rule: &CheckRule, table: &Table, folder: &Path) -> Option<String> {
    let (program, arguments) = rule.run.split_at(rule.run.find(' ').unwrap_or(rule.run.len()));
    for launcher in table.launchers.iter().filter(|it| it.programs.iter().any(|name| name == program)) {
        let fill = |text: &str| text.replace("{program}", program);
        if folder.join(fill(&launcher.file)).is_file() && (!launcher.if_installed || is_installed(&launcher.run)) {
            return Some((fill(&launcher.run) + arguments).replace(" run run ", " run "));
        }
    }
    (!rule.if_installed || is_installed(program)).then(|| rule.run.clone())
}

fn applies(check: &CheckRule, folder: &Path) -> bool {
    check.files.iter().flat_map(|pattern| expand(folder, pattern)).filter(|path| path.is_file()).any(|path| {
        if check.containing.is_none() && check.lacking.is_none() {
            return true;
        }
        let content = fs::read(path).ok().and_then(|bytes| text::decode_plain(&bytes)).unwrap_or_default();
        let holds =
            |pattern: &String| Regex::new(pattern).expect("the patterns in grammars/ are valid").is_match(&content);
        check.containing.iter().all(holds) && !check.lacking.iter().any(holds)
    })
}

/// The files that match a pattern with at most one `*`, in its last part.
fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let (inner, name) = pattern.rsplit_once('/').unwrap_or(("", pattern));
    let Some((start, end)) = name.split_once('*') else { return vec![folder.join(pattern)] };
    let entries = fs::read_dir(folder.join(inner)).into_iter().flatten().flatten();
    let matching = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(|name| name.starts_with(start) && name.ends_with(end)));
    matching.map(|entry| entry.path()).collect()
}

pub fn is_installed(command: &str) -> bool {
    let program = command.split(' ').next().unwrap_or(command);
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| platform::is_executable(&folder.join(program)))
}
