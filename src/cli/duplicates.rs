//! `bridge duplicates`.

use std::io::{self, Write};

use super::global::Global;
use super::{output, progress};
use crate::base::error::{Result, counted};
use crate::graph::duplicates::{self, DEFAULT_TOKENS, Duplicates};
use crate::project::config::{Flags, PathSet, Settings};

const TABLE_GROUPS: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bridge duplicates\n  bridge duplicates src --min-tokens 100 --top 5")]
pub struct Args {
    /// The files, folders or globs to compare with each other [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// The size from which a block counts. A whole function counts from three fifths of it
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOKENS, value_parser = clap::value_parser!(u32).range(20..))]
    min_tokens: u32,
    /// How many groups to list [default: 20 on a terminal, all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    let (settings, scope) = (Settings::load(&root, &Flags::default())?, PathSet::existing(&root, &args.paths)?);
    let find = || duplicates::find(&root, &settings, scope.as_ref(), args.min_tokens, &global.workers());
    let mut found = progress::during("comparing", find)?;
    let (groups, lines) = (found.groups.len(), found.lines_by_path().values().sum::<u32>());
    found.groups.truncate(args.top.unwrap_or(usize::MAX));
    output::result(global, &found, |out| {
        text(&found, args.top.unwrap_or(TABLE_GROUPS), out)?;
        writeln!(out, "{} of copies, in {lines} lines of code.", counted(groups, "group"))?;
        if groups > 0 {
            writeln!(out, "`bridge suggest` lists the functions that it can merge; --top N lists more groups.")?;
        }
        Ok(())
    })?;
    Ok(0)
}

fn text(found: &Duplicates, groups: usize, out: &mut dyn Write) -> io::Result<()> {
    for group in found.groups.iter().take(groups) {
        let how = if group.exact { "the same" } else { "with other names or literals" };
        writeln!(out, "{} lines, {} times, {how}", group.lines, group.places.len())?;
        group.places.iter().try_for_each(|place| output::line(out, &format!("  {}", place.spelled())))?;
        writeln!(out)?;
    }
    Ok(())
}
