// The first half of the backward pass: the queries' gradients and baselines. With a null `result` it gives only the
// latter.
//
// It needs the macros of the files before it. Shared memory holds the queries, the output's gradients and two stages.

#if SLOTS == 0

extern "C" __global__ void __launch_bounds__(THREADS, 1)
attention_query_gradients(const Problem problem, const Operand gradient, const Normalizer* normalizers, Real* baselines,
                          const Operand output, const Operand result) {
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    const QueryRows rows = query_rows_at(problem, blockIdx.x), own = rows.from(warp_row);
    const int block_keys = rows.keys_seen(BLOCK_ROWS), team_keys = rows.from(team_row).keys_seen(TEAM_ROWS);

    const Tile<BLOCK_ROWS> queries{attention_shared}, gradients{queries.end()};
    const auto stage = [&](int turn) { return Stage(gradients.end(), turn); };
    StageFeed<THREADS> feed = feed_keys<THREADS>(problem, rows.batch, rows.kv_head, 0);
    if (result.first) {
        feed.start_loading(stage(0));
        queries.start_gathering<THREADS>(rows.in(problem.query), rows.count(), problem.key_width);
        gradients.start_gathering<THREADS>(rows.in(gradient), rows.count(), problem.value_width);
    }
    QueryGradients found(own, normalizers);
    const auto baseline_of = [&](int row) {
        const auto chunks = [](const T* first) { return [first](int chunk) { return first + chunk * CHUNK; }; };
        const int width = row < own.count() ? problem.value_width : 0;
        return dot_of_rows(chunks(own.in(gradient)(row)), chunks(own.in(output)(row)), width);
    };
    found.find_baselines(baseline_of, baselines);
    if (!result.first) return;

    for (int first = 0, turn = 0; first < block_keys; first += COLUMNS, turn ^= 1) {
        const bool is_seen = next_stage(found.sight.read_mask(first)) && first < team_keys;
        const auto load_next = [&] {
            if (first + COLUMNS < block_keys) feed.start_loading(stage(turn ^ 1));
        };
        if (!is_seen || !PRODUCTS_RUN_APART) load_next();
        if (!is_seen) continue;
        found.step(queries.from_row(team_row), gradients.from_row(team_row), stage(turn), first, [&] {
            if (PRODUCTS_RUN_APART) load_next();
        });
    }
    next_stage(true);
    found.store(queries.from_row(warp_row), result);
}

#endif
