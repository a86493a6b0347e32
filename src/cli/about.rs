//! `bridge init`, `schema`, `completions` and `man`: what fits bridge into a project and a shell.

use super::global::Global;
use super::output;
use super::report::{input_schema, output_schema};
use crate::base::error::Result;
use crate::engine;
use crate::project::config;
use crate::store::change;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bridge init\n  bridge init --skill")]
pub struct Init {
    /// Also install a skill that teaches Claude Code and Codex to drive the rounds
    #[arg(long)]
    skill: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Schema {
    /// What `apply` reads
    Proposal,
    /// What `apply` prints
    Report,
    /// bridge.toml
    Config,
}

pub fn init(args: Init, global: &Global) -> Result<u8> {
    let done = crate::cli::init::init(&global.root()?, args.skill, &global.workers(), &output::notify)?;
    output::result(global, &done, |out| {
        done.written.iter().try_for_each(|path| writeln!(out, "Wrote {path}."))?;
        done.left_alone.iter().try_for_each(|path| writeln!(out, "{path} exists, and was left alone."))?;
        match &done.validate {
            Some(command) => output::line(out, &format!("Changes must pass: {command}")),
            None => writeln!(out, "No test command was found: set `validate` in bridge.toml."),
        }?;
        writeln!(
            out,
            "\nFor Claude Code, in .mcp.json:\n{}\n\nFor Codex, in ~/.codex/config.toml:\n{}",
            done.claude_code, done.codex
        )
    })?;
    Ok(0)
}

pub fn schema(of: Schema) -> Result<u8> {
    let schema = match of {
        Schema::Proposal => input_schema::<change::Form>(),
        Schema::Report => output_schema::<engine::Report>(),
        Schema::Config => input_schema::<config::BridgeToml>(),
    };
    output::print(|out| writeln!(out, "{schema:#}")).map(|()| 0)
}

pub fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<u8> {
    // It would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "bridge", &mut script);
    output::print(|out| out.write_all(&script)).map(|()| 0)
}

/// One page, with a section for each command.
pub fn man(command: clap::Command) -> Result<u8> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    output::print(|out| {
        clap_mangen::Man::new(command.clone()).render(out)?;
        let mut pending: Vec<_> = command.get_subcommands().collect();
        pending.reverse();
        while let Some(inner) = pending.pop() {
            pending.extend(inner.get_subcommands().filter(|it| it.get_name() != "help"));
            let help = inner.clone().term_width(100).render_help().to_string().replace('\\', "\\e").replace('-', "\\-");
            writeln!(out, ".SH \"{}\"\n.nf", inner.get_bin_name().unwrap_or_default().to_uppercase())?;
            help.lines().try_for_each(|line| writeln!(out, "\\&{line}"))?;
            writeln!(out, ".fi")?;
        }
        Ok(())
    })?;
    Ok(0)
}
