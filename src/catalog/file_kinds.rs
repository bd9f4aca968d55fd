//! Kinds of file, as compilers tell them by their names.

use bstr::ByteSlice;
use itertools::Itertools;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileKind {
    C,
    Cxx,
    Header,
    Cuda,
    CudaHeader,
    Hip,
    Ptx,
    /// A cubin or a fat binary.
    DeviceImage,
    Object,
    Archive,
    SharedLibrary,
}

const SUFFIXES: &[(FileKind, &[&str])] = &[
    (FileKind::C, &["c"]),
    (FileKind::Cxx, &["C", "c++", "cc", "cpp", "cxx"]),
    (FileKind::Header, &["h", "hpp"]),
    (FileKind::Cuda, &["cu"]),
    (FileKind::CudaHeader, &["cuh"]),
    (FileKind::Hip, &["hip"]),
    (FileKind::Ptx, &["ptx"]),
    (FileKind::DeviceImage, &["cubin", "fatbin"]),
    (FileKind::Object, &["lo", "o", "obj"]),
    (FileKind::Archive, &["a"]),
    (FileKind::SharedLibrary, &["so"]),
];

/// What a compiler compiles.
pub const SOURCES: &[FileKind] = &[FileKind::C, FileKind::Cxx, FileKind::Cuda, FileKind::Hip];
/// What it only hands to the linker.
pub const LINKED: &[FileKind] = &[FileKind::Object, FileKind::Archive, FileKind::SharedLibrary];

pub fn kind(path: impl AsRef<[u8]>) -> Option<FileKind> {
    let path = path.as_ref();
    if is_versioned_library(path) {
        return Some(FileKind::SharedLibrary);
    }
    let suffix = path.rsplit_once_str(".")?.1.to_str().ok()?;
    SUFFIXES.iter().find(|(_, suffixes)| suffixes.contains(&suffix)).map(|(kind, _)| *kind)
}

pub fn is_one_of(path: impl AsRef<[u8]>, kinds: &[FileKind]) -> bool {
    kind(path).is_some_and(|kind| kinds.contains(&kind))
}

/// Whether a path ends like `libx.so.1` or `libx.so.1.2`.
pub fn is_versioned_library(path: &[u8]) -> bool {
    let Some((_, version)) = path.rsplit_once_str(".so.") else {
        return false;
    };
    version.first().is_some_and(u8::is_ascii_digit) && version.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
}

/// How the names start under which a process finds its own open files.
const DESCRIPTORS: [&str; 3] = ["/dev/std", "/dev/fd/", "/proc/"];

/// Whether a path stands for a standard stream or another open file, which may be a pipe.
pub fn is_stream(path: impl AsRef<[u8]>) -> bool {
    let path = path.as_ref();
    path == b"-" || path == b"/dev/tty" || DESCRIPTORS.iter().any(|start| path.starts_with_str(start))
}

/// Whether a word is such a path, or has one in a list or after an option, as `-Wp,-include,/dev/stdin` does.
pub fn mentions_descriptor(word: impl AsRef<[u8]>) -> bool {
    let word = word.as_ref();
    let mut slashes = word.iter().positions(|byte| *byte == b'/');
    slashes.any(|at| DESCRIPTORS.iter().any(|start| word[at..].starts_with_str(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_name_counts() {
        let kinds = ["a.C", "a.c", "d.cu/a", "libx.so.1.2", "a.so.txt", "o"].map(kind);
        assert_eq!(kinds, [Some(FileKind::Cxx), Some(FileKind::C), None, Some(FileKind::SharedLibrary), None, None]);
    }

    #[test]
    fn a_file_in_shared_memory_is_no_stream() {
        assert_eq!(["-", "/dev/stdout", "/dev/null", "/dev/shm/a.o"].map(is_stream), [true, true, false, false]);
    }

    #[test]
    fn a_descriptor_is_found_anywhere_in_a_word() {
        let words = ["/dev/fd/3", "-Wp,-I/a,-include,/dev/stdin", "/dev/shm/a", "dev/stdin", "a/"];
        assert_eq!(words.map(mentions_descriptor), [true, true, false, false, false]);
    }
}
