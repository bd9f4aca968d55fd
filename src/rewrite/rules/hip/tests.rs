//! The rules as pure functions, on made-up facts.

use std::ffi::OsString;

use super::*;
use crate::model::plan::Plan;
use crate::rewrite::rules::rewrite;
use crate::settings::config::Settings;

fn facts(is_hipcc: bool) -> HipFacts {
    let mut facts = HipFacts {
        is_hipcc,
        misleading: vec!["HIP_PATH"],
        gcc_flag: Some("--gcc-install-dir=/gcc/12".into()),
        ..HipFacts::default()
    };
    (facts.rocm.top, facts.rocm.device_libs) = ("/opt/rocm".into(), Some("/opt/rocm/bitcode".into()));
    facts.hardware.supported = vec!["gfx1030".into(), "gfx90a".into()];
    facts
}

/// Also checks that a second pass changes nothing.
fn explained(line: &str, facts: &HipFacts) -> String {
    let plan = |words: &[OsString]| {
        let mut command = crate::model::args::hip::parse(words, None, true).unwrap().command;
        let changes = rewrite(RULES, &mut command, facts, &Settings::default()).unwrap();
        Plan::new("/compiler".into(), command, changes)
    };
    let once = plan(&line.split(' ').map(Into::into).collect::<Vec<_>>());
    assert_eq!(plan(&once.arguments).arguments, once.arguments);
    once.explanation()
}

#[test]
fn plan_for_hipcc() {
    let line = "--offload-arch gfx90a:xnack+ --amdgpu-target=gfx942,gfx1030 -fcf-protection=full --hip-device-lib-path=/gone -c a.cpp";
    insta::assert_snapshot!(explained(line, &facts(true)));
}

#[test]
fn plan_for_clang() {
    insta::assert_snapshot!(explained("-xhip -c a.cpp", &facts(false)));
}

#[test]
fn plain_cxx_gets_no_device_flags() {
    let plan = explained("-fcf-protection -c a.cpp", &facts(false));
    assert!(!plan.contains("gfx") && !plan.contains("-Xarch_host") && !plan.contains("bitcode"), "{plan}");
}
