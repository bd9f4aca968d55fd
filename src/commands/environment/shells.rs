//! Writes variables in each shell's syntax.

use crate::base::text;
use crate::commands::environment::Variables;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Shell {
    #[value(alias = "sh")]
    Bash,
    Zsh,
    Fish,
    Json,
    /// For appending to $GITHUB_ENV
    Github,
}

pub fn script(shell: Shell, variables: &Variables) -> String {
    let line = |(name, value): (&String, &Option<String>)| match (shell, value.as_deref()) {
        (Shell::Fish, Some(value)) => format!("set -gx {name} {};\n", fish_value(name, value)),
        (Shell::Fish, None) => format!("set -e {name}; or true;\n"),
        (Shell::Github, value) => github_line(name, value.unwrap_or_default()),
        (_, Some(value)) => format!("export {name}={};\n", bstr::BString::from(text::shell_quote(value.as_bytes()))),
        (_, None) => format!("unset {name};\n"),
    };
    if shell == Shell::Json {
        format!("{:#}\n", serde_json::json!(variables))
    } else {
        variables.iter().map(line).collect()
    }
}

/// fish keeps a variable whose name ends in PATH as a list.
fn fish_value(name: &str, value: &str) -> String {
    let quote = |word: &str| format!("'{}'", word.replace('\\', "\\\\").replace('\'', "\\'"));
    if name.ends_with("PATH") { text::join(value.split(':').map(quote), " ") } else { quote(value) }
}

/// GitHub reads the rest of the line as it is. A value with line breaks needs a delimiter that is not in it.
fn github_line(name: &str, value: &str) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}\n");
    }
    let end = format!("gpushim_{}", crate::base::digest::of(&value));
    format!("{name}<<{end}\n{value}\n{end}\n")
}
