//! Reads the source files and the tests of a unit, as they are before the change.

use super::Request;
use super::harness::{Harness, Source};
use crate::base::{exec, paths, text};
use crate::graph::index::File;
use crate::project::config::Settings;
use crate::project::scan::Listed;
use crate::store::change::Plan;
use crate::syntax::analysis;
use crate::syntax::tables::{Language, is_test_path};

/// The most source files, and the most test files, that are read. The nearest to the change come first.
const FILES: usize = 400;
const FILE_BYTES: u64 = 1 << 20;

pub struct Sources {
    pub sources: Vec<Source>,
    /// How many of them, at the start, the change touches.
    pub changed: usize,
    pub tests: Vec<Source>,
}

pub fn is_test(settings: &Settings, path: &str) -> bool {
    is_test_path(path) || settings.test_paths.contains(path)
}

pub fn parse(path: &str, text: &str) -> Option<Source> {
    let language = Language::of(path.as_ref(), text.as_bytes())?;
    Some(Source {
        file: File::new(path, Some(language), text.as_bytes())?,
        tree: analysis::tree(path, language, text)?,
    })
}

/// Higher for a file in a nearer folder, and for one that is named after a changed file.
fn nearness(path: &str, changed: &[&File]) -> usize {
    let shared = |other: &&File| other.path.split('/').zip(path.split('/')).take_while(|(a, b)| a == b).count();
    let is_namesake = changed.iter().any(|other| paths::file_name(path).contains(paths::stem(&other.path)));
    changed.iter().map(shared).max().unwrap_or(0) + 4 * usize::from(is_namesake)
}

/// As it is before the change.
fn text_of(plan: &Plan, language: &Language, file: &Listed) -> Option<String> {
    if let Some(planned) = plan.files.iter().find(|it| it.path == file.path) {
        return planned.text_of(&planned.before);
    }
    file.location.metadata().ok().filter(|it| it.len() <= FILE_BYTES)?;
    let bytes = std::fs::read(&file.location).ok()?;
    Some(text::with_lf(&text::decode(&bytes, language.table.coding_line)?.text).into_owned())
}

/// The unchanged source files of a language that are nearest to the changed ones.
pub fn nearest(request: &Request, language: &Language, changed: &[&File]) -> Vec<Source> {
    let scripts = exec::scripts_run_by(request.command, &request.root.path);
    let is_source = |file: &&Listed| {
        file.language.map(Language::family) == Some(language)
            && !is_test(request.settings, &file.path)
            && !scripts.contains(&file.location)
            && request.plan.files.iter().all(|it| it.path != file.path)
    };
    let mut listed: Vec<_> = request.project.listed.iter().filter(is_source).collect();
    listed.sort_by_cached_key(|file| std::cmp::Reverse(nearness(&file.path, changed)));
    listed.truncate(FILES);
    let (plan, workers) = (request.plan, request.workers);
    workers.map(&listed, |file| parse(&file.path, &text_of(plan, language, file)?)).into_iter().flatten().collect()
}

pub fn read(request: &Request, language: &Language, harness: &dyn Harness, folder: &str, changed: &[&File]) -> Sources {
    let Request { project, plan, root, command, workers, settings, .. } = *request;
    let is_in_unit = |file: &&Listed| {
        let is_inside = paths::folder(&file.path) == folder
            || (harness.has_subfolders() && paths::below(&file.path, folder).is_some());
        is_inside
            && file.language.map(Language::family) == Some(language)
            && changed.iter().all(|it| it.path != file.path)
    };
    let mut listed: Vec<_> = project.listed.iter().filter(is_in_unit).collect();
    listed.sort_by_cached_key(|file| std::cmp::Reverse(nearness(&file.path, changed)));
    let scripts = exec::scripts_run_by(command, &root.path);
    let (mut tests, mut others): (Vec<_>, Vec<_>) =
        listed.into_iter().partition(|it| is_test(settings, &it.path) || scripts.contains(&it.location));
    tests.truncate(FILES);
    others.truncate(FILES);
    let text_of = |file: &Listed| text_of(plan, language, file);
    let mut sources: Vec<_> = changed.iter().filter_map(|file| parse(&file.path, &file.survey.text)).collect();
    let changed = sources.len();
    sources.extend(workers.map(&others, |file| parse(&file.path, &text_of(file)?)).into_iter().flatten());
    let test = |file: &&Listed| {
        let text = text_of(file)?;
        parse(&file.path, &harness.test_text(&text).unwrap_or(text))
    };
    let mut tests: Vec<_> = workers.map(&tests, test).into_iter().flatten().collect();
    tests.extend(sources.iter().filter_map(|it| parse(&it.file.path, &harness.test_text(&it.tree.text)?)));
    Sources { sources, changed, tests }
}
