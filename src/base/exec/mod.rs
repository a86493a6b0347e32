//! Other people's commands: in a process group of their own, with a time limit, and with bounded output.

mod capture;
mod dialogue;
pub mod interrupt;
pub mod lock_token;
mod mask;
mod scripts;
pub mod shell;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use super::error::{Refusal, Result, last_bytes};
use super::platform::{self, Group};
use capture::Capture;
pub use dialogue::{Dialogue, Heard};
pub use mask::{mask, secrets_in};
pub use scripts::{files_named_by, package_scripts, scripts_run_by};

/// How long a command has to clean up after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);
/// How long a daemon may hold the pipes after the command has ended.
const DRAIN: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(i32),
    TimedOut,
    Interrupted,
}

pub struct Outcome {
    pub ending: Ending,
    pub elapsed: Duration,
    /// The ends of its output, masked.
    pub stdout_tail: String,
    pub stderr_tail: String,
    /// From the `METRIC name=value` lines of stdout.
    pub metrics: BTreeMap<String, f64>,
    /// As much of the start of each as was asked for. Unmasked: to be parsed, and never shown.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// It printed more than that.
    pub is_cut: bool,
}

pub type Env = Vec<(&'static str, String)>;

/// What a command gets, and what is kept of its output, beyond the usual.
#[derive(Default)]
pub struct Extras {
    pub stdin: Option<Vec<u8>>,
    pub env: Env,
    pub output_bytes: usize,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// All that was kept of both streams, without colours. Unmasked: to be parsed, and never shown.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (head, tail) in [(&self.stdout, &self.stdout_tail), (&self.stderr, &self.stderr_tail)] {
            text += &without_colours(&String::from_utf8_lossy(head));
            if head.is_empty() || self.is_cut {
                text += tail;
            }
            text.push('\n');
        }
        text
    }

    /// As in "exited with status 1".
    pub fn how_it_ended(&self) -> String {
        match self.ending {
            Ending::Exited(code) => format!("exited with status {code}"),
            Ending::TimedOut => format!("ran out of time after {} ms", self.elapsed.as_millis()),
            Ending::Interrupted => "was interrupted".to_owned(),
        }
    }

    /// How it ended, with the last of what it printed.
    pub fn describe(&self) -> String {
        let how = self.how_it_ended();
        let tails = [&self.stdout_tail, &self.stderr_tail].map(|tail| last_bytes(tail.trim(), 800));
        format!("{how}: {}", tails.join("\n").trim()).trim_end_matches([':', ' ']).to_owned()
    }
}

/// As `run_with`, for callers to whom an interruption, or a shell that does not start, is the end.
pub fn finish(script: &str, folder: &Path, limit: Duration, extras: Extras) -> Result<Outcome> {
    interrupt::check()?;
    let outcome = run_with(script, folder, limit, extras).map_err(|error| {
        Refusal::usage(
            format!("cannot run a command in {}: {error}", folder.display()),
            "Check that the folder exists, and that /bin/sh runs.",
        )
    })?;
    interrupt::check().map(|()| outcome)
}

/// `text` without ANSI escape sequences.
pub fn without_colours(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// `word` as one word of a shell command.
pub fn quote(word: impl AsRef<std::ffi::OsStr>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy().replace('\0', "")).unwrap_or_default().into_owned()
}

/// Sixteen hexadecimal digits that no other call, in any process, yields.
pub fn unique_id() -> String {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let seed = format!("{:?} {} {}", SystemTime::now(), std::process::id(), CALLS.fetch_add(1, Ordering::Relaxed));
    crate::base::text::sha256(seed.as_bytes())[..16].to_owned()
}

/// Runs `script` through the shell in `folder`. None of its process group outlives the call.
pub fn run_with(script: &str, folder: &Path, limit: Duration, extras: Extras) -> io::Result<Outcome> {
    log::debug!("in {}: {script}", folder.display());
    let group = Group::new(&unique_id())?;
    let began = Instant::now();
    let spawned = group.spawn(
        group
            .shell(script)
            .current_dir(folder)
            .envs(extras.env)
            .envs(lock_token::variable())
            .stdin(if extras.stdin.is_some() { Stdio::piped() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    );
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => {
            group.kill(false);
            return Err(error);
        }
    };
    let stdout = Capture::start(child.stdout.take(), extras.output_bytes);
    let stderr = Capture::start(child.stderr.take(), extras.output_bytes);
    if let Some((mut pipe, input)) = child.stdin.take().zip(extras.stdin) {
        // A command need not read it.
        std::thread::spawn(move || pipe.write_all(&input));
    }
    let (sender, exited) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait().map_or(-1, platform::exit_code)));
    let ending = loop {
        let event = exited.recv_timeout(POLL.min(limit.saturating_sub(began.elapsed())));
        match event {
            _ if interrupt::requested() => break Ending::Interrupted,
            Ok(code) => break Ending::Exited(code),
            Err(RecvTimeoutError::Disconnected) => break Ending::Exited(-1),
            Err(RecvTimeoutError::Timeout) if began.elapsed() >= limit => break Ending::TimedOut,
            Err(RecvTimeoutError::Timeout) => {}
        }
    };
    let elapsed = began.elapsed();
    let cut_short = !matches!(ending, Ending::Exited(_));
    if cut_short {
        group.ask_to_stop();
        // The shell dies at once. Its children are done cleaning up when they close the pipes.
        let deadline = Instant::now() + GRACE;
        let _ = exited.recv_timeout(GRACE);
        for capture in [&stdout, &stderr] {
            capture.wait(deadline);
        }
    }
    group.kill(cut_short);
    let deadline = Instant::now() + DRAIN;
    let ((stdout_tail, metrics, stdout), (stderr_tail, _, stderr)) = (stdout.finish(deadline), stderr.finish(deadline));
    let is_cut = stdout.len().max(stderr.len()) >= extras.output_bytes;
    Ok(Outcome { ending, elapsed, stdout_tail, stderr_tail, metrics, stdout, stderr, is_cut })
}
