//! Windows. This compiles, and has never been run: commands need an `sh` on the PATH, and modes are not kept.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::{Access, Stamp};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub fn access(metadata: &Metadata) -> Access {
    Access { mode: if metadata.permissions().readonly() { 0o444 } else { 0o644 }, uid: 0, gid: 0 }
}

fn permissions(metadata: &Metadata, mode: u32) -> fs::Permissions {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

pub fn set_access(file: &File, access: Access) -> io::Result<()> {
    file.set_permissions(permissions(&file.metadata()?, access.mode))
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, permissions(&path.metadata()?, mode))
}

/// A new file inherits its folder's access control list.
pub fn copy_attributes(_: &Path, _: &File) {}

pub fn is_writable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_dir() || !it.permissions().readonly())
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() || ["exe", "cmd"].iter().any(|extension| path.with_added_extension(extension).is_file())
}

pub fn create_new(path: &Path, _private: bool) -> io::Result<File> {
    File::create_new(path)
}

pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// NTFS journals its folders, and has no call for this.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn catch_signals(flag: &Arc<AtomicBool>) -> io::Result<()> {
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(flag)).map(drop)
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(-1)
}

fn kill_tree(id: u32) {
    let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &id.to_string()]).output();
}

/// One command and its children. No watchdog ends them if we are killed.
pub struct Group {
    leader: AtomicU32,
}

impl Group {
    pub fn new(_id: &str) -> io::Result<Self> {
        Ok(Group { leader: AtomicU32::new(0) })
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        detach(&mut command);
        super::forget_repository(&mut command);
        command
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn().inspect(|child| self.leader.store(child.id(), Ordering::Relaxed))
    }

    pub fn ask_to_stop(&self) {
        Some(self.leader.swap(0, Ordering::Relaxed)).into_iter().filter(|id| *id != 0).for_each(kill_tree);
    }

    /// The id of a command that has ended may be another's by now, so only `ask_to_stop` kills.
    pub fn kill(self, _escapees: bool) {}
}

pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn tether(command: &mut Command) {
    detach(command);
}

pub fn ask_to_stop(child: &Child) {
    kill_tree(child.id());
}

pub fn interrupt(child: &Child) {
    kill_tree(child.id());
}

pub fn kill(child: &Child) {
    kill_tree(child.id());
}

/// Unknown here, so git is asked.
pub fn is_owned_by_user(_: &Path) -> bool {
    false
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if link.with_file_name(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

pub fn stamp(metadata: &Metadata) -> Stamp {
    let since_1970 = metadata.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let modified = since_1970.map_or(0, |time| time.as_nanos() as i64);
    Stamp { size: metadata.len(), inode: 0, modified, changed: modified }
}
