// Kernels with one bug each. All take the same two buffers of 64 floats: `in` is filled, and `out` is fresh.
#define KERNEL(name) extern "C" __global__ void name(const float* in, float* out, int zero)

struct Half {
    unsigned short bits;
};

__device__ __noinline__ Half to_half(float x) { return {(unsigned short)x}; }

KERNEL(no_barrier_before_read) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[threadIdx.x];
    out[threadIdx.x] = tile[threadIdx.x / 2];
}

KERNEL(no_barrier_before_reuse) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    tile[threadIdx.x] = tile[63 - threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[0];
}

KERNEL(warp_barrier_between_warps) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    out[threadIdx.x] = tile[threadIdx.x % 32];
}

KERNEL(write_after_many_reads) {
    __shared__ float value;
    if (threadIdx.x == 0) value = 1;
    __syncthreads();
    float seen = value;
    out[threadIdx.x] = __shfl_xor_sync(~0u, seen, 1);
    if (threadIdx.x == 0) value = in[0];
}

KERNEL(no_barrier_before_atomics) {
    __shared__ float total;
    if (threadIdx.x == 0) total = 0;
    atomicAdd(&total, in[threadIdx.x]);
}

KERNEL(no_atomic) { out[0] = in[threadIdx.x]; }
KERNEL(blocks_overlap) { out[threadIdx.x] = in[blockIdx.x]; }
KERNEL(write_past_end) { out[threadIdx.x + 1] = 1; }
KERNEL(write_before_start) { out[int(threadIdx.x) - 1] = 1; }
KERNEL(read_past_end) { out[threadIdx.x] = in[threadIdx.x + 1]; }
KERNEL(atomic_past_end) { atomicExch(out + 64, 1.0f); }
KERNEL(struct_past_end) { ((Half*)out)[128 + threadIdx.x] = to_half(in[0]); }
KERNEL(null_pointer) { *(float*)(size_t)zero = 1; }
KERNEL(misaligned_vector) { out[threadIdx.x] = ((const float4*)(in + 2))->w; }
KERNEL(uninitialised_global) { out[threadIdx.x] += 1; }
KERNEL(uninitialised_atomic) { atomicAdd(out, 1.0f); }
KERNEL(divide_by_zero) { out[threadIdx.x] = int(in[0]) / zero; }

KERNEL(uninitialised_shared) {
    __shared__ float tile[64];
    if (threadIdx.x < 32) tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
}

KERNEL(past_static_shared) {
    __shared__ float tile[63];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[0];
}

KERNEL(past_dynamic_shared) {
    extern __shared__ __align__(16) unsigned char dynamic_shared[];
    ((float*)dynamic_shared)[threadIdx.x] = 1;
}

KERNEL(divergent_barriers) {
    if (threadIdx.x < 16) {
        __syncthreads();
    } else {
        __syncthreads();
    }
}

KERNEL(barrier_meets_shuffle) {
    if (threadIdx.x < 16) __syncthreads();
    else __shfl_xor_sync(~0u, 1.0f, 1);
}

KERNEL(exit_before_shuffle) {
    if (threadIdx.x >= 20) return;
    out[threadIdx.x] = __shfl_xor_sync(~0u, 1.0f, 16);
}

KERNEL(mask_without_own_lane) { __ballot_sync(1, true); }
