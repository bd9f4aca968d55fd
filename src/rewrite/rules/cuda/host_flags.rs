//! GCC's and clang's flags, which nvcc refuses unless it is told to forward them, go to the host compiler.

use crate::catalog::gcc_options::{self, Property};
use crate::model::args::forwarding::Forwarding;
use crate::model::args::lists::to_host;
use crate::model::args::{Arg, Invocation, Kind};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules::{Changes, translate_each};

pub fn apply(command: &Invocation, _: &CudaFacts) -> Changes {
    let forwarding = Forwarding::of(command);
    translate_each(command, "nvcc takes the host compiler's flags through -Xcompiler", |arg| {
        if is_whole_host_flag(arg) && !forwarding.accepts(arg) { Some(vec![to_host(&arg.words)]) } else { None }
    })
}

/// A flag that lacks its value, at the end of the command, is left to fail. It would swallow one of nvcc's words.
fn is_whole_host_flag(arg: &Arg) -> bool {
    let lacks_value = || arg.value.is_none() && gcc_options::has(&arg.name, Property::TakesValue);
    arg.kind == Kind::Foreign && !lacks_value() && gcc_options::is_host_flag(&arg.name)
}
