//! Gathers what the static gates need from outside the plan, and runs them in order.

use std::path::Path;

use super::locks;
use super::options::Scrutiny;
use super::references::{self, References};
use crate::base::error::{Code, Result};
use crate::base::root::Root;
use crate::base::{exec, platform};
use crate::graph::index::View;
use crate::judge::gate::{self, Objection, Subject, metric};
use crate::judge::leftovers;
use crate::judge::revision::Revision;
use crate::project::config::{Settings, Simpler};
use crate::project::packages::Project;
use crate::project::scan::Workers;
use crate::store::change::{FileChange, Plan, Proposal, Scope};
use crate::syntax::analysis;

pub fn check<'a>(
    root: &Root,
    settings: &Settings,
    command: Option<&str>,
    plan: &'a Plan,
    references: &References,
    scrutiny: Scrutiny,
) -> Result<Vec<Subject<'a>>> {
    let before = references.before();
    let project = &references.index.project;
    let mut subjects: Vec<_> = plan
        .files
        .iter()
        // A plan names a file that it leaves alone only if the checkout holds another version of that.
        .filter(|file| file.before != file.after || std::fs::read(&file.real).ok() == file.before)
        .map(|file| subject(project, settings, file, &references.reexported(&before, &file.path)))
        .collect();
    if scrutiny != Scrutiny::None {
        for subject in &mut subjects {
            subject.hide_respellings();
        }
    }
    note_resources(&mut subjects, references);
    let revisions = &references.revisions;
    check_files(root, settings, command, &subjects, losing_own_tests(revisions, &before))?;
    gate::joined::check(revisions)?;
    references.index.check_complete()?;
    gate::first(references.resource_objections(plan))?;
    let after = references.after();
    gate::dangling::check(revisions, &before, &after)?;
    gate::language::check_components(revisions, &before)?;
    gate::dependencies::check(&subjects, &after)?;
    let mut manifests = subjects.iter().filter(|it| !it.removed_dependencies.is_empty());
    match manifests.find_map(|it| locks::obstacle(project, &it.file.path)) {
        Some(refusal) => Err(refusal),
        None => Ok(subjects),
    }
}

fn note_resources(subjects: &mut [Subject], references: &References) {
    for subject in subjects {
        let Some(change) = references.resources.iter().find(|it| it.path == subject.file.path) else { continue };
        subject.resources = Some(change.size);
        // The keys of a script are no lines of code either.
        if change.is_whole_file() {
            (subject.before, subject.after) = Default::default();
        }
    }
}

/// A touched file, with only the API that can be used from outside.
fn subject<'a>(project: &Project, settings: &Settings, file: &'a FileChange, reexported: &[String]) -> Subject<'a> {
    let mut subject = Subject::in_language(file, references::language_of(file, settings), reexported);
    subject.hide_internal_api(&references::exposure(project, settings, file));
    // The gate on tests decides which of them may go.
    if settings.remove_own_tests && settings.is_test(&file.path) {
        subject.before.outline.api.clear();
    }
    if settings.whole_program {
        subject.removed_dependencies = gate::dependencies::removed(file);
    }
    subject
}

/// The files whose tests change only by going with the code that they were about.
fn losing_own_tests<'r>(revisions: &'r [Revision], before: &View) -> Vec<&'r str> {
    if !before.settings.remove_own_tests && !before.settings.has_internal_code() {
        return Vec::new();
    }
    let all = revisions.iter().zip(leftovers::of(revisions, before));
    // The tests in a module that nothing declares are never compiled.
    let spared = all.filter(|(revision, leftovers)| {
        (leftovers.is_orphan && revision.old.file.table().declares_modules)
            || leftovers::spares_other_tests(revision, &leftovers.own_tests)
    });
    spared.map(|(revision, _)| revision.old.file.path.as_str()).collect()
}

