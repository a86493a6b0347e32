//! `bridge sift`.

use std::path::PathBuf;

use super::global::{Global, command};
use super::report::page;
use super::report::pull_request::PullRequest;
use super::{apply, output};
use crate::base::error::{Refusal, Result, counted, listing};
use crate::base::text;
use crate::engine::{Finish, Options, Report, Scrutiny, Validation};
use crate::project::commands::Check;
use crate::project::config::{Flags, Simpler};
use crate::propose::review;
use crate::propose::review::account::{Kept, Refused};
use crate::store::change::Case;
use crate::store::scratch;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge sift\n  bridge sift --base origin/main --branch proven --validate 'pytest -q'"
)]
pub struct Args {
    /// Judge the work tree against where HEAD left this revision [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Commit the parts that pass to a new branch of this name, on top of the base
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The shell command that must pass [default: from the settings, or detected]
    #[arg(long, value_name = "CMD", value_parser = command)]
    validate: Option<String>,
    /// The typed list of checks, as JSON, by which `mcp` hands on those that it has fixed
    #[arg(long, hide = true, conflicts_with = "validate")]
    #[arg(value_parser = |text: &str| serde_json::from_str::<Vec<Check>>(text).map(Validation::Checks))]
    checks: Option<Validation>,
    /// The time limit for each command [default: 600000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    validate_timeout_ms: Option<u64>,
    /// A JSON file with more inputs to compare on, as the `cases` of a proposal
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Print a summary for a pull request, in place of the report
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also write that summary as a page, with the diffs
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Wait for another transaction to finish, instead of refusing
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let given = args.validate.map(|command| Validation::Checks(vec![Check::given(&command, "--validate")]));
    let options = Options {
        flags: args.flags,
        validation: given.or(args.checks).unwrap_or_default(),
        timeout_ms: args.validate_timeout_ms,
        require_simplify: true,
        require_evidence: true,
        scrutiny: Scrutiny::Require,
        simpler: Some(Simpler::Broad),
        finish: Finish::All,
        isolated: true,
        lab: scratch::Options::default(),
        threads: global.threads.map(usize::from),
        wait: args.wait,
        ..Options::default()
    };
    let cases = args.cases.as_deref().map(read_cases).transpose()?.unwrap_or_default();
    args.html.as_deref().map(page::check_replaceable).transpose()?;
    let (base, branch) = (args.base.as_deref(), args.branch.as_deref());
    let report = review::sift(&global.root()?, base, branch, &options, &cases, &output::notify)?;
    let refused: Vec<_> = report.parts.iter().flatten().filter_map(Refused::of).collect();
    let kept = commits(&report);
    let summary = PullRequest {
        command: "sift",
        headline: headline(&report, &kept),
        kept: &kept,
        limits: limits(&report),
        refused: &refused,
        doubts: &[],
    };
    if let Some(path) = &args.html {
        page::write(path, &summary.page())?;
    }
    if !args.markdown {
        return Ok(apply::print(&report));
    }
    output::print(|out| out.write_all(summary.markdown("").as_bytes()))?;
    if let Some(refusal) = report.failure.refusal() {
        output::complain(&refusal.message, &refusal.hint);
    }
    Ok(report.exit_status())
}

fn read_cases(path: &std::path::Path) -> Result<Vec<Case>> {
    let unusable = |cause: String| {
        let hint =
            r#"Give a file that holds [{"path": "src/cart.py", "setup": "cart = Cart()", "calls": ["total(cart)"]}]."#;
        Refusal::usage(format!("cannot read the cases from {}: {cause}", path.display()), hint)
    };
    let text = text::read_file(path).map_err(|error| unusable(error.to_string()))?;
    serde_json::from_str(&text).map_err(|error| unusable(error.to_string()))
}

/// One for each part that has passed.
fn commits(report: &Report) -> Vec<Kept> {
    let mut commits = Vec::new();
    for (number, part) in report.parts.iter().flatten().filter(|it| it.kept).enumerate() {
        let mut kept = Kept {
            subject: format!("Simplify {}", part.title()),
            commit: report.commits.get(number).cloned(),
            assurance: part.assurance,
            confirmed_by: report.linters.iter().cloned().collect(),
            diff: part.patch.clone(),
            ..Kept::default()
        };
        kept.add(part);
        commits.push(kept);
    }
    commits
}

fn headline(report: &Report, kept: &[Kept]) -> String {
    let parts = counted(report.parts.as_ref().map_or(0, Vec::len), "part");
    if kept.is_empty() {
        return format!("kept none of {parts}.");
    }
    let (lines, command) = (kept.iter().map(|it| it.lines).sum::<i64>(), report.validation_command.as_deref());
    format!(
        "kept {} of {parts}, which save {lines} lines of code. The result passes: {}",
        kept.len(),
        command.unwrap_or_default()
    )
}

fn limits(report: &Report) -> Vec<String> {
    if report.unread_files.is_empty() || report.failure.error_code.is_some() {
        return Vec::new();
    }
    vec![format!("The command never opened, and so says nothing about: {}.", listing(&report.unread_files))]
}
