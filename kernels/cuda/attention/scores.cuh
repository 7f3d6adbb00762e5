// From dot products to weights: the masks, and a softmax that takes a tile at a time.
//
// MASKED: whether there may be an additive mask, or a scale that is not positive. Otherwise the dot products stand for
// the scores, and the scale is applied only to their differences.

// What a difference of scores is multiplied by, to give the logarithm to base two of a ratio of weights.
INLINE Real exponent_factor(const Problem& problem) {
    constexpr f64 LOG2_E = 1.4426950408889634;
    return MASKED ? (Real)LOG2_E : (Real)problem.scale * (Real)LOG2_E;
}

// Which columns a lane's two rows see, and what the mask adds to them.
struct Sight {
    int begin[2], end[2];
    const T* mask[2];
    i64 mask_stride;
    Sums<COLUMNS> added;

    // For a warp whose rows are queries.
    INLINE explicit Sight(const QueryRows& rows) : mask_stride(rows.problem.mask_key_stride) {
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const int row = min(lane_row(side), rows.count() - 1);
            begin[side] = 0, end[side] = rows.problem.keys_seen_by(rows.query(row));
            mask[side] = MASKED && rows.problem.mask.first ? rows.in(rows.problem.mask)(row) : nullptr;
        }
    }

    // For a warp whose rows are keys.
    INLINE Sight(const Problem& problem, int batch, int head, int first_key) : mask_stride(problem.mask.row_stride) {
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const int key = min(first_key + lane_row(side), problem.keys - 1);
            begin[side] = key - problem.reach, end[side] = problem.queries;
            const bool has_mask = MASKED && problem.mask.first;
            mask[side] = has_mask ? problem.mask.row(batch, head, 0) + key * problem.mask_key_stride : nullptr;
        }
    }

    // Reads the mask for the tile from column `first` on. Returns whether it leaves this lane anything to see.
    INLINE bool read_mask(int first) {
        if (!MASKED) return true;
        const int own = first + lane_column();
        if (!mask[0]) {
            added = {};
        } else if (mask_stride == 1 && first + COLUMNS <= min(end[0], end[1])) {
            added.for_each([&](Real& value, int side, int column) { value = widen((mask[side] + own)[column]); });
        } else {
            added.for_each([&](Real& value, int side, int column) {
                value = widen(mask[side][max(0, min(own + column, end[side] - 1)) * mask_stride]);
            });
        }
        bool sees = false;
        added.for_each([&](Real& value, int, int) { sees |= value != -infinite<Real>(); });
        return sees;
    }

    INLINE void turn_into_scores(Sums<COLUMNS>& dots, int first, Real scale) {
        if (MASKED) dots.for_each([&](Real& dot, int side, int column) { dot = dot * scale + added.at(side, column); });
        if (first >= max(begin[0], begin[1]) && first + COLUMNS <= min(end[0], end[1])) return;
        const int own = first + lane_column();
        dots.for_each([&](Real& score, int side, int column) {
            if (column < begin[side] - own || column >= end[side] - own) score = -infinite<Real>();
        });
    }
};

// Waits until the block has loaded one stage and has done with the other. Returns whether any thread `sees`.
INLINE bool next_stage(bool sees) {
    finish_copies();
    show_copies_to_products();
    if (MASKED) return __syncthreads_or(sees);
    __syncthreads();
    return true;
}

// What turns a query's scores into weights that add up to one. The two are kept apart because a mask can make the
// shift so large that their sum would lose the other.
struct alignas(2 * sizeof(Real)) Normalizer {
    Real shift, log_total;

    INLINE Real weight(Real score, Real factor) const { return power_of_two((score - shift) * factor - log_total); }
};

// Where all scores are hidden, their weights must come out as zero and not as NaN.
INLINE Real shift_for(Real peak) { return peak == -infinite<Real>() ? 0 : peak; }
INLINE Real reciprocal_or_zero(Real total) { return total == 0 ? 0 : 1 / total; }
INLINE Normalizer normalizer_for(Real peak, Real total) { return {shift_for(peak), total == 0 ? 0 : log2(total)}; }

// For a lane's two rows: a score near the greatest so far, and the lane's total of the weights measured against it.
struct RunningSoftmax {
    Real peak[2] = {-infinite<Real>(), -infinite<Real>()}, total[2] = {};
    // Whether the earlier weights shrank at the last tile, and by what.
    bool has_shrunk;
    Real decay[2];

    // Turns a tile of scores into weights.
    INLINE void absorb(Sums<COLUMNS>& scores, Real factor) {
        // Weights may grow to this power of two before the peak moves, so after the first tiles it seldom does.
        constexpr Real HEADROOM = 6;
        Real greatest[2] = {peak[0], peak[1]};
        scores.for_each([&](Real& score, int side, int) { greatest[side] = fmax(greatest[side], score); });
        has_shrunk = __any_sync(WHOLE_WARP, fmax(greatest[0] - peak[0], greatest[1] - peak[1]) * factor > HEADROOM);
        if (has_shrunk) {
#pragma unroll
            for (int side = 0; side < 2; side++) {
                const Real raised = merge_warp(greatest[side], [](Real a, Real b) { return fmax(a, b); }, ROW_LANES);
                decay[side] = power_of_two((peak[side] - shift_for(raised)) * factor);
                peak[side] = raised;
                total[side] *= decay[side];
            }
        }
        const Real shift[2] = {shift_for(peak[0]), shift_for(peak[1])};
        Real added[2] = {};
        scores.for_each([&](Real& score, int side, int) {
            score = power_of_two((score - shift[side]) * factor);
            added[side] += score;
        });
        total[0] += added[0], total[1] += added[1];
    }

    // Brings sums that were made with the weights before the last tile's to the scale of those.
    INLINE void rescale(Sums<WIDTH>& sums) const {
        if (has_shrunk) sums.for_each([&](Real& sum, int side, int) { sum *= decay[side]; });
    }

    // Makes each total that of the whole row.
    INLINE void finish() {
#pragma unroll
        for (int side = 0; side < 2; side++) total[side] = merge_warp(total[side], Adding(), ROW_LANES);
    }
};
