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
    let mut requests = match (command.last("-arch"), codes.as_str()) {
        (None, "") => Vec::new(),
        (Some(arch), "") => arch_value(arch.text())?,
        (arch, codes) => images(arch?.text(), codes)?,
    };
    for (_, gencode) in command.all("-gencode") {
        requests.extend(gencode_value(gencode.text())?);
    }
    Some(requests)
}

/// The value of `-arch` with no `-code`.
pub fn arch_value(value: &str) -> Option<Vec<Request>> {
    Some(match value {
        "native" => vec![Request::Native],
        "all" => vec![Request::All],
        "all-major" => vec![Request::AllMajor],
        _ => match Code::split(value)? {
            (Code::Machine, arch) => shorthand(arch).into_iter().map(Request::Target).collect(),
            (code, arch) => vec![Request::Target(Target { arch, code, source: arch })],
        },
    })
}

/// What `-arch=sm_X` stands for.
fn shorthand(arch: Arch) -> Vec<Target> {
    let generic = (arch.variant == Variant::Specific).then(|| Target::ptx(Arch::plain(arch.number)));
    sorted([Target::machine(arch), Target::ptx(arch)].into_iter().chain(generic))
}

/// `arch=compute_80,code=[sm_80,compute_80]`, with the keys in either order.
pub fn gencode_value(value: &str) -> Option<Vec<Request>> {
    let value = value.replace(['"', '\\', '[', ']'], "");
    let (source, codes) = match value.strip_prefix("arch=") {
        Some(rest) => rest.split_once(",code=")?,
        None => value.strip_prefix("code=")?.split_once(",arch=").map(|(codes, source)| (source, codes))?,
    };
    images(source, codes)
}

/// The comma-separated `codes`, each made from the virtual architecture `source`.
pub fn images(source: &str, codes: &str) -> Option<Vec<Request>> {
    let (Code::Ptx, source) = Code::split(source.trim())? else { return None };
    let image = |name: &str| {
        Code::split(name.trim_matches([' ', '"', '[', ']']))
            .map(|(code, arch)| Request::Target(Target { arch, code, source }))
    };
    codes.split(',').map(image).collect()
}

/// One `-gencode` an image, in a form that needs no shell quoting.
pub fn gencodes(targets: &[Target]) -> Vec<Arg> {
    targets
        .iter()
        .map(|target| Arg::option("-gencode", format!("arch=compute_{},code={target}", target.source)))
        .collect()
}

/// The arguments for these targets. `-arch` is preferred, since `-ptx`, `-cubin` and `-dlto` reject most `-gencode`s.
pub fn arguments(targets: &[Target]) -> Vec<Arg> {
    let all = sorted(targets.iter().copied());
    let is_whole = |target: &&Target| match target.code {
        Code::Machine => shorthand(target.arch) == all,
        _ => all.len() == 1 && target.source == target.arch && target.arch.is_plain(),
    };
    match all.iter().find(is_whole) {
        Some(target) => vec![Arg::assignment("-arch", target.to_string())],
        None => gencodes(&text::unique(targets.iter().copied())),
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
