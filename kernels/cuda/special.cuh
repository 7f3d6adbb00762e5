// The special functions that CUDA lacks. They work in f64, by the methods that kernels/src/special explains.
// The long ones are templates, which cost nothing unless they are used, and are called rather than copied to each lane.

namespace special {

constexpr f64 PI = 3.141592653589793, ROOT_TAU = 2.5066282746310007, NEGLIGIBLE = 1e-17;

INLINE bool is_odd(f64 whole) { return fmod(whole, 2.0) != 0; }

// CUDA's own take no negative order.
INLINE f64 reflected(f64 order, f64 value) { return order < 0 && is_odd(order) ? -value : value; }
template <class T> __device__ __noinline__ T bessel_j(T x, T order) {
    return reflected(order, jn((int)fabs(order), (f64)x));
}
template <class T> __device__ __noinline__ T bessel_y(T x, T order) {
    return reflected(order, yn((int)fabs(order), (f64)x));
}

template <class T> __device__ __noinline__ T scaled_bessel_i(T x, T signed_order) {
    const f64 size = fabs(x), order = fabs(signed_order);
    f64 sum = 1, term = 1, scale;
    if (size < 20 + order * order) {
        for (f64 k = 1; term > NEGLIGIBLE * sum; k++) sum += term *= 0.25 * size * size / (k * (k + order));
        scale = exp(-size);
        for (f64 k = 1; k <= order; k++) scale *= 0.5 * size / k;
    } else {
        for (f64 k = 1; fabs(term) > NEGLIGIBLE; k++) {
            sum += term *= ((k - 0.5) * (k - 0.5) - order * order) / (2 * k * size);
        }
        scale = 1 / (ROOT_TAU * sqrt(size));
    }
    return is_odd(order) ? copysign(scale * sum, (f64)x) : scale * sum;
}

INLINE f64 corrections(f64 s, f64 x) {
    const f64 bernoulli[] = {1. / 6,       -1. / 30, 1. / 42,      -1. / 30,     5. / 66,
                             -691. / 2730, 7. / 6,   -3617. / 510, 43867. / 798, -174611. / 330};
    const f64 inverse_square = 1 / (x * x);
    f64 sum = 0, factor = (s == 0 ? 0.5 : 0.5 * s) * inverse_square;
#pragma unroll
    for (int k = 2; k <= 20; k += 2) {
        sum += bernoulli[k / 2 - 1] * factor;
        factor *= (s + k - 1) * (s + k) * (1. / ((k + 1) * (k + 2))) * inverse_square;
    }
    return sum;
}

INLINE f64 digamma(f64 x) {
    if (x == 0) return -1 / x;
    f64 sum = 0;
    if (x < 0) {
        const f64 offset = x - round(x);
        sum = offset == 0 ? not_a_number<f64>() : -PI / tan(PI * offset);
        x = 1 - x;
    }
    for (; x < 10; x++) sum -= 1 / x;
    return sum + (log(x) - 0.5 / x - corrections(1, x));
}

template <class T> __device__ __noinline__ f64 zeta_of_positive(T s, f64 q) {
    f64 sum = 0;
    for (; q < s + 9.0; q++) {
        const f64 term = s == 2 ? 1 / (q * q) : pow(q, -(f64)s);
        sum += term;
        if (term * (q / (s - 1.0)) <= NEGLIGIBLE * sum || isinf(sum)) return sum;
    }
    const f64 power = pow(q, 1.0 - s);
    return power == 0 ? sum : sum + power * (1 / (s - 1.0) + 0.5 / q + corrections(s, q));
}

template <class T> __device__ __noinline__ f64 zeta(T s, f64 q) {
    if (s == 1) return infinite<f64>();
    if (!(s > 1) || q != q) return not_a_number<f64>();
    if (q > 0) return zeta_of_positive(s, q);
    if (q == floor(q)) return infinite<f64>();
    if (s != floor(s)) return not_a_number<f64>();
    const f64 sign = is_odd(s) ? -1 : 1;
    const f64 both_ways = zeta_of_positive(s, q - floor(q)) + sign * zeta_of_positive(s, ceil(q) - q);
    return both_ways - sign * zeta_of_positive(s, 1 - q);
}

template <class T> __device__ __noinline__ T polygamma(T x, T order) {
    if (order == 0) return digamma(x);
    const f64 size = tgamma(order + 1.0) * zeta(order + 1, x);
    return is_odd(order) ? size : -size;
}

INLINE f64 deviance(f64 a, f64 x) {
    const f64 ratio = (0.5 * x - 0.5 * a) / (0.5 * x + 0.5 * a);
    if (fabs(ratio) > 0.3) return x - a - a * log(x / a);
    f64 series = 0;
#pragma unroll
    for (int k = 16; k > 0; k--) series = (series + 1. / (2 * k + 1)) * ratio * ratio;
    return ratio * (x - a - a * (2 * series));
}

template <class T> __device__ __noinline__ f64 poisson(f64 a, T given) {
    const f64 x = given;
    if (a == 0 || isinf(x)) return exp(-x);
    if (a < 10) return exp(a * log(x) - x - lgamma(a + 1));
    return exp(-deviance(a, x) - a * corrections(0, a)) / (ROOT_TAU * sqrt(a));
}

template <class T> INLINE T gamma_density(T a, T x) {
    if (a < 0 || x < 0) return not_a_number<T>();
    return a >= 1 ? poisson(a - 1.0, x) : x == 0 ? a * infinite<f64>() : poisson(a, x) * a / x;
}

INLINE f64 lower_series(f64 a, f64 x) {
    f64 sum = 1, term = 1;
    for (f64 k = 1; term > NEGLIGIBLE * sum; k++) sum += term *= x / (a + k);
    return sum;
}

INLINE f64 upper_series(f64 a, f64 x) {
    f64 sum = 0, term = 1;
    for (int k = 1; k <= 20; k++) sum += (term *= -x / k) / (a + k);
    const f64 rounded = 1 + a, slope = PI * PI / 6 * a - 0.5772156649015329;
    const f64 log_first = a * log(x) - (lgamma(rounded) + (a - (rounded - 1)) * slope);
    return -expm1(log_first) - exp(log_first) * a * sum;
}

INLINE f64 upper_fraction(f64 a, f64 x) {
    f64 denominator = x - a + 1, ratio = 1 / denominator, sum = ratio, term = ratio;
    for (f64 k = 1; fabs(term) > NEGLIGIBLE * sum; k++) {
        const f64 carried = k * (a - k) * ratio;
        ratio = 1 / ((denominator += 2) + carried);
        sum += term *= -carried * ratio;
    }
    return a * sum;
}

INLINE f64 horner(f64, f64 last) { return last; }
template <class... Rest> INLINE f64 horner(f64 x, f64 first, f64 second, Rest... rest) {
    return first + x * horner(x, second, rest...);
}

INLINE f64 uniform_tail(f64 a, f64 x) {
    const f64 exponent = deviance(a, x);
    if (exponent > 750) return 0;
    const f64 sign = x >= a ? 1 : -1, eta = sign * sqrt(2 * exponent / a);
    const f64 series = horner(
        1 / a,
        horner(eta, -1. / 3, 1. / 12, -2. / 135, 1. / 864, 1. / 2835, -139. / 777600, 1. / 25515, -571. / 261273600,
               -281. / 151559100),
        horner(eta, -1. / 540, -1. / 288, 1. / 378, -77. / 77760, 1. / 4860), horner(eta, 25. / 6048, -139. / 51840));
    return 0.5 * erfc(sqrt(exponent)) + sign * exp(-exponent) * series / (ROOT_TAU * sqrt(a));
}

template <class T> __device__ __noinline__ T incomplete_gamma(T a, T x, bool is_upper) {
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a)))) return not_a_number<T>();
    if (a == 0 || isinf(x)) return !is_upper;
    if (x == 0 || isinf(a)) return is_upper;
    if (is_upper && a < 1 && x < 1.1) return upper_series(a, x);
    const bool gives_upper = x >= a && x >= 1.1;
    const f64 tail =
        a > 1e5 ? uniform_tail(a, x) : (gives_upper ? upper_fraction(a, x) : lower_series(a, x)) * poisson(a, x);
    return gives_upper == is_upper ? tail : 1 - tail;
}

