//! Target lists as CMake, PyTorch, rules_cuda, nvcc and people write them.

use super::{Arch, Code, Request, Target, gencode};
use crate::base::error::{Error, Result};

pub const LIST_LIMIT: usize = 1024;

/// Every dialect's spellings are accepted everywhere. The dialect decides only whether a bare
/// `86`, `8.6` or `sm_86` brings PTX along.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    /// Tells from the spelling.
    Any,
    /// CMake's lists and nvcc's `-arch`: with PTX.
    WithPtx,
    /// PyTorch's and rules_cuda's lists: machine code alone.
    MachineOnly,
}

/// PyTorch's names for GPU families.
const FAMILIES: &[(&str, &str)] = &[
    ("kepler", "3.5+ptx"),
    ("maxwell", "5.0 5.2+ptx"),
    ("pascal", "6.0 6.1+ptx"),
    ("volta", "7.0+ptx"),
    ("turing", "7.5+ptx"),
    ("ampere", "8.0 8.6+ptx"),
    ("ada", "8.9+ptx"),
    ("hopper", "9.0+ptx"),
    ("blackwell", "10.0 10.3 12.0 12.1+ptx"),
];

pub fn parse(list: &str, dialect: Dialect) -> Result<Vec<Request>> {
    let list = list.to_lowercase().replace(['"', '\'', '\\'], "");
    if items(&list).nth(LIST_LIMIT).is_some() {
        return Err(Error::new(format!("the list is past the limit of {LIST_LIMIT} items")));
    }
    // A list that spells out its PTX means none elsewhere.
    let names_its_ptx = list.contains("compute_") || list.contains("+ptx");
    let dialect = if dialect == Dialect::Any && names_its_ptx { Dialect::MachineOnly } else { dialect };
    let mut requests = Vec::new();
    for group in groups(&list) {
        requests.extend(parse_group(&group, dialect)?);
    }
    if requests.is_empty() { Err(not_a_target(&list)) } else { Ok(requests) }
}

/// A list's items, whatever separates them.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c.is_whitespace() || ",;[]".contains(c)).filter(|item| !item.is_empty())
}

fn not_a_target(text: &str) -> Error {
    Error::new(format!("`{text}` is not a GPU target"))
        .fix("write targets such as 86, 8.6, sm_86, 80-real, 9.0+PTX, native or portable")
}

/// Splits where commas do not join: they do inside `arch=…,code=…` and `compute_80:sm_80,sm_86`.
fn groups(list: &str) -> Vec<String> {
    let tight = |text: &str, mark: char| crate::base::text::join(text.split(mark).map(str::trim), &mark.to_string());
    let list = [',', ':', '+'].into_iter().fold(list.to_owned(), |list, mark| tight(&list, mark));
    list.split(|c: char| c.is_whitespace() || c == ';').filter(|group| !group.is_empty()).map(Into::into).collect()
}

fn parse_group(group: &str, dialect: Dialect) -> Result<Vec<Request>> {
    let after = |options: [&str; 2]| {
        options.iter().find_map(|option| group.strip_prefix(option)).map(|rest| rest.trim_start_matches('='))
    };
    let value = after(["-gencode", "--generate-code"]).unwrap_or(group);
    let spelled_for_nvcc = match after(["-arch", "--gpu-architecture"]) {
        Some("") => Some(Vec::new()),
        Some(arch) => gencode::arch_value(arch),
        None if value.is_empty() => Some(Vec::new()),
        None if value.contains("arch=") => gencode::gencode_value(value),
        None if value.contains(':') => value.split_once(':').and_then(|(source, codes)| gencode::images(source, codes)),
        None => {
            let parsed = items(group).map(|item| parse_item(item, dialect).ok_or_else(|| not_a_target(item)));
            return Ok(parsed.collect::<Result<Vec<_>>>()?.concat());
        }
    };
    spelled_for_nvcc.ok_or_else(|| not_a_target(group))
}

fn parse_item(item: &str, dialect: Dialect) -> Option<Vec<Request>> {
    if let Some((_, list)) = FAMILIES.iter().find(|(family, _)| *family == item) {
        return parse(list, Dialect::MachineOnly).ok();
    }
    match item {
        "native" | "auto" => return Some(vec![Request::Native]),
        "portable" | "common" => return Some(vec![Request::Portable]),
        "all" | "all-major" => return gencode::arch_value(item),
        _ => {}
    }
    let both = &[Code::Machine, Code::Ptx][..];
    let suffixes = [("-real", &[Code::Machine][..]), ("-virtual", &[Code::Ptx]), ("+ptx", both)];
    let (name, codes) = match suffixes.iter().find_map(|(suffix, codes)| Some((item.strip_suffix(suffix)?, *codes))) {
        Some(marked) => marked,
        None if item.starts_with("compute") => (item, &[Code::Ptx][..]),
        None if item.starts_with("lto") => (item, &[Code::Lto][..]),
        None if dialect == Dialect::WithPtx || (dialect == Dialect::Any && !item.contains('.')) => (item, both),
        None => (item, &[Code::Machine][..]),
    };
    let number = ["compute", "sm", "lto"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let arch: Arch = number.trim_start_matches('_').parse().ok()?;
    Some(codes.iter().map(|&code| Request::Target(Target { arch, code, source: arch })).collect())
}

/// The targets of a list that has no keywords.
#[cfg(test)]
pub fn targets(list: &str) -> Vec<Target> {
    let target = |request| if let Request::Target(target) = request { target } else { panic!("{list} has a keyword") };
    parse(list, Dialect::Any).unwrap().into_iter().map(target).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::join;

    #[test]
    fn every_dialect_says_the_same() {
        for list in [
            "80-real;90",
            "8.0 9.0+PTX",
            " 8.0,\r\n\r\n9.0 + ptx; ",
            "[\"80-REAL\", '90']",
            "SM_80, sm90, Compute_90",
            "compute_80:sm_80;compute_90:sm_90, compute_90",
            "-gencode arch=compute_80,code=sm_80 --generate-code=arch=compute_90,code=[sm_90,compute_90]",
            "-gencode=arch=compute_80,code=\\\"sm_80\\\" -arch=sm_90",
            "8.0 Hopper",
        ] {
            assert_eq!(join(targets(list), " "), "sm_80 sm_90 compute_90", "{list}");
        }
    }

    #[test]
    fn the_dialect_decides_what_a_bare_target_means() {
        let count = |list, dialect| parse(list, dialect).unwrap().len();
        assert_eq!([count("8.6", Dialect::WithPtx), count("86", Dialect::Any), count("sm_86", Dialect::Any)], [2; 3]);
        assert_eq!(
            [count("8.6", Dialect::Any), count("86", Dialect::MachineOnly), count("sm_86", Dialect::MachineOnly)],
            [1; 3]
        );
    }

    #[test]
    fn a_bad_item_is_named() {
        for (list, item) in
            [("8,6", "`8`"), ("80;sm_eighty", "`sm_eighty`"), ("8.60", "`8.60`"), ("gfx90a", "`gfx90a`"), (";", "`;`")]
        {
            assert!(parse(list, Dialect::Any).unwrap_err().cause.starts_with(item), "{list}");
        }
        assert!(parse(&"80;".repeat(LIST_LIMIT + 1), Dialect::Any).unwrap_err().cause.contains("limit"));
    }
}
