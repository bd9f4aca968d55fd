//! Parses nvcc's arguments, flag variables and options files into one stream.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::lists::{self, Style};
use super::nvcc_options::{Arity, short_name};
use super::response_files::{ResponseFiles, Tokenizer};
use super::{Arg, Invocation, Kind, gcc, os, tokens};
use crate::base::error::{Error, Result};
use crate::settings::context::Context;

pub const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// A word, and whether it came from `NVCC_PREPEND_FLAGS`.
type Stream = VecDeque<(OsString, bool)>;

pub struct Parser<'a> {
    /// The arity of an option in the nvcc at hand, or `None` if it has no such option.
    arity: &'a dyn Fn(&str) -> Result<Option<Arity>>,
    expands_at_files: bool,
    files: ResponseFiles,
    /// The `@files` that were expanded.
    pub at_files: Vec<OsString>,
}

impl<'a> Parser<'a> {
    pub fn new(arity: &'a dyn Fn(&str) -> Result<Option<Arity>>, expands_at_files: bool) -> Self {
        Self { arity, expands_at_files, files: ResponseFiles::default(), at_files: Vec::new() }
    }

    /// The result holds everything as arguments, so it switches the flag variables off.
    pub fn parse(&mut self, context: &Context, arguments: &[OsString]) -> Result<Invocation> {
        let mut command = Invocation::default();
        let [prepended, appended] = FLAG_VARIABLES.map(|name| {
            let Some(value) = context.var_os(name) else { return Ok(Vec::new()) };
            command.env.insert(name.into(), None);
            tokens::flag_variable(value.as_bytes()).map_err(|error| error.within(name))
        });
        let rest = arguments.iter().cloned().chain(appended?).map(|word| (word, false));
        self.parse_stream(prepended?.into_iter().map(|word| (word, true)).chain(rest).collect(), &mut command.args)?;
        Ok(command)
    }

    fn parse_stream(&mut self, mut stream: Stream, args: &mut Vec<Arg>) -> Result<()> {
        while let Some((word, prepended)) = stream.pop_front() {
            if let Some(name) = word.as_bytes().strip_prefix(b"@").filter(|_| self.is_at_file(&word)) {
                self.at_files.push(word.clone());
                self.parse_file(&os(name), tokens::at_file, prepended, args)?;
                continue;
            }
            let arg = Arg { prepended, ..self.parse_one(word, &mut stream)? };
            if arg.is("-optf") {
                for name in lists::split(arg.bytes(), Style::Paths) {
                    self.parse_file(&os(name), tokens::options_file, prepended, args)?;
                }
            } else {
                args.push(arg);
            }
        }
        Ok(())
    }

    /// nvcc compiles a source that is really named `@x.cu`.
    fn is_at_file(&self, word: &OsStr) -> bool {
        self.expands_at_files && !std::path::Path::new(word).exists()
    }

    fn parse_file(&mut self, name: &OsStr, tokenize: Tokenizer, prepended: bool, args: &mut Vec<Arg>) -> Result<()> {
        let words = self.files.open(name, tokenize)?;
        self.parse_stream(words.into_iter().map(|word| (word, prepended)).collect(), args)?;
        self.files.close();
        Ok(())
    }

    fn parse_one(&self, word: OsString, rest: &mut Stream) -> Result<Arg> {
        let bytes = word.as_bytes();
        if bytes.len() < 2 || bytes[0] != b'-' {
            return Ok(Arg::input(word));
        }
        let (name, assigned) = bytes.split_once_str("=").map_or((bytes, None), |(name, value)| (name, Some(os(value))));
        let name = name.to_str_lossy().into_owned();
        // No option's name starts like these, so thousands of them cost no look-up.
        let is_surely_joined = name.len() > 2 && b"DUIL".contains(&bytes[1]);
        let arity = if is_surely_joined { None } else { (self.arity)(&name)? };
        let Some(arity) = arity else { return Ok(joined_or_foreign(word, rest)) };
        let name = short_name(&name);
        if assigned.is_some() || arity == Arity::Flag {
            return Ok(Arg::new(Kind::Option, name, assigned, vec![word]));
        }
        let next = rest.front().map(|(next, _)| next.as_bytes());
        if is_gcc_flag_without_value(&word, next) {
            return Ok(Arg::new(Kind::Foreign, name, None, vec![word]));
        }
        if arity == Arity::Optional && next.is_none_or(|next| next.starts_with(b"-")) {
            return Ok(Arg::new(Kind::Option, name, None, vec![word]));
        }
        let missing = || Error::new(format!("argument expected after '{}'", word.display()));
        let (value, _) = rest.pop_front().ok_or_else(missing)?;
        Ok(Arg::new(Kind::Option, name, Some(value.clone()), vec![word, value]))
    }
}

/// What the flag variables add to any command.
pub fn ambient_command(context: &Context) -> Result<Invocation> {
    Parser::new(&|name| Ok(super::nvcc_options::tabled(name, (0, 0)).flatten()), false).parse(context, &[])
}

