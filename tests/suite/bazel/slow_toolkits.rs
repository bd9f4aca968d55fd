//! Where toolkits, their libraries and gpushim itself come from. `tests/bazel/slow` runs these.

use super::hermetic::{lab_without_cuda, mirror_with};
use super::servers::Server;
use super::workspace::{EXAMPLE, PROJECT, REAL_MODULES, Workspace};
use crate::support::*;

const ADD: &str = "python3 $REPO/tests/redist_mirror.py add";

/// This fetches the toolkit and gpushim, and runs no action.
const FETCH: &str = "bazel build --nobuild @gpushim//bazel:current_cuda_toolchain";

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A mirror in `$HOME/small`, for tests of what is fetched. Each archive has a library that is named after it.
fn small_mirror(lab: &Lab, releases: &str) {
    lab.ok(&format!(
        r#"for release in {releases}; do for platform in x86_64 sbsa aarch64; do
             for component in cuda_nvcc cuda_cudart libcufft libcurand libnvjitlink; do
               rm -rf tree; mkdir -p tree/{{bin,include,lib}}; touch tree/include/cuda.h tree/lib/$component-$platform.a
               if [ $component = cuda_nvcc ]; then echo $platform >tree/bin/nvcc; fi
               {ADD} tree $release small $component linux-$platform
             done
           done; done"#
    ));
}

/// The example with these tags, and `$HOME/small` as its mirror.
fn small_workspace(major: u32, releases: &str, tags: &str) -> Workspace {
    let lab = lab_without_cuda();
    small_mirror(&lab, releases);
    let mirror = format!("{}/small", lab.home());
    let bazel = Workspace::new(lab.var("GPUSHIM_MIRROR", mirror), major, EXAMPLE);
    bazel.ok("sed -i /cuda_version=local/d .bazelrc; sed -i /^toolkits.cuda/d MODULE.bazel");
    append(&bazel, "MODULE.bazel", tags);
    bazel
}

fn append(bazel: &Workspace, file: &str, text: &str) {
    bazel.lab.write("appended", format!("{text}\n"));
    bazel.ok(&format!("cat ~/appended >>{file}"));
}

/// The platform of a small toolkit's nvcc, and then its libraries.
fn contents(bazel: &Workspace, repository: &str) -> String {
    bazel.prints(&format!(
        "cd $(bazel info output_base)/external/*gpushim_cuda_{repository}; echo $(cat bin/nvcc; ls lib)"
    ))
}

#[test]
#[ignore = "slow"]
fn the_lock_file_pins_a_manifest_and_its_archives() {
    for major in [7, 8, 9] {
        let tags = "toolkits.cuda(version = '12.0.0')\ntoolkits.cuda(version = '12.1.0')";
        let bazel = small_workspace(major, "12.0.0", tags);
        bazel.ok("echo 'common --lockfile_mode=update --repository_cache=' >>~/offline/bazelrc");
        let sha256 = bazel.prints("sha256sum ~/small/redistrib_12.0.0.json | cut -c-64");
        bazel.ok("bazel build --nobuild --@gpushim//:cuda=false //arm:server");
        assert!(!bazel.prints("cat MODULE.bazel.lock || true").contains(&sha256));
        bazel.ok(FETCH);
        let lock = bazel.prints("cat MODULE.bazel.lock");
        assert!(lock.contains(&sha256) && !lock.contains("/small"), "{lock}");

        // Another machine has the same lock, and a mirror of its own.
        bazel.ok(&format!(
            "cp -r ~/small ~/other; bazel clean --expunge; GPUSHIM_MIRROR=~/other {FETCH} --lockfile_mode=error"
        ));
        bazel.ok("cp -r ~/small ~/damaged; echo >>$(ls ~/damaged/cuda_cudart/linux-x86_64/*)");
        bazel.fails(&format!("GPUSHIM_MIRROR=~/damaged {FETCH}"), &["cuda_cudart", "Checksum was"]);
        bazel.ok("echo >>~/small/redistrib_12.0.0.json; bazel clean --expunge");
        bazel.ok("bazel build --nobuild //arm:server");
        bazel.fails(FETCH, &["not the manifest that MODULE.bazel.lock pins for CUDA 12.0.0"]);

        let second = format!("{FETCH} --cuda_version=12.1");
        bazel.fails(&second, &["there is no CUDA 12.1.0 there"]);
        bazel.ok("cp ~/small/redistrib_12.{0,1}.0.json");
        bazel.fails(&second, &["could not be had when MODULE.bazel.lock pinned the others: add sha256"]);
    }
}

