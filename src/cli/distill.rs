//! `bridge distill`, and its archives.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Arg, ArgMatches, FromArgMatches};
use serde_json::json;

use super::global::Global;
use super::{output, roles};
use crate::base::error::{Refusal, Result, counted, did_you_mean, excerpt};
use crate::loops::arguments::Arguments;
use crate::loops::distill::{self, Archives, Label, Options, PARAMETERS, ROLES, Stop, Summary};

#[derive(clap::Args)]
#[command(
    disable_help_subcommand = true,
    after_help = "Examples:\n  bridge distill 'Write a TOML parser' -a agent=claude/opus -a cleaner=claude/sonnet \\\n      --work-paths src,tests --budget-duration 8h --rewrite-history\n  bridge distill --resume\n  bridge distill history\n  bridge distill restore 2 --to ../recovered"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// What the agents are to do
    task: Option<String>,
    /// Allow each cleaning to replace the branch's history with one commit
    #[arg(long)]
    rewrite_history: bool,
    /// Go on with the last run, and its counts of turns and cleanings
    #[arg(long)]
    resume: bool,
    /// The folder for archives [default: bridge/archives in XDG_DATA_HOME or ~/.local/share]
    #[arg(long, value_name = "DIR", global = true)]
    archive_dir: Option<PathBuf>,
    /// Any of the parameters below, as in -p cleanup_turns=5 or -p budget.cost=20
    #[arg(long, short, value_name = "NAME=VALUE")]
    parameter: Vec<String>,
    #[command(flatten)]
    agents: roles::Args,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the archives
    #[command(after_help = "Example:\n  bridge distill history")]
    History,
    /// Make a new repository from an archive: its history, and every file
    #[command(after_help = "Example:\n  bridge distill restore 2 --to ../recovered")]
    Restore {
        /// The archive's number
        number: u32,
        /// A new or empty folder [default: beside the repository]
        #[arg(long, value_name = "DIR")]
        to: Option<PathBuf>,
        /// Take the workspace as the cleaner left it, or the Nth such state
        #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1", value_parser = clap::value_parser!(u32).range(1..))]
        later: Option<u32>,
    },
}

/// A flag for each parameter.
struct Flags(Arguments);

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Flags, clap::Error> {
        let mut flags = Flags(Arguments::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for (name, ..) in &PARAMETERS {
            self.0.set(name, matches.get_one::<String>(name));
        }
        Ok(())
    }
}

impl clap::Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |(name, value, help): (&'static str, &'static str, &'static str)| {
            Arg::new(name)
                .long(name.replace(['_', '.'], "-"))
                .alias(name)
                .value_name(value)
                .help(help)
                .help_heading("Parameters")
        };
        command.args(PARAMETERS.map(flag))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Flags::augment_args(command)
    }
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    let folder = args.archive_dir.map(|path| root.current_dir.join(path).to_string_lossy().into_owned());
    match args.command {
        Some(Command::History) => {
            return history(&Archives::of(&root, folder.or_else(|| distill::archive_dir(&root)).as_deref())?, global);
        }
        Some(Command::Restore { number, to, later }) => {
            let name = root.top.file_name().unwrap_or_default().to_string_lossy();
            let to = to.unwrap_or_else(|| root.top.with_file_name(format!("{name}-archive-{number}")));
            let label = Archives::of(&root, folder.or_else(|| distill::archive_dir(&root)).as_deref())?
                .restore(number, later, &to)?;
            let said = format!("restored archive {number}, {}, to {}", label.reason, to.display());
            return output::result(global, &json!({"archive": label, "path": to.to_string_lossy()}), |out| {
                output::line(out, &said)
            })
            .map(|()| 0);
        }
        None => {}
    }
    let (mut arguments, names) = (args.agents.arguments(&ROLES)?, PARAMETERS.map(|it| it.0));
    for pair in args.parameter.iter().flat_map(|list| roles::split_pairs(list, &names)) {
        let name = pair.split('=').next().unwrap_or_default().replace('-', "_");
        let unknown = || {
            let hint = format!("{}`bridge distill --help` lists the names.", did_you_mean(&name, names));
            Refusal::usage(format!("-p {} is not NAME=VALUE with a known name", excerpt(&name, 60)), hint)
        };
        arguments
            .set(&name, Some(pair.split_once('=').filter(|_| names.contains(&name.as_str())).ok_or_else(unknown)?.1));
    }
    arguments.0.extend(args.flags.0.0);
    arguments.set("task", args.task);
    arguments.set("archive-dir", folder);
    let options = Options { arguments, resume: args.resume, rewrite_history: args.rewrite_history, ask: roles::user() };
    let summary = distill::run(&root, &options, &output::notify)?;
    output::result(global, &summary, |out| text(&summary, out))?;
    Ok(output::ending(&summary.failure))
}

fn history(archives: &Archives, global: &Global) -> Result<u8> {
    let readable = |label: Result<Label>| label.map_err(|refusal| output::notify(&refusal.message)).ok();
    let labels: Vec<_> = archives.list().into_iter().filter_map(readable).collect();
    output::result(global, &json!({"folder": archives.folder.to_string_lossy(), "archives": labels}), |out| {
        writeln!(out, "number  time                  commits    files  later  what")?;
        for Label { number, time, commits, files, later, reason, .. } in &labels {
            output::line(out, &format!("{number:6}  {time:20} {commits:8} {files:8} {later:6}  {reason}"))?;
        }
        output::line(out, &format!("{} in {}", counted(labels.len(), "archive"), archives.folder.display()))
    })?;
    Ok(0)
}

fn text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let why = match summary.stopped {
        Stop::Duration => "the time is spent",
        Stop::Cost => "the money is spent",
        Stop::Turns => "the last turn has run",
        Stop::Empty => "three turns in a row were empty",
        Stop::Error => "an error",
    };
    let Summary { turns, epochs, cleanings, usage, .. } = summary;
    writeln!(
        out,
        "turns      {turns}\ncleanings  {}, of which {epochs} became epochs\nstopped    {why}; --resume goes on",
        cleanings.len()
    )?;
    usage.cost_usd.iter().try_for_each(|cost| writeln!(out, "cost       ${cost:.2}"))?;
    output::line(out, &format!("archives   {}", summary.archives))
}
