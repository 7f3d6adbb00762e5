// Barriers, shuffles and votes.

constexpr int warpSize = 32;

#define __syncthreads() ((void)__stand_in_barrier(false, __LINE__))
#define __syncthreads_count(...) ((int)__stand_in_barrier((__VA_ARGS__) != 0, __LINE__))
#define __syncthreads_or(...) ((int)(__stand_in_barrier((__VA_ARGS__) != 0, __LINE__) != 0))
#define __syncthreads_and(...) ((int)(__stand_in_barrier((__VA_ARGS__) == 0, __LINE__) == 0))
static inline void __syncwarp(unsigned mask = ~0u) { __stand_in_sync_warp(mask); }

#define __ballot_sync __stand_in_ballot
static inline int __any_sync(unsigned mask, int predicate) { return __stand_in_ballot(mask, predicate) != 0; }
static inline int __all_sync(unsigned mask, int predicate) { return __stand_in_ballot(mask, !predicate) == 0; }
// CUDA never promises that lanes have converged.
static inline unsigned __activemask() { return 1u << __stand_in_lane; }

template <class T> union __StandInBits {
    unsigned long long bits;
    T value;
};
template <class T> unsigned long long __stand_in_bits(T value) {
    __StandInBits<T> both = {0};
    both.value = value;
    return both.bits;
}
template <class T> T __stand_in_from_lane(unsigned mask, T value, unsigned lane) {
    return __StandInBits<T>{__stand_in_shuffle(mask, __stand_in_bits(value), lane)}.value;
}

// The unary plus promotes narrow integers and refuses structs, as CUDA's overloads do.
template <class T> auto __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return __stand_in_from_lane(mask, +value, (__stand_in_lane & -width) | (source & (width - 1)));
}
template <class T> auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    bool inside = (__stand_in_lane & (width - 1)) >= delta;
    return __stand_in_from_lane(mask, +value, inside ? __stand_in_lane - delta : __stand_in_lane);
}
template <class T> auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    bool inside = (__stand_in_lane & (width - 1)) + delta < width;
    return __stand_in_from_lane(mask, +value, inside ? __stand_in_lane + delta : __stand_in_lane);
}
template <class T> auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
    unsigned source = __stand_in_lane ^ (flip & 31);
    return __stand_in_from_lane(mask, +value, source <= (__stand_in_lane | (width - 1)) ? source : __stand_in_lane);
}
template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    return __stand_in_match(mask, __stand_in_bits(+value));
}
