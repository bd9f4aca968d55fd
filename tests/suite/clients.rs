//! Real build tools under `gpushim run`, on conda and on wheels.

use crate::support::*;

const TOOLKITS: [&str; 2] = ["cu129", "wheel13"];

#[test]
fn make() {
    for toolkit in TOOLKITS {
        let lab = Lab::with(toolkit).gpus("8.6");
        let rules = "CUDA := $(dir $(shell which nvcc))..\napp: main.cpp kernel.o\n\tg++ -I$(CUDA)/include $^ -L$(CUDAPATH)/lib64 -lcudart -o $@\n%.o: %.cu\n\tnvcc -fPIC -c $<\n";
        lab.write("Makefile", rules);
        lab.ok("gpushim run -- sh -c 'make && ./app'");
        assert_eq!(lab.code("app"), "86 / 86");
    }
}

#[test]
fn meson() {
    for toolkit in TOOLKITS {
        let lab = Lab::with(toolkit).tools("meson ninja").gpus("8.6");
        lab.write("meson.build", "project('app', 'cpp', 'cuda')\nexecutable('app', 'main.cpp', 'kernel.cu', dependencies: dependency('cuda', modules: ['curand']))");
        lab.ok("gpushim run -- sh -c 'meson setup out && ninja -C out && out/app'");
        assert_eq!(lab.code("out/app"), "86 / 86");
    }
}

#[test]
fn the_cc_crate() {
    let variable = |name: &str, default: &str| {
        std::env::var(name).unwrap_or_else(|_| format!("{}/{default}", std::env::var("HOME").unwrap()))
    };
    let cargo_bin = std::path::Path::new(env!("CARGO")).parent().unwrap().to_str().unwrap();
    for toolkit in TOOLKITS {
        let lab = Lab::with(toolkit).gpus("8.6").on_path(cargo_bin).var("CARGO_HOME", variable("CARGO_HOME", ".cargo"));
        lab.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2024'\n[build-dependencies]\ncc = '1'");
        lab.write("build.rs", "fn main() { cc::Build::new().cuda(true).file(\"kernel.cu\").compile(\"kernel\"); }");
        lab.write(
            "src/main.rs",
            "unsafe extern \"C\" { fn _Z6launchPf(values: usize); }\nfn main() { unsafe { _Z6launchPf(0) } }",
        );
        // The crate is a development dependency of this one, so it is already downloaded.
        lab.ok("gpushim run -- cargo run --offline");
        assert_eq!(lab.code("target/debug/app"), "86 / 86");
    }
}

#[test]
fn a_vulkan_compute_shader_runs_on_lavapipe_debian() {
    let lab =
        Lab::bare().var("VULKAN_SDK", "/gone").var("VK_ICD_FILENAMES", "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json");
    let script = "eval \"$(gpushim env)\"; $VULKAN_SDK/bin/glslc vulkan/squares.comp -o squares.spv
        g++ -I$VULKAN_SDK/include vulkan/run.cpp -lvulkan -o run; ./run squares.spv";
    assert_eq!(lab.prints(script), "0 1 4 9 16 25 36 49");
}
