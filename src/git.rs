//! Commits, through the `git` program, so that the user's hooks, identity and signing apply.

use std::time::Duration;

use crate::config::Root;
use crate::error::{Code, Refusal, Result};
use crate::exec::{self, Ending, Extras};

/// Hooks may run the tests.
const LIMIT: Duration = Duration::from_secs(3600);

fn git(root: &Root, arguments: &[&str], stdin: Option<Vec<u8>>) -> Result<Vec<u8>> {
    let failed = |cause: String| {
        Refusal::new(
            Code::CommitFailed,
            format!("git {} failed: {cause}", arguments[0]),
            "What was kept is in the work tree. Put git right and commit it by hand, or run without --commit.",
        )
    };
    let script = shlex::try_join(["git", "--literal-pathspecs"].iter().chain(arguments).copied())
        .map_err(|error| failed(error.to_string()))?;
    let extras = Extras { stdin, output_bytes: 256 << 20, ..Extras::default() };
    let outcome = exec::run_with(&script, &root.path, LIMIT, extras).map_err(|error| failed(error.to_string()))?;
    match outcome.ending {
        Ending::Exited(0) => Ok(outcome.stdout),
        _ => Err(failed(format!("{}{}", outcome.stdout_tail, outcome.stderr_tail).trim().to_owned())),
    }
}

/// The files below the root that differ from HEAD, or that git does not track.
pub fn unsaved(root: &Root) -> Result<Vec<String>> {
    let changed = git(root, &["diff", "--name-only", "--relative", "--no-renames", "-z", "HEAD", "--"], None)?;
    let listed = [changed, git(root, &["ls-files", "--others", "--exclude-standard", "-z"], None)?].concat();
    Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
}

/// Fails if git does not know who commits.
pub fn check_identity(root: &Root) -> Result<()> {
    git(root, &["var", "GIT_COMMITTER_IDENT"], None).map(drop)
}

/// Commits `paths` as they are in the work tree, and nothing else that is staged. Returns the commit's id.
pub fn commit(root: &Root, paths: &[String], message: &str) -> Result<String> {
    let listed = || Some(paths.join("\0").into_bytes());
    let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
    git(root, &[&["add", "--intent-to-add", "--ignore-removal"][..], &from_stdin].concat(), listed())?;
    git(root, &[&["commit", "--quiet", "--only", "--message", message][..], &from_stdin].concat(), listed())?;
    Ok(String::from_utf8_lossy(&git(root, &["rev-parse", "HEAD"], None)?).trim().to_owned())
}
