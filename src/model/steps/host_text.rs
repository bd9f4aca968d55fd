//! Digests of the C++ that cudafe++ and cicc write for the host compiler, which an edit to device code leaves alone.
//!
//! Device code stands in that text under `#if 0`, and a line marker comes before nearly every line. The compiler skips
//! the first, and without debug information the numbers in the second reach its assembly only through a builtin.

use std::collections::HashMap;
use std::io::{self, BufRead, BufWriter, Write};

use bstr::io::BufReadExt;
use bstr::{ByteSlice, Finder};

/// These give the line of the call that uses them, which may be far away if they are in a default argument.
/// GCC's OpenMP has a directive that does so too.
const LINE_TAKERS: [&str; 3] = ["__builtin_LINE", "source_location", "omp error"];
/// The headers of libstdc++ and libcu++ that define `source_location`, by a part of their directory. They give a line
/// only to text that has this name.
const LOCATION_HEADER: &str = "/source_location\"";
const STANDARD_LIBRARIES: [&str; 2] = ["/include/c++/", "/cuda/std/source_location"];
/// Thrust brings in this header of libcu++'s, which has `source_location` in default arguments. All the names that it
/// gives to those functions hold `CUDA_ERROR`.
const DEFINES_CUDA_ERROR: &str = "/cccl/cuda/std/__exception/cuda_error.h\"";
const CUDA_ERROR: &str = "cuda_error";
/// The files that use those functions, and whose line numbers therefore always count.
const LIBRARY: &str = "/include/cccl/";
/// Starts the names of the stub's own local variables.
const TEMPORARY: &str = "__T";

pub struct HostText {
    /// Of the text that the compiler sees, without the line numbers.
    pub text: String,
    /// Of the line numbers.
    pub lines: String,
    /// Whether those may end up in the program.
    pub lines_matter: bool,
    /// Its `#define`s, `#include`s and conditions.
    pub directives: Vec<u8>,
}

#[derive(Default)]
struct File {
    /// The end of the last line marker that named a file: the name, and flags such as that for a system header.
    name: Vec<u8>,
    defines_line_taker: bool,
    is_library: bool,
    /// The greatest number that a line of code has had since that marker.
    last_line: u64,
}

struct Reader<'a> {
    temporary_name: &'a [u8],
    line_takers: [Finder<'static>; 3],
    text: BufWriter<blake3::Hasher>,
    lines: BufWriter<blake3::Hasher>,
    directives: Vec<u8>,
    file: File,
    /// How many conditions are open, from an `#if 0` on.
    skipped_depth: usize,
    /// The number that the compiler gives the next line.
    line: u64,
    takes_a_line: bool,
    has_cuda_error: bool,
    names_cuda_error: bool,
}

impl HostText {
    /// `temporary_name` starts the names of this compile's files, and is left out.
    ///
    /// Fails for text in which a directive cannot be told by the start of its line.
    pub fn read(mut text: impl BufRead, temporary_name: &[u8]) -> io::Result<Self> {
        let hasher = || BufWriter::with_capacity(1 << 16, blake3::Hasher::new());
        let mut reader = Reader {
            temporary_name,
            line_takers: LINE_TAKERS.map(Finder::new),
            text: hasher(),
            lines: hasher(),
            directives: Vec::new(),
            file: File::default(),
            skipped_depth: 0,
            line: 1,
            takes_a_line: false,
            has_cuda_error: false,
            names_cuda_error: false,
        };
        text.for_byte_line_with_terminator(|line| reader.take(line).map(|()| true))?;
        let digest = |hasher: BufWriter<blake3::Hasher>| io::Result::Ok(hasher.into_inner()?.finalize().to_string());
        Ok(Self {
            text: digest(reader.text)?,
            lines: digest(reader.lines)?,
            lines_matter: reader.takes_a_line || (reader.has_cuda_error && reader.names_cuda_error),
            directives: reader.directives,
        })
    }
}

