//! Where a change may write. Every rule judges the real path, so no symlink or `..` gets round it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::ignores::Ignores;
use super::proposal::{Action, Proposal};
use crate::base::error::{Code, Refusal, Result, excerpt, listing};
use crate::base::root::{IGNORE_FILES, Root};
use crate::project::config::{PathSet, SETTINGS_FILES};

const LINK_HOPS: usize = 40;
const PATH_BYTES: usize = 4096;

/// A path of the proposal, resolved.
#[derive(Clone, Debug)]
pub struct Target {
    /// The real path, relative to the root.
    pub path: String,
    pub real: PathBuf,
    /// Whether the name that was given is itself a symlink.
    pub is_link: bool,
}

/// The targets of a proposal's operations and of its manifest, in their order.
pub struct Scope {
    pub operations: Vec<Target>,
    pub manifest: Vec<Target>,
    /// The files that are renamed or copied, by the name that the patch gives.
    pub originals: BTreeMap<String, Target>,
}

/// Where `path` leads from the real folder `base`, whether or not it exists. `None` for a symlink loop.
pub fn real_path(base: &Path, path: &Path) -> Option<PathBuf> {
    fn follow(mut real: PathBuf, path: &Path, hops: &mut usize) -> Option<PathBuf> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                name => {
                    real.push(name);
                    if let Ok(link) = fs::read_link(&real) {
                        *hops = hops.checked_sub(1)?;
                        real.pop();
                        real = follow(real, &link, hops)?;
                    }
                }
            }
        }
        Some(real)
    }
    let real = follow(base.to_owned(), path, &mut { LINK_HOPS })?;
    // Where the file system ignores case, this gives the spelling on disk.
    Some(fs::canonicalize(&real).unwrap_or(real))
}

/// Whether `path` is ours or git's. Case is ignored, as some file systems do.
pub fn is_protected_name(path: &Path) -> bool {
    let is = |part: &std::ffi::OsStr, names: &[&str]| names.iter().any(|name| part.eq_ignore_ascii_case(name));
    path.iter().any(|part| is(part, &[".git", ".bridge"]) || is(part, &IGNORE_FILES) || is(part, &SETTINGS_FILES))
}

fn resolve(root: &Root, given: &str) -> Result<Target> {
    let unusable = |cause| {
        Refusal::new(
            Code::ProposalInvalid,
            format!("{} {cause}", excerpt(given, 200)),
            "Name a regular file by its path from the root.",
        )
    };
    if given.len() > PATH_BYTES {
        return Err(unusable("is too long for a path"));
    }
    let real = real_path(&root.path, Path::new(given))
        .ok_or_else(|| Refusal { code: Code::FileNotFound, ..unusable("runs into a symlink loop") })?;
    let Ok(inside) = real.strip_prefix(&root.path) else {
        let hint = format!(
            "Give a path relative to the root, {}, that stays inside it, also through symlinks.",
            root.path.display()
        );
        return Err(Refusal::new(
            Code::PathEscapesRoot,
            format!("{given} leads outside the root, to {}", real.display()),
            hint,
        ));
    };
    if inside.to_str().is_none() {
        return Err(unusable("leads to a name that is not UTF-8"));
    }
    Ok(Target { path: root.relative(&real), is_link: root.path.join(given).is_symlink(), real })
}

impl Scope {
    /// The real paths of the operations, as far as they are inside the root.
    pub fn touched(root: &Root, proposal: &Proposal) -> Vec<String> {
        let targets = proposal.operations.iter().filter_map(|operation| resolve(root, &operation.path).ok());
        targets.map(|target| target.path).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Applies each rule to all operations before the next, so the gravest fault is the one reported.
    pub fn check(root: &Root, proposal: &Proposal, allowed: Option<&PathSet>) -> Result<Scope> {
        let operations: Vec<_> = proposal.operations.iter().map(|it| resolve(root, &it.path)).collect::<Result<_>>()?;
        let manifest = proposal.manifest.iter().map(|it| resolve(root, &it.path)).collect::<Result<_>>()?;
        let mut originals = BTreeMap::new();
        for operation in &proposal.operations {
            if let Action::CopyFile { from } = &operation.action {
                originals.insert(from.clone(), resolve(root, from)?);
            }
        }
        let named = || proposal.operations.iter().map(|it| it.path.as_str()).zip(&operations);
        let shown = |given: &str, target: &Target| {
            if given == target.path { given.to_owned() } else { format!("{given} (really {})", target.path) }
        };

        // The settings may be symlinks into the tree, and the git directory need not be called `.git`.
        let own =
            SETTINGS_FILES.iter().chain(&IGNORE_FILES).filter_map(|name| fs::canonicalize(root.path.join(name)).ok());
        let own: Vec<_> = own.chain(root.git_dir.clone()).collect();
        let protected = |given: &str, target: &Target| {
            let given = Path::new(given);
            is_protected_name(given.strip_prefix(&root.path).unwrap_or(given))
                || is_protected_name(Path::new(&target.path))
                || own.iter().any(|path| target.real.starts_with(path))
        };
        // A copy must not bring `.git/config` or an ignored `.env` into the open.
        let named_or_read = || named().chain(originals.iter().map(|(given, target)| (given.as_str(), target)));
        if let Some((given, target)) = named_or_read().find(|(given, target)| protected(given, target)) {
            let hint =
                "Drop that operation. Git's files, bridge's own files and ignore files are only ever edited by hand.";
            return Err(Refusal::new(Code::PathProtected, format!("{} is protected", shown(given, target)), hint));
        }
        if let Some(allowed) = allowed
            && let Some((given, target)) = named().find(|(_, target)| !allowed.contains(&target.path))
        {
            let hint = format!(
                "Change only files in: {}. Or have {} added to the allowed paths.",
                listing(&allowed.entries()),
                target.path
            );
            return Err(Refusal::new(
                Code::PathNotAllowed,
                format!("{} is outside the allowed paths", shown(given, target)),
                hint,
            ));
        }
        let mut ignores = Ignores::new(root);
        for (given, target) in named_or_read() {
            if let Some(rule) = ignores.rule_for(&target.real) {
                let hint = "Drop that operation. If the file is generated, change what it is generated from.";
                return Err(Refusal::new(
                    Code::PathIgnored,
                    format!("{} is ignored by {rule}", shown(given, target)),
                    hint,
                ));
            }
        }
        Ok(Scope { operations, manifest, originals })
    }
}
