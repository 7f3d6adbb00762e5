// A quantized matrix, whose parts are contiguous.
//
// BITS: the size of a value, 4 or 8. With 0 this file is left out.

#if BITS
struct Quantized {
    const u8* values;
    const f32* scales;
    // Null if every zero point is in the middle.
    const u8* zero_points;
    // From one row to the next. The second is 0 if all rows share a scale.
    u64 row_bytes, row_blocks;
    Divisor block;

    INLINE u64 block_of(u64 row, Index column) const { return row * row_blocks + block.divide(column); }
    INLINE u32 zero_point(u64 block) const { return zero_points ? zero_points[block] : 1 << (BITS - 1); }

    INLINE f32 at(u64 row, Index column) const {
        const u8 byte = values[row * row_bytes + (BITS == 4 ? column / 2 : column)];
        const i32 value = BITS == 4 ? byte >> column % 2 * 4 & 15 : byte;
        const u64 own = block_of(row, column);
        return (value - (i32)zero_point(own)) * scales[own];
    }
};

// COUNT neighbouring weights of one block, which are loaded together and so must be aligned.
template <int COUNT> struct QuantizedRun {
    static const int WORDS = COUNT * BITS / 32;
    Pack<u32, WORDS> words;
    u32 zero_point;
    f32 scale;

    INLINE void load(const Quantized& matrix, u64 row, Index column) {
        words = load_pack<WORDS>((const u32*)(matrix.values + row * matrix.row_bytes + column / (8 / BITS)));
        const u64 block = matrix.block_of(row, column);
        zero_point = matrix.zero_point(block);
        scale = matrix.scales[block];
    }

    // A weight before its scale. A byte at the low end of 2^23 is added to it exactly, which is far cheaper than a
    // conversion.
    INLINE f32 unscaled(int lane) const {
        const u32 POWER = 0x4b000000, word = words.lanes[lane * BITS / 32];
        const u32 bytes = BITS == 4 ? word >> lane % 2 * 4 & 0x0f0f0f0f : word;
        const u32 value = __byte_perm(bytes, POWER, 0x7650 + lane * BITS / 8 % 4);
        return __uint_as_float(value) - __uint_as_float(POWER | zero_point);
    }
};
#endif
