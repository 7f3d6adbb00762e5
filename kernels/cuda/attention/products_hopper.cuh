// The products of `products.cuh` in half precision on sm_90a, where four warps multiply together, straight from shared
// memory, while their threads go on with other work.

#if ENGINE == HOPPER_CORES

constexpr int TEAM_ROWS = 4 * WARP_ROWS;

INLINE void show_copies_to_products() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Keeps the compiler from moving a use of the sums across this point.
template <int COUNT> INLINE void pin(Sums<COUNT>& sums) {
    sums.for_each([](f32& sum, int, int) { asm volatile("" : "+f"(sum) :: "memory"); });
}
INLINE void open_product() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void close_product() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING = 0, int COUNT> INLINE void finish_products(Sums<COUNT>& sums) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
    pin(sums);
}

// A matrix descriptor: the address, the steps to the next panel and to the next eight rows, and the swizzle.
template <int ROWS> INLINE u64 describe(Tile<ROWS> tile, int bytes_in) {
    constexpr u32 SWIZZLE_128 = 1u << 30, UNIT = 16;
    const u32 low = shared_address(tile.start) / UNIT + bytes_in / UNIT + (tile.PANEL_BYTES / UNIT << 16);
    return low | (u64)(8 * LINE_BYTES / UNIT | SWIZZLE_128) << 32;
}

#define SUMS_8(at) "+f"(sums[at][0]), "+f"(sums[at][1]), "+f"(sums[at][2]), "+f"(sums[at][3])
#define SUMS_32(at) SUMS_8(at), SUMS_8(at + 1), SUMS_8(at + 2), SUMS_8(at + 3)
#define SUMS_64(at) SUMS_32(at), SUMS_32(at + 4)
#define SUMS_128(at) SUMS_64(at), SUMS_64(at + 8)
#define PLACES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define PLACES_64 PLACES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define PLACES_128                                                                               \
    PLACES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
              ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TEAM_PRODUCT(count, operands, ...)                                                                  \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #count "k16.f32." ELEMENT_NAME "." ELEMENT_NAME            \
                 " {" PLACES_##count "}, " operands ";" : SUMS_##count(0) : __VA_ARGS__)

// Multiplies 16 features of two tiles.
template <int COUNT, bool ADDS> INLINE void multiply_tiles(f32 (*sums)[4], u64 rows, u64 columns) {
    if constexpr (COUNT == 32) TEAM_PRODUCT(32, "%16, %17, %18, 1, 1, 0, 0", "l"(rows), "l"(columns), "n"(+ADDS));
    else if constexpr (COUNT == 64) TEAM_PRODUCT(64, "%32, %33, %34, 1, 1, 0, 0", "l"(rows), "l"(columns), "n"(+ADDS));
    else TEAM_PRODUCT(128, "%64, %65, %66, 1, 1, 0, 0", "l"(rows), "l"(columns), "n"(+ADDS));
}

// Adds the product of 16 weights in each row, and COUNT features of 16 rows of a tile.
template <int COUNT> INLINE void multiply_weights(f32 (*sums)[4], const u32 (&rows)[4], u64 mixed) {
#define WEIGHTS_AND_TILE "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "l"(mixed)
    if constexpr (COUNT == 64) TEAM_PRODUCT(64, "{%32, %33, %34, %35}, %36, 1, 1, 1, 1", WEIGHTS_AND_TILE);
    else TEAM_PRODUCT(128, "{%64, %65, %66, %67}, %68, 1, 1, 1, 1", WEIGHTS_AND_TILE);
}

template <int COUNT, int ROWS> INLINE void start_dots(Sums<COUNT>& dots, Tile<ROWS> own, Tile<COUNT> others) {
    open_product();
    multiply_tiles<COUNT, false>(dots.blocks, describe(own, 0), describe(others, 0));
#pragma unroll
    for (int chunk = 2; chunk < ROW_CHUNKS; chunk += 2) {
        const int panel = chunk / LINE_CHUNKS, in_line = chunk % LINE_CHUNKS * CHUNK_BYTES;
        multiply_tiles<COUNT, true>(dots.blocks, describe(own, panel * own.PANEL_BYTES + in_line),
                                    describe(others, panel * others.PANEL_BYTES + in_line));
    }
    close_product();
}

template <int COUNT> INLINE void start_mixing(Sums<WIDTH>& sums, Weights<COUNT> weights, Tile<COUNT> mixed) {
    constexpr int AT_ONCE = WIDTH < 128 ? WIDTH : 128;
#pragma unroll
    for (int i = 0; i < COUNT / 4; i++) asm volatile("" : "+r"(weights.steps[i / 4][i % 4]) :: "memory");
    pin(sums);
    open_product();
#pragma unroll
    for (int step = 0; step < COUNT / 16; step++) {
#pragma unroll
        for (int feature = 0; feature < WIDTH; feature += AT_ONCE) {
            const int bytes_in = feature / (LINE_CHUNKS * CHUNK) * mixed.PANEL_BYTES + step * 16 * LINE_BYTES;
            multiply_weights<AT_ONCE>(sums.blocks + feature / 8, weights.steps[step], describe(mixed, bytes_in));
        }
    }
    close_product();
}

#endif
