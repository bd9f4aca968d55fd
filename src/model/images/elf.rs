//! The sections in which an ELF object, library or program keeps GPU code.

use bstr::ByteSlice;
use object::elf::{ET_REL, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, FileKind};

use super::span::Span;
use super::{Found, bundle, fatbin};

pub const MAGIC: &[u8] = b"\x7fELF";
/// An AMD code object names its target in a note, after the description of every kernel.
const NOTE_LIMIT: u64 = 1 << 24;

/// `None` if the file is damaged.
pub fn read(file: Span, found: &mut Found) -> Option<()> {
    match FileKind::parse(file.head(16).as_slice()).ok()? {
        FileKind::Elf32 => read_sections::<FileHeader32<Endianness>>(file, found),
        _ => read_sections::<FileHeader64<Endianness>>(file, found),
    }
}

fn read_sections<Header: FileHeader<Endian = Endianness>>(file: Span, found: &mut Found) -> Option<()> {
    let headers = file.cached();
    let header = Header::parse(&headers).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.section_headers(endian, &headers).ok()?;
    if sections.is_empty() {
        return Some(());
    }
    let names_index = header.shstrndx(endian, &headers).ok()?;
    let names = sections.get(names_index as usize)?.data(endian, &headers).ok()?;

    let mut units = Vec::new();
    let mut relocatable_hip = Vec::new();
    // Sections do not overlap. Those of a damaged file may, and would make the same bytes be read again and again.
    let mut unread = file.len();
    for section in sections {
        let Some((offset, size)) = section.file_range(endian) else { continue };
        let mut contents = || {
            unread = unread.checked_sub(size)?;
            file.part(offset, size)
        };
        match name_at(names, section.sh_name(endian) as usize) {
            b".nv_fatbin" => units.extend(fatbin::units(contents()?, false)?),
            b"__nv_relfatbin" => units.extend(fatbin::units(contents()?, true)?),
            b".hip_fatbin" => bundle::read(contents()?, found)?,
            b".note" => {
                if let Some(target) = bundle::target_in(&contents()?.head(NOTE_LIMIT)) {
                    found.hip.push(vec![target]);
                }
            }
            // Under `-fgpu-rdc`, each target has a section that is named after it.
            name if name.starts_with(bundle::MAGIC) => relocatable_hip.extend(bundle::target_in(name)),
            _ => {}
        }
    }

    // A linked program keeps its relocatable code beside what the device link made of it.
    let is_linked = header.e_type(endian) != ET_REL;
    if is_linked && units.iter().any(|unit| !unit.is_relocatable) {
        units.retain(|unit| !unit.is_relocatable);
    }
    found.cuda.extend(units);
    if !relocatable_hip.is_empty() {
        found.hip.push(relocatable_hip.clone());
        found.relocatable_hip.push(relocatable_hip);
    }
    Some(())
}

/// The start of a name in a string table, long enough for each name that matters here.
fn name_at(table: &[u8], offset: usize) -> &[u8] {
    let rest = table.get(offset..).unwrap_or_default();
    let start = &rest[..rest.len().min(bundle::ID_LIMIT)];
    &start[..start.find_byte(0).unwrap_or(start.len())]
}
