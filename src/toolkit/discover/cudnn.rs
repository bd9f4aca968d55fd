//! The search for cuDNN.

use camino::{Utf8Path, Utf8PathBuf};

use super::installed::{self, Product};
use super::toolkit::Toolkit;
use super::{libraries, python};
use crate::toolkit::Machine;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Cudnn {
    pub include: Utf8PathBuf,
    /// `libcudnn.so.N`.
    pub library: Utf8PathBuf,
}

/// The one that a variable names, from `setup`, beside the toolkit, in the active environment or in the system.
pub fn find(machine: &Machine, toolkit: &Toolkit, cuda_major: u32) -> Option<Cudnn> {
    let context = &machine.context;
    let named = ["CUDNN_PATH", "CUDNN_ROOT"].into_iter().filter_map(|name| context.path_var(name));
    let beside = [toolkit.top.clone(), crate::base::files::parent(&toolkit.include).into()]
        .into_iter()
        .chain(toolkit.extras.clone());
    let wheels = python::active_site_packages(context).into_iter().map(|(site, _)| site.join("nvidia/cudnn"));
    let own = installed::all(context, Product::Cudnn)
        .into_iter()
        .filter(|install| install.record.cuda_major == cuda_major)
        .map(|install| install.top());
    let prefixes = named
        .chain(own)
        .chain(beside)
        .chain(wheels)
        .chain(context.path_var("CONDA_PREFIX"))
        .chain([machine.settings.system_path("usr")]);
    prefixes.into_iter().find_map(|prefix| under(&prefix))
}

fn under(prefix: &Utf8Path) -> Option<Cudnn> {
    let includes =
        ["include".into(), format!("include/{}-linux-gnu", std::env::consts::ARCH)].map(|dir| prefix.join(dir));
    let include = includes.into_iter().find(|dir| dir.join("cudnn.h").exists())?;
    let library = libraries::prefix_dirs(prefix).iter().find_map(|dir| libraries::versioned(dir, "cudnn"))?;
    Some(Cudnn { include, library })
}
