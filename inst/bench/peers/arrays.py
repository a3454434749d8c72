"""CuPy and PyTorch on the workloads of gpu_benchmark(), timed by the same rule. Writes CSV."""

from collections.abc import Callable
from typing import Any

import cupy as cp
import numpy as np
import torch
from timing import report, start_table

Array = Any
RNG = np.random.default_rng(1)

# For each peer: upload, download and variance.
PEERS: dict[str, tuple[Callable[[Array], Array], ...]] = {
    "cupy": (cp.asarray, cp.asnumpy, lambda x: x.var(ddof=1)),
    "torch": (lambda x: torch.from_numpy(x).cuda(), lambda x: x.cpu(), torch.var),
}


def pooled(x: Array, y: Array, var: Callable[[Array], Array]) -> float:
    return float(((len(x) - 1) * var(x) + (len(y) - 1) * var(y)) / (len(x) + len(y) - 2))


def reductions(count: int) -> None:
    x, y = RNG.random(count) * np.pi, RNG.random(count) * np.pi
    for peer, (up, _, var) in PEERS.items():
        dx, dy = up(x), up(y)
        report("sum", f"{count:,}", peer, "host", lambda: float(up(x).sum()))
        report("sum", f"{count:,}", peer, "resident", lambda: float(dx.sum()))
        report("pvar", f"2 x {count:,}", peer, "host", lambda: pooled(up(x), up(y), var))
        report("pvar", f"2 x {count:,}", peer, "resident", lambda: pooled(dx, dy, var))


def product() -> None:
    a, b = (RNG.uniform(-np.pi / 2, np.pi / 2, shape) for shape in ((6400, 4800), (4800, 3200)))
    size = "6,400 x 4,800 x 3,200"
    for peer, (up, down, _) in PEERS.items():
        da, db = up(a), up(b)
        report("gemm", size, peer, "host", lambda: down(up(a) @ up(b)))
        report("gemm", size, peer, "resident", lambda: da @ db)


def newton(x: Array, y: Array) -> Array:
    beta = cp.zeros(x.shape[1])
    for _ in range(25):
        p = 1 / (1 + cp.exp(-(x @ beta)))
        step = cp.linalg.solve(x.T @ (x * (p * (1 - p))[:, None]), x.T @ (y - p))
        beta += step
        if float(abs(step).max()) < 1e-8:
            return beta.get()
    raise RuntimeError("no convergence")


def logistic(rows: int, columns: int) -> None:
    dx = cp.random.default_rng(1).standard_normal((rows, columns + 1))
    dx[:, 0] = 1
    x = dx.get()
    y = (RNG.random(rows) < 1 / (1 + np.exp(-(3 * x[:, 1] - 2 * x[:, 2] + 1)))).astype(float)
    dy = cp.asarray(y)
    size = f"{rows:,} x {columns}"
    report("logit", size, "cupy", "host", lambda: newton(cp.asarray(x), cp.asarray(y)))
    report("logit", size, "cupy", "resident", lambda: newton(dx, dy))


if __name__ == "__main__":
    start_table()
    reductions(10**6)
    reductions(10**8)
    product()
    logistic(250_000, 20)
    logistic(5_000_000, 100)