impl Reader<'_> {
    fn take(&mut self, line: &[u8]) -> io::Result<()> {
        let directive = line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii);
        let is_marker = directive.is_some_and(|it| it.first().is_some_and(u8::is_ascii_digit));
        if !is_marker && may_go_on_past_its_end(line) {
            return Err(unusual(line));
        }
        let number = self.line;
        self.line += 1;
        match directive {
            _ if self.skipped_depth > 0 => self.skip(directive.unwrap_or_default()),
            Some(b"if 0") => {
                self.skipped_depth = 1;
                Ok(())
            }
            Some(marker) if is_marker => self.take_marker(marker),
            Some(other) if !other.starts_with(b"pragma") => {
                self.directives.extend(line);
                self.look_for_line_takers(line);
                self.text.write_all(&without(self.temporary_name, line))
            }
            // The stub has blank lines in the place of a marker, if the gap is short.
            _ if line == b"\n" => Ok(()),
            // The number of such a line shows only in a warning.
            _ if line.starts_with(b"#pragma GCC diagnostic ") => self.text.write_all(line),
            _ => self.take_code(line, number),
        }
    }

    fn take_code(&mut self, line: &[u8], number: u64) -> io::Result<()> {
        self.lines.write_all(&number.to_le_bytes())?;
        if self.file.is_library || self.file.defines_line_taker {
            self.text.write_all(&number.to_le_bytes())?;
        } else if number <= self.file.last_line {
            // Without optimisation GCC adds a `nop` where a jump's place differs from its neighbours', so a line that
            // comes again counts.
            self.text.write_all(&(self.file.last_line - number).to_le_bytes())?;
        }
        self.file.last_line = self.file.last_line.max(number);
        self.look_for_line_takers(line);
        self.text.write_all(line)
    }

    fn skip(&mut self, directive: &[u8]) -> io::Result<()> {
        if directive.starts_with(b"if") {
            self.skipped_depth += 1;
        } else if directive.starts_with(b"endif") {
            self.skipped_depth -= 1;
        } else if directive.starts_with(b"el") && self.skipped_depth == 1 {
            return Err(unusual(directive));
        }
        Ok(())
    }

    /// A marker repeats the file's name after a long gap, so the name counts only where it changes.
    fn take_marker(&mut self, marker: &[u8]) -> io::Result<()> {
        let (number, name) = marker.split_at(marker.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if !name.is_empty() && name != self.file.name {
            let is_cuda_error = name.contains_str(DEFINES_CUDA_ERROR);
            self.has_cuda_error |= is_cuda_error;
            let is_standard = STANDARD_LIBRARIES.iter().any(|part| name.contains_str(part));
            self.file = File {
                name: name.into(),
                defines_line_taker: is_cuda_error || (is_standard && name.contains_str(LOCATION_HEADER)),
                is_library: name.contains_str(LIBRARY),
                last_line: 0,
            };
            self.text.write_all(&[b"#", &without(self.temporary_name, name)[..], b"\n"].concat())?;
        }
        self.line = number.to_str_lossy().parse::<u32>().map_err(|_| unusual(marker))?.into();
        Ok(())
    }

    fn look_for_line_takers(&mut self, line: &[u8]) {
        if self.file.defines_line_taker {
            return;
        }
        self.takes_a_line |= self.line_takers.iter().any(|word| word.find(line).is_some());
        if self.has_cuda_error && !self.file.is_library {
            self.names_cuda_error |= line.contains_str(CUDA_ERROR);
        }
    }
}

/// The stub with its local variables numbered from 0. cicc numbers them after the device code's own temporaries, so
/// many edits to a kernel would change the text, although the names reach no assembly.
pub fn renumbered(stub: &[u8]) -> Vec<u8> {
    let mut numbers = HashMap::new();
    let mut text = Vec::with_capacity(stub.len());
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    for word in stub.chunk_by(|a, b| is_in_name(a) == is_in_name(b)) {
        match word.strip_prefix(TEMPORARY.as_bytes()) {
            Some(digits) if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                let next = numbers.len();
                text.extend(format!("{TEMPORARY}{}", numbers.entry(digits).or_insert(next)).bytes());
            }
            _ => text.extend(word),
        }
    }
    text
}

/// Whether it is continued by a backslash, or may open a raw string or a comment. cudafe++ is not known to write these.
fn may_go_on_past_its_end(line: &[u8]) -> bool {
    let opens_raw_string = |quote: usize| {
        let delimiter = line[quote + 1..].iter().take(17).find(|byte| b" ()\\\"".contains(byte));
        line[..quote].ends_with(b"R") && delimiter == Some(&b'(')
    };
    let mut is_in_string = false;
    for (at, byte) in line.iter().enumerate().filter(|(_, byte)| matches!(byte, b'"' | b'/')) {
        match byte {
            b'"' if opens_raw_string(at) => return true,
            b'"' => is_in_string = true,
            _ if !is_in_string && line[at..].starts_with(b"/*") && !line[at..].contains_str("*/") => return true,
            _ => {}
        }
    }
    line.trim_ascii_end().ends_with(b"\\")
}

/// The line without the name, if there is one.
pub fn without(temporary_name: &[u8], line: &[u8]) -> Vec<u8> {
    if temporary_name.is_empty() { line.into() } else { line.replace(temporary_name, "\0") }
}

