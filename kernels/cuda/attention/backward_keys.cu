// The second half of the backward pass. A block keeps a tile of keys and values, and takes them through the queries
// that see them, in every head that shares them. So here a tile of scores has a row for each key.
//
// It needs the macros of the files beside it. Shared memory holds the keys, the values, and two stages with their facts.
// FOR_KEYS, FOR_VALUES: which gradients it gives. Wide heads leave registers for only one.

// What the first half and the forward pass found out about a stage's queries.
struct QueryFacts {
    Normalizer normalizers[COLUMNS];
    Real baselines[COLUMNS];
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
attention_key_gradients(const Problem problem, const Operand gradient, const Normalizer* normalizers,
                        const Real* baselines, const Operand key_result, const Operand value_result) {
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    const Place place(problem, blockIdx.x, (problem.keys + BLOCK_ROWS - 1) / BLOCK_ROWS);
    const int batch = place.batch, first_key = place.tile * BLOCK_ROWS, count = problem.keys - first_key;
    const int first_head = place.kv_head * problem.group, end_head = first_head + problem.group;
    // The last query sees every key, so there is always a step to take.
    const int block_begin = max(0, first_key - problem.reach);
    const int team_begin = team_row < count ? first_key + team_row - problem.reach : problem.queries + COLUMNS;
    const Real factor = exponent_factor(problem), scale = problem.scale;

    const Tile<BLOCK_ROWS> keys{attention_shared}, values{keys.end()};
    StageFeed<THREADS> own_feed = feed_keys<THREADS>(problem, batch, place.kv_head, first_key);
    own_feed.scored.start_loading(keys);
    if (FOR_KEYS) own_feed.mixed.start_loading(values);

    const auto feed_queries = [&](int head) -> StageFeed<THREADS> {
        const int left = problem.queries - block_begin;
        return {{problem.query.row(batch, head, block_begin), problem.query.row_stride, left, problem.key_width},
                {gradient.row(batch, head, block_begin), gradient.row_stride, left, problem.value_width}};
    };
    StageFeed<THREADS> feed = feed_queries(first_head);
    QueryFacts* const facts = (QueryFacts*)(values.end() + 2 * Stage::BYTES);
    // Past the last query everything is zero, which adds nothing to any gradient.
    const auto start_loading_queries = [&](int turn, int head, int first) {
        feed.start_loading(Stage(values.end(), turn));
        static_assert(COLUMNS <= THREADS, "a thread loads the facts of one query");
        if (const int i = threadIdx.x; i < COLUMNS) {
            const i64 at = problem.position(batch, head, first + i);
            const bool is_present = first + i < problem.queries;
            start_copy<sizeof(Normalizer)>(facts[turn].normalizers + i, normalizers + at, is_present);
            start_copy<sizeof(Real)>(facts[turn].baselines + i, baselines + at, is_present);
        }
    };
    start_loading_queries(0, first_head, block_begin);

    Sums<WIDTH> key_sums = {}, value_sums = {};
    for (int head = first_head, turn = 0; head < end_head; head++) {
        Sight sight(problem, batch, head, first_key + warp_row);
        for (int first = block_begin; first < problem.queries; first += COLUMNS, turn ^= 1) {
            const bool is_seen = next_stage(sight.read_mask(first)) && first + COLUMNS > team_begin;
            const auto load_next = [&] {
                const bool ends_head = first + COLUMNS >= problem.queries;
                if (head + ends_head == end_head) return;
                if (ends_head) feed = feed_queries(head + 1);
                start_loading_queries(turn ^ 1, head + ends_head, ends_head ? block_begin : first + COLUMNS);
            };
            if (!is_seen || !PRODUCTS_RUN_APART) load_next();
            if (!is_seen) continue;

            const Stage stage(values.end(), turn);
            Sums<COLUMNS> weights, slopes;
            start_dots(weights, keys.from_row(team_row), stage.scored);
            if (FOR_KEYS) start_dots(slopes, values.from_row(team_row), stage.mixed);
            if (PRODUCTS_RUN_APART) load_next();
            finish_products<FOR_KEYS>(weights);
            sight.turn_into_scores(weights, first, scale);
            weights.for_each([&](Real& score, int, int column) {
                const Normalizer* pair = facts[turn].normalizers + lane_column() + column / 2 * 2;
                score = load_pack<2>(pair).lanes[column % 2].weight(score, factor);
            });
            if (FOR_KEYS) {
                finish_products(slopes);
                slopes.for_each([&](Real& slope, int side, int column) {
                    const Real* pair = facts[turn].baselines + lane_column() + column / 2 * 2;
                    slope = (slope - load_pack<2>(pair).lanes[column % 2]) * weights.at(side, column);
                });
            }
            if (FOR_VALUES) start_mixing(value_sums, Weights<COLUMNS>(weights), stage.mixed);
            if (FOR_KEYS) start_mixing(key_sums, Weights<COLUMNS>(slopes), stage.scored);
            if (FOR_VALUES) finish_products(value_sums);
            if (FOR_KEYS) finish_products(key_sums);
        }
    }

    next_stage(true);
    const auto store = [&](Sums<WIDTH>& sums, Tile<BLOCK_ROWS> staging, const Operand& result, int width) {
        const auto row_at = result.rows_from(batch, place.kv_head, first_key + warp_row);
        store_rows(sums, staging.from_row(warp_row), row_at, count - warp_row, width);
    };
    key_sums.for_each([&](Real& sum, int, int) { sum *= scale; });
    if (FOR_KEYS) store(key_sums, keys, key_result, problem.key_width);
    if (FOR_VALUES) store(value_sums, values, value_result, problem.value_width);
}
