//! Settings, notices and `explain`.

use crate::support::*;

#[test]
fn each_layer_beats_the_next() {
    let lab = Lab::with("cu132");
    let chosen = |variables| lab.prints(&format!("{variables} gpushim arch --format cmake"));
    lab.write("gpushim.toml", "arch = 120");
    lab.write(".config/gpushim/gpushim.toml", "arch = 80");
    assert_eq!(chosen(""), "80");
    lab.write("shim/gpushim.toml", "arch = 86");
    assert_eq!(chosen(""), "86");
    lab.write("named.toml", "arch = 89");
    assert_eq!(chosen("GPUSHIM_CONFIG=named.toml"), "89");
    assert_eq!(chosen("GPUSHIM_CONFIG=named.toml GPUSHIM_ARCH=90"), "90");
    lab.fails("GPUSHIM_CONFIG=gone.toml nvcc -c kernel.cu", &["GPUSHIM_CONFIG", "gone.toml"]);
}

#[test]
fn notices_can_be_silenced_or_made_errors_and_rules_switched_off() {
    let lab = Lab::with("cu132");
    assert_eq!(lab.ok("GPUSHIM_LOG=quiet nvcc -arch=sm_60 -ptx kernel.cu").err, "");
    assert_has(&lab.ok("GPUSHIM_LOG=debug nvcc -Wall -E main.cpp").err, &["gpushim: host-flags: "]);
    lab.fails("GPUSHIM_STRICT=1 nvcc -arch=sm_60 -c kernel.cu", &["strict", "raised"]);
    lab.ok("test ! -e kernel.o; GPUSHIM_STRICT=1 nvcc -arch=sm_80 -Wall -c main.cpp");
    for rules in ["all", "werror,host-flags"] {
        lab.fails(&format!("GPUSHIM_DISABLE={rules} nvcc -Wall -c main.cpp"), &["Unknown option '-Wall'"]);
    }
    lab.fails("GPUSHIM_DISABLE=host-flag nvcc -c main.cpp", &["GPUSHIM_DISABLE", "`host-flag` is not a rule"]);
}

#[test]
fn explain_prints_a_command_that_does_the_same() {
    let lab = Lab::with("cu129").activated().gpus("8.9");
    let plan = lab.json("gpushim explain --json nvcc -Os -c kernel.cu; test ! -e kernel.o");
    let rules: Vec<_> =
        plan["changes"].as_array().unwrap().iter().map(|change| change["rule"].as_str().unwrap()).collect();
    assert_eq!(rules, ["optimization", "nvtx", "conda-ccbin", "host-compiler", "default-arch"]);
    assert!(plan["environment"].as_object().unwrap()["NVCC_PREPEND_FLAGS"].is_null());
    assert_eq!(lab.ok("gpushim explain nvcc -Os -c kernel.cu | sed -n 1p | sh").err, "");
    assert_eq!(lab.code("kernel.o"), "89 / 89");
}
