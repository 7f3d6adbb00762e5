// The forward pass. A block keeps a tile of queries, and takes them through the keys that they see.
//
// It needs the macros of the files beside it. Shared memory holds the queries and two stages.

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
attend(const Problem problem, const Operand output, Normalizer* normalizers) {
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    const QueryRows rows = query_rows_of_block(problem), own = rows.from(warp_row);
    const int block_keys = rows.keys_seen(BLOCK_ROWS), team_keys = rows.from(team_row).keys_seen(TEAM_ROWS);
    const Real factor = exponent_factor(problem);

    const Tile<BLOCK_ROWS> queries{attention_shared};
    queries.start_loading<THREADS>(rows.in(problem.query), rows.count(), problem.key_width);
    Stage(queries.end(), 0).start_loading_keys<THREADS>(rows, 0);

    Sight sight(own);
    RunningSoftmax softmax;
    Sums<WIDTH> sums = {};
    for (int first = 0, turn = 0; first < block_keys; first += COLUMNS, turn ^= 1) {
        const bool is_seen = next_stage(sight.read_mask(first));
        if (first + COLUMNS < block_keys) Stage(queries.end(), turn ^ 1).start_loading_keys<THREADS>(rows, first + COLUMNS);
        if (!is_seen || first >= team_keys) continue;

        const Stage stage(queries.end(), turn);
        Sums<COLUMNS> scores;
        start_dots(scores, queries.from_row(team_row), stage.scored);
        finish_products(scores);
        sight.turn_into_scores(scores, first, problem.scale);
        softmax.absorb(scores, sums, factor);
        start_mixing(sums, scores, stage.mixed);
        finish_products(sums);
    }

    softmax.finish();
    const Real share[2] = {reciprocal_or_zero(softmax.total[0]), reciprocal_or_zero(softmax.total[1])};
    sums.for_each([&](Real& sum, int side, int) { sum = share[side] == 0 ? 0 : sum * share[side]; });
    next_stage(true);
    store_rows(sums, queries.from_row(warp_row), own.in(output), own.count(), problem.value_width);
#pragma unroll
    for (int side = 0; side < 2; side++) {
        if (normalizers && lane_column() == 0 && lane_row(side) < own.count()) {
            normalizers[own.position(lane_row(side))] = normalizer_for(softmax.peak[side], softmax.total[side]);
        }
    }
}
