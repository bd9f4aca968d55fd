//! Runs a series of seeded cases, goes on after a finding, and counts the verdicts.
//!
//! `GPUSHIM_DIFFERENTIAL=COUNT[:SEED]` sets the length of each series and the seed of its first case.
//! `GPUSHIM_DIFFERENTIAL_EXECUTABLE=PATH` tests another gpushim, such as a released one.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::{env, fs, thread};

use super::random::Random;
use crate::support::{GPUSHIM, Lab};

const DEFAULT_COUNT: u64 = 120;
const DEFAULT_SEED: u64 = 1;
/// The distance between the seeds of two cases. It is large, so that the series of seeds 1 and 2 share no case.
const SEED_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

pub enum Verdict {
    /// The bare tool refused the command, so there is nothing to compare.
    Refused,
    Identical,
    /// Every difference is a permitted one. These are the causes.
    Permitted(Vec<String>),
    /// The report of a difference that nothing permits.
    Finding(String),
}

/// Points the lab's `gpushim`, `nvcc` and `hipcc` at the executable under test.
pub fn with_executable_under_test(lab: Lab) -> Lab {
    let chosen = env::var_os("GPUSHIM_DIFFERENTIAL_EXECUTABLE").unwrap_or(GPUSHIM.into());
    let executable = fs::canonicalize(chosen).expect("GPUSHIM_DIFFERENTIAL_EXECUTABLE must name a file");
    for name in ["gpushim", "nvcc", "hipcc"] {
        let link = lab.path("shim").join(name);
        fs::remove_file(&link).unwrap();
        symlink(&executable, link).unwrap();
    }
    lab
}

fn count_and_seed() -> (u64, u64) {
    let Ok(setting) = env::var("GPUSHIM_DIFFERENTIAL") else {
        return (DEFAULT_COUNT, DEFAULT_SEED);
    };
    let number = |text: &str| text.parse().expect("GPUSHIM_DIFFERENTIAL must be COUNT or COUNT:SEED");
    match setting.split_once(':') {
        Some((count, seed)) => (number(count), number(seed)),
        None => (number(&setting), DEFAULT_SEED),
    }
}

/// Runs one case for every `cost` of COUNT, so that slow kinds run fewer, and fails at the end if any was a finding.
pub fn run(cost: u64, mut run_case: impl FnMut(&mut Random) -> Verdict) {
    // Rust's test harness names each test's thread after the test.
    let test = thread::current().name().unwrap().to_owned();
    let (count, mut seed) = count_and_seed();
    let generated = count.div_ceil(cost);
    let (mut identical, mut permitted, mut findings) = (0, 0, 0);
    let mut causes: BTreeMap<String, u64> = BTreeMap::new();

    for _ in 0..generated {
        match run_case(&mut Random::new(&test, seed)) {
            Verdict::Refused => {}
            Verdict::Identical => identical += 1,
            Verdict::Permitted(case_causes) => {
                permitted += 1;
                for cause in case_causes {
                    *causes.entry(cause).or_default() += 1;
                }
            }
            Verdict::Finding(report) => {
                findings += 1;
                let rerun = format!("GPUSHIM_DIFFERENTIAL=1:{seed} cargo test --test suite -- --exact {test}");
                println!("\nFINDING in {test}, seed {seed}\n{report}To run this case alone:\n  {rerun}");
            }
        }
        seed = seed.wrapping_add(SEED_STRIDE);
    }

    let accepted = identical + permitted + findings;
    // `tests/differential` makes its table from this line.
    println!("\nCOUNTS {test} {generated} {accepted} {identical} {permitted} {findings} {causes:?}");
    assert_eq!(findings, 0, "gpushim and the bare tool differ; the findings are printed above");
    // A few cases can all be refused by chance, but the default series and longer ones must compare something.
    assert!(accepted > 0 || count < DEFAULT_COUNT, "the bare tool refused all {generated} cases");
}
