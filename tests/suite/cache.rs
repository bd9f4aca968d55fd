//! The probe cache, under the faults that it will meet.

mod failures;

use crate::host::make_default;
use crate::support::*;

/// A cold machine whose nvcc notes each trial compile.
fn counting() -> Lab {
    let lab = Lab::with("cu132").cold();
    lab.script(
        "nvcc",
        r#"case $* in *trial.cu*)
            echo $$ >>$HOME/trials
            [ -z "$STALL" ] || exec sleep 600 ;;
        esac
        exec $CUDA/bin/nvcc "$@""#,
    );
    lab
}

const PLAN: &str = "gpushim explain nvcc -c kernel.cu";

#[test]
fn many_cold_starts_share_one_trial() {
    let lab = counting();
    lab.ok(&format!("for n in {{1..64}}; do {PLAN} >plan$n & done; for job in $(jobs -p); do wait $job; done"));
    assert_eq!(lab.prints("wc -l <trials; md5sum plan* | cut -c-32 | sort -u | wc -l"), "1\n1");
}

#[test]
fn damage_costs_one_more_trial() {
    let lab = counting();
    let healthy = lab.prints(PLAN);
    assert_eq!(
        lab.prints(&format!("for file in .cache/gpushim/*; do echo '{{\"value\": [' >$file; done; {PLAN}")),
        healthy
    );
    assert_eq!(lab.prints(&format!("{PLAN} >/dev/null; wc -l <trials")), "2");
}

#[test]
fn with_no_usable_cache_a_private_temporary_one_serves() {
    let lab = counting();
    lab.ok(&format!(
        "XDG_CACHE_HOME=/proc/none {PLAN}; touch .cache; {PLAN}; rm .cache; mkdir -pm 777 .cache/gpushim; {PLAN}"
    ));
    assert_eq!(lab.prints("wc -l <trials; ls .cache/gpushim; stat -c %a tmp/gpushim-*"), "1\n700");
    lab.ok("chmod 777 tmp/gpushim-*; nvcc -c kernel.cu");
}

#[test]
fn a_full_cache_is_passed_over_and_a_read_only_one_is_read_debian() {
    let mounted = |size, script: &str| {
        format!("mkdir -p .cache; unshare -rm bash -ec 'mount -t tmpfs -o size={size} none .cache; {script}'")
    };
    let lab = counting();
    assert_eq!(
        lab.prints(&mounted("4k", "echo >.cache/filler; nvcc -c kernel.cu; nvcc -c kernel.cu; wc -l <trials")),
        "1"
    );
    let lab = counting();
    assert_eq!(
        lab.prints(&mounted(
            "64m",
            "nvcc -c kernel.cu; mount -o remount,ro .cache; nvcc -c kernel.cu; wc -l <trials; ls tmp"
        )),
        "1"
    );
}

#[test]
fn a_toolkit_upgraded_in_place_is_asked_again() {
    let lab = Lab::bare().var("GPUSHIM_NVCC", "cuda").var("GPUSHIM_ARCH", "all-major");
    let oldest = |name| {
        let top = toolkit(name);
        lab.prints(&format!(
            "mkdir -p cuda/bin
            ln -sf {top}/bin/nvcc{{,.profile}} cuda/bin
            ln -sfn {top}/{{nvvm,targets}} cuda
            gpushim arch --format cmake | cut -c-2"
        ))
    };
    assert_eq!([oldest("cu124"), oldest("cu132")], ["50", "75"]);
}

#[test]
fn a_host_compiler_upgraded_in_place_is_tried_again() {
    let lab = Lab::with("cu129");
    make_default(&lab, "/usr/bin/g++");
    let own = format!("-ccbin {}/bin/g++", lab.home());
    assert_has(&lab.prints(PLAN), &[&own]);
    make_default(&lab, &gcc15());
    assert!(!lab.prints(PLAN).contains(&own));
}

#[test]
fn a_signal_in_a_probe_ends_gpushim_as_it_would_nvcc_and_leaves_nothing() {
    for (signal, status) in [("INT", "130"), ("TERM", "143"), ("KILL", "137")] {
        let lab = counting();
        let stop = format!(
            "STALL=1 env --default-signal nvcc -c kernel.cu &
            until [ -s trials ]; do sleep 0.05; done
            kill -{signal} $!
            wait $! || echo $?"
        );
        assert_eq!(lab.prints(&stop), status);
        if signal == "KILL" {
            // Only the next call can clean up after SIGKILL.
            lab.ok(&format!("kill $(cat trials); {PLAN}"));
        } else {
            lab.ok("test ! -e /proc/$(cat trials)");
        }
        assert_eq!(lab.prints("find tmp .cache/gpushim -mindepth 1 ! -name '*.json' ! -name '*.lock'"), "", "{signal}");
    }
}

#[test]
fn the_users_own_files_in_the_cache_directory_stay() {
    let lab = Lab::with("wheel13").var("GPUSHIM_CACHE_DIR", "shared");
    let own_files = ["notes.json", "links/notes", "root/notes", "trial.tmp/notes"];
    for name in own_files {
        lab.write(&format!("shared/{name}"), "mine");
    }
    // This link needs a generated directory, which has libcurand.so.10 under the name that the linker looks for.
    let link = "gpushim explain nvcc main.cpp -lcurand";
    lab.ok(&format!("chmod 755 shared; {link}; for tree in shared/links-*/; do echo added >$tree/notes; done; {link}"));
    for name in own_files {
        assert_eq!(lab.prints(&format!("cat shared/{name}")), "mine");
    }
    assert_eq!(lab.prints("cat shared/links-*.changed-1/notes | sort -u"), "added");
}

#[test]
fn prune_removes_old_answers_and_nothing_that_a_program_or_the_user_may_need() {
    let lab = Lab::with("wheel13").cold();
    lab.write("a.cu", "#include <cuda.h>\nint main() { cudaThreadSynchronize(); return cuInit(0) == 0; }\n");
    lab.ok(
        "gpushim run -- nvcc a.cu -lcuda -lcurand; cd .cache/gpushim; echo '{}' >notes-0123456789abcdef01234567.json",
    );
    assert_eq!(lab.prints("gpushim prune"), "Removed 0 files and directories");

    lab.ok("touch -d '40 days ago' .cache/gpushim/*.json");
    let planned = lab.prints("gpushim prune --dry-run | head -1");
    assert_eq!(lab.prints("gpushim prune"), planned.replace("Would remove", "Removed"));
    assert_eq!(lab.prints("ls .cache/gpushim | cut -d- -f1 | sort -u | xargs"), "links notes results stub");
    lab.ok("gpushim run --driver-stubs -- ./a.out");
}
