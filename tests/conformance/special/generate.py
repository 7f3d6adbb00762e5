"""Writes `values.json`: the special functions and their slopes, from mpmath."""

import json
import math
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import NormalDist
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]
import numpy

Function = Callable[..., Any]

SMALL = [1e-300, 1e-30, 1e-9, 1e-3]
# Both sides of each place where a method changes.
MIDDLE = [0.1, 0.24, 0.47, 0.49, 0.99, 1.01, 1.5, 2.1, 3.9, 4.1, 6.5, 9.49, 9.51, 10.1, 19.9, 20.1, 21.1, 25.9, 26.1]
LARGE = [37.3, 99.7, 705.1, 12345.6, 1e9, 1e30, 1e300]
POSITIVE = SMALL + MIDDLE + LARGE
REAL = POSITIVE + [-x for x in POSITIVE]
BESIDE_POLES = POSITIVE + [-1e-30, -1e-3, -0.5, -0.99, -2.1, -6.5, -19.9, -705.1]
BELOW_ONE = SMALL + [2e-8, 0.1, 0.24, 0.26, 0.4999, 0.51, 0.74, 0.76, 0.9, 0.999, 1 - 1e-7, 1 - 2**-53]


def within(limit: float) -> list[float]:
    return [x for x in REAL if abs(x) <= limit]


def erfc(x: Any) -> Any:
    return mp.erfc(x) if x < 100 else erfcx(x) * mp.exp(-x * x)


def erfcx(x: Any) -> Any:
    return mp.exp(x * x) * mp.erfc(x) if x < 100 else mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)


def log_ndtr(x: Any) -> Any:
    return mp.log(erfc(-x / mp.sqrt(2)) / 2) if x < 0 else mp.log1p(-erfc(x / mp.sqrt(2)) / 2)


def ndtri(p: Any) -> Any:
    return mp.findroot(lambda x: log_ndtr(x) - mp.log(p), NormalDist().inv_cdf(float(p)), solver="newton")


def zeta(s: Any, q: Any) -> Any:
    # mpmath bounds the absolute error.
    with mp.extradps(int(max(s * mp.log10(q), 0))):
        return mp.zeta(s, q)


def gamma_tail(a: Any, x: Any, upper: bool) -> Any:
    with mp.extradps(350 if x > a else 30):
        lower = mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1)) * mp.hyp1f1(1, a + 1, x, maxterms=10**7)
        return 1 - lower if upper else lower


def recurrence(first: Function, step: Function) -> Function:
    def polynomial(x: Any, degree: Any) -> Any:
        previous, current = mp.mpf(1), first(x)
        for k in range(1, int(degree) + 1):
            previous, current = current, step(x, k, current, previous)
        return previous

    return polynomial


def chebyshev(factor: int, addend: int) -> Function:
    return recurrence(lambda x: factor * x + addend, lambda x, _, current, previous: 2 * x * current - previous)


OF_ONE: dict[str, tuple[Function, list[float]]] = {
    "erfc": (erfc, within(100)),
    "erfcx": (erfcx, within(26.1) + LARGE),
    "erfinv": (mp.erfinv, BELOW_ONE + [-0.3, -0.999]),
    "ndtr": (mp.ncdf, within(100)),
    "log_ndtr": (log_ndtr, within(1e30)),
    "ndtri": (ndtri, BELOW_ONE),
    "logit": (lambda x: mp.log(x / (1 - x)), BELOW_ONE),
    "lgamma": (lambda x: mp.loggamma(x).real, BESIDE_POLES),
    "digamma": (mp.digamma, BESIDE_POLES),
    "bessel_j0": (lambda x: mp.besselj(0, x), within(1e9)),
    "bessel_j1": (lambda x: mp.besselj(1, x), within(1e9)),
    "bessel_y0": (lambda x: mp.bessely(0, x), POSITIVE[:-2]),
    "bessel_y1": (lambda x: mp.bessely(1, x), POSITIVE[:-2]),
    "spherical_bessel_j0": (mp.sinc, within(1e9)),
    "i0": (lambda x: mp.besseli(0, x), within(1e3) + [713.0]),
    "i1": (lambda x: mp.besseli(1, x), within(1e3) + [713.0]),
    "i0e": (lambda x: mp.besseli(0, x) * mp.exp(-abs(x)), REAL),
    "i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), REAL),
    "modified_bessel_k0": (lambda x: mp.besselk(0, x), POSITIVE),
    "modified_bessel_k1": (lambda x: mp.besselk(1, x), POSITIVE),
    "scaled_modified_bessel_k0": (lambda x: mp.besselk(0, x) * mp.exp(x), POSITIVE),
    "scaled_modified_bessel_k1": (lambda x: mp.besselk(1, x) * mp.exp(x), POSITIVE),
    "airy_ai": (mp.airyai, within(2e4) + [k + 0.45 for k in range(-9, 9)]),
}

