//! C++ language standards, as `-std` names them.

/// Oldest first.
pub const YEARS: [u32; 8] = [98, 3, 11, 14, 17, 20, 23, 26];

/// What nvcc 12 and 13 compile when a command names no standard.
pub const DEFAULT: u32 = 17;

/// The names that standards had while they were drafts.
const DRAFTS: [(&str, u32); 6] = [("0x", 11), ("1y", 14), ("1z", 17), ("2a", 20), ("2b", 23), ("2c", 26)];

/// The year in a name such as `c++14` or `gnu++1z`. `None` for a C standard.
pub fn year(name: &str) -> Option<u32> {
    let (_, written) = name.split_once("++")?;
    match DRAFTS.iter().find(|(draft, _)| *draft == written) {
        Some((_, year)) => Some(*year),
        None => written.parse().ok().filter(|year| YEARS.contains(year)),
    }
}

pub fn is_older(year: u32, than: u32) -> bool {
    let rank = |year| YEARS.iter().position(|known| *known == year);
    rank(year) < rank(than)
}

/// `name` raised to `least`, with GNU's extensions if it had them. `None` if it is new enough, or is not C++.
pub fn raised(name: &str, least: u32) -> Option<String> {
    let (family, _) = name.split_once("++")?;
    if is_older(year(name)?, least) { Some(format!("{family}++{least}")) } else { None }
}

/// The same for a whole word of GCC's or clang's command line.
pub fn raised_flag(word: &[u8], least: u32) -> Option<String> {
    let word = str::from_utf8(word).ok()?;
    let name = word.strip_prefix("-std=").or_else(|| word.strip_prefix("--std="))?;
    Some(format!("-std={}", raised(name, least)?))
}

/// One `-std` holds for every source of a command, and a C++ standard is an error or a warning for a C file.
pub fn mixed_languages_notice(year: u32) -> String {
    format!("a command that compiles C too cannot be given C++{year}; compile its C++ files apart")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_older_cxx_standard_is_raised() {
        for (word, expected) in [
            ("-std=c++98", Some("-std=c++17")),
            ("-std=c++03", Some("-std=c++17")),
            ("--std=gnu++1y", Some("-std=gnu++17")),
            ("-std=c++1z", None),
            ("-std=c++20", None),
            ("-std=c11", None),
            ("-DA=c++11", None),
        ] {
            assert_eq!(raised_flag(word.as_bytes(), 17).as_deref(), expected, "{word}");
        }
    }
}
