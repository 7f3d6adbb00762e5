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
