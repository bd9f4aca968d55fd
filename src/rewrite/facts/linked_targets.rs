//! The targets that the objects of a link were compiled for.

use crate::model::arch::{Target, gencode};
use crate::model::args::Invocation;
use crate::model::args::nvcc_queries::{cuda_sources, links_device_code};
use crate::model::images;

pub fn gather(command: &Invocation) -> Vec<Vec<Target>> {
    if !links_device_code(command)
        || command.args.iter().any(gencode::is_target_option)
        || cuda_sources(command).next().is_some()
    {
        return Vec::new();
    }
    let objects = command.inputs().filter(|input| input.bytes().ends_with(b".o") || input.bytes().ends_with(b".a"));
    let units = objects.filter_map(|input| images::read(input.words[0].as_ref()).ok()).flat_map(|found| found.cuda);
    units
        .filter(|unit| unit.is_relocatable)
        .map(|unit| unit.images.iter().map(|image| image.target).collect())
        .collect()
}
