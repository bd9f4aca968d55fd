//! `gpushim completions` and `gpushim man`.

use crate::base::error::{ErrorContext, Result};
use crate::base::report;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn script(args: Args, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "gpushim", &mut script);
    report::print(script)
}

/// One page, with a section for each command's own options.
pub fn manual(command: clap::Command) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let render = |page: &mut Vec<u8>| {
        let man = clap_mangen::Man::new(command.clone());
        man.render_title(page)?;
        man.render_name_section(page)?;
        man.render_synopsis_section(page)?;
        man.render_options_section(page)?;
        for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
            let (man, mut section) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
            man.render_synopsis_section(&mut section)?;
            man.render_description_section(&mut section)?;
            man.render_options_section(&mut section)?;
            let body =
                bstr::ByteSlice::lines(&section[..]).map(|line| if line.starts_with(b".SH") { b".PP" } else { line });
            page.extend(
                format!(".SH \"GPUSHIM {}\"\n", subcommand.get_name().to_uppercase())
                    .bytes()
                    .chain(bstr::join("\n", body))
                    .chain([b'\n']),
            );
        }
        std::io::Result::Ok(())
    };
    render(&mut page).context("write the manual page")?;
    report::print(page)
}
