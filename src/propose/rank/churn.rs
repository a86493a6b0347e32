//! How many recent commits changed each file.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::str::FromStr;

use git2::Oid;

use super::commits::{History, Touched};
use crate::base::cache::Log;
use crate::base::error::counted;
use crate::base::git::Git;
use crate::base::{platform, text};
use crate::project::scan::Workers;

pub type Counts = HashMap<PathBuf, u32>;

#[derive(Clone)]
pub struct Since {
    pub text: String,
}

impl Default for Since {
    fn default() -> Self {
        Since { text: "6.months".to_owned() }
    }
}

impl FromStr for Since {
    type Err = &'static str;

    /// git makes a date of any text at all, so only the forms that it is sure to understand get through.
    fn from_str(text: &str) -> Result<Since, Self::Err> {
        let plain = text.trim().to_ascii_lowercase();
        let (count, unit) = plain.split_at(plain.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        let unit = unit.trim_end_matches("ago").trim_matches(['.', ' ']).trim_end_matches('s');
        if let Ok(count) = count.parse::<u16>()
            && ["second", "minute", "hour", "day", "week", "month", "year"].contains(&unit)
        {
            return Ok(Since { text: format!("{count}.{unit}s") });
        }
        let is_date = plain.get(4..5) == Some("-") && plain.parse::<jiff::civil::Date>().is_ok();
        (is_date || plain == "yesterday")
            .then(|| Since { text: text.trim().to_owned() })
            .ok_or("write a span such as 6.months or 2.weeks, or a date such as 2025-01-31")
    }
}

/// By path from the top. What cannot be known is said in `notes`.
pub fn count(git: &Git, log: Log, head: &str, since: &Since, workers: &Workers, notes: &mut Vec<String>) -> Counts {
    let limit = git.run(&["rev-parse", &format!("--since={}", since.text)]).unwrap_or_default();
    // A span that reaches back before 1970 wraps around.
    let limit = limit.trim_start_matches("--max-age=").parse::<i64>().ok();
    let limit = limit.filter(|it| *it <= platform::now() / 1_000_000_000 || since.text.contains('-')).unwrap_or(0);
    let history =
        History { objects: git.common_dir().join("objects"), boundary: ids(git.common_dir().join("shallow")), log };
    if !history.boundary.is_empty() {
        notes
            .push("this is a shallow clone, so churn may be too low; `git fetch --unshallow` gets the rest".to_owned());
    }
    let ignored = ids(git.top().join(".git-blame-ignore-revs"));
    match history.touched(head, limit, &ignored, workers) {
        Ok(commits) => {
            let sweeping = commits.iter().filter(|it| it.is_reformat).count();
            notes
                .extend((sweeping > 0).then(|| format!("churn leaves out {}", counted(sweeping, "sweeping reformat"))));
            tally(&commits)
        }
        Err(error) => {
            notes.push(format!("churn is missing: cannot read the history: {}", error.message()));
            Counts::default()
        }
    }
}

/// The commits that a file lists, one to a line.
fn ids(path: PathBuf) -> HashSet<Oid> {
    let mut bytes = Vec::new();
    let text =
        crate::base::platform::read_start(&path, 64 << 20, &mut bytes).ok().and_then(|()| text::decode_plain(&bytes));
    let text = text.unwrap_or_default();
    text.split(['\n', '\r']).filter_map(|line| line.trim().get(..40)?.parse().ok()).collect()
}

/// `commits` go from new to old.
fn tally(commits: &[Touched]) -> Counts {
    let (mut counts, mut now_called) = (HashMap::<&[u8], u32>::new(), HashMap::<&[u8], &[u8]>::new());
    let mut reused = HashSet::new();
    for commit in commits {
        let current = |path| now_called.get(path).copied().unwrap_or(path);
        for path in commit.paths.iter().filter(|_| !commit.is_reformat).map(Vec::as_slice) {
            *counts.entry(current(path)).or_default() += 1;
        }
        reused.extend(commit.added.iter().map(|&index| commit.paths[index].as_slice()));
        let renames: Vec<_> = commit.renames.iter().map(|(old, new)| (old.as_slice(), current(new))).collect();
        for (old, new) in renames {
            now_called.insert(old, new);
            // Later commits under the old name are from a branch that had not seen the rename, unless it was used anew.
            if old != new
                && !reused.contains(old)
                && let Some(late) = counts.remove(old)
            {
                *counts.entry(new).or_default() += late;
            }
        }
    }
    counts.into_iter().map(|(path, count)| (platform::path_from_bytes(path), count)).collect()
}
