//! Entry points for `tests/fuzz`. Each must not panic, and checks what has to hold for any input.

use crate::base::version::Version;
use crate::catalog::nvcc_options;
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::fit::Hardware;
use crate::model::arch::{Request, amd, render, sorted};
use crate::model::args::lists::{self, Style};
use crate::model::args::nvcc::Parser;
use crate::model::args::response_files::Tokenizer;
use crate::model::args::{hip, tokens};
use crate::model::{images, steps};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::rewrite::rules;
use crate::settings::config::Settings;
use crate::settings::context::Context;
use crate::toolkit::cuda::nvcc;
use crate::toolkit::gpu::amd::rocminfo;
use crate::toolkit::{gpu, host};

/// Feeds `data` to the fuzz target of this name.
pub fn run(target: &str, data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    match target {
        "flag-variables" => command(tokens::flag_variable, data),
        "options-files" => {
            command(tokens::options_file, data);
            command(tokens::at_file, data);
        }
        "target-lists" => target_list(&text),
        "tool-output" => tool_output(data, &text),
        _ => panic!("no fuzz target named {target}"),
    }
}

fn hardware() -> Hardware {
    let supported = ["75", "80", "90", "90a", "110"].iter().filter_map(|arch| arch.parse().ok()).collect();
    Hardware { supported, ..Hardware::default() }
}

/// Parsing keeps every word, and no rule panics on the result.
fn command(split: Tokenizer, data: &[u8]) {
    assert_eq!(lists::split_untrimmed(&lists::join_escaped([data]), Style::Escaped).concat(), data);
    let Ok(words) = split(data) else { return };
    for word in &words {
        if let Some(text) = tokens::spell_for_options_file(word) {
            assert_eq!(tokens::options_file(&text).unwrap(), std::slice::from_ref(word));
        }
    }
    // Options files stay unknown, so that no input makes this read the disk.
    let arity = |name: &str| {
        if nvcc_options::short_name(name) == "-optf" {
            return Ok(None);
        }
        Ok(nvcc_options::tabled(name, (13, 2)).flatten())
    };
    let Ok(mut command) = Parser::new(&arity, false).parse(&Context::default(), &words) else { return };
    assert!(command.args.iter().flat_map(|arg| &arg.words).eq(&words));
    let mut facts = CudaFacts::default();
    facts.targets.hardware = hardware();
    let _ = rules::rewrite(rules::cuda::RULES, &mut command, &facts, &Settings::default());
    let _ = hip::parse(&words, None, false);
}

/// A list survives being printed and read again, and fitting it to a toolkit twice equals fitting it once.
fn target_list(text: &str) {
    let hardware = hardware();
    if let Ok(requests) = dialects::parse(text, Dialect::Any) {
        let targets = sorted(hardware.expand(&requests));
        if let Ok(again) = dialects::parse(&render::bazel(&targets), Dialect::Any) {
            assert_eq!(sorted(hardware.expand(&again)), targets);
        }
        let fitted = hardware.fit(&targets).map(|fitted| fitted.targets).unwrap_or_default();
        assert!(fitted.iter().all(|target| hardware.supported.contains(&target.arch)));
        let requests: Vec<_> = fitted.iter().copied().map(Request::Target).collect();
        let fitted_again = hardware.fit(&hardware.expand(&requests)).unwrap();
        assert_eq!(fitted_again.targets, fitted);
    }
    if let Ok(requests) = amd::parse(text) {
        let _ = amd::Hardware { supported: vec!["gfx90a".into()], ..Default::default() }.fit(&requests);
    }
}

/// The readers of what other programs print or write. A NUL parts the two streams of those that take two.
fn tool_output(data: &[u8], text: &str) {
    let (first, second) = text.split_once('\0').unwrap_or((text, text));
    gpu::nvidia::read_smi(first, Some(second)).map(|detection| detection.newest_cuda());
    rocminfo::read(text);
    host::identity::read_identity(first, second).describe();
    nvcc::read_capabilities(Version::default(), first, second);
    let _ = images::read_one(data);
    let _ = steps::nvcc::parse(data, None);
    let _ = steps::host_text::HostText::read(data, b"tmpxft");
    let _ = steps::assembly::join(first.as_bytes(), second.as_bytes(), second.as_bytes(), b"name", &mut Vec::new());
    let _ = steps::clang::parse(data, "/tmp".as_ref(), steps::clang::unit_id(data).as_deref());
}
