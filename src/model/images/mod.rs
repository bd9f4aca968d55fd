//! Reads which GPU code a built file holds.

mod bundle;
mod elf;
mod fatbin;
mod span;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use object::read::archive::ArchiveFile;

use self::span::Span;
use crate::base::error::{Error, ErrorContext, Result};
use crate::base::version::Version;
use crate::model::arch::Target;
use crate::model::arch::amd::Gfx;
use crate::model::args::os;

/// Enough of a file to tell its format, and to get past the comments that start a PTX file.
const HEAD_SIZE: u64 = 4096;

/// The code for one target.
#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    pub target: Target,
    /// The oldest driver that can load it, by its CUDA version, where the file shows that.
    pub needs_driver: Option<Version>,
}

/// One source file's images. The driver picks one of them.
#[derive(Debug, Clone, Default)]
pub struct Unit {
    pub images: Vec<Image>,
    /// Whether it has yet to go through a device link.
    pub is_relocatable: bool,
}

/// The GPU code in a file.
#[derive(Debug, Default)]
pub struct Found {
    pub cuda: Vec<Unit>,
    /// The targets of each HIP source file.
    pub hip: Vec<Vec<Gfx>>,
    /// Those of `hip` that have yet to go through a device link.
    pub relocatable_hip: Vec<Vec<Gfx>>,
    /// HIP bundles whose targets are hidden by compression.
    pub compressed_bundles: usize,
}

/// Reads an object, library, executable, fatbin, cubin, PTX file or HIP bundle.
pub fn read(path: &Path) -> Result<Found> {
    let file = File::open(path).context(format_args!("read {}", path.display()))?;
    let mut found = Found::default();
    read_file(&file, path, &mut found).map_err(|error| error.within(path.display()))?;
    Ok(found)
}

fn read_file(file: &File, path: &Path, found: &mut Found) -> Result<()> {
    let whole = Span::of_file(file)?;
    let headers = whole.cached();
    let Ok(archive) = ArchiveFile::parse(&headers) else {
        if read_span(whole, found)? {
            return Ok(());
        }
        return Err(Error::invalid_input("it is not an object, library, executable, fatbin, cubin, PTX or HIP bundle"));
    };

    // A thin archive holds only the paths of its members, which start at the archive.
    let mut thin_members = BTreeSet::new();
    for member in archive.members() {
        let member = member.map_err(|error| damaged().caused_by(error))?;
        if !member.is_thin() {
            let (offset, size) = member.file_range();
            read_span(whole.part(offset, size).ok_or_else(damaged)?, found)?;
        } else if thin_members.insert(member.name()) {
            let file = File::open(path.with_file_name(os(member.name()))).context("read a member")?;
            read_span(Span::of_file(&file)?, found)?;
        }
    }
    Ok(())
}

/// Reads a file that is in memory and is no archive. Returns whether the format is one that can hold GPU code.
#[cfg_attr(not(fuzzing), allow(dead_code, reason = "only the fuzz targets have a file in memory"))]
pub fn read_one(bytes: &[u8], found: &mut Found) -> Result<bool> {
    read_span(Span::of_bytes(bytes), found)
}

fn read_span(whole: Span, found: &mut Found) -> Result<bool> {
    let head = whole.head(HEAD_SIZE);
    if let Some(image) = fatbin::lone_image(&head) {
        found.cuda.push(Unit { images: vec![image], is_relocatable: false });
    } else if head.starts_with(&fatbin::MAGIC) {
        found.cuda.extend(fatbin::units(whole, false).ok_or_else(damaged)?);
    } else if bundle::is_bundle(&head) {
        bundle::read(whole, found).ok_or_else(damaged)?;
    } else if head.starts_with(elf::MAGIC) {
        elf::read(whole, found).ok_or_else(damaged)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn damaged() -> Error {
    Error::invalid_input("it is cut short or damaged")
}
