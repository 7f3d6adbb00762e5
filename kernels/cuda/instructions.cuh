// The PTX instructions of the kernels that run on tensor cores. Where one is missing, plain loads and shuffles do the same.
//
// ELEMENT: the precision of the operands.

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HAS_AMPERE_INSTRUCTIONS 1
#else
#define HAS_AMPERE_INSTRUCTIONS 0
#endif

// PTX and the prelude call the half precisions by the same names.
#define QUOTED(name) #name
#define NAME_OF(type) QUOTED(type)
#define ELEMENT_NAME NAME_OF(ELEMENT)

typedef ELEMENT T;
typedef Computed<T>::Type Real;

INLINE u32 lane() { return threadIdx.x % WARP; }
// The shuffle lets the compiler know that all lanes agree.
INLINE u32 warp_number() { return __shfl_sync(WHOLE_WARP, threadIdx.x / WARP, 0); }

#ifdef __CUDA_ARCH__
INLINE u32 shared_address(const void* pointer) { return (u32)__cvta_generic_to_shared(pointer); }
#endif

INLINE f64 power_of_two(f64 exponent) { return exp2(exponent); }
INLINE f32 power_of_two(f32 exponent) {
#ifdef __CUDA_ARCH__
    f32 power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
#else
    return exp2f(exponent);
#endif
}

// Starts to copy BYTES from global to shared memory, aligned to that size. If they are absent, it stores zeros.
template <int BYTES> INLINE void start_copy(void* to, const void* from, bool is_present) {
#if HAS_AMPERE_INSTRUCTIONS
#define START_COPY(cache)                                                                                   \
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %3, 0;"                                          \
                 "cp.async." cache ".shared.global [%0], [%1], %2, absent; }"                               \
                 :: "r"(shared_address(to)), "l"(from), "n"(BYTES), "r"((u32)is_present) : "memory")
    if constexpr (BYTES == 16) START_COPY("cg");
    else START_COPY("ca");
#else
    Pack<u32, BYTES / 4> words = {};
    if (is_present) words = load_pack<BYTES / 4>((const u32*)from);
    store_pack((u32*)to, words);
#endif
}

// Waits for this thread's copies. Others see them after a barrier.
INLINE void finish_copies() {
#if HAS_AMPERE_INSTRUCTIONS
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Loads four matrices of eight rows of 16 bytes. Lane `8 * m + r` points at row `r` of matrix `m`, and lane
// `4 * r + w` gets word `w` of row `r` of each.
INLINE void load_matrices(u32 (&words)[4], const void* row) {
#if HAS_AMPERE_INSTRUCTIONS
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(row)) : "memory");
#else
    for (int m = 0; m < 4; m++) {
        words[m] = ((const u32*)__shfl_sync(WHOLE_WARP, (u64)row, 8 * m + lane() / 4))[lane() % 4];
    }
#endif
}

// As load_matrices, with each matrix of 16-bit elements transposed.
INLINE void load_transposed_matrices(u32 (&words)[4], const void* row) {
#if HAS_AMPERE_INSTRUCTIONS
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(row)) : "memory");
#else
    for (int m = 0; m < 4; m++) {
        const u16* even = (const u16*)__shfl_sync(WHOLE_WARP, (u64)row, 8 * m + lane() % 4 * 2);
        const u16* odd = (const u16*)__shfl_sync(WHOLE_WARP, (u64)row, 8 * m + lane() % 4 * 2 + 1);
        words[m] = even[lane() / 4] | (u32)odd[lane() / 4] << 16;
    }
#endif
}

// Rounds two values to half precision, into one word.
template <class Half> INLINE u32 pair_of(f32 low, f32 high) {
#if HAS_AMPERE_INSTRUCTIONS
    u32 pair;
    asm("cvt.rn." ELEMENT_NAME "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return convert<Half>(low).bits | (u32)convert<Half>(high).bits << 16;
#endif
}

// The bits of an f32 that TF32 keeps.
constexpr u32 TF32_BITS = 0xffffe000u;

// Adds the product of 16 rows and 8 columns, each of 8 words: a word is two halves, or one TF32 value.
//
// Lane `4 * r + w` has word `w` of rows `r` and `r + 8` and then word `w + 4` of both, words `w` and `w + 4` of column
// `r`, and the sums at columns `2 * w` and `2 * w + 1` of row `r` and then of row `r + 8`.
template <class Element>
INLINE void multiply_add(f32 (&sums)[4], const u32 (&rows)[4], u32 column_low, u32 column_high) {
#if HAS_AMPERE_INSTRUCTIONS
#define MULTIPLY_ADD(shape, type)                                                                           \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "                                     \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                   \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                        \
        : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(column_low), "r"(column_high))
    if constexpr (sizeof(Element) == 2) {
        MULTIPLY_ADD("m16n8k16", ELEMENT_NAME);
    } else {
        MULTIPLY_ADD("m16n8k8", "tf32");
    }
#else
    const auto from_lane = [](u32 low, u32 high, u32 source) {
        return __shfl_sync(WHOLE_WARP, low | (u64)high << 32, source);
    };
    for (int w = 0; w < 4; w++) {
        u64 row[2], column[2];
        for (int i = 0; i < 2; i++) {
            row[i] = from_lane(rows[i], rows[i + 2], lane() / 4 * 4 + w);
            column[i] = from_lane(column_low, column_high, (lane() % 4 * 2 + i) * 4 + w);
        }
        for (int bit = 0; bit < 64; bit += 8 * sizeof(Element)) {
            const auto element = [bit](u64 words) {
                if constexpr (sizeof(Element) == 2) return widen(Element{(u16)(words >> bit)});
                else return __uint_as_float((u32)(words >> bit) & TF32_BITS);
            };
            const f32 left[2] = {element(row[0]), element(row[1])}, right[2] = {element(column[0]), element(column[1])};
            for (int i = 0; i < 4; i++) sums[i] += left[i / 2] * right[i % 2];
        }
    }
#endif
}
