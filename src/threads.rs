//! Gives a compile for several targets the cores that nothing else has a claim on.

use std::fs::File;
use std::os::fd::AsRawFd;

use crate::plan::{Applied, Plan};
use crate::probe::{Machine, memory};
use crate::rules::THREADS;

/// What one of nvcc's threads can take in a large project.
const MEMORY_PER_THREAD: u64 = 4 << 30;
/// Compiles claim cores by locking bytes of this device, which every user can open and no compiler uses.
/// Such locks last through `exec`, are not inherited by children, and end with the process.
const SLOTS: &str = "dev/full";

/// Held until the compiler ends.
#[derive(Default)]
pub struct Claim {
    slots: Option<File>,
    tokens: Vec<jobserver::Acquired>,
}

impl Claim {
    pub fn holds_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// Takes up to `wanted` of the machine's `cores`, and returns how many. With no way to tell, all are free.
    fn take_slots(&self, cores: usize, wanted: usize) -> usize {
        let Some(slots) = &self.slots else { return wanted };
        (0..cores).filter(|slot| lock(slots, *slot)).take(wanted).count()
    }
}

fn lock(slots: &File, slot: usize) -> bool {
    // SAFETY: `flock` is plain data, and the descriptor is open.
    unsafe {
        let range = libc::flock {
            l_type: libc::F_WRLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: slot as _,
            l_len: 1,
            ..std::mem::zeroed()
        };
        libc::fcntl(slots.as_raw_fd(), libc::F_SETLK, &range) == 0
    }
}

/// Adds `--threads` to the plan if it can use more than one. Any other compile claims the one core that it uses.
pub fn claim(machine: &Machine, plan: &mut Plan) -> Claim {
    if plan.work.tools.is_empty() || !machine.settings.allows(THREADS) {
        return Claim::default();
    }
    let useful = plan.work.parallelism.max(1);
    let mut claim = Claim { tokens: Vec::new(), slots: open_slots(machine) };
    // Counting cores reads cgroup files, which a compile for one target can do without.
    let cores = if useful > 1 {
        std::thread::available_parallelism().map_or(1, usize::from)
    } else {
        libc::CPU_SETSIZE as usize
    };
    let count = match machine.settings.threads {
        Some(count) => {
            claim.take_slots(cores, count.min(useful));
            count.min(useful)
        }
        None if useful == 1 => claim.take_slots(cores, 1),
        None => {
            let by_memory =
                memory::available(&machine.settings).map_or(useful, |bytes| (bytes / MEMORY_PER_THREAD) as usize);
            let wanted = useful.min(cores).min(by_memory).max(1);
            let allowed = match extra_jobs(machine, wanted - 1) {
                Some(tokens) => {
                    claim.tokens = tokens;
                    claim.tokens.len() + 1
                }
                None => wanted,
            };
            let count = claim.take_slots(cores, allowed);
            claim.tokens.truncate(count.saturating_sub(1));
            count
        }
    };
    if count > 1 {
        let added = vec!["--threads".into(), count.to_string().into()];
        plan.arguments.extend_from_slice(&added);
        plan.changes.push(Applied { added, ..Applied::note(THREADS, "the targets can be compiled side by side") });
    }
    claim
}

fn open_slots(machine: &Machine) -> Option<File> {
    let slots = File::options().write(true).open(machine.settings.system_path(SLOTS)).ok()?;
    // SAFETY: the descriptor is open. Closing it at `exec` would end the locks.
    unsafe { libc::fcntl(slots.as_raw_fd(), libc::F_SETFD, 0) };
    Some(slots)
}

/// Up to `wanted` tokens from the build's jobserver. `None` if the build sets no limit.
fn extra_jobs(machine: &Machine, wanted: usize) -> Option<Vec<jobserver::Acquired>> {
    let flags = ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"].into_iter().find_map(|name| machine.context.var(name))?;
    if !flags.split_whitespace().any(|flag| flag.starts_with("--jobserver-") || flag == "-j1") {
        return None;
    }
    // SAFETY: if make closed its pipe for this command, the descriptors are not pipes, which this call checks.
    let client = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
    Some(
        client
            .map(|client| std::iter::from_fn(|| client.try_acquire().ok()?).take(wanted).collect())
            .unwrap_or_default(),
    )
}
