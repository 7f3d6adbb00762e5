// `attention/backward_queries.cu` with specialised warps.
//
// It needs the macros of the files before it. A place keeps its queries and the output's gradients. Its rows of the
// output pass by, and then stages of keys and values.

#if SLOTS > 0

static_assert(Tile<BLOCK_ROWS>::BYTES <= Stage::BYTES, "the output fits in a stage");

extern "C" __global__ void __launch_bounds__(THREADS + LOADERS, 1)
attention_query_gradients(const Problem problem, const Operand gradient, const Normalizer* normalizers, Real* baselines,
                          const Operand output, const Operand result) {
    Rings<2 * Tile<BLOCK_ROWS>::BYTES, Stage::BYTES> rings;
    const auto stage = [&](u32 slot) { return Stage(rings.passing.slots, slot); };
    const auto keys_to_walk = [&](const QueryRows& rows) { return result.first ? rows.keys_seen(BLOCK_ROWS) : 0; };
    const int warp_row = warp_number() * WARP_ROWS, team_row = warp_row / TEAM_ROWS * TEAM_ROWS;
    if (warp_row >= BLOCK_ROWS) {
        become_loader();
        for_each_place(problem, [&](int place) {
            const QueryRows rows = query_rows_at(problem, place);
            rings.kept.fill([&](u32 slot) {
                const Tile<BLOCK_ROWS> queries{rings.kept.slot(slot)}, gradients{queries.end()};
                queries.start_gathering<LOADERS>(rows.in(problem.query), rows.count(), problem.key_width);
                gradients.start_gathering<LOADERS>(rows.in(gradient), rows.count(), problem.value_width);
            });
            rings.passing.fill([&](u32 slot) {
                const Tile<BLOCK_ROWS> outputs{rings.passing.slot(slot)};
                outputs.start_gathering<LOADERS>(rows.in(output), rows.count(), problem.value_width);
            });
            StageFeed<LOADERS> feed = feed_keys<LOADERS>(problem, rows.batch, rows.kv_head, 0);
            for (int left = keys_to_walk(rows); left > 0; left -= COLUMNS) {
                rings.passing.fill([&](u32 slot) { feed.start_loading(stage(slot)); });
            }
        });
        return finish_copies();
    }
    become_team();
    for_each_place(problem, [&](int place) {
        const QueryRows rows = query_rows_at(problem, place), own = rows.from(warp_row);
        const int block_keys = keys_to_walk(rows), team_keys = rows.from(team_row).keys_seen(TEAM_ROWS);
        QueryGradients found(own, normalizers);
        const u32 kept_slot = rings.kept.take(), output_slot = rings.passing.take();
        const Tile<BLOCK_ROWS> queries{rings.kept.slot(kept_slot)}, gradients{queries.end()};
        const auto baseline_of = [&](int row) {
            const auto chunks = [&](Tile<BLOCK_ROWS> tile) {
                return [=](int chunk) { return tile.from_row(warp_row).chunk(row, chunk); };
            };
            return dot_of_rows(chunks(gradients), chunks({rings.passing.slot(output_slot)}), WIDTH);
        };
        found.find_baselines(baseline_of, baselines);
        rings.passing.release(output_slot);

        for (int first = 0; first < block_keys; first += COLUMNS) {
            const u32 slot = rings.passing.take();
            show_copies_to_products();
            if (first < team_keys) {
                found.step(queries.from_row(team_row), gradients.from_row(team_row), stage(slot), first, [] {});
            }
            rings.passing.release(slot);
        }
        if (result.first) found.store(queries.from_row(warp_row), result);
        rings.kept.release(kept_slot);
    });
}

#endif
