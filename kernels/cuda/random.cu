// The numbers of the CPU's `random` module, which says how they are made. Each thread takes one counter at a time.
//
// DISTRIBUTION: one of the functions below. T: the type of an element.
// Word: u64 for an element of 8 bytes, and otherwise u32. BITS: the bits of a uniform number.

constexpr int PER_COUNTER = 16 / sizeof(Word);
typedef Pack<Word, PER_COUNTER> Words;

INLINE Words philox(u64 key, u64 stream, u64 counter) {
    u32 a = (u32)counter, b = (u32)(counter >> 32), c = (u32)stream, d = (u32)(stream >> 32);
    u32 low_key = (u32)key, high_key = (u32)(key >> 32);
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const u64 first = (u64)a * 0xd2511f53u, second = (u64)c * 0xcd9e8d57u;
        a = (u32)(second >> 32) ^ b ^ low_key;
        b = (u32)second;
        c = (u32)(first >> 32) ^ d ^ high_key;
        d = (u32)first;
        low_key += 0x9e3779b9u;
        high_key += 0xbb67ae85u;
    }
    const u32 halves[4] = {a, b, c, d};
    Words words;
#pragma unroll
    for (int lane = 0; lane < PER_COUNTER; lane++) {
        const int low = lane * 4 / PER_COUNTER;
        words.lanes[lane] = PER_COUNTER == 4 ? halves[low] : halves[low] | (u64)halves[low | 1] << 32;
    }
    return words;
}

// The next three functions round exactly as those of the CPU's `math` module do with fused multiply-add.
template <int COUNT> INLINE f32 polynomial(f32 x, const f32 (&coefficients)[COUNT]) {
    f32 sum = coefficients[COUNT - 1];
#pragma unroll
    for (int power = COUNT - 2; power >= 0; power--) sum = __fmaf_rn(sum, x, coefficients[power]);
    return sum;
}

// Of a positive, normal number.
INLINE f32 logarithm(f32 x) {
    const f32 coefficients[] = {-0.5f,        3.333333e-1f,  -2.500082e-1f, 2.0001242e-1f, -1.6623409e-1f,
                                1.420158e-1f, -1.315961e-1f, 1.2762217e-1f, -7.636439e-2f};
    const i32 exponent = (__float_as_int(x) - __float_as_int(0.70710678f)) >> 23;
    const f32 fraction = __uint_as_float(__float_as_uint(x) - ((u32)exponent << 23)) - 1.0f;
    const f32 rest = __fmaf_rn(polynomial(fraction, coefficients), __fmul_rn(fraction, fraction), 0.0f) + fraction;
    return __fmaf_rn((f32)exponent, 6.9314575e-1f, __fmaf_rn((f32)exponent, 1.4286068e-6f, rest));
}

// The sine of a small, positive angle plus some quarter turns.
INLINE f32 shifted_sine(f32 angle, f32 quarter_turns) {
    const f32 of_sine[] = {-1.6666652e-1f, 8.332011e-3f, -1.9495051e-4f};
    const f32 of_cosine[] = {1.0f, -0.5f, 4.166664e-2f, -1.3887126e-3f, 2.4411222e-5f};
    const f32 rounder = 12582912.0f + quarter_turns, rounded = __fmaf_rn(angle, 0.63661977f, rounder);
    const f32 multiple = rounded - rounder;
    f32 rest = __fmaf_rn(multiple, -1.57079633f, angle);
    rest = __fmaf_rn(multiple, 1.7151245e-15f, __fmaf_rn(multiple, 4.371139e-8f, rest));
    const f32 square = __fmul_rn(rest, rest);
    const f32 sine = __fmaf_rn(polynomial(square, of_sine), __fmul_rn(square, rest), rest);
    const u32 quadrant = __float_as_uint(rounded);
    const f32 size = quadrant & 1 ? polynomial(square, of_cosine) : sine;
    return quadrant & 2 ? -size : size;
}

INLINE Pack<f32, 2> box_muller(u32 first, u32 second) {
    const f32 u = __fmul_rn((f32)first + 0.5f, 0x1p-32f), v = __fmul_rn((f32)second + 0.5f, 0x1p-32f);
    const f32 radius = __fsqrt_rn(__fmul_rn(logarithm(u), -2.0f)), angle = __fmul_rn(v, 6.28318531f);
    return {{__fmul_rn(radius, shifted_sine(angle, 1.0f)), __fmul_rn(radius, shifted_sine(angle, 0.0f))}};
}

INLINE Pack<f64, 2> box_muller(u64 first, u64 second) {
    const f64 u = ((f64)first + 0.5) * 0x1p-64, v = ((f64)second + 0.5) * 0x1p-64;
    const f64 radius = sqrt(log(u) * -2.0), angle = v * 6.283185307179586;
    return {{radius * cos(angle), radius * sin(angle)}};
}

// Each turns two words into two elements.
template <class Element> INLINE void bits(const Word* words, Element* pair) {
    pair[0] = (Element)words[0];
    pair[1] = (Element)words[1];
}

template <class Element> INLINE void uniform(const Word* words, Element* pair) {
    typedef typename Computed<Element>::Type Float;
#pragma unroll
    for (int lane = 0; lane < 2; lane++) {
        pair[lane] = convert<Element>((Float)(words[lane] >> (8 * sizeof(Word) - BITS)) * ((Float)1 / (1ull << BITS)));
    }
}

template <class Element> INLINE void normal(const Word* words, Element* pair) {
    const auto values = box_muller(words[0], words[1]);
    pair[0] = convert<Element>(values.lanes[0]);
    pair[1] = convert<Element>(values.lanes[1]);
}

extern "C" __global__ void __launch_bounds__(256) fill_random(u64 key, u64 stream, u64 count, T* output) {
    const bool is_aligned = (u64)output % alignof(Pack<T, PER_COUNTER>) == 0;
    GRID_LOOP(counter, (count + PER_COUNTER - 1) / PER_COUNTER) {
        const Words words = philox(key, stream, counter);
        Pack<T, PER_COUNTER> pack;
#pragma unroll
        for (int lane = 0; lane < PER_COUNTER; lane += 2) DISTRIBUTION(words.lanes + lane, pack.lanes + lane);
        const u64 first = counter * PER_COUNTER;
        if (is_aligned && first + PER_COUNTER <= count) {
            store_pack(output + first, pack);
            continue;
        }
#pragma unroll
        for (int lane = 0; lane < PER_COUNTER; lane++) {
            if (first + lane < count) output[first + lane] = pack.lanes[lane];
        }
    }
}
