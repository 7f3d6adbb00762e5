// The forward pass for few queries. The warps of a block share 16 rows of them, and split the keys. The grid's y axis
// splits the keys further, and then `merge_attention` puts the parts together.
//
// It needs the macros of the files beside it. Shared memory holds the queries, and two stages for each warp.

// What one query has gathered from some of the keys.
struct Part {
    Real peak, total, sums[WIDTH];
};

// One feature of several parts.
struct Merged {
    Real peak = -infinite<Real>(), total = 0, sum = 0;

    template <class PartAt> INLINE Merged(PartAt part_at, int count, int feature, Real factor) {
#pragma unroll 8
        for (int i = 0; i < count; i++) peak = fmax(peak, part_at(i)->peak);
#pragma unroll 8
        for (int i = 0; i < count; i++) {
            const Part* part = part_at(i);
            const Real decay = power_of_two((part->peak - shift_for(peak)) * factor);
            total += part->total * decay;
            sum += part->sums[feature] * decay;
        }
    }

    INLINE void store(const Problem& problem, const Operand& output, Normalizer* normalizers, int batch, int head,
                      int query, int feature) const {
        Real mean = total == 0 ? 0 : sum / total;
        if (WEIGHTS_MAY_VANISH && mean != mean && total > 0) {
            mean = sum_of_infinities(problem, batch, head, query, feature, peak);
        }
        output.row(batch, head, query)[feature] = convert<T>(mean);
        if (normalizers && feature == 0) normalizers[problem.position(batch, head, query)] = normalizer_for(peak, total);
    }
};

// `parts` is of `(batch, head, query, split)`, or null if there is one split.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
attend_few(const Problem problem, const Operand output, Normalizer* normalizers, Part* parts) {
    const Place place(problem, blockIdx.x, (problem.queries * problem.group + WARP_ROWS - 1) / WARP_ROWS);
    const QueryRows rows{problem, place.batch, place.kv_head, place.tile * WARP_ROWS};
    const int warp = warp_number(), keys = rows.keys_seen(WARP_ROWS), count = min(rows.count(), WARP_ROWS);
    const int share = ((keys + COLUMNS - 1) / COLUMNS + gridDim.y * WARPS - 1) / (gridDim.y * WARPS) * COLUMNS;
    const int begin = (blockIdx.y * WARPS + warp) * share, end = min(keys, begin + share);
    const Real factor = exponent_factor(problem);

    const Tile<WARP_ROWS> queries{attention_shared};
    const auto stages_of = [&](int owner) { return queries.end() + owner * 2 * Stage::BYTES; };
    StageFeed<WARP> feed = feed_keys<WARP>(problem, rows.batch, rows.kv_head, begin);
    if (begin < end) feed.start_loading(Stage(stages_of(warp), 0));
    constexpr int LOADERS = THREADS < WARP_ROWS * LINE_CHUNKS ? THREADS : WARP_ROWS * LINE_CHUNKS;
    if (threadIdx.x < LOADERS) queries.start_gathering<LOADERS>(rows.in(problem.query), count, problem.key_width);
    Sight sight(rows);
    next_stage(true);

    RunningSoftmax softmax;
    Sums<WIDTH> sums = {};
    for (int first = begin, turn = 0; first < end; first += COLUMNS, turn ^= 1) {
        if (first + COLUMNS < end) feed.start_loading(Stage(stages_of(warp), turn ^ 1));
        if (!MASKED || __any_sync(WHOLE_WARP, sight.read_mask(first))) {
            const Stage stage(stages_of(warp), turn);
            Sums<COLUMNS> scores;
            start_dots(scores, queries, stage.scored);
            sight.turn_into_scores(scores, first, problem.scale);
            softmax.absorb(scores, factor);
            softmax.rescale(sums);
            start_mixing(sums, Weights<COLUMNS>(scores), stage.mixed);
        }
        finish_copies();
        __syncwarp();
    }

    static_assert(WARP_ROWS * sizeof(Part) <= 2 * Stage::BYTES, "a warp's parts take the place of its stages");
    softmax.finish();
    sums.for_each([&](Real& sum, int side, int column) {
        if (lane_row(side) >= count) return;
        Part& part = ((Part*)stages_of(warp))[lane_row(side)];
        part.sums[lane_column() + column] = sum;
        if (lane_column() + column == 0) part.peak = softmax.peak[side], part.total = softmax.total[side];
    });
    __syncthreads();

    for (int i = threadIdx.x; i < count * WIDTH; i += THREADS) {
        const int row = i / WIDTH, feature = i % WIDTH;
        if (feature >= problem.value_width) continue;
        const Merged merged([&](int owner) { return (const Part*)stages_of(owner) + row; }, WARPS, feature, factor);
        if (parts) {
            Part& part = parts[rows.position(row) * gridDim.y + blockIdx.y];
            part.sums[feature] = merged.sum;
            if (feature == 0) part.peak = merged.peak, part.total = merged.total;
        } else {
            merged.store(problem, output, normalizers, rows.batch, rows.head(row), rows.query(row), feature);
        }
    }
}

// There is a block for each query of each head, and a thread for each feature.
extern "C" __global__ void
merge_attention(const Problem problem, const Operand output, Normalizer* normalizers, const Part* parts, i32 splits) {
    const u32 head = blockIdx.x / problem.queries, heads = problem.kv_heads * problem.group;
    const Part* own = parts + (u64)blockIdx.x * splits;
    const Merged merged([&](int split) { return own + split; }, splits, threadIdx.x, exponent_factor(problem));
    merged.store(problem, output, normalizers, head / heads, head % heads, blockIdx.x % problem.queries, threadIdx.x);
}
