//! Links relocatable device code into one host object.

use std::ffi::OsString;
use std::process::ExitCode;

use camino::Utf8PathBuf;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};

use super::cxx_flags;
use super::vendor::Vendor;
use crate::base::error::{Error, ErrorContext, Result};
use crate::model::args::lists::to_host;
use crate::run::compile;
use crate::toolkit::Machine;

/// Link the device code of relocatable objects
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum)]
    vendor: Vendor,
    #[arg(long)]
    output: Utf8PathBuf,
    /// A word of the C++ toolchain's command line
    #[arg(long)]
    cxx_flag: Vec<String>,
    objects: Vec<OsString>,
}

pub fn run(machine: &Machine, args: Args) -> Result<ExitCode> {
    if args.vendor == Vendor::Hip {
        return hip(machine, &args);
    }
    let flags = cxx_flags::for_nvcc(&args.cxx_flag).into_iter().flat_map(|flag| flag.words);
    let own = ["-dlink", "-objtemp", "-o", args.output.as_str()].map(Into::into);
    // Debug information for the generated stub would name temporary files.
    let flags = flags.chain(to_host(["-g0"]).words);
    let words: Vec<_> = own.into_iter().chain(flags).chain(args.objects).collect();
    compile::run(&compile::shims_machine()?, args.vendor.compiler(), &words)
}

/// clang has no device link alone. Its nearest is an archive of the host objects and the one that is wanted.
fn hip(machine: &Machine, args: &Args) -> Result<ExitCode> {
    let scratch = tempfile::tempdir().context("make a temporary directory")?;
    let archive = scratch.path().join("linked.a");
    let mut command = machine.context.command(&machine.context.executable);
    command.arg(args.vendor.compiler().name()).args(["-fgpu-rdc", "--hip-link", "--emit-static-lib"]);
    if !crate::sys::process::supervise(command.args(&args.objects).arg("-o").arg(&archive))
        .context("run the device link")?
        .success()
    {
        return Ok(ExitCode::FAILURE);
    }
    let archive = std::fs::read(archive).context("read the device link's archive")?;
    let members = ArchiveFile::parse(&*archive).context("read the device link's archive")?.members();
    let linked = members.filter_map(|member| member.ok()?.data(&*archive).ok()).find(|data| defines_fat_binary(data));
    let linked = linked.ok_or_else(|| Error::new("the device link made no object that defines __hip_fatbin"))?;
    std::fs::write(&args.output, linked).context(format_args!("write {}", args.output))?;
    Ok(ExitCode::SUCCESS)
}

/// Newer releases put an id after the name. `__hip_fatbin_wrapper` is local.
fn defines_fat_binary(data: &[u8]) -> bool {
    object::File::parse(data).is_ok_and(|file| {
        file.symbols().any(|symbol| {
            symbol.is_global()
                && !symbol.is_undefined()
                && symbol.name().is_ok_and(|name| name.starts_with("__hip_fatbin"))
        })
    })
}
