//! Runs a case bare and through gpushim, and judges the differences.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

use super::case::{Case, Step, quote};
use super::facets::{FUNCTIONS, Facet};
use super::permitted::{Difference, Evidence, cause_of};
use super::random::Random;
use super::series::{self, Verdict};
use crate::support::{Lab, Output, toolchain, toolkit};

/// `inputs/probe.cpp` puts this word in the warning and the error that it gives on request. A build that fails with
/// it had its command accepted, so gpushim must fail in the same way.
const PLANTED: &str = "PLANTED";
/// A report shows this many lines of each side of a difference.
const SHOWN_LINES: usize = 12;

type Outcome = BTreeMap<Facet, Vec<String>>;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Bare,
    Shim,
}

/// Compares one generated case for every `cost` of COUNT.
pub fn compare(lab: Lab, cost: u64, generate: fn(&mut Random) -> Case) {
    let harness = Harness::new(lab);
    series::run(cost, |random| harness.judge(&generate(random)));
}

struct Harness {
    lab: Lab,
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.forget_compiler_caches();
    }
}

impl Harness {
    fn new(lab: Lab) -> Self {
        let home = lab.home();
        let lab = series::with_executable_under_test(lab)
            .tools("ccache sccache cmake ninja")
            .var("CUOBJDUMP", format!("{}/bin/cuobjdump", toolchain("cu132")))
            .var("CCACHE_DIR", format!("{home}/compiler-caches/ccache"))
            .var("SCCACHE_DIR", format!("{home}/compiler-caches/sccache"))
            .var("SCCACHE_SERVER_UDS", format!("{home}/sccache.sock"))
            // This fixes `__DATE__`, which could otherwise change between the two sides.
            .var("SOURCE_DATE_EPOCH", "1000000000");
        lab.ok("mkdir -p fixture .cache; cd fixture; $REPO/tests/suite/outcomes/inputs/make-fixture");
        Self { lab }
    }

    /// No case may depend on an earlier one, or its seed would not reproduce it.
    fn forget_compiler_caches(&self) {
        self.lab.run("[ ! -e sccache.sock ] || sccache --stop-server || true; rm -rf sccache.sock compiler-caches");
    }

    /// Both sides build at the same path, so that paths in their outcomes can be compared.
    fn reset_working_directory(&self) {
        self.lab.ok("rm -rf work; cp -a fixture work");
    }

    fn judge(&self, case: &Case) -> Verdict {
        self.forget_compiler_caches();
        self.reset_working_directory();
        let mut bare_outcomes = Vec::new();
        for step in &case.steps {
            let output = self.build(case, step, Side::Bare);
            if output.code != Some(0) && !output.err.contains(PLANTED) {
                return Verdict::Refused;
            }
            bare_outcomes.push(self.observe(case, step, &output));
        }

        self.reset_working_directory();
        let mut causes = BTreeSet::new();
        for (index, (step, bare)) in case.steps.iter().zip(&bare_outcomes).enumerate() {
            let output = self.build(case, step, Side::Shim);
            let shim = self.observe(case, step, &output);
            match self.account_for_differences(case, step, bare, &shim) {
                Ok(step_causes) => causes.extend(step_causes),
                Err(differences) => {
                    let scripts = describe(case, index);
                    return Verdict::Finding(format!("{scripts}{differences}{}", failure_text(&output)));
                }
            }
        }
        if causes.is_empty() { Verdict::Identical } else { Verdict::Permitted(causes.into_iter().collect()) }
    }

    fn build(&self, case: &Case, step: &Step, side: Side) -> Output {
        let command = match (side, &step.shim_command) {
            (Side::Shim, Some(command)) => command,
            _ => &step.command,
        };
        self.lab.run(&format!("{}\n{}\n{command}", preamble(case, side), setup(step, side)))
    }

    /// The facets are read outside the step's environment, as someone who runs the program later would.
    fn observe(&self, case: &Case, step: &Step, output: &Output) -> Outcome {
        let said = output.out.lines().chain(output.err.lines()).map(without_temporary_names);
        let (notices, messages) = said.partition(|line| line.starts_with("gpushim: "));
        let preamble = format!("{}\nOUT={}\nset +e\n{FUNCTIONS}", preamble(case, Side::Bare), quote(&step.output));

        let mut outcome = Outcome::from([(Facet::ExitCode, vec![format!("{:?}", output.code)])]);
        for (facet, lines) in [(Facet::Notices, notices), (Facet::Messages, messages)] {
            if step.facets.contains(&facet) {
                outcome.insert(facet, lines);
            }
        }
        for facet in &step.facets {
            if let Some(script) = facet.script() {
                let printed = self.lab.run(&format!("{preamble}\n{script}")).out;
                outcome.insert(*facet, printed.lines().map(without_temporary_names).collect());
            }
        }
        let has_content = |(facet, lines): (&Facet, &Vec<String>)| facet.script().is_some() && !lines.is_empty();
        assert!(output.code != Some(0) || outcome.iter().any(has_content), "nothing was read after {}", step.command);
        outcome
    }

