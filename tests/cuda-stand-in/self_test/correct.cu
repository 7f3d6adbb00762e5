// Kernels with no bug, which use what the planted ones misuse.

// Names that a host header would clash with.
typedef unsigned char u8;
typedef long long int64_t;
struct index {};
constexpr int random = 1, gamma = 2, time = 3;

template <class T> __device__ __forceinline__ T block_sum(T value) {
    __shared__ T partial[32];
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    __syncthreads();
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    T total = 0;
    for (unsigned warp = 0; warp < blockDim.x / 32; warp++) total += partial[warp];
    return total;
}

// out[0] counts finished blocks, out[1] is the total, and the rest holds a sum for each block.
extern "C" __global__ void __launch_bounds__(256) last_block_sums(const float* __restrict__ in, float* out, int count) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count / 4; i += gridDim.x * blockDim.x) {
        float4 four = __ldg((const float4*)in + i);
        sum += four.x + four.y + four.z + four.w;
    }
    sum = block_sum(sum);
    if (threadIdx.x != 0) return;
    out[2 + blockIdx.x] = sum;
    __threadfence();
    if (atomicAdd(out, 1.0f) != gridDim.x - 1) return;
    for (unsigned block = 0; block < gridDim.x; block++) out[1] += out[2 + block];
}

namespace tiles {
template <class T> __device__ T* dynamic_tile() {
    extern __shared__ __align__(16) unsigned char dynamic_shared[];
    return (T*)dynamic_shared;
}
}  // namespace tiles

extern "C" __global__ void reverse_each_warp(float* values) {
    float* tile = tiles::dynamic_tile<float>();
    tile[threadIdx.x] = values[threadIdx.x];
    __syncwarp();
    values[threadIdx.x] = tile[threadIdx.x ^ 31];
}

extern "C" __global__ void collectives(float* out) {
    unsigned t = threadIdx.x;
    out += 8 * t;
    out[0] = __shfl_sync(~0u, double(t), 3, 8);
    out[1] = __shfl_up_sync(~0u, (long long)t << 40, 2, 16) >> 40;
    out[2] = __shfl_down_sync(~0u, u8(t), 5);
    out[3] = __popc(__ballot_sync(~0u, t % 3 == 0));
    out[4] = __syncthreads_count(t < 40);
    out[5] = __syncthreads_and(t < 63) + 2 * __syncthreads_or(t == 63);
    out[6] = __ffs(__match_any_sync(~0u, t / 4));
    out[7] = t % 2 ? __shfl_xor_sync(0xaaaaaaaa, t, 2) : __all_sync(0x55555555, t % 2 == 0);
}

struct Table {
    float values[1000];
};

extern "C" __global__ void from_table(u8 first, const __grid_constant__ Table table, float* out) {
    static const float scales[] = {random, gamma, time};
    out[threadIdx.x] = table.values[first + threadIdx.x] * scales[threadIdx.x % 3];
}

extern "C" __global__ void maths(const float* in, float* out) {
    float x = in[0];
    float results[] = {
        erff(erfinvf(x)),
        float(erfc(erfcinv(1e-30 * x)) * 1e30),
        sinpif(x),
        cospi(x),
        rsqrtf(x),
        __expf(x),
        max(x, nanf("")),
        float(__brev(1) >> 28),
        float(__byte_perm(0x03020100, 0x07060504, 0x0016)),
        float(__umul64hi(1ull << 63, 6)),
        float(__clz(0)),
        float(__float2int_rn(10 * x)),
        float(__float2uint_rz(-x - 5)),
        float(min(-1, 2u)),
    };
    for (float result : results) *out++ = result;
}
