// GCC's unwinder is linked in, as `-static-libgcc` does for C, so that no call has to load libgcc_s.so.
// On aarch64 the archive also refers to atomic helpers from outside it, so there the shared library stays.
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    gpushim::main()
}
