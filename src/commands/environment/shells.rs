//! Writes variables in each shell's syntax.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use bstr::{ByteSlice, concat, join};
use clap::ValueEnum;

use super::{Environment, Variables};
use crate::base::error::{ErrorContext, Result};
use crate::base::{digest, files, text};
use crate::settings::context::Context;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Shell {
    #[value(alias = "sh")]
    Bash,
    Zsh,
    Fish,
    Json,
    /// For appending to $GITHUB_ENV; the shims' directory is added to $GITHUB_PATH
    Github,
}

impl Shell {
    /// The one that `$SHELL` names, else bash.
    pub fn of_user(context: &Context) -> Self {
        let program = context.path_var("SHELL").unwrap_or_default();
        Self::from_str(files::name(&program), true).unwrap_or(Self::Bash)
    }
}

/// The result is bytes, since the user's own entries in a list such as PATH need not be UTF-8.
pub fn script(shell: Shell, variables: &Variables) -> Vec<u8> {
    let statement = match shell {
        Shell::Bash | Shell::Zsh => posix_statement,
        Shell::Fish => fish_statement,
        Shell::Github => github_statement,
        Shell::Json => return json(variables),
    };
    concat(variables.iter().map(|(name, value)| statement(name, value.as_deref().map(OsStrExt::as_bytes))))
}

fn json(variables: &Variables) -> Vec<u8> {
    let as_text: BTreeMap<_, _> =
        variables.iter().map(|(name, value)| (name, value.as_ref().map(|value| value.to_string_lossy()))).collect();
    format!("{:#}\n", serde_json::json!(as_text)).into_bytes()
}

fn posix_statement(name: &str, value: Option<&[u8]>) -> Vec<u8> {
    match value {
        Some(value) => [format!("export {name}=").as_bytes(), &text::shell_quote(value), b";\n"].concat(),
        None => format!("unset {name};\n").into_bytes(),
    }
}

fn fish_statement(name: &str, value: Option<&[u8]>) -> Vec<u8> {
    let Some(value) = value else { return format!("set -e {name}; or true;\n").into_bytes() };
    // fish keeps a variable whose name ends in PATH as a list.
    let words =
        if name.ends_with("PATH") { join(" ", value.split_str(":").map(fish_quote)) } else { fish_quote(value) };
    [format!("set -gx {name} ").as_bytes(), &words, b";\n"].concat()
}

fn fish_quote(word: &[u8]) -> Vec<u8> {
    let escaped = word.replace("\\", "\\\\").replace("'", "\\'");
    [b"'", escaped.as_slice(), b"'"].concat()
}

/// GitHub reads the rest of the line as it is, and has no way to unset a variable.
fn github_statement(name: &str, value: Option<&[u8]>) -> Vec<u8> {
    let value = value.unwrap_or_default();
    if value.find_byteset("\r\n").is_none() {
        return [name.as_bytes(), b"=", value, b"\n"].concat();
    }
    // A value with line breaks needs a delimiter that is not in it.
    let delimiter = format!("gpushim_{}", digest::of_bytes(value));
    [format!("{name}<<{delimiter}\n").as_bytes(), value, format!("\n{delimiter}\n").as_bytes()].concat()
}

/// A GitHub runner puts the directories in the file `$GITHUB_PATH` ahead of any PATH from `$GITHUB_ENV`, so an nvcc
/// that an earlier step added there would hide the shim. The last line of that file comes first.
pub fn move_path_to_github_file(context: &Context, environment: &mut Environment) -> Result<()> {
    let Some(path) = context.path_var("GITHUB_PATH") else { return Ok(()) };
    let earlier_lines = if path.is_file() { fs_err::read(&path)? } else { Vec::new() };
    let line_break = if earlier_lines.is_empty() || earlier_lines.ends_with(b"\n") { "" } else { "\n" };

    let file = std::fs::File::options().create(true).append(true).open(&path);
    let written = file.and_then(|mut file| writeln!(file, "{line_break}{}/bin", environment.root));
    written.context(format_args!("add to {path}, the file that GITHUB_PATH names"))?;
    environment.variables.remove("PATH");
    Ok(())
}
