//! Loads a compiled kernel through cudarc and checks its result. This runs in a child process.

use std::ffi::CString;
use std::path::Path;

use cudarc::driver::{DriverError, result as driver, sys};

use super::kernels::{ALPHA, BLOCK_SIZE, KERNELS, Kernel};
use crate::base::error::{Error, ErrorContext, Result};

/// The argument that makes gpushim this child.
pub const CHILD_ARGUMENT: &str = "--launch-kernel";

/// `image` is the file `NAME.fatbin`, where `NAME` is one of the embedded kernels.
pub fn check(image: &Path) -> Result<()> {
    let name = image.file_stem().unwrap_or_default();
    let Some(kernel) = KERNELS.iter().find(|kernel| kernel.name == name) else {
        return Err(Error::invalid_input(format!("{} is not one of gpushim's kernels", image.display())));
    };
    let fatbin = std::fs::read(image).context(format_args!("read {}", image.display()))?;
    // SAFETY: this loads the driver library and runs its initialisers, which is what this process is for.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::not_found("no NVIDIA driver library"));
    }

    let [x, y] = kernel.inputs();
    let expected = (kernel.reference)(kernel.n, &x, &y);
    let mut actual = vec![0.0; expected.len()];
    launch(kernel, &fatbin, &x, &y, &mut actual).map_err(|error| Error::tool_failed(format!("{error:?}")))?;
    for (at, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        if actual != expected {
            return Err(Error::tool_failed(format!("element {at} is {actual}, and {expected} on the CPU")));
        }
    }
    Ok(())
}

/// Runs the kernel on the first GPU. Nothing is freed, since the process ends straight after.
fn launch(kernel: &Kernel, fatbin: &[u8], x: &[f32], y: &[f32], out: &mut [f32]) -> Result<(), DriverError> {
    driver::init()?;
    let device = driver::device::get(0)?;
    let name = CString::new(kernel.name).unwrap_or_default();
    // SAFETY: every handle comes from the driver.
    let function = unsafe {
        driver::ctx::set_current(driver::primary_ctx::retain(device)?)?;
        let module = driver::module::load_data(fatbin.as_ptr().cast())?;
        driver::module::get_function(module, name)?
    };

    let mut n = kernel.n as i32;
    let mut alpha = ALPHA;
    let mut device_x = upload(x)?;
    let mut device_y = upload(y)?;
    let mut device_out = upload(out)?;
    let mut arguments = [
        (&raw mut n).cast(),
        (&raw mut alpha).cast(),
        (&raw mut device_x).cast(),
        (&raw mut device_y).cast(),
        (&raw mut device_out).cast(),
    ];
    let grid = (kernel.blocks, 1, 1);
    let block = (BLOCK_SIZE, 1, 1);
    let shared_memory = 0;
    // SAFETY: the arguments match the one signature that all the kernels have, and `device_out` is as long as `out`.
    unsafe {
        driver::launch_kernel(function, grid, block, shared_memory, driver::stream::null(), &mut arguments)?;
        driver::memcpy_dtoh_sync(out, device_out)
    }
}

fn upload(values: &[f32]) -> Result<sys::CUdeviceptr, DriverError> {
    // SAFETY: the allocation is exactly as long as what is copied into it.
    unsafe {
        let buffer = driver::malloc_sync(size_of_val(values))?;
        driver::memcpy_htod_sync(buffer, values)?;
        Ok(buffer)
    }
}
