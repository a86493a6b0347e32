use std::ffi::CString;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGXFSZ};

use super::{Access, Stamp};

pub fn access(metadata: &Metadata) -> Access {
    Access { mode: metadata.mode() & 0o7777, uid: metadata.uid(), gid: metadata.gid() }
}

/// Sets the mode, and the owner and group as far as this user may.
pub fn set_access(file: &File, access: Access) -> io::Result<()> {
    use std::os::unix::fs::fchown;
    // First, because a change of owner clears the set-id bits.
    let _ = fchown(file, Some(access.uid), Some(access.gid)).or_else(|_| fchown(file, None, Some(access.gid)));
    if file.metadata()?.mode() & 0o7777 == access.mode {
        // Some file systems have one fixed mode, and refuse to be told it.
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(access.mode))
}

/// Copies the extended attributes that this user may copy, access control lists among them.
pub fn copy_attributes(from: &Path, to: &File) {
    use xattr::FileExt;
    for name in xattr::list(from).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(from, &name) {
            let _ = to.set_xattr(&name, &value);
        }
    }
}

/// Whether this user may write `path`, and nobody has marked it read-only, which root would not notice.
pub fn is_writable(path: &Path) -> bool {
    let Ok(name) = CString::new(path.as_os_str().as_bytes()) else { return false };
    // SAFETY: `name` is a NUL-terminated string that outlives the call.
    fs::metadata(path).is_ok_and(|it| !it.permissions().readonly())
        && unsafe { libc::access(name.as_ptr(), libc::W_OK) } == 0
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0)
}

/// Creates a file that is not there yet: for its owner alone, or else as the umask says.
pub fn create_new(path: &Path, private: bool) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(if private { 0o600 } else { 0o666 }).open(path)
}

/// Opens for reading, without hanging if the path has become a FIFO.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        // Some network and virtual file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}

/// From now on, a signal that would end this process sets `flag` instead.
pub fn catch_signals(flag: &Arc<AtomicBool>) -> io::Result<()> {
    // SAFETY: with a null action, `sigaction` only fills in the zeroed struct.
    let under_nohup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    };
    for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain((!under_nohup).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, Arc::clone(flag))?;
    }
    // A file size limit is then a failed write, and no sudden death.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Waits for its input to close, which happens even if we are killed, and then kills the command: first what has
/// left the process group but still carries its mark (Linux only), then the group, itself included.
const WATCHDOG: &str = r#"read -r _
for round in 1 2 3; do
  marked=$(grep -lsz -- "^$1\$" /proc/[0-9]*/environ)
  [ -n "$marked" ] || break
  for file in $marked; do file=${file#/proc/}; kill -s KILL "${file%/environ}"; done
done
kill -s KILL 0"#;

/// A process group for one command, led by a watchdog that outlives us just long enough to end it.
pub struct Group {
    watchdog: Child,
    mark: String,
}

impl Group {
    /// `id` must be unique on this machine, and alphanumeric.
    pub fn new(id: &str) -> io::Result<Self> {
        let mark = format!("BRIDGE_COMMAND_{id}");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG, "bridge-watchdog", &format!("{mark}=1")]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `signal` is async-signal-safe. The watchdog must survive what is sent to the whole group.
        unsafe {
            command.pre_exec(|| {
                for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
                    libc::signal(signal, libc::SIG_IGN);
                }
                Ok(())
            });
        }
        Ok(Group { watchdog: command.spawn()?, mark })
    }

    /// A shell that will run `script` in this group.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).process_group(self.watchdog.id() as i32).env(&self.mark, "1");
        super::forget_repository(&mut command);
        command
    }

    /// Starts what `shell` made.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    fn signal(&self, signal: i32) {
        // SAFETY: the group's id cannot have been reused, as its leader is our child and not yet waited for.
        unsafe { libc::killpg(self.watchdog.id() as i32, signal) };
    }

    pub fn ask_to_stop(&self) {
        self.signal(SIGTERM);
    }

    /// Kills the group. With `escapees`, also the processes that have left it, which may otherwise be wanted daemons.
    pub fn kill(mut self, escapees: bool) {
        if escapees {
            drop(self.watchdog.stdin.take());
            // SAFETY: `waitid` only fills in the zeroed struct. WNOWAIT leaves the leader, and so the id, in place.
            unsafe {
                libc::kill(self.watchdog.id() as i32, libc::SIGCONT);
                libc::waitid(
                    libc::P_PID,
                    self.watchdog.id(),
                    &mut std::mem::zeroed(),
                    libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT,
                );
            }
        }
        self.signal(SIGKILL);
        let _ = self.watchdog.wait();
    }
}

/// Lets `command` finish whatever happens to this process or its terminal.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// As `detach`, but on Linux it is asked to stop when the thread that starts it ends.
pub fn tether(command: &mut Command) {
    detach(command);
    // SAFETY: `prctl` is async-signal-safe.
    #[cfg(target_os = "linux")]
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM);
            Ok(())
        });
    }
}

/// Asks a detached child, and its own children, to stop.
pub fn ask_to_stop(child: &Child) {
    // SAFETY: the group's id cannot have been reused, as its leader is our child and not yet waited for.
    unsafe { libc::killpg(child.id() as i32, SIGTERM) };
}

/// Interrupts a detached child and its own children, as Ctrl-C would: tools put stashed work back on that signal.
pub fn interrupt(child: &Child) {
    // SAFETY: as in `ask_to_stop`.
    unsafe { libc::killpg(child.id() as i32, SIGINT) };
}

/// Kills a detached child, and its own children.
pub fn kill(child: &Child) {
    // SAFETY: as in `ask_to_stop`.
    unsafe { libc::killpg(child.id() as i32, SIGKILL) };
}

pub fn is_owned_by_user(path: &Path) -> bool {
    // Tests cannot give a file away, unless they run as root.
    if cfg!(debug_assertions) && std::env::var_os("GIT_TEST_ASSUME_DIFFERENT_OWNER").is_some() {
        return false;
    }
    // SAFETY: `geteuid` takes nothing, and cannot fail.
    fs::symlink_metadata(path).is_ok_and(|it| it.uid() == unsafe { libc::geteuid() })
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    std::ffi::OsStr::from_bytes(bytes).into()
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn stamp(metadata: &Metadata) -> Stamp {
    let nanoseconds = |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    Stamp {
        size: metadata.len(),
        inode: metadata.ino(),
        modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
    }
}
