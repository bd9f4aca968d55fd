//! Standard input and output, with the errors that Rust's own handles hide.
//!
//! Those take "bad file descriptor" for success. So `nvcc -E a.cu >&-`, which fails bare, would print into nothing and
//! exit with 0.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

/// Opens `/dev/null` on each closed stream, so that no file can get its number. Input and output are opened in the
/// wrong direction, and using them fails as before.
pub fn keep_closed_ones_unusable() {
    for (descriptor, direction) in [
        (libc::STDIN_FILENO, libc::O_WRONLY),
        (libc::STDOUT_FILENO, libc::O_RDONLY),
        (libc::STDERR_FILENO, libc::O_RDWR),
    ] {
        // SAFETY: neither call touches memory but the path. `open` returns the lowest free descriptor, which is this.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), direction);
            }
        }
    }
}

pub fn input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

pub fn output() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}
