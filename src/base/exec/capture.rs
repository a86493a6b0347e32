//! Drains a child's pipe into a fixed amount of memory.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::mask;

/// Kept unmasked, so that a secret that reaches into the tail is still seen whole.
const KEPT_BYTES: usize = 64 << 10;
const TAIL_BYTES: usize = 8 << 10;
const METRIC_LINE_BYTES: usize = 512;
const METRICS: usize = 1000;

#[derive(Default)]
struct Output {
    kept: Vec<u8>,
    cut: bool,
    /// The start of the output, for those who parse it.
    head: Vec<u8>,
    head_limit: usize,
    /// The start of the current line.
    line: Vec<u8>,
    metrics: BTreeMap<String, f64>,
}

pub struct Capture {
    output: Arc<Mutex<Output>>,
    /// Disconnects at the end of the pipe.
    reading: Receiver<()>,
}

impl Capture {
    pub fn start(pipe: Option<impl Read + Send + 'static>, head_limit: usize) -> Self {
        let (output, (alive, reading)) =
            (Arc::new(Mutex::new(Output { head_limit, ..Output::default() })), mpsc::channel());
        let shared = Arc::downgrade(&output);
        std::thread::spawn(move || {
            let (_alive, mut buffer) = (alive, vec![0; KEPT_BYTES]);
            let Some(mut pipe) = pipe else { return };
            loop {
                match (pipe.read(&mut buffer), shared.upgrade()) {
                    (Err(error), _) if error.kind() == ErrorKind::Interrupted => {}
                    (Ok(length @ 1..), Some(output)) => {
                        output.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length])
                    }
                    _ => return,
                }
            }
        });
        Capture { output, reading }
    }

    /// Waits until every writer has closed the pipe, or until `deadline`.
    pub fn wait(&self, deadline: Instant) {
        let _ = self.reading.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }

    /// The masked tail without colours, the metrics, and the unmasked head.
    pub fn finish(self, deadline: Instant) -> (String, BTreeMap<String, f64>, Vec<u8>) {
        self.wait(deadline);
        let mut output = std::mem::take(&mut *self.output.lock().unwrap_or_else(PoisonError::into_inner));
        output.end_line();
        // A word that was cut in two could be the rest of a secret.
        let start = output
            .kept
            .iter()
            .take(KEPT_BYTES / 2)
            .position(u8::is_ascii_whitespace)
            .filter(|_| output.cut)
            .unwrap_or(0);
        let masked = mask(&super::without_colours(&String::from_utf8_lossy(&output.kept[start..])));
        let tail = &masked[masked.ceil_char_boundary(masked.len().saturating_sub(TAIL_BYTES))..];
        (tail.to_owned(), output.metrics.into_iter().map(|(name, value)| (mask(&name), value)).collect(), output.head)
    }
}

impl Output {
    fn push(&mut self, bytes: &[u8]) {
        self.head.extend_from_slice(&bytes[..bytes.len().min(self.head_limit - self.head.len())]);
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            if !self.line.is_empty() || matches!(bytes[start], b'M' | b' ' | b'\t') {
                self.extend_line(&bytes[start..end]);
                self.end_line();
            }
            start = end + 1;
        }
        self.extend_line(&bytes[start..]);
        self.kept.extend_from_slice(bytes);
        if self.kept.len() > 2 * KEPT_BYTES {
            self.kept.drain(..self.kept.len() - KEPT_BYTES);
            self.cut = true;
        }
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        self.line.extend_from_slice(&bytes[..bytes.len().min(METRIC_LINE_BYTES - self.line.len())]);
    }

    fn end_line(&mut self) {
        let whole = self.line.len() < METRIC_LINE_BYTES;
        if let Some(pair) = self.line.trim_ascii_start().strip_prefix(b"METRIC ").filter(|_| whole)
            && let Some((name, value)) = String::from_utf8_lossy(pair).split_once('=')
            && let Some(value) = value.trim().parse::<f64>().ok().filter(|value| value.is_finite())
            && (self.metrics.len() < METRICS || self.metrics.contains_key(name.trim()))
        {
            self.metrics.insert(name.trim().to_owned(), value);
        }
        self.line.clear();
    }
}
