//! Rules are pure functions from a command and facts to changes with reasons.

pub mod cuda;
pub mod hip;

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::base::error::{Error, Result};
use crate::model::args::{Arg, Invocation};
use crate::model::plan::Applied;
use crate::settings::config::Settings;

/// These two are applied while parsing, since the other rules have to see what they bring in.
pub const AT_FILE: &str = "at-file";
pub const EXTRA_FLAGS: &str = "extra-flags";

/// These three are applied to the finished plan.
pub const TOOLKIT_ROOT: &str = "toolkit-root";
pub const LAUNCHER: &str = "launcher";
pub const THREADS: &str = "threads";

pub type Changes = Result<Vec<Change>>;
/// A rule's name and function.
pub type Rule<Facts> = (&'static str, fn(&Invocation, &Facts) -> Changes);

#[derive(Debug, Default)]
pub struct Change {
    reason: String,
    is_notice: bool,
    /// Positions refer to the command as the rule saw it.
    replaced: Vec<(usize, Vec<Arg>)>,
    appended: Vec<Arg>,
    env: Vec<(String, Option<OsString>)>,
}

impl Change {
    /// A repair that loses nothing.
    pub fn silent(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    /// A change in what is built, which the user is told about.
    pub fn aloud(reason: impl Into<String>) -> Self {
        Self { is_notice: true, ..Self::silent(reason) }
    }

    pub fn replace(mut self, at: usize, with: impl IntoIterator<Item = Arg>) -> Self {
        self.replaced.push((at, with.into_iter().collect()));
        self
    }

    pub fn remove(self, positions: impl IntoIterator<Item = usize>) -> Self {
        positions.into_iter().fold(self, |change, at| change.replace(at, []))
    }

    pub fn append(mut self, args: impl IntoIterator<Item = Arg>) -> Self {
        self.appended.extend(args);
        self
    }

    /// Sets a variable, or with `None` removes it.
    pub fn env(mut self, name: &str, value: Option<impl Into<OsString>>) -> Self {
        self.env.push((name.into(), value.map(Into::into)));
        self
    }

    /// This change alone, or none if it would neither do nor say anything.
    pub fn if_any(self) -> Changes {
        let is_empty = !self.is_notice && self.replaced.is_empty() && self.appended.is_empty() && self.env.is_empty();
        Ok(if is_empty { Vec::new() } else { vec![self] })
    }
}

/// One change for each argument that `translate` has a replacement for.
fn translate_each(command: &Invocation, reason: &str, translate: impl Fn(&Arg) -> Option<Vec<Arg>>) -> Changes {
    let change = |(at, arg)| Some(Change::silent(reason).replace(at, translate(arg)?));
    Ok(command.args.iter().enumerate().filter_map(change).collect())
}

/// Adds those of `args` that are not there yet, so that rewriting twice equals rewriting once.
fn ensure(command: &Invocation, reason: impl Into<String>, args: impl IntoIterator<Item = Arg>) -> Changes {
    Change::silent(reason).append(command.lacking(crate::base::text::unique_by_eq(args))).if_any()
}

pub fn names() -> Vec<&'static str> {
    crate::base::text::unique(
        [EXTRA_FLAGS, AT_FILE, crate::toolkit::probe::gpu::DETECTION, TOOLKIT_ROOT, LAUNCHER, THREADS]
            .into_iter()
            .chain(cuda::RULES.iter().map(|(name, _)| *name))
            .chain(hip::RULES.iter().map(|(name, _)| *name)),
    )
}

/// A misspelt name would leave its rule on without a word.
pub fn check_disabled(settings: &Settings) -> Result<()> {
    let unknown = settings.disabled_rules().iter().find(|name| *name != "all" && !names().contains(&name.as_str()));
    match unknown.zip(settings.disable.as_ref()) {
        Some((name, setting)) => Err(Error::new(format!("`{name}` is not a rule"))
            .within(&setting.origin)
            .fix(format!("use all, or any of: {}", names().join(", ")))),
        None => Ok(()),
    }
}

pub fn rewrite<Facts>(
    rules: &[Rule<Facts>],
    command: &mut Invocation,
    facts: &Facts,
    settings: &Settings,
) -> Result<Vec<Applied>> {
    let mut applied = Vec::new();
    for (name, rule) in rules.iter().filter(|(name, _)| settings.allows(name)) {
        let changes = rule(command, facts)?;
        applied.extend(changes.iter().map(|change| describe(name, change, command)));
        apply(changes, command);
    }
    Ok(applied)
}

fn describe(rule: &'static str, change: &Change, command: &Invocation) -> Applied {
    let removed = change.replaced.iter().flat_map(|(at, _)| &command.args[*at].words);
    let added = change.replaced.iter().flat_map(|(_, args)| args).chain(&change.appended).flat_map(|arg| &arg.words);
    Applied {
        rule,
        reason: change.reason.clone(),
        is_notice: change.is_notice,
        removed: removed.cloned().collect(),
        added: added.cloned().collect(),
    }
}

fn apply(changes: Vec<Change>, command: &mut Invocation) {
    let (mut replaced, mut appended) = (BTreeMap::new(), Vec::new());
    for change in changes {
        replaced.extend(change.replaced);
        appended.extend(change.appended);
        command.env.extend(change.env);
    }
    if !replaced.is_empty() {
        for (at, arg) in std::mem::take(&mut command.args).into_iter().enumerate() {
            match replaced.remove(&at) {
                Some(replacement) => command.args.extend(replacement),
                None => command.args.push(arg),
            }
        }
    }
    command.args.extend(appended);
}
