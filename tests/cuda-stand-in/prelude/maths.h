// CUDA's maths library: the host's, and machine/maths.cpp for what the host lacks.

// Declares name(double), name(float) and namef(float). PARAMETERS is a macro from a type to a parameter list.
#define __stand_in_libm(name, PARAMETERS)   \
    extern "C" double name PARAMETERS(double); \
    extern "C" float name##f PARAMETERS(float); \
    float name PARAMETERS(float) asm(#name "f");
#define __stand_in_one(T) (T)
#define __stand_in_two(T) (T, T)
#define __stand_in_three(T) (T, T, T)
#define __stand_in_with_int(T) (T, int)
#define __stand_in_with_int_out(T) (T, int*)
#define __stand_in_with_out(T) (T, T*)
#define __stand_in_unary(name) __stand_in_libm(name, __stand_in_one)
#define __stand_in_binary(name) __stand_in_libm(name, __stand_in_two)
#define __stand_in_extra(name)                  \
    double name(double) asm("__stand_in_" #name); \
    float name(float) asm("__stand_in_" #name "f"); \
    float name##f(float) asm("__stand_in_" #name "f");

__stand_in_unary(acos) __stand_in_unary(acosh) __stand_in_unary(asin) __stand_in_unary(asinh)
__stand_in_unary(atan) __stand_in_unary(atanh) __stand_in_unary(cbrt) __stand_in_unary(ceil)
__stand_in_unary(cos) __stand_in_unary(cosh) __stand_in_unary(erf) __stand_in_unary(erfc)
__stand_in_unary(exp) __stand_in_unary(exp2) __stand_in_unary(exp10) __stand_in_unary(expm1)
__stand_in_unary(fabs) __stand_in_unary(floor) __stand_in_unary(lgamma) __stand_in_unary(log)
__stand_in_unary(log10) __stand_in_unary(log1p) __stand_in_unary(log2) __stand_in_unary(logb)
__stand_in_unary(nearbyint) __stand_in_unary(rint) __stand_in_unary(round) __stand_in_unary(sin)
__stand_in_unary(sinh) __stand_in_unary(sqrt) __stand_in_unary(tan) __stand_in_unary(tanh)
__stand_in_unary(tgamma) __stand_in_unary(trunc)
__stand_in_binary(atan2) __stand_in_binary(copysign) __stand_in_binary(fdim) __stand_in_binary(fmax)
__stand_in_binary(fmin) __stand_in_binary(fmod) __stand_in_binary(hypot) __stand_in_binary(nextafter)
__stand_in_binary(pow) __stand_in_binary(remainder)
__stand_in_libm(fma, __stand_in_three) __stand_in_libm(ldexp, __stand_in_with_int)
__stand_in_libm(scalbn, __stand_in_with_int) __stand_in_libm(frexp, __stand_in_with_int_out)
__stand_in_libm(modf, __stand_in_with_out)
__stand_in_extra(cospi) __stand_in_extra(erfcinv) __stand_in_extra(erfcx) __stand_in_extra(erfinv)
__stand_in_extra(normcdf) __stand_in_extra(normcdfinv) __stand_in_extra(rcbrt) __stand_in_extra(rsqrt)
__stand_in_extra(sinpi)

extern "C" {
int ilogb(double), ilogbf(float);
long lrint(double), lrintf(float), lround(double), lroundf(float);
long long llrint(double), llrintf(float), llround(double), llroundf(float);
double jn(int, double), yn(int, double);
double nan(const char*);
float nanf(const char*);
}
float __expf(float) asm("expf"), __exp10f(float) asm("exp10f"), __powf(float, float) asm("powf");
float __logf(float) asm("logf"), __log2f(float) asm("log2f"), __log10f(float) asm("log10f");
float __sinf(float) asm("sinf"), __cosf(float) asm("cosf"), __tanf(float) asm("tanf"), __tanhf(float) asm("tanhf");
float __fmaf_rn(float, float, float) asm("fmaf"), __fsqrt_rn(float) asm("sqrtf");
float __frsqrt_rn(float) asm("__stand_in_rsqrtf");
double __fma_rn(double, double, double) asm("fma"), __dsqrt_rn(double) asm("sqrt");
float min(float, float) asm("fminf"), max(float, float) asm("fmaxf"), abs(float) asm("fabsf");
double min(double, double) asm("fmin"), max(double, double) asm("fmax"), abs(double) asm("fabs");
extern "C" int abs(int);
extern "C" long labs(long);
extern "C" long long llabs(long long);
long abs(long) asm("labs");
long long abs(long long) asm("llabs");

#define __stand_in_min_max(Result, A, B)                                 \
    static inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
    static inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define __stand_in_integer_min_max(T)                                                     \
    __stand_in_min_max(T, T, T) __stand_in_min_max(unsigned T, unsigned T, unsigned T) \
    __stand_in_min_max(unsigned T, T, unsigned T) __stand_in_min_max(unsigned T, unsigned T, T)
__stand_in_integer_min_max(int) __stand_in_integer_min_max(long) __stand_in_integer_min_max(long long)

#define __stand_in_for_floats(T, suffix)                                                             \
    static inline bool isnan(T x) { return x != x; }                                                 \
    static inline bool isinf(T x) { return __builtin_isinf(x); }                                     \
    static inline bool isfinite(T x) { return __builtin_isfinite(x); }                               \
    static inline bool signbit(T x) { return __builtin_signbit(x); }                                 \
    static inline void sincos##suffix(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); } \
    static inline void sincospi##suffix(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
__stand_in_for_floats(float, f) __stand_in_for_floats(double, )
static inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
static inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
#define __sincosf sincosf
