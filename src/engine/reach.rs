//! Which lines of one file the tests never run, for whoever is about to change it.

use serde::Serialize;

use super::evidence::unreached_lines;
use super::job::Job;
use super::options::Options;
use super::settle::settle;
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::base::text;
use crate::project::config::{Flags, Settings};
use crate::project::scan::Workers;
use crate::store::repository::Checkout;

#[derive(Serialize, schemars::JsonSchema)]
pub struct Reach {
    pub path: String,
    /// Each stretch holds some code that has not run. The condition on its first line may have.
    pub unreached: Vec<Stretch>,
}

#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stretch {
    pub line: u32,
    pub end_line: u32,
    /// Of its first line.
    pub text: String,
}

pub fn reach(root: &Root, path: &str, options: &Options, notify: Notify) -> Result<Reach> {
    let (settings, workers) = (Settings::load(root, &Flags::default())?, Workers::new(options.threads));
    let checks = options.checks(root, &settings, &[path.to_owned()])?;
    if checks.is_empty() {
        let hint = "Pass --validate 'COMMAND', or set `validate = \"COMMAND\"` in bridge.toml.";
        return Err(Refusal::new(Code::NoValidation, "found no command that tests this project", hint));
    }
    let checkout = Checkout::lock(root, options.wait)?;
    settle(&checkout, options.wait, notify)?;
    checkout.watch();
    let mut job = Job::new(root, &settings, options, &workers, notify, Some(&checkout));
    job.tester.checks = checks;
    let ranges = unreached_lines(&mut job, path)?;
    let content = text::read_file(&root.path.join(path)).unwrap_or_default();
    let content = text::with_lf(&content);
    let lines: Vec<_> = content.lines().collect();
    let stretch = |[line, end_line]: [u32; 2]| Stretch {
        line,
        end_line,
        text: excerpt(lines.get(line as usize - 1).unwrap_or(&"").trim(), 100),
    };
    Ok(Reach { path: path.to_owned(), unreached: ranges.into_iter().map(stretch).collect() })
}
