//! Settings, from variables and TOML files. Each value knows where it came from.

mod fault;
mod file;
mod keys;
pub mod pinned;
mod setting;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::fault::{Fault, Place};
pub use self::file::{variables_as_toml, variables_made_absolute};
pub use self::keys::{KEYS, variable};
use self::pinned::Pinned;
use self::setting::Values;
pub use self::setting::{Origin, Setting, standard_year};
use crate::base::cpu::Cpu;
use crate::base::error::{Error, Result};
use crate::base::version::Version;
use crate::base::{report, text};
use crate::settings::context::{Context, continued_to_original};

pub const FILE_NAME: &str = "gpushim.toml";
const DEFAULT_REUSE_SIZE: u64 = 1_000_000_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Log {
    Quiet,
    #[default]
    Notice,
    Debug,
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The version of the toolkit to use, as plain numbers.
    pub cuda: Option<Setting>,
    pub nvcc: Option<Setting>,
    pub hipcc: Option<Setting>,
    pub host: Option<Setting>,
    pub arch: Option<Setting>,
    pub hip_arch: Option<Setting>,
    pub force_arch: Option<Setting>,
    /// Whether a command whose targets run on no GPU here gets machine code for those too.
    pub add_native: bool,
    /// Flags to put before and after the arguments.
    pub nvcc_flags: [Option<Setting>; 2],
    pub hipcc_flags: [Option<Setting>; 2],
    pub launcher: Option<Setting>,
    /// `None` lets the machine's load decide.
    pub threads: Option<usize>,
    /// The most bytes that the results of steps may take.
    pub reuse_size: u64,
    pub reproducible: bool,
    pub legacy: bool,
    /// The year of the oldest C++ standard that a command may keep, such as 17.
    pub min_std: Option<u32>,
    /// The CPU that programs are built for, where a command names no host compiler.
    pub cpu: Option<Cpu>,
    /// The likes of `/usr/local/cuda` at which `run` shows its command a root.
    pub provide: Vec<Utf8PathBuf>,
    pub strict: bool,
    pub disable: Option<Setting>,
    disabled: Vec<String>,
    pub log: Log,
    /// Where `setup` gets NVIDIA's archives.
    pub mirror: Option<Setting>,
    pub cache_dir: Option<Utf8PathBuf>,
    system_root: Option<Utf8PathBuf>,
    /// The project's `gpu-toolchain.toml`, which is one of the layers of the settings above.
    pub pinned: Option<Pinned>,
}

impl Settings {
    pub fn load(context: &Context) -> Result<Self> {
        let (settings, faults) = Self::load_what_is_good(context);
        match faults.into_iter().next() {
            Some(fault) => Err(fault.error),
            None => Ok(settings),
        }
    }

    /// The settings as they would be without those that cannot be used, and what is wrong with each of those.
    pub fn load_what_is_good(context: &Context) -> (Self, Vec<Fault>) {
        let mut faults = Vec::new();
        let pinned = context.project_file().map(|path| Pinned::read(path, &mut faults));
        let values = layered_values(context, pinned.as_ref(), &mut faults);
        let get = |key| values.get(key).cloned();
        let program = |key| get(key).map(|setting| setting.with_program_resolved(context));
        let directory = |key| values.get(key).and_then(|setting| setting.directory(context));
        let mut checked = Checked { values: &values, faults };

        let launcher = match values.get("launcher") {
            Some(setting) if setting.value.eq_ignore_ascii_case("none") => None,
            _ => program("launcher"),
        };
        let levels = [("quiet", Log::Quiet), ("notice", Log::Notice), ("debug", Log::Debug)];
        let settings = Self {
            cuda: checked.read("cuda", |setting| setting.clone().with_plain_version()),
            nvcc: program("nvcc"),
            hipcc: program("hipcc"),
            host: program("host"),
            arch: get("arch"),
            hip_arch: get("hip_arch"),
            force_arch: get("force_arch"),
            add_native: checked.read("add_native", Setting::switch).unwrap_or(false),
            nvcc_flags: ["nvcc_prepend_flags", "nvcc_append_flags"].map(get),
            hipcc_flags: ["hipcc_prepend_flags", "hipcc_append_flags"].map(get),
            launcher,
            threads: checked.read("threads", Setting::thread_count).flatten(),
            reuse_size: checked.read("reuse_size", Setting::byte_count).unwrap_or(DEFAULT_REUSE_SIZE),
            reproducible: checked.read("reproducible", Setting::switch).unwrap_or(false),
            legacy: checked.read("legacy", Setting::switch).unwrap_or(false),
            min_std: checked.read("min_std", |it| standard_year(&it.value).map_err(|error| error.within(&it.origin))),
            cpu: checked.read("cpu", |it| it.value.parse().map_err(|error: Error| error.within(&it.origin))),
            provide: values.get("provide").map(|it| items(&it.value).map(Into::into).collect()).unwrap_or_default(),
            strict: checked.read("strict", Setting::switch).unwrap_or(false),
            disable: get("disable"),
            disabled: values.get("disable").map(|setting| rule_names(&setting.value)).unwrap_or_default(),
            log: checked.read("log", |setting| setting.one_of(&levels)).unwrap_or_default(),
            mirror: get("mirror"),
            cache_dir: directory("cache_dir"),
            system_root: directory("system_root"),
            pinned,
        };
        (settings, checked.faults)
    }

