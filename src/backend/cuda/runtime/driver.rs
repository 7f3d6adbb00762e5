//! Finding NVIDIA's libraries, and reading the driver's answers.

use crate::base::{Result, bail, ensure, error};
use cudarc::{
    cublas,
    driver::sys::{self, CUresult},
    nvrtc,
};
use std::{ffi::CStr, mem::MaybeUninit, ptr, sync::OnceLock};

/// The first that can list a kernel's parameters, as 1000 × major + 10 × minor.
const OLDEST_DRIVER: i32 = 12040;

/// How many GPUs there are, which is at least one, or what has to be installed.
///
/// cudarc panics at a missing library, so no other call may come before this has succeeded.
pub(in super::super) fn gpu_count() -> Result<usize> {
    static COUNT: OnceLock<Result<usize>> = OnceLock::new();
    COUNT.get_or_init(start).clone()
}

fn start() -> Result<usize> {
    ensure!(
        // SAFETY: this loads NVIDIA's library, whose start-up code is sound.
        unsafe { sys::is_culib_present() },
        Device,
        "the NVIDIA driver (libcuda) was not found. Install a driver for CUDA 12.4 or later, or in a container, pass \
         the GPU through."
    );
    // SAFETY: the library is there, and each call writes only the value that it is given.
    let (version, count) = unsafe {
        match sys::cuInit(0) {
            CUresult::CUDA_SUCCESS => {}
            CUresult::CUDA_ERROR_NO_DEVICE => bail!(Device, "{NO_GPU}"),
            CUresult::CUDA_ERROR_STUB_LIBRARY => bail!(
                Device,
                "the libcuda that was found is the toolkit's stub. Install the NVIDIA driver, and take the `stubs` \
                 folder off the library path."
            ),
            status => bail!(Device, "the NVIDIA driver did not start: {}. Reinstall it.", describe(status)),
        }
        (
            answer("ask for its version", |version| sys::cuDriverGetVersion(version))?,
            answer("count the GPUs", |count| sys::cuDeviceGetCount(count))?,
        )
    };
    let (major, minor) = (version / 1000, version % 1000 / 10);
    ensure!(
        version >= OLDEST_DRIVER,
        Device,
        "the NVIDIA driver is for CUDA {major}.{minor}. Install one for CUDA 12.4 or later."
    );
    ensure!(count > 0, Device, "{NO_GPU}");

    // SAFETY: as for the driver's library.
    let present = unsafe { [nvrtc::sys::is_culib_present(), cublas::sys::is_culib_present()] };
    for (present, (name, file)) in present.into_iter().zip([("NVRTC", "libnvrtc"), ("cuBLAS", "libcublas")]) {
        ensure!(
            present,
            Device,
            "{name} ({file}) was not found. Install it from the CUDA toolkit, version 12 or 13, and put its folder on \
             the library path (LD_LIBRARY_PATH on Linux)."
        );
    }
    Ok(count as usize)
}

const NO_GPU: &str = "the NVIDIA driver sees no GPU. Install one, or check CUDA_VISIBLE_DEVICES.";

/// A fault unless the driver succeeded. `task` completes the words "failed to".
#[inline]
pub(super) fn checked(task: &str, status: CUresult) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(error!(Fault, "the CUDA driver failed to {task}: {}", describe(status))),
    }
}

/// What a call writes through its pointer.
///
/// # Safety
/// A call that succeeds must have written a valid `T`.
pub(super) unsafe fn answer<T>(task: &str, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    checked(task, call(value.as_mut_ptr()))?;
    // SAFETY: the call succeeded.
    Ok(unsafe { value.assume_init() })
}

#[cold]
fn describe(status: CUresult) -> String {
    let mut text = ptr::null();
    // SAFETY: the driver leaves the pointer null, or points it at a static string.
    let text = unsafe {
        sys::cuGetErrorString(status, &mut text);
        if text.is_null() { c"an unknown error" } else { CStr::from_ptr(text) }
    };
    format!("{} ({status:?})", text.to_string_lossy())
}

/// A pointer that the driver or cuBLAS gave out, as the name of something that it owns.
#[derive(Clone, Copy)]
pub(in super::super) struct Handle<P>(pub P);

// SAFETY: the driver's objects may be used from any thread.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// A mark in a stream's queue. The context must be current for each use, and for the drop.
pub(super) struct Event(Handle<sys::CUevent>);

impl Event {
    pub fn new() -> Result<Event> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the call writes the event.
        Ok(Event(Handle(unsafe { answer("make an event", |event| sys::cuEventCreate(event, flags)) }?)))
    }

    /// Moves the mark to the end of what is queued on `stream` now.
    pub fn record(&self, stream: &super::Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        checked("record an event", unsafe { sys::cuEventRecord(self.0.0, stream.handle()) })
    }

    /// Whether the GPU has reached the mark. This does not wait.
    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: the handle is alive.
        match unsafe { sys::cuEventQuery(self.0.0) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => checked("finish its work", status).map(|()| true),
        }
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        checked("finish its work", unsafe { sys::cuEventSynchronize(self.0.0) })
    }

    /// Makes later work on `stream` wait for the mark. The host does not wait.
    pub fn hold_back(&self, stream: &super::Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        checked("order two streams", unsafe { sys::cuStreamWaitEvent(stream.handle(), self.0.0, 0) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again. The driver keeps an event that is still queued until it is reached.
        unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}

/// Host memory that the GPU can reach. Its owner must not drop it while queued work refers to it.
pub(super) struct Pinned(Handle<*mut u8>);

impl Pinned {
    pub fn new(bytes: usize) -> Result<Pinned> {
        let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the call writes the address.
        let address = unsafe { answer("pin host memory", |address| sys::cuMemHostAlloc(address, bytes, flags)) }?;
        Ok(Pinned(Handle(address.cast())))
    }

    pub fn on_host(&self) -> *mut u8 {
        self.0.0
    }

    pub fn on_device(&self) -> Result<u64> {
        // SAFETY: the memory is mapped, and the call writes its address.
        unsafe { answer("map host memory", |address| sys::cuMemHostGetDevicePointer_v2(address, self.0.0.cast(), 0)) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the memory is not used again.
        unsafe { sys::cuMemFreeHost(self.0.0.cast()) };
    }
}
