//! `-v`: what bridge is doing, on stderr, with the time since it started.

use std::sync::OnceLock;
use std::time::Instant;

use log::{LevelFilter, Log, Metadata, Record};

struct Tracer {
    began: Instant,
}

pub fn turn_on() {
    static TRACER: OnceLock<Tracer> = OnceLock::new();
    // A program that calls the library may have a logger of its own.
    if log::set_logger(TRACER.get_or_init(|| Tracer { began: Instant::now() })).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

impl Log for Tracer {
    /// Dependencies log too, and the HTTP client could show a key.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("bridge::")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let message = crate::base::exec::mask(&record.args().to_string());
            super::output::notify(&format!("[{:.3} s] {message}", self.began.elapsed().as_secs_f64()));
        }
    }

    fn flush(&self) {}
}
