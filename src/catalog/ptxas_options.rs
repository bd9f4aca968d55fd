//! The options of ptxas under which its result comes from the PTX and the sources that this names.
//!
//! The others read or write more files, as `--options-file` does, record the PTX's path, as `--device-debug` does on
//! CUDA 13, or print the time that was taken, as `--verbose` does.

/// Each has a short and a long name.
const FLAGS: [[&str; 2]; 16] = [
    ["-Werror", "--warning-as-error"],
    ["-c", "--compile-only"],
    ["-disable-optimizer-consts", "--disable-optimizer-constants"],
    ["-ewp", "--extensible-whole-program"],
    ["-lineinfo", "--generate-line-info"],
    ["-m64", "--machine=64"],
    ["-no-bb-merge", "--dont-merge-basicblocks"],
    ["-opt-fp-atomics", "--optimize-float-atomics"],
    ["-preserve-relocs", "--preserve-relocs"],
    ["-ret-end", "--return-at-end"],
    ["-suppress-double-demote-warning", "--suppress-double-demote-warning"],
    ["-suppress-stack-size-warning", "--suppress-stack-size-warning"],
    ["-w", "--disable-warnings"],
    ["-warn-double-usage", "--warn-on-double-precision-use"],
    ["-warn-lmem-usage", "--warn-on-local-memory-usage"],
    ["-warn-spills", "--warn-on-spills"],
];

/// The value follows `=`, or is the next word.
const WITH_VALUE: [[&str; 2]; 15] = [
    ["-O", "--opt-level"],
    ["-Ofc", "--Ofast-compile"],
    ["-allow-expensive-optimizations", "--allow-expensive-optimizations"],
    ["-arch", "--gpu-name"],
    ["-dlcm", "--def-load-cache"],
    ["-dscm", "--def-store-cache"],
    ["-flcm", "--force-load-cache"],
    ["-fmad", "--fmad"],
    ["-fscm", "--force-store-cache"],
    ["-func-maxrregcount", "--device-function-maxrregcount"],
    ["-maxntid", "--maxntid"],
    ["-maxrregcount", "--maxrregcount"],
    ["-minnctapersm", "--minnctapersm"],
    ["-pic", "--position-independent-code"],
    ["-regUsageLevel", "--register-usage-level"],
];

pub fn first_unknown(options: &[Vec<u8>]) -> Option<&[u8]> {
    let is_in = |table: &[[&str; 2]], word: &[u8]| table.as_flattened().iter().any(|name| name.as_bytes() == word);
    let mut options = options.iter();
    while let Some(option) = options.next() {
        let name = option.split(|byte| *byte == b'=').next().unwrap_or_default();
        if is_in(&WITH_VALUE, option) {
            options.next();
        } else if !is_in(&FLAGS, option) && !is_in(&WITH_VALUE, name) && !matches!(name, [b'-', b'O', b'0'..=b'9']) {
            return Some(option);
        }
    }
    None
}
