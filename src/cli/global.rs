//! The options that every command takes.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::root::Root;
use crate::project::scan::Workers;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Global {
    /// The folder that paths are relative to [default: the git work tree, else the current directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Print JSON even on a terminal
    #[arg(long, global = true)]
    pub json: bool,
    /// Print at most 8 kB of JSON, the most useful first, and say what is left out
    #[arg(long, global = true)]
    pub brief: bool,
    /// Print this page of a brief result. Implies --brief
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub page: Option<u32>,
    /// How many threads to parse on [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Neither read nor write the caches
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// Say on stderr what bridge is doing
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

impl Global {
    pub fn root(&self) -> Result<Root> {
        Root::find(self.root.as_deref())
    }

    pub fn workers(&self) -> Workers {
        Workers::new(self.threads.map(usize::from))
    }
}

/// An empty command always passes, and is most often a shell variable that was not set.
pub fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the command is empty") } else { Ok(text.to_owned()) }
}
