//! What only the stand-in can tell or do.

use cudarc::driver::sys::{CUresult, culib};
use std::ffi::{CString, c_char, c_int};

pub fn is_present() -> bool {
    std::env::var_os("DIMWISE_STAND_IN").is_some()
}

/// How often this thread has called a function of the driver, NVRTC or cuBLAS.
pub fn calls(function: &str) -> u64 {
    let function = CString::new(function).unwrap();
    // SAFETY: the stand-in exports this function with this signature.
    unsafe { culib().get::<unsafe extern "C" fn(*const c_char) -> u64>(b"stand_in_calls").unwrap()(function.as_ptr()) }
}

/// Makes this thread's next call of `function` fail.
pub fn fail_next(function: &str, status: CUresult) {
    fail_next_with_code(function, status as c_int);
}

/// As [`fail_next`], for any of the libraries.
pub fn fail_next_with_code(function: &str, code: c_int) {
    let function = CString::new(function).unwrap();
    // SAFETY: the stand-in exports this function with this signature.
    unsafe {
        let fail = culib().get::<unsafe extern "C" fn(*const c_char, c_int)>(b"stand_in_fail_next").unwrap();
        fail(function.as_ptr(), code);
    }
}

/// How often this thread has downloaded, or waited for the GPU in any way.
pub fn waits() -> u64 {
    let waiting =
        ["cuMemcpyDtoHAsync", "cuStreamSynchronize", "cuEventSynchronize", "cuCtxSynchronize", "cuMemFreeHost"];
    waiting.into_iter().map(calls).sum()
}
