//! The programs of `kernels/`, embedded in the executable, and the results that they should give.

use std::io::Write;

use camino::Utf8Path;

use crate::base::error::Result;

macro_rules! embed {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../kernels/", $name)))),*] };
}

/// Each file's name and text.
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

/// Threads in a block, as in `kernels/`.
pub const BLOCK_SIZE: u32 = 256;
/// The scalar that every kernel is given. Only saxpy uses it.
pub const ALPHA: f32 = 2.0;

/// Neither size is a multiple of the block size, so the kernels' bounds checks are tested too.
const VECTOR_LENGTH: usize = 1000;
const MATRIX_SIDE: usize = 41;

/// Computes on the CPU what a kernel should write.
type Reference = fn(n: usize, x: &[f32], y: &[f32]) -> Vec<f32>;

/// Every kernel has the parameters `(n, alpha, x, y, out)`.
pub struct Kernel {
    /// The name of the kernel's function, and of its program.
    pub name: &'static str,
    pub sources: &'static [&'static str],
    /// The length of the vectors, or the side of the square matrices.
    pub n: usize,
    /// How many elements `x` and `y` each have.
    pub input_size: usize,
    pub blocks: u32,
    pub reference: Reference,
}

pub const KERNELS: [Kernel; 5] = [
    Kernel::on_vectors("saxpy", &["saxpy.cu"], saxpy),
    Kernel::on_vectors("reduction", &["reduction.cu"], dot_product),
    Kernel::on_matrices("matmul", &["matmul.cu"], 9, matrix_product),
    Kernel::on_matrices("scan", &["scan.cu"], 1, running_sums_of_rows),
    Kernel::on_vectors("distance", &["distance.cu", "square.cu"], squared_differences),
];

impl Kernel {
    const fn on_vectors(name: &'static str, sources: &'static [&'static str], reference: Reference) -> Self {
        Self { name, sources, n: VECTOR_LENGTH, input_size: VECTOR_LENGTH, blocks: 4, reference }
    }

    const fn on_matrices(
        name: &'static str,
        sources: &'static [&'static str],
        blocks: u32,
        reference: Reference,
    ) -> Self {
        Self { name, sources, n: MATRIX_SIDE, input_size: MATRIX_SIDE * MATRIX_SIDE, blocks, reference }
    }

    /// `x` and `y`. They hold small whole numbers, so that every sum is exact in any order.
    pub fn inputs(&self) -> [Vec<f32>; 2] {
        [7, 5].map(|period| (0..self.input_size).map(|i| (i % period) as f32).collect())
    }

    /// A kernel with several sources calls a device function in another file.
    pub fn needs_device_link(&self) -> bool {
        self.sources.len() > 1
    }

    pub fn image_name(&self) -> String {
        format!("{}.fatbin", self.name)
    }
}

fn saxpy(_n: usize, x: &[f32], y: &[f32]) -> Vec<f32> {
    x.iter().zip(y).map(|(x, y)| ALPHA * x + y).collect()
}

fn dot_product(_n: usize, x: &[f32], y: &[f32]) -> Vec<f32> {
    vec![x.iter().zip(y).map(|(x, y)| x * y).sum()]
}

fn matrix_product(n: usize, x: &[f32], y: &[f32]) -> Vec<f32> {
    let mut product = Vec::new();
    for row in 0..n {
        for column in 0..n {
            product.push((0..n).map(|k| x[row * n + k] * y[k * n + column]).sum());
        }
    }
    product
}

fn running_sums_of_rows(n: usize, x: &[f32], _y: &[f32]) -> Vec<f32> {
    let mut sums = Vec::new();
    for row in x.chunks(n) {
        let mut sum = 0.0;
        for element in row {
            sum += element;
            sums.push(sum);
        }
    }
    sums
}

fn squared_differences(_n: usize, x: &[f32], y: &[f32]) -> Vec<f32> {
    x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).collect()
}

/// Writes every kernel's sources into `dir`. A file that is already there is an error, and is left as it is.
pub fn write_sources(dir: &Utf8Path) -> Result<()> {
    for (name, text) in FILES {
        fs_err::File::create_new(dir.join(name))?.write_all(text.as_bytes())?;
    }
    Ok(())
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
