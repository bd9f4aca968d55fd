//! NVIDIA's fat binaries. The layout is not published: this is that of nvcc 12.4 to 13.5.

use bstr::ByteSlice;

use super::span::{Span, number};
use super::unpack::{Allowance, Compression};
use super::{Image, Need, NeedCause, Reader, Stage, Unit, cuda_image};
use crate::model::arch::{Arch, Code, Target, Variant};

pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const ALIGNMENT: usize = 8;
const HEADER_SIZE: u64 = 16;
const IMAGE_HEADER_SIZE: u64 = 64;
const CUBIN_LIMIT: usize = 1 << 30;
const LZ4_FLAG: u64 = 0x2000;
const ZSTD_FLAG: u64 = 0x8000;
/// nvcc's manual says of `-compress-mode` that it needs the driver of this release. Older ones read only LZ4.
const FIRST_WITH_ZSTD: (u32, u32) = (12, 4);

/// An image, and where its code is.
struct Entry<'a> {
    image: Image,
    payload: Span<'a>,
    compression: Compression,
    unpacked_size: u64,
}

/// Reads the fat binaries that follow one another in a section. `None` if one is damaged.
/// `stage_at` is given a fat binary's offset in the section.
pub fn read(section: Span, stage_at: impl Fn(u64) -> Stage, reader: &mut Reader) -> Option<()> {
    let mut rest = section;
    while let Some(fatbin) = rest.skip_until(find_magic) {
        if fatbin.len() < HEADER_SIZE {
            break;
        }
        let header = fatbin.head(HEADER_SIZE);
        let body_start = number(&header, 6, 2)?.max(HEADER_SIZE);
        let body_size = number(&header, 8, 8)?;
        let entries = entries(fatbin.part(body_start, body_size)?)?;
        let stage = stage_at(section.len() - fatbin.len());
        // A device link for PTX alone writes only a header.
        if !entries.is_empty() || stage == Stage::DeviceLink {
            let unit = unit_of(entries, stage, reader);
            reader.found.cuda.push(unit);
        } else if body_size == 0 {
            reader.blank_fatbins += 1;
        }
        rest = fatbin.after(body_start + body_size)?;
    }
    Some(())
}

pub fn first_cubin(fatbin: Span) -> Option<Vec<u8>> {
    let header = fatbin.head(HEADER_SIZE);
    let body = fatbin.part(number(&header, 6, 2)?, number(&header, 8, 8)?)?;
    let cubin = entries(body)?.into_iter().find(|entry| entry.image.target.code == Code::Machine)?;
    cubin.start(CUBIN_LIMIT, &mut Allowance(u64::MAX))
}

fn find_magic(chunk: &[u8]) -> Option<usize> {
    chunk.find_iter(&MAGIC).find(|offset| offset % ALIGNMENT == 0)
}

/// The entries in the body of one fat binary, less those of unknown kinds.
fn entries(mut rest: Span) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    while rest.len() > 0 {
        let header = rest.part(0, IMAGE_HEADER_SIZE)?.head(IMAGE_HEADER_SIZE);
        let payload_start = number(&header, 4, 4)?.max(IMAGE_HEADER_SIZE);
        let payload = rest.part(payload_start, number(&header, 8, 8)?)?;
        rest = rest.after(payload_start + payload.len())?;
        entries.extend(described_by(&header, payload));
    }
    Some(entries)
}

fn described_by<'a>(header: &[u8], payload: Span<'a>) -> Option<Entry<'a>> {
    let kind = number(header, 0, 2)?;
    let minor_version = number(header, 24, 2)? as u32;
    let major_version = number(header, 26, 2)? as u32;
    let flags = number(header, 40, 8)?;
    let variant = match (flags >> 20) & 0b11 {
        0b00 => Variant::Plain,
        0b10 => Variant::Family,
        _ => Variant::Specific,
    };
    let arch = Arch { number: number(header, 28, 2)? as u16, variant };
    let (code, needs) = match kind {
        1 => (Code::Ptx, Some(cuda_image::need_of_ptx(major_version, minor_version))),
        2 => (Code::Machine, cuda_image::need_of_cubin(minor_version.into(), arch)),
        8 => (Code::Lto, None),
        // The major field has both numbers of the version, a byte each.
        0x80 => (Code::Ptx, Some(cuda_image::need_of_tile_ir(major_version >> 8, major_version & 0xff))),
        _ => return None,
    };
    let mut entry = Entry {
        image: Image { target: Target::new(code, arch), needs },
        payload,
        compression: Compression::None,
        unpacked_size: payload.len(),
    };
    if flags & (LZ4_FLAG | ZSTD_FLAG) != 0 {
        entry.compression = if flags & ZSTD_FLAG != 0 { Compression::Zstd } else { Compression::Lz4 };
        // Padding follows the compressed bytes.
        entry.payload = payload.part(0, number(header, 16, 4)?).unwrap_or(payload);
        entry.unpacked_size = number(header, 56, 8)?;
    }
    if entry.compression == Compression::Zstd {
        entry.image.also_needs(Need { driver: FIRST_WITH_ZSTD, cause: NeedCause::Compression });
    }
    Some(entry)
}

fn unit_of(entries: Vec<Entry>, stage: Stage, reader: &mut Reader) -> Unit {
    let is_empty = entries.iter().all(|entry| entry.is_empty(&mut reader.for_small_images));
    let first_cubin = entries.iter().find(|entry| entry.image.target.code == Code::Machine);
    let start = first_cubin.and_then(|entry| entry.start(cuda_image::TOOLKIT_NOTE_LIMIT, &mut reader.for_toolkits));
    let toolkit = start.as_deref().and_then(cuda_image::toolkit_of_cubin);
    let images: Vec<_> = entries.into_iter().map(|entry| entry.image).collect();
    let is_tile = images.iter().any(Image::is_tile_ir) || start.as_deref().is_some_and(cuda_image::is_tile_cubin);
    let mut unit = Unit { images, stage, is_empty, toolkit, is_tile, ..Unit::default() };
    unit.add_toolkits_need();
    unit
}

impl Entry<'_> {
    fn start(&self, limit: usize, allowance: &mut Allowance) -> Option<Vec<u8>> {
        allowance.unpack(self.payload, self.compression, self.unpacked_size.min(limit as u64) as usize)
    }

    /// What cannot be read counts as code.
    fn is_empty(&self, allowance: &mut Allowance) -> bool {
        let code = self.image.target.code;
        if code == Code::Lto || self.unpacked_size > cuda_image::EMPTY_LIMIT as u64 {
            return false;
        }
        self.start(cuda_image::EMPTY_LIMIT, allowance).is_some_and(|bytes| cuda_image::is_empty(code, &bytes))
    }
}
