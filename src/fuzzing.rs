//! Entry points for `tests/fuzz`. Each must not panic, and checks what has to hold for any input.

use crate::base::version::Version;
use crate::model::arch::dialects::{self, Dialect};
use crate::model::arch::fit::Hardware;
use crate::model::arch::{Request, amd, render, sorted};
use crate::model::args::lists::{self, Style};
use crate::model::args::nvcc::Parser;
use crate::model::args::response_files::Tokenizer;
use crate::model::args::{nvcc_options, tokens};
use crate::rewrite::facts::cuda::CudaFacts;
use crate::settings::config::Settings;
use crate::settings::context::Context;
use crate::toolkit::probe::{gpu, host, nvcc};

pub fn run(target: &str, data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    match target {
        "flag-variables" => command(tokens::flag_variable, data),
        "options-files" => [tokens::options_file, tokens::at_file].into_iter().for_each(|split| command(split, data)),
        "target-lists" => target_list(&text),
        "tool-output" => tool_output(data, &text),
        _ => panic!("no fuzz target named {target}"),
    }
}

fn hardware() -> Hardware {
    let supported = ["75", "80", "90", "90a", "110"].iter().filter_map(|arch| arch.parse().ok()).collect();
    Hardware { supported, ..Hardware::default() }
}

fn command(split: Tokenizer, data: &[u8]) {
    assert_eq!(lists::split(&lists::join_escaped([data]), Style::Escaped).concat(), data);
    let Ok(words) = split(data) else { return };
    // Options files stay unknown, so that no input makes this read the disk.
    let arity = |name: &str| {
        Ok(nvcc_options::tabled(name, (13, 2)).flatten().filter(|_| nvcc_options::short_name(name) != "-optf"))
    };
    let Ok(mut command) = Parser::new(&arity, false).parse(&Context::default(), &words) else { return };
    assert!(command.args.iter().flat_map(|arg| &arg.words).eq(&words));
    let mut facts = CudaFacts::default();
    facts.targets.hardware = hardware();
    let _ =
        crate::rewrite::rules::rewrite(crate::rewrite::rules::cuda::RULES, &mut command, &facts, &Settings::default());
    let _ = crate::model::args::hip::parse(&words, None, false);
}

fn target_list(text: &str) {
    let hardware = hardware();
    if let Ok(requests) = dialects::parse(text, Dialect::Any) {
        let targets = sorted(hardware.expand(&requests));
        if let Ok(again) = dialects::parse(&render::bazel(&targets), Dialect::Any) {
            assert_eq!(sorted(hardware.expand(&again)), targets);
        }
        let fitted = hardware.fit(&targets).map(|fitted| fitted.targets).unwrap_or_default();
        assert!(fitted.iter().all(|target| hardware.supported.contains(&target.arch)));
        assert_eq!(
            hardware
                .fit(&hardware.expand(&fitted.iter().copied().map(Request::Target).collect::<Vec<_>>()))
                .unwrap()
                .targets,
            fitted
        );
    }
    if let Ok(requests) = amd::parse(text) {
        let _ = amd::Hardware { supported: vec!["gfx90a".into()], ..Default::default() }.fit(&requests);
    }
}

fn tool_output(data: &[u8], text: &str) {
    let (first, second) = text.split_once('\0').unwrap_or((text, text));
    gpu::read_smi(first, Some(second)).map(|detection| detection.newest_cuda());
    host::read_identity(first, second).describe();
    nvcc::read_capabilities(Version::default(), first, second);
    let _ = crate::model::images::read_one(data, &mut Default::default());
}
