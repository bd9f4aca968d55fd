//! The process that started this one, which shows whether a compiler cache is calling.

use std::ffi::OsString;
use std::os::unix::process::parent_id;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use crate::base::files;
use crate::model::args::os;
use crate::toolkit::discover::programs::CompilerCache;

fn proc_file(name: &str) -> Utf8PathBuf {
    Utf8Path::new("/proc").join(parent_id().to_string()).join(name)
}

/// The parent's executable, if the parent is this cache.
pub fn executable_if(cache: CompilerCache) -> Option<Utf8PathBuf> {
    let executable = proc_file("exe").read_link_utf8().ok()?;
    if CompilerCache::named(files::name(&executable)) != Some(cache) {
        return None;
    }
    Some(executable)
}

pub fn is(cache: CompilerCache) -> bool {
    executable_if(cache).is_some()
}

/// The parent's command line, or nothing if it cannot be read.
pub fn command_line() -> Vec<OsString> {
    let words = std::fs::read(proc_file("cmdline")).unwrap_or_default();
    words.split_str("\0").map(os).collect()
}
