"""Writes the exact values that test-array-distributions.R compares with, to 40 digits by mpmath.

usage: python3 tools/exact-tails.py > tests/testthat/exact-tails.csv
"""

import itertools
import math
from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 40


def log_tail(log_density: Callable[[mp.mpf], mp.mpf], start: mp.mpf, direction: int) -> mp.mpf:
    """Of a log-concave density on the whole line, by quadrature over stretches that double."""
    points, step, top = [start], mp.mpf(2) ** -60, log_density(start)
    while log_density(points[-1]) > top - 120:
        top = max(top, log_density(points[-1]))
        if abs(log_density(start + direction * step) - log_density(start)) > 0.01 or step > 0.1:
            points.append(start + direction * step)
        step *= 2
    return top + mp.log(abs(mp.quad(lambda u: mp.exp(log_density(u) - top), points)))


def report(family: str, x: float, a: float, b: float, density: Callable[[mp.mpf], mp.mpf]) -> None:
    """`density` is the log density of log(x), or for the beta of logit(x)."""
    jacobian = mp.log(x) + (mp.log1p(-mp.mpf(x)) if family == "beta" else 0)
    start = 2 * mp.log(x) - jacobian
    tails = [log_tail(density, start, direction) for direction in (-1, 1)]
    larger = int(tails[1] > tails[0])
    tails[larger] = mp.log1p(-mp.exp(tails[1 - larger]))
    values = [density(start) - jacobian, *tails]
    print(family, x.hex(), repr(a), repr(b), *(f"{float(value):.17g}" for value in values), sep=",")


def gamma_rows(a: float) -> None:
    constant = mp.loggamma(a)
    near = [a + z * math.sqrt(a) for z in (-30, -4, -0.3, 1, 7, 33)]
    for x in [1e-30, 1.9, 600.0, *near]:
        if x > 0:
            report("gamma", x, a, 1, lambda u: a * u - mp.exp(u) - constant)


def beta_rows(a: float, b: float) -> None:
    constant = mp.log(mp.beta(a, b))
    near = [(a + z * math.sqrt(a * b / (a + b))) / (a + b) for z in (-25, -1.5, 0.2, 6, 31)]
    for x in [1e-20, 0.45, 1 - 1e-9, *near]:
        if 0 < x < 1:
            report("beta", x, a, b, lambda u: -a * mp.log1p(mp.exp(-u)) - b * mp.log1p(mp.exp(u)) - constant)


if __name__ == "__main__":
    print("family,x,a,b,density,lower,upper")
    shapes = [2.0**-20, 0.5, 2.5, 37.25, 390.0, 410.0, 2.0**30 + 0.5]
    for shape in shapes:
        gamma_rows(shape)
    for pair in itertools.combinations_with_replacement(shapes, 2):
        beta_rows(*pair)
