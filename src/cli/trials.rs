//! The flags that say where changes are tried.

use crate::store::scratch::Options;

#[derive(clap::Args)]
#[group(id = "trials")]
pub struct Args {
    /// How many workspaces run tests at once [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Run probes and trials in the checkout itself, as for tests that call a server which reloads it
    #[arg(long)]
    in_place: bool,
}

impl Args {
    pub fn options(&self) -> Options {
        Options { jobs: self.jobs.map(usize::from), in_place: self.in_place }
    }
}
