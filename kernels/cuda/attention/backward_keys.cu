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
    const auto rows_of = [&](const Operand& operand, int row) { return operand.rows_from(batch, place.kv_head, first_key + row); };

    const Tile<BLOCK_ROWS> keys{attention_shared}, values{keys.end()};
    QueryFacts* const facts = (QueryFacts*)(values.end() + 2 * Stage::BYTES);
    // Past the last query everything is zero, which adds nothing to any gradient.
    const auto start_loading_queries = [&](int turn, int head, int first) {
        const Stage stage(values.end(), turn);
        const int left = problem.queries - first;
        stage.scored.start_loading<THREADS>(problem.query.rows_from(batch, head, first), left, problem.key_width);
        stage.mixed.start_loading<THREADS>(gradient.rows_from(batch, head, first), left, problem.value_width);
        static_assert(COLUMNS <= THREADS, "a thread loads the facts of one query");
        if (const int i = threadIdx.x; i < COLUMNS) {
            const i64 at = problem.position(batch, head, first + min(i, left - 1));
            start_copy<sizeof(Normalizer)>(facts[turn].normalizers + i, normalizers + at, i < left ? sizeof(Normalizer) : 0);
            start_copy<sizeof(Real)>(facts[turn].baselines + i, baselines + at, i < left ? sizeof(Real) : 0);
        }
    };
    keys.start_loading<THREADS>(rows_of(problem.key, 0), count, problem.key_width);
    if (FOR_KEYS) values.start_loading<THREADS>(rows_of(problem.value, 0), count, problem.value_width);
    start_loading_queries(0, first_head, block_begin);

    Sums<WIDTH> key_sums = {}, value_sums = {};
    for (int head = first_head, turn = 0; head < end_head; head++) {
        Sight sight(problem, batch, head, first_key + warp_row);
        for (int first = block_begin; first < problem.queries; first += COLUMNS, turn ^= 1) {
            const bool is_seen = next_stage(sight.read_mask(first)), ends_head = first + COLUMNS >= problem.queries;
            if (head + ends_head < end_head) {
                start_loading_queries(turn ^ 1, head + ends_head, ends_head ? block_begin : first + COLUMNS);
            }
            if (!is_seen || first + COLUMNS <= team_begin) continue;

            const Stage stage(values.end(), turn);
            Sums<COLUMNS> weights, slopes;
            start_dots(weights, keys.from_row(team_row), stage.scored);
            if (FOR_KEYS) start_dots(slopes, values.from_row(team_row), stage.mixed);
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
            if (FOR_VALUES) start_mixing(value_sums, weights, stage.mixed);
            if (FOR_KEYS) start_mixing(key_sums, slopes, stage.scored);
            if (FOR_VALUES) finish_products(value_sums);
            if (FOR_KEYS) finish_products(key_sums);
        }
    }

    next_stage(true);
    if (FOR_KEYS) {
        key_sums.for_each([&](Real& sum, int, int) { sum *= scale; });
        store_rows(key_sums, keys.from_row(warp_row), rows_of(key_result, warp_row), count - warp_row, problem.key_width);
    }
    if (FOR_VALUES) {
        store_rows(value_sums, values.from_row(warp_row), rows_of(value_result, warp_row), count - warp_row, problem.value_width);
    }
}
