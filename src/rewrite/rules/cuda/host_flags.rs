//! GCC's and clang's flags go to the host compiler.

use crate::base::text::is_shell_safe;
use crate::model::args::lists::to_host;
use crate::model::args::nvcc_queries::forwards_unknown_flags;
use crate::model::args::{Arg, Invocation, Kind, gcc};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    let forwards = forwards_unknown_flags(command);
    translate_each(command, "nvcc takes the host compiler's flags through -Xcompiler", |arg| {
        let is_whole = arg.value.is_some() || !gcc::takes_separate_value(&arg.name);
        let is_host_flag = arg.kind == Kind::Foreign && is_whole && gcc::is_host_flag(&arg.name);
        (is_host_flag && !(forwards && survives_forwarding(arg))).then(|| vec![to_host(&arg.words)])
    })
}

/// nvcc forwards one unquoted word, and reads any `-t…` as a thread count.
fn survives_forwarding(arg: &Arg) -> bool {
    arg.words.len() == 1
        && !arg.name.starts_with("-t")
        && (arg.name.bytes().all(is_shell_safe) || is_escaped_for_nvcc(arg))
}

/// Whoever quotes inside a forwarded flag has already allowed for nvcc's shell.
pub fn is_escaped_for_nvcc(arg: &Arg) -> bool {
    arg.words.len() == 1 && arg.name.contains(['\\', '"', '\''])
}
