//! Reads a source as `-E -dD` prints it, for the two things that decide whether a mend is safe.

use std::collections::HashMap;
use std::io::{self, BufRead};

use bstr::ByteSlice;

/// Macros that configure a library when they are defined before its first header: how their names start, and a part
/// of that header's path. Every header that is not the project's counts for the C and C++ libraries.
const CONFIGURATION: [(&str, &str); 18] = [
    ("CCCL_", "/cuda/std/"),
    ("CUB_", "/cub/"),
    ("CUDA_API_PER_THREAD_DEFAULT_STREAM", "/include/cuda.h"),
    ("CUDA_API_PER_THREAD_DEFAULT_STREAM", "/cuda_runtime_api.h"),
    ("NDEBUG", "/assert.h"),
    ("THRUST_", "/thrust/"),
    ("_BSD_SOURCE", "/"),
    ("_DEFAULT_SOURCE", "/"),
    ("_FILE_OFFSET_BITS", "/"),
    ("_FORTIFY_SOURCE", "/"),
    ("_GLIBCXX_", "/"),
    ("_GNU_SOURCE", "/"),
    ("_LIBCPP_", "/"),
    ("_POSIX_C_SOURCE", "/"),
    ("_TIME_BITS", "/"),
    ("_XOPEN_SOURCE", "/"),
    ("__CUDA_NO_BFLOAT16", "/cuda_bf16"),
    ("__CUDA_NO_HALF", "/cuda_fp16"),
];

#[derive(Debug, Default, PartialEq)]
pub struct ProjectText {
    /// A digest of the project's own tokens. If it differs between two standards, a struct's layout may too.
    pub digest: String,
    /// Whether any file of the project's was read.
    pub has_source: bool,
    /// The `#define` and `#undef` lines that a header must see if it is put before the source.
    pub configuration: Vec<String>,
    /// Whether a macro configures one header and comes too late for another, so that no such list is right for both.
    pub is_configured_midway: bool,
}

/// `is_projects` is asked once a file, with its name and whether the compiler takes it for a system header.
pub fn read(preprocessed: impl BufRead, mut is_projects: impl FnMut(&str, bool) -> bool) -> io::Result<ProjectText> {
    let mut owners = HashMap::new();
    let mut is_configured = [false; CONFIGURATION.len()];
    let mut in_project = false;
    let mut hasher = blake3::Hasher::new();
    let mut configuration = Vec::new();
    let mut is_configured_midway = false;

    for line in preprocessed.split(b'\n') {
        let line = line?;
        if let Some((file, is_system)) = line_marker(&line) {
            // `<built-in>` and `<command-line>` hold the compiler's own macros, and GCC reads one header unasked.
            let is_builtin = (file.starts_with('<') && file != "<stdin>") || file.ends_with("/stdc-predef.h");
            in_project = !is_builtin && *owners.entry(file.clone()).or_insert_with(|| is_projects(&file, is_system));
            if is_builtin {
                // What the command itself includes, such as nvcc's `cuda_runtime.h`, also comes before a mend.
                is_configured.fill(false);
            } else if !in_project {
                for (done, (_, header)) in is_configured.iter_mut().zip(CONFIGURATION) {
                    *done |= file.contains(header);
                }
            }
        } else if !in_project {
            continue;
        } else if let Some(name) = line.strip_prefix(b"#define ").or_else(|| line.strip_prefix(b"#undef ")) {
            let headers = CONFIGURATION.iter().zip(is_configured).filter(|((start, _), _)| name.starts_with_str(start));
            let were_read: Vec<bool> = headers.map(|(_, was_read)| was_read).collect();
            if were_read.contains(&false) {
                is_configured_midway |= were_read.contains(&true);
                configuration.push(line.to_str_lossy().trim_end().to_owned());
            }
        } else {
            for token in line.fields() {
                hasher.update(token);
            }
        }
    }
    let has_source = owners.into_values().any(|is_projects| is_projects);
    Ok(ProjectText { digest: hasher.finalize().to_string(), has_source, configuration, is_configured_midway })
}

/// Reads `# 12 "a.h" 1 3`, where the flag 3 marks a system header.
fn line_marker(line: &[u8]) -> Option<(String, bool)> {
    let (number, rest) = line.strip_prefix(b"# ")?.split_once_str(" \"")?;
    let (file, flags) = rest.rsplit_once_str("\"")?;
    if !number.iter().all(u8::is_ascii_digit) {
        return None;
    }
    Some((file.to_str_lossy().into_owned(), flags.contains(&b'3')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(preprocessed: &str) -> ProjectText {
        read(preprocessed.as_bytes(), |_, is_system| !is_system).unwrap()
    }

    #[test]
    fn only_the_projects_tokens_count() {
        let with = |system: &str, own: &str| text(&format!("# 1 \"/s.h\" 1 3\n{system}\n# 2 \"a.cu\" 2\n{own}\n"));
        assert_eq!(with("int a;", "int  b;\n\n#define UNUSED 1"), with("long a;", "int b;"));
        assert_ne!(with("", "int b;"), with("", "long b;"));
    }

    #[test]
    fn a_macro_configures_a_library_only_before_its_first_header() {
        let preprocessed = "# 1 \"a.cpp\"\n#define _FILE_OFFSET_BITS 64\n#define MINE 1\n# 1 \"/usr/stdio.h\" 1 3\n\
                            # 4 \"a.cpp\" 2\n#define _GLIBCXX_DEBUG \n#define CUB_STDERR \n";
        assert_eq!(text(preprocessed).configuration, ["#define _FILE_OFFSET_BITS 64", "#define CUB_STDERR"]);
    }

    #[test]
    fn a_macro_between_the_drivers_header_and_the_runtimes_fits_no_early_header() {
        let after = |header: &str| {
            text(&format!("# 1 \"{header}\" 1 3\n# 2 \"a.cpp\" 2\n#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n"))
        };
        assert!(after("/cuda/include/cuda.h").is_configured_midway);
        assert!(!after("/envs/cuda13/x.h").is_configured_midway);
        assert_eq!(after("/envs/cuda13/x.h").configuration.len(), 1);
    }
}
