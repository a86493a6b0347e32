//! Has the project's own package manager update the lock files of the manifests that a change edits.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{self, Extras};
use crate::base::root::Root;
use crate::base::{paths, text};
use crate::project::config::PathSet;
use crate::project::packages::manifest::Format;
use crate::project::packages::{Project, locks};
use crate::store::change::{FileChange, Plan};
use crate::syntax::tables::table::Lock;

/// Besides sources and manifests, a package manager reads files with these parts in their paths.
const INPUTS: [&str; 10] =
    ["lock", "shrinkwrap", "workspace", "npmrc", "yarn", "pnpm", "patch", ".toml", "go.", "README"];

fn refusal(path: &str, cause: &str) -> Refusal {
    let hint = "Remove the dependency with your package manager, which may need the network.";
    Refusal::new(Code::LockNotUpdated, format!("cannot update {path}: {cause}"), hint)
}

/// Why a dependency cannot go from this manifest, as far as that is known without running anything.
pub fn obstacle(project: &Project, manifest: &str) -> Option<Refusal> {
    locks::of(project, manifest).into_iter().find_map(|(path, lock)| {
        match lock.run.as_deref().and_then(crate::project::commands::tools::program) {
            None => Some(refusal(&path, "its package manager cannot work offline")),
            Some(program) if !crate::project::commands::is_installed(program) => {
                Some(refusal(&path, &format!("{program} is not installed")))
            }
            Some(_) => None,
        }
    })
}

/// Adds the lock files to a plan that has passed the gates.
pub fn update(
    root: &Root,
    project: &Project,
    allowed: Option<&PathSet>,
    plan: &mut Plan,
    limit: Duration,
) -> Result<()> {
    let manifests = plan.files.iter().filter(|file| Format::of(&file.path).is_some());
    let locks: BTreeMap<_, _> = manifests.flat_map(|file| locks::of(project, &file.path)).collect();
    for (path, lock) in locks {
        if allowed.is_some_and(|allowed| !allowed.contains(&path)) {
            return Err(refusal(&path, "it is outside the allowed paths"));
        }
        let change = updated(root, project, plan, &path, lock, limit)?;
        if change.before != change.after {
            plan.files.push(change);
        }
    }
    plan.files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(())
}

/// The command runs in a copy, so it can harm nothing.
fn updated(
    root: &Root,
    project: &Project,
    plan: &Plan,
    path: &str,
    lock: &Lock,
    limit: Duration,
) -> Result<FileChange> {
    let failed = |error: std::io::Error| refusal(path, &error.to_string());
    let copy = tempfile::tempdir().map_err(failed)?;
    copy_inputs(project, plan, copy.path()).map_err(failed)?;
    let before = std::fs::read(copy.path().join(path)).map_err(failed)?;
    let command = lock.run.as_deref().unwrap_or("false");
    let outcome = exec::finish(command, &copy.path().join(paths::folder(path)), limit, Extras::default())?;
    if !outcome.passed() {
        return Err(refusal(path, &format!("`{command}` {}", outcome.describe())));
    }
    for manifest in plan.files.iter().filter(|file| Format::of(&file.path) == Some(Format::GoMod)) {
        if std::fs::read(copy.path().join(&manifest.path)).ok() != manifest.after {
            return Err(refusal(path, &format!("`{command}` would change {} too", manifest.path)));
        }
    }
    let after = std::fs::read(copy.path().join(path)).map_err(failed)?;
    let scratch = copy.path().file_name().unwrap_or_default().to_string_lossy();
    let after = with_own_name(root, &scratch, &before, after);
    let [old, new] = [&before, &after].map(|bytes| text::decode_plain(bytes).unwrap_or_default());
    let manifests = plan.files.iter().filter(|it| locks::of(project, &it.path).iter().any(|(its, _)| its == path));
    let mut faults = manifests.filter_map(|manifest| disagreement(manifest, lock, &old, &new));
    if let Some(fault) = faults.next().or_else(|| damage(path, &old, &new, &scratch)) {
        return Err(refusal(path, &format!("`{command}` {fault}")));
    }
    Ok(FileChange { path: path.to_owned(), real: root.path.join(path), before: Some(before), after: Some(after) })
}

