"""The peers on the work of algorithms.R. Writes CSV."""

import numpy as np
import torch
from libraries import LIBRARIES, Array, Function, Library, free_memory
from timing import report, start_table

RANDOM = np.random.default_rng(1)
POOL = RANDOM.standard_normal(10**8)
GROUPS = RANDOM.integers(10**6, size=POOL.size, dtype=np.int32)


def time_one(library: Library, work: str, sides: tuple[int, ...], function: Function, *arrays: Array) -> None:
    compiled = library.compile(function)

    def call() -> Array:
        result = compiled(*arrays)
        return result[0] if isinstance(result, tuple) else result

    report(work, " x ".join(f"{side:,}" for side in sides), library.name, "resident", call)


def sum_by_group(library: Library, count: int) -> Function:
    if library.name == "torch":
        return lambda x, g: x.new_zeros(count).index_add_(0, g, x)
    if library.name == "cupy":
        return lambda x, g: library.xp.bincount(g, x)
    return lambda x, g: library.xp.bincount(g, x, length=count)


def vectors(library: Library) -> None:
    xp, x = library.xp, library.upload(POOL)
    order = (lambda x: torch.argsort(x, stable=True)) if library.name == "torch" else xp.argsort
    for work, function in {"sort": xp.sort, "order": order, "median": xp.median}.items():
        time_one(library, work, POOL.shape, function, x)
    for count in (100, 10**6):
        groups = library.upload(GROUPS % count)
        time_one(library, "rowsum", (POOL.size, count), sum_by_group(library, count), x, groups)
    time_one(library, "fft", (2**24,), xp.fft.fft, x[: 2**24])


def matrices(library: Library) -> None:
    linalg = library.xp.linalg
    tall = library.upload(POOL.reshape(10**6, 100))
    square = library.upload(POOL[: 4000**2].reshape(4000, 4000))
    time_one(library, "qr", (10**6, 100), linalg.qr, tall)
    for x in (tall, square):
        time_one(library, "svd", tuple(x.shape), lambda x: linalg.svd(x, full_matrices=False), x)
    time_one(library, "eigen", (4000, 4000), linalg.eigh, square + square.T)


if __name__ == "__main__":
    start_table()
    # PyTorch's compiler calls the same kernels for all of these.
    for peer in (library for library in LIBRARIES if library.name != "torch.compile"):
        vectors(peer)
        matrices(peer)
        free_memory()
