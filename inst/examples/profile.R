x <- runif(1e6)
profile <- gpu_profile(gpu_sum(x))
profile
plot(profile)

# The dot product of each row of two matrices, which R stores by columns. The naive kernel gives a
# work-item a row of the transposes, so neighbours read far apart, and it adds up in the device's
# memory. In the other, neighbours read neighbouring elements, and the sum stays in a register.
source <- "
  __kernel void naive(__global const double* ta, __global const double* tb, int columns,
                      __global double* dots) {
    size_t row = get_global_id(0);
    for (int j = 0; j < columns; ++j) dots[row] += ta[row * columns + j] * tb[row * columns + j];
  }

  __kernel void coalesced(__global const double* a, __global const double* b, int columns,
                          __global double* dots) {
    size_t row = get_global_id(0), rows = get_global_size(0);
    double sum = 0;
    for (int j = 0; j < columns; ++j) sum += a[row + j * rows] * b[row + j * rows];
    dots[row] = sum;
  }"

# Kernels need a GPU, or an OpenCL driver for the CPU. A GPU needs some 1e6 rows to show the gain.
device <- setdiff(c(gpu_device(), with(gpu_devices(), id[double])), "cpu")[1]
if (!is.na(device)) {
  naive <- gpu_kernel(source, "naive", device)
  coalesced <- gpu_kernel(source, "coalesced", device)
  a <- gpu_eval(gpu_runif(c(1e4, 64), device = device))
  b <- gpu_eval(gpu_runif(dim(a), device = device))
  ta <- t(a)
  tb <- t(b)
  zeros <- gpu_array(numeric(nrow(a)), device = device)
  timed <- gpu_profile({
    slow <- naive(ta, tb, ncol(a), zeros)
    fast <- coalesced(a, b, ncol(a), zeros)
  })
  print(timed)
  max(abs(fast - slow), abs(fast - rowSums(a * b)))
}
