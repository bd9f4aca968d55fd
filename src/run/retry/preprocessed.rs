//! Preprocesses a source to see whether a mend would change what the project's own text means.

use camino::{Utf8Path, Utf8PathBuf};

use super::attempt::Runner;
use super::driver::{self, Driver};
use super::subject::Subject;
use crate::base::error::{Error, ErrorContext, Result};
use crate::diagnose::output::{Diagnostic, Origin};
use crate::diagnose::project_text::{self, ProjectText};
use crate::model::args::{Arg, Invocation, Kind, hip};

/// Options that choose another output than preprocessed text, or that leave files behind.
const OTHER_PHASES: [&str; 16] = [
    "-E",
    "-S",
    "-c",
    "-cubin",
    "-cuda",
    "-dc",
    "-dlink",
    "-dw",
    "-fatbin",
    "-keep",
    "-lib",
    "-ltoir",
    "-objtemp",
    "-optix-ir",
    "-ptx",
    "-save-temps",
];

/// Parts of the paths of the headers of wheels and of libtorch, and of compilers' own wherever those are installed.
const INSTALLED: [&str; 7] = [
    "/site-packages/",
    "/dist-packages/",
    "/libtorch/include/",
    "/sysroot/usr/include/",
    "/lib/gcc/",
    "/include/c++/",
    "/lib/clang/",
];
const SYSTEM_PREFIXES: [&str; 3] = ["/usr/include", "/usr/local/include", "/opt/rocm"];

/// The source as the host compiler and as the device compiler see it. A header may lay a struct out for either.
fn both_passes(
    runner: &mut Runner,
    subject: &Subject,
    command: &Invocation,
    owner: &Owner,
) -> Result<Vec<ProjectText>> {
    let driver = subject.driver;
    let is_kept = |arg: &&Arg| match arg.kind {
        Kind::Input => driver.is_source(command, arg),
        _ => !OTHER_PHASES.contains(&arg.name.as_str()) && !driver::is_output(arg) && !arg.is_about_dependencies(),
    };
    // `nvcc -E` shows the device pass, and puts the host's flags after its own definition of this macro.
    let passes: &[&[&str]] = match driver {
        Driver::Nvcc => &[&["-dD", "-U__CUDA_ARCH__"], &["-dD"]],
        Driver::Hip => &[&["-dD", "--cuda-host-only"], &["-dD", "--cuda-device-only"]],
        Driver::Host => &[&["-dD"]],
    };
    let mut texts = Vec::new();
    for flags in passes {
        let mut args: Vec<_> = command.args.iter().filter(is_kept).cloned().collect();
        // An `#error` in one AMD target's pass would keep clang from printing the others.
        let mut targets = 0..;
        args.retain(|arg| !arg.is(hip::TARGET) || targets.next() == Some(0));
        args.extend([Arg::flag("-E"), driver.for_host(flags)]);
        let mut output = runner.output_of(Invocation { args, ..Invocation::default() }.words())?;
        let text = project_text::read(output.reader()?, |file, is_system| owner.is_projects(subject, file, is_system));
        texts.push(text.context("read the preprocessed source")?);
    }
    Ok(texts)
}

/// The directives with which the source configures its libraries before it includes them.
pub fn configuration(runner: &mut Runner, subject: &Subject, command: &Invocation) -> Result<Vec<String>> {
    let texts = both_passes(runner, subject, command, &Owner::default())?;
    match texts.as_slice() {
        [first, ..] if first.is_configured_midway => {
            Err(Error::unsupported("the source configures a library between two of its headers"))
        }
        [host, device] if host.configuration != device.configuration => {
            Err(Error::unsupported("the source configures a library differently for the device"))
        }
        _ => Ok(texts.into_iter().next().unwrap_or_default().configuration),
    }
}

/// Whether the project's own text is the same under two commands. `demand` is the error that asked for the second.
pub fn is_the_same(
    runner: &mut Runner,
    subject: &Subject,
    commands: [&Invocation; 2],
    demand: &Diagnostic,
) -> Result<bool> {
    let is_a_header = !commands[0].inputs().any(|input| input.text() == demand.file);
    let owner = Owner { demanding_header: if is_a_header { demand.file.canonicalize_utf8().ok() } else { None } };
    let before = both_passes(runner, subject, commands[0], &owner)?;
    let after = both_passes(runner, subject, commands[1], &owner)?;
    // Two commands that printed nothing at all prove nothing.
    Ok(before == after && after.iter().all(|text| text.has_source))
}

/// Tells the project's files from the toolkit's, the system's and an installed framework's.
#[derive(Default)]
struct Owner {
    /// The header that refused the old standard. No file that is compiled under that standard can include it, so it
    /// cannot disagree with itself. The headers beside it can.
    demanding_header: Option<Utf8PathBuf>,
}

impl Owner {
    fn is_projects(&self, subject: &Subject, file: &str, is_system: bool) -> bool {
        let Ok(real) = Utf8Path::new(file).canonicalize_utf8() else {
            return true;
        };
        let is_installed = INSTALLED.iter().any(|part| real.as_str().contains(part));
        let is_demanding = self.demanding_header.as_ref() == Some(&real);
        if is_installed || is_demanding || subject.origin(file.into()) != Origin::Project {
            return false;
        }
        // CMake passes a project's own `SYSTEM` directories with `-isystem`, so that mark alone does not decide.
        !is_system || !SYSTEM_PREFIXES.iter().any(|prefix| real.starts_with(prefix))
    }
}
