//! `bridge suggest`.

use std::io::{self, Write};

use serde_json::json;

use super::global::Global;
use super::{output, progress, rewriting};
use crate::base::error::{Result, counted};
use crate::base::exec::interrupt;
use crate::project::commands;
use crate::project::config::{Flags, PathSet, Settings};
use crate::propose::suggest::{self, Bench, Doubt, Overview, Removed, Rewrites, Share, Suggester, WholeProgram, Wider};
use crate::store::ledger::session::Session;
use crate::store::scratch::{self, Lab};
use crate::store::txn;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge suggest\n  bridge suggest src/cart.py | jq '.proposals[0]' | bridge apply --require-evidence"
)]
pub struct Args {
    /// Files, folders and globs to look at; their users may be anywhere [default: the root]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Have the project's compilers and type checkers confirm the dead code, in a workspace. This builds the project
    #[arg(long)]
    confirm: bool,
    #[command(flatten)]
    rewriting: rewriting::Args,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let (root, workers) = (global.root()?, global.workers());
    let (settings, scope) =
        (Settings::load(&root, &args.rewriting.with(args.flags))?, PathSet::existing(&root, &args.paths)?);
    if let Some(warning) = txn::pending_warning(&root) {
        output::notify(warning);
    }
    let index = progress::during("reading the code", || suggest::load(&root, &settings, &workers));
    index.check_complete()?;
    for warning in index.warnings() {
        output::notify(&warning);
    }
    let command = commands::joined(&commands::for_paths(&root, &settings, &[String::new()]));
    let rewrites = if settings.rewrite { Rewrites::All } else { Rewrites::Duplicates };
    let suggester =
        Suggester::new(&root, &settings, &workers, &index, scope.as_ref()).with_rewrites(rewrites).explaining();
    suggester.check_assumptions()?;
    let (mut found, listing) =
        progress::during("looking for dead code", || (suggester.screened(command.as_deref()), suggester.listing()));
    let known = Overview::of(&Removed::all(&root, found.iter().filter(|it| !it.is_rewrite())));
    if let Ok(session) = Session::open(&root) {
        suggester.drop_declined(&mut found, &session.declined());
    }
    if args.confirm {
        interrupt::listen();
        let mut lab = Lab::new(&root, &settings, scratch::Options::default(), &output::notify);
        suggester
            .confirm(&mut found, Bench { lab: &mut lab, limit: settings.timeout(None), notify: &output::notify })?;
    }
    let (overview, spared) = (Overview::of(&Removed::all(&root, &found)), suggester.spared());
    let lines: Vec<_> = found.iter().map(|finding| format!("{}  {}", finding.id(), finding.described())).collect();
    let (dead, rewritten) = lines.split_at(found.partition_point(|it| !it.is_rewrite()));
    let mut result = json!(listing);
    (result["spared"], result["overview"]) = (json!(spared), json!(overview));
    result["proposals"] = json!(suggester.suggestions(&found));
    let mut doubts = suggester.doubts();
    suggester.idle_dismissals().iter().for_each(|warning| output::notify(warning));
    drop(suggester);
    let Wider { whole_program, library } = Wider::of(&root, index, &workers, scope.as_ref(), &known);
    doubts.extend(library);
    doubts.sort_by_key(|it| std::cmp::Reverse(it.lines));
    result["doubts"] = json!(doubts);
    if let Some(whole_program) = &whole_program {
        result["wholeProgram"] = json!(whole_program);
    }
    result.sort_all_objects();
    output::result(global, &result, |out| {
        self::overview(&overview, out)?;
        dead.iter().try_for_each(|line| output::line(out, line))?;
        writeln!(out, "{}; `bridge simplify` shows the diffs and applies them.", counted(dead.len(), "proposal"))?;
        if !rewritten.is_empty() {
            writeln!(out, "\nRewrites of live code:")?;
            rewritten.iter().try_for_each(|line| output::line(out, line))?;
            writeln!(out, "{}; `bridge simplify --rewrite` applies them.\n", counted(rewritten.len(), "rewrite"))?;
        }
        self::doubts(&doubts, out)?;
        for it in spared.iter().filter(|it| it.is_whole_resource()) {
            output::line(
                out,
                &format!("{} is left alone: {}", it.path, it.detail.as_deref().unwrap_or("it does not parse")),
            )?;
        }
        if !spared.is_empty() {
            writeln!(out, "{} more that may look dead stay; --json gives the reasons.", spared.len())?;
        }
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
        match whole_program.as_ref().and_then(WholeProgram::advice) {
            Some(advice) => writeln!(out).and_then(|()| output::line(out, &advice)),
            None => listing.hint.iter().try_for_each(|hint| writeln!(out, "\n{hint}")),
        }
    })?;
    Ok(0)
}

/// The largest of them.
pub fn doubts(doubts: &[Doubt], out: &mut dyn Write) -> io::Result<()> {
    const SHOWN: usize = 8;
    if doubts.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nOnly a guess keeps these. If you know better, pass --dismiss ID:")?;
    for doubt in doubts.iter().take(SHOWN) {
        output::line(out, &doubt.sentence())?;
    }
    if doubts.len() > SHOWN {
        let lines: u32 = doubts[SHOWN..].iter().map(|it| it.lines).sum();
        writeln!(
            out,
            "and {} for {lines} lines; `bridge suggest --json` lists all.",
            counted(doubts.len() - SHOWN, "more doubt")
        )?;
    }
    writeln!(out)
}

/// The lines by reason, and in the files that lose most.
pub fn overview(overview: &Overview, out: &mut dyn Write) -> io::Result<()> {
    const FILES: usize = 10;
    let is_removal = |share: &&Share| overview.rewrites.iter().all(|it| it.name != share.name);
    let tables: [(_, Vec<_>); 3] = [
        ("reason", overview.by_reason.iter().filter(is_removal).collect()),
        ("rewrite of live code", overview.rewrites.iter().collect()),
        ("file", overview.by_file.iter().collect()),
    ];
    for (title, shares) in tables {
        if !shares.is_empty() {
            writeln!(out, "  lines  findings  {title}")?;
            for share in shares.iter().take(FILES) {
                output::line(out, &format!("{:7}  {:8}  {}", share.lines, share.proposals, share.name))?;
            }
            if shares.len() > FILES {
                writeln!(out, "{:19}and {} more", "", shares.len() - FILES)?;
            }
            writeln!(out)?;
        }
    }
    if !overview.resources.is_empty() {
        writeln!(out, "  lines  findings      bytes  besides code")?;
        for it in &overview.resources {
            writeln!(out, "{:7}  {:8}  {:9}  {}", it.size.lines, it.proposals, it.size.bytes, it.name)?;
        }
        writeln!(out)?;
    }
    Ok(())
}
