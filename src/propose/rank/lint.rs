//! Counts what the project's own linters find. None of them is allowed to fix or to write into the tree.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::error::excerpt;
use crate::base::exec::{self, Extras, quote};
use crate::base::notify::Notify;
use crate::base::platform;
use crate::base::root::Root;
use crate::project::commands::detect::is_installed;
use crate::project::config::Settings;
use crate::project::scan::Measured;

struct Linter {
    family: &'static str,
    name: &'static str,
    /// Where a project keeps its own copy.
    places: &'static [&'static str],
    program: &'static str,
    arguments: &'static str,
    /// The file of each finding, if the output is a report at all.
    read: fn(&[u8]) -> Option<Vec<String>>,
}

const LINTERS: [Linter; 3] = [
    Linter {
        family: "python",
        name: "ruff",
        places: &[".venv/bin", "venv/bin"],
        program: "ruff",
        arguments: "check --no-fix --no-fix-only --no-cache --output-format json .",
        read: |output| list(output)?.iter().map(|it| Some(it["filename"].as_str()?.to_owned())).collect(),
    },
    Linter {
        family: "javascript",
        name: "ESLint",
        places: &["node_modules/.bin"],
        program: "eslint",
        arguments: "--format json .",
        read: |output| {
            let each = |it: &Value| Some(vec![it["filePath"].as_str()?.to_owned(); it["messages"].as_array()?.len()]);
            Some(list(output)?.iter().filter_map(each).flatten().collect())
        },
    },
    Linter {
        family: "rust",
        name: "clippy",
        places: &[],
        program: "cargo-clippy",
        arguments: "clippy --workspace --message-format json $([ -e Cargo.lock ] && echo --locked) -- --cap-lints warn",
        read: read_clippy,
    },
];

fn list(output: &[u8]) -> Option<Vec<Value>> {
    serde_json::from_slice(output).ok()
}

fn read_clippy(output: &[u8]) -> Option<Vec<String>> {
    let events: Vec<Value> =
        output.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
    events.last().filter(|it| it["success"] == true)?;
    // A file that two targets share is reported twice.
    let mut seen = HashSet::new();
    let messages = events.iter().map(|it| &it["message"]).filter(|it| seen.insert(it["rendered"].as_str()));
    let spans = messages.filter_map(|it| it["spans"].as_array()?.iter().find(|span| span["is_primary"] == true));
    Some(spans.filter_map(|span| Some(span["file_name"].as_str()?.to_owned())).collect())
}

/// By path, for each file whose linter ran. Linters are looked for in `root`, in `home`, and on the PATH.
pub fn count(
    root: &Root,
    home: &Root,
    settings: &Settings,
    files: &[Measured],
    notes: &mut Vec<String>,
    notify: Notify,
) -> HashMap<String, u32> {
    let mut counts = HashMap::new();
    for linter in &LINTERS {
        let own: Vec<_> = files.iter().filter(|file| file.language.family().name() == linter.family).collect();
        if own.is_empty() {
            continue;
        }
        let places = [root, home].into_iter().flat_map(|it| linter.places.iter().map(|place| it.path.join(place)));
        let local = places.map(|place| place.join(linter.program)).find(|it| platform::is_executable(it));
        let Some(program) = local.or_else(|| is_installed(linter.program).then(|| PathBuf::from(linter.program)))
        else {
            notes.push(format!("lint is missing for {}: {} is not installed", linter.family, linter.name));
            continue;
        };
        notify(&format!("running {}", linter.name));
        match run(linter, &program, root, home, settings) {
            Ok(findings) => {
                counts.extend(own.iter().map(|file| (file.path.clone(), 0)));
                for file in findings {
                    counts.entry(root.relative(&root.path.join(file))).and_modify(|count| *count += 1);
                }
            }
            Err(cause) => {
                notes.push(format!("lint is missing for {}: {} {}", linter.family, linter.name, excerpt(&cause, 300)))
            }
        }
    }
    counts
}

fn run(linter: &Linter, program: &Path, root: &Root, home: &Root, settings: &Settings) -> Result<Vec<String>, String> {
    let cache = platform::user_folder("XDG_CACHE_HOME", ".cache").unwrap_or_else(std::env::temp_dir);
    let env = vec![("CARGO_TARGET_DIR", cache.join("clippy").join(home.label()).to_string_lossy().into_owned())];
    // cargo would leave a lock file in a tree that had none.
    let lock =
        Some(root.path.join("Cargo.lock")).filter(|it| linter.family == "rust" && it.symlink_metadata().is_err());
    let script = format!("{} {}", quote(program), linter.arguments);
    let extras = Extras { env, output_bytes: 512 << 20, ..Extras::default() };
    let outcome =
        exec::run_with(&script, &root.path, settings.timeout(None), extras).map_err(|error| error.to_string());
    if let Some(lock) = lock {
        let _ = std::fs::remove_file(lock);
    }
    let outcome = outcome?;
    (linter.read)(&outcome.stdout).ok_or_else(|| exec::Outcome { stdout_tail: String::new(), ..outcome }.describe())
}
