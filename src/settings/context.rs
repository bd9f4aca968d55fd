//! The process's surroundings, read once. Everything else asks a `Context`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::error::{ErrorContext, Result};
use crate::base::files;
use crate::settings::exported::{self, Exported};

#[derive(Debug, Clone, Default)]
pub struct Context {
    vars: BTreeMap<OsString, OsString>,
    /// What an earlier `gpushim env` or `run` put in `vars`.
    pub exported: Exported,
    /// The values that those variables would have without it.
    users_own: BTreeMap<String, Option<OsString>>,
    /// The gpushim executable, with links resolved.
    pub executable: Utf8PathBuf,
    /// The link or copy that the caller ran, then each link on the way to the executable.
    pub shims: Vec<Utf8PathBuf>,
}

impl Context {
    pub fn current() -> Result<Self> {
        let executable = std::env::current_exe().context("find the gpushim executable")?;
        let executable = Utf8PathBuf::try_from(executable).context("use gpushim's own path")?;
        let shims =
            exec_path().into_iter().flat_map(|path| files::link_chain(&Utf8Path::new(".").join(path))).collect();
        Ok(Self { executable, shims, ..Self::from_vars(std::env::vars_os().collect()) })
    }

    fn from_vars(vars: BTreeMap<OsString, OsString>) -> Self {
        let actual = |name: &str| vars.get(OsStr::new(name)).map(OsString::as_os_str);
        let exported = Exported::read(actual(exported::VARIABLE));
        Self { users_own: exported.undo(actual), exported, vars, ..Self::default() }
    }

    #[cfg(test)]
    pub fn with_vars(vars: &[(&str, &str)]) -> Self {
        Self::from_vars(vars.iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// A variable as a child process would see it.
    pub fn actual(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// A variable as the user set it: what gpushim exported does not pose as their choice.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        self.users_own.get(name).map_or_else(|| self.actual(name), Option::as_deref)
    }

    /// A variable's text. Blank counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.var_os(name)?.to_str().filter(|value| !value.trim().is_empty())
    }

    pub fn path_var(&self, name: &str) -> Option<Utf8PathBuf> {
        files::absolute(Utf8Path::new(self.var(name)?))
    }

    /// The directories of a colon-separated variable.
    pub fn search_path(&self, name: &str) -> Vec<Utf8PathBuf> {
        let entries = self.var_os(name).into_iter().flat_map(std::env::split_paths);
        entries.filter_map(|entry| files::absolute(Utf8Path::from_path(&entry)?)).collect()
    }

    /// Looks a program up as a shell would, keeping links: compilers tell their role by name.
    pub fn which(&self, program: &str) -> Option<Utf8PathBuf> {
        let found = which::which_in(program, self.var_os("PATH"), ".").ok()?;
        files::absolute(Utf8Path::from_path(&found)?)
    }

    pub fn cache_home(&self) -> Option<Utf8PathBuf> {
        self.xdg_dir("XDG_CACHE_HOME", ".cache")
    }

    pub fn config_home(&self) -> Option<Utf8PathBuf> {
        self.xdg_dir("XDG_CONFIG_HOME", ".config")
    }

    pub fn data_home(&self) -> Option<Utf8PathBuf> {
        self.xdg_dir("XDG_DATA_HOME", ".local/share")
    }

    fn xdg_dir(&self, variable: &str, under_home: &str) -> Option<Utf8PathBuf> {
        let absolute = |name| self.var(name).map(Utf8Path::new).filter(|path| path.is_absolute());
        let base = absolute(variable).map(Utf8Path::to_owned);
        Some(base.or_else(|| Some(absolute("HOME")?.join(under_home)))?.join("gpushim"))
    }

    /// A command that runs in this context's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.vars);
        command
    }
}

/// The path given to `execve`. Unlike argv[0], it needs no second search of PATH.
fn exec_path() -> Option<&'static str> {
    // SAFETY: the kernel keeps this NUL-terminated string on the initial stack for the life of the process.
    unsafe {
        let pointer = libc::getauxval(libc::AT_EXECFN) as *const libc::c_char;
        (!pointer.is_null()).then(|| std::ffi::CStr::from_ptr(pointer))?.to_str().ok()
    }
}