/// All that the gates on syntax, API and references object to in a change that may do more than simplify. The subjects
/// are its source files, without tests.
pub fn objections<'a>(
    root: &Root,
    settings: &Settings,
    plan: &'a Plan,
    workers: &Workers,
) -> Result<(Vec<Subject<'a>>, Vec<Objection>)> {
    let references = References::load(root, settings, plan, workers);
    references.index.check_complete()?;
    let (before, mut found, mut subjects) = (references.before(), Vec::new(), Vec::new());
    let is_test = |path: &str| settings.is_test(path);
    for file in plan.files.iter().filter(|file| file.language().is_some()) {
        let subject = subject(&references.index.project, settings, file, &references.reexported(&before, &file.path));
        // Fixtures may be broken on purpose.
        if is_test(&file.path) || is_test_module(root, file) {
            continue;
        } else if let Err(refusal) = gate::syntax::check(std::slice::from_ref(&subject)) {
            found.push(Objection {
                path: file.path.clone(),
                line: subject.after.outline.errors.first().map_or(1, |it| it.line),
                refusal,
                ground: gate::Ground::Seen,
            });
            continue;
        }
        subjects.push(subject);
    }
    let dangling = gate::dangling::objections(&references.revisions, &before, &references.after());
    // What a runner calls may go from a test file; what other code calls may not.
    let dangling = dangling
        .into_iter()
        .filter(|it| it.ground == gate::Ground::Seen || subjects.iter().any(|subject| subject.file.path == it.path));
    let broken: Vec<_> = found.iter().map(|it| it.path.clone()).collect();
    found.extend(gate::joined::objections(&references.revisions).into_iter().filter(|it| !is_test(&it.path)));
    found.extend(gate::exports::objections(&subjects).into_iter().chain(gate::signature::objections(&subjects)));
    found.extend(dangling.filter(|it| !broken.contains(&it.path)));
    // A change may well edit a sheet or a translation.
    let is_use = |it: &Objection| it.refusal.code == Code::SimplifyDanglingReference;
    found.extend(references.resource_objections(plan).into_iter().filter(is_use));
    Ok((subjects, found))
}

/// The plan of a proposal that passes the gates which look only at its own files. It runs nothing. The caller vouches for what
/// it does to the tests in `own_tests_only`.
pub fn screen(
    root: &Root,
    view: &View,
    command: Option<&str>,
    proposal: &Proposal,
    own_tests_only: Vec<&str>,
    simpler: Simpler,
) -> Result<Plan> {
    let settings = view.settings;
    let plan = Plan::new(proposal, &Scope::check(root, proposal, settings.allowed_paths.as_ref())?)?;
    let subjects: Vec<_> = plan.files.iter().map(|file| subject(view.project, settings, file, &[])).collect();
    check_files(root, settings, command, &subjects, own_tests_only)?;
    metric::check(&metric::measure(&subjects, simpler))?;
    Ok(plan)
}

/// The gates that need to know nothing of other files' code.
fn check_files(
    root: &Root,
    settings: &Settings,
    command: Option<&str>,
    subjects: &[Subject],
    own_tests_only: Vec<&str>,
) -> Result<()> {
    let files = subjects.iter().map(|it| it.file);
    let context = gate::tests::Context {
        configured: &settings.test_paths,
        own_tests_only,
        scripts: command.iter().flat_map(|command| exec::scripts_run_by(command, &root.path)).collect(),
        test_modules: files.filter(|file| is_test_module(root, file)).map(|file| file.path.as_str()).collect(),
    };
    gate::tests::check(subjects, &context)?;
    gate::language::check(subjects, settings.has_internal_code())?;
    gate::syntax::check(subjects)?;
    gate::exports::check(subjects)?;
    gate::signature::check(subjects)
}

/// Whether a parent module declares `file`, or a folder above it, as in `#[cfg(test)] mod helpers;`.
fn is_test_module(root: &Root, file: &FileChange) -> bool {
    let Some(language) = file.language().filter(|language| !language.table.module_roots.is_empty()) else {
        return false;
    };
    let declares = |parent: &Path, name: &str| {
        let mut bytes = Vec::new();
        let declaration = format!("mod {name};");
        platform::read_start(parent, crate::syntax::limits::FILE_BYTES + 1, &mut bytes).is_ok()
            && [&declaration, "test"].iter().all(|text| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
            && analysis::inspect(&root.relative(parent), language, &bytes, &[])
                .is_ok_and(|facts| facts.outline.tests.iter().any(|test| test.text.contains(&declaration)))
    };
    file.real.ancestors().take_while(|module| *module != root.path).any(|module| {
        let (Some(name), Some(folder)) = (module.file_stem().and_then(|it| it.to_str()), module.parent()) else {
            return false;
        };
        let beside = folder.with_extension(file.real.extension().unwrap_or_default());
        let parents = language.table.module_roots.iter().map(|name| folder.join(name)).chain([beside]);
        parents
            .filter(|parent| parent.starts_with(&root.path) && parent.is_file())
            .any(|parent| declares(&parent, name))
    })
}
