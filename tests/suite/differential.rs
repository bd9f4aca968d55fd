//! Random command lines mean the same to nvcc with the shim as without it.
//! `GPUSHIM_DIFFERENTIAL=COUNT[:SEED]` sets how many each toolkit gets.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

/// Options that choose targets or programs, act even in a dry run, or are placed by the test itself.
const LEFT_OUT: &[&str] = &[
    "arch",
    "ccbin",
    "clean",
    "code",
    "compiler-bindir",
    "dryrun",
    "gencode",
    "generate-code",
    "gpu-",
    "help",
    "list-gpu",
    "noprof",
    "dont-use-profile",
    "optf",
    "options-file",
    "prefix",
    "target-dir",
    "time",
    "tool-name",
    "version",
];
const LISTS: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-L",
    "-l",
    "-isystem",
    "-include",
    "-Xcompiler",
    "-Xlinker",
    "-Xptxas",
    "-Xnvlink",
    "-MT",
    "--define-macro",
];
const VALUES: &[&str] =
    &["true", "false", "0", "2", "64", "c++17", "all-warnings", "shared", "none", "per-thread", "cu", "on", "max"];
const PIECES: &[&str] =
    &["a", "B=", "1", " ", ",", "\\", "\\,", "\\\"", "\"x y\"", "\"", "'", "é", "$v", "#", "=", "-", "/", "\t", "@"];

struct Generator {
    random: TestRng,
    /// Each option, and whether it takes a value.
    options: Vec<(&'static str, bool)>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.random.random_range(0..from.len())]
    }

    fn option(&mut self) -> Vec<String> {
        let (name, takes_value) =
            if self.random.random_bool(0.5) { (self.pick(LISTS), true) } else { self.pick(&self.options.clone()) };
        let awkward: String = (0..self.random.random_range(1..4)).map(|_| self.pick(PIECES)).collect();
        let value = match name {
            "-Xcompiler" => format!("-Dx{awkward}"),
            _ if LISTS.contains(&name) => awkward,
            _ => self.pick(VALUES).into(),
        };
        match self.random.random_range(0..3) {
            _ if !takes_value => vec![name.into()],
            0 if name.len() == 2 => vec![format!("{name}{value}")],
            1 => vec![format!("{name}={value}")],
            _ => vec![name.into(), value],
        }
    }

    /// Words as someone might type them into a variable or file: as they are, quoted, or escaped.
    fn text(&mut self, most: usize, separators: &[&str]) -> String {
        let words: Vec<_> = (0..self.random.random_range(0..=most)).flat_map(|_| self.option()).collect();
        let typed = |word: String| {
            let escaped = word.replace('\\', "\\\\").replace('"', "\\\"");
            let forms = [format!("\"{escaped}\""), escaped.replace(' ', "\\ "), word];
            let first = if separators.contains(&"\n") { 0 } else { 2 };
            forms[self.random.random_range(first..3)].clone() + self.pick(separators)
        };
        words.into_iter().map(typed).collect()
    }
}

/// The sub-commands, with nvcc's process id and its echo of the flag variables taken out.
fn sub_commands(mut command: std::process::Command) -> Option<Vec<String>> {
    let child = command.stderr(std::process::Stdio::piped()).stdout(std::process::Stdio::null()).spawn().unwrap();
    let process = format!("tmpxft_{:08x}", child.id());
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).replace(&process, "tmp");
    // With threads, each step's output goes to a file named after an address.
    let without_logs = |line: &str| {
        line.rsplit_once(" > ").filter(|_| line.ends_with("_stderr")).map_or(line, |(step, _)| step).to_owned()
    };
    output.status.success().then(|| {
        said.lines().filter(|line| line.starts_with("#$ ") && !line.starts_with("#$ NVCC_")).map(without_logs).collect()
    })
}

fn compare(name: &str, column: usize) {
    let setting = std::env::var("GPUSHIM_DIFFERENTIAL").unwrap_or("120".into());
    let (count, seed) = setting.split_once(':').unwrap_or((&setting, "1"));
    let rows = include_str!("../../src/model/args/nvcc-options.tsv")
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect::<Vec<_>>());
    let usable = rows.filter(|row| {
        row[column] != "-" && !["-h", "-V"].contains(&row[0]) && !LEFT_OUT.iter().any(|part| row[0].contains(part))
    });
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.parse::<u8>().unwrap() + column as u8; 32]);
    let mut generator = Generator { random, options: usable.map(|row| (row[0], row[column] != "flag")).collect() };
    let (lab, mut accepted, mut rewritten) = (Lab::with(name), 0, 0);
    for _ in 0..count.parse().unwrap() {
        let variables =
            ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| (name, generator.text(1, &[" ", "\t", "  "])));
        let files = [generator.text(2, &[" ", "\n", "\r\n"]) + " -optf inner", generator.text(1, &[" ", "\n"])];
        lab.write("outer", &files[0]);
        lab.write("inner", &files[1]);
        let fixed = [
            "--dryrun",
            "-ccbin",
            "/usr/bin/g++",
            "-arch=sm_80",
            "kernel.cu",
            generator.pick(&["-c", "-dc", "-link", "-ptx"]),
            "-optf",
            "outer",
        ];
        let arguments: Vec<_> =
            fixed.map(String::from).into_iter().chain((0..2).flat_map(|_| generator.option())).collect();
        let command = |program: &str, before: &[&str]| {
            let mut command = lab.command(program);
            command.args(before).args(&arguments).envs(variables.clone());
            command
        };
        let Some(expected) = sub_commands(command(&format!("{}/bin/nvcc", toolkit(name)), &[])) else { continue };
        let case = format!("{arguments:?}\n{variables:?}\n{files:?}");
        let explained = command(GPUSHIM, &["explain", "--json", "nvcc"]).output().unwrap();
        let plan: serde_json::Value = serde_json::from_slice(&explained.stdout)
            .unwrap_or_else(|_| panic!("{case}\n{}", String::from_utf8_lossy(&explained.stderr)));
        // With the rules that explain lists switched off, no difference may remain.
        let listed: Vec<_> =
            plan["changes"].as_array().unwrap().iter().map(|change| change["rule"].as_str().unwrap()).collect();
        let mut shim = command(GPUSHIM, &["nvcc"]);
        shim.env("GPUSHIM_DISABLE", listed.join(","));
        let actual = sub_commands(shim).unwrap_or_else(|| panic!("the shim fails\n{case}"));
        assert_eq!(actual.iter().zip(&expected).find(|(actual, expected)| actual != expected), None, "{case}");
        assert_eq!(actual.len(), expected.len(), "{case}");
        if listed.iter().any(|rule| *rule != "nvtx") {
            assert!(sub_commands(command(GPUSHIM, &["nvcc"])).is_some(), "{listed:?} broke\n{case}");
            rewritten += 1;
        }
        accepted += 1;
    }
    println!("{name}: bare nvcc accepted {accepted} of {count}; {rewritten} of those were rewritten");
    assert!(accepted > 0);
}

#[test]
fn cuda_12_4() {
    compare("cu124", 1);
}

#[test]
fn cuda_12_9() {
    compare("cu129", 2);
}

#[test]
fn cuda_13_2() {
    compare("cu132", 3);
}

#[test]
fn cuda_13_5() {
    compare("wheel13", 4);
}
