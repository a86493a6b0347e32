//! Remembers reach for as long as the command, the sources and the tests stay the same.
//!
//! It lives outside the project. A cache that is missing, damaged or read-only costs a test run and nothing else.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::Root;
use crate::text::sha256;

/// Sites are known by their numbers, which another release may count differently.
const VERSION: &str = concat!("1/", env!("CARGO_PKG_VERSION"));

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    version: String,
    /// Of the tree for which `hits` hold.
    pub fingerprint: String,
    /// By path, the sites that ran.
    pub hits: BTreeMap<String, Vec<usize>>,
    #[serde(skip)]
    location: Option<PathBuf>,
}

impl Cache {
    /// `source` is what the reach comes from: a command, or the hash of a coverage file.
    pub fn open(root: &Root, source: &str) -> Cache {
        let home = crate::cache::folder("reach");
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
            crate::cache::replace(location, &[&json]);
        }
    }
}
