//! Confines a child that runs on made-up inputs: it writes to one folder, opens no socket, and signals nobody.

use std::io;
use std::path::Path;

/// Whether `confined` can work here.
pub fn has_sandbox() -> bool {
    // Tests stand in for a system without one.
    let is_disabled = cfg!(debug_assertions) && std::env::var_os("BRIDGE_NO_SANDBOX").is_some();
    !is_disabled && confined(Path::new("/dev/null"), || Ok(())).is_ok()
}

/// Does `start` on a thread that can write only below `folder`. The children that it starts stay confined.
pub fn confined<T: Send>(folder: &Path, start: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    let work = || confine_thread(folder).map_err(io::Error::other).and_then(|()| start());
    std::thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn confine_thread(_: &Path) -> Result<(), Failure> {
    Err("this system has no sandbox".into())
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn confine_thread(folder: &Path) -> Result<(), Failure> {
    use std::collections::BTreeMap;

    use landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    /// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`, which have one number everywhere.
    const RECENT_METADATA_CALLS: [i64; 4] = [452, 463, 466, 469];

    // Before its third version, Landlock lets any file be truncated.
    let writes = AccessFs::from_write(ABI::V3);
    let devices = AccessFs::MakeChar | AccessFs::MakeBlock;
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(writes)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(landlock::path_beneath_rules([folder, Path::new("/dev/null")], writes & !devices))?
        .restrict_self()?;

    // Landlock knows only TCP among the sockets, and signals only in recent kernels. The rest is for a caller who is root.
    let refused = [
        libc::SYS_socket,
        libc::SYS_io_uring_setup,
        libc::SYS_kill,
        libc::SYS_tkill,
        libc::SYS_pidfd_send_signal,
        libc::SYS_rt_sigqueueinfo,
        libc::SYS_ptrace,
        libc::SYS_setsid,
        libc::SYS_reboot,
        libc::SYS_sethostname,
        libc::SYS_settimeofday,
        libc::SYS_clock_settime,
        libc::SYS_init_module,
        libc::SYS_finit_module,
        libc::SYS_delete_module,
        libc::SYS_swapoff,
    ];
    // Landlock does not guard modes, owners, times and attributes. Changing them seems to work, so that code goes on.
    let mut ignored = vec![
        libc::SYS_fchmod,
        libc::SYS_fchmodat,
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_utimensat,
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
    ];
    ignored.extend(RECENT_METADATA_CALLS);
    #[cfg(target_arch = "x86_64")]
    ignored.extend([
        libc::SYS_chmod,
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ]);
    let always = |calls: &[i64]| calls.iter().map(|call| (*call, Vec::new())).collect::<BTreeMap<_, _>>();
    let mut refused = always(&refused);
    // A child joins its group as it starts. In a group of its own it would outlive the search.
    let starts_group = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, 0)?;
    refused.insert(libc::SYS_setpgid, vec![SeccompRule::new(vec![starts_group])?]);
    for (rules, errno) in [(refused, libc::EPERM as u32), (always(&ignored), 0)] {
        let architecture = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(errno), architecture)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}

/// The files that a process has open, where the system shows that.
pub fn open_files(process: u32) -> Vec<std::path::PathBuf> {
    let descriptors = std::fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|entry| std::fs::read_link(entry.path()).ok()).collect()
}
