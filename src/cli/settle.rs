//! `bridge recover` and `bridge undo`.

use super::global::Global;
use super::output;
use crate::base::error::Result;
use crate::engine::{self, Action, Settled};

#[derive(clap::Args)]
pub struct Args {
    /// Wait for another transaction to finish, instead of refusing
    #[arg(long)]
    wait: bool,
}

pub fn recover(args: Args, global: &Global) -> Result<u8> {
    Ok(print(&engine::recover(&global.root()?, args.wait, &output::notify), global))
}

pub fn undo(args: Args, global: &Global) -> Result<u8> {
    Ok(print(&engine::undo(&global.root()?, args.wait, &output::notify), global))
}

fn print(settled: &Settled, global: &Global) -> u8 {
    let printed = output::result(global, settled, |out| text(settled, out));
    if let Err(refusal) = printed {
        output::complain(&refusal.message, &refusal.hint);
    }
    if let (Some(error), Some(hint)) = (&settled.failure.error, &settled.failure.hint) {
        output::complain(error, hint);
    }
    settled.exit_status()
}

fn text(settled: &Settled, out: &mut dyn std::io::Write) -> std::io::Result<()> {
    let id = settled.transaction.as_deref().unwrap_or_default();
    match settled.action {
        Action::None if settled.failure.error.is_some() => {}
        Action::None if !id.is_empty() => writeln!(out, "Transaction {id} was already taken back.")?,
        Action::None => writeln!(out, "Nothing to recover.")?,
        Action::RolledBack => writeln!(out, "Rolled back the interrupted transaction {id}.")?,
        Action::Completed => writeln!(out, "Completed the interrupted transaction {id}.")?,
        Action::Undone => writeln!(out, "Undid transaction {id}.")?,
    }
    settled.files_touched.iter().try_for_each(|path| writeln!(out, "  restored  {}", output::harmless(path)))?;
    for error in &settled.failure.rollback_errors {
        let saved = error.saved_at.as_ref().map_or(String::new(), |at| format!("; its old version is in {at}"));
        writeln!(out, "  left      {}", output::harmless(&format!("{}: {}{saved}", error.path, error.error)))?;
    }
    Ok(())
}
