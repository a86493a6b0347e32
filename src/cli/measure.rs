//! `bridge measure`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};

use super::global::Global;
use super::output;
use super::report::measurement::{Json, total};
use crate::base::error::{Code, Refusal, Result, counted, json_name};
use crate::project::scan::{self, Measured, Scan, Skipped};
use crate::store::txn;
use crate::syntax::facts::Function;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bridge measure\n  bridge measure src/cart.py --functions --exports")]
pub struct Args {
    /// Files and folders [default: the root]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// More files, comma-separated
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    files: Vec<std::ffi::OsString>,
    /// List each function too
    #[arg(long)]
    functions: bool,
    /// List the exported names too
    #[arg(long)]
    exports: bool,
    /// Also measure ignored, generated, minified and vendored files
    #[arg(long)]
    all: bool,
    /// Print this total and nothing else, as `bridge optimize --verify` wants it
    #[arg(long, value_name = "METRIC", value_parser = ["sloc", "cyclomatic", "exports"])]
    print: Option<String>,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    if let Some(warning) = txn::pending_warning(&root) {
        output::notify(warning);
    }
    let listed = args.files.iter().filter(|file| !file.is_empty()).map(PathBuf::from);
    let paths: Vec<_> = args.paths.into_iter().chain(listed).collect();
    if paths.is_empty() && !args.files.is_empty() {
        return Err(Refusal::new(
            Code::Usage,
            "--files names no file",
            "Name some, or leave it out to measure the whole root.",
        ));
    }
    let workers = global.workers();
    let found = scan::find(&root, &paths, args.all, workers.count())?;
    let options = scan::Options { all: args.all, functions: args.functions, export_names: args.exports };
    let progress = Progress::new(found.files.iter().map(|file| file.stamp.size).sum());
    let scan = scan::measure(&root, found, options, &workers, |file| {
        if let Some(progress) = &progress {
            progress.advance(file.stamp.size);
        }
    });
    drop(progress);
    if let Some((_, value)) = total(&scan).named().iter().find(|(name, _)| args.print.as_deref() == Some(name)) {
        output::print(|out| writeln!(out, "{value}"))?;
    } else if output::wants_json(global) {
        output::json(&Json::new(&scan, options))?;
    } else {
        output::print(|out| table(&scan, out))?;
    }
    match scan.skipped.iter().find(|skip| skip.named) {
        Some(Skipped { path, detail, .. }) => {
            let message = format!("cannot measure {path}: {}", detail.as_deref().unwrap_or_default());
            Err(Refusal::new(Code::Usage, message, "Leave it out. A folder is measured without such files."))
        }
        None => Ok(0),
    }
}

/// Counts bytes, not files: the largest come first.
struct Progress {
    total: u64,
    done: AtomicU64,
    began: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    fn new(total: u64) -> Option<Self> {
        io::stderr().is_terminal().then(|| Progress {
            total,
            done: AtomicU64::new(0),
            began: Instant::now(),
            bar: OnceLock::new(),
        })
    }

    fn advance(&self, bytes: u64) {
        let done = self.done.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if self.began.elapsed() >= super::progress::AFTER {
            let style = || {
                ProgressStyle::with_template("measuring {wide_bar} {bytes}/{total_bytes}")
                    .expect("the template is valid")
            };
            self.bar.get_or_init(|| ProgressBar::new(self.total).with_style(style())).set_position(done);
        }
    }
}

fn table(scan: &Scan, out: &mut dyn Write) -> io::Result<()> {
    // The name comes last, so that no length or script can upset the columns.
    let mut row = |cells: [&dyn std::fmt::Display; 5], name: &str| {
        let [sloc, cyclomatic, exports, nesting, longest] = cells;
        writeln!(out, "{sloc:>8} {cyclomatic:>11} {exports:>8} {nesting:>8} {longest:>8}  {}", output::harmless(name))
    };
    row([&"sloc", &"cyclomatic", &"exports", &"nesting", &"longest"], "file")?;
    for Measured { path, metrics: it, .. } in &scan.files {
        let name = if it.parse_errors == 0 { path } else { &format!("{path} (syntax errors: {})", it.parse_errors) };
        row([&it.sloc, &it.cyclomatic, &it.exports, &it.nesting, &it.longest_function], name)?;
        for Function { name, line, end_line, sloc, cyclomatic, nesting, cognitive } in &it.functions {
            row(
                [sloc, cyclomatic, &"", nesting, &(end_line - line + 1)],
                &format!("  {name}, line {line}, cognitive {cognitive}"),
            )?;
        }
        if !it.export_names.is_empty() {
            row([&""; 5], &format!("  exports {}", it.export_names.join(", ")))?;
        }
    }
    let (total, count) = (total(scan), scan.files.len());
    row([&total.sloc, &total.cyclomatic, &total.exports, &"", &""], &format!("total of {}", counted(count, "file")))?;
    scan.skipped.iter().try_for_each(|Skipped { path, reason, detail, .. }| {
        let reason = detail.clone().unwrap_or_else(|| json_name(reason));
        writeln!(out, "skipped {}", output::harmless(&format!("{path}: {reason}")))
    })
}
