"""CuPy and PyTorch on the resident work of operations.R. Writes CSV."""

from types import ModuleType
from typing import Any

import cupy as cp
import torch
from timing import report, start_table

Array = Any
PEERS: dict[str, ModuleType] = {"cupy": cp, "torch": torch}


def uniform(peer: str, *shape: int) -> Array:
    values = cp.random.default_rng().random(shape)
    return values if peer == "cupy" else torch.as_tensor(values, device="cuda")


def fused(peer: str, xp: ModuleType, count: int) -> None:
    x, y = uniform(peer, count), uniform(peer, count)
    report("fused", f"{count:,}", peer, "resident", lambda: float((xp.exp(-((x - y) ** 2) / 2) * y + 1).sum()))


def streams(peer: str, rows: int, columns: int) -> None:
    # The peers store by rows, so their transpose has the layout of R's matrix.
    x, y = uniform(peer, columns, rows), uniform(peer, columns, rows)
    calls = {
        "x + y": lambda: x + y,
        "t": lambda: cp.ascontiguousarray(x.T) if peer == "cupy" else x.T.contiguous(),
        "rowSums": lambda: x.sum(0),
        "colSums": lambda: x.sum(1),
        "cumsum": lambda: x.reshape(-1).cumsum(0),
    }
    for work, call in calls.items():
        report(work, f"{rows:,} x {columns:,}", peer, "resident", call)


def linear_algebra(peer: str, xp: ModuleType, order: int) -> None:
    x, b = uniform(peer, order, order) - 0.5, uniform(peer, order)
    definite = x @ x.T
    calls = {
        "crossprod": lambda: x @ x.T,
        "chol": lambda: xp.linalg.cholesky(definite),
        "solve": lambda: xp.linalg.solve(x, b),
        "inverse": lambda: xp.linalg.inv(x),
    }
    for work, call in calls.items():
        report(work, f"{order:,} x {order:,}", peer, "resident", call)
    data = uniform(peer, 2000, 100_000)
    report("cor", "100,000 x 2,000", peer, "resident", lambda: xp.corrcoef(data))


if __name__ == "__main__":
    start_table()
    for name, module in PEERS.items():
        fused(name, module, 10**6)
        fused(name, module, 10**8)
        for sides in ((10**7, 10), (10, 10**7), (10**4, 10**4)):
            streams(name, *sides)
        linear_algebra(name, module, 8000)
        cp.get_default_memory_pool().free_all_blocks()
