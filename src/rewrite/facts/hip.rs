//! The facts for one HIP command.

use std::os::unix::ffi::OsStrExt;

use camino::{Utf8Path, Utf8PathBuf};

use super::Listed;
use crate::base::error::Result;
use crate::model::arch::amd::{self, Gfx, Hardware, Request};
use crate::model::args::hip::DEVICE_LIBS;
use crate::model::args::{Invocation, Kind};
use crate::settings::config::Setting;
use crate::toolkit::discover::host_choice::toolchain_flags;
use crate::toolkit::discover::rocm_install::{Rocm, has_device_libs, named_clang_dir};
use crate::toolkit::discover::{gcc_installs, rocm};
use crate::toolkit::probe::host::{Identity, identify};
use crate::toolkit::{Machine, probe};

/// Other tools' lists, strongest first.
pub const VARIABLES: [&str; 4] = ["PYTORCH_ROCM_ARCH", "GPU_TARGETS", "AMDGPU_TARGETS", "HCC_AMDGPU_TARGET"];

#[derive(Debug, Clone, Default)]
pub struct HipFacts {
    pub rocm: Rocm,
    /// Whether hipcc runs, or clang directly.
    pub is_hipcc: bool,
    pub hardware: Hardware,
    pub default: Option<Listed<Request>>,
    pub forced: Option<Listed<Request>>,
    /// The command's own device library directory, if it holds them.
    pub named_device_libs: Option<Utf8PathBuf>,
    /// Variables that would lead the compiler away from this ROCm.
    pub misleading: Vec<&'static str>,
    /// The flag that gives clang a GCC with C++ headers, if its own choice has none.
    pub gcc_flag: Option<String>,
    pub clang: Identity,
}

impl HipFacts {
    pub fn gather(machine: &Machine, rocm: Rocm, is_hipcc: bool, command: &Invocation) -> Result<Self> {
        let settings = &machine.settings;
        let named_device_libs =
            command.all(DEVICE_LIBS).map(|(_, arg)| Utf8PathBuf::from(arg.text())).find(|dir| has_device_libs(dir));
        let device_libs =
            named_device_libs.as_deref().or(rocm.device_libs.as_deref()).filter(|_| !command.has("-nogpulib"));
        let supported = probe::amd::processors(
            machine,
            &rocm.clang,
            device_libs.and_then(crate::base::files::absolute).as_deref(),
        )?;
        let gpus = probe::amd::gpus(machine);
        let default = settings
            .hip_arch
            .clone()
            .or_else(|| VARIABLES.iter().find_map(|name| Setting::from_variable(&machine.context, name)));
        let options = command.args.iter().filter(|arg| arg.kind == Kind::Option).flat_map(|arg| &arg.words);
        let flags = toolchain_flags(options.map(|word| word.as_bytes().into()).collect());
        let clang = identify(machine, &rocm.clang, &flags)?.ok();
        Ok(Self {
            hardware: Hardware { supported, trouble: gpus.clone().err(), gpus: gpus.unwrap_or_default() },
            default: default.map(read),
            forced: settings.force_arch.as_ref().and_then(|list| super::forced_part(list, true)).map(read),
            misleading: misleading_variables(machine, &rocm),
            gcc_flag: clang.as_ref().map_or(Ok(None), |clang| gcc_with_headers(machine, &rocm, clang, &flags))?,
            clang: clang.unwrap_or_default(),
            named_device_libs,
            is_hipcc,
            rocm,
        })
    }

    /// The targets of a command that names none, and how they differ from what was asked.
    pub fn chosen(&self) -> Result<(Vec<Gfx>, Vec<String>)> {
        let listed = self.forced.clone().or_else(|| self.default.clone()).map(|list| list.requests).transpose()?;
        self.hardware.fit(&listed.unwrap_or_else(|| vec![Request::Native]))
    }
}

fn read(list: Setting) -> Listed<Request> {
    Listed { requests: amd::parse(&list.value).map_err(|error| error.within(&list.origin)), origin: list.origin }
}

pub fn misleading_variables(machine: &Machine, rocm: &Rocm) -> Vec<&'static str> {
    let value =
        |name: &str| machine.context.actual(name).map(|value| Utf8PathBuf::from(value.to_string_lossy().into_owned()));
    let is_elsewhere =
        |dir: Utf8PathBuf| rocm.is_in_system_prefix() || dir.canonicalize_utf8().ok().as_ref() != Some(&rocm.top);
    let roots = rocm::ROOT_VARIABLES.into_iter().filter(|name| value(name).is_some_and(is_elsewhere));
    let lacks_libs = |dirs: Utf8PathBuf| !dirs.as_str().split(':').any(|dir| has_device_libs(Utf8Path::new(dir)));
    let libs =
        ["DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH"].into_iter().filter(|name| value(name).is_some_and(lacks_libs));
    roots
        .chain(libs)
        .chain(Some("HIP_CLANG_PATH").filter(|name| value(name).is_some() && named_clang_dir(machine).is_none()))
        .collect()
}

fn gcc_with_headers(machine: &Machine, rocm: &Rocm, clang: &Identity, flags: &[String]) -> Result<Option<String>> {
    if clang.has_cxx_headers
        || flags.iter().any(|flag| flag == "-stdlib=libc++" || flag.starts_with("--gcc-install-dir"))
    {
        return Ok(None);
    }
    let installs = gcc_installs::all(&machine.settings, &[&rocm.top], clang.cpu());
    installs
        .iter()
        .find(|install| install.headers().is_some())
        .map(|install| install.clang_flag(machine, &clang.version))
        .transpose()
}
