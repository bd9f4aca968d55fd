//! clang's offload bundles, in which HIP keeps its code objects.

use bstr::ByteSlice;
use object::ReadRef;

use super::{Found, Span, number};
use crate::model::arch::amd::Gfx;

pub const MAGIC: &str = "__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";

pub fn is_bundle(head: &[u8]) -> bool {
    head.starts_with(MAGIC.as_bytes()) || head.starts_with(COMPRESSED)
}

/// The target in an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
pub fn target_in(text: &[u8]) -> Option<Gfx> {
    let rest = text.split_once_str("-amd-amdhsa-")?.1.trim_start_with(|c| c == '-');
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b":+-".contains(byte)).count();
    Gfx::parse(rest[..length].to_str().ok()?).ok()
}

/// The bundles that follow one another in a section, with padding between them.
pub fn read<'a, R: ReadRef<'a>>(mut rest: Span<R>, found: &mut Found) -> Option<()> {
    loop {
        let padding = rest.head(1 << 16);
        let Some(at) = padding.find_not_byteset([0]) else { return Some(()) };
        rest = rest.after(at as u64)?;
        if rest.head(4) == COMPRESSED {
            found.compressed_bundles += 1;
            return Some(());
        }
        let header = rest.head(32).strip_prefix(MAGIC.as_bytes())?;
        let (mut entry, mut end, mut targets) = (rest.after(32)?, 32, Vec::new());
        for _ in 0..number(header, 0, 8)? {
            let [offset, size, id_length] = [0, 8, 16].map(|at| number(entry.head(24), at, 8));
            targets.extend(target_in(entry.part(24, id_length?)?.head(256)));
            entry = entry.after(24 + id_length?)?;
            end = end.max(offset?.checked_add(size?)?);
        }
        found.hip.push(targets);
        rest = rest.after(end)?;
    }
}
