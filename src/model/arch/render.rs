//! Writes targets in each tool's dialect.

use super::{Arch, Code, Target, gencode, sorted};
use crate::base::text::{join, unique};

pub fn gencode(targets: &[Target]) -> String {
    join(gencode::gencodes(&sorted(targets.iter().copied())), " ")
}

pub fn cmake(targets: &[Target]) -> String {
    let item = |(arch, machine, ptx)| match (machine, ptx) {
        (true, true) => format!("{arch}"),
        (true, false) => format!("{arch}-real"),
        _ => format!("{arch}-virtual"),
    };
    join(by_arch(targets).map(item), ";")
}

/// PyTorch cannot ask for PTX alone, so that comes with its machine code.
pub fn torch(targets: &[Target]) -> String {
    join(by_arch(targets).map(|(arch, _, ptx)| format!("{}{}", arch.dotted(), if ptx { "+PTX" } else { "" })), ";")
}

/// The `cuda_archs` list in rules_cuda's `providers.bzl`.
pub fn is_known_to_rules_cuda(arch: Arch) -> bool {
    [30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121]
        .contains(&arch.number)
}

pub fn bazel(targets: &[Target]) -> String {
    let targets = sorted(targets.iter().copied());
    let group =
        |source| format!("compute_{source}:{}", join(targets.iter().filter(|target| target.source == source), ","));
    join(unique(targets.iter().map(|target| target.source)).into_iter().map(group), ";")
}

/// Each architecture, oldest first, and whether it has machine code and PTX.
fn by_arch(targets: &[Target]) -> impl Iterator<Item = (Arch, bool, bool)> {
    let has =
        |arch, machine| targets.iter().any(|target| target.arch == arch && (target.code == Code::Machine) == machine);
    let archs = unique(sorted(targets.iter().copied()).into_iter().map(|target| target.arch));
    archs.into_iter().map(move |arch| (arch, has(arch, true), has(arch, false)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::arch::dialects;

    #[test]
    fn each_format() {
        let targets = dialects::targets("90a 80-real");
        assert_eq!(cmake(&targets), "80-real;90a");
        assert_eq!(torch(&targets), "8.0;9.0a+PTX");
        assert_eq!(bazel(&targets), "compute_80:sm_80;compute_90a:sm_90a,compute_90a");
        assert!(gencode(&targets).starts_with("-gencode arch=compute_80,code=sm_80 -gencode"));
    }

    proptest::proptest! {
        #[test]
        fn each_dialect_round_trips(list in "(([2-9]|1[0-2])[0-9][af]?(-real|-virtual)?;){1,8}") {
            let targets = sorted(dialects::targets(&list));
            for render in [gencode, cmake, bazel] {
                assert_eq!(sorted(dialects::targets(&render(&targets))), targets);
            }
            let with_machine_code = sorted(targets.iter().flat_map(|target| [*target, Target::machine(target.arch)]));
            assert_eq!(sorted(dialects::targets(&torch(&targets))), with_machine_code);
        }
    }
}
