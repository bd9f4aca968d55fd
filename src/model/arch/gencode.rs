//! Targets as nvcc's `-arch`, `-code` and `-gencode` spell them.

use super::{Arch, Code, Request, Target, Variant, sorted};
use crate::base::text;
use crate::model::args::{Arg, Invocation};

pub fn is_target_option(arg: &Arg) -> bool {
    arg.is("-arch") || arg.is("-code") || arg.is("-gencode")
}

/// What a command asks for. `None` if a value is not understood: that is left for nvcc to judge.
pub fn requested(command: &Invocation) -> Option<Vec<Request>> {
    let codes = text::join(command.all("-code").map(|(_, arg)| arg.text()), ",");
    let mut requests = match command.last("-arch") {
        Some(arch) if codes.is_empty() => arch_value(arch.text())?,
        Some(arch) => images(arch.text(), &codes)?,
        None if codes.is_empty() => Vec::new(),
        None => return None,
    };
    for (_, gencode) in command.all("-gencode") {
        requests.extend(gencode_value(gencode.text())?);
    }
    Some(requests)
}

/// The targets that a command spells out, which leaves out keywords such as `native`.
pub fn named(command: &Invocation) -> Vec<Target> {
    requested(command).unwrap_or_default().iter().filter_map(Request::target).collect()
}

/// The value of `-arch` with no `-code`.
pub fn arch_value(value: &str) -> Option<Vec<Request>> {
    match value {
        "native" => return Some(vec![Request::Native]),
        "all" => return Some(vec![Request::All]),
        "all-major" => return Some(vec![Request::AllMajor]),
        _ => {}
    }
    let targets = match Code::split(value)? {
        (Code::Machine, arch) => shorthand(arch),
        (code, arch) => vec![Target::new(code, arch)],
    };
    Some(targets.into_iter().map(Request::Target).collect())
}

/// What `-arch=sm_X` stands for: machine code and PTX. `-arch=sm_90a` also embeds the PTX of plain 90.
fn shorthand(arch: Arch) -> Vec<Target> {
    let mut targets = vec![Target::machine(arch), Target::ptx(arch)];
    if arch.variant == Variant::Specific {
        targets.push(Target::ptx(Arch::plain(arch.number)));
    }
    sorted(targets)
}

/// `arch=compute_80,code=[sm_80,compute_80]`, with the keys in either order.
pub fn gencode_value(value: &str) -> Option<Vec<Request>> {
    let value = value.replace(['"', '\\', '[', ']'], "");
    if let Some(rest) = value.strip_prefix("arch=") {
        let (source, codes) = rest.split_once(",code=")?;
        return images(source, codes);
    }
    let (codes, source) = value.strip_prefix("code=")?.split_once(",arch=")?;
    images(source, codes)
}

/// The comma-separated `codes`, each made from the virtual architecture `source`.
pub fn images(source: &str, codes: &str) -> Option<Vec<Request>> {
    let (Code::Ptx, source) = Code::split(source.trim())? else { return None };
    let mut requests = Vec::new();
    for name in codes.split(',') {
        let (code, arch) = Code::split(name.trim_matches([' ', '"', '[', ']']))?;
        requests.push(Request::Target(Target { arch, code, source }));
    }
    Some(requests)
}

/// One `-gencode` for each image, in a form that needs no shell quoting.
pub fn gencodes(targets: &[Target]) -> Vec<Arg> {
    let gencode = |target: &Target| Arg::option("-gencode", format!("arch=compute_{},code={target}", target.source));
    targets.iter().map(gencode).collect()
}

/// The arguments for these targets. `-arch` is preferred, since `-ptx`, `-cubin` and `-dlto` reject most `-gencode`s.
pub fn arguments(targets: &[Target]) -> Vec<Arg> {
    let all = sorted(targets.iter().copied());
    match all.iter().find(|target| arch_option_gives(**target, &all)) {
        Some(target) => vec![Arg::assignment("-arch", target.to_string())],
        None => gencodes(&text::unique(targets.iter().copied())),
    }
}

/// Whether `-arch=TARGET` builds exactly the sorted list `all`.
fn arch_option_gives(target: Target, all: &[Target]) -> bool {
    match target.code {
        Code::Machine => shorthand(target.arch) == all,
        Code::Ptx | Code::Lto => all.len() == 1 && target.source == target.arch && target.arch.is_plain(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::args::nvcc::parse_line;

    fn read(line: &str) -> Option<String> {
        let name = |request| {
            if let Request::Target(target) = request {
                format!("{}>{target}", target.source)
            } else {
                format!("{request:?}")
            }
        };
        Some(text::join(requested(&parse_line(line))?.into_iter().map(name), " "))
    }

    #[test]
    fn every_spelling_is_read() {
        assert_eq!(read("-arch=sm_70 -arch sm_90a").unwrap(), "90>compute_90 90a>sm_90a 90a>compute_90a");
        assert_eq!(
            read("-arch=compute_80 -code=sm_80,sm_86 -code compute_80").unwrap(),
            "80>sm_80 80>sm_86 80>compute_80"
        );
        assert_eq!(
            read("-arch=native -gencode 'code=\"sm_86,lto_86\",arch=compute_80'").unwrap(),
            "Native 80>sm_86 80>lto_86"
        );
    }

    #[test]
    fn the_rest_is_left_to_nvcc() {
        for line in ["-arch=86", "-arch=sm_8.6", "-code=sm_80", "-gencode arch=sm_80,code=sm_80", "-arch=sm_80,sm_90"] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
