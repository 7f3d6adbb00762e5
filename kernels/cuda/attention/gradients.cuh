// The steps of the backward pass, which works the weights out again. Its first half keeps queries and walks the keys,
// as the forward pass does, and its second half keeps keys and walks the queries. So each sum is made by one warp, and
// results are the same from run to run.
//
// A slope is the gradient of a weight, and then of a score. A query's baseline is the weighted mean of the former,
// which is the dot product of its output and that output's gradient.
//
// GRADIENTS: which the second half gives: 1 for the keys', plus 2 for the values'. Wide heads leave registers for one.

constexpr bool OF_KEYS = (GRADIENTS & 1) != 0, OF_VALUES = (GRADIENTS & 2) != 0;

// The dot product of two rows, by the lanes that share a row. Each function gives the address of a chunk.
template <class Left, class Right> INLINE Real dot_of_rows(Left left, Right right, int width) {
    Real dot = 0;
#pragma unroll
    for (int step = 0; step < ROW_CHUNKS; step += ROW_LANES) {
        const int chunk = step + lane() % ROW_LANES;
        Pack<T, CHUNK> a = {}, b = {};
        if (chunk * CHUNK < width) a = load_pack<CHUNK>(left(chunk)), b = load_pack<CHUNK>(right(chunk));
#pragma unroll
        for (int i = 0; i < CHUNK; i++) dot += widen(a.lanes[i]) * widen(b.lanes[i]);
    }
    return merge_warp(dot, Adding(), ROW_LANES);
}

// The gradients of a warp's queries.
struct QueryGradients {
    const QueryRows& rows;
    Sight sight;
    Normalizer normalizer[2];
    Real baseline[2];
    Sums<WIDTH> sums = {};

    INLINE QueryGradients(const QueryRows& own, const Normalizer* normalizers) : rows(own), sight(own) {
#pragma unroll
        for (int side = 0; side < 2; side++) {
            normalizer[side] = normalizers[rows.position(min(lane_row(side), rows.count() - 1))];
        }
    }

    // `dot` works out a row's baseline. The second half reads it from `baselines`.
    template <class Dot> INLINE void find_baselines(Dot dot, Real* baselines) {
#pragma unroll
        for (int side = 0; side < 2; side++) baseline[side] = dot(lane_row(side));
        const int side = lane() % ROW_LANES;
        if (side < 2 && lane_row(side) < rows.count()) {
            baselines[rows.position(lane_row(side))] = side ? baseline[1] : baseline[0];
        }
    }

    // Takes in the keys from `first` on. It calls `meanwhile` once the first products have started.
    template <class Work>
    INLINE void step(Tile<BLOCK_ROWS> queries, Tile<BLOCK_ROWS> gradients, Stage stage, int first, Work meanwhile) {
        const Real factor = exponent_factor(rows.problem);
        Sums<COLUMNS> weights, slopes;
        start_dots(weights, queries, stage.scored);
        start_dots(slopes, gradients, stage.mixed);
        meanwhile();
        finish_products<1>(weights);
        sight.turn_into_scores(weights, first, rows.problem.scale);
        weights.for_each([&](Real& score, int side, int) { score = normalizer[side].weight(score, factor); });
        finish_products(slopes);
        slopes.for_each([&](Real& slope, int side, int column) {
            slope = (slope - baseline[side]) * weights.at(side, column);
        });
        start_mixing(sums, Weights<COLUMNS>(slopes), stage.scored);
        finish_products(sums);
    }

    INLINE void store(Tile<BLOCK_ROWS> staging, const Operand& result) {
        const Real scale = rows.problem.scale;
        sums.for_each([&](Real& sum, int, int) { sum *= scale; });
        store_rows(sums, staging, rows.in(result), rows.count(), rows.problem.key_width);
    }
};

// What the forward pass and the first half found out about a stage's queries.
struct QueryFacts {
    Normalizer normalizers[COLUMNS];
    Real baselines[COLUMNS];
};

// The keys of a place, and the queries that see them.
struct KeyRows {
    const Problem& problem;
    int batch, kv_head, first;

    // How many there are from `first` on. It may be negative.
    INLINE int count() const { return problem.keys - first; }
    INLINE KeyRows from(int row) const { return {problem, batch, kv_head, first + row}; }
    INLINE int first_head() const { return kv_head * problem.group; }
    INLINE int end_head() const { return first_head() + problem.group; }
    // The last query sees every key. If there are no keys, this is past every tile.
    INLINE int first_query() const { return count() > 0 ? max(0, first - problem.reach) : problem.queries + COLUMNS; }
};

