//! Headers that a source never included, because an older library's headers happened to.
//!
//! GCC 13's `<string>` no longer brings `<cstdint>`, and each release of Thrust and CUB includes less than the last.

use super::mend::{Action, Remedy};
use super::missing::{self, Name};
use super::{Evidence, Situation};

/// Each row has a header, the namespace of its names, and the names. Thrust's rows leave out the names that are
/// also their header's, and the scope `CUDA` marks global names from the toolkit.
const TABLE: &str = include_str!("implied_headers.tsv");

/// The shorter names that sources write without `std::`. Others, such as `count` or `end`, are more likely to be
/// somebody's undeclared variable.
const SHORT_BUT_DISTINCT: [&str; 9] = ["cerr", "cin", "cout", "endl", "iota", "setw", "sort", "string", "vector"];
const DISTINCT_LENGTH: usize = 10;

pub fn missing_include(evidence: &Evidence) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    for found in missing::names(evidence.error) {
        if let Some(header) = header_for(&found, evidence.situation) {
            let notice = format!("included <{header}>, which the source needs and its other headers do not bring");
            remedies.push(Remedy::mend(Action::Prepend(format!("#include <{header}>\n")), notice));
        }
    }
    remedies
}

fn header_for(found: &Name, situation: &Situation) -> Option<String> {
    let name = found.name.as_str();
    let is_cuda = situation.cuda.is_some();
    match found.scope.as_str() {
        "" => unqualified(name, situation),
        "std" => listed("std", name),
        "cuda::std" if is_cuda => listed("std", name).map(|header| format!("cuda/std/{header}")),
        "cuda" if is_cuda => listed("cuda", name),
        "cub" if is_cuda => Some("cub/cub.cuh".into()),
        "thrust" => listed("thrust", name).or_else(|| named_after(name, situation)),
        "thrust::cuda" | "thrust::system::cuda" if is_cuda => listed("thrust", "cuda"),
        _ => None,
    }
}

fn unqualified(name: &str, situation: &Situation) -> Option<String> {
    if let Some(header) = listed("", name) {
        return Some(header);
    }
    if situation.is_c {
        return None;
    }
    if let Some(header) = listed("CUDA", name) {
        return situation.cuda.as_ref().and(Some(header));
    }
    let is_distinct = name.len() >= DISTINCT_LENGTH || name.contains('_') || SHORT_BUT_DISTINCT.contains(&name);
    if is_distinct { listed("std", name) } else { None }
}

fn listed(scope: &str, name: &str) -> Option<String> {
    for row in TABLE.lines().skip(1) {
        let columns: Vec<_> = row.split('\t').collect();
        if columns[1] == scope && columns[2].split(' ').any(|listed| listed == name) {
            return Some(columns[0].into());
        }
    }
    None
}

/// Most of Thrust follows this pattern: `sort` is in `thrust/sort.h`, and `make_zip_iterator` is beside `zip_iterator`.
fn named_after(name: &str, situation: &Situation) -> Option<String> {
    let stem = name.strip_prefix("make_").unwrap_or(name);
    situation.thrust_headers.iter().find(|header| header.file_stem() == Some(stem)).map(ToString::to_string)
}
