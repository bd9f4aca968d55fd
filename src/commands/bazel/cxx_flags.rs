//! Translates the flags of Bazel's C++ toolchain for a GPU compiler.
//!
//! Objects from both compilers go into one program, so they must agree on macros, dialect and code generation.
//! The words are first grouped into flags, so that an option's value is never mistaken for an option.

use crate::base::error::{Error, Result};
use crate::catalog::gcc_options::{self, Property};
use crate::model::args::lists::{join_escaped, to_host};
use crate::model::args::{Arg, os};

/// The characters that a shell interprets between double quotes, where nvcc puts its arguments.
pub const SHELL_EXPANDS: [char; 3] = ['$', '`', '\\'];

/// These concern only the toolchain's own driver. ROCm's clang rejects the first and loses its headers with the second.
const FOR_THE_DRIVER: &[&str] = &["-fno-canonical-system-headers", "-no-canonical-prefixes"];

/// What may follow `-x` in one word. Anything else there is another option, such as Intel's `-xHost`.
const LANGUAGES: &[&str] = &["c", "c++", "c++-header", "c-header", "cu", "cuda", "hip", "none", "objective-c++"];

/// One option of the C++ compiler.
struct Flag<'a> {
    /// The first word, which includes an attached value.
    option: &'a str,
    value: Option<&'a str>,
}

/// What a flag does, as far as a GPU compiler has to treat it specially.
enum Meaning<'a> {
    Define(&'a str),
    Undefine(&'a str),
    /// A header that is read before the source.
    Include(&'a str),
    Dialect(&'a str),
    /// Which of these apply depends on the compiler, so they are kept apart for [`super::warnings`].
    Warning,
    /// It is left out. See [`Flag::meaning`] for the reasons.
    Unwanted,
    Other,
}

impl<'a> Flag<'a> {
    fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        std::iter::once(self.option).chain(self.value)
    }

    /// The value, if this is the option `short` or its long form: `-DA`, `-D A`, `--long=A` or `--long A`.
    fn value_of(&self, short: &str, long: &str) -> Option<&'a str> {
        if self.option == short || self.option == long {
            return self.value;
        }
        // An option that has a separate value is complete, so `-include-pch FILE` is not an `-include`.
        if self.value.is_some() {
            return None;
        }
        match self.option.strip_prefix(long) {
            Some(rest) => rest.strip_prefix('='),
            None => self.option.strip_prefix(short),
        }
    }

    fn meaning(&self) -> Meaning<'a> {
        if let Some(definition) = self.value_of("-D", "--define-macro") {
            return Meaning::Define(definition);
        }
        if let Some(name) = self.value_of("-U", "--undefine-macro") {
            return Meaning::Undefine(name);
        }
        if let Some(header) = self.value_of("-include", "--include") {
            return Meaning::Include(header);
        }
        if let Some(dialect) = self.value_of("-std=", "--std") {
            return Meaning::Dialect(dialect);
        }
        if self.is_warning() {
            return Meaning::Warning;
        }
        // The language is CUDA or HIP, whatever the toolchain says.
        if self.names_language() || FOR_THE_DRIVER.contains(&self.option) {
            return Meaning::Unwanted;
        }
        // Nothing is linked on the host here, and clang warns of a linker flag that it does not use.
        if self.option.starts_with("-Wl,") || self.option == "-Xlinker" {
            return Meaning::Unwanted;
        }
        Meaning::Other
    }

    fn is_warning(&self) -> bool {
        // Bazel's toolchains define `__DATE__`, and this keeps the compiler quiet about it.
        if self.option == "-Wno-builtin-macro-redefined" {
            return false;
        }
        let is_for_another_tool = ["-Wa,", "-Wl,", "-Wp,"].iter().any(|start| self.option.starts_with(start));
        let is_pedantic = ["-pedantic", "-pedantic-errors", "--pedantic", "--pedantic-errors"].contains(&self.option);
        is_pedantic || (self.option.starts_with("-W") && !is_for_another_tool)
    }

    fn names_language(&self) -> bool {
        self.value_of("-x", "--language").is_some_and(|language| self.value.is_some() || LANGUAGES.contains(&language))
    }
}

fn parse(words: &[String]) -> Result<Vec<Flag<'_>>> {
    let mut flags = Vec::new();
    let mut words = words.iter().map(String::as_str);
    while let Some(option) = words.next() {
        let mut value = None;
        if gcc_options::takes_next_word(option) {
            value = words.next();
            if value.is_none() {
                return Err(Error::invalid_input(format!("the C++ flag `{option}` has no value")));
            }
        }
        flags.push(Flag { option, value });
    }
    Ok(flags)
}

/// Whether one of the flags is an `-O`. The value of another option, as in `-Xlinker -O1`, does not count.
pub fn sets_optimization_level(words: &[String]) -> Result<bool> {
    let is_level = |option: &str| option.starts_with("-O") && !option.starts_with("-ObjC");
    let applies_to_device = |flag: &Flag| flag.option == "-Xarch_device" && flag.value.is_some_and(is_level);
    Ok(parse(words)?.iter().any(|flag| is_level(flag.option) || applies_to_device(flag)))
}

/// The flags that switch warnings on and off, or make errors of them.
pub fn warnings(words: &[String]) -> Result<Vec<&str>> {
    Ok(parse(words)?.iter().filter(|flag| matches!(flag.meaning(), Meaning::Warning)).map(|flag| flag.option).collect())
}

/// The toolchain's flags for clang, which reads them as they are.
pub fn for_clang(words: &[String]) -> Result<Vec<String>> {
    let kept = parse(words)?.into_iter().filter(|flag| !matches!(flag.meaning(), Meaning::Unwanted | Meaning::Warning));
    Ok(kept.flat_map(|flag| flag.words()).map(String::from).collect())
}

