//! `gpushim list`.

use crate::base::error::Result;
use crate::base::{report, text};
use crate::commands::list::{self, Pair, Row};
use crate::toolkit::Machine;

/// List toolkits, host compilers, ROCm, Vulkan SDKs and GPUs: which is chosen, and why others are not
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also try every host compiler with every toolkit, which takes seconds a pair the first time
    #[arg(long)]
    compat: bool,
}

pub fn run(machine: &Machine, args: Args) -> Result<()> {
    let found = list::gather(machine, args.compat)?;
    if args.json {
        return report::print_json(&serde_json::json!(found));
    }
    let mut gpus: Vec<_> = found.gpus.iter().map(|gpu| format!("{}, {}", gpu.name, gpu.target)).collect();
    gpus.extend(found.driver_cuda.map(|cuda| format!("the driver supports CUDA {cuda}")));
    gpus.extend(found.gpu_trouble);
    let mut sections = vec![
        section("CUDA toolkits", found.toolkits.iter().map(line)),
        section("Host compilers", found.host_compilers.iter().map(line)),
        section("ROCm", found.rocm.iter().map(line)),
        section("Vulkan SDKs", found.vulkan.iter().map(line)),
        section("GPUs", gpus.iter().map(|gpu| format!("    {gpu}"))),
    ];
    if let Some(pairs) = &found.compatibility {
        sections.push(section("Host compilers by toolkit", table(pairs)));
    }
    report::print(sections.join("\n"))
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body = text::join(lines, "\n");
    format!("{title}\n{}\n", if body.is_empty() { "    none" } else { &body })
}

fn line(Row { path, source, chosen, description, reason }: &Row) -> String {
    let mark = if *chosen { '*' } else { ' ' };
    format!("  {mark} {path} ({source}): {}", text::join(description.iter().chain(reason), "; "))
}

/// A column for each toolkit, and a row for each host compiler.
fn table(pairs: &[Pair]) -> Vec<String> {
    let mut lines = Vec::new();
    for row in pairs.chunk_by(|a, b| a.host_compiler == b.host_compiler) {
        if lines.is_empty() {
            let versions: String = row.iter().map(|pair| format!("{:10}", pair.version)).collect();
            lines.push(format!("    {}", versions.trim_end()));
        }
        let results: String = row.iter().map(|pair| format!("{:10}", pair.result.word())).collect();
        lines.push(format!("    {results}{}", row[0].host_compiler));
    }
    lines
}
