//! One run of git, or of one of its hooks.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::base::error::{Code, Refusal, Result, last_bytes};
use crate::base::exec::{self, interrupt};
use crate::base::{fault, platform};

/// The calls before which the tests inject faults.
const WRITERS: [&str; 8] =
    ["branch", "bundle", "commit-tree", "fetch", "reset", "update-index", "update-ref", "worktree"];
/// How long a hook has to put back what it has stashed, once it is told to stop.
const GRACE: Duration = Duration::from_secs(10);

pub struct Call {
    /// As in `git diff`, or `the pre-commit hook`.
    name: String,
    command: Command,
    input: Vec<u8>,
    /// For a call that runs the user's code. It can also be interrupted.
    limit: Option<Duration>,
}

impl Call {
    pub(super) fn new(name: String, mut command: Command) -> Call {
        platform::forget_repository(&mut command);
        // A git that is killed halfway leaves its locks behind.
        platform::detach(&mut command);
        Call { name, command, input: Vec::new(), limit: None }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Call {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Call {
        self.command.env(name, value);
        self
    }

    pub fn within(self, limit: Duration) -> Call {
        Call { limit: Some(limit), ..self }
    }

    pub fn input(self, input: Vec<u8>) -> Call {
        Call { input, ..self }
    }

    /// Sends `paths` on stdin, each ended by a NUL.
    pub fn listing(mut self, paths: &[PathBuf]) -> Call {
        for path in paths {
            self.input.extend(path.as_os_str().as_encoded_bytes());
            self.input.push(0);
        }
        self
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim().to_owned())
    }

    /// For a call with `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(self.bytes()?.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(platform::path_from_bytes).collect())
    }

    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let cause = match self.output() {
            Ok((status, stdout, _)) if status.success() => return Ok(stdout),
            _ if self.limit.is_some() && interrupt::requested() => return Err(interrupt::refusal()),
            Ok((_, stdout, stderr)) => {
                let printed = exec::without_colours(&String::from_utf8_lossy(&[stdout, stderr].concat()));
                exec::mask(printed.trim())
            }
            Err(error) => error.to_string(),
        };
        Err(Refusal::new(
            Code::GitFailed,
            format!("{} failed: {}", self.name, last_bytes(&cause, 1500)),
            "Put right what git complains of, and run the same command again.",
        ))
    }

    /// Through files, as a pipe would break if we died, and would stay open if a hook left a daemon.
    fn output(&mut self) -> io::Result<(ExitStatus, Vec<u8>, Vec<u8>)> {
        log::debug!("{}", self.name);
        if self.name.strip_prefix("git ").is_some_and(|name| WRITERS.contains(&name)) {
            fault::step(&self.name)?;
        }
        let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(&self.input)?;
        stdin.rewind()?;
        let spawned = self.command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn();
        let mut child = spawned.map_err(|error| io::Error::other(format!("cannot run it: {error}")))?;
        let status = match self.limit {
            Some(limit) => wait_within(&mut child, limit)?,
            None => child.wait()?,
        };
        let read = |mut file: fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok((status, read(stdout)?, read(stderr)?))
    }
}

fn wait_while(child: &mut Child, goes_on: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    loop {
        match child.try_wait()? {
            None if goes_on() => std::thread::sleep(Duration::from_millis(2)),
            ending => return Ok(ending),
        }
    }
}

fn wait_within(child: &mut Child, limit: Duration) -> io::Result<ExitStatus> {
    let began = Instant::now();
    if let Some(status) = wait_while(child, || began.elapsed() < limit && !interrupt::requested())? {
        return Ok(status);
    }
    // A job that a shell started in the background ignores the first signal.
    for (signal, patience) in [(platform::interrupt as fn(&Child), GRACE / 5), (platform::ask_to_stop, GRACE)] {
        signal(child);
        let told = Instant::now();
        if wait_while(child, || told.elapsed() < patience)?.is_some() {
            break;
        }
    }
    if child.try_wait()?.is_none() {
        platform::kill(child);
        child.wait()?;
    }
    Err(io::Error::other(format!("it ran for more than {} ms, the time limit for a command", limit.as_millis())))
}
