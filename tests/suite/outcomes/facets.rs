//! The parts of an outcome, and how each is read from what was built. None is read with gpushim.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Facet {
    ExitCode,
    /// Standard output and standard error, without the notices.
    Messages,
    /// The lines that start with `gpushim: `.
    Notices,
    /// The names of all files in the working directory.
    Files,
    Macros,
    /// Which of several headers with one name was found.
    Headers,
    HostCompiler,
    /// `__FILE__`.
    SourceName,
    /// `__DATE__`.
    Date,
    /// The disassembly of one function, and whether there is debug information.
    HostCode,
    /// The targets of the GPU code inside, and the kernel's PTX instructions.
    CudaCode,
    HipCode,
    /// The symbols of a linked file, in order of address.
    Symbols,
    /// The symbols of an object that come from the source.
    SourceSymbols,
    NeededLibraries,
    RunPath,
    /// The file's type, its other dynamic entries, and its segments' permissions.
    DynamicFlags,
    /// What the program prints when the loader is told where every library is.
    ProgramOutput,
    /// What the program prints with no help for the loader, and with gpushim's cache directory gone.
    StandaloneOutput,
    DepfileTargets,
    DepfilePrerequisites,
}

/// Shell functions for the scripts below.
pub const FUNCTIONS: &str = r#"
marks() { strings -a "$OUT" | sed -n "s/^MARK $1 //p" | sort -u; }
dynamic() { readelf -dW "$OUT" | sed -n 's/^ *0x[0-9a-f]* *//p'; }
rules() { find . -name '*.d' | sort | xargs -r -d '\n' cat | sed -z 's/\\\n//g' | grep :; }
"#;

const HOST_CODE: &str = r#"
objdump --disassemble=host_function --no-addresses --no-show-raw-insn "$OUT" | grep -P '^\t'
readelf -SW "$OUT" | grep -o '\.debug_info' | sort -u
"#;

const CUDA_CODE: &str = r#"
marks targets
"$CUOBJDUMP" -lelf -lptx "$OUT" | grep -oE 'sm_[0-9]+[af]?\.(cubin|ptx)' | sort -u
"$CUOBJDUMP" -ptx "$OUT" | grep -E '^\s*(add|div|fma|ld|mov|mul|st)\.' | sort -u
"#;

const DYNAMIC_FLAGS: &str = r#"
readelf -hW "$OUT" | grep Type:
dynamic | grep -E '^\((FLAGS|FLAGS_1|SYMBOLIC|BIND_NOW|SONAME|TEXTREL)\)'
dynamic | grep -oE '^\((GNU_)?HASH\)'
readelf -lW "$OUT" | awk '/^ *GNU_(STACK|RELRO)/ { print $1, $7 }'
"#;

/// One line for each directory, as in `RUNPATH /opt/lib`. The loader treats RPATH and RUNPATH differently.
const RUN_PATH: &str = r#"
dynamic | sed -nE 's/^\((RPATH|RUNPATH)\).*\[(.*)\]$/\1:\2/p' | awk -F: '{ for (i = 2; i <= NF; i++) print $1, $i }'
"#;

const PROGRAM_OUTPUT: &str = r#"
export LD_LIBRARY_PATH="first:second:home/nvidia/build:with space:$CUDA/lib"
case $OUT in *.so) ./load "./$OUT" ;; *) "./$OUT" ;; esac 2>&1
echo "exit code $?"
"#;

const STANDALONE_OUTPUT: &str = r#"
mv ~/.cache ~/.cache-away
"./$OUT" 2>&1
echo "exit code $?"
mv ~/.cache-away ~/.cache
"#;

impl Facet {
    /// A script that prints the facet of `$OUT`. The harness takes the first three from the command itself.
    pub fn script(self) -> Option<&'static str> {
        let script = match self {
            Self::ExitCode | Self::Messages | Self::Notices => return None,
            Self::Files => "find . -type f | sort",
            Self::Macros => "marks macro",
            Self::Headers => "marks header",
            Self::HostCompiler => "marks compiler",
            Self::SourceName => "marks file",
            Self::Date => "marks date",
            Self::HostCode => HOST_CODE,
            Self::CudaCode => CUDA_CODE,
            Self::HipCode => r#"strings -a "$OUT" | grep -oP 'amdhsa-+\Kgfx[\w:+-]+' | sort -u"#,
            Self::Symbols => r#"nm -n "$OUT" | cut -c18-; nm -D "$OUT" | cut -c18- | sed 's/^/dynamic /'"#,
            Self::SourceSymbols => r#"nm "$OUT" | cut -c18- | grep -E ' (marks|host_function|kernel)$'"#,
            Self::NeededLibraries => "dynamic | grep NEEDED",
            Self::RunPath => RUN_PATH,
            Self::DynamicFlags => DYNAMIC_FLAGS,
            Self::ProgramOutput => PROGRAM_OUTPUT,
            Self::StandaloneOutput => STANDALONE_OUTPUT,
            // The first rule is the object's. Any others are the empty rules of `-MP`.
            Self::DepfileTargets => "rules | sed 's/ *:.*//'",
            Self::DepfilePrerequisites => r"rules | sed 's/^[^:]*://' | xargs -r printf '%s\n'",
        };
        Some(script)
    }
}

/// What `inputs/probe.cpp` shows once it is compiled by nvcc.
pub const OF_CUDA_OBJECT: &[Facet] = &[
    Facet::Macros,
    Facet::Headers,
    Facet::HostCompiler,
    Facet::SourceName,
    Facet::Date,
    Facet::HostCode,
    Facet::SourceSymbols,
    Facet::CudaCode,
];

pub const OF_LINK: &[Facet] =
    &[Facet::Files, Facet::Symbols, Facet::NeededLibraries, Facet::RunPath, Facet::DynamicFlags, Facet::ProgramOutput];

pub const OF_PROJECT: &[Facet] = &[
    Facet::Macros,
    Facet::Headers,
    Facet::HostCompiler,
    Facet::CudaCode,
    Facet::NeededLibraries,
    Facet::RunPath,
    Facet::StandaloneOutput,
];
