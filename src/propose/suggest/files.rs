//! Files that nothing loads. Those that only load each other go together.

use std::collections::{HashMap, HashSet};

use super::finding::Clusters;
use super::sparing::{Reason as Sparing, Spared};
use super::{Cut, Finding, Reason, Suggester};
use crate::base::error::listing;
use crate::base::paths::{file_name, folders_around};
use crate::graph::index::{File, Orphan, View};
use crate::project::packaging::Audience;
use crate::syntax::survey::{Kind, Level};

pub struct Files<'a> {
    pub findings: Vec<Finding<'a>>,
    /// The paths of all that nothing loads, spared or not. No other rule looks at them.
    pub unloaded: HashSet<&'a str>,
}

/// By language and folder, how many source files are in and below it, and how many of those are orphans.
type Counts<'a> = HashMap<(&'static str, &'a str), (usize, usize)>;

pub fn find<'a>(suggester: &Suggester<'a>) -> Files<'a> {
    let view = &suggester.view;
    let is_candidate = |file: &&'a File| Some(*file).filter(|file| view.needs_import(file));
    let mut candidates: Vec<_> =
        suggester.workers.map(&suggester.changeable, is_candidate).into_iter().flatten().collect();
    let mut orphans = view.orphans(&candidates);
    let (counts, mut unloaded) = (count(view, &orphans), HashSet::new());
    // Sparing one keeps alive what it loads.
    candidates.clear();
    for Orphan { file, .. } in &orphans {
        match doubt(suggester, file, &counts) {
            Some((reason, detail)) => {
                suggester.spare(Spared::file(file, reason, detail));
                unloaded.insert(file.path.as_str());
            }
            None => candidates.push(file),
        }
    }
    orphans = view.orphans(&candidates);
    for file in suggester.files.iter().filter(|it| it.exposure.is_removable() && !it.table().packages_are_folders) {
        if !view.needs_import(file)
            && !file.imports().starts_build(view.project, file.as_module())
            && view.loaders_of(file).is_empty()
        {
            let loader = view.pattern_loader(file).map(|(loader, at)| loader.place(at));
            let reason = match loader {
                Some(_) => Sparing::LoadedByPattern,
                None if file.adds_types() => Sparing::UsedImplicitly,
                None => Sparing::MayBeScript,
            };
            suggester.spare(Spared::file(file, reason, loader));
        }
    }
    unloaded.extend(orphans.iter().map(|it| it.file.path.as_str()));
    let mut clusters = Clusters::new(orphans.len());
    for (number, orphan) in orphans.iter().enumerate() {
        for &loader in &orphan.loaded_by {
            clusters.join(number, loader);
        }
    }
    let groups = clusters.groups().into_iter().map(|group| Vec::from_iter(group.iter().map(|&it| orphans[it].file)));
    let findings = groups.filter(|files| files.iter().all(|file| suggester.is_in_scope(file))).map(finding).collect();
    Files { findings, unloaded }
}

fn finding(files: Vec<&File>) -> Finding<'_> {
    let others: Vec<_> = files[1..].iter().map(|file| file.path.as_str()).collect();
    let with = if others.is_empty() { String::new() } else { format!(", with {}", listing(&others)) };
    let summary = format!("{}:1: unused file{with}", files[0].path);
    Finding::dead(Reason::UnusedFile, summary, files.into_iter().map(Cut::file).collect())
}

fn count<'a>(view: &View<'a>, orphans: &[Orphan]) -> Counts<'a> {
    let mut counts = Counts::new();
    let orphans: HashSet<_> = orphans.iter().map(|it| &it.file.path).collect();
    for file in view.files.values().filter(|file| !orphans.is_empty() && !view.settings.is_test(&file.path)) {
        // An `__init__.py` is there for its folder, and says nothing of whether that is used.
        let Some(family) = file.family().filter(|_| !file_name(&file.path).starts_with("__")) else { continue };
        for folder in folders_around(&file.path) {
            let (all, dead) = counts.entry((family.name(), folder)).or_default();
            (*all, *dead) = (*all + 1, *dead + usize::from(orphans.contains(&file.path)));
        }
    }
    counts
}

/// Why a file may be loaded in a way that bridge does not know.
fn doubt(suggester: &Suggester, file: &File, counts: &Counts) -> Option<(Sparing, Option<String>)> {
    let view = &suggester.view;
    let top = || file.items().filter(|it| it.level == Level::Module && it.kind != Kind::Import);
    // A linter's exception, or a word on one definition, says nothing of whether the file is needed.
    let has_marker = file.survey.comments.iter().any(|it| file.survey.text[it.clone()].contains("bridge: keep"));
    if has_marker || top().any(|item| suggester.is_listed_to_keep(item)) {
        return Some((Sparing::Marked, None));
    }
    let counted = |folder| file.family().and_then(|it| counts.get(&(it.name(), folder))).copied().unwrap_or_default();
    let package = folders_around(&file.path).find(|folder| view.project.has_manifest(folder)).unwrap_or_default();
    let (all, dead) = counted(package);
    if 2 * dead > all && file.exposure.audience != Audience::Listed {
        return Some((
            Sparing::NoEntryPoint,
            Some(format!("no entry point leads to {dead} of its package's {all} files")),
        ));
    }
    let loader = view.computing_loader(file);
    for folder in folders_around(&file.path).take_while(|folder| *folder != package) {
        let (all, dead) = counted(folder);
        let is_conventional = file.reflection().loaded_folders.iter().any(|name| name == file_name(folder));
        if dead == all && (is_conventional || loader.is_some()) {
            return Some((Sparing::LoadedByPattern, loader.or(Some(format!("a framework may load all of {folder}")))));
        }
    }
    // A scan finds what is decorated, or has a base.
    let found = top().find_map(|item| item.called_by.clone().or_else(|| view.may_be_scanned(item)));
    found.filter(|_| file.table().reflective).map(|cause| (Sparing::UsedImplicitly, Some(cause)))
}
