//! Digests of files' content, which unlike their stamps are the same on every machine.

use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};

use camino::Utf8PathBuf;

use super::Machine;
use super::cache::stamp;
use crate::error::{Doing, Result};

/// Files that are not there are passed over.
pub fn digest(machine: &Machine, files: &[Utf8PathBuf]) -> Result<String> {
    let stamps: Vec<_> = files.iter().map(|file| (file, stamp(file))).filter(|(_, stamp)| stamp.is_some()).collect();
    machine.cache.remember("content", &stamps, |_| {
        let mut hasher = DefaultHasher::new();
        for (file, _) in &stamps {
            feed(&mut hasher, file.as_ref()).doing(format_args!("read {file}"))?;
        }
        Ok(format!("{:016x}", hasher.finish()))
    })
}

pub fn feed(hasher: &mut DefaultHasher, file: &std::path::Path) -> std::io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, std::fs::File::open(file)?);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        hasher.write(chunk);
        reader.consume(length);
    }
    Ok(())
}
