//! Which options nvcc has, and whether each takes a value.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Arity {
    Flag,
    Value,
    /// Takes the next word unless that starts with a dash.
    Optional,
}

pub const FIXED_TEMPORARIES: &str = "--objdir-as-tempdir";

/// The releases that head the columns of `nvcc-options.tsv`.
const RELEASES: [(u32, u32); 4] = [(12, 4), (12, 9), (13, 2), (13, 5)];

/// Each option with the rest of its row, sorted by name.
static ROWS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    include_str!("nvcc-options.tsv").lines().skip(1).filter_map(|line| line.split_once('\t')).collect()
});

/// Long spellings of the options that gpushim looks at.
const SHORT_NAMES: &[(&str, &str)] = &[
    ("--Werror", "-Werror"),
    ("--allow-unsupported-compiler", "-allow-unsupported-compiler"),
    ("--compile", "-c"),
    ("--compiler-bindir", "-ccbin"),
    ("--compiler-options", "-Xcompiler"),
    ("--cubin", "-cubin"),
    ("--cuda", "-cuda"),
    ("--cudafe-options", "-Xcudafe"),
    ("--cudart", "-cudart"),
    ("--debug", "-g"),
    ("--define-macro", "-D"),
    ("--device-c", "-dc"),
    ("--device-debug", "-G"),
    ("--device-link", "-dlink"),
    ("--device-w", "-dw"),
    ("--dlink-time-opt", "-dlto"),
    ("--dryrun", "-dryrun"),
    ("--fatbin", "-fatbin"),
    ("--forward-unknown-opts", "-forward-unknown-opts"),
    ("--forward-unknown-to-host-compiler", "-forward-unknown-to-host-compiler"),
    ("--frandom-seed", "-frandom-seed"),
    ("--generate-code", "-gencode"),
    ("--generate-dependencies", "-M"),
    ("--generate-line-info", "-lineinfo"),
    ("--generate-nonsystem-dependencies", "-MM"),
    ("--gpu-architecture", "-arch"),
    ("--gpu-code", "-code"),
    ("--help", "-h"),
    ("--include-path", "-I"),
    ("--jobserver", "-jobserver"),
    ("--keep", "-keep"),
    ("--lib", "-lib"),
    ("--library", "-l"),
    ("--library-path", "-L"),
    ("--linker-options", "-Xlinker"),
    ("--list-gpu-arch", "-arch-ls"),
    ("--list-gpu-code", "-code-ls"),
    ("--lto", "-lto"),
    ("--ltoir", "-ltoir"),
    ("--no-device-link", "-nodlink"),
    ("--objdir-as-tempdir", "-objtemp"),
    ("--optimize", "-O"),
    ("--options-file", "-optf"),
    ("--optix-ir", "-optix-ir"),
    ("--output-file", "-o"),
    ("--preprocess", "-E"),
    ("--ptx", "-ptx"),
    ("--relocatable-device-code", "-rdc"),
    ("--save-temps", "-save-temps"),
    ("--std", "-std"),
    ("--stdlib", "-stdlib"),
    ("--system-include", "-isystem"),
    ("--target-directory", "-target-dir"),
    ("--threads", "-t"),
    ("--verbose", "-v"),
    ("--version", "-V"),
    ("--x", "-x"),
];

pub fn short_name(name: &str) -> &str {
    SHORT_NAMES.binary_search_by_key(&name, |(long, _)| long).map_or(name, |at| SHORT_NAMES[at].1)
}

fn row(name: &str) -> Option<impl Iterator<Item = Option<Arity>>> {
    let at = ROWS.binary_search_by_key(&name, |(option, _)| option).ok()?;
    Some(ROWS[at].1.split('\t').map(|cell| match cell {
        "flag" => Some(Arity::Flag),
        "value" => Some(Arity::Value),
        "optional" => Some(Arity::Optional),
        _ => None,
    }))
}

pub fn is_in_some_release(name: &str) -> bool {
    row(name).is_some()
}

/// Running nvcc cannot tell an optional value from none.
pub fn is_optional_somewhere(name: &str) -> bool {
    row(name).is_some_and(|mut cells| cells.any(|cell| cell == Some(Arity::Optional)))
}

/// What the table says of an option in a release. The outer `None` means that only nvcc can tell.
pub fn tabled(name: &str, release: (u32, u32)) -> Option<Option<Arity>> {
    match RELEASES.iter().position(|tabled| *tabled == release) {
        Some(column) => Some(row(name).and_then(|mut cells| cells.nth(column)?)),
        None => row(name)?.reduce(|a, b| a.filter(|_| a == b))?.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_sorted_and_agree() {
        assert!(ROWS.is_sorted() && SHORT_NAMES.is_sorted());
        let header = include_str!("nvcc-options.tsv").lines().next().unwrap();
        assert!(header.split('\t').skip(1).eq(RELEASES.map(|(major, minor)| format!("{major}.{minor}"))));
        for (long, short) in SHORT_NAMES {
            assert!(row(long).unwrap().eq(row(short).unwrap()), "{long}");
        }
    }

    #[test]
    fn an_untabled_release_is_asked_unless_every_column_agrees() {
        assert_eq!(tabled("-ltoir", (12, 4)), Some(None));
        assert_eq!(tabled("-ltoir", (13, 2)), Some(Some(Arity::Flag)));
        assert_eq!(tabled("-ltoir", (12, 6)), None);
        assert_eq!(tabled("-MF", (14, 0)), Some(Some(Arity::Value)));
        assert_eq!(tabled("-brand-new", (14, 0)), None);
    }
}
