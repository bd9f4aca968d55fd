//! What a root holds, as data.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Contents, FINGERPRINT};
use crate::base::error::{ErrorContext, Result};
use crate::base::files;
use crate::model::compiler::HIP_CLANG;
use crate::toolkit::Machine;
use crate::toolkit::discover::libraries;
use crate::toolkit::discover::rocm_install::resource_home;
use crate::toolkit::discover::root_record::{self, FORMAT, Record};
use crate::toolkit::discover::toolkit::{Layout, Toolkit, target_dirs};
use crate::toolkit::probe::generated::{self, DRIVER_LIBRARIES};

/// Conda and Debian keep these among many other programs.
const TOOLS: &[&str] = &[
    "__nvcc_device_query",
    "bin2c",
    "cicc",
    "compute-sanitizer",
    "crt",
    "cu++filt",
    "cuda-gdb",
    "cudafe++",
    "cuobjdump",
    "fatbinary",
    "ncu",
    "nsys",
    "nvdisasm",
    "nvlink",
    "nvprof",
    "nvprune",
    "ptxas",
    "tileiras",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Link(Utf8PathBuf),
    Text(String),
    Copy(Utf8PathBuf),
}

impl Entry {
    pub fn write(&self, path: &Utf8Path) -> Result<()> {
        let written = std::fs::create_dir_all(files::parent(path)).and_then(|()| match self {
            Self::Link(target) => std::os::unix::fs::symlink(target, path),
            Self::Text(text) => std::fs::write(path, text),
            Self::Copy(source) => std::fs::copy(source, path).map(|_| ()),
        });
        written.context(format_args!("write {path}"))
    }
}

/// Paths are relative to the root.
#[derive(Debug, Default)]
pub struct Tree {
    pub entries: BTreeMap<Utf8PathBuf, Entry>,
    pub record: Record,
}

impl Tree {
    pub fn of(machine: &Machine, contents: &Contents) -> Self {
        let nvcc = contents.toolkit.as_ref().map(|toolkit| toolkit.compiler.clone());
        let hipcc = contents.rocm.as_ref().map(|rocm| rocm.compiler().to_owned());
        let shims = [
            ("nvcc", nvcc.is_some()),
            ("hipcc", contents.rocm.as_ref().is_some_and(|rocm| rocm.hipcc.is_some())),
            (HIP_CLANG, hipcc.is_some()),
        ];
        let mut tree =
            Self { entries: BTreeMap::new(), record: Record { format: FORMAT, nvcc, hipcc, settings: None } };
        for (name, _) in shims.into_iter().filter(|(_, is_wanted)| *is_wanted) {
            tree.link(format!("bin/{name}"), &machine.context.executable);
        }
        tree.link(format!("bin/{FINGERPRINT}"), &machine.context.executable);
        // ROCm's CMake package looks for clang's runtime libraries beside the compiler.
        tree.link_all("lib64", contents.rocm.iter().filter_map(|rocm| resource_home(&rocm.clang)));
        if let Some(cudnn) = &contents.cudnn {
            let named = |dir, prefix| {
                files::children(dir).into_iter().filter(move |path| files::name(path).starts_with(prefix))
            };
            tree.link_all("include", named(&cudnn.include, "cudnn"));
            tree.link_all("lib64", named(files::parent(&cudnn.library), "libcudnn"));
        }
        if let Some(toolkit) = &contents.toolkit {
            tree.add_programs(toolkit);
            tree.add_headers(toolkit);
            tree.add_libraries(toolkit);
            tree.add_stubs(machine, toolkit);
        }
        if tree.entries.keys().any(|path| path.starts_with("lib64")) {
            tree.link("lib", "lib64");
        }
        tree
    }

    /// The first entry at a path stays.
    pub fn add(&mut self, path: impl Into<Utf8PathBuf>, entry: Entry) {
        self.entries.entry(path.into()).or_insert(entry);
    }

    pub fn link(&mut self, path: impl Into<Utf8PathBuf>, target: impl Into<Utf8PathBuf>) {
        self.add(path, Entry::Link(target.into()));
    }

    fn link_all(&mut self, dir: &str, targets: impl IntoIterator<Item = Utf8PathBuf>) {
        for target in targets.into_iter().filter(|target| target.exists()) {
            self.link(Utf8Path::new(dir).join(files::name(&target)), target);
        }
    }

