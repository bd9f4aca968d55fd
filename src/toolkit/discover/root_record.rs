//! Recognises a toolkit root that gpushim wrote. It stands for the toolkits it was made from.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorContext, Result};
use crate::base::files;
use crate::settings::config::Setting;
use crate::settings::context::Context;
use crate::toolkit::Machine;

pub const FILE: &str = "gpushim-root.json";
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub nvcc: Option<Utf8PathBuf>,
    /// hipcc, or clang where there is no hipcc.
    pub hipcc: Option<Utf8PathBuf>,
    /// The text that `install` put in `bin/gpushim.toml`, which tells it from the user's edits.
    pub settings: Option<String>,
}

impl Record {
    pub fn read(root: &Utf8Path) -> Result<Self> {
        let path = root.join(FILE);
        let json: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&path).context(format_args!("read {path}"))?)
                .context(format_args!("read {path}"))?;
        match json["format"].as_u64() {
            Some(format) if format > FORMAT.into() => {
                Err(Error::new(format!("{root} has format {format}, from a newer gpushim")).fix("upgrade gpushim"))
            }
            _ => serde_json::from_value(json).context(format_args!("read {path}")),
        }
    }
}

fn around(shim: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(files::parent(files::parent(shim))).filter(|root| root.join(FILE).exists()).map(Into::into)
}

/// The root that this process was started from.
pub fn around_shim(context: &Context) -> Option<Utf8PathBuf> {
    context.shims.iter().find_map(|shim| around(shim))
}

/// The real compiler behind a gpushim that is part of a root.
pub fn stands_for(shim: &Utf8Path, pick: fn(Record) -> Option<Utf8PathBuf>) -> Result<Utf8PathBuf, String> {
    let root = files::link_chain(shim).find_map(|shim| around(&shim)).ok_or("it is gpushim itself")?;
    let compiler = pick(Record::read(&root).map_err(|error| error.cause)?).ok_or("it is gpushim itself")?;
    match () {
        _ if !compiler.exists() => Err(format!("the root {root} was made from {compiler}, which is gone")),
        _ if super::programs::is_gpushim(&compiler) => {
            Err(format!("the root {root} was made from {compiler}, which is now gpushim itself"))
        }
        _ => Ok(compiler),
    }
}

/// The toolkit of the root that the shim runs from, since the build has that root's headers and libraries.
/// It yields to a setting made for this build, and to a variable changed since the root was exported.
pub fn binding<T>(
    machine: &Machine,
    setting: Option<&Setting>,
    variables: &[&str],
    pick: fn(Record) -> Option<Utf8PathBuf>,
    examine: fn(&Machine, &Utf8Path) -> Result<T, String>,
) -> Result<Option<(T, String)>> {
    let Some(root) = machine.root.as_ref().filter(|_| setting.is_none_or(Setting::is_users_default)) else {
        return Ok(None);
    };
    let context = &machine.context;
    let is_changed = |name: &&str| {
        context.exported.values.contains_key(*name)
            && context.var(name).is_some()
            && !context.exported.is_ours(name, context.actual(name))
    };
    if context.exported.root.as_ref() == Some(root) && variables.iter().any(is_changed) {
        return Ok(None);
    }
    let Some(compiler) = pick(Record::read(root)?) else { return Ok(None) };
    let found = examine(machine, &compiler).map_err(|why| {
        Error::new(format!("the root {root} was made from {compiler}, which is gone or broken: {why}")).fix(format!(
            "make it again with `gpushim install {}`, or start a new `gpushim env` or `run`",
            crate::base::text::shell_line([root])
        ))
    })?;
    Ok(Some((found, format!("the root {root}"))))
}