INLINE KeyRows key_rows_at(const Problem& problem, int number) {
    const Place place(problem, number);
    return {problem, place.batch, place.kv_head, place.tile * BLOCK_ROWS};
}

// What the second half reads, beside the problem.
struct Upstream {
    Operand gradient;
    const Normalizer* normalizers;
    const Real* baselines;
};

// Loads the queries of one head that see some keys. Past the last, everything is zero, which adds to no gradient.
template <int LOADERS> struct QueryFeed {
    StageFeed<LOADERS> tiles;
    i64 position;

    INLINE QueryFeed(const KeyRows& keys, const Upstream& upstream, int head)
        : tiles{feed(keys, keys.problem.query, head, keys.problem.key_width),
                feed(keys, upstream.gradient, head, keys.problem.value_width)},
          position(keys.problem.position(keys.batch, head, keys.first_query()) + threadIdx.x % LOADERS) {}

    INLINE void start_loading(Stage stage, QueryFacts& facts, const Upstream& upstream) {
        static_assert(COLUMNS <= LOADERS, "a thread loads the facts of one query");
        if (const int i = threadIdx.x % LOADERS; i < COLUMNS) {
            const bool is_present = i < tiles.scored.left;
            start_copy<sizeof(Normalizer)>(facts.normalizers + i, upstream.normalizers + position, is_present);
            start_copy<sizeof(Real)>(facts.baselines + i, upstream.baselines + position, is_present);
        }
        position += COLUMNS;
        tiles.start_loading(stage);
    }

    static INLINE Feed<LOADERS> feed(const KeyRows& keys, const Operand& operand, int head, int width) {
        const int first = keys.first_query();
        return {operand.row(keys.batch, head, first), operand.row_stride, keys.problem.queries - first, width};
    }
};

// The gradients of a warp's keys, or of its values, or both. Here a tile of scores has a row for each key.
struct KeyGradients {
    const KeyRows& rows;
    Sums<WIDTH> key_sums = {}, value_sums = {};

    INLINE Sight sight(int head) const { return Sight(rows.problem, rows.batch, head, rows.first); }

    // Takes in the queries from `first` on. It calls `meanwhile` once the first products have started.
    template <class Work>
    INLINE void step(Tile<BLOCK_ROWS> keys, Tile<BLOCK_ROWS> values, Stage stage, const QueryFacts& facts, Sight& sight,
                     int first, Work meanwhile) {
        const Real factor = exponent_factor(rows.problem);
        Sums<COLUMNS> weights, slopes;
        start_dots(weights, keys, stage.scored);
        if (OF_KEYS) start_dots(slopes, values, stage.mixed);
        meanwhile();
        finish_products<OF_KEYS>(weights);
        sight.turn_into_scores(weights, first, rows.problem.scale);
        weights.for_each([&](Real& score, int, int column) {
            score = of_column(facts.normalizers, column).weight(score, factor);
        });
        if (OF_KEYS) {
            finish_products(slopes);
            slopes.for_each([&](Real& slope, int side, int column) {
                slope = (slope - of_column(facts.baselines, column)) * weights.at(side, column);
            });
        }
        if (OF_VALUES) start_mixing(value_sums, Weights<COLUMNS>(weights), stage.mixed);
        if (OF_KEYS) start_mixing(key_sums, Weights<COLUMNS>(slopes), stage.scored);
        if (OF_VALUES) finish_products(value_sums);
        if (OF_KEYS) finish_products(key_sums);
    }

    // The warp's rows of the two tiles are used for staging.
    INLINE void store(Tile<BLOCK_ROWS> keys, Tile<BLOCK_ROWS> values, Operand of_keys, Operand of_values) {
        const auto rows_in = [&](Operand result) { return result.rows_from(rows.batch, rows.kv_head, rows.first); };
        const Real scale = rows.problem.scale;
        key_sums.for_each([&](Real& sum, int, int) { sum *= scale; });
        if (OF_KEYS) store_rows(key_sums, keys, rows_in(of_keys), rows.count(), rows.problem.key_width);
        if (OF_VALUES) store_rows(value_sums, values, rows_in(of_values), rows.count(), rows.problem.value_width);
    }
};
