//! Runs the project's own formatter on what a proposal leaves of each file.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::base::exec::{self, Ending, Extras};
use crate::base::root::Root;
use crate::base::{paths, text};
use crate::project::commands;
use crate::project::packages::Project;
use crate::store::change::Plan;
use crate::syntax::rewrite::{self, differences};
use crate::syntax::source::Detail;
use crate::syntax::survey::{Kind, Survey};
use crate::syntax::tables::Language;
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

/// A source file before a change.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    pub path: &'a str,
    pub language: &'static Language,
    /// Empty if the change creates it.
    pub text: &'a str,
}

fn command(root: &Root, project: &Project, file: Original, formatter: &Formatter) -> Option<String> {
    let mut settings =
        paths::folders_around(file.path).flat_map(|it| formatter.files.iter().map(move |name| paths::join(it, name)));
    settings.find(|path| project.read(path).is_some_and(|text| text.contains(&formatter.containing)))?;
    let command = commands::tools::located(root, file.path, &formatter.run)?;
    let manifests = paths::folders_around(file.path).filter_map(|it| project.read_toml(&paths::join(it, "Cargo.toml")));
    let edition = |manifest: serde_json::Value| {
        let mut places = ["/package/edition", "/workspace/package/edition"].into_iter();
        places.find_map(|place| manifest.pointer(place)?.as_str().map(exec::quote))
    };
    let edition = manifests.filter_map(edition).next().unwrap_or("2015".to_owned());
    Some(command.replace("{edition}", &edition).replace("{path}", &exec::quote(root.path.join(file.path))))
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
    fn run(&self, root: &Root, command: &str, file: Original, source: &str) -> Option<String> {
        let key = text::sha256([file.path, "\0", source].concat().as_bytes());
        let known = || self.results.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(result) = known().get(&key) {
            return result.clone();
        }
        if self.has_hung.load(Ordering::Relaxed) {
            return None;
        }
        // A new file may be in a new folder.
        let folder = paths::folders_around(file.path).map(|it| root.path.join(it)).find(|it| it.is_dir())?;
        let extras =
            Extras { stdin: Some(source.into()), output_bytes: limits::FILE_BYTES as usize, ..Extras::default() };
        let outcome = exec::run_with(command, &folder, TIME_LIMIT, extras).ok();
        self.has_hung.fetch_or(outcome.as_ref().is_some_and(|it| it.ending == Ending::TimedOut), Ordering::Relaxed);
        let printed = outcome.filter(|it| it.passed() && !it.is_cut).and_then(|it| String::from_utf8(it.stdout).ok());
        let result = printed.map(|it| text::with_lf(&it).into_owned());
        known().insert(key, result.clone());
        result
    }

    /// `edited`, with the lines that differ from the original in the project's style. `None` if that changes nothing.
    fn format(&self, root: &Root, project: &Project, file: Original, edited: &str) -> Option<String> {
        let formatters = &file.language.family().table.cutting.formatters;
        let command = formatters.iter().find_map(|formatter| command(root, project, file, formatter))?;
        let formatted = self.run(root, &command, file, edited).filter(|formatted| formatted != edited)?;
        if file.text.is_empty() || self.run(root, &command, file, file.text).as_deref() == Some(file.text) {
            return Some(formatted);
        }
        // The file was in another style, and the lines that the change leaves alone stay so.
        let written: Vec<_> = differences(edited, file.text).into_iter().map(|(span, _)| span).collect();
        let mut edits = differences(edited, &formatted);
        edits.retain(|(span, _)| written.iter().any(|it| it.start <= span.start && span.end <= it.end));
        let partly = rewrite::apply(edited, &edits);
        (!edits.is_empty() && has_same_code(file, edited, &partly)).then_some(partly)
    }

    /// For a change that must stay a removal, token for token.
    pub fn lay_out(&self, root: &Root, project: &Project, file: Original, edited: &str) -> Option<String> {
        self.format(root, project, file, edited).filter(|formatted| has_same_code(file, edited, formatted))
    }

    /// For a change that has yet to be judged. Each file keeps its encoding and its line ends.
    pub fn format_plan(&self, root: &Root, project: &Project, plan: &mut Plan) {
        for file in plan.files.iter_mut().filter(|it| it.after.is_some()) {
            let Some(language) = file.language() else { continue };
            let Some((old, edited)) = file.text_of(&file.before).zip(file.text_of(&file.after)) else { continue };
            let original = Original { path: &file.path, language, text: &old };
            let Some(mut formatted) = self.format(root, project, original, &edited) else { continue };
            let saved = text::decode(file.after.as_deref().unwrap_or_default(), language.table.coding_line);
            if saved.is_some_and(|it| it.text.contains("\r\n")) {
                formatted = formatted.replace('\n', "\r\n");
            }
            if let Ok(bytes) = file.encoded_as_before(&formatted) {
                file.after = Some(bytes);
            }
        }
    }
}

fn has_same_code(file: Original, one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| analysis::survey(file.path, Some(file.language), text, Detail::Full));
    other.parsed && code(&one) == code(&other)
}
