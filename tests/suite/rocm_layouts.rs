//! ROCm 6 and 7 do not install here, so their layouts are fixtures and only the plans are checked.

use crate::support::*;

/// A ROCm at `top` whose clang knows three processors, with device libraries for two of them in `top/bitcode`.
fn fixture(lab: &Lab, top: &str, bitcode: &str) {
    lab.script("clang++", "echo '  gfx90a\n  gfx942\n  gfx950' >&2");
    lab.ok(&format!(
        "mkdir -p {top}/{{bin,include/hip,lib/llvm/bin,{bitcode}}}
        mv bin/clang++ {top}/lib/llvm/bin
        cd {top}
        cp /bin/true bin/hipcc
        touch include/hip/hip_runtime.h lib/libamdhip64.so.7
        touch {bitcode}/{{ocml,oclc_isa_version_90a,oclc_isa_version_942}}.bc"
    ));
}

/// The command that gpushim would run, with `~` for the home directory.
fn plan(lab: &Lab, prefix: &str, compiler: &str) -> String {
    lab.prints(&format!("{prefix} gpushim explain {compiler} --offload-arch=gfx942,gfx950 -c kernel.hip | sed -n 1p"))
        .replace(&lab.home(), "~")
}

#[test]
fn the_newest_whole_rocm_is_chosen() {
    let lab = Lab::bare().isolated();
    lab.fails("ROCM_PATH=/gone hipcc -c kernel.hip", &["no ROCm found", "(ROCM_PATH)", "fix: "]);
    fixture(&lab, "system/opt/rocm-6.4.1", "amdgcn/bitcode");
    fixture(&lab, "system/opt/rocm-7.10.0", "lib/llvm/lib/clang/20/lib/amdgcn/bitcode");
    assert_has(
        &plan(&lab, "", "hipcc"),
        &["7.10.0/bin/hipcc", "clang/20/lib/amdgcn/bitcode --end-no-unused-arguments --offload-arch=gfx942"],
    );
    assert_has(
        &plan(&lab, "HIP_PATH=system/opt/rocm-6.4.1", "hipcc"),
        &["ROCM_PATH=~/system/opt/rocm-6.4.1 ~/system/opt/rocm-6.4.1/bin/hipcc"],
    );
    assert!(lab.prints("gpushim run -- sh -c 'readlink $ROCM_PATH/lib'").contains("rocm-7.10.0/"));
    lab.ok("rm system/opt/rocm-7.10.0/lib/libamdhip64.so.7");
    assert_has(&plan(&lab, "", "hipcc"), &["6.4.1/bin/hipcc"]);
    lab.fails("GPUSHIM_HIPCC=system/opt/rocm-7.10.0/bin/hipcc hipcc -c kernel.hip", &["GPUSHIM_HIPCC", "libamdhip64"]);
}

#[test]
fn the_target_list_beside_the_enumerator_is_read() {
    let lab = Lab::bare().isolated();
    fixture(&lab, "system/opt/rocm", "amdgcn/bitcode");
    lab.ok("cd system/opt/rocm/bin; touch rocm_agent_enumerator; echo gfx942 >target.lst");
    assert_eq!(lab.prints("gpushim arch --format hip"), "gfx942");
    assert_eq!(lab.prints("ROCM_TARGET_LST=/gone gpushim arch --format hip"), "gfx90a");
}

#[test]
fn wheels_are_found_and_clang_serves_without_hipcc() {
    let lab = Lab::bare().isolated().var("VIRTUAL_ENV", "venv");
    let site = "venv/lib/python3.12/site-packages";
    fixture(&lab, &format!("{site}/_rocm_sdk_core"), "lib/llvm/amdgcn/bitcode");
    fixture(&lab, &format!("{site}/_rocm_sdk_devel"), "lib/llvm/amdgcn/bitcode");
    assert_has(&plan(&lab, "", "hipcc"), &["_rocm_sdk_devel/bin/hipcc", "_rocm_sdk_core/lib/llvm/amdgcn/bitcode"]);
    lab.fails(&format!("rm {site}/*/bin/hipcc; hipcc -c kernel.hip"), &["has no hipcc", "hipclang++"]);
    assert_has(&plan(&lab, "", "hipclang++"), &["_rocm_sdk_devel/lib/llvm/bin/clang++", "--rocm-path=~/venv"]);
}
