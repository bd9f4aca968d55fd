//! The `nvcc.profile` of a root.

use crate::toolkit::discover::toolkit::{Layout, Toolkit};

/// Makes the root nvcc's `TOP`. The headers are still the toolkit's own, so that a compile sees
/// them exactly as it would without the root.
pub fn text(toolkit: &Toolkit) -> String {
    let include = if toolkit.layout == Layout::Debian || toolkit.include_is_unknown_to_nvcc() {
        "$(TOP)/include"
    } else {
        toolkit.include.as_str()
    };
    let cicc = if toolkit.top.join("nvvm/bin/cicc").exists() { "nvvm/bin" } else { "bin" };
    let cccl = toolkit
        .include
        .join("cccl")
        .exists()
        .then(|| format!("SYSTEM_INCLUDES += \"-isystem\" \"{include}/cccl\" $(_SPACE_)\n"));
    format!(
        "TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/{cicc}
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
LD_LIBRARY_PATH += $(TOP)/lib64:
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += \"-I{include}\" $(_SPACE_)
{}LIBRARIES =+ $(_SPACE_) \"-L$(TOP)/lib64/stubs\" \"-L$(TOP)/lib64\" \"-L{}\"
",
        cccl.unwrap_or_default(),
        toolkit.lib
    )
}
