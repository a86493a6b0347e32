//! The flags that say how an agent's changes are judged, for the commands that run unattended.

use crate::engine::Scrutiny;
use crate::project::config::Simpler;

#[derive(clap::Args)]
#[group(id = "judging")]
pub struct Args {
    /// Do not run the old code and the new on the same inputs in search of a difference
    #[arg(long)]
    no_compare: bool,
    /// Also refuse a changed function that is neither proven nor compared. Implies --simpler broad
    #[arg(long, conflicts_with_all = ["no_compare", "no_evidence"])]
    require_equivalence: bool,
    /// What makes a change simpler [default: from the settings, or strict]
    #[arg(long, value_enum, value_name = "RULE")]
    simpler: Option<Simpler>,
}

impl Args {
    pub fn scrutiny(&self) -> Scrutiny {
        match (self.no_compare, self.require_equivalence) {
            (true, _) => Scrutiny::None,
            (false, false) => Scrutiny::Compare,
            (false, true) => Scrutiny::Require,
        }
    }

    pub fn simpler(&self) -> Option<Simpler> {
        self.simpler.or(self.require_equivalence.then_some(Simpler::Broad))
    }
}