#[test]
#[ignore = "slow"]
fn a_platform_gets_this_machines_tools_and_only_its_own_libraries() {
    let bazel = small_workspace(8, "12.0.0 13.0.0", "");
    let extras = bazel.prints(
        r#"cd; for name in dnn-linux-{x86_64,sbsa,aarch64} plain; do
             mkdir -p $name/lib; touch $name/lib/$name.a; tar cf $name.tar $name
             echo "'$HOME/$name.tar': '$(sha256sum $name.tar | cut -c-64)',"
           done"#,
    );
    let first = format!("toolkits.cuda(version = '12.0.0', extra_archives = {{{extras}}})");
    append(&bazel, "MODULE.bazel", &format!("{first}\ntoolkits.cuda(version = '13.0.0')"));
    for (flags, repository, libraries) in [
        ("--platforms=//arm:server", "12.0.0_aarch64", "cuda_cudart-sbsa.a dnn-linux-sbsa.a"),
        ("--platforms=//arm:jetson", "12.0.0_jetson", "cuda_cudart-aarch64.a dnn-linux-aarch64.a"),
        ("--platforms=//arm:jetson --cuda_version=13", "13.0.0_jetson", "cuda_cudart-sbsa.a"),
    ] {
        bazel.ok(&format!("{FETCH} {flags}"));
        assert_eq!(contents(&bazel, repository), format!("x86_64 {libraries}"));
    }
    // Neither this machine's libraries nor its GPUs were looked for.
    assert_eq!(bazel.fetched(), "cuda_12.0.0_aarch64 cuda_12.0.0_jetson cuda_13.0.0_jetson local toolkits");
    bazel.ok(FETCH);
    assert_eq!(contents(&bazel, "12.0.0"), "x86_64 cuda_cudart-x86_64.a cuda_nvcc-x86_64.a dnn-linux-x86_64.a plain.a");

    append(
        &bazel,
        "arm/BUILD.bazel",
        "platform(name = 'power', parents = [':server'], constraint_values = ['@platforms//cpu:ppc'])",
    );
    bazel.fails(&format!("{FETCH} --platforms=//arm:power"), &["//arm:power: CUDA needs"]);
    bazel.fails(&format!("{} --platforms=//arm:server", FETCH.replace("cuda", "hip")), &["HIP is built only"]);
}

#[test]
#[ignore = "slow"]
fn a_library_module_asks_for_components_and_cannot_choose_the_toolkit() {
    let tags = "toolkits.cuda(version = '12.0.0')\nbazel_dep(name = 'solver')\n\
                local_path_override(module_name = 'solver', path = '../solver')";
    let bazel = small_workspace(7, "12.0.0", tags);
    bazel.lab.write(
        "solver/MODULE.bazel",
        "module(name = 'solver')\nbazel_dep(name = 'gpushim')\n\
         toolkits = use_extension('@gpushim//bazel:extensions.bzl', 'toolkits')\n\
         toolkits.needs(components = ['cufft', 'cudnn', 'cufile'])\n\
         toolkits.cuda(version = '11.0.0', components = ['curand'], mirror = '/gone')\n",
    );
    let said = bazel.ok(&format!("{FETCH} --platforms=//arm:server")).err;
    assert!(
        said.contains("the module solver asks for") && said.contains("\"cufile\"") && !said.contains("cudnn"),
        "{said}"
    );
    let libraries = "cuda_cudart-sbsa.a cuda_nvcc-sbsa.a libcufft-sbsa.a libcurand-sbsa.a libnvjitlink-sbsa.a";
    assert_eq!(contents(&bazel, "12.0.0_aarch64"), format!("x86_64 {libraries}"));
}

