//! Settings, from variables and TOML files. Each value knows where it came from.

use std::collections::BTreeMap;
use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::{files, text};
use crate::settings::context::Context;

pub const FILE_NAME: &str = "gpushim.toml";
const FILE_LIMIT: usize = 1 << 20;

/// The TOML keys. Each variable is `GPUSHIM_` and the key in capitals.
pub const KEYS: &[&str] = &[
    "nvcc",
    "hipcc",
    "host",
    "arch",
    "hip_arch",
    "force_arch",
    "nvcc_prepend_flags",
    "nvcc_append_flags",
    "hipcc_prepend_flags",
    "hipcc_append_flags",
    "launcher",
    "threads",
    "reproducible",
    "strict",
    "disable",
    "log",
    "cache_dir",
    "system_root",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    Variable(String),
    File { path: Utf8PathBuf, key: &'static str, is_users_default: bool },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::File { path, key, .. } => write!(f, "`{key}` in {path}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub value: String,
    pub origin: Origin,
}

impl Setting {
    pub fn from_variable(context: &Context, name: &str) -> Option<Self> {
        Some(Self { value: context.var(name)?.trim().into(), origin: Origin::Variable(name.into()) })
    }

    /// Reads the value as a path: `~/` is the home directory, and a file's paths start at that file.
    fn anchored(mut self, context: &Context) -> Self {
        if let (Some(rest), Some(home)) = (self.value.strip_prefix("~/"), context.var("HOME")) {
            self.value = Utf8Path::new(home).join(rest).into();
        } else if let (Origin::File { path, .. }, true) = (&self.origin, self.value.contains('/')) {
            self.value = files::parent(path).join(&self.value).into();
        }
        self
    }

    /// Splits the value as a POSIX shell would.
    pub fn words(&self) -> Result<Vec<std::ffi::OsString>> {
        if self.value.contains('\u{a0}') {
            return Err(Error::new("it has a no-break space, which would join two flags")
                .within(&self.origin)
                .fix("retype the spaces"));
        }
        let words = shlex::split(&self.value.replace("\r\n", "\n"))
            .ok_or_else(|| Error::new("a quote is not closed").within(&self.origin))?;
        Ok(words.into_iter().map(Into::into).collect())
    }

    /// The program that the value names: a path, a directory that holds `name`, or a name on PATH.
    pub fn program(&self, context: &Context, name: &str) -> Utf8PathBuf {
        match files::absolute(Utf8Path::new(&self.value)) {
            Some(dir) if dir.is_dir() => {
                Some(dir.join(name)).filter(|path| path.is_file()).unwrap_or_else(|| dir.join("bin").join(name))
            }
            Some(file) if self.value.contains('/') => file,
            _ => context.which(&self.value).unwrap_or_else(|| self.value.as_str().into()),
        }
    }

    pub fn is_users_default(&self) -> bool {
        matches!(self.origin, Origin::File { is_users_default: true, .. })
    }

    fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let choice = choices.iter().find(|(word, _)| self.value.eq_ignore_ascii_case(word));
        choice.map(|(_, value)| *value).ok_or_else(|| {
            let words = text::join(choices.iter().map(|(word, _)| word), ", ");
            Error::new(format!("`{}` is not understood", self.value))
                .within(&self.origin)
                .fix(format!("use one of: {words}"))
        })
    }

    /// Like nvcc's own option, 0 leaves the number open.
    fn thread_count(&self) -> Result<Option<usize>> {
        match self.value.parse() {
            Ok(count) => Ok(Some(count).filter(|count| *count > 0)),
            Err(_) => {
                self.one_of(&[("auto", None), ("off", Some(1))]).map_err(|error| error.fix("use auto, or a number"))
            }
        }
    }

    fn switch(&self) -> Result<bool> {
        let on = ["1", "true", "yes", "on"].map(|word| (word, true));
        self.one_of(&[on, ["0", "false", "no", "off"].map(|word| (word, false))].concat())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Log {
    Quiet,
    #[default]
    Notice,
    Debug,
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub nvcc: Option<Setting>,
    pub hipcc: Option<Setting>,
    pub host: Option<Setting>,
    pub arch: Option<Setting>,
    pub hip_arch: Option<Setting>,
    pub force_arch: Option<Setting>,
    /// Flags to put before and after the arguments.
    pub nvcc_flags: [Option<Setting>; 2],
    pub hipcc_flags: [Option<Setting>; 2],
    pub launcher: Option<Setting>,
    /// `None` lets the machine's load decide.
    pub threads: Option<usize>,
    pub reproducible: bool,
    pub strict: bool,
    pub disable: Option<Setting>,
    disabled: Vec<String>,
    pub log: Log,
    pub cache_dir: Option<Utf8PathBuf>,
    system_root: Option<Utf8PathBuf>,
}

impl Settings {
    pub fn load(context: &Context) -> Result<Self> {
        let values = layered_values(context)?;
        let get = |key| values.get(key).cloned();
        let program = |key| get(key).map(|setting| setting.anchored(context));
        let directory = |key| program(key).and_then(|setting| files::absolute(Utf8Path::new(&setting.value)));
        let switch = |key| get(key).map_or(Ok(false), |setting| setting.switch());
        let levels = [("quiet", Log::Quiet), ("notice", Log::Notice), ("debug", Log::Debug)];
        Ok(Self {
            nvcc: program("nvcc"),
            hipcc: program("hipcc"),
            host: program("host"),
            hip_arch: get("hip_arch"),
            nvcc_flags: ["nvcc_prepend_flags", "nvcc_append_flags"].map(get),
            hipcc_flags: ["hipcc_prepend_flags", "hipcc_append_flags"].map(get),
            arch: get("arch"),
            force_arch: get("force_arch"),
            launcher: program("launcher").filter(|setting| !setting.value.eq_ignore_ascii_case("none")),
            threads: get("threads").map_or(Ok(None), |setting| setting.thread_count())?,
            reproducible: switch("reproducible")?,
            strict: switch("strict")?,
            disabled: get("disable").map(|setting| rule_names(&setting.value)).unwrap_or_default(),
            disable: get("disable"),
            log: get("log").map_or(Ok(Log::Notice), |setting| setting.one_of(&levels))?,
            cache_dir: directory("cache_dir"),
            system_root: directory("system_root"),
        })
    }

    pub fn disabled_rules(&self) -> &[String] {
        &self.disabled
    }

    pub fn allows(&self, rule: &str) -> bool {
        !self.disabled.iter().any(|name| name == rule || name == "all")
    }

    /// A standard location such as `usr/local/cuda`.
    pub fn system_path(&self, relative: &str) -> Utf8PathBuf {
        self.system_root.as_deref().unwrap_or(Utf8Path::new("/")).join(relative)
    }
}

fn rule_names(list: &str) -> Vec<String> {
    let names = list.split(|c: char| c.is_whitespace() || ",;:".contains(c)).filter(|name| !name.is_empty());
    names.map(|name| name.to_lowercase().replace('_', "-")).collect()
}

/// Each key's value from the strongest layer that has it.
fn layered_values(context: &Context) -> Result<BTreeMap<&'static str, Setting>> {
    let mut values = BTreeMap::new();
    let users = context.config_home().map(|dir| dir.join(FILE_NAME));
    let beside = text::unique(context.shims.iter().rev().map(|shim| shim.with_file_name(FILE_NAME)));
    for path in users.iter().chain(&beside).filter(|path| path.exists()) {
        values.extend(read_file(path, Some(path) == users.as_ref())?);
    }
    if let Some(path) = context.path_var("GPUSHIM_CONFIG") {
        values.extend(read_file(&path, false).map_err(|error| error.within("GPUSHIM_CONFIG"))?);
    }
    for key in KEYS {
        let name = variable(key);
        if context.var_os(&name).is_some_and(|value| value.to_str().is_none()) {
            return Err(Error::new(format!("{name} is not valid UTF-8")));
        }
        values.extend(Setting::from_variable(context, &name).map(|setting| (*key, setting)));
    }
    Ok(values)
}

/// The settings that variables hold now, as a file for a root. A root names its compilers itself.
pub fn variables_as_toml(context: &Context) -> Option<String> {
    let keys = KEYS.iter().filter(|key| !["nvcc", "hipcc", "log", "system_root"].contains(key));
    let entry = |key: &&str| {
        let value = Setting::from_variable(context, &variable(key))?.value;
        // In a file, a relative path would start at that file.
        let is_path = ["host", "launcher", "cache_dir"].contains(key) && value.contains('/') && !value.starts_with('~');
        let path = is_path.then(|| files::absolute(Utf8Path::new(&value))).flatten();
        Some((key.to_string(), toml::Value::from(path.map_or(value, String::from))))
    };
    Some(keys.filter_map(entry).collect::<toml::Table>())
        .filter(|table| !table.is_empty())
        .map(|table| table.to_string())
}

pub fn variable(key: &str) -> String {
    format!("GPUSHIM_{}", key.to_uppercase())
}

fn read_file(path: &Utf8Path, is_users_default: bool) -> Result<BTreeMap<&'static str, Setting>> {
    let bytes = files::read_start(path, FILE_LIMIT + 1).context(format_args!("read {path}"))?;
    if bytes.len() > FILE_LIMIT {
        return Err(Error::new(format!("{path} is larger than 1 MiB, the limit for a settings file")));
    }
    let table: toml::Table = toml::from_slice(&bytes).map_err(|error| {
        Error::new(error.to_string().trim_end())
            .within(path)
            .fix("write one setting a line, with text in quotes: arch = \"8.6\"")
    })?;
    let mut values = BTreeMap::new();
    for (typed, value) in &table {
        let key = known_key(typed).map_err(|error| error.within(path))?;
        let origin = Origin::File { path: path.to_owned(), key, is_users_default };
        let value = as_text(value, key.ends_with("_flags")).map_err(|error| error.within(&origin))?.trim().to_owned();
        if values.insert(key, Setting { value, origin }).is_some() {
            return Err(Error::new(format!("{path}: `{key}` is set twice")).fix("keep one of the two lines"));
        }
    }
    values.retain(|_, setting| !setting.value.is_empty());
    Ok(values)
}

