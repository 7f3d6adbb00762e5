// `attention/backward_keys.cu` with specialised warps.
//
// It needs the macros of the files before it. A place keeps its keys and values, and stages of queries pass by. Their
// facts lie after the rings.

#if SLOTS > 0

extern "C" __global__ void __launch_bounds__(THREADS + LOADERS, 1)
attention_key_gradients(const Problem problem, const Upstream upstream, const Operand of_keys,
                        const Operand of_values) {
    Rings<2 * Tile<BLOCK_ROWS>::BYTES, Stage::BYTES> rings;
    const auto stage = [&](u32 slot) { return Stage(rings.passing.slots, slot); };
    QueryFacts* const facts = (QueryFacts*)rings.end();
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    if (warp_row >= BLOCK_ROWS) {
        become_loader();
        for_each_place(problem, [&](int place) {
            const KeyRows rows = key_rows_at(problem, place);
            rings.kept.fill([&](u32 slot) {
                const Tile<BLOCK_ROWS> keys{rings.kept.slot(slot)}, values{keys.end()};
                StageFeed<LOADERS> feed = feed_keys<LOADERS>(problem, rows.batch, rows.kv_head, rows.first);
                feed.scored.start_loading(keys);
                feed.mixed.start_loading(values);
            });
            for (int head = rows.first_head(); head < rows.end_head(); head++) {
                for (QueryFeed<LOADERS> feed(rows, upstream, head); feed.tiles.scored.left > 0;) {
                    rings.passing.fill([&](u32 slot) { feed.start_loading(stage(slot), facts[slot], upstream); });
                }
            }
        });
        return finish_copies();
    }
    become_team();
    for_each_place(problem, [&](int place) {
        const KeyRows rows = key_rows_at(problem, place), own = rows.from(warp_row);
        const int team_begin = rows.from(team_row).first_query();
        const u32 kept_slot = rings.kept.take();
        const Tile<BLOCK_ROWS> keys{rings.kept.slot(kept_slot)}, values{keys.end()};
        KeyGradients found{own};
        // Without a mask, every head sees the same.
        Sight sight = found.sight(rows.first_head());
        for (int head = rows.first_head(); head < rows.end_head(); head++) {
            for (int first = rows.first_query(); first < problem.queries; first += COLUMNS) {
                const u32 slot = rings.passing.take();
                show_copies_to_products();
                if (first + COLUMNS > team_begin) {
                    found.step(keys.from_row(team_row), values.from_row(team_row), stage(slot), facts[slot], sight,
                               first, [] {});
                }
                rings.passing.release(slot);
            }
        }
        found.store(keys.from_row(warp_row), values.from_row(warp_row), of_keys, of_values);
        rings.kept.release(kept_slot);
    });
}

#endif
