"""Prints the seconds that a driver takes to load and make a context.

usage: driver_start.py cuda|opencl
"""

import ctypes as c
import sys
import time


def start_cuda() -> bool:
    driver, context = c.CDLL("libcuda.so.1"), c.c_void_p()
    return bool(driver.cuInit(0) == 0 and driver.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0)


def start_opencl() -> bool:
    loader, platform, device, status = c.CDLL("libOpenCL.so.1"), c.c_void_p(), c.c_void_p(), c.c_int()
    loader.clGetPlatformIDs(1, c.byref(platform), None)
    loader.clGetDeviceIDs(platform, c.c_uint64(4), 1, c.byref(device), None)
    loader.clCreateContext(None, 1, c.byref(device), None, None, c.byref(status))
    return status.value == 0


if __name__ == "__main__":
    begin = time.perf_counter()
    if not {"cuda": start_cuda, "opencl": start_opencl}[sys.argv[1]]():
        sys.exit("The driver did not start.")
    print(time.perf_counter() - begin)
