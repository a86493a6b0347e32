//! Remembers reach for as long as the command and every file that the tests could read stay the same.
//!
//! It lives outside the project. A cache that is missing, damaged or read-only costs a test run and nothing else.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::root::Root;
use crate::base::text::sha256;
use crate::project::commands::runners::Test;

/// Sites are known by their numbers, which another release may count differently.
const VERSION: &str = concat!("2/", env!("CARGO_PKG_VERSION"));

/// The sites of one file that ran, each with the tests that were seen to run it.
pub type Hits = BTreeMap<usize, Vec<Test>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    version: String,
    /// Of the tree for which `hits` hold.
    pub fingerprint: String,
    /// By path.
    pub hits: BTreeMap<String, Hits>,
    /// How long the command took.
    pub duration: Option<Duration>,
    #[serde(skip)]
    location: Option<PathBuf>,
}

impl Cache {
    /// `source` is what the reach comes from: a command, or the hash of a coverage file.
    pub fn open(root: &Root, source: &str) -> Cache {
        let home = crate::base::cache::folder("reach");
        let key = sha256(format!("{:?}\0{source}", root.path).as_bytes());
        let location = home.map(|home| home.join(&key[..32]));
        let stored =
            location.as_ref().and_then(|path| serde_json::from_slice::<Cache>(&std::fs::read(path).ok()?).ok());
        Cache { version: VERSION.to_owned(), location, ..stored.filter(|it| it.version == VERSION).unwrap_or_default() }
    }

    /// Forgets what was known of any other tree.
    pub fn turn_to(&mut self, fingerprint: String) {
        if self.fingerprint != fingerprint {
            (self.fingerprint, self.hits) = (fingerprint, BTreeMap::new());
        }
    }

    pub fn save(&self) {
        if let Some(location) = &self.location
            && let Ok(json) = serde_json::to_vec(self)
        {
            crate::base::cache::replace(location, &[&json]);
        }
    }
}
