"""The peers on the resident work of operations.R. Writes CSV."""

import math

import numpy as np
from libraries import LIBRARIES, Array, Function, Library, free_memory
from timing import report, start_table

POOL = np.random.default_rng(1).random(2 * 10**8)


def uniform(library: Library, *shape: int, start: int = 0) -> Array:
    return library.upload(POOL[start : start + math.prod(shape)].reshape(shape))


def time_each(library: Library, size: str, functions: dict[str, Function], *arrays: Array) -> None:
    for work, function in functions.items():
        compiled = library.compile(function)
        report(work, size, library.name, "resident", lambda: compiled(*arrays))


def fused(library: Library, count: int) -> None:
    x, y = uniform(library, count), uniform(library, count, start=count)
    compiled = library.compile(lambda x, y: (library.xp.exp(-((x - y) ** 2) / 2) * y + 1).sum())
    report("fused", f"{count:,}", library.name, "resident", lambda: float(compiled(x, y)))


def streams(library: Library, rows: int, columns: int) -> None:
    # The peers store by rows, so their transpose has the layout of R's matrix.
    x, y = uniform(library, columns, rows), uniform(library, columns, rows, start=rows * columns)
    functions = {
        "x + y": lambda x, y: x + y,
        "t": lambda x, _: x.T.contiguous() if library.name.startswith("torch") else x.T.reshape(-1),
        "rowSums": lambda x, _: x.sum(0),
        "colSums": lambda x, _: x.sum(1),
        "cumsum": lambda x, _: x.reshape(-1).cumsum(0),
    }
    time_each(library, f"{rows:,} x {columns:,}", functions, x, y)


def linear_algebra(library: Library, order: int) -> None:
    x, linalg = uniform(library, order, order) - 0.5, library.xp.linalg
    functions = {
        "crossprod": lambda x, b, definite: x @ x.T,
        "chol": lambda x, b, definite: linalg.cholesky(definite),
        "solve": lambda x, b, definite: linalg.solve(x, b),
        "inverse": lambda x, b, definite: linalg.inv(x),
    }
    time_each(library, f"{order:,} x {order:,}", functions, x, uniform(library, order), x @ x.T)
    time_each(library, "100,000 x 2,000", {"cor": library.xp.corrcoef}, uniform(library, 2000, 100_000))


if __name__ == "__main__":
    start_table()
    for peer in LIBRARIES:
        fused(peer, 10**6)
        fused(peer, 10**8)
        for sides in ((10**7, 10), (10, 10**7), (10**4, 10**4)):
            streams(peer, *sides)
        linear_algebra(peer, 8000)
        free_memory()
