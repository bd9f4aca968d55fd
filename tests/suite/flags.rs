//! GCC-style flags keep their meaning, and so do the flags that nvcc accepts.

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
    lab.ok("nvcc -Og -std=gnu++17 -Wall -Werror -fPIC -ggdb -pipe --param ssp-buffer-size=4 \
            -isystem /usr/include -MD -MFdeps -MQ '$x' -c program.cu -oout.o");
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

/// The host compiler's command lines in a dry run.
fn host_steps(lab: &Lab, nvcc: &str, arguments: &str) -> String {
    let dry_run = format!("{nvcc} --dryrun -arch=sm_80 -ccbin /usr/bin/g++ {arguments} 2>&1");
    // The one thing that gpushim adds on this toolkit is a last place to look for NVTX's headers.
    lab.prints(&format!("{dry_run} | grep -F g++ | sed 's/-idirafter[^ ]*nvtx3//' | tr -s ' '"))
}

#[test]
fn what_nvcc_accepts_reaches_the_host_compiler_unchanged() {
    let lab = Lab::with("cu132");
    lab.ok("touch a.o liba.a");
    for arguments in [
        "-c main.cpp -Werror 'reorder, all-warnings' -Werror= -O ' 2'",
        "-c main.cpp '-DOPEN=(,CLOSE=)' '-DA=1, B ,F(x)=x' -I ' a , b' -Xcompiler ' -fsanitize=address, -g'",
        "-c main.cpp -forward-unknown-to-host-compiler -isystem/x -includestdio.h '-Wall -Wextra' -Xassembler -W",
        "-c main.cpp -forward-unknown-to-host-linker -fPIC -Wl,-z,now",
        "-nodlink a.o -forward-unknown-to-host-linker -Bsymbolic -static -znow",
        "-nodlink a.o -forward-unknown-opts -Bsymbolic -static",
        "-nodlink a.o -forward-unknown-to-host-compiler -Wl,--start-group liba.a -Wl,--end-group -Wl,--as-needed -lm",
        "-nodlink a.o -Xlinker --whole-archive liba.a -lm -Xlinker --no-whole-archive,--start-group,--end-group",
        r"-nodlink a.o -Xcompiler '-Wl\,-z\,now' -Xlinker libb.a liba.a",
    ] {
        assert_eq!(host_steps(&lab, "nvcc", arguments), host_steps(&lab, "$CUDA/bin/nvcc", arguments), "{arguments}");
    }
}

#[test]
fn a_split_linker_list_that_clang_accepts_is_left_alone_debian() {
    let lab = Lab::with("cu132");
    let plan = |list| lab.prints(&format!("gpushim explain nvcc -ccbin clang++-16 -Xcompiler {list} main.cpp"));
    assert!(!plan("-Wl,-z,now,-fPIC").contains("host-commas"));
    assert_has(&plan("-Wl,--as-needed"), &["-Xlinker --as-needed"]);
}

#[test]
fn system_directories_keep_their_order_unless_include_next_would_fail() {
    let lab = Lab::with("cu132");
    lab.write("stage/sysroot/usr/include/elf.h", "the staged header");
    lab.write("stage/sysroot/usr/include/stdlib.h", "#include_next <stdlib.h>");
    lab.write("elf.cpp", "#include <elf.h>");
    lab.write("both.cpp", "#include <cstdlib>\n#include <cmath>\n#include <elf.h>");
    let takes_staged = |flags: &str| lab.prints(&format!("nvcc -E {flags}")).contains("the staged header");

    assert!(takes_staged("-isystem $PWD/stage/sysroot/usr/include -x cu elf.cpp"));
    assert!(takes_staged("-Xcompiler -isystem,stage/sysroot/usr/include elf.cpp"));
    for source in ["elf.cpp", "-x c elf.cpp", "both.cpp"] {
        assert!(!takes_staged(&format!("-isystem /usr/include,stage/sysroot/usr/include {source}")), "{source}");
    }

    // Conda's compiler has a C library of its own.
    let conda = format!("-ccbin {} -isystem $(realpath $({} -print-sysroot))/usr/include", gcc15(), gcc15());
    lab.fails(&format!("$CUDA/bin/nvcc {conda} -E kernel.cu"), &["No such file"]);
    lab.ok(&format!("nvcc {conda} -E kernel.cu"));
}

#[test]
fn an_options_file_goes_on_as_a_file_unless_nvcc_could_not_use_it() {
    let lab = Lab::with("cu132");
    let command = |before, options| {
        let plan = lab.prints(&format!("{before} gpushim explain nvcc -arch=sm_80 {options} -c main.cpp"));
        plan.lines().next().unwrap().to_owned()
    };
    lab.write("plain", "-DA -optf inner");
    lab.write("inner", "-DB");
    lab.write("gcc-style", "-DC -fPIC");
    assert_has(&command("", "--options-file plain -optf gcc-style"), &["--options-file plain -DC -Xcompiler -fPIC -c"]);
    assert_has(&command("echo -DA |", "-optf /dev/stdin"), &["-arch=sm_80 -DA -c"]);
    // A compiler cache has to see the content.
    assert_has(&command("GPUSHIM_LAUNCHER=env", "-optf plain"), &["-DA -DB -c"]);
    assert_has(&command("", "-E -optf plain"), &["-DA -DB -c"]);
    assert_has(&command("NVCC_APPEND_FLAGS='-optf plain'", ""), &["main.cpp -DA -DB"]);
}
