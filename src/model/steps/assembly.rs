//! Puts a fat binary into the host's assembly, which was compiled with an empty one.
//!
//! fatbinary writes C with a top-level `asm`, which GCC copies into its output:
//!
//! ```text
//! "fatbinData:\n"                                      fatbinData:
//! ".quad 0x00100001ba55ed50,0x00000000000020b0\n"      .quad 0x00100001ba55ed50,0x00000000000020b0
//! ```

use std::io::{self, BufRead, Read, Write};

use bstr::ByteSlice;
use bstr::io::BufReadExt;

use super::TEMPORARY_NAME;

const LABEL: &[u8] = b"fatbinData:\n";
/// The one other place where a fat binary's size shows. Only debug information would repeat it.
const DECLARATION: &[u8] = b"extern const unsigned long long fatbinData[";
/// Sections in which the text's lines, names or sizes are encoded. An option that gpushim does not see, such as one in
/// GCC's specs file, can ask for them.
const ENCODING_SECTIONS: [&str; 5] =
    [".debug_", ".gnu.debuglto_", ".gnu.lto_", ".gnu.offload_lto_", ".GCC.command.line"];
/// The same goes for sanitizers and coverage, whose runtimes are handed lines and the name of the output.
const INSTRUMENTATION: [&str; 4] = ["__asan_", "__hwasan_", "__ubsan_", "__gcov"];

/// `empty` and `fatbin` are fatbinary's files. `temporary_name` takes the place of the one in the assembly.
///
/// Fails unless the result is what GCC would have written with `fatbin`.
pub fn join(
    mut assembly: impl BufRead,
    empty: impl BufRead,
    mut fatbin: impl BufRead,
    temporary_name: &[u8],
    joined: &mut impl Write,
) -> io::Result<()> {
    let mut first_line = Vec::new();
    assembly.read_until(b'\n', &mut first_line)?;
    let old_name = first_line.find("\"tmpxft_").and_then(|at| first_line[at + 1..].get(..TEMPORARY_NAME.len()));
    let old_name = match old_name {
        _ if temporary_name.is_empty() => None,
        Some(name) => Some(bstr::Finder::new(name)),
        None => return Err(io::Error::other("the assembly does not start with its source's name")),
    };

    let instrumentation = INSTRUMENTATION.map(bstr::Finder::new);
    let mut frame = None;
    let mut is_in_data = false;
    first_line.as_slice().chain(assembly).for_byte_line_with_terminator(|line| {
        is_in_data &= line.starts_with(b".quad ");
        if is_in_data {
            return Ok(true);
        }
        let section = line.strip_prefix(b"\t.section\t").unwrap_or_default();
        if ENCODING_SECTIONS.iter().any(|name| section.starts_with_str(name))
            || instrumentation.iter().any(|name| name.find(line).is_some())
            || (line == LABEL && frame.is_some())
        {
            return Err(io::Error::other(format!("the assembly has `{}`", line.trim().as_bstr())));
        }
        match old_name.as_ref().filter(|name| name.find(line).is_some()) {
            Some(name) => joined.write_all(&line.replace(name.needle(), temporary_name))?,
            None => joined.write_all(line)?,
        }
        if line == LABEL {
            frame = Some(copy_data(&mut fatbin, joined)?);
            is_in_data = true;
        }
        Ok(true)
    })?;
    if frame != Some(copy_data(empty, &mut io::sink())?) {
        return Err(io::Error::other("the fat binary's C differs from an empty one's in more than its data"));
    }
    Ok(())
}

/// Writes the data as assembly, and returns the rest of the file.
fn copy_data(mut fatbin: impl BufRead, data: &mut impl Write) -> io::Result<Vec<u8>> {
    let mut rest = Vec::new();
    fatbin.for_byte_line_with_terminator(|line| {
        match line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\\n\"\n")) {
            Some(numbers) if numbers.starts_with(b".quad ") && rest.ends_with(b"\"fatbinData:\\n\"\n") => {
                data.write_all(numbers)?;
                data.write_all(b"\n")?;
            }
            _ if line.starts_with(DECLARATION) => rest.extend(line.iter().filter(|byte| !byte.is_ascii_digit())),
            _ => rest.extend(line),
        }
        Ok(true)
    })?;
    Ok(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "tmpxft_00000001_00000000";
    const NEW: &str = "tmpxft_00000002_00000000";

    fn fatbin(numbers: &[u32]) -> String {
        let data: String = numbers.iter().map(|number| format!("\".quad {number}\\n\"\n")).collect();
        format!("asm(\"fatbinData:\\n\"\n{data}\".text\\n\");\n{}{}];\n", DECLARATION.as_bstr(), numbers.len())
    }

    fn joined(assembly: &str, whole: &str) -> io::Result<String> {
        let mut text = Vec::new();
        join(assembly.as_bytes(), fatbin(&[0]).as_bytes(), whole.as_bytes(), NEW.as_bytes(), &mut text)?;
        Ok(String::from_utf8(text).unwrap())
    }

    #[test]
    fn only_the_data_and_the_temporary_name_change() {
        let assembly = |name: &str, data: &str| {
            format!("\t.file\t\"{name}-6_a.cpp\"\nfatbinData:\n{data}.text\n.quad 9\n_GLOBAL__sub_I_{name}_6:\n")
        };
        let text = joined(&assembly(OLD, ".quad 0\n"), &fatbin(&[1, 2])).unwrap();
        assert_eq!(text, assembly(NEW, ".quad 1\n.quad 2\n"));
    }

    #[test]
    fn what_is_not_sure_to_be_gccs_text_is_refused() {
        let start = format!("\t.file\t\"{OLD}-6_a.cpp\"\nfatbinData:\n");
        assert!(joined(&start, &fatbin(&[1])).is_ok());
        assert!(joined(&start, &format!("{}int more;\n", fatbin(&[1]))).is_err());
        for assembly in [
            "fatbinData:\n",
            &start.replace("fatbinData", "other"),
            &format!("{start}fatbinData:\n"),
            &format!("{start}\t.section\t.debug_info\n"),
            &format!("{start}\tcall\t__ubsan_handle_add_overflow@PLT\n"),
            &format!("{start}\tbl\t__gcov_init\n"),
        ] {
            assert!(joined(assembly, &fatbin(&[1])).is_err(), "{assembly}");
        }
    }
}
