// The functions that the table of primitives names, beyond CUDA's own. Integers wrap, and nothing traps.

template <class T> INLINE T negated(T a) { return -a; }
INLINE i64 negated(i64 a) { return (i64)(0 - (u64)a); }
template <class T> INLINE T magnitude(T a) { return fabs(a); }
INLINE i64 magnitude(i64 a) { return a < 0 ? negated(a) : a; }
template <class T> INLINE T sign(T a) { return a != a ? a : (T)((a > 0) - (a < 0)); }
INLINE i64 inverted(i64 a) { return ~a; }
INLINE bool inverted(bool a) { return !a; }

template <class T> INLINE T plus(T a, T b) { return a + b; }
INLINE i64 plus(i64 a, i64 b) { return (i64)((u64)a + (u64)b); }
template <class T> INLINE T minus(T a, T b) { return a - b; }
INLINE i64 minus(i64 a, i64 b) { return (i64)((u64)a - (u64)b); }

// These are never fused with an addition, so that merging two programs changes no bit.
INLINE f32 times(f32 a, f32 b) { return __fmul_rn(a, b); }
INLINE f64 times(f64 a, f64 b) { return __dmul_rn(a, b); }
INLINE i64 times(i64 a, i64 b) { return (i64)((u64)a * (u64)b); }

template <class T> INLINE T quotient(T a, T b) { return a / b; }
INLINE i64 quotient(i64 a, i64 b) { return b == 0 ? 0 : b == -1 ? negated(a) : a / b; }
template <class T> INLINE T left_over(T a, T b) { return fmod(a, b); }
INLINE i64 left_over(i64 a, i64 b) { return b == 0 || b == -1 ? 0 : a % b; }

INLINE i64 shifted_left(i64 a, i64 b) { return (u64)b < 64 ? (i64)((u64)a << b) : 0; }
INLINE i64 shifted_right(i64 a, i64 b) { return a >> ((u64)b < 64 ? b : 63); }
INLINE i64 common_divisor(i64 a, i64 b) {
    u64 divisor = magnitude(a);
    for (u64 rest = magnitude(b); rest != 0;) {
        const u64 next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return (i64)divisor;
}

// The CPU's formula, at half the cost of normcdff, which would keep gelu in half precision from running at the speed of
// memory. The exponent is carried in two parts, since exp2 magnifies its rounding up to a hundredfold.
INLINE f32 normal_cdf(f32 a) {
    const f32 x = fabsf(a) > 14.5f ? 14.5f : fabsf(a), minus_half_log2_e = -0.72134752f;
    const f32 scaled = times(x, minus_half_log2_e), exponent = times(scaled, x);
    const f32 lost = fmaf(fmaf(x, minus_half_log2_e, -scaled), x, fmaf(scaled, x, -exponent));
    const f32 above = (((4.0841717e-3f * x + 4.0436562e-2f) * x + 1.8268165e-1f) * x + 4.3759513e-1f) * x + 0.5f;
    const f32 below =
        ((((1.0237379e-2f * x + 1.0136597e-1f) * x + 4.6800065e-1f) * x + 1.2002803f) * x + 1.6730751f) * x + 1;
    const f32 tail = times(exp2f(exponent), __fdividef(fmaf(above, lost * 0.69314718f, above), below));
    return a < 0 ? tail : 1 - tail;
}
INLINE f64 normal_cdf(f64 a) { return normcdf(a); }