    fn add_programs(&mut self, toolkit: &Toolkit) {
        let usr_bin = (toolkit.layout == Layout::Debian).then(|| files::parent(&toolkit.include).join("bin"));
        for dir in [toolkit.bin()].into_iter().chain(usr_bin) {
            self.link_all("bin", TOOLS.iter().map(|tool| dir.join(tool)));
        }
        self.link_all("nvvm", files::children(&toolkit.top.join("nvvm")));
        self.link("nvvm/libdevice", files::parent(&toolkit.libdevice));
        self.link_all("", ["version.json", "version.txt", "extras"].map(|name| toolkit.top.join(name)));
        self.add("bin/nvcc.profile", Entry::Text(super::profile::text(toolkit)));
        for (name, target) in [("include", "../../include"), ("lib", "../../lib64")] {
            self.link(format!("targets/{}/{name}", target_dirs()[0]), target);
        }
    }

    /// g++ knows nothing of `cccl/` and `nvtx3/`, so what is in them is put at the top too.
    fn add_headers(&mut self, toolkit: &Toolkit) {
        let dirs = [toolkit.include_dirs(), vec![toolkit.top.join("include")]].concat();
        let dirs: Vec<_> = dirs
            .into_iter()
            .filter(|dir| toolkit.layout != Layout::Conda || !dir.starts_with(toolkit.top.join("include")))
            .collect();
        for dir in &dirs {
            self.link_all("include", toolkit.headers_in(dir));
        }
        // Conda has NVTX outside the folder for the target.
        self.link_all("include", [toolkit.top.join("include/nvtx3")]);
        for dir in &dirs {
            self.link_all("include", files::children(&dir.join("cccl")));
            let is_legacy = |path: &Utf8PathBuf| {
                ["nvToolsExt", "nvtxDetail"].iter().any(|prefix| files::name(path).starts_with(prefix))
            };
            self.link_all("include", files::children(&dir.join("nvtx3")).into_iter().filter(is_legacy));
        }
    }

    fn add_libraries(&mut self, toolkit: &Toolkit) {
        for dir in toolkit.lib_dirs() {
            self.link_all("lib64", toolkit.libraries_in(&dir).into_iter().filter(|path| files::name(path) != "stubs"));
        }
        let plain_name = |(path, entry): (&Utf8PathBuf, &Entry)| {
            Some((format!("{}.so", path.as_str().strip_prefix("lib64/")?.split_once(".so.")?.0), entry.clone()))
        };
        for (name, entry) in self.entries.iter().rev().filter_map(plain_name).collect::<Vec<_>>() {
            self.add(format!("lib64/{name}"), entry);
        }
        // NVTX 3 needs no library, so an empty linker script serves the builds that look for one.
        if self.entries.contains_key(Utf8Path::new("include/nvToolsExt.h")) {
            self.add("lib64/libnvToolsExt.so", Entry::Text("INPUT(-ldl)\n".into()));
        }
    }

    fn add_stubs(&mut self, machine: &Machine, toolkit: &Toolkit) {
        self.link_all("lib64/stubs", files::children(&toolkit.stubs()));
        for library in
            DRIVER_LIBRARIES.iter().filter(|library| !libraries::is_linkable(&[toolkit.stubs()], library.name))
        {
            let compiler = ["cc", "gcc", "c++", "clang"].iter().find_map(|name| machine.context.which(name));
            let made = compiler.and_then(|compiler| {
                generated::driver_stub(machine, library, &toolkit.include_dirs(), &compiler).ok()?
            });
            if let Some(entry) =
                made.map(Entry::Copy).or_else(|| libraries::from_driver(machine, library.name).map(Entry::Link))
            {
                self.add(format!("lib64/stubs/lib{}.so", library.name), entry);
            }
        }
    }

    /// The record also lists the entries, which tells them from files that others put in the root.
    pub fn record_text(&self) -> String {
        let kind = |entry: &Entry| if matches!(entry, Entry::Link(_)) { "link" } else { "file" };
        let mut json = serde_json::json!(self.record);
        json["entries"] = self.entries.iter().map(|(path, entry)| (path.to_string(), kind(entry))).collect();
        format!("{json:#}\n")
    }

    /// Writes into an empty directory.
    pub fn write(&self, root: &Utf8Path) -> Result<()> {
        let record = (&Utf8PathBuf::from(root_record::FILE), &Entry::Text(self.record_text()));
        [record].into_iter().chain(&self.entries).try_for_each(|(path, entry)| entry.write(&root.join(path)))
    }
}
