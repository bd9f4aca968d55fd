//! Plans a hipcc command, or one for ROCm's clang.

use std::ffi::OsString;

use crate::base::error::{Error, Result};
use crate::model::args;
use crate::model::plan::{Applied, Plan, Work};
use crate::rewrite::facts::hip::HipFacts;
use crate::rewrite::rules::{self, AT_FILE};
use crate::toolkit::{Machine, discover, root};

pub fn plan(machine: &Machine, is_hipcc: bool, arguments: &[OsString]) -> Result<Plan> {
    let (rocm, _) = discover::rocm::choose(machine)?;
    let no_hipcc = || {
        Error::new(format!("{} has no hipcc", rocm.top))
            .fix(format!("compile with `gpushim {} -x hip`", crate::model::compiler::HIP_CLANG))
    };
    let program = if is_hipcc { rocm.hipcc.clone().ok_or_else(no_hipcc)? } else { rocm.clang.clone() };
    if !machine.settings.allows("all") {
        return Ok(Plan::verbatim(&program, arguments));
    }
    let platform = machine.context.var("HIP_PLATFORM").map(|platform| platform.trim().to_lowercase());
    if is_hipcc && matches!(platform.as_deref(), Some("nvidia" | "nvcc")) {
        return through_nvcc(machine, Plan::verbatim(&program, arguments));
    }
    let args::hip::Parsed { mut command, at_files } =
        args::hip::parse(arguments, is_hipcc.then_some(&machine.context), machine.settings.allows(AT_FILE))?;
    let facts = HipFacts::gather(machine, rocm, is_hipcc, &command)?;
    let mut changes = super::at_file_notes(at_files);
    changes.extend(rules::rewrite(rules::hip::RULES, &mut command, &facts, &machine.settings)?);
    let rocm = &facts.rocm;
    let libraries = facts
        .named_device_libs
        .iter()
        .chain(&rocm.device_libs)
        .take(1)
        .flat_map(|dir| ["ocml.bc", "ockl.bc"].map(|name| dir.join(name)));
    let tools =
        [program.clone(), rocm.clang.clone()].into_iter().chain(facts.clang.backend.clone()).chain(libraries).collect();
    let work =
        Work { tools, is_cacheable: command.has("-c") && !command.has_any(&["-v", "-###", "-E"]), ..Work::default() };
    Ok(Plan { work, ..Plan::new(&program, command, changes) })
}

/// On NVIDIA's platform hipcc runs `$CUDA_PATH/bin/nvcc`, so that is made the shim.
fn through_nvcc(machine: &Machine, mut plan: Plan) -> Result<Plan> {
    let (toolkit, _) = discover::cuda::choose(machine)?;
    let root = root::cached(machine, &root::Contents::cuda(machine, &toolkit))?;
    plan.env.extend([("CUDA_PATH".into(), Some(root.into())), ("HIP_PLATFORM".into(), Some("nvidia".into()))]);
    plan.changes
        .push(Applied::note(rules::hip::PLATFORM, "HIP_PLATFORM asks for NVIDIA, which goes through the nvcc shim"));
    Ok(plan)
}
