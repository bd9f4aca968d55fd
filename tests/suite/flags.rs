//! GCC-style flags keep their meaning.

use crate::support::*;

const ALL: [&str; 3] = ["cu124", "cu132", "wheel13"];

#[test]
fn levels_dialects_and_host_flags_reach_the_host_compiler() {
    for toolkit in ALL {
        let lab = Lab::with(toolkit);
        let macros = |flags| lab.prints(&format!("nvcc {flags} -dM -E main.cpp"));
        let gnu =
            macros("-O2 -Os -std=gnu++2a -pthread -fopenmp -march=x86-64-v2 -Wconversion -Wp,-DA=1,-DB=2 -D'C=f(x,y)'");
        assert_has(
            &gnu,
            &["__OPTIMIZE_SIZE__", "__cplusplus 202002L", "_REENTRANT", "_OPENMP", "__SSE4_2__", " B 2", " C f(x,y)"],
        );
        let strict = macros("-Os -O2 -std=gnu++20 -std=c++1z");
        assert_has(&strict, &["__STRICT_ANSI__", "__cplusplus 201703L", "__OPTIMIZE__"]);
        assert!(!gnu.contains("__STRICT_ANSI__") && !strict.contains("__OPTIMIZE_SIZE__"));
        assert_has(&macros("-Ofast"), &["__FAST_MATH__"]);
    }
}

#[test]
fn device_code_compiles_under_a_gcc_command_line() {
    let lab = Lab::with("cu132");
    lab.ok("nvcc -Og -std=gnu++17 -Wall -Werror -fPIC -ggdb -pipe --param ssp-buffer-size=4 -isystem /usr/include -MD -MFdeps -MQ '$x' -c program.cu -oout.o");
    assert_has(&lab.prints("test -f out.o; cat deps"), &["$$x :"]);
}

#[test]
fn each_werror_goes_to_its_owner() {
    let lab = Lab::with("cu132");
    lab.write("bad.cpp", "int f(int x) { if (x) return 1; }");
    lab.write("unused.cu", "__global__ void k() { int unused; }");
    lab.ok("nvcc -Werror=shadow -c bad.cpp");
    lab.fails("nvcc -Werror=return-type -c bad.cpp", &["-Werror=return-type"]);
    lab.fails("nvcc -c -Werror bad.cpp", &["-Werror=return-type"]);
    lab.fails("nvcc -Werror all-warnings -ptx unused.cu", &["error #177"]);
}

#[test]
fn awkward_text_stays_text_through_nvccs_shell() {
    let lab = Lab::with("cu132");
    let dir = r#"a b,$HOME'"`touch ran`\;"#;
    lab.write(&format!("{dir}/mine.h"), "");
    lab.write("a.cpp", "#include \"mine.h\"\nint main() {}");
    let lab = lab.var("DIR", dir);
    lab.ok(r#"nvcc -iquote "$DIR" a.cpp "-Wl,-rpath,\$ORIGIN/${DIR/,/}" -o app; test ! -e ran"#);
    assert_has(&lab.prints("readelf -d app"), &[&format!("[$ORIGIN/{}]", dir.replace(',', ""))]);
}

#[test]
fn defines_keep_their_quotes_from_every_source() {
    let lab = Lab::with("cu132");
    lab.write("opts", "\u{feff}-DC=\\\\\\\"c\\\\\\\"\r\n\r\n");
    lab.write("args.rsp", "'-DD=\"d d\"'");
    lab.write("a.cpp", "static_assert(sizeof(A B C D) == 11, \"\");");
    lab.ok(r#"NVCC_PREPEND_FLAGS='-DA="a a"' nvcc '-DB="b,b"' -optf opts @args.rsp -c a.cpp"#);
}

#[test]
fn probes_for_unsupported_flags_still_fail() {
    let lab = Lab::with("cu124");
    for flag in
        ["--no-such-flag", "-fno-such-flag", "--compress-mode=size", "-device-stack-protector=true", "-std=c++26"]
    {
        lab.fails(&format!("nvcc {flag} -c main.cpp"), &[]);
    }
}

#[test]
fn legacy_nvtx_builds_where_it_is_gone() {
    for toolkit in ["cu129", "wheel13"] {
        let lab = Lab::with(toolkit);
        lab.write("mark.cpp", "#include <nvToolsExt.h>\nint main() { nvtxMarkA(\"x\"); }");
        lab.ok("nvcc mark.cpp -lnvToolsExt $CUDA/lib64/libnvToolsExt.so -o app; ./app");
    }
}