SHAPES = [(a, x) for a, x in product([1e-20, 1e-3, 0.5, 1, 2.5, 9.9, 10.1, 150], [1e-30, 0.3, 1.05, 1.15, 9, 30, 600])]
SHAPES += [(a, a + spread * a**0.5) for a, spread in product([2e3, 9.9e4, 1.1e5, 1e6], [-30, -3, 0, 0.1, 3, 30])]
DEGREES = list(product([-3.3, -1, -0.9999, -0.3, 0.2, 0.99, 1], [0, 1, 7, 32, 33, 100]))
# The last entry is the position of the argument that has a slope.
OF_TWO: dict[str, tuple[Function, list[Any], int]] = {
    "polygamma": (
        lambda x, n: mp.psi(int(n), x),
        list(product([-705.1, -6.5, -0.99, -1e-3, 1e-9, 0.47, 3.9, 10.1, 26.1, 1e9], [1, 2, 5, 40])),
        0,
    ),
    "zeta": (zeta, list(product([1.0001, 1.5, 2, 7.7, 60], [1e-9, 0.49, 1, 9.51, 99.7, 1e9])), 1),
    "igamma": (lambda a, x: gamma_tail(a, x, False), SHAPES, 1),
    "igammac": (lambda a, x: gamma_tail(a, x, True), SHAPES, 1),
    "chebyshev_polynomial_t": (chebyshev(1, 0), DEGREES, 0),
    "chebyshev_polynomial_u": (chebyshev(2, 0), DEGREES, 0),
    "chebyshev_polynomial_v": (chebyshev(2, -1), DEGREES, 0),
    "chebyshev_polynomial_w": (chebyshev(2, 1), DEGREES, 0),
    "hermite_polynomial_h": (lambda x, n: mp.hermite(n, x), DEGREES, 0),
    "hermite_polynomial_he": (lambda x, n: mp.hermite(n, x / mp.sqrt(2)) / mp.sqrt(2) ** n, DEGREES, 0),
    "laguerre_polynomial_l": (
        recurrence(lambda x: 1 - x, lambda x, k, now, last: ((2 * k + 1 - x) * now - k * last) / (k + 1)),
        DEGREES,
        0,
    ),
    "legendre_polynomial_p": (lambda x, n: mp.legendre(n, x), DEGREES, 0),
}


def row(function: Function, point: list[float], moving: int) -> list[float | None]:
    """The arguments, the value and its first two derivatives. The third, to two digits, says how touchy those are."""
    arguments = [mp.mpf(value) for value in point]
    x = arguments[moving]
    step = abs(x) * mp.mpf(2) ** -64
    # Where the function is flat, the differences need more digits.
    for digits in (80, 200, 1100):
        with mp.workdps(digits):
            near = (function(*arguments[:moving], x + k * step, *arguments[moving + 1 :]) for k in range(-2, 3))
            a, b, c, d, e = near
            found = [c, (d - b) / (2 * step), (d - 2 * c + b) / step**2, (e - 2 * d + 2 * b - a) / (2 * step**3)]
            noise = abs(c) * mp.mpf(10) ** -digits / step**3
            if noise <= 1e-4 * max(abs(found[3]), mp.mpf(10) ** -320):
                break
    numbers = [float(value) for value in found]
    numbers[3] = float(f"{numbers[3]:.1e}")
    return [value if math.isfinite(value) else None for value in point + numbers]


def rounded(point: Any) -> list[float]:
    """To f32 where that is close, so that the row serves both precisions."""
    with numpy.errstate(over="ignore"):
        pairs = [(float(value), float(numpy.float32(value))) for value in point]
    return [single if abs(single - value) < 1e-7 * abs(value) and single != 1 else value for value, single in pairs]


def main() -> None:
    tables = {name: (function, [[x] for x in points], 0) for name, (function, points) in OF_ONE.items()} | OF_TWO
    lines = []
    for name, (function, points, moving) in tables.items():
        rows = [row(function, rounded(point), moving) for point in points]
        lines.append(f'"{name}":{json.dumps({"moving": moving, "rows": rows}, separators=(",", ":"))}')
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
