//! nvcc's options: their spellings, their properties, and whether each takes a value in each release.
//!
//! They are in `nvcc-options.tsv`, a row each. `tests/nvcc_options.py` adds the column of a new release.

use std::sync::LazyLock;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::table::Table;

const TEXT: &str = include_str!("nvcc-options.tsv");
static TABLE: Table = Table::new(TEXT);

/// Makes nvcc name its temporary files after the output, and not after its process id.
pub const FIXED_TEMPORARIES: &str = "--objdir-as-tempdir";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Arity {
    /// Takes no value.
    Flag,
    /// Takes the next word, even if that starts with a dash.
    Value,
    /// Takes the next word unless that starts with a dash.
    Optional,
}

#[derive(Clone, Copy)]
pub enum Property {
    /// It shows nvcc's steps, keeps their files, uses threads, or does work that a dry run does not list.
    NeedsDriver,
    /// It chooses an output, leaves files behind, or keeps nvcc from doing its work.
    AboutOutput,
    /// nvcc hands its value to a tool of a compile, other than the host compiler.
    ForwardsToTool,
    /// A later nvcc took it over from GCC, with the same meaning.
    SharedWithGcc,
}

impl Property {
    fn in_table(self) -> &'static str {
        match self {
            Self::NeedsDriver => "driver",
            Self::AboutOutput => "output",
            Self::ForwardsToTool => "forwards",
            Self::SharedWithGcc => "gcc",
        }
    }
}

struct Row {
    /// With spaces between them. The first is the short one.
    spellings: &'static str,
    properties: &'static str,
    arities: &'static str,
}

fn row(spelling: &str) -> Option<Row> {
    let (spellings, properties, arities) = TABLE.row(spelling)?.splitn(3, '\t').collect_tuple()?;
    Some(Row { spellings, properties, arities })
}

/// An option's arity in each tabled release, with `None` where the release lacks it.
fn arities(spelling: &str) -> Option<impl Iterator<Item = Option<Arity>>> {
    Some(row(spelling)?.arities.split('\t').map(|cell| match cell {
        "flag" => Some(Arity::Flag),
        "value" => Some(Arity::Value),
        "optional" => Some(Arity::Optional),
        _ => None,
    }))
}

/// The releases that head the columns, oldest first.
static RELEASES: LazyLock<Vec<(u32, u32)>> = LazyLock::new(|| {
    let headings = TEXT.lines().take(1).flat_map(|line| line.split('\t'));
    headings.filter_map(|heading| heading.split('.').filter_map(|number| number.parse().ok()).collect_tuple()).collect()
});

pub fn newest_release() -> (u32, u32) {
    *RELEASES.last().expect("the table has a release")
}

/// The spelling by which the rest of gpushim knows an option.
pub fn short_name(spelling: &str) -> &str {
    row(spelling).and_then(|row| row.spellings.split(' ').next()).unwrap_or(spelling)
}

pub fn has(spelling: &str, property: Property) -> bool {
    row(spelling).is_some_and(|row| row.properties.split(' ').contains(&property.in_table()))
}

pub fn is_in_some_release(spelling: &str) -> bool {
    row(spelling).is_some()
}

/// Whether any tabled release takes an optional value. Running nvcc cannot tell such an option from a flag.
pub fn is_optional_somewhere(spelling: &str) -> bool {
    arities(spelling).is_some_and(|mut cells| cells.contains(&Some(Arity::Optional)))
}

/// An option's arity, if every tabled release has the option and gives it the same one.
pub fn in_every_release(spelling: &str) -> Option<Arity> {
    arities(spelling)?.all_equal_value().ok()?
}

/// What the table says of an option in a release.
///
/// `Some(None)` means that the release has no such option, and `None` that only nvcc itself can tell.
pub fn tabled(spelling: &str, release: (u32, u32)) -> Option<Option<Arity>> {
    let Some(column) = RELEASES.iter().position(|tabled| *tabled == release) else {
        return in_every_release(spelling).map(Some);
    };
    Some(arities(spelling).and_then(|mut cells| cells.nth(column)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_one_row_with_a_cell_for_each_release() {
        assert!(RELEASES.is_sorted());
        let cells = || TEXT.lines().skip(1).filter_map(|line| line.split('\t').next());
        assert!(cells().flat_map(|cell| cell.split(' ')).all_unique());
        for cell in cells() {
            for spelling in cell.split(' ') {
                assert_eq!(row(spelling).unwrap().spellings, cell);
                assert_eq!(arities(spelling).unwrap().count(), RELEASES.len(), "{spelling}");
            }
        }
    }

    #[test]
    fn spellings_share_a_name_and_properties() {
        assert_eq!(["--dependency-output", "-MF", "-unknown"].map(short_name), ["-MF", "-MF", "-unknown"]);
        assert_eq!(["--keep", "-keep", "-O"].map(|it| has(it, Property::NeedsDriver)), [true, true, false]);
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
