//! NVIDIA's fat binaries, cubins and PTX. The layouts are as observed in nvcc 12.4 to 13.5's output.

use bstr::ByteSlice;
use object::ReadRef;

use super::{Image, Span, Unit, number};
use crate::base::version::Version;
use crate::model::arch::{Arch, Code, Target, Variant};

pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const EM_CUDA: u64 = 190;
/// A device link with nothing to link gives a cubin smaller than this.
const EMPTY_CUBIN_LIMIT: u64 = 8192;

/// The fat binaries that follow one another in a section, less those with no code.
pub fn units<'a, R: ReadRef<'a>>(mut rest: Span<R>, is_relocatable: bool) -> Option<Vec<Unit>> {
    let mut units = Vec::new();
    while rest.len() >= 16 {
        let header = rest.head(16);
        if !header.starts_with(&MAGIC) {
            rest = rest.after(8)?;
            continue;
        }
        let (start, size) = (number(header, 6, 2)?.max(16), number(header, 8, 8)?);
        let images = images(rest.part(start, size)?)?;
        units.extend((!images.is_empty()).then_some(Unit { images, is_relocatable }));
        rest = rest.after(start + size)?;
    }
    Some(units)
}

fn images<'a, R: ReadRef<'a>>(mut rest: Span<R>) -> Option<Vec<Image>> {
    let (mut images, mut has_code) = (Vec::new(), false);
    while rest.len() > 0 {
        let header = rest.head(48);
        let (start, size, version, flags) =
            (number(header, 4, 4)?.max(48), number(header, 8, 8)?, number(header, 24, 4)?, number(header, 40, 8)?);
        let payload = rest.part(start, size)?;
        rest = rest.after(start + size)?;
        let variant =
            [Variant::Plain, Variant::Specific, Variant::Family, Variant::Specific][(flags >> 20 & 3) as usize];
        let arch = Arch { number: number(header, 28, 2)? as u16, variant };
        let (code, needs_driver) = match number(header, 0, 2)? {
            1 => (Code::Ptx, driver_for_ptx(version >> 16, version & 0xffff)),
            2 => (Code::Machine, driver_for_cubin(version & 0xffff, arch)),
            8 => (Code::Lto, None),
            _ => continue,
        };
        has_code |= size > EMPTY_CUBIN_LIMIT
            || !payload.head(4).starts_with(b"\x7fELF")
            || payload.head(size).contains_str(".text.");
        images.push(Image { target: Target { arch, code, source: arch }, needs_driver });
    }
    Some(if has_code { images } else { Vec::new() })
}

/// A cubin or a PTX file, from its first bytes.
pub fn lone_image(head: &[u8]) -> Option<Image> {
    if head.starts_with(b"\x7fELF") {
        let (abi, flags) = (number(head, 8, 1)?, number(head, 48, 4).filter(|_| number(head, 18, 2) == Some(EM_CUDA))?);
        let is_specific = abi < 8 && flags & 0x800 != 0;
        let arch = Arch {
            number: (if abi < 8 { flags } else { flags >> 8 } & 0xff) as u16,
            variant: if is_specific { Variant::Specific } else { Variant::Plain },
        };
        return Some(Image { target: Target::machine(arch), needs_driver: driver_for_cubin(abi, arch) });
    }
    let text = Some(head.to_str_lossy()).filter(|_| !head.contains(&0))?;
    let (major, minor) = Version::after(".version ", &text)?.release();
    let (_, arch) = Code::split(text.split_once(".target ")?.1.split([',', ' ', '\r', '\n']).next()?)?;
    Some(Image { target: Target::ptx(arch), needs_driver: driver_for_ptx(major.into(), minor.into()) })
}

/// PTX 8.4 came with CUDA 12.4, and 9.2 with 13.2. CUDA 12.6 kept 8.5, so 8.6 to 8.8 are one behind.
fn driver_for_ptx(major: u64, minor: u64) -> Option<Version> {
    format!("{}.{}", major + 4, if major == 8 && minor >= 6 { minor + 1 } else { minor }).parse().ok()
}

/// CUDA 12 wrote the eighth cubin format only for Blackwell.
fn driver_for_cubin(format: u64, arch: Arch) -> Option<Version> {
    (format >= 8 && arch.number < 100).then(|| "13.0".parse().ok())?
}
