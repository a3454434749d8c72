"""Writes exact values of the functions that the CPU has vector loops for, by mpmath.

usage: python3 tools/exact-maths.py [COUNT] > tests/testthat/exact-maths.csv

Each function gets COUNT random arguments in each of its ranges. `value` is the nearest double,
`rest` is what that lacks in units of its last place, and `bound` is the error that docs/accuracy.md
allows in those units.
"""

import math
import random
import sys
from collections.abc import Callable

import mpmath as mp

mp.mp.prec = 200
Draw = Callable[[], float]


def evenly(low: float, high: float) -> Draw:
    return lambda: random.uniform(low, high)


def sizes(low: int, high: int, centre: float = 0, signs: tuple[int, ...] = (1,)) -> Draw:
    """At distances from 2^low to 2^high, with as many in each power of two."""
    return lambda: centre + random.choice(signs) * math.ldexp(random.uniform(1, 2), random.randrange(low, high))


def near_quarter_turns() -> float:
    return float(round(sizes(0, 32)()) * mp.pi / 2)


def log_pnorm(x: mp.mpf) -> mp.mpf:
    return mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(mp.ncdf(x))


def qnorm(p: mp.mpf) -> mp.mpf:
    log_tail = mp.log(min(p, 1 - p))
    return mp.sign(0.5 - p) * mp.findroot(lambda z: log_pnorm(z) - log_tail, -mp.sqrt(-2 * log_tail))


BOTH = (-1, 1)
SMALL = [sizes(-1074, -30, 0, BOTH), sizes(-30, 0, 0, BOTH)]
EXPONENTS = [evenly(-2, 2), evenly(-40, 40), evenly(-709.7, 709.7), evenly(700, 709.78), *SMALL]
POSITIVE = [sizes(-1074, -1020), sizes(-1020, 1024), evenly(0.3, 3), sizes(-52, -1, 1, BOTH)]
ANGLES = [evenly(-7, 7), sizes(0, 30, 0, BOTH), near_quarter_turns, *SMALL]
SINES = [evenly(-1, 1), sizes(-53, -1, 1, (-1,)), sizes(-53, -1, -1), *SMALL]
REALS = [evenly(-3, 3), sizes(0, 60, 0, BOTH), sizes(60, 1024, 0, BOTH), *SMALL]
SHAPES = [evenly(0, 3), evenly(0, 20), sizes(-1000, 1000), *(sizes(-50, -2, at, BOTH) for at in (1, 1.4616321449683623, 2))]
CHANCES = [evenly(0, 1), sizes(-1020, -12), sizes(-12, -1), sizes(-53, -2, 1, (-1,)), sizes(-52, -2, 0.5, BOTH)]
SCORES = [evenly(-4, 4), evenly(-38.4, 38.4), SMALL[1]]
LOGITS = [evenly(-4, 4), evenly(-40, 40), evenly(-708, 708)]

# By the names of src/array/ops/: the bound, the function and the ranges.
FUNCTIONS = {
    "exp": (1, mp.exp, [*EXPONENTS, evenly(-745, -700)]),
    "expm1": (1.5, mp.expm1, EXPONENTS),
    "log": (1, mp.log, POSITIVE),
    "log2": (1, lambda x: mp.log(x, 2), POSITIVE),
    "log10": (1, mp.log10, POSITIVE),
    "log1p": (1, mp.log1p, [*SINES, sizes(0, 60), sizes(60, 1024)]),
    "sqrt": (0.5, mp.sqrt, POSITIVE[:3]),
    "sin": (1, mp.sin, ANGLES),
    "cos": (1, mp.cos, ANGLES),
    "tan": (3, mp.tan, ANGLES),
    "asin": (3, mp.asin, SINES),
    "acos": (3, mp.acos, SINES),
    "atan": (1.5, mp.atan, REALS),
    "sinh": (3, mp.sinh, EXPONENTS),
    "cosh": (1.5, mp.cosh, EXPONENTS),
    "tanh": (3, mp.tanh, EXPONENTS),
    "asinh": (3, mp.asinh, REALS),
    "acosh": (3, mp.acosh, [evenly(1, 3), sizes(-52, 0, 1), sizes(0, 1024)]),
    "atanh": (3, mp.atanh, SINES),
    "lgamma": (6, mp.loggamma, SHAPES),
    "digamma": (6, mp.digamma, SHAPES),
    "pnorm": (4, mp.ncdf, SCORES),
    "log_pnorm": (4, log_pnorm, [*SCORES, sizes(0, 60, 0, (-1,))]),
    "dnorm": (3, mp.npdf, SCORES),
    "log_dnorm": (3, lambda x: -x * x / 2 - mp.log(2 * mp.pi) / 2, SCORES),
    "qnorm": (6, qnorm, [*CHANCES, sizes(-1074, -1020)]),
    "plogis": (3, lambda x: 1 / (1 + mp.exp(-x)), LOGITS),
    "log_plogis": (3, lambda x: -mp.log1p(mp.exp(-x)), LOGITS),
    "dlogis": (4, lambda x: 1 / (2 + 2 * mp.cosh(x)), LOGITS),
    "qlogis": (3, lambda p: mp.log(p / (1 - p)), CHANCES),
}


def report(name: str, bound: float, a: float, b: float, exact: mp.mpf) -> None:
    value = float(exact)
    rest = float((exact - value) / math.ulp(value))
    print(name, bound, a.hex(), b.hex() if b else 0, value.hex(), f"{rest:.2f}", sep=",")


if __name__ == "__main__":
    random.seed(1)
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 16
    print("name,bound,a,b,value,rest")
    for name, (bound, function, ranges) in FUNCTIONS.items():
        for x in [draw() for draw in ranges for _ in range(count)]:
            report(name, bound, x, 0, function(mp.mpf(x)))
    for x in [draw() for draw in POSITIVE for _ in range(count)]:
        for logarithm in (random.uniform(-3, 3), random.uniform(-745, 709.7)):
            y = logarithm / math.log(x)
            report("^", 1, x, y, mp.power(x, y))
    for y, x in [(draw(), draw()) for draw in REALS for _ in range(count)]:
        report("atan2", 3, y, x, mp.atan2(y, x))
