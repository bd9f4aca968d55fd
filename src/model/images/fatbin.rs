//! NVIDIA's fat binaries, cubins and PTX. The layouts are not published: these are those of nvcc 12.4 to 13.5.

use bstr::ByteSlice;

use super::span::{Span, number};
use super::{Image, Unit, elf};
use crate::base::version::Version;
use crate::model::arch::{Arch, Code, Target, Variant};

pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const ALIGNMENT: usize = 8;
const HEADER_SIZE: u64 = 16;
const IMAGE_HEADER_SIZE: u64 = 48;
/// The ELF machine number of a cubin.
const EM_CUDA: u64 = 190;
/// The cubin format that CUDA 13 writes for every GPU, and CUDA 12 only for Blackwell.
const NEW_CUBIN_FORMAT: u64 = 8;
/// A device link with nothing to link gives a cubin smaller than this.
const EMPTY_CUBIN_LIMIT: u64 = 8192;

/// The fat binaries that follow one another in a section, less those with no code. `None` if one is damaged.
pub fn units(mut rest: Span, is_relocatable: bool) -> Option<Vec<Unit>> {
    let mut units = Vec::new();
    while let Some(fatbin) = rest.skip_until(find_magic) {
        if fatbin.len() < HEADER_SIZE {
            break;
        }
        let header = fatbin.head(HEADER_SIZE);
        let body_start = number(&header, 6, 2)?.max(HEADER_SIZE);
        let body_size = number(&header, 8, 8)?;
        let images = images(fatbin.part(body_start, body_size)?)?;
        if !images.is_empty() {
            units.push(Unit { images, is_relocatable });
        }
        rest = fatbin.after(body_start + body_size)?;
    }
    Some(units)
}

fn find_magic(chunk: &[u8]) -> Option<usize> {
    chunk.find_iter(&MAGIC).find(|offset| offset % ALIGNMENT == 0)
}

/// The images in the body of one fat binary, or none if they are all empty.
fn images(mut rest: Span) -> Option<Vec<Image>> {
    let mut images = Vec::new();
    let mut has_code = false;
    while rest.len() > 0 {
        let header = rest.part(0, IMAGE_HEADER_SIZE)?.head(IMAGE_HEADER_SIZE);
        let payload_start = number(&header, 4, 4)?.max(IMAGE_HEADER_SIZE);
        let payload = rest.part(payload_start, number(&header, 8, 8)?)?;
        rest = rest.after(payload_start + payload.len())?;
        if let Some(image) = described_by(&header) {
            has_code = has_code || !is_empty_cubin(payload);
            images.push(image);
        }
    }
    Some(if has_code { images } else { Vec::new() })
}

/// The image that a header describes, if it is of a known kind.
fn described_by(header: &[u8]) -> Option<Image> {
    let kind = number(header, 0, 2)?;
    let minor_version = number(header, 24, 2)?;
    let major_version = number(header, 26, 2)?;
    let flags = number(header, 40, 8)?;
    let variant = match (flags >> 20) & 0b11 {
        0b00 => Variant::Plain,
        0b10 => Variant::Family,
        _ => Variant::Specific,
    };
    let arch = Arch { number: number(header, 28, 2)? as u16, variant };
    let (code, needs_driver) = match kind {
        1 => (Code::Ptx, driver_for_ptx(major_version, minor_version)),
        2 => (Code::Machine, driver_for_cubin(minor_version, arch)),
        8 => (Code::Lto, None),
        _ => return None,
    };
    Some(Image { target: Target::new(code, arch), needs_driver })
}

/// Each kernel has a section named `.text.KERNEL`.
fn is_empty_cubin(payload: Span) -> bool {
    if payload.len() > EMPTY_CUBIN_LIMIT {
        return false;
    }
    let bytes = payload.head(EMPTY_CUBIN_LIMIT);
    bytes.starts_with(elf::MAGIC) && !bytes.contains_str(".text.")
}

/// A cubin or a PTX file, from its first bytes.
pub fn lone_image(head: &[u8]) -> Option<Image> {
    if head.starts_with(elf::MAGIC) { lone_cubin(head) } else { lone_ptx(head) }
}

fn lone_cubin(elf_header: &[u8]) -> Option<Image> {
    if number(elf_header, 18, 2)? != EM_CUDA {
        return None;
    }
    let format = number(elf_header, 8, 1)?;
    let flags = number(elf_header, 48, 4)?;
    let arch = if format >= NEW_CUBIN_FORMAT {
        Arch::plain(((flags >> 8) & 0xff) as u16)
    } else {
        let variant = if flags & 0x800 != 0 { Variant::Specific } else { Variant::Plain };
        Arch { number: (flags & 0xff) as u16, variant }
    };
    Some(Image { target: Target::machine(arch), needs_driver: driver_for_cubin(format, arch) })
}

fn lone_ptx(head: &[u8]) -> Option<Image> {
    if head.contains(&0) {
        return None;
    }
    let text = head.to_str_lossy();
    let (major, minor) = Version::after(".version ", &text)?.release();
    let (_, after_directive) = text.split_once(".target ")?;
    let (_, arch) = Code::split(after_directive.split([',', ' ', '\r', '\n']).next()?)?;
    Some(Image { target: Target::ptx(arch), needs_driver: driver_for_ptx(major.into(), minor.into()) })
}

/// PTX 8.4 came with CUDA 12.4, and 9.2 with 13.2. CUDA 12.6 kept 8.5, so 8.6 to 8.8 are one behind.
fn driver_for_ptx(major: u64, minor: u64) -> Option<Version> {
    let cuda_minor = if major == 8 && minor >= 6 { minor + 1 } else { minor };
    format!("{}.{cuda_minor}", major + 4).parse().ok()
}

/// The new format on a GPU older than Blackwell shows that CUDA 13 wrote the cubin.
fn driver_for_cubin(format: u64, arch: Arch) -> Option<Version> {
    if format >= NEW_CUBIN_FORMAT && arch.number < 100 { "13.0".parse().ok() } else { None }
}
