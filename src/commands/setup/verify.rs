//! A real compile with what was just installed.

use std::os::unix::process::CommandExt;

use crate::base::error::{Error, ErrorContext, Result};
use crate::commands::selftest::kernels::{KERNELS, write_sources};
use crate::commands::selftest::{build_program, in_scratch, run_program};
use crate::sys::process::{COMPILER_TIMEOUT, ask};
use crate::toolkit::Machine;
use crate::toolkit::discover::installed::{Install, Product};

pub fn compile_with(machine: &Machine, install: &Install) -> Result<()> {
    in_scratch(|dir| {
        let top = install.top();
        if install.record.product == Product::Cuda {
            write_sources(dir)?;
            build_program(machine, &top.join("bin/nvcc"), dir, &KERNELS[0])?;
            return run_program(machine, dir, &KERNELS[0], false);
        }
        let library = crate::toolkit::discover::libraries::versioned(&top.join("lib"), "cudnn")
            .ok_or_else(|| Error::new("the package holds no libcudnn"))?;
        let source = "#include <cudnn.h>\nint main() { return cudnnGetVersion() != CUDNN_VERSION; }\n";
        std::fs::write(dir.join("check.cpp"), source).context("write a test program")?;
        let mut command = machine.context.command(&machine.context.executable);
        command.arg0("nvcc").current_dir(dir).args(["check.cpp", "-I", top.join("include").as_str(), library.as_str()]);
        let answer = ask(command.env("TMPDIR", dir), COMPILER_TIMEOUT)?;
        answer.status.success().then_some(()).ok_or_else(|| Error::new(answer.complaint()))
    })
}
