//! A consumer's workspace in a `Lab`, under real Bazel with no network.

use std::sync::{Mutex, MutexGuard};

use serde_json::Value;

use crate::support::*;

pub const EXAMPLE: &str = "bazel/example";
pub const PROJECT: &str = "tests/bazel/project";

/// One server at a time: each wants a gigabyte and every core.
static SERVER: Mutex<()> = Mutex::new(());

pub struct Workspace {
    pub lab: Lab,
    /// The checkout that commands run in.
    dir: &'static str,
    _turn: MutexGuard<'static, ()>,
}

/// An action that was not up to date.
#[derive(Debug)]
pub struct Spawn {
    pub mnemonic: String,
    pub is_cacheable: bool,
    pub is_hit: bool,
}

impl Workspace {
    /// Copies `source` to `$HOME/one` and, a level deeper, to `$HOME/second/two`. Both have the example's flags.
    pub fn new(lab: Lab, major: u32, source: &str) -> Self {
        let bazel = toolchain(&format!("bazel{major}"));
        let turn = SERVER.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        lab.ok(&format!(
            r#""$REPO/tests/bazel/offline-bazel" '{bazel}' offline
            ln -s ../offline/bazel bin/
            mkdir one second
            cp -r "$REPO/{source}"/[A-Za-z]* "$REPO/{EXAMPLE}/.bazelrc" one
            rm -f one/bazel-*
            echo "common '--override_module=gpushim=$REPO' --noshow_progress" >>one/.bazelrc
            # The mounts are for a checkout and toolchains under /tmp, which the sandbox hides.
            echo "common '--sandbox_add_mount_pair=$(dirname '{bazel}')'" >>one/.bazelrc
            echo "common '--sandbox_add_mount_pair=$REPO'" >>one/.bazelrc
            cp -r one second/two"#
        ));
        Self { lab, dir: "one", _turn: turn }
    }

    pub fn move_to_second_checkout(&mut self) {
        self.ok("bazel shutdown");
        self.dir = "second/two";
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Output {
        self.lab.ok(&format!("cd {}; {script}", self.dir))
    }

    #[track_caller]
    pub fn prints(&self, script: &str) -> String {
        self.ok(script).out.trim().into()
    }

    #[track_caller]
    pub fn fails(&self, script: &str, parts: &[&str]) {
        self.lab.fails(&format!("cd {}; {script}", self.dir), parts);
    }

    /// Builds, and returns what Bazel's execution log lists.
    #[track_caller]
    pub fn spawns(&self, arguments: &str) -> Vec<Spawn> {
        let log = self.prints(&format!("bazel build --execution_log_json_file=$HOME/log {arguments}; cat ~/log"));
        let read = |entry: Value| Spawn {
            mnemonic: entry["mnemonic"].as_str().unwrap().into(),
            is_cacheable: entry["cacheable"] == true,
            is_hit: entry["runner"] == "remote cache hit",
        };
        serde_json::Deserializer::from_str(&log).into_iter().map(|entry| read(entry.unwrap())).collect()
    }

    /// Builds, and returns how many CUDA sources were compiled.
    #[track_caller]
    pub fn compiles(&self, arguments: &str) -> usize {
        self.spawns(arguments).iter().filter(|spawn| spawn.mnemonic == "CudaCompile").count()
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // Also ends the server, and removes outputs that are read-only.
        self.lab.run(&format!("cd {}; bazel clean --expunge; chmod -R u+w ~/offline/root", self.dir));
    }
}
