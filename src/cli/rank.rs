//! `bridge rank`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::global::Global;
use super::report::page;
use super::{output, progress};
use crate::base::error::Result;
use crate::project::config::{Flags, PathSet, Settings};
use crate::propose::rank::{self, Options, Prize, Ranking, Since};

const TABLE_ROWS: usize = 20;
const TABLE_FUNCTIONS: usize = 2;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge rank\n  bridge rank 'src/**/*.py' --top 5 --lint\n  bridge rank --html rank.html"
)]
pub struct Args {
    /// The files, folders or globs to rank [default: the whole project]
    #[arg(value_name = "PATH|GLOB")]
    paths: Vec<String>,
    /// How many files to list [default: 20 in a table, all in JSON and HTML]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Count the commits of this span, or since this date
    #[arg(long, value_name = "WHEN", default_value = "6.months")]
    since: Since,
    /// Also run the project's linters: ruff, ESLint, clippy
    #[arg(long)]
    lint: bool,
    /// Leave out duplicated and removable lines, which take most of the time
    #[arg(long)]
    quick: bool,
    /// Write a page with a treemap, a chart and a table
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Count the rewrites of live code among the removable lines
    #[arg(long, conflicts_with = "quick")]
    rewrite: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    let scope = PathSet::existing(&root, &args.paths)?;
    let prize = match (args.quick, &args.html) {
        (true, _) => Prize::None,
        (false, None) => Prize::Lines,
        (false, Some(_)) => Prize::WithDiffs,
    };
    let options = Options { scope: scope.as_ref(), since: args.since, linters_of: args.lint.then_some(&root), prize };
    let settings = Settings::load(&root, &Flags { rewrite: args.rewrite, ..args.flags })?;
    let mut ranking =
        progress::during("ranking", || rank::rank(&root, &settings, &options, &global.workers(), &output::notify))?;
    ranking.candidates.truncate(args.top.unwrap_or(usize::MAX));
    if let Some(path) = &args.html {
        let title = root.path.file_name().unwrap_or_default().to_string_lossy();
        page::write(path, &page::page(&title, &ranking))?;
        output::notify(&format!("wrote {}", path.display()));
    }
    output::result(global, &ranking, |out| table(&ranking, args.top.unwrap_or(TABLE_ROWS), out))?;
    for note in &ranking.notes {
        output::notify(note);
    }
    Ok(0)
}

fn table(ranking: &Ranking, rows: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "score  churn    sloc  cyclomatic  cognitive  duplicated  removable  file")?;
    for it in ranking.candidates.iter().take(rows) {
        let [duplicated, removable] =
            [it.duplicated_lines, it.removable_lines].map(|it| it.map_or("-".to_owned(), |it| it.to_string()));
        let figures = format!("{:5.1} {:6} {:7} {:11} {:10}", it.score, it.churn, it.sloc, it.cyclomatic, it.cognitive);
        output::line(out, &format!("{figures} {duplicated:>11} {removable:>10}  {}", it.path))?;
        output::line(out, &format!("{:7}{}", "", it.reasons.join("; ")))?;
        for ranked in it.functions.iter().take(TABLE_FUNCTIONS) {
            let (score, it) = (ranked.score, &ranked.function);
            output::line(
                out,
                &format!(
                    "{score:5.1} {:14} {:11} {:10}{:27}{}, line {}",
                    it.sloc, it.cyclomatic, it.cognitive, "", it.name, it.line
                ),
            )?;
        }
    }
    match ranking.candidates.len().saturating_sub(rows) {
        0 => Ok(()),
        more => writeln!(out, "and {more} more; --top N lists them"),
    }
}