/// A target's `host_copts` for clang.
pub fn for_clangs_host_side(words: &[String]) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for flag in parse(words)? {
        // clang 15 refuses `-Xarch_host -D -Xarch_host A`, since `-Xarch_host` takes an option of one word only.
        if let Some(value) = flag.value
            && flag.option != "--sysroot"
            && gcc_options::has(flag.option, Property::ForPreprocessor)
        {
            arguments.extend(["-Xarch_host".to_owned(), format!("{}{value}", flag.option)]);
            continue;
        }
        for word in flag.words() {
            arguments.extend(["-Xarch_host".to_owned(), word.to_owned()]);
        }
    }
    Ok(arguments)
}

/// The toolchain's flags for nvcc.
///
/// Macros and forced headers become nvcc's own options. Under `-Xcompiler` they would also reach the host compiler's
/// last pass, which reads text that is already preprocessed, and so a header would be included twice.
pub fn for_nvcc(words: &[String]) -> Result<Vec<Arg>> {
    let mut arguments: Vec<Arg> = Vec::new();
    for flag in parse(words)? {
        let argument = match flag.meaning() {
            Meaning::Unwanted | Meaning::Warning => continue,
            Meaning::Dialect(dialect) => {
                // GCC takes the last dialect in silence, and nvcc warns if there are two.
                arguments.retain(|earlier| !earlier.is("-std"));
                Arg::assignment("-std", dialect)
            }
            // Only `-Xcompiler` can protect these from the shell through which nvcc runs its steps.
            _ if flag.words().any(|word| word.contains(SHELL_EXPANDS)) => to_host(flag.words()),
            Meaning::Define(definition) => Arg::option("-D", os(join_escaped([definition]))),
            Meaning::Undefine(name) => Arg::option("-U", os(join_escaped([name]))),
            Meaning::Include(header) => Arg::option("-include", header),
            Meaning::Other => to_host(flag.words()),
        };
        arguments.push(argument);
    }
    Ok(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::ErrorKind;
    use crate::base::text::join;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    fn clang(line: &str) -> String {
        for_clang(&words(line)).unwrap().join(" ")
    }

    fn nvcc(line: &str) -> String {
        let arguments = for_nvcc(&words(line)).unwrap();
        join(arguments.iter().flat_map(|arg| &arg.words).map(|word| word.display()), " ")
    }

    #[test]
    fn what_shapes_an_object_is_kept_and_warnings_are_set_apart() {
        let line = "-Wall -std=c++14 -D A=1,2 -fno-canonical-system-headers -isystem -Wdir -pedantic -O2 -std=c++17";
        assert_eq!(clang(line), "-std=c++14 -D A=1,2 -isystem -Wdir -O2 -std=c++17");
        assert_eq!(warnings(&words(line)).unwrap(), ["-Wall", "-pedantic"]);
        assert_eq!(nvcc(line), r"-D A=1\,2 -Xcompiler -isystem,-Wdir -Xcompiler -O2 -std=c++17");
    }

    #[test]
    fn a_separate_value_stays_with_its_option_whatever_it_looks_like() {
        let options = "-include-pch -Xclang -mllvm -Xpreprocessor -Xassembler -Xarch_host -isystem-after -ivfsoverlay \
                       -imacros -MF -MT -stdlib++-isystem --include-directory";
        for option in options.split_whitespace() {
            for value in ["file", "-DA", "-UA", "-include", "-std=c++11", "-x", "-Wall", "pedantic.h"] {
                let line = format!("{option} {value}");
                assert_eq!(clang(&line), line);
                assert_eq!(nvcc(&line), format!("-Xcompiler {option},{value}"));
            }
        }
    }

    #[test]
    fn an_option_that_only_starts_like_another_is_passed_on() {
        for option in ["-xHost", "-stdlib=libc++", "--stdlib=libc++", "--include-directory=a", "-undef", "-Wa,-al"] {
            assert_eq!(clang(option), option);
            assert_eq!(nvcc(option), format!("-Xcompiler {}", option.replace(',', r"\,")));
        }
    }

    #[test]
    fn every_spelling_of_an_option_is_treated_alike() {
        for (spellings, expected) in [
            (["-DA", "-D A", "--define-macro=A", "--define-macro A"], "-D A"),
            (["-UA", "-U A", "--undefine-macro=A", "--undefine-macro A"], "-U A"),
            (["-includea.h", "-include a.h", "--include=a.h", "--include a.h"], "-include a.h"),
            (["-std=c++20", "--std=c++20", "--std c++20", "--std=c++14 -std=c++20"], "-std=c++20"),
        ] {
            assert_eq!(spellings.map(nvcc), [expected; 4]);
        }
        let unwanted = "-xc++ -x c++ --language=c++ --language c++ --pedantic-errors -Wl,-z,now -Xlinker -O1";
        assert_eq!([clang(unwanted), nvcc(unwanted)], ["", ""]);
    }

    #[test]
    fn only_a_real_level_counts_as_one() {
        let has_level = |line| sets_optimization_level(&words(line)).unwrap();
        assert_eq!(["-g -O0", "-Xarch_device -O1"].map(has_level), [true; 2]);
        assert_eq!(["-Xlinker -O1", "-Xarch_host -O2", "-I -Odd", "-ObjC++"].map(has_level), [false; 4]);
    }

    #[test]
    fn a_missing_value_is_an_error() {
        assert_eq!(for_clang(&words("-O2 -include-pch")).unwrap_err().kind, ErrorKind::InvalidInput);
    }
}
