// The operands of attention, and how they are shared out among blocks.
//
// WARPS: the warps in a block.
// COLUMNS: the rows of the other operand that a warp takes at each step.
// BLOCKS: how many blocks must fit in a multiprocessor's registers.

constexpr int THREADS = WARPS * WARP, BLOCK_ROWS = WARPS * WARP_ROWS;

// `(batch, head, row, feature)`, with neighbouring features. Rows that are read start on a chunk, and end in zeros up
// to the next.
struct Operand {
    T* first;
    i64 batch_stride, head_stride, row_stride;

    INLINE T* row(int batch, int head, int number) const {
        return first + batch * batch_stride + head * head_stride + number * row_stride;
    }
    // The address of each row from `number` on.
    INLINE auto rows_from(int batch, int head, int number) const {
        return [start = row(batch, head, number), stride = row_stride](int later) { return start + later * stride; };
    }
};

struct Problem {
    Operand query, key, value, mask;
    i64 mask_key_stride;
    f64 scale;
    // `group` query heads share each KV head. Query `i` sees the keys up to `i + reach`.
    i32 batch, kv_heads, group, queries, keys, key_width, value_width, reach;

    INLINE int keys_seen_by(int query) const { return max(0, min(keys, query + reach + 1)); }
    // Where a query is in an array of `(batch, head, query)`.
    INLINE i64 position(int batch, int head, int query) const {
        return ((i64)batch * kv_heads * group + head) * queries + query;
    }
};

// Which tile of which KV head a block works on.
struct Place {
    int batch, kv_head, tile;

    // Blocks start in order, and low tiles should be the longest. So that the last blocks are short, and yet those that
    // run together share what is in the cache, a few heads at a time go through all their tiles.
    INLINE Place(const Problem& problem, u32 block, u32 tiles) {
        constexpr u32 TOGETHER = 16;
        const u32 first = block / tiles / TOGETHER * TOGETHER, within = block - first * tiles;
        const u32 together = min(TOGETHER, (u32)(problem.batch * problem.kv_heads) - first);
        const u32 head = first + within % together;
        batch = head / problem.kv_heads, kv_head = head % problem.kv_heads, tile = within / together;
    }
};

// The queries of all the heads that share a KV head, as the rows of one matrix. Each query's heads are together.
struct QueryRows {
    const Problem& problem;
    int batch, kv_head, first;

    // How many there are from `first` on. It may be negative.
    INLINE int count() const { return problem.queries * problem.group - first; }
    INLINE QueryRows from(int row) const { return {problem, batch, kv_head, first + row}; }
    INLINE int query(int row) const { return (u32)(first + row) / problem.group; }
    INLINE int head(int row) const { return kv_head * problem.group + (u32)(first + row) % problem.group; }
    INLINE i64 position(int row) const { return problem.position(batch, head(row), query(row)); }
    INLINE auto in(const Operand& operand) const {
        return [rows = *this, &operand](int row) { return operand.row(rows.batch, rows.head(row), rows.query(row)); };
    }
    // How many keys the next `rows` rows see between them.
    INLINE int keys_seen(int rows) const {
        return count() > 0 ? problem.keys_seen_by(query(min(rows, count()) - 1)) : 0;
    }
};

// The rows of this block, in a grid with a block for each BLOCK_ROWS of them. Late queries see the most, and go first.
INLINE QueryRows query_rows_of_block(const Problem& problem) {
    const int tiles = (problem.queries * problem.group + BLOCK_ROWS - 1) / BLOCK_ROWS;
    const Place place(problem, blockIdx.x, tiles);
    return {problem, place.batch, place.kv_head, (tiles - 1 - place.tile) * BLOCK_ROWS};
}

// Two tiles that are used together. There are two such stages: one is filled while the other is read.
struct Stage {
    static constexpr int BYTES = 2 * Tile<COLUMNS>::BYTES;
    // Keys and values, or queries and the output's gradients.
    Tile<COLUMNS> scored, mixed;

    INLINE Stage(u8* stages, int number) : scored{stages + number * BYTES}, mixed{scored.end()} {}
};

template <int LOADERS> struct StageFeed {
    Feed<LOADERS> scored, mixed;

    INLINE void start_loading(Stage stage) {
        scored.start_loading(stage.scored);
        mixed.start_loading(stage.mixed);
    }
};

// The keys and values from `first` on.
template <int LOADERS> INLINE StageFeed<LOADERS> feed_keys(const Problem& problem, int batch, int kv_head, int first) {
    const Operand &key = problem.key, &value = problem.value;
    return {{key.row(batch, kv_head, first), key.row_stride, problem.keys - first, problem.key_width},
            {value.row(batch, kv_head, first), value.row_stride, problem.keys - first, problem.value_width}};
}
