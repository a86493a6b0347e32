//! The project's test command, from the `checks` in `grammars/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::Root;
use crate::language::table::{Check, Table};
use crate::language::{self, Language};
use crate::{platform, text};

/// For each language in `paths`, the check of the outermost project that holds the file. For a file with none, every
/// check that the root has.
pub fn validation(root: &Root, paths: &[String]) -> Vec<String> {
    let places = paths.iter().map(|path| {
        let language = Language::by_extension(Path::new(path));
        (language.map(|it| it.family().name()), Path::new(path).parent().unwrap_or(Path::new("")))
    });
    let mut commands = Vec::new();
    for (language, folder) in places.collect::<BTreeSet<_>>() {
        let folders: Vec<_> = folder.ancestors().collect();
        let own = language
            .and_then(Language::named)
            .and_then(|it| folders.iter().rev().find_map(|folder| command(root, folder, &it.table)));
        match own {
            Some(command) => commands.push(command),
            None => commands.extend(language::ALL.iter().filter_map(|it| command(root, Path::new(""), &it.table))),
        }
    }
    commands
}

fn command(root: &Root, relative: &Path, table: &Table) -> Option<String> {
    let folder = root.path.join(relative);
    let run = table.checks.iter().filter(|check| applies(check, &folder)).find_map(|check| {
        let mut runners = table.runners.get(&check.run).into_iter().flatten();
        match runners.find(|it| folder.join(&it.file).is_file() && (!it.if_installed || is_installed(&it.run))) {
            Some(runner) => Some(&runner.run),
            None => (!check.if_installed || is_installed(&check.run)).then_some(&check.run),
        }
    })?;
    match relative.to_str()? {
        "" => Some(run.clone()),
        inner => Some(format!("cd {} && {run}", shlex::try_quote(&format!("./{inner}")).ok()?)),
    }
}

fn applies(check: &Check, folder: &Path) -> bool {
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