    /// What `--cuda` does.
    pub fn ask_for_cuda(&mut self, version: &Version) {
        self.cuda = Some(Setting { value: version.to_string(), origin: Origin::Variable("--cuda".into()) });
        self.nvcc = None;
    }

    /// The project's file and its `cuda`, unless an option or a variable has overruled that.
    pub fn pinned_cuda(&self) -> Option<(&Pinned, &Setting)> {
        let (pinned, cuda) = (self.pinned.as_ref()?, self.cuda.as_ref()?);
        pinned.holds(cuda).then_some((pinned, cuda))
    }

    /// The keys of the project's file with the values in force, for a root. The root itself stands for `cuda`.
    pub fn pinned_text(&self) -> String {
        let Some(pinned) = &self.pinned else { return String::new() };
        let text = |setting: &Option<Setting>| setting.as_ref().map(|setting| setting.value.clone());
        let in_force = [
            ("arch", text(&self.arch)),
            ("hip_arch", text(&self.hip_arch)),
            ("legacy", Some(self.legacy.to_string())),
            ("min_std", self.min_std.map(|year| year.to_string())),
            ("cpu", self.cpu.map(|cpu| cpu.to_string())),
        ];
        let kept = in_force.into_iter().filter(|(key, _)| pinned.value(key).is_some());
        toml::Table::from_iter(kept.filter_map(|(key, value)| Some((key.into(), value?.into())))).to_string()
    }

    /// The CPU to build for, if that takes a cross compiler.
    pub fn foreign_cpu(&self) -> Option<Cpu> {
        self.cpu.filter(|cpu| cpu.is_foreign())
    }

    pub fn disabled_rules(&self) -> &[String] {
        &self.disabled
    }

    pub fn allows(&self, rule: &str) -> bool {
        !self.disabled.iter().any(|name| name == rule || name == "all")
    }

    pub fn is_quiet(&self) -> bool {
        self.log == Log::Quiet
    }

    /// Prints a notice, unless `log` is `quiet`.
    pub fn notice(&self, text: impl std::fmt::Display) {
        if !self.is_quiet() {
            report::notice(text);
        }
    }

    /// A standard location such as `usr/local/cuda`.
    pub fn system_path(&self, relative: &str) -> Utf8PathBuf {
        self.system_root.as_deref().unwrap_or(Utf8Path::new("/")).join(relative)
    }
}

/// Interprets values, and keeps what is wrong with those that make no sense.
struct Checked<'a> {
    values: &'a Values,
    faults: Vec<Fault>,
}

impl Checked<'_> {
    /// `None` if the key is not set, or is set to something that `interpret` refuses.
    fn read<T>(&mut self, key: &str, interpret: impl Fn(&Setting) -> Result<T>) -> Option<T> {
        let setting = self.values.get(key)?;
        interpret(setting).map_err(|error| self.faults.push(Fault { place: Place::of(&setting.origin), error })).ok()
    }
}

