//! Keeps process ids, the checkout's path and random numbers out of an object.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::model::args::lists::{to_host, to_tool};
use crate::model::args::nvcc_options::FIXED_TEMPORARIES;
use crate::model::args::nvcc_queries::{Phase, cuda_sources, host_words, phase};
use crate::model::args::{Arg, Invocation};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Change, Changes};

pub fn apply(command: &Invocation, facts: &CudaFacts) -> Changes {
    let Some(wanted) = facts.reproducible.as_ref().filter(|_| phase(command) != Phase::Preprocess) else {
        return Ok(Vec::new());
    };
    let sources: Vec<_> = cuda_sources(command).collect();
    let is_relocatable = command.has("-dc") || command.last("-rdc").is_some_and(|arg| arg.text() == "true");
    let has_debug_info = command.has("-g") || host_words(command).iter().any(|word| word.starts_with(b"-g"));
    let mut change = match () {
        _ if has_debug_info && command.has("-dlink") && !host_words(command).contains(&b"-g0".to_vec()) => {
            not_quite("-g in a device link records temporary names")
        }
        _ if sources.is_empty() => Change::silent(REASON),
        _ if command.has_any(&["-lineinfo", "-G"]) => {
            not_quite("-lineinfo and -G record the source's path and modification time")
        }
        _ if sources.len() > 1 => not_quite("that takes one CUDA source a command"),
        _ if is_relocatable && !wanted.has_seed => {
            not_quite("this nvcc has no --frandom-seed, which relocatable device code needs")
        }
        _ => Change::silent(REASON),
    };
    let relative = |path: &Arg| relative_to(Path::new(path.value.as_deref().unwrap_or_default()), &wanted.directory);
    // Kept files have fixed names already. Compiler caches would read the short spelling as `-o bjtemp`.
    let fixed_names = Arg { words: vec![FIXED_TEMPORARIES.into()], ..Arg::flag("-objtemp") };
    let mut flags = Vec::from_iter((!command.has("-keep")).then_some(fixed_names));
    if let [source] = sources[..] {
        let path = relative(source);
        flags.push(to_tool("-Xcudafe", &[b"--orig_src_path_name=", path.as_os_str().as_bytes()].concat()));
        // The seed must differ between the objects of one program.
        let seed = stable_number(command.last("-o").map_or(path.clone(), relative).as_os_str().as_bytes());
        flags.extend(
            (wanted.has_seed && !command.has("-frandom-seed"))
                .then(|| Arg::assignment("-frandom-seed", seed.to_string())),
        );
    }
    // nvcc derives names from these as they are spelled.
    for (at, arg) in command.args.iter().enumerate().filter(|(_, arg)| sources.contains(arg) || arg.is("-o")) {
        if relative(arg).as_os_str().as_bytes() != arg.bytes() {
            change = change
                .replace(at, [if arg.is("-o") { Arg::option("-o", relative(arg)) } else { Arg::input(relative(arg)) }]);
        }
    }
    flags.extend(has_debug_info.then(|| to_host([format!("-fdebug-prefix-map={}=.", wanted.directory.display())])));
    change.append(command.lacking(flags)).if_any()
}

const REASON: &str = "these make the output the same on every run and in every directory";

fn not_quite(why: &str) -> Change {
    Change::aloud(format!("this output may not be reproducible: {why}"))
}

/// `path` from `directory`, if the two share more than the root.
fn relative_to(path: &Path, directory: &Path) -> PathBuf {
    let shared = path.components().zip(directory.components()).take_while(|(a, b)| a == b).count();
    if shared < 2 {
        return path.into();
    }
    let up = directory.components().skip(shared).map(|_| std::path::Component::ParentDir);
    let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
    if relative.as_os_str().as_bytes().starts_with(b"-") { Path::new(".").join(relative) } else { relative }
}

/// FNV-1a, for a number that ends up in users' files.
fn stable_number(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}
