//! Loads a compiled kernel through cudarc and checks its result. Runs in a child process.

use std::path::Path;

use cudarc::driver::{DriverError, result, sys};

use super::kernels::{ALPHA, BLOCK_SIZE, KERNELS, Kernel};
use crate::base::error::{Error, ErrorContext, Result};

/// The argument that makes gpushim this child.
pub const CHILD_ARGUMENT: &str = "--launch-kernel";

/// `image` is `NAME.fatbin`, for one of the embedded kernels.
pub fn check(image: &Path) -> Result<()> {
    let kernel = KERNELS.iter().find(|kernel| image.file_stem().is_some_and(|stem| stem == kernel.name));
    let kernel = kernel.ok_or_else(|| Error::new(format!("{} is not one of gpushim's kernels", image.display())))?;
    let bytes = std::fs::read(image).context(format_args!("read {}", image.display()))?;
    // SAFETY: loads the driver library, which is this process's whole purpose.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::new("no NVIDIA driver library"));
    }
    let [x, y] = kernel.inputs();
    let expected = (kernel.reference)(kernel.n, &x, &y);
    let actual =
        run(kernel, &bytes, [&x, &y, &vec![0.0; expected.len()]]).map_err(|error| Error::new(format!("{error:?}")))?;
    match actual.iter().zip(&expected).position(|(actual, expected)| actual != expected) {
        Some(at) => Err(Error::new(format!("element {at} is {}, and {} on the CPU", actual[at], expected[at]))),
        None => Ok(()),
    }
}

fn run(kernel: &Kernel, image: &[u8], buffers: [&[f32]; 3]) -> Result<Vec<f32>, DriverError> {
    result::init()?;
    let name = std::ffi::CString::new(kernel.name).unwrap_or_default();
    let mut out = buffers[2].to_vec();
    // SAFETY: the handles come from the driver, and the arguments match the one signature that all the kernels share.
    // The process ends straight after, which frees everything.
    unsafe {
        result::ctx::set_current(result::primary_ctx::retain(result::device::get(0)?)?)?;
        let function = result::module::get_function(result::module::load_data(image.as_ptr().cast())?, name)?;
        let upload = |values: &[f32]| {
            let device = result::malloc_sync(size_of_val(values))?;
            result::memcpy_htod_sync(device, values).map(|()| device)
        };
        let (mut n, mut alpha) = (kernel.n as i32, ALPHA);
        let (mut x, mut y, mut device_out) = (upload(buffers[0])?, upload(buffers[1])?, upload(buffers[2])?);
        let mut arguments = [
            (&raw mut n).cast(),
            (&raw mut alpha).cast(),
            (&raw mut x).cast(),
            (&raw mut y).cast(),
            (&raw mut device_out).cast(),
        ];
        result::launch_kernel(
            function,
            (kernel.blocks, 1, 1),
            (BLOCK_SIZE, 1, 1),
            0,
            result::stream::null(),
            &mut arguments,
        )?;
        result::memcpy_dtoh_sync(&mut out, device_out)?;
    }
    Ok(out)
}
