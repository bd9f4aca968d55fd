//! Gives a compile the cores that nothing else has a claim on, for its steps or for nvcc's threads.

use super::steps;
use crate::catalog::repairs::THREADS;
use crate::model::plan::{Applied, Plan, Way};
use crate::model::steps::request::Request;
use crate::sys::cores::{self, CoreLocks};
use crate::sys::memory;
use crate::toolkit::Machine;

/// What one step, or one of nvcc's threads, can take in a large project.
const MEMORY_PER_THREAD: u64 = 4 << 30;

/// The cores of one compile, which are held until the compiler ends.
#[derive(Default)]
pub struct Claim {
    locks: CoreLocks,
    tokens: Vec<jobserver::Acquired>,
    /// How many of the cores the compiler itself can use.
    threads: usize,
}

impl Claim {
    pub fn holds_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// Gives back the cores that were claimed for steps, when the compiler runs in their place.
    pub fn keep_for_compiler(&mut self) {
        self.tokens.truncate(self.threads.saturating_sub(1));
        self.locks.keep(self.threads);
    }

    /// Returns how many of `useful` cores the compile may use.
    fn take(&mut self, machine: &Machine, useful: usize) -> usize {
        if useful <= 1 || machine.settings.threads == Some(1) {
            // Counting the usable cores reads cgroup files, which a compile on one core can do without.
            self.locks.claim(cores::MAXIMUM, 1);
            return 1;
        }
        let Some(asked) = machine.settings.threads else {
            return self.take_idle_cores(machine, useful);
        };
        let count = asked.min(useful);
        self.locks.claim(cores::usable(), count);
        count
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

/// Claims the cores that the plan can use, and decides how it uses them. Any other compile claims its one core.
///
/// A plan for several targets gets `--threads` even if its steps are to run, for the case that nvcc has to run after all.
pub fn claim(machine: &Machine, plan: &mut Plan) -> Claim {
    let request = steps::request(machine, plan);
    let useful = request.as_ref().map_or(plan.work.parallelism, |request| request.cores);
    let mut claim = Claim::default();
    let mut count = 1;
    if !plan.work.tools.is_empty() && machine.settings.allows(THREADS) {
        claim.locks = CoreLocks::open(&machine.settings.system_path(""));
        count = claim.take(machine, useful);
    }
    plan.way = match request {
        Ok(request) if count > 1 || steps::may_reuse(machine, plan) => {
            Way::Steps(Request { cores: count.max(1), ..request })
        }
        Ok(_) => Way::Whole("no second core is free, with memory for it".into()),
        Err(obstacle) => Way::Whole(obstacle),
    };

    claim.threads = count.min(plan.work.parallelism).max(1);
    if claim.threads > 1 {
        let added = vec!["--threads".into(), claim.threads.to_string().into()];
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
