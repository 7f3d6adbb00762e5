// `attention/forward.cu` with specialised warps. Values are mixed a step late, so that tensor cores do it while the
// next weights are worked out.
//
// It needs the macros of the files before it. A place keeps its queries, and keys and values pass by in turn.

#if SLOTS > 0

typedef Rings<Tile<BLOCK_ROWS>::BYTES, Tile<COLUMNS>::BYTES> ForwardRings;

INLINE void load_place(const Problem& problem, ForwardRings& rings, const QueryRows& rows) {
    rings.kept.fill([&](u32 slot) {
        const Tile<BLOCK_ROWS> queries{rings.kept.slot(slot)};
        queries.start_gathering<LOADERS>(rows.in(problem.query), rows.count(), problem.key_width);
    });
    StageFeed<LOADERS> feed = feed_keys<LOADERS>(problem, rows.batch, rows.kv_head, 0);
    for (int left = rows.keys_seen(BLOCK_ROWS); left > 0; left -= COLUMNS) {
        rings.passing.fill([&](u32 slot) { feed.scored.start_loading(Tile<COLUMNS>{rings.passing.slot(slot)}); });
        rings.passing.fill([&](u32 slot) { feed.mixed.start_loading(Tile<COLUMNS>{rings.passing.slot(slot)}); });
    }
}

// Takes a warp's `rows` through at least one step, up to `keys`.
INLINE void walk_keys(ForwardRings& rings, const QueryRows& rows, Tile<BLOCK_ROWS> queries, int keys,
                      RunningSoftmax& softmax, Sums<WIDTH>& sums) {
    auto& ring = rings.passing;
    const auto tile = [&](u32 slot) { return Tile<COLUMNS>{ring.slot(slot)}; };
    const Real factor = exponent_factor(rows.problem);
    Sight sight(rows);
    Sums<COLUMNS> scores;
    const auto weigh = [&](u32 key_slot, int first) {
        ring.release(key_slot);
        sight.turn_into_scores(scores, first, rows.problem.scale);
        softmax.absorb(scores, factor);
        pin(scores);
    };

    const u32 first_slot = ring.take();
    show_copies_to_products();
    start_dots(scores, queries, tile(first_slot));
    finish_products(scores);
    weigh(first_slot, 0);
    Weights<COLUMNS> weights(scores);
    for (int first = COLUMNS; first < keys; first += COLUMNS) {
        const u32 value_slot = ring.take(), key_slot = ring.take();
        show_copies_to_products();
        start_dots(scores, queries, tile(key_slot));
        start_mixing(sums, weights, tile(value_slot));
        finish_products<1>(scores);
        weigh(key_slot, first);
        finish_products(sums);
        ring.release(value_slot);
        softmax.rescale(sums);
        weights = Weights<COLUMNS>(scores);
    }
    const u32 last_slot = ring.take();
    show_copies_to_products();
    start_mixing(sums, weights, tile(last_slot));
    finish_products(sums);
    ring.release(last_slot);
}

extern "C" __global__ void __launch_bounds__(THREADS + LOADERS, 1)
attend(const Problem problem, const Operand output, Normalizer* normalizers) {
    ForwardRings rings;
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    if (warp_row >= BLOCK_ROWS) {
        become_loader();
        for_each_place(problem, [&](int place) { load_place(problem, rings, query_rows_at(problem, place)); });
        return finish_copies();
    }
    become_team();
    for_each_place(problem, [&](int place) {
        const QueryRows rows = query_rows_at(problem, place), own = rows.from(warp_row);
        const int block_keys = rows.keys_seen(BLOCK_ROWS), team_keys = rows.from(team_row).keys_seen(TEAM_ROWS);
        const u32 kept_slot = rings.kept.take();
        const Tile<BLOCK_ROWS> queries{rings.kept.slot(kept_slot)};
        RunningSoftmax softmax;
        Sums<WIDTH> sums = {};
        if (team_keys > 0) walk_keys(rings, own, queries.from_row(team_row), team_keys, softmax, sums);
        // Other teams may see more.
        const auto tiles_for = [](int keys) { return (keys + COLUMNS - 1) / COLUMNS * 2; };
        for (int i = tiles_for(team_keys); i < tiles_for(block_keys); i++) rings.passing.release(rings.passing.take());

        softmax.store(sums, queries.from_row(warp_row), own, output, normalizers);
        rings.kept.release(kept_slot);
    });
}

#endif
