"""CLBlast's resident product on the first OpenCL device, in double and in float. Writes CSV."""

import ctypes as c
import statistics
import time

import numpy as np

M, K, N = 6400, 4800, 3200
GPU, READ_WRITE_COPY, COLUMN_MAJOR, AS_STORED = 4, 1 | 32, 102, 111
CL = c.CDLL("libOpenCL.so.1")
BLAS = c.CDLL("libclblast.so.1")


def create(name: str, *arguments: object) -> c.c_void_p:
    function = getattr(CL, name)
    function.restype = c.c_void_p
    status = c.c_int()
    handle = c.c_void_p(function(*arguments, c.byref(status)))
    if status.value != 0:
        raise RuntimeError(f"{name}: OpenCL error {status.value}")
    return handle


def main() -> None:
    platform, device = c.c_void_p(), c.c_void_p()
    CL.clGetPlatformIDs(1, c.byref(platform), None)
    CL.clGetDeviceIDs(platform, c.c_uint64(GPU), 1, c.byref(device), None)
    context = create("clCreateContext", None, 1, c.byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c.c_uint64(0))
    size = c.c_size_t
    print("work,size,device,data,ms")
    for work, real, gemm in (("gemm", c.c_double, BLAS.CLBlastDgemm), ("gemm float", c.c_float, BLAS.CLBlastSgemm)):
        values = [np.random.default_rng(1).uniform(-1, 1, count).astype(real) for count in (M * K, K * N, M * N)]
        a, b, result = (
            create("clCreateBuffer", context, c.c_uint64(READ_WRITE_COPY), size(x.nbytes), c.c_void_p(x.ctypes.data))
            for x in values
        )
        times = []
        for _ in range(21):
            start = time.perf_counter()
            status = gemm(COLUMN_MAJOR, AS_STORED, AS_STORED, size(M), size(N), size(K), real(1), a, size(0), size(M),
                          b, size(0), size(K), real(0), result, size(0), size(M), c.byref(queue), None)
            if status != 0 or CL.clFinish(queue) != 0:
                raise RuntimeError(f"CLBlast error {status}")
            times.append(time.perf_counter() - start)
        print(f'{work},"{M:,} x {K:,} x {N:,}",clblast,resident,{statistics.mean(times[1:]) * 1e3:.4g}')


if __name__ == "__main__":
    main()
