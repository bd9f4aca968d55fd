//! Which options nvcc has, and whether each takes a value.

use std::sync::LazyLock;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Arity {
    /// Takes no value.
    Flag,
    /// Takes the next word, even if that starts with a dash.
    Value,
    /// Takes the next word unless that starts with a dash.
    Optional,
}

/// Makes nvcc name its temporary files after the output, and not after its process id.
pub const FIXED_TEMPORARIES: &str = "--objdir-as-tempdir";

/// The releases that head the columns of `nvcc-options.tsv`.
const RELEASES: [(u32, u32); 4] = [(12, 4), (12, 9), (13, 2), (13, 5)];

/// Each option with the rest of its row, sorted by name.
static ROWS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    include_str!("nvcc-options.tsv").lines().skip(1).filter_map(|line| line.split_once('\t')).collect()
});

/// The long and the short spelling of each option that gpushim looks at, sorted.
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
    ("--forward-unknown-to-host-linker", "-forward-unknown-to-host-linker"),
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
    ("--shared", "-shared"),
    ("--std", "-std"),
    ("--stdlib", "-stdlib"),
    ("--system-include", "-isystem"),
    ("--target-directory", "-target-dir"),
    ("--threads", "-t"),
    ("--verbose", "-v"),
    ("--version", "-V"),
    ("--x", "-x"),
];

/// The spelling by which the rest of gpushim knows an option.
pub fn short_name(name: &str) -> &str {
    match SHORT_NAMES.binary_search_by_key(&name, |(long, _)| long) {
        Ok(at) => SHORT_NAMES[at].1,
        Err(_) => name,
    }
}

/// An option's arity in each of `RELEASES`, with `None` where the release lacks it.
fn row(name: &str) -> Option<impl Iterator<Item = Option<Arity>>> {
    let at = ROWS.binary_search_by_key(&name, |(option, _)| option).ok()?;
    let (_, cells) = ROWS[at];
    Some(cells.split('\t').map(arity_of_cell))
}

fn arity_of_cell(cell: &str) -> Option<Arity> {
    match cell {
        "flag" => Some(Arity::Flag),
        "value" => Some(Arity::Value),
        "optional" => Some(Arity::Optional),
        _ => None,
    }
}

pub fn is_in_some_release(name: &str) -> bool {
    row(name).is_some()
}

/// Whether any tabled release takes an optional value. Running nvcc cannot tell such an option from a flag.
pub fn is_optional_somewhere(name: &str) -> bool {
    row(name).is_some_and(|mut cells| cells.any(|cell| cell == Some(Arity::Optional)))
}

/// An option's arity, if every tabled release has the option and gives it the same one.
pub fn in_every_release(name: &str) -> Option<Arity> {
    row(name)?.all_equal_value().ok()?
}

/// What the table says of an option in a release.
///
/// `Some(None)` means that the release has no such option, and `None` that only nvcc itself can tell.
pub fn tabled(name: &str, release: (u32, u32)) -> Option<Option<Arity>> {
    let Some(column) = RELEASES.iter().position(|tabled| *tabled == release) else {
        let arity = in_every_release(name)?;
        return Some(Some(arity));
    };
    let Some(mut cells) = row(name) else {
        return Some(None);
    };
    cells.nth(column)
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
