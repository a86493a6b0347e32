//! What a project's own checks show about it.

mod checks;
mod run;
mod surfaces;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::root::Root;
use crate::project::commands::Check;
use crate::project::config::{PathSet, Settings};
use crate::project::scan::{Listed, Workers};
use crate::store::ledger::Folder;
pub use run::{Record, Verdict, run, run_with, status};
use surfaces::Surface;

const VERSION: u64 = 1;
const DISCOVERY: &str = "discovery.json";

pub struct Project<'a> {
    pub root: &'a Root,
    pub settings: &'a Settings,
    pub workers: &'a Workers,
    /// The part of the project that is asked about; `None` for all of it.
    pub scope: Option<&'a PathSet>,
}

#[derive(Serialize, Deserialize)]
pub struct Discovery {
    version: u64,
    pub checks: Vec<Check>,
    #[serde(default)]
    pub surfaces: Vec<Surface>,
}

impl Project<'_> {
    fn includes(&self, file: &Listed) -> bool {
        self.scope.is_none_or(|scope| scope.contains(&file.path))
    }

    pub fn discover(&self) -> Discovery {
        let listed = crate::project::scan::list(self.root, self.workers.count());
        let checks = checks::find(self, &listed);
        Discovery { version: VERSION, surfaces: surfaces::find(self, &listed, &checks), checks }
    }

    /// The settings' checks, else those that were saved, else those that can be found.
    pub fn checks(&self) -> Result<Vec<Check>> {
        let found = checks::find(self, &crate::project::scan::list(self.root, self.workers.count()));
        if found.iter().any(|check| check.selected && check.is_configured()) {
            return Ok(found);
        }
        Ok(Folder::of(self.root).load::<Discovery>(DISCOVERY, VERSION)?.map_or(found, |saved| saved.checks))
    }

    /// What a change must pass, for `simplify`, `mcp` and `init` alike.
    pub fn selected_checks(&self) -> Result<Vec<Check>> {
        Ok(self.checks()?.into_iter().filter(|check| check.selected).collect())
    }
}

impl Discovery {
    /// Only a configured command is likely to hold a secret, and that one is never run from the saved copy.
    pub fn mask(&mut self) {
        let commands = self
            .checks
            .iter_mut()
            .map(|it| &mut it.command)
            .chain(self.surfaces.iter_mut().flat_map(|it| &mut it.suite));
        for command in commands {
            *command = crate::base::exec::mask(command);
        }
    }

    pub fn save(&self, root: &Root) -> Result<()> {
        Folder::of(root).save(DISCOVERY, self)
    }
}
