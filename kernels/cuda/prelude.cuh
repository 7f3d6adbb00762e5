// What every kernel starts with. Inline PTX is guarded by __CUDA_ARCH__, so that a host compiler takes the text too.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

#define INLINE __device__ __forceinline__
#define WARP 32
#define WHOLE_WARP 0xffffffffu

// Visits 0..count across the grid. The product is widened first, since it can pass 2^32.
#define GRID_LOOP(i, count) \
    for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += (u64)gridDim.x * blockDim.x)

template <class T> INLINE T infinite() { return (T)__uint_as_float(0x7f800000u); }
template <class T> INLINE T not_a_number() { return (T)__uint_as_float(0x7fc00000u); }

// What values of a stored type are computed and added up in.
template <class T> struct Computed { typedef i64 Type; };
template <> struct Computed<f64> { typedef f64 Type; };
template <> struct Computed<f32> { typedef f32 Type; };
template <> struct Computed<f16> { typedef f32 Type; };
template <> struct Computed<bf16> { typedef f32 Type; };
template <> struct Computed<bool> { typedef bool Type; };

template <class T> INLINE typename Computed<T>::Type widen(T value) { return value; }
INLINE f32 widen(bf16 value) { return __uint_as_float((u32)value.bits << 16); }
INLINE f32 widen(f16 value) {
#ifdef __CUDA_ARCH__
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
#else
    return __builtin_bit_cast(_Float16, value.bits);
#endif
}

// Of the two f32 around an inexact value, the one whose last bit is set. Rounding that to half precision gives what
// rounding the value would, whereas the nearest f32 may be a tie.
INLINE f32 odd_neighbour(f32 nearest, bool rounded_up, bool rounded_down) {
    return __uint_as_float((__float_as_uint(nearest) - rounded_up) | (u32)(rounded_up || rounded_down));
}
INLINE f32 round_to_odd(f32 value) { return value; }
INLINE f32 round_to_odd(bool value) { return value; }
INLINE f32 round_to_odd(f64 value) {
    const f64 exact = fabs(value), rounded = fabsf((f32)value);
    return odd_neighbour((f32)value, rounded > exact, rounded < exact);
}
INLINE f32 round_to_odd(i64 value) {
    const u64 exact = value < 0 ? 0 - (u64)value : (u64)value, rounded = (u64)fabsf((f32)value);
    return odd_neighbour((f32)value, rounded > exact, rounded < exact);
}

template <class To> struct Narrow {
    template <class From> static INLINE To from(From value) { return (To)value; }
};
template <> struct Narrow<f16> {
    template <class From> static INLINE f16 from(From value) {
        f16 half;
#ifdef __CUDA_ARCH__
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(round_to_odd(value)));
#else
        half.bits = __builtin_bit_cast(u16, (_Float16)round_to_odd(value));
#endif
        return half;
    }
};
template <> struct Narrow<bf16> {
    template <class From> static INLINE bf16 from(From value) {
        const f32 single = round_to_odd(value);
        bf16 half;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(single));
#else
        const u32 bits = __float_as_uint(single);
        half.bits = single != single ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
        return half;
    }
};
template <class To, i64 LEAST, i64 GREATEST> struct NarrowToInteger {
    static INLINE To from(i64 value) { return (To)value; }
    static INLINE To from(bool value) { return value; }
    template <class From> static INLINE To from(From value) {
        if (value != value) return 0;
        return value <= (From)LEAST ? (To)LEAST : value >= (From)GREATEST ? (To)GREATEST : (To)value;
    }
};
#define GREATEST_I64 0x7fffffffffffffffLL
#define LEAST_I64 (-GREATEST_I64 - 1)
template <> struct Narrow<i64> : NarrowToInteger<i64, LEAST_I64, GREATEST_I64> {};
template <> struct Narrow<i32> : NarrowToInteger<i32, -0x80000000LL, 0x7fffffff> {};
template <> struct Narrow<u32> : NarrowToInteger<u32, 0, 0xffffffffLL> {};
template <> struct Narrow<u8> : NarrowToInteger<u8, 0, 0xff> {};

// Rust's `as`: a float is rounded once, a float that becomes an integer saturates, and an integer wraps.
template <class To, class From> INLINE To convert(From value) { return Narrow<To>::from(widen(value)); }

// Neighbouring elements that move in one instruction. Their address must be a multiple of their size, up to 16 bytes.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Pack {
    T lanes[COUNT];
};
template <int COUNT, class T> INLINE Pack<T, COUNT> load_pack(const T* from) { return *(const Pack<T, COUNT>*)from; }
template <int COUNT, class T> INLINE void store_pack(T* to, Pack<T, COUNT> pack) { *(Pack<T, COUNT>*)to = pack; }

// NaN if either is.
template <class T> INLINE T larger(T a, T b) { return a > b || a != a ? a : b; }
template <class T> INLINE T smaller(T a, T b) { return a < b || a != a ? a : b; }

struct Adding {
    template <class T> INLINE T operator()(T a, T b) const { return a + b; }
};
struct KeepingLarger {
    template <class T> INLINE T operator()(T a, T b) const { return larger(a, b); }
};

// Merges the values of each `width` neighbouring threads, a power of two, and gives them all the result.
template <class T, class Merge> INLINE T merge_warp(T value, Merge merge, int width = WARP) {
    for (int distance = width / 2; distance > 0; distance /= 2) {
        value = merge(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    }
    return value;
}

// As merge_warp, over a one-dimensional block of whole warps.
template <class T, class Merge> INLINE T merge_block(T value, Merge merge) {
    __shared__ T of_warp[WARP];
    value = merge_warp(value, merge);
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warp[0];
    for (u32 warp = 1; warp < blockDim.x / WARP; warp++) value = merge(value, of_warp[warp]);
    __syncthreads();
    return value;
}

// Where a kernel tells the host of an index that is out of range. It then skips the access: an illegal address or an
// assert would break CUDA for the rest of the process. This is host memory, so a thread should report once at most.
struct BadIndex {
    u64 found;
    i64 index;

    INLINE void report(i64 bad) {
        if (atomicExch(&found, 1ull) == 0) index = bad;
    }
};
