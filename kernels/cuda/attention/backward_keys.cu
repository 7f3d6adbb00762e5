// The second half of the backward pass. A block keeps a tile of keys and values, and takes them through the queries
// that see them, in every head that shares them.
//
// It needs the macros of the files before it. Shared memory holds the keys, the values, two stages and their facts.

#if SLOTS == 0

extern "C" __global__ void __launch_bounds__(THREADS, 1)
attention_key_gradients(const Problem problem, const Upstream upstream, const Operand of_keys,
                        const Operand of_values) {
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    const KeyRows rows = key_rows_at(problem, blockIdx.x), own = rows.from(warp_row);
    const int block_begin = rows.first_query(), team_begin = rows.from(team_row).first_query();

    const Tile<BLOCK_ROWS> keys{attention_shared}, values{keys.end()};
    const auto stage = [&](int turn) { return Stage(values.end(), turn); };
    QueryFacts* const facts = (QueryFacts*)(values.end() + 2 * Stage::BYTES);
    StageFeed<THREADS> own_feed = feed_keys<THREADS>(problem, rows.batch, rows.kv_head, rows.first);
    own_feed.scored.start_loading(keys);
    if (OF_KEYS) own_feed.mixed.start_loading(values);
    QueryFeed<THREADS> feed(rows, upstream, rows.first_head());
    feed.start_loading(stage(0), facts[0], upstream);

    KeyGradients found{own};
    for (int head = rows.first_head(), turn = 0; head < rows.end_head(); head++) {
        Sight sight = found.sight(head);
        for (int first = block_begin; first < problem.queries; first += COLUMNS, turn ^= 1) {
            const bool is_seen = next_stage(sight.read_mask(first)) && first + COLUMNS > team_begin;
            const auto load_next = [&] {
                if (first + COLUMNS >= problem.queries) {
                    if (head + 1 == rows.end_head()) return;
                    feed = QueryFeed<THREADS>(rows, upstream, head + 1);
                }
                feed.start_loading(stage(turn ^ 1), facts[turn ^ 1], upstream);
            };
            if (!is_seen || !PRODUCTS_RUN_APART) load_next();
            if (!is_seen) continue;
            found.step(keys.from_row(team_row), values.from_row(team_row), stage(turn), facts[turn], sight, first, [&] {
                if (PRODUCTS_RUN_APART) load_next();
            });
        }
    }
    next_stage(true);
    found.store(keys.from_row(warp_row), values.from_row(warp_row), of_keys, of_values);
}

#endif
