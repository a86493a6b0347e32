//! `bridge sift`.

use super::global::{Global, command};
use super::{apply, output};
use crate::base::error::Result;
use crate::engine::{Options, Scrutiny, Validation};
use crate::project::commands::Check;
use crate::project::config::{Flags, Simpler};
use crate::propose::review;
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
        isolated: true,
        lab: scratch::Options::default(),
        threads: global.threads.map(usize::from),
        wait: args.wait,
        ..Options::default()
    };
    let report =
        review::sift(&global.root()?, args.base.as_deref(), args.branch.as_deref(), &options, &output::notify)?;
    Ok(apply::print(&report))
}
