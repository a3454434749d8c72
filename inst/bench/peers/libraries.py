"""The array libraries that gpubase is measured against, with and without their compilers."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import cupy as cp
import jax
import numpy as np
import torch

# JAX would otherwise take most of the card from the others.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax.config.update("jax_enable_x64", True)

Array = Any
Function = Callable[..., Array]


@dataclass
class Library:
    name: str
    xp: ModuleType
    upload: Function
    download: Function
    compile: Callable[[Function], Function] = lambda function: function


def to_torch(values: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(values).cuda()


def by_torch(function: Function) -> Function:
    # After a few shapes of one function, torch.compile would silently stop compiling it.
    torch.compiler.reset()
    return torch.compile(function, dynamic=False)


LIBRARIES = [
    Library("cupy", cp, cp.asarray, cp.asnumpy),
    Library("torch", torch, to_torch, torch.Tensor.cpu),
    Library("torch.compile", torch, to_torch, torch.Tensor.cpu, by_torch),
    Library("jax.jit", jax.numpy, jax.device_put, np.asarray, jax.jit),
]


def free_memory() -> None:
    cp.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()
