//! A command that is spoken to, line by line, while it runs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use super::capture::Capture;
use super::{DRAIN, GRACE, POLL, unique_id};
use crate::base::platform::Group;

/// A longer line comes in pieces.
const LINE_BYTES: u64 = 64 << 20;

/// None of its processes outlives it.
pub struct Dialogue {
    group: Option<Group>,
    child: Child,
    input: Option<Sender<String>>,
    lines: Receiver<Vec<u8>>,
    stderr: Option<Capture>,
}

pub enum Heard {
    Line(Vec<u8>),
    Silence,
    /// With the masked end of its stderr.
    End(String),
}

impl Dialogue {
    pub fn start(script: &str, folder: &Path, env: &[(&'static str, String)]) -> io::Result<Dialogue> {
        let group = Group::new(&unique_id())?;
        let mut command = group.shell(script);
        command.current_dir(folder).envs(env.iter().cloned()).envs(super::lock_token::variable());
        let mut child = group.spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let ((input, said), (heard, lines)) = (mpsc::channel::<String>(), mpsc::sync_channel(16));
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        // On a thread, so that a command that does not read cannot hold us up.
        std::thread::spawn(move || said.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        std::thread::spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            while stdout.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
                && heard.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        let stderr = Some(Capture::start(child.stderr.take(), 0));
        Ok(Dialogue { group: Some(group), child, input: Some(input), lines, stderr })
    }

    pub fn say(&self, line: impl std::fmt::Display) {
        if let Some(input) = &self.input {
            let _ = input.send(format!("{line}\n"));
        }
    }

    /// Waits for a moment only.
    pub fn listen(&mut self) -> Heard {
        let has_exited = !matches!(self.child.try_wait(), Ok(None));
        match self.lines.recv_timeout(if has_exited { DRAIN } else { POLL }) {
            Ok(line) => Heard::Line(line),
            Err(RecvTimeoutError::Timeout) if !has_exited => Heard::Silence,
            Err(_) => Heard::End(self.stderr.take().map(|it| it.finish(Instant::now() + DRAIN).0).unwrap_or_default()),
        }
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        self.input = None;
        let Some(group) = self.group.take() else { return };
        group.ask_to_stop();
        let deadline = Instant::now() + GRACE;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        group.kill(true);
        let _ = self.child.try_wait();
    }
}
