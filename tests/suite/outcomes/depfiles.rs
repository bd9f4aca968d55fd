//! Dependency files. make rebuilds only if the target is spelled as in the Makefile and no header is missing.

use super::case::{Case, Step, words};
use super::facets::Facet;
use super::harness;
use super::random::Random;
use crate::support::Lab;

const WITH_COMPILE: &[&str] = &[
    "-MD",
    "-MMD",
    "-MMD",
    "--generate-dependencies-with-compile",
    "--generate-nonsystem-dependencies-with-compile",
    "-Xcompiler -MMD",
];
const DEPFILES: &[&str] = &["-MF deps.d", "-MF $PWD/obj/deps.d", "--dependency-output=obj/probe.o.d"];
const TARGETS: &[&str] = &["-MT custom", "-MT $PWD/obj/probe.o", "-MT=obj/probe.o", "--dependency-target-name a.o"];
const OUTPUTS: &[&str] = &["-o obj/probe.o", "-o ./obj/probe.o", "-o $PWD/obj/probe.o", "-o $PWD/probe.o", "-odir obj"];
const HEADER_PATHS: &[&str] =
    &["-Ifirst", "-I$PWD/second", "-I with~space", "-I src/../first", "-isystem second", "-isystem $PWD/first"];

fn generate(random: &mut Random) -> Case {
    let facets = vec![Facet::Files, Facet::Messages, Facet::DepfileTargets, Facet::DepfilePrerequisites];
    let mut step = Step { facets, ..Step::default() };
    let directory = random.pick(&["", "./", "src/", "$PWD/", "$PWD/src/", "obj/../src/"]);
    let name = if random.percent(8) { "probe.cu" } else { "probe.cpp" };
    let mut options = vec![words(&format!("-arch=sm_80 {directory}{name}"))];
    options.extend(random.several(1, 2, HEADER_PATHS).into_iter().map(words));

    if random.percent(15) {
        options.push(words(random.pick(&["-M -o only.d", "-MM -MF only.d", "-MM -odir obj -o $PWD/only.d"])));
    } else {
        options.push(words("-c"));
        options.push(words(random.pick(WITH_COMPILE)));
        for (chance, choices) in [(85, OUTPUTS), (50, DEPFILES)] {
            if random.percent(chance) {
                options.push(words(random.pick(choices)));
            }
        }
    }
    for (chance, choices) in [(35, TARGETS), (35, &["-MP"]), (15, &["-include forced.h"])] {
        if random.percent(chance) {
            options.push(words(random.pick(choices)));
        }
    }
    random.shuffle(&mut options);
    step.call_nvcc(random, options);
    step.add_neutral_settings(random);

    // The second build is served by the compiler cache, if there is one, which must write the depfile too.
    let mut rebuild = step.clone();
    rebuild.command = format!("find . -name '*.d' -delete; {}", step.command);
    rebuild.explained_command = Some(step.command.clone());
    let has_launcher = step.settings.iter().any(|line| line.contains("GPUSHIM_LAUNCHER"));
    let mut case = Case::cuda(random, step);
    if has_launcher {
        case.steps.push(rebuild);
    }
    case
}

#[test]
fn nvcc() {
    harness::compare(Lab::bare(), 8, generate);
}
