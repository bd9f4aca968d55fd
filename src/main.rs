// Rust's own `main` reads /proc/self/maps and maps a second stack, only to explain a stack overflow. That was a
// twentieth of a warm call, so the C library calls this one, and `gpushim::main` does the rest of that start-up.
#![no_main]

// GCC's unwinder is linked in, as `-static-libgcc` does for C, so that no call has to load libgcc_s.so.
// On aarch64 the archive also refers to atomic helpers from outside it, so there the shared library stays.
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static")]
unsafe extern "C" {}

// SAFETY: with `no_main`, nothing else has this name.
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    gpushim::main()
}
