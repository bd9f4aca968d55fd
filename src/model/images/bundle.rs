//! clang's offload bundles, in which HIP keeps its code objects.
//!
//! A bundle is the magic text and a count, then for each entry its offset, its size, the length of its id and the id.
//! The numbers have eight bytes each.

use bstr::ByteSlice;

use super::Found;
use super::span::{Span, number};
use crate::model::arch::amd::Gfx;

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 24;
/// Longer than any id that names a target.
pub const ID_LIMIT: usize = 256;

pub fn is_bundle(head: &[u8]) -> bool {
    head.starts_with(MAGIC) || head.starts_with(COMPRESSED_MAGIC)
}

/// The target in an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
pub fn target_in(text: &[u8]) -> Option<Gfx> {
    let (_, after_triple) = text.split_once_str("-amd-amdhsa-")?;
    let rest = after_triple.trim_start_with(|c| c == '-');
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b":+-".contains(byte)).count();
    Gfx::parse(rest[..length].to_str().ok()?).ok()
}

/// Reads the bundles that follow one another in a section, with padding between them. `None` if one is damaged.
pub fn read(mut rest: Span, found: &mut Found) -> Option<()> {
    while let Some(bundle) = rest.skip_until(|chunk| chunk.find_not_byteset([0])) {
        let header = bundle.head(HEADER_SIZE);
        if header.starts_with(COMPRESSED_MAGIC) {
            found.compressed_bundles += 1;
            break;
        }
        let entry_count = number(header.strip_prefix(MAGIC)?, 0, 8)?;
        let mut targets = Vec::new();
        let mut table_end = HEADER_SIZE;
        let mut code_end = 0;
        for _ in 0..entry_count {
            let entry = bundle.part(table_end, ENTRY_SIZE)?.head(ENTRY_SIZE);
            let code_offset = number(&entry, 0, 8)?;
            let code_size = number(&entry, 8, 8)?;
            let id = bundle.part(table_end + ENTRY_SIZE, number(&entry, 16, 8)?)?;
            targets.extend(target_in(&id.head(ID_LIMIT as u64)));
            table_end += ENTRY_SIZE + id.len();
            code_end = code_offset.checked_add(code_size)?.max(code_end);
        }
        found.hip.push(targets);
        rest = bundle.after(code_end.max(table_end))?;
    }
    Some(())
}