fn known_key(typed: &str) -> Result<&'static str> {
    let plain = typed.to_lowercase().replace('-', "_");
    let plain = plain.strip_prefix("gpushim_").unwrap_or(&plain);
    let key = KEYS.iter().copied().find(|key| *key == plain);
    key.ok_or_else(|| Error::new(format!("`{typed}` is not a setting")).fix(format!("use one of: {}", KEYS.join(", "))))
}

/// A TOML value as the same setting would be written in a variable.
fn as_text(value: &toml::Value, is_words: bool) -> Result<String> {
    match value {
        toml::Value::String(text) => Ok(text.clone()),
        toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => Ok(value.to_string()),
        toml::Value::Array(items) => {
            let items = items.iter().map(|item| as_text(item, false)).collect::<Result<Vec<_>>>()?;
            Ok(if is_words { text::shell_line(items) } else { items.join(" ") })
        }
        other => Err(Error::new(format!("a {} is not a value here", other.type_str()))
            .fix("write text, a number, true, false or a list")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, vars: &[(&str, &str)]) -> Result<Settings> {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("settings.toml");
        std::fs::write(&path, file).unwrap();
        Settings::load(&Context::with_vars(&[vars, &[("GPUSHIM_CONFIG", path.to_str().unwrap())]].concat()))
    }

    #[test]
    fn a_variable_beats_a_file_key_by_key() {
        let settings = load("arch = '80'\nstrict = true", &[("GPUSHIM_ARCH", "90"), ("GPUSHIM_STRICT", " ")]).unwrap();
        assert_eq!(
            settings.arch.unwrap(),
            Setting { value: "90".into(), origin: Origin::Variable("GPUSHIM_ARCH".into()) }
        );
        assert!(settings.strict);
    }

    #[test]
    fn files_are_read_as_people_type_them() {
        let typed = "\u{feff}\r\n# mine\r\nForce-Arch = [8.6, 9.0]\r\n\r\nGPUSHIM_LOG = 'Quiet'\r\ndisable = 'Link_Order; nvtx'\r\n";
        let settings = load(typed, &[]).unwrap();
        assert_eq!(settings.force_arch.as_ref().unwrap().value, "8.6 9.0");
        assert_eq!(settings.log, Log::Quiet);
        assert!(!settings.allows("link-order") && !settings.allows("nvtx") && settings.allows("dialect"));
    }

    #[test]
    fn flags_are_split_as_a_shell_would_or_refused() {
        let words = |value: &str| {
            load(&format!("nvcc_append_flags = {value}"), &[]).unwrap().nvcc_flags[1].as_ref().unwrap().words()
        };
        assert_eq!(words("\"'-DA=a b' -g\"").unwrap(), words("['-DA=a b', '-g']").unwrap());
        assert!(words("'-DA=1\u{a0}-g'").unwrap_err().cause.contains("no-break space"));
    }

    #[test]
    fn paths_start_at_the_file_or_the_home_directory() {
        let settings = load("nvcc = 'cuda/bin/nvcc'\nhost = '~/g++'", &[("HOME", "/home/u")]).unwrap();
        assert!(settings.nvcc.unwrap().value.starts_with('/'));
        assert_eq!(settings.host.unwrap().value, "/home/u/g++");
    }

    #[test]
    fn mistakes_name_their_place() {
        for (file, said) in [
            ("arch = sm_80", "line 1"),
            ("arhc = '80'", "`arhc` is not a setting"),
            ("arch = '80'\nARCH = '90'", "set twice"),
            ("strict = 'maybe'", "`strict` in "),
            ("[arch]\nx = 1", "a table is not a value"),
            (&"#".repeat(FILE_LIMIT + 1), "larger than 1 MiB"),
        ] {
            let cause = load(file, &[]).unwrap_err().cause;
            assert!(cause.contains(said) && cause.contains("settings.toml"), "{cause}");
        }
    }
}
