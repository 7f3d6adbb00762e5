// The forward pass. A block keeps a tile of queries, and takes them through the keys that they see.
//
// It needs the macros of the files beside it. Shared memory holds the queries and two stages.

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
attend(const Problem problem, const Operand output, Normalizer* normalizers) {
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    const QueryRows rows = query_rows_of_block(problem), own = rows.from(warp_row);
    const int block_keys = rows.keys_seen(BLOCK_ROWS), team_keys = rows.from(team_row).keys_seen(TEAM_ROWS);
    const Real factor = exponent_factor(problem), scale = problem.scale;

    const Tile<BLOCK_ROWS> queries{attention_shared};
    const auto stage = [&](int turn) { return Stage(queries.end(), turn); };
    StageFeed<THREADS> feed = feed_keys<THREADS>(problem, rows.batch, rows.kv_head, 0);
    feed.start_loading(stage(0));
    queries.start_gathering<THREADS>(rows.in(problem.query), rows.count(), problem.key_width);

    Sight sight(own);
    RunningSoftmax softmax;
    Sums<WIDTH> sums = {};
    for (int first = 0, turn = 0; first < block_keys; first += COLUMNS, turn ^= 1) {
        const bool is_seen = next_stage(sight.read_mask(first)) && first < team_keys;
        const auto load_next = [&] {
            if (first + COLUMNS < block_keys) feed.start_loading(stage(turn ^ 1));
        };
        if (!is_seen || !PRODUCTS_RUN_APART) load_next();
        if (!is_seen) continue;

        Sums<COLUMNS> scores;
        start_dots(scores, queries.from_row(team_row), stage(turn).scored);
        if (PRODUCTS_RUN_APART) load_next();
        finish_products(scores);
        sight.turn_into_scores(scores, first, scale);
        softmax.absorb(scores, factor);
        softmax.rescale(sums);
        start_mixing(sums, Weights<COLUMNS>(scores), stage(turn).mixed);
        finish_products(sums);
    }
    next_stage(true);

    softmax.finish();
    const Real share[2] = {reciprocal_or_zero(softmax.total[0]), reciprocal_or_zero(softmax.total[1])};
    sums.for_each([&](Real& sum, int side, int) { sum = share[side] == 0 ? 0 : sum * share[side]; });
    store_rows(sums, queries.from_row(warp_row), own.in(output), own.count(), problem.value_width);
#pragma unroll
    for (int side = 0; side < 2; side++) {
        if (normalizers && lane_column() == 0 && lane_row(side) < own.count()) {
            normalizers[own.position(lane_row(side))] = normalizer_for(softmax.peak[side], softmax.total[side]);
        }
    }

    if (!WEIGHTS_MAY_VANISH) return;
    bool has_nan[2] = {};
    sums.for_each([&](Real& sum, int side, int) { has_nan[side] |= sum != sum; });
    // Other lanes have stored this lane's sums.
    __syncwarp();
#pragma unroll
    for (int side = 0; side < 2; side++) {
        const int row = lane_row(side);
        if (!has_nan[side] || row >= own.count() || !(softmax.total[side] > 0)) continue;
#pragma unroll 1
        for (int feature = lane_column(); feature < problem.value_width; feature += feature % 2 ? 7 : 1) {
            T& result = own.in(output)(row)[feature];
            if (widen(result) == widen(result)) continue;
            const Real peak = softmax.peak[side];
            result = convert<T>(sum_of_infinities(problem, own.batch, own.head(row), own.query(row), feature, peak));
        }
    }
}