/// Packs `executable` in `$HOME/dist` as `release/build` would, and returns the checksum of SHA256SUMS.
fn publish(bazel: &Workspace, version: &str, executable: &str) -> String {
    bazel.prints(&format!(
        r#"mkdir -p ~/dist; cd ~/dist; rm -f *.tar.gz; top=gpushim-{version}-x86_64-linux
           install -D {executable} $top/gpushim; tar c $top | gzip -1 >$top.tar.gz
           tar czf gpushim-{version}.tar.gz -C $REPO --transform 's,^,gpushim-{version}/,' \
             {{BUILD,MODULE}}.bazel Cargo.toml bazel/{{BUILD.bazel,private}} $(cd $REPO; echo bazel/*.bzl) kernels release \
             src/commands/bazel/protocol.txt
           sha256sum *.tar.gz >SHA256SUMS; sha256sum SHA256SUMS | cut -c-64"#
    ))
}

#[test]
#[ignore = "slow"]
fn a_release_is_fetched_by_checksum_from_a_tag_or_a_registry() {
    for major in [7, 8, 9] {
        let bazel = small_workspace(major, "12.0.0", "toolkits.cuda(version = '12.0.0')");
        bazel.ok("mkdir ~/dist; cp MODULE.bazel ~/untagged; rm ~/shim/*");
        bazel.lab.script("gpushim", "echo gpushim 0.0.1");
        let server = Server::mirror(&bazel.lab, &format!("{}/dist", bazel.lab.home()));
        let tag = |sha256: &str| {
            bazel.ok("cp ~/untagged MODULE.bazel");
            append(&bazel, "MODULE.bazel", &format!("toolkits.release(url = '{}', sha256 = '{sha256}')", server.url));
        };
        tag(&publish(&bazel, "0.0.1", "~/bin/gpushim"));
        bazel.fails(FETCH, &[&format!("the module is gpushim {VERSION}"), "has gpushim-0.0.1-x86_64-linux.tar.gz"]);
        tag(&publish(&bazel, VERSION, "~/bin/gpushim"));
        bazel.fails(FETCH, &[&format!("the module is gpushim {VERSION}"), "holds gpushim 0.0.1"]);
        tag(&"1".repeat(64));
        bazel.fails(FETCH, &["SHA256SUMS", "Checksum was"]);

        bazel.ok(&format!("strip -o ~/released '{GPUSHIM}'"));
        tag(&publish(&bazel, VERSION, "~/released"));
        bazel.ok("cd ~/dist; cp *-linux.tar.gz ~/whole; echo >>$(ls *-linux.tar.gz)");
        bazel.fails(FETCH, &["x86_64-linux.tar.gz", "Checksum was"]);
        bazel.ok("cp ~/whole ~/dist/*-linux.tar.gz");
        let uses_it = format!("{FETCH}; cmp ~/released $(bazel info output_base)/external/*gpushim_local/gpushim");
        bazel.ok(&uses_it);

        // The registry's copy of the module needs no tag.
        bazel.ok(&format!(
            r#"$REPO/release/registry ~/dist {}
               sed '/^local_path_override/,/^)/d; s/"gpushim")/"gpushim", version = "{VERSION}")/' ~/untagged >MODULE.bazel
               sed -i "s,'--override_module=gpushim=[^']*',--registry=file://$HOME/dist/bazel-registry," .bazelrc
               bazel clean --expunge; {uses_it}
               grep -q 'version = "{VERSION}"' $(bazel info output_base)/external/gpushim[~+]/MODULE.bazel"#,
            server.url
        ));
    }
}

/// A mirror in `$HOME/mirror` with CUDA 13.2 for this machine and for Arm servers.
fn arm_mirror(lab: &Lab) {
    let (dir, runtime) = (mirror_with("cu132", "13.2.0"), toolchain("arm-runtime"));
    lab.ok(&format!(
        r#"cp -rs '{dir}' mirror; cp --remove-destination '{dir}/redistrib_13.2.0.json' mirror
           {ADD} '{runtime}/wheels/nvidia/cu13' 13.2.0 mirror cuda_cudart linux-sbsa
           mkdir cccl; tar xf mirror/cuda_cccl/*/*-13.2.*.tar.xz -C cccl --strip-components=1; rm cccl/LICENSE
           {ADD} cccl 13.2.0 mirror cuda_cccl linux-sbsa"#
    ));
}

fn arm_workspace(lab: Lab, major: u32) -> Workspace {
    arm_mirror(&lab);
    let mirror = format!("{}/mirror", lab.home());
    let bazel = Workspace::new(lab.gpus("8.9").var("GPUSHIM_MIRROR", mirror), major, EXAMPLE);
    bazel.ok("sed -i s/12.9.1/13.2.0/ MODULE.bazel .bazelrc");
    append(&bazel, ".bazelrc", &format!("build --repo_env=ARM_GCC={}", toolchain("arm-gcc")));
    bazel
}

#[track_caller]
fn check_under_qemu(bazel: &Workspace, program: &str) {
    let find = "command -v qemu-aarch64 || command -v qemu-aarch64-static";
    let qemu = std::process::Command::new("sh").args(["-c", find]).output().unwrap().stdout;
    assert!(!qemu.is_empty(), "install qemu-user");
    let sysroot = toolchain("arm-gcc") + "/aarch64-conda-linux-gnu/sysroot";
    let run = format!("{} -L '{sysroot}' bazel-bin/{program}", String::from_utf8(qemu).unwrap().trim());
    assert_has(&bazel.prints(&run), &["host side ok"]);
}

#[test]
#[ignore = "slow"]
fn the_example_is_built_for_arm_with_a_hermetic_toolkit_and_runs_under_qemu() {
    let majors = if std::env::var_os(REAL_MODULES).is_some() { &[7, 8, 9][..] } else { &[7] };
    for major in majors {
        let bazel = arm_workspace(lab_without_cuda(), *major);
        let said = bazel.ok("bazel build --config=arm --cuda_archs=90 :cuda_saxpy :cuda_distance").err;
        assert!(!said.contains("incompatible") && !said.contains("gpushim: warning"), "{said}");
        check_under_qemu(&bazel, "cuda_saxpy");
        check_under_qemu(&bazel, "cuda_distance");
        assert_eq!(bazel.lab.code("one/bazel-bin/cuda_distance"), "90 /");
        bazel.ok("bazel build --config=arm --cuda_archs=90 --@gpushim//:cuda_runtime=shared :cuda_saxpy");
        check_under_qemu(&bazel, "cuda_saxpy");
        bazel.fails(
            "bazel build --config=arm --cuda_archs=native :cuda_square",
            &["`native` means this machine's GPUs"],
        );
    }
}

#[test]
#[ignore = "slow"]
fn the_machines_toolkit_builds_for_arm_once_setup_has_added_the_runtime() {
    let lab = Lab::with("cu132").var("GPUSHIM_HOST", toolchain("arm-gcc") + "/bin/aarch64-conda-linux-gnu-g++");
    let bazel = arm_workspace(lab, 7);
    let build = "bazel build --config=arm --cuda_version=local --sandbox_add_mount_pair=$HOME/.local";
    bazel.ok("mkdir -p ~/.local");
    bazel.fails(&format!("{build} :cuda_square"), &["gpushim setup cuda 13.2 --cpu aarch64"]);
    bazel.ok(&format!("gpushim setup cuda 13.2 --cpu aarch64; {build} @gpushim//bazel:cuda_settings"));
    // These are `portable`, and not this machine's GPU alone.
    assert_has(&bazel.prints("cat bazel-bin/external/gpushim*/bazel/cuda_settings/gpushim.toml"), &["sm_80", "sm_90"]);
    bazel.fails(&format!("{build} --cuda_archs=native :cuda_square"), &["`native` means this machine's GPUs"]);
    let said = bazel.ok(&format!("{build} --cuda_archs=90 :cuda_distance")).err;
    assert!(!said.contains("incompatible"), "{said}");
    check_under_qemu(&bazel, "cuda_distance");
}

/// Adds a package whose programs each take the address of a function of one library.
fn programs_that_link(bazel: &Workspace, libraries: &[(&str, &str)]) {
    let mut build = String::from("load('@rules_cc//cc:cc_binary.bzl', 'cc_binary')\n");
    for (library, function) in libraries {
        let source = format!(
            "extern \"C\" void {function}();\nauto volatile used = {function};\nint main() {{ return !used; }}\n"
        );
        bazel.lab.write(&format!("one/links/{library}.cc"), source);
        build += &format!("cc_binary(name = '{library}', srcs = ['{library}.cc'], deps = ['@gpushim//:{library}'])\n");
    }
    bazel.lab.write("one/links/BUILD", build);
}

#[test]
#[ignore = "slow"]
fn a_library_that_setup_installs_serves_the_machines_toolkit_at_once() {
    let dir = mirror_with("cu129", "12.9.1");
    let lab = Lab::with("cu124").var("GPUSHIM_ARCH", "80");
    lab.ok(&format!(
        "mkdir mirror; ln -s '{dir}/libcurand' mirror; cp '{dir}/redistrib_12.9.1.json' mirror/redistrib_12.4.1.json"
    ));
    let bazel = Workspace::new(lab, 7, PROJECT);
    bazel.lab.write(
        "one/added/host.cc",
        "#include <curand.h>\nint main() { int version; return curandGetVersion(&version); }\n",
    );
    bazel.lab.write("one/added/kernel.cu", "#include <curand.h>\n");
    bazel.lab.write(
        "one/added/BUILD",
        "load('@gpushim//bazel:defs.bzl', 'cuda_library')\n\
         cuda_library(name = 'kernel', srcs = ['kernel.cu'], deps = ['@gpushim//:curand'])\n\
         cc_binary(name = 'host', srcs = ['host.cc'], deps = [':kernel'])\n",
    );
    // The sandbox may hide /tmp, where the install is.
    let run = "bazel run --spawn_strategy=local //added:host";
    let library = "bazel build @gpushim//:curand";
    bazel.fails(library, &["has no libcurand.so", "fix: gpushim setup curand 12.4"]);
    bazel.ok(&format!("GPUSHIM_MIRROR=~/mirror gpushim setup curand 12.4; {run}"));
    let action = bazel.prints("bazel aquery 'mnemonic(CudaCompile, //added:kernel)' | grep Environment:");
    assert!(!action.contains("XDG_DATA_HOME"), "{action}");
    bazel.ok("gpushim setup curand 12.4 --remove");
    bazel.fails(library, &["has no libcurand.so"]);
}

const LIBRARIES: &[(&str, &str)] = &[
    ("cublas_static", "cublasSgemm_v2"),
    ("cufft_static_nocallback", "cufftPlan1d"),
    ("cufftw_static", "fftwf_plan_dft_1d"),
    ("cupti", "cuptiGetVersion"),
    ("curand_static", "curandCreateGenerator"),
    ("cusolver_static", "cusolverDnSgesvd"),
    ("cusparse_static", "cusparseSpMMOp"),
    ("npp", "nppiAdd_8u_C1RSfs"),
    ("npp_static", "nppiAdd_8u_C1RSfs"),
    ("nvjpeg_static", "nvjpegCreateSimple"),
    ("nvperf_host", "NVPW_InitializeHost"),
    ("nvtx", "nvtxMarkA"),
];

#[test]
#[ignore = "slow"]
fn each_library_links_alone_from_the_machines_toolkit_and_a_hermetic_one() {
    let prefix = toolchain("libraries128");
    let lab = Lab::with("libraries128").var("GPUSHIM_MIRROR", mirror_with("cu129", "12.9.1"));
    // Compressing these would take minutes, so they are a plain extra archive, over a mirror that is there already.
    let sha256 = lab.prints(&format!(
        "tar cf all.tar -C '{prefix}/targets/x86_64-linux' --transform 's,^,all/,S' include lib; sha256sum all.tar | cut -c-64"
    ));
    let tag = format!("version = '12.9.1', extra_archives = {{'{}/all.tar': '{sha256}'}}", lab.home());
    let bazel = Workspace::new(lab, 7, PROJECT);
    bazel.declare(&[&tag]);
    programs_that_link(&bazel, LIBRARIES);
    // gold has an internal error on the largest archives. The static cuFFT is relocatable code.
    bazel.ok(r#"cd links; sed -i "/cu\(blas\|solver\|fftw\)_static/s/deps/linkopts = ['-Wl,-z,norelro'], deps/" BUILD
           sed -i "1a load('@gpushim//bazel:defs.bzl', 'cuda_binary')
                   /'cufftw_static'/s/cc_binary(/cuda_binary(rdc = True, /" BUILD"#);
    for version in ["local", "12.9"] {
        bazel.ok(&format!("bazel build --repository_cache= --cuda_archs=80 --cuda_version={version} //links:all"));
        for (library, _) in LIBRARIES {
            bazel.ok(&format!("bazel-bin/links/{library}"));
        }
    }
}

#[test]
#[ignore = "slow"]
fn cccl_and_nvtx_serve_plain_cxx_in_each_layout_and_cupti_is_found_in_extras() {
    let bazel = Workspace::new(Lab::bare(), 7, PROJECT);
    bazel.lab.write(
        "one/headers/use.cc",
        "#include <cub/version.cuh>\n#include <cuda/std/version>\n#include <thrust/version.h>\n\
         #include <nvtx3/nvToolsExt.h>\nint main() { nvtxMarkA(\"here\"); }\n",
    );
    let deps = "['@gpushim//:' + name for name in ['cub', 'libcudacxx', 'nvtx', 'thrust']]";
    bazel.lab.write("one/headers/BUILD", format!("cc_binary(name = 'use', srcs = ['use.cc'], deps = {deps})\n"));
    for name in ["cu129", "wheel13"] {
        bazel.ok(&format!("bazel run --nvcc={} //headers:use", toolkit(name)));
    }

    let (wheel, libraries) = (toolkit("wheel13"), toolchain("libraries128") + "/targets/x86_64-linux");
    bazel.ok(&format!(
        "cd; cp -rs '{wheel}' cuda; cp --remove-destination '{wheel}/bin/nvcc' cuda/bin; mv cuda/lib cuda/lib64
         mkdir -p cuda/extras/CUPTI/{{include,lib64}}
         ln -s '{libraries}'/include/cupti* cuda/extras/CUPTI/include; cp -a '{libraries}'/lib/libcupti* cuda/extras/CUPTI/lib64"
    ));
    programs_that_link(&bazel, &[("cupti", "cuptiGetVersion")]);
    bazel.ok("echo '#include <cupti_result.h>' >>links/cupti.cc");
    bazel.ok("bazel run --spawn_strategy=local --nvcc=$HOME/cuda //links:cupti");
}
