//! Line hits from an LCOV file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;

use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::root::{Root, normalise};
use crate::base::{platform, text};
use crate::graph::index::File;
use crate::project::scan;
use crate::syntax::survey::{Part, Site};

const FILE_BYTES: u64 = 512 << 20;

pub struct Lcov {
    pub name: String,
    pub sha256: String,
    pub written: SystemTime,
    /// By path as recorded, made relative to the root where it is inside.
    files: BTreeMap<String, Record>,
}

#[derive(Default)]
struct Record {
    hit: BTreeSet<u32>,
    last_line: u32,
    /// How many lines have a count.
    counted: u32,
    /// The lines on which a branch starts that was never taken.
    untaken: BTreeSet<u32>,
}

impl Record {
    /// c8 and Node count every line, blank ones too. They take a line for run unless all of it lies in a range that was
    /// not, so some of their hits are guesses.
    fn is_from_v8(&self) -> bool {
        self.counted >= self.last_line
    }
}

/// The lines that a comment tells c8 or Node to report as run.
fn ignored_lines(file: &File) -> BTreeSet<u32> {
    static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?:[cv]8|node:coverage)\s+(?:ignore\s+)?(next|start|stop|disable|enable)(?:\s+([0-9]+))?";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let (survey, mut ignored, mut start) = (&file.survey, BTreeSet::new(), None);
    let last = file.line(survey.text.len());
    for comment in &survey.comments {
        let Some(found) = DIRECTIVE.captures(&survey.text[comment.clone()]) else { continue };
        let line = file.line(comment.start);
        match &found[1] {
            "next" => {
                let count = found.get(2).map_or(1, |digits| digits.as_str().parse().unwrap_or(last));
                ignored.extend(line..=last.min(line.saturating_add(count)));
            }
            "start" | "disable" => start = start.or(Some(line)),
            _ => ignored.extend(start.take().into_iter().flat_map(|start| start..=line)),
        }
    }
    ignored.extend(start.into_iter().flat_map(|start| start..=last));
    ignored
}

impl Lcov {
    pub fn read(root: &Root, path: &Path) -> Result<Lcov> {
        let name = path.display().to_string();
        let unusable = |cause: String| {
            let hint = "Give --coverage an LCOV file, such as `coverage lcov`, `c8 -r lcov` or `cargo llvm-cov --lcov` writes. Without the flag, bridge plants probes.";
            Refusal::new(Code::Usage, format!("cannot use {name}: {cause}"), hint)
        };
        let found = std::fs::metadata(path).map_err(|error| unusable(error.to_string()))?;
        if !found.is_file() || found.len() > FILE_BYTES {
            return Err(unusable(format!("it is not a file of at most {} MiB", FILE_BYTES >> 20)));
        }
        let mut bytes = Vec::new();
        let written = platform::read_start(path, FILE_BYTES, &mut bytes)
            .and(found.modified())
            .map_err(|error| unusable(error.to_string()))?;
        let content = text::decode_plain(&bytes).ok_or_else(|| unusable("it is not text".to_owned()))?;
        let (mut files, mut current) = (BTreeMap::<String, Record>::new(), None);
        for (line, number) in text::with_lf(&content).lines().map(str::trim).zip(1..) {
            if let Some(source) = line.strip_prefix("SF:") {
                let source = normalise(Path::new(&source.trim().replace('\\', "/")));
                let real =
                    Some(&source).filter(|it| it.is_absolute()).and_then(|it| it.canonicalize().ok()).unwrap_or(source);
                current = Some(
                    files
                        .entry(real.strip_prefix(&root.path).unwrap_or(&real).to_string_lossy().into_owned())
                        .or_default(),
                );
            } else if let Some(fields) = line.strip_prefix("DA:") {
                let mut fields = fields.split(',').map(str::trim);
                let parsed = fields
                    .next()
                    .and_then(|it| it.parse::<u32>().ok())
                    .zip(fields.next().and_then(|it| it.parse::<f64>().ok()));
                let ((at, count), record) = parsed
                    .zip(current.as_mut())
                    .ok_or_else(|| unusable(format!("line {number} is not valid here: {}", excerpt(line, 80))))?;
                record.last_line = record.last_line.max(at);
                record.counted += 1;
                record.hit.extend((count > 0.0).then_some(at));
            } else if let (Some(fields), Some(record)) = (line.strip_prefix("BRDA:"), current.as_mut())
                && matches!(fields.rsplit(',').next(), Some("0" | "-"))
            {
                record.untaken.extend(fields.split(',').next().and_then(|at| at.parse::<u32>().ok()));
            }
        }
        if files.is_empty() {
            return Err(unusable("it has no `SF:` record".to_owned()));
        }
        Ok(Lcov { name, sha256: text::sha256(&bytes), written, files })
    }

    /// The record of this very path; or the only one that can be it, if it was made in another folder.
    fn record(&self, path: &str, others: &[scan::Listed]) -> Option<&Record> {
        let shared = |a: &str, b: &str| Path::new(a).ends_with(b) || Path::new(b).ends_with(a);
        let fits = |(recorded, _): &(&String, &Record)| {
            shared(recorded, path) && !others.iter().any(|it| it.path != path && shared(recorded, &it.path))
        };
        let mut fitting = self.files.iter().filter(fits);
        self.files.get(path).or_else(|| fitting.next().filter(|_| fitting.next().is_none()).map(|(_, record)| record))
    }

    /// The statements that a hit line vouches for: those that start it. `None` if the file has no such lines.
    pub fn hits(&self, file: &File, others: &[scan::Listed]) -> Option<Vec<usize>> {
        let (survey, Some(record)) = (&file.survey, self.record(&file.path, others)) else { return Some(Vec::new()) };
        let ignored = ignored_lines(file);
        let parents: BTreeSet<_> = survey.sites.iter().map(|site| survey.sites[site.parent].span.start).collect();
        // The branch that was not taken may be one inside it.
        let holds_sites = |site: &Site| parents.contains(&site.span.start);
        let is_guess = |site: &Site, line: u32| {
            // V8's range for a body without braces starts after the indentation, and so leaves its line uncovered.
            let lacks_braces = site.probe.as_ref().is_some_and(|probe| probe.form == "body");
            ignored.contains(&line)
                || (record.is_from_v8() && (lacks_braces || (record.untaken.contains(&line) && !holds_sites(site))))
        };
        let is_hit = |site: &usize| {
            let (site, start) = (&survey.sites[*site], survey.sites[*site].span.start);
            let line = file.line(start);
            site.part == Part::Statement
                && record.hit.contains(&line)
                && survey.text[survey.lines.span(line).start..start].trim().is_empty()
                && !is_guess(site, line)
        };
        (record.last_line <= file.line(survey.text.len())).then(|| (0..survey.sites.len()).filter(is_hit).collect())
    }
}
