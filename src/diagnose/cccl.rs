//! What CCCL 3, which came with CUDA 13, removed from CUB and Thrust, and the headers that went with it.
//!
//! Only names with an exact successor are here. Their definitions are in `cccl_names.hpp`.

use super::mend::{Action, Remedy};
use super::{Evidence, missing};

const DEFINITIONS: &str = include_str!("cccl_names.hpp");

/// Each removed header, and the names that it declared.
const CCCL_HEADERS: &[(&str, &[&str])] = &[
    ("cub/host/mutex.cuh", &["cub::Mutex"]),
    ("cub/iterator/constant_input_iterator.cuh", &["cub::ConstantInputIterator"]),
    ("cub/iterator/counting_input_iterator.cuh", &["cub::CountingInputIterator"]),
    ("cub/iterator/discard_output_iterator.cuh", &["cub::DiscardOutputIterator"]),
    ("cub/iterator/transform_input_iterator.cuh", &["cub::TransformInputIterator"]),
    ("thrust/limits.h", &["thrust::numeric_limits"]),
    ("thrust/optional.h", &["thrust::optional", "thrust::nullopt", "thrust::nullopt_t", "thrust::make_optional"]),
    ("thrust/type_traits/remove_cvref.h", &["thrust::remove_cvref", "thrust::remove_cvref_t"]),
    ("thrust/type_traits/void_t.h", &["thrust::void_t"]),
];

const REMOVED_EARLIER: [&str; 5] = ["Equals", "If", "__thrust_exec_check_disable__", "not1", "not2"];

/// `cuda_runtime.h` has what these held, apart from the machinery of texture and surface references.
const RUNTIME_HEADERS: [&str; 6] = [
    "device_functions_decls.h",
    "math_functions.hpp",
    "cuda_surface_types.h",
    "cuda_texture_types.h",
    "surface_functions.h",
    "texture_fetch_functions.h",
];

/// Each section of the definitions, as a name such as `cub::Max` and its text.
fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    DEFINITIONS.split("\n//: ").skip(1).filter_map(|section| section.split_once('\n'))
}

/// A section as it can be compiled: its `#include`s, then the rest inside the library's namespace.
fn definition(name: &str, section: &str) -> String {
    let Some((library, member)) = name.split_once("::") else {
        return section.into();
    };
    let (config, prefix) = match library {
        "cub" => ("cub/config.cuh", "CUB"),
        _ => ("thrust/detail/config.h", "THRUST"),
    };
    let (includes, code): (Vec<_>, Vec<_>) = section.lines().partition(|line| line.starts_with("#include"));
    let (includes, code) = (includes.join("\n"), code.join("\n"));
    // A name can come both by itself and with its header.
    let guard = format!("GPUSHIM_{prefix}_{member}");
    format!(
        "#ifndef {guard}\n#define {guard}\n#include <{config}>\n{includes}\n\
         {prefix}_NAMESPACE_BEGIN\n{code}\n{prefix}_NAMESPACE_END\n#endif\n"
    )
}

pub fn removed_name(evidence: &Evidence) -> Vec<Remedy> {
    if !evidence.situation.is_cuda_at_least(12) || evidence.situation.is_c {
        return Vec::new();
    }
    // An undefined macro that stands before a declaration gives a syntax error, which does not name it.
    let blamed = evidence.error.blamed_text();
    let macros =
        missing::identifiers(&blamed).filter(|word| word.starts_with("THRUST_") || word.starts_with("__thrust_"));
    let mut names = missing::names(evidence.error);
    names.extend(macros.map(|name| missing::Name { scope: String::new(), name: name.into() }));

    let mut remedies = Vec::new();
    for found in names {
        let is_this = |(name, _): &(&str, &str)| match name.split_once("::") {
            // `min` and `max` by themselves are far more likely to mean the standard library's.
            Some((library, member @ ("min" | "max"))) => found.scope == library && found.name == member,
            Some((library, member)) => found.may_be_in(library) && found.name == member,
            None => found.name == *name,
        };
        // CUDA 12 has all but a few of them, so there the name only lacks its header.
        let is_removed = evidence.situation.is_cuda_at_least(13) || REMOVED_EARLIER.contains(&found.name.as_str());
        if let Some((name, section)) = sections().find(is_this)
            && is_removed
        {
            let notice = format!("supplied {name}, which {} no longer has", evidence.situation.toolkit());
            remedies.push(Remedy::mend(Action::Prepend(definition(name, section)), notice));
        }
    }
    remedies
}

pub fn removed_header(evidence: &Evidence) -> Vec<Remedy> {
    let Some(header) = missing::header(evidence.error) else {
        return Vec::new();
    };
    if !evidence.situation.is_cuda_at_least(if RUNTIME_HEADERS.contains(&header) { 12 } else { 13 }) {
        return Vec::new();
    }
    // A missing header ends the compile, so they are supplied together, lest each take an attempt of its own.
    let mut headers = Vec::new();
    for (name, declares) in CCCL_HEADERS {
        let declared = sections().filter(|(name, _)| declares.contains(name));
        headers.push((name.to_string(), declared.map(|(name, section)| definition(name, section)).collect()));
    }
    headers.extend(RUNTIME_HEADERS.map(|name| (name.to_owned(), "#include <cuda_runtime.h>\n".to_owned())));
    if !headers.iter().any(|(name, _)| name == header) {
        return Vec::new();
    }
    let notice =
        format!("supplied <{header}> and the other headers that {} no longer has", evidence.situation.toolkit());
    vec![Remedy::mend(Action::SupplyHeaders(headers), notice)]
}
