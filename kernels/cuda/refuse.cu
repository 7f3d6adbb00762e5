// Tells the host if a contiguous mask holds anywhere. The report's index means nothing.

extern "C" __global__ void __launch_bounds__(256) refuse_mask(const bool* mask, u64 count, BadIndex* report) {
    bool holds = false;
    GRID_LOOP(number, count) holds |= mask[number];
    if (__syncthreads_or(holds) && threadIdx.x == 0) report->report(0);
}
