//! One call of a changed function, as a tracer or a replay reports it. `harnesses/README.md` describes the format.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

/// How much of one run's episodes is read.
const BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum CallKind {
    /// It changes nothing, as a look at the clock.
    Read,
    /// Its result is used, and nothing is known of what else it does.
    Query,
    /// It is made for what it does.
    Command,
}

/// A call that leaves the region.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    pub callee: String,
    pub kind: CallKind,
    pub arguments: Json,
    #[serde(default)]
    pub answer: Json,
    /// The place of its answer in the world.
    #[serde(default)]
    pub key: String,
    #[serde(default)]
    pub may_fail: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Returns(Json),
    Throws(Json),
    /// The runtime has stopped it, as for a wrong type.
    Crashes(String),
}

/// A field of one of a world's objects, and its value.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
pub struct Place {
    pub object: String,
    pub key: String,
    pub value: Json,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Episode {
    /// The number of its subject.
    pub function: usize,
    #[serde(default)]
    pub test: String,
    #[serde(default)]
    pub inputs: Json,
    pub calls: Vec<Call>,
    pub outcome: Outcome,
    /// By their places, what it has written.
    #[serde(default)]
    pub afterwards: BTreeMap<String, Json>,
    /// The variables that the functions which it hands out hold on to.
    #[serde(default)]
    pub captured: BTreeMap<String, Json>,
    pub marks: BTreeSet<usize>,
    /// It made too many calls to record.
    pub is_cut: bool,
    /// All that it has seen of its inputs and answers, for a replay.
    pub world: Option<Box<RawValue>>,
    /// In a replay, where it has taken values from.
    #[serde(default)]
    pub places: Vec<Place>,
    /// In a replay, what no recording said, each with the number of calls before it.
    #[serde(default)]
    pub guesses: BTreeMap<String, usize>,
}

/// What a module says as it is loaded.
#[derive(Deserialize)]
struct Loading {
    runtime: String,
    world: Json,
}

/// All that one run of the tests has written.
#[derive(Default)]
pub struct Recording {
    pub episodes: Vec<Episode>,
    /// The variables of the modules that were loaded.
    pub modules: Vec<Json>,
    /// The interpreter.
    pub runtime: Option<String>,
}

impl Recording {
    /// Reads the files of a folder, and removes them. A line that is cut off, or is anything else, is passed over.
    pub fn take(folder: &Path) -> Recording {
        let mut files: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
        files.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        let (mut recording, mut left, mut seen) = (Recording::default(), BYTES, BTreeSet::new());
        for path in files {
            let Ok(file) = std::fs::File::open(&path) else { continue };
            for line in BufReader::new(file.take(left)).split(b'\n').map_while(Result::ok) {
                left = left.saturating_sub(line.len() as u64);
                if let Ok(episode) = serde_json::from_slice(&line) {
                    recording.episodes.push(episode);
                } else if let Ok(Loading { runtime, world }) = serde_json::from_slice(&line) {
                    let scope =
                        world.as_object().and_then(|it| it.keys().find(|key| key.starts_with("$scope")).cloned());
                    recording.runtime = Some(runtime);
                    if seen.insert(scope) {
                        recording.modules.push(world);
                    }
                }
            }
            let _ = std::fs::remove_file(path);
        }
        recording
    }
}

impl Episode {
    pub fn world(&self) -> Json {
        self.world.as_ref().and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }
}

impl Call {
    /// The name that is called, without what stands before it.
    pub fn method(&self) -> &str {
        self.callee.rsplit(['.', ':', ' ']).next().unwrap_or_default().trim_end_matches(['\'', '!'])
    }
}
