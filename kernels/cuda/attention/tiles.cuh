// Tiles of operands in shared memory, tiles of sums in registers, and the moves to and from global memory.
//
// WIDTH: the features in a row of a tile, which fill whole lines. Shorter rows are padded with zeros.

// A chunk is what one instruction moves, and a line has one chunk in each bank of shared memory.
constexpr int CHUNK_BYTES = 16, LINE_CHUNKS = 8, LINE_BYTES = CHUNK_BYTES * LINE_CHUNKS;
constexpr int CHUNK = CHUNK_BYTES / sizeof(T), ROW_CHUNKS = WIDTH / CHUNK;
constexpr int WARP_ROWS = 16;

extern __shared__ __align__(1024) u8 attention_shared[];

// It is cut into panels that are one line wide. Each line's chunks are permuted by its row, so that eight rows of one
// column lie in different banks. This is also the 128-byte swizzle that Hopper's tensor cores read.
template <int ROWS> struct Tile {
    static constexpr int PANEL_BYTES = ROWS * LINE_BYTES, BYTES = ROWS * WIDTH * sizeof(T);
    u8* start;

    INLINE T* chunk(u32 row, u32 number) const {
        const u32 in_line = (number ^ row) % LINE_CHUNKS * CHUNK_BYTES;
        return (T*)(start + (number / LINE_CHUNKS * PANEL_BYTES + row * LINE_BYTES + in_line));
    }
    INLINE T* at(u32 row, u32 feature) const { return chunk(row, feature / CHUNK) + feature % CHUNK; }
    // `row` is a multiple of 8.
    INLINE Tile from_row(u32 row) const { return {start + row * LINE_BYTES}; }
    INLINE u8* end() const { return start + BYTES; }

    // Starts to copy `count` rows of `width` features, and pads them. `line_at` is called for each of this thread's rows
    // in turn, and gives its chunk of the row's first line. In global memory, zeros fill up a row's last chunk.
    template <int LOADERS, class LineAt> INLINE void start_loading(LineAt line_at, int count, int width) const {
        constexpr int STEP = LOADERS / LINE_CHUNKS;
        static_assert(ROWS % STEP == 0, "each loader has as many rows");
        const int row = threadIdx.x % LOADERS / LINE_CHUNKS, number = threadIdx.x % LINE_CHUNKS;
#pragma unroll
        for (int step = 0; step < ROWS; step += STEP) {
            const u8* from = (const u8*)line_at(row + step);
            u8* to = (u8*)from_row(step / 8 * 8).chunk(row + step % 8, number);
#pragma unroll
            for (int panel = 0; panel < ROW_CHUNKS / LINE_CHUNKS; panel++) {
                const bool is_present = row < count - step && number * CHUNK < width - panel * LINE_CHUNKS * CHUNK;
                start_copy<CHUNK_BYTES>(to + panel * PANEL_BYTES, from + panel * LINE_BYTES, is_present);
            }
        }
    }

    // As start_loading, where `row_at` gives the address of any row.
    template <int LOADERS, class RowAt> INLINE void start_gathering(RowAt row_at, int count, int width) const {
        start_loading<LOADERS>([&](int row) { return row_at(row) + threadIdx.x % LINE_CHUNKS * CHUNK; }, count, width);
    }
};

// Loads one tile after another from evenly spaced rows, with an addition for each address.
template <int LOADERS> struct Feed {
    const u8* next;
    i64 stride;
    int left, width;

    INLINE Feed(const T* first, i64 row_stride, int count, int features) : left(count), width(features) {
        const int row = threadIdx.x % LOADERS / LINE_CHUNKS;
        next = (const u8*)(first + row * row_stride + threadIdx.x % LINE_CHUNKS * CHUNK);
        stride = row_stride * (i64)sizeof(T) * (LOADERS / LINE_CHUNKS);
    }

    template <int ROWS> INLINE void start_loading(Tile<ROWS> tile) {
        tile.template start_loading<LOADERS>([&](int) { return (next += stride) - stride; }, left, width);
        left -= ROWS;
    }
};

// A warp's 16 rows of sums, as tensor cores leave them. Each lane has two rows, and two of each eight columns.
template <int COUNT> struct Sums {
    Real blocks[COUNT / 8][4];

    // Calls `visit(sum, side, column)`. The sum is in row `lane_row(side)`, and column `lane_column() + column`.
    template <class Visit> INLINE void for_each(Visit visit) {
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++) visit(blocks[i / 4][i % 4], i / 2 % 2, i / 4 * 8 + i % 2);
    }
    INLINE Real& at(int side, int column) { return blocks[column / 8][2 * side + column % 2]; }
};
INLINE int lane_row(int side) { return lane() / 4 + 8 * side; }
INLINE int lane_column() { return lane() % 4 * 2; }
// The neighbouring lanes that share a row.
constexpr int ROW_LANES = 4;

template <class Element> INLINE void store_pair(Element* to, Real low, Real high) {
    if constexpr (sizeof(Element) == 2) *(u32*)to = pair_of<Element>(low, high);
    else store_pack<2, Element>(to, {{low, high}});
}

// Writes `count` of a warp's rows, through 16 rows of shared memory so that whole lines leave together. The rows are
// aligned if their width is whole chunks.
template <int ROWS, class RowAt>
INLINE void store_rows(Sums<WIDTH>& sums, Tile<ROWS> staging, RowAt row_at, int count, int width) {
    sums.for_each([&](Real& sum, int side, int column) {
        if (column % 2 == 1) return;
        store_pair(staging.at(lane_row(side), lane_column() + column), sum, sums.at(side, column + 1));
    });
    __syncwarp();
#pragma unroll 1
    for (int row = lane() / LINE_CHUNKS; row < min(count, WARP_ROWS); row += WARP / LINE_CHUNKS) {
        T* to = row_at(row);
        if (width % CHUNK == 0) {
#pragma unroll
            for (int line = 0; line < ROW_CHUNKS; line += LINE_CHUNKS) {
                const int number = line + lane() % LINE_CHUNKS, at = number * CHUNK;
                if (at < width) store_pack(to + at, load_pack<CHUNK>(staging.chunk(row, number)));
            }
        } else {
#pragma unroll 1
            for (int at = lane() % LINE_CHUNKS; at < width; at += LINE_CHUNKS) to[at] = *staging.at(row, at);
        }
    }
}
