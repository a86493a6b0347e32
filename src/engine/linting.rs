//! `LINT_FAILED`: the project's own linters and type checkers may say nothing of a change that they did not say before.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::job::{Complaints, Job};
use super::options::Finish;
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::exec::{self, Ending, interrupt};
use crate::base::paths;
use crate::project::commands::tools;
use crate::project::packages::Project;
use crate::store::change::{FileChange, Plan};
use crate::store::scratch::WorkDir;
use crate::syntax::tables::{self, Language};

/// One tool, in one package.
struct Tool<'t> {
    name: &'t str,
    folder: &'t str,
    command: String,
    files: Vec<&'t FileChange>,
}

/// Returns the names of the tools that have found nothing new.
pub fn lint(job: &mut Job, project: &Project, plan: &Plan) -> Result<Vec<String>> {
    let mut passed = Vec::new();
    if job.options.finish == Finish::None || job.is_dry_run() {
        return Ok(passed);
    }
    for tool in tools_for(job, project, plan) {
        let Some(after) = complaints(job, &tool.script(|file| file.after.is_some()), plan)? else { continue };
        let script = tool.script(|file| file.before.is_some());
        if !after.is_empty() && !job.known_complaints.contains_key(&script) {
            let before = complaints(job, &script, &Plan::default())?;
            job.known_complaints.insert(script.clone(), before);
        }
        let before = job.known_complaints.get(&script).and_then(Option::as_ref);
        let count_before = |key: &String| before.and_then(|it| it.get(key)).map_or(0, Vec::len);
        if let Some((_, lines)) = after.iter().find(|(key, lines)| lines.len() > count_before(key)) {
            let message = format!("{} reports something new: {}", tool.name, excerpt(&exec::mask(&lines[0]), 300));
            return Err(Refusal::new(
                Code::LintFailed,
                message,
                "Mend that in the change, or leave this code as it is.",
            ));
        }
        if !passed.iter().any(|name| name == tool.name) {
            passed.push(tool.name.to_owned());
        }
    }
    Ok(passed)
}

/// The linters come first, as they are quicker. Of the type checkers for one package, the first counts.
fn tools_for<'t>(job: &Job, project: &'t Project, plan: &'t Plan) -> Vec<Tool<'t>> {
    let mut found = Vec::new();
    for language in tables::ALL.iter().filter(|it| it.family() == *it) {
        let is_its_own = |file: &&FileChange| {
            let own = file.language().or_else(|| tables::of_component(&file.path));
            file.before != file.after && own.map(Language::family) == Some(language)
        };
        let changed: Vec<_> = plan.files.iter().filter(is_its_own).collect();
        if changed.is_empty() {
            continue;
        }
        let cutting = &language.table.cutting;
        let compilers = if job.options.finish == Finish::All { &cutting.compilers[..] } else { &[] };
        let linters = cutting.linters.iter().map(|it| (it, it.name.as_str()));
        let mut seen = HashSet::new();
        for (tool, kind) in linters.chain(compilers.iter().map(|it| (it, "compiler"))) {
            for (folder, command) in tools::set_up(job.root, project, tool) {
                let files: Vec<_> =
                    changed.iter().copied().filter(|it| paths::below(&it.path, folder).is_some()).collect();
                if !files.is_empty() && seen.insert((kind, folder)) {
                    found.push(Tool { name: &tool.name, folder, command, files });
                }
            }
        }
    }
    found
}

impl Tool<'_> {
    fn script(&self, exists: fn(&FileChange) -> bool) -> String {
        let names = self.files.iter().filter(|it| exists(it)).filter_map(|it| paths::below(&it.path, self.folder));
        let names: Vec<_> = names.map(|name| exec::quote(format!("./{name}"))).collect();
        if names.is_empty() && self.command.contains("{paths}") {
            return "true".to_owned();
        }
        format!("cd ./{} && {}", exec::quote(self.folder), self.command.replace("{paths}", &names.join(" ")))
    }
}

/// `None` if the tool has not done its work: there is no workspace, or it fails and names no place in the code.
fn complaints(job: &mut Job, script: &str, plan: &Plan) -> Result<Option<Complaints>> {
    static POSITION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*(\d+:\d+\s|(\[\w+\] )?\S+\.\w+(:\[?|\()\d+[:,)])").expect("the pattern is valid")
    });
    let limit = job.tester.limit;
    let work = |_, dir: &WorkDir| dir.run_script(&dir.translate(script), limit, &[]);
    let tried = job.tester.lab.run(&[plan], &work)?;
    interrupt::check()?;
    let Some(outcome) = tried.and_then(|mut it| it.pop()).map(|it| it.result) else { return Ok(None) };
    let mut found = Complaints::new();
    for line in exec::without_colours(&outcome.text()).lines().filter(|line| POSITION.is_match(line)) {
        let key = line.replace(|c: char| c.is_ascii_digit() || c.is_whitespace() || c == '━', "");
        found.entry(key).or_default().push(line.trim().to_owned());
    }
    let has_worked = outcome.passed() || (!found.is_empty() && outcome.ending != Ending::TimedOut);
    Ok(has_worked.then_some(found))
}
