//! The flags that switch on the rules which rewrite live code.

use crate::project::config::Flags;
use crate::syntax::rewrite::assumption::Assumption;

#[derive(clap::Args)]
#[group(id = "rewriting")]
pub struct Args {
    /// Also rewrite live code: merge duplicates, inline needless layers, fold decided flags, flatten conditions
    #[arg(long)]
    pub rewrite: bool,
    /// Take a call, a constant or an environment variable as decided, and remove what dies of it. Implies --rewrite
    #[arg(long, value_name = "EXPRESSION=VALUE")]
    pub assume: Vec<Assumption>,
}

impl Args {
    pub fn is_on(&self) -> bool {
        self.rewrite || !self.assume.is_empty()
    }

    pub fn with(self, flags: Flags) -> Flags {
        Flags { rewrite: flags.rewrite || self.is_on(), assumptions: self.assume, ..flags }
    }
}
