"""Writes the constants and polynomials of the CPU's vector maths, from their definitions by mpmath.

usage: python3 tools/coefficients.py | clang-format --assume-filename=a.h \\
         > src/backend/cpu/simd/coefficients.h
"""

import itertools
from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 80
HALF = mp.mpf(1) / 2
Function = Callable[[mp.mpf], mp.mpf]


def write(name: str, meaning: str, values: list[mp.mpf]) -> None:
    numbers = ", ".join(repr(float(value)) for value in values)
    print(f"\n// {meaning}\nconstexpr double {name}[] = {{{numbers}}};")


def parts(name: str, meaning: str, value: mp.mpf, *bits: int) -> None:
    """A sum whose terms have these many bits. The product of a short term and a whole number is exact."""
    terms = []
    for count in bits:
        with mp.workprec(count):
            terms.append(+value)
        value -= terms[-1]
    write(name, f"{meaning}, in {' + '.join(map(str, bits))} bits.", terms)


def polynomial(name: str, meaning: str, function: Function, low: float, high: float, bits: int) -> None:
    """The shortest that interpolates at Chebyshev's points with a relative error under 2^-bits."""
    # Many of the quotients are 0 / 0 at an end or in the middle.
    ends = [mp.mpf(low) + 1e-12, mp.mpf(high) - 2e-12]
    grid = [ends[0] + (ends[1] - ends[0]) * mp.sin(mp.pi * (k + HALF) / 202) ** 2 for k in range(101)]
    exact = [function(x) for x in grid]
    for count in itertools.count(3):
        terms = mp.chebyfit(function, ends, count)
        if all(abs(mp.polyval(terms, x) / y - 1) < 2.0**-bits for x, y in zip(grid, exact)):
            write(name, f"{meaning}, from {low} to {high}, to {bits} bits.", terms[::-1])
            return


def of_root(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def normal_divisor(t: mp.mpf) -> mp.mpf:
    x = 4 * (1 + t) / (1 - t)
    return (mp.exp(-x * x / 2) / mp.ncdf(-x) - 2) / x


def normal_centre(w: mp.mpf) -> mp.mpf:
    excess = mp.sqrt(-mp.expm1(-w - 3))
    return 2 * mp.sqrt(2) * mp.erfinv(excess) / excess


def normal_tail(v: mp.mpf) -> mp.mpf:
    depth = mp.exp(v + 4.25)
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + depth, mp.sqrt(2 * depth)) / mp.sqrt(depth)


def stirling(r: mp.mpf) -> mp.mpf:
    return (mp.loggamma(1 / r) - (1 / r - HALF) * -mp.log(r) + 1 / r - mp.log(2 * mp.pi) / 2) / r


if __name__ == "__main__":
    root = mp.findroot(mp.digamma, 1.5)
    print("#pragma once\n\n// Written by tools/coefficients.py. A polynomial starts with its constant term.")
    print("namespace gpubase::cpu::maths {")
    parts("kLogOfTwo", "log(2)", mp.log(2), 42, 53)
    parts("kLog2OfE", "1 / log(2)", 1 / mp.log(2), 53, 53)
    parts("kLog10OfE", "1 / log(10)", 1 / mp.log(10), 53, 53)
    parts("kTwoThirds", "2 / 3", mp.mpf(2) / 3, 53, 53)
    parts("kQuarterTurn", "pi / 2", mp.pi / 2, 23, 23, 23, 53)
    parts("kEighthTurn", "pi / 4", mp.pi / 4, 50, 53)
    parts("kDigammaRoot", "The positive root of digamma(1 + t)", root - 1, 53, 53)
    for row in [
        ("kExp", "(exp(r) - 1 - r) / r^2", lambda r: (mp.expm1(r) - r) / r**2, -0.347, 0.347, 52),
        ("kAtanh", "2 (atanh(s) - s) / s^3 by s^2",
         of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), 0, 0.04, 51),
        ("kLateAtanh", "2 (atanh(s) - s - s^3 / 3) / s^5 by s^2",
         of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5), 0, 0.0295, 54),
        ("kSine", "(sin(r) - r) / r^3 by r^2", of_root(lambda r: (mp.sin(r) - r) / r**3), 0, 0.617, 54),
        ("kCosine", "(cos(r) - 1 + r^2 / 2) / r^4 by r^2",
         of_root(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4), 0, 0.617, 52),
        ("kAtan", "(atan(t) - t) / t^3 by t^2", of_root(lambda t: (mp.atan(t) - t) / t**3), 0, 0.25, 52),
        ("kNormalDivisor", "(exp(-x^2 / 2) / pnorm(-x) - 2) / x by (x - 4) / (x + 4)",
         normal_divisor, -1, 1, 54),
        ("kNormalCentre", "qnorm(p) / (p - 1 / 2) by -log(4 p (1 - p)) - 3", normal_centre, -3, 3, 54),
        ("kNormalTail", "-qnorm(exp(-d)) / sqrt(d) by log(d) - 4.25", normal_tail, -2.26, 2.38, 54),
        ("kLogGamma", "lgamma(2 + t) / t", lambda t: mp.loggamma(2 + t) / t, -0.5, 0.5, 55),
        ("kStirling", "x (lgamma(x) - (x - 1 / 2) log(x) + x - log(2 pi) / 2) by 1 / x^2",
         of_root(stirling), 0, 1 / 64, 46),
        ("kDigamma", "digamma(x) / (x - its root) by x - 3 / 2",
         lambda t: mp.digamma(t + 1.5) / (t + 1.5 - root), -0.5, 0.5, 54),
        ("kFarDigamma", "x^2 (log(x) - 1 / (2 x) - digamma(x)) by 1 / x^2",
         of_root(lambda r: (-mp.log(r) - r / 2 - mp.digamma(1 / r)) / r**2), 0, 1 / 64, 46),
    ]:
        polynomial(*row)
    print("\n}  // namespace gpubase::cpu::maths")
