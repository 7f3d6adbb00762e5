// A packed matrix, which lies as `packed/layout.rs` of dimwise-kernels says. Sixteen neighbouring threads read a panel's
// lines whole.
//
// BITS: the size of a code, or 0 for floats of type Weight. With codes, the rest of that crate's `Coding`: IS_UNEVEN,
// OFFSET, STEPS, GROUPS, SCALE_BITS, SCALE_OFFSET and HAS_MIN.

#define PANEL 16
#define STEP 32

struct Packed {
    const u8* bytes;
    u64 panel_bytes, rows, columns;
};

#if BITS
// The 32 weights of one row and step.
struct Step {
    // The units that a line holds whole, and the bits that it has left.
    static const int WHOLE = 8 / BITS, SPARE = 8 % BITS ? 8 % BITS : 1;
    static const int FIELD_BYTES = (SCALE_BITS * GROUPS * (1 + HAS_MIN) + 7) / 8;
    static const int FIELDS_AT = 2 * PANEL * (1 + HAS_MIN), CODES_AT = FIELDS_AT + STEPS * PANEL * FIELD_BYTES;
    static const int BLOCK_BYTES = CODES_AT + STEPS * BITS * 4 * PANEL;
    u32 words[BITS];
    f32 scales[GROUPS], leasts[GROUPS];

    INLINE void load(const Packed& matrix, u64 row, u64 step) {
        const u8* block = matrix.bytes + row / PANEL * matrix.panel_bytes + step / STEPS * BLOCK_BYTES;
        const u32 lane = row % PANEL, own = step % STEPS;
#pragma unroll
        for (int line = 0; line < BITS; line++) words[line] = ((const u32*)(block + CODES_AT))[(own * BITS + line) * PANEL + lane];
        const f32 scale = widen(((const f16*)block)[lane]), least = HAS_MIN ? widen(((const f16*)block)[PANEL + lane]) : 0;
        const u32 at = own * PANEL + lane, mask = (1 << SCALE_BITS) - 1;
        const u32 field = FIELD_BYTES == 2 ? ((const u16*)(block + FIELDS_AT))[at] : FIELD_BYTES ? block[FIELDS_AT + at] : 0;
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            scales[group] = STEPS == 1 ? scale : scale * ((i32)(field >> group * SCALE_BITS & mask) - SCALE_OFFSET);
            leasts[group] = STEPS == 1 ? least : -least * (i32)(field >> (GROUPS + group) * SCALE_BITS & mask);
        }
    }

    INLINE u32 piece(int line, int from, int bits) const { return words[line] >> from & ((1u << bits) - 1) * 0x01010101u; }

    INLINE u32 codes_of(int unit) const {
        if (unit < WHOLE * BITS) return piece(unit / WHOLE, unit % WHOLE * BITS, BITS);
        u32 codes = 0;
#pragma unroll
        for (int to = 0; to < BITS; to++) {
            const int place = (unit - WHOLE * BITS) * BITS + to, left = SPARE - place % SPARE;
            if (to == 0 || left == SPARE) codes |= piece(place / SPARE, 8 - left, smaller(left, BITS - to)) << to;
        }
        return codes;
    }

    // The values of four columns, as bytes that count from ZERO.
    static const u32 ZERO = IS_UNEVEN ? 128 : OFFSET;
    INLINE u32 values(int unit) const {
        const u32 codes = codes_of(unit);
        if (!IS_UNEVEN) return codes;
        // A permutation picks among eight bytes, so each half of the table gets one, and a third picks between them.
        const u32 pairs = codes | codes >> 4, places = __byte_perm(pairs, 0, 0x4420);
        const u32 low = __byte_perm(0x3f2d1801, 0x766a5d4f, places & 0x7777);
        const u32 high = __byte_perm(0xa6998d81, 0xf1d9c5b5, places & 0x7777);
        return __byte_perm(low, high, 0x3210 | (places >> 1 & 0x4444));
    }

    // A byte at the low end of 2^23 is added to it exactly, which is far cheaper than a conversion.
    INLINE f32 at(int column) const {
        const u32 POWER = 0x4b000000, bits = __byte_perm(values(column / 4), POWER, 0x7650 + column % 4);
        const f32 value = __uint_as_float(bits) - __uint_as_float(POWER | ZERO);
        const int group = column * GROUPS / STEP;
        return HAS_MIN ? value * scales[group] + leasts[group] : value * scales[group];
    }
};
#else
// A row's last step may be short.
struct Step {
    const Weight* first;

    INLINE void load(const Packed& matrix, u64 row, u64 step) {
        first = (const Weight*)(matrix.bytes + row / PANEL * matrix.panel_bytes) + step * STEP * PANEL + row % PANEL;
    }
    INLINE f32 at(int column) const { return widen(first[column * PANEL]); }
};
#endif
