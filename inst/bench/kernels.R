# Random numbers and users' kernels, beside the peers' times if the folder has them.
# usage: Rscript kernels.R FOLDER [DEVICE ...]
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
devices <- bench$devices

# How far beyond five standard errors the first two moments are.
misfit <- function(mean, variance) {
  function(x) {
    standard <- (x - mean) / sqrt(variance)
    max(0, abs(c(mean(standard), (mean(standard^2) - 1) / sqrt(2))) * sqrt(length(x)) - 5)
  }
}

ball <- function(device, n = 1e6, d = 64) {
  share <- function(limit) mean(rowSums(gpu_runif(c(n, d), device = device)^2) < limit)
  gpu_memory(device, empty = TRUE)
  # No point is a hit, so the same kernels are also checked at the median's radius.
  off_median <- max(0, abs(share(d / 3) - 0.5) - 0.01)
  peak <- gpu_memory(device)[["peak"]]
  cbind(
    bench$measure("ball", c(n, d), device, function() share(1), function(hits) hits + off_median),
    peak_mb = signif(peak / 1e6, 3)
  )
}

others <- function(device, n = 1e8) {
  add <- gpu_kernel(device = device, "
    __kernel void add(__global const double* x, __global const double* y, __global double* sum) {
      sum[get_global_id(0)] = x[get_global_id(0)] + y[get_global_id(0)];
    }")
  x <- gpu_array(runif(256), device = device)
  y <- gpu_array(runif(256), device = device)
  zeros <- gpu_array(numeric(256), device = device)
  off_sum <- function(sum) max(abs(as.vector(sum) - (as.vector(x) + as.vector(y))))
  draws <- function(work, draw, error) {
    bench$measure(work, n, device, function() draw(n, device = device), error, 8 * n)
  }
  cbind(peak_mb = NA, rbind(
    draws("normals", gpu_rnorm, misfit(0, 1)), draws("uniforms", gpu_runif, misfit(0.5, 1 / 12)),
    bench$measure("call", 256, device, function() add(x, y, zeros), off_sum)
  ))
}

bench$write_table(do.call(rbind, c(lapply(devices, ball), lapply(devices, others))), "kernels")
