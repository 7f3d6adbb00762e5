// The functions of CUDA's maths library that the host's lacks, worked out in long double.
#include <cmath>

#include "common.h"

namespace maths {
namespace {

using Wide = long double;
constexpr Wide pi = 3.14159265358979323846264338327950288L;

Wide rsqrt(Wide x) { return 1 / sqrtl(x); }
Wide rcbrt(Wide x) { return 1 / cbrtl(x); }
Wide normcdf(Wide x) { return erfcl(-x / sqrtl(2)) / 2; }

Wide sinpi(Wide x) {
    Wide reduced = remainderl(x, 2);
    if (fabsl(reduced) > 0.5L) reduced = copysignl(1, reduced) - reduced;
    return reduced == 0 ? copysignl(0, x) : sinl(pi * reduced);
}

Wide cospi(Wide x) { return sinl(pi * (0.5L - fabsl(remainderl(x, 2)))); }

Wide erfcx(Wide x) {
    if (x < 100) return expl(x * x) * erfcl(x);
    Wide sum = 1, term = 1;
    for (int n = 1; n < 8; n++) sum += term *= (1 - 2 * n) / (2 * x * x);
    return sum / (x * sqrtl(pi));
}

Wide erf_slope(Wide x) { return 2 / sqrtl(pi) * expl(-x * x); }

// Newton's method on erf, for |y| <= 1/2.
Wide central_erfinv(Wide y) {
    Wide x = y * sqrtl(pi) / 2;
    for (int step = 0; step < 5 && y != 0; step++) x -= (erfl(x) - y) / erf_slope(x);
    return x;
}

// Newton's method on the logarithm of erfc, which is concave.
Wide erfcinv(Wide y) {
    if (y > 1.5L) return -erfcinv(2 - y);
    if (y >= 0.5L) return central_erfinv(1 - y);
    if (y == 0) return INFINITY;
    Wide x = sqrtl(-logl(y));
    for (int step = 0; step < 7; step++) {
        Wide tail = erfcl(x);
        x += logl(tail / y) * tail / erf_slope(x);
    }
    return x;
}

Wide erfinv(Wide y) { return fabsl(y) <= 0.5L ? central_erfinv(y) : copysignl(erfcinv(1 - fabsl(y)), y); }
Wide normcdfinv(Wide p) { return -sqrtl(2) * erfcinv(2 * p); }

}  // namespace

#define BOTH_PRECISIONS(name)                                     \
    EXPORT double __stand_in_##name(double x) { return name(x); } \
    EXPORT float __stand_in_##name##f(float x) { return name(x); }
BOTH_PRECISIONS(cospi)
BOTH_PRECISIONS(erfcinv)
BOTH_PRECISIONS(erfcx)
BOTH_PRECISIONS(erfinv)
BOTH_PRECISIONS(normcdf)
BOTH_PRECISIONS(normcdfinv)
BOTH_PRECISIONS(rcbrt)
BOTH_PRECISIONS(rsqrt)
BOTH_PRECISIONS(sinpi)

}  // namespace maths
