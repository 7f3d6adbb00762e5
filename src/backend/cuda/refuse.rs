//! Checks of an op's data that the host does not wait for.

use super::{program::THREADS, runtime::Stream};
use crate::{
    backend::Array,
    base::{Error, Result},
};
use dimwise_cuda_kernels::REFUSE;

/// The elements that a thread looks at.
const REPEATS: usize = 8;

impl Stream {
    pub fn refuse_mask(&self, mask: &Array, error: Error) -> Result<()> {
        let count = mask.layout.numel();
        let mut launch = self.launch(self.gpu.kernel(REFUSE, "refuse_mask", &[])?);
        // The doubt falls on what a launch may write, so the mask is passed as that.
        launch.writes(mask).size(count).reports(error);
        // SAFETY: the kernel only reads `count` elements of a contiguous array.
        unsafe { launch.run(self.grid(count.div_ceil(THREADS * REPEATS), THREADS)) }
    }
}
