set.seed(1)
x <- gpu_rnorm(c(1000, 3), mean = 10, sd = 2)
colMeans(x)

# The volume of the unit ball, by hit or miss: 2^d times the share of the unit cube that lies within
# it. That share is 2e-8 in 20 dimensions, so beyond about 20 no feasible run finds a point, and
# with these few it stops near 12. The estimate and its standard error are then 0, which says
# nothing.
n <- 1e4
dimensions <- c(1, 2, 3, 5, 10, 20, 64, 1024)
log_exact <- dimensions / 2 * log(pi) - lgamma(dimensions / 2 + 1)
volumes <- function(shares) {
  data.frame(
    dimensions,
    estimate = exp(dimensions * log(2) + log(shares)),
    error = exp(dimensions * log(2) + log(shares * (1 - shares) / n) / 2),
    exact = exp(log_exact),
    log_exact
  )
}

# As an array expression, which never stores the n by d matrix.
set.seed(1)
by_expression <- sapply(dimensions, function(d) mean(rowSums(gpu_runif(c(n, d))^2) < 1))
volumes(by_expression)

# As a kernel, which draws the same numbers. It needs a GPU, or an OpenCL driver for the CPU.
device <- setdiff(c(gpu_device(), with(gpu_devices(), id[double])), "cpu")[1]
if (!is.na(device)) {
  count_hits <- gpu_kernel(device = device, "
    __kernel void count_hits(ulong seed, int dimensions, __global int* hits) {
      double square = 0;
      for (int j = 0; j < dimensions && square < 1; ++j) {
        double x = gpu_runif(seed, get_global_id(0) + j * get_global_size(0));
        square += x * x;
      }
      if (square < 1) atomic_inc(hits);
    }")
  set.seed(1)
  by_kernel <- sapply(dimensions, function(d) {
    count_hits(sample.int(2^51, 1), d, hits = 0, .global = n) / n
  })
  volumes(by_kernel)
}
