// Comes before every kernel source, so that g++ accepts CUDA C++.
// It declares no name that NVRTC does not, bar reserved ones.
#include "abi.h"

// g++ does not check an aggregate that a call takes from memory or returns to it, so kernels are flattened.
#define __global__ __attribute__((visibility("default"), noinline, flatten))
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)
// Blocks run one at a time, so shared memory is the module's .bss section.
#define __shared__ static
#define __stand_in_unchecked __attribute__((no_sanitize("thread", "alignment"), noinline))

typedef decltype(sizeof 0) size_t;
typedef long ptrdiff_t;

#pragma GCC visibility push(default)
extern "C" {
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;
extern const unsigned __stand_in_lane;
void* memcpy(void*, const void*, size_t);
void* memset(void*, int, size_t);
int printf(const char*, ...);
}
#include "maths.h"
#pragma GCC visibility pop

#include "atomics.h"
#include "collectives.h"
#include "intrinsics.h"

// cuLaunchKernel passes untyped pointers. The kernel's own signature supplies the types.
template <auto Kernel, class Indices = void> struct __StandInEntry;
template <unsigned... I> struct __StandInIndices;
template <class... P, void (*Kernel)(P...)>
struct __StandInEntry<Kernel, void> : __StandInEntry<Kernel, __StandInIndices<__integer_pack(sizeof...(P))...>> {};
template <class... P, void (*Kernel)(P...), unsigned... I> struct __StandInEntry<Kernel, __StandInIndices<I...>> {
    __stand_in_unchecked static void run_thread(void* const* arguments) { Kernel(*(P*)arguments[I]...); }
    static constexpr unsigned sizes[] = {sizeof(P)..., 0};
    static constexpr unsigned alignments[] = {alignof(P)..., 0};
    static constexpr __StandInKernel describe(unsigned max_threads = 1024, unsigned = 0) {
        return {run_thread, max_threads, sizeof...(P), sizes, alignments};
    }
};

// The linker defines these.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];

#define __stand_in_export extern "C" __attribute__((visibility("default"))) const
#define __stand_in_export_kernel(name, ...) \
    __stand_in_export __StandInKernel __stand_in_kernel_##name = __StandInEntry<name>::describe(__VA_ARGS__);
#define __stand_in_export_module(kernel_count) \
    __stand_in_export __StandInModule __stand_in_module = {__bss_start, _end, __ehdr_start, kernel_count};
