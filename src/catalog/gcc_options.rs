//! The options of GCC and clang that gpushim has to know, with their properties.
//!
//! They are in `gcc-options.tsv`, a row each. A name that ends in `*` stands for every option that starts so.

use std::sync::{LazyLock, OnceLock};

use super::nvcc_options;

const TABLE: &str = include_str!("gcc-options.tsv");

#[derive(Clone, Copy)]
pub enum Property {
    /// Its value is the next word.
    TakesValue,
    /// It defines a macro or says where headers are, and means the same with its value attached.
    ForPreprocessor,
    /// Builds hand it to nvcc, meaning it for the host compiler. That goes for every option with a value, too.
    ForHost,
    /// The compiler writes another file beside the object, and may do so before it has read all of its source.
    WritesSideFile,
    /// The object's name goes into the program, or into a file that is written with it.
    NamesObject,
    /// clang's driver does work for it that `-###` does not list.
    NeedsDriver,
    /// Under it GCC's assembly has no line numbers, nothing else is written, and assembling apart gives the same object.
    /// The table has `-fNAME` for `-fno-NAME` too.
    Splits,
    /// An exception to a wider row that `Splits`. It stays last, for `COUNT`.
    NeedsWhole,
}

impl Property {
    const COUNT: usize = Self::NeedsWhole as usize + 1;

    fn in_table(self) -> &'static str {
        match self {
            Self::TakesValue => "value",
            Self::ForPreprocessor => "preprocessor",
            Self::ForHost => "host",
            Self::WritesSideFile => "side-file",
            Self::NamesObject => "names-object",
            Self::NeedsDriver => "driver",
            Self::Splits => "splits",
            Self::NeedsWhole => "whole",
        }
    }

    /// The options that have it, as the table writes them.
    pub fn options(self) -> impl Iterator<Item = &'static str> {
        // Each list is picked out once, since a long command asks about hundreds of words.
        static LISTS: [OnceLock<Vec<&str>>; Property::COUNT] = [const { OnceLock::new() }; Property::COUNT];
        let rows = ROWS.iter().filter(|(_, properties)| properties.contains(self.in_table()));
        LISTS[self as usize].get_or_init(|| rows.map(|(name, _)| *name).collect()).iter().copied()
    }
}

static ROWS: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| TABLE.lines().skip(1).filter_map(|line| line.split_once('\t')).collect());

pub fn has(word: impl AsRef<[u8]>, property: Property) -> bool {
    let word = word.as_ref();
    property.options().any(|name| match name.as_bytes() {
        [start @ .., b'*'] => word.starts_with(start),
        name => word == name,
    })
}

/// Whether GCC or clang takes the next word for this one's value.
pub fn takes_next_word(word: &str) -> bool {
    // `-Xclang`, `-Xarch_host` and the like hand the next word to one tool or pass. `-Xclang=WORD` has its own.
    let forwards = word.starts_with("-X") && word != "-X" && !word.contains('=');
    forwards || word.starts_with("-Xopenmp-target=") || has(word, Property::TakesValue)
}

/// Whether a word that this nvcc rejects was meant for the host compiler.
pub fn is_host_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    // An option of another nvcc release has to fail here. GCC would accept some of them with a meaning of its own,
    // and a build that probes for the option would be told that nvcc has it.
    if nvcc_options::is_in_some_release(name) {
        return nvcc_options::has(name, nvcc_options::Property::SharedWithGcc);
    }
    // nvcc puts its own `-m64` after the host flags, so these would be accepted and have no effect.
    let is_overruled = ["-m16", "-m32", "-mx32"].contains(&word);
    !is_overruled && (has(word, Property::ForHost) || has(word, Property::TakesValue))
}
