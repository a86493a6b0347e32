//! Turns SIGINT, SIGTERM and SIGHUP into a request that a transaction answers by rolling back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::base::error::{Code, Refusal, Result};
use crate::base::platform;

static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();

pub fn listen() {
    FLAG.get_or_init(|| {
        let flag = Arc::default();
        // If this fails a signal kills us, which the journal covers.
        let _ = platform::catch_signals(&flag);
        flag
    });
}

pub fn requested() -> bool {
    FLAG.get().is_some_and(|flag| flag.load(Ordering::SeqCst))
}

pub fn refusal() -> Refusal {
    Refusal::new(Code::Interrupted, "interrupted by a signal", "Nothing was decided. Run the same command again.")
}

pub fn check() -> Result<()> {
    if requested() { Err(refusal()) } else { Ok(()) }
}