/// `-O` and `-Werror` take a value in nvcc and none in GCC. The next word tells which was meant.
fn is_gcc_flag_without_value(word: &OsStr, next: Option<&[u8]>) -> bool {
    let next = next.unwrap_or(b"-");
    match word.as_bytes() {
        b"-O" => !next.iter().all(u8::is_ascii_digit),
        b"-Werror" => {
            next.starts_with(b"-") || !next.iter().all(|byte| byte.is_ascii_lowercase() || b"-,\"".contains(byte))
        }
        _ => false,
    }
}

fn joined_or_foreign(word: OsString, rest: &mut Stream) -> Arg {
    let (letter, joined) = word.as_bytes().split_at(2);
    let is_threads = letter == b"-t" && joined.iter().all(u8::is_ascii_digit);
    if b"DUILlO".contains(&letter[1]) || is_threads {
        return Arg::new(Kind::Option, &letter.to_str_lossy(), Some(os(joined)), vec![word.clone()]);
    }
    let name = word.to_string_lossy().into_owned();
    let value = gcc::takes_separate_value(&name).then(|| rest.pop_front()).flatten().map(|(value, _)| value);
    Arg::new(Kind::Foreign, &name, value.clone(), [word].into_iter().chain(value).collect())
}

/// Parses for a tabled release, with no flag variables.
#[cfg(test)]
pub fn parse_line(line: &str) -> Invocation {
    tests::parse(&[], &shlex::split(line).unwrap().into_iter().map(Into::into).collect::<Vec<_>>()).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::args::nvcc_options::tabled;

    pub fn parse(vars: &[(&str, &str)], words: &[OsString]) -> Result<Invocation> {
        Parser::new(&|name| Ok(tabled(name, (13, 2)).flatten()), true).parse(&Context::with_vars(vars), words)
    }

    fn meaning(command: &Invocation) -> String {
        crate::base::text::join(
            command.args.iter().map(|arg| format!("{:?}({} {})", arg.kind, arg.name, arg.text())),
            " ",
        )
    }

    #[test]
    fn every_spelling_has_one_meaning() {
        for line in ["-I x", "-I=x", "-Ix", "--include-path x", "--include-path=x"] {
            assert_eq!(meaning(&parse_line(line)), "Option(-I x)");
        }
    }

    #[test]
    fn exact_names_beat_joined_forms_and_values_may_start_with_a_dash() {
        let command = parse_line("-lib -lm -t4 -trigraphs -Xcompiler -c -hls -o a -iquote d -");
        assert_eq!(
            meaning(&command),
            "Option(-lib ) Option(-l m) Option(-t 4) Foreign(-trigraphs ) Option(-Xcompiler -c) Option(-hls ) Option(-o a) Foreign(-iquote d) Input( -)"
        );
    }

    #[test]
    fn the_next_word_tells_nvcc_from_gcc() {
        assert_eq!(
            meaning(&parse_line("-O 2 -O a.cu -Werror reorder -Werror a.cu -Werror")),
            "Option(-O 2) Foreign(-O ) Input( a.cu) Option(-Werror reorder) Foreign(-Werror ) Input( a.cu) Foreign(-Werror )"
        );
    }

    #[test]
    fn variables_and_arguments_are_one_stream() {
        let command =
            parse(&[("NVCC_PREPEND_FLAGS", "-g -I"), ("NVCC_APPEND_FLAGS", "out")], &["inc".into(), "-o".into()])
                .unwrap();
        assert_eq!(meaning(&command), "Option(-g ) Option(-I inc) Option(-o out)");
        assert_eq!(command.env.values().collect::<Vec<_>>(), [&None, &None]);
    }

    #[test]
    fn files_nest_and_their_faults_are_named() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name: &str| dir.path().join(name).display().to_string();
        let write = |name: &str, text: &str| std::fs::write(path(name), text).unwrap();
        let read = |name: &str| parse(&[], &["-optf".into(), path(name).into()]);
        write("outer", &format!("\u{feff}-g\r\n-optf {0},{0} @{1}", path("inner"), path("at")));
        write("inner", "-DA");
        write("at", "'a b.cu'");
        assert_eq!(meaning(&read("outer").unwrap()), "Option(-g ) Option(-D A) Option(-D A) Input( a b.cu)");
        write("loop", &format!("-optf {}", path("loop")));
        write("open", "-I");
        write("wide", "-\0g\0");
        for (name, said) in
            [("loop", "includes itself"), ("gone", "No such file"), ("open", "argument expected"), ("wide", "NUL")]
        {
            assert!(read(name).unwrap_err().cause.contains(said), "{name}");
        }
    }

    proptest::proptest! {
        #[test]
        fn rendering_gives_back_every_byte(words in proptest::collection::vec(
            proptest::string::bytes_regex("(?-u)(-|--|-I|-D|-l|-O|-Werror|-arch|-Xcompiler|-hls|-z|x)=?[\\x01-\\xff]{0,4}").unwrap(), 0..12,
        )) {
            let words: Vec<_> = words.into_iter().map(os).chain(["end.cu".into()]).collect();
            assert_eq!(parse(&[], &words).unwrap().words(), words);
        }
    }
}