fn unusual(line: &[u8]) -> io::Error {
    io::Error::other(format!("the host's text has an unusual line: {}", line.as_bstr()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> HostText {
        HostText::read(text.as_bytes(), b"tmpxft_1").unwrap()
    }

    #[test]
    fn device_code_and_line_numbers_are_not_in_the_text() {
        let before = read("# 1 \"a.cu\"\nvoid k();\n#if 0\n# 2\n{ a; }\n#endif\n# 3\nint f();\n");
        let in_place = read("# 1 \"a.cu\"\nvoid k();\n#if 0\n{ b;\n#if 0\n#else\n#endif\n}\n#endif\n# 3\nint f();\n");
        let moved = read("# 1 \"a.cu\"\nvoid k();\n#if 0\n# 2\n{ a; }\n#endif\n# 30 \"a.cu\"\n\nint f();\n");
        assert_eq!([&before.text, &before.lines, &before.text], [&in_place.text, &in_place.lines, &moved.text]);
        assert_ne!(before.lines, moved.lines);
        assert_ne!(read("#if 0\n#endif\nint f();\n").lines, read("#if 0\n\n#endif\nint f();\n").lines);
    }

    #[test]
    fn all_else_is_in_the_text() {
        let texts = [
            "# 1 \"a.cu\"\nint f();\n",
            "# 1 \"a.cu\"\nint g();\n",
            "# 1 \"a.cu\"\nint f();\n# 1\nint g();\n",
            "# 1 \"a.cu\"\nint f();\n# 2\nint g();\n",
            "# 1 \"b.cu\"\nint f();\n",
            "# 1 \"a.cu\" 3\nint f();\n",
            "# 1 \"a.cu\"\n#pragma pack(1)\nint f();\n",
            "# 1 \"a.cu\"\n#pragma GCC diagnostic error \"-Wall\"\nint f();\n",
            "# 1 \"a.cu\"\n#define f g\nint f();\n",
            "# 1 \"/include/cccl/a.h\"\nint f();\n",
            "# 2 \"/include/cccl/a.h\"\nint f();\n",
        ];
        assert!(itertools::Itertools::all_unique(&mut texts.iter().map(|text| read(text).text)));
    }

    #[test]
    fn directives_keep_the_temporary_name_and_the_digest_does_not() {
        let text =
            |name: &str| format!("# 1 \"{name}.c\"\n#if 0\n#define A\n#endif\n#include \"{name}.c\"\n#pragma once\n");
        let other = HostText::read(text("tmpxft_2").as_bytes(), b"tmpxft_2").unwrap();
        assert_eq!(read(&text("tmpxft_1")).text, other.text);
        assert_eq!(other.directives, b"#include \"tmpxft_2.c\"\n");
    }

    #[test]
    fn lines_matter_where_a_builtin_can_take_them() {
        let thrust = "# 1 \"/include/cccl/cuda/std/source_location\" 3\nint current(int = __builtin_LINE());\n\
                      # 1 \"/include/cccl/cuda/std/__exception/cuda_error.h\" 3\nvoid cuda_error(source_location = {});\n\
                      # 1 \"/include/cccl/cub/a.h\" 3\nvoid f() { cuda_error(); }\n";
        for (start, end, matter) in [
            ("", "int f(int = __builtin_LINE());\n", true),
            ("", "# 1 \"own/source_location\"\nint f(int = __builtin_LINE());\n", true),
            ("", "#if 0\n__builtin_LINE()\n#endif\nint cuda_error;\n", false),
            (thrust, "# 1 \"a.cu\"\nint g();\n", false),
            (thrust, "# 1 \"a.cu\"\nauto g = source_location::current();\n", true),
            (thrust, "# 1 \"a.cu\"\nvoid g() { cuda_error(); }\n", true),
            (thrust, "void g(source_location = source_location::current());\n", true),
        ] {
            assert_eq!(read(&format!("{start}{end}")).lines_matter, matter, "{end}");
        }
    }

    #[test]
    fn only_the_stubs_temporaries_are_renumbered() {
        assert_eq!(renumbered(b"f(__T7, __T12, __T7, a__T7, __T7a, __T);"), b"f(__T0, __T1, __T0, a__T7, __T7a, __T);");
    }

    #[test]
    fn text_that_could_hide_a_directive_is_refused() {
        for text in ["s = R\"x(\n#if 0\n", "#define A \\\n#if 0\n", "/*\n#if 0\n", "#if 0\n#else\n"] {
            assert!(HostText::read(text.as_bytes(), b"").is_err(), "{text}");
        }
        read("f(\"ERROR\", (1), \"/*\"); /* */\n");
    }
}
