"""The rule of gpu_benchmark() for timing a call on the card, and the CSV that the peers write."""

import csv
import statistics
import sys
import time
from collections.abc import Callable

import cupy as cp

TABLE = csv.writer(sys.stdout, lineterminator="\n")


def start_table() -> None:
    TABLE.writerow(["work", "size", "device", "data", "ms"])


def report(work: str, size: str, peer: str, data: str, call: Callable[[], object]) -> None:
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = call()
        # JAX may not have queued its work yet. A number on the host has been waited for already.
        if hasattr(result, "block_until_ready"):
            result.block_until_ready()
        elif not isinstance(result, float):
            cp.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
        del result
        timed = times[1:]
        if sum(timed) > 5 or (len(timed) >= 5 and sum(timed) > 0.3) or len(timed) == 200:
            break
    TABLE.writerow([work, size, peer, data, f"{statistics.mean(timed) * 1e3:.4g}"])