    /// The causes of the differences if all are permitted, and otherwise a report of the others.
    fn account_for_differences(
        &self,
        case: &Case,
        step: &Step,
        bare: &Outcome,
        shim: &Outcome,
    ) -> Result<Vec<String>, String> {
        if bare == shim {
            return Ok(Vec::new());
        }
        let rules = self.rules_named_by_explain(case, step);
        let toolkit = case.toolkit.map(toolkit);
        let evidence = Evidence {
            rules: &rules,
            circumstances: &step.circumstances,
            working_directory: &self.lab.path("work"),
            toolkit: toolkit.as_deref().map(Path::new),
        };
        let mut causes = Vec::new();
        let mut report = String::new();
        for (facet, bare_lines) in bare {
            let difference = Difference { facet: *facet, bare: bare_lines, shim: &shim[facet] };
            if difference.bare == difference.shim {
                continue;
            }
            match cause_of(&difference, &evidence) {
                Some(cause) => causes.push(cause),
                None => report += &show(&difference),
            }
            // When only one side built anything, every other facet differs too.
            if *facet == Facet::ExitCode {
                break;
            }
        }
        if report.is_empty() { Ok(causes) } else { Err(format!("Rules: {}\n{report}", rules.join(" "))) }
    }

    /// A command that `explain` cannot explain, such as `cmake`, has no rules.
    fn rules_named_by_explain(&self, case: &Case, step: &Step) -> Vec<String> {
        let command = step.explained_command.as_ref().unwrap_or(&step.command);
        let script =
            format!("{}\n{}\ngpushim explain --json {command}", preamble(case, Side::Shim), setup(step, Side::Shim));
        let plan: serde_json::Value = serde_json::from_str(&self.lab.run(&script).out).unwrap_or_default();
        let changes = plan["changes"].as_array().into_iter().flatten();
        changes.map(|change| change["rule"].as_str().unwrap().to_owned()).unique().collect()
    }
}

/// Enters the working directory and sets PATH. The shim's directory is all that the two sides differ by.
fn preamble(case: &Case, side: Side) -> String {
    let mut script = "cd work; PATH=$HOME/bin:/usr/bin:/bin".to_owned();
    if let Some(name) = case.toolkit {
        script += &format!("; CUDA={}; PATH=$CUDA/bin:$PATH", quote(&toolkit(name)));
    }
    if side == Side::Shim {
        script += "; PATH=$HOME/shim:$PATH";
    }
    script
}

fn setup(step: &Step, side: Side) -> String {
    let own_lines = match side {
        Side::Bare => &step.bare_setup,
        Side::Shim => &step.settings,
    };
    step.setup.iter().chain(own_lines).join("\n")
}

/// nvcc names its temporary files `tmpxft_PID_NUMBER-NUMBER_NAME`.
fn without_temporary_names(line: &str) -> String {
    let is_numbering = |c: char| c.is_ascii_hexdigit() || "_-".contains(c);
    let mut parts = line.split("tmpxft_");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text += "tmpxft_";
        text += part.trim_start_matches(is_numbering);
    }
    text
}

/// The commands of a case, as far as the step that showed a finding.
fn describe(case: &Case, last_step: usize) -> String {
    let toolkit = case.toolkit.unwrap_or("ROCm");
    let mut text = format!("With {toolkit}, in a directory filled by tests/suite/outcomes/inputs/make-fixture:\n");
    for step in &case.steps[..=last_step] {
        for (label, lines) in [("both", &step.setup), ("bare", &step.bare_setup), ("shim", &step.settings)] {
            for line in lines {
                text += &format!("  {label}$ {line}\n");
            }
        }
        match &step.shim_command {
            Some(shim_command) => text += &format!("  bare$ {}\n  shim$ {shim_command}\n", step.command),
            None => text += &format!("  both$ {}\n", step.command),
        }
    }
    text
}

/// The lines that only one side has, or if both have the same lines, those that stand in another place.
fn show(difference: &Difference) -> String {
    let Difference { facet, bare, shim } = *difference;
    let mut bare_lines: Vec<_> = bare.iter().filter(|line| !shim.contains(line)).collect();
    let mut shim_lines: Vec<_> = shim.iter().filter(|line| !bare.contains(line)).collect();
    let mut text = format!("Difference in {facet:?}:\n");
    if bare_lines.is_empty() && shim_lines.is_empty() {
        text = format!("Difference in the order or number of {facet:?} ({} and {} lines):\n", bare.len(), shim.len());
        (bare_lines, shim_lines) = bare.iter().zip(shim).filter(|(bare, shim)| bare != shim).unzip();
    }
    for (label, lines) in [("bare", bare_lines), ("shim", shim_lines)] {
        for line in lines.iter().take(SHOWN_LINES) {
            text += &format!("  {label}: {line}\n");
        }
    }
    text
}

fn failure_text(output: &Output) -> String {
    if output.code == Some(0) {
        return String::new();
    }
    let last_lines = output.out.lines().chain(output.err.lines()).tail(SHOWN_LINES).join("\n  ");
    format!("The build through gpushim ended with:\n  {last_lines}\n")
}
