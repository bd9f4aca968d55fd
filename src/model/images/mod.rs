//! Reads which GPU code a built file holds.

mod bundle;
mod fatbin;

use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ReadCache, ReadRef};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::version::Version;
use crate::model::arch::Target;
use crate::model::arch::amd::Gfx;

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

#[derive(Debug, Default)]
pub struct Found {
    pub cuda: Vec<Unit>,
    pub hip: Vec<Vec<Gfx>>,
    /// HIP bundles whose targets are hidden by compression.
    pub compressed_bundles: usize,
}

/// A stretch of a file. Only what is asked for is read, since a library can be gigabytes.
#[derive(Clone, Copy)]
struct Span<R> {
    data: R,
    start: u64,
    end: u64,
}

impl<'a, R: ReadRef<'a>> Span<R> {
    fn whole(data: R) -> Self {
        Self { data, start: 0, end: data.len().unwrap_or(0) }
    }

    fn part(self, offset: u64, size: u64) -> Option<Self> {
        let start = self.start.checked_add(offset)?;
        Some(Self { start, end: start.checked_add(size).filter(|end| *end <= self.end)?, ..self })
    }

    fn after(self, offset: u64) -> Option<Self> {
        self.part(offset, self.len().checked_sub(offset)?)
    }

    fn len(self) -> u64 {
        self.end - self.start
    }

    /// At most `limit` bytes from the start.
    fn head(self, limit: u64) -> &'a [u8] {
        self.data.read_bytes_at(self.start, self.len().min(limit)).unwrap_or_default()
    }
}

/// A little-endian number.
fn number(bytes: &[u8], at: usize, size: usize) -> Option<u64> {
    Some(bytes.get(at..at + size)?.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

fn damaged() -> Error {
    Error::new("it is cut short or damaged")
}

pub fn read(path: &Path) -> Result<Found> {
    let file = std::fs::File::open(path).context(format_args!("read {}", path.display()))?;
    let (data, mut found) = (ReadCache::new(file), Found::default());
    let read = match ArchiveFile::parse(&data) {
        Ok(archive) => archive.members().try_for_each(|member| {
            let member = member.map_err(|_| damaged())?;
            if member.is_thin() {
                let file = std::fs::File::open(path.with_file_name(crate::model::args::os(member.name())))
                    .context("read a member")?;
                return read_one(&ReadCache::new(file), &mut found).map(drop);
            }
            let (offset, size) = member.file_range();
            read_one(data.range(offset, size), &mut found).map(drop)
        }),
        Err(_) => read_one(&data, &mut found).and_then(|is_known| {
            is_known
                .then_some(())
                .ok_or_else(|| Error::new("it is not an object, library, executable, fatbin, cubin, PTX or HIP bundle"))
        }),
    };
    read.map(|()| found).map_err(|error| error.within(path.display()))
}

/// Returns whether the format is one that can hold GPU code.
pub fn read_one<'a, R: ReadRef<'a>>(data: R, found: &mut Found) -> Result<bool> {
    let whole = Span::whole(data);
    let head = whole.head(4096);
    if let Some(image) = fatbin::lone_image(head) {
        found.cuda.push(Unit { images: vec![image], is_relocatable: false });
    } else if head.starts_with(&fatbin::MAGIC) {
        found.cuda.extend(fatbin::units(whole, false).ok_or_else(damaged)?);
    } else if bundle::is_bundle(head) {
        bundle::read(whole, found).ok_or_else(damaged)?;
    } else if head.starts_with(b"\x7fELF") {
        read_elf(whole, found).ok_or_else(damaged)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn read_elf<'a, R: ReadRef<'a>>(whole: Span<R>, found: &mut Found) -> Option<()> {
    let file = object::File::parse(whole.data).ok()?;
    let (mut cuda, mut relocatable_hip) = (Vec::new(), Vec::new());
    for section in file.sections() {
        let Some((offset, size)) = section.file_range() else { continue };
        match section.name().unwrap_or_default() {
            name @ (".nv_fatbin" | "__nv_relfatbin") => {
                cuda.extend(fatbin::units(whole.part(offset, size)?, name != ".nv_fatbin")?)
            }
            ".hip_fatbin" => bundle::read(whole.part(offset, size)?, found)?,
            ".note" => {
                found.hip.extend(bundle::target_in(whole.part(offset, size)?.head(1 << 24)).map(|gfx| vec![gfx]))
            }
            name if name.starts_with(bundle::MAGIC) => relocatable_hip.extend(bundle::target_in(name.as_bytes())),
            _ => {}
        }
    }
    // A linked program keeps its relocatable code beside what the device link made of it.
    if file.kind() != ObjectKind::Relocatable && cuda.iter().any(|unit| !unit.is_relocatable) {
        cuda.retain(|unit| !unit.is_relocatable);
    }
    found.cuda.extend(cuda);
    found.hip.extend(Some(relocatable_hip).filter(|targets| !targets.is_empty()));
    Some(())
}
