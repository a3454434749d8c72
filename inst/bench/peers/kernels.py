"""The peers on the work of kernels.R. Writes CSV."""

from collections.abc import Callable

import cupy as cp
import jax
import torch
from libraries import Function, by_torch
from timing import report, start_table

ADD = """
extern "C" __global__ void add(const double* x, const double* y, double* sum) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  sum[i] = x[i] + y[i];
}
"""


def draws(peer: str, uniform: Function, normal: Function, compile: Callable[[Function], Function]) -> None:
    ball = compile(lambda key: ((uniform(key, (10**6, 64)) ** 2).sum(1) < 1).sum() / 10**6)
    key = jax.random.key(1) if peer == "jax.jit" else None
    report("ball", "1,000,000 x 64", peer, "resident", lambda: float(ball(key)))
    for work, draw in {"normals": normal, "uniforms": uniform}.items():
        compiled = compile(lambda key: draw(key, (10**8,)))
        report(work, "100,000,000", peer, "resident", lambda: compiled(key))


def keyless(draw: Function, **settings: object) -> Function:
    return lambda _, shape: draw(shape, **settings)


if __name__ == "__main__":
    start_table()
    # Each of CuPy's two interfaces is the faster for something.
    old, new = cp.random.RandomState(1), cp.random.default_rng(1)
    draws("cupy", keyless(old.random_sample), keyless(old.standard_normal), lambda function: function)
    draws("cupy Generator", keyless(new.random), keyless(new.standard_normal), lambda function: function)
    of_torch = [keyless(draw, dtype=torch.float64, device="cuda") for draw in (torch.rand, torch.randn)]
    draws("torch", *of_torch, lambda function: function)
    draws("torch.compile", *of_torch, by_torch)
    draws("jax.jit", jax.random.uniform, jax.random.normal, jax.jit)
    add = cp.RawKernel(ADD, "add")
    x, y, total = cp.ones(256), cp.ones(256), cp.zeros(256)
    report("call", "256", "cupy", "resident", lambda: add((1,), (256,), (x, y, total)))
