"""CuPy, and so cuSPARSE, on the work of sparse.R. Writes CSV."""

import time

import cupy as cp
import cupyx.scipy.sparse as sparse
from cupyx.scipy.sparse.linalg import cg
from timing import TABLE, report, start_table


def from_rows(lengths: cp.ndarray, indices: cp.ndarray, values: cp.ndarray, columns: int) -> sparse.csr_matrix:
    starts = cp.concatenate((cp.zeros(1, cp.int64), cp.cumsum(lengths)))
    parts = (values, indices.astype(cp.int32), starts.astype(cp.int32))
    return sparse.csr_matrix(parts, shape=(len(lengths), columns))


def laplacian(side: int) -> sparse.csr_matrix:
    node = cp.arange(side**2)
    has = cp.stack((node >= side, node % side > 0, node >= 0, node % side < side - 1, node < side**2 - side), 1)
    indices = node[:, None] + cp.array([-side, -1, 0, 1, side])
    return from_rows(has.sum(1), indices[has], cp.tile(cp.array([-1.0, -1, 4, -1, -1]), (side**2, 1))[has], side**2)


def scattered(lengths: cp.ndarray, columns: int) -> sparse.csr_matrix:
    ends = cp.cumsum(lengths)
    entries = cp.arange(int(ends[-1]))
    row = cp.searchsorted(ends, entries, side="right")
    width = (columns // lengths)[row]
    indices = (entries - (ends - lengths)[row]) * width + (cp.random.random(len(row)) * width).astype(cp.int64)
    return from_rows(lengths, indices, cp.random.standard_normal(len(row)), columns)


def power_law(order: int) -> sparse.csr_matrix:
    ranks = cp.arange(1, order + 1) * 7919 % order + 0.5
    return scattered((16.94 * (ranks / order) ** (-1 / 1.5)).astype(cp.int64), order)


def products(work: str, a: sparse.csr_matrix) -> None:
    size = "{:,} x {:,}".format(*a.shape)
    vector = cp.random.standard_normal(a.shape[1])
    report(work, f"{size} x 1", "cupy", "resident", lambda: a @ vector)
    # Column after column, as R has them, and row after row, as NumPy has.
    for layout in "FC":
        b = cp.asarray(cp.random.standard_normal((a.shape[1], 64)), order=layout)
        report(work, f"{size} x 64", f"cupy {layout}", "resident", lambda: a @ b)


def conjugate_gradients(a: sparse.csr_matrix, steps: int = 500) -> None:
    b = cp.sin(cp.arange(1.0, a.shape[0] + 1) ** 2)
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        _, taken = cg(a, b, maxiter=steps)
        cp.cuda.runtime.deviceSynchronize()
        seconds.append((time.perf_counter() - start) / taken)
    TABLE.writerow(["cg", f"{a.shape[0]:,} x {a.shape[0]:,}", "cupy", "resident", f"{min(seconds) * 1e3:.4g}"])


if __name__ == "__main__":
    start_table()
    grid = laplacian(3000)
    products("laplacian", grid)
    products("power law", power_law(10**6))
    design = scattered(cp.full(2 * 10**6, 20), 2000)
    products("design", design)
    products("transposed design", design.T.tocsr())
    conjugate_gradients(grid)
