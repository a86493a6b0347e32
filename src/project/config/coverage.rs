//! The lines that ran in production, from LCOV files.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::error::{Refusal, Result};
use crate::base::{paths, text};

/// By line, whether it ran. A line that holds no code is left out.
pub type Hits = BTreeMap<u32, bool>;

/// By the name of a file, each path that a report gives for such a file.
#[derive(Clone, Default)]
pub struct Coverage(Arc<HashMap<String, BTreeMap<String, Hits>>>);

impl Coverage {
    pub(super) fn read(reports: impl Iterator<Item = PathBuf>) -> Result<Coverage> {
        let mut files = HashMap::<_, BTreeMap<_, Hits>>::new();
        for report in reports {
            let refuse = |cause: &str| {
                let hint = "Give an LCOV file, such as `coverage lcov` or `c8 --reporter=lcov` writes.";
                Refusal::usage(format!("cannot use the coverage in {}: {cause}", report.display()), hint)
            };
            let bytes = std::fs::read(&report).map_err(|error| refuse(&error.to_string()))?;
            let text = text::decode_plain(&bytes).ok_or_else(|| refuse("it is not text"))?;
            let mut current = None;
            for (number, line) in (1..).zip(text.lines().map(str::trim)) {
                if let Some(path) = line.strip_prefix("SF:") {
                    let path = path.replace('\\', "/").trim_start_matches("./").to_owned();
                    current =
                        Some(files.entry(paths::file_name(&path).to_owned()).or_default().entry(path).or_default());
                } else if let Some(record) = line.strip_prefix("DA:") {
                    let (Some(hits), Some((line, has_run))) = (&mut current, line_record(record)) else {
                        return Err(refuse(&format!("line {number} is no `DA:LINE,COUNT` below an `SF:PATH`")));
                    };
                    *hits.entry(line).or_default() |= has_run;
                }
            }
            if current.is_none() {
                return Err(refuse("it has no `SF:` line"));
            }
        }
        Ok(Coverage(Arc::new(files)))
    }

    /// A server keeps its code in a folder of its own, so the paths need only end alike.
    pub fn of<'c>(&'c self, path: &'c str) -> impl Iterator<Item = &'c Hits> {
        let named = self.0.get(paths::file_name(path)).into_iter().flatten();
        let ends_alike = move |reported: &str| paths::above(reported, path).or(paths::above(path, reported)).is_some();
        named.filter(move |(reported, _)| ends_alike(reported)).map(|(_, hits)| hits)
    }
}

fn line_record(record: &str) -> Option<(u32, bool)> {
    let mut fields = record.split(',').map(str::trim);
    // Some tools write a large count as `1e+06`.
    Some((fields.next()?.parse().ok()?, fields.next()?.parse::<f64>().ok()? != 0.0))
}
