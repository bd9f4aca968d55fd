//! A scratch machine for one test: an empty environment, the shim first on PATH, and real toolchains behind it.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

pub const GPUSHIM: &str = env!("CARGO_BIN_EXE_gpushim");
pub const REPO: &str = env!("CARGO_MANIFEST_DIR");

/// The prefix of one of `toolchains.py`'s toolchains, installed if it is missing.
pub fn toolchain(name: &str) -> String {
    static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let install = || {
        let output = Command::new("python3").arg(format!("{REPO}/tests/toolchains.py")).arg(name).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        format!("{}/{name}", String::from_utf8(output.stdout).unwrap().trim())
    };
    KNOWN.lock().unwrap().entry(name.into()).or_insert_with(install).clone()
}

/// The directory that holds a toolkit's `bin`.
pub fn toolkit(name: &str) -> String {
    if name != "wheel13" {
        return toolchain(name);
    }
    let python = std::fs::read_dir(toolchain(name) + "/lib").unwrap().next().unwrap().unwrap().path();
    format!("{}/site-packages/nvidia/cu13", python.display())
}

pub fn gcc15() -> String {
    toolchain("gcc15") + "/bin/x86_64-conda-linux-gnu-g++"
}

pub struct Output {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Output {
    pub fn notices(&self) -> Vec<&str> {
        self.err.lines().filter_map(|line| line.strip_prefix("gpushim: ")).collect()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

pub struct Lab {
    dir: tempfile::TempDir,
    vars: BTreeMap<String, String>,
}

impl Lab {
    /// No toolkit, and no GPU whatever the machine has. `$HOME` is the working directory, with a copy of `inputs/`.
    pub fn bare() -> Self {
        let mut lab = Self { dir: tempfile::tempdir().unwrap(), vars: BTreeMap::new() };
        let home = lab.home();
        for dir in ["shim", "bin", "tmp"] {
            std::fs::create_dir(lab.path(dir)).unwrap();
        }
        for name in ["gpushim", "nvcc", "hipcc"] {
            symlink(GPUSHIM, lab.path("shim").join(name)).unwrap();
        }
        let cache = format!("{}/cache", env!("CARGO_TARGET_TMPDIR"));
        lab =
            lab.var("HOME", &home).var("TMPDIR", format!("{home}/tmp")).var("XDG_CACHE_HOME", cache).var("REPO", REPO);
        lab = lab.var("PATH", format!("{home}/shim:{home}/bin:/usr/bin:/bin")).var("CUDA_VISIBLE_DEVICES", "");
        // This directory has no manifests, so no test can fall back on NVIDIA's server.
        lab = lab.var("GPUSHIM_MIRROR", format!("{home}/shim"));
        lab.ok("cp -r $REPO/tests/inputs/. .");
        lab
    }

    /// `$CUDA` is the toolkit, whose `bin` is on PATH behind the shim.
    pub fn with(name: &str) -> Self {
        Self::bare().on_path(&format!("{}/bin", toolkit(name))).var("CUDA", toolkit(name))
    }

    /// Standard locations are looked for under `$HOME/system`, and PATH has no compiler but the system's GCC.
    pub fn isolated(self) -> Self {
        let home = self.home();
        self.ok(
            "mkdir -p system usr-bin; ln -s /usr/bin/* usr-bin/; rm -f usr-bin/{nvcc,hipcc,*clang*,*g++-*,nvidia-smi}",
        );
        let path = self.vars["PATH"].replace("/usr/bin:/bin", &format!("{home}/usr-bin"));
        self.var("GPUSHIM_SYSTEM_ROOT", format!("{home}/system")).var("PATH", path)
    }

    pub fn var(mut self, name: &str, value: impl Into<String>) -> Self {
        self.set_var(name, value);
        self
    }

    pub fn set_var(&mut self, name: &str, value: impl Into<String>) {
        self.vars.insert(name.into(), value.into());
    }

    /// Adds a directory behind the shim and ahead of the system's.
    pub fn on_path(self, dir: &str) -> Self {
        let own = format!("{}/bin:", self.home());
        let path = self.vars["PATH"].replacen(&own, &format!("{own}{dir}:"), 1);
        self.var("PATH", path)
    }

    /// Programs from the `tools` environment.
    pub fn tools(self, names: &str) -> Self {
        self.ok(&format!("for name in {names}; do ln -s {}/bin/$name bin/; done", toolchain("tools")));
        self
    }

    /// An empty probe cache in `$HOME/.cache`.
    pub fn cold(mut self) -> Self {
        self.vars.remove("XDG_CACHE_HOME");
        self
    }

    /// An nvidia-smi that reports GPUs of these compute capabilities.
    pub fn gpus(mut self, capabilities: &str) -> Self {
        let row = |(index, capability)| format!("echo '{index}, GPU-{index}, {capability}, 595.45, Test GPU'\n");
        self.script("nvidia-smi", &capabilities.split(' ').enumerate().map(row).collect::<String>());
        // Hides a real driver, which would be asked first. The loader gives up at a file that is no library.
        self.write("no-driver/libcuda.so.1", "");
        self.vars.remove("CUDA_VISIBLE_DEVICES");
        let dir = format!("{}/no-driver", self.home());
        self.var("LD_LIBRARY_PATH", dir)
    }

    /// Lets pip and conda reach their registries as they do outside the test.
    pub fn networked(mut self) -> Self {
        let is_for_network = |name: &String| {
            ["PIP_", "SSL", "_CA_", "PROXY", "proxy", "CONDA_CHANNEL"].iter().any(|part| name.contains(part))
        };
        self.vars.extend(std::env::vars().filter(|(name, _)| is_for_network(name)));
        self.var("PIP_CACHE_DIR", format!("{}/../pip-cache", toolchain("wheel13")))
    }

    /// A `python3` whose pip installs from the test's own wheels.
    pub fn fake_pip(&self) {
        self.script("python3", &format!("WHEEL={} exec $HOME/fake-pip \"$@\"", toolkit("wheel13")));
    }

    /// An active virtualenv that looks as if it holds a PyTorch built for this CUDA.
    pub fn with_torch(self, cuda: &str) -> Self {
        self.write("venv/lib/python3.11/site-packages/torch/version.py", format!("cuda: Optional[str] = '{cuda}'\n"));
        let venv = format!("{}/venv", self.home());
        self.var("VIRTUAL_ENV", venv)
    }

    /// What `conda activate` does.
    pub fn activated(mut self) -> Self {
        let script = "export CONDA_PREFIX=$CUDA; set +eu; for hook in $CUDA/etc/conda/activate.d/*.sh; do . $hook >&2; done; env -0";
        let vars = self.ok(script).out;
        self.vars.extend(
            vars.split('\0').filter_map(|entry| entry.split_once('=')).map(|(name, value)| (name.into(), value.into())),
        );
        self
    }

    pub fn home(&self) -> String {
        self.dir.path().display().to_string()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// A shell script on PATH.
    pub fn script(&self, name: &str, body: &str) {
        self.write(&format!("bin/{name}.text"), format!("#!/bin/sh\n{body}\n"));
        // A copy by another process, since a descriptor that a parallel test's fork inherits would make it "busy".
        self.ok(&format!("rm -f bin/{name}; cp bin/{name}.text bin/{name}; rm bin/{name}.text"));
        std::fs::set_permissions(self.path("bin").join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.vars).current_dir(self.dir.path()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, script: &str) -> Output {
        let output = self.command("/bin/bash").args(["--norc", "-e", "-o", "pipefail", "-c", script]).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Output { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Output {
        let output = self.run(script);
        assert_eq!(output.code, Some(0), "{script}\n{}{}", output.out, output.err);
        output
    }

    /// Standard output, trimmed.
    #[track_caller]
    pub fn prints(&self, script: &str) -> String {
        self.ok(script).out.trim().into()
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(script).out).unwrap()
    }

    /// The script fails, without a panic, and its standard error has all these parts.
    #[track_caller]
    pub fn fails(&self, script: &str, parts: &[&str]) -> Output {
        let output = self.run(script);
        assert!(output.code != Some(0) && !output.err.contains("panicked"), "{script}\n{}{}", output.out, output.err);
        assert_has(&output.err, parts);
        output
    }

    /// The AMD code objects in a file.
    pub fn amd_code(&self, file: &str) -> String {
        self.prints(&format!(r"strings -a {file} | grep -oP 'amdhsa-+\Kgfx[\w:+-]+' | sort -u | xargs"))
    }

    /// The machine code and the PTX that cuobjdump finds, as in `80 90 / 90`.
    pub fn code(&self, file: &str) -> String {
        let images = |kind| {
            let listing = self.run(&format!("{}/bin/cuobjdump {kind} {file}", toolchain("cu132"))).out;
            let archs = listing.lines().filter_map(|line| line.rsplit_once(".sm_")?.1.split('.').next());
            archs
                .map(|arch| (arch.trim_end_matches(['a', 'f']).len(), arch))
                .collect::<BTreeSet<_>>()
                .iter()
                .map(|(_, arch)| *arch)
                .collect::<Vec<_>>()
                .join(" ")
        };
        format!("{} / {}", images("-lelf"), images("-lptx")).trim().into()
    }
}