/// The items of a list, however they are separated.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c.is_whitespace() || ",;:".contains(c)).filter(|item| !item.is_empty())
}

fn rule_names(list: &str) -> Vec<String> {
    items(list).map(|name| name.to_lowercase().replace('_', "-")).collect()
}

/// Each key's value from the strongest layer that has it. The layers are read weakest first.
fn layered_values(context: &Context, pinned: Option<&Pinned>, faults: &mut Vec<Fault>) -> Values {
    let mut values = Values::new();

    let users_file = context.config_home().map(|dir| dir.join(FILE_NAME));
    let shims = continued_to_original(context.shims.clone());
    let files_beside_shims = text::unique(shims.iter().rev().map(|shim| shim.with_file_name(FILE_NAME)));
    for path in users_file.iter().chain(&files_beside_shims) {
        if path.exists() {
            let is_users_default = Some(path) == users_file.as_ref();
            overlay(&mut values, file::read(path, is_users_default, faults));
        }
    }

    if let Some(pinned) = pinned {
        overlay(&mut values, pinned.values.clone());
    }

    if let Some(path) = context.path_var("GPUSHIM_CONFIG") {
        let mut its_faults = Vec::new();
        overlay(&mut values, file::read(&path, false, &mut its_faults));
        for Fault { mut place, error } in its_faults {
            // The file may not be a settings file at all, so the fix is to unset the variable and not to edit the file.
            if matches!(place, Place::File(_)) {
                place = Place::Variable("GPUSHIM_CONFIG".into());
            }
            faults.push(Fault { place, error: error.within("GPUSHIM_CONFIG") });
        }
    }

    let mut from_variables = Values::new();
    for key in KEYS {
        let name = variable(key.name);
        if context.var_os(&name).is_some_and(|value| value.to_str().is_none()) {
            let error = Error::invalid_input(format!("{name} is not valid UTF-8"));
            faults.push(Fault { place: Place::Variable(name), error });
        } else if let Some(setting) = Setting::from_variable(context, &name) {
            from_variables.insert(key.name, setting);
        }
    }
    overlay(&mut values, from_variables);
    values
}

/// `cuda` and `nvcc` both choose the toolkit, so either one in a stronger layer replaces both.
fn overlay(values: &mut Values, layer: Values) {
    if layer.contains_key("cuda") || layer.contains_key("nvcc") {
        values.remove("cuda");
        values.remove("nvcc");
    }
    values.extend(layer);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::text_file::SIZE_LIMIT;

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
        let typed = "\u{feff}\r\n# mine\r\nForce-Arch = [8.6, 9.0]\r\n\r\n\
                     GPUSHIM_LOG = 'Quiet'\r\ndisable = 'Link_Order; nvtx'\r\n";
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
    fn a_size_needs_a_unit() {
        let size = |value: &str| load("", &[("GPUSHIM_REUSE_SIZE", value)]).ok().map(|settings| settings.reuse_size);
        let typed = ["500MB", "500 m", " 1.5 gib ", "0", "Off", "500", "-1G", "1,5G", "big"].map(size);
        let (megabytes, gibibytes) = (Some(500_000_000), Some(3 << 29));
        assert_eq!(typed, [megabytes, megabytes, gibibytes, Some(0), Some(0), None, None, None, None]);
    }

    #[test]
    fn mistakes_name_their_place() {
        for (file, said) in [
            ("arch = sm_80", "line 1"),
            ("arhc = '80'", "`arhc` is not a setting"),
            ("arch = '80'\nARCH = '90'", "set twice"),
            ("strict = 'maybe'", "`strict` in "),
            ("[arch]\nx = 1", "a table is not a value"),
            (&"#".repeat(SIZE_LIMIT + 1), "larger than 1 MiB"),
        ] {
            let cause = load(file, &[]).unwrap_err().cause;
            assert!(cause.contains(said) && cause.contains("settings.toml"), "{cause}");
        }
    }
}
