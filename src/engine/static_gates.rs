//! Gathers what the static gates need from outside the plan, and runs them in order.

use std::path::Path;

use super::Scrutiny;
use super::references::References;
use crate::change::{FileChange, Plan};
use crate::config::{Root, Settings};
use crate::error::Result;
use crate::gate::{self, Objection, Subject};
use crate::scan::Workers;
use crate::{analysis, exec, scan};

pub fn check<'a>(
    root: &Root,
    settings: &Settings,
    command: Option<&str>,
    plan: &'a Plan,
    references: &References,
    scrutiny: Scrutiny,
) -> Result<Vec<Subject<'a>>> {
    let before = references.before();
    let mut subjects: Vec<_> =
        plan.files.iter().map(|file| Subject::new(file, &references.reexported(&before, &file.path))).collect();
    if scrutiny != Scrutiny::None {
        subjects.iter_mut().for_each(Subject::hide_respellings);
    }
    check_files(root, settings, command, &mut subjects)?;
    gate::joined::check(&references.revisions)?;
    references.index.check_complete()?;
    gate::dangling::check(&references.revisions, &before, &references.after())?;
    Ok(subjects)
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
    let is_test = |path: &str| crate::language::is_test_path(path) || settings.test_paths.contains(path);
    for file in plan.files.iter().filter(|file| file.language().is_some()) {
        let mut subject = Subject::new(file, &references.reexported(&before, &file.path));
        // Fixtures may be broken on purpose.
        if is_test(&file.path) || is_test_module(root, file) {
            continue;
        } else if let Err(refusal) = gate::syntax::check(std::slice::from_ref(&subject)) {
            found.push(Objection {
                path: file.path.clone(),
                line: subject.after.outline.errors.first().map_or(1, |it| it.line),
                refusal,
                is_presumed: false,
            });
            continue;
        } else if settings.is_internal(&file.path) {
            subject.before.outline.api.clear();
        }
        subjects.push(subject);
    }
    let dangling = gate::dangling::objections(&references.revisions, &before, &references.after());
    // What a runner calls may go from a test file; what other code calls may not.
    let dangling = dangling
        .into_iter()
        .filter(|it| !it.is_presumed || subjects.iter().any(|subject| subject.file.path == it.path));
    let broken: Vec<_> = found.iter().map(|it| it.path.clone()).collect();
    found.extend(gate::joined::objections(&references.revisions).into_iter().filter(|it| !is_test(&it.path)));
    found.extend(gate::exports::objections(&subjects).into_iter().chain(gate::signature::objections(&subjects)));
    found.extend(dangling.filter(|it| !broken.contains(&it.path)));
    Ok((subjects, found))
}

/// The gates that need to know nothing of other files' code.
pub fn check_files(root: &Root, settings: &Settings, command: Option<&str>, subjects: &mut [Subject]) -> Result<()> {
    for subject in subjects.iter_mut().filter(|it| settings.is_internal(&it.file.path)) {
        subject.before.outline.api.clear();
    }
    let files = subjects.iter().map(|it| it.file);
    let context = gate::tests::Context {
        configured: &settings.test_paths,
        scripts: command.iter().flat_map(|command| exec::scripts_run_by(command, &root.path)).collect(),
        test_modules: files.filter(|file| is_test_module(root, file)).map(|file| file.path.as_str()).collect(),
    };
    gate::tests::check(subjects, &context)?;
    gate::language::check(subjects)?;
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
        scan::read(parent, crate::syntax::limits::FILE_BYTES + 1, &mut bytes).is_ok()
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
