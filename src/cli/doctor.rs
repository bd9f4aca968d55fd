//! `gpushim doctor`.

use std::io::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use crate::base::error::Result;
use crate::base::report;
use crate::commands::doctor::{self, Finding, Severity};
use crate::model::compiler::Compiler;
use crate::toolkit::Machine;

/// Find what is wrong with this machine's GPU set-up, and how to mend it. Exits 1 if something is broken
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print nvcc's predefined macros instead, for a bug report
    #[arg(long, conflicts_with = "json")]
    macros: bool,
}

pub fn run(machine: &Machine, args: Args) -> Result<ExitCode> {
    if args.macros {
        return super::compile::run(
            Compiler::Nvcc,
            &["-Xcompiler", "-dM", "-E", "-x", "cu", "/dev/null"].map(Into::into),
            false,
        );
    }
    let report = doctor::examine(machine)?;
    let is_broken = report.findings.iter().any(|finding| finding.severity == Severity::Error);
    if args.json {
        report::print_json(
            &serde_json::json!({"ok": !is_broken, "summary": report.summary, "findings": report.findings}),
        )?;
    } else {
        let verdict = if is_broken { "Something is broken." } else { "Nothing is broken." };
        let text = format!(
            "{}\n{}\n{verdict}\n",
            report.summary.join("\n"),
            report.findings.iter().map(paragraph).collect::<String>()
        );
        // anstream takes the colours out for anything but a terminal.
        let _ = anstream::stdout().write_all(text.as_bytes());
    }
    Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn paragraph(finding: &Finding) -> String {
    let (word, colour) = match finding.severity {
        Severity::Error => ("error", AnsiColor::Red),
        Severity::Warning => ("warning", AnsiColor::Yellow),
        Severity::Note => ("note", AnsiColor::Cyan),
    };
    let (label, command) = (colour.on_default().bold(), Style::new().bold());
    format!(
        "\n{label}{word}[{}]{label:#}: {}\n  fix: {command}{}{command:#}\n",
        finding.code, finding.cause, finding.fix
    )
}
