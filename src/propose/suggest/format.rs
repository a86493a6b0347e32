//! Runs the project's own formatter on what a proposal leaves of each file.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::base::exec::{self, Ending, Extras};
use crate::base::root::Root;
use crate::base::{paths, text};
use crate::graph::index::File;
use crate::project::commands;
use crate::project::packages::Project;
use crate::syntax::source::Detail;
use crate::syntax::survey::{Kind, Survey};
use crate::syntax::tables::table::Formatter;
use crate::syntax::{analysis, limits};

const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Formatting {
    /// By the hash of a path and a text, as a search for a bad finding asks for the same files again.
    results: Mutex<HashMap<String, Option<String>>>,
    /// Once a formatter has run out of time, no other file waits for one.
    has_hung: AtomicBool,
}

fn command(root: &Root, project: &Project, file: &File, formatter: &Formatter) -> Option<String> {
    let mut settings =
        paths::folders_around(&file.path).flat_map(|it| formatter.files.iter().map(move |name| paths::join(it, name)));
    settings.find(|path| project.read(path).is_some_and(|text| text.contains(&formatter.containing)))?;
    let command = commands::tools::located(root, &file.path, &formatter.run)?;
    let manifests =
        paths::folders_around(&file.path).filter_map(|it| project.read_toml(&paths::join(it, "Cargo.toml")));
    let edition = |manifest: serde_json::Value| {
        let mut places = ["/package/edition", "/workspace/package/edition"].into_iter();
        places.find_map(|place| manifest.pointer(place)?.as_str().map(exec::quote))
    };
    let edition = manifests.filter_map(edition).next().unwrap_or("2015".to_owned());
    Some(command.replace("{edition}", &edition).replace("{path}", &exec::quote(root.path.join(&file.path))))
}

/// The tokens that a formatter must leave alone, or else the change would no longer be only a removal.
fn code(survey: &Survey) -> Vec<&str> {
    let mut is_code = vec![true; survey.tokens.len()];
    for import in survey.definitions.iter().filter(|it| it.kind == Kind::Import) {
        is_code[survey.tokens_in(&import.group)].fill(false);
    }
    (0..is_code.len())
        .filter(|&token| is_code[token] && survey.token(token) != ",")
        .map(|it| survey.token(it))
        .collect()
}

impl Formatting {
    fn run(&self, root: &Root, command: &str, file: &File, source: &str) -> Option<String> {
        let key = text::sha256([&file.path, "\0", source].concat().as_bytes());
        let known = || self.results.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(result) = known().get(&key) {
            return result.clone();
        }
        if self.has_hung.load(Ordering::Relaxed) {
            return None;
        }
        let extras =
            Extras { stdin: Some(source.into()), output_bytes: limits::FILE_BYTES as usize, ..Extras::default() };
        let outcome = exec::run_with(command, &root.path.join(paths::folder(&file.path)), TIME_LIMIT, extras).ok();
        self.has_hung.fetch_or(outcome.as_ref().is_some_and(|it| it.ending == Ending::TimedOut), Ordering::Relaxed);
        let printed = outcome.filter(|it| it.passed() && !it.is_cut).and_then(|it| String::from_utf8(it.stdout).ok());
        let result = printed.map(|it| text::with_lf(&it).into_owned());
        known().insert(key, result.clone());
        result
    }

    /// `None` if there is no formatter, or the file was not in its style before, so that it would touch other lines.
    pub fn apply(&self, root: &Root, project: &Project, file: &File, edited: &str) -> Option<String> {
        let formatters = &file.family()?.table.cutting.formatters;
        let command = formatters.iter().find_map(|formatter| command(root, project, file, formatter))?;
        let formatted = self.run(root, &command, file, edited).filter(|formatted| formatted != edited)?;
        let [plain, tidy] =
            [edited, &formatted].map(|text| analysis::survey(&file.path, file.language, text, Detail::Full));
        let was_tidy = || self.run(root, &command, file, &file.survey.text).as_ref() == Some(&file.survey.text);
        (code(&plain) == code(&tidy) && was_tidy()).then_some(formatted)
    }
}
