//! The programs of `kernels/`, embedded, with CPU references of their own.

use camino::Utf8Path;

use crate::base::error::{ErrorContext, Result};

macro_rules! embed {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../kernels/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed!(
    "check.h",
    "distance.cu",
    "gpu.h",
    "matmul.cu",
    "reduction.cu",
    "saxpy.cu",
    "scan.cu",
    "square.cu",
    "square.h"
);

pub const BLOCK_SIZE: u32 = 256;
pub const ALPHA: f32 = 2.0;

pub struct Kernel {
    pub name: &'static str,
    pub sources: &'static [&'static str],
    pub n: usize,
    pub input_size: usize,
    pub blocks: u32,
    pub reference: fn(n: usize, x: &[f32], y: &[f32]) -> Vec<f32>,
}

const fn over_vectors(
    name: &'static str,
    sources: &'static [&'static str],
    reference: fn(usize, &[f32], &[f32]) -> Vec<f32>,
) -> Kernel {
    Kernel { name, sources, n: 1000, input_size: 1000, blocks: 4, reference }
}

pub const KERNELS: [Kernel; 5] = [
    over_vectors("saxpy", &["saxpy.cu"], |_, x, y| x.iter().zip(y).map(|(x, y)| ALPHA * x + y).collect()),
    over_vectors("reduction", &["reduction.cu"], |_, x, y| vec![x.iter().zip(y).map(|(x, y)| x * y).sum()]),
    Kernel {
        name: "matmul",
        sources: &["matmul.cu"],
        n: 41,
        input_size: 41 * 41,
        blocks: 9,
        reference: |n, x, y| (0..n * n).map(|i| (0..n).map(|k| x[i / n * n + k] * y[k * n + i % n]).sum()).collect(),
    },
    Kernel {
        name: "scan",
        sources: &["scan.cu"],
        n: 41,
        input_size: 41 * 41,
        blocks: 1,
        reference: |n, x, _| (0..n * n).map(|i| x[i / n * n..=i].iter().sum()).collect(),
    },
    over_vectors("distance", &["distance.cu", "square.cu"], |_, x, y| {
        x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).collect()
    }),
];

impl Kernel {
    /// Small whole numbers, so that every sum is exact in any order.
    pub fn inputs(&self) -> [Vec<f32>; 2] {
        [7, 5].map(|period| (0..self.input_size).map(|i| (i % period) as f32).collect())
    }
}

pub fn write_sources(dir: &Utf8Path) -> Result<()> {
    FILES.iter().try_for_each(|(name, text)| {
        std::fs::write(dir.join(name), text).context(format_args!("write {name} in {dir}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_languages_use_the_same_sizes_and_references() {
        for kernel in &KERNELS {
            let [x, y] = kernel.inputs();
            let checksum: f32 = (kernel.reference)(kernel.n, &x, &y).iter().sum();
            let (_, source) = FILES.iter().find(|(name, _)| *name == kernel.sources[0]).unwrap();
            assert!(source.contains(&format!(", {}, reference, {checksum}}}", kernel.blocks)), "{}", kernel.name);
        }
    }
}
