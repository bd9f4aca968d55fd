//! `XLA_FLAGS`, and the directory in it where XLA looks for libdevice.

use camino::Utf8Path;

const DATA_DIR: &str = "--xla_gpu_cuda_data_dir=";

pub fn holds_libdevice(dir: &Utf8Path) -> bool {
    dir.join("nvvm/libdevice/libdevice.10.bc").exists()
}

/// The flags as they were typed. XLA lets a value be quoted.
fn split(flags: &str) -> Vec<&str> {
    let mut quote = None;
    let ends_flag = |c: char| {
        quote = match quote {
            None => Some(c).filter(|c| "'\"".contains(*c)),
            open => open.filter(|open| *open != c),
        };
        quote.is_none() && c.is_whitespace()
    };
    flags.split(ends_flag).filter(|flag| !flag.is_empty()).collect()
}

pub fn data_dir(flags: &str) -> Option<&Utf8Path> {
    split(flags)
        .into_iter()
        .rev()
        .find_map(|flag| flag.strip_prefix(DATA_DIR))
        .map(|dir| Utf8Path::new(dir.trim_matches(['"', '\''])))
}

/// The same flags, with `dir` as the data directory.
pub fn with_data_dir(flags: &str, dir: &Utf8Path) -> String {
    let is_plain = dir.as_str().bytes().all(crate::base::text::is_shell_safe);
    let value = if is_plain {
        dir.to_string()
    } else {
        format!("\"{}\"", dir.as_str().replace('\\', "\\\\").replace('"', "\\\""))
    };
    let others = split(flags).into_iter().filter(|flag| !flag.starts_with(DATA_DIR)).map(String::from);
    crate::base::text::join(others.chain([format!("{DATA_DIR}{value}")]), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_flags_keep_their_spelling() {
        let flags = with_data_dir("--a='x  y' --xla_gpu_cuda_data_dir=\"/old one\"\n--b", "/new one".into());
        assert_eq!(flags, "--a='x  y' --b --xla_gpu_cuda_data_dir=\"/new one\"");
        assert_eq!(data_dir(&flags).unwrap(), "/new one");
    }
}