template <class Next> INLINE f64 recur(f64 degree, f64 first, Next next) {
    if (degree <= 0) return degree == 0;
    f64 previous = 1, current = degree <= 16777216 ? first : not_a_number<f64>();
    for (f64 k = 1; k < degree && current == current; k++) {
        const f64 following = next(k, current, previous);
        previous = current;
        current = following;
    }
    return current;
}

template <class T> __device__ __noinline__ T chebyshev(f64 x, f64 degree, T kind) {
    if (degree > 32 && fabs(x) < 1) {
        const f64 angle = acos(fabs(x));
        const f64 value = kind == 1                 ? cos(degree * angle)
                          : kind == 2               ? sin((degree + 1) * angle) / sin(angle)
                          : (kind == 3) == (x >= 0) ? cos((degree + 0.5) * angle) / cos(0.5 * angle)
                                                    : sin((degree + 0.5) * angle) / sin(0.5 * angle);
        return x < 0 && is_odd(degree) ? -value : value;
    }
    const f64 first = kind == 1 ? x : kind == 2 ? 2 * x : kind == 3 ? 2 * x - 1 : 2 * x + 1;
    return recur(degree, first, [=](f64, f64 current, f64 previous) { return 2 * x * current - previous; });
}

template <class T> INLINE T gegenbauer(f64 x, f64 degree, T alpha) {
    return recur(degree, 2 * alpha * x, [=](f64 k, f64 current, f64 previous) {
        return (2 * (k + alpha) * x * current - (k + 2 * alpha - 1) * previous) / (k + 1);
    });
}

template <class T> INLINE T hermite(f64 x, f64 degree, T scale) {
    return recur(degree, scale * x, [=](f64 k, f64 current, f64 previous) {
        return scale * (x * current - k * previous);
    });
}

template <class T> INLINE T laguerre(f64 x, f64 degree, T alpha) {
    return recur(degree, 1 + alpha - x, [=](f64 k, f64 current, f64 previous) {
        return ((2 * k + 1 + alpha - x) * current - (k + alpha) * previous) / (k + 1);
    });
}

}  // namespace special
