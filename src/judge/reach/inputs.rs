//! The files that decide what a test command does, and their hashes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::root::Root;
use crate::base::text::sha256;
use crate::base::{exec, platform};
use crate::project::config::Settings;
use crate::project::scan::{Listed, Workers};
use crate::syntax::tables::{self, COMMON};

/// Sources, tests, manifests, and the scripts that `commands` run.
pub fn inputs<'a>(root: &Root, settings: &Settings, commands: &[&str], listed: &'a [Listed]) -> Vec<&'a Listed> {
    let scripts: Vec<_> = commands.iter().flat_map(|command| exec::scripts_run_by(command, &root.path)).collect();
    let is_input = |file: &&Listed| {
        file.language.is_some()
            || tables::is_test_path(&file.path)
            || settings.test_paths.contains(&file.path)
            || scripts.contains(&file.location)
            || COMMON.manifests.iter().any(|name| Path::new(&file.path).ends_with(name))
    };
    listed.iter().filter(is_input).collect()
}

pub fn hashes(files: &[&Listed], workers: &Workers) -> BTreeMap<String, String> {
    let hash = |file: &&Listed, buffer: &mut Vec<u8>| {
        // Of a huge fixture, the start and the size.
        platform::read_start(&file.location, 64 << 20, buffer).ok()?;
        let size = file.location.metadata().ok()?.len();
        buffer.extend(size.to_le_bytes().iter().filter(|_| size > 64 << 20));
        Some((file.path.clone(), sha256(buffer)))
    };
    workers.each(files, hash).into_iter().collect()
}

/// One hash over the paths and contents of `files`.
pub fn fingerprint(files: &[&Listed], workers: &Workers) -> String {
    sha256(format!("{:?}", hashes(files, workers)).as_bytes())
}
