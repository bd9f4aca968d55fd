//! What will run, and why. Plain data.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::text::shell_line;
use crate::model::args::Invocation;

/// A change that a rule made.
#[derive(Debug, Clone)]
pub struct Applied {
    pub rule: &'static str,
    pub reason: String,
    /// Whether it changes what is built, and so is printed.
    pub is_notice: bool,
    pub removed: Vec<OsString>,
    pub added: Vec<OsString>,
}

impl Applied {
    /// A silent change that was made outside the list of rules.
    pub fn note(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { rule, reason: reason.into(), is_notice: false, removed: Vec::new(), added: Vec::new() }
    }
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub program: Utf8PathBuf,
    /// What the program is told that it is called, if not by its path.
    pub argv0: Option<Utf8PathBuf>,
    pub arguments: Vec<OsString>,
    /// Variables to set, or with `None` to remove.
    pub env: BTreeMap<String, Option<OsString>>,
    pub changes: Vec<Applied>,
    /// What the command does, for threads and compiler caches.
    pub work: Work,
}

#[derive(Debug, Clone, Default)]
pub struct Work {
    /// The programs and libraries that shape the output. Empty unless this is a compile.
    pub tools: Vec<Utf8PathBuf>,
    /// Whether a compiler cache could serve it.
    pub is_cacheable: bool,
    /// How many threads nvcc could keep busy. Below 2 it is given none.
    pub parallelism: usize,
    /// Whether it is nvcc's `-E`, which shows only one of a CUDA source's passes.
    pub preprocesses_in_part: bool,
}

impl Plan {
    pub fn new(program: &Utf8Path, command: Invocation, changes: Vec<Applied>) -> Self {
        Self {
            program: program.into(),
            argv0: None,
            arguments: command.args.into_iter().flat_map(|arg| arg.words).collect(),
            env: command.env,
            changes,
            work: Work::default(),
        }
    }

    pub fn verbatim(program: &Utf8Path, arguments: &[OsString]) -> Self {
        Self { arguments: arguments.into(), ..Self::new(program, Invocation::default(), Vec::new()) }
    }

    pub fn notices(&self) -> impl Iterator<Item = &Applied> {
        self.changes.iter().filter(|change| change.is_notice)
    }

    /// A line for a POSIX shell that does what the plan does.
    pub fn shell_command(&self) -> String {
        let removals =
            self.env.iter().filter(|(_, value)| value.is_none()).flat_map(|(name, _)| ["-u".into(), name.into()]);
        let assign = |(name, value): (&String, &Option<OsString>)| {
            Some(OsString::from_iter([format!("{name}=").into(), value.clone()?]))
        };
        let prefix = (!self.env.is_empty())
            .then(|| "env".into())
            .into_iter()
            .chain(removals)
            .chain(self.env.iter().filter_map(assign));
        shell_line(prefix.chain([self.program.clone().into()]).chain(self.arguments.iter().cloned()))
    }

    pub fn explanation(&self) -> String {
        let mut text = format!("{}\n", self.shell_command());
        for change in &self.changes {
            let _ = write!(
                text,
                "\n{}{}: {}\n",
                change.rule,
                if change.is_notice { " (notice)" } else { "" },
                change.reason
            );
            for (sign, words) in
                [('-', &change.removed), ('+', &change.added)].into_iter().filter(|(_, words)| !words.is_empty())
            {
                let _ = writeln!(text, "  {sign} {}", shell_line(words));
            }
        }
        text
    }

    pub fn json(&self) -> serde_json::Value {
        let words =
            |words: &[OsString]| words.iter().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>();
        let change = |change: &Applied| serde_json::json!({"rule": change.rule, "reason": change.reason, "notice": change.is_notice, "removed": words(&change.removed), "added": words(&change.added)});
        let env: BTreeMap<_, _> =
            self.env.iter().map(|(name, value)| (name, value.as_ref().map(|value| value.to_string_lossy()))).collect();
        serde_json::json!({
            "program": self.program,
            "argv0": self.argv0.as_ref().unwrap_or(&self.program),
            "arguments": words(&self.arguments),
            "environment": env,
            "changes": self.changes.iter().map(change).collect::<Vec<_>>(),
        })
    }
}
