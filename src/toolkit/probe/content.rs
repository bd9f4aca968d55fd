//! Digests of files' content, which unlike their stamps are the same on every machine.

use camino::Utf8PathBuf;

use super::cache::stamp;
use crate::base::digest;
use crate::base::error::Result;
use crate::toolkit::Machine;

/// One digest for all of `files`. Those that are not there are passed over.
pub fn digest(machine: &Machine, files: &[Utf8PathBuf]) -> Result<String> {
    let stamps: Vec<_> = files.iter().map(|file| (file, stamp(file))).filter(|(_, stamp)| stamp.is_some()).collect();
    machine.cache.remember("content", &stamps, |_| {
        let digests = stamps.iter().map(|(file, _)| digest::of_file(file)).collect::<Result<Vec<_>, _>>()?;
        Ok(digest::of(&digests))
    })
}
