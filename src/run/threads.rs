//! Gives a compile for several targets the cores that nothing else has a claim on.

use crate::model::plan::{Applied, Plan};
use crate::rewrite::rules::THREADS;
use crate::sys::cores::{self, CoreLocks};
use crate::sys::memory;
use crate::toolkit::Machine;

/// What one of nvcc's threads can take in a large project.
const MEMORY_PER_THREAD: u64 = 4 << 30;

/// The cores of one compile, which are held until the compiler ends.
#[derive(Default)]
pub struct Claim {
    locks: CoreLocks,
    tokens: Vec<jobserver::Acquired>,
}

impl Claim {
    pub fn holds_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// Claims as many of `useful` cores as memory, the jobserver and other compiles leave, and returns the number.
    fn take_idle_cores(&mut self, machine: &Machine, useful: usize) -> usize {
        let cores = cores::usable();
        let mut wanted = useful.min(cores);
        if let Some(bytes) = memory::available(&machine.settings.system_path("")) {
            wanted = wanted.min((bytes / MEMORY_PER_THREAD) as usize).max(1);
        }
        // The compile itself runs on a token that make has already counted.
        if build_limits_jobs(machine) {
            self.tokens = cores::jobserver_tokens(wanted - 1);
            wanted = self.tokens.len() + 1;
        }
        let count = self.locks.claim(cores, wanted);
        self.tokens.truncate(count.saturating_sub(1));
        count
    }
}

/// Adds `--threads` to the plan if it can use more than one. Any other compile claims the one core that it uses.
pub fn claim(machine: &Machine, plan: &mut Plan) -> Claim {
    if plan.work.tools.is_empty() || !machine.settings.allows(THREADS) {
        return Claim::default();
    }
    let mut claim = Claim { locks: CoreLocks::open(&machine.settings.system_path("")), tokens: Vec::new() };
    let useful = plan.work.parallelism;
    if useful <= 1 {
        // Counting the usable cores reads cgroup files, which a compile for one target can do without.
        claim.locks.claim(cores::MAXIMUM, 1);
        return claim;
    }
    let count = match machine.settings.threads {
        Some(asked) => {
            let count = asked.min(useful);
            claim.locks.claim(cores::usable(), count);
            count
        }
        None => claim.take_idle_cores(machine, useful),
    };
    if count > 1 {
        let added = vec!["--threads".into(), count.to_string().into()];
        plan.arguments.extend_from_slice(&added);
        plan.changes.push(Applied { added, ..Applied::note(THREADS, "the targets can be compiled side by side") });
    }
    claim
}

/// Whether make, ninja or cargo runs this compile under a jobserver, or one job at a time.
fn build_limits_jobs(machine: &Machine) -> bool {
    let flags = ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"].into_iter().find_map(|name| machine.context.var(name));
    flags.unwrap_or_default().split_whitespace().any(|flag| flag.starts_with("--jobserver-") || flag == "-j1")
}
