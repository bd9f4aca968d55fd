//! `gpushim list`.

use crate::support::*;

#[test]
fn it_marks_the_chosen_and_says_why_others_were_passed_over() {
    let lab = Lab::with("cu129")
        .isolated()
        .gpus("8.6")
        .var("CUDA_HOME", "/gone")
        .var("VIRTUAL_ENV", toolchain("wheel13"))
        .var("CUDAHOSTCXX", gcc15());
    let text = lab.prints("gpushim list");
    assert_has(
        &text,
        &[
            "* /",
            "cu129/bin/nvcc (PATH): CUDA 12.9",
            "/gone/bin/nvcc (CUDA_HOME): no such directory",
            "wheel layout; another comes first",
        ],
    );
    assert_has(&text, &["unsupported GNU version", "Test GPU, sm_86"]);
    let json = lab.json("gpushim list --json --compat");
    let chosen = |key: &str| json[key].as_array().unwrap().iter().filter(|row| row["chosen"] == true).count();
    assert_eq!(["toolkits", "host_compilers", "rocm"].map(chosen), [1, 1, 0]);
    let with_gcc15 = json["compatibility"].as_array().unwrap().iter().filter(|pair| pair["host_compiler"] == gcc15());
    assert_eq!(with_gcc15.map(|pair| pair["result"].as_str().unwrap()).collect::<Vec<_>>(), ["fails", "works"]);
}

#[test]
fn each_host_compiler_before_the_chosen_has_its_own_reason() {
    let lab = Lab::with("cu129").isolated().var("CUDAHOSTCXX", "/gone/g++");
    lab.ok(&format!("rm usr-bin/*++ usr-bin/gcc; ln -s {} bin/g++", gcc15()));
    let json = lab.json("gpushim list --json");
    let rows = json["host_compilers"].as_array().unwrap();
    assert_eq!(rows.iter().position(|row| row["chosen"] == true), Some(2), "{rows:#?}");
    assert_eq!(rows[0]["reason"], "not found");
    assert_has(rows[1]["reason"].as_str().unwrap(), &["unsupported GNU version"]);
}
