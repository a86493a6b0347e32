//! The lock that `apply`, `undo`, `recover` and all loops share. The operating system frees it when its holder dies.

use std::fs::{self, File};
use std::io::{self, Write};

use crate::base::error::Result;
use crate::base::exec::lock_token;
use crate::base::root::Root;
use crate::store::txn;

const NAME: &str = "checkout.lock";

/// `None` under the lock of the loop that started this process.
pub struct Lock(Option<File>);

impl Lock {
    pub fn take(root: &Root, wait: bool) -> Result<Lock> {
        let file = txn::open_lock(root, NAME)?;
        let is_held = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        if is_held && fs::read_to_string(root.state_dir().join(NAME)).is_ok_and(|token| lock_token::is_ours(&token)) {
            return Ok(Lock(None));
        }
        txn::acquire(root, || file.try_lock(), wait)?;
        // The last holder's commands must not pass for ours.
        let _ = file.set_len(0);
        Ok(Lock(Some(file)))
    }

    pub fn share(&self) -> io::Result<()> {
        match self.0.as_ref() {
            Some(mut file) => file.write_all(lock_token::share().as_bytes()),
            None => Ok(()),
        }
    }
}
