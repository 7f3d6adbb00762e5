// The first half of the backward pass: the queries' gradients. It walks as the forward pass does, and works the weights
// out again. Each sum of either half is made by one warp, so that results are the same from run to run.
//
// It needs the macros of the files beside it. Shared memory holds the queries, the output's gradients and two stages.

// The dot product of two aligned rows, by the lanes that share a row.
INLINE Real dot_of_rows(const T* left, const T* right, int width) {
    Real dot = 0;
#pragma unroll
    for (int step = 0; step < WIDTH; step += ROW_LANES * CHUNK) {
        const int at = step + lane() % ROW_LANES * CHUNK;
        if (at >= width) continue;
        const Pack<T, CHUNK> a = load_pack<CHUNK>(left + at), b = load_pack<CHUNK>(right + at);
#pragma unroll
        for (int i = 0; i < CHUNK; i++) dot += widen(a.lanes[i]) * widen(b.lanes[i]);
    }
    return merge_warp(dot, Adding(), ROW_LANES);
}

// It also writes `baselines`: for each query, the weighted mean of its weights' gradients. With a null `result` it
// does only that.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
attention_query_gradients(const Problem problem, const Operand gradient, const Normalizer* normalizers, Real* baselines,
                          const Operand output, const Operand result) {
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    const QueryRows rows = query_rows_of_block(problem), own = rows.from(warp_row);
    const int block_keys = rows.keys_seen(BLOCK_ROWS), team_keys = rows.from(team_row).keys_seen(TEAM_ROWS);
    const Real factor = exponent_factor(problem), scale = problem.scale;

    const Tile<BLOCK_ROWS> queries{attention_shared}, gradients{queries.end()};
    StageFeed<THREADS> feed = feed_keys<THREADS>(problem, rows.batch, rows.kv_head, 0);
    if (result.first) {
        feed.start_loading(Stage(gradients.end(), 0));
        queries.start_gathering<THREADS>(rows.in(problem.query), rows.count(), problem.key_width);
        gradients.start_gathering<THREADS>(rows.in(gradient), rows.count(), problem.value_width);
    }
    Normalizer normalizer[2];
    Real baseline[2];
#pragma unroll
    for (int side = 0; side < 2; side++) {
        const int row = min(lane_row(side), own.count() - 1);
        normalizer[side] = normalizers[own.position(row)];
        baseline[side] = dot_of_rows(own.in(gradient)(row), own.in(output)(row), problem.value_width);
        if (lane_column() == 0 && row == lane_row(side)) baselines[own.position(row)] = baseline[side];
    }
    if (!result.first) return;

    Sight sight(own);
    Sums<WIDTH> sums = {};
    for (int first = 0, turn = 0; first < block_keys; first += COLUMNS, turn ^= 1) {
        const bool is_seen = next_stage(sight.read_mask(first)) && first < team_keys;
        const auto load_next = [&] {
            if (first + COLUMNS < block_keys) feed.start_loading(Stage(gradients.end(), turn ^ 1));
        };
        if (!is_seen || !PRODUCTS_RUN_APART) load_next();
        if (!is_seen) continue;

        const Stage stage(gradients.end(), turn);
        Sums<COLUMNS> weights, slopes;
        start_dots(weights, queries.from_row(team_row), stage.scored);
        start_dots(slopes, gradients.from_row(team_row), stage.mixed);
        if (PRODUCTS_RUN_APART) load_next();
        finish_products<1>(weights);
        sight.turn_into_scores(weights, first, scale);
        weights.for_each([&](Real& score, int side, int) { score = normalizer[side].weight(score, factor); });
        finish_products(slopes);
        slopes.for_each([&](Real& slope, int side, int column) {
            slope = (slope - baseline[side]) * weights.at(side, column);
        });
        start_mixing(sums, Weights<COLUMNS>(slopes), stage.scored);
        finish_products(sums);
    }

    sums.for_each([&](Real& sum, int, int) { sum *= scale; });
    next_stage(true);
    store_rows(sums, queries.from_row(warp_row), own.in(result), own.count(), problem.key_width);
}
