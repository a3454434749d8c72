"""CuPy on the work of kernels.R. Writes CSV."""

import cupy as cp
from timing import report, start_table

ADD = """
extern "C" __global__ void add(const double* x, const double* y, double* sum) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  sum[i] = x[i] + y[i];
}
"""

if __name__ == "__main__":
    start_table()
    # Each of CuPy's two interfaces is the faster for something.
    for peer, source in {"cupy": cp.random.RandomState(1), "cupy Generator": cp.random.default_rng(1)}.items():
        uniform = source.random if hasattr(source, "random") else source.random_sample
        report("ball", "1,000,000 x 64", peer, "resident", lambda: float(((uniform((10**6, 64)) ** 2).sum(1) < 1).mean()))
        report("normals", "100,000,000", peer, "resident", lambda: source.standard_normal(10**8))
        report("uniforms", "100,000,000", peer, "resident", lambda: uniform(10**8))
    add = cp.RawKernel(ADD, "add")
    x, y, total = cp.ones(256), cp.ones(256), cp.zeros(256)
    report("call", "256", "cupy", "resident", lambda: add((1,), (256,), (x, y, total)))
