"""The peers on the workloads of gpu_benchmark(), timed by the same rule. Writes CSV."""

from collections.abc import Callable

import cupy as cp
import numpy as np
from libraries import LIBRARIES, Array, Function, Library, free_memory
from timing import report, start_table

RNG = np.random.default_rng(1)


def both_ways(work: str, size: str, make: Callable[[Library], Function], *inputs: np.ndarray) -> None:
    """Times a function from the host's memory and back, and on resident arrays."""
    for library in LIBRARIES:
        call = make(library)

        def from_host() -> Array:
            result = call(*map(library.upload, inputs))
            return result if isinstance(result, float) else library.download(result)

        report(work, size, library.name, "host", from_host)
        resident = list(map(library.upload, inputs))
        report(work, size, library.name, "resident", lambda: call(*resident))
        resident.clear()
        free_memory()


def to_number(library: Library, function: Function) -> Function:
    compiled = library.compile(function)
    return lambda *arrays: float(compiled(*arrays))


def pooled_variance(library: Library) -> Function:
    var = library.xp.var if library.name.startswith("torch") else lambda x: x.var(ddof=1)
    return to_number(library, lambda x, y: ((len(x) - 1) * var(x) + (len(y) - 1) * var(y)) / (len(x) + len(y) - 2))


def newton(library: Library) -> Function:
    xp = library.xp

    def improve(x: Array, y: Array, beta: Array) -> tuple[Array, Array]:
        p = 1 / (1 + xp.exp(-(x @ beta)))
        step = xp.linalg.solve(x.T @ (x * (p * (1 - p))[:, None]), x.T @ (y - p))
        return beta + step, abs(step).max()

    compiled = library.compile(improve)

    def fit(x: Array, y: Array) -> Array:
        beta = library.upload(np.zeros(x.shape[1]))
        for _ in range(25):
            beta, change = compiled(x, y, beta)
            if float(change) < 1e-8:
                return beta
        raise RuntimeError("no convergence")

    return fit


def reductions(count: int) -> None:
    x, y = RNG.random(count) * np.pi, RNG.random(count) * np.pi
    both_ways("sum", f"{count:,}", lambda library: to_number(library, lambda x: x.sum()), x)
    both_ways("pvar", f"2 x {count:,}", pooled_variance, x, y)


def product() -> None:
    a, b = (RNG.uniform(-np.pi / 2, np.pi / 2, shape) for shape in ((6400, 4800), (4800, 3200)))
    both_ways("gemm", "6,400 x 4,800 x 3,200", lambda library: library.compile(lambda a, b: a @ b), a, b)


def logistic(rows: int, columns: int) -> None:
    x = cp.random.default_rng(1).standard_normal((rows, columns + 1)).get()
    x[:, 0] = 1
    y = (RNG.random(rows) < 1 / (1 + np.exp(-(3 * x[:, 1] - 2 * x[:, 2] + 1)))).astype(float)
    both_ways("logit", f"{rows:,} x {columns}", newton, x, y)


if __name__ == "__main__":
    start_table()
    reductions(10**6)
    reductions(10**8)
    product()
    logistic(250_000, 20)
    logistic(5_000_000, 100)
