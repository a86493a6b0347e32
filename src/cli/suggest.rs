//! `bridge suggest`.

use serde_json::json;

use super::{Global, output, progress};
use crate::config::{PathSet, Settings};
use crate::error::{Result, counted};
use crate::suggest::{self, Suggester};
use crate::{checks, txn};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge suggest\n  bridge suggest src/cart.py | jq '.proposals[0]' | bridge apply --require-evidence"
)]
pub struct Args {
    /// Files, folders and globs to look at; their users may be anywhere [default: the root]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let (root, workers) = (global.root()?, global.workers());
    let (settings, scope) = (Settings::load(&root)?, PathSet::existing(&root, &args.paths)?);
    txn::pending_warning(&root).into_iter().for_each(output::notify);
    let index = progress::during("reading the code", || suggest::load(&root, &settings, &workers));
    index.check_complete()?;
    let command = checks::joined(&checks::for_paths(&root, &settings, &[String::new()]));
    let suggester = Suggester::new(&root, &settings, &workers, &index, scope.as_ref());
    let (found, listing) =
        progress::during("looking for dead code", || (suggester.screened(command.as_deref()), suggester.listing()));
    let mut result = json!(listing);
    result["spared"] = json!(suggester.spared());
    result["proposals"] = found.iter().map(|finding| suggester.proposal(&[finding])).collect();
    output::result(global, &result, |out| {
        found.iter().try_for_each(|finding| output::line(out, &finding.summary))?;
        writeln!(out, "{}; `bridge simplify` shows the diffs and applies them.", counted(found.len(), "proposal"))?;
        for (title, list) in
            [("Public, and unused in this project", &listing.unused_public), ("Used only by tests", &listing.test_only)]
        {
            if !list.is_empty() {
                writeln!(out, "\n{title} (never proposed):")?;
            }
            let note = |note: Option<&str>| note.map_or(String::new(), |note| format!(" ({note})"));
            list.iter().try_for_each(|it| {
                output::line(out, &format!("{}:{}: `{}`{}", it.path, it.line, it.name, note(it.note)))
            })?;
        }
        listing.hint.iter().try_for_each(|hint| writeln!(out, "\n{hint}"))
    })?;
    Ok(0)
}
