//! One version of the code, in a process of its own that runs programs and says what came of them.
//!
//! `harnesses/README.md` describes what the two sides say to each other.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::catalogue::Described;
use super::program::{Program, Value};
use crate::base::error::{excerpt, last_bytes};
use crate::base::exec::{self, Env, interrupt, quote};
use crate::base::platform::{self, Group};

const REPLY_BYTES: u64 = 16 << 20;
/// How much is compared of the output, and of each file.
const SHOWN_BYTES: u64 = 16 << 10;
const FILES: usize = 50;
/// 4 GiB of memory, files of 16 MiB, and no core dump.
const LIMITS: &str = "ulimit -d 4194304; ulimit -f 32768; ulimit -c 0";
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Deserialize, Hash, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Value,
    /// The code has reported a failure.
    Error,
    /// The runtime has stopped it, as for a wrong type. In the old code that marks an input as invalid.
    Crash,
    /// The step could not be taken.
    Missing,
}

#[derive(Clone, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub text: String,
    /// The type of the result, if it has members.
    pub kind: String,
    /// The probes that have run.
    pub hits: Vec<usize>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Observed {
    pub outcomes: Vec<Outcome>,
    /// For each step, what has become of its result and of its arguments by the end.
    pub afterwards: Vec<String>,
    /// The types that the process has not described before.
    pub types: Vec<Described>,
    #[serde(skip)]
    pub output: String,
    #[serde(skip)]
    pub files: String,
    #[serde(skip)]
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Replied,
    Exited(i32),
    TimedOut,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Confinement {
    Sandbox,
    /// Only for what the proposal itself brings.
    None,
}

struct Process {
    group: Group,
    child: Child,
    requests: ChildStdin,
    replies: Receiver<Vec<u8>>,
}

pub struct Executor {
    pub command: String,
    pub env: Env,
    /// The only folder that it can write to.
    pub folder: PathBuf,
    pub confinement: Confinement,
    process: Option<Process>,
}

impl Executor {
    pub fn new(command: String, env: Env, folder: PathBuf, confinement: Confinement) -> Executor {
        Executor { command, env, folder, confinement, process: None }
    }

    fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    fn start(&self) -> io::Result<Process> {
        let temporary = self.folder.join("tmp");
        fs::create_dir_all(self.scratch()).and(fs::create_dir_all(&temporary))?;
        let group = Group::new(&exec::unique_id())?;
        // The code under test must not get at the pipes by reading its input or by printing.
        let output = quote(self.folder.join("output"));
        let mut shell = group.shell(&format!("{LIMITS}; exec {} 3<&0 4>&1 </dev/null >>{output} 2>&1", self.command));
        shell.current_dir(self.scratch()).envs(self.env.iter().cloned()).env("TMPDIR", temporary);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let spawned = match self.confinement {
            Confinement::Sandbox => platform::confined(&self.folder, || group.spawn(&mut shell)),
            Confinement::None => group.spawn(&mut shell),
        };
        let mut child = match spawned {
            Ok(child) => child,
            Err(error) => {
                group.kill(false);
                return Err(error);
            }
        };
        let (requests, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, replies) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            while stdout.by_ref().take(REPLY_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
                && sender.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        Ok(Process { group, child, requests, replies })
    }

    /// Ends the process, and returns its status. The next program gets a fresh one.
    pub fn stop(&mut self) -> i32 {
        let Some(Process { group, mut child, .. }) = self.process.take() else { return 0 };
        group.kill(self.confinement == Confinement::None);
        child.wait().map_or(-1, platform::exit_code)
    }

    /// Sets `program` going. `wire` is its text.
    pub fn send(&mut self, program: &Program, wire: &str) -> io::Result<()> {
        if self.process.is_none() {
            self.process = Some(self.start()?);
        }
        let scratch = self.scratch();
        program.walk(|value| {
            if let Value::File { name, text: Some(text), .. } = value
                && Path::new(name).file_name().is_some_and(|own| own == name.as_str())
            {
                // An earlier step's text stands, and no link that the code has left is followed.
                let _ = platform::create_new(&scratch.join(name), false)
                    .and_then(|mut file| file.write_all(text.as_bytes()));
            }
        });
        self.send_line(wire)
    }

    pub fn send_line(&mut self, line: &str) -> io::Result<()> {
        if self.process.is_none() {
            self.process = Some(self.start()?);
        }
        // If it has died, that shows when its reply is due.
        let _ = self.process.as_mut().map(|process| process.requests.write_all(format!("{line}\n").as_bytes()));
        Ok(())
    }

    /// The reply to the last line, or how the process has ended instead.
    pub fn receive_line<T: serde::de::DeserializeOwned>(&mut self, deadline: Instant) -> Result<T, Ending> {
        loop {
            let Some(process) = &self.process else { return Err(Ending::Replied) };
            let reply = process.replies.recv_timeout(deadline.saturating_duration_since(Instant::now()).min(POLL));
            match reply.map(|line| serde_json::from_slice(&line)) {
                Ok(Ok(reply)) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline && !interrupt::requested() => {}
                Err(RecvTimeoutError::Timeout) => {
                    self.stop();
                    return Err(Ending::TimedOut);
                }
                Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => {
                    // Its pipes close just before its status is known.
                    std::thread::sleep(Duration::from_millis(2));
                    return Err(Ending::Exited(self.stop()));
                }
            }
        }
    }

    pub fn receive(&mut self, deadline: Instant) -> Observed {
        let mut observed =
            self.receive_line(deadline).unwrap_or_else(|ending| Observed { ending, ..Observed::default() });
        observed.output = self.take_output();
        observed.files = self.take_files();
        observed
    }

    fn take_output(&self) -> String {
        let path = self.folder.join("output");
        if !fs::symlink_metadata(&path).is_ok_and(|it| it.is_file() && it.len() > 0) {
            return String::new();
        }
        let text = read_start(&path);
        let _ = fs::File::create(path);
        text
    }

    /// Says what the scratch folder holds, and empties it.
    fn take_files(&self) -> String {
        let scratch = self.scratch();
        let entries: Vec<_> = walkdir::WalkDir::new(&scratch)
            .follow_root_links(false)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .collect();
        let mut shown = Vec::new();
        let mut open = Vec::new();
        if let Some(process) = self.process.as_ref().filter(|_| !entries.is_empty()) {
            open = platform::open_files(process.child.id());
        }
        for entry in entries.iter().take(FILES) {
            let name = entry.path().strip_prefix(&scratch).unwrap_or(entry.path()).display();
            let state = if open.iter().any(|path| path == entry.path()) { ", left open" } else { "" };
            let is_file = entry.file_type().is_file();
            shown.push(if is_file {
                format!("{name}: {:?}{state}", read_start(entry.path()))
            } else {
                format!("{name}/")
            });
        }
        for entry in entries.iter().filter(|entry| entry.depth() == 1) {
            let _ = if entry.file_type().is_dir() {
                fs::remove_dir_all(entry.path())
            } else {
                fs::remove_file(entry.path())
            };
        }
        shown.join("; ")
    }
}

fn read_start(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = crate::base::platform::read_start(path, SHOWN_BYTES, &mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Observed {
    /// Why nothing could be run, if that is so.
    pub fn failure(&self) -> Option<String> {
        let output = excerpt(last_bytes(self.output.trim(), 400), 400);
        match self.ending {
            Ending::Replied => None,
            Ending::Exited(status) => Some(format!("its process exited with status {status}: {output}")),
            Ending::TimedOut => Some("it takes too long to load".to_owned()),
        }
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.stop();
    }
}
