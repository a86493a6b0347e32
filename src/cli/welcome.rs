//! `bridge` with no command: what it sees here, and what to run next.

use std::collections::BTreeMap;
use std::io::Write;

use super::global::Global;
use super::{help, init, output};
use crate::base::error::{Result, counted};
use crate::base::exec;
use crate::base::root::Root;
use crate::project::config::{Flags, Settings};
use crate::project::{commands, scan};
use crate::store::txn;

/// Outside a project it prints the help, as an error.
pub fn run(global: &Global, command: clap::Command) -> u8 {
    match global.root().and_then(|root| describe(&root, global)) {
        Ok(Some(text)) => {
            u8::from(output::print(|out| text.lines().try_for_each(|line| output::line(out, line))).is_err())
        }
        Ok(None) => {
            let _ = write!(std::io::stderr(), "{}", help::grouped(command).render_help());
            1
        }
        Err(refusal) => {
            output::complain(&refusal.message, &refusal.hint);
            1
        }
    }
}

fn describe(root: &Root, global: &Global) -> Result<Option<String>> {
    // A home folder would take minutes to walk.
    let has_manifest = crate::syntax::tables::COMMON.manifests.iter().any(|name| root.path.join(name).exists());
    if root.git_dir.is_none() && !has_manifest {
        return Ok(None);
    }
    let (settings, workers) = (Settings::load(root, &Flags::default())?, global.workers());
    let mut counts = BTreeMap::new();
    for file in scan::find(root, &[], false, workers.count())?.files {
        *counts.entry(file.language.name()).or_insert(0) += 1;
    }
    if counts.is_empty() {
        return Ok(None);
    }
    let mut languages = Vec::from_iter(counts);
    languages.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    let code: Vec<_> = languages.iter().map(|(name, files)| counted(*files, &format!("{name} file"))).collect();
    let command = commands::joined(&commands::for_paths(root, &settings, &[String::new()]));
    let (kind, flag) = match init::application_sign(root, &workers) {
        _ if settings.application => {
            ("`application` is set, so all that no entry point reaches counts as dead".to_owned(), "")
        }
        _ if settings.whole_program => {
            ("`whole_program` is set, so unused files and exports count as dead".to_owned(), "")
        }
        Some((sign, true)) => {
            (format!("an application, as {sign}, so unused files and exports can go too"), " --whole-program")
        }
        Some((sign, false)) => (
            format!("perhaps an application, as {sign}; if nobody imports it, set `application = true`"),
            " --application",
        ),
        None => ("perhaps a library, so its public names stay".to_owned(), ""),
    };
    let mut text = format!("Project  {}\nCode     {}\nKind     {kind}\n", root.path.display(), code.join(", "));
    text += &match &command {
        Some(command) => format!("Checks   {}\n", exec::mask(command)),
        None => "Checks   none found: give --validate 'COMMAND', or set `validate` in bridge.toml\n".to_owned(),
    };
    let mut next = Vec::from_iter(
        txn::pending_warning(root).map(|_| ("recover".to_owned(), "settle a change that was interrupted")),
    );
    next.extend([
        (format!("simplify{flag}"), "preview the dead code; --yes removes it and runs the checks"),
        ("rank".to_owned(), "see which files most need work"),
        ("duplicates".to_owned(), "find repeated code"),
    ]);
    if !root.path.join(crate::project::config::SETTINGS_FILES[0]).exists() {
        next.push(("init".to_owned(), "write these findings into bridge.toml"));
    }
    next.push(("--help".to_owned(), "list all commands"));
    // Once somebody has said yes here, no run is a preview.
    if crate::store::ledger::session::Session::open(root).is_ok_and(|it| it.header.confirmed) {
        next.insert(0, (format!("suggest{flag}"), "list the dead code"));
        next.iter_mut()
            .filter(|(command, _)| command.starts_with("simplify"))
            .for_each(|(_, job)| *job = "remove it, and run the checks");
    }
    let width = next.iter().map(|(command, _)| command.len()).max().unwrap_or(0);
    let lines = next.iter().map(|(command, job)| format!("  bridge {command:width$}  {job}\n"));
    Ok(Some(format!("{text}\nNext:\n{}", lines.collect::<String>())))
}