/// npm names the lock file of a package without a name after its folder.
fn with_own_name(root: &Root, scratch: &str, before: &[u8], after: Vec<u8>) -> Vec<u8> {
    let name = |bytes: &[u8]| serde_json::from_str::<Value>(&text::decode_plain(bytes)?).ok()?.get("name").cloned();
    let folder = || Value::from(root.path.file_name().unwrap_or_default().to_string_lossy());
    let own = name(before).or_else(|| (name(&after)? == scratch).then(folder));
    match (own, name(&after), str::from_utf8(&after)) {
        (Some(own), Some(new), Ok(text)) => text.replacen(&new.to_string(), &own.to_string(), 1).into_bytes(),
        _ => after,
    }
}

/// How the new lock file fails to say what the manifest now does. An exit status of 0 does not show that it was written.
fn disagreement(manifest: &FileChange, lock: &Lock, old: &str, new: &str) -> Option<String> {
    let format = Format::of(&manifest.path)?;
    let [was, is] =
        [&manifest.before, &manifest.after].map(|it| format.dependencies(&manifest.text_of(it).unwrap_or_default()));
    // Python's tools spell one name in several ways.
    let usual = |text: &str| text.to_lowercase().replace(['_', '.'], "-");
    let (old, new) = (usual(old), usual(new));
    let is_in_name = |c: char| c.is_alphanumeric() || c == '-';
    let mentions = |text: &str, name: &str| {
        let is_whole = |&(at, _): &(usize, &str)| {
            !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
        };
        text.match_indices(name).filter(is_whole).count()
    };
    for dependency in &was {
        let name = usual(&dependency.name);
        let (before, after) = (mentions(&old, &name), mentions(&new, &name));
        let stays = is.iter().any(|it| it.name == dependency.name);
        if stays && before > 0 && after == 0 {
            return Some(format!("would also drop {}", dependency.name));
        }
        if !stays && before > 0 && after >= before && !lock.is_flat {
            return Some(format!("left {} in it", dependency.name));
        }
    }
    None
}

/// What is wrong with the new lock file by itself. `scratch` is the name of the folder in which it was made.
fn damage(path: &str, old: &str, new: &str, scratch: &str) -> Option<String> {
    let parses = match paths::extension(path) {
        "json" => serde_json::from_str::<Value>(new).is_ok(),
        _ => old.parse::<toml::Table>().is_err() || new.parse::<toml::Table>().is_ok(),
    };
    if !parses {
        return Some("wrote a file that does not parse".to_owned());
    }
    if new.contains(scratch) {
        return Some("wrote the name of a temporary folder into it".to_owned());
    }
    if let Some(host) = hosts(new).difference(&hosts(old)).min() {
        return Some(format!("would also point it at {}", exec::mask(host)));
    }
    // A removal may move and reflag the other packages, but must not upgrade any.
    let version = versions(new).difference(&versions(old)).min().copied()?;
    Some(format!("would also bring in version {version} of something"))
}

fn hosts(text: &str) -> HashSet<&str> {
    text.split("://").skip(1).filter_map(|rest| rest.split(['/', '"', '\n']).next()).collect()
}

fn versions(text: &str) -> HashSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
    words.filter(|word| word.matches('.').count() == 2).collect()
}

fn copy_inputs(project: &Project, plan: &Plan, copy: &Path) -> std::io::Result<()> {
    for file in &project.listed {
        let planned = plan.files.iter().find(|it| it.path == file.path);
        let is_input = file.language.is_some()
            || Format::of(&file.path).is_some()
            || INPUTS.iter().any(|it| file.path.contains(it));
        let place = copy.join(&file.path);
        if is_input && planned.is_none_or(|it| it.after.is_some()) {
            std::fs::create_dir_all(place.parent().unwrap_or(copy))?;
            match planned.and_then(|it| it.after.as_ref()) {
                Some(bytes) => std::fs::write(&place, bytes)?,
                None => drop(std::fs::copy(&file.location, &place)?),
            }
        }
    }
    Ok(())
}
