//! What a root needs for particular tools, beyond the toolkit's own files.

use camino::Utf8Path;

use super::entries::{Entry, Tree};
use crate::base::text;

/// Where nvcc finds the real ptxas when it reports the root as its toolkit. sccache keys on that file, and ships it.
pub const REAL_TOOLS: &str = "real-tools";

/// clang includes this header of cuRAND's in every CUDA source, and uses nothing from it.
pub const INCLUDED_BY_CLANG: &str = "curand_mtgp32_kernel.h";

pub fn add_to(tree: &mut Tree) {
    add_for_clang(tree);
    add_libnvvm(tree);
}

fn add_for_clang(tree: &mut Tree) {
    // clang takes the real path of the ptxas on PATH, and the directory above its `bin` for the toolkit. Through a link
    // that is a conda prefix, whose headers are elsewhere. A script's real path is in the root.
    if let Some(Entry::Link(ptxas)) = tree.entries.get(Utf8Path::new("bin/ptxas")).cloned() {
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", text::shell_line([&ptxas]));
        tree.entries.insert("bin/ptxas".into(), Entry::Script(script));
        tree.link(format!("{REAL_TOOLS}/ptxas"), ptxas);
    }
    // Any other compiler, and a real header further down the search path, are served as without this file.
    let text = format!(
        "// gpushim wrote this, because clang includes it and the toolkit lacks it.\n\
         #if !defined(__CLANG_CUDA_RUNTIME_WRAPPER_H__) || __has_include_next(<{INCLUDED_BY_CLANG}>)\n\
         #include_next <{INCLUDED_BY_CLANG}>\n\
         #endif\n"
    );
    tree.add(format!("include/{INCLUDED_BY_CLANG}"), Entry::Text(text));
}

/// The wheels and Debian keep libNVVM among the other libraries. Its users, such as Numba, Rust-CUDA and NVIDIA's
/// samples, look for it under `nvvm`.
fn add_libnvvm(tree: &mut Tree) {
    let has = |tree: &Tree, path: &str| tree.entries.contains_key(Utf8Path::new(path));
    if !has(tree, "nvvm/lib64") {
        for (name, _) in tree.libraries().into_iter().filter(|(name, _)| name.starts_with("libnvvm.so")) {
            tree.link(format!("nvvm/lib64/{name}"), format!("../../lib64/{name}"));
        }
    }
    if !has(tree, "nvvm/include") && has(tree, "include/nvvm.h") {
        tree.link("nvvm/include/nvvm.h", "../../include/nvvm.h");
    }
}
